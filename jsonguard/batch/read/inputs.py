"""Opens files and folders of stored outputs, and picks the reader for each."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any, Literal, NamedTuple, TypeAlias

from ...excerpts import printable
from .fields import decode_stored
from .json_files import JsonLine, document_rows, is_json_lines, line_rows
from .logs import log_format_of
from .messages import LOOKS_LIKE_JSON, is_response
from .tables import csv_rows, parquet_rows, workbook_rows

InputFormat: TypeAlias = Literal["jsonl", "array", "csv", "parquet", "excel", "eval"]
FileName: TypeAlias = str | os.PathLike[str]

STANDARD_STREAM = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
FORMATS: dict[str, InputFormat] = {
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    ".eval": "eval",
}
_HEAD_CHARS = 1 << 22  # a longer first line is taken for a whole document
_READ_CHARS = 1 << 16
_BINARY = re.compile(r"[^\n]*[\x00-\x07]")
_DOCUMENT_START = re.compile(r"\s*(?:\[\n|\{\n[ \t])")
_FOLDER_MARKERS = ("_SUCCESS", "manifest.json.out")  # Spark and Bedrock leave them among the rows


class SavedFile(NamedTuple):
    """A file in a folder that holds one output."""

    name: str
    body: bytes


class SkippedFile:
    """A file beside an evaluation tool's log. It holds settings or totals, and often a key."""


@dataclass(frozen=True)
class ReadOptions:
    """What the caller says about the files."""

    form: InputFormat | None = None
    encoding: str = "utf-8"
    rows_at: str | None = None  # the dotted path of the array of rows in a JSON document
    columns: Sequence[str] = ()  # by which the header of a sheet is known


class Inputs:
    """The rows of some files and folders, each with its file's name.

    A file that cannot be read to its end gives the rows before the damage, and an entry in
    `unreadable`.
    """

    def __init__(self, sources: FileName | Sequence[FileName], options: ReadOptions) -> None:
        try:
            "".encode(options.encoding)
        except LookupError:
            raise ValueError(f"there is no text encoding called {options.encoding!r}") from None
        self._options = options
        self.unreadable: dict[str, str] = {}
        # Each file's name, with its name within the folder that it was found in.
        self.files: list[tuple[str, str | None]] = []
        for source in [sources] if isinstance(sources, (str, os.PathLike)) else sources:
            if not os.path.isdir(source):
                self.files.append((os.fspath(source), None))
                continue
            for path in filter(Path.is_file, sorted(Path(source).rglob("*"))):
                if not is_folder_clutter(inner := path.relative_to(source)):
                    self.files.append((str(path), inner.as_posix()))

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        for name, name_in_folder in self.files:
            try:
                with ExitStack() as stack:
                    for row in self._rows(name, name_in_folder, stack):
                        yield name, row
            except UnicodeError:
                encoding = self._options.encoding.upper()
                self.unreadable[name] = f"it is not {encoding}; name its encoding with --encoding"
            except Exception as error:  # each decompressor and reader has error classes of its own
                self.unreadable[name] = printable(str(error), 400)

    def raise_if_unreadable(self) -> None:
        """Raise `ValueError` if a file could not be read to its end."""
        if self.unreadable:
            raise ValueError(describe_unreadable(self.unreadable))

    def _rows(self, name: str, name_in_folder: str | None, stack: ExitStack) -> Iterator[Any]:
        form = self._options.form or FORMATS.get(ending_of(name))
        if form is None and name_in_folder is not None and not self._holds_rows(name):
            if Path(name).parent in self._log_folders:
                return iter([SkippedFile()])
            return iter([SavedFile(name_in_folder, read_whole(name, self._options.encoding))])
        file = _open(name, stack)
        if form in ("parquet", "excel", "eval") and not file.seekable():
            raise ValueError("this format has its index at the end, so it cannot come by a pipe")
        if form == "parquet":
            return parquet_rows(file)
        if form == "excel":
            return workbook_rows(file, self._options.columns)
        if form == "eval":
            return _inspect_samples(file)
        return self._text_rows(file, form, ending_of(name), stack)

    def _text_rows(
        self, raw: IO[bytes], form: InputFormat | None, ending: str, stack: ExitStack
    ) -> Iterator[Any]:
        options = self._options
        # A bad byte in JSON must spoil only its own row.
        errors = "strict" if form == "csv" else "surrogateescape"
        file = io.TextIOWrapper(raw, options.encoding, errors)
        stack.callback(file.detach)  # or it would close standard input
        head = _first_two_lines(file)
        if _BINARY.match(head, 0, 256):
            raise ValueError(
                f"it is not {options.encoding.upper()} text. Name its encoding with --encoding, "
                "such as utf-16, or its format with --from"
            )
        start = head.lstrip()[:1]
        if form == "array" and start != "[":
            raise ValueError("it does not start with `[`")
        if form is None and ending == ".json" and start not in '{["':
            raise ValueError("it does not start as JSON does")
        if form == "jsonl":  # whatever its name says, a lone bracket opens a document
            has_lines = options.form is not None or not _DOCUMENT_START.match(head)
        else:
            has_lines = form is None and is_json_lines(head)
        if form != "csv" and (options.rows_at is not None or not has_lines):
            pieces = chain([head], iter(partial(file.read, _READ_CHARS), ""))
            return document_rows(pieces, options.rows_at)
        lines = chain(io.StringIO(head if head.endswith("\n") else head + file.readline()), file)
        return csv_rows(lines, options.columns) if form == "csv" else line_rows(lines)

    def _holds_rows(self, name: str) -> bool:
        """Whether a file in a folder holds rows, and not one record or one answer."""
        if ending_of(name) != ".json":
            return False
        if self._options.rows_at is not None:
            return True
        first, has_more = self._first_row(name)
        if not isinstance(first, dict) or log_format_of(first):
            return isinstance(first, dict)
        if not has_more and read_whole(name, self._options.encoding).rstrip().endswith(b"}"):
            return False  # one object, and not an array of one
        has_json = any(isinstance(v, str) and LOOKS_LIKE_JSON.match(v) for v in first.values())
        return bool(self._options.columns) or has_json or "custom_id" in first or is_response(first)

    @cached_property
    def _log_folders(self) -> set[Path]:
        """The folders that have an evaluation tool's log in them, at any depth."""
        names = (name for name, name_in_folder in self.files if name_in_folder is not None)
        return {folder for name in filter(self._is_log, names) for folder in Path(name).parents}

    def _is_log(self, name: str) -> bool:
        if ending_of(name) in (".json", ".jsonl"):
            return log_format_of(self._first_row(name)[0]) is not None
        return ending_of(name) == ".eval"

    def _first_row(self, name: str) -> tuple[Any, bool]:
        """The first row of a file of JSON, or None, and whether more follow."""
        with ExitStack() as stack:
            try:
                rows = self._text_rows(_open(name, stack), None, ".json", stack)
                return decode_stored(next(rows, "null")), next(rows, None) is not None
            except Exception:  # the damage is reported when the file's own turn comes
                return None, False


