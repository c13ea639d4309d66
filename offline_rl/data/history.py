"""Adds terms to the states of a log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.circumstances import Circumstances
from offline_rl.data.dataset import Dataset
from offline_rl.data.spaces import Labels, Situations, Space, Vectors, extended, positions
from offline_rl.data.term_values import coded, column_index, column_names, observed_values
from offline_rl.data.terms import Term, positions_in_episodes
from offline_rl.data.transitions import Transitions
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
        follows = data.continued[:-1] & (np.diff(data.source) == 1)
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
            yield from (self.fitted(Term("action", name, 1)) for name in column_names(actions, "action"))
        yield self.fitted(Term("reward", self._circumstances.reward_column, 1))
        if isinstance(space, Labels):
            labels, counts = np.unique(_observed(space, data.obs), return_counts=True)
            common = getattr(space, "base", space).raw(labels[np.argsort(-counts)[:most_levels]])
            yield Term("obs", space.name or "state", 1, levels=tuple(common.tolist()))
            return
        texts = {field.name: field.levels[:most_levels] for field in space.fields if field.kind == "text"}
        for name in column_names(space, "obs"):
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
            return coded(
                term, data.rewards if blank is None else np.where(blank[data.source], np.nan, data.rewards)
            )
        if isinstance(data.action_space, Labels):
            return np.asarray(positions(data.action_space.labels, term.levels)[data.actions])
        return coded(term, data.actions[:, column_index(term, column_names(data.action_space, "action"))])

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
    if not (weights := data.weights * whole).any():
        raise InputError(f"No row of the log follows the {depth} that its history needs.")
    data = replace(
        data, observation_space=space, obs=states[0], next_obs=states[1], starts=states[2], weights=weights
    )
    if unknown := len(np.unique(data.source[~whole])):
        dataset = dataset.noted(
            f"{unknown:,} rows count for nothing, since the rows before them are missing."
        )
    return replace(dataset, transitions=data)


def _observed(space: Space, stored: Array) -> Array:
    if isinstance(space, Vectors):
        return stored[:, : space.observed]
    return np.asarray(space.table[stored, 0]) if isinstance(space, Situations) else stored
