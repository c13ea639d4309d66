"""The losses of MOPO."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from offline_rl.learners.actor_objectives import GreedyObjective
from offline_rl.learners.critic_policies import soft_policy_loss
from offline_rl.learners.mopo import Mopo
from offline_rl.models.dynamics.simulated_steps import REFRESHES, Rollouts, SimulatedSteps
from offline_rl.problem import Problem
from offline_rl.training.batches import Batch
from offline_rl.training.networks.actors import Actor, SquashedGaussian
from offline_rl.training.networks.critic import Critic

UPDATES_PER_REFRESH = 100
FIRST_ENTROPY_WEIGHT, ENTROPY_PACE = 0.3, 5.0
"""The weight is in the reward's spread. It moves at so many times the actor's rate, to settle soon."""


class MopoObjective(GreedyObjective):
    """Twin critics are fitted to r − λu(s,a) + γ (min Q̄(s′,a′) − α log π(a′|s′)), mostly on simulated steps.

    u is the members' disagreement. The policy maximises min Q − α log π, and α holds its entropy at −1 a
    dimension. Sources: Yu et al., 2020; Haarnoja et al., 2018.

    Args:
        model: draws logged and simulated steps, and exports the actor.
        options: with the open ones filled in for the log.
        actor: the policy, which also drives the rollouts.
        critic: Q, with twin members and LayerNorm.
    """

    default_optimizer = "offline_rl.training.soap.Soap"
    model: SimulatedSteps
    actor: SquashedGaussian

    def __init__(
        self, problem: Problem, model: SimulatedSteps, options: Mopo, actor: Actor, critic: Critic
    ) -> None:
        super().__init__(problem, model, actor)
        self.options, self.unit = options, problem.data.reward_scale
        self.critic, self.lagged = critic, self.lagged_copy(critic, options.target_rate or 1.0)
        self.entropy_gain = nn.Parameter(torch.tensor(math.log(FIRST_ENTROPY_WEIGHT) / ENTROPY_PACE))
        beyond = model.dynamics.outcomes.reward_range[1] - problem.data.reward_range[1]
        self.highest = problem.data.value_range(problem.gamma)[1] + max(beyond, 0) * problem.lookahead
        """The most that the model's rewards can add up to. Without that limit the critics can run away."""
        self.simulated = model.simulated
        """A module, so that checkpoints hold it."""
        for part in range(REFRESHES):
            self._refresh(part)

    def actor_parameters(self) -> list[nn.Parameter]:
        return [*super().actor_parameters(), self.entropy_gain]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        log_weight = ENTROPY_PACE * self.entropy_gain
        with torch.no_grad():
            actions, log_density = self.actor.sample(self.actor.shape(batch.next_states), 1)
            value = self.lagged.at(batch.next_states, actions).amin(0)
            value = (value - self.unit * log_weight.exp() * log_density[:, 0]).clamp(max=self.highest)
            backup = batch.reward + self.problem.gamma * batch.expect(value)
        errors = self.critic.at(batch.states, batch.actions) - backup
        actions, log_density = self.actor.sample(self.actor.shape(batch.states), 1)
        gain = self.critic((batch.states, actions), frozen=True)[0].amin(0) / self.unit
        return {
            "bellman": errors.square().sum(0) @ batch.weight / 2,
            "policy": soft_policy_loss(gain, log_density, log_weight, actions.shape[2]),
        }

    def after_update(self) -> None:
        done, due = divmod(self.updates + 1, UPDATES_PER_REFRESH)
        if not due:
            self._refresh(done % REFRESHES)

    def _refresh(self, part: int) -> None:
        rng = np.random.default_rng([self.problem.seed, self.updates, part])
        policy = self.model.export(self.actor.network)
        options = self.options
        rollouts = Rollouts(options.rollout, options.drift or math.inf, self.penalty(), options.backup_steps)
        self.model.refresh(part, policy, rollouts, rng)

    def penalty(self) -> float:
        return (self.options.penalty or 0.0) * self.unit

    def report(self, batch: Batch) -> dict[str, Tensor]:
        q = self.critic.at(batch.starts, self.actor.mode(batch.starts)).amin(0)
        return {
            "estimate": q @ batch.start_weight,
            "entropy_weight": (ENTROPY_PACE * self.entropy_gain).exp(),
        }
