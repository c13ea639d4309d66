"""A report's figures. Each task has a panel of its own, and a method keeps its colour in all of them."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from offline_rl.tracking.report.labels import joined, label_of, sets_scale
from offline_rl.tracking.report.records import Outcome
from offline_rl.tracking.report.runs import ESTIMATES
from offline_rl.tracking.report.statistics import Scores, interval, profile, standard_error, statistic
from offline_rl.tracking.report.tables import Group, TableSpec

MOST_CURVES_A_GROUP, MOST_PANELS, MOST_IN_LEGEND, MOST_INCHES = 10, 24, 20, 120
COLORS, LINES, MARKERS = 10, ("-", "--", "-.", ":"), "osD^"
SIZES = re.compile(r".*(rmse|relative_error|largest_error|seconds|duality_gap|interval_width).*")
"""Statistics that are compared by their ratios, and so may have a logarithmic axis."""

# Matplotlib's default Type 3 fonts are refused by many publishers.
STYLE: Any = {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42, "svg.fonttype": "none"}


@contextmanager
def _styled() -> Iterator[None]:
    with rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        yield


def save(figure: Figure, paths: Sequence[Path]) -> None:
    with _styled():
        for path in paths:
            figure.savefig(path, dpi=110)


def as_svg(figure: Figure) -> str:
    """An element for a page. Matplotlib escapes the labels."""
    text = io.StringIO()
    with _styled():
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]


def _panels(titles: Sequence[str], height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(7, min(height * len(titles), MOST_INCHES)), layout="constrained")
    panels = list(figure.subplots(len(titles), squeeze=False)[:, 0])
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(fill(title, 70), fontsize="medium")
        axes.grid(alpha=0.3)
    return figure, panels


def _legend(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if labels:
        title = f"{MOST_IN_LEGEND} of {len(labels)}" if len(labels) > MOST_IN_LEGEND else None
        handles, labels = handles[:MOST_IN_LEGEND], [fill(label, 34) for label in labels[:MOST_IN_LEGEND]]
        axes.legend(
            handles,
            labels,
            title=title,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize="small",
            frameon=False,
        )


class _Tasks:
    """A table's groups by task. What is left of their labels, without ``x``, names the method."""

    def __init__(self, spec: TableSpec, groups: Sequence[Group]) -> None:
        self._spec, by_task = spec, defaultdict(list)
        for group in groups:
            if len(group.runs.params):
                by_task[self._label(group, of_task=True)].append(group)
        self.groups: dict[str, list[Group]] = dict(list(by_task.items())[:MOST_PANELS])
        self._count = len(by_task)
        self._methods = list(dict.fromkeys(map(self.method, groups)))

    def _label(self, group: Group, of_task: bool) -> str:
        pairs = zip(self._spec.rows, group.labels, strict=True)
        return label_of(
            {key: text for key, text in pairs if key != self._spec.x and sets_scale(key) == of_task}
        )

    def method(self, group: Group) -> str:
        return self._label(group, of_task=False)

    def style(self, group: Group, marked: bool = False) -> dict[str, Any]:
        turn, color = divmod(self._methods.index(self.method(group)), COLORS)
        shape = {"marker": MARKERS[turn % 4]} if marked else {"linestyle": LINES[turn % 4]}
        return {"color": f"C{color}", "label": self.method(group), **shape}

    def panels(self, title: str, height: float) -> tuple[Figure, list[tuple[Axes, list[Group]]]]:
        figure, panels = _panels([": ".join(filter(None, (title, task))) for task in self.groups], height)
        if self._count > MOST_PANELS:
            figure.suptitle(f"The first {MOST_PANELS} of {self._count} tasks")
        return figure, list(zip(panels, self.groups.values(), strict=True))


@_styled()
def of_table(spec: TableSpec, groups: Sequence[Group]) -> Figure | None:
    """Curves over training, lines over a param, or a dot for each row."""
    if not (tasks := _Tasks(spec, groups)).groups:
        return None
    most = max(map(len, tasks.groups.values()))
    figure, panels = tasks.panels(spec.title, 3.4 if spec.curve or spec.x else min(1.3 + 0.26 * most, 30))
    for axes, own in panels:
        (_curves if spec.curve else _lines if spec.x else _dots)(axes, spec, tasks, own)
        _legend(axes)
    return figure


