import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, load_dataset
from offline_rl.config.composing import compose
from offline_rl.models.dynamics.simulated_steps import Stretches, looking_ahead
from tests.helpers import learn


def steering(episodes=100, steps=10):
    """x′ = x + a/2, and being at x costs x². The best action is −2x, within ±1."""
    rng = np.random.default_rng(0)
    x, rows = rng.uniform(-1, 1, episodes), []
    for step in range(steps):
        action = rng.uniform(-1, 1, episodes)
        columns = {"obs_0": x, "action_0": action, "reward": -(x**2), "next_obs_0": x + action / 2}
        rows.append(pd.DataFrame({"episode": range(episodes), "step": step, **columns}))
        x = x + action / 2
    return load_dataset(pd.concat(rows).assign(terminated=0))


def test_the_ensemble_is_public_and_disagrees_beyond_the_log():
    dynamics = offline_rl.fit_dynamics(steering())
    step = dynamics.step(np.array([[0.5], [-1.0]]), np.array([[-1.0], [0.4]]))
    assert step.following[:, 0] == pytest.approx([0, -0.8], abs=0.02)
    assert step.reward == pytest.approx([-0.25, -1], abs=0.06)
    inside, beyond = dynamics.disagreement([[0.0], [30.0]], [[0.0], [0.0]])
    assert beyond > 10 * inside
    with pytest.raises(InputError, match="must have the shapes"):
        dynamics.step(np.zeros(3), np.zeros(3))


@pytest.mark.long
def test_mopo_learns_to_steer_from_simulated_steps_alone():
    policy = learn(steering(), "mopo", 0.8, solver__steps=1500, algorithm__logged_share=0).policy
    assert policy(np.array([[-1], [-0.2], [0.2], [1]]))[:, 0] == pytest.approx([1, 0.4, -0.4, -1], abs=0.2)


def test_a_backup_joins_steps_up_to_a_restart_or_the_rollouts_end():
    time = np.arange(6.0).reshape(6, 1, 1)
    reward, stopping = np.array([[1, 2, 4, 8, 16, 32], [0, 0.5, 0, 0, 0, 0]])[..., None]
    restarts = time[..., 0] == 3
    joined = looking_ahead(Stretches(time, time, reward, stopping, time + 1), restarts, 0.5, 3)
    assert joined.reward[:, 0] == pytest.approx([1 + 1 + 0.5, 2 + 1 + 1, 4 + 4, 8, 16 + 16, 32])
    assert 1 - joined.stopping[:, 0] == pytest.approx([0.125, 0.125, 0.5, 1, 0.5, 1])
    assert joined.next_states.ravel().tolist() == [3, 4, 4, 4, 6, 6]


@pytest.mark.parametrize(("drift", "leaves_the_log"), [(1e-9, False), (None, True)])
def test_a_rollout_is_given_up_once_the_members_have_drifted_apart(drift, leaves_the_log):
    spec, data = (
        compose({"algorithm": "mopo", "algorithm.drift": drift, "gamma": 0.8}),
        steering().transitions,
    )
    objective = spec.algorithm.objective(offline_rl.Problem.of(spec, data))
    assert (len(objective.simulated.states.unique()) > len(data)) == leaves_the_log
    assert objective.options.penalty == pytest.approx(1)
