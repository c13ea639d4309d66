"""What a log's states and actions are: labels or vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from offline_rl.core.arrays import Array

Label = int | str


def sorted_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Distinct labels: integers in numeric order, then text."""
    return tuple(sorted(set(labels), key=lambda label: (isinstance(label, str), label)))


def positions(labels: Iterable[Label], among: Sequence[Label]) -> Array:
    """Each label's index in ``among``, or -1."""
    index = {label: position for position, label in enumerate(among)}
    return np.array([index.get(label, -1) for label in labels], dtype=np.int64)


@dataclass(frozen=True)
class Labels:
    """A finite space. A log stores positions in ``labels``, called codes."""

    labels: tuple[Label, ...]

    @classmethod
    def count(cls, size: int, first: int = 0) -> "Labels":
        return cls(tuple(range(first, first + size)))

    @property
    def size(self) -> int:
        return len(self.labels)

    @cached_property
    def _array(self) -> Array:
        small = all(isinstance(label, int) and abs(label) < 2**63 for label in self.labels)
        return np.array(self.labels, dtype=np.int64 if small else object)

    def raw(self, stored: Array) -> Array:
        """The values as the user's policy knows them."""
        labels: Array = self._array[stored]
        return labels


@dataclass(frozen=True, eq=False)
class Vectors:
    """A continuous space. Bounds may be infinite."""

    low: Array
    high: Array
    names: tuple[str, ...] = ()
    """The file's columns, where it has any."""

    @classmethod
    def unbounded(cls, size: int, names: Sequence[str] = ()) -> "Vectors":
        return cls(np.full(size, -np.inf), np.full(size, np.inf), tuple(names))

    @classmethod
    def around(cls, values: Array) -> "Vectors":
        return cls(values.min(axis=0).astype(float), values.max(axis=0).astype(float))

    @property
    def size(self) -> int:
        return len(self.low)

    def raw(self, stored: Array) -> Array:
        return stored


Space = Labels | Vectors


def space_to_json(space: Space) -> dict[str, list[Label] | list[str]]:
    if isinstance(space, Labels):
        return {"labels": list(space.labels)}
    # As text, because strict JSON has no infinity.
    return {
        "low": [repr(float(bound)) for bound in space.low],
        "high": [repr(float(bound)) for bound in space.high],
    }


def space_from_json(content: dict[str, list[Label]]) -> Space:
    if "labels" in content:
        return Labels(tuple(content["labels"]))
    return Vectors(np.array(content["low"], dtype=float), np.array(content["high"], dtype=float))
