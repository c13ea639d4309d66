"""MOPO (Yu et al., 2020): soft actor-critic in learned dynamics, whose disagreement is penalised."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from offline_rl.config.method import Learner, NonNegative, Positive, Rate, Route
from offline_rl.errors import InvalidCombination

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem
    from offline_rl.training.objective import Objective

SEED_OFFSET = 2
"""The ensemble that trains a policy flatters it. The run's own seed and the next are those of the judges."""
PENALTY_PER_STEP, LONGEST_EFFECT = 0.2, 100
"""An error in the state costs reward at each later step, so the default penalty grows with the lookahead."""


class Mopo(Learner):
    reward_options: ClassVar[tuple[str, ...]] = ()

    penalty: NonNegative | None = None
    rollout: Annotated[int, Field(ge=1, le=100)] = 50
    drift: Positive | None = 1.0
    backup_steps: Annotated[int, Field(ge=1, le=100)] = 3
    logged_share: Annotated[float, Field(ge=0, lt=1)] = 0.05
    members: Annotated[int, Field(ge=2, le=20)] = 4
    target_rate: Rate | None = None

    def check(self, route: Route) -> None:
        if route.discrete_actions:
            raise InvalidCombination(f"algorithm={self.name} needs continuous actions. Use iql or cql.")

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners.actor_objectives import fit_policy

        if problem.data.picture:
            raise InvalidCombination(f"algorithm={self.name} takes no pictures.")
        return fit_policy(self.objective(problem), self._for_log(problem), ("penalty", "target_rate"))

    def _for_log(self, problem: Problem) -> Mopo:
        """With the open options filled in."""
        from offline_rl.training.settings import target_rate

        usual = PENALTY_PER_STEP * min(problem.lookahead, LONGEST_EFFECT)
        penalty = usual if self.penalty is None else self.penalty
        return self.model_copy(
            update={"penalty": penalty, "target_rate": self.target_rate or target_rate(problem)}
        )

    def objective(self, problem: Problem) -> Objective:
        from offline_rl.learners.actor_objectives import NARROWEST_CRITIC
        from offline_rl.learners.mopo_objective import MopoObjective
        from offline_rl.models.dynamics.objective import default_dynamics
        from offline_rl.models.dynamics.simulated_steps import SimulatedSteps
        from offline_rl.training.settings import network_settings

        spec = problem.spec.model_copy(update={"seed": (problem.seed + SEED_OFFSET) % 2**32})
        dynamics = default_dynamics(replace(problem, spec=spec), self.members)
        settings = network_settings(problem, NARROWEST_CRITIC)
        model = SimulatedSteps(problem.data, problem.gamma, settings, dynamics, self.logged_share)
        options = self._for_log(problem)
        return MopoObjective(problem, model, options, model.actor(), model.normalized().q_function(2))
