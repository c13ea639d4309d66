"""A published table with our figures beside the paper's."""

import math
from collections import Counter
from itertools import zip_longest

import pandas as pd

from offline_rl.config.published import Cell, PublishedTable
from offline_rl.data.cells import escape_formula
from offline_rl.tracking.report.figures import learning_curves
from offline_rl.tracking.report.records import AGREES, DIFFERS, Outcome, Series
from offline_rl.tracking.report.study import Report, Section

RULE = (
    "A cell agrees if the means differ by at most 2 √(s²/n + s_pub²/n_pub), or by at most 3 points. "
    "± is the standard deviation over seeds."
)
NOT_RUN = "not run"


def published_report(name: str, table: PublishedTable, everything: list[Series]) -> Report:
    outcomes = [
        Outcome(table, table.cell(task, method), series)
        for series in everything
        for task, _, method in [series.cell.partition("/")]
        if method in table.methods
    ]
    order = {cell.name: at for at, cell in enumerate(table.all_cells())}
    outcomes.sort(key=lambda each: (order.get(each.cell.name, math.inf), -(each.updates or 0)))
    sections = [Section(table.title, _beside(table, outcomes))]
    if outcomes:
        sections.append(Section("The cells that were run", _details(table, outcomes)))
    if curves := [each for each in outcomes if any(run["curve"] for run in each.series.runs.values())]:
        title = "Learning curves, with the published figures dashed"
        sections.append(Section(title, figure=learning_curves(curves), stem="figure-1"))
    return Report(name, sections, _remarks(table, outcomes), {"table-1": _as_csv(outcomes)}, booktabs=True)


def _beside(table: PublishedTable, outcomes: list[Outcome]) -> list[list[str]]:
    """The paper's rows and columns. Under each of its rows stands one of ours for each log."""
    rows = [["task", "", *(method.title for method in table.methods.values())]]
    for task in dict.fromkeys([*table.tasks, *(each.cell.name.partition("/")[0] for each in outcomes)]):
        cells = [table.cell(task, method) for method in table.methods]
        own = [each for each in outcomes if each.cell in cells]
        block = [["published", *map(_published, cells)]] * any(cell.figure.mean is not None for cell in cells)
        for log in dict.fromkeys(each.log for each in own) or [cells[0].task.about]:
            columns = [
                [_ours(each) for each in own if (each.cell, each.log) == (cell, log)]
                or [NOT_RUN if cell.planned or cell.figure.mean is not None else ""]
                for cell in cells
            ]
            block += [
                [f"ours ({log})" if log else "ours", *line] for line in zip_longest(*columns, fillvalue="")
            ]
        rows += [["" if at else cells[0].task.title, *line] for at, line in enumerate(block)]
    return rows


def _published(cell: Cell) -> str:
    mean, sd = cell.figure.mean, cell.figure.sd
    return "" if mean is None else f"{mean:g}" if sd is None else f"{mean:g} ± {sd:g}"


def _number(outcome: Outcome, value: float) -> str:
    return "" if math.isnan(value) else f"{value:z{outcome.table.format}}"


def _figure(outcome: Outcome) -> str:
    spread = outcome.sd if outcome.table.summary == "mean" else math.nan
    return " ± ".join(filter(None, (_number(outcome, value) for value in (outcome.center, spread))))


def _ours(outcome: Outcome) -> str:
    figure, verdict = _figure(outcome), outcome.verdict
    if not figure:
        return verdict
    return figure if verdict in ("no figure", "no spread") else f"{figure} ({verdict})"


def _details(table: PublishedTable, outcomes: list[Outcome]) -> list[list[str]]:
    def one(each: Outcome) -> dict[str, str]:
        figure, values = each.cell.figure, each.values
        seconds = [run["metrics"].get("cpu_seconds", math.nan) for run in each.series.finished]
        return {
            "cell": each.cell.name,
            "log": each.log,
            "changed": " ".join(each.series.changed),
            "runs": f"{len(values)} of {max(each.cell.runs, len(each.series.runs))}",
            "updates": f"{each.updates:,}" if each.updates else "",
            "ours": _figure(each),
            "range": f"{_number(each, values.min())} to {_number(each, values.max())}"
            if len(values) > 1
            else "",
            "our mean": _number(each, values.mean()) if table.summary == "median" and len(values) else "",
            "published": _published(each.cell),
            "band": "{:g} to {:g}".format(*figure.band) if figure.band else "",
            "allowed difference": _number(each, each.allowed),
            "verdict": each.verdict,
            "CPU minutes a run": f"{sum(seconds) / len(seconds) / 60:.0f}"
            if seconds and each.updates
            else "",
        }

    rows = list(map(one, outcomes))
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return [header, *([row[name] for name in header] for row in rows)]


def _remarks(table: PublishedTable, outcomes: list[Outcome]) -> list[str]:
    verdicts = Counter(each.verdict for each in outcomes)
    counted, begun = verdicts[AGREES] + verdicts[DIFFERS], {each.cell.name for each in outcomes}
    waiting = sum(cell.planned and cell.name not in begun for cell in table.all_cells())
    length = f", {table.updates:,} updates" if table.updates else ""
    lines = [
        f"Cells that agree: {verdicts[AGREES]} of the {counted} that count. "
        f"Run but not counted: {len(outcomes) - counted}. Planned and not run: {waiting}.",
        f"Published figures: {table.source} ({table.seeds} seeds{length}).",
        *(
            f"{m.title}: {m.source} ({m.seeds or table.seeds} seeds)."
            for m in table.methods.values()
            if m.source
        ),
        *[RULE] * any(cell.figure.sd is not None for cell in table.all_cells()),
        *table.remarks,
    ]
    devices = ((each.cell.name, run.get("device", "")) for each in outcomes for run in each.series.finished)
    if on_gpu := dict.fromkeys(name for name, device in devices if device.startswith("cuda")):
        lines.append(f"Trained on a GPU, whose time the CPU minutes leave out: {', '.join(on_gpu)}.")
    if versions := sorted({run["code_version"] for each in outcomes for run in each.series.runs.values()}):
        lines.append(f"Our runs are of offline_rl {' and '.join(versions)}.")
    return lines


def _as_csv(outcomes: list[Outcome]) -> str:
    columns = ["cell", "log", "ours", "sd", "runs", "updates", "published", "published_sd", "verdict"]
    rows = (
        (
            *map(escape_formula, (each.cell.name, each.log)),
            *(each.center, each.sd, len(each.values), each.updates),
            *(each.cell.figure.mean, each.cell.figure.sd, each.verdict),
        )
        for each in outcomes
    )
    return pd.DataFrame(rows, columns=columns).to_csv(index=False, float_format="%.6g")
