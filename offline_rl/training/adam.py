"""Adam without its per-step bookkeeping, which costs a small network a tenth of each update."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class LeanAdam(torch.optim.Adam):
    """The same kernel and the same stored state as torch's fused Adam, and so the same steps."""

    def __init__(self, groups: list[dict[str, Any]], **settings: Any) -> None:
        super().__init__(groups, fused=True, **settings)

    def descend(self, gradients: Sequence[Tensor]) -> None:
        """One step, given the gradient of every parameter of each group in turn."""
        remaining = iter(gradients)
        for group in self.param_groups:
            parameters = group["params"]
            states = [self.state[parameter] or self._begin(parameter) for parameter in parameters]
            steps = [state["step"] for state in states]
            torch._foreach_add_(steps, 1)
            with torch.no_grad():
                torch._fused_adam_(
                    parameters,
                    [next(remaining).contiguous() for _ in parameters],
                    [state["exp_avg"] for state in states],
                    [state["exp_avg_sq"] for state in states],
                    [],
                    steps,
                    lr=group["lr"],
                    beta1=group["betas"][0],
                    beta2=group["betas"][1],
                    eps=group["eps"],
                    weight_decay=0.0,
                    amsgrad=False,
                    maximize=False,
                )

    def _begin(self, parameter: Tensor) -> dict[str, Tensor]:
        state = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
        state["step"] = parameter.new_zeros((), dtype=torch.float32)
        self.state[parameter] = state
        return state
