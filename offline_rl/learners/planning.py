"""What the learners share on a table, and what the policy that a game ends with is worth."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from offline_rl.models.convergence import unless_flow_holds
from offline_rl.models.dynamics.predictability import presuming_determinism
from offline_rl.models.finite import judge
from offline_rl.objectives.chain import per_step
from offline_rl.objectives.control import solve_regularized
from offline_rl.policies.base import Policy
from offline_rl.policies.table import TablePolicy
from offline_rl.problem import NO_ESTIMATE, Fit, Problem

if TYPE_CHECKING:
    from offline_rl.training.objective import Objective

DEFAULT_ALPHA = 0.1
"""The weight of a learner's divergence, in units of the reward's spread."""


def divergence_weight(problem: Problem, given: float | None) -> float:
    # Without a discount the ratios count visits, and so grow with the horizon.
    visits = problem.data.horizon(1.0) if problem.gamma == 1 and problem.data.stages else 1.0
    return given or DEFAULT_ALPHA * problem.data.reward_scale / visits


def fit_regularized(problem: Problem, alpha: float) -> Fit:
    """The optimum of J(π) − α D_f(d^π‖d^D), which AlgaeDICE and OptiDICE share."""
    table, gamma = problem.table, problem.gamma
    assert problem.divergence is not None
    process = table.pessimistic(gamma)[0]
    if gamma == 1:
        process.under(table.behavior, gamma).require_finite_return()
    occupancy, miss = solve_regularized(process, table.mass, gamma, problem.divergence, alpha)
    # The empirical MDP never reaches some states. The real one may, and the log is safest there.
    fit = judge(problem, process.normalise(occupancy, otherwise=table.behavior), alpha)
    miss /= per_step(gamma)
    return replace(
        fit, measures=fit.measures | {"flow_violation": miss}, warnings=unless_flow_holds(miss <= 1e-3)
    )


def fit_penalised(
    problem: Problem, given_alpha: float | None, objective: Callable[[Problem], Any], sampled: bool
) -> Fit:
    """``sampled`` is whether a network's objective sees one s′ in the place of their expectation."""
    alpha = divergence_weight(problem, given_alpha)
    if problem.route.solver == "exact":
        fit = fit_regularized(problem, alpha)
    else:
        fit = train_policy(objective(problem), alpha)
    fit = replace(fit, settings=fit.settings | {"algorithm.alpha": alpha})
    return presuming_determinism(problem, fit) if sampled and problem.route.model == "mlp" else fit


def train_policy(objective: "Objective", alpha: float = 0.0) -> Fit:
    """For an objective whose own estimate describes what it aimed at, not the policy that came out.

    So a table is valued exactly, and a network is left to DualDICE, except on pictures.
    """
    from offline_rl.training.loop import train

    problem = objective.problem

    def judged(policy: Policy | None) -> Fit | None:
        if not isinstance(policy, TablePolicy):
            return None
        return judge(problem, problem.table.at_pairs(policy.probabilities), alpha)

    def value() -> float | None:
        return (
            fit.estimate if problem.route.model == "table" and (fit := judged(objective.policy())) else None
        )

    trained = train(objective, None if problem.data.picture else value)
    own = {"own_estimate": trained.estimate} if trained.has_estimate else {}
    if (fit := judged(trained.policy)) is None:
        kept = trained.estimate if problem.data.picture else NO_ESTIMATE
        return replace(trained, estimate=kept, measures=trained.measures | own)
    own["game_objective"] = trained.measures.get("objective", fit.measures["objective"])
    return replace(fit, measures=fit.measures | own, settings=trained.settings)
