"""The minimax of two linear players, with a ridge on both, in closed form."""

from dataclasses import dataclass, replace

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.mdp.chain import per_step
from offline_rl.models.moments import Moments

SMALLEST_EIGENVALUE = 1e-10
"""Features are computed in single precision, so directions below this are rounding noise."""

OUTER_RIDGE = 1e-4
"""The minimising player's ridge, relative to the discriminator's, at a horizon of 100."""


@dataclass(frozen=True, eq=False)
class LinearSolution:
    """Whitened weights, and the moments that they solve."""

    q: Array
    ratio: Array
    flow: Array
    reward: Array
    start: Array

    @property
    def value(self) -> float:
        return float(self.start @ self.q)


class LinearMinimax:
    """min_w max_h h·(b − Aw) − ½ hᵀ(C + ridge)h + ½ ridge′|w|².

    Its multiplier is the ratio, so the dual and primal read-outs agree. Solving Aw = b outright
    (LSTD) instead can be off by any amount, because off-policy A may be nearly singular.
    """

    def __init__(self, moments: Moments, gamma: float, ridge: float) -> None:
        self._gamma = gamma
        spectrum, directions = np.linalg.eigh(moments.gram)
        kept = spectrum > SMALLEST_EIGENVALUE
        self.whitening: Array = directions[:, kept] / np.sqrt(spectrum[kept])
        flow = np.stack([self.whitening.T @ block @ self.whitening for block in moments.flow])
        self._moments = replace(moments, flow=flow)
        self._trust = spectrum[kept] / (spectrum[kept] + ridge)
        slowest = (1 - gamma) / 0.01 if gamma < 1 else 1.0
        self._penalty = OUTER_RIDGE * min(slowest, 1.0) ** 2 * ridge / spectrum[kept]

    def averages(self, block_weights: Array) -> tuple[Array, Array, Array]:
        """A, b and E[φ₀] in whitened coordinates."""
        moments, whitening = self._moments, self.whitening
        shares = block_weights / (block_weights @ moments.mass)
        start_shares = np.append(block_weights, 1.0)
        if not start_shares @ moments.start_mass:
            start_shares = np.ones_like(start_shares)
        start = start_shares @ moments.start / (start_shares @ moments.start_mass)
        flow = np.tensordot(shares, moments.flow, 1)
        return flow, shares @ moments.reward @ whitening, start @ whitening

    def solve(self, block_weights: Array | None = None) -> LinearSolution:
        weights = np.ones(self._moments.blocks.count) if block_weights is None else block_weights
        flow, reward, start = self.averages(weights)
        q, dual = self._normal_equations(flow, np.column_stack([flow.T @ (self._trust * reward), start]))
        ratio = per_step(self._gamma) * self._trust * (flow @ dual)
        return LinearSolution(q, ratio, flow, reward, start)

    def q_for(self, solution: LinearSolution, reward: Array) -> Array:
        """The Q of another reward, given as its whitened moments."""
        source = solution.flow.T @ (self._trust * reward)
        return np.asarray(self._normal_equations(solution.flow, source[:, None])[0])

    def _normal_equations(self, flow: Array, sources: Array) -> Array:
        scaled = np.sqrt(self._trust)[:, None] * flow
        matrix = scaled.T @ scaled
        matrix[np.diag_indices_from(matrix)] += self._penalty
        return np.linalg.solve(matrix, sources).T
