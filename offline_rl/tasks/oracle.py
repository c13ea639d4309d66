"""The one door to the truth: what a run may record beside its estimates."""

import time
from collections.abc import Callable, Mapping

from offline_rl.config.schema import Spec
from offline_rl.data.dataset import Dataset
from offline_rl.errors import InputError
from offline_rl.policies.base import Policy
from offline_rl.progress import Observer, curve_due
from offline_rl.tasks.gym_simulator import is_broken_kitchen
from offline_rl.tasks.truth import Environment, Measured

ROUGH_SHARE = 0.2
"""Points along a curve use this share of the final value's rollouts, unless ``truth.every`` asks for them."""

RETURNS = ("return", "return_greedy", "normalized_score")
BROKEN_KITCHEN = (
    "The kitchen cannot be built with this MuJoCo, so the run would end without a score. Install "
    "mujoco==3.3.7, or train without scores by truth.enabled=false."
)


class Oracle:
    """True values where they can be had. Where they cannot, ``notes`` says why."""

    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self._gamma = spec.gamma
        self._environment: Environment | None = None
        self._known: dict[str, Measured | None] = {}
        self._failures: list[str] = []
        self.seconds = 0.0
        """CPU time spent here, which is no part of a fit's cost."""
        if spec.truth.enabled and dataset.origin.env_id and dataset.origin.same_starts:
            try:
                seed = spec.seed if spec.truth.own_starts else 0
                self._environment = Environment(dataset, spec.truth.episodes, spec.force, seed)
            except InputError as error:
                if spec.learns and is_broken_kitchen(dataset.origin.env_id):
                    raise InputError(BROKEN_KITCHEN) from error
                if spec.dataset.env:
                    raise
                self._failures.append(f"No true value, return or score: {error}")

    def value(self, policy: Policy, share: float = 1.0) -> Measured | None:
        key = f"{policy.digest}/{share}"
        if self._environment and key not in self._known:
            began = time.process_time()
            try:
                self._known[key] = self._environment.value(policy, self._gamma, share)
            except Exception as error:  # Whatever the environment does must not cost the run.
                self._known[key] = None
                self._failures.append(f"No true value: {error}")
            self.seconds += time.process_time() - began
        return self._known.get(key)

    def scores(self, policy: Policy, share: float = 1.0) -> dict[str, float]:
        if self._environment is None or self.value(policy, share) is None:
            return {}
        began = time.process_time()
        try:
            scores = self._environment.scores(policy, share)
        except Exception as error:
            scores = {}
            self._failures.append(f"No return or score: {error}")
        self.seconds += time.process_time() - began
        return scores

    @property
    def time_limit(self) -> int | None:
        """The steps that a return covers, if there is a limit."""
        return self._environment.time_limit if self._environment else None

    @property
    def notes(self) -> list[str]:
        return self._failures + (self._environment.notes if self._environment else [])


class Watcher(Observer):
    """Measures at every ``every``-th update, or else roughly at ``points`` of them."""

    def __init__(self, oracle: Oracle, every: int | None, points: int = 0) -> None:
        self._oracle, self._every, self._truth_points = oracle, every, points
        self._total = self._inspected = 0
        self.measured: dict[int, Mapping[str, float]] = {}
        """By the number of updates."""

    def advance(self, step: int, total: int) -> None:
        if not self._total:
            self._inspected = step
        self._total = total

    def inspect(self, step: int, estimate: float | None, policy: Callable[[], Policy | None]) -> None:
        before, self._inspected = self._inspected, step
        due = (
            step % self._every == 0
            if self._every
            else curve_due(before, step, self._total, self._truth_points)
        )
        if due and step < self._total and (values := self._truth(policy(), estimate)):
            self.measured[step] = values
            self.curve(step, values)

    def best(self, last: Mapping[str, float], updates: int) -> dict[str, float]:
        """The highest of each kind of return, the last included, and when the greedy one was reached."""
        if not self._every or "return" not in last:
            return {}
        points = self.measured | {updates: last}
        best = {f"best_{n}": max(p[n] for p in points.values() if n in p) for n in RETURNS if n in last}
        judged = "return_greedy" if "return_greedy" in last else "return"
        return best | {"best_update": max(points, key=lambda step: points[step].get(judged, -float("inf")))}

    def _truth(self, policy: Policy | None, predicted: float | None) -> dict[str, float]:
        share = 1.0 if self._every else ROUGH_SHARE
        truth = self._oracle.value(policy, share) if policy else None
        if policy is None or truth is None:
            return {}
        values = {"true_value": truth.value, **self._oracle.scores(policy, share)}
        if predicted is not None:
            values |= {"predicted_value": predicted, "value_gap": predicted - truth.value}
        return values
