"""The discrete parts of Gymnasium's spaces are categories: their numbers have no order."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import offline_rl
from tests.helpers import evaluate, learn

COLOURS = 14
PAYS = np.random.default_rng(0).permutation(COLOURS) % 2


class Shop(gymnasium.Env):
    """One step. The first choice pays if it is the colour's own, and the second pays 0.5 if it is 1."""

    observation_space = spaces.Dict(
        {"colour": spaces.Discrete(COLOURS, start=3), "size": spaces.Box(0, 1, (1,))}
    )
    action_space = spaces.MultiDiscrete([2, 3])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {
            "colour": 3 + self.np_random.integers(COLOURS),
            "size": self.np_random.random(1, np.float32),
        }
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space
        return (
            self.seen,
            (action[0] == PAYS[self.seen["colour"] - 3]) + 0.5 * (action[1] == 1),
            True,
            False,
            {},
        )


@pytest.fixture(scope="module")
def log():
    task = offline_rl.GymTask(Shop, lambda obs: np.full((len(obs), 6), 1 / 6))
    return offline_rl.load_dataset(task, episodes=3000, horizon=1)


def test_a_policy_may_give_the_choices_themselves(log):
    result = evaluate(log, lambda obs: np.column_stack([PAYS[obs[:, 0].astype(int) - 3], np.ones(len(obs))]))
    assert (result.true_value, result.estimate) == (1.5, pytest.approx(1.5, abs=0.1))


def test_a_learner_tells_the_categories_apart_and_its_saved_forms_do_too(log):
    policy = learn(log, "cql", solver__steps=600, algorithm__alpha=0.05).policy
    obs = np.column_stack([3 + np.arange(COLOURS), np.full(COLOURS, 0.5)])
    offline_rl.save_policy(policy, "policy")
    offline_rl.export_onnx(policy, "policy.onnx")
    for each in (policy, offline_rl.load_policy("policy"), offline_rl.load_policy("policy.onnx", log)):
        assert each(obs).argmax(axis=1).tolist() == (3 * PAYS + 1).tolist()
