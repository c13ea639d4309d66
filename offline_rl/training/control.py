"""The games that learn a policy by duality, and behaviour cloning."""

from abc import abstractmethod
from dataclasses import replace

import torch
from torch import Tensor, nn

from offline_rl.models.batches import Batch, Choices, LearningModel, Scale, ascend
from offline_rl.objectives import control
from offline_rl.objectives.divergences import Divergence, KullbackLeibler
from offline_rl.objectives.evaluation import Lagrangian, bounded, read_outs, temporal_difference
from offline_rl.objectives.values import Values
from offline_rl.policies.base import Policy
from offline_rl.training.evaluation import positive_ratio, ratio_scale
from offline_rl.training.game import Game, Schedule

SAMPLED_ACTIONS = 4
"""Continuous a′ averaged inside f*, where a single one would bias the objective."""

CLONING_SHARE = 0.1
"""A network's policy first imitates the log for this share of the steps; a table starts there."""

DAMPING, PENALISED_DAMPING = 10.0, 3.0
"""A saddle game's temporal-difference weight, for rewards of unit spread. A penalty damps it too."""

LEAST_DAMPED_RATIO = 0.01
"""As a share of the log's own ratio. Below it, f′(η) may run to −∞."""


class ActorGame(Game):
    model: LearningModel

    def __init__(self, model: LearningModel, schedule: Schedule) -> None:
        super().__init__(model, schedule)
        self.actor = model.actor()

    def actor_parameters(self) -> list[nn.Parameter]:
        return list(self.actor.parameters())

    def policy(self) -> Policy:
        return self.model.export(self.actor.network, greedy=False)

    def cloning_loss(self, batch: Batch, weights: Tensor) -> Tensor:
        return -(weights * self.actor.log_prob(batch.states, batch.actions)).sum()


class CloningGame(ActorGame):
    """The policy maximises the likelihood of the logged actions."""

    def loss(self, batch: Batch) -> Tensor:
        return self.cloning_loss(batch, batch.weight)

    def report(self, batch: Batch) -> dict[str, Tensor]:
        return {"log_likelihood": -self.loss(batch)}


class DualityGame(ActorGame):
    @abstractmethod
    def solution(self, batch: Batch) -> tuple[Tensor, Values, Tensor]:
        """The objective, the critic's values and the ratio."""

    def report(self, batch: Batch) -> dict[str, Tensor]:
        objective, values, ratio = self.solution(batch)
        # The critic holds penalised values, so only the ratio tells the plain one.
        mass = values.mean(ratio * values.lifetime_mass)
        return {"estimate": read_outs(values, ratio)["dual"] / mass, "objective": objective}


class PolicyGradientGame(DualityGame):
    """The policy maximises what Q minimises, by the gradient through its own a′ and a₀."""

    def __init__(self, model: LearningModel, schedule: Schedule, players: list[Scale]) -> None:
        super().__init__(model, schedule)
        self.critic = model.critic(players)

    @property
    def warming_up(self) -> bool:
        return not self.model.whole_log and self.updates < CLONING_SHARE * self.schedule.steps

    def players(self, batch: Batch) -> list[Values]:
        states = torch.cat([batch.next_states, batch.starts])
        actions, weights = self.actor.choose(states, SAMPLED_ACTIONS)
        through = Tensor.detach if self.warming_up else ascend
        sizes = [len(batch.next_states), len(batch.starts)]
        parts = [None, None] if actions is None else through(actions).split(sizes)
        choices = Choices(*zip(parts, through(weights).split(sizes), strict=True))
        return self.model.values(self.critic, batch, choices)

    def game_loss(self, batch: Batch) -> Tensor:
        return self.solution(batch)[0]

    def loss(self, batch: Batch) -> Tensor:
        loss = self.game_loss(batch)
        return loss + self.cloning_loss(batch, batch.weight) if self.warming_up else loss


