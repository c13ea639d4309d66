"""What a learned policy is worth, from its evaluations on episodes whose luck it could not pick up."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from offline_rl.assessment.evaluation import Evaluation
from offline_rl.assessment.sensitivity import sensitivity
from offline_rl.assessment.verdict import ALWAYS_CHECKED, is_precise, with_data_warnings, worst_verdict
from offline_rl.errors import Warning
from offline_rl.estimate import Estimate
from offline_rl.problem import Fit, Problem
from offline_rl.thresholds import FEWEST_EFFECTIVE, OFF_LOG_SHARE

BASES = {
    "cross_fitted": (
        "The policy's value is cross-fitted: the learner ran again without each of {folds} shares of the "
        "episodes, and each policy was valued on the share that it never saw. Having seen less, they tend "
        "to be a little worse than the one that is saved."
    ),
    "imitation": "The policy was valued on the whole log, whose rewards the learner did not look at.",
    "deterministic": "The policy was valued on the whole log: its transitions and rewards are deterministic.",
}
TOO_FEW = "The log has too few episodes to value the policy on some that the learner never saw."
OPTIMISM = (
    "A learner's estimate of its own policy is optimistic, because the same episodes chose that policy."
)
CONSERVATISM = (
    "The learner's own estimate is meant as a lower bound: α lowers it, though fitting to the same "
    "episodes makes it optimistic."
)
ON_PICTURES = Warning(
    "unvalued",
    "No estimator here values a policy on pictures. Any estimate is the learner's own, and is unchecked.",
)


class Valuation(NamedTuple):
    """A policy on disjoint parts of the log, and likewise any that it was distilled from."""

    basis: str
    parts: Sequence[Evaluation]
    full_parts: Sequence[Evaluation] = ()
    shortfall: float = 0.0
    """How much less than the saved policy those of the parts are worth, by its own Q."""

    @property
    def value(self) -> Estimate:
        return Estimate.mean([part.estimate for part in self.parts])

    @property
    def gain(self) -> Estimate | None:
        gains = [gain for part in self.parts if (gain := part.gain)]
        return Estimate.mean(gains) if len(gains) == len(self.parts) else None

    def doubted(self, doubts: Sequence[Warning]) -> "Valuation":
        return self._replace(parts=[with_data_warnings(part, doubts) for part in self.parts])

    def described(self, estimate: Estimate, limits: tuple[float, float] | None = None) -> dict[str, Any]:
        """With the upper limit raised by the ``shortfall``."""
        found = estimate.to_json(limits) if limits else estimate.to_json()
        if found["interval"]:
            highest = found["interval"][1] + self.shortfall
            found["interval"][1] = min(highest, max(limits[1], estimate.value)) if limits else highest
        return found

    def summary(self, passed: Sequence[str]) -> dict[str, Any]:
        """With the worst of the parts' verdicts."""
        parts, value, code = self.parts, self.value, worst_verdict(self.parts)
        warnings = {warning.code: warning for part in parts for warning in part.warnings}
        narrow = value.scores and is_precise(value, parts[0].problem)
        if narrow and code == "uncertain" and set(warnings) <= {"imprecise"}:
            code, warnings = "reliable", {}
        limits = min(part.limits[0] for part in parts), max(part.limits[1] for part in parts)
        return self.described(value, limits) | {
            "verdict": code,
            "warnings": [asdict(warning) for warning in warnings.values()],
            "method": " and ".join(dict.fromkeys(part.method for part in parts)),
            "basis": self.basis,
            "checks": [*ALWAYS_CHECKED, *passed] if code == "reliable" else [],
        }


def with_optimism(own: Evaluation, value: Valuation | None) -> Evaluation:
    """A learner's own opinion, with how it was checked and why it needs that."""
    problem, notes, warnings = own.problem, list(own.notes), list(own.warnings)
    if problem.spec.valuation.enabled:
        notes.append(BASES[value.basis].format(folds=len(value.parts)) if value else TOO_FEW)
    if not problem.tags.imitates:
        notes.append(CONSERVATISM if problem.tags.lower_bound else OPTIMISM)
        if _leans_on_rare_pairs(problem, own.fit):
            warnings.append(Warning("optimistic", f"{OPTIMISM} Go by the policy's value."))
    return replace(own, notes=notes, warnings=warnings)


def on_held_out(own: Evaluation, fresh: Evaluation) -> Evaluation:
    """The held-out estimate, in the place of the learner's own."""
    note = (
        f"The estimate comes from {fresh.problem.data.episodes:,} held-out episodes. The learner's own, "
        f"{own.estimate.value:.5g}, tends to be optimistic."
    )
    estimates = {"training_estimate": own.estimate.value, "holdout_estimate": fresh.estimate.value}
    return replace(
        own,
        # Per-transition arrays would cover only a part of the log, so none is kept.
        fit=replace(own.fit, read_outs=fresh.fit.read_outs, ratios=None, q=None),
        estimate=fresh.withheld or fresh.estimate,
        method=fresh.method,
        measures=own.measures | fresh.measures | estimates,
        warnings=fresh.warnings + [w for w in own.warnings if w.code in ("diverged", "not_converged")],
        notes=[*own.notes, note, *fresh.notes],
        gaps=fresh.gaps,
    )


def _leans_on_rare_pairs(problem: Problem, fitted: Fit) -> bool:
    """Choosing among actions that were each logged only a few times mostly picks up luck."""
    if problem.route.model != "table" or fitted.ratios is None:
        return False
    occupancy = problem.data.mass * fitted.ratios
    rare = problem.table.counts[problem.table.row_pair] < FEWEST_EFFECTIVE
    return bool(occupancy @ rare > OFF_LOG_SHARE * occupancy.sum())


def outcome_rows(outcomes: Mapping[str, Valuation]) -> list[dict[str, Any]]:
    rows = []
    for name, found in outcomes.items():
        value, gain = found.value, found.gain
        rows.append(
            {"name": name, **value.to_json()}
            | {"behavior_value": gain and value.value - gain.value, "gain": gain and gain.to_json()}
            | {"verdict": worst_verdict(found.parts)}
            | {"warnings": sorted({warning.code for part in found.parts for warning in part.warnings})}
        )
    return rows


def subgroup_row(column: str, group: str, episodes: int, gains: Sequence[Estimate | None]) -> dict[str, Any]:
    """``gains`` has the group's in each part of the log, or None where it is too small."""
    gain = Estimate.mean([each for each in gains if each]).to_json() if all(gains) else None
    return {"column": column, "group": group, "episodes": episodes, "gain": gain}


def rule_of(lines: Sequence[str], value: Valuation | None) -> dict[str, Any]:
    pairs = zip(value.full_parts, value.parts, strict=True) if value else ()
    costs = [full.estimate - own.estimate for full, own in pairs]
    return {"lines": list(lines), "cost": Estimate.mean(costs).to_json() if costs else None}


def sensitivity_of(value: Valuation, strength: float | None) -> dict[str, Any] | None:
    gain = value.gain
    return sensitivity(value.parts, gain, value.value.value, strength) if gain else None
