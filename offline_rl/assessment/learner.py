"""A learner's policy: its own opinion of it, and a fresh one from held-out episodes."""

from dataclasses import replace

import numpy as np

from offline_rl.assessment import cautions, presumptions, support
from offline_rl.assessment.evaluation import DETERMINISM, Evaluation, evaluate
from offline_rl.assessment.result import Caution
from offline_rl.core.errors import InputError
from offline_rl.data.transitions import Transitions
from offline_rl.methods.fit import evaluating, fit
from offline_rl.methods.problem import Fit, Problem

RARE_PAIR = 20
OPTIMISM = (
    "A learner's estimate of its own policy is optimistic, because the same episodes chose that "
    "policy. Set dataset.holdout=0.2 to evaluate it on episodes that it never saw."
)
CONSERVATISM = (
    "The estimate is CQL's own predicted value, which α lowers and fitting to the same episodes "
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
    fitted, spec = fit(problem), problem.spec
    kind = spec.algorithm.objective
    measures, notes = dict(fitted.measures), []
    if spec.model.name == "mlp" and kind in ("algaedice", "optidice") and spec.algorithm.form != "saddle":
        measures["unpredictable_share"] = presumptions.unpredictable_share(problem.data)
        notes.append(DETERMINISM)
    if spec.model.name == "mlp" and fitted.ratios is not None and not problem.data.finite:
        judged = evaluating(problem, fitted.policy, problem.data)
        measures["distant_share"] = support.distant_pairs(judged, fitted.ratios)[0]
    warnings = [
        *cautions.out_of_range(problem, fitted),
        *cautions.from_measures(problem, fitted.estimate, measures),
    ]
    if held_out is None:
        if kind != "bc":
            notes.append(CONSERVATISM if kind == "cql" else OPTIMISM)
            warnings += _material_optimism(problem, fitted)
        return Evaluation(problem, fitted, None, measures, warnings, notes)

    fresh = evaluate(evaluating(problem, fitted.policy, held_out))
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