@_styled()
def against_truth(spec: TableSpec, groups: Sequence[Group]) -> Figure | None:
    """A point for each run, with its interval."""
    known = [group for group in groups if group.runs.metric("true_value").notna().any()]
    if not (tasks := _Tasks(spec, known)).groups:
        return None
    figure, panels = tasks.panels("", 3.4)
    for axes, own in panels:
        names = set()
        for group in own:
            truths, name = group.runs.metric("true_value"), group.runs.estimated_by
            prefix = "interval" if name == "estimate" else name
            low, high = (group.runs.metric(f"{prefix}_{side}") for side in ("low", "high"))
            style = tasks.style(group, marked=True)
            axes.vlines(truths, low, high, color=style["color"], alpha=0.4)
            axes.plot(truths, group.runs.metric(name), linestyle="", markersize=5, **style)
            names.add(_words(name))
        axes.axline((truths.mean(), truths.mean()), slope=1, color="0.5", linewidth=1, label="no error")
        axes.set(xlabel="true value", ylabel=f"{' or '.join(sorted(names))}, with its 95% interval")
        _legend(axes)
    return figure


@_styled()
def learning_curves(outcomes: Sequence[Outcome]) -> Figure:
    """Of a published table: a panel for each log, with each published figure dashed."""
    by_log = defaultdict(list)
    for each in outcomes:
        by_log[joined((each.cell.task.title, each.log))].append(each)
    figure, panels = _panels(list(by_log), 2.8)
    for axes, own in zip(panels, by_log.values(), strict=True):
        for each in own:
            color = f"C{list(each.table.methods.values()).index(each.cell.method)}"
            curves = [pd.Series(dict(run["curve"]), dtype=float) for run in each.series.runs.values()]
            _band(axes, curves, label=joined((each.cell.method.title, *each.series.changed)), color=color)
            if each.cell.figure.mean is not None:
                axes.axhline(each.cell.figure.mean, color=color, linestyle="--", linewidth=1)
        axes.set(xlabel="update", ylabel=_words(own[0].table.metric))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        _legend(axes)
    return figure


@_styled()
def profiles(metric: str, methods: Mapping[str, Scores]) -> Figure:
    everything = np.concatenate([task for scores in methods.values() for task in scores])
    margin = 0.02 * (np.ptp(everything) or 1)
    thresholds = np.linspace(everything.min() - margin, everything.max() + margin, 200)
    shares = partial(profile, thresholds=thresholds)
    figure, (axes,) = _panels(["Performance profiles"], 3.6)
    for label, scores in methods.items():
        (line,) = axes.plot(thresholds, shares(scores), label=label)
        axes.fill_between(thresholds, *interval(shares, scores), color=line.get_color(), alpha=0.15)
    axes.set(xlabel=_words(metric), ylabel="share of the runs above it")
    _legend(axes)
    return figure


def _words(name: str) -> str:
    return name.replace("_", " ")


def _band(axes: Axes, curves: "list[pd.Series[float]]", **style: Any) -> None:
    """The mean, in a band from the lowest run to the highest. One point is a level."""
    frame = pd.concat(curves, axis=1).sort_index().interpolate("index", limit_area="inside")
    if len(frame) == 1:
        axes.axhline(frame.mean(axis=1).iloc[0], linewidth=1, **style)
    elif len(frame):
        axes.plot(frame.mean(axis=1), **style)
        axes.fill_between(frame.index, frame.min(axis=1), frame.max(axis=1), color=style["color"], alpha=0.15)


