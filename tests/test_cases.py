"""Kinds of fault that users of other libraries reported. The rest lie with the code they test."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, load_dataset
from offline_rl.config.composing import compose
from offline_rl.models.weights import action_weights
from tests.helpers import (
    codes,
    constant,
    drift_log,
    evaluate,
    learn,
    vector_frame,
    vector_policy,
    with_frequencies,
)

ONLY = constant(1.0)


def episodes(*lengths, **columns):
    numbers = {
        "episode": np.repeat(range(len(lengths)), lengths),
        "step": np.concatenate([np.arange(n) for n in lengths]),
    }
    return pd.DataFrame({**numbers, "state": 0, "action": 0, "reward": 1.0, "next_state": 0, **columns})


def test_truncation_keeps_the_next_state_s_value():
    frame = episodes(5, 5, propensity=1.0, terminated=0, truncated=[0, 0, 0, 0, 1] * 2)
    plain = evaluate(frame, ONLY)
    assert (plain.estimate, plain.behavior_value, plain.warnings) == (
        pytest.approx(10),
        pytest.approx(10),
        [],
    )
    sampled = evaluate(frame, ONLY, "importance_sampling")
    assert sampled.estimate == pytest.approx(4.0951)
    assert "truncated" in codes(sampled)
    assert evaluate(frame, ONLY, "doubly_robust").estimate == pytest.approx(10)


@pytest.mark.parametrize(
    "algorithm", ["dualdice", "bestdice", "gendice", "fqe", "importance_sampling", "auto"]
)
def test_termination_ends_the_value(algorithm):
    frame = episodes(5, state=range(5), next_state=range(1, 6), terminated=[0, 0, 0, 0, 1], propensity=1.0)
    assert evaluate(frame, ONLY, algorithm).estimate == pytest.approx(4.0951)


def test_one_step_episodes_lose_nothing():
    result = evaluate(episodes(*[1] * 10, terminated=1).drop(columns="next_state"), ONLY)
    assert (result.estimate, result.transitions) == (pytest.approx(1), 10)


def test_episodes_of_any_length_are_all_used():
    result = evaluate(episodes(1, 3, 50), ONLY)
    assert (result.episodes, result.transitions) == (3, 54)


def test_next_states_are_derived_within_episodes_only():
    frame = episodes(3, 3, state=[0, 1, 2, 100, 101, 102], terminated=[0, 0, 1, 0, 0, 0]).drop(
        columns="next_state"
    )
    dataset = load_dataset(frame)
    data, raw = dataset.transitions, dataset.transitions.observation_space.raw
    assert raw(data.obs).tolist() == [0, 1, 2, 100, 101]
    assert raw(data.next_obs[~data.terminated]).tolist() == [1, 2, 101, 102]
    assert "Dropped 1 cut-off" in dataset.notes[0]


def test_a_last_episode_without_a_flag_is_kept_as_truncated():
    data = load_dataset(episodes(2, 2, terminated=[0, 1, 0, 0]).drop(columns=["episode", "step"])).transitions
    assert (data.episodes, len(data), data.terminated[-1]) == (2, 4, False)


def test_start_states_can_be_supplied(tmp_path):
    walk = episodes(2, 2, state=[0, 1, 1, 1], next_state=1, reward=[5.0, 1, 1, 1])
    (tmp_path / "starts.csv").write_text("state\n0\n")
    (tmp_path / "mixed.csv").write_text("state,weight\n0,1\n1,3\n")
    values = [
        evaluate(load_dataset(walk, starts=starts), ONLY).estimate
        for starts in (None, "starts.csv", "mixed.csv")
    ]
    assert values == pytest.approx([12, 14, 11])


def test_shuffled_rows_give_the_same_result():
    frame = vector_frame("episodic")
    ordered, shuffled = (evaluate(f, vector_policy()) for f in (frame, frame.sample(frac=1, random_state=0)))
    assert (shuffled.estimate, shuffled.interval) == (ordered.estimate, ordered.interval)
    assert np.array_equal(shuffled.ratios, ordered.ratios)


@pytest.mark.parametrize("algorithm", ["importance_sampling", "doubly_robust", "state_ratio"])
def test_without_propensities_their_users_say_why(algorithm):
    with pytest.raises(InputError, match="propensity"):
        evaluate(vector_frame("episodic"), vector_policy(), algorithm)


@pytest.mark.parametrize("bad", [-0.69, 0, 1.5])
def test_an_impossible_propensity_is_refused_by_row(bad):
    with pytest.raises(InputError, match=r"row 2: propensity"):
        load_dataset(episodes(3, propensity=[0.5, bad, 0.5]))


def test_whole_numbered_continuous_actions_stay_continuous_and_may_have_high_density():
    data = load_dataset(
        episodes(3, action_0=[20.0, 30.0, 40.0], propensity=2.15).drop(columns="action")
    ).transitions
    assert not data.discrete_actions
    assert data.actions[:, 0].tolist() == [20, 30, 40]


def test_placeholder_propensities_are_flagged():
    frame = vector_frame("episodic").assign(propensity=1)
    assert "placeholder_propensities" in codes(evaluate(frame, vector_policy(), "importance_sampling"))
    assert evaluate(frame, vector_policy(), "auto").verdict["code"] != "disagreement"


def test_a_target_equal_to_behaviour_has_action_weights_of_one():
    frame = with_frequencies(vector_frame("episodic"))
    table = (
        frame[["state", "action", "propensity"]]
        .drop_duplicates()
        .rename(columns={"propensity": "probability"})
    )
    problem = offline_rl.Problem.of(
        compose({}), load_dataset(frame).transitions, offline_rl.load_policy(table)
    )
    assert action_weights(problem) == pytest.approx(1)


@pytest.mark.parametrize("vectors", [False, True])
def test_an_action_that_was_never_logged_is_reported_with_its_share(vectors):
    frame = episodes(*[30] * 20, action=[0, 2, 3] * 200)
    if vectors:
        frame = frame.drop(columns=["state", "next_state"]).assign(obs_0=np.random.default_rng(0).random(600))
    result = evaluate(frame, constant(0.25, 0.25, 0.25, 0.25))
    assert "25.0%" in next(w.message for w in result.warnings if w.code == "unsupported")


@pytest.mark.parametrize(
    ("column", "bad"), [("reward", np.inf), *product(["obs_0", "next_obs_0"], [np.nan, np.inf])]
)
def test_a_number_that_is_not_finite_is_refused_by_column_and_row(column, bad):
    frame = drift_log(0, episodes=3, steps=3).reset_index(drop=True).assign(obs_1=0.0, next_obs_1=0.0)
    frame.loc[4, column] = bad
    with pytest.raises(InputError, match=f"row 5: {column} is"):
        load_dataset(frame)


def test_a_value_beyond_what_the_rewards_allow_is_called_diverged():
    frame = vector_frame("continuing").assign(reward=lambda f: f.reward.clip(0, 1))
    wild = {"solver": "gradient", "solver.steps": 3, "solver.learning_rate": 1e3}
    assert "diverged" in codes(evaluate(frame, vector_policy(), "fqe", **wild))


def test_ratios_stuck_near_one_are_called_collapsed():
    stuck = {"model": "mlp", "solver.steps": 5, "solver.learning_rate": 1e-9, "solver.plain": True}
    assert "collapsed" in codes(evaluate(drift_log(0, episodes=50), constant(0.0, 1.0), **stuck))


QUICK = {"solver.steps": 12}
FLIPS = [
    (
        {"algorithm": "bestdice"},
        {
            "algorithm.alpha": 3,
            "algorithm.use_reward": False,
            "divergence": "kl",
            "model": "neighbors",
            "regularizer": "none",
        },
    ),
    ({"algorithm": "dualdice"}, {"model.features": 20, "model.ridge": 0.1, "interval.refits": 5}),
    (
        {"algorithm": "fenchel", "model": "neighbors", "divergence": "power"},
        {"model.k": 2, "divergence.p": 1.5},
    ),
    (
        {"algorithm": "dualdice", "model": "mlp", **QUICK},
        {
            "model.hidden": [8],
            "solver.batch_size": 16,
            "solver.learning_rate": 0.1,
            "solver.last_layer": False,
            "solver.plain": True,
            "algorithm.positive": True,
            "algorithm.normalize": True,
        },
    ),
    ({"algorithm": "mwl", "model": "mlp", **QUICK}, {"algorithm.discriminator": "network"}),
    (
        {"algorithm": "cql_eval", **QUICK},
        {"algorithm.bound": "pointwise", "algorithm.mu": "uniform", "algorithm.alpha": 2},
    ),
    (
        {"algorithm": "cql", **QUICK},
        {
            "algorithm.backup": "optimal",
            "algorithm.temperature": 5,
            "algorithm.threshold": 1,
            "regularizer": "policy_prior",
            "divergence": "chi2",
        },
    ),
    (
        {"algorithm": "algaedice", **QUICK},
        {"algorithm.form": "saddle", "solver.actor_learning_rate": 0.1, "divergence": "kl"},
    ),
]


@pytest.mark.long
@pytest.mark.parametrize(("base", "flips"), FLIPS, ids=[str(base) for base, _ in FLIPS])
def test_every_option_changes_some_output(base, flips):
    log = drift_log(0.1, episodes=30, steps=20)

    def outputs(settings):
        learns = base["algorithm"] in ("cql", "algaedice")
        result = learn(log, **settings) if learns else evaluate(log, constant(0.2, 0.8), **settings)
        return {name: value for name, value in result.scalars().items() if name != "cpu_seconds"}

    usual = outputs(base)
    assert outputs(base) == usual
    for key, value in flips.items():
        assert outputs({**base, key: value}) != usual, key
