"""AWAC (Nair et al., 2020) on the public interface alone, to time a user's method against a built-in one."""

import torch
from torch import Tensor

from offline_rl import Batch, Fit, Learner, Objective, Policy, Problem, train


class Awac(Learner):
    temperature: float = 1.0

    def fit(self, problem: Problem) -> Fit:
        return train(self.objective(problem))

    def objective(self, problem: Problem) -> Objective:
        return AwacObjective(problem, self)


class AwacObjective(Objective):
    def __init__(self, problem: Problem, options: Awac) -> None:
        super().__init__(problem)
        self.temperature = options.temperature * problem.data.reward_scale
        self.actor, self.critic = self.model.actor(), self.model.q_function(members=2)
        self.target = self.lagged_copy(self.critic, rate=0.005)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        q = self.critic.at(batch.states, batch.actions)
        with torch.no_grad():
            following = self.target.mean_under(batch.next_states, self.actor.choose(batch.next_states, 1))
            backup = batch.reward + self.problem.gamma * batch.expect(following.amin(0))
            value = self.critic.mean_under(batch.states, self.actor.choose(batch.states, 1)).amin(0)
            weights = ((q.amin(0) - value) / self.temperature).exp().clamp(max=100)
        return {
            "critic": (q - backup).square().sum(0) @ batch.weight,
            "actor": -(weights * self.actor.log_prob(batch.states, batch.actions)) @ batch.weight,
        }

    def policy(self) -> Policy:
        policy: Policy = self.model.export(self.actor, greedy=True)
        return policy
