"""An experiment's whole report, as files."""

from dataclasses import dataclass
from pathlib import Path

from offline_rl.core.errors import InputError, blame
from offline_rl.report import tables
from offline_rl.report.figures import save_figure
from offline_rl.report.runs import CONTENTS, Runs
from offline_rl.report.tables import TableSpec
from offline_rl.spec.studies import study_section

MOST_LISTED = 10
USUAL_STATISTICS = {
    "estimate": "estimate",
    "true_value": "true_value",
    "rmse": "error",
    "return": "return",
    "warned": "warnings",
    "cpu_seconds": "cpu_seconds",
}
"""Each with the metric that it needs."""


@dataclass(frozen=True)
class Report:
    tables: list[tuple[str, list[list[str]]]]
    remarks: list[str]


def layout(runs: Runs, file: Path | None, by: list[str] | None) -> list[TableSpec]:
    """The study's own tables, or else one table grouped by whatever varied."""
    if unknown := [key for key in by or () if key not in runs.params]:
        raise InputError(
            f"--by {unknown[0]}: no run has this param. These varied: {', '.join(runs.varied())}."
        )
    if file and not by and (entries := study_section(file).get("tables")):
        with blame(f"study.tables in {file}"):
            return [TableSpec.model_validate(entry) for entry in entries]
    statistics = [name for name, metric in USUAL_STATISTICS.items() if metric in runs.metrics]
    return [TableSpec(title="All runs", rows=by or runs.varied(), statistics=statistics or ["estimate"])]


def write_report(name: str, runs: Runs, specs: list[TableSpec], folder: Path) -> Report:
    folder.mkdir(parents=True, exist_ok=True)
    report = Report([], remarks(runs))
    markdown, latex = [f"# {tables.escape_markdown(name)}"], []
    for number, spec in enumerate(specs, start=1):
        apart = [key for key in CONTENTS if key in runs.params and key not in spec.rows]
        spec = spec.model_copy(update={"rows": [*spec.rows, *apart]})
        groups = tables.group_runs(spec, runs)
        if not groups:
            report.remarks.append(f"No run belongs to the table: {spec.title}.")
            continue
        rows = tables.as_text(spec, groups)
        report.tables.append((spec.title, rows))
        markdown += [f"## {spec.title}", tables.as_markdown(rows)]
        latex.append(tables.as_latex(spec.title, rows))
        (folder / f"table-{number}.csv").write_text(tables.as_csv(spec, groups), encoding="utf-8")
        if spec.figure:
            save_figure(spec, groups, folder / f"figure-{number}.png")
            markdown.append(f"![{spec.title}](figure-{number}.png)")
    markdown += map(tables.escape_markdown, report.remarks)
    (folder / "report.md").write_text("\n\n".join(markdown) + "\n", encoding="utf-8")
    (folder / "tables.tex").write_text("\n\n".join(latex) + "\n", encoding="utf-8")
    return report


def remarks(runs: Runs) -> list[str]:
    """What a reader must know about the runs behind the numbers."""
    about = runs.about.reindex(columns=["status", "name", "error", "sweep", "sweep_jobs", "code_version"])
    unfinished = about[about["status"] != "FINISHED"].fillna("")
    lines = [
        f"{len(about) - len(unfinished)} finished runs, and {len(unfinished)} failed or unfinished. "
        "± is the standard deviation over runs."
    ]
    lines += [
        f"{run['status']}: {run['name']}. {run['error']}".strip()
        for _, run in unfinished.head(MOST_LISTED).iterrows()
    ]
    # The grids of one command share its start time.
    commands = about["sweep"].dropna().astype(str).str.rpartition("/")
    if len(commands):
        latest = about.loc[commands.index[commands[0] == commands[0].max()]]
        expected = sum(int(jobs.iloc[0]) for _, jobs in latest.groupby("sweep")["sweep_jobs"])
        if expected > len(latest):
            lines.append(
                f"{expected - len(latest)} of the last sweep's {expected} jobs are missing: "
                "skipped as invalid, repeating another job, or never started."
            )
    lines += [
        f"Some runs name the same {key.partition('.')[0]}, with other content. {key} keeps them apart."
        for key in CONTENTS
        if key in runs.params
    ]
    lines += _shared_solves(runs.finished)
    if (versions := about["code_version"].nunique()) > 1:
        lines.append(f"The runs come from {versions} versions of the code.")
    return lines


def _shared_solves(runs: Runs) -> list[str]:
    """A run's ``method`` is "name (model: solve)" where other objectives can have the same solve."""
    methods = runs.about.reindex(columns=["method"])["method"].dropna().astype(str)
    named = methods.str.extract(r"^(?P<name>.+) \((?P<solve>\w+: .+)\)$").dropna().drop_duplicates()
    return [
        f"{', '.join(sorted(names))} share one solve ({solve}), so their rows are no independent evidence."
        for solve, names in named.groupby("solve")["name"]
        if len(names) > 1
    ]
