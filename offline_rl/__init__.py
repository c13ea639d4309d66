"""Offline reinforcement learning by duality. The names below are the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from offline_rl.api import (
        Dataset,
        Divergence,
        InputError,
        Policy,
        Result,
        evaluate,
        export_onnx,
        learn,
        load_dataset,
        load_policy,
        load_result,
        save_policy,
    )

__all__ = [
    "Dataset",
    "Divergence",
    "InputError",
    "Policy",
    "Result",
    "evaluate",
    "export_onnx",
    "learn",
    "load_dataset",
    "load_policy",
    "load_result",
    "save_policy",
]


def __getattr__(name: str) -> Any:
    # On first use, so that importing the package does not import torch.
    if name in __all__:
        return getattr(import_module("offline_rl.api"), name)
    raise AttributeError(f"module 'offline_rl' has no attribute {name!r}")
