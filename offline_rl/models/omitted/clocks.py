"""Whether the time bears on both the action and the outcome."""

from collections.abc import Iterator, Sequence

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.circumstances import Clock
from offline_rl.data.history import Past
from offline_rl.data.terms import Term
from offline_rl.models.omitted.errors import Errors, Left
from offline_rl.thresholds import BY_CHANCE, NEGLIGIBLE, SLIGHT

PERIODS = 6


def confounding_times(past: Past, errors: Errors, clocks: Sequence[Clock]) -> Iterator[Term]:
    terms = (past.fitted(term) for clock in clocks for term in _terms(clock))
    shapes = {
        term: _shapes(term.over(past.values(term), past.position)[0])
        for term in terms
        if term not in past.data.observation_space.context.terms
    }
    if not shapes:
        return
    plain = errors.left_by_state(np.hstack(list(shapes.values())))
    times = errors.less_actions(plain)
    owner = np.repeat(np.arange(len(shapes)), [each.shape[1] for each in shapes.values()])
    for number, term in enumerate(shapes):
        own = owner == number
        if plain.values[:, own.argmax()].var() < NEGLIGIBLE:  # The state holds it already.
            continue
        sides = (errors.actions, plain.columns(own)), (errors.of_outcomes, times.columns(own))
        if any(_drift_alike(errors, *one, *other) for one, other in (sides, sides[::-1])):
            yield term


def _drift_alike(errors: Errors, one: Left, its_times: Left, other: Left, times: Left) -> bool:
    """Whether ``one`` certainly drifts, and the ``other`` may drift along with it."""
    found = _surprise(errors, one, its_times)
    if found.max() < np.log(10 * found.size / BY_CHANCE):
        return False
    slopes = np.linalg.lstsq(its_times.values, one.values[:, [found.max(axis=1).argmax()]], rcond=1e-3)[0]
    along = _surprise(errors, other, Left(times.values @ slopes, times.explained[:1] * np.abs(slopes).max()))
    return bool(along.max() > np.log(along.size / SLIGHT))


def _surprise(errors: Errors, one: Left, other: Left) -> Array:
    found = errors.surprise(one, other)
    return np.maximum(found, errors.surprise(one, other, between=True)) if errors.clustered else found


def _terms(clock: Clock) -> Iterator[Term]:
    yield Term("time", clock.column)
    if clock.dated and np.ptp(clock.times) > 7:
        yield Term("weekday", clock.column)
    if clock.dated and np.ptp(clock.times % 1):
        yield Term("hour", clock.column)


def _shapes(times: Array) -> Array:
    """A trend, and some periods."""
    edges = np.unique(np.quantile(times, np.arange(1, PERIODS + 1) / (PERIODS + 1), method="lower"))
    return np.column_stack([times, edges.searchsorted(times)[:, None] == np.arange(len(edges) + 1)])
