"""Policy gradients through a critic's game: the plain Lagrangian, and AlgaeDICE (Nachum et al., 2019)."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import NonNegativeInt

from offline_rl.config.method import (
    TABLE_OR_MLP,
    TRAINED,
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

TABLE_STARTS_CLONED = {"algorithm.cloning_steps": "with model=table, which starts as the log's policy"}


def _idle(route: Route) -> dict[str, str]:
    idle = {"solver.plain": "with discrete actions, whose game is plain"} if route.discrete_actions else {}
    return idle | TABLE_STARTS_CLONED if route.model == "table" else idle


class LagrangianPg(Learner):
    """max_π min_Q max_η L."""

    routes: ClassVar[Routes] = TRAINED
    reward_options: ClassVar[tuple[str, ...]] = ()
    has_plain_form: ClassVar[bool] = True

    cloning_steps: NonNegativeInt | None = None

    def idle(self, route: Route) -> dict[str, str]:
        return _idle(route)

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners.planning import train_policy

        return train_policy(self.objective(problem))

    def objective(self, problem: Problem) -> Objective:
        return _objective(problem, 0.0, True, self.cloning_steps)


class Algaedice(Learner):
    """max_π min_Q (1−γ) E[Q₀] + α E_D[f*(δ/α)], or with ``form=saddle`` the game that f* comes from."""

    routes: ClassVar[Routes] = TABLE_OR_MLP
    reward_options: ClassVar[tuple[str, ...]] = ("alpha",)
    has_plain_form: ClassVar[bool] = True

    divergence: DivergenceOption = DivergenceSpec.named("chi2")
    alpha: Positive | None = None
    form: Literal["fenchel", "saddle"] | None = None
    cloning_steps: NonNegativeInt | None = None

    def idle(self, route: Route) -> dict[str, str]:
        idle = _idle(route) | (
            {"solver.plain": "with algorithm.form=saddle"} if self.form == "saddle" else {}
        )
        return idle | {"algorithm.form": "with solver=exact"} if route.solver == "exact" else idle

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.learners.planning import fit_penalised

        return fit_penalised(problem, self.alpha, self.objective, sampled=self.form != "saddle")

    def objective(self, problem: Problem) -> Objective:
        from offline_rl.learners.planning import divergence_weight

        alpha = divergence_weight(problem, self.alpha)
        return _objective(problem, alpha, self.form == "saddle", self.cloning_steps)


def _objective(problem: Problem, alpha: float, with_ratio: bool, cloning_steps: int | None) -> Objective:
    from offline_rl.learners.actor_objectives import learning_model
    from offline_rl.learners.algaedice_objective import PolicyGradientObjective, is_helped
    from offline_rl.training.batches import Scale

    model, divergence = learning_model(problem), problem.divergence
    q = model.penalised_scale(divergence, alpha) if divergence else model.value_scale()
    ratio = Scale(1.0) if is_helped(problem, with_ratio) else model.ratio_scale()
    actor, critic = model.actor(), model.critic([q, ratio] if with_ratio else [q])
    return PolicyGradientObjective(problem, model, actor, critic, alpha, cloning_steps)
