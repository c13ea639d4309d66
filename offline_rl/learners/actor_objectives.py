"""What the objectives that train an actor share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from offline_rl.config.method import Learner
from offline_rl.learners.planning import train_policy
from offline_rl.objectives.evaluation import read_outs
from offline_rl.objectives.values import Values
from offline_rl.policies.base import Policy
from offline_rl.problem import Fit, Problem
from offline_rl.training.batches import Batch, LearningModel
from offline_rl.training.networks.actors import Actor
from offline_rl.training.objective import Objective
from offline_rl.training.settings import model_for

NARROWEST_CRITIC = 128
"""Where a policy follows Q's slope in the action, which is small beside Q's variation between states."""


def fit_policy(objective: Objective, chosen: Learner, options: Sequence[str]) -> Fit:
    """For a learner whose critic is no estimate of its policy. It records the options that were chosen."""
    fit = train_policy(objective)
    settings = {f"algorithm.{key}": value for key in options if (value := getattr(chosen, key)) is not None}
    return replace(fit, settings=fit.settings | settings)


def learning_model(problem: Problem, climbs: bool = False) -> LearningModel:
    """``climbs`` is whether the policy follows a critic."""
    model = model_for(problem, NARROWEST_CRITIC if climbs and not problem.data.discrete_actions else 0)
    assert isinstance(model, LearningModel)
    return model


class ActorObjective(Objective):
    model: LearningModel

    def __init__(self, problem: Problem, model: LearningModel, actor: Actor) -> None:
        super().__init__(problem, model)
        self.actor = actor

    def policy(self) -> Policy:
        return self.model.export(self.actor.network, greedy=False)

    def cloning_loss(self, batch: Batch, weights: Tensor) -> Tensor:
        return -(weights * self.actor.log_prob(batch.states, batch.actions)).sum()


class GreedyObjective(ActorObjective):
    """Its policy takes the actor's most likely action."""

    stops_diverging = True

    def policy(self) -> Policy:
        return self.model.export(self.actor.network, greedy=True)


class DualityObjective(ActorObjective):
    @abstractmethod
    def solution(self, batch: Batch) -> tuple[Tensor, Values, Tensor]:
        """The objective, the critic's values and the ratio."""

    def report(self, batch: Batch) -> dict[str, Tensor]:
        objective, values, ratio = self.solution(batch)
        # The critic holds penalised values, so only the ratio tells the plain one.
        mass = values.mean(ratio * values.lifetime_mass)
        return {"estimate": read_outs(values, ratio)["dual"] / mass, "objective": objective}
