"""One Hydra job: a single run, or one run of a sweep."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from offline_rl.cli.arguments import key_of
from offline_rl.cli.errors import place_in_users_code, traceback_text
from offline_rl.cli.printing import complain, say
from offline_rl.cli.stopping import current_stop, requeueable
from offline_rl.cli.sweep import ERROR, NO_METRIC, STATUS, job_folder, solves_folder, write_status
from offline_rl.config import composing as config
from offline_rl.config import rules
from offline_rl.config.keys import did_you_mean
from offline_rl.config.schema import Spec
from offline_rl.errors import InputError, Interrupted, InvalidCombination
from offline_rl.secrets import redacted

if TYPE_CHECKING:
    from offline_rl.data.dataset import Dataset
    from offline_rl.policies.base import Policy


def run_job(composed: DictConfig, debug: bool) -> float | None:
    """A sweep's job gives its ``optimized_metric``, if it has one."""
    hydra = HydraConfig.get()
    folder, overrides = Path(hydra.runtime.output_dir), list(hydra.overrides.task)
    if hydra.mode != RunMode.MULTIRUN:
        _single(_checked(composed, overrides), folder)
        return None
    with requeueable():
        return _sweep_job(composed, overrides, folder, debug)


def _sweep_job(composed: DictConfig, overrides: list[str], folder: Path, debug: bool) -> float | None:
    label = " ".join(
        o.removeprefix("++") for o in overrides if key_of(o).split(".")[0] not in ("experiment", "study")
    )
    value = trace = None
    try:
        job_folder(folder).require_free([STATUS, ERROR])
    except InputError as refusal:
        complain(f"[{HydraConfig.get().job.num}] {label}: failed. {refusal}")
        return None
    try:
        with current_stop().armed():
            status, message, value = _in_sweep(_checked(composed, overrides), folder, composed)
    except InvalidCombination as refusal:
        status, message = "skipped", str(refusal)
    except Interrupted:
        status, message = "killed", "Stopped by a signal."
    except (Exception, SystemExit) as error:  # A user's policy may call sys.exit.
        status, message = "failed", str(error) if isinstance(error, InputError) else repr(error)
        message, trace = message + place_in_users_code(error), traceback_text(error)
        if debug:
            complain(trace)
    write_status(folder, composed, redacted(label), status, message, trace)
    if status != "killed":
        say(f"[{HydraConfig.get().job.num}] {label}: {status}. {message}")
    return value


def _checked(composed: DictConfig, overrides: list[str]) -> Spec:
    values, chosen = config.to_plain(composed), HydraConfig.get().runtime.choices.get("algorithm")
    if isinstance(values.get("algorithm"), dict):
        values["algorithm"].setdefault("name", chosen)
    spec = config.parse(values, map(key_of, overrides))
    rules.check(spec)
    # joblib shares the cores out by itself. Under Slurm, BLAS would see the whole node's.
    if cores := os.environ.get("SLURM_CPUS_PER_TASK"):
        os.environ.setdefault("OMP_NUM_THREADS", cores)
    return spec


# The imports below take seconds, so they wait until the config is known to be good.


def _inputs(spec: Spec) -> "tuple[Dataset, list[Policy]]":
    from offline_rl import inputs

    dataset = inputs.load_log(spec)
    return dataset, [] if spec.learns else inputs.load_targets(spec.policy, spec.dataset, dataset)


def _single(spec: Spec, folder: Path) -> None:
    from offline_rl.cli import terminal
    from offline_rl.recorded_run import recorded_run
    from offline_rl.run import Job
    from offline_rl.tracking.report.summary import describe_log

    with terminal.progress_bar("Reading"):
        dataset, policies = _inputs(spec)
    for line in describe_log(dataset):
        say(line)
    with terminal.progress_bar("Fitting") as show:
        outcome = recorded_run(Job.of(spec, dataset, policies), folder, show=show)
    terminal.show_outcome(outcome, dataset.notes, folder)


def _in_sweep(spec: Spec, folder: Path, composed: DictConfig) -> tuple[str, str, float | None]:
    from offline_rl.cli.terminal import sweep_line
    from offline_rl.recorded_run import record_failure, recorded_run
    from offline_rl.run import Job
    from offline_rl.tracking.store import COMMAND

    tags = {"sweep": str(composed.study.sweep), "sweep_jobs": str(composed.study.jobs)}
    tags[COMMAND] = str(composed.study.command)
    if composed.study.filed_as:
        tags |= {"cell": composed.study.filed_as, "cell_changed": composed.study.changed}
    try:
        dataset, policies = _inputs(spec)
    except InvalidCombination:
        raise
    except Exception as error:
        record_failure(spec, error, tags)
        raise
    solves = solves_folder(Path(HydraConfig.get().sweep.dir), tags["sweep"])
    outcome = recorded_run(Job.of(spec, dataset, policies), folder, tags, sweep_folder=solves)
    value = _optimized(outcome.result.scalars(), spec.optimized_metric)
    return "reused" if outcome.reused else "finished", sweep_line(outcome), value


def _optimized(metrics: dict[str, float], name: str | None) -> float | None:
    if name is None:
        return None
    if name not in metrics:
        hint = did_you_mean(name, metrics) or f" It has {', '.join(metrics)}."
        raise InputError(f"{NO_METRIC}.{hint}")
    return metrics[name] if math.isfinite(metrics[name]) else None
