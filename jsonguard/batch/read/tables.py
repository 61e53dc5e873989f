"""Reads CSV files, workbooks, Parquet files and data frames as rows."""

import csv
import importlib
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from .fields import matching_key

_DELIMITERS = ",;\t|"
_MAX_CELL_CHARS = 2**31 - 1
_MAX_TITLE_LINES = 20
_BATCH_ROWS = 256
_READ_BYTES = 1 << 20


class SheetRow(dict[str, Any]):
    """A row of CSV or of a workbook, where a list or a missing value can only be text."""


class UnreadableRow(NamedTuple):
    """A row that its file's reader could not take apart."""

    text: str
    reason: str


def import_extra(module: str) -> Any:
    """A module of the `tables` extra."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise ValueError(f"it takes {package}: install jsonguard with its `tables` extra") from None


def csv_rows(lines: Iterator[str], columns: Sequence[str]) -> Iterator[SheetRow | UnreadableRow]:
    """The rows under the header, which is the line and delimiter that give most of `columns`."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    head = list(islice(lines, _MAX_TITLE_LINES))
    if not head:
        return
    head[0] = head[0].removeprefix("\ufeff")
    choices = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(head)
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)
    ]
    start, delimiter, header = max(choices, key=lambda found: _header_score(found[2], columns))
    reader = csv.reader(
        chain(head[start + 1 :], lines),
        delimiter=delimiter,
        skipinitialspace=f"{delimiter} " in head[start],
        strict=True,
    )
    try:
        yield from _under_header(header, reader, columns, delimiter)
    except csv.Error as error:
        raise ValueError(f"bad quoting near line {start + 1 + reader.line_num}: {error}") from None


def workbook_rows(file: IO[bytes], columns: Sequence[str]) -> Iterator[SheetRow | UnreadableRow]:
    """The rows of each sheet that has all of `columns`, or else of the likeliest sheet."""
    workbook = import_extra("python_calamine").CalamineWorkbook.from_filelike(file)
    sheets = []
    for name in workbook.sheet_names:
        if rows := workbook.get_sheet_by_name(name).to_python():
            scores = [_header_score(row, columns) for row in rows[:_MAX_TITLE_LINES]]
            sheets.append((max(scores), rows[scores.index(max(scores)) :]))
    complete = [rows for (named, _), rows in sheets if named == len(columns)]
    if sheets and not complete:
        complete = [max(sheets, key=lambda sheet: sheet[0])[1]]
    for header, *rows in complete:
        yield from _under_header(header, (list(map(_as_typed, row)) for row in rows), columns, "\t")


def _as_typed(cell: Any) -> Any:
    """A workbook keeps every number as a float, so the id 7 would come back as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _header_score(cells: Sequence[Any], columns: Sequence[str]) -> tuple[int, int]:
    """How many of the columns a row has, and then whether it is more than a title."""
    names = [name for cell in cells if (name := str(cell).strip())]
    return sum(_column_for(name, names) is not None for name in columns), min(len(names), 2)


def _column_for(field: str, header: Sequence[str]) -> Any:
    """A dotted path needs the column that it starts in."""
    return matching_key(field, header) or matching_key(field.partition(".")[0], header)


def _under_header(
    header: Sequence[Any], rows: Iterable[list[Any]], columns: Sequence[str], delimiter: str
) -> Iterator[SheetRow | UnreadableRow]:
    names = [str(cell).strip() for cell in header]
    for field in columns:
        if names.count(_column_for(field, names)) > 1:
            raise ValueError(f"it has several columns called {field!r}")
    blanks = 0
    for cells in rows:
        if not any(str(cell).strip() for cell in cells):
            blanks += 1
            continue
        if blanks and len(names) == 1:  # under a lone column, a blank line is an empty answer
            yield from (SheetRow({names[0]: ""}) for _ in range(blanks))
        blanks = 0
        if len(cells) >= len(names) and not any(cells[len(names) :]):
            yield SheetRow(zip(names, cells, strict=False))
        else:
            reason = f"has {len(cells)} cells, and the header has {len(names)}"
            yield UnreadableRow(delimiter.join(cells), reason)


def parquet_rows(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """The rows of a Parquet file, read a page at a time however large its row groups are."""
    parquet = import_extra("pyarrow.parquet")
    reader = parquet.ParquetFile(file, buffer_size=_READ_BYTES, pre_buffer=False)
    # Over several row groups in one call, pyarrow holds on to those that it has read.
    for group in range(reader.num_row_groups):
        yield from _batch_rows(reader.iter_batches(_BATCH_ROWS, [group], use_threads=False))


def is_frame(rows: Any) -> bool:
    """Whether this is a table of pandas, polars, pyarrow or another library that speaks Arrow."""
    return hasattr(rows, "__arrow_c_stream__") and hasattr(rows, "columns")


def library_of(frame: Any) -> str:
    """`pandas`, `polars`, or `pyarrow` for any other frame."""
    libraries = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((name for name in libraries if name in ("pandas", "polars")), "pyarrow")


def frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """The rows of a data frame."""
    if library_of(frame) != "pandas":
        yield from _batch_rows(import_extra("pyarrow").RecordBatchReader.from_stream(frame))
        return
    # Arrow would refuse a column of mixed types, and give each object the keys of all the others.
    for start in range(0, len(frame), _BATCH_ROWS):
        yield from frame.iloc[start : start + _BATCH_ROWS].to_dict("records")


def plain_row(value: Any) -> Any:
    """A row from Python as JSON data, without numpy arrays, bytes or pandas' missing values."""
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return {key: plain_row(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain_row(item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):  # otherwise the guard says where the bad byte is
            return value.decode()
    kind = type(value)
    if kind.__module__ == "numpy":
        plain = value.tolist()
        return plain if type(plain) is kind else plain_row(plain)
    return None if kind.__name__ in ("NAType", "NaTType") else value


def _batch_rows(batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from batch.slice(start, _BATCH_ROWS).to_pylist(maps_as_pydicts="strict")
