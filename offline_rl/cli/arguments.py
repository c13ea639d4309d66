"""Turns the command line into the Hydra invocations that it stands for."""

import math
import os
import re
import shlex
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from offline_rl.cli.cells import Grid, cell_grids, cost_table, quoted
from offline_rl.config.locations import CONF, built_in, study_file, study_section
from offline_rl.config.published import published_table
from offline_rl.errors import InputError
from offline_rl.secrets import in_environment, is_secret

MULTIRUN = ("-m", "--multirun", "hydra.mode=MULTIRUN")
TEXT_KEYS = re.compile(
    r".*\.(path|dir|uri|starts|mu|decimal|experiment|\w+_from|storage)"
    r"|dataset\.(ignore|categories|trusted|columns\..*)|report\.by"
)
TINY = {
    "seed": "0",
    "dataset.episodes": "30",
    "dataset.steps": "1000",
    "solver.steps": "20",
    "truth.episodes": "4",
}
"""What ``study.tiny=true`` puts in the place of a grid's own values."""


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    jobs: int = 1


@dataclass(frozen=True)
class Plan:
    invocations: list[Invocation]
    sweeping: bool
    started: str = ""
    """Tells this command's jobs from those of an earlier one in the same folder."""
    only_shows: bool = False
    cost: list[list[str]] | None = None
    """Of a published table's cells, as rows to print."""
    study: Path | None = None


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def plan(arguments: list[str]) -> Plan:
    sweeping = any(argument in MULTIRUN for argument in arguments)
    overrides = [
        _quoted(_without_secret(a), sweeping) for a in arguments if "=" in a and not a.startswith("-")
    ]
    flags = [a for a in arguments if "=" not in a or a.startswith("-")]
    folders = _config_folders(flags)
    given = {key_of(override): override.partition("=")[2] for override in overrides}
    name = given.get("experiment", "null")
    only_shows = any(flag.split("=")[0] in ("--cfg", "-c", "--help", "-h", "--info", "-i") for flag in flags)
    if name != "null" and "," in name:
        raise InputError(f"Run one experiment at a time: offline-rl -m experiment={name.split(',')[0]}")
    file = study_file(name, folders)
    grids = [Grid(shlex.split(grid)) for grid in (file and study_section(file).get("grids")) or ()]
    if table := published_table(file):
        grids += cell_grids(table, given)
    elif idle := sorted(given.keys() & {"study.cell", "study.files", "study.cost"}):
        raise InputError(f"{idle[0]} is for an experiment that rebuilds a published table, such as maze2d.")
    overrides = [o for o in overrides if key_of(o) not in ("study.cell", "study.files")]
    if file and not sweeping and not only_shows and (grids or "sweeper" in file.read_text(encoding="utf-8")):
        raise InputError(f"An experiment is a sweep: offline-rl -m experiment={name}")
    if not sweeping or only_shows:
        return Plan([Invocation(flags + with_new_options(overrides))], sweeping=False, only_shows=only_shows)

    started = f"{datetime.now():%Y-%m-%d/%H-%M-%S-%f}"
    # It names the sweep in MLflow.
    telling = " ".join(o for o in overrides if not re.match(r"hydra|tracking\.uri|force", key_of(o)))
    command = quoted(telling or "defaults")
    invocations, costs = [], []
    parts = []
    for grid in grids or [Grid([])]:
        own = [override for override in grid.overrides if key_of(override) not in given]
        if given.get("study.tiny") == "true":
            own = list(map(_shrunk, own))
        searches = "hydra/sweeper" in given
        parts += [
            (grid, each) for each in ([own + overrides] if searches else _apart(own + overrides, folders))
        ]
    for number, (grid, own) in enumerate(parts):
        jobs = math.prod(len(_values(override)) for override in own)
        marks = [f"study.sweep='{started}/{number}'", f"study.jobs={jobs}", f"study.command={command}"]
        marks += grid.marks
        if grid.cell:
            lengths = [_values(o)[0] for o in own if key_of(o) == "solver.steps"]
            costs.append(
                (grid.cell, jobs, next((int(n) for n in lengths if re.fullmatch(r"\d[\d_]*", n)), None))
            )
        if "hydra.sweep.dir" not in given:
            marks.append(f"hydra.sweep.dir='multirun/{started}'")
        subdir = given.get("hydra.sweep.subdir", "${hydra.job.num}").strip("'\"")
        if len(parts) > 1 and "hydra.job.num" in subdir:  # Each part counts its jobs from 0.
            own = [
                *(o for o in own if key_of(o) != "hydra.sweep.subdir"),
                f"hydra.sweep.subdir='{number}-{subdir}'",
            ]
        invocations.append(Invocation(flags + marks + with_new_options(own), jobs))
    if given.get("study.cost") == "true":
        return Plan([], sweeping=False, cost=cost_table(costs))
    return Plan(
        invocations, sweeping=True, started=started, cost=cost_table(costs) if costs else None, study=file
    )


