"""``model=splines``, and ``auto``'s choice of it."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import offline_rl
from experiments.stochastic.tasks import Task
from offline_rl.models.splines import evaluation
from tests.helpers import constant, drift_log, drift_value, evaluate


def confounded(rows=6000, seed=0):
    """The ill are treated oftener, and do worse. Treating everyone is worth 1 − E[x²] = 0."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    treated = rng.random(rows) < 0.1 + 0.8 * special.expit(2 * x[:, 0] ** 2 - 2)
    reward = treated - x[:, 0] ** 2 + rng.normal(0, 0.5, rows)
    return pd.DataFrame(x).add_prefix("obs_").assign(action=treated.astype(int), reward=reward)


def doses(rows=6000, seed=0):
    """The best dose is x, and the log gives half of it. The best policy is worth 2."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, rows)
    dose = x / 2 + rng.normal(0, 0.5, rows)
    return pd.DataFrame(
        {"obs_0": x, "action_0": dose, "reward": 2 - (dose - x) ** 2 + rng.normal(0, 0.2, rows)}
    )


DRIFT = drift_log(0.3, episodes=1500, steps=10).drop(columns="propensity")
CASES = {
    "confounded": (confounded(), constant(0, 1), 0.0, 0.06),
    "doses": (doses(), lambda obs: obs, 2.0, 0.03),
    "no horizon": (DRIFT, constant(0.3, 0.7), drift_value(DRIFT, 0.3, 0.7), 0.25),
}


@pytest.mark.parametrize("case", CASES)
def test_auto_finds_the_value_by_the_doubly_robust_score(case):
    log, target, truth, widest = CASES[case]
    result = offline_rl.evaluate(offline_rl.load_dataset(log), target, gamma=0.9)
    assert result.method == "doubly_robust (splines)"
    assert result.interval[0] < truth < result.interval[1] < result.interval[0] + 2 * widest
    assert abs(result.behavior_value - truth) > 2 * widest


@pytest.mark.parametrize("case", CASES)
def test_the_weights_alone_find_it_too(case, monkeypatch):
    fitted_q = evaluation._fitted_q

    def nothing(problem):
        at_starts, q, _, ridge = fitted_q(problem)
        return 0 * at_starts, 0 * q, problem.data.rewards, ridge

    monkeypatch.setattr(evaluation, "_fitted_q", nothing)
    log, target, truth, _ = CASES[case]
    result = evaluate(log, target, "doubly_robust")
    assert abs(result.estimate - truth) < 0.3 * abs(result.behavior_value - truth)


def test_deterministic_control_goes_to_the_model_whose_bias_is_told_apart():
    result = evaluate(drift_log(0, episodes=40), constant(0.3, 0.7), "auto")
    measures = result.metrics
    assert result.method == "model_based (mlp)"
    assert measures["half_width"] >= np.hypot(measures["sampling_half_width"], measures["bias_bound"]) - 1e-9
    assert "bias may reach" in result.verdict["message"]


def test_a_policy_that_cannot_be_rolled_out_is_valued_on_the_log():
    log = drift_log(0, episodes=40)
    known = {*log.obs_0, *log.next_obs_0}

    def lookup(obs):
        return np.array([[0.3, 0.7] if x in known else [np.nan] * 2 for x in obs[:, 0]])

    result = evaluate(log, lookup, "auto")
    assert result.method.startswith("dualdice")
    assert result.estimate == pytest.approx(drift_value(log, 0, 0.7), abs=0.05)


def test_the_seed_hardly_moves_the_interval():
    log = offline_rl.load_dataset(confounded(1500))
    results = [offline_rl.evaluate(log, constant(0, 1), seed=seed) for seed in range(5)]
    widths = [result.metrics["half_width"] for result in results]
    assert np.ptp(widths) < 0.1 * np.median(widths)


@pytest.mark.long
def test_very_many_actions_are_valued():
    rng = np.random.default_rng(0)
    action = rng.integers(600, size=6000)
    log = pd.DataFrame({"obs_0": rng.normal(size=6000), "action": action})
    even = np.where(np.arange(600) % 2, 0, 1 / 300)
    result = evaluate(log.assign(reward=log.obs_0 + 1 - action % 2), constant(*even), "auto")
    assert result.interval[0] < 1 < result.interval[1] < 1.2


@pytest.mark.long
def test_intervals_hold_on_generated_tasks():
    tasks, held = [task for seed in range(500, 540) if (task := Task(seed, 2000)).covered], []
    for task in tasks:
        log = offline_rl.load_dataset(task.log())
        result = offline_rl.evaluate(log, task.target(), gamma=task.gamma, horizon=task.horizon)
        if result.interval:
            pairs = zip((result.interval, result.gain["interval"]), task.truth.values(), strict=True)
            held.append([low <= truth <= high for (low, high), truth in pairs])
    assert len(held) >= 0.85 * len(tasks)
    assert (np.mean(held, axis=0) >= 0.85).all()  # At 95%, fewer come once in a hundred.


@pytest.mark.long
def test_a_confounder_with_many_categories_is_adjusted_for():
    """Half of 300 shops are rich and mostly treat. Treatment does nothing."""
    rng = np.random.default_rng(0)
    shop = rng.integers(300, size=15_000)
    treated = rng.random(15_000) < np.where(shop % 2, 0.8, 0.2)
    frame = pd.DataFrame({"shop": [f"s{n}" for n in shop], "action": treated.astype(int)})
    frame["reward"] = 1 + shop % 2 + rng.normal(0, 0.3, 15_000)
    log = offline_rl.load_dataset(frame, columns={"obs": ["shop"]}, categories=["shop"])
    low, high = evaluate(log, constant(0, 1), "auto").gain["interval"]
    assert -0.03 < low < 0 < high < 0.03


def test_the_gain_on_a_few_long_episodes_uses_all_their_rows():
    log = drift_log(0.3, episodes=12, steps=1000)
    low, high = evaluate(log, constant(0.3, 0.7), "auto").gain["interval"]
    assert low < drift_value(log, 0.3, 0.7) - drift_value(log, 0.3, 0.5) < high < low + 1.2


def test_a_target_that_takes_no_logged_action_gets_no_answer():
    log = drift_log(1.0, episodes=12, steps=8)
    log = log.assign(action=1 * (log.obs_0 > 0)).drop(columns="propensity")
    assert evaluate(log, lambda obs: 1 * (obs[:, 0] <= 0), "auto").verdict["code"] == "cannot_answer"
