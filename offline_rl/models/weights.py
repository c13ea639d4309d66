"""Importance weights of logged actions, and their products along each episode."""

from collections.abc import Iterator

import numpy as np

from offline_rl.arrays import Array, divide
from offline_rl.data.history import Past
from offline_rl.data.transitions import Transitions
from offline_rl.errors import MORE_DATA, InvalidCombination, Warning
from offline_rl.problem import Problem
from offline_rl.thresholds import FEWEST_EFFECTIVE, NEGLIGIBLE

REACH = 10
"""The steps over which an action is followed to first order. Q alone answers for later effects."""

LOG_LIMIT = 300.0
"""Log-weights are kept within this, so that neither weights nor their squares overflow."""


def action_weights(problem: Problem) -> Array:
    """π/π_b of each logged action."""
    name = problem.spec.algorithm.name
    if problem.data.propensities is None:
        raise InvalidCombination(
            f"algorithm={name} needs the logging policy's propensity of each action, and this "
            "log has none. algorithm=auto and algorithm=dualdice work without, and on vectors so does "
            "algorithm=doubly_robust with model=splines."
        )
    if problem.target.likelihood is None:
        raise InvalidCombination(
            f"algorithm={name} needs the target's density: an object with sample and log_prob. "
            "algorithm=dualdice and algorithm=fqe work without."
        )
    return np.asarray(problem.target.likelihood / problem.data.propensities)


def step_weights(problem: Problem, per_decision: bool, weighted: bool, ratios: Array) -> Array:
    """What each row's reward counts for: discount, episode weight and importance weight."""
    data = problem.data
    if not data.whole_episodes:
        raise InvalidCombination(
            f"algorithm={problem.spec.algorithm.name} follows whole episodes from their starts, so it cannot "
            "use dataset.starts, pooled stages, or a log with rows missing."
        )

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


def effective_episodes(problem: Problem, weights: Array) -> float:
    """The effective sample size at each step, averaged harmonically by that step's weight."""
    steps = problem.data.steps
    totals, squares = np.bincount(steps, weights), np.bincount(steps, weights**2)
    alive = np.bincount(steps, problem.data.start_mass[problem.data.episode])
    importance = alive * problem.gamma ** np.arange(len(totals))
    return float(importance.sum() / (importance @ np.where(totals > 0, divide(squares, totals**2), 1)))


def warnings_of(problem: Problem, cut_off: float, episodes: float) -> Iterator[Warning]:
    if cut_off > NEGLIGIBLE:
        yield Warning(
            "truncated",
            f"Episodes are truncated with {cut_off:.1%} of the discounted weight still to come, "
            "which importance sampling leaves out. Use algorithm=doubly_robust or dualdice.",
        )
    if episodes < min(FEWEST_EFFECTIVE, problem.data.episodes / 4):
        message = f"The estimate rests on the equivalent of {episodes:.1f} episodes. {MORE_DATA}"
        yield Warning("low_effective_sample", message)


def to_first_order(data: Transitions, ratios: Array, depth: int = REACH) -> Array:
    """The product of π/π_b along an episode, less the terms in which two earlier steps meet.

    Like the product it needs no Markov state, and its variance grows only with the number of steps.
    """
    return np.asarray(ratios * (1 + Past(data).total_before(ratios - 1, depth)))
