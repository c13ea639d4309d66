"""The validated log that every reader ends in and every algorithm starts from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data.account import Account
from offline_rl.data.circumstances import Circumstances
from offline_rl.data.spaces import Labels, Space, space_to_json
from offline_rl.digests import digest
from offline_rl.errors import InputError, Warning

ROW_FIELDS = ("obs", "actions", "rewards", "next_obs", "terminated", "episode", "weights")
OPTIONAL_ROW_FIELDS = ("propensities", "rows", "recorded", "own_weights")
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
    clusters: Array | None = None
    """By episode, the unit that was sampled or randomised."""
    lasting_cause: bool = False
    """Whether earlier rewards or states tell of something unlogged, which no history wholly stands for."""
    recorded: Array | None = None
    """Where some rewards were blank: the log's own, with NaN. ``rewards`` then make up for those."""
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
        return np.append((np.diff(self.episode) == 0) & (not self.pooled), False)

    @cached_property
    def mass(self) -> Array:
        """d^D: the rows' weights, summing to 1."""
        mass: Array = self.weights / self.weights.sum()
        return mass

    @cached_property
    def start_mass(self) -> Array:
        mass: Array = self.start_weights / self.start_weights.sum()
        return mass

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

    def reweighted(self, rows: Array, starts: Array) -> "Transitions":
        own = None if self.own_weights is None else self.own_weights * rows
        return replace(
            self, weights=self.weights * rows, start_weights=self.start_weights * starts, own_weights=own
        )

    def select(self, keep: Array) -> "Transitions":
        """The episodes for which the boolean array ``keep`` is true."""
        starts = (self.start_episode == SUPPLIED) | keep[self.start_episode]
        changes = self._by_row(keep[self.episode]) | {
            name: getattr(self, name)[starts] for name in START_FIELDS
        }
        renumbered = np.cumsum(keep) - 1
        changes["episode"] = renumbered[changes["episode"]]
        if not self.starts_supplied:
            changes["start_episode"] = renumbered[changes["start_episode"]]
        changes["groups"] = {name: values[keep] for name, values in (self.groups or {}).items()}
        return replace(self, **changes, clusters=None if self.clusters is None else self.clusters[keep])

    def at(self, rows: Array) -> "Transitions":
        """These rows in this order, and the starts of their episodes."""
        kept = np.bincount(self.episode[rows], minlength=self.episodes) > 0
        data = replace(self, **self._by_row(rows))
        return data if kept.all() else data.select(kept)

    def _by_row(self, rows: Array) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in (*ROW_FIELDS, *OPTIONAL_ROW_FIELDS)} | {
            "rows": self.source
        }
        changes = {name: values[rows] for name, values in arrays.items() if values is not None}
        return changes | {"outcomes": {name: values[rows] for name, values in (self.outcomes or {}).items()}}

    def with_starts(self, starts: Array, weights: Array) -> "Transitions":
        return replace(
            self, starts=starts, start_weights=weights, start_episode=np.full(len(starts), SUPPLIED)
        )


@dataclass(frozen=True)
class Origin:
    """Where true values can come from. Only assessment and data collection read it."""

    task: str | None = None
    task_options: dict[str, int] = field(default_factory=dict)
    env_id: str | None = None
    env_kwargs: dict[str, object] = field(default_factory=dict)
    time_limit: int | None = None
    reference_scores: tuple[float, float] | None = None
    reference_steps: int | None = None
    """The length of the episodes that those scores are for, where it is known."""
    scores_given: bool = False
    """Whether the user gave those scores, which then hold over any others."""
    requirements: tuple[str, ...] = ()
    """The packages that made the log, such as ``mujoco==3.2.3``."""
    env_given: bool = False
    """Whether the user named the environment, which then judges in the place of any task."""
    same_starts: bool = True
    """Whether the environment starts its episodes as the log does."""
    own_task: Any = None
    """A user's ``GymTask``."""
    version: str = ""
    """A digest of that task's code."""

    @property
    def description(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "own_task"}


class LastRows(NamedTuple):
    """The rows that closed these episodes, and were dropped for lack of a next state."""

    episodes: Array
    actions: Array
    rewards: Array
    chances: Array | None
    outcomes: dict[str, Array]
    extra_columns: dict[str, Array]


class Timeline(NamedTuple):
    """For a log with missing rows, in which a row's position in its episode is not its stage."""

    stage: Array
    weights: Array
    """As the file has them."""
    cut_off: Array
    """By stage, the weight of the rows that were dropped for lack of a next state."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A log, with what its reader learned about it."""

    name: str
    transitions: Transitions
    returns: Array
    """Each episode's undiscounted return, counting any cut-off row that had to be dropped."""
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    extra_columns: dict[str, Array] = field(default_factory=dict)
    locate: Callable[[int], str] = "transition {}".format
    """Where in its file a transition stands, for messages."""
    warnings: tuple[Warning, ...] = ()
    """Reasons to doubt that the log was read as it was meant."""
    last_rows: LastRows | None = None
    first_rows: pd.DataFrame | None = None
    """Every column of a table, at each episode's start."""
    step_values: tuple[str, tuple[float, ...]] | None = None
    """The step's column and its value at each stage, where all episodes count alike."""
    stages: int | None = None
    """The horizon that the file itself implies."""
    as_read: tuple[int, int] | None = None
    account: Account | None = None
    timeline: Timeline | None = None
    circumstances: Circumstances = field(default_factory=Circumstances)
    history: int | None = None
    """How many earlier rows the user wants in the state. None lets the log decide."""
    checks: tuple[str, ...] = ()
    """Those of the log that it has passed."""
    corrections: tuple[str, ...] = ()
    """The notes on what was done where it failed one."""
    declared: frozenset[str] = frozenset()
    """The keys of the columns whose values may be stored, whatever they look like."""

    @property
    def accounted(self) -> Account:
        return self.account or Account(len(self.transitions), self.transitions.episodes)

    def noted(self, note: str) -> "Dataset":
        return replace(self, notes=(*self.notes, note))

    def corrected(self, note: str) -> "Dataset":
        return replace(self.noted(note), corrections=(*self.corrections, note))

    def doubted(self, code: str, message: str) -> "Dataset":
        return replace(self, warnings=(*self.warnings, Warning(code, message)))

    def passed(self, check: str) -> "Dataset":
        return replace(self, checks=(*self.checks, check))

    def with_account(self, account: Account) -> "Dataset":
        others = (note for note in self.notes if note not in self.accounted.notes)
        return replace(self, account=account, notes=(*account.notes, *others))

    @property
    def counts(self) -> tuple[int, int]:
        """The transitions, and the terminated ones, before any horizon."""
        return self.as_read or (len(self.transitions), int(self.transitions.terminated.sum()))
