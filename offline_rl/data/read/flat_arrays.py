"""Logs stored as flat arrays in HDF5 or npz: the D4RL and d3rlpy layouts."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from offline_rl.arrays import Array, as_floats
from offline_rl.config.schema import ColumnsSpec
from offline_rl.data import limits
from offline_rl.data.dataset import Dataset
from offline_rl.data.pictures import picture_space
from offline_rl.data.read.assemble import assemble
from offline_rl.data.read.episodes import breaks_in_chain
from offline_rl.data.rows import Evidence, Rows, episodes_from_ends
from offline_rl.data.sheet import key
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.errors import InputError, blame

SUFFIXES = (".h5", ".hdf5", ".npz")
REQUIRED = ("observations", "actions", "rewards", "terminals")
OPTIONAL = ("next_observations", "timeouts", "episode_terminals", "propensities")
VECTORS = ("observations", "next_observations", "actions")
ROLES = {
    "observations": ("state", "obs"),
    "next_observations": ("next_state", "next_obs"),
    "actions": ("action",),
    "rewards": ("reward",),
    "terminals": ("terminated",),
    "timeouts": ("truncated",),
    "propensities": ("propensity",),
}
"""Of the standard arrays that a mapping leaves alone: as labels, and as numbers."""


def read_flat_arrays(path: Path) -> Dataset:
    with blame(path):
        arrays = _read_npz(path) if path.suffix.lower() == ".npz" else _read_hdf5(path)
        return from_arrays(str(path), arrays)


def from_arrays(name: str, arrays: dict[str, Array]) -> Dataset:
    return assemble(name, _rows(name, arrays))


def array_table(path: Path, mapping: ColumnsSpec) -> pd.DataFrame:
    """For a file with names of its own. An array of rows and columns gives ``name_0``, ``name_1``…"""
    with blame(path):
        arrays = _read_npz(path, None) if path.suffix.lower() == ".npz" else _every_dataset(path)
    arrays = {name: values for name, values in arrays.items() if values.ndim and values.size}
    if not arrays:
        raise InputError(f"{path} holds no arrays.")
    given = {role: np.atleast_1d(names).tolist() for role, names in mapping.model_dump().items() if names}
    mapped = {key(name) for names in given.values() for name in names}
    lengths = {name: len(values) for name, values in arrays.items() if key(name) in mapped or name in ROLES}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"{path}: the arrays differ in length: {', '.join(f'{n} {c:,}' for n, c in lengths.items())}."
        )
    count = next(iter(lengths.values()), None) or max(map(len, arrays.values()))
    columns: dict[str, Array] = {}
    for name, values in arrays.items():
        if len(values) != count:
            continue
        table = values.reshape(count, -1)
        table = np.char.decode(table) if table.dtype.kind == "S" else table
        single = table.shape[1] == 1 and (values.ndim == 1 or table.dtype.kind != "f")
        if name in ROLES and key(name) not in mapped:
            labelled = single and table.dtype.kind != "f"
            if set(ROLES[name]) & given.keys():
                continue
            name, single = ROLES[name][0 if labelled else -1], labelled or name not in VECTORS
        limits.require_within(path, table.shape[1], limits.MAX_OBSERVATION_SIZE, f"numbers a row in {name}")
        columns |= {name: table[:, 0]} if single else {f"{name}_{n}": part for n, part in enumerate(table.T)}
    return pd.DataFrame(columns)


def has_standard_names(path: Path) -> bool:
    with blame(path):
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                names = [name.removesuffix(".npy") for name in archive.namelist()]
        else:
            with h5py.File(path, "r") as file:
                names = list(file)
    return bool({*REQUIRED, "observations_0", "episode_0"} & set(names))


def _every_dataset(path: Path) -> dict[str, Array]:
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        found = {name.replace("/", "."): file[name] for name in names if isinstance(file[name], h5py.Dataset)}
        size = sum(item.nbytes for item in found.values())
        limits.require_within(path, size, limits.MAX_BYTES, "bytes when decompressed")
        return {
            n: np.asarray((item.asstr() if item.dtype.kind == "O" else item)[()]) for n, item in found.items()
        }


def _read_npz(
    path: Path, wanted: tuple[str, ...] | None = (*REQUIRED, *OPTIONAL, "discrete_action")
) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.require_within(path, size, limits.MAX_BYTES, "bytes when decompressed")
    with np.load(path, allow_pickle=False) as file:
        return {n: file[n] for n in wanted or file if n in file}


def _read_hdf5(path: Path) -> dict[str, Array]:
    with h5py.File(path, "r") as file:
        size = sum(item.nbytes for item in file.values() if isinstance(item, h5py.Dataset))
        limits.require_within(path, size, limits.MAX_BYTES, "bytes when decompressed")
        if "episode_0" in file:
            raise InputError(f"{path} is part of a Minari dataset. Open its folder with dataset=minari.")
        rewards = (item for name, item in file.items() if name.startswith("rewards"))
        limits.require_within(path, sum(item.size for item in rewards), limits.MAX_ROWS, "rows")
        if "observations_0" not in file:
            wanted = (*REQUIRED, *OPTIONAL, "discrete_action")
            return {name: np.asarray(file[name][()]) for name in wanted if name in file}
        # d3rlpy 2 stores each episode under a numbered name.
        episodes = range(int(file["num_episodes"][()]))
        parts = {name: [file[f"{name}_{e}"][()] for e in episodes] for name in REQUIRED[:3]}
        arrays = {name: np.concatenate(part) for name, part in parts.items()}
        last_rows = np.cumsum([len(rewards) for rewards in parts["rewards"]]) - 1
        ends = np.isin(np.arange(len(arrays["rewards"])), last_rows)
        terminals = ends.copy()
        terminals[last_rows] = [bool(file[f"terminated_{e}"][()]) for e in episodes]
        return {**arrays, "terminals": terminals, "episode_terminals": ends}


def _rows(path: str, arrays: dict[str, Array]) -> Rows:
    discrete = arrays.pop("discrete_action", None)
    if missing := [name for name in REQUIRED if name not in arrays]:
        raise InputError(f"{path} lacks the arrays {', '.join(missing)}. Map its own with dataset.columns.")
    count = len(arrays["rewards"])
    for name, values in arrays.items():
        if len(values) != count:
            raise InputError(f"{path}: {name} has {len(values):,} rows and rewards has {count:,}.")

    def flag(name: str) -> Array:
        values = arrays[name].reshape(count)
        if (bad := ~np.isin(values, (0, 1))).any():
            raise InputError(f"{path}, row {bad.argmax()}: {name} must be 0 or 1.")
        return np.asarray(values == 1)

    terminated = flag("terminals")
    truncated = flag("timeouts") if "timeouts" in arrays else None
    has_ids = "episode_terminals" in arrays
    ends = flag("episode_terminals") if has_ids else terminated
    ends = ends if truncated is None else ends | truncated
    states = [arrays[name] for name in ("observations", "next_observations") if name in arrays]
    space, obs = _interpret(states, discrete=None)
    action_space, (actions,) = _interpret([arrays["actions"]], _discrete(arrays["actions"], discrete))
    if len(obs) > 1 and not has_ids:
        pictured = obs[0].dtype == np.uint8
        breaks = (obs[0][1:] != obs[1][:-1]).any(axis=1) if pictured else breaks_in_chain(*obs)
        ends = ends | np.append(breaks, False)
    return Rows(
        space,
        action_space,
        obs=obs[0],
        actions=actions,
        rewards=arrays["rewards"].reshape(count),
        terminated=terminated,
        episode=episodes_from_ends(ends),
        next_obs=obs[1] if len(obs) > 1 else None,
        propensities=arrays["propensities"].reshape(count) if "propensities" in arrays else None,
        evidence=Evidence(has_ids, truncated=truncated, ordered=has_ids),
    )


def _discrete(actions: Array, said: Array | None) -> bool | None:
    """d3rlpy calls any whole-numbered actions discrete, but its own discrete ones count from 0."""
    if said is None:
        return None
    return bool(said) and bool((actions >= 0).all() and (actions % 1 == 0).all())


def _interpret(arrays: list[Array], discrete: bool | None) -> tuple[Space, list[Array]]:
    """Unless the file says otherwise, one column of integers holds labels."""
    tables = [values.reshape(len(values), -1) for values in arrays]
    if pictures := picture_space(arrays[0].shape[1:], np.result_type(*arrays)):
        return pictures, tables
    width, kind = tables[0].shape[1], tables[0].dtype.kind
    if width == 1 and (kind in "iub" if discrete is None else discrete):
        labels, codes = np.unique(np.concatenate(tables), return_inverse=True)
        return Labels(tuple(map(int, labels.tolist()))), np.split(codes.ravel(), len(tables))
    return Vectors.unbounded(width), [as_floats(table) for table in tables]
