"""Reads a CSV file as rows: finds its header and its dialect, then leaves the rest to `csv`."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..rows import CsvRow, Unreadable
from .fields import matching_key

_DELIMITERS = ",;\t|"
_MAX_CELL_CHARS = 2**31 - 1
_HEAD_LINES = 200
_MAX_TITLE_LINES = 20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*$', re.IGNORECASE)
# Spark and MySQL write `"{\"a\": 1}"`. With doubled quotes, a `\"` has another quote after it.
_BACKSLASHED_QUOTE = re.compile(r'[{\[]\s*\\"[^"]')


def csv_rows(lines: Iterator[str], columns: Sequence[str]) -> Iterator[CsvRow | Unreadable]:
    """The rows under the header, which is the first line that has all of `columns`."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    head = list(islice(lines, _HEAD_LINES))
    if not any(line.strip(f"{_DELIMITERS} \n") for line in head):
        return
    start, delimiter, header = _find_header(head, columns)
    dialect: dict[str, Any] = {"delimiter": delimiter, "strict": True}
    dialect["skipinitialspace"] = f"{delimiter} " in head[start]
    if _escapes_with_backslashes(head[start + 1 :], dialect):
        dialect["escapechar"] = "\\"
    reader = csv.reader(chain(head[start + 1 :], lines), **dialect)
    try:
        yield from _lone_cells(reader, header[0]) if len(header) == 1 else _rows(reader, header)
    except csv.Error as error:
        raise ValueError(f"bad quoting near line {start + 1 + reader.line_num}: {error}") from None


def _find_header(head: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names."""
    hint = _EXCEL_HINT.match(head[0])
    delimiters = hint[1] if hint else _DELIMITERS
    lines = [(n, line) for n, line in enumerate(head) if line.strip(f"{_DELIMITERS} \n")]
    readings = [
        (number, delimiter, _names_in(line, delimiter))
        for number, line in lines[bool(hint) : _MAX_TITLE_LINES]
        for delimiter in sorted(delimiters, key=line.count, reverse=True)
    ]
    if not readings:
        return len(head) - 1, delimiters[0], list(columns) or [""]
    # Of the readings that have as many of the columns, `max` takes the first.
    best = max(readings, key=lambda found: sum(_has_column(found[2], name) for name in columns))
    for name in columns:
        if not _has_column(best[2], name):
            raise ValueError(f"it needs one column called {name!r}, and its columns are {best[2]}")
    return best


def _names_in(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _has_column(header: list[str], name: str) -> bool:
    """A dotted path needs the column that it starts in."""
    key = matching_key(name, header) or matching_key(name.partition(".")[0], header)
    return header.count(key) == 1


def _escapes_with_backslashes(lines: list[str], dialect: dict[str, Any]) -> bool:
    if not any(map(_BACKSLASHED_QUOTE.search, lines)):
        return False
    try:
        list(csv.reader(lines, **dialect))
    except csv.Error as error:
        return "expected after" in str(error)  # as against a cell that goes on past these lines
    return False


def _rows(reader: Any, header: list[str]) -> Iterator[CsvRow | Unreadable]:
    for cells in reader:
        if not any(cells) or (len(cells) == 1 and cells[0].isspace()):
            continue  # a blank line, or a spreadsheet's empty row
        if len(cells) >= len(header) and not any(cells[len(header) :]):
            yield CsvRow(zip(header, cells, strict=False))
        else:
            reason = f"The row has {len(cells)} cells, and the header has {len(header)}."
            yield Unreadable(reader.dialect.delimiter.join(cells), reason)


def _lone_cells(reader: Any, name: str) -> Iterator[CsvRow | Unreadable]:
    """Under a lone column, a blank line stands for an empty cell, unless it ends the file."""
    blank_lines = 0
    for cells in reader:
        if not cells:
            blank_lines += 1
            continue
        yield from (CsvRow({name: ""}) for _ in range(blank_lines))
        blank_lines = 0
        if any(cells[1:]):
            reason = f"The row has {len(cells)} cells, and the header has 1."
            yield Unreadable(reader.dialect.delimiter.join(cells), reason)
        else:
            yield CsvRow({name: cells[0]})
