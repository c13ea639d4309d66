"""``cql_eval``: a given policy's conservative value."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.mdp.chain import Chain
from offline_rl.methods.problem import Fit, Problem
from offline_rl.models.table_noise import sampling_noise

DEFAULT_ALPHA = 0.1
"""In units of the reward's spread."""


def logged_mu(problem: Problem) -> tuple[Array, Array]:
    """μ over the logged pairs. Completing it by π_β keeps the value bound's penalty at 0 or more."""
    table = problem.table
    return table.completed(table.at_pairs((problem.mu or problem.target).by_state), table.behavior)


def fit_exact(problem: Problem) -> Fit:
    """Q = (I − γP)⁻¹(r − α μ/π_β), with α added back for the value bound."""
    alpha = problem.alpha(DEFAULT_ALPHA * problem.data.reward_scale)
    pointwise = problem.spec.algorithm.bound == "pointwise"
    table, gamma = problem.table, problem.gamma
    policy = table.at_pairs(problem.target.by_state)
    mu, mu_unseen = logged_mu(problem)
    process, outside = table.pessimistic(gamma, policy)
    chain = process.under(policy, gamma)
    notes: tuple[str, ...] = ()
    if problem.spec.algorithm.alpha == "auto":
        alpha, pointwise, notes = _confident_alpha(problem, chain, mu / table.behavior, pointwise)
    q = chain.solve_forward(chain.reward - alpha * (mu / table.behavior - (not pointwise)))
    value = float(chain.start_pairs @ q) + outside
    guessing = problem.table_model
    unseen = replace(guessing, guessed=np.maximum(guessing.guessed, mu_unseen))
    return Fit(
        value,
        {"primal": value},
        q=guessing.per_row(q),
        measures={"floored_share": unseen.guessed_share},
        settings={"algorithm.alpha": alpha, "algorithm.bound": "pointwise" if pointwise else "value"},
        notes=notes,
    )


def _confident_alpha(
    problem: Problem, chain: Chain, excess: Array, pointwise: bool
) -> tuple[float, bool, tuple[str, ...]]:
    """The α whose penalty equals z standard errors of the estimate."""
    confidence = problem.spec.algorithm.confidence
    assert confidence is not None
    error = np.sqrt(sum(sampling_noise(problem.table, problem.table_model)))
    full, centred = (float(chain.start_pairs @ chain.solve_forward(p)) for p in (excess, excess - 1))
    notes = [f"α puts the estimate below the true value with {confidence:.1%} confidence."]
    if not pointwise and centred < 0.01 * full:
        pointwise = True
        notes.append("The value bound has no penalty here for any α, so the pointwise one is used.")
    per_alpha = full if pointwise else centred
    alpha = NormalDist().inv_cdf(confidence) * error / per_alpha if per_alpha > 0 else 0.0
    return float(alpha), pointwise, tuple(notes)