def _curves(axes: Axes, spec: TableSpec, tasks: _Tasks, groups: list[Group]) -> None:
    metric, shown = spec.curve or "", False
    for group in groups:
        runs, style = group.runs.params.index[:MOST_CURVES_A_GROUP], tasks.style(group)
        _band(axes, [group.runs.history(run, metric) for run in runs], **style)
        if metric in ESTIMATES and group.runs.metric("true_value").notna().any():
            truths = [group.runs.history(run, "true_value") for run in runs]
            _band(axes, truths, color=style["color"], linestyle=(0, (1, 2)))
            shown = True
    if SIZES.fullmatch(metric):
        _logarithmic(axes, "y")
    axes.set(xlabel="update", ylabel=_words(metric) + (" (dotted: true value)" if shown else ""))


def _bars(name: str, groups: Sequence[Group]) -> tuple[list[float], list[float], str]:
    """The statistic in each group, the length of its bar, and what the bars are."""
    cells = [statistic(name, group.runs) for group in groups]
    if any(np.isfinite(cell.spread) for cell in cells):
        bars, meaning = [cell.spread for cell in cells], "standard deviation"
    else:
        bars, meaning = [standard_error(name, group.runs) for group in groups], "standard error"
    title = f"{_words(name)} ± {meaning}" if np.isfinite(bars).any() else _words(name)
    return [cell.value for cell in cells], list(np.nan_to_num(bars, posinf=0)), title


def _lines(axes: Axes, spec: TableSpec, tasks: _Tasks, groups: list[Group]) -> None:
    position, name = spec.rows.index(spec.x or ""), spec.statistics[0]
    places = np.array([float(group.labels[position] or "nan") for group in groups])
    *columns, title = _bars(name, groups)
    values, bars = np.array(columns)
    for method in dict.fromkeys(map(tasks.method, groups)):
        own = [n for n in np.argsort(places) if tasks.method(groups[n]) == method]
        style = tasks.style(groups[own[0]], marked=True)
        axes.errorbar(places[own], values[own], bars[own], capsize=2, markersize=4, **style)
        if name in ESTIMATES:
            truths = [groups[n].runs.metric("true_value").mean() for n in own]
            axes.plot(places[own], truths, color=style["color"], linestyle=(0, (1, 2)), marker="x")
    if name in ESTIMATES and any(group.runs.metric("true_value").notna().any() for group in groups):
        title += " (dotted: true value)"
    for side, shown in (("x", places), ("y", values))[: 2 if SIZES.fullmatch(name) else 1]:
        if 0 < 5 * np.nanmin(shown) < np.nanmax(shown):
            _logarithmic(axes, side)
    axes.set(xlabel=spec.x, ylabel=title)


def _dots(axes: Axes, spec: TableSpec, tasks: _Tasks, groups: list[Group]) -> None:
    name, places = spec.statistics[0], np.arange(len(groups))
    values, bars, title = _bars(name, groups)
    if name == "policy_value" and (unvalued := np.isnan(values)).any():  # Estimators, beside learners.
        others, spreads, _ = _bars("estimate", groups)
        shown = np.where(unvalued, others, np.nan)
        axes.errorbar(shown, places - 0.17, xerr=spreads, fmt="s", color="C1", markersize=5, label="estimate")
    if name in ESTIMATES and any(group.runs.metric("true_value").notna().any() for group in groups):
        truths, spreads, _ = _bars("true_value", groups)
        axes.errorbar(
            truths, places + 0.17, xerr=spreads, fmt="D", color="0.15", markersize=4, label="true value"
        )
        axes.errorbar(values, places - 0.17, xerr=bars, fmt="o", markersize=5, label=_words(name))
    else:
        axes.errorbar(values, places, xerr=bars, fmt="o")
    axes.set_yticks(places, [fill(tasks.method(group), 48) for group in groups])
    axes.set(xlabel=title, ylim=(len(groups) - 0.4, -0.6))
    if SIZES.fullmatch(name) and 0 < 30 * np.nanmin(values) < np.nanmax(values):
        _logarithmic(axes, "x")


def _logarithmic(axes: Axes, name: str) -> None:
    """With plain tick labels, since mathtext is off so that users' labels stay text."""
    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
    if high < 12 * low:  # Powers of ten alone would leave one label or none, and every digit would crowd.
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
