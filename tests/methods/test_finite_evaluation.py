from itertools import product

import numpy as np
import pandas as pd
import pytest

import offline_rl
from tests.helpers import (
    DIVERGENCES,
    EXPECTED,
    LOGS,
    codes,
    constant,
    evaluate,
    expected_rows,
    on_vectors,
    task,
    vector_frame,
    vector_policy,
    with_frequencies,
)

WITH_Q = ("q_lp", "d_lp", "lagrangian", "fqe", "mql")
EXACT_ROUTES = [
    *((algorithm, None) for algorithm in (*WITH_Q, "mwl")),
    *product(("dualdice", "bestdice", "fenchel"), DIVERGENCES),
    *product(("gendice", "gradientdice"), ("chi2", "power")),
]
GREEDY = offline_rl.load_policy(constant(0.0, 1.0))


def with_divergence(name):
    return {"divergence": name} if name else {}


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize(("algorithm", "divergence"), EXACT_ROUTES)
def test_exact_routes_give_the_known_answers(log, algorithm, divergence):
    result = on_vectors(log, algorithm, interval__enabled=False, **with_divergence(divergence))
    assert result.estimate == pytest.approx(EXPECTED[log]["value"], abs=1e-6)
    assert result.warnings == []
    if algorithm in WITH_Q:
        assert result.q == pytest.approx(expected_rows(log, "q"), abs=1e-6)
    if algorithm in ("fqe", "mql"):
        assert result.ratios is None
    else:
        assert result.ratios == pytest.approx(expected_rows(log, "ratio"), abs=1e-6)
        assert result.ratios.mean() == pytest.approx(EXPECTED[log]["mean_ratio"], abs=1e-6)


@pytest.mark.parametrize(("algorithm", "divergence"), EXACT_ROUTES)
def test_a_deterministic_target_gives_zero_ratios(algorithm, divergence):
    frame = vector_frame("episodic")
    if divergence == "reverse_kl":
        with pytest.raises(offline_rl.InputError, match="infinite"):
            evaluate(frame, GREEDY, algorithm, divergence=divergence)
        return
    wanted = evaluate(frame, GREEDY, "mql", interval__enabled=False)
    result = evaluate(frame, GREEDY, algorithm, interval__enabled=False, **with_divergence(divergence))
    assert result.estimate == pytest.approx(wanted.estimate, abs=1e-6)
    if algorithm in WITH_Q:
        assert result.q == pytest.approx(wanted.q, abs=1e-6)
    if result.ratios is not None:
        assert result.ratios[frame.action == 0] == pytest.approx(0, abs=1e-6)


GRADIENT_ROUTES = [
    *((name, None) for name in ("lagrangian", "gendice", "gradientdice", "mwl", "mql", "fqe")),
    ("dualdice", "chi2"),
    ("dualdice", "hellinger"),
    ("bestdice", "kl"),
    ("bestdice", "power"),
    ("fenchel", "soft_chi2"),
    ("fenchel", "reverse_kl"),
]


@pytest.mark.long
@pytest.mark.parametrize(("algorithm", "divergence"), GRADIENT_ROUTES)
def test_gradient_routes_come_within_one_percent(algorithm, divergence):
    log = LOGS[GRADIENT_ROUTES.index((algorithm, divergence)) % 2]
    result = on_vectors(log, algorithm, solver="gradient", **with_divergence(divergence))
    assert result.estimate == pytest.approx(EXPECTED[log]["value"], rel=0.01)
    assert result.warnings == []


@pytest.mark.parametrize("log", LOGS)
def test_mirror_prox_finds_both_players(log):
    result = on_vectors(log, "lagrangian", solver="mirror_prox")
    assert list(result.read_outs.values()) == pytest.approx([EXPECTED[log]["value"]] * 3, rel=1e-4)


