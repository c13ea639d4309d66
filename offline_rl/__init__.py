"""Offline reinforcement learning by duality. The names below are the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from offline_rl.api import evaluate as evaluate
    from offline_rl.api import export_onnx as export_onnx
    from offline_rl.api import fit_dynamics as fit_dynamics
    from offline_rl.api import learn as learn
    from offline_rl.api import load_dataset as load_dataset
    from offline_rl.api import load_policy as load_policy
    from offline_rl.api import load_result as load_result
    from offline_rl.api import save_policy as save_policy
    from offline_rl.assessment.result import Result as Result
    from offline_rl.checks import check_algorithm as check_algorithm
    from offline_rl.config.method import Estimator as Estimator
    from offline_rl.config.method import Learner as Learner
    from offline_rl.config.method import Route as Route
    from offline_rl.config.method import Tags as Tags
    from offline_rl.data.dataset import Dataset as Dataset
    from offline_rl.errors import InputError as InputError
    from offline_rl.errors import InvalidCombination as InvalidCombination
    from offline_rl.models.dynamics.ensemble import Dynamics as Dynamics
    from offline_rl.objectives.divergences import Divergence as Divergence
    from offline_rl.policies.base import Policy as Policy
    from offline_rl.problem import Fit as Fit
    from offline_rl.problem import Problem as Problem
    from offline_rl.tasks.gym_task import GymTask as GymTask
    from offline_rl.training.batches import Batch as Batch
    from offline_rl.training.loop import train as train
    from offline_rl.training.objective import Objective as Objective

_NAMES = {
    "api": "evaluate export_onnx fit_dynamics learn load_dataset load_policy load_result save_policy",
    "assessment.result": "Result",
    "checks": "check_algorithm",
    "config.method": "Estimator Learner Route Tags",
    "data.dataset": "Dataset",
    "errors": "InputError InvalidCombination",
    "models.dynamics.ensemble": "Dynamics",
    "objectives.divergences": "Divergence",
    "policies.base": "Policy",
    "problem": "Fit Problem",
    "tasks.gym_task": "GymTask",
    "training.batches": "Batch",
    "training.loop": "train",
    "training.objective": "Objective",
}
__all__ = sorted(" ".join(_NAMES.values()).split())


def __getattr__(name: str) -> Any:
    # On first use, so that importing the package does not import torch.
    for module, names in _NAMES.items():
        if name in names.split():
            return getattr(import_module(f"offline_rl.{module}"), name)
    raise AttributeError(f"module 'offline_rl' has no attribute {name!r}")
