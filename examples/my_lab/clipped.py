"""An estimator: weighted per-decision importance sampling, with each step's ratio capped."""

import numpy as np
from pydantic import PositiveFloat

from offline_rl import Estimator, Fit, InvalidCombination, Problem


class ClippedImportance(Estimator):
    cap: PositiveFloat = 10.0

    def fit(self, problem: Problem) -> Fit:
        data, likelihood = problem.data, problem.target.likelihood
        if data.propensities is None or likelihood is None:
            raise InvalidCombination(f"algorithm={self.name} needs propensities and the target's density.")
        # Episodes × steps. One that has ended keeps its weight, and earns nothing.
        ratios = np.ones((data.episodes, data.steps.max() + 1))
        rewards = np.zeros_like(ratios)
        ratios[data.episode, data.steps] = np.minimum(likelihood / data.propensities, self.cap)
        rewards[data.episode, data.steps] = data.rewards
        weights = data.start_weights[:, None] * ratios.cumprod(axis=1)
        by_step = (weights * rewards).sum(axis=0) / weights.sum(axis=0).clip(1e-300)
        return Fit(float(by_step @ problem.gamma ** np.arange(len(by_step))))