def _apart(overrides: list[str], folders: list[Path]) -> list[list[str]]:
    """A sweep for each set of algorithms that take the same of its options."""
    algorithms = _algorithms(overrides)
    if len(algorithms) < 2:
        return [overrides]
    from offline_rl.cli.baselines import by_unused_options

    return [
        [
            f"algorithm={','.join(names)}" if key_of(o) == "algorithm" else o
            for o in overrides
            if key_of(o) not in unused
        ]
        for unused, names in by_unused_options(algorithms, list(map(key_of, overrides)), folders).items()
    ]


def with_new_options(overrides: list[str]) -> list[str]:
    """Hydra refuses a key that a chosen file lacks, and stops a whole sweep. The method's class decides."""
    shared = set.intersection(*(set(built_in("algorithm", name)) for name in _algorithms(overrides)))

    def is_new(override: str) -> bool:
        return override.startswith("algorithm.") and key_of(override).split(".")[1] not in shared

    return [f"++{override}" if is_new(override) else override for override in overrides]


def _algorithms(overrides: list[str]) -> list[str]:
    default = next(item["algorithm"] for item in built_in(".", "config")["defaults"] if "algorithm" in item)
    return next((_values(o) for o in reversed(overrides) if key_of(o) == "algorithm"), [default])


def _values(override: str) -> list[str]:
    parsed = OverridesParser.create().parse_override(override)
    return (
        list(parsed.sweep_string_iterator())
        if parsed.is_sweep_override() and not parsed.is_interval_sweep() and "glob(" not in override
        else [override.partition("=")[2]]
    )


def _shrunk(override: str) -> str:
    key = key_of(override)
    return f"{key}={TINY.get(key) or ','.join(_values(override)[:2])}"


def _without_secret(override: str) -> str:
    """Hydra prints its overrides and hands them to launchers, which write them to files."""
    key, _, value = override.partition("=")
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    if not is_secret(key_of(override), value) or value == "null" or value.startswith(("{", "[")):
        return override
    return f"{key}={in_environment(value)}"


def _quoted(override: str, sweeping: bool) -> str:
    """Paths and column names may hold characters that mean something in Hydra's grammar."""
    key, _, value = override.partition("=")
    if not TEXT_KEYS.fullmatch(key):
        return override
    # ${…} is Hydra's interpolation, unless a column or an existing file has it in its name.
    if "${" in value and (
        os.path.lexists(value) or (".columns." in key and not re.search(r"\$\{[\w.]+[:.]", value))
    ):
        return f"{key}={quoted(value)}"
    try:
        if sweeping or not OverridesParser.create().parse_override(override).is_sweep_override():
            _values(override)
            return override
    except HydraException:
        pass

    def quote(text: str) -> str:
        return QuotedString(text, Quote.single).with_quotes()

    if value.startswith("[") and value.endswith("]"):
        return f"{key}=[{','.join(quote(item.strip()) for item in value[1:-1].split(','))}]"
    return f"{key}={','.join(map(quote, value.split(',') if sweeping and value != ',' else [value]))}"


def _config_folders(flags: list[str]) -> list[Path]:
    words = [word for flag in flags for word in flag.split("=", 1)]
    folders = [Path(value) for flag, value in pairwise(words) if flag in ("--config-dir", "-cd")]
    for folder in folders:
        for file in folder.glob("*/*.yaml"):
            if (CONF / file.relative_to(folder)).exists():
                raise InputError(f"{file} has the name of a built-in file, and would be ignored. Rename it.")
    return folders
