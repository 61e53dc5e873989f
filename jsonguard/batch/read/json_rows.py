"""Reads JSON Lines, and JSON documents of any size that hold rows, in constant memory."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from ..rows import JsonLine
from .decoding import decode_stored

# ijson searches an unfinished string again on each read, so reads are large.
_READ_CHARS = 1 << 18
_TO_LAST_STRING_END = re.compile(r'(?s).*[^\\]"[,\]}]')


def line_rows(lines: Iterator[str]) -> Iterator[JsonLine]:
    """A row for each line that is not blank."""
    for line in lines:
        if text := line.lstrip("\ufeff \t").rstrip(" \t\n"):
            yield JsonLine(text)


def document_rows(head: str, file: IO[str], prefix: str) -> Iterator[JsonLine]:
    """A row for each value at `prefix`, which is a path as ijson writes it.

    `head` is what has been read of the file already.
    """
    # The C backend crashes on a huge integer and spoils lone surrogates.
    from ijson import JSONError
    from ijson.backends import python as ijson

    count = 0
    source = _ReadsToStringEnds(head, file)
    try:
        for record in ijson.items(source, prefix, buf_size=_READ_CHARS, multiple_values=True):
            yield JsonLine(json.dumps(record, default=float))
            count += 1
    except (JSONError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON after row {count:,}: {str(error)[:200]}") from None


def without_column_layout(rows: Iterator[JsonLine]) -> Iterator[JsonLine]:
    """The rows, unless they are one object that holds a whole pandas frame, column by column."""
    first_two = list(islice(rows, 2))
    frame: Any = decode_stored(first_two[0]) if len(first_two) == 1 else None
    if not _is_column_layout(frame):
        return chain(first_two, rows)
    labels = next(iter(frame.values()))
    if not all(map(str.isdecimal, labels)):
        raise ValueError(
            'it looks like a pandas frame saved by columns; save it with orient="records", or '
            "pass --from jsonl if it is one row"
        )
    records = ({name: cells[label] for name, cells in frame.items()} for label in labels)
    return (JsonLine(json.dumps(record)) for record in records)


def _is_column_layout(value: Any) -> bool:
    columns = list(value.values()) if isinstance(value, dict) else []
    if not columns or not all(isinstance(column, dict) and column for column in columns):
        return False
    has_row_numbers = all(map(str.isdecimal, columns[0]))
    is_aligned = all(column.keys() == columns[0].keys() for column in columns)
    return is_aligned and (has_row_numbers or len(columns) > 1)


class _ReadsToStringEnds:
    """ijson's Python lexer frees its buffer only when a read ends in a comma or a bracket.

    Rows are mostly string, so left to chance that is rare, and memory grows with the file.
    """

    def __init__(self, head: str, file: IO[str]) -> None:
        self._file = file
        self._rest = head

    def read(self, size: int) -> bytes:
        if size == 0:
            return b""  # ijson asks this to learn whether it gets bytes
        text = self._rest + self._file.read(size)
        found = _TO_LAST_STRING_END.match(text)
        end = found.end() if found else len(text)
        self._rest = text[end:]
        return text[:end].encode()
