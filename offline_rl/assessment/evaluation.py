"""One estimator on one policy: its interval, its diagnostics and its warnings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from offline_rl.arrays import Array
from offline_rl.assessment import warnings
from offline_rl.config.targets import TARGET, path_of
from offline_rl.errors import Warning
from offline_rl.estimate import Estimate
from offline_rl.objectives.chain import per_step
from offline_rl.problem import Cover, Fit, Problem
from offline_rl.thresholds import ENOUGH_EVENTS

TOO_SMALL = "The log is too small to resample, so there is no interval."


def rare_event_margins(problem: Problem, ratios: Array) -> tuple[float, float]:
    """Below and above: the worst and the best reward, at the highest rate that the log could have missed."""
    data = problem.data
    occupancy = data.mass * np.nan_to_num(ratios, posinf=0).clip(0)
    rewards = data.rewards if data.recorded is None else np.nan_to_num(data.recorded)
    if not (shares := occupancy * data.fully_known).any():
        return 0.0, 0.0
    duration = 1.0 if data.terminated.all() else occupancy.sum() / per_step(problem.gamma)
    shares = shares / shares.sum()
    trials = 1 / float(shares @ shares)
    missed = 1 - 0.025 ** (1 / trials)
    order = np.argsort(rewards)
    usual, mean = rewards[order[np.cumsum(shares[order]).searchsorted(0.5)]], shares @ rewards
    low, high = data.reward_range
    sides = ((rewards < usual, mean - low), (rewards > usual, high - mean))
    below, above = (
        float(missed * duration * max(distance, 0)) if trials * (shares @ events) < ENOUGH_EVENTS else 0.0
        for events, distance in sides
    )
    return below, above


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that was fitted."""

    problem: Problem
    fit: Fit
    estimate: Estimate
    cover: Cover | None = None
    logged: Estimate | None = None
    """The logging policy's value."""
    reference: Fit | None = None
    """DualDICE's, as a second opinion."""
    strayed: float | None = None
    """The share of rough rollouts that is far from the log."""
    propensities: Array | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    problem: Problem
    fit: Fit
    estimate: Estimate
    logged: Estimate | None
    method: str
    measures: dict[str, float]
    warnings: list[Warning]
    notes: list[str]
    gaps: Sequence[dict[str, Any]] = ()
    propensities: Array | None = None
    verdict: dict[str, Any] | None = None
    estimators: list[dict[str, Any]] = field(default_factory=list)
    check: "Evaluation | None" = None
    withheld: Estimate | None = None
    """With its scores, even where the verdict declines to give an interval."""
    in_sample: bool = False
    """Whether the policy learned from this log's luck, so that nothing further may be estimated on it."""
    scored: Array | None = None
    """The episodes whose scores make the estimates, if the others only helped to fit Q and the weights."""

    def scored_on(self, episodes: Array) -> "Evaluation":
        whole, low, high = self.withheld or self.estimate, *self.limits
        if whole.scores is None:
            return replace(self, scored=episodes)
        shares = self.problem.data.start_mass
        own = whole.from_some(episodes, shares)
        own = replace(own, value=float(np.clip(own.value, low, high)))
        return replace(
            self,
            estimate=own if self.estimate.scores else replace(own, scores=None),
            withheld=own,
            logged=self.logged and self.logged.from_some(episodes, shares),
            scored=episodes,
        )

    @property
    def limits(self) -> tuple[float, float]:
        tags, visits = self.problem.tags, self.fit.visits
        if (
            (tags.lower_bound and not self.problem.spec.learns)
            or tags.stops_with_log
            or (visits and visits.outrun_rewards)
        ):
            return -np.inf, np.inf
        return self.problem.data.value_range(self.problem.gamma)

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.estimate.interval(self.limits)

    @property
    def gain(self) -> Estimate | None:
        return self.logged and self.estimate - self.logged


def method_name(problem: Problem, solve: str | None = None) -> str:
    spec = problem.spec
    model, own = str(spec.model.name), spec.model.regressor
    if own is not None and model == "trees":
        model = path_of(own[TARGET] if isinstance(own, dict) else own).rpartition(".")[2]
    return spec.algorithm.name + (
        "" if model == "auto" else f" ({model}: {solve})" if solve else f" ({model})"
    )


def assess(evidence: Evidence) -> Evaluation:
    problem, fitted, estimate, logged = evidence.problem, evidence.fit, evidence.estimate, evidence.logged
    data, ratios, notes = problem.data, (evidence.reference or fitted).any_ratios, list(fitted.notes)
    measures = fitted.measures | _diagnostics(evidence)
    if estimate.scores:
        if ratios is not None:
            estimate = replace(estimate, margins=rare_event_margins(problem, ratios))
        if logged:
            usual = np.full(len(data), per_step(problem.gamma) * data.horizon(problem.gamma))
            logged = replace(logged, margins=rare_event_margins(problem, usual))
        measures["half_width"] = estimate.half_width
        measures |= {"sampling_half_width": estimate.scores.half_width, "bias_bound": estimate.bias}  # type: ignore[union-attr]
    else:
        logged = logged and Estimate(logged.value)
        if problem.wants_interval and not problem.spec.learns:
            notes.append(TOO_SMALL)
    own = {warning.code for warning in fitted.warnings}
    found = [
        *warnings.out_of_range(problem, fitted),
        *warnings.of_cover(problem, evidence.cover, fitted.visits, evidence.strayed),
        *warnings.of_weights(problem, fitted, evidence.reference),
        *warnings.of_lasting_cause(problem),
        *warnings.of_precision(problem, estimate),
        *warnings.of_second_opinion(problem, fitted, evidence.reference),
    ]
    return Evaluation(
        problem,
        fitted,
        estimate,
        logged,
        method_name(problem, fitted.solve),
        measures,
        [*fitted.warnings, *(warning for warning in found if warning.code not in own)],
        notes,
        evidence.cover.gaps if evidence.cover else (),
        evidence.propensities,
    )


def _diagnostics(evidence: Evidence) -> dict[str, float]:
    problem, fitted, cover, reference = evidence.problem, evidence.fit, evidence.cover, evidence.reference
    data, ratios = problem.data, fitted.any_ratios
    found = {
        "strayed_share": evidence.strayed,
        "cross_check_estimate": reference.estimate if reference else None,
    }
    if cover:
        found |= {"unsupported_share": cover.unseen, "uncovered_share": cover.uncovered}
        found["distant_share"] = cover.distant
    if problem.spec.learns:
        return {name: value for name, value in found.items() if value is not None}
    # Between the read-outs that agree at the solution. A penalty turns Q into a multiplier.
    agreeing = [v for name, v in fitted.read_outs.items() if problem.divergence is None or name != "primal"]
    if len(agreeing) > 1:
        found["read_out_gap"] = max(agreeing) - min(agreeing)
    if ratios is not None:
        found["effective_sample_size"] = warnings.effective_rows(ratios, data.mass)
        found["mean_ratio"] = float(data.mass @ ratios)
        if reference and reference.ratios is not None:
            found["ratio_variation"] = warnings.variation(ratios, data.mass)
            found["cross_check_variation"] = warnings.variation(reference.ratios, data.mass)
    return {name: value for name, value in found.items() if value is not None}
