"""The losses of IQL, XQL and SQL."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from offline_rl.learners.actor_objectives import GreedyObjective
from offline_rl.learners.extraction import anchored_ascent, gaussian_cloning, pull_within, weighted_cloning
from offline_rl.learners.in_sample import InSample
from offline_rl.objectives import in_sample
from offline_rl.problem import Problem
from offline_rl.training.batches import Batch, LearningModel
from offline_rl.training.networks.actors import Actor, Categorical, SquashedGaussian
from offline_rl.training.networks.critic import Critic

TEMPERATURE = 0.3
"""The default, in units of the spread of Q − V, which is measured as training goes."""

SPREAD_RATE = 0.01


class InSampleObjective(GreedyObjective):
    """Q is fitted to r + γV(s′), and V minimises E_D[V + α f₊*((Q̄ − V)/α + f′(1))].

    Q̄ is the lower of the lagged critics. The policy is read off afterwards, and moves neither.

    | ``divergence`` | V's loss in u = Q̄ − V, up to a scale | Source |
    |---|---|---|
    | ``expectile`` | abs(τ − 1[u < 0]) u² | IQL: Kostrikov, Nair and Levine, 2022 |
    | ``kl`` | exp(u/α) − u/α | XQL: Garg et al., 2023 |
    | ``chi2`` | max(1 + u/α, 0)²/2 − u/α | SQL: Xu et al., 2023 |

    Args:
        model: draws the batches, and exports the actor.
        options: with the open ones filled in for the log.
        actor: the policy.
        critic: Q, with twin members on networks.
        value: V.
    """

    def __init__(
        self,
        problem: Problem,
        model: LearningModel,
        options: InSample,
        actor: Actor,
        critic: Critic,
        value: Critic,
    ) -> None:
        super().__init__(problem, model, actor)
        assert problem.divergence is not None
        self.options, self.divergence = options, problem.divergence
        self.least_spread = 1e-6 * problem.data.reward_scale
        self.critic, self.lagged = critic, self.lagged_copy(critic, options.target_rate or 1.0)
        self.value = value
        gaussian = options.cloning == "gaussian" and "algorithm.cloning" not in options.idle(problem.route)
        self.log_std = nn.Parameter(torch.zeros(problem.data.action_space.size)) if gaussian else None
        self.spread = nn.Buffer(torch.tensor(problem.data.reward_scale))

    def actor_parameters(self) -> list[nn.Parameter]:
        return super().actor_parameters() + ([] if self.log_std is None else [self.log_std])

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            q = self.lagged.at(batch.states, batch.actions).amin(0)
            target = batch.reward + self.problem.gamma * batch.expect(self.value.at(batch.next_states)[0])
        v = self.value.at(batch.states)[0]
        advantage = q - v.detach()
        spread = (batch.weight @ advantage.square()).sqrt().clamp(min=self.least_spread)
        self.spread.lerp_(spread.float(), SPREAD_RATE)
        alpha = self.options.alpha or self.default_alpha(batch, advantage)
        return {
            "bellman": self.bellman_loss(batch, target),
            "dual": batch.weight @ self.value_losses(q, v, alpha),
            "policy": self.policy_loss(batch, advantage, alpha),
        }

    def default_alpha(self, batch: Batch, advantage: Tensor) -> Tensor:
        """A row that is one spread above V has the ratio e, under any divergence.

        It is raised where a few rows would carry the ratios. V would chase their errors, and Q follow it up.
        """
        if self.divergence.signed_in_sample:  # An expectile is the same for any α.
            return self.spread.clone()
        alpha = self.spread / (self.divergence.slope_at(math.e) - self.divergence.slope_at(1.0))
        ratios = in_sample.optimal_ratio(advantage, self.divergence, alpha)
        return alpha * (batch.weight @ (ratios - 1).square()).clamp(min=1) ** 0.25

    def bellman_loss(self, batch: Batch, target: Tensor) -> Tensor:
        errors = self.critic.at(batch.states, batch.actions) - target
        if self.options.huber:
            losses = huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=self.options.huber)
            return losses.sum(0) @ batch.weight
        return errors.square().sum(0) @ batch.weight / 2

    def value_losses(self, q: Tensor, v: Tensor, alpha: Tensor | float) -> Tensor:
        if self.options.clip:
            return in_sample.clipped_gumbel_loss(q - v, alpha, self.options.clip)
        return in_sample.state_dual(q, v, self.divergence, alpha) - q

    def cloned(self, batch: Batch, weights: Tensor) -> Tensor:
        if self.log_std is not None and isinstance(self.actor, SquashedGaussian):
            return gaussian_cloning(self.actor, self.log_std, batch, weights)
        return weighted_cloning(self.actor, batch, weights)

    def policy_loss(self, batch: Batch, advantage: Tensor, alpha: Tensor | float) -> Tensor:
        actor, temperature = self.actor, self.options.temperature or TEMPERATURE * self.spread
        if self.options.extraction == "ratio":
            return self.cloned(batch, in_sample.optimal_ratio(advantage, self.divergence, alpha))
        if self.options.extraction == "advantage":
            return self.cloned(batch, in_sample.advantage_weight(advantage, temperature))
        if self.options.extraction == "positive":
            return self.cloned(batch, advantage.clamp(0, in_sample.LARGEST_WEIGHT))
        if isinstance(actor, Categorical):
            q = self.lagged.outputs(batch.states)[0] / temperature
            gain = (actor.logits(batch.states).softmax(1) * (q - q.mean(1, keepdim=True))).sum(1)
            return self.cloning_loss(batch, batch.weight) - batch.weight @ gain
        assert self.options.reach
        # Where the log mixes policies, its plain mean action lies between them, and is no anchor.
        weights = batch.weight * in_sample.advantage_weight(advantage, temperature)
        return anchored_ascent(
            actor,
            replace(batch, weight=weights / weights.sum().clamp(min=1e-30)),
            lambda actions: self.lagged.at(batch.states, actions).amin(0),
            pull_within(self.options.reach),
        )

    def report(self, batch: Batch) -> dict[str, Tensor]:
        starting = self.value.at(batch.starts)[0] @ batch.start_weight
        return {"estimate": starting, "advantage_spread": self.spread}