def test_a_run_cut_short_says_so():
    assert "not_converged" in codes(on_vectors("continuing", "dualdice", solver="gradient", solver__steps=7))


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("algorithm", ["state_ratio", "doubly_robust"])
def test_estimators_with_frequencies_as_propensities(log, algorithm):
    result = evaluate(with_frequencies(vector_frame(log)), vector_policy(log), algorithm)
    if algorithm == "state_ratio":
        assert result.estimate == pytest.approx(EXPECTED[log]["value"], abs=1e-6)
        assert result.ratios == pytest.approx(expected_rows(log, "ratio"), abs=1e-6)
        return
    frame, q = with_frequencies(vector_frame(log)), np.array(EXPECTED[log]["q[state][action]"])
    values = (vector_policy(log).probabilities * q).sum(axis=1)
    following = values[frame.next_state.clip(upper=3)] * (1 - frame.terminated)
    residuals = frame.reward + 0.9 * following - expected_rows(log, "q")
    wanted = EXPECTED[log]["value"] + by_the_book(frame.assign(reward=residuals), True, True)
    assert result.estimate == pytest.approx(wanted, abs=1e-6)


def by_the_book(frame, per_decision, weighted):
    """Importance sampling on episodes padded to one length."""
    ratios = vector_policy().probabilities[frame.state, frame.action] / frame.propensity
    padded = frame.assign(ratio=ratios).pivot(index="episode", columns="step")
    weights, rewards = (padded.ratio.fillna(1).to_numpy().cumprod(axis=1), padded.reward.fillna(0).to_numpy())
    weights = weights if per_decision else weights[:, -1:]
    weights = weights / (weights.sum(axis=0) if weighted else len(weights))
    return (weights * rewards * 0.9 ** np.arange(rewards.shape[1])).sum()


@pytest.mark.parametrize(("per_decision", "weighted"), list(product([True, False], repeat=2)))
def test_each_importance_sampler_matches_its_formula(per_decision, weighted):
    frame = with_frequencies(vector_frame("episodic"))
    switches = {"algorithm.per_decision": per_decision, "algorithm.weighted": weighted}
    result = evaluate(frame, vector_policy(), "importance_sampling", **switches)
    assert result.estimate == pytest.approx(by_the_book(frame, per_decision, weighted))


def test_an_unseen_pair_acts_like_its_state_s_rarest_action():
    frame = pd.DataFrame({"state": 0, "action": [0] * 99 + [2], "reward": [1.0] * 99 + [0.0]})
    result = evaluate(frame, constant(0.5, 0.5, 0.0))
    assert result.estimate == pytest.approx(0.5, abs=1e-5)
    assert result.metrics["unsupported_share"] == pytest.approx(0.5)


def test_an_unseen_state_restarts_from_the_log():
    frame = pd.DataFrame({"episode": [0], "state": "a", "action": 0, "reward": 1, "next_state": "b"})
    result = evaluate(frame, constant(1.0))
    assert result.estimate == pytest.approx(10)
    assert result.metrics["unsupported_share"] == pytest.approx(0.9)


@pytest.mark.parametrize("algorithm", ["dualdice", "fqe", "q_lp", "d_lp", "mwl", "fenchel"])
def test_gamma_one_counts_visits(algorithm):
    frame = pd.DataFrame({"state": [0, 1, 2, 0], "action": 0, "reward": 1, "terminated": [0, 0, 1, 1]})
    result = evaluate(frame, constant(1.0), algorithm, gamma=1)
    assert (result.estimate, result.estimate_per_step) == (pytest.approx(2), None)
    with pytest.raises(offline_rl.InputError, match="terminate"):
        evaluate(vector_frame("continuing"), vector_policy(), algorithm, gamma=1)


def test_on_taxi_the_ratios_beat_the_baselines():
    errors = {name: [] for name in ("dualdice", "state_ratio", "importance_sampling", "average")}
    for seed in range(3):
        dataset, policy = task("taxi", seed=seed)
        for name in list(errors)[:3]:
            result = evaluate(dataset, policy, name, gamma=0.995, interval__enabled=False)
            errors[name].append(result.estimate - result.true_value)
        errors["average"].append(dataset.transitions.rewards.mean() * 200 - result.true_value)
    rmse = {name: np.sqrt(np.mean(np.square(values))) for name, values in errors.items()}
    assert rmse["dualdice"] < rmse["average"] / 3
    assert rmse["state_ratio"] < rmse["importance_sampling"]
