"""A user's table, whose columns are found by loosely spelt names and read with located errors."""

import copy
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow

from offline_rl.arrays import Array
from offline_rl.data import cells, dates
from offline_rl.data.dates import Dates
from offline_rl.data.spaces import Label, Labels, positions, sorted_labels
from offline_rl.errors import InputError

BLANK = -1
MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")


def key(name: object) -> str:
    """What is left of a column's name without case, spaces and joining marks."""
    return re.sub(r"[\s_.]+|(?<=[^\W_])-", "", unicodedata.normalize("NFC", str(name))).casefold()


def has_own_names(names: Iterable[str]) -> bool:
    """As opposed to numbers, or to obs_0, action_0 and so on."""
    return not all(re.fullmatch(r"(obs|action)?\d+|action", key(name)) for name in names)


@dataclass(frozen=True)
class Layout:
    """Which column keys a reader knows as labels and as numbers, and how the text is written."""

    is_label: Callable[[str], bool]
    is_number: Callable[[str], bool]
    decimal: str | None = None
    encoding: str = "utf-8"
    day_first: bool | None = None
    option: Callable[[str], str] = "dataset.{}=".format
    """How the user sets one of these, up to its value."""
    sheet: str | None = None
    names: tuple[str, ...] = ()
    """Of the columns, where the file has no header."""

    def offer(self, name: str, *values: str) -> str:
        return " or ".join(self.option(name) + value for value in values)


