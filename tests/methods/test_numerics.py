"""Changes of unit and origin, long paths and endless episodes."""

import numpy as np
import pandas as pd
import pytest
import torch

from offline_rl import Divergence, InputError, Problem, load_dataset, load_policy
from offline_rl.config.composing import compose
from offline_rl.config.locations import CONF
from offline_rl.fitting import fit
from tests.helpers import (
    CONTINUOUS_ONLY,
    codes,
    constant,
    drift_log,
    evaluate,
    learn,
    vector_frame,
    with_frequencies,
)

GAMMA = 0.8
SPECS = {file.stem: compose({"algorithm": file.stem}) for file in sorted((CONF / "algorithm").iterdir())}
ROUTES = [
    (name, model, solvers[0])
    for name, spec in SPECS.items()
    for model, solvers in spec.algorithm.routes.items()
    if model != "neighbors" or name == "dualdice"
]


def outcome(route, frame, target=None):
    """The estimate, and a learner's answers at the logged states."""
    name, model, solver = route
    short = {"solver.steps": 40} if solver == "gradient" else {}
    spec = compose({"algorithm": name, "model": model, "solver": solver, "gamma": GAMMA, **short})
    data = load_dataset(frame).transitions
    fitted = fit(Problem.of(spec, data, None if spec.learns else load_policy(target or constant(0.3, 0.7))))
    return fitted.estimate, fitted.policy and fitted.policy(data.obs[:200], np.random.default_rng(0))


@pytest.mark.long
@pytest.mark.parametrize("route", ROUTES, ids="-".join)
def test_the_rewards_unit_and_origin_change_nothing(route):
    frame = (
        with_frequencies(vector_frame("continuing")) if route[1] == "table" else drift_log(0.1, episodes=20)
    )
    if route[0] in CONTINUOUS_ONLY:
        frame = frame.assign(action=frame.action - 0.5).rename(columns={"action": "action_0"})
    frame = frame.assign(reward=frame.reward - frame.reward.mean())
    value, answers = outcome(route, frame)
    for scale, offset in ((1e-8, 0), (1e8, 0), (1, 1e6)):
        moved, moved_answers = outcome(route, frame.assign(reward=scale * frame.reward + offset))
        restored = (moved - offset / (1 - GAMMA)) / scale
        assert restored == pytest.approx(value, abs=0.1 * frame.reward.std(), nan_ok=True), (scale, offset)
        if answers is not None:
            assert np.abs(moved_answers - answers).mean() < 0.02, (scale, offset)


@pytest.mark.long
@pytest.mark.parametrize(
    "route",
    # The actions here are continuous and have no propensities, which rules out the two named.
    [route for route in ROUTES if route[1] != "table" and route[0] not in ("doubly_robust", "fqi")],
    ids="-".join,
)
def test_the_origin_of_states_and_actions_changes_nothing(route):
    frame = drift_log(0.1, episodes=20).drop(columns=["action", "propensity"])
    action = np.random.default_rng(0).uniform(-1, 1, len(frame))
    found = []
    for offset in (0, 1e7):
        moved = {column: frame[column] + offset for column in ("obs_0", "next_obs_0")}
        log = frame.assign(**moved, action_0=action + offset, reward=frame.reward + action)
        found.append(outcome(route, log, lambda obs, offset=offset: np.full((len(obs), 1), offset + 0.4)))
    assert found[1][0] == pytest.approx(found[0][0], abs=0.1, nan_ok=True)
    if found[0][1] is not None:
        assert np.abs(found[1][1] - 1e7 - found[0][1]).mean() < 0.02


def test_a_long_corridor_is_solved():
    steps = np.arange(25_000)
    frame = pd.DataFrame({"episode": 0, "step": steps, "state": steps, "action": 0, "reward": 1.0})
    result = evaluate(
        frame.assign(terminated=steps == 24_999), constant(1.0), gamma=1, interval__enabled=False
    )
    assert result.estimate == pytest.approx(25_000)


def test_without_a_discount_features_need_episodes_that_end():
    """Action 1 ends the episode, and action 0 never does."""
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=(2, 2000)), rng.integers(2, size=2000)
    log = pd.DataFrame(
        {"obs_0": x[0], "next_obs_0": x[1], "action": action, "reward": 1, "episode": range(2000)}
    )
    ending = evaluate(log.assign(terminated=action), constant(0.75, 0.25), gamma=1)
    assert (ending.estimate, codes(ending)) == (pytest.approx(4, rel=0.01), set())
    assert "truncated" in codes(evaluate(log.assign(terminated=action), constant(1, 0), gamma=1))
    with pytest.raises(InputError, match="gamma=1 needs"):
        evaluate(log.assign(terminated=0), constant(0.5, 0.5), gamma=1)


@pytest.mark.parametrize("stay", [0.5, -1.0])
def test_the_average_reward_gains_nothing_by_leaving_the_log(stay):
    rows = [("a", "stay", stay, "a"), ("a", "leave", stay + 0.5, "unknown")] * 30
    frame = pd.DataFrame(rows, columns=["state", "action", "reward", "next_state"]).assign(episode=range(60))
    result = learn(frame, "control_lp", algorithm__criterion="average")
    assert result.policy(np.array(["a"], dtype=object)).tolist() == [[0, 1]]
    assert result.metrics["objective"] == pytest.approx(stay)


def test_truncation_is_measured_under_the_target():
    """Action 1 ends the episode. The log is seldom cut off at 6 steps, and the target always."""
    rng = np.random.default_rng(0)
    lengths = rng.geometric(0.5, 5000)
    rows = [(e, t, t + 1 == n) for e, n in enumerate(lengths) for t in range(min(n, 6))]
    log = pd.DataFrame(rows, columns=["episode", "step", "terminated"])
    log = log.assign(state=0, next_state=0, action=1 * log.terminated, reward=1, propensity=0.5)
    result = evaluate(log, constant(1, 0), "importance_sampling")
    assert result.metrics["truncated_share"] == pytest.approx(0.9**6)
    assert "truncated" in codes(result)


def test_a_conjugate_with_a_pole_stays_finite_in_single_precision():
    class Neyman(Divergence):
        f = staticmethod(lambda x: (x - 1) ** 2 / x)
        slope = staticmethod(lambda x: 1 - x**-2)
        ratio = staticmethod(lambda y: (1 - y) ** -0.5)
        conjugate = staticmethod(lambda y: 2 - 2 * (1 - y) ** 0.5)

    y = torch.tensor([0.0, 1.0, 50.0], requires_grad=True)
    Neyman().safe_conjugate(y, positive=True).sum().backward()
    assert y.grad.isfinite().all()
    assert Neyman().safe_ratio(y, positive=True).max() < 1e4
