import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import offline_rl
from offline_rl.data.spaces import Labels
from offline_rl.policies.table import TablePolicy
from tests.helpers import EXPECTED, LOGS, codes, constant, evaluate, on_vectors, seeds, task, vector_frame

BOUNDS = ("pointwise", "value")


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("solver", ["exact", pytest.param("gradient", marks=pytest.mark.long)])
def test_the_known_conservative_values(log, bound, solver):
    result = on_vectors(log, "cql_eval", algorithm__alpha=0.1, algorithm__bound=bound, solver=solver)
    wanted = EXPECTED[log]["conservative_value(alpha=0.1)"][bound]
    assert result.estimate == pytest.approx(wanted, abs=1e-6 if solver == "exact" else 0.01 * wanted)


@pytest.mark.long
@pytest.mark.parametrize("bound", BOUNDS)
def test_a_network_reaches_the_table_s_bound(bound):
    result = on_vectors("continuing", "cql_eval", algorithm__alpha=0.1, algorithm__bound=bound, model="mlp")
    bounds, plain = EXPECTED["continuing"]["conservative_value(alpha=0.1)"], EXPECTED["continuing"]["value"]
    # Much nearer to its bound than that is to the plain value, so a missing penalty fails.
    assert result.estimate == pytest.approx(bounds[bound], abs=0.25 * (plain - bounds["value"]))


def three_fits(frame, policy, alpha, gamma=0.9):
    quick = {"gamma": gamma, "interval.enabled": False}
    bounds = (
        evaluate(frame, policy, "cql_eval", algorithm__alpha=alpha, algorithm__bound=b, **quick)
        for b in BOUNDS
    )
    return (*bounds, evaluate(frame, policy, "mql", **quick))


@settings(max_examples=15)
@given(seeds)
def test_both_are_lower_bounds_and_the_value_bound_is_tighter(seed):
    rng = np.random.default_rng(seed)
    columns = {
        name: rng.integers(size, size=400) for name, size in (("state", 4), ("action", 3), ("next_state", 4))
    }
    frame = pd.DataFrame({"episode": np.arange(400) // 20, "reward": rng.normal(size=400), **columns})
    policy = TablePolicy("random", Labels.count(4), Labels.count(3), rng.dirichlet(np.ones(3), 4))
    pointwise, value, plain = three_fits(frame, policy, rng.uniform(0.01, 2))
    assert (pointwise.q < plain.q).all()
    assert pointwise.estimate < value.estimate < plain.estimate


def test_the_value_bound_is_not_pointwise():
    _, value, plain = three_fits(vector_frame("continuing"), constant(0.05, 0.95), 0.5, gamma=0.3)
    assert value.estimate < plain.estimate
    assert (value.q > plain.q).any()


def test_leaving_the_support_floors_q_and_warns():
    frame = pd.DataFrame(
        {"episode": 0, "state": [0] * 50, "action": [0, 2] * 25, "reward": [-1, 1] * 25, "next_state": 0}
    )
    result = evaluate(frame, constant(0.0, 1.0, 0.0), "cql_eval")
    assert result.estimate == pytest.approx(-10)
    assert "unsupported" in codes(result)


def test_mu_changes_the_penalty():
    frame = vector_frame("continuing")
    frequencies = pd.crosstab(frame.state, frame.action, normalize="index").stack().rename("probability")
    frequencies.to_csv("mu.csv")
    result = on_vectors("continuing", "cql_eval", algorithm__alpha=0.1, algorithm__mu="mu.csv")
    assert result.estimate == pytest.approx(EXPECTED["continuing"]["value"])

    behavior = offline_rl.load_policy("mu.csv")
    chosen = evaluate(frame, behavior, "cql_eval", algorithm__alpha="auto")
    assert chosen.settings["algorithm.bound"] == "pointwise"
    error = evaluate(frame, behavior, interval__refits=30).metrics["half_width"] / 2
    assert chosen.behavior_value - chosen.estimate == pytest.approx(1.645 * error, rel=0.25)


@pytest.mark.long
def test_the_automatic_alpha_holds_its_confidence_with_a_small_gap():
    gaps = []
    for seed in range(200):
        options = {"states": 10, "actions": 3, "seed": seed}
        pilot = task("random_mdp", episodes=200, **options)[0].transitions
        dataset, policy = task("random_mdp", episodes=200 * 20_000 // len(pilot), **options)
        chosen = {"algorithm.alpha": "auto", "algorithm.confidence": 0.99, "interval.enabled": False}
        result = evaluate(dataset, policy, "cql_eval", **chosen)
        gaps.append(1 - result.estimate / result.true_value)
    print(f"below the truth on {np.mean(np.array(gaps) > 0):.1%}, by a median of {np.median(gaps):.2%}")
    assert np.mean(np.array(gaps) > 0) >= 0.95
    assert np.median(gaps) <= 0.03
