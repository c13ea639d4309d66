"""Trees as an ONNX graph from encoded states to a score for each action. Opening it runs no Python."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy import special

from offline_rl.arrays import Array
from offline_rl.models.trees.boosting import Constant, Odds, Propensities, Regression
from offline_rl.models.trees.fitted_q import LEAST_RISK, Effects, TreeQ
from offline_rl.policies.network import OnnxGraph

UNSUPPORTED = -1e30
"""The score of an action that the log does not support. Among such, the likelier is the higher."""


class Tree(NamedTuple):
    """By node. Up to the ``cut``, a row goes ``left``: −1 in a leaf. ``values`` is nodes × outputs."""

    feature: Array
    cut: Array
    left: Array
    right: Array
    values: Array
    first_output: int = 0


class _Builder:
    def __init__(self, inputs: int) -> None:
        self._inputs, self._nodes, self._constants = inputs, list[Any](), list[Any]()

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"value_{len(self._nodes)}"], **attributes))
        return f"value_{len(self._nodes) - 1}"

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def forest(self, trees: list[Tree], base: list[float]) -> str:
        """``base`` plus the trees' sum."""
        zero = np.zeros(1, int)
        trees = trees or [Tree(zero, zero, zero - 1, zero - 1, np.zeros((1, 1)))]
        owner = np.concatenate([np.full(len(tree.left), number) for number, tree in enumerate(trees)])
        node = np.concatenate([np.arange(len(tree.left)) for tree in trees])
        feature, cut, left, right = (np.concatenate([tree[part] for tree in trees]) for part in range(4))
        single = cut.astype(np.float32)
        paid = [
            (number, leaf, tree.first_output + output, value)
            for number, tree in enumerate(trees)
            for leaf in np.flatnonzero(tree.left < 0).tolist()
            for output, value in enumerate(tree.values[leaf].astype(float).tolist())
        ]
        targets = dict(zip(("treeids", "nodeids", "ids", "weights"), zip(*paid, strict=True), strict=True))
        return self.add(
            "TreeEnsembleRegressor",
            "states",
            domain="ai.onnx.ml",
            n_targets=len(base),
            base_values=[float(value) for value in base],
            nodes_treeids=owner.tolist(),
            nodes_nodeids=node.tolist(),
            nodes_featureids=feature.clip(0).tolist(),
            # Rounded down, a cut parts single-precision values as it did before.
            nodes_values=np.where(single > cut, np.nextafter(single, -np.inf), single).tolist(),
            nodes_modes=np.where(left < 0, "LEAF", "BRANCH_LEQ").tolist(),
            nodes_truenodeids=left.clip(0).tolist(),
            nodes_falsenodeids=(right * (left >= 0)).tolist(),
            **{f"target_{name}": values for name, values in targets.items()},
        )

    def models(self, models: list[Regression | Odds], chances: bool = False) -> str:
        parts = [_boosted(model, output, chances) for output, model in enumerate(models)]
        total = self.forest([tree for trees, _ in parts for tree in trees], [base for _, base in parts])
        return self.add("Sigmoid", total) if chances else total

    def effects(self, effects: Effects) -> str:
        level = self.add("Mean", *(self.models([each], effects.relative) for each in effects.levels))
        added = self.models([*effects.contrasts])
        if effects.relative:
            added = self.add("Mul", added, self.add("Add", level, LEAST_RISK))
        return self.add("Add", level, added)

    def finish(self, scores: str, outputs: int) -> OnnxGraph:
        ends = (("states", self._inputs), (scores, outputs))
        first, last = (
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, ["batch", size])] for n, size in ends
        )
        graph = helper.make_graph(self._nodes, "trees", first, last, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
        return OnnxGraph(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())


def _boosted(fitted: Regression | Odds, output: int, chances: bool) -> tuple[list[Tree], float]:
    """This reads scikit-learn's private attributes, so the caller checks the graph's answers."""
    if isinstance(fitted, Constant):
        return [], float(special.logit(np.clip(fitted.value, 1e-9, 1 - 1e-9))) if chances else fitted.value
    center, unit = (0.0, 1.0) if isinstance(fitted, Odds) else (fitted.center, fitted.unit)

    def trees() -> Iterator[Tree]:
        for (predictor,) in fitted.model._predictors:
            nodes = predictor.nodes
            left, right = (
                np.where(nodes["is_leaf"], -1, nodes[side].astype(int)) for side in ("left", "right")
            )
            yield Tree(
                nodes["feature_idx"],
                nodes["num_threshold"],
                left,
                right,
                unit * nodes["value"][:, None],
                output,
            )

    return list(trees()), center + unit * float(np.ravel(fitted.model._baseline_prediction)[0])


def graph_of_q(q: TreeQ, logging: Propensities, support: float, last_stage: Array) -> OnnxGraph:
    """``states @ last_stage[:-1] + last_stage[-1]`` is positive at the last stage alone."""
    graph = _Builder(len(last_stage) - 1)
    scores = graph.models([*q.reward.contrasts])  # The level is the same for every action.
    if q.following:
        earlier = graph.add(
            "LessOrEqual", graph.add("MatMul", "states", last_stage[:-1, None]), -last_stage[-1]
        )
        going_on = graph.add("Sub", 1, graph.add("Clip", graph.effects(q.ending), 0, 1))
        following = graph.add("Mean", *map(graph.effects, q.following))
        carried = graph.add("Mul", graph.add("Mul", going_on, following), q.gamma)
        scores = graph.add("Add", scores, graph.add("Where", earlier, carried, 0))
    return _supported(graph, scores, logging, support)


def graph_of_layers(layers: list[tuple[Array, Array]], logging: Propensities, support: float) -> OnnxGraph:
    """A perceptron's scores."""
    graph, scores = _Builder(len(layers[0][0])), "states"
    for number, (weight, bias) in enumerate(layers):
        scores = graph.add("Gemm", graph.add("Relu", scores) if number else scores, weight, bias)
    return _supported(graph, scores, logging, support)


def _supported(graph: _Builder, scores: str, logging: Propensities, support: float) -> OnnxGraph:
    chances = graph.models([*logging.models], chances=True)
    unsupported = graph.add("Mul", graph.add("Sub", 2, chances), UNSUPPORTED)
    scores = graph.add("Where", graph.add("GreaterOrEqual", chances, support), scores, unsupported)
    return graph.finish(scores, len(logging.models))


def graph_of_trees(trees: list[Tree], inputs: int) -> OnnxGraph:
    graph, outputs = _Builder(inputs), trees[0].values.shape[1]
    return graph.finish(graph.forest(trees, [0.0] * outputs), outputs)


def imitation(points: Array, scores: Array) -> OnnxGraph:
    """A forest that learns these scores, through scikit-learn's public attributes alone."""
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(12, max_leaf_nodes=1000, max_features=0.6, random_state=0).fit(
        points, scores if scores.shape[1] > 1 else scores[:, 0]
    )
    fitted = (estimator.tree_ for estimator in forest.estimators_)
    trees = [Tree(t.feature, t.threshold, t.children_left, t.children_right, t.value[..., 0]) for t in fitted]
    return graph_of_trees(trees, points.shape[1])
