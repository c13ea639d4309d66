"""Opens CSV, TSV, JSON Lines and Parquet files, compressed or not, and DataFrames, as sheets."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow
import webencodings
from pyarrow import parquet

from offline_rl.core.errors import InputError, blame
from offline_rl.data import limits
from offline_rl.data.delimited import read_delimited
from offline_rl.data.nested import flattened
from offline_rl.data.sheet import Layout, Sheet

PARQUET, JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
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


def kind_of(path: Path) -> str:
    """The suffix under any compression's."""
    kind = next((s for s in map(str.lower, reversed(path.suffixes)) if s not in DECOMPRESSORS), "")
    if kind in OTHER_FORMATS:
        raise InputError(f"{path} is {OTHER_FORMATS[kind]}. Save it as CSV or Parquet.")
    return kind


def read_sheet(path: Path, layout: Layout) -> Sheet:
    kind, opener = kind_of(path), DECOMPRESSORS.get(path.suffix.lower())
    with blame(path):
        if kind in PARQUET:
            source = io.BytesIO(_read(path, opener, is_text=False)) if opener else path
            return sheet_of(str(path), _read_parquet(path, source), layout)
        content = _utf8(path, _read(path, opener, is_text=True), layout)
        if kind in JSON:
            return sheet_of(str(path), read_json_table(content), layout)
        return read_delimited(str(path), content, layout)


def sheet_of(name: str, frame: pd.DataFrame, layout: Layout, first: int = 1) -> Sheet:
    """Rows count from ``first``."""
    limits.require_within(name, len(frame), limits.MAX_ROWS, "rows")
    named = [name for name in frame.index.names if name and name not in frame]
    frame = frame.reset_index(named or None, drop=not named).reset_index(drop=True)
    flat = flattened(frame, layout)
    return Sheet(name, flat.set_axis(pd.RangeIndex(first, first + len(flat))), layout)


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


def wrong_encoding(layout: Layout) -> str:
    example = layout.offer("encoding", "windows-1252")
    return f"the text is not {layout.encoding}. Save it as UTF-8, or name its encoding, as in {example}."


def _utf8(path: Path, content: bytes, layout: Layout) -> bytes:
    try:
        text: str = webencodings.decode(content, layout.encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, row {line}: {wrong_encoding(layout)}") from error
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


def read_json_table(content: bytes) -> pd.DataFrame:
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
