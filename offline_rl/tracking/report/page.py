"""Self-contained HTML pages: that of an ``auto`` run or a learner's, and a report's."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from offline_rl.assessment.result import Result
from offline_rl.data.dataset import Dataset
from offline_rl.tracking.report import summary

PAGES = Path(__file__).with_name("pages")
FIGURES = re.compile(r"(?=.*\d).{1,40}")
"""A cell that is kept on one line."""

SHOWN_SETTINGS = (
    "algorithm",
    "divergence",
    "regularizer",
    "model",
    "solver",
    "network",
    "optimizer",
    "reward",
)


def render(name: str, **values: Any) -> str:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(PAGES), autoescape=True)
    pages.tests["figures"] = FIGURES.fullmatch
    sorting = (PAGES / "sorting.js").read_text(encoding="utf-8")
    sorting_hash = base64.b64encode(hashlib.sha256(sorting.encode()).digest()).decode()
    return pages.get_template(name).render(values, sorting=sorting, sorting_hash=sorting_hash)


def render_page(
    result: Result, dataset: Dataset, params: Mapping[str, str], points: Sequence[dict[str, Any]]
) -> str:
    """``points`` are the journal's, each with a step and its values."""
    shown = {k: v for k, v in params.items() if k.partition(".")[0] in (*SHOWN_SETTINGS, "gamma", "seed")}
    shown |= {
        key: f"{summary.number(value) if isinstance(value, float) else value}"
        for key, value in result.settings.items()
        if key != "algorithm"
    }
    return render(
        "report.html",
        settings=sorted(shown.items()),
        result=result,
        log=summary.describe_log(dataset),
        notes=[note for note in result.notes if note not in dataset.notes],
        headline=summary.headline_rows(result),
        estimators=summary.estimator_rows(result),
        ranking=result.ranking and summary.ranking_rows(result),
        summary=summary,
        verdict=(result.policy_value or {}).get("verdict") or (result.verdict or {}).get("code"),
        **_figures(result, points),
        diagnostics=[
            [name.replace("_", " "), summary.number(v)] for name, v in sorted(result.metrics.items())
        ],
    )


def _figures(result: Result, points: Sequence[dict[str, Any]]) -> dict[str, str]:
    if not (result.estimators or result.budgets or points):
        return {}
    from offline_rl.tracking.report import page_figures as figures

    drawn = {"curves_figure": figures.curves(points, result.scalars()) if result.policy else None}
    if result.budgets and "frontier" in result.budgets[0]:
        drawn["budget_figure"] = figures.gain_against_budget(result)
    if result.estimators:
        drawn["estimates_figure"] = figures.estimates(result)
        drawn["ratios_figure"] = None if result.ratios is None else figures.histogram(result.ratios)
    return {name: figures.embedded(figure) for name, figure in drawn.items() if figure}
