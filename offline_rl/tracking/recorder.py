"""The observer that writes a fit's curves to the journal, with the true value beside them."""

import time
from collections.abc import Callable
from pathlib import Path

from offline_rl.assessment.oracle import Oracle
from offline_rl.policies.base import Policy
from offline_rl.solvers.progress import Observer, curve_due
from offline_rl.tracking.delivery import Uploader
from offline_rl.tracking.identity import recordable
from offline_rl.tracking.journal import Journal

DELIVERY_SECONDS = 10
RETRY_SECONDS = 120
ROUGH_SHARE = 0.2
"""Points along a learner's curve use this share of the final value's rollouts."""


class _Display(Observer):
    def __init__(self, show: Callable[[int, int], None]) -> None:
        self._show = show

    def aside(self) -> Observer:
        return self

    def advance(self, step: int, total: int) -> None:
        self._show(step, total)


class Recorder(Observer):
    def __init__(
        self,
        journal: Journal,
        uploader: Uploader,
        oracle: Oracle,
        truth_points: int,
        show: Callable[[int, int], None],
        folder: Path,
    ) -> None:
        self._journal, self._uploader, self._oracle = journal, uploader, oracle
        self._truth_points, self._show = truth_points, show
        self.checkpoint, self.folder = journal.checkpoint, folder
        # A resumed run repeats what followed its checkpoint.
        self._recorded = {(point["step"], name) for point in journal.points for name in point["values"]}
        self._target: Policy | None = None
        self._targets = self._total = self._inspected = 0
        self._due = 0.0

    def following(self, target: Policy) -> "Recorder":
        """Later targets have checkpoints of their own, and their curves follow the first's."""
        self._target, self._targets = target, self._targets + 1
        if self._targets > 1:
            self.checkpoint = self._journal.checkpoint.with_stem(f"checkpoint-{self._targets}")
        return self

    def aside(self) -> Observer:
        return _Display(self._show)

    def advance(self, step: int, total: int) -> None:
        if not self._total:
            self._inspected = step
        self._total = total
        self._show(step, total)

    def inspect(self, step: int, estimate: float | None, policy: Callable[[], Policy | None]) -> None:
        before, self._inspected = self._inspected, step
        if self._target:
            if truth := self._oracle.value(self._target):
                self.curve(step, {"true_value": truth.value})
        elif step < self._total and curve_due(before, step, self._total, self._truth_points):
            self.curve(step, self._learner_truth(policy(), estimate))

    def curve(self, step: int, values: dict[str, float]) -> None:
        position = step + max(self._targets - 1, 0) * self._total
        named = {recordable(name): value for name, value in values.items()}
        if fresh := {name: value for name, value in named.items() if (position, name) not in self._recorded}:
            self._journal.add(position, fresh)
        if time.monotonic() >= self._due:
            wait = DELIVERY_SECONDS if self._uploader.deliver() else RETRY_SECONDS
            self._due = time.monotonic() + wait

    def _learner_truth(self, policy: Policy | None, predicted: float | None) -> dict[str, float]:
        truth = self._oracle.value(policy, ROUGH_SHARE) if policy else None
        if policy is None or truth is None:
            return {}
        values = {"true_value": truth.value, **self._oracle.scores(policy, ROUGH_SHARE)}
        if predicted is not None:
            values |= {"predicted_value": predicted, "value_gap": predicted - truth.value}
        return values
