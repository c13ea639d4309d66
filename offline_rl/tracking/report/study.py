"""An experiment's whole report: its tables, remarks and figures, and the files that hold them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from offline_rl.ownership import OutputFolder
from offline_rl.tracking.report import figures, tables
from offline_rl.tracking.report.comparison import Comparison
from offline_rl.tracking.report.page import render
from offline_rl.tracking.report.remarks import remarks
from offline_rl.tracking.report.runs import CONTENTS, Runs
from offline_rl.tracking.report.tables import TableSpec

INDEX = "index.html"
REPORT_FILES = re.compile(r"report\.md|tables\.tex|(table|figure|profile|aggregates)-\d+\.\w+")
INTERVALS = (
    "In brackets are 95% intervals, by resampling runs within tasks. With few runs they are too narrow."
)
CURVES = ("normalized_score", "return_greedy", "true_value")
"""Of learners: the first that the runs have."""


@dataclass
class Section:
    title: str
    rows: list[list[str]] = field(default_factory=list)
    figure: Figure | None = None
    stem: str | None = None
    """Of the figure's files. Without one, only the page has the section."""


@dataclass
class Report:
    name: str
    sections: list[Section] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    csv: dict[str, str] = field(default_factory=dict)
    """By the file's stem."""
    booktabs: bool = False

    @property
    def tables(self) -> list[tuple[str, list[list[str]]]]:
        return [(each.title, each.rows) for each in self.sections if each.rows]

    def page(self) -> str:
        drawn = [(each, each.figure and figures.as_svg(each.figure)) for each in self.sections]
        return render(INDEX, report=self, sections=drawn)

    def write(self, folder: Path, formats: Sequence[str] = ()) -> None:
        """``formats`` are those of the figures, beside PNG."""
        folder.mkdir(parents=True, exist_ok=True)
        markdown = [f"# {tables.escape_markdown(self.name)}"]
        for each in self.sections:
            if each.rows:
                markdown += [f"## {tables.escape_markdown(each.title)}", tables.as_markdown(each.rows)]
            if each.figure and each.stem:
                figures.save(each.figure, [folder / f"{each.stem}.{kind}" for kind in {"png", *formats}])
                markdown.append(f"![{tables.escape_markdown(each.title)}]({each.stem}.png)")
        markdown += map(tables.escape_markdown, self.remarks)
        latex = [tables.as_latex(title, rows, self.booktabs) for title, rows in self.tables]
        texts = {"report.md": "\n\n".join(markdown) + "\n", "tables.tex": "\n\n".join(latex) + "\n"}
        texts |= {INDEX: self.page()} | {f"{stem}.csv": text for stem, text in self.csv.items()}
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")


def report_of(name: str, runs: Runs, specs: Sequence[TableSpec]) -> Report:
    report = Report(name, remarks=remarks(runs))
    for number, spec in enumerate(specs, start=1):
        apart = [key for key in CONTENTS if key in runs.params and key not in spec.rows + spec.columns]
        _add_table(report, spec.model_copy(update={"rows": [*spec.rows, *apart]}), runs, number)
    report.sections += _overview(runs.finished)
    report.remarks = list(dict.fromkeys(report.remarks))
    return report


def _add_table(report: Report, spec: TableSpec, runs: Runs, number: int) -> None:
    flat = spec.model_copy(update={"rows": spec.rows + spec.columns})
    if not (groups := tables.group_runs(flat, runs)):
        report.remarks.append(f"No run belongs to the table: {spec.title}.")
        return
    report.csv[f"table-{number}"] = tables.as_csv(flat, groups)
    comparison = Comparison.of(spec, runs) if spec.columns or spec.compare else None
    rows = comparison.table() if comparison else tables.as_text(spec, groups)
    figure = figures.of_table(flat, groups) if spec.figure else None
    report.sections.append(Section(spec.title, rows, figure, f"figure-{number}"))
    if comparison is None:
        return
    report.remarks += comparison.remarks()
    if len(comparison.complete) > 1:
        report.sections.append(
            Section(f"{spec.title}: probability of improvement", comparison.improvements())
        )
        report.remarks.append(INTERVALS)
    if pooled := comparison.pooled:
        report.remarks.append(INTERVALS)
        report.csv[f"aggregates-{number}"] = comparison.as_csv()
        figure = figures.profiles(spec.statistics[0], {comparison.label(k): v for k, v in pooled.items()})
        report.sections.append(Section("Performance profiles", figure=figure, stem=f"profile-{number}"))


def _overview(runs: Runs) -> list[Section]:
    """Every run's estimate against its truth, and the curves of those that trained."""
    spec = TableSpec(title="", rows=runs.varied(), statistics=[])
    groups = tables.group_runs(spec, runs)
    drawn = {"Estimate against truth": figures.against_truth(spec, groups)}
    trained = [group for group in groups if (group.runs.param("chosen.solver.steps") != "").any()]
    learned = any((group.runs.param("policy") == "").all() for group in trained)
    known = [name for name in CURVES if learned and name in runs.metrics]
    curve = next(iter(known), "own_estimate" if "own_estimate" in runs.metrics else "estimate")
    drawn["Curves over training"] = figures.of_table(spec.model_copy(update={"curve": curve}), trained)
    return [Section(title, figure=figure) for title, figure in drawn.items() if figure]


def report_folder(path: Path, name: str) -> OutputFolder:
    """A report without a ledger, as from an earlier release or from git, is known by its heading."""
    file = path / "report.md"
    presumed = [str(each.relative_to(path)) for each in path.glob("records/*.jsonl")]  # They are merged.
    if file.is_file() and file.read_bytes().startswith(f"# {tables.escape_markdown(name)}\n\n".encode()):
        names = (each.name for each in path.iterdir())
        presumed += filter(REPORT_FILES.fullmatch, names)
    return OutputFolder(path, "Choose another --output.", presumed=presumed)
