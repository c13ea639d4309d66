"""Fits on rewards of an ordinary origin and size, and gives the result in the log's own units.

Where every episode lasts as long, an offset changes no choice, but it swamps the rewards' variation in
float32 and under any ridge. A tiny or huge unit puts a loss's gradient out of an optimiser's range.
The ``reward`` keys choose the origin and the unit outright.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offline_rl.config.schema import RewardSpec
from offline_rl.data.returns import episode_returns
from offline_rl.errors import InputError
from offline_rl.estimate import Estimate
from offline_rl.policies.base import Policy
from offline_rl.problem import NO_ESTIMATE, Fit, Problem
from offline_rl.progress import Observer

LARGE_OFFSET = 100
"""In standard deviations of the reward."""

ORDINARY = (1e-3, 1e4)
VALUES = ("estimate", "combined", "dual", "rollout_value", "estimate_before_last_layer")
DIFFERENCES = (
    "advantage_spread",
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
    asked: bool = False
    """Whether the ``reward`` keys gave them. The method's options are then in the fitted unit."""

    @classmethod
    def of(cls, problem: Problem) -> "Units | None":
        """None for ordinary rewards."""
        data, offset, scale = problem.data, 0.0, 1.0
        if (asked := problem.spec.reward) != RewardSpec():
            factor = asked.scale * (asked.return_range / _return_range(problem) if asked.return_range else 1)
            factor *= asked.spread / data.reward_scale if asked.spread else 1
            return cls(problem, -asked.shift / factor, 1 / factor, asked=True)
        if problem.route.model == "auto" or data.rewards.min() == data.rewards.max():
            return None
        mean, spread = float(data.rewards.mean()), float(data.rewards.std())
        if _lasting(problem) and abs(mean) > LARGE_OFFSET * spread:
            offset = mean
        size = spread if offset else data.reward_scale
        trained = problem.route.solver == "gradient" and problem.spec.algorithm.reward_options is not None
        if trained and not ORDINARY[0] < size < ORDINARY[1]:
            scale = size
        return cls(problem, offset, scale) if offset or scale != 1 else None

    @property
    def reversible(self) -> bool:
        """Where policies differ in how long they last, a shift moves their values by different amounts."""
        return not self.offset or _lasting(self.problem)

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

        lost = (*VALUES, "own_estimate", "objective", "primal") * (not self.reversible)
        return {name: one(name, fitted) for name, fitted in values.items() if name not in lost}

    def fit(self) -> Fit:
        problem, method = self.problem, self.problem.spec.algorithm
        options = {name: getattr(method, name) for name in method.reward_options or () if not self.asked}
        given = {
            name: value / self.scale for name, value in options.items() if isinstance(value, int | float)
        }
        data = replace(problem.data, rewards=(problem.data.rewards - self.offset) / self.scale)
        if data.recorded is not None:
            data = replace(data, recorded=(data.recorded - self.offset) / self.scale)
        spec, prepared = problem.spec.changed("algorithm", **given), replace(problem.prepared, data=data)
        fitted = spec.algorithm.fit(replace(problem, spec=spec, prepared=prepared, observer=_Restoring(self)))
        if not isinstance(fitted, Fit):
            return fitted
        measures = self.restored(fitted.measures)
        if not self.reversible:
            return replace(
                fitted, estimate=NO_ESTIMATE, read_outs={}, q=None, measures=measures, regrets=None
            )
        settings, logged, regrets = dict[str, Any](fitted.settings), fitted.logged, fitted.regrets
        settings |= {
            key: self.scale * settings[key] for name in options if (key := f"algorithm.{name}") in settings
        }
        return replace(
            fitted,
            estimate=self.value(fitted.estimate) if fitted.has_estimate else fitted.estimate,
            read_outs=self.restored(fitted.read_outs),
            measures=measures,
            settings=settings,
            q=None if fitted.q is None else self.q(fitted.q),
            scores=fitted.scores and fitted.scores * self.scale,
            bias=self.scale * fitted.bias,
            logged=logged
            and Estimate(self.value(logged.value), logged.scores and logged.scores * self.scale),
            errors=None if fitted.errors is None else self.scale * fitted.errors,
            regrets=regrets and regrets._replace(scale=self.scale * regrets.scale),
        )


def _lasting(problem: Problem) -> bool:
    ended = problem.data.terminated
    return bool(ended.all() or (problem.gamma < 1 and not ended.any()))


def _return_range(problem: Problem) -> float:
    if problem.data.pooled or not (width := float(np.ptp(episode_returns(problem.data)))):
        raise InputError("reward.return_range needs whole episodes whose returns differ.")
    return width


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
        known = estimate is not None and self._units.reversible
        self._inner.inspect(step, self._units.value(estimate) if known else None, policy)
