"""Collects the medium-quality HalfCheetah-v5 Minari dataset of the ``halfcheetah`` study.

The logging policy is the RL Baselines3 Zoo's SAC actor with Gaussian noise on its actions.
"""

import argparse
from pathlib import Path

import gymnasium
import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.data.minari_store import folder_of
from offline_rl.data.minari_writer import write_minari
from offline_rl.policies.base import Policy
from offline_rl.tasks.gym_simulator import GymSimulator
from offline_rl.tasks.rollout import collect, returns

ENV_ID, DATASET_ID = "HalfCheetah-v5", "offline_rl/halfcheetah/medium-v0"
EPISODES, STEPS, NOISE = 300, 1000, 0.25


class NoisyActor(Policy):
    name = digest = "noisy SAC"

    def __init__(self, weights: Path, noise: float) -> None:
        with np.load(weights) as file:
            names = ("latent_pi.0", "latent_pi.2", "mu")
            self._layers = [(file[f"actor.{n}.weight"].T, file[f"actor.{n}.bias"]) for n in names]
        self._noise = noise

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        for weight, bias in self._layers[:-1]:
            observations = np.maximum(observations @ weight + bias, 0)
        mean = np.tanh(observations @ self._layers[-1][0] + self._layers[-1][1])
        return np.asarray(np.clip(np.random.default_rng(rng).normal(mean, self._noise), -1, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="sac_HalfCheetah-v3.npz")
    weights, simulator = parser.parse_args().weights, GymSimulator(ENV_ID, {})
    # So much noise is as good as a random policy, which is a score of 0; the actor's own is 100.
    scores = {
        name: float(returns(simulator, NoisyActor(weights, noise), 10, STEPS, 1.0, seed=0).mean())
        for name, noise in (("ref_min_score", 1e3), ("ref_max_score", 0.0))
    }
    data = collect(simulator, NoisyActor(weights, NOISE), EPISODES, STEPS, seed=0)
    metadata = {"dataset_id": DATASET_ID, **scores}
    write_minari(folder_of(DATASET_ID), data, gymnasium.spec(ENV_ID), metadata)
    print(f"{DATASET_ID}: mean return {data.rewards.sum() / EPISODES:.0f}, references {scores}")


if __name__ == "__main__":
    main()
