"""From Hydra's composed config, or from Python values, to a checked ``Spec``, and back."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError

from offline_rl.config import parts
from offline_rl.config.algorithms import FROM_GROUPS, build_method, sections_of
from offline_rl.config.keys import GROUPS, TRAINING_GROUPS, explain, unknown_key
from offline_rl.config.locations import CONF
from offline_rl.config.method import Method
from offline_rl.config.routing import never_used
from offline_rl.config.schema import Spec
from offline_rl.config.targets import TARGET
from offline_rl.errors import InputError, blame

MOVED = {
    "offline_rl.networks.convolutional.Convolutional": ("offline_rl.training.networks.stock.Convolutional"),
    "offline_rl.networks.normalized.LayerNormPerceptron": (
        "offline_rl.training.networks.stock.LayerNormPerceptron"
    ),
}
OPEN_GROUPS = ("algorithm", *TRAINING_GROUPS)
"""Their keys depend on a class, so Python settings may add to them."""


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """The class paths in a stored ``config.yaml`` are a stored format."""
    network = values.get("network")
    if isinstance(network, dict) and isinstance(path := network.get("_target_"), str) and path in MOVED:
        return values | {"network": network | {"_target_": MOVED[path]}}
    return values


def to_plain(config: DictConfig) -> dict[str, Any]:
    with blame("The config"):
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))


def parse(values: dict[str, Any], typed: Iterable[str]) -> Spec:
    given, values = frozenset(typed), migrated(values)
    given |= {f"solver.{own}" for group, key, own in parts.ALIASES if f"{group}.{key}" in given}
    for key in ("typed", "notes", "is_routed"):
        if key in values:
            raise InputError(unknown_key(key, values))
    method, notes = build_method(values, given)
    known = {k: v for k, v in values.items() if k not in ("study", *FROM_GROUPS) and (v or k != "policy")}
    known |= parts.departures(values) | {"algorithm": method, "typed": given, "notes": notes}
    try:
        return Spec.model_validate(known)
    except ValidationError as error:
        raise InputError(explain(error, values, idle=never_used(method))) from error


def as_values(spec: Spec, with_defaults: bool) -> dict[str, Any]:
    """What ``parse`` would make ``spec`` of. ``with_defaults`` spells out the training groups."""
    values = spec.model_dump(exclude={"typed": True, "notes": True, "algorithm": True, "dataset": {"task"}})
    if spec.dataset.task is not None:
        values["dataset"]["task"] = spec.dataset.task
    for group in TRAINING_GROUPS:
        own = getattr(spec, group)
        values[group] = (parts.defaults_of(group) if with_defaults and TARGET not in own else {}) | own
    return values | sections_of(spec.algorithm) | ({"policy": None} if spec.learns else {})


def compose(settings: Mapping[str, Any], folders: Sequence[str] = ()) -> Spec:
    """The spec for settings such as ``{"algorithm": "mwl", "solver.steps": 100}``.

    ``folders`` have config files of the user's own, which may change, so nothing is kept of them.
    """
    settings = {key.lstrip("+"): value for key, value in settings.items()}
    files = {key: value for key, value in settings.items() if key in GROUPS and isinstance(value, str)}
    groups = tuple(f"{group}={name}" for group, name in files.items())
    searched = f"hydra.searchpath={json.dumps([f'file://{each}' for each in folders], ensure_ascii=False)}"
    values = json.loads(_composed.__wrapped__((*groups, searched)) if folders else _composed(groups))
    if isinstance(method := settings.get("algorithm"), Method):
        values |= {group: section for group, section in sections_of(method).items() if group not in files}
    elif "algorithm" in settings and "algorithm" not in files:
        raise InputError(f"algorithm must be a name, an Estimator or a Learner, and is {method!r}.")
    for key, value in settings.items():
        if key not in files and key != "algorithm":
            _assign(values, key, str(value) if isinstance(value, Path) else value)
    if "seed" in values["dataset"] and "dataset.seed" not in settings:
        values["dataset"]["seed"] = values["seed"]
    return parse(values, settings)


def misspelt(key: str, values: Mapping[str, Any]) -> str:
    """The message for an unknown key. It proposes only those that the chosen method can use."""
    try:
        return unknown_key(key, values, never_used(build_method(values, ())[0]))
    except InputError:
        return unknown_key(key, values)


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    *parents, leaf = key.split(".", 1 if key.startswith("budget.") else -1)  # A column's name may have dots.
    is_open = key.split(".")[0] in OPEN_GROUPS or key.startswith(("tracking.tags.", "budget."))
    section: Any = values
    for parent in parents:
        if isinstance(section, dict) and is_open:
            section[parent] = section.get(parent) or {}
        section = section.get(parent) if isinstance(section, dict) else None
    if not isinstance(section, dict) or not (is_open or leaf in section):
        raise InputError(misspelt(key, values))
    section[leaf] = dict(value) if isinstance(value, Mapping) else value


@contextmanager
def own_hydra() -> Iterator[None]:
    """Compose from our ``conf/``, even inside a Hydra application of the user's."""
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = outer


@lru_cache(maxsize=256)
def _composed(groups: tuple[str, ...]) -> str:
    """As JSON text, which no caller can alter."""
    with own_hydra(), blame(" ".join(groups)):
        return json.dumps(to_plain(hydra.compose("config", list(groups))))


def default_values(arguments: Iterable[str]) -> dict[str, Any]:
    """The config that a command line's built-in group choices give, before its other overrides."""
    choices = (argument.partition("=") for argument in arguments)
    files = (f"{g}={name}" for g, _, name in choices if g in GROUPS and (CONF / g / f"{name}.yaml").is_file())
    return dict(json.loads(_composed(tuple(files))))
