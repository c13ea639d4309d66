"""Planning in the empirical MDP, as a linear program in the occupancy."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

from offline_rl.config.method import Learner, Route, Routes
from offline_rl.errors import InvalidCombination
from offline_rl.thresholds import DISSENT

if TYPE_CHECKING:
    from offline_rl.arrays import Array
    from offline_rl.data.empirical_mdp import Table
    from offline_rl.objectives.process import Process
    from offline_rl.problem import Fit, Problem

FARSIGHTED = 0.9999


class ControlLp(Learner):
    routes: ClassVar[Routes] = {"table": ("exact", "mirror_prox")}

    criterion: Literal["discounted", "average"] = "discounted"

    def check(self, route: Route) -> None:
        if self.criterion == "average" and route.gamma == 1:
            raise InvalidCombination(
                "algorithm.criterion=average needs gamma below 1, as the unit of its estimate."
            )

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.models.convergence import unless_flow_holds
        from offline_rl.models.finite import judge
        from offline_rl.objectives.programs import solve_average_lp, solve_control_lp

        gamma, average, table = problem.gamma, self.criterion == "average", problem.table
        program = _restarting(table, gamma) if average else table.pessimistic(gamma)[0]
        measures, gap = {}, 0.0
        if problem.route.solver == "exact":
            occupancy = solve_average_lp(program) if average else solve_control_lp(program, gamma)
            elsewhere = program.greedy(program.optimal_q(FARSIGHTED if average else min(gamma, FARSIGHTED)))
            policy = program.normalise(occupancy * (occupancy > 1e-13), otherwise=elsewhere)
        else:
            occupancy, gap = _mirror_prox(problem, program, average)
            measures["relative_duality_gap"] = gap
            policy = program.normalise(occupancy)
        if average:
            measures["objective"] = float(occupancy @ program.reward)
        fit = judge(problem, policy)
        return replace(fit, measures=fit.measures | measures, warnings=unless_flow_holds(gap <= DISSENT))


def _restarting(table: Table, gamma: float) -> Process:
    """A long-run average needs a process that never ends, so ended episodes start again.

    So do those that leave the log, but they first forgo a horizon of the best reward for the worst.
    """
    from scipy.sparse import csr_array

    process, leaving = table.pessimistic(0.0)[0], table.process.transition[:, [table.elsewhere]].toarray()
    forgone = table.data.rewards.max() / (1 - gamma) - table.floor(gamma)
    process = replace(process, reward=process.reward - forgone * leaving[:, 0])
    stopping = 1 - process.transition.sum(axis=1)
    stopping[stopping < 1e-12] = 0
    restart = csr_array(stopping[:, None]) @ csr_array(process.start[None] / process.start.sum())
    return replace(process, transition=csr_array(process.transition + restart))


def _mirror_prox(problem: Problem, process: Process, average: bool) -> tuple[Array, float]:
    from scipy.sparse import csr_array

    from offline_rl.models.finite import judge, play_on_simplex
    from offline_rl.models.mirror_prox import SimplexGame

    gamma, pairs = problem.gamma, len(process.reward)
    matrix = csr_array((1 if average else gamma) * process.transition - process.membership)
    if average:
        game = SimplexGame(0.0 * process.start, process.reward, matrix)
    else:
        stopping = (1 - process.transition.sum(axis=1)).clip(0)
        game = SimplexGame.discounted((1 - gamma) * process.start, process.reward, matrix, stopping, gamma)

    def describe(_: Array, d: Array) -> dict[str, float]:
        estimate = judge(problem, process.normalise(d[:pairs])).estimate
        return {"estimate": estimate, "objective": float(d @ game.reward)}

    x, d, _ = play_on_simplex(problem, game, describe)
    return d[:pairs], game.gap(x, d) / problem.data.reward_scale
