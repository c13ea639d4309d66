"""The games that evaluate a given policy."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_rl.models.batches import Batch, EvaluationModel, Scale, TrainableModel, ascend
from offline_rl.objectives import evaluation
from offline_rl.objectives.divergences import Divergence
from offline_rl.objectives.values import Values
from offline_rl.training.game import Game, Schedule

SHARPNESS = 4.0
"""Of the softplus that keeps a ratio positive: nearly the identity around 1."""


def positive_ratio(output: Tensor) -> Tensor:
    return functional.softplus(output, beta=SHARPNESS) + 1e-10


def ratio_scale(model: TrainableModel) -> Scale:
    """Starts at the log's own ratio, which is below 1 where episodes terminate."""
    level = (1 - model.gamma) * model.horizon
    return Scale(level, level, level)


class EvaluationGame(Game):
    """The players are members of one critic, so a single pass evaluates them all.

    With ``anchored``, a last member learns Q^π by temporal differences. A ratio's estimate is
    right once the flow equation holds against Q^π, so that member's hidden layer is what the
    exact last-layer solve needs, and no minimax player is sure to learn it.
    """

    model: EvaluationModel
    has_q = True
    semi_gradient = False

    def __init__(
        self, model: EvaluationModel, schedule: Schedule, players: Sequence[Scale], anchored: bool
    ) -> None:
        super().__init__(model, schedule)
        self.critic = model.critic([*players, *[model.value_scale()] * anchored])
        self.anchored = anchored
        self.value_range = model.data.value_range(model.gamma)

    @abstractmethod
    def objective(self, batch: Batch, players: list[Values]) -> Tensor: ...

    def ratio(self, players: list[Values]) -> Tensor | None:
        return None

    def loss(self, batch: Batch) -> Tensor:
        players = self.model.target_values(self.critic, batch, self.semi_gradient)
        loss = self.objective(batch, players)
        return loss + self.bounded_td(players[-1]) if self.anchored else loss

    def bounded_td(self, values: Values) -> Tensor:
        if not self.model.whole_log:
            values = evaluation.bounded(values, self.value_range)
        return evaluation.temporal_difference(values)

    def report(self, batch: Batch) -> dict[str, Tensor]:
        players = self.model.target_values(self.critic, batch)
        ratio = self.ratio(players)
        if ratio is None:
            return {"estimate": players[0].start, "primal": players[0].start}
        read_outs = evaluation.read_outs(players[0], ratio)
        return {"estimate": read_outs["dual"], **(read_outs if self.has_q else {"dual": read_outs["dual"]})}


class LagrangianGame(EvaluationGame):
    """Q and λ minimise the Lagrangian, and η maximises it."""

    saddle = True

    def __init__(
        self, model: EvaluationModel, schedule: Schedule, lagrangian: evaluation.Lagrangian, anchored: bool
    ) -> None:
        divergence, weight = lagrangian.divergence, lagrangian.dual_weight
        q = model.value_scale() if lagrangian.use_reward else _multiplier_scale(model, weight or 1.0)
        if divergence and weight:
            usual = divergence.slope_at(ratio_scale(model).level)
            q = q._replace(level=q.level - weight * usual * model.horizon)
        if lagrangian.primal_weight and not lagrangian.use_reward:
            q = Scale(0.1 / lagrangian.primal_weight, 0.0, 0.1 / lagrangian.primal_weight)
        super().__init__(model, schedule, [q, ratio_scale(model)], anchored)
        self.lagrangian = lagrangian
        self.positive = lagrangian.positive or bool(weight and divergence and not divergence.signed)
        self.multiplier = nn.Parameter(torch.zeros((), dtype=self.critic.units.dtype))
        self.multiplier_unit = q.unit / model.horizon**0.5

    def ratio(self, players: list[Values]) -> Tensor:
        return positive_ratio(players[1].q) if self.positive else players[1].q

    def objective(self, batch: Batch, players: list[Values]) -> Tensor:
        multiplier = self.multiplier_unit * self.multiplier
        return self.lagrangian(players[0], ascend(self.ratio(players)), multiplier)


class FenchelGame(EvaluationGame):
    """Q alone minimises the Fenchel dual."""

    def __init__(
        self, model: EvaluationModel, schedule: Schedule, divergence: Divergence, anchored: bool
    ) -> None:
        level = -divergence.slope_at(ratio_scale(model).level) * model.horizon
        super().__init__(model, schedule, [_multiplier_scale(model, 1.0)._replace(level=level)], anchored)
        self.divergence = divergence

    def ratio(self, players: list[Values]) -> Tensor:
        return self.divergence.safe_ratio(players[0].shift, positive=False)

    def objective(self, batch: Batch, players: list[Values]) -> Tensor:
        return evaluation.fenchel(players[0], self.divergence)


