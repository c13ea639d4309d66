"""Fits on rewards of an ordinary origin and size, and gives the result in the log's own units.

Where every episode lasts as long, an offset changes no choice, but it swamps the rewards' variation in
float32 and under any ridge. A tiny or huge unit puts a loss's gradient out of an optimiser's range.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from offline_rl.methods.problem import Fit, Problem
from offline_rl.policies.base import Policy
from offline_rl.solvers.progress import Observer

LARGE_OFFSET = 100
"""In standard deviations of the reward."""

ORDINARY = (1e-3, 1e4)
VALUES = ("estimate", "combined", "dual", "rollout_value", "estimate_before_last_layer")
DIFFERENCES = (
    "alpha",
    "conservative_gap",
    "heldout_bellman_residual",
    "heldout_flow_residual",
    "late_drift",
    "model_spread",
)


@dataclass(frozen=True)
class Units:
    """A logged reward is ``offset + scale × `` the fitted one."""

    problem: Problem
    offset: float
    scale: float

    @classmethod
    def of(cls, problem: Problem) -> "Units | None":
        """None for ordinary rewards."""
        data, offset, scale = problem.data, 0.0, 1.0
        if problem.route.model == "auto" or data.rewards.min() == data.rewards.max():
            return None
        mean, spread = float(data.rewards.mean()), float(data.rewards.std())
        lasting = data.terminated.all() or (problem.gamma < 1 and not data.terminated.any())
        if lasting and abs(mean) > LARGE_OFFSET * spread:
            offset = mean
        size = spread if offset else data.reward_scale
        trained = problem.route.solver == "gradient" and problem.spec.algorithm.reward_options is not None
        if trained and not ORDINARY[0] < size < ORDINARY[1]:
            scale = size
        return cls(problem, offset, scale) if offset or scale != 1 else None

    def value(self, fitted: Any) -> Any:
        return self.scale * fitted + self.offset * self.problem.data.horizon(self.problem.gamma)

    def q(self, fitted: Any) -> Any:
        """Without the reward in its game, Q is a multiplier, which the rewards' units do not reach."""
        method, learns = self.problem.spec.algorithm, self.problem.spec.learns
        is_value = getattr(method, "use_reward", learns or method.divergence_in_use is None)
        return self.value(fitted) if is_value else fitted

    def restored(self, values: Mapping[str, float]) -> dict[str, float]:
        def one(name: str, fitted: float) -> float:
            if name in VALUES or name.endswith("_estimate"):
                return float(self.value(fitted))
            if name == "objective":
                return self.scale * fitted + float(self.value(0.0)) * (1 - self.problem.gamma)
            return float(self.q(fitted) if name == "primal" else fitted * self.scale ** (name in DIFFERENCES))

        return {name: one(name, fitted) for name, fitted in values.items()}

    def fit(self) -> Fit:
        problem, method = self.problem, self.problem.spec.algorithm
        options = {name: getattr(method, name) for name in method.reward_options or ()}
        given = {
            name: value / self.scale for name, value in options.items() if isinstance(value, int | float)
        }
        data = replace(problem.data, rewards=(problem.data.rewards - self.offset) / self.scale)
        spec, prepared = problem.spec.changed("algorithm", **given), replace(problem.prepared, data=data)
        fitted = spec.algorithm.fit(replace(problem, spec=spec, prepared=prepared, observer=_Restoring(self)))
        if not isinstance(fitted, Fit):
            return fitted
        refit, residuals, settings = fitted.refit, fitted.residuals, dict[str, Any](fitted.settings)
        settings |= {
            key: self.scale * settings[key] for name in options if (key := f"algorithm.{name}") in settings
        }
        return replace(
            fitted,
            estimate=self.value(fitted.estimate) if fitted.has_estimate else fitted.estimate,
            read_outs=self.restored(fitted.read_outs),
            measures=self.restored(fitted.measures),
            settings=settings,
            q=None if fitted.q is None else self.q(fitted.q),
            refit=refit and (lambda weights: self.value(refit(weights))),
            residuals=residuals and (lambda: self.scale * residuals()),
        )


class _Restoring(Observer):
    def __init__(self, units: Units) -> None:
        self._units, self._inner = units, units.problem.observer
        self.checkpoint, self.folder = self._inner.checkpoint, self._inner.folder

    def aside(self) -> Observer:
        return self._inner.aside()

    def advance(self, step: int, total: int) -> None:
        self._inner.advance(step, total)

    def curve(self, step: int, values: dict[str, float]) -> None:
        self._inner.curve(step, self._units.restored(values))

    def inspect(self, step: int, estimate: float | None, policy: Callable[[], Policy | None]) -> None:
        self._inner.inspect(step, None if estimate is None else self._units.value(estimate), policy)
