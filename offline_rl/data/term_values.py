"""Finds the values of terms in stored states, and in the rows of a table that a policy is to act on."""

from collections.abc import Sequence

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.dates import DAY
from offline_rl.data.field_reader import numbers_or_blanks
from offline_rl.data.fields import spans
from offline_rl.data.sheet import Sheet, key
from offline_rl.data.spaces import Labels, Space, Vectors, positions
from offline_rl.data.terms import Term, positions_in_episodes
from offline_rl.errors import InputError


def observed_values(term: Term, space: Space, states: Array) -> Array:
    """``states`` are labels, or else vectors as ``space`` stores them."""
    if isinstance(space, Labels):
        return positions(states.tolist(), term.levels)
    if not space.fields:
        return coded(term, states[:, column_index(term, column_names(space, "obs"))])
    field, span = spans(space.fields)[column_index(term, [each.name for each in space.fields])]
    if field.kind != "text":
        return coded(term, field.numbers(states[:, span]))
    codes = states[:, span.start].astype(int).clip(-1, len(field.levels))
    return np.asarray(np.append(positions(field.levels, term.levels), -1)[codes])


def in_table(sheet: Sheet, space: Space, states: Array) -> tuple[dict[Term, Array], Array | None]:
    """Each term at each row, and how many rows of its episode come before each."""
    context, found = space.context, {}
    for term in (each for each in context.terms if not each.is_past):
        if term.role != "time" or sheet.find(term.column):
            column = sheet.require(term.column, f"The policy goes by its {term.role}.")
            times = sheet.times(column, np.ones(len(sheet), dtype=bool)) / (
                DAY if sheet.holds_dates(column) else 1
            )
            found[term] = term.at_time(np.where(np.isinf(times), term.span[1], times))
    if not (terms := [term for term in context.terms if term.is_past]):
        return found, None
    advice = "The policy goes by each episode's rows so far, and only the latest may lack an action."
    ids = sheet.find(context.episode_column or "episode") or sheet.find("episode")
    episode = sheet.factorized(ids or sheet.require(context.episode_column or "episode", advice))[0]
    step = sheet.find(context.order_column or "step")
    rows = np.lexsort((sheet.times(step, np.zeros(len(sheet), dtype=bool)), episode) if step else (episode,))
    position, back = positions_in_episodes(np.append(False, np.diff(episode[rows]) == 0)), rows.argsort()
    earlier = np.append(position[1:] > 0, False)[back]
    for term in terms:
        if term.role == "obs":
            values = observed_values(term, space, states)
        else:
            column = sheet.require(term.column, advice)
            if term.role == "action" and (lacking := earlier & sheet.blank(column)).any():
                sheet.refuse(column, lacking, "only an episode's latest row may lack an action")
            values = _read(term, sheet, column)
        found[term] = term.over(values[rows], position)[0][back]
    return found, position[back]


def _read(term: Term, sheet: Sheet, column: str) -> Array:
    if term.role == "reward" or not term.levels:
        return coded(term, numbers_or_blanks(sheet, column))
    labels, (codes,) = sheet.labels(column)
    return np.asarray(np.append(positions(labels.labels, term.levels), -1)[codes])


def coded(term: Term, numbers: Array) -> Array:
    return positions(numbers.tolist(), term.levels) if term.levels else np.asarray(numbers, dtype=float)


def column_names(space: Vectors, stem: str) -> Sequence[str]:
    return space.names or [f"{stem}_{column}" for column in range(space.observed)]


def column_index(term: Term, names: Sequence[str]) -> int:
    if key(term.column) not in (keys := list(map(key, names))):
        raise InputError(f"The policy goes by {term.name}, and the log has no column {term.column}.")
    return keys.index(key(term.column))
