"""The figures on a run's page."""

import base64
import io
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from offline_rl.arrays import Array
from offline_rl.assessment.result import Result

VALUES, RETURNS = ("estimate", "own_estimate", "true_value"), ("return", "return_greedy")


def curves(points: Sequence[dict[str, Any]], last: Mapping[str, float]) -> Figure | None:
    """Values share a panel, and so do returns. Each loss has its own."""
    series = defaultdict[str, dict[int, float]](dict)
    for point in points:
        for name, value in point["values"].items():
            series[name][point["step"]] = value
    for name in series.keys() & last.keys():
        series[name].setdefault(max(point["step"] for point in points), last[name])
    kinds = {"discounted value": VALUES, "return": RETURNS} | {n: (n,) for n in series if n.endswith("_loss")}
    panels = {title: own for title, names in kinds.items() if (own := [n for n in names if n in series])}
    if not panels:
        return None
    rows = -(-len(panels) // 2)
    height = 2.3 * rows
    figure = Figure(figsize=(7.5, height))
    # Every trained run draws this, and a layout engine would draw it twice.
    figure.subplots_adjust(0.11, 0.5 / height, 0.96, 1 - 0.3 / height, wspace=0.38, hspace=0.6)
    for place, (title, names) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, 2, place, xlabel="update")
        axes.ticklabel_format(scilimits=(-2, 6))
        axes.locator_params(nbins=4)
        # On the right, clear of the axis's multiplier.
        axes.set_title(title.replace("_", " "), loc="right", y=1, fontsize="medium", parse_math=False)
        for name in names:
            axes.plot(*np.array(sorted(series[name].items()), float).T, label=name.replace("_", " "))
        if title not in series or len(names) > 1:
            axes.legend(fontsize="small")
    return figure


def estimates(result: Result) -> Figure:
    rows = result.estimators[::-1]
    figure = Figure(figsize=(7.5, 1.2 + 0.4 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for position, row in enumerate(rows):
        color = "0.6" if row["warnings"] else "C0"
        if row["interval"]:
            axes.plot(row["interval"], [position] * 2, color=color)
        axes.plot(row["estimate"], position, "o", color=color)
    for value, label, color in (
        (result.behavior_value, "logging policy", "C1"),
        (result.true_value, "true value", "C2"),
    ):
        if value is not None:
            axes.axvline(value, color=color, linestyle="--", label=label)
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(xlabel="discounted return (grey: has warnings)", ylim=(-0.6, len(rows) - 0.4))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small")
    return figure


def gain_against_budget(result: Result) -> Figure:
    budget, figure = result.budgets[0], Figure(figsize=(7.5, 3.8), layout="constrained")
    axes, cost, price = figure.subplots(), budget["cost"], budget["multiplier"]
    costs, gains = (np.array([point[side] for point in budget["frontier"]]) for side in ("cost", "gain"))
    axes.plot(costs, gains, "o-", color="0.5", label="policies at other prices, relative to this one")
    axes.axvline(budget["limit"], color="C1", linestyle="--", label="the budget")
    if result.gain:
        gain, near = result.gain["estimate"], np.ptp(costs) / 6 * np.array([-1, 1])
        axes.plot([cost] * 2, result.gain["interval"] or [gain] * 2, color="C0")
        axes.plot(cost, gain, "o", color="C0", label="this policy, with its 95% interval")
        axes.plot(cost + near, gain + price * near, ":", color="C0", label=f"one more unit gains {price:.3g}")
    axes.set_xlabel(f"expected {budget['outcome']}", parse_math=False)
    axes.set_ylabel("gain over the logging policy")
    figure.legend(fontsize="small", loc="outside lower center", ncols=2)
    return figure


def histogram(ratios: Array) -> Figure:
    figure = Figure(figsize=(7.5, 2.6), layout="constrained")
    axes = figure.subplots()
    finite = np.nan_to_num(ratios, posinf=0, neginf=0)
    axes.hist(finite, bins=60, range=(min(finite.min(), 0), max(finite.max(), 1e-9)), log=True)
    axes.set(xlabel="target's occupancy over the log's", ylabel="transitions")
    return figure


def embedded(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
