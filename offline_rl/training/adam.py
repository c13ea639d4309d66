"""Adam without its per-step bookkeeping, which costs a small network a tenth of each update."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT


class Adam(torch.optim.Adam):
    """The same kernel and the same stored state as torch's fused Adam, and so the same steps.

    That kernel is private, so it is tried first, and torch's public Adam serves if it fails.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        self._lean = _kernel_works()
        first, second = map(float, betas)
        super().__init__(params, lr, (first, second), eps, weight_decay, fused=self._lean)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        if not self._lean:
            for group in self.param_groups:  # A checkpoint may come from where the kernel works.
                group["fused"] = False
            return super().step(closure)
        with torch.enable_grad():
            loss = closure and closure()
        self.descend()
        return loss

    def descend(self) -> None:
        """``step`` on the present gradients, without torch's hooks and profiler marks."""
        if not self._lean:
            self.step()
            return
        for group in self.param_groups:
            if parameters := [parameter for parameter in group["params"] if parameter.grad is not None]:
                _descend(parameters, [self.state[each] or self._begin(each) for each in parameters], group)

    def _begin(self, parameter: Tensor) -> dict[str, Tensor]:
        self.state[parameter] = state = _first_state(parameter)
        return state


def _first_state(parameter: Tensor) -> dict[str, Tensor]:
    moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
    return {**moments, "step": parameter.new_zeros((), dtype=torch.float32)}


def _descend(parameters: list[Any], states: list[dict[str, Tensor]], group: dict[str, Any]) -> None:
    steps = [state["step"] for state in states]
    torch._foreach_add_(steps, 1)
    with torch.no_grad():
        torch._fused_adam_(
            parameters,
            [parameter.grad.contiguous() for parameter in parameters],
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [],
            steps,
            lr=group["lr"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            eps=group["eps"],
            weight_decay=group["weight_decay"],
            amsgrad=False,
            maximize=False,
        )


def _kernel_works() -> bool:
    """Adam's first step has the length of the rate."""
    trial = torch.zeros(2)
    trial.grad = torch.tensor([3.0, -2.0])
    try:
        _descend(
            [trial], [_first_state(trial)], {"lr": 1.0, "betas": (0.9, 0.99), "eps": 0, "weight_decay": 0}
        )
    except (AttributeError, TypeError, RuntimeError):
        return False
    return trial.allclose(torch.tensor([-1.0, 1.0]))
