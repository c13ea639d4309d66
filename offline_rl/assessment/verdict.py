"""Weighs a panel of estimators into one verdict."""

from dataclasses import replace

from offline_rl.assessment import cautions
from offline_rl.assessment.diagnostics import value_scale
from offline_rl.assessment.evaluation import Evaluation, evaluate
from offline_rl.assessment.result import Caution
from offline_rl.methods.fit import fit
from offline_rl.methods.problem import Problem

UNANSWERABLE = ("unsupported", "diverged", "low_effective_sample")
VERDICTS = {
    "reliable": "The log covers this policy, and the estimators that suit it agree.",
    "uncertain": "The log says little about this policy: go by the interval, not the estimate.",
    "disagreement": "The estimators disagree, so this number is not vouched for.",
    "cannot_answer": "This log cannot say what the policy is worth, so this number is not vouched for.",
}


def evaluate_with_verdict(problem: Problem) -> Evaluation:
    """Only a fit that brings a panel gets a verdict."""
    fitted = fit(problem)
    if fitted.panel is None:
        return evaluate(problem, fitted)
    first, *rest = fitted.panel
    main = evaluate(*first)
    others = [evaluate(*other, reference=main.fit) for other in rest]
    warnings = list(main.warnings)
    dissenters = [_name(other) for other in others if _dissents(main, other)]
    if dissenters:
        message = (
            f"{' and '.join(dissenters)} disagree with {_name(main)} by more than their noise. Check "
            "the propensities, and that the states hold all that the logging policy acted on."
        )
        warnings.append(Caution("disagreement", message))
    if any(warning.code in UNANSWERABLE for warning in warnings):
        code = "cannot_answer"
    else:
        wide = main.measures.get("half_width", 0) > cautions.WIDE * value_scale(problem, main.fit.estimate)
        code = "disagreement" if dissenters else "uncertain" if warnings or wide else "reliable"
    placeholders = problem.data.placeholder_propensities
    return replace(
        main,
        uncertainty=None if code == "cannot_answer" else main.uncertainty,
        warnings=warnings,
        notes=main.notes + [cautions.PLACEHOLDERS] * placeholders,
        verdict={"code": code, "message": VERDICTS[code]},
        estimators=[
            {
                "name": _name(each),
                "estimate": each.fit.estimate,
                "interval": each.interval,
                "warnings": sorted({warning.code for warning in each.warnings}),
            }
            for each in (main, *others)
        ],
    )


def _dissents(main: Evaluation, other: Evaluation) -> bool:
    """An estimator with faults of its own has no vote."""
    if any(warning.code not in ("disagreement", "imprecise") for warning in other.warnings):
        return False
    noise = main.measures.get("half_width", 0.0) + other.measures.get("half_width", 0.0)
    material = cautions.MATERIAL * value_scale(main.problem, main.fit.estimate)
    margin = max(noise, material) if other.uncertainty else noise + material
    return abs(other.fit.estimate - main.fit.estimate) > margin


def _name(evaluation: Evaluation) -> str:
    spec = evaluation.problem.spec
    return spec.algorithm.name + ("" if spec.model.name == "auto" else f" ({spec.model.name})")
