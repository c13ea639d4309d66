"""Learning from pictures, on a game of catching a falling ball."""

import gymnasium
import numpy as np
import onnxruntime
import pytest

import offline_rl
from offline_rl.config.composing import compose
from offline_rl.training.settings import model_for
from tests.helpers import codes, learn

SIDE, CELL, ID = 4, 3, "mine/catch-v0"


class Catch(gymnasium.Env):
    """The ball falls a cell a step, and catching it pays 1. A paddle that moves at random gets a quarter."""

    observation_space = gymnasium.spaces.Box(0, 255, (SIDE * CELL, SIDE * CELL, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.depth, (self.ball, self.paddle) = 0, self.np_random.integers(SIDE, size=2)
        return self.picture(), {}

    def step(self, action):
        self.depth, self.paddle = self.depth + 1, np.clip(self.paddle + action - 1, 0, SIDE - 1)
        landed = self.depth == SIDE - 1
        return self.picture(), float(landed and self.ball == self.paddle), landed, False, {}

    def picture(self):
        cells = np.zeros((SIDE, SIDE, 3), np.uint8)
        cells[self.depth, self.ball, 0] = cells[-1, self.paddle, 2] = 200
        return cells.repeat(CELL, 0).repeat(CELL, 1) + self.np_random.integers(
            50, size=self.observation_space.shape, dtype=np.uint8
        )


@pytest.fixture
def log(cli, request):
    steps = getattr(request, "param", 100)
    gymnasium.register("Catch-v0", Catch, max_episode_steps=10)
    assert cli("Catch-v0", "--id", ID, "--steps", steps, program="offline-rl-collect").err == ""
    yield offline_rl.load_dataset(ID)
    del gymnasium.registry["Catch-v0"]


@pytest.mark.long
@pytest.mark.parametrize("log", [3000], indirect=True)
def test_a_convolutional_learner_beats_cloning_and_its_policy_opens_and_exports(log, cli):
    keys = {"network": "convolutional", "model.hidden": [32], "solver.batch_size": 64, "solver.steps": 600}
    keys |= {"solver.learning_rate": 0.002, "truth.episodes": 200, "truth.curve_points": 0}
    status, out, err = cli(
        "algorithm=iql",
        "dataset=minari",
        f"dataset.id={ID}",
        "gamma=0.9",
        "hydra.run.dir=run",
        *(f"{k}={v}" for k, v in keys.items()),
    )
    assert (status, err) == (0, "")
    assert "pictures of 12 × 12 × 3" in out
    result, cloned = offline_rl.load_result("run"), learn(log, "bc", **keys)
    assert result.metrics["return_greedy"] > 0.9
    assert cloned.metrics["return_greedy"] < 0.5
    assert codes(result) == {"unvalued"}
    assert 0 < result.estimate < 1

    rows = log.transitions.obs[:50]
    chosen = offline_rl.load_policy("run/policy")(rows.reshape(-1, 12, 12, 3))
    exported = onnxruntime.InferenceSession("run/policy.onnx").run(None, {"observations": rows.astype("f4")})[
        0
    ]
    assert np.array_equal(chosen, exported)


def test_pictures_stay_bytes_until_a_batch_is_drawn(log):
    spec = compose({"algorithm": "iql", "network": "convolutional"})
    model = model_for(offline_rl.Problem.of(spec, log.transitions))
    assert log.transitions.obs.itemsize == model._states.itemsize == 1
    assert float(model.draw().states.std()) == pytest.approx(1, abs=0.05)


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["td3_bc", "iql", "cql"])
def test_large_pictures_with_continuous_actions_from_flat_arrays(algorithm):
    rng = np.random.default_rng(0)
    arrays = {
        "observations": rng.integers(256, size=(40, 4, 60, 60), dtype=np.uint8),
        "rewards": rng.random(40),
    }
    np.savez("log", **arrays, actions=rng.uniform(-1, 1, (40, 2)), terminals=np.arange(40) % 10 == 9)
    keys = {"solver.steps": 2, "solver.batch_size": 4, "model.hidden": [8]}
    result = learn("log.npz", algorithm, network="convolutional", **keys)
    assert result.policy(arrays["observations"][:3]).shape == (3, 2)
    with pytest.raises(offline_rl.InvalidCombination, match="network=convolutional"):
        learn("log.npz", algorithm, **keys)


def test_any_other_method_takes_small_pictures_as_numbers(log):
    uniform = offline_rl.load_policy("uniform", log)
    result = offline_rl.evaluate(log, uniform, "importance_sampling", settings={"truth.enabled": False})
    assert result.estimate == pytest.approx(0.99**2 * log.returns.mean())
    with pytest.raises(offline_rl.InvalidCombination, match="on pictures"):
        learn(offline_rl.load_dataset("cartpole", episodes=3, store=False), "bc", network="convolutional")