class Sheet:
    """``frame``'s index holds the row numbers that messages quote."""

    def __init__(
        self,
        name: str,
        frame: pd.DataFrame,
        layout: Layout,
        usual_decimal: str | None = ".",
        keep_empty: bool = False,
    ) -> None:
        self.name = name
        self.headers = [str(header).strip() for header in frame.columns]
        self._frame = frame.set_axis(range(len(self.headers)), axis=1)
        self._by_key: dict[str, list[str]] = {}
        self._position: dict[str, int] = {}
        for position, header in enumerate(self.headers):
            self._by_key.setdefault(key(header), []).append(header)
            self._position.setdefault(header, position)
        self._read: set[str] = set()
        self.files: pd.Series[int] | None = None
        """For a folder whose files hold the rows in no known order: each row's file, by its number."""
        self._layout, self._usual_decimal = layout, usual_decimal
        empty = np.full(len(frame), not keep_empty)
        for position in range(len(self.headers)):
            if not (empty := empty & _blank(self._frame[position])).any():
                break
        if empty.any():
            self._frame = self._frame[~empty]
        if not len(self):
            raise InputError(f"{name} has a header and no rows.")

    def __len__(self) -> int:
        return len(self._frame)

    def find(self, name: str) -> str | None:
        """The file's spelling of column ``name``."""
        similar = self._by_key.get(key(name), [])
        if len(similar) > 1 and similar.count(name) != 1:
            raise InputError(f"{self.name} has several columns called {name}: {similar}.")
        return name if name in similar else next(iter(similar), None)

    def require(self, name: str, advice: str = "") -> str:
        found = self.find(name)
        if found is None:
            listed = ", ".join(self.headers[:20])
            raise InputError(
                f"{self.name} has no column {name}. It has: {listed}. {advice}".replace(" \n", "\n").strip()
            )
        return found

    def numbered(self, stem: str) -> list[str]:
        """The columns ``stem_0``, ``stem_1``… in numeric order."""
        matches = (re.fullmatch(rf"{re.escape(key(stem))}(\d+)", key(header)) for header in self.headers)
        found = sorted((int(match[1]), match[0]) for match in matches if match)
        numbers = [number for number, _ in found]
        columns = [self.require(name) for _, name in found]
        if numbers and (gaps := set(range(min(numbers[0], 1), len(numbers))) - set(numbers)):
            self.require(f"{stem}_{min(gaps)}")
        return columns

    def family(self, name: str) -> list[str]:
        """The column of that name, or else those of the list or the record that had it."""
        if found := self.find(name):
            return [found]
        fields = [
            h
            for h in self.headers
            if any(key(h[: dot.start()]) == key(name) for dot in re.finditer(r"\.", h))
        ]
        return fields or self.numbered(name)

    def rebuilt(self, frame: pd.DataFrame, rows: Array) -> "Sheet":
        """Other columns, whose messages point to these rows of the file."""
        return Sheet(self.name, frame.set_axis(self._frame.index[rows]), self._layout, self._usual_decimal)

    def followed_by(self, parts: "list[Sheet]") -> "Sheet":
        table = pd.concat([part.table() for part in (self, *parts)])
        return Sheet(self.name, table, self._layout, self._usual_decimal, keep_empty=True)

    def alongside(self, name: str, table: pd.DataFrame, files: "Sequence[Sheet]") -> "Sheet":
        """The rows of several ``files``, of which this is one."""
        usual = self._usual_decimal if len({each._usual_decimal for each in files}) == 1 else None
        return Sheet(name, table, self._layout, usual)

    def subset(self, rows: Array) -> "Sheet":
        """Those for which ``rows`` is true. There may be none."""
        part = copy.copy(self)
        part._frame = self._frame if rows.all() else self._frame[rows]
        return part

    def replaced(self, columns: Mapping[str, Any]) -> "Sheet":
        """With other values in these columns."""
        changed = copy.copy(self)
        changed._frame = self._frame.copy(deep=False)
        for name, values in columns.items():
            changed._frame[self._position[name]] = values
        return changed

    def without(self, columns: Collection[str]) -> "Sheet":
        if not columns:
            return self
        kept = self.table().loc[:, [header not in columns for header in self.headers]]
        return Sheet(self.name, kept, self._layout, self._usual_decimal, keep_empty=True)

    def table(self, rows: Array | slice = slice(None)) -> pd.DataFrame:
        return self._frame.iloc[rows].set_axis(self.headers, axis=1)

    def locate(self, row: int) -> str:
        return f"row {self._frame.index[row]}"

    def refuse(self, column: str, bad: Array, reason: str) -> NoReturn:
        row = int(bad.argmax())
        cell = self.series(column).iloc[row : row + 1]
        shown = "empty or NaN" if _blank(cell)[0] else repr(str(cell.iloc[0])[:60])
        raise InputError(f"{self.name}, {self.locate(row)}: {column} is {shown}; {reason}.")

    def blank(self, column: str) -> Array:
        return _blank(self.series(column))

    def spelt_missing(self, column: str) -> Array:
        """Cells that hold what R, SQL or pandas write for a missing value."""
        series = self.series(column)
        if pd.api.types.is_numeric_dtype(series):
            return np.zeros(len(series), dtype=bool)
        codes, distinct = self.factorized(column)
        return np.asarray(np.append(pd.Index(distinct).astype(str).str.strip().isin(MISSING), False)[codes])

    def absent(self, column: str) -> Array:
        """Cells that are blank or spelt as missing."""
        return np.asarray(self.blank(column) | self.spelt_missing(column))

    def factorized(self, column: str) -> tuple[Array, Any]:
        """Each cell's code, −1 for a blank, and the distinct cells."""
        series = self.series(column)
        try:
            return pd.factorize(series)
        except TypeError:
            nested = series.map(lambda cell: isinstance(cell, list | dict | np.ndarray)).to_numpy(dtype=bool)
            self.refuse(column, nested, "it must be a single value")

    def erase(self, column: str, rows: Array) -> None:
        if rows.any():
            self._frame[self._position[column]] = self.series(column).mask(rows)

    @property
    def unread(self) -> list[str]:
        return [header for header in self.headers if header not in self._read]

    def file_of_rows(self) -> Array | None:
        return None if self.files is None else self.files.loc[self._frame.index].to_numpy()

    def distinct(self, column: str) -> int:
        """How many values the column has, a blank among them."""
        series = self.series(column)
        return int((series.astype(str) if series.dtype == object else series).nunique(dropna=False))

    def is_finite(self, column: str) -> bool:
        """Whether it was read as numbers, with no blank."""
        series = self.series(column)
        return pd.api.types.is_numeric_dtype(series) and bool(np.isfinite(self.numbers_or_nan(column)).all())

    def is_numeric(self, column: str) -> bool:
        sample = self.series(column).head(1000).dropna()
        return len(sample) > 0 and bool(cells.tidy_numbers(sample).str.fullmatch(r"[-+.,\deE]+").all())

    def numbers_or_nan(self, column: str) -> Array:
        series = self.series(column)
        if pd.api.types.is_numeric_dtype(series):
            return series.to_numpy(dtype=float, na_value=np.nan)
        if (self._layout.decimal or self._usual_decimal) == "." and isinstance(series.dtype, pd.StringDtype):
            with suppress(pyarrow.ArrowInvalid):  # Plain numbers, many times quicker.
                plain = np.asarray(pyarrow.array(series).cast(pyarrow.float64()), dtype=float)
                if self._layout.decimal or self._proven_marks != [","]:
                    return plain
        text = cells.tidy_numbers(series)
        return cells.parse_numbers(text, self._decimal_mark(column, text))

    def numbers(self, column: str, needed: Array | None = None) -> Array:
        """Finite floats in the ``needed`` rows (by default all), and 0 for the others' blanks."""
        values = self.numbers_or_nan(column)
        bad = ~np.isfinite(values)
        if (wrong := bad if needed is None else bad & needed).any():
            self.refuse(column, wrong, "it must be a finite number")
        return np.where(bad, 0.0, values)

    def holds_dates(self, column: str) -> bool:
        return dates.looks_like_dates(self.series(column).head(1000))

    def dates(self, column: str, blank: Array, day_first: bool | None = None) -> Dates:
        """NaN in the ``blank`` rows."""
        codes, distinct = self.factorized(column)
        given = self._layout.day_first
        found = dates.read_dates(pd.Series(distinct), day_first if given is None else given)
        values = np.where(blank, np.nan, np.append(found.microseconds, np.nan)[codes])
        if (wrong := np.isnan(values) & ~blank).any():
            self.refuse(column, wrong, "it must be a date like the others")
        if found.ambiguous:
            advice = self._layout.offer("day_first", "true", "false")
            self.refuse(column, ~blank, f"its day and its month could be either way round: give {advice}")
        return found._replace(microseconds=values)

    def times(self, column: str, optional: Array) -> Array:
        """Numbers, or dates as numbers. A blank in an ``optional`` row comes after every other."""
        series, blank = self.series(column), self.blank(column) & optional
        if self.holds_dates(column):
            values = self.dates(column, blank).microseconds
        elif pd.api.types.is_integer_dtype(series) and not series.hasnans:
            values = series.to_numpy(dtype=np.int64)  # As floats, nanoseconds would collide.
        else:
            values = self.numbers(column, ~blank)
        return np.where(blank, np.inf, values) if blank.any() else values

    def flags(self, column: str) -> Array:
        codes, distinct = self.factorized(column)
        meanings = [*map(cells.as_flag, distinct), False]  # The last serves blanks, coded -1.
        if None in meanings:
            unknown = np.array([meaning is None for meaning in meanings])
            self.refuse(column, unknown[codes], "it must be 0, 1, true or false")
        return np.asarray(np.array(meanings, dtype=bool)[codes])

    def labels(self, *columns: str) -> tuple[Labels, list[Array]]:
        """One space for all of ``columns``, and each one's codes. Blanks are ``BLANK``."""
        factorised = [self.factorized(column) for column in columns]
        found: list[list[Label]] = [list(map(cells.as_label, values)) for _, values in factorised]
        space = Labels(sorted_labels(label for labels in found for label in labels if label != ""))
        return space, [
            np.append(positions(labels, space.labels), BLANK)[codes]
            for labels, (codes, _) in zip(found, factorised, strict=True)
        ]

    def series(self, header: str) -> "pd.Series[Any]":
        self._read.add(header)
        return self._frame[self._position[header]]

    def _decimal_mark(self, column: str, text: "pd.Series[str]") -> str:
        if self._layout.decimal:
            return self._layout.decimal
        marks = [mark for mark in ".," if cells.proves_decimal(text, mark)] or self._proven_marks
        if marks:
            return marks[0]
        for mark in ".,":
            unclear = cells.reads_both_ways(text, mark).to_numpy(dtype=bool)
            if mark != self._usual_decimal and unclear.any():
                advice = self._layout.offer("decimal", "'.'", "','")
                self.refuse(column, unclear, f"its mark may be decimal or for thousands: give {advice}")
        return "."

    @cached_property
    def _proven_marks(self) -> list[str]:
        """The decimal mark that the other numeric columns show, if they agree."""
        texts = [
            cells.tidy_numbers(self._frame[position].head(10_000))
            for position, header in enumerate(self.headers)
            if self._layout.is_number(key(header))
        ]
        marks = [mark for mark in ".," if any(cells.proves_decimal(text, mark) for text in texts)]
        return marks if len(marks) == 1 else []


def _blank(series: "pd.Series[Any]") -> Array:
    if pd.api.types.is_numeric_dtype(series):
        return series.isna().to_numpy()
    if isinstance(series.dtype, pd.CategoricalDtype):
        spaces = [not str(category).strip() for category in series.cat.categories]
        return np.asarray(np.array([*spaces, True])[series.cat.codes])
    return (series.astype("string").fillna("").str.strip() == "").to_numpy(dtype=bool)
