"""Behaviour cloning."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

from offline_rl.config.method import TABLE_OR_MLP, Learner, Rate, Route, Routes, Tags
from offline_rl.errors import InvalidCombination

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem
    from offline_rl.training.objective import Objective

NEGLIGIBLE = 1e-6


class Bc(Learner):
    routes: ClassVar[Routes] = TABLE_OR_MLP
    bootstraps: ClassVar[bool] = False

    best_share: Rate | None = None
    cloning: Literal["likelihood", "squared"] = "likelihood"

    def idle(self, route: Route) -> dict[str, str]:
        idle = {"solver.actor_learning_rate": "where no actor follows a critic"}
        return idle | {"algorithm.cloning": "with discrete actions"} if route.discrete_actions else idle

    def tags(self, route: Route) -> Tags:
        return Tags(imitates=(self.best_share or 1) == 1)

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners import planning
        from offline_rl.models.finite import judge

        if problem.route.solver == "exact":
            fit = judge(problem, self._cloned(problem).table.behavior)
        else:
            fit = planning.train_policy(self.objective(problem))
        return replace(fit, ratios=None, inner_ratios=fit.ratios)

    def _cloned(self, problem: Problem) -> Problem:
        """With next to no weight on the other episodes, so that they speak only where the best never went."""
        from offline_rl.data.returns import best_episodes

        data = problem.data
        if self.best_share is None:
            return problem
        if data.pooled:
            raise InvalidCombination(
                "algorithm.best_share needs whole episodes. Set dataset.stationary=false."
            )
        weights = data.weights * (best_episodes(data, self.best_share)[data.episode] + NEGLIGIBLE)
        return replace(problem, prepared=replace(problem.prepared, data=replace(data, weights=weights)))

    def objective(self, problem: Problem) -> Objective:
        from offline_rl.learners.actor_objectives import learning_model
        from offline_rl.learners.bc_objective import BcObjective, RegressionObjective

        cloned = self._cloned(problem)
        squared = self.cloning == "squared" and not problem.data.discrete_actions
        model = learning_model(cloned)
        return (RegressionObjective if squared else BcObjective)(cloned, model, model.actor())
