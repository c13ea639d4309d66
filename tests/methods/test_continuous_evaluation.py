from unittest.mock import Mock

import numpy as np
import pytest

import offline_rl
from offline_rl.config.composing import compose
from offline_rl.fitting import fit
from offline_rl.progress import Observer
from tests.helpers import (
    EXPECTED,
    codes,
    constant,
    drift_log,
    drift_value,
    evaluate,
    expected_rows,
    task,
    vector_frame,
    vector_policy,
)

RIGHTWARD = constant(0.1, 0.9)
SHORT = {"solver.steps": 400}


@pytest.mark.parametrize("model", ["features", "neighbors"])
@pytest.mark.parametrize(
    "algorithm", ["dualdice", "bestdice", "gendice", "mwl", "mql", "fqe", "fenchel", "doubly_robust"]
)
def test_exact_models_match_a_closed_form(model, algorithm):
    log = drift_log(noise=0, episodes=80)
    target = constant(0.5, 0.5) if algorithm == "doubly_robust" else RIGHTWARD
    result = evaluate(log, target, algorithm, model=model, interval__enabled=False)
    assert result.estimate == pytest.approx(drift_value(log, 0, target([0])[0, 1]), abs=0.03)
    if result.ratios is not None:
        rewards = log.sort_values(["episode", "step"]).reward
        assert np.mean(result.ratios * rewards) == pytest.approx(result.estimate_per_step, abs=1e-5)


@pytest.mark.long
@pytest.mark.parametrize(
    "settings",
    [
        *({"algorithm": name} for name in ("dualdice", "fqe")),
        {"algorithm": "bestdice", "divergence": "kl"},
        {"algorithm": "fenchel", "divergence": "hellinger"},
        *({"algorithm": "mql", "algorithm.discriminator": each} for each in ("kernel", "network")),
    ],
    ids=str,
)
def test_networks_match_a_closed_form_by_gradient_alone_and_by_their_last_layer(settings):
    log = drift_log(noise=0, episodes=80)
    result = evaluate(log, constant(0.2, 0.8), gamma=0.5, model="mlp", solver__steps=1500, **settings)
    wanted = drift_value(log, 0, 0.8, gamma=0.5)
    # An untrained network gives the log's average, and its last layer would still solve well.
    assert abs(log.reward.mean() / 0.5 - wanted) > 0.1
    assert result.metrics["estimate_before_last_layer"] == pytest.approx(wanted, abs=0.04)
    assert result.estimate == pytest.approx(wanted, abs=0.01)
    assert result.warnings == []


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["lagrangian", "dualdice", "gendice", "gradientdice", "mwl", "fqe"])
def test_the_last_layer_reaches_a_long_horizon_in_few_steps(algorithm):
    log = drift_log(noise=0, episodes=80)
    result = evaluate(log, RIGHTWARD, algorithm, model="mlp", **SHORT)
    assert result.estimate == pytest.approx(drift_value(log, 0, 0.9), abs=0.03)


def on_one_hot_vectors(algorithm, frame=None, **settings):
    """The continuing log, whose transitions are random, with each state as a vector."""
    frame = vector_frame("continuing") if frame is None else frame.copy()
    for column, stem in (("state", "obs"), ("next_state", "next_obs")):
        states = frame.pop(column)
        frame = frame.assign(**{f"{stem}_{i}": 1.0 * (states == i) for i in range(4)})
    return evaluate(frame, lambda obs: vector_policy()(obs.argmax(axis=1)), algorithm, **settings)


def test_random_transitions_bias_the_sampled_fenchel_form_and_not_the_saddle_form():
    """The sampled form's ratio depends on s′, so it errs most where the reward does too."""
    frame = vector_frame("continuing").assign(reward=lambda f: 1.0 * (f.next_state == 3))
    exact, ratios = evaluate(frame, vector_policy()).estimate, expected_rows("continuing", "ratio")
    saddle, sampled = (on_one_hot_vectors(name, frame, model="features") for name in ("dualdice", "fenchel"))
    assert saddle.estimate == pytest.approx(exact, rel=1e-3)
    assert saddle.ratios == pytest.approx(ratios, abs=0.02)
    assert sampled.estimate != pytest.approx(exact, rel=0.02)
    assert sampled.ratios != pytest.approx(ratios, abs=0.02)
    assert "random_transitions" in codes(sampled) - codes(saddle)
    own = {"model": "mlp", "solver.last_layer": False, "solver.steps": 50, "model.hidden": [16, 16]}
    regressed = on_one_hot_vectors("fenchel", frame, **own)
    assert regressed.estimate == pytest.approx(exact, rel=5e-3)
    assert "random_transitions" not in codes(regressed)


