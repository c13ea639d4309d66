"""A policy that lists its probabilities state by state."""

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Label, Labels, space_to_json
from offline_rl.digests import digest
from offline_rl.errors import InputError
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
        self._preferences: TablePolicy | None = None
        """The policy of which this is the greedy form."""

    @property
    def digest(self) -> str:  # type: ignore[override]
        states = space_to_json(self.states) if self.states.context.width else self.states.labels
        return digest(states, self.actions, self.probabilities, self.fallback)

    def as_greedy(self) -> "TablePolicy":
        fallback = None if self.fallback is None else _best(self.fallback)
        greedy = TablePolicy(
            self.name, self.states, Labels(self.actions), _best(self.probabilities), fallback
        )
        greedy._preferences = self._preferences or self
        return self._passed_on(greedy)

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        if self._preferences and seen.allowed:  # The likeliest of the allowed actions.
            liked = self._preferences.act(seen)
            kept = liked * seen.mask(self.actions)
            return _best(np.where(kept.any(axis=1, keepdims=True), kept, liked))
        rows = self._stored(seen)
        listed = rows >= 0
        chosen: Array = self.probabilities[np.maximum(rows, 0)]
        if not listed.all():
            if self.fallback is None:
                missing = ", ".join(map(repr, sorted(set(seen.values[~listed].tolist()), key=str)[:5]))
                raise InputError(f"Policy {self.name} has no row for state {missing}.")
            chosen[~listed] = self.fallback
        if self.fallback is None:  # What a user's own table breaks is left to be reported.
            return chosen
        # Where all that a learned table would do is forbidden, it has learned nothing, as in a new state.
        if seen.allowed:
            chosen[~(chosen * seen.mask(self.actions)).any(axis=1)] = self.fallback
        return seen.restrict(chosen, self.actions)


def _best(rows: Array) -> Array:
    return np.asarray(np.arange(rows.shape[-1]) == rows.argmax(-1)[..., None], dtype=float)
