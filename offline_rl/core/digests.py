"""Short names for content: arrays, plain values and files."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """32 hex digits (MLflow allows 36) that identify arrays and JSON-like values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(json.dumps(part, sort_keys=True, default=str).encode())
    return hasher.hexdigest()[:32]


def digest_files(paths: Iterable[Path]) -> str:
    """A digest of the files' contents, in sorted order of their paths."""
    parts = []
    for path in sorted(paths):
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(parts)
