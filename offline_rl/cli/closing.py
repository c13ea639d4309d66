"""What a sweep ends with: its table, its page on the parent run, and a link to its runs."""

import tempfile
import warnings
from pathlib import Path

from offline_rl.cli.printing import say
from offline_rl.cli.report import show_report
from offline_rl.errors import InputError, blame
from offline_rl.tracking import store
from offline_rl.tracking.dashboard import save_view
from offline_rl.tracking.report.layout import Request, layout
from offline_rl.tracking.report.runs import CONTENTS, load_runs
from offline_rl.tracking.report.study import INDEX, report_of


def show_sweep(given_uri: str | None, name: str, command: str, study: Path | None) -> None:
    """The runs are safe by now, so a failure here is only mentioned."""
    try:
        with blame("The sweep's report"), warnings.catch_warnings(action="ignore"):
            _show(store.resolve_uri(given_uri), name, command, study)
    except InputError as error:
        say(f"There is no table. {error}", "yellow")


def _show(uri: str, name: str, command: str, study: Path | None) -> None:
    runs = load_runs(uri, name, command)
    report = report_of(name, runs, layout(runs, study, Request()))
    show_report(report)
    client = store.connect(uri)
    experiment = store.experiment_id(client, uri, name)
    with tempfile.TemporaryDirectory() as folder:
        (page := Path(folder, INDEX)).write_text(report.page(), encoding="utf-8")
        client.log_artifact(store.parent_of(client, uri, experiment, command), str(page))
    varied = [key for key in runs.varied() if key not in CONTENTS]
    say(f"MLflow: {save_view(client, uri, experiment, command, list(map(str, runs.metrics)), varied)}")
    say(f"The chart button there compares the runs. The sweep's parent run holds {INDEX}.")
