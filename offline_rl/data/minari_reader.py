"""Reads Minari datasets, through a cache of flat arrays."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from minari.dataset.minari_storage import MinariStorage

from offline_rl.core.arrays import Array
from offline_rl.core.digests import digest_files
from offline_rl.core.errors import InputError, blame
from offline_rl.core.files import staged, workspace
from offline_rl.data import limits
from offline_rl.data.assemble import Rows, assemble
from offline_rl.data.gym_spaces import flatten, from_gym
from offline_rl.data.transitions import Dataset, Origin

CACHE_FORMAT = 1


def read_minari(folder: Path) -> Dataset:
    data = next((p for p in (folder / "data", folder) if (p / "metadata.json").is_file()), None)
    if data is None:
        raise InputError(f"{folder} is no Minari dataset: it has no data/metadata.json.")
    with blame(data):
        metadata = MinariStorage.read_raw_metadata(data)
        # Without both spaces, Minari would call the entry point that the metadata names.
        if not all(metadata.get(name) for name in ("observation_space", "action_space")):
            raise InputError(f"{data}/metadata.json lacks observation_space or action_space.")
        limits.require_within(data, metadata.get("total_steps", 0), limits.MAX_ROWS, "rows")
        storage = MinariStorage.read(data)
        arrays = _cached_arrays(data, storage)
        episode = arrays["episode"]
        rows = Rows(
            from_gym(storage.observation_space),
            from_gym(storage.action_space),
            obs=arrays["obs"],
            actions=arrays["actions"],
            rewards=arrays["rewards"],
            terminated=arrays["terminated"],
            episode=episode,
            next_obs=arrays["next_obs"],
            propensities=arrays.get("propensities"),
            locate=lambda row: f"episode {episode[row]}, step {row - episode.searchsorted(episode[row])}",
        )
        dataset = assemble(str(metadata.get("dataset_id", folder)), rows)
        return replace(dataset, origin=_origin(metadata))


def _origin(metadata: dict[str, Any]) -> Origin:
    env = json.loads(metadata.get("env_spec") or "{}")
    scores = (metadata.get("ref_min_score"), metadata.get("ref_max_score"))
    task = metadata.get("offline_rl", {})
    return Origin(
        task=task.get("task"),
        task_options=task.get("options", {}),
        # A wrapper may change what the log means, and rebuilding it would run named code.
        env_id=None if env.get("additional_wrappers") else env.get("id"),
        env_kwargs=env.get("kwargs") or {},
        time_limit=env.get("max_episode_steps"),
        reference_scores=None if None in scores else (float(scores[0]), float(scores[1])),  # type: ignore[arg-type]
    )


def _cached_arrays(data: Path, storage: MinariStorage) -> dict[str, Array]:
    # Keyed by content: names and dates can stay the same while the data change.
    content = digest_files(path for path in data.rglob("*") if path.is_file())
    cache = workspace() / "flat" / f"{content}-v{CACHE_FORMAT}.npz"
    if cache.exists():
        with np.load(cache, allow_pickle=False) as file:
            return dict(file)
    arrays = _flat_arrays(data, storage)
    with staged(cache) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    return arrays


def _flat_arrays(data: Path, storage: MinariStorage) -> dict[str, Array]:
    if not storage.total_episodes:
        raise InputError(f"{data} holds no episodes. If its writer was killed, delete it.")
    parts: list[dict[str, Array]] = []
    size = 0
    for episode in storage.get_episodes(range(storage.total_episodes)):
        obs = flatten(storage.observation_space, episode["observations"])
        actions = flatten(storage.action_space, episode["actions"])
        steps = len(episode["rewards"])
        if (len(obs), len(actions), len(episode["terminations"])) != (steps + 1, steps, steps):
            raise InputError(
                f"{data}, episode {episode['id']}: {len(obs)} observations for {len(actions)} "
                f"actions and {steps} rewards. An episode of T steps needs T + 1 observations."
            )
        size += obs.nbytes + actions.nbytes
        limits.require_within(data, size, limits.MAX_BYTES, "bytes when decompressed")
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
        parts.append(part)
    names = [name for name in parts[0] if all(name in part for part in parts)]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in names}
    if len(arrays["rewards"]) != storage.total_steps:
        raise InputError(
            f"{data} gave {len(arrays['rewards']):,} steps, and its metadata says "
            f"{storage.total_steps:,}. Minari's Arrow storage damages episodes over 32,767 steps."
        )
    return arrays
