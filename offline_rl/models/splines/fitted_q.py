"""Fitted Q iteration on ``model=splines``. Its rounds share one factorisation, so each costs little."""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from offline_rl.arrays import Array
from offline_rl.models.splines.basis import MOST_CROSSED, pair_basis, state_basis
from offline_rl.models.splines.ridge import Equations, Folds, Terms
from offline_rl.models.trees.tree_log import TreeLog
from offline_rl.problem import Problem

PHASES, MOST_ROUNDS = 5, 60
LEAST_ERROR = 0.3
"""As a share of the mean error. It keeps a well-fitted corner from taking all the weight."""


def optimal_q(problem: Problem, log: TreeLog, best: Callable[[Array], Array]) -> Array:
    """Q's weights. ``best`` takes the factors on the action's codes, and gives the most that an action adds.

    The ridges and the rows' precisions are chosen again as the values take shape.
    """
    basis, data, gamma = pair_basis(problem), problem.data, problem.gamma
    features, expanded = basis.at_logged(log.rows), basis.expanded(log.states)
    folds, place = Folds(problem, log.rows), np.zeros(len(data), int)
    place[log.rows] = np.arange(len(log))
    low, high = data.value_range(gamma)
    carried, center = gamma * log.going_on, data.mass @ data.rewards * data.horizon(gamma)
    targets = log.rewards + carried * center * (not data.stages)
    travel = min(
        4 * max(data.horizon(gamma), min(problem.lookahead, data.longest)), 2 * (data.stages or math.inf)
    )
    phases, rounds = (PHASES, min(math.ceil(1.5 * travel / PHASES), MOST_ROUNDS)) if carried.any() else (1, 1)

    def terms(rows: Array) -> Terms:
        return Terms(features[place[rows]], None, (targets[place[rows]] - center)[:, None])

    emphasis, leading = np.ones(len(data)), slice(1, min(state_basis(problem).linear, 1 + MOST_CROSSED))
    for phase in range(phases):
        equations = Equations(folds, basis.groups, terms, emphasis)
        factor = linalg.lu_factor(equations.matrix(equations.ridge()), check_finite=False)
        counted = (folds.weights * emphasis)[log.rows]
        for _ in range(rounds):
            sums = (counted * (targets - center)).astype(np.float32) @ features
            weights = linalg.lu_solve(factor, sums.astype(float), check_finite=False)
            level, effects = basis.split(expanded, weights)
            targets = log.rewards + carried * (center + level + best(effects)).clip(low, high)[log.following]
        if phase + 1 < phases and leading.stop > 1:
            errors = targets - center - features @ weights.astype(np.float32)
            emphasis[log.rows] = _precisions(features[:, leading], np.abs(errors))
        problem.observer.advance(phase + 1, phases)
    weights[0] += center
    return np.asarray(weights)


def _precisions(points: Array, misses: Array) -> Array:
    """Each row's weight: the inverse square of the usual error near its state.

    Unweighted, a cliff in the values leaves ripples everywhere, and the maximum over actions climbs them.
    """
    from sklearn.tree import DecisionTreeRegressor  # A slow import.

    sizes = misses / (misses.mean() + 1e-300) + LEAST_ERROR
    by_chance = 2 * math.log(len(sizes)) * sizes.var() / len(sizes)
    tree = DecisionTreeRegressor(min_samples_leaf=100, min_impurity_decrease=by_chance, random_state=0)
    precisions = tree.fit(points, sizes).predict(points) ** -2.0
    return np.asarray(precisions / precisions.mean())
