"""Double reinforcement learning (Kallus and Uehara, 2020) on ``model=splines``.

An episode's score is V(s₀) + Σ w(s,a) [r + γV(s′) − Q(s,a)], from fits that never saw that episode. It is
right if either Q or w is. w is π/π_b times a ratio of the states' occupancies, so it shares neither
Q's features of the action nor their errors, and it needs no product along the episode.
Weights that are linear in Q's own features are narrower, but their intervals held only 62 to 81% of gains.
"""

from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array, chunks, divide
from offline_rl.data.history import Past
from offline_rl.estimate import Estimate, Scores
from offline_rl.models.missing import usual_rewards
from offline_rl.models.splines import logging_policy
from offline_rl.models.splines.basis import pair_basis, state_basis
from offline_rl.models.splines.ridge import CHUNK, Equations, Folds, Terms
from offline_rl.models.weights import to_first_order
from offline_rl.objectives.chain import per_step
from offline_rl.policies.target import Choice, on_logged_actions
from offline_rl.problem import Fit, Problem
from offline_rl.thresholds import NEGLIGIBLE

STIFFER = 10.0
"""The ratio's ridge over that of V. Its errors only multiply those of Q."""

NEGLIGIBLE_TAIL = 3e-4
"""Truncation may cut off this share of the discounted weight before it is worth a model."""


def fit_splines(problem: Problem) -> Fit:
    return doubly_robust(problem, *_fitted_q(problem))


def doubly_robust(
    problem: Problem, at_starts: Array, q: Array, errors: Array, ridge: Array | None = None
) -> Fit:
    """From any model's held-out V at the starts, and its Q and δ at each row."""
    data = problem.data
    weights = _weights(problem, logging_policy.action_ratios(problem), ridge)
    counted, by_row = data.mass * weights, weights * (data.mass * errors + _last_rewards(problem))
    plain, correction = float(data.start_mass @ at_starts), float(by_row.sum())
    return Fit(
        float(np.clip(plain + correction, *data.value_range(problem.gamma))),
        {"primal": plain},
        per_step(problem.gamma) * divide(counted, data.mass),
        q,
        measures={"correction": correction},
        settings={"propensities": "logged" if data.has_propensities and data.discrete_actions else "learned"},
        scores=Scores.of(data, problem.blocks, at_starts, by_row),
        errors=errors,
        logged=logging_value(problem, by_ratio=True),
    )


def _last_rewards(problem: Problem) -> Array:
    """By row, what counts each reward once, whether its row has lost its weight to drop-out or gained it."""
    data = problem.data

    def make() -> Array:
        if data.own_weights is None:
            return np.zeros(len(data))
        whole = replace(problem.prepared, data=replace(data, weights=data.own_weights, own_weights=None))
        usual = usual_rewards(replace(problem, prepared=whole))
        return np.asarray((data.own_weights - data.weights) / data.weights.sum() * (data.rewards - usual))

    return problem.cache.once(("last rewards", *problem.key), make)


def _fitted_q(problem: Problem) -> tuple[Array, Array, Array, Array]:
    """V at the starts, Q and its error at each row, and the ridge on the state's features."""
    data, folds, states, target = problem.data, Folds(problem), state_basis(problem), problem.target
    data.require_endings(problem.gamma)
    basis = pair_basis(problem)

    def under_target(obs: Array, choice: Choice) -> Array:
        return basis(obs, on_logged_actions(choice, data, obs)[0])

    def terms(rows: Array) -> Terms:
        logged = basis.at_logged(rows)
        if (following := _following(problem, rows)) is None:
            return Terms(logged, None, data.rewards[rows, None])
        onward = following[1] * under_target(following[0], target.at_next[rows])
        return Terms(logged, onward, data.rewards[rows, None])

    equations = Equations(folds, basis.groups, terms)
    weights = equations.values(ridge := equations.ridge())
    q, errors = np.empty((2, len(data)))
    for fold, rows in folds.parts():
        own = terms(rows)
        q[rows], errors[rows] = own.features @ weights[fold, :, 0], own.errors(weights[fold])[:, 0]
    at_starts = folds.at_starts(weights, lambda rows: under_target(data.starts[rows], target.at_starts[rows]))
    return at_starts, q, errors, ridge[: states.size]


def _weights(problem: Problem, ratios: Array, ridge: Array | None) -> Array:
    """Over the steps by which history matters, the actions' own ratios are surer than a fitted one."""
    data = problem.data
    deepest = max((term.lag for term in data.observation_space.context.terms), default=0)
    if not data.lasting_cause and (data.pooled or not deepest):
        return np.asarray(_state_weights(problem, ratios, ridge) * ratios)
    logged = _state_weights(problem, np.ones(len(data)), ridge)
    if data.lasting_cause:  # A ratio of states would shift the hidden cause along with them.
        return np.asarray(logged * to_first_order(data, ratios))
    shift = _state_weights(problem, ratios, ridge) - logged
    earlier = 1 + Past(data).before(shift / np.maximum(logged, data.mass @ logged / 10), deepest)
    return np.asarray(logged * earlier * to_first_order(data, ratios, deepest))


