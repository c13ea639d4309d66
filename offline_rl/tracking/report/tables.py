"""Groups runs into a table, and writes it as Markdown, LaTeX and CSV."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict

from offline_rl.data.cells import escape_formula
from offline_rl.tracking.report.runs import Runs
from offline_rl.tracking.report.statistics import Cell, statistic

MADE_BY = {"estimate": "method", "policy_value": "policy_value_method"}
"""The tag that names the method behind a metric."""

LATEX_ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "α": r"$\alpha$",
    "γ": r"$\gamma$",
}


class TableSpec(BaseModel):
    """One entry of an experiment's ``study.tables``."""

    model_config = ConfigDict(extra="forbid")
    title: str
    rows: list[str]
    statistics: list[str]
    columns: list[str] = []
    """Params that tell tasks apart. The first statistic is then compared across them."""
    where: dict[str, Any] = {}
    x: str | None = None
    """A numeric param, among ``rows``, to plot the first statistic against."""
    curve: str | None = None
    """A metric to plot against the training step."""
    figure: bool = True
    compare: bool = False
    """The same comparison where there is one task only."""


@dataclass(frozen=True)
class Group:
    labels: tuple[str, ...]
    runs: Runs
    unfinished: int
    cells: list[Cell]


def group_runs(spec: TableSpec, everything: Runs) -> list[Group]:
    runs = everything.where(spec.where)
    labels = pd.Series(
        list(zip(*map(runs.param, spec.rows), strict=True)) or [()] * len(runs.params),
        runs.params.index,
        object,
    )
    groups = []
    for label in sorted(set(labels), key=lambda texts: list(map(_natural, texts))):
        members = runs.only(labels.map(label.__eq__))
        done = members.finished
        cells = [statistic(name, done) for name in spec.statistics]
        groups.append(Group(label, done, len(members.params) - len(done.params), cells))
    return groups


def _natural(text: str) -> tuple[float, str]:
    try:
        return float(text), ""
    except ValueError:
        return math.inf, text


def cell_text(value: Cell) -> str:
    if math.isnan(value.value):
        return ""
    mean = f"{value.value:.4g}" if abs(value.value) >= 0.1 else f"{value.value:.3g}"
    return mean if math.isnan(value.spread) else f"{mean} ± {float(f'{value.spread:.2g}'):g}"


def as_text(spec: TableSpec, groups: list[Group]) -> list[list[str]]:
    def count(group: Group) -> str:
        return f"{len(group.runs.params)}" + (
            f" (+{group.unfinished} unfinished)" if group.unfinished else ""
        )

    columns = {key: [group.labels[n] for group in groups] for n, key in enumerate(spec.rows)}
    for n, name in enumerate(spec.statistics):
        title, makers = name.replace("_", " "), _makers(groups, name)
        columns[f"{title}, by {makers[0]}" if len(set(makers)) == 1 else title] = [
            cell_text(group.cells[n]) for group in groups
        ]
        if len(set(makers)) > 1:
            columns[f"{title} by"] = makers
    if MADE_BY.keys() & spec.statistics and any(verdicts := [_verdicts(group.runs) for group in groups]):
        columns["verdicts"] = verdicts
    columns["runs"] = list(map(count, groups))
    columns["seeds"] = [str(group.runs.param("seed").nunique()) for group in groups]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _verdicts(runs: Runs) -> str:
    counts = runs.tag("verdict").value_counts().drop("", errors="ignore").sort_index()
    return ", ".join(f"{count} {str(code).replace('_', ' ')}" for code, count in counts.items())


def _makers(groups: list[Group], statistic: str) -> list[str]:
    """The methods that made it in each group. Empty if those are just the runs' own algorithms."""
    if statistic not in MADE_BY:
        return []
    made = [(group.runs.tag(MADE_BY[statistic]), group.runs.param("algorithm")) for group in groups]
    if all(
        method.partition(" (")[0] in (own, "") for pair in made for method, own in zip(*pair, strict=True)
    ):
        return []
    return [", ".join(sorted(set(methods) - {""})) for methods, _ in made]


def as_markdown(rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(map(escape_markdown, cells)) + " |"

    return "\n".join([line(rows[0]), "|" + "---|" * len(rows[0]), *map(line, rows[1:])])


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>\[\]$&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def as_latex(title: str, rows: list[list[str]], booktabs: bool = False) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(LATEX_ESCAPES)) for cell in cells)

    head, *body = (rf"{line(row)} \\" for row in rows)
    body = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"] if booktabs else [rf"{head} \hline", *body]
    opening = [
        r"\begin{table}",
        rf"\caption{{{line([title])}}}",
        rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
    ]
    return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table}"])


def as_csv(spec: TableSpec, groups: list[Group]) -> str:
    records = []
    for group in groups:
        labels = (text if _natural(text)[0] < math.inf else escape_formula(text) for text in group.labels)
        record: dict[str, object] = dict(zip(spec.rows, labels, strict=True))
        for name, cell in zip(spec.statistics, group.cells, strict=True):
            record |= {name: cell.value} | ({} if math.isnan(cell.spread) else {f"{name}_sd": cell.spread})
        records.append(record | {"runs": len(group.runs.params), "unfinished": group.unfinished})
    return pd.DataFrame(records).to_csv(index=False, float_format="%.6g")
