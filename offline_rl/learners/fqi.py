"""Fitted Q iteration (Ernst et al., 2005), over the actions that are allowed and that the log supports."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from offline_rl.config.method import EXACT, Learner, Route, Routes
from offline_rl.errors import InvalidCombination

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem

SUPPORT = 0.1
"""The least chance under the logging policy, as a share of the uniform policy's."""
TAIL = 0.05
"""The least share of the logged continuous actions that lie further out."""


class Fqi(Learner):
    routes: ClassVar[Routes] = {"table": EXACT, "trees": EXACT, "splines": EXACT}

    support: Annotated[float, Field(ge=0, le=1)] | None = None
    depth: Annotated[int, Field(ge=1, le=4)] | None = None

    def check(self, route: Route) -> None:
        if not route.discrete_actions and (route.model != "splines" or self.depth):
            what = "algorithm.depth" if self.depth else f"model={route.model}"
            raise InvalidCombination(
                f"With {what}, algorithm={self.name} compares every action, so it needs discrete ones."
            )
        if not route.discrete_actions and self.support is not None and not 0 < self.support < 0.5:
            raise InvalidCombination("With continuous actions, algorithm.support must lie between 0 and 0.5.")
        if self.depth and route.model == "table":
            raise InvalidCombination(
                "algorithm.depth needs model=trees. A table's policy.csv is its own rule."
            )

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.models.splines import learning as splines
        from offline_rl.models.trees import learning as trees

        data, model = problem.data, problem.route.model
        usual = SUPPORT / data.action_space.size if data.discrete_actions else TAIL
        support = usual if self.support is None else self.support
        if model == "table":
            fit = _on_table(problem, support)
        else:
            fit = (trees if model == "trees" else splines).iterate_q(problem, support, self.depth)
        return replace(fit, settings=fit.settings | {"algorithm.support": support})


def _on_table(problem: Problem, support: float) -> Fit:
    """A table fits each round exactly, so the rounds end at the optimum over the supported pairs."""
    import numpy as np

    from offline_rl.models.finite import judge
    from offline_rl.objectives.process import Process

    table, whole = problem.table, problem.table.pessimistic(problem.gamma)[0]
    kept = np.flatnonzero(
        table.behavior >= np.minimum(whole.state_max(table.behavior)[whole.pair_state], support)
    )
    process = Process(whole.pair_state[kept], whole.transition[kept], whole.reward[kept], whole.start)
    policy = np.zeros(len(table.mass))
    policy[kept] = process.greedy(process.optimal_q(problem.gamma))
    return judge(problem, policy)
