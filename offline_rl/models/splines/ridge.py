"""Linear Bellman equations, solved without each fold in turn, under ridges that the evidence chooses.

With features Φ at logged pairs and Φ′ at what follows them, Q = Φq and the weights w = Φu solve
(Φᵀ(Φ − γΦ′) + Λ) q = Φᵀr and (Φᵀ(Φ − γΦ′) + Λ)ᵀ u = n φ₀. With no Φ′, it is a ridge regression.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from offline_rl.arrays import Array, chunks, subsample
from offline_rl.models.splines.basis import FREE
from offline_rl.problem import Problem

FOLDS, CHUNK, ROUNDS = 10, 4096, 4
MOST_ROWS, NOISE_ROWS = 120_000, 4000
ROUNDING = 1e-5
"""The least ridge, for each row. The products are summed in single precision."""


class Terms(NamedTuple):
    """Of some rows."""

    features: Array
    following: Array | None
    """γΦ′, which is 0 after an ending."""
    rewards: Array
    """A column for each equation."""

    def errors(self, weights: Array) -> Array:
        shifted = self.features if self.following is None else self.features - self.following
        return np.asarray(self.rewards - shifted @ weights)


class Folds:
    """A large log is fitted on some of its rows, and valued on all."""

    def __init__(self, problem: Problem, fitted: Array | None = None) -> None:
        self.count = min(FOLDS, problem.blocks.count)
        self.of_row, self.of_start = problem.blocks.rows % self.count, problem.blocks.starts % self.count
        self._fixed = problem.blocks.fixed_starts
        counted = np.flatnonzero(problem.data.weights > 0)
        sample = counted[subsample(len(counted), MOST_ROWS, np.random.default_rng(0))]
        self.fitted = sample if fitted is None else fitted
        self.weights = problem.data.weights / problem.data.weights[self.fitted].mean()

    def parts(self, rows: Array | None = None, folds: Array | None = None) -> Iterator[tuple[int, Array]]:
        """Each fold with some of its ``rows``, by default until all have come."""
        folds = self.of_row if folds is None else folds
        for fold in range(self.count):
            own = np.flatnonzero(folds == fold) if rows is None else rows[folds[rows] == fold]
            yield from ((fold, own[part]) for part in chunks(len(own), CHUNK))

    def at_starts(self, weights: Array, features: Callable[[Array], Array]) -> Array:
        """By the fit that never saw each start's episode. ``features`` takes the starts' positions."""
        values = np.empty(len(self.of_start))
        for fold, rows in self.parts(folds=self.of_start):
            values[rows] = features(rows) @ (weights.mean(axis=0) if self._fixed else weights[fold])[:, 0]
        return values


class Equations:
    def __init__(
        self, folds: Folds, groups: Array, terms: Callable[[Array], Terms], emphasis: Array | None = None
    ) -> None:
        """Features in one of the ``groups`` share a ridge. ``emphasis`` weights the rows further."""
        self._groups, size = groups, len(groups)
        self._gram, self._flows = np.zeros((size, size)), np.zeros((folds.count, size, size))
        self._rows, self._sample = np.zeros(folds.count), list[tuple[Terms, Array]]()
        stride, sums = max(len(folds.fitted) // NOISE_ROWS, 1), dict[int, Array]()
        for fold, rows in folds.parts(folds.fitted):
            features, following, rewards = terms(rows)
            weights = folds.weights[rows] if emphasis is None else (folds.weights[rows] * emphasis[rows])
            tested = features if (weights == 1).all() else features * weights[:, None].astype(np.float32)
            gram = tested.T @ features
            self._gram += gram
            self._flows[fold] += gram if following is None else gram - tested.T @ following
            self._rows[fold] += folds.weights[rows].sum()
            sums[fold] = sums.get(fold, 0) + tested.T @ rewards
            kept = (
                None if each is None else each[::stride].copy() for each in (features, following, rewards)
            )
            self._sample.append((Terms(*kept), folds.weights[rows][::stride]))  # type: ignore[arg-type]
        nothing = 0 * next(iter(sums.values()))
        self._sums = np.array([sums.get(fold, nothing) for fold in range(folds.count)])
        self._flow = self._flows.sum(axis=0)

    def ridge(self) -> Array:
        """By MacKay's (1992) updates on the regression of r + γV(s′). No group is shrunk to nothing."""
        rows, free = self._rows.sum(), self._groups == FREE
        member, least = np.unique(self._groups, return_inverse=True)[1], ROUNDING * rows
        most = np.bincount(member, self._gram.diagonal())
        ridge = np.where(free, least / 100, 5.0 * np.bincount(member)[member] + least)
        for _ in range(ROUNDS):
            weights = self.solution(ridge)
            factor = linalg.cholesky(self._gram + np.diag(ridge + least), lower=True, check_finite=False)
            used = 1 - ridge * (linalg.lapack.dtrtri(factor, lower=1)[0] ** 2).sum(axis=0)
            squares = sum(own @ (terms.errors(weights) ** 2).mean(axis=1) for terms, own in self._sample)
            noise = squares / sum(own.sum() for _, own in self._sample) / max(1 - used.sum() / rows, 0.1)
            signal = np.bincount(member, (weights**2).mean(axis=1)) + 1e-300
            wanted = np.minimum(noise * np.bincount(member, used), most * signal) / signal
            ridge = np.where(free, ridge, np.maximum(wanted, least)[member])
        return np.asarray(ridge)

    def matrix(self, ridge: Array) -> Array:
        """Of all the folds together."""
        return np.asarray(self._flow + np.diag(ridge))

    def solution(self, ridge: Array) -> Array:
        """q, from all the folds."""
        return np.linalg.solve(self.matrix(ridge), self._sums.sum(axis=0))

    def values(self, ridge: Array) -> Array:
        """q, without each fold."""
        sums = self._sums.sum(axis=0)
        return np.array(
            [np.linalg.solve(matrix, sums - out * self._sums[n]) for n, out, matrix in self._without(ridge)]
        )

    def weights(self, ridge: Array, start: Array) -> Array:
        """u, without each fold."""
        rows = self._rows.sum()
        return np.array(
            [
                np.linalg.solve(matrix.T, (rows - out * self._rows[n]) * start)
                for n, out, matrix in self._without(ridge)
            ]
        )

    def _without(self, ridge: Array) -> Iterator[tuple[int, float, Array]]:
        for fold, rows in enumerate(self._rows):
            out = float(rows < self._rows.sum())  # A fold that holds every counted row has to stay.
            yield fold, out, self._flow - out * self._flows[fold] + np.diag(ridge)


def held_out(folds: Folds, groups: Array, features: Callable[[Array], Array], values: Array) -> Array:
    """Each column of ``values`` by a ridge regression that never saw the row. ``features`` takes rows."""
    equations = Equations(folds, groups, lambda rows: Terms(features(rows), None, values[rows]))
    weights, predicted = equations.values(equations.ridge()).astype(values.dtype), np.empty(values.shape)
    for fold, rows in folds.parts():
        predicted[rows] = features(rows) @ weights[fold]
    return predicted
