"""Makes the further fits by which an estimate is judged, so that assessment has none to make."""

from dataclasses import replace

from offline_rl.arrays import Array
from offline_rl.assessment.evaluation import Evidence
from offline_rl.errors import InputError
from offline_rl.estimate import Estimate
from offline_rl.estimators.auto import DUALDICE
from offline_rl.fitting import estimate_of, fit
from offline_rl.models.cover import leak
from offline_rl.models.cover.support import cover_of
from offline_rl.models.finite import held_out_residuals, table_logging_value
from offline_rl.models.splines.evaluation import logging_value
from offline_rl.models.splines.logging_policy import propensities
from offline_rl.problem import Fit, Problem


def evidence_for(problem: Problem, fitted: Fit) -> Evidence:
    reference, notes, strayed = _second_opinion(problem), [], None
    guide = reference or fitted
    if not fitted.visits and leak.may_leak(problem) and (strayed := leak.strayed_share(problem)) is None:
        notes.append(leak.UNCHECKED)
    if problem.data.finite and not problem.tags.checks_itself:
        fitted = replace(fitted, measures=held_out_residuals(problem) | fitted.measures)
    return Evidence(
        problem,
        replace(fitted, notes=(*fitted.notes, *notes)),
        estimate_of(problem, fitted),
        cover_of(problem, guide),
        fitted.logged or logged_value(problem),
        reference,
        strayed,
        _propensities(problem, fitted),
    )


def evidence_for_check(problem: Problem, lead: Evidence) -> Evidence:
    """Where the target goes is judged once, by the lead."""
    fitted = fit(problem)
    chances = _propensities(problem, fitted)
    return Evidence(problem, fitted, estimate_of(problem, fitted), lead.cover, propensities=chances)


def _propensities(problem: Problem, fitted: Fit) -> Array | None:
    """A sensitivity analysis on vectors needs them beside the fit's errors."""
    wanted = problem.spec.sensitivity.enabled and problem.data.discrete_actions and not problem.data.finite
    return propensities(problem) if wanted and fitted.errors is not None else None


def logged_value(problem: Problem) -> Estimate | None:
    """The logging policy's. None where γ = 1 leaves it undefined, and on pictures."""
    try:
        if problem.data.finite:
            return problem.cache.once(("logged table", *problem.key), lambda: table_logging_value(problem))
        return None if problem.data.picture else logging_value(problem, by_ratio=False)
    except InputError:
        return None


def _second_opinion(problem: Problem) -> Fit | None:
    """DualDICE's fit, unless the problem is that or needs none."""
    if problem.tags.checks_itself or problem.data.lasting_cause:
        return None
    other, spec = problem.using(DUALDICE), problem.spec
    same = (spec.algorithm.name, spec.model, spec.solver.name) == (DUALDICE.name, other.spec.model, "exact")
    return None if same else fit(replace(other, spec=other.spec.changed("interval", enabled=False)))
