"""Measures how far smoothing has drawn an estimate towards the log.

A fitted Q meets its Bellman equation on average over the pairs that it believes the target to visit.
Where it leaks, the target really goes elsewhere, and the logged residuals there sum to its error.
"""

from typing import NamedTuple

import numpy as np

from offline_rl.core.errors import InputError
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.uncertainty import Uncertainty, jackknife
from offline_rl.models.encoding import MOST_DIMENSIONS
from offline_rl.models.occupancy import Occupancy
from offline_rl.models.rollouts import Visits, roll_out, spread_starts
from offline_rl.models.sketch import Sketch

ROLLOUTS, VISITS, MOST_ROWS = 128, 4000, 200_000
UNCHECKED = "The target could not be rolled out, so the estimate was not checked for a leak towards the log."


class Leak(NamedTuple):
    value: float
    """The estimate with the residuals added."""
    noise: float
    """The half-width of what was added."""


def sketched_visits(problem: Problem) -> Visits | None:
    data, rng = problem.data, np.random.default_rng([problem.seed, 19])
    if data.observation_space.size > MOST_DIMENSIONS:
        return None
    sketch, starts = Sketch(data, problem.encoder, rng), data.starts[spread_starts(data, ROLLOUTS, rng)]
    try:
        return roll_out(sketch.step, problem.target.policy, data, starts, problem.gamma, rng, VISITS).visits
    except InputError:  # The policy may be defined on logged states only.
        return None


def measure_leak(problem: Problem, fitted: Fit, visits: Visits) -> Leak:
    assert fitted.residuals is not None
    data, rng = problem.data, np.random.default_rng([problem.seed, 23])
    occupancy = Occupancy.matched(data, problem.encoder, visits, MOST_ROWS, rng)
    sums, shares = occupancy.by_block(data, problem.blocks, fitted.residuals()[occupancy.rows])
    return Leak(fitted.estimate + float(sums.sum()), Uncertainty(jackknife(sums, shares)).half_width)
