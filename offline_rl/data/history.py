"""Adds terms to the states of a log, and finds their values in the rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.circumstances import Circumstances
from offline_rl.data.dates import DAY
from offline_rl.data.field_reader import numbers_or_blanks
from offline_rl.data.fields import spans
from offline_rl.data.sheet import Sheet, key
from offline_rl.data.spaces import Labels, Situations, Space, Vectors, extended, positions
from offline_rl.data.terms import Term, positions_in_episodes
from offline_rl.data.transitions import Dataset, Transitions
from offline_rl.errors import InputError

FEW_VALUES = 12
"""Where the states are labels, a number with no more values is kept exactly, and any other by thirds."""


class Past:
    """A log's rows in their sequence, each once, though pooled stages repeat them."""

    def __init__(self, data: Transitions, circumstances: Circumstances | None = None) -> None:
        self._circumstances, self._firsts = circumstances or Circumstances(), np.arange(len(data))
        self._copies: Array | slice = slice(None)
        if data.pooled:
            new = np.diff(data.source, prepend=-1) != 0
            self._firsts, self._copies = np.flatnonzero(new), np.cumsum(new) - 1
            data = _unpooled(data, self._firsts)
        self.data = data
        follows = (np.diff(data.episode) == 0) & (np.diff(data.source) == 1)
        if data.starts_supplied:  # Its rows need not chain.
            space = data.observation_space
            now, promised = (_observed(space, each) for each in (data.obs[1:], data.next_obs[:-1]))
            follows &= (now == promised).reshape(len(now), -1).all(axis=1)
        self.position = positions_in_episodes(np.append(False, follows))

    def sources(self, most_levels: int | None = None) -> Iterator[Term]:
        """The previous row's action, reward and observed columns."""
        data, actions, space = self.data, self.data.action_space, self.data.observation_space
        if isinstance(actions, Labels):
            common = actions.raw(np.argsort(-data.action_shares, kind="stable")[:most_levels])
            yield Term("action", actions.name or "action", 1, levels=tuple(common.tolist()))
        else:
            yield from (self.fitted(Term("action", name, 1)) for name in _names(actions, "action"))
        yield self.fitted(Term("reward", self._circumstances.reward_column, 1))
        if isinstance(space, Labels):
            labels, counts = np.unique(_observed(space, data.obs), return_counts=True)
            common = getattr(space, "base", space).raw(labels[np.argsort(-counts)[:most_levels]])
            yield Term("obs", space.name or "state", 1, levels=tuple(common.tolist()))
            return
        texts = {field.name: field.levels[:most_levels] for field in space.fields if field.kind == "text"}
        for name in _names(space, "obs"):
            yield (
                Term("obs", name, 1, levels=texts[name])
                if texts.get(name)
                else self.fitted(Term("obs", name, 1))
            )

    def fitted(self, term: Term) -> Term:
        """With its usual value in this log, and the cuts that a table needs."""
        values = self.values(term)
        if term.is_past:
            term = replace(term, usual=float(np.mean(values == 0) if term.levels else np.nanmean(values)))
        elif term.role == "time":
            term = replace(term, span=(float(values.min()), float(values.max())))
        if not isinstance(self.data.observation_space, Labels) or term.role == "weekday":
            return term
        if term.lag and len(distinct := np.unique(values[~np.isnan(values)])) <= FEW_VALUES:
            return replace(term, levels=tuple(distinct.tolist()), usual=0.0)
        parts = 3 if term.is_past else FEW_VALUES
        cuts = np.quantile(term.over(values, self.position)[0], np.arange(1, parts) / parts)
        return replace(term, cuts=tuple(np.unique(cuts).tolist()))

    def has(self, term: Term) -> bool:
        return term.is_past or any(clock.column == term.column for clock in self._circumstances.clocks)

    def values(self, term: Term) -> Array:
        """As ``Term.over`` takes them."""
        data, space = self.data, self.data.observation_space
        if not term.is_past:
            clock = next(each for each in self._circumstances.clocks if each.column == term.column)
            return np.asarray(clock.times[data.source])
        if term.role == "obs":
            return observed_values(
                term, space, data.obs if isinstance(space, Vectors) else space.raw(data.obs)
            )
        if term.role == "reward":
            blank = self._circumstances.blanks.get(self._circumstances.reward_column)
            return _coded(
                term, data.rewards if blank is None else np.where(blank[data.source], np.nan, data.rewards)
            )
        if isinstance(data.action_space, Labels):
            return np.asarray(positions(data.action_space.labels, term.levels)[data.actions])
        return _coded(term, data.actions[:, _index(term, _names(data.action_space, "action"))])

    def columns(self, terms: Sequence[Term]) -> tuple[Array, Array]:
        """At the states and at the next states of the log as it was given."""
        now, after = zip(*(term.over(self.values(term), self.position) for term in terms), strict=True)
        return self.repeated(np.column_stack(now)), self.repeated(np.column_stack(after))

    def total_before(self, values: Array, depth: int) -> Array:
        """For each row as it was given, the sum of ``values`` over so many rows before it."""
        sums = np.append(0, np.cumsum(values[self._firsts]))
        rows = np.arange(len(self.position))
        return self.repeated(sums[rows] - sums[rows - np.minimum(self.position, depth)])

    def before(self, values: Array, depth: int) -> Array:
        """For each row as it was given, the value so many rows before it, or else at its episode's first."""
        return self.repeated(
            values[self._firsts][np.arange(len(self.position)) - np.minimum(self.position, depth)]
        )

    def repeated(self, values: Array) -> Array:
        return values[self._copies]


