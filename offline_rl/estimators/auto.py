"""The default estimator, and the panel of those that suit a log."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from offline_rl.core.errors import InputError
from offline_rl.estimators.fqe import Fqe
from offline_rl.estimators.importance import DoublyRobust, ImportanceSampling, StateRatio
from offline_rl.estimators.lagrangian import Lagrangian
from offline_rl.estimators.model_based import ModelBased
from offline_rl.spec.method import Estimator

if TYPE_CHECKING:
    from offline_rl.data.transitions import Transitions
    from offline_rl.methods.problem import Fit, Problem

DEFAULT_ESTIMATOR = Lagrangian(name="dualdice", regularizer="dual", use_reward=False, positive=False)
FEWEST_MODEL_ROWS, MOST_MODEL_COLUMNS = 500, 500
WIDE_COLUMNS, LONG_ROWS = 12, 50_000
"""Past both, ratios over many steps cost more than the model and are too rough to check it."""


class Auto(Estimator):
    def fit(self, problem: Problem) -> Fit:
        from offline_rl.methods.fit import fit

        data, panel, notes = problem.data, [], []
        default, one_step = problem.using(DEFAULT_ESTIMATOR), data.terminated.all()
        columns = data.observation_space.size + data.action_space.size
        if suits_a_model(data):
            model = replace(problem.using(ModelBased()), observer=problem.observer)
            try:
                panel.append((model, fit(model)))
            except InputError as error:  # The policy may be defined on logged states only.
                notes.append(f"model_based could not run: {error}")
        others: list[tuple[Problem, Fit | None]] = []
        if not panel or one_step or columns <= WIDE_COLUMNS or len(data) <= LONG_ROWS:
            ratios = fit(default)
            # Only a leak, which needs several steps, makes the model the safer of the two.
            panel.insert(0 if one_step else len(panel), (default, ratios))
            others += _built_on(default, ratios)
        if _has_weights(problem) and not data.starts_supplied:
            others.append((problem.using(ImportanceSampling()), None))
        first = panel[0][1]
        return replace(first, notes=(*first.notes, *notes), panel=[*panel, *others])


def suits_a_model(data: Transitions) -> bool:
    columns = data.observation_space.size + data.action_space.size
    return not data.finite and len(data) >= FEWEST_MODEL_ROWS and columns <= MOST_MODEL_COLUMNS


def is_deterministic(problem: Problem) -> bool:
    """Whether the panel's model, if it has one, finds that steps follow from their states and actions."""
    from offline_rl.routes.learned_dynamics import dynamics_for

    method = ModelBased()
    return (
        suits_a_model(problem.data) and dynamics_for(problem.using(method), method.members)[0].deterministic
    )


def _has_weights(problem: Problem) -> bool:
    data = problem.data
    usable = data.propensities is not None and not data.placeholder_propensities
    return usable and problem.target.likelihood is not None


def _built_on(default: Problem, fitted: Fit) -> Iterator[tuple[Problem, Fit | None]]:
    if default.data.finite:
        yield default.using(Fqe()), None
    if not _has_weights(default):
        return
    if default.data.finite:
        yield default.using(StateRatio()), None
    if not default.data.starts_supplied:
        robust = default.using(DoublyRobust())
        yield robust, DoublyRobust().correct(robust, fitted)
