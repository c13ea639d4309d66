"""What every policy offers, whatever it was loaded from."""

from abc import ABC, abstractmethod

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.data.spaces import Label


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

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        """The log-density of continuous actions, or None where the policy has none."""
        return None
