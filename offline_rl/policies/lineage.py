"""What a learned policy remembers of the log that it learned from."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from offline_rl.arrays import chunks
from offline_rl.data.transitions import Transitions


class Lineage(NamedTuple):
    log: str
    """Its ``fingerprint``."""
    imitates: bool = False
    """Whether the learner left the rewards alone."""
    question: str = ""
    """That of its ``value``."""
    value: dict[str, Any] | None = None
    """The ``policy_value`` of the run that learned it."""


def fingerprint(data: Transitions) -> str:
    """The same however the rows or the observed columns are ordered. It tells nothing of any one row."""
    total = 0
    for rows in chunks(len(data), max(1_000_000 // data.obs[0].size, 1)):
        mixed = pd.util.hash_array(data.rewards[rows] + 0.0)
        for values in (data.actions[rows], data.obs[rows]):
            bits = (values.astype(np.float32, order="C") + 0).view(np.uint32).reshape(len(values), -1)
            mixed = pd.util.hash_array(mixed + bits.sum(axis=1, dtype=np.uint64))
        total += int(mixed.sum())
    return f"{len(data)}:{total % 2**64:016x}"


def question(data: Transitions, gamma: float) -> str:
    """All else that a value on the log depends on."""
    starts = f"{len(data.starts)} starts of weight {data.start_weights.sum():.6g}"
    return f"gamma {gamma:g}, horizon {data.stages}, {starts}"
