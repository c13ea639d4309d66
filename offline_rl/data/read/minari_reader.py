"""Reads Minari datasets, through a cache of flat arrays."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from gymnasium.spaces import Text
from minari.dataset.minari_storage import MinariStorage
from minari.serialization import deserialize_space

from offline_rl.arrays import Array
from offline_rl.data import limits
from offline_rl.data.dataset import Dataset, Origin
from offline_rl.data.gym_spaces import actions_from_gym, flatten, from_gym
from offline_rl.data.read.assemble import assemble
from offline_rl.data.rows import Evidence, Rows, after_first
from offline_rl.data.spaces import Labels
from offline_rl.digests import digest, digest_files
from offline_rl.errors import InputError, blame
from offline_rl.files import staged, workspace

CACHE_FORMAT = 3
READ_A_PART = "dataset.episodes or dataset.steps reads only the first so many."
BYSTANDERS = frozenset(
    {"RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering", "DataCollector"}
)
"""Wrappers that change no observation, action or reward."""


def read_minari(folder: Path, episodes: int | None = None, steps: int | None = None) -> Dataset:
    """With ``episodes`` or ``steps``, only the first so many."""
    data = next((p for p in (folder / "data", folder) if (p / "metadata.json").is_file()), None)
    if data is None and any((place / "main_data.hdf5").is_file() for place in (folder / "data", folder)):
        raise InputError(
            f"{folder} has an old Minari layout, with its metadata inside main_data.hdf5. Download it again "
            "with Minari 0.5, or save its arrays as a flat HDF5 file for dataset=file."
        )
    if data is None:
        raise InputError(f"{folder} is no Minari dataset: it has no data/metadata.json.")
    with blame(data):
        metadata = MinariStorage.read_raw_metadata(data)
        # Without both spaces, Minari would call the entry point that the metadata names.
        if not all(metadata.get(name) for name in ("observation_space", "action_space")):
            raise InputError(f"{data}/metadata.json lacks observation_space or action_space.")
        if not episodes:
            total = metadata.get("total_steps", 0)
            limits.require_within(data, min(total, steps or total), limits.MAX_ROWS, "rows", READ_A_PART)
        storage = _storage(data)
        arrays = _cached_arrays(data, storage, episodes, steps)
        episode = arrays["episode"]
        actions = arrays["actions"]
        action_space = actions_from_gym(storage.action_space)
        if isinstance(action_space, Labels) and action_space.parts:
            actions = action_space.joined(actions)
        terminated, goal_notes = _endings(arrays, metadata)
        rows = Rows(
            from_gym(storage.observation_space),
            action_space,
            obs=arrays["obs"],
            actions=actions,
            rewards=arrays["rewards"],
            terminated=terminated,
            episode=episode,
            next_obs=arrays["next_obs"],
            propensities=arrays.get("propensities"),
            evidence=None if "offline_rl" in metadata else Evidence(has_ids=True, ordered=True),
            notes=goal_notes,
            locate=lambda row: f"episode {episode[row]}, step {row - episode.searchsorted(episode[row])}",
        )
        dataset = assemble(str(metadata.get("dataset_id", folder)), rows)
        origin, notes = _origin(metadata)
        if (read := len(episode)) < storage.total_steps:
            notes += (f"Only the first {read:,} of the dataset's {storage.total_steps:,} steps were read.",)
        return replace(dataset, origin=origin, notes=(*dataset.notes, *notes))


def _storage(data: Path) -> MinariStorage:
    """Minari cannot rebuild the space of MiniGrid's missions by itself. They are stored as text."""
    with patch.dict(deserialize_space.registry, MissionSpace=lambda _: Text(1000)):
        return MinariStorage.read(data.absolute())


def _endings(arrays: dict[str, Array], metadata: dict[str, Any]) -> tuple[Array, tuple[str, ...]]:
    """In a maze's continuing task nothing terminates, so a flag with steps after it marks the goal."""
    terminated, kwargs = arrays["terminated"], json.loads(metadata.get("env_spec") or "{}").get("kwargs")
    if (kwargs or {}).get("continuing_task") and after_first(terminated, arrays["episode"]).any():
        note = "The task goes on at the goal, so the termination flags that mark the goal end nothing."
        return np.zeros_like(terminated), (note,)
    return terminated, ()


