"""Fits a learner within any budget, and values its policy on episodes that it never saw."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from offline_rl import budgets
from offline_rl.assessment import valuation
from offline_rl.assessment.evaluation import Evaluation, Evidence, assess, method_name
from offline_rl.assessment.valuation import Valuation
from offline_rl.config.method import Learner
from offline_rl.data.blocks import Fold, cross_fitting, dealt
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError
from offline_rl.estimate import Estimate
from offline_rl.estimators.auto import DUALDICE, Auto, is_deterministic
from offline_rl.evaluating import on_fold
from offline_rl.fitting import fit
from offline_rl.models.cover.support import cover_of
from offline_rl.problem import Fit, Problem

log = logging.getLogger(__name__)
EMPIRICAL_MDP = "empirical MDP (table)"


def learn(
    problem: Problem, held_out: Transitions | None
) -> tuple[Evaluation, Valuation | None, float | None]:
    """What the run reports, the policy's unflattered value, and any estimate that is the learner's own."""
    fitted = budgets.fit_within_budget(problem)
    for each in (each for each in fitted.spending if not each.met):
        raise InputError(
            f"No policy was found within budget.{each.outcome}={each.limit:g}. "
            f"The least that {problem.spec.algorithm.name} can spend on this log is {each.cost:.4g}."
        )
    predicted = fitted.measures.get("own_estimate", fitted.estimate if fitted.has_estimate else None)
    if problem.data.picture:
        warnings, estimate = [*fitted.warnings, valuation.ON_PICTURES], Estimate(fitted.estimate)
        own = Evaluation(
            problem, fitted, estimate, None, method_name(problem), fitted.measures, warnings, [*fitted.notes]
        )
        return own, None, predicted
    own = _own_opinion(fitted.made_by or problem, fitted)
    if held_out is not None:
        fresh = _valued(problem, "holdout", [(fitted, Fold(problem.data, held_out))])
        return valuation.on_held_out(own, fresh.parts[0]), fresh, predicted
    value = _value_policy(problem, fitted) if problem.spec.valuation.enabled else None
    return valuation.with_optimism(own, value), value, predicted


def _own_opinion(problem: Problem, fitted: Fit) -> Evaluation:
    """DualDICE lends an estimate to a learner that has none."""
    judged, lent = problem.aside(problem.data, fitted.policy, DUALDICE), not fitted.has_estimate
    if lent:
        judged = replace(
            judged, spec=judged.spec.changed("interval", enabled=False).changed("sensitivity", enabled=False)
        )
        plain = fit(judged)
        fitted = replace(
            fitted,
            estimate=plain.estimate,
            read_outs={"dual": plain.estimate},
            ratios=None if problem.tags.imitates else plain.ratios,
            inner_ratios=plain.ratios,
            measures=plain.measures | fitted.measures,
            warnings=fitted.warnings + plain.warnings,
        )
    if problem.tags.lower_bound:
        fitted = replace(fitted, measures=fitted.measures | {"predicted_bound": fitted.estimate})
    covered = lent or (fitted.any_ratios is not None and not problem.data.finite)
    own = assess(
        Evidence(problem, fitted, Estimate(fitted.estimate), cover_of(judged, fitted) if covered else None)
    )
    if "own_estimate" in fitted.measures and problem.route.model == "table":
        own = replace(own, method=EMPIRICAL_MDP)
    return replace(own, method=method_name(judged) if lent else own.method, gaps=())


def _value_policy(problem: Problem, fitted: Fit) -> Valuation | None:
    """None if the log is too small."""
    data, method = problem.data, problem.spec.algorithm
    assert isinstance(method, Learner)
    if problem.tags.imitates or is_deterministic(problem):
        basis = "imitation" if problem.tags.imitates else "deterministic"
        return _valued(problem, basis, [(fitted, Fold(data, data))])
    folds = max(problem.spec.valuation.folds, method.fewest_folds(problem))
    if not (splits := cross_fitting(data, folds, problem.seed)):
        return None
    if method.chooses_among_others:
        log.info("Valuing the choice on %d folds.", folds)
    fits = [(budgets.fit_within_budget(problem.aside(fold.training, None)), fold) for fold in splits]
    found = _valued(problem, "cross_fitted", fits)
    if not (regrets := fitted.regrets) or not fitted.policy:
        return found
    lost = [
        max(regrets.of(part.problem.target.policy) - regrets.of(fitted.policy), 0.0) for part in found.parts
    ]
    return found._replace(shortfall=float(np.mean(lost)))


def _valued(problem: Problem, basis: str, fits: Sequence[tuple[Fit, Fold]]) -> Valuation:
    parts = [on_fold(problem, own.policy, fold) for own, fold in fits]
    full = [on_fold(problem, own.undistilled, fold) for own, fold in fits if own.undistilled]
    return Valuation(basis, parts, full)


def split(data: Transitions, holdout: float, seed: int) -> tuple[Transitions, Transitions | None]:
    if not holdout:
        return data, None
    places = dealt(data, [seed, 13])
    units, what = int(places.max()) + 1, "episodes" if data.clusters is None else "clusters"
    if not 0 < (count := round(holdout * units)) < units:
        raise InputError(
            f"dataset.holdout={holdout} of {units} {what} leaves none to "
            f"{'learn from' if count else 'evaluate on'}."
        )
    held = places < count
    return data.select(~held), data.select(held)


def budget_rows(problem: Problem, fitted: Fit, gain: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """The first budget also has the gains of policies that spend more and less.

    The log that they learned from flatters them all, so it only gives their distances from ``gain``.
    """
    rows = [
        {"outcome": each.outcome, "limit": each.limit, "cost": each.cost, "multiplier": each.multiplier}
        for each in fitted.spending
    ]
    if not (rows and gain and problem.spec.valuation.enabled):
        return rows

    def flattered(found: Fit) -> float:
        return fit(problem.aside(problem.data, found.policy, Auto())).estimate

    own = replace(fitted.made_by or problem, observer=problem.observer.aside())
    level = flattered(fitted) - gain["estimate"]
    rows[0]["frontier"] = [
        {"cost": point.cost, "gain": flattered(point.fit) - level, "multiplier": point.multiplier}
        for point in budgets.frontier(own, fitted.spending[0])
    ]
    return rows
