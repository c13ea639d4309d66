"""The default estimator, and the others that suit a log as second opinions on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from offline_rl.estimators.fqe import Fqe
from offline_rl.estimators.importance import DoublyRobust, ImportanceSampling, StateRatio
from offline_rl.estimators.lagrangian import Lagrangian
from offline_rl.estimators.minimax import Mql
from offline_rl.spec.method import Estimator

if TYPE_CHECKING:
    from offline_rl.methods.problem import Fit, Problem

DEFAULT_ESTIMATOR = Lagrangian(name="dualdice", regularizer="dual", use_reward=False, positive=False)
NEIGHBOR_DIMENSIONS = 8
NEIGHBOR_ROWS = 300_000


class Auto(Estimator):
    def fit(self, problem: Problem) -> Fit:
        main = replace(problem.using(DEFAULT_ESTIMATOR), observer=problem.observer)
        fitted = DEFAULT_ESTIMATOR.fit(main)
        return replace(fitted, panel=[(main, fitted), *_second_opinions(main, fitted)])


def _second_opinions(main: Problem, fitted: Fit) -> Iterator[tuple[Problem, Fit | None]]:
    data = main.data
    if data.finite:
        yield main.using(Fqe()), None
    elif main.route.model == "neighbors":
        yield main.using(Mql(), "features"), None
    elif main.log.pairs(slice(1)).shape[1] <= NEIGHBOR_DIMENSIONS and len(data) <= NEIGHBOR_ROWS:
        # Its error is mostly bias, which its costly refits would not show.
        neighbors = main.using(DEFAULT_ESTIMATOR, "neighbors")
        yield replace(neighbors, spec=neighbors.spec.changed("interval", enabled=False, refits=None)), None
    if data.propensities is None or main.target.likelihood is None or data.placeholder_propensities:
        return
    if data.finite:
        yield main.using(StateRatio()), None
    if not data.starts_supplied:
        robust = main.using(DoublyRobust())
        yield robust, DoublyRobust().correct(robust, fitted)
        yield main.using(ImportanceSampling()), None