def _origin(metadata: dict[str, Any]) -> tuple[Origin, tuple[str, ...]]:
    """Minari's rule is to score a policy in ``eval_env_spec``, where a dataset has one."""
    logged, judged = (json.loads(metadata.get(name) or "{}") for name in ("env_spec", "eval_env_spec"))
    env, notes = judged or logged, []
    if any(env.get(part) != logged.get(part) for part in ("id", "kwargs")):
        notes.append(
            "True values and returns come from the dataset's evaluation environment, which is not the one "
            "that made the log. An estimate is of the log's own starts, rewards and endings."
        )
    # A wrapper may change what the log means, and rebuilding it would run named code.
    wrappers = {wrapper["name"] for wrapper in env.get("additional_wrappers") or ()} - BYSTANDERS
    if wrappers:
        notes.append(
            f"No true value: the environment had wrappers ({', '.join(sorted(wrappers))}). See dataset.env."
        )
    scores = (metadata.get("ref_min_score"), metadata.get("ref_max_score"))
    task, limit = metadata.get("offline_rl", {}), env.get("max_episode_steps")
    limit = int(limit) if limit and 0 < limit < math.inf else None
    origin = Origin(
        task=task.get("task"),
        task_options=task.get("options", {}),
        env_id=None if wrappers else env.get("id"),
        env_kwargs=env.get("kwargs") or {},
        time_limit=limit,
        reference_steps=limit,
        requirements=tuple(map(str, metadata.get("requirements") or ())),
        reference_scores=None if None in scores else (float(scores[0]), float(scores[1])),  # type: ignore[arg-type]
    )
    return origin, tuple(notes)


def _cached_arrays(
    data: Path, storage: MinariStorage, episodes: int | None, steps: int | None
) -> dict[str, Array]:
    # Keyed by content: names and dates can stay the same while the data change.
    content = digest_files(path for path in data.rglob("*") if path.is_file())
    cache = workspace() / "flat" / f"{digest(content, episodes, steps)}-v{CACHE_FORMAT}.npz"
    # A missing or damaged cache costs only the time to read the episodes.
    with suppress(InputError), blame(cache), np.load(cache, allow_pickle=False) as file:
        return dict(file)
    arrays = _flat_arrays(data, storage, episodes, steps)
    with staged(cache) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    return arrays


def _flat_arrays(
    data: Path, storage: MinariStorage, episodes: int | None, most: int | None
) -> dict[str, Array]:
    if not storage.total_episodes:
        raise InputError(f"{data} holds no episodes. If its writer was killed, delete it.")
    parts: list[dict[str, Array]] = []
    size = rows = 0
    for episode in storage.get_episodes(range(storage.total_episodes)[:episodes]):
        obs = flatten(storage.observation_space, episode["observations"])
        actions = flatten(storage.action_space, episode["actions"])
        steps = len(episode["rewards"])
        if (len(obs), len(actions), len(episode["terminations"])) != (steps + 1, steps, steps):
            raise InputError(
                f"{data}, episode {episode['id']}: {len(obs)} observations for {len(actions)} "
                f"actions and {steps} rewards. An episode of T steps needs T + 1 observations."
            )
        taken = min(steps, most - rows) if most else steps
        size, rows = size + obs[: taken + 1].nbytes + actions[:taken].nbytes, rows + taken
        limits.require_within(data, size, limits.MAX_BYTES, "bytes when decompressed", READ_A_PART)
        limits.require_within(data, rows, limits.MAX_ROWS, "rows", READ_A_PART)
        part = {
            "obs": obs[:-1],
            "next_obs": obs[1:],
            "actions": actions,
            "rewards": np.asarray(episode["rewards"], dtype=float).reshape(steps),
            "terminated": np.asarray(episode["terminations"], dtype=bool).reshape(steps),
            "episode": np.full(steps, episode["id"]),
        }
        chances = (episode.get("infos") or {}).get("propensity")
        if isinstance(chances, np.ndarray) and chances.shape in ((steps,), (steps + 1,)):
            part["propensities"] = chances[-steps:]  # The first of T + 1 infos belongs to reset.
        parts.append({name: values[:taken] for name, values in part.items()})
        if rows == most:
            break
    names = [name for name in parts[0] if all(name in part for part in parts)]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in names}
    if not (episodes or most) and rows != storage.total_steps:
        raise InputError(
            f"{data} gave {rows:,} steps, and its metadata says "
            f"{storage.total_steps:,}. Minari's Arrow storage damages episodes over 32,767 steps."
        )
    return arrays
