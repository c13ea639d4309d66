"""The Python interface. ``settings`` are the command's keys, as in ``{"solver.steps": 1000}``."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from offline_rl import inputs
from offline_rl.assessment.result import Result
from offline_rl.config import rules
from offline_rl.config.composing import compose
from offline_rl.config.keys import flatten
from offline_rl.config.method import Estimator, Learner
from offline_rl.data.dataset import Dataset
from offline_rl.data.read import flat_arrays
from offline_rl.data.read.formats import parquet_files, sheet_of
from offline_rl.data.read.joining import joined_logs
from offline_rl.errors import InputError
from offline_rl.files import existing, user_path
from offline_rl.models.dynamics.ensemble import Dynamics
from offline_rl.policies import columns, onnx_export, saved
from offline_rl.policies.base import Policy
from offline_rl.policies.function import FunctionPolicy
from offline_rl.policies.table_file import read_table_policy, table_layout
from offline_rl.problem import Problem
from offline_rl.recorded_run import recorded_run
from offline_rl.run import Job, run
from offline_rl.tasks.gym_task import GymTask
from offline_rl.tasks.oracle import Oracle, Watcher
from offline_rl.tasks.recipes import RECIPES
from offline_rl.tasks.registry import TASKS
from offline_rl.tracking.outputs import read_outputs

Source = str | Path | pd.DataFrame | GymTask


def load_dataset(source: Source | Sequence[Source | Dataset], **options: Any) -> Dataset:
    """A task or its name, a file, a Minari id or folder, or a DataFrame; or a list of them, to be joined.

    ``options`` are the ``dataset.*`` keys, as in ``episodes=100`` or ``columns={"reward": "gain"}``.
    ``policy_columns`` names the columns that ``load_policy("columns", ...)`` is going to read.
    """
    if "holdout" in options:
        raise InputError("holdout is an argument of learn.")
    if "stationary" in options:
        raise InputError("dataset.stationary is a setting of evaluate and learn, beside their horizon.")
    given, carried = dict(options), options.pop("policy_columns", None)
    whole = {"dataset.env_kwargs": options.pop("env_kwargs")} if "env_kwargs" in options else {}
    settings = dict(flatten(options, "dataset.")) | whole
    if carried:
        settings |= {"policy": "columns", "policy.columns": list(carried)}
    if isinstance(source, list | tuple):
        return _joined(source, settings, given)
    if isinstance(source, GymTask):
        own = {"dataset": "task", "dataset.name": source.name, "dataset.task": source}
        return inputs.read_dataset(compose(own | settings))
    if isinstance(source, pd.DataFrame):
        return inputs.read_dataset(compose({"dataset": "file", **settings}), source)
    if not isinstance(source, str | Path):
        raise InputError(
            f"load_dataset takes a name, a path, a DataFrame or a GymTask, not {type(source).__name__}."
        )
    path = user_path(source, "The dataset")
    if isinstance(source, str) and source in TASKS | RECIPES:
        settings["dataset"] = source
    elif isinstance(source, str) and not path.suffix and not os.path.lexists(path):
        settings |= {"dataset": "minari", "dataset.id": source}
    else:
        is_minari = existing(path, "dataset.path").is_dir() and not parquet_files(path)
        settings |= {"dataset": "minari" if is_minari else "file", "dataset.path": path}
    return inputs.read_dataset(compose(settings))


def _joined(
    sources: Sequence[Source | Dataset], settings: dict[str, Any], options: dict[str, Any]
) -> Dataset:
    def table(source: object) -> Path | pd.DataFrame | None:
        if not isinstance(source, str | Path):
            return source if isinstance(source, pd.DataFrame) else None
        path = user_path(source, "The dataset")
        is_table = path.is_file() and path.suffix.lower() not in flat_arrays.SUFFIXES
        return path if is_table or (path.is_dir() and parquet_files(path)) else None

    if not sources:
        raise InputError("load_dataset was given an empty list.")
    tables = [found for each in sources if (found := table(each)) is not None]
    if len(tables) == len(sources) > 1 and (
        log := inputs.read_tables(compose({"dataset": "file", **settings}), tables)
    ):
        return log
    logs = [each if isinstance(each, Dataset) else load_dataset(each, **options) for each in sources]
    return joined_logs(logs) if len(logs) > 1 else logs[0]


def load_policy(source: Any, dataset: Dataset | None = None, **options: Any) -> Policy:
    """A path, a DataFrame, a function, an object with ``sample`` or ``predict``, or a kind's name.

    The kinds are ``"reference"``, ``"columns"`` and ``"uniform"``. They and ONNX policies need ``dataset``.
    ``options`` are the ``policy.*`` keys.
    """
    if dataset is not None:
        _require_dataset(dataset)
    if isinstance(source, pd.DataFrame):
        return read_table_policy(sheet_of("The policy's DataFrame", source, table_layout()))
    if not isinstance(source, str | Path):
        name = options.pop("name", getattr(source, "__name__", type(source).__name__))
        own = compose({"policy": "python", **dict(flatten(options, "policy."))}).policy
        # A live object may hold what no digest sees, so nothing from another process is reused for it.
        return FunctionPolicy(
            source, name, inputs.action_labels(own.actions), uuid.uuid4().hex, None, own.output
        )
    text = {f"dataset.{key}": options.pop(key) for key in ("encoding", "decimal") if key in options}
    settings: dict[str, Any] = {"policy": source}
    if source not in ("reference", "columns", "uniform"):
        path = existing(source, "policy.path")
        settings = {"policy": inputs.kind_of(path), "policy.path": path}
    spec = compose(settings | text | dict(flatten(options, "policy.")))
    if source == "columns" and dataset is not None:
        return columns.ahead_of_horizon(
            dataset, spec.policy.columns, inputs.action_labels(spec.policy.actions)
        )
    policies = inputs.load_targets(spec.policy, spec.dataset, dataset)
    if len(policies) > 1:
        raise InputError(f"{source} stands for {len(policies)} policies; load them one at a time.")
    return policies[0]


def evaluate(
    dataset: Dataset,
    policy: Policy | Callable[..., Any] | Sequence[Policy | Callable[..., Any]],
    algorithm: str | Estimator = "auto",
    *,
    gamma: float = 0.99,
    horizon: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
) -> Result:
    """Estimate a policy's value, or rank several.

    With ``output``, the run is recorded as the command records it: in that folder and in MLflow.
    """
    _require_dataset(dataset)
    given = policy if isinstance(policy, list | tuple) else [policy]
    policies = [each if isinstance(each, Policy) else load_policy(each, dataset) for each in given]
    if not policies:
        raise InputError("The list of policies is empty.")
    basics = {"algorithm": algorithm, "gamma": gamma, "horizon": horizon, "seed": seed}
    return _solve(dataset, policies, basics, settings, output)


def learn(
    dataset: Dataset,
    algorithm: str | Learner = "improve",
    *,
    gamma: float = 0.99,
    horizon: int | None = None,
    seed: int = 0,
    holdout: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
) -> Result:
    """Learn a policy, which is the result's ``policy``. ``output`` is as in ``evaluate``."""
    _require_dataset(dataset)
    basics = {"algorithm": algorithm, "gamma": gamma, "horizon": horizon, "seed": seed}
    return _solve(dataset, [], basics | {"dataset.holdout": holdout}, settings, output)


