"""Writes a table as CSV that spreadsheets and data frames both open with their defaults.

CSV has no types, so its readers guess. A leading apostrophe, a spreadsheet's own mark for text, is
put wherever a guess would do harm.
"""

import csv
import io
import re
import warnings
from typing import IO, Any

from ...excerpts import printable
from .table import Table

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
# What readers take for a number, a date, a time or a truth value.
_TYPED = re.compile(r"\s*(?:[\d\s.,:/+\-etz]+|true|false|[tf]|yes|no|nan|[+-]?inf\w*)\s*", re.I)
_DIGITS = re.compile(r"\d{1,18}")
_LEADING_ZERO = re.compile(r"0\d+")
_ROWS_A_READER_SEES = 100  # polars settles each column's type by this many rows


def write_csv(table: Table, file: IO[bytes]) -> None:
    """Write the table in UTF-8, with commas and a header."""
    text_columns = [n for n, kind in enumerate(table.types().values()) if kind is str]
    misleading = _misleading_columns(table, text_columns)
    header = table.header()
    if misleading:
        names = printable(", ".join(header[n] for n in sorted(misleading)))
        warnings.warn(
            f"the first cell of {names} gets an apostrophe, or readers would guess a type that "
            "later cells do not fit. A .parquet table needs none.",
            stacklevel=2,
        )
    _write_rows(file, [list(map(_as_inert_text, header))], csv.QUOTE_ALL)
    for columns in table.blocks():
        for n in text_columns:
            cells = columns[n] = [cell and _as_inert_text(cell) for cell in columns[n]]
            if n in misleading and any(cells):
                first = next(place for place, cell in enumerate(cells) if cell)
                cells[first] = "'" + cells[first].removeprefix("'")
                misleading.remove(n)
        _write_rows(file, zip(*columns, strict=True), csv.QUOTE_MINIMAL)
    if _has_padded_ids(table):
        warnings.warn(
            "pandas and polars read an id such as 00007 from CSV as 7, unless told that the column "
            "is text. A .parquet table keeps it.",
            stacklevel=2,
        )


def _write_rows(file: IO[bytes], rows: Any, quoting: Any) -> None:
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(rows)
    file.write(text.getvalue().encode())


def _as_inert_text(cell: str) -> str:
    if not cell.isprintable():
        cell = _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", cell)
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _misleading_columns(table: Table, text_columns: list[int]) -> set[int]:
    """The text columns whose first cells all look typed, and that a later cell would not fit."""
    early_looks: dict[int, set[str]] = {n: set() for n in text_columns}
    misleading, rows_before = set(), 0
    for columns in table.blocks():
        for n, looks in list(early_looks.items()):
            for number, cell in enumerate(columns[n], rows_before):
                if not cell:
                    continue
                look = _DIGITS.sub("0", cell.lower()) if _TYPED.fullmatch(cell) else None
                look = "true" if look == "false" else look
                is_early = number < _ROWS_A_READER_SEES or not looks
                if look is not None and (is_early or look in looks):
                    looks.add(look)
                    continue
                if not is_early:
                    misleading.add(n)
                del early_looks[n]
                break
        rows_before += len(columns[0])
    return misleading


def _has_padded_ids(table: Table) -> bool:
    ids = next(table.blocks(), None)
    cells = [] if ids is None else [str(cell) for cell in ids[table.header().index("id")] if cell]
    return all(map(str.isdecimal, cells)) and any(map(_LEADING_ZERO.fullmatch, cells))
