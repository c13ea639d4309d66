"""How an iterative solver stops and resumes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from offline_rl.core.files import require_format, staged

CHECKPOINT_FORMAT = 1


class Checkpointer:
    """States hold tensors and plain values only, so that loading one runs no code."""

    def __init__(self, path: Path | None, seconds: float) -> None:
        self._path, self._seconds = path, seconds
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        if self._path is None or not self._path.exists():
            return None
        state: dict[str, Any] = torch.load(self._path, map_location="cpu", weights_only=True)
        require_format(self._path, state["format"], CHECKPOINT_FORMAT)
        return state

    def save(self, state: Callable[[], dict[str, Any]], now: bool) -> None:
        """Save if told to, or if the last checkpoint is old."""
        if self._path and (now or time.monotonic() - self._saved_at >= self._seconds):
            with staged(self._path) as draft:
                torch.save({"format": CHECKPOINT_FORMAT, **state()}, draft)
            self._saved_at = time.monotonic()
