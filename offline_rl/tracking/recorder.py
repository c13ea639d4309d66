"""The observer that writes a fit's curves to the journal, with the true value beside them."""

import time
from collections.abc import Callable

from offline_rl.assessment.oracle import Oracle
from offline_rl.policies.base import Policy
from offline_rl.solvers.progress import Observer, curve_due
from offline_rl.tracking.delivery import Courier
from offline_rl.tracking.journal import Journal

DELIVERY_SECONDS = 10
RETRY_SECONDS = 120
ROUGH_SHARE = 0.2
"""Points along a learner's curve use this share of the final value's rollouts."""


class Recorder(Observer):
    def __init__(
        self,
        journal: Journal,
        courier: Courier,
        oracle: Oracle,
        truth_points: int,
        show: Callable[[int, int], None],
    ) -> None:
        self._journal, self._courier, self._oracle = journal, courier, oracle
        self._truth_points, self._show = truth_points, show
        self.checkpoint = journal.checkpoint
        self._target: Policy | None = None
        self._targets = self._total = 0
        self._due = 0.0

    def following(self, target: Policy) -> "Recorder":
        """Later targets have checkpoints of their own, and their curves follow the first's."""
        self._target, self._targets = target, self._targets + 1
        if self._targets > 1:
            self.checkpoint = self._journal.checkpoint.with_stem(f"checkpoint-{self._targets}")
        return self

    def advance(self, step: int, total: int) -> None:
        self._total = total
        self._show(step, total)

    def curve(self, step: int, values: dict[str, float], policy: Policy | None = None) -> None:
        position = step + max(self._targets - 1, 0) * self._total
        if position <= self._journal.last_step:  # A resumed run repeats what followed its checkpoint.
            return
        if policy is None:
            truth = self._target and self._oracle.value(self._target)
            values = values | ({"true_value": truth.value} if truth else {})
        elif step < self._total and curve_due(self._journal.last_step, step, self._total, self._truth_points):
            values = values | self._learner_truth(policy, values.get("estimate"))
        self._journal.add(position, values)
        if time.monotonic() >= self._due:
            wait = DELIVERY_SECONDS if self._courier.deliver() else RETRY_SECONDS
            self._due = time.monotonic() + wait

    def _learner_truth(self, policy: Policy, predicted: float | None) -> dict[str, float]:
        truth = self._oracle.value(policy, ROUGH_SHARE)
        if truth is None:
            return {}
        values = {"true_value": truth.value, **self._oracle.scores(policy, ROUGH_SHARE)}
        if predicted is not None:
            values |= {"predicted_value": predicted, "value_gap": predicted - truth.value}
        return values
