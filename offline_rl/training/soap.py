"""Adam in the eigenbasis of each weight matrix's gradients (SOAP: Vyas et al., arXiv 2409.11321).

A precise regression is ill-conditioned, and there this reaches a third of Adam's error in the same time.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

WARM_UP = 40
ROTATE_EVERY, OBSERVE_EVERY = 32, 4
LARGEST_SIDE = 1024
"""A larger matrix takes plain Adam steps, since its eigenvectors would cost more than they save."""


class Soap(torch.optim.Optimizer):
    """The last two dimensions of a parameter are a matrix, and any before them count separate networks."""

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        betas: tuple[float, float] = (0.95, 0.99),
        eps: float = 1e-12,
        weight_decay: float = 0.03,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure and closure()
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        _descend(parameter, parameter.grad, self.state[parameter], group)
        return loss


def _descend(parameter: Tensor, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["step"] = step = state["step"] + 1
    first, second = group["betas"]
    sides = gradient.shape[-2:]
    rotated = len(sides) == 2 and min(sides) > 1 and max(sides) <= LARGEST_SIDE
    if rotated:
        _follow_eigenvectors(gradient, state)
        gradient = state["left"].mT @ gradient @ state["right"]
    state["mean"].lerp_(gradient, 1 - first)
    state["square"].mul_(second).addcmul_(gradient, gradient, value=1 - second)
    direction = state["mean"] / state["square"].sqrt().add_(group["eps"])
    if rotated:
        direction = state["left"] @ direction @ state["right"].mT
    rate = group["lr"] * min(step / WARM_UP, 1)
    parameter.mul_(1 - rate * group["weight_decay"])
    parameter.add_(direction, alpha=-rate * math.sqrt(1 - second**step) / (1 - first**step))


def _follow_eigenvectors(gradient: Tensor, state: dict[str, Any]) -> None:
    step = state["step"]
    if step < ROTATE_EVERY or step % OBSERVE_EVERY == 0:
        for side, product in (("rows", gradient @ gradient.mT), ("columns", gradient.mT @ gradient)):
            state[side] = state[side].lerp_(product, 0.05) if side in state else product
    if step % ROTATE_EVERY and step not in (1, 4, 12):
        return
    left, right = _eigenvectors(state["rows"]), _eigenvectors(state["columns"])
    if step > 1:  # The moments are kept in the basis, so they turn with it.
        turn_left, turn_right = left.mT @ state["left"], state["right"].mT @ right
        state["mean"] = turn_left @ state["mean"] @ turn_right
        state["square"] = turn_left.square() @ state["square"] @ turn_right.square()
    state.update(left=left, right=right)


def _eigenvectors(products: Tensor) -> Tensor:
    """Scaled and shifted, since LAPACK can fail on a matrix that is tiny or of low rank."""
    scaled = (products / products.amax((-2, -1), keepdim=True)).nan_to_num(0.0, 0.0, 0.0)
    shifted = scaled + 1e-6 * torch.eye(products.shape[-1], device=products.device)
    try:
        vectors: Tensor = torch.linalg.eigh(shifted).eigenvectors
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        vectors = torch.linalg.eigh(shifted.double()).eigenvectors.to(products.dtype)
    return vectors.contiguous()
