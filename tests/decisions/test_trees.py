import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import offline_rl
from offline_rl import InputError, check_algorithm, load_dataset, load_policy
from offline_rl.models.trees import tree_graph
from tests.helpers import (
    SHOP_COLUMNS,
    best_offer,
    constant,
    drift_log,
    drift_value,
    evaluate,
    learn,
    shop_log,
    shop_value,
)

LOG, TODAY = shop_log(), shop_log(2000, seed=1)
SHOP = load_dataset(LOG, columns=SHOP_COLUMNS)


def offers(policy, table=TODAY):
    return np.array(policy.actions)[policy(table).argmax(axis=1)]


@pytest.mark.long
@pytest.mark.parametrize("name", ["fqi", "fqe", "doubly_robust"])
def test_they_pass_the_checks(name):
    assert "honours weights on vectors" in check_algorithm(name, {"model": "trees"})


@pytest.mark.parametrize(
    ("algorithm", "settings", "model"),
    [("auto", {}, "splines"), ("doubly_robust", {"model": "trees"}, "trees"), ("fqe", {}, "trees")],
)
def test_a_confounded_table_is_valued_without_propensities(algorithm, settings, model):
    result, truth = evaluate(SHOP, best_offer, algorithm, **settings), shop_value(LOG, best_offer(LOG))
    assert result.method.endswith(f"({model})")
    assert result.estimate == pytest.approx(truth, abs=0.07)
    assert result.interval[0] < truth < result.interval[1] < result.interval[0] + 0.3


class Blind(Ridge):
    def predict(self, points):
        return np.full(len(points), 0.0)


@pytest.mark.parametrize("steps", [1, 30])
def test_the_weights_correct_a_q_that_learned_nothing(steps):
    if steps == 1:
        log, target, truth = SHOP, best_offer, shop_value(LOG, best_offer(LOG))
    else:
        frame = drift_log(0.1, episodes=600).drop(columns="propensity")
        log, target, truth = load_dataset(frame.assign(reward=frame.obs_0)), constant(0.0, 1.0), 0.18 / 0.028
    plain, robust = (
        evaluate(log, target, name, model__regressor=Blind()) for name in ("fqe", "doubly_robust")
    )
    assert robust.method == "doubly_robust (Blind)"
    assert abs(robust.estimate - truth) < 0.25 * abs(plain.estimate - truth)


@pytest.mark.long
def test_many_steps_match_the_closed_form():
    log = drift_log(0.1, episodes=400)
    result, truth = evaluate(log, constant(0.3, 0.7), "fqe", model="trees"), drift_value(log, 0.1, 0.7)
    # Boosting shrinks what the target changes by about a tenth, which the correction restores.
    assert result.gain["estimate"] == pytest.approx(truth - result.behavior_value, rel=0.15)
    assert result.interval[0] < truth < result.interval[1]
    assert result.estimate + result.metrics["correction"] == pytest.approx(truth, abs=0.06)


@pytest.mark.parametrize(
    "regressor", [None, Ridge(), {"_target_": "sklearn.tree.DecisionTreeRegressor", "max_depth": 4}]
)
def test_fqi_finds_the_best_offers_and_saves_them_as_data(regressor):
    policy = learn(SHOP, "fqi", model__regressor=regressor).policy
    assert (offers(policy) == best_offer(TODAY)).mean() > 0.97
    offline_rl.save_policy(policy, "policy")
    assert offers(load_policy("policy"), TODAY[TODAY.columns[::-1]]).tolist() == offers(policy).tolist()


def test_the_policy_survives_a_change_in_scikit_learns_private_attributes(monkeypatch):
    assert not any("imitates" in note for note in learn(SHOP, "fqi").notes)
    monkeypatch.setattr(tree_graph, "_boosted", lambda *_: object().nodes)
    result = learn(SHOP, "fqi")
    assert any("imitates" in note for note in result.notes)
    assert (offers(result.policy) == best_offer(TODAY)).mean() > 0.97


