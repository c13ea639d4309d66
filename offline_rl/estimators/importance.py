"""The estimators that weight by propensities: importance sampling, doubly robust and the state ratio."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from offline_rl.config.method import EXACT, Estimator, Route, Routes, Tags
from offline_rl.estimators.minimax import Mql

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem

CROSS_FITTED = ("trees", "splines")


class ImportanceSampling(Estimator):
    """Σ γᵗ wₜ rₜ, where wₜ is the product of π/π_b (Precup, Sutton and Singh, 2000)."""

    pools_stages: ClassVar[bool] = False

    per_decision: bool = True
    weighted: bool = True
    learned: bool = False
    """Whether to learn the propensities of discrete actions, where the log has none."""

    def tags(self, route: Route) -> Tags:
        return Tags(stops_with_log=True, uses_propensities=not self.learned, needs_markov=False)

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.estimate import jackknife
        from offline_rl.models import weights
        from offline_rl.models.splines.logging_policy import action_ratios
        from offline_rl.problem import Fit

        data, learns = problem.data, self.learned and problem.data.discrete_actions
        ratios = action_ratios(problem) if learns else weights.action_weights(problem)

        def value(of: Problem) -> float:
            return float(weights.step_weights(of, self.per_decision, self.weighted, ratios) @ data.rewards)

        counted = weights.step_weights(problem, self.per_decision, self.weighted, ratios)
        # The target may survive to the cut-off far oftener than the logging policy did.
        usual = self.per_decision and self.weighted
        reached = (counted if usual else weights.step_weights(problem, True, True, ratios))[data.last_rows]
        cut_off = problem.gamma * float(reached @ ~data.terminated[data.last_rows])
        episodes = weights.effective_episodes(problem, counted)
        return Fit(
            float(counted @ data.rewards),
            measures={"truncated_share": cut_off, "effective_episodes": episodes},
            warnings=tuple(weights.warnings_of(problem, cut_off, episodes)),
            scores=jackknife(problem.blocks, lambda each: value(problem.reweighted(each)))
            if problem.wants_interval
            else None,
        )


class LogMean(Estimator):
    """The log's own mean return, whatever the target is: the baseline that COBS calls naive."""

    pools_stages: ClassVar[bool] = False

    def tags(self, route: Route) -> Tags:
        return Tags(stops_with_log=True, needs_markov=False)

    def fit(self, problem: Problem) -> Fit:
        import numpy as np

        from offline_rl.models.weights import step_weights
        from offline_rl.problem import Fit

        weights = step_weights(problem, True, False, np.ones(len(problem.data)))
        return Fit(float(weights @ problem.data.rewards))


class DoublyRobust(Estimator):
    """E[V(s₀)] + Σ w δ. Q covers what a truncated episode leaves out.

    On ``splines`` and ``trees`` it is cross-fitted, and w is the ratio of occupancies. Elsewhere w is the
    product of π/π_b along the episode (Jiang and Li, 2016), which needs logged propensities. Where a
    lasting cause is hidden, tables, splines and trees take that product to first order.
    """

    routes: ClassVar[Routes] = dict.fromkeys(("table", "neighbors", "features", *CROSS_FITTED), EXACT)
    pools_stages: ClassVar[bool] = False

    weighted: bool = True

    def idle(self, route: Route) -> dict[str, str]:
        return {"algorithm.weighted": f"with model={route.model}"} if route.model in CROSS_FITTED else {}

    def tags(self, route: Route) -> Tags:
        crossed = route.model in CROSS_FITTED
        return Tags(checks_itself=crossed, uses_propensities=not crossed, needs_markov=False)

    def fit(self, problem: Problem) -> Fit:
        if problem.route.model == "splines":
            from offline_rl.models.splines.evaluation import fit_splines

            return fit_splines(problem)
        if problem.route.model == "trees":
            from offline_rl.models.trees.evaluation import fit_trees

            return fit_trees(problem, corrected=True)
        if problem.route.model == "table" and problem.data.lasting_cause:
            from offline_rl.models.finite import to_first_order_on_table

            return to_first_order_on_table(problem)
        return self._by_products(problem)

    def _by_products(self, problem: Problem) -> Fit:
        from offline_rl.estimate import jackknife
        from offline_rl.models.weights import action_weights, effective_episodes, step_weights
        from offline_rl.problem import Fit

        ratios = action_weights(problem)  # Refuses a log without propensities before any fitting.
        plain = Mql().fit(problem)

        def correction(of: Problem) -> float:
            return float(step_weights(of, True, self.weighted, ratios) @ plain.errors)

        # A table is cheap to refit whole. Elsewhere δ stays fixed, which errs on the wide side.
        scores = None
        if plain.scores and not problem.data.finite:
            own = jackknife(problem.blocks, lambda weights: correction(problem.reweighted(weights)))
            scores = own and own + plain.scores
        episodes = effective_episodes(problem, step_weights(problem, True, self.weighted, ratios))
        return Fit(
            plain.estimate + correction(problem),
            {"primal": plain.estimate},
            measures=plain.measures | {"weighted_episodes": episodes},
            settings=plain.settings,
            warnings=plain.warnings,
            scores=scores,
            bias=plain.bias,
        )


class StateRatio(Estimator):
    """The flow equation over states, with π/π_b normalised within each state."""

    routes: ClassVar[Routes] = {"table": EXACT}

    def tags(self, route: Route) -> Tags:
        return Tags(uses_propensities=True)

    def fit(self, problem: Problem) -> Fit:
        import numpy as np

        from offline_rl.arrays import divide
        from offline_rl.data.empirical_mdp import Table
        from offline_rl.models.weights import action_weights
        from offline_rl.problem import Fit, dual_value

        data = problem.data
        # The small constant lets a state with none of the target's actions act like its logged ones.
        weights = action_weights(problem) + 1e-12
        scale = divide(np.bincount(data.obs, data.mass), np.bincount(data.obs, data.mass * weights))
        weights = weights * scale[data.obs]
        corrected = Table(replace(data, weights=data.weights * weights))
        model = corrected.evaluating(corrected.behavior, problem.gamma, problem.prepared.unseen_is_zero)
        ratios = model.per_row(model.chain.occupancy / model.mass) * weights
        value = dual_value(problem, ratios)
        return Fit(value, {"dual": value}, ratios)