class FittedQGame(EvaluationGame):
    """Q descends the temporal difference."""

    semi_gradient = True

    def __init__(self, model: EvaluationModel, schedule: Schedule) -> None:
        super().__init__(model, schedule, [model.value_scale()], anchored=False)

    def objective(self, batch: Batch, players: list[Values]) -> Tensor:
        return self.bounded_td(players[0])


class DiscriminatedGame(EvaluationGame):
    """One player minimises an ``error`` that the worst discriminator in a unit ball maximises.

    A kernel discriminator has a closed form. A network is a second player.
    """

    best_response: Tensor

    def __init__(
        self,
        model: EvaluationModel,
        schedule: Schedule,
        player: Scale,
        adversary: Scale | None,
        anchored: bool,
    ) -> None:
        super().__init__(model, schedule, [player, adversary] if adversary else [player], anchored)
        self.saddle = adversary is not None
        if adversary is None:
            size = model.kernel(model.draw())[0]
            self.register_buffer("best_response", torch.zeros(size, dtype=self.critic.units.dtype))

    @abstractmethod
    def error(self, player: Values, discriminator: Values) -> Tensor: ...

    def objective(self, batch: Batch, players: list[Values]) -> Tensor:
        if not self.saddle:
            return self.error(players[0], self._respond(self.model.kernel(batch)[1], players[0].detach()))
        own = players[1]
        adversary = replace(own, q=ascend(own.q), next_q=ascend(own.next_q), start=ascend(own.start))
        return evaluation.unit_ball_game(self.error(players[0], adversary), adversary, adversary.q)

    def _respond(self, function: Callable[[Tensor], Values], player: Values) -> Values:
        """The error is linear in the kernel's weights, so their best response is its gradient."""
        weights = torch.zeros_like(self.best_response, requires_grad=True)
        (gradient,) = torch.autograd.grad(self.error(player, function(weights)), weights)
        if self.model.whole_log:
            return function(gradient)
        # A response to this very minibatch would correlate with its noise, so earlier ones serve.
        earlier = function(self.best_response.clone())
        self.best_response.lerp_(gradient, 0.2)
        return earlier


class WeightGame(DiscriminatedGame):
    """MWL: η minimises the flow error."""

    has_q = False

    def __init__(self, model: EvaluationModel, schedule: Schedule, network: bool, anchored: bool) -> None:
        super().__init__(model, schedule, ratio_scale(model), Scale(1.0) if network else None, anchored)

    def ratio(self, players: list[Values]) -> Tensor:
        return players[0].q if self.model.whole_log else positive_ratio(players[0].q)

    def error(self, player: Values, discriminator: Values) -> Tensor:
        return evaluation.flow_error(discriminator, self.ratio([player]))


class QFunctionGame(DiscriminatedGame):
    """MQL: Q minimises the Bellman error."""

    def __init__(self, model: EvaluationModel, schedule: Schedule, network: bool, anchored: bool) -> None:
        unit = model.data.reward_scale
        adversary = Scale(unit, 0.0, unit) if network else None
        super().__init__(model, schedule, model.value_scale(), adversary, anchored)

    def error(self, player: Values, discriminator: Values) -> Tensor:
        return evaluation.bellman_error(player, discriminator.q)


class ConservativeEvaluationGame(EvaluationGame):
    """Q descends the temporal difference plus α (E_μ[Q] − E_D[Q]), or plus α E_μ[Q] alone."""

    semi_gradient = True

    def __init__(
        self,
        model: EvaluationModel,
        schedule: Schedule,
        alpha: float,
        pointwise: bool,
        mu: Callable[[Batch], tuple[Tensor | None, Tensor]],
    ) -> None:
        super().__init__(model, schedule, [model.value_scale()], anchored=False)
        self.alpha, self.pointwise, self.mu = alpha, pointwise, mu
        # A table holds logged pairs only. A network's Q would fall without end off the log.
        self.floor = -math.inf if model.whole_log else min(0.0, self.value_range[0])

    def objective(self, batch: Batch, players: list[Values]) -> Tensor:
        actions, weights = self.mu(batch)
        (under_mu,) = self.critic((batch.states, actions))
        penalty = (under_mu[0].clamp(min=self.floor) * weights).sum(1)
        if not self.pointwise:
            penalty = penalty - players[0].q
        return self.bounded_td(players[0]) + self.alpha * players[0].mean(penalty)


def _multiplier_scale(model: EvaluationModel, weight: float) -> Scale:
    """For a Q whose δ₀ is about ``weight`` times the ratio."""
    return Scale(weight * model.horizon**0.5, 0.0, weight * model.horizon)
