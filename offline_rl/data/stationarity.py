"""Whether a finite log's stages are alike, so that a step logged at one can speak for all."""

import numpy as np
import pandas as pd
from scipy import special

from offline_rl.core.arrays import Array, divide
from offline_rl.data.transitions import Dataset

SIGNIFICANT = 1e-3


def is_stationary(dataset: Dataset, known: Array) -> bool:
    """``known`` marks the rows that have a next state."""
    data, rng = dataset.transitions, np.random.default_rng(0)
    pairs, stage = data.obs * data.action_space.size + data.actions, data.steps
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
