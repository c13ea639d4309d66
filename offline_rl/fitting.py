"""The one way in to every estimator and learner."""

from dataclasses import replace
from itertools import count

import numpy as np

from offline_rl.arrays import Array
from offline_rl.config.method import Panel
from offline_rl.errors import InputError
from offline_rl.estimate import Estimate, Scores, jackknife
from offline_rl.policies.base import Policy
from offline_rl.problem import Fit, Problem
from offline_rl.randomness import seeded
from offline_rl.reward_units import Units


def fit(problem: Problem) -> Fit:
    """Fit under the problem's seed, and refuse a result that nothing could be made of."""
    method = problem.spec.algorithm
    with seeded(problem.seed, problem.device):
        fitted = units.fit() if (units := Units.of(problem)) else method.fit(problem)
    whose = f"{type(method).__name__}.fit"
    if not isinstance(fitted, Fit):
        raise InputError(f"{whose} must return a Fit, and returned a {type(fitted).__name__}.")
    if problem.spec.learns and not isinstance(fitted.policy, Policy):
        raise InputError(f"{whose} gave no Policy. offline_rl.load_policy makes one of a function or table.")
    if not problem.spec.learns and not fitted.has_estimate:
        raise InputError(f"{whose} gave no estimate.")
    for name, values in (("ratios", fitted.ratios), ("q", fitted.q)):
        if values is not None and np.shape(values) != (len(problem.data),):
            raise InputError(f"{whose} gave {name} of shape {np.shape(values)}, not one for each transition.")
    if fitted.scores is None or isinstance(fitted.scores, Scores):
        return fitted
    data, terms = problem.data, np.asarray(fitted.scores, float)
    if terms.shape != (data.episodes,) or data.starts_supplied:
        raise InputError(f"{whose} gave scores of shape {terms.shape}, not one for each whole episode.")
    return replace(fitted, scores=Scores.of(data, problem.blocks, terms, np.zeros(len(data))))


def fit_lead(problem: Problem, panel: Panel) -> tuple[Problem, Fit]:
    """Or its stand-in, if the lead cannot run: a policy may be defined on logged states only."""
    lead = replace(problem.using(panel.lead), observer=problem.observer)
    try:
        return lead, fit(lead)
    except InputError as error:
        if panel.stand_in is None:
            raise
        fitted = fit(other := problem.using(panel.stand_in))
        return other, replace(fitted, notes=(f"{panel.lead.name} could not run: {error}", *fitted.notes))


def estimate_of(problem: Problem, fitted: Fit) -> Estimate:
    """With the fit's own scores, or else with those of fitting again without each block."""
    if problem.spec.interval.enabled is False or problem.blocks.count < 2:
        return Estimate(fitted.estimate)
    done = count(1)

    def refit(weights: Array) -> float:
        value = fit(problem.reweighted(weights)).estimate
        problem.observer.advance(next(done), len(weights))
        return value

    scores = fitted.scores or (jackknife(problem.blocks, refit) if problem.wants_interval else None)
    return Estimate(fitted.estimate, scores, fitted.bias)