def fit_dynamics(log: Dataset | Problem, *, members: int = 4, seed: int = 0) -> Dynamics:
    """The ensemble that ``model_based`` and ``mopo`` use. A method of your own gives it its ``problem``."""
    from offline_rl.models.dynamics.objective import default_dynamics  # Lightning takes seconds to load.

    spec = compose({"algorithm": "model_based", "algorithm.members": members, "model": "mlp", "seed": seed})
    if isinstance(log, Problem):
        return default_dynamics(replace(log, spec=log.spec.model_copy(update={"seed": seed})), members)
    _require_dataset(log)
    return default_dynamics(Problem.of(spec, inputs.prepared(log, spec).transitions), members)


def save_policy(policy: Policy, folder: str | Path) -> None:
    """Store a table or a learned policy for ``load_policy`` and ``policy=saved``."""
    saved.save_policy(_require_policy(policy), user_path(folder, "folder"))


def export_onnx(policy: Policy, path: str | Path) -> None:
    """Write a table or a learned policy as ONNX: probabilities, or the mean continuous action."""
    onnx_export.export_onnx(_require_policy(policy), user_path(path, "path"))


def load_result(folder: str | Path) -> Result:
    """Read a run's folder."""
    return read_outputs(existing(folder, "folder"))


def _require_dataset(dataset: object) -> None:
    if not isinstance(dataset, Dataset):
        raise InputError(f"dataset must come from load_dataset, and is a {type(dataset).__name__}.")


def _require_policy(policy: object) -> Policy:
    if not isinstance(policy, Policy):
        raise InputError(f"policy must be a Policy, such as a result's, and is a {type(policy).__name__}.")
    return policy


def _solve(
    dataset: Dataset,
    policies: list[Policy],
    basics: dict[str, Any],
    settings: Mapping[str, Any] | None,
    output: str | Path | None,
) -> Result:
    if not isinstance(settings or {}, Mapping) or not all(isinstance(key, str) for key in settings or {}):
        raise InputError('settings must map keys to values, as in {"solver.steps": 1000}.')
    for key in settings or {}:
        if key.lstrip("+").split(".")[0] in ("dataset", "policy") and key not in (
            "dataset.stationary",
            "dataset.history",
        ):
            raise InputError(f"{key} belongs to load_dataset or load_policy.")
    if basics["horizon"] is None:
        basics["horizon"] = dataset.stages or dataset.transitions.stages
    spec = compose({"dataset": "minari", "dataset.id": dataset.name} | basics | dict(settings or {}))
    untyped = {"dataset", "dataset.id", "dataset.holdout", *(() if spec.horizon else ("horizon",))}
    spec = spec.model_copy(update={"typed": spec.typed - untyped})
    spec = spec.changed("dataset", name=dataset.origin.task or "loaded")
    rules.check(spec)
    if policies:  # So that the records tell one policy from another.
        spec = spec.changed("policy", kind="loaded", path=[policy.name for policy in policies])
    if spec.learns == bool(policies):
        verb = "learn" if policies else "evaluate"
        raise InputError(f"algorithm={spec.algorithm.name} is for {verb}().")
    refitted = len(policies) > 1 or (not spec.learns and (spec.interval.enabled or spec.interval.refits))
    if refitted and not all(isinstance(callback, dict) for callback in spec.callbacks.values()):
        raise InputError("A callback object would carry its state from fit to fit. Give it as a _target_.")
    given, dataset = dataset, inputs.prepared(dataset, spec)
    policies = [
        columns.staged(each, lambda own: dataset if own is given else inputs.prepared(own, spec))
        for each in policies
    ]
    job = Job.of(spec, dataset, policies, recorded=output is not None)
    if output is not None:
        return recorded_run(job, user_path(output, "output")).result
    oracle = Oracle(job.spec, job.dataset)
    return run(job, oracle, Watcher(oracle, spec.truth.every))
