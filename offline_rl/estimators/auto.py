"""Picks an estimator from the kind of log, and one check that fails in other ways.

| The log | Leads | Checks |
|---|---|---|
| labels, or plain vectors that repeat like them | ``dualdice`` | weights, if it has propensities |
| control with predictable steps | ``model_based`` | ``dualdice`` |
| one decision, random steps, or a lasting hidden cause | ``doubly_robust`` | ``importance_sampling`` |
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from offline_rl.config.keys import TRAINING_GROUPS
from offline_rl.config.method import Estimator, Panel, Route
from offline_rl.estimators.importance import DoublyRobust, ImportanceSampling, StateRatio
from offline_rl.estimators.lagrangian import Lagrangian
from offline_rl.estimators.model_based import ModelBased
from offline_rl.thresholds import FEW_ROWS, MOST_CHECKED_CELLS, MOST_MODEL_COLUMNS

if TYPE_CHECKING:
    from offline_rl.problem import Fit, Problem

DUALDICE = Lagrangian(name="dualdice", regularizer="dual", use_reward=False, positive=False)


class Auto(Estimator):
    def idle(self, route: Route) -> dict[str, str]:
        when = "with algorithm=auto, which chooses its own. Name an estimator, such as algorithm=dualdice"
        return dict.fromkeys(("model", "solver", *TRAINING_GROUPS), when)

    def panel(self, problem: Problem) -> Panel:
        from offline_rl.models.dynamics.predictability import has_predictable_steps
        from offline_rl.routes import has_mixed_columns, repeats_like_labels

        data, logged, complete = problem.data, problem.data.has_propensities, problem.data.complete
        plain = not (data.terminated.all() or has_mixed_columns(data))
        if not data.lasting_cause and (data.finite or (plain and repeats_like_labels(data))):
            weights = ImportanceSampling() if complete else StateRatio() if data.finite else None
            return Panel(DUALDICE, weights if logged else None)
        if not data.lasting_cause and has_predictable_steps(problem):
            columns = data.observation_space.size + data.action_space.size
            if len(data) < FEW_ROWS or columns > MOST_MODEL_COLUMNS:
                return Panel(DUALDICE)
            affordable = columns * len(data) <= MOST_CHECKED_CELLS
            return Panel(ModelBased(), DUALDICE if affordable else None, stand_in=DUALDICE)
        has_density = logged and problem.prepared.given_target and problem.target.likelihood is not None
        weighable = complete and (data.discrete_actions or has_density)
        return Panel(DoublyRobust(), ImportanceSampling(learned=not logged) if weighable else None)

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.fitting import fit_lead

        return fit_lead(problem, self.panel(problem))[1]


def is_control(problem: Problem) -> bool:
    """Whether a model of the log's steps judges policies, so that there is next to no luck to fit."""
    return isinstance(Auto().panel(problem).lead, ModelBased)


def is_doubly_robust(problem: Problem) -> bool:
    return isinstance(Auto().panel(problem).lead, DoublyRobust)


def is_deterministic(problem: Problem) -> bool:
    """Whether the log's transitions and rewards follow from their states and actions."""
    import numpy as np

    data = problem.data
    if data.pooled:  # Its copies would pass for repeats.
        return False
    if data.finite:
        _, first, pair = np.unique(data.cells, return_index=True, return_inverse=True)
        outcomes = (data.rewards, np.where(data.terminated, -1, data.next_obs))
        return 2 * len(first) <= len(data) and all((each == each[first][pair]).all() for each in outcomes)
    if not isinstance(lead := Auto().panel(problem).lead, ModelBased):
        return False
    from offline_rl.models.dynamics.objective import dynamics_for  # Lightning takes seconds to load.

    return dynamics_for(problem.using(lead), lead.members)[0].deterministic
