import numpy as np
import pandas as pd
import pytest

from offline_rl import evaluate, learn, load_dataset, load_policy, save_policy
from tests.helpers import codes


def noise(seed=0, rows=6000):
    """No action matters, so every policy is worth 1."""
    rng = np.random.default_rng(seed)
    columns = {"state": rng.integers(100, size=rows), "action": rng.integers(3, size=rows)}
    return pd.DataFrame(columns | {"reward": 1 + rng.normal(size=rows)})


@pytest.fixture(scope="module")
def learned():
    return learn(load_dataset(noise()), "control_lp")


def test_on_its_own_log_a_policy_gets_its_cross_fitted_value(learned):
    assert learned.estimate > 1.15
    save_policy(learned.policy, "policy")
    noise().sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    log = load_dataset("shuffled.csv")
    result = evaluate(log, load_policy("policy"))
    assert result.estimate == learned.policy_value["estimate"] == pytest.approx(1, abs=0.06)
    assert result.method.endswith("cross-fitted")
    assert result.gain["interval"][0] < 0 < result.gain["interval"][1]
    assert evaluate(log, [learned.policy, load_policy("uniform", log)]).selection["winner"] is None


@pytest.mark.parametrize("asked", [{"gamma": 0.5}, {"algorithm": "dualdice"}])
def test_where_that_value_does_not_apply_there_is_no_interval(learned, asked):
    result = evaluate(load_dataset(noise()), learned.policy, **asked)
    assert (codes(result), result.interval, result.gain["interval"]) == ({"flattered"}, None, None)


def test_a_policy_that_was_never_valued_is_refused():
    log = load_dataset(noise())
    policy = learn(log, "optidice", settings={"valuation.enabled": False}).policy
    for each in (policy, policy.as_greedy()):
        assert evaluate(log, each).verdict["code"] == "cannot_answer"


def test_another_log_a_clone_and_a_log_without_luck_are_valued_as_usual(learned):
    fresh = evaluate(load_dataset(noise(1)), learned.policy)
    assert (fresh.method, fresh.verdict["code"]) == ("dualdice (table)", "reliable")
    certain = noise().assign(reward=lambda frame: 5 + frame.action)
    for frame, algorithm in ((noise(), "bc"), (certain, "control_lp")):
        log = load_dataset(frame)
        policy = learn(log, algorithm, settings={"valuation.enabled": False}).policy
        assert evaluate(log, policy).verdict["code"] == "reliable"
