"""What the product's and the peers' workers have in common. It needs only NumPy."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

BATCH, SAMPLES, GAMMA = 256, 10, 0.99
TARGET_QUALITY, TOLERANCE = 0.55, 0.05
ANSWER = "\nanswer: "
BALANCE = np.array([0.03, 0.1, 1.0, 0.3])


def target_probabilities(observations: Any) -> Any:
    """The CartPole task's reference policy at ``TARGET_QUALITY``."""
    return TARGET_QUALITY * np.eye(2)[(observations @ BALANCE > 0).astype(int)] + (1 - TARGET_QUALITY) / 2


def transitions(path: str) -> list[Any]:
    """States, actions, rewards, next states and discounts, for a peer that reads no log by itself."""
    with np.load(path) as file:
        states, carried = file["observations"], GAMMA * ~file["terminals"]
        arrays = states[:-1], file["actions"][:-1], file["rewards"][:-1], states[1:], carried[:-1]
    return [each.astype(np.float32) for each in arrays]


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def updates_per_second(train: Callable[[int], object], steps: int) -> float:
    """From the difference of a long and a short run, so that set-up is left out for everyone."""
    short = max(steps // 10, 2)
    train(2)
    fixed = cpu_seconds(lambda: train(short))
    return steps / (cpu_seconds(lambda: train(short + steps)) - fixed)


def serve(measures: dict[str, Callable[..., Any]]) -> None:
    """Run the measure that the command line names, and print its result after ``ANSWER``."""
    name, arguments = sys.argv[1], json.loads(sys.argv[2])
    print(ANSWER + json.dumps(measures[name](**arguments)))
