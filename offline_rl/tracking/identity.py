"""What makes a run the run it is: its key, its params and its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_snake

from offline_rl.checkpoints import checkpoint_in
from offline_rl.config.candidates import as_text
from offline_rl.config.composing import as_values
from offline_rl.config.keys import flatten
from offline_rl.config.method import Method
from offline_rl.config.schema import Spec
from offline_rl.config.targets import TARGET, path_of
from offline_rl.data.dataset import Dataset
from offline_rl.digests import code_version, digest, digest_files
from offline_rl.policies.base import Policy
from offline_rl.secrets import is_secret, redacted_value
from offline_rl.tracking.sources import PLAIN, code_digest, user_code_version

NAMED_BY = {"policy.kind": "policy"} | {
    f"{group}.name": group
    for group in ("algorithm", "divergence", "regularizer", "dataset", "model", "solver")
}
LATER_KEYS = (
    *("valuation", "reward", "dataset.wide", "truth.own_starts"),
    *("solver.plain", "solver.bfloat16", "solver.stop_diverging"),
    *("model.actor_dropout", "model.scale_states", "model.scale_values", "model.unseen"),
    *("algorithm.calibrated", "algorithm.published", "algorithm.cloning", "algorithm.value_layer_norm"),
    *("algorithm.climbs", "algorithm.norm_after_relu", "algorithm.projection", "algorithm.components"),
)
"""Those added since the first release whose default is not null. A group stands for all of its keys."""

LEFT_OUT_OF_NAMES = ("algorithm", "dataset", "seed", "dataset.id", "dataset.path", "dataset.store")


@dataclass(frozen=True)
class Identity:
    key: str
    name: str
    params: dict[str, str]
    config: dict[str, Any]
    tags: dict[str, str]


def identify(spec: Spec, dataset: Dataset | None, policies: Sequence[Policy]) -> Identity:
    """Without a dataset, the run failed before it could load anything, its own classes included."""
    values, config = (as_values(spec, with_defaults) for with_defaults in (False, True))
    # The URI is left out because it may hold a password.
    config = _plain(config | {"force": False, "tracking": config["tracking"] | {"uri": None}})
    del values["force"], values["optimized_metric"], values["tracking"]["uri"], values["tracking"]["tags"]
    # At their defaults, newer keys must not set a run apart from the same run of an earlier release.
    for group, _, key in (name.partition(".") for name in LATER_KEYS):
        section = getattr(spec, group)
        for own, field in type(section).model_fields.items():
            if key in (own, "") and getattr(section, own) == field.default:
                values[group].pop(own)
    params = {
        NAMED_BY.get(key, key): str(value) for key, value in flatten(_plain(values)) if value is not None
    }
    if values["scheduler"].get(TARGET, "") is None:
        params["scheduler"] = "constant"
    if params[f"algorithm.{TARGET}"].startswith("offline_rl."):  # Our classes may move between releases.
        params["algorithm.objective"] = to_snake(params.pop(f"algorithm.{TARGET}").rpartition(".")[2])
    params.setdefault("divergence", "none")
    essential = {key: value for key, value in params.items() if key != "solver.checkpoint_seconds"}
    # Without the route, which a run that failed before reading its data never chose.
    asked = {
        key: value
        for key, value in essential.items()
        if (key in spec.typed or key not in ("model", "solver")) and not key.startswith("logger.")
    }
    tags = {recordable(name): value for name, value in config["tracking"]["tags"].items()}
    tags |= {group: params[group] for group in NAMED_BY.values() if group in params}
    tags |= _classes(params) | {"code_version": code_version(), "config_digest": digest(asked)}
    if spec.optimized_metric:
        tags["optimized_metric"] = spec.optimized_metric
    if dataset:
        params["dataset_digest"] = dataset.transitions.digest
        tags["dataset_name"] = dataset.name
    if policies:
        params["policy_digest"] = digest([policy.digest for policy in policies])
        tags["policy_source"] = digest([policy.source_digest for policy in policies])
    contents = (
        params.get("dataset_digest"),
        params.get("policy_digest"),
        dataset and dataset.origin.description,
        dataset and _reading(dataset),
        [(policy.name, policy.learned_from) for policy in policies],
        dataset and _earlier_run(spec),
    )
    if divergence := values["divergence"]:
        values["divergence"] = {TARGET: divergence["path"]}
    if others := [as_values(each, False) for each in spec.algorithm.others() if dataset]:
        values["algorithm"] = [type(spec.algorithm), others]
    if version := dataset and user_code_version(values):
        tags["user_code"] = version
    key = digest(essential, contents, _plain(others), code_version(), dataset and code_digest(values))
    params = {recordable(key): value for key, value in params.items()}
    return Identity(key, _name(spec, params), params | {"code_version": code_version()}, config, tags)


def _classes(params: dict[str, str]) -> dict[str, str]:
    """By group, those that are not the default."""
    keys = {group: f"{group}.{TARGET}" for group in ("network", "optimizer", "scheduler")}
    return {group: params[key].rpartition(".")[2] for group, key in keys.items() if key in params}


def _earlier_run(spec: Spec) -> list[str]:
    folders = {key: getattr(spec.solver, key) for key in ("continue_from", "start_from")}
    return [digest_files([checkpoint_in(path, f"solver.{key}")]) for key, path in folders.items() if path]


def _reading(dataset: Dataset) -> str:
    """What a result repeats of a log, beyond its transitions."""
    data = dataset.transitions
    names = [getattr(space, "names", ()) for space in (data.observation_space, data.action_space)]
    outcomes = {name: digest(values) for name, values in (data.outcomes or {}).items()}
    groups = {name: (list(own.categories), digest(own.codes)) for name, own in (data.groups or {}).items()}
    column = getattr(data.observation_space, "name", None)
    around = dataset.circumstances.digest, dataset.history
    return digest(names, column, dataset.notes, dataset.warnings, dataset.returns, outcomes, groups, around)


def recordable(name: str) -> str:
    """MLflow refuses other characters in a param's or a metric's name, and any that reads as a path."""
    return re.sub(r"[^\w\-. /]|^[./]+|/[./]+|/$", "_", name)[:240]


def _plain(value: Any, key: str = "") -> Any:
    """With each class, function or object replaced by its path, and without passwords."""
    if isinstance(value, Mapping):
        return {str(name): _plain(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, Method):
        return as_text(value)
    if is_secret(key, value):
        return redacted_value(value)
    return value if isinstance(value, PLAIN) else str(value) if isinstance(value, Path) else path_of(value)


def _name(spec: Spec, params: dict[str, str]) -> str:
    """The algorithm, the data, whatever else the user set, and the seed."""
    source = spec.dataset.id or (spec.dataset.path and Path(spec.dataset.path).name) or spec.dataset.name
    chosen = [
        f"{key.rpartition('.')[2]}={_short(params[key])}"
        for key in sorted(spec.typed & params.keys())
        if key not in LEFT_OUT_OF_NAMES
        and not key.startswith(("truth.", "tracking.", "interval.", "dataset.columns."))
        and TARGET not in key
    ]
    chosen += [f"{group}={name}" for group, name in _classes(params).items()]
    return " ".join([spec.algorithm.name, source, *chosen, f"seed={spec.seed}"])[:250]


def _short(value: str) -> str:
    """A path's last part, or a long number's first digits."""
    return f"{float(value):.4g}" if re.fullmatch(r"-?\d+\.\d{5,}(e-?\d+)?", value) else Path(value).name
