"""What a log's states and actions are: labels or vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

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
    parts: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """For several choices made together: the first value and the count of each. The last runs fastest."""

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

    def joined(self, choices: Array) -> Array:
        """The code of each row of ``parts``' values."""
        firsts, counts = np.array(self.parts).T
        return np.asarray(
            np.ravel_multi_index(tuple((choices - firsts).round().astype(int).T), counts, "clip")
        )


@dataclass(frozen=True, eq=False)
class Vectors:
    """A continuous space. Bounds may be infinite."""

    low: Array
    high: Array
    names: tuple[str, ...] = ()
    """The file's columns, where it has any."""
    categories: tuple[tuple[int, int, int], ...] = ()
    """The columns whose numbers are only names: each one's position, first value and count."""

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

    @cached_property
    def indicators(self) -> tuple[Array, Array]:
        """The column and the value of each category."""
        pairs = [(column, first + n) for column, first, count in self.categories for n in range(count)]
        columns, values = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return columns, values

    def with_indicators(self, scaled: Array, values: Array) -> Array:
        if not self.categories:
            return scaled
        columns, levels = self.indicators
        return np.concatenate([scaled, values[..., columns] == levels], axis=-1, dtype=np.float32)


Space = Labels | Vectors


def space_to_json(space: Space) -> dict[str, Any]:
    """Without the columns' names, which no number depends on."""
    if isinstance(space, Labels):
        return {"labels": list(space.labels)}
    # As text, because strict JSON has no infinity.
    bounds = {name: [repr(float(bound)) for bound in getattr(space, name)] for name in ("low", "high")}
    return bounds | ({"categories": space.categories} if space.categories else {})


def space_from_json(content: dict[str, Any]) -> Space:
    if "labels" in content:
        return Labels(tuple(content["labels"]))
    low, high = (np.array(content[name], dtype=float) for name in ("low", "high"))
    return Vectors(
        low, high, tuple(content.get("names", ())), tuple(map(tuple, content.get("categories", ())))
    )
