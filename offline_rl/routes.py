"""The model, the solver and the device that a spec takes on a log."""

from functools import cache

import numpy as np
import torch

from offline_rl.arrays import subsample
from offline_rl.config.routing import Shape, choose_route
from offline_rl.config.schema import Spec
from offline_rl.data.spaces import Labels, Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError
from offline_rl.thresholds import FEW_ROWS, FEWEST_DUE


def routed(spec: Spec, data: Transitions) -> Spec:
    """``spec`` with the model and the solver that it takes on this log."""
    suited = ["table"] if data.finite else ["mlp"] if data.picture else _suited_models(data)
    chosen = choose_route(spec.model_copy(update={"horizon": data.stages}), shape_of(data), suited)
    return chosen.model_copy(update={"is_routed": True})


def has_mixed_columns(data: Transitions) -> bool:
    """Or rules on its actions, or terms in its states."""
    space = data.observation_space
    return isinstance(space, Vectors) and bool(
        space.fields or space.context.restricted or space.context.terms
    )


def repeats_like_labels(data: Transitions) -> bool:
    rows = subsample(len(data), 20_000, np.random.default_rng(0))
    return data.discrete_actions and all(
        FEWEST_DUE * len({row.tobytes() for row in data.obs[part]}) < len(rows) for part in (rows[::8], rows)
    )


def shape_of(data: Transitions) -> Shape:
    return Shape(isinstance(data.observation_space, Labels), data.discrete_actions)


def _suited_models(data: Transitions) -> list[str]:
    trees = ["trees"] if has_mixed_columns(data) and data.discrete_actions else []
    return [
        "splines",
        *trees,
        "neighbors" if len(data) < FEW_ROWS or repeats_like_labels(data) else "features",
    ]


@cache
def runs_on(device: str) -> bool:
    """Torch calls a GPU available even when it was built with no kernels for it."""
    try:
        return torch.cuda.is_available() and bool((torch.ones(2, device=device) * 2).sum().item())
    except RuntimeError:
        return False


def device_for(spec: Spec) -> torch.device:
    wanted = spec.device if spec.solver.name == "gradient" else "cpu"
    if wanted.startswith("cuda") and (torch.device(wanted).index or 0) >= torch.cuda.device_count():
        raise InputError(f"device={wanted}, but torch finds no such GPU.")
    if wanted == "auto":
        wanted = "cuda" if spec.model.name == "mlp" and runs_on("cuda") else "cpu"
    elif wanted != "cpu" and not runs_on(wanted):
        raise InputError(f"device={wanted}, but this build of torch cannot run on that GPU.")
    device = torch.device(wanted if spec.model.name == "mlp" else "cpu")
    if spec.solver.cuda_graph and spec.model.name == "mlp" and device.type != "cuda":
        raise InputError("solver.cuda_graph=true needs a GPU.")
    return device
