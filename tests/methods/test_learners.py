import numpy as np
import pandas as pd
import pytest

import offline_rl
from tests.helpers import DIVERGENCES, EXPECTED, codes, drift_log, evaluate, learn, task, vector_frame

LOG = vector_frame("continuing")
TABLE_LEARNERS = ("control_lp", "algaedice", "optidice", "lagrangian_pg", "cql", "bc")


def steps_if_needed(algorithm, steps):
    return {"solver.steps": steps} if algorithm in ("lagrangian_pg", "cql") else {}


@pytest.mark.parametrize("algorithm", ["algaedice", "optidice"])
@pytest.mark.parametrize("divergence", ["kl", "chi2"])
@pytest.mark.parametrize(
    ("solver", "tolerance"), [("exact", 1e-6), pytest.param("gradient", 1e-3, marks=pytest.mark.long)]
)
def test_the_known_regularised_optimum(algorithm, divergence, solver, tolerance):
    wanted = EXPECTED["continuing"][f"regularized_per_step(alpha=0.5, {divergence})"]
    result = learn(LOG, algorithm, divergence=divergence, solver=solver, algorithm__alpha=0.5)
    assert result.metrics["objective"] == pytest.approx(wanted["best"], abs=tolerance)
    assert result.policy(np.arange(4)) == pytest.approx(np.array(wanted["best_policy"]), abs=2 * tolerance)
    assert result.estimate == pytest.approx(evaluate(LOG, result.policy).estimate)


@pytest.mark.long
def test_the_saddle_form_has_the_same_optimum():
    result = learn(LOG, "algaedice", solver="gradient", algorithm__alpha=0.5, algorithm__form="saddle")
    wanted = EXPECTED["continuing"]["regularized_per_step(alpha=0.5, chi2)"]["best"]
    assert result.metrics["objective"] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.long
@pytest.mark.parametrize("divergence", ["chi2", "kl"])
def test_the_saddle_form_finds_the_optimum_with_networks(divergence):
    wanted = EXPECTED["continuing"][f"regularized_per_step(alpha=0.5, {divergence})"]["best_policy"]
    settings = {"divergence": divergence, "algorithm.alpha": 0.5, "algorithm.form": "saddle"}
    result = learn(LOG, "algaedice", model="mlp", solver__steps=3000, **settings)
    assert result.policy(np.arange(4)) == pytest.approx(np.array(wanted), abs=0.05)


@pytest.mark.long
def test_lagrangian_pg_finds_the_optimum_with_networks():
    result = learn(LOG, "lagrangian_pg", model="mlp", solver__steps=3000)
    assert result.estimate == pytest.approx(learn(LOG, "control_lp").estimate, rel=1e-3)


def best_deterministic(gamma, score):
    choices = (np.eye(2)[[number >> state & 1 for state in range(4)]] for number in range(16))
    quick = {"gamma": gamma, "interval.enabled": False}
    return max(score(evaluate(LOG, lambda states, rows=rows: rows[states], **quick)) for rows in choices)


@pytest.mark.parametrize(
    ("algorithm", "settings", "tolerance"),
    [
        ("control_lp", {}, 1e-8),
        ("control_lp", {"solver": "mirror_prox"}, 1e-4),
        ("lagrangian_pg", {}, 0.01),
        ("cql", {"algorithm.alpha": 0}, 0.01),
    ],
)
def test_unregularised_learners_reach_the_empirical_optimum(algorithm, settings, tolerance):
    best = best_deterministic(0.9, lambda result: result.estimate)
    assert learn(LOG, algorithm, **settings).estimate == pytest.approx(best, rel=tolerance)


@pytest.mark.parametrize("solver", ["exact", "mirror_prox"])
def test_the_average_criterion_is_the_limit_of_the_discounted_one(solver):
    result = learn(LOG, "control_lp", solver=solver, algorithm__criterion="average")
    best = best_deterministic(1 - 1e-6, lambda found: found.estimate_per_step)
    assert result.metrics["objective"] == pytest.approx(best, abs=1e-4)


