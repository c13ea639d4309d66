"""The logging policy's value, allowing for truncation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data.blocks import Blocks
from offline_rl.data.spaces import Labels
from offline_rl.methods.problem import Problem
from offline_rl.models.kernels import KernelBasis
from offline_rl.models.moments import EncodedLog, accumulate
from offline_rl.policies.target import Choice, Target
from offline_rl.policies.uniform import UniformPolicy
from offline_rl.solvers.minimax import LinearMinimax

NEGLIGIBLE_TAIL = 3e-4
"""Truncation may cut off this share of the discounted weight before it is worth a model."""

TAIL_KERNELS = 200
TAIL_ROWS = 50_000


def behavior_value(problem: Problem) -> Callable[[Array], float] | None:
    """The value as a function of block weights; None where γ = 1 leaves it undefined."""
    data, gamma = problem.data, problem.gamma
    if data.finite:

        def in_table(weights: Array) -> float:
            table = (
                problem.table if weights.all() and weights.max() == 1 else problem.reweighted(weights).table
            )
            return table.evaluating(table.behavior, gamma).chain.value

        try:
            in_table(np.ones(problem.blocks.count))
        except InputError:
            return None
        return in_table

    if not data.whole_episodes:
        values = _state_values(problem, data.starts, share=1.0)
    else:
        values = np.bincount(data.episode, gamma**data.steps * data.rewards)
        last = data.last_rows
        remaining = ~data.terminated[last] * gamma ** (data.steps[last] + 1)
        if (share := float(data.start_mass @ remaining)) > NEGLIGIBLE_TAIL:
            values = values + remaining * _state_values(problem, data.next_obs[last], share)
    return lambda weights: float(
        np.average(values, weights=data.start_weights * problem.blocks.start_weights(weights))
    )


def _state_values(problem: Problem, states: Array, share: float) -> Array:
    """V of the logging policy: the log with its actions hidden is on-policy data for it.

    The less of the answer that rests on V (``share``), the fewer rows it is fitted to.
    """
    count, rng = len(problem.data), np.random.default_rng(0)
    only = Labels(("",))  # No log has this label, so nothing restricts it.
    data = replace(problem.data, action_space=only, actions=np.zeros(count, np.int64))
    log = EncodedLog(data, Target(UniformPolicy(data.action_space), data, 0))
    rows = min(count, TAIL_ROWS * np.clip(10 * share, 0.04, 1))
    basis = KernelBasis(log.pairs(rng.choice(count, int(np.clip(rows // 20, 4, TAIL_KERNELS)))), rng)
    chance = rows / count
    seen = (rng.random(count) < chance) / chance
    moments = accumulate(log, basis, problem.gamma, seen, Blocks.of(data, 1, 0), fenchel=False)
    game = LinearMinimax(moments, problem.gamma, 1e-2 / rows)
    choice = Choice(np.zeros((len(states), 1), np.int64), np.ones((len(states), 1)))
    values = log.evaluate(basis, game.whitening @ game.solve().q, log.encoder.states(states), choice)
    return np.asarray(values.clip(*data.value_range(problem.gamma)))
