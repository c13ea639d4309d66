"""Rollouts in learned dynamics against closed forms, and the leak that they are there to catch."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from offline_rl import Problem, load_dataset, load_policy
from offline_rl.config.composing import compose
from offline_rl.models.dynamics import simulated
from offline_rl.models.dynamics.objective import REUSED
from offline_rl.models.dynamics.rollouts import Step
from tests.helpers import codes, constant, drift_log, drift_value, evaluate

RIGHTWARD = constant(0.1, 0.9)


@pytest.mark.long
@pytest.mark.parametrize("noise", [0, 0.2])
def test_the_value_of_a_linear_system_with_and_without_noise(noise):
    """The noise costs 0.8 here, so rolling out the mean would miss."""
    log = drift_log(noise)
    result, wanted = evaluate(log, RIGHTWARD, "model_based"), drift_value(log, noise, 0.9)
    assert result.estimate == pytest.approx(wanted, abs=0.25 if noise else 0.03)
    assert result.interval[0] < wanted < result.interval[1]
    assert result.metrics["random_steps"] == bool(noise)
    assert result.method == "model_based (mlp)"


@pytest.mark.long
def test_it_learns_where_episodes_end():
    """Each step pays 1, and action 1 ends the episode with chance 0.3."""
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=8000), rng.integers(2, size=8000)
    rows = {"obs_0": x, "action": action, "reward": 1.0, "next_obs_0": -x, "episode": range(8000)}
    log = pd.DataFrame(rows).assign(terminated=rng.random(8000) < 0.3 * action)
    result = evaluate(log, constant(0, 1), "model_based")
    assert result.estimate == pytest.approx(1 / (1 - 0.9 * 0.7), rel=0.08)


@pytest.mark.long
def test_one_fit_serves_later_runs_and_a_damaged_one_is_made_again():
    log = drift_log(0, episodes=30)
    first, second = (evaluate(log, RIGHTWARD, "model_based") for _ in range(2))
    assert (REUSED in first.notes, REUSED in second.notes) == (False, True)
    assert second.estimate == first.estimate
    assert REUSED not in evaluate(log.assign(reward=log.reward + 1), RIGHTWARD, "model_based").notes

    for file in Path(".offline_rl/dynamics").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    again = evaluate(log, RIGHTWARD, "model_based")
    assert (REUSED in again.notes, again.estimate) == (False, first.estimate)


@pytest.mark.long
def test_a_target_that_runs_off_the_log_is_not_vouched_for():
    rng = np.random.default_rng(0)
    x, action = rng.uniform(-1, 1, 3000), rng.uniform(-0.2, 0.2, 3000)
    rows = {"obs_0": x, "action_0": action, "reward": np.sin(2 * x), "next_obs_0": x + action}
    log = pd.DataFrame(rows).assign(episode=range(3000), terminated=0)
    result = evaluate(log, lambda obs: np.full((len(obs), 1), 0.15), "auto", gamma=0.95)
    assert result.verdict["code"] in ("cannot_answer", "uncertain")
    assert "extrapolated" in codes(result)


@pytest.mark.long
def test_the_logged_rewards_are_no_limit_beyond_the_logged_states():
    """The reward is the position. The log ends at 1, and the target walks on to 1.4."""
    rng = np.random.default_rng(0)
    x, action = rng.uniform(-1, 1, 3000), rng.uniform(-0.5, 0.5, 3000)
    x[::2] = rng.uniform(0.9, 1, 1500)
    rows = {"obs_0": x, "action_0": action, "reward": x, "next_obs_0": x + action / 4}
    log = pd.DataFrame(rows).assign(episode=range(3000), terminated=0)
    result = evaluate(log, lambda obs: np.clip(1.4 - obs, -0.5, 0.5), "model_based", gamma=0.98)
    wanted = 0.0
    for step in range(500):
        wanted, x = wanted + 0.98**step * x.mean(), x + np.clip(1.4 - x, -0.5, 0.5) / 4
    assert wanted > 1 / (1 - 0.98)
    assert result.interval[0] < wanted < result.interval[1]
    assert {"out_of_range", "extrapolated"} <= set(codes(result))


def test_rollouts_that_run_away_are_contained():
    """Beyond 1 a state doubles at each step. Contained, the rest stand in for it, and earn 0."""
    log = load_dataset(drift_log(0, episodes=30))
    problem = Problem.of(
        compose({"algorithm": "model_based", "gamma": 0.9}), log.transitions, load_policy(RIGHTWARD)
    )

    def step(obs, actions, rng):
        following = np.where(obs > 1, 2 * obs, np.where(rng.random(obs.shape) < 0.1, 2.0, 0.0))
        return Step(following, 1.0 * (obs[:, 0] > 1.9), np.zeros(len(obs)))

    model = SimpleNamespace(step=step, outcomes=SimpleNamespace(outside=lambda obs: obs[:, 0] - 1))
    assert simulated._contained(problem, model, 400, np.random.default_rng(0)) == pytest.approx(0, abs=0.2)


def test_smoothing_where_the_log_only_passes_through_is_reported():
    """The log's speed is 1 or −1. The target stops, which the log never did between them."""
    rng = np.random.default_rng(0)
    speed, push = rng.choice([-1.0, 1.0], 4000) + rng.normal(0, 0.05, 4000), rng.uniform(-1, 1, 4000)
    rows = {"obs_0": speed, "action_0": push, "reward": speed**2, "next_obs_0": speed + 0.1 * push}
    log = pd.DataFrame(rows).assign(episode=range(4000), terminated=0)
    stopping, cruising = (
        evaluate(log, target, model="neighbors", gamma=0.95)
        for target in (lambda v: (-5 * v).clip(-1, 1), lambda v: (5 * (np.sign(v) - v)).clip(-1, 1))
    )
    assert stopping.metrics["strayed_share"] > 0.5
    assert codes(stopping) & {"leak", "unsupported"}
    assert (cruising.estimate, codes(cruising)) == (pytest.approx(20, rel=0.05), set())
