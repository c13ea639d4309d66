"""Points out the observed columns that look like ids, or that give the outcome away."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from offline_rl.core.arrays import Array, subsample
from offline_rl.core.caution import Caution
from offline_rl.data.fields import Field, spans
from offline_rl.data.ignored_columns import Remarks
from offline_rl.data.sheet import key
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions

SAMPLE, FEWEST_ROWS, MOST_COLUMNS, BINS = 20_000, 100, 500, 32
GIVEN_AWAY, COPIED = 0.95, 0.98
"""The share of an outcome's variance that one column explains in any way, and along a line."""

REWARD = "the reward"
_ID = re.compile(r"(?:^|[\W_])(?i:id|uuid|guid|key)$|[a-z]I[Dd]$")


def suspects(data: Transitions, trusted: Collection[str]) -> Remarks:
    """A state may well fix the reward. So a leak is only noted, unless a mixed table copies an outcome."""
    space = data.observation_space
    if not isinstance(space, Vectors) or not len(data) >= FEWEST_ROWS or len(space.names) > MOST_COLUMNS:
        return Remarks((), ())
    rows, notes, leaks = subsample(len(data), SAMPLE, np.random.default_rng(0)), [], []
    outcomes, copied = dict(_outcomes(data, rows)), False
    for field, span in spans(space.fields or tuple(Field(name, "number") for name in space.names)):
        if key(field.name) in map(key, trusted):
            continue
        if _is_id(field, data.obs[data.first_rows, span.start]):
            notes.append(
                f"Column {field.name} looks like an id, which says nothing about anyone new. Leave it out."
            )
            continue
        views = data.obs[rows, span.start : span.start + 1 + field.blanks].T
        given = [(what, view) for what in outcomes for view in views if _explains(view, outcomes[what])]
        if given:
            leaks.append(f"Column {field.name} all but gives away {given[0][0]}.")
        for what, view in given:
            # Over several steps, a reward of a few values is often paid for being in some state.
            telling = what != REWARD or data.terminated.all() or len(np.unique(view)) > BINS
            copied |= bool(telling and np.corrcoef(view, outcomes[what])[0, 1] ** 2 > COPIED)
    if not leaks:
        return Remarks(tuple(notes), ())
    advice = "What was recorded after the decision must be left out. List any other in dataset.trusted."
    message = " ".join([*leaks, advice])
    if space.fields and copied:
        return Remarks(tuple(notes), (Caution("outcome_leak", message),))
    return Remarks((*notes, message), ())


def _outcomes(data: Transitions, rows: Array) -> Iterator[tuple[str, Array]]:
    yield REWARD, data.rewards[rows]
    yield from ((name, values[rows]) for name, values in (data.outcomes or {}).items())
    if not data.terminated.all():
        yield "the episode's total reward", np.bincount(data.episode, data.rewards)[data.episode[rows]]
        # A counter of the steps foretells the end of the longest episodes, and rightly so.
        early = data.terminated & (data.steps < data.steps.max())
        if early[rows].sum() >= 10:
            yield "the end of the episode", 1.0 * early[rows]
            yield "whether the episode ends", 1.0 * early[data.last_rows][data.episode[rows]]


def _is_id(field: Field, at_starts: Array) -> bool:
    distinct = len(np.unique(at_starts))
    if distinct < max(0.3 * len(at_starts), 30) or field.kind == "date" or (at_starts % 1).any():
        return False
    counted = distinct == len(at_starts) > np.ptp(at_starts) / 2
    return field.kind == "text" or counted or bool(_ID.search(field.name))


def _explains(values: Array, outcome: Array) -> bool:
    if np.ptp(values) == 0 or np.ptp(outcome) == 0:
        return False
    distinct, bins = np.unique(values, return_inverse=True)
    if len(distinct) > BINS:
        if np.corrcoef(values, outcome)[0, 1] ** 2 > GIVEN_AWAY:
            return True
        bins = bins * BINS // len(distinct)
    means = np.bincount(bins, outcome) / np.bincount(bins)
    return bool(
        np.var(outcome - means[bins]) < (1 - GIVEN_AWAY) * np.var(outcome) and len(values) > 5 * len(means)
    )
