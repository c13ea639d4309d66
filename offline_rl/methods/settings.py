"""The settings of gradient training that the user left open, chosen from the log."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import torch

from offline_rl.core.errors import InputError
from offline_rl.methods.problem import Problem
from offline_rl.models.mlp import NetworkSettings
from offline_rl.spec.catalog import OBJECTIVES
from offline_rl.training.game import Game, Schedule
from offline_rl.training.loop import train

SMALL_INPUT = 8
SomeGame = TypeVar("SomeGame", bound=Game)


class Defaults(NamedTuple):
    steps: int
    rate: float
    actor_rate: float


def device_of(problem: Problem) -> torch.device:
    wanted = problem.spec.device
    if wanted.startswith("cuda") and (torch.device(wanted).index or 0) >= torch.cuda.device_count():
        raise InputError(f"device={wanted}, but torch finds no such GPU.")
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(wanted if problem.spec.model.name == "mlp" else "cpu")
    if problem.spec.solver.cuda_graph and device.type != "cuda":
        raise InputError("solver.cuda_graph=true needs a GPU.")
    return device


def _is_small(problem: Problem) -> bool:
    return problem.data.observation_space.size + problem.data.action_space.size <= SMALL_INPUT


def network_settings(problem: Problem) -> NetworkSettings:
    spec = problem.spec
    widest = 256 if OBJECTIVES[spec.algorithm.objective].learns else 128
    hidden = spec.model.hidden or [64 if _is_small(problem) else widest] * 2
    return NetworkSettings(hidden, spec.solver.batch_size, device_of(problem))


def schedule(problem: Problem) -> Schedule:
    spec, solver = problem.spec, problem.spec.solver
    horizons = min(max(1, 0.01 / (1 - spec.gamma)), 10)  # Values travel a step for each backup.
    if spec.model.name == "table":
        defaults = Defaults(int(4000 * horizons), 0.03, 0.03)
    elif not OBJECTIVES[spec.algorithm.objective].learns:
        defaults = Defaults(int(3000 * horizons), 3e-3, 3e-3)
    elif _is_small(problem):
        defaults = Defaults(int(10_000 * horizons), 1e-3, 1e-3)
    else:
        defaults = Defaults(int(30_000 * horizons), 5e-4, 3e-4)
    rate = solver.learning_rate or defaults.rate
    actor_rate = solver.actor_learning_rate or defaults.actor_rate
    if spec.algorithm.objective == "bc":
        actor_rate = rate
    return Schedule(solver.steps or defaults.steps, rate, actor_rate, solver.cuda_graph)


def play(problem: Problem, build: Callable[[], SomeGame]) -> tuple[SomeGame, dict[str, object]]:
    """The trained game, and the settings that it ran with."""
    spec = problem.spec
    game = train(build, spec.seed, device_of(problem), problem.observer, spec.solver.checkpoint_seconds)
    settings: dict[str, object] = {"solver.steps": game.updates, "solver.learning_rate": game.schedule.rate}
    if spec.model.name == "mlp":
        settings["model.hidden"] = list(network_settings(problem).hidden)
    return game, settings
