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

    @abstractmethod
    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        """Probabilities ``[batch, actions]``, or freshly sampled actions ``[batch, dim]``."""

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        """The log-density of continuous actions, or None where the policy has none."""
        return None
