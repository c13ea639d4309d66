"""95% intervals from refits under resampled episodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.methods.problem import Problem

BOOTSTRAP_REFITS = 8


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


def is_iterative(problem: Problem) -> bool:
    return problem.spec.solver.name in ("gradient", "mirror_prox")


def wanted(problem: Problem) -> bool:
    settings = problem.spec.interval
    if settings.enabled is not None:
        return settings.enabled
    return settings.refits is not None or not is_iterative(problem)


def resample(problem: Problem, refit: Callable[[Array], float]) -> Array | None:
    """The refits' scaled deviations, or None if the log is too small to give any.

    Exact routes leave out one block of episodes at a time. This jackknife needs a tenth of a
    bootstrap's refits, and does not understate the error from rarely seen pairs as that does.
    It would magnify an optimiser's noise, though, so iterative routes bootstrap the blocks.
    """
    blocks = problem.blocks.count
    if blocks < 2:
        return None
    if is_iterative(problem):
        count = problem.spec.interval.refits or BOOTSTRAP_REFITS
        rng = np.random.default_rng([problem.spec.seed, 11])
        weights = rng.multinomial(blocks, np.full(blocks, 1 / blocks), count).astype(float)
        scale = blocks / (blocks - 1) / (count - 1)
    else:
        weights, scale = 1 - np.eye(blocks), (blocks - 1) / blocks
    values = np.empty(len(weights))
    for index, block_weights in enumerate(weights):
        try:
            values[index] = refit(block_weights)
        except InputError:  # At γ = 1, a resample can lose the only way for episodes to end.
            return None
        problem.observer.advance(index + 1, len(weights))
    return np.sqrt(scale) * (values - values.mean()) if np.isfinite(values).all() else None
