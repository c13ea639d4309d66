"""Ways to turn a critic into a policy that stays near the log."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from offline_rl.arrays import Array, chunks, subsample
from offline_rl.data.encoding import Encoder
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.objectives.kernels import KernelRegression
from offline_rl.training.batches import Batch
from offline_rl.training.networks.actors import Actor, Categorical, SquashedGaussian

ROWS, SKETCH = 10_000, 32
LEAST_REACH = 0.01
WIDEST_REACH, WIDEST_IN_SAMPLE = 2.0, 0.5
"""In standard deviations of the logged actions within a state. Further out, Q is a guess."""


def action_freedom(data: Transitions) -> tuple[float, float]:
    """The actions' deviation from a regression on the state, and its square as a share of their variance."""
    space, rng = data.action_space, np.random.default_rng(0)
    assert isinstance(space, Vectors)
    rows = subsample(len(data), ROWS, rng)
    actions = space.scaled(data.actions[rows]).astype(float)
    states = _sketched(data.obs[rows], rng) if data.picture else Encoder(data).states(data.obs[rows])
    left = float(np.mean((actions - KernelRegression(states, actions, rng)(states)) ** 2))
    return math.sqrt(left), min(left / max(float(actions.var(axis=0).mean()), 1e-30), 1.0)


def default_reach(data: Transitions, in_sample: bool = False) -> float:
    """The more the state decides the logged action, the less the log says about the others.

    An in-sample critic never backs up the policy's actions, so nothing corrects a policy that strays.
    And its anchor has already moved towards the better actions, so a long reach overshoots.
    """
    deviation, share = action_freedom(data)
    deviations = min(WIDEST_REACH * share**2, WIDEST_IN_SAMPLE) if in_sample else WIDEST_REACH * share
    return max(float(deviations * deviation), LEAST_REACH)


def _sketched(pictures: Array, rng: np.random.Generator) -> Array:
    directions = rng.standard_normal((pictures.shape[1], SKETCH), np.float32)
    sketch = np.concatenate([pictures[part] @ directions for part in chunks(len(pictures), 500)])
    return np.asarray((sketch - sketch.mean(axis=0)) / (sketch.std() + 1e-12))


def weighted_cloning(actor: Actor, batch: Batch, weights: Tensor) -> Tensor:
    """Cross-entropy, or the squared distance of the action that the policy takes."""
    if isinstance(actor, Categorical):
        misses = -actor.log_prob(batch.states, batch.actions)
    else:
        misses = (actor.mode(batch.states) - batch.actions).square().sum(2)[:, 0] / 2
    weights = batch.weight * weights
    return weights @ misses / weights.sum().clamp(min=1e-30)


def gaussian_cloning(actor: SquashedGaussian, log_std: Tensor, batch: Batch, weights: Tensor) -> Tensor:
    """As IQL's authors clone: a normal around the squashed mean, with one deviation for all states."""
    log_std = log_std.clamp(-5, 2)
    noise = (actor.mode(batch.states) - batch.actions)[:, 0] / log_std.exp()
    return (batch.weight * weights) @ (noise.square() / 2 + log_std + math.log(2 * math.pi) / 2).sum(1)


Pull = Callable[[Tensor, Tensor], Tensor]
"""From Q's values and its slopes in the actions to how far each action is drawn from the log's."""


def anchored_ascent(
    actor: SquashedGaussian, batch: Batch, q: Callable[[Tensor], Tensor], pull: Pull
) -> Tensor:
    """Has the value of ½‖π(s) − a‖², and the gradient of ½‖π(s) − a − pull‖² with the pull held fixed.

    ``q`` values one action at each state.
    """
    actions = actor.mode(batch.states)
    tried = actions.detach().requires_grad_()
    values = q(tried)
    (slopes,) = torch.autograd.grad(values.sum(), tried)
    gain = pull(values.detach(), slopes) * (actions - actions.detach())
    return batch.weight @ ((actions - batch.actions).square() / 2 - gain).sum(2)[:, 0]


def pull_within(reach: float) -> Pull:
    """In proportion to the slope, up to ``reach`` at the median one, whatever the rewards' unit and origin.

    Slopes differ tenfold between states, so without the limit the steep ones would leave the log.
    Their mean would be set by the few states beside a cliff, and leave the others no pull.
    """
    return lambda values, slopes: reach * (slopes / slopes.abs().median().clamp(min=1e-30)).clamp(-1, 1)


def pull_against(weight: float) -> Pull:
    """As published: the loss is ``weight`` × ‖π(s) − a‖² − Q / mean |Q|."""
    return lambda values, slopes: slopes / (2 * weight * values.abs().mean().clamp(min=1e-30))
