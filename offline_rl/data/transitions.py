"""The validated log that every reader ends in and every algorithm starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data.spaces import Labels, Space, space_to_json
from offline_rl.digests import digest
from offline_rl.errors import InputError

ROW_FIELDS = ("obs", "actions", "rewards", "next_obs", "terminated", "episode", "weights")
OPTIONAL_ROW_FIELDS = ("propensities", "rows", "after_gap", "recorded", "own_weights")
START_FIELDS = ("starts", "start_weights", "start_episode")
SUPPLIED = -1
"""The ``start_episode`` of a start state that heads no whole episode, which no resampling touches."""


@dataclass(frozen=True, eq=False)
class Transitions:
    """Rows ordered by episode and step. An episode's last row is terminated or else truncated.

    Every solver honours ``weights`` and ``start_weights``, so resampling is only reweighting.
    """

    observation_space: Space
    action_space: Space
    obs: Array
    actions: Array
    rewards: Array
    next_obs: Array
    terminated: Array
    episode: Array
    weights: Array
    starts: Array
    start_weights: Array
    start_episode: Array
    propensities: Array | None = None
    outcomes: dict[str, Array] | None = None
    """Further rewards to report, by row."""
    groups: dict[str, pd.Categorical] | None = None
    """Subgroups to report, by episode."""
    pooled: bool = False
    """Whether each logged step stands at several stages, so that no row follows another."""
    rows: Array | None = None
    """Where each stood among the reader's rows, unless that is where it stands."""
    after_gap: Array | None = None
    """Whether the step before each is missing from its episode, if any is."""
    clusters: Array | None = None
    """By episode, the unit that was sampled or randomised."""
    folds: Array | None = None
    """By episode, of a part of a log that was dealt into folds. A split of the part then reuses them."""
    lasting_cause: bool = False
    """Whether earlier rewards or states tell of something unlogged, which no history wholly stands for."""
    recorded: Array | None = None
    """Where some rewards were blank: the log's own, with NaN. ``rewards`` then make up for those."""
    outcome_records: dict[str, Array] | None = None
    """For each outcome with blanks, what ``with_blank_rewards`` takes."""
    own_weights: Array | None = None
    """Where episodes drop out: the weights before the rows that go on stood in for the last ones."""

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def episodes(self) -> int:
        return int(self.episode[-1]) + 1

    @property
    def finite(self) -> bool:
        return isinstance(self.observation_space, Labels) and self.discrete_actions

    @property
    def discrete_actions(self) -> bool:
        return isinstance(self.action_space, Labels)

    @property
    def picture(self) -> tuple[int, ...]:
        """The observations' shape, if they are pictures."""
        return () if isinstance(self.observation_space, Labels) else self.observation_space.picture

    @cached_property
    def first_rows(self) -> Array:
        return np.flatnonzero(np.diff(self.episode, prepend=-1))

    @cached_property
    def last_rows(self) -> Array:
        return np.asarray(np.append(self.first_rows[1:], len(self)) - 1)

    @cached_property
    def steps(self) -> Array:
        """Each row's position in its episode."""
        steps: Array = np.arange(len(self)) - self.first_rows[self.episode]
        return steps

    @property
    def source(self) -> Array:
        return np.arange(len(self)) if self.rows is None else self.rows

    @property
    def units(self) -> Array:
        """By episode, the independent part of the log that it is in, from 0."""
        return np.arange(self.episodes) if self.clusters is None else pd.factorize(self.clusters)[0]

    @property
    def fully_known(self) -> Array:
        """The rows whose reward and next state were both logged."""
        known = np.ones(len(self), dtype=bool) if self.own_weights is None else self.weights > 0
        return known if self.recorded is None else known & ~np.isnan(self.recorded)

    @property
    def continued(self) -> Array:
        """Whether the row after each is the next step of its episode."""
        unbroken = True if self.after_gap is None else ~self.after_gap[1:]
        return np.append((np.diff(self.episode) == 0) & unbroken & (not self.pooled), False)

    @cached_property
    def mass(self) -> Array:
        """d^D: the rows' weights, summing to 1."""
        mass: Array = self.weights / self.weights.sum()
        return mass

    @cached_property
    def start_mass(self) -> Array:
        mass: Array = self.start_weights / self.start_weights.sum()
        return mass

    @property
    def cells(self) -> Array:
        """On a table, a number for each row's pair."""
        return np.unique(self.obs * self.action_space.size + self.actions, return_inverse=True)[1]

    @cached_property
    def action_shares(self) -> Array:
        return np.bincount(self.actions, self.mass, self.action_space.size)

    @property
    def starts_supplied(self) -> bool:
        return bool(self.start_episode[0] == SUPPLIED)

    @property
    def whole_episodes(self) -> bool:
        """Whether each episode can be followed from its start."""
        return not (self.starts_supplied or self.pooled)

    @property
    def stages(self) -> int | None:
        """The number of decisions that count, if it is fixed."""
        return self.observation_space.context.horizon

    @property
    def longest(self) -> int:
        return self.stages or int(self.steps.max()) + 1

    @cached_property
    def placeholder_propensities(self) -> bool:
        """Whether every propensity is 1, though the actions vary within a state."""
        if self.propensities is None or (self.propensities != 1).any():
            return False
        if not isinstance(self.observation_space, Labels):
            return bool((self.actions != self.actions[0]).any())
        example = np.zeros(self.observation_space.size, dtype=np.int64)
        example[self.obs] = np.arange(len(self))
        return bool((self.actions != self.actions[example[self.obs]]).any())

    @property
    def has_propensities(self) -> bool:
        return self.propensities is not None and not self.placeholder_propensities

    @property
    def complete(self) -> bool:
        """Whether every episode is there from its start to its end."""
        return self.whole_episodes and bool(self.terminated[self.last_rows].all())

    @cached_property
    def reward_scale(self) -> float:
        """A typical size of the rewards' variation, never 0."""
        largest = float(np.abs(self.rewards).max())
        spread = float(self.rewards.std())
        return spread if spread > 1e-3 * largest else largest or 1.0

    @cached_property
    def digest(self) -> str:
        arrays = [getattr(self, name) for name in (*ROW_FIELDS, *START_FIELDS, "propensities")]
        spaces = [space_to_json(space) for space in (self.observation_space, self.action_space)]
        further = (each for each in (self.clusters, self.own_weights) if each is not None)
        return digest(spaces, *arrays, *further)

    def require_endings(self, gamma: float) -> None:
        if gamma == 1 and not self.terminated.any():
            raise InputError(
                "gamma=1 needs every episode to terminate, and none of the log's does. Use gamma below 1."
            )

    def lifetime_mass(self, gamma: float) -> Array:
        """By row, as ``Values.lifetime_mass``. Under any policy's true ratios its mean is 1."""
        return 1.0 * self.terminated if gamma == 1 else 1 + self.terminated * (gamma / (1 - gamma))

    def horizon(self, gamma: float) -> float:
        """The logging policy's discounted number of steps."""
        return 1 / max(1 - gamma * (1 - float(self.mass @ self.terminated)), 1e-9)

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """Rewards that are all 0 or all 1 are taken for a yes or no that went one way every time."""
        rewards = self.rewards if self.recorded is None else self.recorded
        low, high = float(np.nanmin(rewards)), float(np.nanmax(rewards))
        return (0.0, 1.0) if low == high in (0, 1) else (low, high)

    def value_range(self, gamma: float) -> tuple[float, float]:
        """The lowest and highest discounted return that the logged rewards allow."""
        low, high = self.reward_range
        if self.terminated.all():
            return low, high
        steps = self.stages or np.inf
        horizon = (1 - gamma**steps) / (1 - gamma) if gamma < 1 else steps
        forever = [reward * horizon if reward else 0.0 for reward in (low, high)]
        if self.terminated.any():
            return min(low, forever[0]), max(high, forever[1])
        return forever[0], forever[1]

    def with_blank_rewards(self, rewards: Array, record: Array) -> "Transitions":
        """``record`` has a column for ``recorded``, and one that is 0 where nothing makes up for a blank."""
        return replace(self, rewards=rewards, recorded=record[:, 0], weights=self.weights * record[:, 1])

    def rewarded_by(self, outcome: str) -> "Transitions":
        values, record = (self.outcomes or {})[outcome], (self.outcome_records or {}).get(outcome)
        if record is None:
            return replace(self, rewards=values, recorded=None)
        return self.with_blank_rewards(values, record)

    def reweighted(self, rows: Array, starts: Array) -> "Transitions":
        own = None if self.own_weights is None else self.own_weights * rows
        return replace(
            self, weights=self.weights * rows, start_weights=self.start_weights * starts, own_weights=own
        )

    def select(self, keep: Array) -> "Transitions":
        """The episodes for which the boolean array ``keep`` is true."""
        starts = (self.start_episode == SUPPLIED) | keep[self.start_episode]
        changes = self.by_row(keep[self.episode]) | {
            name: getattr(self, name)[starts] for name in START_FIELDS
        }
        renumbered = np.cumsum(keep) - 1
        changes["episode"] = renumbered[changes["episode"]]
        if not self.starts_supplied:
            changes["start_episode"] = renumbered[changes["start_episode"]]
        changes["groups"] = {name: values[keep] for name, values in (self.groups or {}).items()}
        by_episode = {name: getattr(self, name) for name in ("clusters", "folds")}
        changes |= {name: values[keep] for name, values in by_episode.items() if values is not None}
        return replace(self, **changes)

    def at(self, rows: Array) -> "Transitions":
        """These rows in this order, and the starts of their episodes."""
        kept = np.bincount(self.episode[rows], minlength=self.episodes) > 0
        data = replace(self, **self.by_row(rows))
        return data if kept.all() else data.select(kept)

    def by_row(self, rows: Array) -> dict[str, Any]:
        """The fields that go by row, at these rows."""
        arrays = {name: getattr(self, name) for name in (*ROW_FIELDS, *OPTIONAL_ROW_FIELDS)} | {
            "rows": self.source
        }
        changes = {name: values[rows] for name, values in arrays.items() if values is not None}
        return changes | {
            group: {name: values[rows] for name, values in (getattr(self, group) or {}).items()}
            for group in ("outcomes", "outcome_records")
        }

    def with_starts(self, starts: Array, weights: Array) -> "Transitions":
        return replace(
            self, starts=starts, start_weights=weights, start_episode=np.full(len(starts), SUPPLIED)
        )
