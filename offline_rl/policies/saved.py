"""A learned policy's folder: ``policy.json``, ``weights.safetensors`` and any ``network.onnx``.

Format 2 adds the last, for any network but the default perceptron, and the columns' names, kinds and context.
Format 3 adds terms to the context. A policy without any is still written as format 2.
Either may have ``learned_from``.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from offline_rl.data.spaces import Labels, space_from_json, space_to_json
from offline_rl.errors import InputError, blame
from offline_rl.files import read_json, staged, write_json
from offline_rl.policies.base import Policy
from offline_rl.policies.lineage import Lineage
from offline_rl.policies.network import Forward, NetworkPolicy, OnnxGraph, ReluLayers
from offline_rl.policies.table import TablePolicy

FORMAT = 3
DESCRIPTION, WEIGHTS, GRAPH = "policy.json", "weights.safetensors", "network.onnx"
SAVED = (DESCRIPTION, WEIGHTS, GRAPH)


def save_policy(policy: Policy, folder: Path) -> None:
    graph = None
    if isinstance(policy, TablePolicy):
        spaces = [space_to_json(policy.states), space_to_json(Labels(policy.actions))]
        about: dict[str, object] = {"kind": "table"}
        arrays = {"probabilities": policy.probabilities}
        if policy.fallback is not None:
            arrays["fallback"] = policy.fallback
    elif isinstance(policy, NetworkPolicy):
        spaces = [space_to_json(policy.observation_space), space_to_json(policy.action_space)]
        about = {"kind": "network", "greedy": policy.greedy, "log_std_range": policy.log_std_range}
        arrays = {"center": policy.center, "spread": policy.spread}
        if isinstance(policy.network, ReluLayers):
            for index, (weight, bias) in enumerate(policy.network.layers):
                arrays |= {f"weight_{index}": weight, f"bias_{index}": bias}
        else:
            about["kind"], graph = "graph", policy.network.graph
    else:
        raise InputError(f"Policy {policy.name} is neither a table nor a learned network.")
    if policy.learned_from:
        about["learned_from"] = policy.learned_from._asdict()
    if folder.exists() and not _is_replaceable(folder):
        raise InputError(f"{folder} holds something other than a saved policy, so it is kept.")
    with staged(folder) as draft:
        for space, names in zip(spaces, policy.columns, strict=True):
            space |= {"names": list(names)} if names else {}
        if column := getattr(policy.observation_space, "name", None):
            spaces[0]["name"] = column
        write_json(
            draft / DESCRIPTION,
            {
                "format": FORMAT if policy.terms else 2,
                **about,
                "observations": spaces[0],
                "actions": spaces[1],
            },
        )
        save_file({name: np.ascontiguousarray(a) for name, a in arrays.items()}, draft / WEIGHTS)
        if graph:
            (draft / GRAPH).write_bytes(graph)


def _is_replaceable(folder: Path) -> bool:
    """Whether it is empty, or a saved policy and nothing else."""
    with suppress(InputError, OSError):
        names = {path.name for path in folder.iterdir()}
        return not names or (
            names <= set(SAVED) and "observations" in read_json(folder / DESCRIPTION, FORMAT)
        )
    return False


def saved_folders(path: Path) -> list[Path]:
    """The policy at ``path``, or every one below it, as in a run's or a sweep's folder."""
    found = [path / DESCRIPTION] if (path / DESCRIPTION).is_file() else sorted(path.rglob(DESCRIPTION))
    visible = [f.parent for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts)]
    if not visible:
        raise InputError(f"{path} holds no saved policy: no {DESCRIPTION} was found below it.")
    return visible


def load_saved(folder: Path) -> TablePolicy | NetworkPolicy:
    about = read_json(folder / DESCRIPTION, FORMAT)
    with blame(folder):
        policy = _opened(folder, about)
        policy.learned_from = Lineage(**about["learned_from"]) if "learned_from" in about else None
    return policy


def _opened(folder: Path, about: dict[str, Any]) -> TablePolicy | NetworkPolicy:
    arrays = load_file(folder / WEIGHTS)
    states, actions = space_from_json(about["observations"]), space_from_json(about["actions"])
    if about["kind"] == "table" and isinstance(states, Labels) and isinstance(actions, Labels):
        return TablePolicy(str(folder), states, actions, arrays["probabilities"], arrays.get("fallback"))
    network: Forward
    if about["kind"] == "graph":
        network = OnnxGraph((folder / GRAPH).read_bytes())
    else:
        depth = sum(name.startswith("weight_") for name in arrays)
        network = ReluLayers([(arrays[f"weight_{i}"], arrays[f"bias_{i}"]) for i in range(depth)])
    scaling = arrays["center"], arrays["spread"]
    limits = tuple(about["log_std_range"])
    return NetworkPolicy(str(folder), states, actions, *scaling, network, limits, about["greedy"])
