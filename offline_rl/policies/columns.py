"""A target whose probabilities, or actions, are columns of the log."""

import re

import numpy as np
from scipy.spatial import KDTree

from offline_rl.core.arrays import Array
from offline_rl.core.digests import digest
from offline_rl.core.errors import InputError
from offline_rl.data.cells import as_label
from offline_rl.data.sheet import key
from offline_rl.data.spaces import Label, Labels, positions
from offline_rl.data.transitions import Dataset
from offline_rl.policies.base import Policy
from offline_rl.policies.table import TablePolicy
from offline_rl.policies.table_file import ROUNDING

NAME = "columns"


class NearestRowPolicy(Policy):
    """Answers from the nearest logged row: an exact match, except after a cut-off episode."""

    digest_is_whole = True

    def __init__(self, obs: Array, outputs: Array, actions: tuple[Label, ...] | None) -> None:
        self.name, self.digest, self.actions = NAME, digest(obs, outputs, actions), actions
        self._spread = np.where(obs.std(axis=0) > 0, obs.std(axis=0), 1)
        self._tree, self._outputs = KDTree(obs / self._spread), outputs

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        return np.asarray(self._outputs[self._tree.query(observations / self._spread)[1]])


def columns_policy(dataset: Dataset, names: list[str] | None, actions: tuple[Label, ...] | None) -> Policy:
    data, available = dataset.transitions, {key(name): name for name in dataset.extra_columns}
    names = names or list(dataset.extra_columns)
    if not names or any(key(name) not in available for name in names):
        raise InputError(
            f"policy=columns needs a column target_<action> for each action in {dataset.name}, "
            "or the columns' names in policy.columns."
        )
    outputs = np.column_stack([dataset.extra_columns[available[key(name)]] for name in names])

    def refuse(rows: Array, reason: str) -> None:
        if rows.any():
            row = rows.argmax()
            raise InputError(f"{dataset.name}, {dataset.locate(int(row))}: {', '.join(names)} {reason}.")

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
        return NearestRowPolicy(data.obs, outputs, actions)
    if not data.finite or actions is None:
        raise InputError("policy=columns cannot give continuous actions for labelled states.")
    codes, first, state = np.unique(data.obs, return_index=True, return_inverse=True)
    varies = np.abs(outputs - outputs[first][state]).max(axis=1) > ROUNDING
    refuse(varies, "differ from an earlier row of the same state; the target must depend on the state alone")
    states = Labels(tuple(data.observation_space.raw(codes).tolist()))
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
