"""A policy has fitted the luck of the log that it learned from, so any estimate on that log flatters it."""

import math
from dataclasses import replace

from offline_rl.assessment.evaluation import Evaluation
from offline_rl.assessment.verdict import VERDICTS, with_data_warnings
from offline_rl.errors import Warning
from offline_rl.policies.lineage import Lineage, question


def unflattered(evaluation: Evaluation, known: Lineage) -> Evaluation:
    """With the value that the policy's own run found on other episodes, or else with no interval.

    The scores stay, so that differences from other policies are still paired.
    """
    problem, value, estimate = evaluation.problem, known.value, evaluation.estimate
    name, asked = problem.target.policy.name, question(problem.data, problem.gamma)
    if not (value and value["interval"] and evaluation.verdict and known.question == asked):
        advice = "Value it on a later log, or learn it with valuation.enabled and this gamma and horizon"
        if value and known.question == asked:
            advice = "Go by the policy_value of the run that learned it, or value it on a later log"
        message = f"Policy {name} learned from this log, whose luck flatters it. {advice}."
        refused = with_data_warnings(evaluation, [Warning("flattered", message)])
        return replace(refused, estimate=replace(estimate, scores=None), in_sample=True)
    low, high = value["interval"]
    reach = max(value["estimate"] - low, high - value["estimate"])
    further = math.sqrt(max(reach**2 - estimate.half_width**2, 0))
    code = max(evaluation.verdict["code"], value["verdict"], key=list(VERDICTS).index)
    note = (
        f"Policy {name} learned from this log, so its estimate is the one that its own run made on episodes "
        "that it had not seen. That run's result also has its further outcomes and subgroups."
    )
    return replace(
        evaluation,
        fit=replace(evaluation.fit, read_outs={}),
        estimate=replace(estimate, value=value["estimate"], bias=math.hypot(estimate.bias, further)),
        method=f"{value['method']}, {value['basis'].replace('_', '-')}",
        verdict={"code": code, "message": VERDICTS[code]},
        warnings=[
            *{w.code: w for w in (*evaluation.warnings, *(Warning(**w) for w in value["warnings"]))}.values()
        ],
        notes=[*evaluation.notes, note],
        estimators=[],
        in_sample=True,
    )
