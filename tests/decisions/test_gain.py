import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from experiments.decisions import open_bandit
from offline_rl import InputError, load_dataset, load_policy
from tests.helpers import (
    SHOP_COLUMNS,
    best_offer,
    constant,
    evaluate,
    gift_effect,
    learn,
    shop_log,
    shop_value,
    vector_frame,
)

LOG = shop_log()


@pytest.mark.parametrize("vectors", [False, True])
def test_noise_that_both_policies_share_leaves_the_gain(vectors):
    rng = np.random.default_rng(0)
    kind, action = rng.integers(2, size=(2, 2000))
    state = {"obs_0": kind + rng.normal(0, 0.01, 2000)} if vectors else {"state": kind}
    log = pd.DataFrame({**state, "action": action, "reward": 100 * kind + action + rng.normal(0, 0.1, 2000)})
    result = evaluate(log, constant(0.0, 1.0), "auto")
    low, high = result.gain["interval"]
    assert result.gain["estimate"] == pytest.approx(result.estimate - result.behavior_value)
    assert low < 0.5 < high
    assert high - low < np.ptp(result.interval) / 3


def test_a_learner_gains_nothing_from_luck():
    rng = np.random.default_rng(0)
    state, action = rng.integers(40, size=3000), rng.integers(5, size=3000)
    log = pd.DataFrame({"state": state, "action": action, "reward": rng.normal(size=3000)})
    for result in (learn(log, "fqi", valuation__enabled=True), learn(log, "fqi", holdout=0.5)):
        low, high = result.gain["interval"]
        assert low < 0 < high
        assert result.metrics["predicted_value"] - result.behavior_value > high
        assert "may be no change" in result.summary


def test_outcomes_and_subgroups_in_one_run():
    log = LOG.assign(gifts=1.0 * (LOG.offer == "gift"), shop=np.where(LOG.member, "town", "web"))
    dataset = load_dataset(log, columns=SHOP_COLUMNS | {"outcomes": ["gifts"]})
    for algorithm in ("doubly_robust", "dualdice"):
        result = evaluate(dataset, best_offer, algorithm, report__by=["tier", "shop"])
        (gifts,) = result.outcomes
        assert gifts["estimate"] == pytest.approx((best_offer(log) == "gift").mean(), abs=0.01)
        assert gifts["behavior_value"] == pytest.approx(log.gifts.mean())
        assert [row["group"] for row in result.subgroups[:3]] == ["silver", "gold", "bronze"]
        for row in result.subgroups:
            own = log[log[row["column"]] == row["group"]]
            truth = shop_value(own, best_offer(own)) - shop_value(own, own.offer)
            assert (row["episodes"], row["gain"]["estimate"]) == (len(own), pytest.approx(truth, abs=0.1))
    with pytest.raises(InputError, match=r"no column tire.*report\.by"):
        evaluate(dataset, best_offer, report__by="tire")


def confounded_log(strength, steps):
    """A hidden coin pays 2, and tilts the odds of treating by ``strength``. Treating adds 0.1."""
    tilted = strength / (1 + strength)
    shares = {(1, 1): tilted, (1, 0): 1 - tilted, (0, 1): 1 - tilted, (0, 0): tilted}
    rows = [
        {"episode": f"{state}{coin}{action}", "state": state, "next_state": state + 1, "action": action}
        | {"reward": 2 * coin + 0.1 * action, "terminated": state == steps - 1, "count": 1000 * share}
        for state in range(steps)
        for (coin, action), share in shares.items()
    ]
    Path("starts.csv").write_text("state\n0\n")
    return load_dataset(pd.DataFrame(rows), columns={"weight": "count"}, starts="starts.csv")


