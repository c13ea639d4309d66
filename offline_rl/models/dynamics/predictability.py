"""A quick measure of how random a log's steps are."""

from dataclasses import replace

import numpy as np

from offline_rl.arrays import subsample
from offline_rl.data.encoding import MOST_DIMENSIONS
from offline_rl.data.spaces import Labels
from offline_rl.errors import Warning
from offline_rl.objectives.kernels import KernelRegression
from offline_rl.problem import Fit, Problem
from offline_rl.routes import has_mixed_columns
from offline_rl.thresholds import MAX_UNEXPLAINED_VARIANCE

FEWEST_ROWS, MOST_ROWS = 100, 10_000
DETERMINISM = "This Fenchel form presumes deterministic dynamics."


def unpredictable_share(problem: Problem) -> float | None:
    """What a regression on (s, a) misses of the next state, by column. None if it cannot be told.

    It is measured against the geometric mean of the change's variance and the state's. By the first alone
    a slow drift would look random, and by the second a slow random walk would look deterministic.
    """
    return problem.cache.once(("unpredictable", problem.data.digest), lambda: _measured(problem))


def has_predictable_steps(problem: Problem) -> bool:
    """Whether the log is one of control. Mixed columns hold counters, which would pass for laws of motion."""
    share = None if has_mixed_columns(problem.data) else unpredictable_share(problem)
    return share is not None and share <= MAX_UNEXPLAINED_VARIANCE


def _measured(problem: Problem) -> float | None:
    data, encoder, rng = problem.data, problem.encoder, np.random.default_rng(0)
    rows = np.flatnonzero(~data.terminated & data.fully_known)
    rows = rng.permutation(rows[subsample(len(rows), MOST_ROWS, rng)])
    if len(rows) < FEWEST_ROWS or data.action_space.size > MOST_DIMENSIONS:
        return None
    following, space = data.next_obs[rows], data.observation_space
    if data.stages and not isinstance(space, Labels):  # The stage's own step says nothing.
        following[:, -1] = data.obs[rows, -1]
    pairs, following = encoder.pairs(data.obs[rows], data.actions[rows]), encoder.states(following)
    change, split = following - pairs[:, : following.shape[1]], 3 * len(rows) // 4
    sizes = np.sqrt((change**2).mean(axis=0, dtype=float)) * following.std(axis=0, dtype=float)
    missed = change[split:] - KernelRegression(pairs[:split], change[:split], rng)(pairs[split:])
    moving = sizes > 1e-5
    return float(np.mean((missed**2).mean(axis=0)[moving] / sizes[moving])) if moving.any() else None


def presuming_determinism(problem: Problem, fit: Fit) -> Fit:
    share = unpredictable_share(problem) or 0.0
    warning = Warning(
        "random_transitions",
        f"This objective presumes deterministic dynamics and is biased otherwise, but {share:.0%} of the "
        "next state looks random. Use algorithm=dualdice, or algaedice with algorithm.form=saddle.",
    )
    return replace(
        fit,
        measures=fit.measures | {"unpredictable_share": share},
        notes=(*fit.notes, DETERMINISM),
        warnings=(*fit.warnings, warning) if share > MAX_UNEXPLAINED_VARIANCE else fit.warnings,
    )
