"""Splits a log into blocks of whole episodes or clusters, the units that are resampled or held out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.transitions import Transitions

FEWEST_EPISODES = 10
FIXED = -1


def dealt(data: Transitions, seed: int | list[int]) -> Array:
    """Each episode's place in a random order, which the episodes of a cluster share."""
    units = data.units
    return np.asarray(np.random.default_rng(seed).permutation(units.max() + 1)[units])


class Fold(NamedTuple):
    """A log without some of its episodes, and those by themselves."""

    training: Transitions
    held_out: Transitions
    whole: Transitions | None = None
    """With each episode's fold, if the log was dealt into several."""

    @property
    def members(self) -> Array:
        """Whether each episode of the whole log is held out."""
        assert self.whole is not None and self.held_out.folds is not None
        return np.asarray(self.whole.folds == self.held_out.folds[0])


def cross_fitting(data: Transitions, count: int, seed: int) -> list[Fold]:
    """Empty if the log is too small."""
    if data.folds is None:
        if data.units.max() + 1 < 2 * count:
            return []
        data = replace(data, folds=dealt(data, [seed, 13]) % count)
    assert data.folds is not None
    return [
        Fold(data.select(data.folds != fold), data.select(data.folds == fold), data)
        for fold in np.unique(data.folds)
    ]


@dataclass(frozen=True, eq=False)
class Blocks:
    """The block of each row and start state. ``FIXED`` starts belong to none."""

    count: int
    rows: Array
    starts: Array
    of_episodes: bool
    """False where they are stretches of rows."""

    @classmethod
    def of(cls, data: Transitions, most: int, seed: int) -> "Blocks":
        """With too few episodes to resample, blocks are consecutive stretches of rows instead."""
        if data.episodes >= FEWEST_EPISODES:
            places = dealt(data, seed)
            count = min(most, int(places.max()) + 1)
            rows = (places % count)[data.episode]
        else:
            count = min(most, FEWEST_EPISODES, len(data))
            rows = np.arange(len(data)) * count // len(data)
        starts = rows[data.first_rows]
        if data.starts_supplied or len(np.unique(starts)) < 2:
            starts = np.full(len(data.starts), FIXED)
        return cls(count, rows, starts, data.episodes >= FEWEST_EPISODES)

    @property
    def fixed_starts(self) -> bool:
        return bool(self.starts[0] == FIXED)

    def start_weights(self, weights: Array) -> Array:
        spread = np.append(weights, 1.0)[self.starts]
        return spread if spread.any() else np.ones(len(spread))

    def reweight(self, data: Transitions, weights: Array) -> Transitions:
        return data.reweighted(weights[self.rows], self.start_weights(weights))
