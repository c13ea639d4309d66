"""States as columns on which a tree can split, and those splits in the log's own words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.fields import Field, spans
from offline_rl.data.spaces import Labels, Situations, Space, Vectors

Bounds = dict[int, tuple[float, float]]
"""By column: above the first, and at most the second."""


def split_columns(space: Space, stored: Array) -> Array:
    """Numbers as they are, and an indicator for each category."""
    if isinstance(space, Situations):
        labels = split_columns(space.base, space.table[stored, 0])
        return np.concatenate([labels, space.extras(stored)], axis=1, dtype=np.float32)
    if isinstance(space, Labels):
        return np.asarray(stored[:, None] == np.arange(space.size), dtype=np.float32)
    numbers = stored.astype(np.float32)
    numbers[:, [column for column, _, _ in space.categories]] = 0
    return space.with_indicators(numbers, stored)


class Wording:
    """Of ``split_columns``, and of any further ``names`` after them."""

    def __init__(self, space: Space, names: tuple[str, ...] = ()) -> None:
        self._columns: list[Field | tuple[str, str]] = [
            *_columns(space),
            *(Field(n, "number") for n in names),
        ]

    def __call__(self, bounds: Mapping[int, tuple[float, float]]) -> str:
        subjects = {n: own[0] for n in bounds if not isinstance(own := self._columns[n], Field)}
        # Once a column's category is named, its other categories need no denying.
        named = {subjects[n] for n in subjects if bounds[n][1] >= 1}
        needed = (n for n in bounds if subjects.get(n) not in named or bounds[n][1] >= 1)
        return " and ".join(self._condition(column, *bounds[column]) for column in needed)

    def _condition(self, column: int, low: float, high: float) -> str:
        field = self._columns[column]
        if not isinstance(field, Field):
            return f"{field[0]} is {'not ' * bool(high < 1)}{field[1]}"

        def text(value: float) -> str:
            if field.kind == "date":
                return str(np.datetime64(int(np.floor(value)), "D"))
            if field.kind == "number" and field.shown is not None:
                return f"{field.shown[int(value)]:.10g}"
            return f"{np.floor(value):.0f}" if field.whole else f"{value:.4g}"

        words = f"{text(low)} < {field.name}" if np.isfinite([low, high]).all() else field.name
        words += f" ≤ {text(high)}" if np.isfinite(high) else f" > {text(low)}"
        return f"({words} or blank)" if field.blanks and low < field.fill <= high else words


def _columns(space: Space) -> Iterator[Field | tuple[str, str]]:
    """A field for a number, and a subject with its value for a yes or no."""
    if isinstance(space, Labels):
        base = space.base if isinstance(space, Situations) else space
        yield from ((space.name or "state", str(label)) for label in base.labels)
        yield from _context(space)
        return
    names = space.names or [f"obs_{column}" for column in range(space.observed)]
    fields = space.fields or tuple(Field(name, "number") for name in names)
    for field in fields:
        yield (field.name, "true") if field.kind == "flag" else field
        for companion in field.companions:
            yield (
                (field.name, "blank")
                if companion == "blank"
                else Field(f"{companion} of {field.name}", "number")
            )
    yield from _context(space)
    yield from _indicators(space, fields)


def _context(space: Space) -> Iterator[Field | tuple[str, str]]:
    yield from ((str(action), "allowed") for action in space.context.restricted)
    yield from (Field(term.name, "number") for term in space.context.terms)
    if space.context.horizon:
        steps = space.context.step_values or range(space.context.horizon)
        yield Field(space.context.step_column or "stage", "number", shown=np.array(steps))


def _indicators(space: Vectors, fields: tuple[Field, ...]) -> Iterator[tuple[str, str]]:
    owners = {span.start: field for field, span in spans(fields)}
    terms = dict(enumerate(space.context.terms, space.observed + len(space.context.restricted)))
    for column, value in zip(*space.indicators, strict=True):
        if term := terms.get(int(column)):
            yield term.name, str((*term.levels, "none")[value])
            continue
        field = owners[int(column)]
        yield field.name, str(field.levels[value] if field.levels else value) or "blank"


def leaves(tree: Any) -> Iterator[tuple[int, Bounds]]:
    """Of a fitted scikit-learn tree."""
    nodes, waiting = tree.tree_, [(0, Bounds())]
    while waiting:
        node, bounds = waiting.pop()
        if nodes.children_left[node] < 0:
            yield node, bounds
            continue
        column, cut = nodes.feature[node], nodes.threshold[node]
        low, high = bounds.get(column, (-np.inf, np.inf))
        waiting.append((nodes.children_left[node], bounds | {column: (low, cut)}))
        waiting.append((nodes.children_right[node], bounds | {column: (cut, high)}))
