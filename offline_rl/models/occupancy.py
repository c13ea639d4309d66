"""A log against the pairs that rollouts visited: the ratio of the two, and the value of a state."""

import numpy as np
import torch
from scipy import linalg

from offline_rl.core.arrays import Array, chunks, subsample
from offline_rl.data.transitions import Transitions
from offline_rl.models.encoding import Encoder
from offline_rl.models.kernels import KernelBasis
from offline_rl.models.rollouts import Visits

MOST_ROWS = 40_000
MOST_KERNELS = 200
CHUNK = 2048
VISITS_SHARE = 0.002
"""Of the ratio's denominator. It bounds the ratio near 500 where the log has nothing."""


class _Features:
    def __init__(self, centers: Array, rng: np.random.Generator) -> None:
        self._basis = KernelBasis(centers, rng)

    def __call__(self, points: Array) -> Array:
        rows = torch.from_numpy(np.ascontiguousarray(points, np.float32))
        return self._basis(rows, rows[:, None, :0], torch.ones(len(rows), 1)).numpy().astype(float)

    def gram(self, points: Array, weights: Array) -> Array:
        scaled = (self(points[p]) * np.sqrt(weights[p, None]) for p in chunks(len(points), CHUNK))
        return np.asarray(sum(part.T @ part for part in scaled))

    def sums(self, points: Array, weights: Array) -> Array:
        return np.asarray(sum(weights[part] @ self(points[part]) for part in chunks(len(points), CHUNK)))

    def times(self, points: Array, weights: Array) -> Array:
        return np.concatenate([self(points[part]) @ weights for part in chunks(len(points), CHUNK)])


def _solve(gram: Array, sums: Array, ridge: float) -> Array:
    shifted = gram + (ridge + 1e-9 * gram.diagonal().max()) * np.eye(len(gram))
    return np.asarray(linalg.cho_solve(linalg.cho_factor(shifted), sums))


class Occupancy:
    """``rows`` are a sample of the log. Sums over them under ``weights`` estimate means over the visits."""

    def __init__(
        self,
        data: Transitions,
        encoder: Encoder,
        visits: Visits,
        rng: np.random.Generator,
        most: int = MOST_ROWS,
    ) -> None:
        self._encoder, self._visits, self._rng = encoder, visits, rng
        self._kernels = int(np.clip(min(len(data), most) // 50, 4, MOST_KERNELS))
        self.rows = subsample(len(data), most, rng)
        logged = encoder.pairs(data.obs[self.rows], data.actions[self.rows])
        visited, mass = encoder.pairs(visits.obs, visits.actions), data.mass[self.rows]
        features = _Features(visited[rng.integers(len(visited), size=self._kernels)], rng)
        evenly, mass = np.full(len(visited), 1 / len(visited)), mass / max(mass.sum(), 1e-300)
        # Least-squares importance fitting: the smallest weights that give each feature its mean.
        gram = features.gram(logged, mass) + VISITS_SHARE * features.gram(visited, evenly)
        solution = _solve(gram, features.sums(visited, evenly), 0.1 / len(logged))
        self.weights: Array = mass * features.times(logged, solution)

    def values(self, *states: Array) -> list[Array]:
        """V at each of these, regressed on the returns that followed the visits."""
        visited, returns = self._encoder.states(self._visits.obs), self._visits.returns
        features = _Features(visited[self._rng.integers(len(visited), size=self._kernels)], self._rng)
        evenly, level = np.full(len(visited), 1 / len(visited)), returns.mean()
        sums = features.sums(visited, evenly * (returns - level))
        solution = _solve(features.gram(visited, evenly), sums, 1 / len(visited))
        return [
            (level + features.times(self._encoder.states(each), solution)).clip(returns.min(), returns.max())
            for each in states
        ]
