"""How far a policy may move from the logged actions, judged by how much they vary within a state."""

import math

import numpy as np

from offline_rl.arrays import Array, chunks, subsample
from offline_rl.data.encoding import Encoder
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.objectives.kernels import KernelRegression

ROWS, SKETCH = 10_000, 32
LEAST_REACH = 0.01
WIDEST_REACH, WIDEST_IN_SAMPLE = 2.0, 0.5
"""In standard deviations of the logged actions within a state. Further out, Q is a guess."""


def action_freedom(data: Transitions) -> tuple[float, float]:
    """The actions' deviation from a regression on the state, and its square as a share of their variance."""
    rng = np.random.default_rng(0)
    rows = subsample(len(data), ROWS, rng)
    misses, whole = _misses(data, rows, _states(data, data.obs[rows], rng), rng)
    left = float(misses.mean())
    return math.sqrt(left), min(left / whole, 1.0)


def in_sample_reach(data: Transitions) -> float:
    """Shorter than ``reach_by_row``.

    An in-sample critic never backs up the policy's actions, so nothing corrects a policy that strays.
    And its anchor has already moved towards the better actions, so a long reach overshoots.
    """
    deviation, share = action_freedom(data)
    return max(min(WIDEST_REACH * share**2, WIDEST_IN_SAMPLE) * deviation, LEAST_REACH)


def reach_by_row(data: Transitions) -> Array:
    """The more the state decides the logged action, the less the log says about the others.

    A log that mixes policies tries everything in some states and one thing in others. One reach
    for both either leaves the log in the second kind, or is stuck with the mean in the first.
    """
    rng = np.random.default_rng(0)
    rows, states = subsample(len(data), ROWS, rng), _states(data, data.obs, rng)
    misses, whole = _misses(data, rows, states[rows], rng)
    variance = _variance_by_state(states, rows, misses, rng).clip(min=0)
    reach = WIDEST_REACH * np.minimum(variance / whole, 1) * np.sqrt(variance)
    return np.asarray(np.maximum(reach, LEAST_REACH))


def _variance_by_state(states: Array, rows: Array, misses: Array, rng: np.random.Generator) -> Array:
    """Half of the rows find a pattern, and the rest say how much of it is real."""
    fitted, held = np.array_split(rng.permutation(len(rows)), 2)
    pattern = KernelRegression(states[rows[fitted]], misses[fitted], rng)(states)
    pattern -= pattern[rows].mean()
    seen = pattern[rows[held]]
    real = np.clip(seen @ (misses[held] - misses.mean()) / max(seen @ seen, 1e-30), 0, 1)
    return np.asarray(misses.mean() + real * pattern)


def _misses(data: Transitions, rows: Array, states: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Each action's squared distance from a regression on the state, and the actions' whole variance."""
    assert isinstance(data.action_space, Vectors)
    actions = data.action_space.scaled(data.actions[rows]).astype(float)
    misses = np.mean((actions - KernelRegression(states, actions, rng)(states)) ** 2, axis=1)
    return misses, max(float(actions.var(axis=0).mean()), 1e-30)


def _states(data: Transitions, obs: Array, rng: np.random.Generator) -> Array:
    if not data.picture:
        return Encoder(data).states(obs)
    directions = rng.standard_normal((obs.shape[1], SKETCH), np.float32)
    sketch = np.concatenate([obs[part] @ directions for part in chunks(len(obs), 500)])
    return np.asarray((sketch - sketch.mean(axis=0)) / (sketch.std() + 1e-12))
