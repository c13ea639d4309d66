"""A policy that the user wrote in Python."""

import importlib.util
import inspect
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from offline_rl.core.arrays import Array
from offline_rl.core.digests import digest, digest_files
from offline_rl.core.errors import InputError, blame
from offline_rl.data.spaces import Label
from offline_rl.networks.randomness import seeded
from offline_rl.policies.base import Policy


class FunctionPolicy(Policy):
    """Wraps a function of a batch of observations, or an object with ``sample`` and ``log_prob``."""

    def __init__(self, source: Any, name: str, actions: tuple[Label, ...] | None, version: str = "") -> None:
        self._function = getattr(source, "sample", source)
        if not callable(self._function):
            raise InputError(f"Policy {name} is neither a function nor an object with sample.")
        self._log_prob = getattr(source, "log_prob", None)
        self.name, self.actions, self.digest = name, actions, digest(version, name, actions)

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        with _seeded_globals(rng), blame(f"Policy {self.name}"):
            return _as_array(self._function(observations.copy()))

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        if self._log_prob is None:
            return None
        with blame(f"log_prob of policy {self.name}"):
            values = _as_array(self._log_prob(observations.copy(), actions.copy()))
        if values.size != len(actions) or np.isnan(values).any():
            raise InputError(f"log_prob of policy {self.name} must give one number for each row.")
        return values.reshape(-1)


def _as_array(output: Any) -> Array:
    return np.asarray(output.detach().cpu() if hasattr(output, "detach") else output, dtype=float)


def _seeded_globals(rng: np.random.Generator | None) -> AbstractContextManager[None]:
    """Users' functions draw from the global generators, which a run's seed should govern."""
    return nullcontext() if rng is None else seeded(int(rng.integers(2**32)), torch.device("cpu"))


def load_function(path: Path, name: str, actions: tuple[Label, ...] | None) -> FunctionPolicy:
    module_name = f"_user_policy_{digest(path.absolute())}"
    found = importlib.util.spec_from_file_location(module_name, path)
    if found is None or found.loader is None:
        raise InputError(f"policy.path={path} is not a Python file.")
    module = sys.modules[module_name] = importlib.util.module_from_spec(found)
    folder = str(path.absolute().parent)
    sys.path.insert(0, folder)  # As when the file is run: it may import its neighbours.
    try:
        with blame(path):
            # Compiled from source, since cached bytecode can miss an edit made within a second.
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    finally:
        sys.path.remove(folder)
    if not hasattr(module, name):
        raise InputError(f"{path} defines no {name}. Name the policy with policy.name.")
    source = getattr(module, name)
    with blame(f"{path}:{name}"):
        source = source() if inspect.isclass(source) else source
    return FunctionPolicy(source, f"{path}:{name}", actions, digest_files([path]))
