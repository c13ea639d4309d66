"""How an iterative solver reports its progress."""

from pathlib import Path

from offline_rl.policies.base import Policy

CURVE_POINTS = 50


class Observer:
    """Receives a fit's progress. This one ignores it, and keeps no checkpoint."""

    checkpoint: Path | None = None

    def following(self, target: Policy) -> "Observer":
        """The observer for the evaluation of ``target``."""
        return self

    def advance(self, step: int, total: int) -> None:
        """``step`` of ``total`` updates are done."""

    def curve(self, step: int, values: dict[str, float], policy: Policy | None = None) -> None:
        """A point of the run's curves; a learner adds its current policy."""


def curve_due(before: int, after: int, total: int, points: int | None = None) -> bool:
    """By default a short run has fewer points, since each costs several updates."""
    points = min(CURVE_POINTS, max(total // 50, 1)) if points is None else points
    return before * points // total != after * points // total
