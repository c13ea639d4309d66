"""A learner's policy: its own opinion of it, and a fresh one from held-out episodes."""

from dataclasses import replace

import numpy as np

from offline_rl.assessment import cautions, presumptions, support
from offline_rl.assessment.evaluation import DETERMINISM, Evaluation, evaluate
from offline_rl.assessment.result import Caution
from offline_rl.core.errors import InputError
from offline_rl.data.transitions import Transitions
from offline_rl.estimators.auto import DEFAULT_ESTIMATOR
from offline_rl.methods.fit import fit
from offline_rl.methods.problem import Fit, Problem
from offline_rl.policies.base import Policy

RARE_PAIR = 20
OPTIMISM = (
    "A learner's estimate of its own policy is optimistic, because the same episodes chose that "
    "policy. Set dataset.holdout=0.2 to evaluate it on episodes that it never saw."
)
CONSERVATISM = (
    "The estimate is the learner's own predicted value, which α lowers and fitting to the same episodes "
    "makes optimistic. Set dataset.holdout=0.2 to evaluate the policy on episodes that it never saw."
)


def split(data: Transitions, holdout: float, seed: int) -> tuple[Transitions, Transitions | None]:
    if not holdout:
        return data, None
    count = round(holdout * data.episodes)
    if not 0 < count < data.episodes:
        raise InputError(
            f"dataset.holdout={holdout} of {data.episodes} episodes leaves none to "
            f"{'learn from' if count else 'evaluate on'}."
        )
    held = np.random.default_rng([seed, 13]).permutation(data.episodes) < count
    return data.select(~held), data.select(held)


def learn(problem: Problem, held_out: Transitions | None) -> Evaluation:
    def valuing(policy: Policy | None, data: Transitions) -> Problem:
        return Problem.of(problem.spec.using(DEFAULT_ESTIMATOR), data, policy)

    fitted = fit(problem)
    judged = valuing(fitted.policy, problem.data)
    if not fitted.has_estimate:
        plain = fit(judged)
        values = {"estimate": plain.estimate, "read_outs": {"dual": plain.estimate}, "ratios": plain.ratios}
        fitted = replace(fitted, measures=plain.measures | fitted.measures, **values)  # type: ignore[arg-type]
    measures, notes = dict(fitted.measures), list(fitted.notes)
    if fitted.presumes_determinism:
        measures["unpredictable_share"] = presumptions.unpredictable_share(problem.data)
        notes.append(DETERMINISM)
    if fitted.ratios is not None and not problem.data.finite:
        measures["distant_share"] = support.distant_pairs(judged, fitted.ratios)[0]
    warnings = [*cautions.out_of_range(problem, fitted), *cautions.from_measures(problem, fitted, measures)]
    if held_out is None:
        if fitted.seeks_reward:
            notes.append(CONSERVATISM if fitted.lower_bound else OPTIMISM)
            warnings += _material_optimism(problem, fitted)
        return Evaluation(problem, fitted, None, measures, warnings, notes)
    fresh = evaluate(valuing(fitted.policy, held_out))
    estimates = {"training_estimate": fitted.estimate, "holdout_estimate": fresh.fit.estimate}
    notes.append(
        f"The estimate comes from {held_out.episodes:,} held-out episodes. The learner's own, "
        f"{fitted.estimate:.5g}, tends to be optimistic."
    )
    training_faults = [w for w in warnings if w.code in ("diverged", "not_converged")]
    return replace(
        fresh,
        problem=problem,
        # Per-transition arrays would cover only a part of the log, so none is kept.
        fit=replace(fitted, estimate=fresh.fit.estimate, read_outs=fresh.fit.read_outs, ratios=None, q=None),
        measures=measures | fresh.measures | estimates,
        warnings=fresh.warnings + training_faults,
        notes=notes + fresh.notes,
    )


def _material_optimism(problem: Problem, fitted: Fit) -> list[Caution]:
    """Choosing among actions that were each logged only a few times mostly picks up luck."""
    if problem.spec.model.name != "table" or fitted.ratios is None:
        return []
    occupancy = problem.data.mass * fitted.ratios
    rare = problem.table.counts[problem.table.row_pair] < RARE_PAIR
    return [Caution("optimistic", OPTIMISM)] if occupancy @ rare > 0.1 * occupancy.sum() else []
