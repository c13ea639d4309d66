"""What a log's states and actions are: labels or vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from offline_rl.arrays import Array, column_range
from offline_rl.data.fields import Field, spans
from offline_rl.data.terms import Term

Label = int | str


def sorted_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Distinct labels: integers in numeric order, then text."""
    return tuple(sorted(set(labels), key=lambda label: (isinstance(label, str), label)))


def positions(labels: Iterable[Label | float], among: Sequence[Label | float]) -> Array:
    """Each label's index in ``among``, or -1."""
    index = {label: position for position, label in enumerate(among)}
    return np.array([index.get(label, -1) for label in labels], dtype=np.int64)


@dataclass(frozen=True)
class Context:
    """What a state holds after the observation: each restricted action's flag, any terms, and the stage."""

    restricted: tuple[Label, ...] = ()
    allowed_columns: tuple[str, ...] = ()
    horizon: int | None = None
    step_column: str | None = None
    step_values: tuple[float, ...] = ()
    """What that column holds at each stage."""
    stage_is_data: bool = False
    """Whether the log had a column called stage that does not count its decisions."""
    terms: tuple[Term, ...] = ()
    episode_column: str | None = None
    order_column: str | None = None
    """These two say how a table's rows follow each other, for the terms that are of earlier rows."""

    @property
    def width(self) -> int:
        return len(self.restricted) + len(self.terms) + bool(self.horizon)

    @property
    def has_past(self) -> bool:
        return any(term.is_past for term in self.terms)


NO_CONTEXT = Context()


@dataclass(frozen=True)
class Labels:
    """A finite space. A log stores positions in ``labels``, called codes."""

    labels: tuple[Label, ...]
    parts: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """For several choices made together: the first value and the count of each. The last runs fastest."""
    name: str | None = field(default=None, compare=False)
    """The file's column, where it has one."""
    context: Context = NO_CONTEXT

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

    @cached_property
    def counted(self) -> bool:
        """Whether each label is its own code."""
        return self.labels == tuple(range(self.size))

    def frame(self, stored: Array) -> pd.DataFrame:
        return pd.DataFrame({self.name or "state": self.raw(stored)})

    def extras(self, stored: Array) -> Array:
        """The context's columns."""
        return np.zeros((len(stored), 0))

    def describe(self, code: int) -> str:
        return str(self.labels[code])

    def subset(self, codes: Array) -> "Labels":
        return Labels(tuple(self.raw(codes).tolist()), name=self.name)

    def joined(self, choices: Array) -> Array:
        """The code of each row of ``parts``' values."""
        firsts, counts = np.array(self.parts).T
        return np.asarray(
            np.ravel_multi_index(tuple((choices - firsts).round().astype(int).T), counts, "clip")
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Situations(Labels):
    """Labels with a context. Each code stands for a row of ``table``: a code of ``base``, and the extras."""

    base: Labels
    table: Array

    @classmethod
    def of(cls, base: Labels, context: Context, table: Array) -> "Situations":
        return cls(tuple(range(len(table))), name=base.name, context=context, base=base, table=table)

    def raw(self, stored: Array) -> Array:
        return self.base.raw(self.table[stored, 0])

    def extras(self, stored: Array) -> Array:
        return np.asarray(self.table[stored, 1:])

    def describe(self, code: int) -> str:
        row, context = self.table[code], self.context
        barred = [str(action) for action, flag in zip(context.restricted, row[1:], strict=False) if not flag]
        stage = f" at stage {row[-1]}" * bool(context.horizon)
        terms = zip(context.terms, row[1 + len(context.restricted) :], strict=False)
        besides = "".join(f", {term.described(int(value))}" for term, value in terms)
        return self.base.describe(row[0]) + stage + f" without {', '.join(barred)}" * bool(barred) + besides

    def subset(self, codes: Array) -> "Situations":
        return Situations.of(self.base, self.context, self.table[codes])

    def nearest(self, rows: Array) -> Array:
        """Each row's code; failing that, one of its label at that stage, or at any; failing that, −1."""
        codes = np.full(len(rows), -1)
        for columns in (slice(None), [0, -1 if self.context.horizon else 0], [0]):
            if (lacking := codes < 0).any():
                keys = _numbered(np.vstack([self.table[:, columns], rows[lacking][:, columns]]))
                example = np.full(keys.max() + 1, -1)
                example[keys[: self.size]] = np.arange(self.size)
                codes[lacking] = example[keys[self.size :]]
        return codes


def _numbered(rows: Array) -> Array:
    """Equal rows of integers get equal numbers, from 0, in their sorted order."""
    keys = np.zeros(len(rows), dtype=np.int64)
    for column in rows.T:
        keys = pd.factorize(keys * (int(np.ptp(column)) + 1) + column - column.min(), sort=True)[0]
    return keys


@dataclass(frozen=True, eq=False)
class Vectors:
    """A continuous space. Bounds may be infinite."""

    low: Array
    high: Array
    names: tuple[str, ...] = ()
    """The file's columns, where it has any."""
    categories: tuple[tuple[int, int, int], ...] = ()
    """The columns whose numbers are only names: each one's position, first value and count."""
    fields: tuple[Field, ...] = ()
    """How the file's columns are stored, unless they are all plain numbers."""
    context: Context = NO_CONTEXT
    picture: tuple[int, ...] = ()
    """The shape of the picture whose bytes a row holds, if it is one."""

    @classmethod
    def unbounded(cls, size: int, names: Sequence[str] = ()) -> "Vectors":
        return cls(np.full(size, -np.inf), np.full(size, np.inf), tuple(names))

    @classmethod
    def around(cls, values: Array) -> "Vectors":
        low, high = column_range(values)
        return cls(low.astype(float), high.astype(float))

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def observed(self) -> int:
        """How many columns come before the context's."""
        return self.size - self.context.width

    @property
    def stored_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.fields for _ in range(1 + len(each.companions))) or self.names

    @property
    def has_text(self) -> bool:
        return any(each.kind in ("text", "date") for each in self.fields)

    def scaled(self, values: Array) -> Array:
        """From the bounds to −1 and 1."""
        radius = np.maximum((self.high - self.low) / 2, 1e-12)
        return np.asarray(np.clip((values - self.low) / radius - 1, -1, 1))

    def raw(self, stored: Array) -> Array:
        """The observations as numbers, with NaN for a blank."""
        if self.picture:
            return stored.astype(np.float32)
        if self.fields:
            columns = {each.name: each.numbers(stored[:, span]) for each, span in spans(self.fields)}
            return np.column_stack([columns[name] for name in self.names])
        return stored[:, : self.observed] if self.context.width else stored

    def frame(self, stored: Array) -> pd.DataFrame:
        """The observations as the file has them."""
        if not self.fields:
            names = self.names or [f"obs_{column}" for column in range(self.observed)]
            return pd.DataFrame(self.raw(stored), columns=list(names))
        columns = {each.name: each.original(stored[:, span]) for each, span in spans(self.fields)}
        return pd.DataFrame({name: columns[name] for name in self.names})

    def extras(self, stored: Array) -> Array:
        return stored[:, self.observed :]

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


