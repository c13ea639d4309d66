"""Small control tasks in physical units. The last two were written after the defaults were fixed."""

from typing import Any

import gymnasium
import numpy as np

from offline_rl.arrays import Array


class Plant(gymnasium.Env[Array, Array]):
    """It starts uniformly between the ``STARTS``, and takes actions between the ``ACTIONS``."""

    STARTS: tuple[list[float], list[float]]
    ACTIONS: tuple[list[float], list[float]]

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (len(self.STARTS[0]),))
        self.action_space = gymnasium.spaces.Box(*np.array(self.ACTIONS, np.float32))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._state: Array = self.np_random.uniform(*self.STARTS)
        return self._state.astype(np.float32), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        following, reward, failed = self.moved(self._state, np.clip(action, *self.ACTIONS))
        self._state = np.array(following, float)
        return self._state.astype(np.float32), float(reward), bool(failed), False, {}

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        raise NotImplementedError


class Cart(Plant):
    """Pushes 10 kg to the origin of a plane. Centimetres, and newtons."""

    STARTS = [-200, -200, -50, -50], [200, 200, 50, 50]
    ACTIONS = [-20, -20], [20, 20]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        velocity = 0.98 * state[2:] + action
        position = state[:2] + 0.1 * velocity
        return (
            [*position, *velocity],
            -(position @ position + 0.1 * velocity @ velocity) - action @ action,
            False,
        )


class Oven(Plant):
    """Holds the air at a set temperature, through a slow element. Degrees Celsius, and watts."""

    STARTS = [20, 20, 80], [200, 200, 220]
    ACTIONS = [0], [3000]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        element, air, wanted = state
        element += 0.012 * action[0] - 0.25 * (element - air)
        air += 0.12 * (element - air) - 0.06 * (air - 20)
        return [element, air, wanted], 100 - abs(air - wanted) - 0.001 * action[0], False


class Tanks(Plant):
    """Two pumps fill two joined, draining tanks to set levels. Metres, and litres a minute."""

    STARTS = [0.05, 0.05, 0.3, 0.3], [1, 1, 0.8, 0.8]
    ACTIONS = [0, 0], [60, 90]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        levels, wanted = state[:2], state[2:]
        across = 0.02 * (levels[::-1] - levels)
        levels = (levels + action / 1000 + across - np.array([0.04, 0.06]) * np.sqrt(levels)).clip(0, 1.5)
        return [*levels, *wanted], -0.01 * np.abs(levels - wanted).sum(), False


class Beam(Plant):
    """Tilts a beam to keep a ball near its middle, until it rolls off. Millimetres, and radians."""

    STARTS = [-300, -200], [300, 200]
    ACTIONS = [-0.2], [0.2]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        velocity = state[1] + 0.05 * 7000 * np.sin(action[0])
        position = state[0] + 0.05 * velocity
        return [position, velocity], 5 * (1 - abs(position) / 500), abs(position) > 500


class Crane(Plant):
    """Brings a load on a 6 m rope to rest over a mark. Metres and degrees, and the trolley's m/s²."""

    STARTS = [-8, -0.5, -5, -5], [8, 0.5, 5, 5]
    ACTIONS = [-0.6], [0.6]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        position, speed, angle, swing = *state[:2], *np.radians(state[2:])
        speed += 0.4 * (action[0] - 0.1 * speed)
        swing -= 0.4 * ((9.81 * np.sin(angle) + action[0] * np.cos(angle)) / 6 + 0.05 * swing)
        position, angle = position + 0.4 * speed, angle + 0.4 * swing
        return [position, speed, *np.degrees([angle, swing])], -abs(position + 6 * np.sin(angle)), False


class Reactor(Plant):
    """Sells what a warm tank converts, and trips above 380 K. Mol/l and K; l/min of feed, K of coolant."""

    STARTS = [0.2, 310], [1, 350]
    ACTIONS = [0, 280], [200, 340]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        (left, heat), (feed, coolant) = state, action
        converted = left * (1 - np.exp(-0.1 * np.exp((heat - 330) / 20)))
        left += feed / 1000 * (1 - left) - converted
        heat += 60 * converted + feed / 1000 * (300 - heat) + 0.1 * (coolant - heat)
        return [left, heat], 900 * converted - 0.2 * feed - 0.01 * (coolant - 300) ** 2, heat > 380


class Antenna(Plant):
    """Turns a dish after a drifting satellite, against friction. Degrees, and the motor's volts."""

    STARTS = [-40, -3, -0.5], [40, 3, 0.5]
    ACTIONS = [-24], [24]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        miss, speed, drift = state
        speed += 0.05 * action[0] - 0.15 * speed - 0.1 * np.tanh(speed)
        miss += 0.5 * (speed - drift)
        return [miss, speed, drift], -20 * np.log10(1 + (miss / 2) ** 2), False


class Fishery(Plant):
    """Fishes a prey and its predator, until either is nearly gone. Tonnes, and boats sent for each."""

    STARTS = [2000, 300], [9000, 1500]
    ACTIONS = [0, 0], [40, 12]

    def moved(self, state: Array, action: Array) -> tuple[Any, float, bool]:
        prey, predators = state
        caught, eaten = np.array([0.008, 0.02]) * action * state, 5e-5 * prey * predators
        growth = 0.3 * prey * (1 - prey / 10_000) - eaten, 0.15 * predators * (1 - predators / 1500)
        left = state + growth + np.array([0, 0.2 * eaten]) - caught
        return left, caught @ [400, 2500] - action @ [5000, 8000], bool((left < [300, 50]).any())


DEVELOPED_ON, UNSEEN = (Cart, Oven, Tanks, Beam, Crane, Reactor), (Antenna, Fishery)
IDS = [f"{plant.__name__}-v0" for plant in (*DEVELOPED_ON, *UNSEEN)]
for name in IDS:
    gymnasium.register(name, f"{__name__}:{name.removesuffix('-v0')}", max_episode_steps=100)
