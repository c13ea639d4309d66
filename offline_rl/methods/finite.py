"""Exact evaluation on ``table`` and ``neighbors``."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InvalidCombination
from offline_rl.mdp.chain import Chain, per_step
from offline_rl.methods.problem import Fit, Problem
from offline_rl.models import table_noise
from offline_rl.models.neighbors import Neighbors
from offline_rl.models.table import FiniteModel
from offline_rl.objectives.evaluation import read_outs
from offline_rl.solvers import programs, saddle
from offline_rl.solvers.checkpoints import Checkpointer
from offline_rl.solvers.mirror_prox import SimplexGame, mirror_prox

MIRROR_PROX_STEPS = 20_000
MOST_BACKUPS = 1_000_000


def fit_table(problem: Problem) -> Fit:
    model = problem.table_model
    fit = _solve(problem, model)
    return replace(
        fit,
        refit=_refit(problem, lambda weights: problem.reweighted(weights).table_model),
        residuals=lambda: table_noise.row_residuals(problem.table, model.chain, model.chain.q),
    )


def fit_neighbors(problem: Problem) -> Fit:
    data, gamma = problem.data, problem.gamma
    neighbors = Neighbors(problem.log, problem.spec.model.k)
    model = neighbors.model(data, gamma)

    def residuals() -> Array:
        following = (model.chain.policy @ model.chain.q)[: len(data)] * ~data.terminated
        return np.asarray(data.rewards + gamma * following - model.per_row(model.chain.q))

    fit = _solve(problem, model)
    return replace(
        fit,
        settings={**fit.settings, "model.k": neighbors.k},
        refit=_refit(problem, lambda w: neighbors.model(problem.blocks.reweight(data, w), gamma)),
        residuals=residuals,
    )


def _refit(problem: Problem, build: Callable[[Array], FiniteModel]) -> Callable[[Array], float]:
    objective = problem.lagrangian
    if objective.primal_weight and objective.use_reward:
        return lambda weights: _solve(problem, build(weights)).estimate
    # Every other route has the finite MDP's value as its solution, and a linear solve is quickest.
    return lambda weights: build(weights).chain.value


def refuse_zero_ratios(problem: Problem, model: FiniteModel) -> None:
    chosen = problem.spec.divergence
    infinite = problem.divergence and problem.divergence.infinite_at_zero
    if chosen and infinite and (model.chain.occupancy <= saddle.ZERO_RATIO * model.mass).any():
        raise InvalidCombination(
            f"divergence={chosen.name} is infinite here, because the target never reaches some "
            "logged pairs. Use another divergence."
        )


def _solve(problem: Problem, model: FiniteModel) -> Fit:
    chain, mass, kind = model.chain, model.mass, problem.spec.algorithm.objective
    chain.require_finite_return()
    refuse_zero_ratios(problem, model)
    measures = {"unsupported_share": model.guessed_share}
    settings: dict[str, object] = {}
    if kind in ("fqe", "mql"):
        # A table's discriminators span everything, so MQL's minimum is the zero of the residual.
        q = bellman_iteration(chain) if kind == "fqe" else chain.q
        value = float(chain.start_pairs @ q)
        return Fit(value, {"primal": value}, q=model.per_row(q), measures=measures)
    if kind == "mwl":
        value = float(chain.occupancy @ chain.reward) / per_step(chain.gamma)
        return Fit(value, {"dual": value}, model.per_row(chain.occupancy / mass), measures=measures)

    if kind in ("q_lp", "d_lp"):
        q, occupancy = (programs.solve_q_lp if kind == "q_lp" else programs.solve_d_lp)(chain)
        ratio = occupancy / mass
    elif kind == "fenchel":
        assert problem.divergence is not None
        q, ratio, _ = saddle.solve_fenchel(chain, mass, problem.divergence)
    elif problem.spec.solver.name == "mirror_prox":
        settings["solver.steps"] = steps = problem.spec.solver.steps or MIRROR_PROX_STEPS
        q, ratio = _mirror_prox(problem, model, steps)
        measures["exact_estimate"] = chain.value
    else:
        q, ratio, _ = saddle.solve_lagrangian(chain, mass, problem.lagrangian)
        if problem.lagrangian.primal_weight and problem.lagrangian.use_reward:
            measures["unbiased_estimate"] = chain.value
    values = _read_outs(model, q, ratio)
    headline = values["primal" if kind == "q_lp" else "dual"]
    return Fit(headline, values, model.per_row(ratio), model.per_row(q), None, measures, settings)


def _read_outs(model: FiniteModel, q: Array, ratio: Array) -> dict[str, float]:
    values = saddle.chain_values(model.chain, model.mass, q)
    return {name: float(value) for name, value in read_outs(values, torch.tensor(ratio)).items()}


def bellman_iteration(chain: Chain) -> Array:
    """Backs Q up until what further backups could add is negligible."""
    q = np.zeros(len(chain.reward))
    tolerance = 1e-9 * (1 - min(chain.gamma, 0.999)) * np.abs(chain.reward).max()
    for _ in range(MOST_BACKUPS):
        previous, q = q, chain.reward + chain.gamma * chain.forward(q)
        if np.abs(q - previous).max() <= tolerance:
            break
    return q


def _mirror_prox(problem: Problem, model: FiniteModel, steps: int) -> tuple[Array, Array]:
    chain, solver = model.chain, problem.spec.solver
    matrix = chain.gamma * (chain.transition @ chain.policy) - sparse.eye_array(len(model.mass))
    game = SimplexGame.discounted(
        (1 - chain.gamma) * chain.start_pairs,
        chain.reward * problem.lagrangian.use_reward,
        sparse.csr_array(matrix),
        chain.stopping,
        chain.gamma,
    )

    def players(x: Array, d: Array) -> tuple[Array, Array]:
        # On the simplex Q is fixed only up to a constant, which the absorbing pair's Q of 0 settles.
        if chain.stopping.max() > 1e-9:
            return x[:-1] - x[-1], d[:-1] / model.mass
        level = d[:-1] @ (game.reward + game.matrix @ x)[:-1] / (1 - chain.gamma)
        return x[:-1] + level, d[:-1] / model.mass

    def describe(x: Array, d: Array) -> dict[str, float]:
        values = _read_outs(model, *players(x, d))
        return {"estimate": values["dual"], **values}

    checkpointer = Checkpointer(problem.observer.checkpoint, solver.checkpoint_seconds)
    rate, extragradient = solver.learning_rate, solver.extragradient
    return players(*mirror_prox(game, steps, rate, extragradient, describe, problem.observer, checkpointer))
