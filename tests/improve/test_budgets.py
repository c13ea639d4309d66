import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import offline_rl
from offline_rl import InputError, InvalidCombination, load_dataset, load_result
from tests.helpers import evaluate, learn

STATES, ACTIONS, GAMMA = 5, 3, 0.9


def machines(rows=6000):
    rng = np.random.default_rng(0)
    state, action = rng.integers(STATES, size=rows), rng.integers(ACTIONS, size=rows)
    following = (state + action * rng.integers(2, size=rows) - rng.integers(2, size=rows)).clip(0, STATES - 1)
    columns = {
        "state": state,
        "action": action,
        "next_state": following,
        "reward": state + rng.normal(size=rows),
    }
    spent = {"cost": action**2 + rng.random(rows), "wear": 1.0 * (action == 1)}
    return pd.DataFrame(columns | spent).assign(episode=range(rows), step=0, terminated=0)


def program(log, **limits):
    """The value, and each budget's multiplier."""
    pairs = log.groupby(["state", "action"])
    moves = pd.crosstab([log.state, log.action], log.next_state, normalize="index").to_numpy()
    found = optimize.linprog(
        -pairs.reward.mean(),
        [pairs[name].mean() for name in limits],
        list(limits.values()),
        (np.repeat(np.eye(STATES), ACTIONS, axis=0) - GAMMA * moves).T,
        log.state.value_counts(normalize=True).sort_index(),
    )
    return -found.fun, -found.ineqlin.marginals


def within(log, algorithm, gamma=GAMMA, settings=None, **limits):
    dataset = load_dataset(log, columns={"outcomes": list(limits)})
    return learn(dataset, algorithm, gamma, **{f"budget.{k}": v for k, v in limits.items()}, **settings or {})


@pytest.mark.parametrize("algorithm", ["control_lp", "fqi", "improve"])
@pytest.mark.parametrize("limit", [7, 14, 500])
def test_on_a_table_it_is_the_linear_programs_answer(algorithm, limit):
    named = {"algorithm.candidates": ["fqi"]} if algorithm == "improve" else {}
    result, (value, (price,)) = (
        within(machines(), algorithm, settings=named, cost=limit),
        program(machines(), cost=limit),
    )
    assert result.estimate == pytest.approx(value, rel=1e-7)
    assert result.budgets[0]["multiplier"] == pytest.approx(price, abs=1e-5)
    assert result.budgets[0]["cost"] == pytest.approx(limit) or (
        not price and result.budgets[0]["cost"] < limit
    )


@pytest.mark.long
def test_two_budgets():
    result, (value, prices) = (
        within(machines(), "fqi", cost=12, wear=1.5),
        program(machines(), cost=12, wear=1.5),
    )
    assert prices.all()
    assert result.estimate == pytest.approx(value, rel=1e-5)
    assert [row["cost"] for row in result.budgets] == pytest.approx([12, 1.5], rel=1e-4)


def test_optidice_spends_the_budget_and_nears_the_program_as_alpha_falls():
    best, log = program(machines(), cost=10)[0], machines()
    loose, tight = (within(log, "optidice", settings={"algorithm.alpha": a}, cost=10) for a in (1, 0.003))
    assert loose.estimate < tight.estimate == pytest.approx(best, rel=0.005)
    spent = evaluate(log.assign(reward=log.cost), loose.policy)
    assert spent.estimate == pytest.approx(10, rel=1e-4)


def coupons(effect, rows=4000):
    rng = np.random.default_rng(0)
    x, sent = rng.random(rows), rng.integers(2, size=rows)
    reward = x + sent * effect(x) + rng.normal(0, 0.3, rows)
    return pd.DataFrame({"obs_0": x, "action": sent, "reward": reward, "cost": 2.0 * sent})


@pytest.mark.long
@pytest.mark.parametrize("model", ["trees", "splines"])
def test_the_budget_goes_to_those_who_gain_most_and_the_policy_is_saved(model):
    result = within(coupons(lambda x: 1 + 2 * x), "fqi", settings={"model": model}, cost=0.6)
    offline_rl.save_policy(result.policy, "policy")
    offline_rl.export_onnx(result.policy, "policy.onnx")
    x = np.linspace(0, 1, 1000)
    sent = offline_rl.load_policy("policy")(x[:, None])[:, 1]
    assert sent.mean() == pytest.approx(0.3, abs=0.015)
    assert sent[x > 0.7].mean() > 0.85
    assert result.budgets[0]["multiplier"] == pytest.approx(2.4 / 2, abs=0.15)


def test_where_all_gain_alike_some_are_drawn():
    log = coupons(lambda x: 1).assign(obs_0=1.0)
    policy = within(log, "fqi", settings={"model": "trees"}, cost=0.6).policy
    assert policy(np.ones((1, 1)))[0, 1] == pytest.approx(0.3, abs=0.01)


@pytest.mark.long
def test_a_continuous_action_within_a_budget():
    rng = np.random.default_rng(0)
    x, dose = rng.uniform(1, 2, 2000), rng.uniform(0, 2, 2000)
    reward = 2 * x * dose - dose**2 + rng.normal(0, 0.2, 2000)
    result = within(
        pd.DataFrame({"obs_0": x, "action_0": dose, "reward": reward, "cost": dose}), "fqi", cost=1
    )
    assert result.policy(np.array([[1.2], [1.8]]))[:, 0] == pytest.approx([0.7, 1.3], abs=0.08)
    assert result.budgets[0]["multiplier"] == pytest.approx(1, abs=0.2)


def test_what_cannot_be_met_or_meant_is_refused():
    with pytest.raises(InputError, match=r"No policy was found within budget.cost=1\..*is 4.9|5.0"):
        within(machines(), "fqi", cost=1)
    with pytest.raises(InputError, match=r"budget.price names no outcome"):
        learn(machines(), "fqi", budget__price=3)
    with pytest.raises(InvalidCombination, match=r"budget.cost has no effect"):
        evaluate(machines(), lambda states: np.zeros(len(states), int), budget__cost=3)


@pytest.mark.long
def test_the_command_maps_the_column_and_draws_gain_against_budget(cli, tmp_path):
    machines().to_csv("log.csv", index=False)
    ran = cli(
        "algorithm=improve",
        "dataset=file",
        "dataset.path=log.csv",
        "gamma=0.9",
        "+budget.cost=10",
        "hydra.run.dir=run",
    )
    assert "of a budget of 10 for cost. One more unit would gain about" in " ".join(ran.out.split())
    result = load_result("run")
    assert result.outcomes[0]["estimate"] == pytest.approx(10, rel=0.05)
    assert result.decision["code"] == "adopt"
    assert "exceeds the budget" in result.summary
    gains = [point["gain"] for point in result.budgets[0]["frontier"]]
    assert len(gains) > 3 and gains == sorted(gains)
    assert 'alt="Gain against budget"' in (tmp_path / "run/report.html").read_text()


def test_the_gains_at_other_budgets_are_not_flattered():
    """The action does nothing, so each true gain is 0. On its own log the free policy gains about 0.2."""
    rng, rows = np.random.default_rng(0), 6000
    action = rng.integers(3, size=rows)
    frame = pd.DataFrame({"state": rng.integers(100, size=rows), "action": action, "cost": 1.0 * action})
    frame = frame.assign(reward=rng.normal(size=rows), episode=range(rows), terminated=True)
    log = load_dataset(frame, columns={"outcomes": ["cost"]})
    result = offline_rl.learn(log, "control_lp", settings={"budget.cost": 0.7})
    assert max(point["gain"] for point in result.budgets[0]["frontier"]) < 0.07
