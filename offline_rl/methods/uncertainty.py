"""How far an estimate may be off, in a form that subtracts."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from offline_rl.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The squares of ``deviations`` sum to the variance that the refits show.

    Estimates from one log share their resamples, so deviations subtract to a paired difference.
    """

    deviations: Array
    unseen_variance: float = 0.0
    """Error that no resampling shows, such as a model's bias."""

    def __sub__(self, other: "Uncertainty") -> "Uncertainty":
        """The unseen errors are taken to be as correlated as the visible ones."""
        norms = np.linalg.norm(self.deviations) * np.linalg.norm(other.deviations)
        correlation = float(self.deviations @ other.deviations / norms) if norms else 0.0
        one, two = self.unseen_variance, other.unseen_variance
        unseen = max(one + two - 2 * correlation * (one * two) ** 0.5, 0.0)
        return Uncertainty(self.deviations - other.deviations, unseen)

    @property
    def half_width(self) -> float:
        student = special.stdtrit(len(self.deviations) - 1, 0.975)
        resampled = student**2 * (self.deviations**2).sum()
        return float(np.sqrt(resampled + special.ndtri(0.975) ** 2 * self.unseen_variance))

    def around(self, value: float, limits: tuple[float, float] = (-np.inf, np.inf)) -> tuple[float, float]:
        low, high = min(limits[0], value), max(limits[1], value)
        return max(value - self.half_width, low), min(value + self.half_width, high)
