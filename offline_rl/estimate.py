"""An estimate is a value, its scores and a bound on its bias. Every interval comes from those.

Scores come from a formula (``Scores.of``) or, for a method that has none, from refits (``jackknife``).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from offline_rl.arrays import Array
from offline_rl.data.blocks import Blocks
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError
from offline_rl.thresholds import BESIDE_RARE


@dataclass(frozen=True, eq=False)
class Scores:
    """What each independent part of the log adds to an estimate's error: its share × (its score − the mean).

    The parts are episodes, which then know their ``blocks``, or else the blocks themselves.
    """

    influences: Array
    shares: Array | None = None
    """Of the starts. With them, the scores of some episodes value those episodes."""
    blocks: Array | None = None
    clusters: Array | None = None
    """Of the episodes, which are then not independent."""

    @classmethod
    def of(cls, data: Transitions, blocks: Blocks, at_starts: Array, by_row: Array) -> "Scores":
        """For an estimate that is the starts' mean of ``at_starts``, plus the sum of ``by_row``."""
        owners = data.episode if blocks.of_episodes else blocks.rows
        sums, fixed = np.bincount(owners, by_row), blocks.fixed_starts
        starting = data.start_mass * (at_starts - data.start_mass @ at_starts)
        if blocks.of_episodes and not fixed:
            influences = starting + sums - data.start_mass * sums.sum()
            return cls(influences, data.start_mass if data.complete else None, blocks.starts, data.clusters)
        influences = sums - np.bincount(owners, data.mass) * sums.sum()
        if not fixed:
            influences += np.bincount(blocks.starts, starting, blocks.count)
        if not blocks.of_episodes:
            return cls(influences)
        return cls(influences, None, blocks.rows[data.first_rows], data.clusters)

    def __mul__(self, factor: float) -> "Scores":
        return replace(self, influences=factor * self.influences)

    def __add__(self, other: "Scores") -> "Scores":
        if (self.blocks is None) != (other.blocks is None):
            return Scores(self._by_block + other._by_block)
        shares = None if other.shares is None else self.shares
        return Scores(self.influences + other.influences, shares, self.blocks, self.clusters)

    @property
    def independent(self) -> Array:
        if self.clusters is None:
            return self.influences
        return np.bincount(np.unique(self.clusters, return_inverse=True)[1], self.influences)

    @property
    def _by_block(self) -> Array:
        return self.influences if self.blocks is None else np.bincount(self.blocks, self.influences)

    @property
    def half_width(self) -> float:
        """At 95%, by Student's t. Where a few parts make up the variance, it has fewer degrees of freedom."""
        parts = self.independent
        count, largest = len(parts), float(np.abs(parts).max())
        if not largest or count < 2:
            return 0.0
        squares = (parts / largest) ** 2
        unevenness = squares @ squares / squares.sum() ** 2 - 1 / count
        freedom = min(count - 1, 2 / max(unevenness, 1e-300))
        return float(special.stdtrit(freedom, 0.975) * largest * np.sqrt(squares.sum() * count / (count - 1)))


def jackknife(blocks: Blocks, refit: Callable[[Array], float]) -> Scores | None:
    """``refit`` gives the estimate under block weights. None if the log is too small to lose a block.

    It needs a tenth of a bootstrap's refits, and does not understate the error from rare pairs as that does.
    """
    if blocks.count < 2:
        return None
    try:
        values = np.array([refit(weights) for weights in 1 - np.eye(blocks.count)])
    except InputError:  # At γ = 1, a block can hold the only way for episodes to end.
        return None
    return Scores((1 - 1 / blocks.count) * (values.mean() - values)) if np.isfinite(values).all() else None


@dataclass(frozen=True, eq=False)
class Estimate:
    """Without ``scores`` it has no interval."""

    value: float
    scores: Scores | None = None
    bias: float = 0.0
    """How far an error may reach that sampling does not show."""
    margins: tuple[float, float] = (0.0, 0.0)
    """Below and above, for outcomes that the log is too small to have shown."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Of two estimates from one log, so that the errors which they share cancel."""
        (below, above), (others_below, others_above) = self.margins, other.margins
        return Estimate(
            self.value - other.value,
            self.scores + other.scores * -1 if self.scores and other.scores else None,
            math.hypot(self.bias, other.bias),
            (math.hypot(below, others_above), math.hypot(above, others_below)),
        )

    def subset(self, members: Array) -> "Estimate | None":
        """For some of the episodes. None where the scores do not value each episode by itself."""
        if self.scores is None or self.scores.shares is None:
            return None
        return self.from_some(members, self.scores.shares)

    def from_some(self, members: Array, shares: Array) -> "Estimate":
        """By those episodes' scores alone. If they are a random sample, it estimates what all of them do."""
        assert self.scores is not None
        own, share = self.scores, float(shares[members].sum())
        change, kept = float(own.influences[members].sum() / share), shares[members] / share
        blocks, clusters = (None if each is None else each[members] for each in (own.blocks, own.clusters))
        influences = own.influences[members] / share - change * kept
        scores = Scores(influences, None if own.shares is None else kept, blocks, clusters)
        margins = self.margins[0] / share, self.margins[1] / share
        return Estimate(
            self.value + change, scores if len(scores.independent) > 1 else None, self.bias, margins
        )

    @staticmethod
    def mean(parts: Sequence["Estimate"]) -> "Estimate":
        """Over disjoint parts of a log. Their sampling errors are independent, and their biases are not."""
        if len(parts) == 1:
            return parts[0]
        known = [part.scores.independent / len(parts) for part in parts if part.scores]
        below, above = np.mean([part.margins for part in parts], axis=0) / len(parts)
        return Estimate(
            float(np.mean([part.value for part in parts])),
            Scores(np.concatenate(known)) if len(known) == len(parts) else None,
            float(np.sqrt(np.mean([part.bias**2 for part in parts]))),
            (below, above),
        )

    @property
    def reach(self) -> tuple[float, float]:
        """Of the 95% interval, below and above the value."""
        if self.scores is None:
            return 0.0, 0.0
        usual = math.hypot(self.scores.half_width, self.bias)
        # A margin allows for few events itself, so it needs no fewer degrees of freedom.
        normal = math.hypot(1.96 * float(np.linalg.norm(self.scores.independent)), self.bias)
        below, above = (max(usual, margin + BESIDE_RARE * normal) for margin in self.margins)
        return below, above

    @property
    def half_width(self) -> float:
        return max(self.reach)

    def interval(self, limits: tuple[float, float] = (-np.inf, np.inf)) -> tuple[float, float] | None:
        if self.scores is None:
            return None
        value, (below, above) = self.value, self.reach
        return max(value - below, min(limits[0], value)), min(value + above, max(limits[1], value))

    def to_json(self, limits: tuple[float, float] = (-np.inf, np.inf)) -> dict[str, Any]:
        interval = self.interval(limits)
        return {"estimate": self.value, "interval": interval and list(interval)}
