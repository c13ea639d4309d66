"""Learners whose critic never leaves the log: IQL, XQL and SQL are one objective with three divergences."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

from offline_rl.config.method import (
    TRAINED,
    DivergenceOption,
    DivergenceSpec,
    Learner,
    Positive,
    Rate,
    Route,
    Routes,
)
from offline_rl.errors import InvalidCombination

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem
    from offline_rl.training.objective import Objective


class InSample(Learner):
    routes: ClassVar[Routes] = TRAINED
    reward_options: ClassVar[tuple[str, ...]] = ("alpha", "temperature", "huber")

    divergence: DivergenceOption = DivergenceSpec.named("expectile")
    alpha: Positive | None = None
    extraction: Literal["auto", "advantage", "ratio", "positive", "gradient"] = "auto"
    cloning: Literal["squared", "gaussian"] = "squared"
    temperature: Positive | None = None
    reach: Positive | None = None
    target_rate: Rate | None = None
    value_layer_norm: bool = False
    clip: Positive | None = None
    huber: Positive | None = None

    def check(self, route: Route) -> None:
        if self.clip and self.divergence.name != "kl":
            raise InvalidCombination("algorithm.clip is for the exponential loss of divergence=kl.")

    def _extraction(self, route: Route) -> str:
        if self.extraction != "auto":
            return self.extraction
        return "advantage" if route.discrete_actions or self.temperature else "gradient"

    def idle(self, route: Route) -> dict[str, str]:
        extraction, idle = self._extraction(route), {}
        climbs = extraction == "gradient" and not route.discrete_actions
        when = f"with algorithm.extraction={extraction} on such actions"
        if not climbs:
            idle["algorithm.reach"] = when
        if extraction in ("ratio", "positive"):
            idle["algorithm.temperature"] = when
        if route.discrete_actions or extraction == "gradient":
            idle["algorithm.cloning"] = when
        if route.model == "table":
            idle["algorithm.value_layer_norm"] = "with model=table"
        return idle

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners.actor_objectives import fit_policy

        chosen = self._for_log(problem)
        return fit_policy(chosen.objective(problem), chosen, ("extraction", "target_rate", "reach"))

    def _for_log(self, problem: Problem) -> InSample:
        """With the options that were left open filled in, except those that follow the advantages."""
        from offline_rl.learners.reach import in_sample_reach
        from offline_rl.training.settings import target_rate

        climbs = "algorithm.reach" not in self.idle(problem.route)
        chosen = {
            "extraction": self._extraction(problem.route),
            "target_rate": self.target_rate or target_rate(problem),
            "reach": self.reach or (in_sample_reach(problem.data) if climbs else None),
        }
        return self.model_copy(update=chosen)

    def objective(self, problem: Problem) -> Objective:
        from offline_rl.learners.actor_objectives import learning_model
        from offline_rl.learners.in_sample_objective import InSampleObjective
        from offline_rl.training.mlp_learning import LearningNetworks

        model = for_value = learning_model(problem, climbs=True)
        if self.value_layer_norm and isinstance(model, LearningNetworks):
            for_value = model.normalized()
        actor, critic = model.actor(), model.q_function(1 if model.whole_log else 2)
        return InSampleObjective(
            problem, model, self._for_log(problem), actor, critic, for_value.value_function()
        )