@pytest.mark.long
def test_tabular_cql_reaches_its_fixed_point():
    """Q = BQ − α(softmax(Q)/π_β − 1), found here by damped iteration."""
    counts = (
        pd.crosstab([LOG.state, LOG.action], LOG.next_state, normalize="index").to_numpy().reshape(4, 2, 4)
    )
    reward = LOG.groupby(["state", "action"]).reward.mean().to_numpy().reshape(4, 2)
    behavior, q = pd.crosstab(LOG.state, LOG.action, normalize="index").to_numpy(), np.zeros((4, 2))
    for _ in range(3000):
        mu = np.exp(q) / np.exp(q).sum(axis=1, keepdims=True)
        q += 0.2 * (reward + 0.9 * counts @ q.max(axis=1) - 0.5 * (mu / behavior - 1) - q)
    wanted = q.max(axis=1)[LOG[LOG.step == 0].state].mean()
    assert learn(
        LOG, "cql", algorithm__alpha=0.5, algorithm__temperature=1, algorithm__backup="optimal"
    ).estimate == pytest.approx(wanted, rel=1e-3)


def test_cloning_a_table_gives_the_action_frequencies():
    wanted = pd.crosstab(LOG.state, LOG.action, normalize="index").to_numpy()
    assert learn(LOG, "bc").policy(np.arange(4)) == pytest.approx(wanted)
    cloned = learn(LOG, "bc", model="mlp", solver__steps=500).policy(np.arange(4))
    assert cloned == pytest.approx(wanted, abs=0.03)


@pytest.mark.parametrize("algorithm", TABLE_LEARNERS[:-1])
def test_no_policy_gains_from_what_the_log_lacks(algorithm):
    """Action 1 leads to a state in which nothing was logged, and action 2 is logged only elsewhere."""
    rows = [("a", 0, -1.0, "a"), ("a", 1, -0.9, "unknown"), ("b", 2, -5.0, "a")] * 30
    frame = pd.DataFrame(rows, columns=["state", "action", "reward", "next_state"]).assign(
        episode=np.arange(90) // 3
    )
    result = learn(frame, algorithm, **steps_if_needed(algorithm, 1500))
    chances = result.policy(np.array(["a"], dtype=object))[0]
    assert chances[2] == 0
    assert chances[0] > 0.95
    # CQL pays α (π/π_b − 1) = α at every step.
    penalty = result.settings["algorithm.alpha"] if algorithm == "cql" else 0
    assert result.estimate == pytest.approx(-10 * (1 + penalty), rel=0.01)


@pytest.mark.parametrize("algorithm", ["algaedice", "optidice", "lagrangian_pg"])
def test_four_rooms_from_a_random_walk(algorithm):
    assert learn(task("four_rooms")[0], algorithm, gamma=0.99).true_value > 0.9 * 0.9246


@pytest.mark.long
@pytest.mark.parametrize("divergence", DIVERGENCES)
@pytest.mark.parametrize("regularizer", ["uniform_prior", "policy_prior"])
def test_a_large_alpha_keeps_cql_to_the_logged_action(regularizer, divergence):
    rewards = np.where(np.arange(200) < 190, 0.0, 1.0)
    frame = pd.DataFrame({"state": 0, "action": rewards.astype(int), "reward": rewards})
    settings = {
        "regularizer": regularizer,
        "divergence": divergence,
        "solver.steps": 300,
        "algorithm.temperature": 1,
    }
    chosen = [
        learn(frame, "cql", algorithm__alpha=a, **settings).policy(np.array([0])).argmax() for a in (0.01, 5)
    ]
    assert chosen == [1, 0]


