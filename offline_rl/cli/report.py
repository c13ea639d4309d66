"""``offline-rl-report``: tables and figures from recorded runs."""

import argparse
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from offline_rl.cli.errors import Parser, friendly_errors
from offline_rl.cli.main import spare_the_collector
from offline_rl.cli.printing import say, show_table
from offline_rl.config.locations import RESULTS, study_file
from offline_rl.config.published import PublishedTable, published_table
from offline_rl.errors import InputError

if TYPE_CHECKING:
    from offline_rl.tracking.report.study import Report


def main() -> None:
    spare_the_collector()
    parser = Parser(prog="offline-rl-report", description="Tables and figures from MLflow runs.")
    parser.add_argument(
        "name", nargs="?", default="offline_rl", help="a study or any MLflow experiment (default: offline_rl)"
    )
    parser.add_argument("--uri", help="the tracking store (default: as for offline-rl)")
    parser.add_argument("--output", type=Path, default=Path("reports"), help="the report goes in OUTPUT/NAME")
    parser.add_argument("--rows", "--by", nargs="+", metavar="PARAM", help="group by these params instead")
    parser.add_argument("--columns", nargs="+", metavar="PARAM", help="the params that tell tasks apart")
    parser.add_argument("--metric", help="compare the rows on this, with IQM, intervals and profiles")
    parser.add_argument(
        "--where", nargs="+", action="extend", default=[], metavar="PARAM=VALUE", help="only these runs"
    )
    parser.add_argument("--curve", metavar="METRIC", help="draw this over training")
    parser.add_argument(
        "--formats", nargs="+", choices=["png", "pdf", "svg"], default=[], help="of the figures"
    )
    parser.add_argument("--config-dir", type=Path, help="where your own experiment/NAME.yaml is")
    parser.add_argument(
        "--sync", action="store_true", help="only send records that are waiting for the store"
    )
    arguments = parser.parse_args()
    with friendly_errors(os.environ.get("HYDRA_FULL_ERROR") == "1"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _report(arguments)


def _report(arguments: argparse.Namespace) -> None:
    from offline_rl.tracking.delivery import deliver_waiting
    from offline_rl.tracking.report.layout import Request, chosen_runs, layout
    from offline_rl.tracking.report.runs import load_runs
    from offline_rl.tracking.report.study import REPORT_FILES, report_folder, report_of
    from offline_rl.tracking.store import resolve_uri

    uri = resolve_uri(arguments.uri)
    waiting, rejected = deliver_waiting(uri)
    for reason in rejected:
        say(f"MLflow lacks the run {reason}", "yellow")
    if waiting:
        raise InputError(f"The tracking store cannot be reached; {waiting} runs are still waiting for it.")
    if arguments.sync:
        say(f"The tracking store has every {'other ' * bool(rejected)}record.")
        return
    file = study_file(arguments.name, [arguments.config_dir] if arguments.config_dir else [])
    folder = arguments.output / re.sub(r"[^\w-]+", "_", arguments.name)
    asked = Request(*(getattr(arguments, name) for name in Request._fields))
    table = None if any(asked) or arguments.where else published_table(file)
    runs = None if table else chosen_runs(load_runs(uri, arguments.name), arguments.where)
    specs = layout(runs, file, asked) if runs else []
    target = report_folder(folder, arguments.name)
    with target.publishing("report.md", stale=list(filter(REPORT_FILES.fullmatch, target.known()))) as draft:
        if runs:
            report = report_of(arguments.name, runs, specs)
        elif table:
            report = _published(arguments, table, uri, folder, draft)
        report.write(draft, arguments.formats)
    show_report(report)
    say(f"Markdown, LaTeX, CSV and figures: {folder} (open index.html)")


def show_report(report: "Report") -> None:
    for title, rows in report.tables:
        say(title, "bold")
        show_table(rows)
    for remark in report.remarks:
        say(remark)


def _published(
    arguments: argparse.Namespace, table: PublishedTable, uri: str, folder: Path, draft: Path
) -> "Report":
    """From the folder's records and the store's runs. With neither, from the project's own records."""
    from offline_rl.tracking.report import records
    from offline_rl.tracking.report.published import published_report
    from offline_rl.tracking.report.runs import NoRuns, load_runs

    everything = records.read_records(folder)
    with suppress(NoRuns):
        everything = records.merged(
            everything, records.from_runs(load_runs(uri, arguments.name), table.metric)
        )
    records.write_records(draft, everything)
    if not everything and (everything := records.read_records(RESULTS / folder.name)):
        say("You have no runs of this study, so these are the project's own.", "yellow")
    return published_report(arguments.name, table, everything)
