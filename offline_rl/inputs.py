"""Loads the log and the policies that a spec names."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

import pandas as pd

from offline_rl.checkpoints import CHECKPOINT
from offline_rl.config.schema import DatasetSpec, PolicySpec, Spec
from offline_rl.config.targets import TARGET, build, parameters_of, resolve
from offline_rl.data import minari_store
from offline_rl.data.cells import as_label
from offline_rl.data.dataset import Dataset, Origin
from offline_rl.data.groups import with_groups
from offline_rl.data.history import with_depth, with_terms
from offline_rl.data.limits import MAX_LABELS
from offline_rl.data.pictures import as_numbers
from offline_rl.data.read import flat_arrays, minari_reader
from offline_rl.data.read.columns import log_layout
from offline_rl.data.read.corrections import WILD_OUTCOME
from offline_rl.data.read.formats import read_sheet, sheet_of
from offline_rl.data.read.joining import joined_sheets
from offline_rl.data.read.log_table import read_log
from offline_rl.data.read.state_columns import read_starts
from offline_rl.data.read.structure import UNKNOWN_STARTS
from offline_rl.data.sheet import Layout
from offline_rl.data.spaces import Label, Space
from offline_rl.data.stages import within_horizon
from offline_rl.errors import InputError, InvalidCombination
from offline_rl.files import existing, user_path
from offline_rl.policies.base import Policy, UniformPolicy
from offline_rl.policies.binding import alignment_notes, bind
from offline_rl.policies.columns import columns_policy
from offline_rl.policies.function import load_function
from offline_rl.policies.lineage import fingerprint
from offline_rl.policies.onnx_runner import OnnxPolicy
from offline_rl.policies.saved import SAVED, load_saved, saved_folders
from offline_rl.policies.table_file import read_table_policy, table_layout
from offline_rl.tasks.gym_task import GymTask
from offline_rl.tasks.logs import own_task_log, task_log
from offline_rl.tasks.recipes import RECIPES
from offline_rl.tasks.registry import TASKS, make_task
from offline_rl.tracking.sources import code_digest

Item = TypeVar("Item")


def load_log(spec: Spec) -> Dataset:
    columns, read = spec.dataset.columns, spec
    if spec.budget and spec.dataset.name == "file":
        outcomes = list(dict.fromkeys([*(columns.outcomes or ()), *spec.budget]))
        read = spec.changed("dataset", columns=columns.model_copy(update={"outcomes": outcomes}))
    return prepared(read_dataset(read), spec)


def prepared(dataset: Dataset, spec: Spec) -> Dataset:
    """With the horizon and the subgroups that ``spec`` asks for."""
    if spec.dataset.stationary is not None and not (spec.horizon or dataset.stages):
        raise InvalidCombination("dataset.stationary has no effect without a horizon.")
    data, modelled = dataset.transitions, spec.algorithm.routes or spec.algorithm.name == "auto"
    modelled = modelled or spec.algorithm.chooses_among_others
    if modelled and data.discrete_actions and not data.finite and data.action_space.size > MAX_LABELS:
        raise InvalidCombination(
            f"{dataset.name} has {data.action_space.size:,} actions, and with states that are vectors the "
            f"limit is {MAX_LABELS:,}. Group the actions, or give the states as labels."
        )
    if unknown := [name for name in spec.budget if name not in (data.outcomes or {})]:
        known = f"It has {', '.join(data.outcomes)}." if data.outcomes else "It has none."
        raise InputError(
            f"budget.{unknown[0]} names no outcome of the log. {known} List it in dataset.columns.outcomes."
        )
    if not (dataset.transitions.picture and _takes_pictures(spec)):
        dataset = as_numbers(dataset)
    elif spec.horizon or spec.dataset.holdout or spec.report.by:
        raise InvalidCombination("A network for pictures takes no horizon, dataset.holdout or report.by.")
    dataset = with_groups(replace(dataset, fingerprint=fingerprint(data)), spec.report.by or [])
    dataset = within_horizon(dataset, spec.horizon, spec.dataset.stationary, spec.algorithm.pools_stages)
    depth = dataset.history if spec.dataset.history is None else spec.dataset.history
    if depth and (dataset.origin.task or dataset.origin.env_id) and spec.learns and spec.truth.enabled:
        raise InvalidCombination(
            "An environment shows no earlier rows, so dataset.history needs truth.enabled=false."
        )
    return dataset if depth is None else with_depth(dataset, depth)


def as_needed_by(policies: Sequence[Policy], dataset: Dataset) -> Dataset:
    """With the terms that they learned with, and the previous row if one asks for a history."""
    if dataset.history is None and any(policy.reads_history for policy in policies):
        dataset = replace(with_depth(dataset, 1), history=None)
    return with_terms(dataset, [term for policy in policies for term in policy.terms])


def _takes_pictures(spec: Spec) -> bool:
    own = spec.learns and spec.network
    return bool(own) and "picture" in parameters_of(resolve(spec.network[TARGET], "network"))


def _read_file(path: Path, spec: Spec, layout: Layout) -> Dataset:
    settings = spec.dataset
    if path.suffix.lower() not in flat_arrays.SUFFIXES:
        return read_log(read_sheet(path, layout), settings, spec.policy.columns or ())
    mapped = settings.columns.model_dump(exclude_none=True) or settings.ignore or settings.categories
    if not mapped and flat_arrays.has_standard_names(path):
        return flat_arrays.read_flat_arrays(path)
    table = flat_arrays.array_table(path, settings.columns)
    return read_log(sheet_of(str(path), table, layout), settings, spec.policy.columns or ())


def read_tables(spec: Spec, tables: Sequence[Path | pd.DataFrame]) -> Dataset | None:
    """As one log. None where only their order tells one's last episode from the next one's first."""
    settings, extra = spec.dataset, spec.policy.columns or ()
    layout, episode = log_layout(settings, extra), settings.columns.episode or "episode"
    sheets = [
        read_sheet(each, layout) if isinstance(each, Path) else sheet_of(f"DataFrame {n}", each, layout)
        for n, each in enumerate(tables, start=1)
    ]
    if not (settings.wide or sheets[0].find(episode)):
        alone = [read_log(sheet, settings, extra).transitions for sheet in sheets]
        if any(len(data) > data.episodes or not data.terminated.all() for data in alone):
            return None
    return _as_asked(read_log(joined_sheets(sheets, episode), settings, extra), settings, layout)


def read_dataset(spec: Spec, frame: pd.DataFrame | None = None) -> Dataset:
    settings = spec.dataset
    layout = log_layout(settings, spec.policy.columns or ())
    if settings.task is not None:
        task = build("dataset.task", GymTask, settings.task, {})
        dataset = own_task_log(task, settings, code_digest({"dataset.task": settings.task}))
    elif settings.name in TASKS:
        dataset = task_log(settings)
    elif settings.name in RECIPES:
        dataset = RECIPES[settings.name](settings)
    elif settings.name == "minari":
        folder = (
            minari_store.fetch(settings.id) if settings.id else existing(settings.path or "", "dataset.path")
        )
        dataset = minari_reader.read_minari(folder, settings.episodes, settings.steps)
    elif settings.name != "file":
        raise InputError(f"dataset.name={settings.name} is neither a task, minari nor file.")
    elif frame is not None:
        dataset = read_log(sheet_of("The DataFrame", frame, layout), settings, spec.policy.columns or ())
    else:
        dataset = _read_file(existing(settings.path or "", "dataset.path"), spec, layout)
    return _as_asked(dataset, settings, layout)


def _as_asked(dataset: Dataset, settings: DatasetSpec, layout: Layout) -> Dataset:
    dataset = replace(dataset, history=settings.history)
    for warning in dataset.warnings:
        if warning.code == WILD_OUTCOME and not settings.extremes:
            raise InputError(f"{dataset.name}: {warning.message} If it is real, set dataset.extremes=true.")
    if settings.starts:
        starts = read_sheet(
            existing(settings.starts, "dataset.starts"), replace(layout, sheet=None, names=())
        )
        # An environment's value is for its own start states, not for these.
        transitions = read_starts(starts, settings.columns, dataset.transitions)
        if settings.env:
            raise InvalidCombination(
                "dataset.env has its own start states, so it cannot judge dataset.starts."
            )
        warnings = tuple(warning for warning in dataset.warnings if warning.code != UNKNOWN_STARTS)
        origin = replace(dataset.origin, same_starts=False)
        return replace(dataset, transitions=transitions, origin=origin, warnings=warnings)
    return replace(dataset, origin=_judged_in(dataset.origin, settings))


def _judged_in(origin: Origin, settings: DatasetSpec) -> Origin:
    """With the environment and the reference scores that the keys give."""
    if settings.env:
        kwargs = settings.env_kwargs or {}
        if (settings.env, kwargs) != (origin.env_id, origin.env_kwargs):  # Its scores are for its own.
            origin = replace(origin, reference_scores=None, reference_steps=None)
        origin = replace(origin, env_id=settings.env, env_kwargs=kwargs, env_given=True, time_limit=None)
    if scores := settings.reference_scores:
        origin = replace(origin, reference_scores=scores, reference_steps=None, scores_given=True)
    return replace(origin, time_limit=settings.time_limit or origin.time_limit)


def kind_of(path: Path) -> Literal["saved", "python", "onnx", "table"]:
    if path.is_dir():
        return "saved"
    suffix = path.suffix.lower()
    return "python" if suffix == ".py" else "onnx" if suffix == ".onnx" else "table"


def load_files(settings: PolicySpec, layout: Layout, space: Space | None) -> list[Policy]:
    """The policies at ``policy.path``. ``layout`` is a table's, and ``space`` the actions'."""
    actions = action_labels(settings.actions)
    paths = [existing(path, "policy.path") for path in _listed(settings.path)]
    if settings.kind == "table":
        return [read_table_policy(read_sheet(path, layout)) for path in paths]
    if settings.kind == "saved":
        saved = [load_saved(folder) for path in paths for folder in saved_folders(path)]
        return [policy.as_greedy() if settings.greedy else policy for policy in saved]
    if settings.kind == "python":
        names = _listed(settings.name)
        return [load_function(path, name, actions, settings.output) for path in paths for name in names]
    assert space is not None
    return [OnnxPolicy(path, space, actions, settings.output) for path in paths]


def load_targets(settings: PolicySpec, text: DatasetSpec, dataset: Dataset | None) -> list[Policy]:
    if settings.kind in ("table", "saved", "python") or (dataset and settings.kind == "onnx"):
        layout = table_layout(text.decimal, text.encoding)
        policies = load_files(settings, layout, dataset.transitions.action_space if dataset else None)
    elif dataset is None:
        raise InputError(f"A policy of kind {settings.kind} needs the dataset that it is for.")
    elif settings.kind == "uniform":
        policies = [UniformPolicy(dataset.transitions.action_space)]
    elif settings.kind == "columns":
        policies = [columns_policy(dataset, settings.columns, action_labels(settings.actions))]
    else:
        policies = _references(dataset, _listed(settings.quality))
    if not policies:
        raise InputError("The list of policies is empty.")
    return policies


def load_named_policies(spec: Spec, dataset: Dataset) -> dict[str, Policy]:
    """Those that the method's own options name. One that names the target is left out."""
    policies: dict[str, Policy] = {}
    for option in spec.algorithm.policy_options:
        source = getattr(spec.algorithm, option)
        if source == "uniform":
            policies[option] = UniformPolicy(dataset.transitions.action_space)
        elif source not in (None, "target"):
            saved = existing(source, f"algorithm.{option}").is_dir()
            settings = PolicySpec(kind="saved" if saved else "table", path=source)
            policies[option] = bind(
                load_targets(settings, spec.dataset, dataset)[0], dataset.transitions, False
            )
    return policies


