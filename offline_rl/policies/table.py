"""A policy that lists its probabilities state by state."""

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.digests import digest
from offline_rl.core.errors import InputError
from offline_rl.data.spaces import Label, Labels, positions
from offline_rl.policies.base import Policy


class TablePolicy(Policy):
    """``fallback``, where given, serves the states that are not listed."""

    actions: tuple[Label, ...]
    digest_is_whole = True

    def __init__(
        self, name: str, states: Labels, actions: Labels, probabilities: Array, fallback: Array | None = None
    ) -> None:
        self.name = name
        self.states = states
        self.actions = actions.labels
        self.probabilities = probabilities
        self.fallback = fallback
        self._counted = states == Labels.count(states.size)

    @property
    def digest(self) -> str:  # type: ignore[override]
        return digest(self.states.labels, self.actions, self.probabilities, self.fallback)

    def as_greedy(self) -> "TablePolicy":
        def best(rows: Array) -> Array:
            return np.asarray(np.arange(rows.shape[-1]) == rows.argmax(-1)[..., None], dtype=float)

        fallback = None if self.fallback is None else best(self.fallback)
        return TablePolicy(self.name, self.states, Labels(self.actions), best(self.probabilities), fallback)

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        observations = np.asarray(observations)
        if observations.ndim != 1:
            raise InputError(f"Policy {self.name} is a table of states, and the log has vectors.")
        if self._counted and observations.dtype.kind == "i":
            rows = np.where(observations < self.states.size, observations, -1)
        else:
            rows = positions(observations.tolist(), self.states.labels)
        listed = rows >= 0
        chosen: Array = self.probabilities[np.maximum(rows, 0)]
        if not listed.all():
            if self.fallback is None:
                missing = ", ".join(map(repr, sorted(set(observations[~listed].tolist()), key=str)[:5]))
                raise InputError(f"Policy {self.name} has no row for state {missing}.")
            chosen[~listed] = self.fallback
        return chosen
