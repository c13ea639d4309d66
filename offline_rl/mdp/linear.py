"""Solves x = b + Mx for a sparse, substochastic M."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from offline_rl.core.arrays import Array

ALWAYS_FACTORISE = 400
NEVER_FACTORISE = 20_000
TOLERANCE = 1e-11


class DiscountedSystem:
    """Factorises small systems. Large ones fill in badly, so they are iterated."""

    def __init__(self, step: sparse.csr_array) -> None:
        self._step = step
        self._size = step.shape[0]
        self._matrix = sparse.csr_array(sparse.eye_array(self._size) - step)

    @cached_property
    def _factors(self) -> linalg.SuperLU:
        return linalg.splu(self._matrix.tocsc())

    def solve(self, source: Array, transposed: bool = False) -> Array:
        scale = float(np.linalg.norm(source))
        if scale == 0:
            return np.zeros(self._size)
        if self._size > ALWAYS_FACTORISE:
            solution, converged = self._iterate(source / scale, transposed)
            if converged or self._size > NEVER_FACTORISE:
                return scale * solution
        return np.asarray(self._factors.solve(source, "T" if transposed else "N"))

    def _iterate(self, source: Array, transposed: bool) -> tuple[Array, bool]:
        matrix = self._matrix.T if transposed else self._matrix
        step = self._step.T if transposed else self._step

        def error(candidate: Array) -> float:
            return float(np.linalg.norm(source - matrix @ candidate))

        solution = source
        for _ in range(200 if self._size > NEVER_FACTORISE else 4):
            with np.errstate(all="ignore"):
                candidate, _ = linalg.bicgstab(matrix, source, solution, rtol=TOLERANCE, maxiter=400)
                if error(candidate) < error(solution):
                    solution = candidate
            if error(solution) < 100 * TOLERANCE:
                return solution, True
            # BiCGSTAB can break down on long deterministic paths; plain backups always contract.
            for _ in range(300):
                solution = source + step @ solution
        return solution, False
