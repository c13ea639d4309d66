"""A learner with its settings in one line of text, such as ``fqi model=trees``."""

import shlex
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from offline_rl.config.algorithms import sections_of
from offline_rl.config.composing import compose
from offline_rl.config.keys import TRAINING_GROUPS, flatten, under
from offline_rl.config.locations import built_in
from offline_rl.config.method import Learner, Method
from offline_rl.config.schema import Spec
from offline_rl.config.targets import TARGET, path_of, resolve
from offline_rl.errors import InputError, blame

Candidate = str | Learner
HANDED_ON = ("model", "solver", *TRAINING_GROUPS)
OWN = ("algorithm", "divergence", "regularizer", "preset", "reward", *HANDED_ON)


def spec_of(candidate: Candidate) -> Spec:
    """Its first word is an algorithm's name, or a class's dotted path."""
    if not isinstance(candidate, str):
        return compose({"algorithm": candidate})
    with blame(f"The candidate {candidate!r}"):
        name, settings = name_and_settings(candidate)
        if "." in name:
            kind = resolve(name, "algorithm")
            options = {key: settings.pop(key) for key in under("algorithm", settings)}
            spec = compose(
                settings | {"algorithm": kind(**{k.partition(".")[2]: v for k, v in options.items()})}
            )
        else:
            own = settings or not built_in("algorithm", name)
            spec = compose(settings | {"algorithm": name}, _users_folders() if own else ())
    if not spec.learns or spec.algorithm.chooses_among_others:
        raise InputError(f"The candidate {candidate!r} is not a learner that improve can run.")
    return spec


def name_and_settings(candidate: str) -> tuple[str, dict[str, Any]]:
    name, *overrides = shlex.split(candidate)
    return name, dict(map(_setting, overrides))


def _setting(override: str) -> tuple[str, Any]:
    key, equals, text = override.lstrip("+").partition("=")
    if not equals or key.split(".")[0] not in OWN:
        raise InputError(f"{override} is not KEY=VALUE with a key under {', '.join(OWN)}.")
    return key, OmegaConf.to_container(OmegaConf.from_dotlist([f"value={text}"]))["value"]  # type: ignore[index,call-overload]


def _users_folders() -> list[str]:
    sources = HydraConfig.get().runtime.config_sources if HydraConfig.initialized() else []
    return [str(Path(each.path).absolute()) for each in sources if each.provider == "command-line"]


def as_text(method: Method) -> str:
    """By its class, with the options that are not the defaults."""
    usual = dict(flatten(sections_of(type(method).model_construct())))
    changed = {key: value for key, value in flatten(sections_of(method)) if value != usual.get(key)}
    options = (
        shlex.quote(f"{k}={'null' if v is None else v}") for k, v in changed.items() if TARGET not in k
    )
    return " ".join([path_of(method), *options])


def under_run(own: Spec, run: Spec) -> Spec:
    """The candidate's learner on the run's task. The run's keys of training fill in what it leaves open."""
    parts: dict[str, Any] = {group: getattr(own, group) or getattr(run, group) for group in TRAINING_GROUPS}
    for group in ("model", "solver"):
        section = getattr(own, group)
        given = {key: value for key, value in section if value != type(section).model_fields[key].default}
        parts[group] = getattr(run, group).model_copy(update=given)
    parts |= {"algorithm": own.algorithm, "reward": own.reward, "typed": own.typed}
    return run.model_copy(update=parts | {"notes": (), "is_routed": False})
