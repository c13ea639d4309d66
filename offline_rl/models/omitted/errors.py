"""What the state and the action leave unexplained, and whether two such remainders go together.

That is the generalised covariance measure (Shah and Peters, 2020). No target policy enters it, so one
answer serves every policy that is valued or learned on the log.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from offline_rl.arrays import Array, cell_means, chunks, divide
from offline_rl.data.likeness import standardised
from offline_rl.data.returns import returns_to_go
from offline_rl.models.splines.basis import FREE, MOST_CONTRASTED, state_basis
from offline_rl.models.splines.ridge import CHUNK, Folds, held_out
from offline_rl.problem import Problem
from offline_rl.thresholds import MISFIT

MOST_LINEAR, MOST_OUTCOMES, MANY_UNITS = 40, 3, 100


class Left(NamedTuple):
    """Columns, which are 0 in the rows where they are not known."""

    values: Array
    explained: Array
    """The spread of what was taken out of each."""

    def columns(self, chosen: Array | slice) -> "Left":
        return Left(self.values[:, chosen], self.explained[chosen])


class Errors:
    """``rewarded`` marks the rows whose reward was recorded, and ``followed`` those that the next follows."""

    def __init__(self, problem: Problem, rewarded: Array, followed: Array) -> None:
        self._problem, data = problem, problem.data
        self._features: Array | None = None
        if not data.finite:
            basis = state_basis(problem)
            self._features = np.concatenate([basis(data.obs[p]) for p in chunks(len(data), CHUNK)])
            place = np.arange(basis.size)
            self._linear = self._features[
                :, (basis.groups == FREE) | (place < min(basis.linear, MOST_LINEAR))
            ]
        outcomes = list((data.outcomes or {}).values())[:MOST_OUTCOMES]
        columns = [(values, rewarded) for values in (data.rewards, *outcomes)]
        if followed.any():
            columns.append((np.roll(self._worth(), -1), followed))
            goes_on = data.steps + 1 < data.longest
            if data.terminated[goes_on].any():
                columns.append((1.0 * data.terminated, goes_on))
        found = self.left(*(np.column_stack(each) for each in zip(*columns, strict=True)))
        sizes = self.actions.values[:, :1]
        self.of_outcomes = Left(
            np.hstack([found.values, found.values[:, :1] * sizes]),
            np.append(found.explained, found.explained[0] * sizes.std()),
        )
        """Of the reward; of any outcomes, the next state's worth and the endings; of the action's effect."""

    @cached_property
    def actions(self) -> Left:
        """What the state alone leaves unexplained of the action."""
        data = self._problem.data
        codes = data.actions[:, :MOST_CONTRASTED] if not data.discrete_actions else None
        if codes is None:
            common = np.argsort(-data.action_shares, kind="stable")[:MOST_CONTRASTED]
            codes = data.actions[:, None] == common[: max(np.count_nonzero(data.action_shares) - 1, 1)]
        return self.left_by_state(codes)

    @property
    def clustered(self) -> bool:
        return self._problem.data.clusters is not None

    def left_by_state(self, values: Array) -> Left:
        data, values = self._problem.data, standardised(values)
        if data.finite:
            return Left(_within(data.obs, values), np.zeros(values.shape[1]))
        left = without(self._linear, values)
        left -= self._held_out(left)
        return Left(left, (values - left).std(axis=0))

    def less_actions(self, found: Left) -> Left:
        data = self._problem.data
        if data.finite:
            return Left(_within(data.cells, found.values), found.explained)
        return Left(without(self._with_actions, found.values), found.explained)

    def left(self, values: Array, known: Array) -> Left:
        """Of each column, in the rows where it is ``known``."""
        data, values = self._problem.data, standardised(values)
        kinds: dict[bytes, list[int]] = {}
        for column, rows in enumerate(known.T):
            kinds.setdefault(np.packbits(rows).tobytes(), []).append(column)
        left = np.zeros(values.shape)
        if self._features is None:
            cells = data.cells
            for own in kinds.values():
                left[:, own] = _within(cells, values[:, own], known[:, own[0]])
            return Left(left, np.zeros(values.shape[1]))
        for own in kinds.values():
            left[:, own] = without(self._linear, values[:, own], known[:, own[0]])
        left -= self._held_out(left)
        for own in kinds.values():
            left[:, own] = without(self._with_actions, left[:, own], known[:, own[0]])
        means = divide((values * known).sum(axis=0), known.sum(axis=0))
        return Left(left, (known * (values - means) - left).std(axis=0))

    @cached_property
    def _with_actions(self) -> Array:
        actions, leading = self.actions.values.astype(np.float32), self._linear[:, : 1 + MOST_CONTRASTED]
        crossed = (actions[:, :, None] * leading[:, None]).reshape(len(actions), -1)
        return np.hstack(
            [self._linear, crossed, *([] if self._problem.data.discrete_actions else [actions**2])]
        )

    def _worth(self) -> Array:
        """Any function of the state would do. This one follows the logging policy's value."""
        data = self._problem.data
        returns = returns_to_go(data, min(self._problem.gamma, 0.8))[:, None]
        if self._features is None:
            return np.asarray(returns - _within(data.obs, returns))[:, 0]
        return np.asarray(returns - without(self._linear, returns))[:, 0]

    def _held_out(self, values: Array) -> Array:
        assert self._features is not None
        groups = state_basis(self._problem).groups
        return held_out(Folds(self._problem), groups, self._features.__getitem__, values.astype(np.float32))

    def surprise(self, one: Left, other: Left, between: bool = False) -> Array:
        """For each pair of their columns, −log of the chance that they would go together so closely.

        Few clusters leave a test no power, so it then looks within them, unless it is to look ``between``.
        """
        data, first, second = self._problem.data, one.values, other.values
        units = data.units[data.episode]
        if units.max() < MANY_UNITS and not between:
            if data.clusters is not None:
                first, second = (_within(units, each) for each in (first, second))
            units = data.episode if data.episodes >= MANY_UNITS else np.arange(len(data))
        total = sparse.csr_array((np.ones(len(data)), (units, np.arange(len(data)))))
        sums = np.stack([total @ (second * column[:, None]) for column in first.T])
        # Two regressions that each miss a share of what they explain leave this much in common.
        allowed = (MISFIT * np.outer(one.explained, other.explained) + 1e-9) * len(data)
        beyond = divide((np.abs(sums.sum(axis=1)) - allowed).clip(0), np.sqrt((sums**2).sum(axis=1)))
        return np.asarray(-special.log_ndtr(-beyond) - np.log(2))


def without(columns: Array, values: Array, rows: Array | None = None) -> Array:
    """The residuals of least squares among the ``rows``, and 0 in the others."""
    if rows is not None and not rows.all():
        columns, values = columns * rows[:, None], values * rows[:, None]
    gram = (columns.T @ columns).astype(float)
    gram += np.diag(1e-6 * gram.diagonal() + 1e-9)
    slopes = np.linalg.solve(gram, columns.T @ values.astype(columns.dtype))
    return np.asarray(values - columns @ slopes.astype(columns.dtype))


def _within(cells: Array, values: Array, rows: Array | None = None) -> Array:
    """Less each cell's mean among the ``rows``."""
    rows = np.ones(len(cells)) if rows is None else rows
    return np.asarray((values - cell_means(cells, values, rows)) * rows[:, None])
