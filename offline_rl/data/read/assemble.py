"""From rows as a reader found them to validated ``Transitions``."""

from dataclasses import replace

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data import limits
from offline_rl.data.account import CUT_OFF, Account
from offline_rl.data.dataset import Dataset, LastRows, Timeline
from offline_rl.data.read.corrections import stand_ins, survivor_weights, tamed
from offline_rl.data.read.structure import Reading, read_structure
from offline_rl.data.rows import Rows, first_rows
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError


def assemble(name: str, rows: Rows) -> Dataset:
    if not len(rows.rewards):
        raise InputError(f"{name} holds no transitions.")
    limits.require_within(name, len(rows.rewards), limits.MAX_ROWS, "rows")
    if getattr(rows.observation_space, "picture", ()):  # The checks of a log's structure compare numbers.
        rows = replace(rows, evidence=None)
    reading = read_structure(rows)
    weights = np.ones(len(rows.rewards)) if rows.weights is None else rows.weights
    reading.drop(weights == 0, "rows of weight 0")
    returns = np.bincount(
        np.cumsum(first_rows(reading.episode[reading.keep])) - 1, rows.rewards[reading.keep]
    )
    marked = None if reading.starts is None else reading.starts & reading.keep
    next_obs, unknown = _next_states(rows, reading.followed)
    cut_off = reading.keep & unknown & ~reading.terminated
    firsts = np.flatnonzero(reading.keep)[first_rows(reading.episode[reading.keep])]
    alone, lost = int(cut_off[firsts].sum()), _dropping_out(rows, reading, cut_off)
    cut_off &= ~lost
    if lost.any():
        next_obs = np.where(lost.reshape(-1, *[1] * (next_obs.ndim - 1)), rows.obs, next_obs)
    reading.drop(cut_off, CUT_OFF)
    keep, obs, actions = reading.keep, rows.obs, rows.actions
    if not (keep & ~lost).any():
        raise InputError(
            f"{name}: no row has a known next state. Add next states, or mark the rows that "
            "end an episode as terminated."
        )

    _validate(name, rows, next_obs, keep)
    account = _account(rows, reading)
    if alone > account.episodes / 2 and rows.evidence and not rows.evidence.endings_known:
        raise InputError(
            f"{name}: {alone:,} of {account.episodes:,} episodes have one row and no end. If each row is a "
            "decision of its own, map no episode and no step. Otherwise set dataset.endings=terminated if "
            "nothing follows a last row, or truncated if the record stops."
        )
    if rows.evidence:
        obs = tamed(rows, reading, obs, rows.observation_space, "obs", clip=True)
        next_obs = tamed(rows, reading, next_obs, rows.observation_space, "next_obs", clip=True)
        tamed(rows, reading, actions, rows.action_space, "action", clip=False)
        tamed(rows, reading, rows.rewards, None, "reward", clip=False)
    kept = slice(None) if keep.all() else keep  # A slice copies nothing.
    begins = first_rows(reading.episode[kept])
    episode = np.cumsum(begins) - 1
    kept_obs, actions = obs[kept], actions[kept]
    start_weights = weights[kept][begins]
    after_gap = ~np.append(False, (reading.followed & keep)[:-1])[kept] & ~begins
    if marked is None and (gone := firsts[cut_off[firsts]]).size:
        start_weights = stand_ins(
            name, rows.observation_space, (kept_obs[begins], start_weights), (obs[gone], weights[gone])
        )
    transitions = Transitions(
        observation_space=rows.observation_space,
        action_space=_bounded(rows.action_space, actions),
        obs=kept_obs,
        actions=actions,
        rewards=np.asarray(rows.rewards[kept], dtype=float),
        next_obs=next_obs[kept],
        terminated=reading.terminated[kept],
        episode=episode,
        weights=survivor_weights(rows, reading, cut_off, weights)[kept],
        starts=kept_obs[begins],
        start_weights=start_weights,
        start_episode=episode[begins],
        propensities=None if rows.propensities is None else rows.propensities[kept],
        outcomes={column: values[kept] for column, values in rows.outcomes.items()},
        rows=None if keep.all() else np.flatnonzero(keep),
        after_gap=after_gap if after_gap.any() else None,
    )
    if marked is not None and marked.any():
        transitions = transitions.with_starts(obs[marked], weights[marked])
    extra = {column: values[kept] for column, values in rows.extra_columns.items()}
    notes, warnings = (*rows.notes, *reading.notes), (*rows.warnings, *reading.warnings)
    dataset = Dataset(name, transitions, returns, notes, extra_columns=extra, warnings=warnings).with_account(
        account
    )
    if rows.circumstances:
        dataset = replace(
            dataset, circumstances=replace(rows.circumstances, lost=lost if lost.any() else None)
        )
    if transitions.starts_supplied and (stage := _stages(rows, reading)) is not None:
        dataset = replace(
            dataset,
            timeline=Timeline(stage[kept], weights[kept], np.bincount(stage[cut_off], weights[cut_off])),
        )
    if cut_off.any() and (dataset.timeline or not transitions.starts_supplied):
        closing = cut_off & np.append(False, (keep & reading.followed)[:-1])
        dataset = replace(dataset, last_rows=_last_rows(rows, transitions, closing, keep))
    if rows.table_at:
        firsts = np.flatnonzero(keep)[begins]
        dataset = replace(
            dataset, first_rows=rows.table_at(firsts), step_values=_step_values(rows, dataset, kept)
        )
    if not extra:  # Only these columns are checked later, and locating keeps the whole file alive.
        return dataset
    return replace(dataset, locate=lambda row: rows.locate(int(np.flatnonzero(keep)[row])))


