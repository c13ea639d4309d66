"""Writes a learned policy as ONNX, with its scaling and action bounds inside the graph."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.spaces import Labels
from offline_rl.errors import InputError
from offline_rl.files import staged
from offline_rl.policies.base import Policy
from offline_rl.policies.network import NetworkPolicy, ReluLayers
from offline_rl.policies.onnx_runner import ACTIONS_PROPERTY, COLUMNS_PROPERTY
from offline_rl.policies.table import TablePolicy

INPUT, PRODUCER = "observations", "offline_rl"


class Graph:
    def __init__(self) -> None:
        import onnx

        self.onnx: Any = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.input: Any = None
        self.versions = {"": 17, "ai.onnx.ml": 2}
        self.ir_version = 8

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def embed(self, stored: bytes, value: str, prefix: str = "network/") -> str:
        """The output of another graph, fed with ``value``."""
        model = self.onnx.compose.add_prefix(self.onnx.load_from_string(stored), prefix)
        self.nodes += [self.onnx.helper.make_node("Identity", [value], [model.graph.input[0].name])]
        self.nodes += model.graph.node
        self.constants += model.graph.initializer
        self.versions |= {operators.domain: operators.version for operators in model.opset_import}
        self.ir_version = model.ir_version
        return str(model.graph.output[0].name)

    def perceptron(self, layers: list[tuple[Array, Array]], value: str) -> str:
        for number, (weight, bias) in enumerate(layers):
            value = self.add("Gemm", self.add("Relu", value) if number else value, weight, bias)
        return value

    def model(self, output: str, name: str, width: int) -> Any:
        onnx = self.onnx
        self.nodes.append(onnx.helper.make_node("Identity", [output], [name]))
        result = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width])
        whole = onnx.helper.make_graph(self.nodes, "policy", [self.input], [result], self.constants)
        operators = [onnx.helper.make_opsetid(*pair) for pair in self.versions.items()]
        return onnx.helper.make_model(
            whole,
            opset_imports=operators,
            ir_version=self.ir_version,
            producer_name=PRODUCER,
            model_version=1,
        )

    def _constant(self, values: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(values, name))
        return name

    def declare_input(self, kind: str, *shape: int | str) -> None:
        element = getattr(self.onnx.TensorProto, kind)
        self.input = self.onnx.helper.make_tensor_value_info(INPUT, element, ["batch", *shape])

    def rows_of(self, states: Labels, table: Array) -> str:
        """The row of ``table`` for each label; unknown labels get the last."""
        numeric = states.raw(np.arange(states.size)).dtype != object
        self.declare_input("INT64" if numeric else "STRING")
        keys: dict[str, Any] = (
            {"keys_int64s": states.labels} if numeric else {"keys_strings": list(map(str, states.labels))}
        )
        numbering = {"values_int64s": range(states.size), "default_int64": states.size}
        index = self.add("LabelEncoder", INPUT, domain="ai.onnx.ml", **keys, **numbering)
        return self.add("Gather", table.astype(np.float32), index)


def is_exportable(policy: Policy) -> bool:
    space = getattr(policy, "observation_space", None)
    return space is None or not (space.context.width or getattr(space, "fields", ()))


def export_onnx(policy: Policy, path: Path) -> None:
    """The output is probabilities, or for continuous actions the mean action."""
    if not is_exportable(policy):
        raise InputError(
            f"Policy {policy.name} reads a table's text, blanks, stage or allowed actions, which one input "
            "cannot hold. Apply it with offline-rl-act."
        )
    graph = Graph()
    if isinstance(policy, TablePolicy):
        width = len(policy.actions)
        unknown = np.full(width, np.nan) if policy.fallback is None else policy.fallback
        output = graph.rows_of(policy.states, np.vstack([policy.probabilities, unknown]))
    elif isinstance(policy, NetworkPolicy):
        output, width = _network(graph, policy), policy.action_space.size
    else:
        raise InputError(f"Policy {policy.name} is neither a table nor a learned network.")
    model = graph.model(output, "probabilities" if policy.actions else "actions", width)
    about = {ACTIONS_PROPERTY: policy.actions, COLUMNS_PROPERTY: any(policy.columns) and policy.columns}
    graph.onnx.helper.set_model_props(
        model, {name: json.dumps(value) for name, value in about.items() if value}
    )
    if path.exists() and not _is_replaceable(path):
        raise InputError(f"{path} was not written by offline_rl, so it is kept.")
    with staged(path) as draft:
        draft.write_bytes(model.SerializeToString())


def _network(graph: Graph, policy: NetworkPolicy) -> str:
    states, actions = policy.observation_space, policy.action_space
    if isinstance(states, Labels):
        value = graph.rows_of(states, np.eye(states.size + 1, states.size))
    else:
        graph.declare_input("FLOAT", states.size)
        value = graph.add("Cast", INPUT, to=graph.onnx.TensorProto.DOUBLE)
        value = graph.add(
            "Div", graph.add("Sub", value, policy.center.astype(float)), policy.spread.astype(float)
        )
        value = graph.add("Cast", value, to=graph.onnx.TensorProto.FLOAT)
        if states.categories:
            columns, levels = states.indicators
            equal = graph.add("Equal", graph.add("Gather", INPUT, columns, axis=1), levels.astype(np.float32))
            value = graph.add(
                "Concat", value, graph.add("Cast", equal, to=graph.onnx.TensorProto.FLOAT), axis=1
            )
    if isinstance(policy.network, ReluLayers):
        *hidden, (last, offset) = policy.network.layers
        value = graph.perceptron([*hidden, (last[:, : actions.size], offset[: actions.size])], value)
    else:
        value = graph.add("Gather", graph.embed(policy.network.graph, value), np.arange(actions.size), axis=1)
    if isinstance(actions, Labels):
        return graph.add("Hardmax" if policy.greedy else "Softmax", value)
    low, high = actions.low.astype(np.float32), actions.high.astype(np.float32)
    value = graph.add("Add", graph.add("Mul", graph.add("Tanh", value), (high - low) / 2), (high + low) / 2)
    return graph.add("Min", graph.add("Max", value, low), high)


def _is_replaceable(path: Path) -> bool:
    import onnx

    with suppress(Exception):  # Whatever cannot be read is not ours.
        return not path.stat().st_size or onnx.load_from_string(path.read_bytes()).producer_name == PRODUCER
    return False
