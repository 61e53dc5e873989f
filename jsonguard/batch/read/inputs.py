"""Opens files and folders of stored outputs, and picks the reader for each."""

import codecs
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any, Literal, NamedTuple, TypeAlias

from ...excerpts import printable
from .fields import decode_stored
from .json_files import JsonLine, json_rows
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
_FOLDER_MARKERS = ("_SUCCESS", "manifest.json.out")  # Spark and Bedrock leave them among the rows


class SavedFile(NamedTuple):
    """A file in a folder that holds one output."""

    name: str
    text: str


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
        _check_encoding(options.encoding)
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
                self.unreadable[name] = _wrong_encoding(self._options.encoding)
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
        return self._file_rows(name, form, stack)

    def _file_rows(self, name: str, form: InputFormat | None, stack: ExitStack) -> Iterator[Any]:
        file, options = _open(name, stack), self._options
        if form in ("parquet", "excel", "eval") and not file.seekable():
            raise ValueError("this format has its index at the end, so it cannot come by a pipe")
        if form == "parquet":
            return parquet_rows(file)
        if form == "excel":
            return workbook_rows(file, options.columns)
        if form == "eval":
            return _inspect_samples(file)
        # A bad byte in JSON must spoil only its own row.
        errors = "strict" if form == "csv" else "surrogateescape"
        text = io.TextIOWrapper(file, options.encoding, errors)
        stack.callback(text.detach)  # or it would close standard input
        if form == "csv":
            return csv_rows(text, options.columns)
        return json_rows(text, form, options.rows_at)

    def _holds_rows(self, name: str) -> bool:
        """Whether a file in a folder holds rows, and not one record or one answer."""
        if ending_of(name) != ".json":
            return False
        if self._options.rows_at is not None:
            return True
        first, has_more = self._first_row(name)
        if not isinstance(first, dict) or log_format_of(first):
            return isinstance(first, dict)
        if not has_more and read_whole(name, self._options.encoding).rstrip().endswith("}"):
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
                rows = self._file_rows(name, None, stack)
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


def read_whole(name: FileName, encoding: str) -> str:
    """All of one file or of standard input, without what Windows adds to it."""
    _check_encoding(encoding)
    with ExitStack() as stack:
        body = _open(os.fspath(name), stack).read()
    try:
        # An output may be cut within a character, which this decoder leaves out.
        text = codecs.getincrementaldecoder(encoding)().decode(body)
    except UnicodeError:
        raise ValueError(_wrong_encoding(encoding)) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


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


def _check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"there is no text encoding called {name!r}") from None


def _wrong_encoding(encoding: str) -> str:
    return (
        f"the input is not {encoding.upper()} text. Name its encoding with --encoding, such as "
        "utf-16 or cp1252, or its format with --from"
    )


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
