"""Holds an estimate against its check, and gives the verdict."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum

from offline_rl.assessment.evaluation import Evaluation
from offline_rl.assessment.warnings import PLACEHOLDERS
from offline_rl.errors import Warning
from offline_rl.estimate import Estimate
from offline_rl.problem import Problem
from offline_rl.thresholds import BEYOND_NOISE, DISSENT, MATERIAL, WIDE

UNANSWERABLE = (
    *("unsupported", "diverged", "low_effective_sample"),
    *("rows_do_not_chain", "flags_disagree", "not_markov", "confounded", "flattered"),
)
VERDICTS = {
    "reliable": "The log covers this policy, and nothing casts doubt on the estimate.",
    "uncertain": "The log leaves room for a sizeable error: go by the interval, not the estimate.",
    "disagreement": "The estimators disagree, so this number is not vouched for.",
    "cannot_answer": "This log cannot say what the policy is worth, so this number is not vouched for.",
}
ALWAYS_CHECKED = ("cover of the target", "enough effective rows")
NO_CHECK = "There was no independent check: no other estimator, with other ways to fail, could judge it."
MISREAD = "The input may not have been read as it was meant, which no interval allows for. See the warnings."


class Role(StrEnum):
    LEADS = "gives the estimate"
    AGREES = "agrees"
    DISAGREES = "disagrees"
    FAULTY = "no check: has faults of its own"
    VAGUE = "no check: too imprecise"


def with_verdict(lead: Evaluation, check: Evaluation | None) -> Evaluation:
    """A check widens the interval only if it disagrees, and then by their distance."""
    role, estimate, warnings = check and _role(lead, check), lead.estimate, list(lead.warnings)
    sentences = [f"The estimate is that of {lead.method}, which suits such a log."]
    if check and role is Role.DISAGREES:
        estimate = replace(estimate, bias=math.hypot(estimate.bias, estimate.value - check.estimate.value))
        advice = "Check the propensities, and" if check.problem.tags.uses_propensities else "Check"
        message = (
            f"{lead.method} differs from {check.method} by more than their noise. "
            f"{advice} that the states hold all that the logging policy acted on."
        )
        warnings.append(Warning("disagreement", message))
    else:
        sentences.append(f"It was checked by {check.method}." if check and role is Role.AGREES else NO_CHECK)

    if any(warning.code in UNANSWERABLE for warning in warnings):
        code = "cannot_answer"
    elif role is Role.DISAGREES:
        code = "disagreement"
    elif warnings or not is_precise(estimate, lead.problem):
        code = "uncertain"
    else:
        code = "reliable"
    measures = lead.measures
    if estimate.scores:
        measures = measures | {"half_width": estimate.half_width, "bias_bound": estimate.bias}
        if lead.fit.visits and code != "cannot_answer":
            sentences.append(
                f"Its sampling error is ±{estimate.scores.half_width:.3g}, and the model's bias may reach "
                f"±{estimate.bias:.3g}."
            )
    lead = replace(lead, estimate=estimate, warnings=warnings)
    rows = [(lead, Role.LEADS), *([(check, role)] if check and role else [])]
    return replace(
        lead,
        estimate=replace(estimate, scores=None) if code == "cannot_answer" else estimate,
        withheld=estimate,
        measures=measures,
        notes=[*lead.notes, PLACEHOLDERS] if lead.problem.data.placeholder_propensities else lead.notes,
        verdict={"code": code, "message": " ".join([VERDICTS[code], *sentences])},
        check=check,
        estimators=[
            {
                "name": each.method,
                "estimate": each.estimate.value,
                "interval": each.interval,
                "warnings": sorted({warning.code for warning in each.warnings}),
                "role": own.value,
            }
            for each, own in rows
        ],
    )


def is_precise(estimate: Estimate, problem: Problem) -> bool:
    """Whether the interval is narrow, and a material error is well beyond the sampling noise."""
    scale = problem.value_scale(estimate.value)
    sampling = estimate.scores.half_width if estimate.scores else 0.0
    return estimate.half_width <= WIDE * scale and BEYOND_NOISE * sampling <= MATERIAL * scale


def _role(lead: Evaluation, check: Evaluation) -> Role:
    if any(warning.code != "imprecise" for warning in check.warnings):
        return Role.FAULTY
    scale, difference = lead.problem.value_scale(lead.estimate.value), lead.estimate - check.estimate
    margin = (
        max(BEYOND_NOISE * difference.half_width, DISSENT * scale) if difference.scores else MATERIAL * scale
    )
    if abs(difference.value) > margin:
        return Role.DISAGREES
    return Role.VAGUE if check.estimate.half_width > WIDE * scale else Role.AGREES


def with_data_warnings(
    evaluation: Evaluation, doubts: Sequence[Warning], passed: Sequence[str] = ()
) -> Evaluation:
    """Every estimator shares the log's reading, so their agreement cannot dispel a doubt about it."""
    verdict, estimate = evaluation.verdict, evaluation.estimate
    if verdict and any(doubt.code in UNANSWERABLE for doubt in doubts):
        verdict = {"code": "cannot_answer", "message": VERDICTS["cannot_answer"]}
        estimate = replace(estimate, scores=None)
    elif verdict and doubts and verdict["code"] in ("reliable", "uncertain"):
        verdict = {"code": "uncertain", "message": MISREAD}
    elif verdict and verdict["code"] == "reliable":
        checks = [*ALWAYS_CHECKED, *passed]
        verdict = verdict | {
            "message": f"{verdict['message']} Checks passed: {'; '.join(checks)}.",
            "checks": checks,
        }
    return replace(evaluation, warnings=[*doubts, *evaluation.warnings], verdict=verdict, estimate=estimate)


def worst_verdict(parts: Sequence[Evaluation]) -> str | None:
    return max(
        (part.verdict["code"] for part in parts if part.verdict), key=list(VERDICTS).index, default=None
    )
