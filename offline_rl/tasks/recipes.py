"""Logs rebuilt by D4RL's recipes: made on first use, and stored as Minari datasets."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from offline_rl.config.schema import DatasetSpec
from offline_rl.data import limits
from offline_rl.data.dataset import Dataset
from offline_rl.data.minari_store import folder_of, lock_for, write_minari
from offline_rl.data.read.flat_arrays import from_arrays
from offline_rl.data.read.minari_reader import read_minari
from offline_rl.data.transitions import Transitions
from offline_rl.digests import digest
from offline_rl.errors import InputError, blame
from offline_rl.files import existing
from offline_rl.policies.base import Policy, UniformPolicy
from offline_rl.tasks.door import DOOR_ID, DapgExpert
from offline_rl.tasks.gym_simulator import GymSimulator, installed_simulator
from offline_rl.tasks.logs import collect_mixture
from offline_rl.tasks.maze import LAYOUTS, maze_arrays, maze_id
from offline_rl.tasks.reference_scores import d4rl_reference

RECIPE_VERSION = 0
"""The -vN of the stored ids. Raise it when a recipe or its environment changes."""

USUAL_STEPS = 1_000_000
DESCRIPTION = "Rebuilt by D4RL's recipe. It is not D4RL's own file."


def maze_log(spec: DatasetSpec) -> Dataset:
    maze = spec.maze or "umaze"
    steps = spec.steps or LAYOUTS[maze].logged_rows

    def make(simulator: GymSimulator) -> Transitions:
        # Through the reader of D4RL's own files, so that both give a learner the same rows.
        data = from_arrays(maze, maze_arrays(maze, steps, spec.seed or 0)).transitions
        return replace(data, action_space=simulator.action_space)

    return _stored(spec, maze, steps, maze_id(maze), {}, make)


def random_actions_log(spec: DatasetSpec) -> Dataset:
    if not spec.env:
        raise InputError("dataset=random_actions needs dataset.env, such as Hopper-v4.")
    kwargs = spec.env_kwargs or {}
    name = "-".join([re.sub(r"\W+", "_", spec.env), digest(spec.env, kwargs, spec.time_limit)[:8]])
    return _played(spec, name, spec.env, kwargs, lambda simulator: UniformPolicy(simulator.action_space))


def door_expert_log(spec: DatasetSpec) -> Dataset:
    usual = Path(os.environ.get("OFFLINE_RL_DATA", "$OFFLINE_RL_DATA"), "dapg_experts/door.npz")
    expert = DapgExpert(existing(spec.path or usual, "dataset.path, the DAPG expert's weights"))
    return _played(spec, expert.digest[:8], DOOR_ID, {}, lambda _: expert)


RECIPES = {"maze2d": maze_log, "random_actions": random_actions_log, "door_expert": door_expert_log}


def _played(
    spec: DatasetSpec,
    name: str,
    env_id: str,
    kwargs: dict[str, object],
    policy_for: Callable[[GymSimulator], Policy],
) -> Dataset:
    steps = spec.steps or USUAL_STEPS

    def make(simulator: GymSimulator) -> Transitions:
        if not (horizon := simulator.time_limit or spec.time_limit):
            raise InputError(f"The environment {env_id} has no time limit, so it needs dataset.time_limit.")
        mix = [(policy_for(simulator), steps)]
        return collect_mixture(name, simulator, mix, horizon, spec.seed or 0).transitions

    return _stored(spec, name, steps, env_id, kwargs, make)


def _stored(
    spec: DatasetSpec,
    name: str,
    steps: int,
    env_id: str,
    kwargs: dict[str, object],
    make: Callable[[GymSimulator], Transitions],
) -> Dataset:
    limits.require_within("The log that was asked for", steps, limits.MAX_ROWS, "rows")
    dataset_id = f"offline_rl/{spec.name}/{name}-{steps}-seed{spec.seed or 0}-v{RECIPE_VERSION}"
    folder = folder_of(dataset_id)
    with lock_for(dataset_id):
        if not folder.exists():
            with blame(f"Environment {env_id}"):
                simulator = installed_simulator(env_id, kwargs)
                data = make(simulator)
            metadata: dict[str, object] = {
                "dataset_id": dataset_id,
                "description": DESCRIPTION,
                "offline_rl": {},
            }
            if reference := d4rl_reference(env_id, kwargs):
                metadata |= {"ref_min_score": reference.low, "ref_max_score": reference.high}
            env = simulator.stored_spec(simulator.time_limit or spec.time_limit)
            write_minari(folder, data, env, metadata)
    dataset = read_minari(folder)
    return replace(dataset, notes=(DESCRIPTION, *dataset.notes))
