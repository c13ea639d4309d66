"""A saved policy as an MLflow model. Stored models name this module, so its path cannot change."""

import json
import platform
import re
import shutil
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from offline_rl.arrays import Array
from offline_rl.data.spaces import Labels
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.saved import load_saved
from offline_rl.policies.table import TablePolicy

PARAMS = {"greedy": ("boolean", False), "seed": ("long", -1), "stage": ("long", -1)}
"""Each with its type and default. A negative seed draws afresh; a negative stage is read from the table."""


class PolicyModel:
    def __init__(self, policy: TablePolicy | NetworkPolicy) -> None:
        self._policy = policy

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Array:
        """As the policy itself: probabilities, or continuous actions."""
        given = {name: default for name, (_, default) in PARAMS.items()} | (params or {})
        policy = self._policy.as_greedy() if given["greedy"] else self._policy
        seed, stage = (given[name] if given[name] >= 0 else None for name in ("seed", "stage"))
        if isinstance(model_input, dict) or (
            isinstance(model_input, list) and isinstance(model_input[0], dict)
        ):
            model_input = pd.DataFrame(model_input)
        return policy(model_input, np.random.default_rng(seed), stage)


def _load_pyfunc(path: str) -> PolicyModel:
    return PolicyModel(load_saved(Path(path)))


def write_model(policy_folder: Path, folder: Path) -> None:
    from mlflow import pyfunc
    from mlflow.models import Model

    shutil.copytree(policy_folder, folder / "policy")
    policy = load_saved(policy_folder)
    space = policy.observation_space
    columns = [space.name or "state"] if isinstance(space, Labels) else space.names
    context = space.context
    earlier = [context.episode_column or "episode"] if context.has_past else []
    needed = [
        *columns,
        *context.allowed_columns,
        *earlier,
        *(term.column for term in context.terms if term.column),
    ]
    model = Model(signature=_signature(policy), metadata={"columns": list(dict.fromkeys(needed))})
    pyfunc.add_to_model(model, __name__, "policy", conda_env="conda.yaml", python_env="python_env.yaml")
    model.save(str(folder / "MLmodel"))
    python, packages = platform.python_version(), _requirements()
    (folder / "requirements.txt").write_text("\n".join(packages) + "\n", encoding="utf-8")
    environments = {
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": packages}],
        },
    }
    for name, content in environments.items():
        (folder / name).write_text(yaml.safe_dump(content), encoding="utf-8")


def _requirements() -> list[str]:
    """This package comes from where it was installed from, since an index may have another of its name."""
    own = distribution("offline_rl")
    wanted = f"offline_rl=={own.version}"
    if source := json.loads(own.read_text("direct_url.json") or "{}"):
        url, control = re.sub(r"//[^/]*@", "//", source["url"]), source.get("vcs_info")
        wanted = (
            f"offline_rl @ {control['vcs']}+{url}@{control['commit_id']}"
            if control
            else f"offline_rl @ {url}"
        )
    return [*(f"{name}=={version(name)}" for name in ("mlflow", "numpy", "pandas")), wanted]


def _signature(policy: TablePolicy | NetworkPolicy) -> Any:
    """Without inputs, by which MLflow would drop, reorder and cast columns before the policy saw them."""
    from mlflow.models import ModelSignature
    from mlflow.types import ParamSchema, ParamSpec, Schema, TensorSpec

    width = len(policy.actions) if isinstance(policy, TablePolicy) else policy.action_space.size
    outputs = Schema([TensorSpec(np.dtype(float), (-1, width))])
    params = ParamSchema([ParamSpec(name, kind, default) for name, (kind, default) in PARAMS.items()])
    return ModelSignature(outputs=outputs, params=params)
