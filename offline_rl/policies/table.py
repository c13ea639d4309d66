"""A policy that lists its probabilities state by state."""

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.digests import digest
from offline_rl.core.errors import InputError
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Label, Labels, space_to_json
from offline_rl.policies.base import SpacePolicy


class TablePolicy(SpacePolicy):
    """``fallback``, where given, serves the states that are not listed."""

    actions: tuple[Label, ...]

    def __init__(
        self, name: str, states: Labels, actions: Labels, probabilities: Array, fallback: Array | None = None
    ) -> None:
        self.name = name
        self.states = self.observation_space = states
        self.actions = actions.labels
        self.probabilities = probabilities
        self.fallback = fallback

    @property
    def digest(self) -> str:  # type: ignore[override]
        states = space_to_json(self.states) if self.states.context.width else self.states.labels
        return digest(states, self.actions, self.probabilities, self.fallback)

    def as_greedy(self) -> "TablePolicy":
        def best(rows: Array) -> Array:
            return np.asarray(np.arange(rows.shape[-1]) == rows.argmax(-1)[..., None], dtype=float)

        fallback = None if self.fallback is None else best(self.fallback)
        return TablePolicy(self.name, self.states, Labels(self.actions), best(self.probabilities), fallback)

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        rows = self._stored(seen)
        listed = rows >= 0
        chosen: Array = self.probabilities[np.maximum(rows, 0)]
        if not listed.all():
            if self.fallback is None:
                missing = ", ".join(map(repr, sorted(set(seen.values[~listed].tolist()), key=str)[:5]))
                raise InputError(f"Policy {self.name} has no row for state {missing}.")
            chosen[~listed] = self.fallback
        # A learned table keeps to the allowed actions. What a user's own breaks is left to be reported.
        return chosen if self.fallback is None else seen.restrict(chosen, self.actions)
