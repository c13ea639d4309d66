"""CSV and its kin: finds the header and the delimiter, and reads the rows below."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import pandas as pd

from offline_rl.core.errors import InputError
from offline_rl.data.sheet import MISSING, Layout, Sheet, key

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
HEAD_BYTES = 2**22
_NUMBER = re.compile(r"[-+\u2212]?[\d.,' \u00a0\u2019\u202f]*(?:[eE][-+]?\d+)?\s*%?|(?i:true|false|[-+]?inf)")


@dataclass(frozen=True)
class Dialect:
    """``line`` is the header's, and ``skipped`` the bytes up to the first row."""

    line: int
    delimiter: str
    headers: list[str]
    skipped: int
    types: dict[Any, Any]

    @classmethod
    def of(cls, name: str, head: bytes, layout: Layout, verbatim: bool = False) -> "Dialect":
        """``verbatim`` keeps every cell as text."""
        if not head.strip():
            raise InputError(f"{name} is empty.")
        lines = head.splitlines(keepends=True)[:1000]
        line, delimiter, headers = _find_header(name, lines, layout)
        keys = [key(header) for header in headers]
        sample = list(csv.reader(map(_sampled, lines[line + 1 :]), delimiter=delimiter))
        cells = {
            position: {row[position].strip() for row in sample if position < len(row)} - set(MISSING)
            for position, column in enumerate(keys)
            if layout.is_number(column)
        }
        numbers = {position for position, own in cells.items() if all(map(_NUMBER.fullmatch, own))}
        # Text is slower to convert, so it is kept for files in which 1.234 may not be a decimal.
        as_text = (
            delimiter == ";" or layout.decimal == "," or any("," in c for p in numbers for c in cells[p])
        )
        types = {
            position: "category" if layout.is_label(column) and not verbatim else "string"
            for position, column in enumerate(keys)
            if verbatim or as_text or position not in numbers
        }
        return cls(line, delimiter, headers, sum(map(len, lines[: line + 1])), types)

    def sheets(self, name: str, body: IO[Any], layout: Layout, rows: int | None = None) -> Iterator[Sheet]:
        """Of so many ``rows`` each, or one of them all."""
        # Spare columns catch a row with more cells than the header, which would shift its values.
        spare = range(len(self.headers), len(self.headers) + 2)
        with warnings.catch_warnings(action="ignore"):
            reader = pd.read_csv(
                body,
                sep=self.delimiter,
                names=range(spare.stop),
                index_col=False,
                dtype=self.types | dict.fromkeys(spare, "category"),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=self.delimiter != "\t",
                skip_blank_lines=False,
                float_precision="round_trip",
                iterator=True,
                chunksize=rows,
            )
        first = self.line + 2
        while True:
            with warnings.catch_warnings(action="ignore"):
                frame = next(reader, None)
            later = first > self.line + 2
            if frame is None and later:
                return
            if frame is None:
                raise InputError(f"{name} has a header and no rows.")
            frame.index, first = pd.RangeIndex(first, first + len(frame)), first + len(frame)
            surplus = frame[list(spare)].notna().any(axis=1)
            if surplus.any():
                raise InputError(
                    f"{name}, row {surplus.idxmax()} has more cells than the header. "
                    f"A value that holds {self.delimiter!r} needs quotes."
                )
            frame = frame.drop(columns=list(spare)).set_axis(self.headers, axis=1)
            if not later or frame.notna().any(axis=None):
                yield Sheet(name, frame, layout, None if self.delimiter == ";" else ".")


def read_delimited(name: str, content: bytes, layout: Layout) -> Sheet:
    dialect, body = Dialect.of(name, content[:HEAD_BYTES], layout), io.BytesIO(content)
    body.seek(dialect.skipped)
    return next(dialect.sheets(name, body, layout))


def _sampled(line: bytes) -> str:
    """For the csv module, which refuses a long cell, or a quotation that runs on over many lines."""
    text = line.decode(errors="ignore")
    if len(text) > csv.field_size_limit():
        text = re.sub(r'"[^"]{10000,}"|[^",;\t|]{10000,}', "", text)
    return text if text.count('"') % 2 == 0 else text.replace('"', "")


def _find_header(name: str, lines: list[bytes], layout: Layout) -> tuple[int, str, list[str]]:
    """The line and delimiter that give the most known column names. Titles above it are skipped."""
    best: tuple[int, int, str, list[str]] = (0, 0, ",", [])
    widest = best
    for line, raw in enumerate(lines[:HEADER_SEARCH_LINES]):
        for delimiter in DELIMITERS:
            text = _sampled(raw).lstrip("#")
            headers = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            known = {k for k in map(key, headers) if layout.is_label(k) or layout.is_number(k)}
            if len(known) > best[0]:
                best = (len(known), line, delimiter, headers)
            if len(headers) > widest[0]:
                widest = (len(headers), line, delimiter, headers)
    if not best[0] and widest[0] > 1 and not any(h and _NUMBER.fullmatch(h.strip()) for h in widest[3]):
        return widest[1:]  # Whoever misses a column can then list those that there are.
    if not best[0]:
        first = lines[0].decode(errors="ignore").strip()[:120]
        raise InputError(
            f"{name} has no header with the expected column names; it begins {first!r}. "
            "A log's own names can be mapped, as in dataset.columns.reward=NAME."
        )
    return best[1:]
