"""Which runs and which tables a report has."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from offline_rl.config.keys import did_you_mean
from offline_rl.config.locations import study_section
from offline_rl.errors import InputError, blame
from offline_rl.tracking.report.labels import sets_scale
from offline_rl.tracking.report.runs import Runs
from offline_rl.tracking.report.statistics import STATISTICS
from offline_rl.tracking.report.tables import TableSpec

USUAL_STATISTICS = {
    "policy_value": "policy_value",
    "estimate": "estimate",
    "true_value": "true_value",
    "behavior_value": "behavior_value",
    "rmse": "error",
    "return": "return",
    "warned": "warnings",
    "cpu_seconds": "cpu_seconds",
}
"""Each with the metric that it needs."""


class Request(NamedTuple):
    """What the command line asks for, in the place of a study's tables."""

    rows: list[str] | None = None
    columns: list[str] | None = None
    metric: str | None = None
    curve: str | None = None


def chosen_runs(runs: Runs, conditions: list[str]) -> Runs:
    """Each condition is ``param=value``, or several values with commas between them."""
    wanted = {
        key: [values, *values.split(",")] for key, _, values in (each.partition("=") for each in conditions)
    }
    _require_params("--where", wanted, runs)
    if not len((chosen := runs.where(wanted)).params):
        known = "; ".join(f"{key} is {', '.join(sorted(set(runs.param(key)))[:10])}" for key in wanted)
        raise InputError(f"No run has {' and '.join(conditions)}. Among them, {known}.")
    return chosen


def _require_params(flag: str, keys: Iterable[str], runs: Runs) -> None:
    if unknown := [key for key in keys if key not in runs.params]:
        raise InputError(
            f"{flag} {unknown[0]}: no run has this param. These varied: {', '.join(runs.varied())}."
        )


def _require_metric(flag: str, name: str | None, known: list[str]) -> None:
    if name and name not in known:
        hint = did_you_mean(name, known) or f" There are {', '.join(known)}."
        raise InputError(f"{flag} {name}: no run has it.{hint}")


def layout(runs: Runs, file: Path | None, asked: Request) -> list[TableSpec]:
    """What was asked for, or the study's own tables, or else one table grouped by whatever varied."""
    columns, metrics = asked.columns or [], list(map(str, runs.metrics))
    _require_params("--rows", asked.rows or (), runs)
    _require_params("--columns", columns, runs)
    _require_metric("--metric", asked.metric, [*metrics, *STATISTICS])
    _require_metric("--curve", asked.curve, metrics)
    if columns and not asked.metric:
        raise InputError("--columns needs --metric, to fill the cells.")
    if file and not any(asked) and (entries := study_section(file).get("tables")):
        with blame(f"study.tables in {file}"):
            return [TableSpec.model_validate(entry) for entry in entries]
    usual = [name for name, metric in USUAL_STATISTICS.items() if metric in runs.metrics] or ["estimate"]
    # Tasks are never pooled, and a comparison has them side by side.
    named = [*(asked.rows or ()), *columns]
    tasks = [key for key in runs.varied(beside=named) if sets_scale(key) and key not in named]
    columns = [*columns, *tasks] if asked.metric else columns
    rows = asked.rows or runs.varied(beside=columns)
    if asked.rows and not asked.metric:
        rows = [*tasks, *rows]
    return [
        TableSpec(
            title=asked.metric.replace("_", " ") if asked.metric else "All runs",
            rows=rows,
            columns=columns,
            statistics=[asked.metric] if asked.metric else usual,
            curve=asked.curve,
            compare=bool(asked.metric),
        )
    ]
