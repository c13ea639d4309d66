"""A target's value in a dynamics ensemble, with the error that held-out episodes and the members show."""

from dataclasses import replace

import numpy as np

from offline_rl.core.arrays import Array, divide, subsample
from offline_rl.data.blocks import FIXED
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.uncertainty import Uncertainty
from offline_rl.models.dynamics import Dynamics
from offline_rl.models.encoding import Encoder
from offline_rl.models.occupancy import Occupancy
from offline_rl.models.rollouts import Rollouts, Visits, roll_out, rollout_length, spread_starts

SIMULATED_STEPS = 400_000
FEWEST_ROLLOUTS, MOST_ROLLOUTS = 200, 40_000
VISITS = 10_000
BEYOND = 0.02
"""A state this far past the logged range, as a share of that range, has left the log."""


def fit_simulated(problem: Problem, dynamics: Dynamics, record: Fit, corrected: bool) -> Fit:
    data, rng = problem.data, np.random.default_rng([problem.seed, 17])
    length = min(rollout_length(data, problem.gamma), 8 * data.horizon(problem.gamma))
    count = int(np.clip(SIMULATED_STEPS / length, FEWEST_ROLLOUTS, MOST_ROLLOUTS))
    starts = spread_starts(data, count, rng)
    rollouts = roll_out(
        dynamics.step, problem.target.policy, data, data.starts[starts], problem.gamma, rng, VISITS
    )
    problem.observer.advance(1, 2)
    value, (members, chance) = float(rollouts.returns.mean()), _members(problem, dynamics, count, rng)
    occupancy = Occupancy(data, Encoder(data), rollouts.visits, rng)
    errors = _held_out_errors(problem, dynamics, rollouts, occupancy, rng)
    correction, by_block = float(errors.sum()), _by_block(problem, occupancy.rows, errors)
    measures = {
        "rollout_value": value,
        "heldout_error": correction,
        "member_spread": float(np.sqrt(max(members.var(ddof=1) - chance, 0))),
        "unsupported_share": rollouts.unlogged,
        "unfinished_share": rollouts.unfinished if problem.gamma == 1 else 0.0,
        **_novelty(problem, dynamics, rollouts.visits, rng),
        "x_corr_se": float(np.linalg.norm(by_block)),
        "x_members": float(members.mean()),
        "x_chance": float(np.sqrt(chance)),
        "x_ess": float(occupancy.weights.sum() ** 2 / (occupancy.weights**2).sum()),
        "x_mass": float(occupancy.weights.sum()),
        "x_duration": rollouts.duration,
    }
    deviations = _by_start(problem, starts, rollouts.returns, rng)
    return replace(
        record,
        estimate=value + corrected * correction,
        measures=record.measures | measures,
        uncertainty=Uncertainty(deviations),
        visits=rollouts.visits,
    )


def _members(
    problem: Problem, dynamics: Dynamics, count: int, rng: np.random.Generator
) -> tuple[Array, float]:
    """Each member's own value from the same starts, and the variance that chance alone gives those."""
    data = problem.data
    starts = data.starts[spread_starts(data, count // dynamics.members, rng)]
    everyone = np.concatenate([starts] * dynamics.members)
    returns = roll_out(dynamics.step_apart, problem.target.policy, data, everyone, problem.gamma, rng).returns
    returns = returns.reshape(dynamics.members, -1)
    return returns.mean(axis=1), float((returns - returns.mean(axis=0)).var(axis=1).sum()) / (
        (dynamics.members - 1) * len(starts)
    )


def _held_out_errors(
    problem: Problem, dynamics: Dynamics, rollouts: Rollouts, occupancy: Occupancy, rng: np.random.Generator
) -> Array:
    """Each sampled row's part of the model's error in value, by the simulation lemma."""
    data, rows = problem.data, occupancy.rows
    predicted, ended = dynamics.step_held_out(rows, rng), data.terminated[rows]
    errors = data.rewards[rows] - predicted.reward
    if not data.terminated.all():
        real = data.next_obs[rows]
        real[ended] = data.obs[rows][ended]
        real, imagined = occupancy.values(real, predicted.following)
        errors += problem.gamma * (~ended * real - (1 - predicted.ending) * imagined)
    return np.asarray(rollouts.duration * occupancy.weights * errors)


def _by_block(problem: Problem, rows: Array, parts: Array) -> Array:
    """The jackknife deviations of a sum over rows."""
    blocks, mass = problem.blocks, problem.data.mass[rows]
    shares = np.bincount(blocks.rows[rows], mass / mass.sum(), blocks.count)
    return _jackknife(np.bincount(blocks.rows[rows], parts, blocks.count), shares)


def _by_start(problem: Problem, starts: Array, returns: Array, rng: np.random.Generator) -> Array:
    """The jackknife deviations of the rollouts' mean. Starts in no block leave only the rollouts' noise."""
    count, blocks = problem.blocks.count, problem.blocks.starts[starts]
    blocks = np.where(blocks == FIXED, rng.integers(count, size=len(starts)), blocks)
    return _jackknife(*(np.bincount(blocks, each, count) / len(starts) for each in (returns, None)))


def _jackknife(sums: Array, shares: Array) -> Array:
    left_out = np.where(shares < 1, divide(sums.sum() - sums, 1 - shares), sums.sum())
    return np.asarray(np.sqrt(1 - 1 / len(sums)) * (left_out - left_out.mean()))


def _novelty(
    problem: Problem, dynamics: Dynamics, visits: Visits, rng: np.random.Generator
) -> dict[str, float]:
    """How much less the members agree where the target goes than on the log."""
    rows = subsample(len(problem.data), VISITS, rng)
    logged = dynamics.disagreement(problem.data.obs[rows], problem.data.actions[rows])
    visited = dynamics.disagreement(visits.obs, visits.actions)
    return {
        "disagreement_ratio": float(visited.mean() / max(logged.mean(), 1e-30)),
        "x_median_ratio": float(np.median(visited) / max(np.median(logged), 1e-30)),
        "x_novel": float((visited > np.quantile(logged, 0.99)).mean()),
        "x_abs": float(visited.mean()),
        "outside_share": float((dynamics.outcomes.outside(visits.obs) > BEYOND).mean()),
    }
