"""``algorithm=auto``: the estimators that suit the log, cross-checked into one verdict."""

from collections.abc import Iterator
from dataclasses import replace

from offline_rl.assessment import cautions, presumptions
from offline_rl.assessment.diagnostics import value_scale
from offline_rl.assessment.evaluation import Evaluation, evaluate
from offline_rl.assessment.result import Caution
from offline_rl.methods import baselines
from offline_rl.methods.fit import variant
from offline_rl.methods.problem import Problem

NEIGHBOR_DIMENSIONS = 8
NEIGHBOR_ROWS = 300_000
UNANSWERABLE = ("unsupported", "diverged", "low_effective_sample")
VERDICTS = {
    "reliable": "The log covers this policy, and the estimators that suit it agree.",
    "uncertain": "The log says little about this policy: go by the interval, not the estimate.",
    "disagreement": "The estimators disagree, so this number is not vouched for.",
    "cannot_answer": "This log cannot say what the policy is worth, so this number is not vouched for.",
}


def evaluate_auto(problem: Problem) -> Evaluation:
    main = evaluate(replace(variant(problem, "dualdice"), observer=problem.observer))
    others = list(_second_opinions(main))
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
    placeholders = presumptions.has_placeholder_propensities(problem.data)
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


def _second_opinions(main: Evaluation) -> Iterator[Evaluation]:
    problem, data = main.problem, main.problem.data
    if data.finite:
        yield evaluate(variant(problem, "fqe"), reference=main.fit)
    elif problem.spec.model.name == "neighbors":
        yield evaluate(variant(problem, "mql", "features"), reference=main.fit)
    elif problem.log.pairs(slice(1)).shape[1] <= NEIGHBOR_DIMENSIONS and len(data) <= NEIGHBOR_ROWS:
        # Its error is mostly bias, which its costly refits would not show.
        neighbors = variant(problem, "dualdice", "neighbors")
        quick = neighbors.spec.changed("interval", enabled=False)
        yield evaluate(replace(neighbors, spec=quick), reference=main.fit)

    if (
        data.propensities is None
        or problem.target.likelihood is None
        or presumptions.has_placeholder_propensities(data)
    ):
        return
    if data.finite:
        yield evaluate(variant(problem, "state_ratio"), reference=main.fit)
    if not data.starts_supplied:
        robust = variant(problem, "doubly_robust")
        yield evaluate(robust, baselines.correct_doubly_robust(robust, main.fit), main.fit)
        yield evaluate(variant(problem, "importance_sampling"), reference=main.fit)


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