class SaddleGame(PolicyGradientGame):
    """max_π min_Q max_η L: ``lagrangian_pg``, or with a divergence AlgaeDICE's saddle form."""

    saddle = True

    def __init__(self, model: LearningModel, schedule: Schedule, lagrangian: Lagrangian) -> None:
        q = model.value_scale()
        if lagrangian.divergence:
            q = _penalised_scale(model, lagrangian.divergence, lagrangian.dual_weight)
        super().__init__(model, schedule, [q, ratio_scale(model)])
        self.lagrangian = lagrangian
        self.usual_ratio = ratio_scale(model).level
        self.value_range = model.data.value_range(model.gamma)
        damping = PENALISED_DAMPING if lagrangian.divergence else DAMPING
        self.damping = damping * self.usual_ratio / max(model.data.reward_scale, lagrangian.dual_weight)

    def solution(self, batch: Batch) -> tuple[Tensor, Values, Tensor]:
        values, output = self.players(batch)
        ratio = positive_ratio(output.q)
        return self.lagrangian(values, ascend(ratio)), values, ratio

    def game_loss(self, batch: Batch) -> Tensor:
        """On minibatches Q and η circle each other, so Q also learns by temporal differences.

        At the saddle point Q is the value of the reward r − α f′(η), so that term leaves it in place.
        """
        objective, values, ratio = self.solution(batch)
        if self.model.whole_log:
            return objective
        if divergence := self.lagrangian.divergence:
            slope = divergence.slope(ratio.detach().clamp(min=LEAST_DAMPED_RATIO * self.usual_ratio))
            values = replace(values, reward=values.reward - self.lagrangian.dual_weight * slope)
        else:
            values = bounded(values, self.value_range)
        return objective + self.damping * temporal_difference(values)


class AlgaeGame(PolicyGradientGame):
    """max_π min_Q (1−γ) E[Q₀] + α E_D[f*(δ/α)]."""

    def __init__(
        self, model: LearningModel, schedule: Schedule, divergence: Divergence, alpha: float
    ) -> None:
        super().__init__(model, schedule, [_penalised_scale(model, divergence, alpha)])
        self.divergence, self.alpha = divergence, alpha
        # On minibatches the critic's level plays the λ of the unbiased form of log-mean-exp.
        keeps_mass = model.whole_log and float(model.probe().stopping.max()) < 1e-9
        self.softmax = isinstance(divergence, KullbackLeibler) and keeps_mass

    def solution(self, batch: Batch) -> tuple[Tensor, Values, Tensor]:
        (values,), alpha = self.players(batch), self.alpha
        if self.softmax:
            return (control.log_mean_exp_dual(values, alpha), values, control.softmax_ratio(values, alpha))
        ratio = control.regularized_ratio(values, self.divergence, alpha)
        return control.regularized_dual(values, self.divergence, alpha), values, ratio


class OptiGame(DualityGame):
    """V minimises the dual, and the policy clones the log under the ratio that V implies."""

    def __init__(
        self, model: LearningModel, schedule: Schedule, divergence: Divergence, alpha: float
    ) -> None:
        super().__init__(model, schedule)
        self.critic = model.critic([_penalised_scale(model, divergence, alpha)], of_actions=False)
        self.divergence, self.alpha = divergence, alpha

    def solution(self, batch: Batch) -> tuple[Tensor, Values, Tensor]:
        queries = ((states, None) for states in (batch.states, batch.next_states, batch.starts))
        logged, following, starting = (v[0, :, 0] for v in self.critic(*queries))
        values = self.model.pack(batch, logged, batch.expect(following), starting @ batch.start_weight)
        ratio = control.regularized_ratio(values.detach(), self.divergence, self.alpha)
        return control.regularized_dual(values, self.divergence, self.alpha), values, ratio

    def loss(self, batch: Batch) -> Tensor:
        objective, _, ratio = self.solution(batch)
        weights = batch.weight * ratio
        return objective + self.cloning_loss(batch, weights / weights.sum().clamp(min=1e-30))


def _penalised_scale(model: LearningModel, divergence: Divergence, alpha: float) -> Scale:
    plain, usual = model.value_scale(), divergence.slope_at(ratio_scale(model).level)
    growth = max(1.0, alpha / model.data.reward_scale)
    level = plain.level - alpha * usual * model.horizon
    return Scale(growth * plain.unit, level, growth * plain.level_unit)