@pytest.mark.parametrize("strength", [1.5, 3])
def test_the_bound_holds_at_the_true_strength_and_is_the_plain_value_at_one(strength):
    log, truth = confounded_log(strength, 3), 3 * 1.1

    def lowest(given):
        return evaluate(log, constant(0.0, 1.0), gamma=1, sensitivity__strength=given).sensitivity[
            "value_bounds"
        ][0]

    plain = evaluate(log, constant(0.0, 1.0), gamma=1, sensitivity__enabled=True)
    assert lowest(1) == pytest.approx(plain.estimate)
    assert lowest(0.9 * strength) > truth == pytest.approx(lowest(strength))
    assert lowest(plain.sensitivity["erased_at"]) == pytest.approx(plain.behavior_value, abs=0.01)


def test_the_bound_is_the_fixed_point_of_the_robust_backup():
    frame, values = vector_frame("continuing"), np.zeros(4)
    for _ in range(60):
        q = np.zeros((4, 2))
        for (state, action), rows in frame.groupby(["state", "action"]):
            outcomes = np.sort(np.repeat((rows.reward + 0.7 * values[rows.next_state]).to_numpy(), 3))
            share = len(rows) / (frame.state == state).sum()
            kept = share + (1 - share) / 2
            q[state, action] = kept * outcomes.mean() + (1 - kept) * outcomes[: len(rows)].mean()
        values = q @ [0.3, 0.7]
    found = evaluate(frame, constant(0.3, 0.7), gamma=0.7, sensitivity__strength=2).sensitivity
    assert found["value_bounds"][0] == pytest.approx(values[frame[frame.step == 0].state].mean())


def test_on_vectors_the_bound_is_near_the_true_value_too():
    rng = np.random.default_rng(0)
    x, coin = rng.normal(size=8000), rng.random(8000) < 0.5
    action = rng.random(8000) < np.where(coin, 0.75, 0.25)
    log = pd.DataFrame({"obs_0": x, "action": 1 * action, "reward": x + 2 * coin + 0.1 * action})
    for algorithm, model in (("doubly_robust", "trees"), ("dualdice", "features")):
        result = evaluate(log, constant(0.0, 1.0), algorithm, model=model, sensitivity__strength=3)
        assert result.estimate > 1.5
        assert 0.9 < result.sensitivity["value_bounds"][0] < 1.15


def test_a_learners_page_opens_with_the_sentence(client):
    log = LOG.assign(tier=LOG.tier.replace("gold", "<b>gold"))
    settings = {"report.by": "tier"}
    result = offline_rl.learn(load_dataset(log, columns=SHOP_COLUMNS), "fqi", settings=settings, output="run")
    truth = np.maximum(gift_effect(LOG), 0).mean() - ((LOG.offer == "gift") * gift_effect(LOG)).mean()
    assert result.gain["interval"][0] < truth < result.gain["interval"][1]
    page = Path("run/report.html").read_text()
    first = re.sub(r"<[^>]+>", "", page.partition("<body>")[2]).strip().splitlines()[0]
    assert first == result.summary == repr(result).splitlines()[0]
    assert re.fullmatch(
        r"For one decision, the policy that fqi learned has a gain of \+0\.\d+ .* reliable\.", first
    )
    assert "<b>" not in page + result._repr_html_()
    assert "tier is &lt;b&gt;gold" in page
    assert "tier: silver" in page
    mix = {row["action"]: row for row in result.changes["mix"]}["gift"]
    assert (mix["logged"], mix["policy"]) == pytest.approx((0.5, 0.44), abs=0.03)
    assert client.get_run(result.mlflow_run_id).data.metrics["gain"] == result.gain["estimate"]
    assert evaluate(load_dataset(log, columns=SHOP_COLUMNS), load_policy("run"), "fqe").gain["estimate"] > 0.5


@pytest.mark.long
def test_importance_sampling_on_the_open_bandit_sample_matches_a_direct_calculation(public_data, monkeypatch):
    monkeypatch.setenv("OFFLINE_RL_DATA", str(public_data))
    found = [open_bandit.estimate("bts", label).estimate for label in list(open_bandit.ESTIMATORS)[:2]]
    assert found == pytest.approx(open_bandit.directly("bts"))
    assert found == pytest.approx([0.0074376, 0.002373], rel=1e-4)
