"""Fitted Q iteration on ``model=splines``. Its rounds share one factorisation, so each costs little."""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from offline_rl.arrays import Array
from offline_rl.models.splines.basis import pair_basis
from offline_rl.models.splines.ridge import Equations, Folds, Terms
from offline_rl.models.trees.tree_log import TreeLog
from offline_rl.problem import Problem

PHASES, MOST_ROUNDS = 3, 100


def optimal_q(problem: Problem, log: TreeLog, best: Callable[[Array], Array]) -> Array:
    """Q's weights. ``best`` takes the factors on the action's codes, and gives the most that an action adds.

    The ridges are chosen again as the values take shape.
    """
    basis, data, gamma = pair_basis(problem), problem.data, problem.gamma
    features, expanded = basis.at_logged(log.rows), basis.expanded(log.states)
    folds, place = Folds(problem, log.rows), np.zeros(len(data), int)
    place[log.rows] = np.arange(len(log))
    counted, (low, high) = folds.weights[log.rows], data.value_range(gamma)
    carried, center = gamma * log.going_on, data.mass @ data.rewards * data.horizon(gamma)
    targets = log.rewards + carried * center * (not data.stages)
    travel = min(
        4 * max(data.horizon(gamma), min(problem.lookahead, data.longest)), 2 * (data.stages or math.inf)
    )
    phases, rounds = (PHASES, min(math.ceil(travel / 2), MOST_ROUNDS)) if carried.any() else (1, 1)

    def terms(rows: Array) -> Terms:
        return Terms(features[place[rows]], None, (targets[place[rows]] - center)[:, None])

    for phase in range(phases):
        equations = Equations(folds, basis.groups, terms)
        factor = linalg.lu_factor(equations.matrix(equations.ridge()), check_finite=False)
        for _ in range(rounds):
            sums = (counted * (targets - center)).astype(np.float32) @ features
            weights = linalg.lu_solve(factor, sums.astype(float), check_finite=False)
            level, effects = basis.split(expanded, weights)
            targets = log.rewards + carried * (center + level + best(effects)).clip(low, high)[log.following]
        problem.observer.advance(phase + 1, phases)
    weights[0] += center
    return np.asarray(weights)