def _dropping_out(rows: Rows, reading: Reading, cut_off: Array) -> Array:
    """The cut-off rows of a table's episodes that stop before its longest do. They stay in the log."""
    lost = np.zeros_like(cut_off)
    if rows.circumstances and reading.starts is None and cut_off.any():
        kept = np.flatnonzero(reading.keep)
        ends = np.flatnonzero(np.append(first_rows(reading.episode[kept])[1:], True))
        lengths = np.diff(ends, prepend=-1)
        lost[kept[ends[lengths < lengths.max()]]] = True
    return np.asarray(lost & cut_off)


def _account(rows: Rows, reading: Reading) -> Account:
    episode = np.cumsum(first_rows(reading.episode)) - 1
    account, unused = Account(len(episode), int(episode[-1]) + 1), np.bincount(episode, reading.keep) == 0
    if rows.observation_only is not None:  # Such a row is used if the decision before it is.
        idle = rows.observation_only & ~np.append(False, reading.keep[:-1] & (np.diff(episode) == 0))
        reading.dropped["closing rows that follow no decision in use"] = np.flatnonzero(idle)
    for why, dropped in sorted(reading.dropped.items(), key=lambda item: item[0] != CUT_OFF):
        emptied = np.unique(episode[dropped][unused[episode[dropped]]])
        account, unused[emptied] = account.leaving_out(why, len(dropped), len(emptied)), False
    return account


def _stages(rows: Rows, reading: Reading) -> Array | None:
    """The decisions made before each row, by the log's own counter."""
    counter = rows.evidence.counter if rows.evidence else None
    if counter is None or reading.starts is None:
        return None
    begins, origins = first_rows(reading.episode), np.unique(counter[reading.starts])
    if len(origins) > 1 and not reading.starts[begins].all():
        return None
    stage = counter - (origins[0] if len(origins) == 1 else counter[begins][np.cumsum(begins) - 1])
    return stage.astype(np.int64) if 0 <= stage.min() <= stage.max() < limits.MAX_ROWS else None


def _last_rows(rows: Rows, data: Transitions, closing: Array, keep: Array) -> LastRows:
    found = np.flatnonzero(closing)
    before = np.cumsum(keep)[found] - 1
    final = data.last_rows[data.episode[before]] == before
    found = found[final]
    return LastRows(
        data.episode[before[final]],
        rows.actions[found],
        rows.rewards[found],
        None if rows.propensities is None else rows.propensities[found],
        {column: values[found] for column, values in rows.outcomes.items()},
        {column: values[found] for column, values in rows.extra_columns.items()},
    )


def _step_values(rows: Rows, dataset: Dataset, kept: Array | slice) -> tuple[str, tuple[float, ...]] | None:
    if not rows.step_column or not rows.evidence or rows.evidence.steps is None:
        return None
    steps = rows.evidence.steps[kept]
    stage = dataset.timeline.stage if dataset.timeline else dataset.transitions.steps
    values = pd.Series(steps).groupby(stage).median().to_numpy()[: limits.MAX_HORIZON]
    alike = (steps == values[np.minimum(stage, len(values) - 1)]) | (stage >= len(values))
    numbers = values if (values % 1).any() else values.astype(np.int64)
    return (rows.step_column, tuple(numbers.tolist())) if alike.mean() > 0.98 else None


def _next_states(rows: Rows, followed: Array) -> tuple[Array, Array]:
    """Next states, taken from the next row where the log gives none, and which stay unknown."""
    if rows.next_obs is not None and rows.next_missing is None:
        return rows.next_obs, np.zeros_like(followed)
    derived = rows.obs[np.arange(len(followed)) + followed]
    if rows.next_obs is None or rows.next_missing is None:
        return derived, ~followed
    derived[~rows.next_missing] = rows.next_obs[~rows.next_missing]
    return derived, rows.next_missing & ~followed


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
        elif values.dtype != np.uint8:
            refuse(~np.isfinite(values), column, values, "it must be a finite number")

    if (chances := rows.propensities) is not None:
        positive = np.isfinite(chances) & (chances > 0)
        refuse(~positive, "propensity", chances, "it must be above 0, and not a logarithm")
        if isinstance(rows.action_space, Labels):
            refuse(chances > 1 + 1e-6, "propensity", chances, "a probability is at most 1")

    states, actions = rows.observation_space, rows.action_space
    if isinstance(states, Vectors):
        most = limits.MAX_PICTURE_SIZE if states.picture else limits.MAX_OBSERVATION_SIZE
        limits.require_within(name, states.size, most, "numbers a state")
    if isinstance(actions, Labels):
        distinct = states.size if isinstance(states, Labels) else len(keep)
        limits.require_within(name, distinct * actions.size, limits.MAX_PAIRS, "states × actions")