def _state_weights(problem: Problem, ratios: Array, ridge: Array | None) -> Array:
    """Each row's state's expected discounted count under the target, over its mass. ``ratios`` are π/π_b."""
    data = problem.data
    if len(data) == data.episodes and data.terminated.all() and not data.starts_supplied:
        return divide(data.start_mass, data.mass)
    folds, basis = Folds(problem), state_basis(problem)
    if ridge is None:
        ridge = _state_equations(problem).ridge()
    start, states = _start(problem, data.starts, data.start_mass), np.empty(len(data))
    variance = max(data.mass @ ratios**2, NEGLIGIBLE)  # It is 0 if no logged action is the target's.
    weights = _state_equations(problem, ratios).weights(STIFFER * variance * ridge, start)
    for fold, rows in folds.parts():
        states[rows] = basis(data.obs[rows]) @ weights[fold]
    return states


def logging_value(problem: Problem, by_ratio: bool) -> Estimate:
    """The episodes' own returns, and the same score for what follows where they were cut off.

    ``by_ratio`` scores all of it in that way, so that it shares its errors with a target's estimate.
    """
    data, gamma = problem.data, problem.gamma
    remaining = ~data.terminated[data.last_rows] * gamma ** (data.steps[data.last_rows] + 1.0)
    # One walk's own return has no interval.
    by_ratio = by_ratio or problem.blocks.fixed_starts or data.own_weights is not None
    from_starts = not data.whole_episodes or (not data.complete and by_ratio)

    def make() -> Estimate:
        by_row = np.zeros(len(data))
        if from_starts:
            at_starts, by_row = _state_values(problem, data.starts, data.start_mass)
        else:
            at_starts = np.bincount(data.episode, gamma**data.steps * data.rewards)
        if not from_starts and data.start_mass @ remaining > NEGLIGIBLE_TAIL:
            ends = data.next_obs[data.last_rows]
            ends[remaining == 0] = data.obs[data.last_rows[remaining == 0]]
            tails, by_row = _state_values(problem, ends, data.start_mass * remaining)
            at_starts = at_starts + remaining * tails
        value = float(data.start_mass @ at_starts + by_row.sum())
        return Estimate(value, Scores.of(data, problem.blocks, at_starts, by_row))

    return problem.cache.once(("logging value", from_starts, *problem.key), make)


def _state_values(problem: Problem, states: Array, counts: Array) -> tuple[Array, Array]:
    """The logging policy's V at ``states``, and what each row adds to their total under ``counts``."""
    data, folds, basis = problem.data, Folds(problem), state_basis(problem)
    data.require_endings(problem.gamma)
    equations, start = _state_equations(problem), _start(problem, states, counts)
    values = equations.values(ridge := equations.ridge())
    weights, by_row = equations.weights(STIFFER * ridge, start), np.empty(len(data))
    for fold, rows in folds.parts():
        own = _state_terms(problem, rows)
        errors = data.mass[rows] * own.errors(values[fold])[:, 0] + _last_rewards(problem)[rows]
        by_row[rows] = (own.features @ weights[fold]) * errors
    return folds.at_starts(values, lambda rows: basis(states[rows])), by_row


def _state_equations(problem: Problem, emphasis: Array | None = None) -> Equations:
    groups = state_basis(problem).groups
    return Equations(Folds(problem), groups, lambda rows: _state_terms(problem, rows), emphasis)


def _state_terms(problem: Problem, rows: Array) -> Terms:
    basis, following = state_basis(problem), _following(problem, rows)
    onward = None if following is None else following[1] * basis(following[0])
    return Terms(basis(problem.data.obs[rows]), onward, problem.data.rewards[rows, None])


def _following(problem: Problem, rows: Array) -> tuple[Array, Array] | None:
    """The next states, and a column of their discounts. A terminal state need not be a valid one."""
    data, ended = problem.data, problem.data.terminated[rows]
    if not problem.gamma or ended.all():
        return None
    states = data.next_obs[rows]
    states[ended] = data.obs[rows[ended]]
    return states, (problem.gamma * ~ended[:, None]).astype(np.float32)


def _start(problem: Problem, states: Array, counts: Array) -> Array:
    basis = state_basis(problem)
    return np.asarray(sum(counts[part] @ basis(states[part]) for part in chunks(len(states), CHUNK)))