@pytest.mark.long
def test_the_lagrange_variant_holds_the_gap_at_its_threshold():
    result = learn(
        LOG,
        "cql",
        algorithm__alpha=0.1,
        algorithm__threshold=0.05,
        algorithm__temperature=1,
        solver__steps=2000,
    )
    assert result.metrics["conservative_gap"] == pytest.approx(0.05, abs=0.005)
    fixed = learn(LOG, "cql", algorithm__alpha=result.metrics["alpha"], algorithm__temperature=1)
    assert fixed.metrics["conservative_gap"] == pytest.approx(0.05, abs=0.005)


def steering_log():
    """One step, with reward −(a − x)² and actions on [−2, 2], two of them on its bounds."""
    rng = np.random.default_rng(0)
    x, action = rng.uniform(-1, 1, 3000), np.append(rng.uniform(-2, 2, 2998), [-2, 2])
    return pd.DataFrame({"obs_0": 1000 + x, "action_0": action, "reward": -((action - x) ** 2)})


@pytest.mark.long
@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "cql", "algorithm.alpha": 0.1},
        {
            "algorithm": "cql",
            "algorithm.alpha": 0.1,
            "algorithm.gradient": "all_samples",
            "algorithm.backup": "optimal",
            "algorithm.samples": 3,
        },
        {"algorithm": "cql", "regularizer": "policy_prior", "divergence": "chi2", "algorithm.alpha": 0.1},
        {"algorithm": "cql", "regularizer": "none", "algorithm.alpha": 0.1},
        {"algorithm": "optidice"},
        {"algorithm": "algaedice"},
        {"algorithm": "lagrangian_pg"},
    ],
    ids=str,
)
def test_continuous_learners_find_the_best_action(settings):
    policy = learn(steering_log(), gamma=0.5, solver__steps=1000, **settings).policy
    x = np.linspace(-0.8, 0.8, 9)[:, None]
    assert policy.as_greedy()(1000 + x) == pytest.approx(x, abs=0.25)
    assert np.abs(policy(np.full((500, 1), 1e6))).max() <= 2


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["cql", "algaedice", "optidice", "lagrangian_pg"])
def test_discrete_learners_steer_to_the_best_state(algorithm):
    """The reward x − x² peaks at x = 0.5."""
    result = learn(drift_log(noise=0, episodes=100), algorithm, gamma=0.5, solver__steps=1500)
    assert result.policy(np.array([[-0.5], [0.0]])).argmax(axis=1).tolist() == [1, 1]
    assert result.policy(np.array([[0.95]])).argmax() == 0


@pytest.mark.long
def test_on_a_narrow_log_only_the_unpenalised_critic_overestimates():
    dataset = task("cartpole", episodes=20, behavior=0.9)[0]
    quick = {"gamma": 0.99, "solver.steps": 2500, "truth.episodes": 100}
    plain, careful = (learn(dataset, "cql", algorithm__alpha=alpha, **quick) for alpha in (0, 5))
    assert plain.estimate > 100 > plain.true_value
    assert "diverged" in codes(plain)
    assert 0.5 * careful.true_value < careful.estimate < careful.true_value
    assert careful.true_value > 2 * plain.true_value


@pytest.mark.long
def test_held_out_episodes_remove_the_optimism():
    dataset = task("sepsis")[0]
    own, fresh = (learn(dataset, "optidice", 0.99, share, algorithm__alpha=0.15) for share in (0, 0.2))
    assert "optimistic" in codes(own)
    assert own.estimate > own.true_value + 0.05
    assert own.true_value > 0.722158 + 0.025
    assert fresh.estimate == fresh.metrics["holdout_estimate"] == pytest.approx(fresh.true_value, abs=0.03)
    assert fresh.interval[0] < fresh.true_value < fresh.interval[1] < own.estimate


def test_learn_and_evaluate_refuse_each_other_s_algorithms():
    with pytest.raises(offline_rl.InputError, match="evaluate"):
        learn(LOG, "dualdice")
    with pytest.raises(offline_rl.InputError, match="learn"):
        evaluate(LOG, lambda states: states, "cql")
