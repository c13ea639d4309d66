"""From rows as a reader found them to validated ``Transitions``."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data import limits
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.data.transitions import Dataset, Transitions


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
    observation_only: Array | None = None
    """Rows that close an episode with an observation and no action."""
    followed: Array | None = None
    """False where the next row is not the next step, as after a gap in the step numbers."""
    extra_columns: dict[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    locate: Callable[[int], str] = lambda row: f"row {row}"


def episodes_from_ends(ends: Array) -> Array:
    return np.concatenate([[0], np.cumsum(ends[:-1])]).astype(np.int64)


def assemble(name: str, rows: Rows) -> Dataset:
    if not len(rows.rewards):
        raise InputError(f"{name} holds no transitions.")
    limits.require_within(name, len(rows.rewards), limits.MAX_ROWS, "rows")
    terminated = rows.terminated.copy()
    followed = np.append(rows.episode[1:] == rows.episode[:-1], False)
    if rows.followed is not None:
        followed &= rows.followed
    keep = np.ones(len(terminated), dtype=bool)
    if rows.observation_only is not None:
        keep &= ~rows.observation_only
        # A closing row's flag describes the step that led to it.
        terminated[:-1] |= (rows.observation_only & terminated)[1:] & followed[:-1]

    notes = []
    too_late = _after_termination(terminated, rows.episode) & keep
    if too_late.any():
        notes.append(f"Dropped {too_late.sum():,} rows that follow their episode's termination.")
    keep &= ~too_late
    _, position = np.unique(rows.episode[keep], return_inverse=True)
    returns = np.bincount(position, rows.rewards[keep])
    next_obs, unknown = _next_states(rows, followed)
    cut_off = keep & unknown & ~terminated
    if cut_off.any():
        notes.append(f"Dropped {cut_off.sum():,} cut-off rows, whose next state is unknown.")
    keep &= ~cut_off
    if not keep.any():
        raise InputError(
            f"{name}: no row has a known next state. Add next states, or mark the rows that "
            "end an episode as terminated."
        )

    _validate(name, rows, next_obs, keep)
    kept = slice(None) if keep.all() else keep  # A slice copies nothing.
    begins = np.diff(rows.episode[kept], prepend=rows.episode[kept][0] - 1) != 0
    episode = np.cumsum(begins) - 1
    obs, actions = rows.obs[kept], rows.actions[kept]
    transitions = Transitions(
        observation_space=rows.observation_space,
        action_space=_bounded(rows.action_space, actions),
        obs=obs,
        actions=actions,
        rewards=np.asarray(rows.rewards[kept], dtype=float),
        next_obs=next_obs[kept],
        terminated=terminated[kept],
        episode=episode,
        weights=np.ones(len(episode)),
        starts=obs[begins],
        start_weights=np.ones(begins.sum()),
        start_episode=episode[begins],
        propensities=None if rows.propensities is None else rows.propensities[kept],
    )
    extra = {column: values[kept] for column, values in rows.extra_columns.items()}
    dataset = Dataset(name, transitions, returns, (*rows.notes, *notes), extra_columns=extra)
    if not extra:  # Only these columns are checked later, and locating keeps the whole file alive.
        return dataset
    return replace(dataset, locate=lambda row: rows.locate(int(np.flatnonzero(keep)[row])))


def _next_states(rows: Rows, followed: Array) -> tuple[Array, Array]:
    """Next states, taken from the next row where the log gives none, and which stay unknown."""
    if rows.next_obs is not None and rows.next_missing is None:
        return rows.next_obs, np.zeros_like(followed)
    derived = rows.obs[np.arange(len(followed)) + followed]
    if rows.next_obs is None or rows.next_missing is None:
        return derived, ~followed
    derived[~rows.next_missing] = rows.next_obs[~rows.next_missing]
    return derived, rows.next_missing & ~followed


def _after_termination(terminated: Array, episode: Array) -> Array:
    before = np.cumsum(terminated) - terminated
    begins = np.diff(episode, prepend=episode[0] - 1) != 0
    after: Array = before > before[begins][np.cumsum(begins) - 1]
    return after


def _bounded(space: Space | None, actions: Array) -> Space:
    if isinstance(space, Labels):
        return space
    logged = Vectors.around(actions)
    if space is None:
        return logged
    return Vectors(
        np.where(np.isfinite(space.low), space.low, logged.low),
        np.where(np.isfinite(space.high), space.high, logged.high),
        space.names,
    )


def _validate(name: str, rows: Rows, next_obs: Array, keep: Array) -> None:
    def refuse(bad: Array, column: str, values: Array, reason: str) -> None:
        bad_rows = np.flatnonzero(bad.reshape(len(bad), -1).any(axis=1) & keep)
        if len(bad_rows):
            row = int(bad_rows[0])
            value = values[row]
            if bad.ndim == 2:
                part = int(bad[row].argmax())
                column, value = f"{column}_{part}", value[part]
            raise InputError(f"{name}, {rows.locate(row)}: {column} is {value}; {reason}.")

    for column, values, space in (
        ("obs", rows.obs, rows.observation_space),
        ("next_obs", next_obs, rows.observation_space),
        ("action", rows.actions, rows.action_space),
        ("reward", rows.rewards, None),
    ):
        if isinstance(space, Labels):
            refuse((values < 0) | (values >= space.size), column, values, "it is outside its space")
        else:
            refuse(~np.isfinite(values), column, values, "it must be a finite number")

    if (chances := rows.propensities) is not None:
        positive = np.isfinite(chances) & (chances > 0)
        refuse(~positive, "propensity", chances, "it must be above 0, and not a logarithm")
        if isinstance(rows.action_space, Labels):
            refuse(chances > 1 + 1e-6, "propensity", chances, "a probability is at most 1")

    states, actions = rows.observation_space, rows.action_space
    if isinstance(states, Vectors):
        limits.require_within(name, states.size, limits.MAX_OBSERVATION_SIZE, "numbers a state")
    if isinstance(actions, Labels):
        distinct = states.size if isinstance(states, Labels) else len(keep)
        limits.require_within(name, distinct * actions.size, limits.MAX_PAIRS, "states × actions")
