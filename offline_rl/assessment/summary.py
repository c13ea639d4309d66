"""From evaluations to the ``Result``, with any true values beside them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_rl.assessment import ranking
from offline_rl.assessment.evaluation import Evaluation
from offline_rl.assessment.result import Result
from offline_rl.data.dataset import Dataset
from offline_rl.data.transitions import Transitions

VERDICTS = {
    "reliable": "this estimate is reliable",
    "uncertain": "this estimate is uncertain",
    "disagreement": "there is disagreement among the estimators, so it is not vouched for",
}
SHARED_SOLVE = (
    "The estimate is that of a solve ({}) that other objectives on this model can share, so their agreement "
    "is no evidence. On vectors, model=mlp solver.last_layer=false gives each objective's own answer."
)
SHORTER_EPISODES = (
    "Most logged episodes were cut off before the {:,} steps that a return covers, so log_return is not "
    "comparable with it."
)


def sentence(result: Result, policy: str, data: Transitions, gamma: float) -> str:
    span = f"At a discount of {gamma:g}" if gamma < 1 else "Over a whole episode"
    if data.terminated.all():
        span = "For one decision"
    elif data.stages:
        span = f"Over {data.stages:,} decisions" + f" at a discount of {gamma:g}" * (gamma < 1)
    code = (result.policy_value or {}).get("verdict") or (result.verdict or {}).get("code")
    count = len(result.warnings)
    if code == "cannot_answer":
        return f"{span}, this log cannot answer what {policy} is worth. The warnings say why."
    verdict = VERDICTS[code] if code else f"the estimate has {count or 'no'} warning{'s' * (count != 1)}"
    if result.gain is None:
        if result.policy and not result.policy_value:
            return f"{span}, {policy} has not been valued on episodes that it did not learn from."
        return f"{span}, {policy} is worth {result.estimate:.4g}, and {verdict}."
    gain, interval = result.gain["estimate"], result.gain["interval"]
    within = " (95% interval {:+.3g} to {:+.3g})".format(*interval) if interval else ""
    unclear = ", which may be no change" * bool(interval and interval[0] <= 0 <= interval[1])
    return (
        f"{span}, {policy} has a gain of {gain:+.3g} over the logging policy{within}{unclear}, and {verdict}."
    )


def result_of(evaluation: Evaluation, dataset: Dataset) -> Result:
    fitted, problem, value = evaluation.fit, evaluation.problem, float(evaluation.estimate.value)
    route = {"model": problem.route.model, "solver": problem.route.solver}
    notes = [*dataset.notes, *problem.spec.notes, *evaluation.notes]
    if fitted.solve and not evaluation.verdict and not problem.spec.learns:
        notes.append(SHARED_SOLVE.format(fitted.solve))
    ratios = evaluation.check.fit.ratios if fitted.ratios is None and evaluation.check else fitted.ratios
    return Result(
        estimate=value,
        estimate_per_step=(1 - problem.gamma) * value if problem.gamma < 1 else None,
        episodes=dataset.transitions.episodes,
        transitions=dataset.counts[0],
        behavior_value=evaluation.logged.value if evaluation.logged else None,
        interval=evaluation.interval,
        warnings=evaluation.warnings,
        read_outs=fitted.read_outs,
        metrics={name: float(number) for name, number in evaluation.measures.items()},
        settings={group: name for group, name in route.items() if name != "auto"} | fitted.settings,
        notes=notes,
        gaps=list(evaluation.gaps),
        verdict=evaluation.verdict,
        estimators=evaluation.estimators,
        ratios=None if problem.data.pooled else ratios,
        q=None if problem.data.pooled else fitted.q,
        policy=fitted.policy,
        method=evaluation.method,
        corrections=list(dataset.corrections),
        account=dataset.accounted.to_json(),
    )


def candidate(name: str, evaluation: Evaluation, truth: float | None) -> ranking.Candidate:
    codes = sorted({warning.code for warning in evaluation.warnings})
    verdict = evaluation.verdict["code"] if evaluation.verdict else None
    return ranking.Candidate(
        name, evaluation.estimate, truth, evaluation.limits, codes, verdict, evaluation.method
    )


def with_ranking(
    result: Result, candidates: Sequence[ranking.Candidate], selection: ranking.Selection, best: Evaluation
) -> Result:
    logged = best.logged
    truths, metrics = [each.true_value for each in candidates if each.true_value is not None], result.metrics
    if len(truths) == len(candidates):
        metrics = metrics | ranking.selection_metrics([each.estimate.value for each in candidates], truths)
    return replace(
        result,
        ranking=ranking.rank(
            candidates, ranking.Candidate(ranking.LOGGING_POLICY, logged) if logged else None
        ),
        selection=selection._asdict() | {"headline": selection.headline.name},
        metrics=metrics,
        notes=[*result.notes, selection.message],
    )


def with_log_return(result: Result, dataset: Dataset, limit: int | None) -> Result:
    """Over no more steps than the ``limit`` of the returns beside it."""
    data, mean, notes = dataset.transitions, float(dataset.returns.mean()), result.notes
    if limit and not data.pooled:
        if data.longest > limit:
            mean = float(data.rewards[data.steps < limit].sum() / data.episodes)
        if _cut_short(data, limit) > 0.5:
            notes = [*notes, SHORTER_EPISODES.format(limit)]
    return replace(result, metrics=result.metrics | {"log_return": mean}, notes=notes)


def _cut_short(data: Transitions, limit: int) -> float:
    """The share of episodes truncated earlier. A last row may have been dropped for lack of a next state."""
    last = data.last_rows
    return float(np.mean(~data.terminated[last] & (data.steps[last] + 2 < limit)))
