"""A learner: advantage-weighted regression (Peng et al., 2019), with V fitted by temporal differences."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

from offline_rl import Batch, Fit, Learner, Objective, Policy, Problem, train


class Awr(Learner):
    temperature: PositiveFloat = 0.5
    """In units of the reward's spread."""
    largest_weight: PositiveFloat = 20.0

    def fit(self, problem: Problem) -> Fit:
        return train(AwrObjective(problem, self))


class AwrObjective(Objective):
    def __init__(self, problem: Problem, options: Awr) -> None:
        super().__init__(problem)
        self.options = options
        self.value = self.model.value_function()
        self.lagged = self.lagged_copy(self.value, rate=0.05)
        self.actor = self.model.actor()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            backup = batch.reward + self.problem.gamma * batch.expect(self.lagged.at(batch.next_states)[0])
        advantage = backup - self.value.at(batch.states)[0]
        temperature = self.options.temperature * self.problem.data.reward_scale
        weights = (advantage.detach() / temperature).exp().clamp(max=self.options.largest_weight)
        return {
            "value": batch.weight @ advantage.square() / 2,
            "actor": -batch.weight @ (weights * self.actor.log_prob(batch.states, batch.actions)),
        }

    def policy(self) -> Policy:
        policy: Policy = self.model.export(self.actor.network)
        return policy
