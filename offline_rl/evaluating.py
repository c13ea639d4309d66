"""Values one policy on one log, with all the evidence for a verdict."""

from offline_rl.assessment.evaluation import Evaluation, assess
from offline_rl.assessment.verdict import with_verdict
from offline_rl.config.method import Estimator
from offline_rl.data.blocks import Fold
from offline_rl.data.transitions import Transitions
from offline_rl.estimators.auto import Auto, is_doubly_robust
from offline_rl.evidence import evidence_for, evidence_for_check
from offline_rl.fitting import fit, fit_lead
from offline_rl.policies.base import Policy
from offline_rl.problem import Problem


def evaluate(problem: Problem) -> Evaluation:
    """Only an estimator that has a panel gives a verdict."""
    method = problem.spec.algorithm
    if not (panel := isinstance(method, Estimator) and method.panel(problem)):
        return assess(evidence_for(problem, fit(problem)))
    evidence = evidence_for(*fit_lead(problem, panel))
    led = evidence.problem.spec.algorithm.name == panel.lead.name
    check = problem.using(panel.check) if panel.check and led else None
    return with_verdict(assess(evidence), assess(evidence_for_check(check, evidence)) if check else None)


def on_fold(problem: Problem, policy: Policy | None, fold: Fold) -> Evaluation:
    """Of a policy that never saw the fold.

    A doubly robust score corrects a Q that shares the policy's luck, so there Q and the weights may come from
    the whole log. Other methods would pass that luck on.
    """
    if fold.whole is not None:
        whole = problem.aside(fold.whole, None, Auto())
        by_episode = whole.blocks.of_episodes and not whole.blocks.fixed_starts and whole.wants_interval
        if by_episode and is_doubly_robust(whole):
            return by_auto(problem, policy, fold.whole).scored_on(fold.members)
    return by_auto(problem, policy, fold.held_out)


def by_auto(problem: Problem, policy: Policy | None, data: Transitions) -> Evaluation:
    """Of a policy that came of ``problem``, on any part of its log."""
    assert policy is not None
    key = "by auto", policy.digest if policy.digest_is_whole else policy, data.digest, problem.seed
    return problem.cache.once(key, lambda: evaluate(problem.aside(data, policy, Auto())))
