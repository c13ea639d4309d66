"""Large networks on x86 processors, through oneDNN's fused layers.

Torch's default matrix product runs at half this speed on AMD processors, and makes separate
passes for the bias and the activation. The operator is private to torch, so a network takes this
path only after a trial has shown that it exists and gives plain torch's results.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

NARROWEST = 128
"""Below this width, oneDNN's cost per call outweighs its speed on a minibatch."""

FEWEST_ROWS = 1024
"""With this many rows, it pays at any width."""

CACHED_ACTIVITIES = 200_000
"""``infer`` takes so few rows at a time that a layer's output stays in the cache."""

Layers = Sequence[tuple[Tensor, Tensor]]


def _product(rows: Tensor, matrix: Tensor, bias: Tensor | None = None, then: str = "none") -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, matrix.T, bias, then, [], "")
    return result


def _member(layers: Layers, member: int) -> Layers:
    return [(weight[member], bias[member, 0]) for weight, bias in layers]


class _Pass:
    """One member's forward pass, with what its backward pass needs."""

    def __init__(self, rows: Tensor, layers: Layers, smooth: bool) -> None:
        self._layers, self._smooth = layers, smooth
        self._activities = [rows]
        self._drives: list[Tensor] = []
        for weight, bias in layers[:-1]:
            drive = _product(self._activities[-1], weight, bias, "none" if smooth else "relu")
            self._drives.append(drive)
            self._activities.append(functional.silu(drive) if smooth else drive)
        self.output = _product(self._activities[-1], *layers[-1])

    def gradients(self, gradient: Tensor, for_input: bool, for_weights: bool) -> list[Tensor | None]:
        """Of the input, and then of each layer's weight and bias."""
        found: list[Tensor | None] = [None] * (1 + 2 * len(self._layers))
        for depth, (weight, _) in reversed(list(enumerate(self._layers))):
            if for_weights:
                found[2 * depth + 1] = _weight_gradient(self._activities[depth], gradient)
                found[2 * depth + 2] = gradient.sum(0, keepdim=True)
            if depth:
                gradient = self._through_activation(_product(gradient, weight.T), self._drives[depth - 1])
            elif for_input:
                found[0] = gradient @ weight.T
        return found

    def _through_activation(self, gradient: Tensor, drive: Tensor) -> Tensor:
        aten = torch.ops.aten
        result: Tensor = (
            aten.silu_backward(gradient, drive)
            if self._smooth
            else aten.threshold_backward(gradient, drive, 0)
        )
        return result


def _weight_gradient(below: Tensor, gradient: Tensor) -> Tensor:
    if min(below.shape[1], gradient.shape[1]) >= NARROWEST:
        return _product(below.T, gradient)
    return below.T @ gradient if below.shape[1] < gradient.shape[1] else (gradient.T @ below).T


def _stack(members: Sequence[Tensor]) -> Tensor:
    return members[0][None] if len(members) == 1 else torch.stack(list(members))


class _Network(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, smooth: bool, inputs: Tensor, *parameters: Tensor) -> Tensor:
        layers = list(zip(parameters[::2], parameters[1::2], strict=True))
        context.passes = [_Pass(rows, _member(layers, m), smooth) for m, rows in enumerate(inputs)]
        return torch.stack([each.output for each in context.passes])

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        wanted = context.needs_input_grad[1:3]
        found = [each.gradients(part, *wanted) for each, part in zip(context.passes, upstream, strict=True)]
        return None, *(None if parts[0] is None else _stack(parts) for parts in zip(*found, strict=True))


def forward(inputs: Tensor, layers: Layers, smooth: bool) -> Tensor:
    """``inputs`` is ``[members, rows, size]``."""
    result: Tensor = _Network.apply(smooth, inputs, *(tensor for layer in layers for tensor in layer))  # type: ignore[no-untyped-call]
    return result


def infer(rows: Tensor, layers: Layers, smooth: bool, dtype: torch.dtype = torch.float32) -> Tensor:
    """Without gradients, and with the hidden layers in ``dtype``."""
    parts = rows.to(dtype).split(max(CACHED_ACTIVITIES // layers[0][0].shape[2], 1))
    outputs = []
    for member in range(len(layers[0][0])):
        *hidden, (last, offset) = _member(layers, member)
        hidden = [(weight.to(dtype), bias.to(dtype)) for weight, bias in hidden]
        for activity in parts:
            for weight, bias in hidden:
                activity = _product(activity, weight, bias, "swish" if smooth else "relu")
            outputs.append(_product(activity.to(rows.dtype), last, offset))
    return torch.cat(outputs).view(len(layers[0][0]), len(rows), -1)


def usable_types(smooth: bool) -> tuple[torch.dtype, ...]:
    """The types that this processor has natively and that pass the trial, the quickest last."""
    has = torch.cpu.get_capabilities().get
    if not (torch.backends.mkldnn.is_available() and has("avx2") and _passes(smooth, torch.float32)):
        return ()
    halved = (has("avx512_bf16") or has("amx_bf16")) and _passes(smooth, torch.bfloat16)
    return (torch.float32, torch.bfloat16) if halved else (torch.float32,)


@torch.enable_grad()
def _passes(smooth: bool, dtype: torch.dtype) -> bool:
    rows = torch.linspace(-1, 1, 16).view(4, 4).requires_grad_()
    weight, bias = rows.detach().flip(0)[None], torch.linspace(1, 0, 4).view(1, 1, 4)
    layers = [(weight, bias)] * 2
    plain = (functional.silu if smooth else functional.relu)(rows @ weight + bias) @ weight + bias
    try:
        trained = forward(rows[None], layers, smooth)
        slopes = [torch.autograd.grad(output.sum(), rows)[0] for output in (plain, trained)]
        inferred = infer(rows.detach(), layers, smooth, dtype)
    except (AttributeError, RuntimeError, TypeError):
        return False
    exact = torch.allclose(trained, plain, atol=1e-4) and torch.allclose(slopes[0], slopes[1], atol=1e-4)
    return exact and torch.allclose(inferred, plain, atol=10 * torch.finfo(dtype).resolution)