def extended(
    space: Space, context: Context, parts: Sequence[tuple[Array, Array]]
) -> tuple[Space, list[Array]]:
    """Each part is states with the further columns that ``context`` gives them."""
    if isinstance(space, Vectors):
        free = np.full(context.width - space.context.width, np.inf)
        wider = replace(
            space, low=np.append(space.low, -free), high=np.append(space.high, free), context=context
        )
        return wider, [np.concatenate([states, more], axis=1, dtype=states.dtype) for states, more in parts]
    table = space.table if isinstance(space, Situations) else np.arange(space.size)[:, None]
    rows = np.vstack([np.column_stack([states.clip(0), more]) for states, more in parts])
    codes = _numbered(rows)
    distinct = np.empty((codes.max() + 1, rows.shape[1]), dtype=np.int64)
    distinct[codes] = rows
    base = space.base if isinstance(space, Situations) else space
    situations = Situations.of(base, context, np.hstack([table[distinct[:, 0]], distinct[:, 1:]]))
    return situations, np.split(codes, np.cumsum([len(states) for states, _ in parts])[:-1])


def space_to_json(space: Space) -> dict[str, Any]:
    """Without the names of plain columns, which no number depends on."""
    entries = {name: value for name, value in asdict(space.context).items() if value is not False}
    if not space.context.terms:  # As before there were any, so that digests stay the same.
        del entries["terms"], entries["episode_column"], entries["order_column"]
    context = {"context": entries} if space.context.width else {}
    if isinstance(space, Situations):
        return space_to_json(space.base) | context | {"situations": space.table.tolist()}
    if isinstance(space, Labels):
        return {"labels": list(space.labels)}
    # As text, because strict JSON has no infinity.
    bounds = {name: [repr(float(bound)) for bound in getattr(space, name)] for name in ("low", "high")}
    columns: dict[str, Any] = {
        "categories": space.categories,
        "fields": [each.to_json() for each in space.fields],
    }
    columns["picture"] = space.picture
    return bounds | {name: value for name, value in columns.items() if value} | context


def space_from_json(content: dict[str, Any]) -> Space:
    entries = content.get("context", {}).items()
    context = Context(**{name: tuple(v) if isinstance(v, list) else v for name, v in entries})  # type: ignore[arg-type]
    context = replace(context, terms=tuple(map(Term.from_json, content.get("context", {}).get("terms", ()))))
    if "labels" in content:
        labels = Labels(tuple(content["labels"]), name=content.get("name"))
        return Situations.of(labels, context, np.array(content["situations"])) if context.width else labels
    low, high = (np.array(content[name], dtype=float) for name in ("low", "high"))
    categories = tuple(map(tuple, content.get("categories", ())))
    fields = tuple(map(Field.from_json, content.get("fields", ())))
    names, picture = (tuple(content.get(key, ())) for key in ("names", "picture"))
    return Vectors(low, high, names, categories, fields, context, picture)
