"""Blank outcomes and drop-out, where what is missing depends only on what is logged.

With e the chance of being recorded and m the recorded rows' mean, a reward becomes m + (r − m)/e where it was
recorded and m elsewhere, which is right if either e or m is (Robins, Rotnitzky and Zhao, 1994). The rows that
go on are weighted by 1/e, and so stand in for those after which an episode was lost.
"""

from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array, cell_means, divide
from offline_rl.data.likeness import standardised
from offline_rl.data.observed import Observed
from offline_rl.data.transitions import Transitions
from offline_rl.models.splines.basis import FREE, pair_basis
from offline_rl.models.splines.logging_policy import LEAST_PROPENSITY, calibrated
from offline_rl.models.splines.ridge import Folds, held_out
from offline_rl.problem import Problem
from offline_rl.thresholds import FEWEST_DUE


def made_up_for(problem: Problem, values: Array, blank: Array) -> tuple[Array, Array]:
    """The values with no blank, and the rows of a table for whose pair none was recorded."""
    data = problem.data
    stage = Observed.of(data.observation_space, data.obs).stage
    kinds = data.terminated + 2 * (0 if stage is None else stage)
    at_risk = np.bincount(kinds, blank)[kinds] > 0
    ended = data.terminated[:, None] - data.mass @ data.terminated
    means = expected(problem, values, at_risk & ~blank, ended)
    chances = _chance(problem, ~blank, at_risk, ended)
    filled = np.where(at_risk, means + ~blank * divide(values - means, chances), values)
    return filled, at_risk & (chances == 0)


def with_survivors_weighted(problem: Problem, lost: Array) -> Transitions:
    """Leaving may go by the last reward too."""
    data, at_risk = problem.data, ~problem.data.terminated
    luck = standardised(data.rewards - usual_rewards(problem))[:, None]
    chances = _chance(problem, ~lost, at_risk, np.hstack([luck, np.tanh(3 * luck)]))
    weights = data.weights * np.where(at_risk, divide(1.0 * ~lost, chances), 1)
    if not data.finite:
        return replace(data, weights=weights, own_weights=data.weights)
    cells = data.cells

    def total(values: Array) -> Array:
        return np.asarray(np.bincount(cells, values * at_risk)[cells])

    def with_last_rows(values: Array) -> Array:
        change = divide(total((data.weights - weights) * values), total(weights))
        return np.asarray(values + at_risk * change)

    # A table is calibrated pair by pair. One from which nobody went on is as good as unseen.
    weights = np.where(at_risk, weights * divide(total(data.weights), total(weights)), weights)
    weights *= (total(weights) > 0) | (total(data.weights) == 0)
    outcomes = {name: with_last_rows(values) for name, values in (data.outcomes or {}).items()}
    recorded = data.rewards if data.recorded is None else data.recorded
    return replace(
        data,
        weights=weights,
        own_weights=data.weights,
        rewards=with_last_rows(data.rewards),
        outcomes=outcomes,
        recorded=recorded,
    )


def usual_rewards(problem: Problem) -> Array:
    """By the rows that do not end an episode."""
    data = problem.data
    return problem.cache.once(
        ("usual rewards", *problem.key), lambda: expected(problem, data.rewards, ~data.terminated)
    )


def expected(problem: Problem, values: Array, rows: Array, further: Array | None = None) -> Array:
    """At every row, by a regression among the ``rows`` on the pair, and on any ``further`` columns."""
    data = problem.data
    further = np.zeros((len(data), 0)) if further is None else further
    if not (weights := data.weights * rows).any():
        return np.full(len(data), data.mass @ values)
    if data.finite:
        table = np.column_stack([values, further])
        means = cell_means(data.cells, table, weights)
        within = (table - means) * np.sqrt(weights)[:, None]
        slopes = np.linalg.lstsq(within[:, 1:], within[:, 0], rcond=1e-6)[0]
        return np.asarray(means[:, 0] + (further - means[:, 1:]) @ slopes)
    basis = pair_basis(problem)
    among = replace(problem.prepared, data=replace(data, weights=weights))
    folds, center = Folds(replace(problem, prepared=among)), np.average(values, weights=weights)

    def features(own: Array) -> Array:
        return np.hstack([basis.at_logged(own), further[own]], dtype=np.float32)

    groups = np.append(basis.groups, np.full(further.shape[1], FREE))
    return np.asarray(held_out(folds, groups, features, values[:, None] - center)[:, 0] + center)


def _chance(problem: Problem, kept: Array, at_risk: Array, further: Array) -> Array:
    """On a table it is 0 for a pair of which no row was kept."""
    data = problem.data
    if not data.finite and (at_risk & ~kept).sum() < FEWEST_DUE:  # Too few to tell who is missing.
        return np.where(at_risk, max(kept[at_risk].mean(), LEAST_PROPENSITY), 1.0)
    scores = expected(problem, 1.0 * kept, at_risk, further)
    if data.finite:
        return np.asarray(scores.clip(LEAST_PROPENSITY, 1) * (expected(problem, 1.0 * kept, at_risk) > 0))
    chances = np.ones(len(data))
    chances[at_risk] = calibrated(scores[at_risk], kept[at_risk], data.mass[at_risk])
    return chances.clip(LEAST_PROPENSITY)
