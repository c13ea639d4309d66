"""TD3+BC (Fujimoto and Gu, 2021). ReBRAC (Tarasov et al., 2023) is the same with two more switches.

TD3-AWR (Jackson et al., 2025) is ReBRAC that is tied to the log's better actions.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt

from offline_rl.config.method import Learner, NonNegative, Positive, Rate, Route
from offline_rl.errors import InvalidCombination

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem
    from offline_rl.training.objective import Objective

CRITIC_WEIGHT = 0.1
"""The default penalty in the backup: in the reward's spread, for the mean squared distance."""


class Td3Bc(Learner):
    reward_options: ClassVar[tuple[str, ...]] = ("critic_weight", "temperature")

    reach: Positive | None = None
    alpha: Positive | None = None
    actor_weight: Positive | None = None
    critic_weight: NonNegative | None = None
    penalise_backup: bool = False
    layer_norm: bool = False
    norm_after_relu: bool = False
    climbs: Literal["first", "lowest"] = "first"
    expectile: Annotated[float, Field(gt=0, lt=1)] | None = None
    temperature: Positive | None = None
    target_noise: NonNegative = 0.2
    noise_clip: NonNegative = 0.5
    actor_delay: PositiveInt = 2
    target_rate: Rate | None = None

    def check(self, route: Route) -> None:
        if route.discrete_actions:
            raise InvalidCombination(f"algorithm={self.name} needs continuous actions. Use iql or cql.")
        if sum(value is not None for value in (self.reach, self.alpha, self.actor_weight)) > 1:
            raise InvalidCombination(
                "algorithm.reach, algorithm.alpha and algorithm.actor_weight each set how far the policy "
                "may go from the log. Give one, and set the others to null."
            )

    def idle(self, route: Route) -> dict[str, str]:
        switches = {"critic_weight": "penalise_backup", "norm_after_relu": "layer_norm"}
        idle = {
            f"algorithm.{key}": f"with algorithm.{switch}=false"
            for key, switch in switches.items()
            if not getattr(self, switch)
        }
        return idle if self.expectile else idle | {"algorithm.temperature": "without algorithm.expectile"}

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners.actor_objectives import fit_policy

        chosen = self._for_log(problem)
        return fit_policy(chosen.objective(problem), chosen, ("reach", "critic_weight", "target_rate"))

    def _for_log(self, problem: Problem) -> Td3Bc:
        """With the options that were left open filled in."""
        from offline_rl.training.settings import target_rate

        data, chosen = problem.data, {}
        chosen["target_rate"] = self.target_rate or min(self.actor_delay * target_rate(problem), 1.0)
        if self.penalise_backup and self.critic_weight is None:
            chosen["critic_weight"] = CRITIC_WEIGHT * data.reward_scale / data.action_space.size
        return self.model_copy(update=chosen)

    def objective(self, problem: Problem) -> Objective:
        from offline_rl.learners.actor_objectives import learning_model
        from offline_rl.learners.td3_bc_objective import Td3BcObjective
        from offline_rl.training.mlp_learning import LearningNetworks

        model = learning_model(problem, climbs=True)
        assert isinstance(model, LearningNetworks)
        actor = model.actor()
        for_critic = model.normalized(self.norm_after_relu) if self.layer_norm else model
        critic, value = for_critic.q_function(2), model.value_function() if self.expectile else None
        return Td3BcObjective(problem, model, self._for_log(problem), actor, critic, value)
