"""A target whose probabilities, or actions, are columns of the log."""

import re
from collections.abc import Callable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from offline_rl.arrays import Array, divide
from offline_rl.data.cells import as_label
from offline_rl.data.dataset import Dataset
from offline_rl.data.observed import Observed
from offline_rl.data.sheet import key
from offline_rl.data.spaces import Label, Labels, Space, positions
from offline_rl.digests import digest
from offline_rl.errors import InputError
from offline_rl.policies.base import Policy, SpacePolicy
from offline_rl.policies.table import TablePolicy
from offline_rl.policies.table_file import ROUNDING

NAME = "columns"
_SOURCES: WeakKeyDictionary[Policy, tuple[Dataset, list[str] | None, tuple[Label, ...] | None]] = (
    WeakKeyDictionary()
)


class NearestRowPolicy(SpacePolicy):
    """Answers from a logged row of the same state, or else from the nearest. Probabilities are averaged."""

    def __init__(self, space: Space, obs: Array, outputs: Array, actions: tuple[Label, ...] | None) -> None:
        self.name, self.digest, self.actions = NAME, digest(obs, outputs, actions), actions
        self.observation_space = space
        state, keys = pd.factorize(_keys(obs))
        self._known, first = pd.Index(keys), np.unique(state, return_index=True)[1]
        self._obs = obs if len(first) == len(obs) else obs[first]
        means = np.column_stack([np.bincount(state, column) / np.bincount(state) for column in outputs.T])
        self._outputs = outputs[first] if actions is None else means

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        obs = self._stored(seen)
        rows = self._known.get_indexer(pd.Index(_keys(obs)))
        if (new := rows < 0).any():
            tree, spread = self._tree
            rows[new] = tree.query(obs[new] / spread)[1]
        return np.asarray(self._outputs[rows])

    @cached_property
    def _tree(self) -> tuple[KDTree, Array]:
        spread = np.where(self._obs.std(axis=0) > 0, self._obs.std(axis=0), 1)
        return KDTree(self._obs / spread), spread


class _ByStage(Policy):
    """Columns that differ within a state, as they may once the stage has joined it."""

    def __init__(self, refusal: InputError, data: str) -> None:
        self.name, self.digest, self._refusal = NAME, data, refusal

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        raise self._refusal


class _Varies(InputError):
    pass


def ahead_of_horizon(dataset: Dataset, names: list[str] | None, actions: tuple[Label, ...] | None) -> Policy:
    """For a log that may yet get a horizon. ``staged`` then reads the columns again."""
    try:
        policy = columns_policy(dataset, names, actions)
    except _Varies as refusal:
        if dataset.transitions.terminated.all():
            raise
        policy = _ByStage(refusal, dataset.transitions.digest)
    _SOURCES[policy] = dataset, names, actions
    return policy


def staged(policy: Policy, prepare: Callable[[Dataset], Dataset]) -> Policy:
    if not isinstance(policy, TablePolicy | NearestRowPolicy | _ByStage) or policy not in _SOURCES:
        return policy
    dataset, names, actions = _SOURCES[policy]
    return columns_policy(prepare(dataset), names, actions)


def _keys(obs: Array) -> Array:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(obs + 0.0, dtype=float), index=False))


def columns_policy(dataset: Dataset, names: list[str] | None, actions: tuple[Label, ...] | None) -> Policy:
    data, available = dataset.transitions, {key(name): name for name in dataset.extra_columns}
    names = names or list(dataset.extra_columns)
    if not names or any(key(name) not in available for name in names):
        raise InputError(
            f"policy=columns needs a column target_<action> for each action in {dataset.name}, "
            "or the columns' names in policy.columns."
        )
    outputs = np.column_stack([dataset.extra_columns[available[key(name)]] for name in names])

    def refuse(rows: Array, reason: str, error: type[InputError] = InputError) -> None:
        if rows.any():
            row = rows.argmax()
            raise error(f"{dataset.name}, {dataset.locate(int(row))}: {', '.join(names)} {reason}.")

    refuse(~np.isfinite(outputs).all(axis=1), "must all be numbers")
    if isinstance(data.action_space, Labels):
        totals = outputs.sum(axis=1, keepdims=True)
        refuse(
            (outputs < 0).any(axis=1) | (np.abs(totals[:, 0] - 1) > ROUNDING),
            "must be probabilities that sum to 1",
        )
        outputs = outputs / totals
        actions = actions or _named_actions(names, data.action_space)
        if len(actions) != len(names):
            raise InputError(f"policy.actions lists {len(actions)} actions for {len(names)} columns.")
    if not isinstance(data.observation_space, Labels):
        obs = data.obs
        if closing := dataset.last_rows:
            theirs = np.column_stack([closing.extra_columns[available[key(name)]] for name in names])
            given = np.isfinite(theirs).all(axis=1)
            if data.discrete_actions:
                given &= (theirs >= 0).all(axis=1) & (np.abs(theirs.sum(axis=1) - 1) <= ROUNDING)
                theirs = divide(theirs, theirs.sum(axis=1, keepdims=True))
            obs = np.vstack([obs, data.next_obs[data.last_rows[closing.episodes[given]]]])
            outputs = np.vstack([outputs, theirs[given]])
        return NearestRowPolicy(data.observation_space, obs, outputs, actions)
    if not data.finite or actions is None:
        raise InputError("policy=columns cannot give continuous actions for labelled states.")
    codes, first, state = np.unique(data.obs, return_index=True, return_inverse=True)
    varies = np.abs(outputs - outputs[first][state]).max(axis=1) > ROUNDING
    refuse(
        varies,
        "differ from an earlier row of the same state; the target must depend on the state alone",
        _Varies,
    )
    states = data.observation_space.subset(codes)
    return TablePolicy(NAME, states, Labels(actions), outputs[first])


def _named_actions(names: list[str], space: Labels) -> tuple[Label, ...]:
    """The actions that the names end in; failing that, the log's actions in sorted order."""
    spelt = {key(label): label for label in space.labels}
    endings = [re.sub(r"^[^\s_]+[\s_]", "", name.strip()) for name in names]
    labels = tuple(spelt.get(key(ending), as_label(ending)) for ending in endings)
    known = positions(labels, space.labels) >= 0
    if len(set(labels)) == len(labels) and known.any():
        if not known.all() and known.sum() < space.size:
            raise InputError(
                f"The columns {', '.join(names[:12])} do not line up with the log's actions, "
                f"{list(space.labels[:12])}. List the actions that they stand for in policy.actions."
            )
        return labels
    if len(names) != space.size:
        raise InputError(f"List the actions that {', '.join(names)} stand for in policy.actions.")
    return space.labels
