"""Finds the pairs that the logging policy all but never takes, by learning that policy.

A learned score only ranks the pairs. They lack cover if held-out episodes, which the score never saw,
hold next to none that rank as low.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import optimize, special

from offline_rl.arrays import Array, chunks, subsample
from offline_rl.data.blocks import Blocks
from offline_rl.data.transitions import Transitions
from offline_rl.objectives.kernels import KernelRegression
from offline_rl.problem import Problem
from offline_rl.thresholds import FEWEST_DUE, JITTER, NEGLIGIBLE

DEPTH_WEIGHT = 0.2
"""Enough to order what the trees cannot, and too little to overrule them on a region with corners."""
SAMPLE = 12_000
MOST_ACTIONS = 100

Test = Callable[[Array], Array]


class Classifier:
    """Boosted trees. A linear score is one more column, since trees cut poorly across several at once."""

    def __init__(self, points: Array, labels: Array, both_ways: bool = False) -> None:
        """``both_ways`` also looks for where the true labels are absent."""
        from sklearn.ensemble import HistGradientBoostingClassifier  # A slow import.

        self._trees = None
        if labels.all() or not labels.any():
            return
        kinds = (~labels, labels)[: 1 + both_ways]
        cliffs = np.column_stack([_cliff(points.astype(float), kind) for kind in kinds])
        self._directions, self._offsets = cliffs[:-1], cliffs[-1]
        self._trees = HistGradientBoostingClassifier(
            learning_rate=0.3,
            max_iter=20,
            max_leaf_nodes=6,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=0,
        ).fit(self._extended(points), labels)

    def __call__(self, points: Array) -> Array:
        """The log-odds of a true label."""
        if self._trees is None:
            return np.zeros(len(points))
        return np.asarray(self._trees.decision_function(self._extended(points)))

    def absence(self, points: Array) -> Array:
        """The same, but rising further with the distance past a cliff, where trees rank by noise alone."""
        if self._trees is None:
            return self(points)
        depths = np.logaddexp(0, -(points @ self._directions + self._offsets))
        return np.asarray(self(points) + DEPTH_WEIGHT * depths @ [1, -1][: depths.shape[1]])

    def _extended(self, points: Array) -> Array:
        return np.column_stack([points, points @ self._directions])


def _cliff(points: Array, present: Array) -> Array:
    """w and b in P(present) = c σ(w·x + b). With c free, unlike in a logistic fit, it can become a step."""

    def loss(weights: Array) -> tuple[float, Array]:
        slope, (offset, ceiling) = weights[:-2], weights[-2:]
        rise, top = special.expit(points @ slope + offset), special.expit(ceiling)
        chance = (top * rise).clip(1e-12, 1 - 1e-12)
        pull = np.where(present, -1, chance / (1 - chance))
        along = pull * (1 - rise)
        gradient = np.append(along @ points + 0.1 * slope, [along.sum(), pull.sum() * (1 - top)])
        return float(0.05 * slope @ slope - np.log(np.where(present, chance, 1 - chance)).sum()), gradient

    start = np.append(np.zeros(points.shape[1]), [0.0, 2.0])
    return np.asarray(
        optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x[:-1]
    )


def uncovered(problem: Problem, obs: Array, actions: Array) -> Array:
    """Whether each pair lacks cover."""
    data, encoder = problem.data, problem.encoder
    states = encoder.states(obs)
    if not data.discrete_actions:
        return _continuous_test(problem)(np.hstack([states, encoder.actions(actions)]))
    lacking, counts = np.zeros(len(obs), dtype=bool), np.bincount(actions)
    for action in np.argsort(-counts)[: min(MOST_ACTIONS, np.count_nonzero(counts))]:
        first = 0 if _is_binary(data) else action
        tests = problem.cache.once(("cover", first, *problem.key), partial(_discrete_tests, problem, first))
        lacking[actions == action] = tests[action](states[actions == action])
    return lacking


def _is_binary(data: Transitions) -> bool:
    """Whether one classifier serves for both of two actions."""
    return data.action_space.size == 2 and bool(data.fully_known.all())


def _discrete_tests(problem: Problem, action: int) -> dict[int, Test]:
    """By action."""
    data, encoder, rng = problem.data, problem.encoder, np.random.default_rng(problem.seed)
    taken = (data.actions == action) & data.fully_known
    rows = subsample(len(data), SAMPLE, rng)
    binary = _is_binary(data)
    if min(taken[rows].sum(), (~taken[rows]).sum()) < FEWEST_DUE:
        return dict.fromkeys((action, 1 - action), lambda states: np.zeros(len(states), dtype=bool))
    # A small log has few rows to spare, and its further fits cost little.
    folds = Blocks.of(data, int(np.clip(2 * SAMPLE // len(rows), 2, 8)), problem.seed)
    states = encoder.states(data.obs[rows])
    others = (folds.rows[rows] != fold for fold in range(folds.count))
    scorers = [Classifier(states[own], ~taken[rows][own], binary).absence for own in others]

    def held_out(chosen: Array) -> Array:
        parts = (chosen[part] for part in chunks(len(chosen), 50_000))
        return np.concatenate([_crossed(scorers, encoder.states(data.obs[p]), folds.rows[p]) for p in parts])

    due = held_out(rows)  # An action is due in any region at its rate over the whole log.

    def test(sign: int, logged: Array) -> Test:
        threshold = _threshold(sign * due, sign * held_out(np.flatnonzero(logged)))
        return lambda at: sign * _crossed(scorers, at, np.arange(len(at)) % len(scorers)) >= threshold

    return {action: test(1, taken)} | ({1 - action: test(-1, ~taken)} if binary else {})


def _continuous_test(problem: Problem) -> Test:
    """Tells the target's action in a logged state from the logged one."""
    data, encoder, rng = problem.data, problem.encoder, np.random.default_rng(problem.seed)
    rows = subsample(len(data), SAMPLE // 2, rng)
    halves, states = Blocks.of(data, 2, problem.seed).rows[rows], encoder.states(data.obs[rows])
    if min(np.bincount(halves, minlength=2)) < FEWEST_DUE:
        return lambda pairs: np.zeros(len(pairs), dtype=bool)
    logged, known = encoder.actions(data.actions[rows]), data.fully_known[rows]
    wanted = encoder.actions(problem.target.ask(data.obs[rows], rng))
    usual = [KernelRegression(states[halves != half], logged[halves != half], rng) for half in (0, 1)]

    def described(half: int, states: Array, actions: Array) -> Array:
        actions = actions + JITTER * rng.standard_normal(actions.shape)
        departure = actions - usual[half](states)
        return np.column_stack([states, actions, departure, np.linalg.norm(departure, axis=1)])

    def scorer(half: int) -> Test:
        own, split = halves != half, states.shape[1]
        kinds = [
            described(half, states[some], each[some]) for each, some in ((logged, own & known), (wanted, own))
        ]
        classifier = Classifier(np.vstack(kinds), np.repeat([False, True], list(map(len, kinds))))
        return lambda pairs: classifier(described(half, pairs[:, :split], pairs[:, split:]))

    scorers = [scorer(0), scorer(1)]
    due, found = (_crossed(scorers, np.hstack([states, each]), halves) for each in (wanted, logged))
    threshold = _threshold(due, found[known])
    return lambda pairs: _crossed(scorers, pairs, np.arange(len(pairs)) % 2) >= threshold


def _crossed(scorers: Sequence[Test], points: Array, folds: Array) -> Array:
    scores = np.empty(len(points))
    for fold in np.unique(folds):
        scores[folds == fold] = scorers[fold](points[folds == fold])
    return scores


def _threshold(due: Array, logged: Array) -> float:
    """The least score above which ``logged`` holds next to none of what ``due`` leads one to expect."""
    levels = np.sort(due)
    expected = len(logged) * (1 - levels.searchsorted(levels) / len(levels))
    found = len(logged) - np.sort(logged).searchsorted(levels)
    lacking = (found <= np.minimum(NEGLIGIBLE * expected, FEWEST_DUE)) & (expected >= FEWEST_DUE)
    return float(levels[lacking.argmax()]) if lacking.any() else np.inf