def describe_unreadable(unreadable: dict[str, str]) -> str:
    """Each damaged input with its cause."""
    return "; ".join(f"cannot read {name}: {cause}" for name, cause in unreadable.items())


def is_folder_clutter(path: PurePath) -> bool:
    """Whether a file in a folder is hidden, or is a marker that some tool left there."""
    return path.name in _FOLDER_MARKERS or any(part.startswith((".", "~$")) for part in path.parts)


def is_url(name: FileName) -> bool:
    """Whether this is a name for fsspec, such as `s3://bucket/rows.jsonl`."""
    return "://" in os.fspath(name)


def ending_of(name: FileName) -> str:
    """The ending that names a file's format, before that of any compression or Bedrock's `.out`."""
    path = PurePath(os.fspath(name).lower())
    while path.suffix in (*COMPRESSIONS, ".out"):
        path = path.with_suffix("")
    return path.suffix


def read_whole(name: FileName, encoding: str) -> bytes:
    """All of one file or of standard input, as UTF-8."""
    with ExitStack() as stack:
        body = _open(os.fspath(name), stack).read()
    # Bytes that claim to be UTF-8 stay as they are, so that the guard can point at a bad one.
    return body if codecs.lookup(encoding).name == "utf-8" else body.decode(encoding).encode()


def _open(name: str, stack: ExitStack) -> IO[bytes]:
    file: IO[bytes]
    if name == STANDARD_STREAM:
        return sys.stdin.buffer
    if is_url(name):
        import fsspec

        file = stack.enter_context(fsspec.open(name, expand=False))
    else:
        file = stack.enter_context(open(name, "rb"))  # noqa: SIM115 (the stack closes it)
    if not name.lower().endswith(COMPRESSIONS):
        return file
    from xopen import xopen

    return stack.enter_context(xopen(file, "rb", threads=0, format=name.lower().rpartition(".")[2]))


def _first_two_lines(file: IO[str]) -> str:
    """The start of a file, with any blank lines in it. No more is awaited from a pipe."""
    lines, size, filled = [], 0, 0
    while filled < 2 and size < _HEAD_CHARS and (line := file.readline(_HEAD_CHARS)):
        lines.append(line)
        size, filled = size + len(line), filled + bool(line.strip("\ufeff \t\n"))
    return "".join(lines).removeprefix("\ufeff")


def _inspect_samples(file: IO[bytes]) -> Iterator[JsonLine]:
    """Inspect's `.eval` is a ZIP archive with a file for each sample, in Zstandard or Deflate."""
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    with zipfile.ZipFile(file) as archive:
        # A sample that was run again is in the archive twice, and its name gives the later one.
        for name in dict.fromkeys(archive.namelist()):
            if name.startswith("samples/") and name.endswith(".json"):
                yield JsonLine(archive.read(name).decode(errors="surrogateescape"))