def test_fqi_stays_on_the_actions_that_the_log_supports():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    bold = (x > 0) & (rng.random(4000) < 0.5)
    log = pd.DataFrame({"obs_0": x, "action": np.where(bold, "bold", "safe"), "reward": 1.0 * bold})
    assert offers(learn(log, "fqi").policy, np.array([[-0.5], [-0.1], [0.5]])).tolist() == [
        "safe",
        "safe",
        "bold",
    ]
    assert offers(learn(log, "fqi", algorithm__support=0).policy, np.array([[-0.5]])).tolist() == ["bold"]


def test_a_new_category_and_a_new_blank_have_their_stated_treatment():
    policy = learn(SHOP, "fqi").policy
    odd = pd.DataFrame(
        {"tier": ["platinum", None, "gold"], "age": [30, None, 30], "member": None, "since": None}
    )
    assert offers(policy, odd).tolist() == ["none", "gift", "gift"]


@pytest.mark.long
def test_a_rule_says_what_it_does_and_costs():
    short, enough = (learn(SHOP, "fqi", algorithm__depth=depth, valuation__enabled=True) for depth in (1, 2))
    assert short.rule["lines"] == ["If tier is not gold: none", "If tier is gold: gift"]
    low, high = short.rule["cost"]["interval"]
    assert 0 < low < 0.2 * 0.7 < high
    assert offers(enough.policy).tolist() == best_offer(TODAY).tolist()
    assert abs(enough.rule["cost"]["estimate"]) < 0.02


@pytest.mark.long
def test_renaming_reordering_and_an_unused_column_change_no_result():
    names = {"gold": "a", "silver": "z", "bronze": "m"}
    other = LOG.assign(tier=LOG.tier.map(names), note=LOG.index % 3)
    other = load_dataset(
        other[other.columns[::-1]], columns=SHOP_COLUMNS | {"obs": SHOP_COLUMNS["obs"][::-1]}
    )
    one, two = (learn(log, "fqi", valuation__enabled=True) for log in (SHOP, other))
    assert (one.estimate, one.gain, one.policy_value) == (two.estimate, two.gain, two.policy_value)
    assert evaluate(SHOP, constant(0.2, 0.8)).interval == evaluate(other, constant(0.2, 0.8)).interval


def test_a_target_may_be_a_pipeline_labels_or_a_named_frame():
    columns = make_column_transformer((OneHotEncoder(), ["tier"]), ("passthrough", ["age"]))
    pipeline = make_pipeline(columns, DecisionTreeClassifier()).fit(LOG[["age", "tier"]], best_offer(LOG))
    targets = [
        pipeline,
        load_policy(pipeline, output="probabilities"),
        lambda table: list(best_offer(table)),
        lambda table: pd.get_dummies(pd.Categorical(best_offer(table), ["none", "gift"])),
    ]
    estimates = [evaluate(SHOP, target, "doubly_robust").estimate for target in targets]
    assert estimates == [pytest.approx(shop_value(LOG, best_offer(LOG)), abs=0.05)] * 4
    assert np.ptp(estimates) == 0
    with pytest.raises(InputError, match=r"\['Gift'\].*\['gift', 'none'\]"):
        evaluate(SHOP, lambda table: ["Gift"] * len(table))


def test_a_frame_with_no_known_name_is_read_in_order():
    policy = learn(drift_log(0.1, episodes=20), "fqi").policy
    points = np.linspace(-2, 2, 9)[:, None]
    np.testing.assert_array_equal(policy(pd.DataFrame(points, columns=["x"])), policy(points))


def test_an_offer_that_a_category_never_got_is_named_and_not_answered():
    log = LOG[(LOG.tier != "bronze") | (LOG.offer == "none")]
    result = evaluate(load_dataset(log, columns=SHOP_COLUMNS), constant(1.0, 0.0), "auto")
    assert (result.verdict["code"], result.gain["interval"]) == ("cannot_answer", None)
    assert result.gaps[0]["where"] == "tier is bronze, action gift"
