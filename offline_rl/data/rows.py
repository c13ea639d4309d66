"""A log's rows as a reader found them, before any is judged or dropped."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data.circumstances import Circumstances
from offline_rl.data.spaces import Space
from offline_rl.errors import Warning


@dataclass(frozen=True)
class Evidence:
    """What else a file says about its episodes, in the rows' order. None where it has no such column."""

    has_ids: bool
    steps: Array | None = None
    starts: Array | None = None
    truncated: Array | None = None
    ordered: bool = False
    """Whether the format itself vouches for the order of an episode's rows."""
    counter: Array | None = None
    """The steps as a count that rises by 1, where they can show a missing row."""
    unbroken: bool = False
    """Whether the user says that no row is missing."""
    endings_known: bool = True
    """Whether anything says that an episode without an end was cut off."""


@dataclass
class Rows:
    """Rows ordered by episode and step. ``action_space`` None means: bounded by what was logged."""

    observation_space: Space
    action_space: Space | None
    obs: Array
    actions: Array
    rewards: Array
    terminated: Array
    episode: Array
    next_obs: Array | None = None
    next_missing: Array | None = None
    """Rows whose entry in ``next_obs`` was left blank."""
    propensities: Array | None = None
    weights: Array | None = None
    observation_only: Array | None = None
    """Rows that close an episode with no action."""
    followed: Array | None = None
    """False where the next row is not the next step, as after a gap in the step numbers."""
    evidence: Evidence | None = None
    """None for a log that we collected, which needs no checks."""
    extra_columns: dict[str, Array] = field(default_factory=dict)
    outcomes: dict[str, Array] = field(default_factory=dict)
    table_at: Callable[[Array], pd.DataFrame] | None = None
    """Every column of the file, at these rows."""
    step_column: str | None = None
    """Where ``evidence.steps`` are that column's own numbers."""
    circumstances: Circumstances | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[Warning, ...] = ()
    locate: Callable[[int], str] = lambda row: f"row {row}"


def episodes_from_ends(ends: Array) -> Array:
    return np.concatenate([[0], np.cumsum(ends[:-1])]).astype(np.int64)


def first_rows(episode: Array) -> Array:
    return np.append(True, episode[1:] != episode[:-1])[: len(episode)]


def after_first(flags: Array, episode: Array) -> Array:
    """The rows that come after a flagged one of their episode."""
    begins = first_rows(episode)
    if not (flags[:-1] & ~begins[1:]).any():
        return np.zeros(len(flags), dtype=bool)
    before = np.cumsum(flags) - flags
    return np.asarray(before > before[begins][np.cumsum(begins) - 1])
