"""What every policy offers, whatever it was loaded from."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from offline_rl.core.arrays import Array
from offline_rl.data.observed import Observed, sheet_for
from offline_rl.data.spaces import Label, Labels, Space


class Policy(ABC):
    """Maps a batch of raw observations to action probabilities or to sampled actions."""

    name: str
    digest: str
    actions: tuple[Label, ...] | None = None
    """Labels of the probability columns. None: continuous actions, or the log's default order."""

    digest_is_whole = False
    """Whether ``digest`` covers all that the answers depend on. If not, a run looks deeper."""

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the observation's columns and of the action's, where the policy knows them."""
        return (), ()

    @property
    def implementation(self) -> object:
        """What does the work."""
        return self

    @property
    def source_digest(self) -> str:
        """The same for one policy on any log and in any process."""
        return self.digest

    @abstractmethod
    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        """Probabilities ``[batch, actions]``, or freshly sampled actions ``[batch, dim]``."""

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        """The same for states with their stage and allowed actions. Discrete actions may come as labels."""
        return self(seen.values, rng)

    def density(self, seen: Observed, actions: Array) -> Array | None:
        """``log_prob`` for such states."""
        return self.log_prob(seen.values, actions)

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        """The log-density of continuous actions, or None where the policy has none."""
        return None


class SpacePolicy(Policy):
    """One that knows how its log stored the states, and so can read any table that has their columns."""

    observation_space: Space
    digest_is_whole = True

    def __call__(
        self, observations: Any, rng: np.random.Generator | None = None, stage: int | None = None
    ) -> Array:
        """A DataFrame may also have the step's column, and those of the allowed actions."""
        return self.act(self._seen(observations, stage), rng)

    @abstractmethod
    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array: ...

    def _seen(self, observations: Any, stage: int | None) -> Observed:
        space = self.observation_space
        if isinstance(observations, pd.DataFrame):
            sheet = sheet_for(observations)
            # Where no name is known, only the order can tell.
            if isinstance(space, Labels) or space.fields or any(map(sheet.find, space.names or ["obs_0"])):
                return Observed.in_sheet(sheet, space, self.actions or (), stage)
        values = np.asarray(observations)
        return Observed(values, None if stage is None else np.full(len(values), stage))

    def _stored(self, seen: Observed) -> Array:
        return seen.stored_in(self.observation_space, f"Policy {self.name}")
