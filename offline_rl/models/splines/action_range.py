"""The continuous actions that the log supports in each state, and a search for the best of them."""

from collections.abc import Callable

import numpy as np
from scipy import special

from offline_rl.arrays import Array
from offline_rl.data.spaces import Vectors
from offline_rl.models.splines.basis import state_basis
from offline_rl.models.splines.ridge import Equations, Folds, Terms
from offline_rl.problem import Problem

STRIDES: tuple[float, ...] = (1.0, 0.5, 0.25, 0.12, 0.06)


class ActionRange:
    """An action is the state's usual one, plus its spread there times a departure.

    Along each principal axis, a departure leaves ``support`` of the logged ones beyond it on either side.
    It is no longer than a normal one's with that share, so several actions are not all extreme at once.
    """

    def __init__(self, problem: Problem, rows: Array, support: float) -> None:
        data, basis, folds = problem.data, state_basis(problem), Folds(problem, rows)
        assert isinstance(data.action_space, Vectors)
        self._space, self._scaling, features = (
            data.action_space,
            problem.encoder.actions,
            basis(data.obs[rows]),
        )
        actions = self._scaling(data.actions[rows]).astype(float)

        def regressed(values: Array) -> Array:
            def terms(own: Array) -> Terms:
                return Terms(features[rows.searchsorted(own)], None, values[rows.searchsorted(own)])

            equations = Equations(folds, basis.groups, terms)
            return equations.solution(equations.ridge()).astype(np.float32)

        self._usual = regressed(actions)
        residuals = actions - features @ self._usual
        self._spread, self._least = regressed(np.abs(residuals)), np.abs(residuals).mean(axis=0) / 4 + 1e-9
        residuals /= (features @ self._spread).clip(self._least)
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(rows))
        sizes = np.sqrt(variances.clip(1e-12))
        self._mixing: Array = (axes * sizes).T
        self._low, self._high = np.quantile(residuals @ axes / sizes, [support, 1 - support], axis=0)
        self._longest = max(-float(special.ndtri(support)), float(np.abs([self._low, self._high]).max()))

    def best(
        self,
        features: Array,
        worth: Callable[[Array], Array],
        start: Array | None = None,
        strides: slice = slice(None),
    ) -> tuple[Array, Array, Array]:
        """The departures, the actions and their worth, by a search along each axis in shrinking strides."""
        usual, spread = features @ self._usual, (features @ self._spread).clip(self._least)

        def actions(departures: Array) -> Array:
            scaled = usual + spread * (departures @ self._mixing)
            raw = self._scaling.center + self._scaling.spread * scaled
            return np.asarray(raw.clip(self._space.low, self._space.high))

        found = np.zeros(usual.shape) if start is None else start.copy()
        highest = worth(actions(found))
        for stride in STRIDES[strides]:
            for axis in np.vstack([np.eye(usual.shape[1]), -np.eye(usual.shape[1])]):
                tried = (found + stride * axis).clip(self._low, self._high)
                tried /= (np.linalg.norm(tried, axis=1, keepdims=True) / self._longest).clip(1)
                better = (values := worth(actions(tried))) > highest
                found[better], highest[better] = tried[better], values[better]
        return found, actions(found), highest