def _unpooled(data: Transitions, firsts: Array) -> Transitions:
    """One copy of each row, without its stage. The last stage would make it seem to terminate."""
    early = firsts + (data.terminated[firsts] & (np.roll(data.source, -1)[firsts] == data.source[firsts]))
    data, space = data.at(early.clip(max=len(data) - 1)), data.observation_space
    context, states = replace(space.context, horizon=None), [data.obs, data.next_obs, data.starts]
    if data.stages and isinstance(space, Situations):
        table, codes = np.unique(space.table[:, :-1], axis=0, return_inverse=True)
        space, states = Situations.of(space.base, context, table), [codes[each] for each in states]
    elif data.stages and isinstance(space, Vectors):
        space = replace(space, low=space.low[:-1], high=space.high[:-1], context=context)
        states = [each[:, :-1] for each in states]
    return replace(
        data, observation_space=space, obs=states[0], next_obs=states[1], starts=states[2], pooled=False
    )


def with_depth(dataset: Dataset, depth: int) -> Dataset:
    """With all of so many earlier rows."""
    sources = list(Past(dataset.transitions, dataset.circumstances).sources()) if depth else []
    terms = [replace(source, lag=lag) for lag in range(1, depth + 1) for source in sources]
    return replace(with_terms(dataset, terms), history=depth)


def with_terms(dataset: Dataset, terms: Sequence[Term]) -> Dataset:
    """A time that the log does not have is left out."""
    data, old = dataset.transitions, dataset.transitions.observation_space
    if not (terms := [term for term in dict.fromkeys(terms) if term not in old.context.terms]):
        return dataset
    past, known = Past(data, dataset.circumstances), dataset.circumstances
    if not (terms := list(filter(past.has, terms))):
        return dataset
    now, after = past.columns(terms)
    first = now[np.resize(data.first_rows, len(data.starts))]
    first[:, [term.is_past for term in terms]] = [term.at_start for term in terms if term.is_past]
    context = replace(
        old.context,
        terms=(*old.context.terms, *terms),
        episode_column=known.episode_column,
        order_column=known.step_column,
    )
    parts = [(data.obs, now), (data.next_obs, after), (data.starts, first)]
    if isinstance(old, Labels):
        parts = [(states, more.astype(np.int64)) for states, more in parts]
    space, states = extended(old, context, parts)
    if context.horizon:  # The stage stays last.
        for table in [space.table] if isinstance(space, Situations) else states:
            table[:, -len(terms) - 1 :] = np.roll(table[:, -len(terms) - 1 :], -1, axis=1)
    if isinstance(space, Vectors):
        begin = old.size - bool(context.horizon)
        named = ((begin + n, 0, len(term.levels) + 1) for n, term in enumerate(terms) if term.is_category)
        space = replace(space, categories=(*space.categories, *named))
    # After a missing row, what went before is not known.
    depth = max(term.lag for term in terms)
    whole = past.repeated((past.position >= depth) | (past.position == past.data.steps))
    weights = data.weights * whole if whole.mean() > 0.5 else data.weights
    data = replace(
        data, observation_space=space, obs=states[0], next_obs=states[1], starts=states[2], weights=weights
    )
    return replace(dataset, transitions=data)


def observed_values(term: Term, space: Space, states: Array) -> Array:
    """``states`` are labels, or else vectors as ``space`` stores them."""
    if isinstance(space, Labels):
        return positions(states.tolist(), term.levels)
    if not space.fields:
        return _coded(term, states[:, _index(term, _names(space, "obs"))])
    field, span = spans(space.fields)[_index(term, [each.name for each in space.fields])]
    if field.kind != "text":
        return _coded(term, field.numbers(states[:, span]))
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
        return _coded(term, numbers_or_blanks(sheet, column))
    labels, (codes,) = sheet.labels(column)
    return np.asarray(np.append(positions(labels.labels, term.levels), -1)[codes])


def _coded(term: Term, numbers: Array) -> Array:
    return positions(numbers.tolist(), term.levels) if term.levels else np.asarray(numbers, dtype=float)


def _observed(space: Space, stored: Array) -> Array:
    if isinstance(space, Vectors):
        return stored[:, : space.observed]
    return np.asarray(space.table[stored, 0]) if isinstance(space, Situations) else stored


def _names(space: Vectors, stem: str) -> Sequence[str]:
    return space.names or [f"{stem}_{column}" for column in range(space.observed)]


def _index(term: Term, names: Sequence[str]) -> int:
    if key(term.column) not in (keys := list(map(key, names))):
        raise InputError(f"The policy goes by {term.name}, and the log has no column {term.column}.")
    return keys.index(key(term.column))
