"""The losses of TD3+BC, ReBRAC and TD3-AWR."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from offline_rl.learners.actor_objectives import GreedyObjective
from offline_rl.learners.extraction import Pull, anchored_ascent, pull_against, pull_within
from offline_rl.learners.in_sample_objective import TEMPERATURE
from offline_rl.learners.reach import reach_by_row
from offline_rl.learners.td3_bc import Td3Bc
from offline_rl.objectives.in_sample import advantage_weight
from offline_rl.problem import Problem
from offline_rl.training.batches import Batch
from offline_rl.training.mlp_learning import LearningNetworks
from offline_rl.training.networks.actors import Actor, SquashedGaussian
from offline_rl.training.networks.critic import Critic


class Td3BcObjective(GreedyObjective):
    """Twin critics are fitted to r + γ min Q̄(s′, ã), with ã the lagged policy's action plus noise.

    ReBRAC takes the distance from ã to the logged next action off that value. At every
    ``actor_delay``-th update the policy climbs a critic, tied to the logged action.
    Sources: Fujimoto and Gu, 2021; Tarasov et al., 2023.

    Args:
        model: draws the batches, and exports the actor.
        options: with the open ones filled in for the log.
        actor: the policy, of which only the mode is used.
        critic: Q, with twin members.
        value: for TD3-AWR, V. It is an expectile of Q̄, and rows weigh exp((Q̄ − V)/temperature).
    """

    model: LearningNetworks
    actor: SquashedGaussian

    def __init__(
        self,
        problem: Problem,
        model: LearningNetworks,
        options: Td3Bc,
        actor: Actor,
        critic: Critic,
        value: Critic | None = None,
    ) -> None:
        super().__init__(problem, model, actor)
        self.options, self.critic, data = options, critic, problem.data
        # TD3+BC averages the squared distance over the action's dimensions, where ReBRAC sums it.
        weight = 1 / (options.alpha * data.action_space.size) if options.alpha else options.actor_weight
        self.actor_weight = weight
        if not (weight or options.reach):
            self.reaches = self.model.tensor(reach_by_row(data)[:, None, None])
        # The papers' balances keep the papers' backup.
        self.highest = None if weight else data.value_range(problem.gamma)[1]
        lag = options.target_rate or 1.0, options.actor_delay
        self.lagged = self.lagged_copy(self.critic, *lag)
        self.lagged_actor = self.lagged_copy(self.actor, *lag)
        self.value = value
        if options.critic_weight:
            following = np.roll(data.action_space.scaled(data.actions), -1, axis=0)  # type: ignore[union-attr]
            self.next_actions = self.model.tensor(following[:, None])
            self.next_weights = self.model.tensor(options.critic_weight * data.continued)

    def branches(self) -> bool:
        """Whether the policy moves at this update."""
        return (self.updates + 1) % self.options.actor_delay == 0

    def resting(self) -> list[nn.Parameter]:
        idle = self.actor_parameters() + ([] if self.value is None else list(self.value.parameters()))
        return [] if self.branches() else idle

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        errors = self.critic.at(batch.states, batch.actions) - self.backup(batch)
        losses = {"bellman": errors.square().sum(0) @ batch.weight / 2}
        if self.value is not None and self.branches():
            losses["value"], batch = self.towards_the_better(batch, self.value)
        if self.branches():
            climbed = partial(self.climbed, batch)
            losses["policy"] = anchored_ascent(self.actor, batch, climbed, self.pull(batch))
        return losses

    def towards_the_better(self, batch: Batch, value: Critic) -> tuple[Tensor, Batch]:
        """V's loss, and the batch with its rows weighted by their advantages."""
        with torch.no_grad():
            q = self.lagged.at(batch.states, batch.actions).amin(0)
        advantage = q - value.at(batch.states)[0]
        loss = batch.weight @ (
            ((self.options.expectile or 0.5) - 1.0 * (advantage < 0)).abs() * advantage.square()
        )
        advantage = advantage.detach()
        spread = (batch.weight @ advantage.square()).sqrt().clamp(min=1e-30)
        weights = batch.weight * advantage_weight(advantage, self.options.temperature or TEMPERATURE * spread)
        return loss, replace(batch, weight=weights / weights.sum().clamp(min=1e-30))

    def pull(self, batch: Batch) -> Pull:
        if self.actor_weight:
            return pull_against(self.actor_weight)
        return pull_within(self.options.reach or self.reaches[batch.rows])

    def climbed(self, batch: Batch, actions: Tensor) -> Tensor:
        if self.options.climbs == "first":
            return self.critic.first(batch.states, actions)
        q: Tensor = self.critic((batch.states, actions), frozen=True)[0]
        return q[..., 0].amin(0)

    @torch.no_grad()
    def backup(self, batch: Batch) -> Tensor:
        actions, clip = self.lagged_actor.mode(batch.next_states), self.options.noise_clip
        noise = (self.options.target_noise * torch.randn_like(actions)).clamp(-clip, clip)
        actions = (actions + noise).clamp(-1, 1)
        value = self.lagged.at(batch.next_states, actions).amin(0)
        if self.highest is not None:
            value.clamp_(max=self.highest)
        if self.options.critic_weight:
            distance = (actions - self.next_actions[batch.rows]).square().sum(2)[:, 0]
            value -= self.next_weights[batch.rows] * distance
        return batch.reward + self.problem.gamma * batch.expect(value)

    def report(self, batch: Batch) -> dict[str, Tensor]:
        q = self.critic.at(batch.starts, self.actor.mode(batch.starts)).amin(0)
        return {"estimate": q @ batch.start_weight}