def bound_to(dataset: Dataset, policies: Sequence[Policy], kept: bool) -> tuple[Dataset, list[Policy]]:
    """The policies as they apply to this log, which gains a note on whatever had to be presumed."""
    data = dataset.transitions
    notes = [note for policy in policies for note in alignment_notes(policy, data)]
    return replace(dataset, notes=(*dataset.notes, *notes)), [bind(policy, data, kept) for policy in policies]


def input_files(spec: Spec, dataset: Dataset, policies: Sequence[Policy]) -> list[Path]:
    """Whatever a run reads. A log or a policy that came through the API is named after its path."""
    named = [getattr(spec.algorithm, option) for option in spec.algorithm.policy_options]
    sources = [
        dataset.name,
        spec.dataset.path,
        spec.dataset.starts,
        *named,
        *(each.name for each in policies),
    ]
    given = (user_path(source, "A path") for source in [*sources, *_listed(spec.policy.path)] if source)
    paths = list(filter(os.path.exists, given))  # Path.exists raises on a name that is too long.
    earlier = filter(None, (spec.solver.continue_from, spec.solver.start_from))
    return [
        *paths,
        *(file for path in paths if path.is_dir() for name in SAVED for file in path.rglob(name)),
        *(user_path(folder, "solver.continue_from") / CHECKPOINT for folder in earlier),
    ]


def action_labels(actions: list[Label] | None) -> tuple[Label, ...] | None:
    labels = tuple(map(as_label, actions or ()))
    if len(set(labels)) != len(labels):
        raise InputError("policy.actions lists an action twice.")
    return labels or None


def _references(dataset: Dataset, qualities: list[float]) -> list[Policy]:
    origin = dataset.origin
    if origin.own_task:
        if qualities:
            raise InvalidCombination("policy.quality has no effect on a task of your own.")
        return [origin.own_task.target_policy(origin.version)]
    if origin.task not in TASKS:
        raise InputError(
            f"{dataset.name} has no reference policy. Choose policy=table, python, onnx, saved or columns."
        )
    if origin.task != "sepsis" and min(qualities, default=0) < 0:
        raise InputError("policy.quality must lie between 0 and 1.")
    task = make_task(origin.task, **origin.task_options)
    return [task.policy(quality) for quality in qualities or [task.target_quality]]


def _listed(value: Item | list[Item] | None) -> list[Item]:
    return [] if value is None else value if isinstance(value, list) else [value]
