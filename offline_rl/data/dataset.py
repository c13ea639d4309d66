"""A log with its origin, and with all that its reader learned about it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data.account import Account
from offline_rl.data.circumstances import Circumstances
from offline_rl.data.transitions import Transitions
from offline_rl.errors import Warning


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
    fingerprint: str = ""
    """Of the log as it was read, by which a policy knows the log that it learned from."""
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
