"""Ways to turn a critic into a policy that stays near the log."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from offline_rl.training.batches import Batch
from offline_rl.training.networks.actors import Actor, Categorical, SquashedGaussian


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


def pull_within(reach: float | Tensor) -> Pull:
    """In proportion to the slope, up to ``reach`` at the median one, whatever the rewards' unit and origin.

    Slopes differ tenfold between states, so without the limit the steep ones would leave the log.
    Their mean would be set by the few states beside a cliff, and leave the others no pull.
    """
    return lambda values, slopes: reach * (slopes / slopes.abs().median().clamp(min=1e-30)).clamp(-1, 1)


def pull_against(weight: float) -> Pull:
    """As published: the loss is ``weight`` × ‖π(s) − a‖² − Q / mean |Q|."""
    return lambda values, slopes: slopes / (2 * weight * values.abs().mean().clamp(min=1e-30))
