"""The observer that writes a fit's curves to the journal, with the true value beside them."""

import time
from collections.abc import Callable
from pathlib import Path

from offline_rl.config.schema import Spec
from offline_rl.policies.base import Policy
from offline_rl.policies.lineage import Lineage
from offline_rl.policies.saved import save_policy
from offline_rl.progress import Observer
from offline_rl.tasks.oracle import Oracle, Watcher
from offline_rl.tracking.delivery import Uploader
from offline_rl.tracking.identity import recordable
from offline_rl.tracking.journal import Journal

DELIVERY_SECONDS = 10
RETRY_SECONDS = 120


class _Display(Observer):
    def __init__(self, show: Callable[[int, int], None]) -> None:
        self._show = show

    def aside(self) -> Observer:
        return self

    def advance(self, step: int, total: int) -> None:
        self._show(step, total)


class Recorder(Watcher):
    def __init__(
        self,
        journal: Journal,
        uploader: Uploader,
        oracle: Oracle,
        spec: Spec,
        show: Callable[[int, int], None],
        folder: Path,
        learned_from: Lineage,
    ) -> None:
        super().__init__(oracle, spec.truth.every, spec.truth.curve_points)
        self._snapshot_every, self._learned_from = spec.solver.snapshot_every, learned_from
        self._journal, self._uploader, self._show = journal, uploader, show
        self.checkpoint, self.folder = journal.checkpoint, folder
        # A resumed run repeats what followed its checkpoint.
        self._recorded = {(point["step"], name) for point in journal.points for name in point["values"]}
        self.measured = {p["step"]: p["values"] for p in journal.points if "return" in p["values"]}
        self._target: Policy | None = None
        self._targets = 0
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
        super().advance(step, total)
        self._show(step, total)

    def inspect(self, step: int, estimate: float | None, policy: Callable[[], Policy | None]) -> None:
        due = self._snapshot_every and step % self._snapshot_every == 0 and step < self._total
        if due and (present := policy()):
            present.learned_from = self._learned_from
            save_policy(present, self._journal.snapshots / f"{step:08}")
        if not self._target:
            super().inspect(step, estimate, policy)
        elif truth := self._oracle.value(self._target):
            self.curve(step, {"true_value": truth.value})

    def curve(self, step: int, values: dict[str, float]) -> None:
        position = step + max(self._targets - 1, 0) * self._total
        named = {recordable(name): value for name, value in values.items()}
        if fresh := {name: value for name, value in named.items() if (position, name) not in self._recorded}:
            self._journal.add(position, fresh)
        if time.monotonic() >= self._due:
            wait = DELIVERY_SECONDS if self._uploader.deliver() else RETRY_SECONDS
            self._due = time.monotonic() + wait
