"""Opens CSV, TSV, JSON Lines and Parquet files, compressed or not, and DataFrames, as sheets."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow
import webencodings
from pyarrow import parquet

from offline_rl.core.errors import InputError, blame
from offline_rl.data import limits
from offline_rl.data.sheet import Layout, Sheet, key

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
OTHER_FORMATS = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".joblib"), "a pickle, which could run code"),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "a workbook"),
}


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$", name)]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files; it must hold one table.")
    return archive.open(names[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pyarrow.input_stream(path, compression="zstd"),
    ".zip": _only_member,
}


def read_sheet(path: Path, layout: Layout) -> Sheet:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    opener = DECOMPRESSORS.get(path.suffix.lower())
    kind = next((suffix for suffix in reversed(suffixes) if suffix not in DECOMPRESSORS), "")
    if kind in OTHER_FORMATS:
        raise InputError(f"{path} is {OTHER_FORMATS[kind]}. Save it as CSV or Parquet.")
    with blame(path):
        if kind in (".parquet", ".pq"):
            source = io.BytesIO(_read(path, opener, is_text=False)) if opener else path
            return sheet_of(str(path), _read_parquet(path, source), layout)
        content = _utf8(path, _read(path, opener, is_text=True), layout.encoding)
        if kind in (".jsonl", ".ndjson", ".json"):
            return sheet_of(str(path), _read_json(content), layout)
        return _read_delimited(str(path), content, layout)


def sheet_of(name: str, frame: pd.DataFrame, layout: Layout) -> Sheet:
    """Rows count from 1. A column of lists becomes numbered columns."""
    limits.require_within(name, len(frame), limits.MAX_ROWS, "rows")
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame] or None)
    parts = []
    for header, column in frame.items():
        present = column.dropna() if column.dtype == object else column[:0]
        known = layout.is_label(key(header)) or layout.is_number(key(header))
        if known and len(present) and isinstance(present.iloc[0], list | tuple | np.ndarray):
            stem = re.sub("state$", "obs", key(header))
            column = pd.DataFrame(present.tolist(), present.index).reindex(frame.index)  # type: ignore[assignment]
            column = column.add_prefix(f"{stem}_")
        parts.append(column)
    flat = pd.concat(parts, axis=1)
    return Sheet(name, flat.set_axis(pd.RangeIndex(1, len(flat) + 1)), layout)


def _read(path: Path, opener: Callable[[Path], Any] | None, is_text: bool) -> bytes:
    """Measures the content in constant memory before holding any of it."""
    open_file = opener or (lambda plain: plain.open("rb"))
    limits.require_within(path, path.stat().st_size, limits.MAX_BYTES, "bytes")
    size = lines = 0
    with open_file(path) as file:
        while block := file.read(limits.MAX_LINE_BYTES):
            breaks = block.count(b"\n") or block.count(b"\r")
            size, lines = size + len(block), lines + breaks
            limits.require_within(path, size, limits.MAX_BYTES, "bytes when decompressed")
            if is_text:
                limits.require_within(path, lines, limits.MAX_ROWS, "rows")
            if is_text and not breaks:
                limits.require_within(path, len(block), limits.MAX_LINE_BYTES - 1, "bytes a line")
    with open_file(path) as file:
        return bytes(file.read())


def _utf8(path: Path, content: bytes, encoding: str) -> bytes:
    try:
        text: str = webencodings.decode(content, encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, row {line}: the text is not {encoding}. Save it as UTF-8, or name its "
            "encoding, as in dataset.encoding=windows-1252."
        ) from error
    del content
    return text.encode()


def _read_parquet(path: Path, source: Any) -> pd.DataFrame:
    file = parquet.ParquetFile(source)
    meta = file.metadata
    limits.require_within(path, meta.num_rows, limits.MAX_ROWS, "rows")
    stored = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
    size = max(stored, 4 * meta.num_rows * meta.num_columns)
    limits.require_within(path, size, limits.MAX_BYTES, "bytes when decompressed")
    frame: pd.DataFrame = file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return frame


def _read_json(content: bytes) -> pd.DataFrame:
    listed = content.lstrip().startswith(b"[")
    if re.search(rb"[:\s]-?\d{16,}\s*[,}]", content):  # Beside a null, pandas would round such an id.
        records = (
            json.loads(content) if listed else map(json.loads, filter(bytes.strip, content.splitlines()))
        )
        return pd.DataFrame(list(records), dtype=object)
    return pd.read_json(
        io.TextIOWrapper(io.BytesIO(content), "utf-8"),  # Which also accepts any line ending.
        lines=not listed,
        dtype=False,
        convert_dates=False,
        precise_float=True,
    )


def _read_delimited(name: str, content: bytes, layout: Layout) -> Sheet:
    lines = content[: 2**22].splitlines(keepends=True)[:1000]
    if not content.strip():
        raise InputError(f"{name} is empty.")
    line, delimiter, headers = _find_header(name, lines, layout)
    keys = [key(header) for header in headers]
    sample = csv.reader(map(_sampled, lines[line + 1 :]), delimiter=delimiter)
    numbers = (cell for row in sample for k, cell in zip(keys, row, strict=False) if layout.is_number(k))
    # Text is slower to convert, so it is kept for files in which 1.234 may not be a decimal.
    as_text = delimiter == ";" or layout.decimal == "," or any("," in cell for cell in numbers)
    types: dict[Any, Any] = {
        position: "category" if layout.is_label(column) else "string"
        for position, column in enumerate(keys)
        if as_text or not layout.is_number(column)
    }
    # Spare columns catch a row with more cells than the header, which would shift its values.
    spare = range(len(headers), len(headers) + 2)
    body = io.BytesIO(content)
    body.seek(sum(map(len, lines[: line + 1])))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        frame = pd.read_csv(
            body,
            sep=delimiter,
            names=range(spare.stop),
            index_col=False,
            dtype=types | dict.fromkeys(spare, "category"),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=delimiter != "\t",
            skip_blank_lines=False,
            float_precision="round_trip",
        )
    frame.index = pd.RangeIndex(line + 2, line + 2 + len(frame))
    surplus = frame[list(spare)].notna().any(axis=1)
    if surplus.any():
        raise InputError(
            f"{name}, row {surplus.idxmax()} has more cells than the header. "
            f"A value that holds {delimiter!r} needs quotes."
        )
    frame = frame.drop(columns=list(spare)).set_axis(headers, axis=1)
    return Sheet(name, frame, layout, None if delimiter == ";" else ".")


def _sampled(line: bytes) -> str:
    """For the csv module, which refuses a long cell, or a quotation that runs on over many lines."""
    text = line.decode(errors="ignore")
    if len(text) > csv.field_size_limit():
        text = re.sub(r'"[^"]{10000,}"|[^",;\t|]{10000,}', "", text)
    return text if text.count('"') % 2 == 0 else text.replace('"', "")


def _find_header(name: str, lines: list[bytes], layout: Layout) -> tuple[int, str, list[str]]:
    """The line and delimiter that give the most known column names. Titles above it are skipped."""
    best: tuple[int, int, str, list[str]] = (0, 0, ",", [])
    for line, raw in enumerate(lines[:HEADER_SEARCH_LINES]):
        for delimiter in DELIMITERS:
            text = _sampled(raw).lstrip("#")
            headers = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            known = {k for k in map(key, headers) if layout.is_label(k) or layout.is_number(k)}
            if len(known) > best[0]:
                best = (len(known), line, delimiter, headers)
    if not best[0]:
        first = lines[0].decode(errors="ignore").strip()[:120]
        raise InputError(
            f"{name} has no header with the expected column names; it begins {first!r}. "
            "A log's own names can be mapped, as in dataset.columns.reward=NAME."
        )
    return best[1:]
