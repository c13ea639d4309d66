"""A log, or a part of it, as ``model=trees`` sees it."""

import math
from functools import cached_property

import numpy as np
from scipy import linalg

from offline_rl.arrays import Array, chunks
from offline_rl.data.encoding import Scaling
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Labels
from offline_rl.data.transitions import Transitions
from offline_rl.models.trees.boosting import Examples, Propensities

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 150_000, 5_000_000, 30_000
"""A larger log is fitted on some of its episodes, and a wide one on fewer."""

STRETCH = 500
"""A longer episode is sampled, and held back, in stretches of so many rows."""

TRACE, LONG_TRACE = 0.5, 0.8
"""λ: the share of the next step's error that a row's target takes on. Values travel faster with more, but
choices get noisier, and without a horizon the rounds may not settle."""

FEWEST_ROUNDS, MOST_ROUNDS = 4, 60


def at_last_stage(data: Transitions, states: Array) -> Array:
    stage = Observed.of(data.observation_space, states).stage
    return np.zeros(len(states), dtype=bool) if stage is None else np.asarray(stage + 1 == data.stages)


class TreeLog:
    """Some rows of a log, whole episodes where they can be. ``states`` lists each state once."""

    def __init__(self, data: Transitions, scaling: Scaling, rows: Array) -> None:
        self.data, self.rows, self.scaling = data, rows, scaling
        self.actions, self.rewards, self.weights = data.actions[rows], data.rewards[rows], data.weights[rows]
        self.going_on = ~data.terminated[rows]
        next_obs, obs = data.next_obs[rows], data.obs[rows]
        same = (next_obs[:-1] == obs[1:]).reshape(len(rows) - 1, obs[0].size).all(axis=1)
        self.chained = self.going_on & np.append(same & (np.diff(data.episode[rows]) == 0), False)
        self.loose = np.flatnonzero(self.going_on & ~self.chained)
        """The rows whose next state is not the next row's."""
        self.following = np.arange(len(rows)) + self.chained
        self.following[self.loose] = len(rows) + np.arange(len(self.loose))
        self.states = np.concatenate([obs, next_obs[self.loose]])
        self.points = np.concatenate(
            [scaling(self.states[part]) for part in chunks(len(self.states), 50_000)]
        )

    @classmethod
    def for_fitting(
        cls, data: Transitions, scaling: Scaling, usable: Array, seed: int, most_rows: int = MOST_ROWS
    ) -> "TreeLog":
        usable = usable & (data.weights > 0)
        width = scaling(data.obs[:1]).shape[1]
        most = min(most_rows, max(MOST_CELLS // width, FEWEST_ROWS), 10 * MOST_CELLS // width)
        if usable.sum() > most:
            stretch = np.cumsum(data.steps % STRETCH == 0) - 1
            usable &= (np.random.default_rng(seed).random(stretch[-1] + 1) < most / usable.sum())[stretch]
        return cls(data, scaling, np.flatnonzero(usable))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def allowed(self) -> Array:
        assert isinstance(self.data.action_space, Labels)
        return Observed.of(self.data.observation_space, self.states).mask(self.data.action_space.labels)

    @cached_property
    def last(self) -> Array:
        return at_last_stage(self.data, self.states)

    def at_logged(self, by_action: Array) -> Array:
        return np.asarray(by_action[np.arange(len(self)), self.actions])

    def propensities(self) -> Propensities:
        return Propensities(self.examples(0), self.actions, self.allowed[: len(self)])

    def examples(self, turn: int) -> Examples:
        """Each ``turn`` holds other episodes back."""
        stretch = np.cumsum(self.data.steps[self.rows] % STRETCH == 0)
        return Examples(self.points[: len(self)], self.weights, stretch + turn)

    def rounds(self, gamma: float) -> int:
        """Enough for values to travel the horizon."""
        if not gamma or not self.going_on.any():
            return 1
        travel = min(3 * self.data.horizon(gamma), self.data.stages or math.inf)
        reach = 1 / (1 - gamma * TRACE * self.chained.sum() / self.going_on.sum())
        if self.chained.sum() < self.going_on.sum() / 2:  # The first round's returns carry little either.
            return min(math.ceil(travel / reach) + 1, 2 * MOST_ROUNDS)
        most = min(MOST_ROUNDS, (self.data.stages or math.inf) - 1)
        return math.ceil(min(max(travel / reach / 2 + 1, FEWEST_ROUNDS), most))

    def traced(self, errors: Array, decay: float) -> Array:
        """Each row's error, with those that follow it in its episode at this rate of decay."""
        bands = np.vstack([np.append(0, -decay * self.chained[:-1]), np.ones(len(self))])
        return np.asarray(linalg.solve_banded((0, 1), bands, errors, check_finite=False))
