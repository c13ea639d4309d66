"""OptiDICE (Lee et al., 2021): the best regularised occupancy first, and a policy from that."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pydantic import PositiveInt

from offline_rl.config.method import (
    TABLE_OR_MLP,
    DivergenceOption,
    DivergenceSpec,
    Learner,
    Positive,
    Route,
    Routes,
)

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem
    from offline_rl.training.objective import Objective

ON_RANDOM_ACTIONS, ON_DECIDED_ACTIONS = 0.05, 4.0
"""Multiples of the default α, where the state tells nothing of the continuous action, and all of it."""


class Optidice(Learner):
    routes: ClassVar[Routes] = TABLE_OR_MLP
    reward_options: ClassVar[tuple[str, ...]] = ("alpha",)

    divergence: DivergenceOption = DivergenceSpec.named("chi2")
    alpha: Positive | None = None
    projection: bool = False
    components: PositiveInt = 5

    def idle(self, route: Route) -> dict[str, str]:
        if route.discrete_actions:
            return dict.fromkeys(("algorithm.projection", "algorithm.components"), "with discrete actions")
        return {} if self.projection else {"algorithm.components": "with algorithm.projection=false"}

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners.planning import fit_penalised

        chosen = self._for_log(problem)
        return fit_penalised(problem, chosen.alpha, chosen.objective, sampled=True)

    def _for_log(self, problem: Problem) -> Optidice:
        """A weak penalty leaves few rows to clone, and the policy arbitrary in the other states.

        That costs little where actions were logged at random, and else what the logging policy knew.
        """
        if self.alpha or problem.data.discrete_actions:
            return self
        from offline_rl.learners.planning import divergence_weight
        from offline_rl.learners.reach import action_freedom

        by_chance = action_freedom(problem.data)[1]
        multiple = by_chance * ON_RANDOM_ACTIONS + (1 - by_chance) * ON_DECIDED_ACTIONS
        return self.model_copy(update={"alpha": multiple * divergence_weight(problem, None)})

    def objective(self, problem: Problem) -> Objective:
        from offline_rl.learners.actor_objectives import learning_model
        from offline_rl.learners.optidice_objective import OptidiceObjective, ProjectionObjective
        from offline_rl.learners.planning import divergence_weight
        from offline_rl.training.mlp_learning import LearningNetworks

        assert problem.divergence is not None
        model, alpha = learning_model(problem), divergence_weight(problem, self._for_log(problem).alpha)
        actor = model.actor()
        value = model.critic([model.penalised_scale(problem.divergence, alpha)], of_actions=False)
        if self.projection and not problem.data.discrete_actions and isinstance(model, LearningNetworks):
            return ProjectionObjective(problem, model, actor, value, alpha, self.components)
        return OptidiceObjective(problem, model, actor, value, alpha)
