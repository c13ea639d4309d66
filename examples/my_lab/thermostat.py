"""A task: a Gymnasium environment, a policy that logs in it, and one to evaluate."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from offline_rl import GymTask

Array = NDArray[Any]


class Thermostat(gymnasium.Env[Array, Any]):
    """The room drifts cold, action 1 heats it, and 0 is the comfortable temperature."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, draught: float) -> None:
        self.draught = draught

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.temperature = self.np_random.normal(0, 1, 1)
        return self.temperature.astype("f4"), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.temperature = 0.9 * self.temperature + action - 0.5 + self.np_random.normal(0, self.draught)
        return self.temperature.astype("f4"), -float(self.temperature[0] ** 2), False, False, {}


def heat_when_cold(reliability: float) -> Callable[[Array], Array]:
    def probabilities(observations: Array) -> Array:
        heating = np.where(observations[:, 0] < 0, reliability, 1 - reliability)
        return np.column_stack([1 - heating, heating])

    return probabilities


def make_task(draught: float = 0.1) -> GymTask:
    return GymTask(Thermostat, heat_when_cold(0.6), heat_when_cold(0.75), env_kwargs={"draught": draught})
