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
from offline_rl.policies.contents import contents_digest
from offline_rl.policies.neighbours import Neighbours


class FunctionPolicy(Policy):
    """Wraps a function of a batch of observations, or an object with ``sample`` and ``log_prob``."""

    def __init__(
        self,
        source: Any,
        name: str,
        actions: tuple[Label, ...] | None,
        version: str = "",
        neighbours: Neighbours | None = None,
    ) -> None:
        self._source, self._function = source, getattr(source, "sample", source)
        if not callable(self._function):
            raise InputError(f"Policy {name} is neither a function nor an object with sample.")
        self._log_prob = getattr(source, "log_prob", None)
        self._neighbours = neighbours
        self.name, self.actions, self.digest = name, actions, digest(version, name, actions)

    @property
    def implementation(self) -> object:
        return self._source, self._neighbours and digest_files(self._neighbours.files)

    @property
    def source_digest(self) -> str:
        return digest(contents_digest(self._source), self.actions)

    def _imports(self) -> AbstractContextManager[None]:
        return self._neighbours.importable() if self._neighbours else nullcontext()

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        with _seeded_globals(rng), blame(f"Policy {self.name}"), self._imports():
            return _as_array(self._function(np.array(observations)))

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        if self._log_prob is None:
            return None
        with blame(f"log_prob of policy {self.name}"), self._imports():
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
    neighbours = Neighbours(path.absolute().parent)
    with blame(path), neighbours.importable():
        # Compiled from source, since cached bytecode can miss an edit made within a second.
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    if not hasattr(module, name):
        raise InputError(f"{path} defines no {name}. Name the policy with policy.name.")
    source = getattr(module, name)
    with blame(f"{path}:{name}"), neighbours.importable():
        source = source() if inspect.isclass(source) else source
    return FunctionPolicy(source, f"{path}:{name}", actions, digest_files([path]), neighbours)
