"""One metric with methods in rows and tasks in columns, and what can be said across the tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data.cells import escape_formula
from offline_rl.tracking.report.labels import UNITLESS, describes_task, label_of, sets_scale
from offline_rl.tracking.report.runs import NEVER_GROUPED, Runs
from offline_rl.tracking.report.statistics import (
    Scores,
    improvement,
    interquartile_mean,
    interval,
    mean,
    median,
)
from offline_rl.tracking.report.tables import Group, TableSpec, cell_text, group_runs

ACROSS_TASKS = {"IQM": interquartile_mean, "mean": mean, "median": median}
Rows = list[list[str]]


@dataclass(frozen=True)
class Comparison:
    """The first of the spec's statistics fills the cells."""

    spec: TableSpec
    cells: dict[tuple[tuple[str, ...], tuple[str, ...]], Group]

    @classmethod
    def of(cls, spec: TableSpec, runs: Runs) -> "Comparison":
        groups = group_runs(spec.model_copy(update={"rows": spec.rows + spec.columns}), runs)
        split = len(spec.rows)
        return cls(spec, {(group.labels[:split], group.labels[split:]): group for group in groups})

    @property
    def methods(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(method for method, _ in self.cells))

    @property
    def tasks(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(task for _, task in self.cells))

    def _scores(self, method: tuple[str, ...], task: tuple[str, ...]) -> Array:
        if (method, task) not in self.cells:
            return np.zeros(0)
        metrics = self.cells[method, task].runs.metrics
        values = metrics.reindex(columns=self.spec.statistics[:1]).to_numpy(float).ravel()
        return np.sort(values[np.isfinite(values)])

    def label(self, values: tuple[str, ...], keys: list[str] | None = None) -> str:
        return label_of(dict(zip(keys or self.spec.rows, values, strict=False)))

    def _differ(self, kind: Callable[[str], bool], in_rows: bool) -> bool:
        """Whether the rows, or the columns, differ in any param of that kind."""
        keys, labels = (self.spec.rows, self.methods) if in_rows else (self.spec.columns, self.tasks)
        return any(kind(key) and len({each[n] for each in labels}) > 1 for n, key in enumerate(keys))

    @property
    def _turned(self) -> bool:
        """Whether the columns are not just tasks, or the rows not just methods."""
        other_methods = self._differ(lambda key: not describes_task(key), in_rows=False)
        return other_methods or self._differ(sets_scale, in_rows=True)

    @property
    def complete(self) -> dict[tuple[str, ...], Scores]:
        """The methods that have several scores, and one on every task."""
        every = {method: [self._scores(method, task) for task in self.tasks] for method in self.methods}
        # One run says nothing of how often a method wins.
        enough: dict[tuple[str, ...], Scores] = {
            name: own for name, own in every.items() if all(map(len, own)) and sum(map(len, own)) > 1
        }
        return {} if self._turned else enough

    @property
    def pooled(self) -> dict[tuple[str, ...], Scores]:
        """The same, if the tasks share a scale."""
        shared = self.spec.statistics[0] in UNITLESS or not self._differ(sets_scale, in_rows=False)
        return self.complete if shared else {}

    def table(self) -> Rows:
        def cell(group: Group | None) -> str:
            if group is None or not len(group.runs.params):
                return "missing" if group is None else "failed"
            return cell_text(group.cells[0])

        pooled, rows = self.pooled, []
        across = ACROSS_TASKS if pooled else {}
        for method in self.methods:
            figures = [_within(f, pooled[method]) if method in pooled else "" for f in across.values()]
            rows.append([*method, *(cell(self.cells.get((method, task))) for task in self.tasks), *figures])
        tasks = [self.label(task, self.spec.columns) or self.spec.statistics[0] for task in self.tasks]
        return [[*self.spec.rows, *tasks, *across], *rows]

    def improvements(self) -> Rows:
        pairs = combinations(self.complete.items(), 2)
        rows = [[self.label(a), self.label(b), _within(improvement, x, y)] for (a, x), (b, y) in pairs]
        return [["method", "against", "probability of a higher score"], *rows]

    def as_csv(self) -> str:
        records = []
        for method, scores in self.pooled.items():
            for name, statistic in ACROSS_TASKS.items():
                low, high = interval(statistic, scores) if min(map(len, scores)) > 1 else (np.nan, np.nan)
                labels = dict(zip(self.spec.rows, map(escape_formula, method), strict=True))
                records.append(
                    labels | {"statistic": name, "value": float(statistic(scores)), "low": low, "high": high}
                )
        return pd.DataFrame(records).to_csv(index=False)

    def remarks(self) -> list[str]:
        metric, lines = self.spec.statistics[0], []
        seeds = {seed for group in self.cells.values() for seed in group.runs.param("seed")}
        if self._turned:
            lines.append(
                "Nothing is averaged across the columns: that takes methods in rows and tasks in columns."
            )
        elif self.complete and not self.pooled:
            lines.append(f"Nothing is averaged across the tasks, since {metric} has another scale in each.")
        for method, task in product(self.methods, self.tasks):
            name, group = (
                self.label(method + task, self.spec.rows + self.spec.columns),
                self.cells.get((method, task)),
            )
            if group is None:
                lines.append(f"Missing: {name} has no run.")
                continue
            if group.unfinished:
                lines.append(f"Failed: {name} has {group.unfinished} failed or unfinished runs.")
            elif lacking := sorted(seeds - set(group.runs.param("seed"))):
                lines.append(f"Missing: {name} lacks the seeds {', '.join(lacking[:10])}.")
            if (
                without := len(group.runs.params) - len(self._scores(method, task))
            ) > 0 and metric in group.runs.metrics:
                lines.append(f"Missing: {name} has {without} runs without a finite {metric}.")
            if group.runs.param("seed").duplicated().any() and (
                mixed := set(group.runs.varied()) - set(NEVER_GROUPED)
            ):
                lines.append(f"Mixed: the runs of {name} differ in {', '.join(sorted(mixed))}.")
        return lines


def _within(statistic: Callable[..., Array], *methods: Scores) -> str:
    """A single run gives no interval."""
    value = f"{float(statistic(*methods)):.4g}"
    if min(len(task) for scores in methods for task in scores) < 2:
        return value
    return value + " ({:.4g} to {:.4g})".format(*interval(statistic, *methods))
