"""A log and a result in words and rows, for the terminal and the page alike."""

import math
from collections.abc import Sequence
from typing import Any

from offline_rl.assessment.ranking import LOGGING_POLICY
from offline_rl.assessment.result import Result
from offline_rl.data.dataset import Dataset
from offline_rl.data.spaces import Labels, Space

Rows = list[list[str]]
EXTRA_ROWS = {
    "return": "return",
    "return_greedy": "return, acting greedily",
    "normalized_score": "normalised score",
    "best_return_greedy": "best return in training, acting greedily",
    "best_normalized_score": "best normalised score in training",
    "rank_correlation": "rank correlation",
    "regret_at_1": "regret@1",
}


def number(value: float | None) -> str:
    return "none" if value is None or math.isnan(value) else f"{value:.5g}"


def span(interval: Sequence[float] | None) -> str:
    return f"{number(interval[0])} to {number(interval[1])}" if interval else "none"


def describe_log(dataset: Dataset) -> list[str]:
    data, returns = dataset.transitions, dataset.returns
    transitions, terminated = dataset.counts

    def kind(space: Space) -> str:
        return (
            f"discrete ({getattr(space, 'base', space).size:,} labels)"
            if isinstance(space, Labels)
            else f"{len(space.fields)} mixed columns"
            if space.fields
            else f"pictures of {' × '.join(map(str, space.picture))}"
            if space.picture
            else f"continuous (vectors of {space.observed})"
        )

    return [
        f"Read {transitions:,} transitions in {data.episodes:,} episodes from {dataset.name}: "
        f"{terminated:,} terminated, {data.episodes - terminated:,} truncated.",
        f"Returns: mean {returns.mean():.4g}, from {returns.min():.4g} to {returns.max():.4g}. "
        f"States: {kind(data.observation_space)}. Actions: {kind(data.action_space)}, "
        f"{'without' if data.propensities is None else 'with'} propensities.",
        dataset.accounted.headline,
        *dataset.notes,
    ]


def headline_rows(result: Result) -> Rows:
    """A learner's own estimate stands below its policy's value."""
    value, own = result.policy_value, []
    estimate, interval = (
        (value["estimate"], value["interval"]) if value else (result.estimate, result.interval)
    )
    rows = [["policy's value" if value else "estimate", number(estimate)]]
    if interval:
        rows.append(["95% interval", span(interval)])
    if result.policy and not value and result.method:
        rows.append(["made by", result.method])
    if value:
        rows.append(["verdict", f"{value['verdict'].replace('_', ' ')}, by {value['method']}"])
    bound = "predicted_bound" in result.metrics
    if "predicted_value" in result.metrics and (
        value or bound or result.metrics["predicted_value"] != estimate
    ):
        label = "learner's lower bound" if bound else "learner's own estimate"
        own = [[label, number(result.metrics["predicted_value"])]]
        if bound and not value:
            rows, own = own, []
    truth = number(result.true_value)
    if result.true_value_stderr:
        truth += f" ± {result.true_value_stderr:.2g}"
    rows.append(["true value", truth if result.true_value is not None else "unknown"])
    if result.true_value is not None and estimate is not None:
        error = estimate - result.true_value
        share = f" ({error / abs(result.true_value):+.1%})" if result.true_value else ""
        rows.append(["error", f"{error:+.3g}{share}"])
    rows.append(["logging policy's value", number(result.behavior_value)])
    rows += [["gain over it", difference(result.gain)]] if result.gain else []
    rows += own
    rows += [
        [label, number(result.metrics[name])] for name, label in EXTRA_ROWS.items() if name in result.metrics
    ]
    return [*rows, ["warnings", str(len(result.all_warnings) or "none")]]


def difference(found: dict[str, Any] | None) -> str:
    if found is None or found["estimate"] is None:
        return ""
    within = found["interval"] and " ({:+.3g} to {:+.3g})".format(*found["interval"])
    return f"{found['estimate']:+.3g}{within or ''}"


def outcome_rows(result: Result) -> Rows:
    return [["outcome", "policy", "logging policy", "gain (95% interval)", "verdict"]] + [
        [
            row["name"],
            number(row["estimate"]),
            number(row["behavior_value"]),
            difference(row["gain"]),
            (row["verdict"] or ", ".join(row["warnings"])).replace("_", " "),
        ]
        for row in result.outcomes
    ]


def subgroup_rows(result: Result) -> Rows:
    return [["subgroup", "episodes", "gain (95% interval)"]] + [
        [
            f"{row['column']}: {row['group']}",
            f"{row['episodes']:,}",
            difference(row["gain"]) or "too few episodes",
        ]
        for row in result.subgroups
    ]


def amount(value: float, discrete: bool) -> str:
    return f"{value:.0%}" if discrete else f"{value:.3g}"


def region_rows(changes: dict[str, Any]) -> Rows:
    def moves(mix: list[dict[str, Any]]) -> str:
        ends = ([amount(row[side], changes["discrete"]) for side in ("logged", "policy")] for row in mix)
        return "; ".join(
            f"{row['action']} from {old} to {new}" for row, (old, new) in zip(mix, ends, strict=True)
        )

    rows = [[each["where"], f"{each['share']:.0%}", moves(each["mix"])] for each in changes["regions"]]
    return [["where", "share of rows", "change"], *rows]


def rule_cost(rule: dict[str, Any]) -> str:
    cost = difference(rule["cost"])
    return (
        f"The policy that it was distilled from is worth {cost} more." if cost else "Its cost was not valued."
    )


def estimator_rows(result: Result) -> Rows:
    header = ["estimator", "estimate", "95% interval", "warnings", "role"]
    return [header] + [
        [
            row["name"],
            number(row["estimate"]),
            span(row["interval"]),
            ", ".join(row["warnings"]),
            row.get("role", ""),
        ]
        for row in result.estimators
    ]


def ranking_rows(result: Result) -> Rows:
    def versus(row: dict[str, Any], other: str) -> str:
        return difference(row["differences"].get(other))

    first = result.ranking[0]["policy"]
    header = ["policy", "estimate", "against logging", "against first", "true value", "verdict", "warnings"]
    rows = [header] + [
        [
            f"{row['rank']}. {row['policy']}",
            number(row["estimate"]),
            versus(row, LOGGING_POLICY),
            versus(row, first),
            "" if row["true_value"] is None else number(row["true_value"]),
            (row.get("verdict") or "").replace("_", " "),
            ", ".join(row["warnings"]),
        ]
        for row in result.ranking
    ]
    filled = [column for column in range(len(header)) if any(row[column] for row in rows[1:])]
    return [[row[column] for column in filled] for row in rows]


def candidate_rows(result: Result) -> Rows:
    return [["candidate", "gain by which it was judged (95% interval)", "by", "warnings", ""]] + [
        [row["name"], difference(row["gain"]), row["method"] or "", ", ".join(row["warnings"]), row["role"]]
        for row in result.candidates
    ]


def budget_lines(result: Result) -> list[str]:
    def line(row: dict[str, Any]) -> str:
        price = (
            f"One more unit would gain about {row['multiplier']:.3g}."
            if row["multiplier"]
            else "More would not help."
        )
        spent = f"The policy spends {row['cost']:.4g} of a budget of {row['limit']:g} for {row['outcome']}."
        return f"{spent} {price}"

    return list(map(line, result.budgets))
