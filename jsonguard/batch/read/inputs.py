"""Opens files and folders of stored outputs, and picks the reader for each."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from ...excerpts import printable
from ...providers.logged import LOOKS_LIKE_JSON, is_response
from ..rows import SavedFile
from .csv_rows import csv_rows
from .decoding import decode_stored
from .frames import parquet_rows
from .json_rows import document_rows, line_rows, without_column_layout

InputFormat: TypeAlias = Literal["jsonl", "array", "csv", "parquet"]
Source: TypeAlias = str | os.PathLike[str]

STANDARD_STREAM = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

FORMATS: dict[str, InputFormat] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
OTHER_FORMATS = {
    ending: name
    for name, endings in {
        "an Excel workbook": ".xlsx .xlsm .xlsb .xls",
        "an OpenDocument spreadsheet": ".ods",
        "an Arrow file": ".arrow .feather",
        "an Avro file": ".avro",
        "an ORC file": ".orc",
        "a pickle": ".pkl .pickle",
        "a database": ".db .sqlite .sqlite3 .duckdb",
        "an archive": ".zip .tar .tgz .7z",
    }.items()
    for ending in endings.split()
}
_HEAD_CHARS = 256
_INDENTED = re.compile(r"\s*[\[{]\n[ \t]")
_BINARY = re.compile(r"[\x00-\x07]")
_FOLDER_MARKERS = ("_SUCCESS", "manifest.json.out")  # Spark and Bedrock leave them among the rows


@dataclass(frozen=True)
class Layout:
    """What the caller says about the files."""

    form: InputFormat | None = None
    encoding: str = "utf-8"
    rows_at: str | None = None  # the dotted path of the array of rows in a JSON document
    columns: Sequence[str] = ()  # by which the header of a CSV file is known


class Inputs:
    """The rows of some files and folders, each with its file's name.

    Iterating raises `ValueError` at a file that cannot be read any further.
    """

    def __init__(self, sources: Source | Sequence[Source], layout: Layout) -> None:
        try:
            "".encode(layout.encoding)
        except LookupError:
            raise ValueError(f"there is no text encoding called {layout.encoding!r}") from None
        self._layout = layout
        self._files: list[tuple[Path, Path | None]] = []
        for path in map(Path, [sources] if isinstance(sources, (str, os.PathLike)) else sources):
            if path.is_dir():
                found = (file for file in sorted(path.rglob("*")) if file.is_file())
                self._files += [(file, path) for file in found if not _is_skipped(file, path)]
            else:
                self._files.append((path, None))

    def identities(self) -> set[tuple[int, int]]:
        """The device and inode of each input. Raises if one is missing, before any work is done."""
        stats = (
            os.fstat(0) if str(path) == STANDARD_STREAM else path.stat() for path, _ in self._files
        )
        return {(stat.st_dev, stat.st_ino) for stat in stats}

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        for path, folder in self._files:
            name = str(path)
            try:
                with ExitStack() as stack:
                    for row in self._read(path, folder, stack):
                        yield name, row
            except UnicodeError:
                message = f"{path} is not {self._layout.encoding.upper()}"
                raise ValueError(f"{message}; name its encoding with --encoding") from None
            except Exception as error:  # each decompressor has an error class of its own
                if isinstance(error, OSError) and error.errno is not None:
                    raise
                raise ValueError(f"cannot read {path}: {error}") from error

    def _read(self, path: Path, folder: Path | None, stack: ExitStack) -> Iterator[Any]:
        layout, ending = self._layout, ending_of(path)
        form = layout.form or FORMATS.get(ending)
        if form is None and ending in OTHER_FORMATS:
            raise ValueError(
                f"it is {OTHER_FORMATS[ending]}; save it as CSV, JSON Lines or Parquet"
            )
        if form == "parquet":
            if str(path) == STANDARD_STREAM:
                raise ValueError("Parquet has its index at the end, so it cannot come by a pipe")
            return parquet_rows(path)
        if folder is not None and form is None and not self._holds_rows(path):
            body = _open(path, stack).read()
            return iter(
                [SavedFile(path.relative_to(folder).as_posix(), to_utf8(body, layout.encoding))]
            )
        return self._text_rows(_open(path, stack), form, ending, stack)

    def _text_rows(
        self, raw: IO[bytes], form: InputFormat | None, ending: str, stack: ExitStack
    ) -> Iterator[Any]:
        layout = self._layout
        # A bad byte in JSON Lines must spoil only its own row.
        file = io.TextIOWrapper(raw, layout.encoding, "surrogateescape")
        stack.callback(file.detach)  # or it would close standard input
        head = file.read(_HEAD_CHARS).removeprefix("\ufeff")
        if head.startswith(("\udcff\udcfe", "\udcfe\udcff")):
            raise ValueError("it is UTF-16; pass --encoding utf-16")
        if _BINARY.search(head.partition("\n")[0]) or head.startswith("PAR1"):
            raise ValueError(
                "it is not text. Give a compressed or Parquet file its usual ending, or name the "
                "encoding with --encoding"
            )
        if form == "csv":
            return csv_rows(map(_without_bad_bytes, _lines(head, file)), layout.columns)
        if layout.rows_at is not None:
            return _at_least_one(
                document_rows(head, file, f"{layout.rows_at}.item"), layout.rows_at
            )
        if layout.form is None and _INDENTED.match(head):
            form = None  # whatever the name says, no line of this is a row
        start = head.lstrip()
        if form == "array" and not start.startswith("["):
            raise ValueError("it does not start with `[`")
        if form is None and ending == ".json" and start[:1] not in '{["':
            raise ValueError(f"it starts with `{printable(start[:20])}`, which is not JSON")
        if form == "jsonl":
            return line_rows(_lines(head, file))
        if start.startswith("["):
            return document_rows(head, file, "item")
        is_indented = start.startswith("{\n")
        rows = document_rows(head, file, "") if is_indented else line_rows(_lines(head, file))
        return without_column_layout(rows)

    def _holds_rows(self, path: Path) -> bool:
        """Whether a file in a folder is an array of rows, and not one answer that is an array."""
        if ending_of(path) != ".json":
            return False
        if self._layout.rows_at is not None:
            return True
        with ExitStack() as stack:
            file = io.TextIOWrapper(_open(path, stack), self._layout.encoding, "replace")
            head = file.read(_HEAD_CHARS).removeprefix("\ufeff")
            if not head.lstrip().startswith("["):
                return False
            try:
                first = decode_stored(next(document_rows(head, file, "item"), "null"))
            except ValueError:
                return False
        if not isinstance(first, dict):
            return False
        has_answer = any(isinstance(v, str) and LOOKS_LIKE_JSON.match(v) for v in first.values())
        return (
            bool(self._layout.columns) or has_answer or "custom_id" in first or is_response(first)
        )


def ending_of(path: Source) -> str:
    """The ending that names a file's format, before that of any compression or Bedrock's `.out`."""
    path = Path(os.fspath(path).lower())
    while path.suffix in (*COMPRESSIONS, ".out"):
        path = path.with_suffix("")
    return path.suffix


def read_whole(source: Source, encoding: str) -> bytes:
    """All of one file or of standard input, as UTF-8."""
    with ExitStack() as stack:
        return to_utf8(_open(Path(source), stack).read(), encoding)


def to_utf8(body: bytes, encoding: str) -> bytes:
    """Bytes that claim to be UTF-8 stay as they are, so that the guard can point at a bad one."""
    return body if codecs.lookup(encoding).name == "utf-8" else body.decode(encoding).encode()


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    if str(path) == STANDARD_STREAM:
        return sys.stdin.buffer
    if path.suffix.lower() not in COMPRESSIONS:
        return stack.enter_context(path.open("rb"))
    from xopen import xopen

    return stack.enter_context(xopen(path, "rb", threads=0, format=path.suffix.lower()[1:]))


def _lines(head: str, file: IO[str]) -> Iterator[str]:
    return chain(io.StringIO(head + file.readline()), file)


def _without_bad_bytes(line: str) -> str:
    line.encode()  # raises at the surrogate that stands for one
    return line


def _is_skipped(file: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return is_hidden or file.name in _FOLDER_MARKERS


def _at_least_one(rows: Iterator[Any], path: str) -> Iterator[Any]:
    first = next(rows, None)
    if first is None:
        raise ValueError(f"it has no rows in an array at {path!r}")
    yield first
    yield from rows
