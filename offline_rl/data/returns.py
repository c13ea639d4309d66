"""What the log itself earned: from each step on, and in each episode."""

import numpy as np
from scipy import linalg

from offline_rl.arrays import Array
from offline_rl.data.transitions import Transitions


def returns_to_go(data: Transitions, gamma: float) -> Array:
    """By row. An episode that is cut off, or has a gap, is taken to go on at its own mean reward."""
    last, rewards = data.last_rows if data.pooled else ~data.continued, data.rewards.copy()
    rate = (episode_returns(data) / np.bincount(data.episode))[data.episode[last]]
    rewards[last] += ~data.terminated[last] * gamma * rate * data.horizon(gamma)
    bands = np.stack([np.roll(-gamma * data.continued, 1), np.ones(len(data))])
    return np.asarray(linalg.solve_banded((0, 1), bands, rewards))


def episode_returns(data: Transitions) -> Array:
    return np.bincount(data.episode, data.rewards)


def best_episodes(data: Transitions, share: float) -> Array:
    """Whether each is among the best ``share`` by its undiscounted return, ties included."""
    returns, weights = episode_returns(data), data.weights[data.first_rows]
    order = np.argsort(-returns)
    reached = np.cumsum(weights[order]).searchsorted(share * weights.sum() * (1 - 1e-9))
    return np.asarray(returns >= returns[order[reached]])