def test_vectors_that_repeat_like_labels_give_the_table_s_answer():
    result = on_one_hot_vectors("dualdice")
    assert result.settings["model"] == "neighbors"
    assert result.estimate == pytest.approx(EXPECTED["continuing"]["value"], abs=1e-3)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "qualities", "episodes"), [("cartpole", (0.35, 0.6), 200), ("pendulum", (0.55, 0.8), 150)]
)
def test_the_default_tells_better_targets_from_worse(name, qualities, episodes):
    worse, better = (
        evaluate(*task(name, quality, episodes=episodes), gamma=0.99, truth__episodes=2000)
        for quality in qualities
    )
    for result in (worse, better):
        assert result.estimate == pytest.approx(result.true_value, rel=0.12)
        assert result.warnings == []
    assert worse.estimate < worse.behavior_value < better.estimate


@pytest.mark.parametrize(("noise", "fits"), [(0, 3), (30, 6)])
def test_kernel_fits_stop_early_only_while_they_agree(noise, fits):
    log = drift_log(noise=0, episodes=80)
    log["reward"] += noise * np.random.default_rng(0).normal(size=len(log))
    observer, data = Mock(Observer), offline_rl.load_dataset(log).transitions
    fitted = fit(
        offline_rl.Problem.of(
            compose({"algorithm": "dualdice", "gamma": 0.9}),
            data,
            offline_rl.load_policy(RIGHTWARD),
            observer,
        )
    )
    assert observer.advance.call_count == fits
    assert 0 < fitted.measures["model_spread"] < 0.01 + noise


def test_units_of_observations_and_rewards_do_not_matter():
    log = drift_log(noise=0.1, episodes=60)
    moved = log.assign(
        obs_0=1000 + log.obs_0 / 50, next_obs_0=1000 + log.next_obs_0 / 50, reward=1e6 * log.reward
    )
    assert evaluate(moved, RIGHTWARD).estimate == pytest.approx(
        1e6 * evaluate(log, RIGHTWARD).estimate, rel=1e-2
    )


class Shifted:
    """a ~ N(mean, 0.3²), whatever the state."""

    def __init__(self, mean):
        self.mean = mean

    def sample(self, observations):
        return np.random.normal(self.mean, 0.3, (len(observations), 1))  # noqa: NPY002

    def log_prob(self, observations, actions):
        return -((actions[:, 0] - self.mean) ** 2) / 0.18 - np.log(0.3 * np.sqrt(2 * np.pi))


def squared_action_log():
    log = drift_log(noise=0.1, episodes=1500, steps=3)
    actions = np.random.default_rng(0).normal(0, 0.3, len(log))
    density = np.exp(Shifted(0).log_prob(None, actions[:, None]))
    changes = {"action_0": actions, "reward": actions**2, "propensity": density, "terminated": log.step == 2}
    clock = {"obs_0": log.step, "next_obs_0": log.step + 1}
    return log.drop(columns="action").assign(**changes, **clock)


@pytest.mark.parametrize("algorithm", ["dualdice", "importance_sampling", "doubly_robust"])
def test_a_stochastic_target_is_honoured_at_every_step(algorithm):
    result = evaluate(squared_action_log(), Shifted(0.1), algorithm)
    assert result.estimate == pytest.approx((0.01 + 0.09) * (1 + 0.9 + 0.81), rel=0.08)


def test_actions_far_from_the_logged_ones_are_flagged():
    assert "unsupported" in codes(evaluate(squared_action_log(), Shifted(4.0)))
