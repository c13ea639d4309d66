"""The warnings that hold for any method, each with what to do. A model raises those of its own solver."""

import math
from collections.abc import Iterator

import numpy as np

from offline_rl import thresholds
from offline_rl.arrays import Array
from offline_rl.data.allowed import FORBIDDEN
from offline_rl.data.spaces import Labels
from offline_rl.errors import MORE_DATA, Warning
from offline_rl.estimate import Estimate
from offline_rl.problem import Cover, Fit, Problem, Visits

PLACEHOLDERS = (
    "Every propensity is 1 though the logged actions vary, so they are placeholders. "
    "Supply the real ones, or use algorithm=auto, which needs none."
)


def variation(ratios: Array, mass: Array) -> float:
    """The ratios' standard deviation over their mean."""
    mean = mass @ ratios
    return float(np.sqrt(mass @ (ratios - mean) ** 2) / max(abs(mean), 1e-150))


def effective_rows(ratios: Array, mass: Array) -> float:
    return len(mass) / (1 + variation(ratios, mass) ** 2)


def out_of_range(problem: Problem, fitted: Fit) -> Iterator[Warning]:
    (low, high), value = problem.data.value_range(problem.gamma), fitted.estimate
    slack = thresholds.DISSENT * max((abs(x) for x in (low, high) if math.isfinite(x)), default=0.0) + 1e-9
    if problem.tags.lower_bound and not problem.spec.learns:
        low = -math.inf
    if problem.tags.stops_with_log:
        low, high = min(low, 0.0), max(high, 0.0)
    beyond = f"{value:.5g} is beyond what the logged rewards allow, {low:.5g} to {high:.5g}"
    if fitted.visits and fitted.visits.outrun_rewards and (value < low or value > high):
        reason = "It rests on rewards that the model expects in states that the log lacks."
        yield Warning("out_of_range", f"The value {beyond}. {reason}")
    elif not low - slack <= value <= high + slack or not math.isfinite(value):
        advice = "Try an exact solver, a lower solver.learning_rate or, for CQL, another algorithm.alpha."
        yield Warning("diverged", f"The fit diverged: its value {beyond}. {advice}")
    elif not math.isclose(value, min(max(value, low), high), rel_tol=1e-4, abs_tol=1e-9):
        yield Warning("out_of_range", f"The value {beyond}. Read it as the nearer limit.")


def forbidden_actions(problem: Problem) -> Iterator[Warning]:
    chances, actions = problem.target.forbidden, problem.data.action_space
    if chances.sum() > 1e-9 and isinstance(actions, Labels):
        names = ", ".join(map(str, actions.raw(np.flatnonzero(chances > 0))[:6]))
        yield Warning(
            FORBIDDEN,
            f"The target takes an action that is not allowed ({names}) in {100 * chances.sum():.3g}% of the "
            "logged rows. It is valued with that chance moved to its allowed actions, or else to all alike.",
        )


def of_cover(
    problem: Problem, cover: Cover | None, visits: Visits | None, strayed: float | None
) -> Iterator[Warning]:
    """A real-valued action's effect carries over to its neighbours', and a label's does not."""
    if cover is None:
        return
    furthest = thresholds.DISTANT_FOR_MODELS if visits and visits.deterministic else thresholds.OFF_LOG_SHARE
    most = thresholds.UNCOVERED_FOR_MODELS if visits and visits.exact else thresholds.OFF_LOG_SHARE
    lacking = (
        (cover.unseen, thresholds.UNSEEN_SHARE, "on unseen state-action pairs, whose value is a guess"),
        (cover.distant, furthest, "far from every logged pair, so its value is extrapolated"),
        (
            cover.uncovered,
            thresholds.UNSEEN_SHARE if problem.data.discrete_actions else most,
            "on actions that the logging policy all but never took in such states, so their value is a guess",
        ),
    )
    for share, limit, where in lacking:
        if share and share > limit:
            message = f"The log does not support the target: {share:.1%} of its occupancy is {where}."
            yield Warning("unsupported", f"{message} {MORE_DATA}")
            return
    if strayed and strayed > thresholds.STRAYED_SHARE:
        yield Warning(
            "leak",
            f"In rough dynamics, the target spends {strayed:.0%} of its time where the log is thin. "
            "Smoothing there biases this estimate towards the log's. Use algorithm=auto or model_based.",
        )


def of_weights(problem: Problem, fitted: Fit, reference: Fit | None) -> Iterator[Warning]:
    data, ratios = problem.data, fitted.any_ratios
    if problem.tags.uses_propensities and data.placeholder_propensities:
        yield Warning("placeholder_propensities", PLACEHOLDERS)
    if problem.tags.uses_propensities and data.episodes < 2:
        yield Warning("low_effective_sample", "The log is one episode. Use algorithm=auto.")
    if ratios is None or problem.spec.learns:
        return
    if (rows := effective_rows(ratios, data.mass)) < min(thresholds.FEWEST_EFFECTIVE, len(data) / 4):
        message = f"The estimate rests on the equivalent of {rows:.1f} transitions. {MORE_DATA}"
        yield Warning("low_effective_sample", message)
    expected = variation(reference.ratios, data.mass) if reference and reference.ratios is not None else 0.0
    if expected > thresholds.COLLAPSED and variation(ratios, data.mass) < min(
        thresholds.COLLAPSED, expected / 4
    ):
        yield Warning(
            "collapsed",
            "The ratios have collapsed to nearly one value, though the target is far from the logging "
            "policy, so the estimate is just the log's average. Raise solver.steps, or use solver=exact.",
        )


def of_lasting_cause(problem: Problem) -> Iterator[Warning]:
    if problem.data.lasting_cause and problem.tags.needs_markov and not problem.spec.learns:
        yield Warning(
            "not_markov",
            "Something unlogged lasts through the episodes, which biases this estimator. Use algorithm=auto.",
        )


def of_precision(problem: Problem, estimate: Estimate) -> Iterator[Warning]:
    """A table's interval can be taken at its word, so there it must say nothing at all to warn."""
    widest = 1.0 if problem.route.model == "table" else thresholds.WIDE
    if estimate.half_width > widest * problem.value_scale(estimate.value):
        yield Warning("imprecise", f"The estimate is known only to ±{estimate.half_width:.3g}. {MORE_DATA}")


def of_second_opinion(problem: Problem, fitted: Fit, reference: Fit | None) -> Iterator[Warning]:
    """An iterative solver on a table has been held against the exact solution already."""
    if reference is None or (problem.route.model == "table" and problem.route.solver != "exact"):
        return
    difference = fitted.estimate - reference.estimate
    if problem.tags.lower_bound:  # It may lie anywhere below.
        difference = max(difference, 0)
    if abs(difference) > thresholds.MATERIAL * problem.value_scale(reference.estimate):
        yield Warning(
            "disagreement",
            f"DualDICE gives {reference.estimate:.5g} on this log, so one of the two is off or has "
            "not converged. Run algorithm=auto for a verdict.",
        )
