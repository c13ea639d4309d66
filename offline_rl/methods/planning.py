"""Learners that are solved on a table without gradients, and what any tabular policy is worth."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from offline_rl.core.arrays import Array
from offline_rl.mdp.chain import per_step
from offline_rl.mdp.process import Process
from offline_rl.methods.finite import MIRROR_PROX_STEPS
from offline_rl.methods.problem import Fit, Problem
from offline_rl.models.trainable_table import learned_table
from offline_rl.solvers import programs
from offline_rl.solvers.checkpoints import Checkpointer
from offline_rl.solvers.convex_control import solve_regularized
from offline_rl.solvers.mirror_prox import SimplexGame, mirror_prox
from offline_rl.solvers.saddle import on_arrays

DEFAULT_ALPHA = 0.1
"""The weight of a learner's divergence, in units of the reward's spread."""

FARSIGHTED = 0.9999


def divergence_weight(problem: Problem) -> float:
    return problem.alpha(DEFAULT_ALPHA * problem.data.reward_scale)


def judge(problem: Problem, policy: Array) -> Fit:
    """A policy over the table's pairs, valued in the MDP in which nothing unseen pays."""
    table, gamma = problem.table, problem.gamma
    process, outside = table.pessimistic(gamma)
    chain = process.under(policy, gamma)
    value, ratio = chain.value + outside, chain.occupancy / table.mass
    measures = {"objective": per_step(gamma) * value}
    settings: dict[str, object] = {}
    if problem.divergence and problem.spec.algorithm.objective != "cql":
        settings["algorithm.alpha"] = alpha = divergence_weight(problem)
        measures["objective"] -= alpha * float(table.mass @ on_arrays(problem.divergence.f, ratio))
    read_outs = {"dual": value}
    learned = learned_table(table, policy)
    return Fit(value, read_outs, ratio[table.row_pair], chain.q[table.row_pair], learned, measures, settings)


def fit_cloning(problem: Problem) -> Fit:
    return judge(problem, problem.table.behavior)


def fit_regularized(problem: Problem) -> Fit:
    """The optimum that AlgaeDICE and OptiDICE share."""
    table, gamma = problem.table, problem.gamma
    assert problem.divergence is not None
    process, alpha = table.pessimistic(gamma)[0], divergence_weight(problem)
    if gamma == 1:
        process.under(table.behavior, gamma).require_finite_return()
    occupancy, miss = solve_regularized(process, table.mass, gamma, problem.divergence, alpha)
    # The empirical MDP never reaches some states. The real one may, and the log is safest there.
    fit = judge(problem, process.normalise(occupancy, otherwise=table.behavior))
    return replace(fit, measures=fit.measures | {"flow_violation": miss / per_step(gamma)})


def fit_control_lp(problem: Problem) -> Fit:
    gamma, average = problem.gamma, problem.spec.algorithm.criterion == "average"
    process = problem.table.pessimistic(gamma)[0]
    program = _restarting(problem.table.pessimistic(0.0)[0]) if average else process
    measures = {}
    if problem.spec.solver.name == "exact":
        occupancy = (
            programs.solve_average_lp(program) if average else programs.solve_control_lp(program, gamma)
        )
        elsewhere = program.greedy(program.optimal_q(FARSIGHTED if average else min(gamma, FARSIGHTED)))
        policy = program.normalise(occupancy * (occupancy > 1e-13), otherwise=elsewhere)
    else:
        occupancy, measures["relative_duality_gap"] = _mirror_prox(problem, program, average)
        policy = program.normalise(occupancy)
    if average:
        measures["objective"] = float(occupancy @ program.reward)
    fit = judge(problem, policy)
    return replace(fit, measures=fit.measures | measures)


def _restarting(process: Process) -> Process:
    """A long-run average needs a process that never ends, so ended episodes start again."""
    stopping = 1 - process.transition.sum(axis=1)
    stopping[stopping < 1e-12] = 0
    restart = sparse.csr_array(stopping[:, None]) @ sparse.csr_array(
        process.start[None] / process.start.sum()
    )
    return replace(process, transition=sparse.csr_array(process.transition + restart))


def _mirror_prox(problem: Problem, process: Process, average: bool) -> tuple[Array, float]:
    gamma, solver, pairs = problem.gamma, problem.spec.solver, len(process.reward)
    matrix = sparse.csr_array((1 if average else gamma) * process.transition - process.membership)
    if average:
        game = SimplexGame(np.zeros(process.states), process.reward, matrix)
    else:
        stopping = (1 - process.transition.sum(axis=1)).clip(0)
        game = SimplexGame.discounted((1 - gamma) * process.start, process.reward, matrix, stopping, gamma)

    def describe(_: Array, d: Array) -> dict[str, float]:
        estimate = judge(problem, process.normalise(d[:pairs])).estimate
        return {"estimate": estimate, "objective": float(d @ game.reward)}

    steps = solver.steps or MIRROR_PROX_STEPS
    checkpointer = Checkpointer(problem.observer.checkpoint, solver.checkpoint_seconds)
    x, d = mirror_prox(
        game, steps, solver.learning_rate, solver.extragradient, describe, problem.observer, checkpointer
    )
    return d[:pairs], game.gap(x, d) / problem.data.reward_scale
