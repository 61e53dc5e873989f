"""Reads files of stored outputs as rows, in constant memory."""

import codecs
import csv
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeAlias

from .rows import JsonLine, SavedFile, Unreadable

InputFormat: TypeAlias = Literal["jsonl", "array", "csv"]
Source: TypeAlias = str | os.PathLike[str]

STANDARD_STREAM = "-"

_FORMATS: dict[str, InputFormat] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
}
_MAX_CELL_CHARS = 2**31 - 1
# ijson searches an unfinished string again on each read, so reads are large.
_ARRAY_READ_BYTES = 1 << 18
_INDENTED = re.compile(rb"\s*[\[{]\r?\n[ \t]")
_TO_LAST_STRING_END = re.compile(rb'(?s).*[^\\]"[,:\]}]')


class Inputs:
    """The rows of some files and folders. Raises ValueError where a file cannot be read on."""

    def __init__(
        self, sources: Sequence[Source], form: InputFormat | None, columns: Sequence[str]
    ) -> None:
        self._form = form
        self._columns = columns  # that a CSV file must have
        self._files: list[tuple[Path, Path | None]] = []
        for path in map(Path, sources):
            if path.is_dir():
                found = (file for file in sorted(path.rglob("*")) if file.is_file())
                self._files += [(file, path) for file in found if not _is_hidden(file, path)]
            else:
                self._files.append((path, None))

    def identities(self) -> set[tuple[int, int]]:
        """The device and inode of each input. Raises if one is missing, before any work is done."""
        stats = (
            os.fstat(0) if str(path) == STANDARD_STREAM else path.stat() for path, _ in self._files
        )
        return {(stat.st_dev, stat.st_ino) for stat in stats}

    def __iter__(self) -> Iterator[Any]:
        for path, folder in self._files:
            try:
                with ExitStack() as stack:
                    yield from self._read(_open(path, stack), path, folder)
            except UnicodeDecodeError as error:
                raise ValueError(f"{path} is not UTF-8; save it as UTF-8 ({error})") from None
            except (ValueError, EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
                raise ValueError(f"cannot read {path}: {error}") from None

    def _read(self, file: Any, path: Path, folder: Path | None) -> Iterator[Any]:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        form = self._form or _FORMATS.get(suffix)
        if folder is not None and form is None:
            return iter([SavedFile(path.relative_to(folder).as_posix(), file.read())])
        if file.peek(3).startswith(codecs.BOM_UTF8):
            file.read(3)
        start = file.peek(64)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError("it is UTF-16; save it as UTF-8")
        if form == "csv":
            return _csv_rows(file, self._columns)
        if self._form is None and _INDENTED.match(start):
            form = None  # whatever the name says, no line of this is a row
        if form == "array" or (form is None and start.lstrip().startswith(b"[")):
            if not start.lstrip().startswith(b"["):
                raise ValueError("it does not start with `[`")
            return _json_rows(file, "item")
        if form is None and start.lstrip().startswith((b"{\n", b"{\r")):
            return _json_rows(file, "")  # indented records, one after another
        return _line_rows(file)


def _is_hidden(file: Path, folder: Path) -> bool:
    return any(part.startswith(".") for part in file.relative_to(folder).parts)


def _open(path: Path, stack: ExitStack) -> Any:
    if str(path) == STANDARD_STREAM:
        return sys.stdin.buffer
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    return stack.enter_context(opener(path, "rb"))


def _line_rows(file: Any) -> Iterator[JsonLine]:
    # A bad byte must spoil only its own row.
    for line in io.TextIOWrapper(file, encoding="utf-8", errors="surrogateescape"):
        if text := line.removeprefix("\ufeff").strip(" \t\n"):
            yield JsonLine(text)


class _ReadsToStringEnds:
    """ijson's Python lexer frees its buffer only when a read ends between tokens.

    Rows are mostly string, so left to chance that is rare, and memory grows with the file.
    """

    def __init__(self, file: Any) -> None:
        self._file = file
        self._rest = b""

    def read(self, size: int) -> bytes:
        data: bytes = self._rest + self._file.read(size)
        found = _TO_LAST_STRING_END.match(data)
        end = found.end() if found else len(data)
        self._rest = data[end:]
        return data[:end]


def _json_rows(file: Any, prefix: str) -> Iterator[JsonLine]:
    # The C backend crashes on a huge integer and spoils lone surrogates.
    from ijson import JSONError
    from ijson.backends import python as ijson

    count = 0
    records = ijson.items(
        _ReadsToStringEnds(file), prefix, buf_size=_ARRAY_READ_BYTES, multiple_values=prefix == ""
    )
    try:
        for record in records:
            yield JsonLine(json.dumps(record, default=float))
            count += 1
    except (JSONError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON after row {count:,}: {str(error)[:200]}") from None


def _csv_rows(file: Any, columns: Sequence[str]) -> Iterator[dict[str, str] | Unreadable]:
    csv.field_size_limit(_MAX_CELL_CHARS)
    lines = io.TextIOWrapper(file, encoding="utf-8")
    first = next((line for line in lines if line.strip(",;\t \n")), None)
    if first is None:
        return
    delimiter = max(",;\t|", key=first.count)
    reader = csv.reader(chain([first], lines), delimiter=delimiter, strict=True)
    header = [name.strip() for name in next(reader)]
    for column in columns:
        if header.count(column) != 1:
            raise ValueError(f"it needs one column called {column!r}, and its columns are {header}")
    try:
        for cells in reader:
            if _is_blank(cells, len(header)):
                continue
            if len(cells) >= len(header) and not any(cells[len(header) :]):
                yield dict(zip(header, cells, strict=False))
            else:
                reason = f"The row has {len(cells)} cells, and the header has {len(header)}."
                yield Unreadable(delimiter.join(cells), reason)
    except csv.Error as error:
        raise ValueError(f"bad quoting near line {reader.line_num}: {error}") from None


def _is_blank(cells: list[str], columns: int) -> bool:
    """A blank line, or a spreadsheet's empty row. Under a lone column, spaces are an answer."""
    if len(cells) == 1:
        return columns > 1 and not cells[0].strip()
    return not any(cells)
