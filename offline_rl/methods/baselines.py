"""The estimators that need propensities: importance sampling, doubly robust and the state ratio."""

from dataclasses import replace

import numpy as np

from offline_rl.core.arrays import Array, divide
from offline_rl.core.errors import InvalidCombination
from offline_rl.mdp.chain import per_step
from offline_rl.methods.problem import Fit, Problem
from offline_rl.models.table import Table

LOG_LIMIT = 300.0
"""Log-weights are kept within this, so that neither weights nor their squares overflow."""


def action_weights(problem: Problem) -> Array:
    """π/π_b of each logged action."""
    name = problem.spec.algorithm.name
    if problem.data.propensities is None:
        raise InvalidCombination(
            f"algorithm={name} needs the logging policy's propensity of each action, and this "
            "log has none. algorithm=dualdice and algorithm=fqe work without."
        )
    if problem.target.likelihood is None:
        raise InvalidCombination(
            f"algorithm={name} needs the target's density: an object with sample and log_prob. "
            "algorithm=dualdice and algorithm=fqe work without."
        )
    return np.asarray(problem.target.likelihood / problem.data.propensities)


def _step_weights(problem: Problem, per_decision: bool, weighted: bool) -> Array:
    """What each row's reward counts for: discount, episode weight and importance weight."""
    data = problem.data
    if data.starts_supplied:
        raise InvalidCombination(
            f"algorithm={problem.spec.algorithm.name} follows the logged episodes, so it cannot "
            "use dataset.starts."
        )
    ratios = action_weights(problem)

    def within_episode(values: Array) -> Array:
        total = np.cumsum(values)
        return np.asarray(total - (total - values)[data.first_rows][data.episode])

    logs = within_episode(np.log(np.where(ratios > 0, ratios, 1))).clip(-LOG_LIMIT, LOG_LIMIT)
    weights = np.exp(logs) * (within_episode(ratios == 0) == 0) * data.start_mass[data.episode]
    final = weights[data.last_rows]
    if not per_decision:
        weights = final[data.episode]
        totals = np.full(len(data), final.sum())
    else:
        # An episode that has ended keeps its weight, in a state that pays nothing.
        longest = data.steps.max() + 1
        ended = np.cumsum(np.bincount(data.steps[data.last_rows] + 1, final, longest + 1))
        totals = (np.bincount(data.steps, weights) + ended[:longest])[data.steps]
    return np.asarray(problem.gamma**data.steps * (divide(weights, totals) if weighted else weights))


def _effective_episodes(problem: Problem, weights: Array) -> float:
    """The effective sample size at each step, averaged harmonically by that step's weight."""
    steps = problem.data.steps
    totals, squares = np.bincount(steps, weights), np.bincount(steps, weights**2)
    alive = np.bincount(steps, problem.data.start_mass[problem.data.episode])
    importance = alive * problem.gamma ** np.arange(len(totals))
    return float(importance.sum() / (importance @ np.where(totals > 0, divide(squares, totals**2), 1)))


def fit_importance_sampling(problem: Problem) -> Fit:
    data, algorithm = problem.data, problem.spec.algorithm
    weights = _step_weights(problem, bool(algorithm.per_decision), bool(algorithm.weighted))
    cut_off = ~data.terminated[data.last_rows] * problem.gamma ** (data.steps[data.last_rows] + 1)
    measures = {
        "truncated_share": float(data.start_mass @ cut_off),
        "effective_episodes": _effective_episodes(problem, weights),
    }
    return Fit(float(weights @ data.rewards), measures=measures)


def correct_doubly_robust(problem: Problem, fitted_q: Fit) -> Fit:
    """E[Q₀] + Σ γᵗ wₜ δₜ. Q covers what a truncated episode leaves out."""
    assert fitted_q.residuals is not None
    assert fitted_q.refit is not None
    residuals, refit_q = fitted_q.residuals(), fitted_q.refit

    def correction(of: Problem) -> float:
        return float(_step_weights(of, True, bool(problem.spec.algorithm.weighted)) @ residuals)

    return Fit(
        fitted_q.estimate + correction(problem),
        {"primal": fitted_q.estimate},
        measures=fitted_q.measures,
        settings=fitted_q.settings,
        # A table is cheap to refit whole. Elsewhere δ stays fixed, which errs on the wide side.
        refit=None
        if problem.data.finite
        else lambda weights: refit_q(weights) + correction(problem.reweighted(weights)),
    )


def fit_state_ratio(problem: Problem) -> Fit:
    """The flow equation over states, with π/π_b normalised within each state."""
    data = problem.data
    # The small constant lets a state with none of the target's actions act like its logged ones.
    weights = action_weights(problem) + 1e-12
    scale = divide(np.bincount(data.obs, data.mass), np.bincount(data.obs, data.mass * weights))
    weights = weights * scale[data.obs]
    corrected = Table(replace(data, weights=data.weights * weights))
    model = corrected.evaluating(corrected.behavior, problem.gamma)
    ratios = model.per_row(model.chain.occupancy / model.mass) * weights
    value = float(data.mass @ (ratios * data.rewards)) / per_step(problem.gamma)
    share = problem.table_model.guessed_share
    return Fit(value, {"dual": value}, ratios, measures={"unsupported_share": share})
