"""What gradient training needs from a model: batches, and fresh functions to train on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_rl.data.transitions import Transitions
from offline_rl.objectives.chain import per_step
from offline_rl.objectives.divergences import Divergence
from offline_rl.objectives.kernels import Basis
from offline_rl.objectives.values import Values
from offline_rl.policies.base import Policy
from offline_rl.training.networks.actors import Actor, Barred
from offline_rl.training.networks.critic import Critic
from offline_rl.training.networks.layers import Network

Candidates = tuple[Tensor | None, Tensor]
"""K actions at each state (None: every discrete action) and their weights."""

SHARPNESS = 4.0
"""Of the softplus that keeps a ratio positive: nearly the identity around 1."""


class Choices(NamedTuple):
    """A policy at a batch's next states and start states."""

    following: Candidates
    starting: Candidates


@dataclass(slots=True)
class Batch:
    """Sampled transitions, or all of a table's pairs."""

    states: Tensor
    actions: Tensor
    """One candidate a row, as a ``Critic`` takes them."""
    reward: Tensor
    weight: Tensor
    stopping: Tensor
    next_states: Tensor
    expect: Callable[[Tensor], Tensor]
    """From values at ``next_states`` to E[(1 − terminated) V(s′)] for each row."""
    starts: Tensor
    start_weight: Tensor
    target: Choices | None = None
    """The policy under evaluation."""
    rows: Tensor | None = None
    logged_outcomes: Mapping[str, Tensor] = field(default_factory=dict)
    """Of the whole log."""

    @property
    def outcomes(self) -> dict[str, Tensor]:
        """The log's further outcomes, each like ``reward``."""
        rows = self.rows
        return {name: own if rows is None else own[rows] for name, own in self.logged_outcomes.items()}


class Scale(NamedTuple):
    """A function's typical variation, its first level, and how far that level may have to move."""

    unit: float
    level: float = 0.0
    level_unit: float = 1.0


class TrainableModel(ABC):
    data: Transitions
    gamma: float
    whole_log: bool
    """Whether every batch is the whole log, so that gradients are exact."""

    @abstractmethod
    def draw(self) -> Batch: ...

    @abstractmethod
    def probe(self) -> Batch:
        """The same large batch every time, for curves and read-outs."""

    @abstractmethod
    def network(self, members: int, of_actions: bool) -> Network: ...

    def critic(self, scales: Sequence[Scale], of_actions: bool = True) -> Critic:
        units, levels, level_units = zip(*scales, strict=True)
        network = self.network(len(scales), of_actions)
        return Critic(network, self.data.discrete_actions or not of_actions, units, levels, level_units)

    @property
    def horizon(self) -> float:
        return self.data.horizon(self.gamma)

    def value_scale(self) -> Scale:
        """For a function that stands for Q, starting from the log's own average."""
        unit = self.data.reward_scale * self.horizon**0.5
        average = float(self.data.mass @ self.data.rewards)
        return Scale(unit, average * self.horizon, unit * self.horizon**0.5)

    def control_scale(self) -> Scale:
        """For the values of a policy that is being improved."""
        return self.value_scale()

    def ratio_scale(self) -> Scale:
        """Starts at the log's own ratio, which is below 1 where episodes terminate."""
        level = per_step(self.gamma) * self.horizon
        return Scale(level, level, level)

    def multiplier_scale(self, weight: float) -> Scale:
        """For a Q whose δ₀ is about ``weight`` times the ratio."""
        return Scale(weight * self.horizon**0.5, 0.0, weight * self.horizon)

    def penalised_scale(self, divergence: Divergence, alpha: float) -> Scale:
        """For the value of the reward r − α f′(η)."""
        plain, usual = self.value_scale(), divergence.slope_at(self.ratio_scale().level)
        growth = max(1.0, alpha / self.data.reward_scale)
        level = plain.level - alpha * usual * self.horizon
        return Scale(growth * plain.unit, level, growth * plain.level_unit)

    def q_function(self, members: int = 1) -> Critic:
        """Functions of a state and an action, on the scale of the log's values."""
        return self.critic([self.control_scale()] * members)

    def value_function(self, members: int = 1) -> Critic:
        return self.critic([self.control_scale()] * members, of_actions=False)

    def values(
        self, critic: Critic, batch: Batch, choices: Choices, semi_gradient: bool = False
    ) -> list[Values]:
        """Each member of ``critic`` under the policy that made ``choices``.

        With ``semi_gradient``, only Q at the logged pairs has a gradient, which halves the backward pass.
        """
        (next_actions, next_weights), (start_actions, start_weights) = choices
        queries = (batch.next_states, next_actions), (batch.starts, start_actions)
        if semi_gradient:
            (logged,) = critic((batch.states, batch.actions))
            with torch.no_grad():
                following, starting = critic(*queries)
        else:
            logged, following, starting = critic((batch.states, batch.actions), *queries)
        next_q = batch.expect((following * next_weights).sum(2))
        start = (starting * start_weights).sum(2) @ batch.start_weight
        return [self.pack(batch, *member) for member in zip(logged[..., 0], next_q, start, strict=True)]

    def pack(self, batch: Batch, q: Tensor, next_q: Tensor, start: Tensor) -> Values:
        return Values(batch.weight, batch.reward, batch.stopping, q, next_q, start, self.gamma)


class EvaluationModel(TrainableModel):
    """Its batches carry the choices of the policy under evaluation."""

    @abstractmethod
    def kernel(self, batch: Batch) -> tuple[int, Callable[[Tensor], Values]]:
        """The size of a basis that is orthonormal under d^D, and the function of given weights."""

    def kernel_basis(self) -> Basis | None:
        """The features of ``kernel`` on the CPU, where they are not a table's."""
        return None

    def target_values(self, critic: Critic, batch: Batch, semi_gradient: bool = False) -> list[Values]:
        assert batch.target is not None
        return self.values(critic, batch, batch.target, semi_gradient)


class LearningModel(TrainableModel):
    barred: Tensor | Barred | None = None
    """Indexed by a batch's states, it gives −∞ for the actions that a learner may not use, and else 0."""

    @abstractmethod
    def actor(self) -> Actor: ...

    @abstractmethod
    def logged_values(self) -> Tensor:
        """The log's own discounted return from each row's state. Any ``Batch.rows`` index it."""

    @abstractmethod
    def export(self, network: nn.Module, greedy: bool = False) -> Policy:
        """The policy of an actor, or of any module that gives logits, a normal or actions."""


def ascend(tensor: Tensor) -> Tensor:
    """The same value with its gradient reversed: whoever produced it maximises the loss."""
    return torch.sub(2 * tensor.detach(), tensor)


def positive_ratio(output: Tensor) -> Tensor:
    return functional.softplus(output, beta=SHARPNESS) + 1e-10
