"""A target's value in a dynamics ensemble, with the error that held-out episodes and the members show."""

from dataclasses import replace

import numpy as np

from offline_rl.core.arrays import Array, divide, subsample
from offline_rl.data.blocks import FIXED
from offline_rl.mdp.chain import per_step
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.uncertainty import Uncertainty, jackknife
from offline_rl.models.dynamics import Dynamics
from offline_rl.models.kernel_regression import KernelRegression
from offline_rl.models.occupancy import Occupancy
from offline_rl.models.rollouts import Visits, roll_out, rollout_length, spread_starts

SIMULATED_STEPS = 400_000
FEWEST_ROLLOUTS, MOST_ROLLOUTS = 200, 40_000
VISITS, WEIGHTED_ROWS = 10_000, 40_000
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
    occupancy = Occupancy.of(data, problem.encoder, rollouts.visits, WEIGHTED_ROWS, rng)
    errors = _held_out_errors(problem, dynamics, rollouts.visits, occupancy.rows, rng)
    sums, shares = occupancy.by_block(data, problem.blocks, errors)
    correction, by_block = float(sums.sum()), jackknife(sums, shares)
    ratios = np.zeros(len(data))
    ratios[occupancy.rows] = per_step(problem.gamma) * divide(occupancy.weights, data.mass[occupancy.rows])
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
        "x_mass": float(occupancy.weights.sum()) / rollouts.visits.duration,
        "x_duration": rollouts.visits.duration,
    }
    deviations = _by_start(problem, starts, rollouts.returns, rng)
    return replace(
        record,
        estimate=value + corrected * correction,
        measures=record.measures | measures,
        uncertainty=Uncertainty(deviations),
        visits=rollouts.visits,
        ratios=ratios,
        reports_ratios=False,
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
    problem: Problem, dynamics: Dynamics, visits: Visits, rows: Array, rng: np.random.Generator
) -> Array:
    """What each logged step is worth, less what a member that never saw it expected it to be worth.

    By the simulation lemma, their sum along the target's path is the model's error in value.
    """
    data, encode = problem.data, problem.encoder.states
    predicted, ended = dynamics.step_held_out(rows, rng), data.terminated[rows]
    errors: Array = data.rewards[rows] - predicted.reward
    if data.terminated.all():
        return errors
    real, returns = data.next_obs[rows], visits.returns
    real[ended] = data.obs[rows][ended]
    value = KernelRegression(encode(visits.obs), returns, rng)
    real, imagined = (
        value(encode(s)).clip(returns.min(), returns.max()) for s in (real, predicted.following)
    )
    return np.asarray(errors + problem.gamma * (~ended * real - (1 - predicted.ending) * imagined))


def _by_start(problem: Problem, starts: Array, returns: Array, rng: np.random.Generator) -> Array:
    """The jackknife deviations of the rollouts' mean. Starts in no block leave only the rollouts' noise."""
    count, blocks = problem.blocks.count, problem.blocks.starts[starts]
    blocks = np.where(blocks == FIXED, rng.integers(count, size=len(starts)), blocks)
    return jackknife(*(np.bincount(blocks, each, count) / len(starts) for each in (returns, None)))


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
