"""The benchmark's protocol: reward transforms, the judging environment, reference scores and curves."""

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl.tasks.reference_scores import d4rl_reference
from offline_rl.tasks.truth import Environment
from tests.helpers import evaluate, learn, vector_frame, vector_policy

QUICK = {"solver.steps": 20, "truth.episodes": 4}


def pendulum(**options):
    return offline_rl.load_dataset("pendulum", episodes=4, horizon=30, store=False, **options)


@pytest.mark.parametrize("name", ["continuing", "episodic"])
@pytest.mark.parametrize("keys", [{"scale": 5}, {"scale": 0.5, "shift": -3}, {"return_range": 1000}])
def test_a_transform_trains_as_the_changed_log_would_and_reports_in_the_log_s_units(name, keys):
    log = vector_frame(name)
    returns = log.groupby("episode").reward.sum()
    scale = keys.get("scale") or keys["return_range"] / np.ptp(returns)
    changed = learn(
        log.assign(reward=scale * log.reward + keys.get("shift", 0)), "optidice", algorithm__alpha=2
    )
    result = learn(log, "optidice", algorithm__alpha=2, **{f"reward.{key}": v for key, v in keys.items()})
    states = np.unique(log.state)
    assert result.policy(states) == pytest.approx(changed.policy(states), abs=1e-5)
    assert result.estimate == pytest.approx(evaluate(log, result.policy).estimate, rel=1e-5)


def test_an_estimator_takes_no_transform():
    with pytest.raises(offline_rl.InvalidCombination, match=r"reward\.scale has no effect"):
        evaluate(vector_frame("episodic"), vector_policy(), reward__scale=2)


def test_any_dataset_takes_an_environment_and_reference_scores():
    weightless = pendulum(
        env="Pendulum-v1", env_kwargs={"g": 0.0}, time_limit=20, reference_scores=[-300, 100]
    )
    usual, other = (learn(log, "bc", **QUICK).metrics for log in (pendulum(time_limit=20), weightless))
    assert other["return_greedy"] != usual["return_greedy"]
    assert other["normalized_score"] == pytest.approx((other["return_greedy"] + 300) / 4)
    assert "normalized_score" not in usual


def test_the_pen_is_scored_over_the_100_steps_that_its_references_are_for():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(50, 45))).add_prefix("obs_").assign(reward=0.0)
    frame = frame.join(pd.DataFrame(rng.uniform(-1, 1, (50, 24))).add_prefix("action_"))

    def scores(**options):
        log = offline_rl.load_dataset(frame, env="AdroitHandPen-v1", **options)
        return Environment(log, 2).scores(offline_rl.load_policy(lambda obs: np.zeros((len(obs), 24))))

    whole, short = scores(), scores(time_limit=100)
    assert whole["return"] != short["return"]
    assert whole["normalized_score"] == pytest.approx(100 * (short["return"] - 96.2628) / 2980.57, abs=1e-3)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "high"),
    [
        ("Hopper-v5", {}, 3234.3),
        ("Hopper-v5", {"healthy_reward": 0}, None),
        ("AdroitHandDoor-v1", {"reward_type": "sparse"}, None),
        ("AntMaze_Large_Diverse_GR-v4", {"continuing_task": False, "reward_type": "sparse"}, 1),
        ("AntMaze_UMaze-v4", {}, None),
        ("Pendulum-v1", {}, None),
    ],
)
def test_d4rl_s_references_go_only_with_its_rewards(env_id, kwargs, high):
    reference = d4rl_reference(env_id, kwargs)
    assert (reference and reference.high) == high


def test_a_kitchen_that_cannot_be_built_is_refused_before_training(monkeypatch):
    def broken(*_, **__):
        raise AssertionError

    monkeypatch.setattr("gymnasium.make", broken)
    log = offline_rl.load_dataset(vector_frame("episodic"), env="FrankaKitchen-v1")
    with pytest.raises(offline_rl.InputError, match="kitchen cannot be built"):
        learn(log, "bc")


@pytest.mark.long
def test_returns_are_measured_after_every_so_many_updates_and_the_best_is_kept(client):
    log = pendulum(time_limit=20, reference_scores=[-300, 100])
    settings = {"solver.steps": 230, "truth.episodes": 4, "truth.every": 70, "valuation.enabled": False}
    result = offline_rl.learn(log, "bc", settings=settings, output="run")
    curve = {m.step: m.value for m in client.get_metric_history(result.mlflow_run_id, "normalized_score")}
    assert sorted(curve) == [70, 140, 210, 230]
    assert result.metrics["normalized_score"] == curve[230]
    assert (
        result.metrics["best_normalized_score"] == max(curve.values()) == curve[result.metrics["best_update"]]
    )
    unrecorded = offline_rl.learn(log, "bc", settings=settings)
    assert unrecorded.metrics["best_return"] == result.metrics["best_return"]
