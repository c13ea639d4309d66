"""Whether a log's stages are alike, so that a step logged at one can speak for all."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from offline_rl.arrays import Array, divide, subsample
from offline_rl.data.dataset import Dataset
from offline_rl.data.likeness import features, standardised
from offline_rl.data.transitions import Transitions

SIGNIFICANT = 1e-3
MOST_STAGES, SAMPLE, FEWEST_ROWS, MOST_TARGETS = 64, 10_000, 100, 4
MISFIT = 0.1
"""Two regressions that each miss a third of what the state explains leave this much in common."""


def is_stationary(dataset: Dataset, known: Array, stage: Array) -> bool:
    """``known`` marks the rows that have a next state."""
    data, rng = dataset.transitions, np.random.default_rng(0)
    if not data.finite:
        return not _drifts(data, known, stage, rng)
    pairs, stage = data.obs * data.action_space.size + data.actions, stage // (stage.max() // MOST_STAGES + 1)
    arrival = np.where(data.terminated, 0, rng.normal(size=data.observation_space.size)[data.next_obs])
    tests = [
        *((pairs, stage, paid) for paid in (data.rewards, *(data.outcomes or {}).values())),
        (data.obs, stage, rng.normal(size=data.action_space.size)[data.actions]),
        *((data.obs, stage, np.nan_to_num(target)) for target in dataset.extra_columns.values()),
        *((pairs[known], stage[known], each[known]) for each in (1.0 * data.terminated, arrival)),
    ]
    return not any(_depends_on_stage(*test) for test in tests)


def _depends_on_stage(cells: Array, stage: Array, values: Array) -> bool:
    """χ² tests within the cells: of each cell's stages, and of what the cells have in common."""
    cell = pd.factorize(cells)[0]
    counts = np.bincount(cell)
    residuals = values - (np.bincount(cell, values) / counts)[cell]
    variance = divide(np.bincount(cell, residuals**2), counts - 1)[cell]
    varies = variance > (1e-9 * np.abs(values).max()) ** 2
    if not varies.any():
        return False
    cell, stage, scores = cell[varies], stage[varies], residuals[varies] / np.sqrt(variance[varies])
    both = pd.factorize(cell * (stage.max() + 1) + stage)[0]
    for groups, fitted in ((both, len(np.unique(cell))), (pd.factorize(stage)[0], 1)):
        statistic = float((np.bincount(groups, scores) ** 2 / np.bincount(groups)).sum())
        if (freedom := groups.max() + 1 - fitted) and special.chdtrc(freedom, statistic) < SIGNIFICANT:
            return True
    return False


def _drifts(data: Transitions, known: Array, stage: Array, rng: np.random.Generator) -> bool:
    """Whether the stage goes with what state and action leave unexplained (Shah and Peters, 2020)."""
    rows = np.flatnonzero(known)[subsample(int(known.sum()), SAMPLE, rng)]
    if len(rows) < FEWEST_ROWS or not np.ptp(stage[rows]):
        return False
    from sklearn.ensemble import HistGradientBoostingRegressor  # A slow import, which few logs need.

    both = features(data.observation_space, np.concatenate([data.obs[rows], data.next_obs[rows]]))
    now, moves = both[: len(rows)], both[len(rows) :] - both[: len(rows)]
    actions = features(data.action_space, data.actions[rows])
    inputs, folds = np.hstack([now, actions]), rng.random(len(rows)) < 0.5

    def split(target: Array) -> tuple[Array, float]:
        """The held-out residuals, and the spread of what was explained."""
        fitted = np.empty(len(target))
        for fold in (folds, ~folds):
            trees = HistGradientBoostingRegressor(
                max_iter=30, learning_rate=0.25, max_leaf_nodes=12, early_stopping=False
            )
            fitted[fold] = trees.fit(inputs[~fold], target[~fold]).predict(inputs[fold])
        return target - fitted, max(target.var() - (target - fitted).var(), 0) ** 0.5

    mixed = (
        moves if moves.shape[1] <= MOST_TARGETS else moves @ rng.normal(size=(moves.shape[1], MOST_TARGETS))
    )
    paid = [values[rows] for values in (data.rewards, 1.0 * data.terminated, *(data.outcomes or {}).values())]
    time = standardised(stage[rows])
    times, targets = (
        [split(each) for each in own if np.ptp(each)] for own in ((time, time**2), (*paid, *mixed.T))
    )
    views = np.column_stack([np.ones(len(rows)), actions])
    limit = -special.ndtri(SIGNIFICANT / 2 / max(len(times) * len(targets) * views.shape[1], 1))
    for (late, foreseen), (error, explained) in product(times, targets):
        products = views * (late * error)[:, None]
        allowed = limit * products.std(axis=0) / len(rows) ** 0.5
        if (
            np.abs(products.mean(axis=0))
            > allowed + MISFIT * foreseen * explained * np.abs(views).mean(axis=0)
        ).any():
            return True
    return False
