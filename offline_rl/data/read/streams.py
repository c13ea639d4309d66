"""Tables of any length, read and written a part at a time."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow
import webencodings
from pyarrow import compute, csv, parquet

from offline_rl.data.read import formats
from offline_rl.data.read.delimited import HEAD_BYTES, Dialect
from offline_rl.data.sheet import Layout, Sheet
from offline_rl.errors import InputError, blame

ROWS = 50_000
FORMULA = r"^[\t\r ]*(=|[-+@].*[(|!])"
"""What a spreadsheet would run. A number, a dash or a telephone's +49 is left as it is."""


class TableReader:
    def __init__(self, path: Path, layout: Layout, whole: bool = False) -> None:
        """``whole`` gives one part, for a reader that needs rows from all over the table."""
        self._path, self._layout, self._kind, self._whole = path, layout, formats.kind_of(path), whole
        self.delimiter = ","

    def __iter__(self) -> Iterator[Sheet]:
        if self._whole:
            first, *others = self._parts()
            yield first.followed_by(others)
        else:
            yield from self._parts()

    def _parts(self) -> Iterator[Sheet]:
        with blame(self._path):
            try:
                if self._kind in formats.EXCEL + formats.STATA:
                    yield formats.read_sheet(self._path, self._layout)
                elif self._path.is_dir() or self._kind in formats.PARQUET + formats.JSON:
                    yield from self._records()
                else:
                    yield from self._delimited()
            except UnicodeDecodeError as error:
                raise InputError(f"{self._path}: {formats.wrong_encoding(self._layout)}") from error

    def _bytes(self) -> IO[bytes]:
        opener = formats.DECOMPRESSORS.get(self._path.suffix.lower())
        return opener(self._path) if opener else self._path.open("rb")

    def _text(self) -> IO[str]:
        with self._bytes() as file:
            encoding = webencodings.decode(file.read(4), self._layout.encoding)[1]
        return io.TextIOWrapper(self._bytes(), encoding.codec_info.name, newline="")

    def _delimited(self) -> Iterator[Sheet]:
        with self._text() as file:
            head = file.read(HEAD_BYTES).removeprefix("\ufeff").encode()
        dialect = Dialect.of(str(self._path), head, self._layout, verbatim=True)
        self.delimiter = dialect.delimiter
        with self._text() as file:
            for _ in range(dialect.line + 1):
                file.readline()
            yield from dialect.sheets(str(self._path), file, self._layout, ROWS)

    def _records(self) -> Iterator[Sheet]:
        first = 1
        for frame in self._json() if self._kind in formats.JSON else self._parquet():
            yield formats.sheet_of(str(self._path), frame, self._layout, first)
            first += len(frame)
        if first == 1:
            raise InputError(f"{self._path} has no rows.")

    def _parquet(self) -> Iterator[pd.DataFrame]:
        with ExitStack() as stack:
            if self._path.is_dir():
                batches = formats.open_folder(self._path).to_batches(batch_size=ROWS)
            else:
                batches = parquet.ParquetFile(stack.enter_context(self._bytes())).iter_batches(ROWS)
            for batch in (batch for batch in batches if len(batch)):
                yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)

    def _json(self) -> Iterator[pd.DataFrame]:
        with self._text() as file:
            while text := "".join(islice(file, ROWS)).lstrip("\ufeff").strip():
                whole = text + file.read() if text.startswith("[") else text  # One array has no parts.
                yield formats.read_json_table(whole.encode())


class TableWriter:
    """CSV, TSV, JSON Lines or Parquet, by the suffix."""

    def __init__(self, path: Path) -> None:
        self._path, self._kind = path, formats.kind_of(path)
        if path.suffix.lower() in (".xz", ".zip") or self._kind in (".json", *formats.EXCEL, *formats.STATA):
            raise InputError(
                f"{path.name} cannot be written in parts. Use .csv, .csv.gz, .jsonl or .parquet."
            )
        self._file = pyarrow.output_stream(path)
        self._columns: list[str] | None = None
        self._parquet: Any = None

    def write(self, frame: pd.DataFrame, delimiter: str) -> None:
        if self._kind in formats.JSON:
            lines = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=15)
            self._file.write(lines.encode())
            return
        first, self._columns = self._columns is None, self._columns or list(frame.columns)
        if list(frame.columns) != self._columns:
            if new := [name for name in frame.columns if name not in self._columns]:
                raise InputError(f"The field {new[0]} first appears late in the table. Write it as .jsonl.")
            frame = frame.reindex(columns=self._columns)
        if self._kind in formats.PARQUET:
            table = pyarrow.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
            self._parquet = self._parquet or parquet.ParquetWriter(self._file, table.schema)
            self._parquet.write_table(table.cast(self._parquet.schema))
            return
        delimiter = "\t" if self._kind == ".tsv" else "," if delimiter.isspace() else delimiter
        if first:
            self._write_text([pd.Series([name]) for name in self._columns], delimiter)
        self._write_text([column for _, column in frame.items()], delimiter)

    def _write_text(self, columns: "list[pd.Series[Any]]", delimiter: str) -> None:
        cells = [_harmless(pyarrow.array(column.astype("string"))) for column in columns]
        special = f'["\\r\\n{re.escape(delimiter)}]'
        quoted = any(compute.any(compute.match_substring_regex(own, special)).as_py() for own in cells)
        options = csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
        )
        csv.write_csv(pyarrow.table(cells, names=list(map(str, range(len(cells))))), self._file, options)

    def close(self) -> None:
        if self._parquet:
            self._parquet.close()
        self._file.close()


def _harmless(cells: Any) -> Any:
    if not compute.any(compute.match_substring_regex(cells, FORMULA)).as_py():
        return cells
    return compute.replace_substring_regex(cells, FORMULA, "'\\0")
