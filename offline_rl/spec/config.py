"""From Hydra's composed config, or from Python values, to a checked ``Spec``."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError

from offline_rl.core.errors import InputError, blame
from offline_rl.spec.locations import CONF
from offline_rl.spec.schema import Spec

GROUPS = ("algorithm", "divergence", "regularizer", "dataset", "policy", "model", "solver", "preset")


def to_plain(config: DictConfig) -> dict[str, Any]:
    with blame("The config"):
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))


def parse(values: dict[str, Any], explicit: Iterable[str]) -> Spec:
    known = {key: value for key, value in values.items() if key != "study"}
    try:
        spec = Spec.model_validate({**known, "explicit": frozenset(explicit)})
    except ValidationError as error:
        raise InputError(_explain(error, values)) from error
    if spec.divergence and not all(
        isinstance(value, int | float) for value in spec.divergence.arguments.values()
    ):
        raise InputError(f"The arguments of divergence={spec.divergence.name} must be numbers.")
    return spec


def compose(settings: Mapping[str, Any]) -> Spec:
    """The spec for settings such as ``{"algorithm": "mwl", "solver.steps": 100}``."""
    groups = tuple(f"{key}={value}" for key, value in settings.items() if key in GROUPS)
    values = copy.deepcopy(_composed(groups))
    for key, value in settings.items():
        if key in GROUPS:
            continue
        *parents, leaf = key.split(".")
        section: Any = values
        for parent in parents:
            section = section.get(parent) if isinstance(section, dict) else None
        if not isinstance(section, dict) or leaf not in section:
            raise InputError(unknown_key(key, values))
        section[leaf] = str(value) if isinstance(value, Path) else value
    if "seed" in values["dataset"] and "dataset.seed" not in settings:
        values["dataset"]["seed"] = values["seed"]
    return parse(values, settings)


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def unknown_key(key: str, values: Mapping[str, Any]) -> str:
    keys = [name for name, _ in flatten(values) if name != key]
    similar = get_close_matches(key, [*GROUPS, *keys], n=1, cutoff=0.8)
    hint = f"Did you mean {similar[0]}?" if similar else "`offline-rl --help` lists the keys."
    return f"{key} is not a key of this config. {hint}"


def _explain(error: ValidationError, values: dict[str, Any]) -> str:
    first = error.errors()[0]
    parts: list[str] = []
    section: Any = values
    for part in first["loc"]:  # Pydantic appends the names of a union's branches.
        if not isinstance(section, dict) or part not in section:
            break
        parts.append(str(part))
        section = section[part]
    key = ".".join(parts)
    if first["type"] == "extra_forbidden":
        return unknown_key(key, values)
    if first["type"] == "missing":
        return f"The config lacks {'.'.join(map(str, first['loc']))}."
    return f"{key}={first['input']!r} is refused. {first['msg']}."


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
def _composed(groups: tuple[str, ...]) -> dict[str, Any]:
    with own_hydra(), blame(" ".join(groups)):
        return to_plain(hydra.compose("config", list(groups)))


def default_values(arguments: Iterable[str]) -> dict[str, Any]:
    """The config that a command line's built-in group choices give, before its other overrides."""
    choices = (argument.partition("=") for argument in arguments)
    return _composed(
        tuple(
            f"{g}={name}" for g, _, name in choices if g in GROUPS and (CONF / g / f"{name}.yaml").is_file()
        )
    )
