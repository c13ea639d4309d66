"""Collects a log: of a task, kept as a Minari dataset, or of a mix of policies in any environment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from offline_rl.arrays import Array
from offline_rl.config.schema import DatasetSpec
from offline_rl.data import limits
from offline_rl.data.dataset import Dataset, Origin
from offline_rl.data.minari_store import folder_of, lock_for, write_minari
from offline_rl.data.observed import Observed
from offline_rl.data.read.assemble import assemble
from offline_rl.data.read.minari_reader import read_minari
from offline_rl.data.rows import Rows
from offline_rl.data.spaces import Labels, Space
from offline_rl.data.transitions import Transitions
from offline_rl.digests import digest
from offline_rl.errors import InputError, blame
from offline_rl.policies.base import Policy
from offline_rl.policies.query import query
from offline_rl.tasks.base import Simulator
from offline_rl.tasks.gym_task import GymTask
from offline_rl.tasks.registry import OWN_ENVIRONMENTS, make_task
from offline_rl.tasks.rollout import collect

COLLECTION_VERSION = 0
"""The -vN of the stored ids. Raise it when a task's dynamics, policies or sampling change."""
DEFAULT_EPISODES = 200
EPISODES_AT_ONCE = 25


def task_log(spec: DatasetSpec) -> Dataset:
    assert spec.episodes and spec.horizon and spec.behavior is not None and spec.seed is not None
    episodes, horizon, seed = spec.episodes, spec.horizon, spec.seed
    options: dict[str, int] = {"endless": True} if spec.endless else {}
    if spec.states and spec.actions:
        options = {"states": spec.states, "actions": spec.actions, "seed": seed}
    if spec.name == "graph":
        options = {"steps": horizon}
    task = make_task(spec.name, **options)
    origin = Origin(spec.name, options, task.env_id, time_limit=task.time_limit)
    settings = digest(options, spec.behavior)[:8]
    dataset_id = f"offline_rl/{spec.name}/{episodes}x{horizon}-seed{seed}-{settings}-v{COLLECTION_VERSION}"

    if not spec.store:
        data = collect(task.simulator(), task.policy(spec.behavior), episodes, horizon, seed)
        return Dataset(dataset_id, data, np.bincount(data.episode, data.rewards), origin=origin)
    folder = folder_of(dataset_id)
    with lock_for(dataset_id):
        if not folder.exists():
            data = collect(task.simulator(), task.policy(spec.behavior), episodes, horizon, seed)
            env = replace(gymnasium.spec(task.env_id), max_episode_steps=horizon)
            if task.env_id in OWN_ENVIRONMENTS:
                env.kwargs = {"task": spec.name, **options}
            about = {"task": spec.name, "options": options, "behavior": spec.behavior}
            write_minari(folder, data, env, {"dataset_id": dataset_id, "offline_rl": about})
    return replace(read_minari(folder), origin=origin)


def own_task_log(task: GymTask, spec: DatasetSpec, version: str) -> Dataset:
    """Collected afresh and never stored, since the user's code may change. ``version`` is its digest."""
    simulator = task.simulator()
    limit = spec.time_limit or simulator.time_limit
    episodes, horizon = spec.episodes or DEFAULT_EPISODES, spec.horizon or limit
    if not horizon:
        raise InputError(f"The environment {task.name} has no time limit, so the task needs dataset.horizon.")
    with blame(f"Environment {task.name}"):
        data = collect(simulator, task.logging_policy(), episodes, horizon, spec.seed or 0)
    origin = Origin(spec.name, env_id=task.name, time_limit=limit or horizon, own_task=task, version=version)
    return Dataset(spec.name, data, np.bincount(data.episode, data.rewards), origin=origin)


class Noisy(Policy):
    """A discrete action is uniform with chance ``noise``.

    A continuous one gets a normal of that deviation, where its range is −1 to 1, and is clipped.
    """

    def __init__(self, policy: Policy, space: Space, noise: float) -> None:
        if isinstance(space, Labels) and noise > 1:
            raise InputError("With discrete actions noise is a chance, so it is at most 1.")
        self._policy, self._space, self._noise = policy, space, noise
        self.name, self.digest = policy.name, digest(policy.digest, noise)
        self.actions = space.labels if isinstance(space, Labels) else None

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        return self.act(Observed(observations), rng)

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        space, rng = self._space, np.random.default_rng(rng)
        answer = query(self._policy, seen, space, rng)
        if isinstance(space, Labels):
            return (1 - self._noise) * answer + self._noise / space.size
        radius = np.where(np.isfinite(space.high - space.low), (space.high - space.low) / 2, 1.0)
        return np.asarray(rng.normal(answer, self._noise * radius).clip(space.low, space.high))


def collect_mixture(
    name: str, simulator: Simulator, steps_of: Sequence[tuple[Policy, int]], horizon: int, seed: int
) -> Dataset:
    """So many steps from each policy, whose last episode is cut off there."""
    limits.require_within("The log that was asked for", sum(n for _, n in steps_of), limits.MAX_ROWS, "rows")
    parts: list[tuple[Transitions, int]] = []
    for policy, missing in steps_of:
        while missing:
            data = collect(simulator, policy, EPISODES_AT_ONCE, horizon, 10_000 * seed + len(parts))
            parts.append((data, min(len(data), missing)))
            missing -= parts[-1][1]
    names = ["obs", "actions", "rewards", "terminated", "next_obs"]
    names += ["propensities"] * all(data.propensities is not None for data, _ in parts)
    columns: dict[str, Any] = {
        column: np.concatenate([getattr(data, column)[:n] for data, n in parts]) for column in names
    }
    episodes = (EPISODES_AT_ONCE * number + data.episode[:n] for number, (data, n) in enumerate(parts))
    columns["episode"] = np.concatenate(list(episodes))
    return assemble(name, Rows(simulator.observation_space, simulator.action_space, **columns))
