"""Behaviour cloning."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from offline_rl.spec.method import TABLE_OR_MLP, Learner, Route, Routes

if TYPE_CHECKING:
    from offline_rl.methods.problem import Fit, Problem
    from offline_rl.training.objective import Objective


class Bc(Learner):
    routes: ClassVar[Routes] = TABLE_OR_MLP

    def idle(self, route: Route) -> dict[str, str]:
        return {"solver.actor_learning_rate": "where no actor follows a critic"}

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.routes import planning

        if problem.route.solver == "exact":
            fit = planning.judge(problem, problem.table.behavior)
        else:
            from offline_rl.training.loop import train

            fit = planning.valued_afresh(problem, train(self.objective(problem)))
        return replace(fit, reports_ratios=False, seeks_reward=False)

    def objective(self, problem: Problem) -> Objective:
        from torch import Tensor

        from offline_rl.models.batches import Batch
        from offline_rl.training.control import ActorObjective

        class BcObjective(ActorObjective):
            """The policy maximises the likelihood of the logged actions."""

            def losses(self, batch: Batch) -> dict[str, Tensor]:
                return {"cloning": self.cloning_loss(batch, batch.weight)}

            def report(self, batch: Batch) -> dict[str, Tensor]:
                return {"log_likelihood": -self.cloning_loss(batch, batch.weight)}

        return BcObjective(problem)
