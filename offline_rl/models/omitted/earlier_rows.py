"""Which of an episode's earlier rows predict its errors, so that the state is not Markov without them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.history import Past
from offline_rl.data.likeness import standardised
from offline_rl.data.returns import returns_to_go
from offline_rl.data.terms import Term
from offline_rl.models.omitted.errors import Errors, Left, without
from offline_rl.thresholds import BY_CHANCE, HISTORY_LEVELS, SLIGHT

LAGS, MOST_LEVELS, MOST_TESTED, MOST_OBSERVED, MOST_AVERAGED, MOST_AT_ONCE = 3, 32, 8, 24, 6, 5
RATES = (1 / 4, 1 / 16)


class Finding(NamedTuple):
    terms: list[Term]
    share: float
    """The most that they explain of any error's variance."""


def predictive_past(past: Past, errors: Errors) -> Finding:
    """The strongest term first, and then each that adds to those before it."""
    candidates = [each for each in _candidates(past) if each not in past.data.observation_space.context.terms]
    parts = [_columns(past, term) for term in candidates]
    if not parts:
        return Finding([], 0.0)
    owner = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    lags = np.array([max(term.lag, 1) for term in candidates])[owner]
    earlier, own = errors.left(np.hstack(parts), past.position[:, None] >= lags), errors.of_outcomes
    levels = np.log(np.outer(_mostly_first(own.values.shape[1]), _levels(candidates, owner)))
    lagged_actions = np.array([term.role == "action" and term.lag > 0 for term in candidates])[owner]
    before, chosen, acted = own.values.var(axis=0), list[Term](), False
    while len(chosen) < MOST_AT_ONCE:
        if (excess := (errors.surprise(own, earlier) + levels).max(axis=0)).max() <= 0:
            break
        term = candidates[best := owner[excess.argmax()]]
        # A lag is Markov only beside the shorter ones, from which it comes.
        chosen += [replace(term, lag=lag) for lag in range(1, term.lag + 1)] or [term]
        used = earlier.values[:, owner == best]
        own, earlier = (Left(without(used, each.values), each.explained) for each in (own, earlier))
        if term.role == "action" and not acted:  # One delayed effect makes others likely.
            levels[:, lagged_actions] += np.log(SLIGHT / BY_CHANCE / 4)
            acted = True
        levels[:, owner == best] = -np.inf
    return Finding(chosen, float((1 - (own.values.var(axis=0) + 1e-12) / (before + 1e-12)).max()))


def goes_with_action(past: Past, errors: Errors, term: Term) -> bool:
    """Whether the logging policy went by it."""
    found = errors.surprise(errors.actions, errors.left_by_state(_columns(past, term)))
    return bool(found.max() > np.log(found.size / BY_CHANCE))


def _mostly_first(count: int) -> Array:
    return np.append(0.7, np.full(count - 1, 0.3 / (count - 1)))


def _levels(candidates: list[Term], owner: Array) -> Array:
    """Of each column's test. A new policy changes the actions most, so those are tested most keenly."""
    kinds = np.array([min(term.lag, 2) * (term.role == "action") for term in candidates])[owner]
    return np.asarray(BY_CHANCE * np.array(HISTORY_LEVELS)[kinds] / np.bincount(kinds)[kinds])


def _candidates(past: Past) -> Iterator[Term]:
    data, longest = past.data, int(past.position.max())
    held, later = data.observation_space.context.terms, past.position > 0
    returns, relevance, sources = standardised(returns_to_go(data, 0.8)), {}, []
    for source in past.sources(MOST_LEVELS) if longest else ():
        values = past.values(source)
        if source.role != "obs":
            sources.append(source)
        elif (np.nan_to_num(np.diff(values, prepend=0))[later] != 0).any():
            relevance[source] = np.abs(returns @ standardised(_spread_out(source, values))).max()
    observed = sorted(relevance, key=lambda source: -relevance[source])[:MOST_OBSERVED]
    for source in (*sources, *observed):
        deepest = max((term.lag for term in held if term.column == source.column), default=0)
        most = min(deepest + (1 if source.role == "obs" else LAGS), longest)
        yield from (replace(source, lag=lag) for lag in range(deepest + 1, most + 1))
    rates = [rate for rate in RATES if longest > (1 if rate == RATES[0] else 1 / rate / 2)]
    for source in (*sources, *observed[:MOST_AVERAGED]):
        named = source.levels and (source.role == "action" or not isinstance(source.levels[0], float))
        shares = [(label,) for label in source.levels[:-1][:3]] if named else [()]
        for rate, levels in product(rates, shares):
            yield past.fitted(Term(source.role, source.column, rate=rate, levels=levels))


def _spread_out(term: Term, values: Array) -> Array:
    if not term.is_category:
        return np.nan_to_num(values, nan=term.usual)[:, None]
    return np.asarray(
        values[:, None] == np.arange(np.clip(len(term.levels) - (len(term.levels) == 2), 1, MOST_TESTED))
    )


def _columns(past: Past, term: Term) -> Array:
    return _spread_out(term, term.over(past.values(term), past.position)[0])
