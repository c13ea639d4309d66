"""The self-contained HTML page of an ``auto`` run or a learner's."""

from pathlib import Path

import jinja2

from offline_rl.assessment.result import Result
from offline_rl.data.dataset import Dataset
from offline_rl.tracking.report import summary


def render_page(result: Result, dataset: Dataset) -> str:
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    template: jinja2.Template = jinja2.Template(source, autoescape=True)
    return template.render(
        result=result,
        log=summary.describe_log(dataset),
        notes=[note for note in result.notes if note not in dataset.notes],
        headline=summary.headline_rows(result),
        estimators=summary.estimator_rows(result),
        ranking=result.ranking and summary.ranking_rows(result),
        summary=summary,
        verdict=(result.policy_value or {}).get("verdict") or (result.verdict or {}).get("code"),
        **_figures(result),
        diagnostics=[
            [name.replace("_", " "), summary.number(v)] for name, v in sorted(result.metrics.items())
        ],
    )


def _figures(result: Result) -> dict[str, str | None]:
    if not (result.estimators or result.budgets):
        return {}
    from offline_rl.tracking.report import page_figures as figures

    if result.budgets:
        drawn = "frontier" in result.budgets[0]
        return {"budget_figure": figures.embedded(figures.gain_against_budget(result)) if drawn else None}
    return {
        "estimates_figure": figures.embedded(figures.estimates(result)),
        "ratios_figure": None
        if result.ratios is None
        else figures.embedded(figures.histogram(result.ratios)),
    }
