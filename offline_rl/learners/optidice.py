"""OptiDICE (Lee et al., 2021): the best regularised occupancy first, and a policy from that."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from offline_rl.spec.method import TABLE_OR_MLP, Learner, Routes
from offline_rl.spec.values import DivergenceOption, DivergenceSpec, Positive

if TYPE_CHECKING:
    from offline_rl.methods.problem import Fit, Problem
    from offline_rl.training.objective import Objective


class Optidice(Learner):
    routes: ClassVar[Routes] = TABLE_OR_MLP
    reward_options: ClassVar[tuple[str, ...]] = ("alpha",)

    divergence: DivergenceOption = DivergenceSpec.named("chi2")
    alpha: Positive | None = None

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.routes import planning

        alpha = planning.divergence_weight(problem, self.alpha)
        if problem.route.solver == "exact":
            fit = planning.fit_regularized(problem, alpha)
        else:
            from offline_rl.training.loop import train

            fit = planning.valued_afresh(problem, train(self.objective(problem)), alpha)
        settings = fit.settings | {"algorithm.alpha": alpha}
        return replace(fit, settings=settings, presumes_determinism=problem.route.model == "mlp")

    def objective(self, problem: Problem) -> Objective:
        from torch import Tensor

        from offline_rl.models.batches import Batch
        from offline_rl.objectives.control import regularized_dual, regularized_ratio
        from offline_rl.objectives.values import Values
        from offline_rl.routes.planning import divergence_weight
        from offline_rl.training.control import DualityObjective

        assert problem.divergence is not None
        divergence, alpha = problem.divergence, divergence_weight(problem, self.alpha)

        class OptidiceObjective(DualityObjective):
            """V minimises the dual, and the policy clones the log under the ratio that V implies."""

            def __init__(self) -> None:
                super().__init__(problem)
                scale = self.model.penalised_scale(divergence, alpha)
                self.critic = self.model.critic([scale], of_actions=False)

            def solution(self, batch: Batch) -> tuple[Tensor, Values, Tensor]:
                queries = ((states, None) for states in (batch.states, batch.next_states, batch.starts))
                logged, following, starting = (v[0, :, 0] for v in self.critic(*queries))
                values = self.model.pack(
                    batch, logged, batch.expect(following), starting @ batch.start_weight
                )
                ratio = regularized_ratio(values.detach(), divergence, alpha)
                return regularized_dual(values, divergence, alpha), values, ratio

            def losses(self, batch: Batch) -> dict[str, Tensor]:
                dual, _, ratio = self.solution(batch)
                weights = batch.weight * ratio
                cloning = self.cloning_loss(batch, weights / weights.sum().clamp(min=1e-30))
                return {"dual": dual, "cloning": cloning}

        return OptidiceObjective()
