import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, InvalidCombination, load_dataset, load_policy
from tests.helpers import constant, evaluate, learn, orchard_log, task, vector_frame, vector_policy

LOG, VECTORS = orchard_log(), orchard_log(vectors=True)
BEST = 2.0
"""Plant twice, and then wait: −1.5 − 0.5 + 2 + 2."""


def early(observations, stage):
    return np.where(stage < 2, "plant", "wait")


def by_induction(frame, policy, gamma, horizon):
    chances, values = policy(np.arange(4)), np.zeros(4)
    for _ in range(horizon):
        backup = frame.reward + gamma * (1 - frame.terminated) * values[frame.next_state]
        values = (
            (backup.groupby([frame.state, frame.action]).mean().unstack() * chances).sum(axis=1).to_numpy()
        )
    return values[frame[frame.step == 0].state].mean()


@pytest.mark.parametrize(
    ("name", "gamma", "horizon"), [("episodic", 1, 3), ("continuing", 1, 500), ("continuing", 0.9, 5)]
)
def test_alike_stages_are_pooled_exactly(name, gamma, horizon):
    frame, policy = vector_frame(name), vector_policy(name)
    result = evaluate(frame, policy, gamma=gamma, horizon=horizon)
    assert result.estimate == pytest.approx(by_induction(frame, policy, gamma, horizon))
    assert result.transitions == len(frame)


def test_stages_that_differ_are_kept_apart():
    log = LOG.assign(reward=LOG.reward + 10 * (LOG.step == 4) * (LOG.action == "wait"))
    result = evaluate(log, early, gamma=1, horizon=4)
    assert (result.estimate, result.warnings) == (pytest.approx(BEST + 10), [])
    assert result.behavior_value == pytest.approx(log.reward.sum() / 400)


@pytest.mark.parametrize(
    "algorithm",
    [
        *("auto", "dualdice", "bestdice", "gendice", "gradientdice", "lagrangian", "fenchel", "mwl", "mql"),
        *("fqe", "q_lp", "d_lp", "model_based", "state_ratio", "importance_sampling", "doubly_robust"),
    ],
)
def test_every_estimator_counts_only_the_horizon(algorithm):
    assert evaluate(LOG, early, algorithm, 1, horizon=4).estimate == pytest.approx(BEST, abs=1e-4)
    assert evaluate(LOG, early, algorithm, 0.5, horizon=2).estimate == pytest.approx(-1.75, abs=1e-4)


def test_a_bound_stays_below_without_a_discount():
    assert BEST - 1 < evaluate(LOG, early, "cql_eval", 1, horizon=4).estimate < BEST


@pytest.mark.parametrize(
    ("algorithm", "model"),
    [
        ("auto", "auto"),
        ("dualdice", "features"),
        ("fqe", "trees"),
        ("doubly_robust", "trees"),
        ("fqe", "mlp"),
        ("model_based", "mlp"),
    ],
)
def test_on_vectors(algorithm, model):
    steps = {"solver.steps": 400} if model == "mlp" else {}
    result = evaluate(VECTORS, early, algorithm, 1, horizon=4, model=model, **steps)
    assert result.estimate == pytest.approx(BEST, abs=0.15)


@pytest.mark.parametrize(
    ("algorithm", "log", "settings"),
    [
        *((name, LOG, {}) for name in ("fqi", "control_lp")),
        *((name, LOG, {"algorithm.alpha": 0.001}) for name in ("optidice", "algaedice", "cql")),
        ("fqi", VECTORS, {}),
        ("cql", VECTORS, {"solver.steps": 1000, "algorithm.alpha": 0.1}),
    ],
)
def test_a_learned_policy_depends_on_the_stage(algorithm, log, settings):
    offline_rl.save_policy(learn(log, algorithm, 1, horizon=4, **settings).policy, "policy")
    today = pd.DataFrame({"state" if log is LOG else "obs_0": [0, 1, 0, 1, 1], "step": [1, 2, 4, 3, 4]})
    assert load_policy("policy")(today).argmax(axis=1).tolist() == [0, 0, 1, 1, 1]
    with pytest.raises(InputError, match="Set horizon=4"):
        evaluate(log, load_policy("policy"))


def test_a_staged_table_is_written_and_read_back(client):
    offline_rl.learn(load_dataset(LOG), "fqi", gamma=1, horizon=4, output="run")
    assert evaluate(LOG, load_policy("run/policy.csv"), gamma=1, horizon=4).estimate == pytest.approx(BEST)


@pytest.mark.parametrize(
    ("name", "options", "error"), [("gridworld", {}, 0.03), ("cartpole", {"episodes": 100}, 0.05)]
)
def test_the_true_value_stops_at_the_horizon_too(name, options, error):
    result = evaluate(*task(name, **options), gamma=1, horizon=20)
    assert result.estimate == pytest.approx(result.true_value, rel=error)
    assert result.true_value <= 20


def test_a_horizon_past_the_log_cannot_keep_stages_apart():
    with pytest.raises(InvalidCombination, match="reach horizon=9"):
        evaluate(LOG, constant(0.5, 0.5), horizon=9, dataset__stationary=False)


def test_a_rule_can_name_the_stage():
    result = learn(LOG, "fqi", 1, horizon=4, algorithm__depth=1)
    assert result.rule["lines"] == ["If step ≤ 2: plant", "If step > 2: wait"]


@pytest.mark.long
def test_the_gain_allows_for_a_logging_value_that_rests_on_a_model():
    result = evaluate(orchard_log(100, vectors=True), constant(0.5, 0.5), "auto", 1, horizon=8)
    assert result.gain["interval"][0] < 0 < result.gain["interval"][1]


@pytest.mark.parametrize("horizon", [0, -1])
def test_a_horizon_of_no_steps_is_refused(horizon):
    log = load_dataset(LOG)
    with pytest.raises(InputError, match="horizon"):
        offline_rl.evaluate(log, load_policy("uniform", log), horizon=horizon)
    with pytest.raises(InputError, match="horizon"):
        offline_rl.learn(log, "fqi", horizon=horizon)
