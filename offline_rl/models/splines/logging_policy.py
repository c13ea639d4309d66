"""How much likelier the target makes each logged action, by a logging policy that is learned out of fold."""

from typing import NamedTuple

import numpy as np
from scipy import special

from offline_rl.arrays import Array, chunks, divide
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Labels
from offline_rl.models.splines.basis import monomials, powers, state_basis
from offline_rl.models.splines.ridge import CHUNK, Folds, held_out
from offline_rl.problem import Problem

FEWEST_MODELLED, MOST_MODELLED, MOST_CELLS = 12, 100, 20_000_000
"""The other actions share what is left in proportion to their counts."""

LEAST_PROPENSITY = 0.05
"""Of a learned one, as a share of the uniform policy's or of the action's own rate."""

DEGREE, FURTHEST = 3, 2.5
"""Of the polynomials in a continuous action, which level off at so many standard deviations."""


def propensities(problem: Problem) -> Array:
    """Of the logged discrete actions: the log's own, or else learned ones."""
    data = problem.data
    if data.propensities is not None and data.has_propensities:
        return data.propensities
    return problem.cache.once(("propensities", *problem.key), lambda: _learned(problem))


def action_ratios(problem: Problem) -> Array:
    """π/π_b. For continuous actions, its projection on polynomials in the departure from the usual action.

    A deterministic target has no density, but the projection exists, and values any Q that is such a
    polynomial in the action, however it varies with the state (Chernozhukov, Newey and Singh, 2022).
    """
    data = problem.data
    if data.discrete_actions:
        assert problem.target.likelihood is not None
        return np.asarray(problem.target.likelihood / propensities(problem))
    usual = problem.cache.once(("usual actions", *problem.key), lambda: _Usual.of(problem))
    factors, wanted = powers(data.action_space.size, DEGREE), problem.target.at_obs.actions

    def polynomials(rows: slice, actions: Array) -> Array:
        departures = (problem.encoder.actions(actions) - usual.mean[rows, None]) / usual.spread[rows, None]
        terms = monomials(FURTHEST * np.tanh(departures / FURTHEST), factors).mean(axis=1)
        return np.column_stack([np.ones(len(terms)), terms])

    parts = list(chunks(len(data), 10 * CHUNK))
    logged = np.concatenate([polynomials(rows, data.actions[rows, None]) for rows in parts])
    inverse = np.linalg.pinv((logged.T * data.mass) @ logged, rcond=1e-8, hermitian=True)
    ratios = np.concatenate([(logged[p] @ inverse * polynomials(p, wanted[p])).sum(axis=1) for p in parts])
    return np.asarray(ratios / max(data.mass @ ratios, 1))  # Above 1 where the departures hold no luck.


class _Usual(NamedTuple):
    mean: Array
    spread: Array

    @classmethod
    def of(cls, problem: Problem) -> "_Usual":
        actions = problem.encoder.actions(problem.data.actions).astype(float)
        mean = _regressed(problem, actions)
        distances = np.abs(actions - mean)
        typical = _regressed(problem, distances).clip(problem.data.mass @ distances / 2 + 1e-9)
        return cls(mean, np.sqrt(np.pi / 2) * typical)


def _regressed(problem: Problem, values: Array) -> Array:
    basis, obs = state_basis(problem), problem.data.obs
    return held_out(Folds(problem), basis.groups, lambda rows: basis(obs[rows]), 1.0 * values)


def _learned(problem: Problem) -> Array:
    data, rates = problem.data, problem.data.action_shares
    assert isinstance(data.action_space, Labels)
    most = int(np.clip(MOST_CELLS // len(data), FEWEST_MODELLED, MOST_MODELLED))
    modelled = np.argsort(-rates, kind="stable")[:most]
    column = np.full(len(rates), len(modelled))
    column[modelled] = np.arange(len(modelled))
    taken = column[data.actions, None] == np.arange(column.max() + 1)
    chances, seen = _regressed(problem, taken), Observed.of(data.observation_space, data.obs)
    everywhere = np.ones(len(data), dtype=bool)
    masks = [
        *(seen.allowed.get(data.action_space.labels[action], everywhere) for action in modelled),
        everywhere,
    ]
    for number, allowed in enumerate(masks[: taken.shape[1]]):
        chances[:, number] = allowed * calibrated(chances[:, number], taken[:, number], data.mass * allowed)
    own = (
        chances[taken] / chances.sum(axis=1) * divide(rates, np.bincount(column, rates)[column])[data.actions]
    )
    return np.asarray(
        np.maximum(own, LEAST_PROPENSITY * rates.clip(1 / len(data), 1 / len(rates))[data.actions])
    )


def calibrated(scores: Array, happened: Array, mass: Array) -> Array:
    """A logistic spline in the regression's score, which by itself may leave 0 to 1."""
    weights = divide(mass, mass.sum()) * np.count_nonzero(mass)
    rate = float(np.clip(divide(mass @ happened, mass.sum()), 1e-4, 1 - 1e-4))
    odds = (scores - rate) / (rate * (1 - rate))
    bends = np.abs(odds[:, None] - np.quantile(odds, [0.15, 0.5, 0.85]))
    features = np.column_stack([np.ones(len(odds)), odds, bends])
    prior, firmness = np.array([special.logit(rate), 1, 0, 0, 0]), np.diag([0.01, 4, 16, 16, 16])

    def loss(slopes: Array) -> float:
        logits, change = features @ slopes, slopes - prior
        return float(weights @ (np.logaddexp(0, logits) - happened * logits) + change @ firmness @ change / 2)

    slopes = prior
    for _ in range(6):
        chances, before = special.expit(features @ slopes), loss(slopes)
        curvature = (features.T * (weights * chances * (1 - chances))) @ features + firmness
        step = np.linalg.solve(
            curvature, (weights * (happened - chances)) @ features - firmness @ (slopes - prior)
        )
        slopes = next((tried for n in range(10) if loss(tried := slopes + step / 2**n) <= before), slopes)
    return np.asarray(special.expit(features @ slopes) + 1e-12)
