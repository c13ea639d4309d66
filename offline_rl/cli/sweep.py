"""Each job's fate, kept in its folder, and a sweep's closing summary."""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, ListConfig, OmegaConf, read_write

from offline_rl.cli.printing import complain, say
from offline_rl.errors import InputError
from offline_rl.files import read_json, write_json
from offline_rl.ownership import OutputFolder
from offline_rl.secrets import in_environment, is_secret, redacted

STATUS, ERROR = "status.json", "error.txt"
SWEEP_FILES = {
    "multirun.yaml": rb"\n    name: offline-rl\n",
    "optimization_results.yaml": rb"^format: \d+\nname: optuna\n",
}
"""What a sweeper writes beside its jobs, each with what shows that it is ours."""

MOST_LISTED = 20
NO_METRIC = "optimized_metric is none of this run's metrics"


@dataclass
class Launched:
    """What the launching process learns from Hydra of a sweep."""

    folders: list[Path] = field(default_factory=list)
    searched_jobs: int = 0
    uri: str | None = None
    command: str = ""


_LAUNCHED: ContextVar[Launched] = ContextVar("the sweep")


def expect(jobs: int) -> None:
    """A search counts its jobs as it launches them, since its command does not say how many there are."""
    _LAUNCHED.get(Launched()).searched_jobs += jobs


def read_status(folder: Path) -> dict[str, Any]:
    """Empty if the folder has none of ours."""
    with suppress(InputError):
        if {"job", "status", "message"} <= (status := read_json(folder / STATUS, 1)).keys():
            return status
    return {}


def job_folder(path: Path) -> OutputFolder:
    presumed = (STATUS, ERROR) if read_status(path) else ()
    return OutputFolder(path, "Choose another hydra.sweep.dir.", presumed=presumed)


def write_status(
    folder: Path, config: DictConfig, job: str, status: str, message: str, error: str | None
) -> None:
    """``error`` is a traceback."""
    content = {"format": 1, "job": job, "status": status, "message": redacted(message)}
    content |= {"sweep": str(config.study.sweep), "experiment": str(config.tracking.experiment)}
    with job_folder(folder).publishing(STATUS, stale=[ERROR]) as draft:
        write_json(draft / STATUS, content)
        if error:
            (draft / ERROR).write_text(error, encoding="utf-8")


def solves_folder(sweep_folder: Path, sweep: str) -> Path:
    """For what the jobs share. It lasts as long as the command, whose start ``sweep`` begins with."""
    return sweep_folder.absolute() / f".solves-{re.sub(r'[^0-9]', '', sweep)[:20]}"


class Outcomes(Callback):
    """Tells the launching process where its jobs write, since they may run on other machines."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder, launched = Path(config.hydra.sweep.dir), _LAUNCHED.get(Launched())
        for name, mark in SWEEP_FILES.items():
            file = folder / name
            if os.path.lexists(file) and not (file.is_file() and re.search(mark, file.read_bytes())):
                complain(f"Error: {file} is not offline_rl's, so it is kept. Choose another hydra.sweep.dir.")
                sys.exit(1)  # Hydra would turn an exception into a warning, and go on.
        # The sweeper saves this config, and a launcher may pickle it.
        with read_write(config), read_write(config.hydra):
            _hide_secrets(config, "")
        launched.uri, launched.command = config.tracking.uri, str(config.study.command)
        if folder not in launched.folders:
            launched.folders.append(folder)


def _hide_secrets(section: DictConfig | ListConfig, prefix: str) -> None:
    values: Any = OmegaConf.to_container(section, resolve=False)
    for key, value in values.items() if isinstance(values, dict) else enumerate(values):
        if isinstance(value, dict | list) and not OmegaConf.is_interpolation(section, key):
            _hide_secrets(section[key], f"{prefix}.{key}")
        elif is_secret(f"{prefix}.{key}", value):
            section[key] = in_environment(value)


@contextmanager
def launching() -> Iterator[Launched]:
    """Hydra builds ``Outcomes`` itself, so the record reaches it through the context."""
    token = _LAUNCHED.set(Launched())
    try:
        yield _LAUNCHED.get()
    finally:
        _LAUNCHED.reset(token)


def summarise(launched: Launched, expected: int, started: str, study: Path | None, stopped: bool) -> bool:
    """Print how the sweep that ``started`` then went. True if no job failed or went missing."""
    folders = launched.folders
    for folder in folders:
        shutil.rmtree(solves_folder(folder, started), ignore_errors=True)
    found = (read_status(file.parent) for folder in folders for file in sorted(folder.rglob(STATUS)))
    jobs = [job for job in found if job.get("sweep", "").startswith(started)]
    expected = launched.searched_jobs or expected
    counts = Counter(job["status"] for job in jobs)
    if len(jobs) < expected:
        counts["without a status"] = expected - len(jobs)
    say(
        f"Sweep of {counts.total()} jobs: {', '.join(f'{n} {status}' for status, n in counts.items())}.",
        "bold",
    )
    for reason, count in Counter(j["message"] for j in jobs if j["status"] == "skipped").items():
        say(f"Skipped {count}: {reason}")
    for job in [job for job in jobs if job["status"] == "failed"][:MOST_LISTED]:
        complain(f"Failed: {job['job']}: {job['message']}")
    if folders:
        say(f"Files: {folders[0]}")
    unfinished = counts.keys() - {"finished", "reused", "skipped"}
    recorded = (job["experiment"] for job in jobs if job["status"] in ("finished", "reused") and not stopped)
    for experiment in dict.fromkeys(recorded):
        from offline_rl.cli.closing import show_sweep

        show_sweep(launched.uri, experiment, launched.command, study)
    if unfinished:
        say("The same command again reuses the finished runs and resumes the others.")
    elif not counts.keys() - {"skipped"}:
        complain("Every job was skipped.")
        return False
    return not unfinished
