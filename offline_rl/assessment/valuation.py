"""What a learned policy is worth, by ``auto`` on episodes whose luck the learner could not have picked up."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from offline_rl.assessment import cautions
from offline_rl.assessment.diagnostics import value_scale
from offline_rl.assessment.evaluation import Evaluation
from offline_rl.assessment.verdict import VERDICTS, evaluate_with_verdict
from offline_rl.data.transitions import Transitions
from offline_rl.estimators.auto import Auto, is_deterministic
from offline_rl.methods.fit import fit
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.uncertainty import Uncertainty
from offline_rl.policies.base import Policy

FEWEST_EPISODES = 2
"""In each fold."""

BASES = {
    "cross_fitted": (
        "The policy's value is cross-fitted: the learner ran again without each of {folds} shares of the "
        "episodes, and each policy was valued on the share that it never saw. Having seen less, they tend "
        "to be a little worse than the one that is saved."
    ),
    "imitation": "The policy was valued on the whole log, whose rewards the learner did not look at.",
    "deterministic": "The policy was valued on the whole log, whose steps hold no luck to flatter it.",
}
TOO_FEW = "The log has too few episodes to value the policy on some that the learner never saw."


def valued_on(problem: Problem, policy: Policy | None, data: Transitions) -> Evaluation:
    spec, observer = problem.spec.using(Auto()), problem.observer.aside()
    return evaluate_with_verdict(Problem.of(spec, data, policy, observer, shared=problem.shared))


def value_policy(problem: Problem, fitted: Fit) -> dict[str, Any] | None:
    """None if the log is too small."""
    data, folds = problem.data, problem.spec.valuation.folds
    if not fitted.seeks_reward or _is_deterministic(problem):
        whole = valued_on(problem, fitted.policy, data)
        return summarised([whole], "deterministic" if fitted.seeks_reward else "imitation")
    if data.episodes < FEWEST_EPISODES * folds:
        return None
    fold_of = np.random.default_rng([problem.seed, 13]).permutation(data.episodes) % folds
    # A user's callbacks and loggers are there to see the real run.
    quiet, parts = problem.spec.model_copy(update={"logger": {}, "callbacks": {}}), []
    named = {option: target.policy for option, target in problem.policies.items()}
    for fold in range(folds):
        again = fit(Problem.of(quiet, data.select(fold_of != fold), None, problem.observer.aside(), named))
        parts.append(valued_on(problem, again.policy, data.select(fold_of == fold)))
    return summarised(parts, "cross_fitted")


def summarised(parts: list[Evaluation], basis: str) -> dict[str, Any]:
    """The mean over disjoint parts of the log, with the worst of their verdicts."""
    estimate, spreads = float(np.mean([part.fit.estimate for part in parts])), [p.uncertainty for p in parts]
    code = max((part.verdict["code"] for part in parts if part.verdict), key=list(VERDICTS).index)
    warnings = {warning.code: warning for part in parts for warning in part.warnings}
    mean = _mean([each for each in spreads if each]) if all(spreads) else None
    narrow = mean and mean.half_width <= cautions.WIDE * value_scale(parts[0].problem, estimate)
    if narrow and code == "uncertain" and set(warnings) <= {"imprecise"}:
        code, warnings = "reliable", {}
    limits = min(part.limits[0] for part in parts), max(part.limits[1] for part in parts)
    return {
        "estimate": estimate,
        "interval": list(mean.around(estimate, limits)) if mean else None,
        "verdict": code,
        "warnings": [asdict(warning) for warning in warnings.values()],
        "method": " and ".join(dict.fromkeys(part.method for part in parts)),
        "basis": basis,
    }


def _mean(spreads: list[Uncertainty]) -> Uncertainty:
    """Sampling errors are independent, and an estimator's bias is not."""
    count = len(spreads)
    below, above = np.mean([each.rare for each in spreads], axis=0) / count
    return replace(
        Uncertainty(np.concatenate([each.deviations for each in spreads]) / count, rare=(below, above)),
        unseen_variance=sum(each.unseen_variance for each in spreads) / count**2,
        own_variance=sum(each.own_variance for each in spreads) / count,
    )


def _is_deterministic(problem: Problem) -> bool:
    data = problem.data
    if data.finite:
        pairs = data.obs * data.action_space.size + data.actions
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        outcomes = (data.rewards, np.where(data.terminated, -1, data.next_obs))
        return 2 * len(first) <= len(data) and all((each == each[first][pair]).all() for each in outcomes)
    return is_deterministic(problem)
