"""A policy that the user wrote in Python."""

import importlib.util
import inspect
import sys
import traceback
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from offline_rl.arrays import Array
from offline_rl.config.targets import parameters_of
from offline_rl.data.cells import as_label
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Label
from offline_rl.digests import digest, digest_files
from offline_rl.errors import InputError, blame
from offline_rl.policies.base import Policy
from offline_rl.policies.contents import Neighbours, contents_digest
from offline_rl.randomness import seeded


class FunctionPolicy(Policy):
    """Wraps a function of a batch, an object with ``sample`` and ``log_prob``, or one with ``predict``."""

    def __init__(
        self,
        source: Any,
        name: str,
        actions: tuple[Label, ...] | None,
        version: str = "",
        neighbours: Neighbours | None = None,
        output: str | None = None,
    ) -> None:
        self._source, self._function, self._output = source, getattr(source, "sample", source), output
        self._predicts = not callable(self._function) and hasattr(source, "predict")
        if self._predicts and output == "probabilities":
            with blame(f"Policy {name}"):
                self._function = source.predict_proba
                actions = actions or tuple(map(as_label, source.classes_))
        elif self._predicts:
            self._function = source.predict
        if not callable(self._function):
            raise InputError(f"Policy {name} is neither a function nor an object with sample or predict.")
        self._asks_for = {
            name: parameter.default is parameter.empty
            for name, parameter in list(parameters_of(self._function).items())[1:]
            if name in ("stage", "allowed", "history")
        }
        self.reads_history = self._asks_for.get("history", False)
        self._log_prob = getattr(source, "log_prob", None)
        self._neighbours = neighbours
        self.name = name
        self.actions = actions
        self.digest = digest(version, name, actions, *filter(None, [output]))

    @property
    def implementation(self) -> object:
        return self._source, self._neighbours and digest_files(self._neighbours.files)

    @property
    def source_digest(self) -> str:
        return digest(contents_digest(self._source), self.actions)

    def _imports(self) -> AbstractContextManager[None]:
        return self._neighbours.importable() if self._neighbours else nullcontext()

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        given = observations if isinstance(observations, pd.DataFrame) else np.asarray(observations)
        return np.asarray(self.act(Observed(given), rng))

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        if self._asks_for.get("stage") and seen.stage is None:
            raise InputError(f"Policy {self.name} takes a stage. Set horizon.")
        context: dict[str, Any] = {"stage": seen.stage, "allowed": dict(seen.allowed) or None}
        if "history" in self._asks_for:
            context["history"] = seen.history if self.reads_history else None
            if self.reads_history and not seen.terms:
                raise InputError(f"Policy {self.name} takes a history. Set dataset.history to 1 or more.")
        keywords: dict[str, Any] = {
            name: {} if context[name] is None else context[name]
            for name, required in self._asks_for.items()
            if required or context[name] is not None
        }
        with _seeded_globals(rng), blame(f"Policy {self.name}"), self._imports():
            argument = self._argument(seen)
            try:
                answer = self._function(argument, **keywords)
            except (AttributeError, KeyError, IndexError) as error:
                if missing := _missing_column(error, argument):
                    raise InputError(f"Policy {self.name} {missing}") from error
                raise
            if isinstance(answer, pd.DataFrame) and not self._output:
                return answer  # type: ignore[return-value]  # Its columns may be named after actions.
            output = _as_array(answer)
            return np.eye(output.shape[1])[output.argmax(axis=1)] if self._output == "scores" else output

    def _argument(self, seen: Observed) -> Any:
        if not self._predicts:
            return seen.values.copy()
        if (names := getattr(self._source, "feature_names_in_", None)) is None:
            return seen.values.reshape(len(seen), -1) if isinstance(seen.values, np.ndarray) else seen.values
        if missing := [name for name in names if name not in seen.frame]:
            raise InputError(
                f"Policy {self.name} reads {', '.join(missing[:10])}. Add that to dataset.columns.obs."
            )
        return seen.frame[list(names)]

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        if self._log_prob is None:
            return None
        with blame(f"log_prob of policy {self.name}"), self._imports():
            values = _as_array(self._log_prob(observations.copy(), actions.copy()))
        if values.size != len(actions) or np.isnan(values).any():
            raise InputError(f"log_prob of policy {self.name} must give one number for each row.")
        return values.reshape(-1)


def _missing_column(error: Exception, given: Any) -> str | None:
    """What to say if ``error`` came from asking the observations for a column by a name that they lack."""
    in_pandas = "pandas" in Path(traceback.extract_tb(error.__traceback__)[-1].filename).parts
    name = error.name if isinstance(error, AttributeError) and error.obj is given else None
    if isinstance(given, pd.DataFrame):
        name = name or (error.args[0] if isinstance(error, KeyError) and in_pandas and error.args else None)
        known = ", ".join(map(str, given.columns[:20]))
        return name and f"asks for {name}, and is given only {known}. Add that column to dataset.columns.obs."
    if name or (isinstance(error, IndexError) and str(error).startswith("only integers")):
        return (
            f"asks for {name or 'a column'} by name, and is given a NumPy array of the columns in "
            "dataset.columns.obs, in that order. List the column there, and take it by its position."
        )
    return None


def _as_array(output: Any) -> Array:
    values = np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
    labels = values.dtype.kind != "f" and values.shape[1:] in ((), (1,))
    return values if labels else values.astype(float, copy=False)


def _seeded_globals(rng: np.random.Generator | None) -> AbstractContextManager[None]:
    """Users' functions draw from the global generators, which a run's seed should govern."""
    return nullcontext() if rng is None else seeded(int(rng.integers(2**32)), torch.device("cpu"))


def load_function(
    path: Path, name: str, actions: tuple[Label, ...] | None, output: str | None
) -> FunctionPolicy:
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
    return FunctionPolicy(source, f"{path}:{name}", actions, digest_files([path]), neighbours, output)
