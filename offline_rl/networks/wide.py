"""Wide ReLU networks on x86 processors, through oneDNN's fused layers.

Torch's default matrix product runs at half this speed on AMD processors, and makes separate
passes for the bias and the activation. The tests hold both paths to the same gradients.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_CAPABILITIES = torch.cpu.get_capabilities()
AVAILABLE = torch.backends.mkldnn.is_available() and bool(_CAPABILITIES.get("avx2"))
NATIVE_BFLOAT16 = any(_CAPABILITIES.get(name) for name in ("avx512_bf16", "amx_bf16"))
NARROWEST = 128
"""Below this width, oneDNN's cost per call outweighs its speed."""

CACHED_ROWS = 768

Layers = Sequence[tuple[Tensor, Tensor]]


def _product(rows: Tensor, matrix: Tensor, bias: Tensor | None = None, then: str = "none") -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, matrix.T, bias, then, [], "")
    return result


def _activities(rows: Tensor, layers: Layers) -> list[Tensor]:
    """One member's input, each hidden layer, and its output."""
    activities = [rows]
    for depth, (weight, bias) in enumerate(layers, start=1):
        activities.append(_product(activities[-1], weight, bias, "relu" if depth < len(layers) else "none"))
    return activities


def _member(layers: Layers, member: int) -> Layers:
    return [(weight[member], bias[member, 0]) for weight, bias in layers]


class _Network(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, *parameters: Tensor) -> Tensor:
        layers = list(zip(parameters[::2], parameters[1::2], strict=True))
        context.members = [_member(layers, member) for member in range(len(inputs))]
        context.activities = [_activities(*pair) for pair in zip(inputs, context.members, strict=True)]
        return torch.stack([activities.pop() for activities in context.activities])

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        for_inputs, for_weights = context.needs_input_grad[:2]
        found: list[list[Tensor]] = [[] for _ in context.needs_input_grad]
        for gradient, layers, activities in zip(upstream, context.members, context.activities, strict=True):
            for depth in reversed(range(len(layers))):
                below = activities[depth]
                if for_weights:
                    found[2 * depth + 1].append(_weight_gradient(below, gradient))
                    found[2 * depth + 2].append(gradient.sum(0, keepdim=True))
                if depth:
                    gradient = torch.ops.aten.threshold_backward(
                        _product(gradient, layers[depth][0].T), below, 0
                    )
                elif for_inputs:
                    found[0].append(gradient @ layers[0][0].T)
        return tuple(torch.stack(parts) if parts else None for parts in found)


def _weight_gradient(below: Tensor, gradient: Tensor) -> Tensor:
    if min(below.shape[1], gradient.shape[1]) >= NARROWEST:
        return _product(below.T, gradient)
    return below.T @ gradient if below.shape[1] < gradient.shape[1] else (gradient.T @ below).T


def forward(inputs: Tensor, layers: Layers) -> Tensor:
    """``inputs`` is ``[members, rows, size]``."""
    result: Tensor = _Network.apply(inputs, *(tensor for layer in layers for tensor in layer))  # type: ignore[no-untyped-call]
    return result


def rough_forward(rows: Tensor, layers: Layers) -> Tensor:
    """Without gradients. The hidden layers use bfloat16 where the processor has it."""
    dtype = torch.bfloat16 if NATIVE_BFLOAT16 else rows.dtype
    outputs = []
    for member in range(len(layers[0][0])):
        *hidden, (last, offset) = _member(layers, member)
        hidden = [(weight.to(dtype), bias.to(dtype)) for weight, bias in hidden]
        for activity in rows.to(dtype).split(CACHED_ROWS):
            for weight, bias in hidden:
                activity = _product(activity, weight, bias, "relu")
            outputs.append(_product(activity.float(), last, offset))
    return torch.cat(outputs).view(len(layers[0][0]), len(rows), -1)
