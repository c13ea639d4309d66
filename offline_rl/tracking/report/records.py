"""Small records of a published table's runs, and whether they agree with the published figure.

Runs that differ only by seed share a file of JSON lines: a heading, and then one line a run.
"""

import json
import math
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from offline_rl.arrays import Array
from offline_rl.config.published import Cell, PublishedTable
from offline_rl.digests import digest
from offline_rl.errors import blame
from offline_rl.files import require_format, staged, strict
from offline_rl.tracking.report.runs import NEVER_GROUPED, Runs

FORMAT = 1
FOLDER = "records"
KEPT_METRICS = ("return_greedy", "normalized_score_stderr", "true_value", "cpu_seconds")
NO_SETTING = re.compile(
    r"(chosen|tracking|logger)\..*|device|(dataset|policy)\.content|solver\.checkpoint_seconds"
)
PATHS = re.compile(r".*\.(path|starts|\w+_from)")
ALWAYS_ALLOWED = 3.0
AGREES, DIFFERS = "agrees", "differs"


@dataclass
class Series:
    """A cell's runs with the same settings, by seed."""

    cell: str
    changed: list[str]
    """The keys with which the command departed from the study."""
    settings: dict[str, str]
    runs: dict[int, dict[str, Any]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        words = re.sub(r"\W+", "-", self.cell)
        return f"{words}-{digest(self.changed, self.settings)[:6]}"

    @property
    def finished(self) -> list[dict[str, Any]]:
        return [run for run in self.runs.values() if run["finished"]]


def merged(*sources: Iterable[Series]) -> list[Series]:
    """A later run replaces an earlier one of its seed, unless only the earlier one finished."""
    found: dict[str, Series] = {}
    for series in (each for source in sources for each in source):
        own = found.setdefault(series.name, Series(series.cell, series.changed, series.settings)).runs
        own |= {
            s: run for s, run in series.runs.items() if run["finished"] or not own.get(s, {}).get("finished")
        }
    return list(found.values())


def from_runs(runs: Runs, metric: str) -> list[Series]:
    about = runs.about.reindex(columns=["cell", "cell_changed", "status", "warning_codes"]).fillna("")
    return merged(_one(runs, str(run), dict(tags), metric) for run, tags in about.iterrows() if tags["cell"])


def _one(runs: Runs, run: str, tags: dict[Any, str], metric: str) -> Series:
    params: dict[str, str] = {str(key): str(value) for key, value in runs.params.loc[run].dropna().items()}
    metrics: Any = runs.metrics.loc[run].dropna()
    trained = "solver.steps" in params
    curve: Any = runs.history(run, metric).sort_index() if trained else {}
    record = {
        "seed": int(params["seed"]),
        "finished": tags["status"] == "FINISHED",
        "updates": int(params.get("chosen.solver.steps") or max(curve.keys(), default=0))
        if trained
        else None,
        "metrics": {name: _short(metrics[name]) for name in (metric, *KEPT_METRICS) if name in metrics},
        "warnings": tags["warning_codes"].split(",") if tags["warning_codes"] else [],
        "code_version": params["code_version"],
        "device": params.get("chosen.device", "cpu"),
        "dataset_digest": params.get("dataset_digest"),
        "curve": [[step, _short(value)] for step, value in curve.items()],
    }
    # A path says where one machine kept a file, and its name is enough.
    settings = {
        key: Path(value).name if PATHS.fullmatch(key) else value
        for key, value in sorted(params.items())
        if key not in NEVER_GROUPED and not NO_SETTING.fullmatch(key)
    }
    changed = [
        f"{key}={value}" if (value := settings.get(key, params.get(key))) else key
        for key in tags["cell_changed"].split()
    ]
    return Series(tags["cell"], changed, settings, {int(params["seed"]): strict(record)})


def _short(value: float) -> float:
    return float(f"{value:.6g}") if math.isfinite(value) else value


def read_records(report_folder: Path) -> list[Series]:
    found = []
    for path in sorted((report_folder / FOLDER).glob("*.jsonl")):
        with blame(path):
            heading, *runs = map(json.loads, path.read_text(encoding="utf-8").splitlines())
            require_format(path, heading.pop("format"), FORMAT)
            found.append(Series(**heading, runs={run["seed"]: run for run in runs}))
    return found


def write_records(report_folder: Path, everything: Iterable[Series]) -> None:
    for series in everything:
        heading = {"format": FORMAT, "cell": series.cell, "changed": series.changed}
        lines = [
            heading | {"settings": series.settings},
            *(series.runs[seed] for seed in sorted(series.runs)),
        ]
        with staged(report_folder / FOLDER / f"{series.name}.jsonl") as draft:
            draft.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")


def allowed_difference(sd: float, runs: int, published_sd: float, published_runs: int) -> float:
    """Two standard errors of the difference, and at least 3 points."""
    return max(2 * math.sqrt(sd**2 / runs + published_sd**2 / published_runs), ALWAYS_ALLOWED)


@dataclass(frozen=True)
class Outcome:
    table: PublishedTable
    cell: Cell
    series: Series

    @cached_property
    def values(self) -> Array:
        found = (run["metrics"].get(self.table.metric) for run in self.series.finished)
        return np.array([value for value in found if value is not None], dtype=float)

    @property
    def center(self) -> float:
        summary = np.median if self.table.summary == "median" else np.mean
        return float(summary(self.values)) if len(self.values) else math.nan

    @property
    def sd(self) -> float:
        return float(self.values.std(ddof=1)) if len(self.values) > 1 else math.nan

    @property
    def updates(self) -> int | None:
        """Of the shortest finished run, or else of the one that got furthest."""
        finished = [run["updates"] or 0 for run in self.series.finished]
        return (
            min(finished, default=0) or max(run["updates"] or 0 for run in self.series.runs.values()) or None
        )

    @property
    def allowed(self) -> float:
        if self.cell.figure.sd is None or len(self.values) < 2:
            return math.nan
        return allowed_difference(self.sd, len(self.values), self.cell.figure.sd, self.cell.seeds)

    @property
    def log(self) -> str:
        if self._on_own_log:
            return self.cell.task.about
        settings = self.series.settings
        return settings.get("dataset.id") or settings.get("dataset.path") or settings["dataset"]

    @property
    def _on_own_log(self) -> bool:
        named = dict(each.split("=", 1) for each in shlex.split(self.cell.task.log or ""))
        return bool(named) and all(
            named.get(key) == self.series.settings.get(key) for key in ("dataset", "dataset.id")
        )

    @property
    def verdict(self) -> str:
        """Only ``AGREES`` and ``DIFFERS`` are counted."""
        cell, figure, full, updates = self.cell, self.cell.figure, self.cell.full_length, self.updates
        reasons = {
            "unfinished": len(self.values) < cell.runs,
            "shortened": bool(full and updates and updates < full and len(self.values)),
            "lengthened": bool(full and updates and updates > full),
            "other settings": bool(self.series.changed),
            "other log": not self._on_own_log and self.log != cell.task.file,
        }
        if found := [reason for reason, holds in reasons.items() if holds]:
            return ", ".join(found)
        if figure.mean is None:
            return "no figure"
        if figure.band:  # It is given to as many digits as the table prints.
            inside = figure.band[0] <= float(f"{self.center:{self.table.format}}") <= figure.band[1]
            return AGREES if inside else DIFFERS
        if math.isnan(self.allowed):
            return "no spread"
        return AGREES if abs(self.center - figure.mean) <= self.allowed else DIFFERS
