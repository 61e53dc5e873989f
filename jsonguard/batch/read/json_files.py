"""Reads JSON Lines, and JSON documents of any size, as rows, in constant memory."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from io import StringIO
from itertools import chain
from typing import IO, Any

from .fields import decode_stored
from .logs import LOG_ARRAYS, log_format_of

_READ_CHARS = 1 << 18
_HEAD_CHARS = 1 << 22  # a longer first line is taken for a whole document
_BINARY = re.compile(r"[^\n]*[\x00-\x07]")
_DOCUMENT_START = re.compile(r"\s*(?:\[\n|\{\n[ \t])")
# An error this near the end of what has been read may be a token that was read only in part.
_LONGEST_TOKEN = 16
_WHITESPACE = re.compile(r"[\s\ufeff]*")
_decode_at = json.JSONDecoder().raw_decode


class JsonLine(str):
    """A row that a worker has yet to decode."""

    __slots__ = ()


def json_rows(file: IO[str], form: str | None, rows_at: str | None) -> Iterator[JsonLine]:
    """The rows of JSON Lines or of documents. `form` is `jsonl` or `array`, if that is known."""
    head = _first_two_lines(file)
    if _BINARY.match(head, 0, 256):
        raise UnicodeError  # UTF-16 and binary files have such bytes
    start = head.lstrip()[:1]
    if form == "array" and start != "[":
        raise ValueError("it does not start with `[`")
    if form is None and start not in '{["':
        raise ValueError(
            "it does not start as JSON does. Name its format with --from. If it holds one output, "
            "give its folder, or use `jsonguard repair`"
        )
    if rows_at is not None or form == "array" or _is_document(head, form):
        return document_rows(chain([head], iter(partial(file.read, _READ_CHARS), "")), rows_at)
    return _line_rows(chain(StringIO(head if head[-1:] == "\n" else head + file.readline()), file))


def _first_two_lines(file: IO[str]) -> str:
    """The start of a file, with any blank lines in it. No more is awaited from a pipe."""
    lines, size, filled = [], 0, 0
    while filled < 2 and size < _HEAD_CHARS and (line := file.readline(_HEAD_CHARS)):
        lines.append(line)
        size, filled = size + len(line), filled + bool(line.strip("\ufeff \t\n"))
    return "".join(lines).removeprefix("\ufeff")


def _line_rows(lines: Iterable[str]) -> Iterator[JsonLine]:
    for line in lines:
        if text := line.lstrip("\ufeff \t").rstrip(" \t\n"):
            yield JsonLine(text)


def _is_document(head: str, form: str | None) -> bool:
    """Whether a text with these first two lines is a document, and has no row on each line."""
    if _DOCUMENT_START.match(head):
        return True  # whatever the file's name says
    lines = list(_line_rows(head.split("\n")))
    if form == "jsonl" or not lines or lines[0][0] == '"':
        return False
    # Either line will do for a row, since the other may be damaged.
    return len(lines) < 2 or not any(isinstance(decode_stored(one), (dict, list)) for one in lines)


def document_rows(pieces: Iterable[str], rows_at: str | None = None) -> Iterator[JsonLine]:
    """The rows of each JSON document in a text.

    They are the array at the path `rows_at`, the document's own items, or the records of a log that
    we know. Any other document is one row.
    """
    reader = _DocumentReader(iter(pieces))
    try:
        while start := reader.peek():
            if rows_at is not None or start == "[":
                yield from _rows_in(reader, {tuple(rows_at.split(".")) if rows_at else ()})
                continue
            rows_before = reader.rows
            rest = yield from _rows_in(reader, LOG_ARRAYS, only_logs=True)
            if reader.rows == rows_before:
                for row in _frame_records(rest) or [rest]:
                    reader.rows += 1
                    yield JsonLine(json.dumps(row))
    except (json.JSONDecodeError, RecursionError) as error:
        cause = getattr(error, "msg", "It nests too deeply")
        raise ValueError(f"it is not valid JSON after row {reader.rows:,} ({cause})") from None
    if rows_at is not None and not reader.rows:
        raise ValueError(f"it has no rows in an array at {rows_at!r}")


class _DocumentReader:
    """Steps through the outer containers of a document, and leaves each value inside to `json`.

    The libraries for this refuse what `json.dump` writes: ijson a score of `NaN`, and json-stream
    the lone surrogate of an answer that was cut within an emoji.
    """

    def __init__(self, pieces: Iterator[str]) -> None:
        self.rows = 0  # how many have been taken from it
        self._pieces = pieces
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next character after any whitespace, or "" at the end."""
        while True:
            self._at = _WHITESPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> tuple[Any, JsonLine]:
        """The next value, and its text."""
        self.peek()
        while True:
            try:
                value, end = _decode_at(self._text, self._at)
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if not (may_go_on and self._read_more()):
                    raise
            else:
                if not (self._is_near_end(end) and self._read_more()):
                    start, self._at = self._at, end
                    return value, JsonLine(self._text[start:end])

    def entries(self) -> Iterator[str | None]:
        """Enter a container, and stop before each value in it, giving the key if it has one."""
        closer = "]" if self.peek() == "[" else "}"
        self._at += 1
        is_first = True
        while self.peek() != closer:
            if not is_first:
                self._expect(",")
            is_first, key = False, None
            if closer == "}":
                key = str(self.value()[0])
                self._expect(":")
            yield key
        self._at += 1

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise json.JSONDecodeError(f"Expecting {character!r}", self._text, self._at)
        self._at += 1

    def _is_near_end(self, position: int) -> bool:
        return position > len(self._text) - _LONGEST_TOKEN

    def _read_more(self) -> bool:
        """At least double the unread text, so that a long value is decoded only a few times."""
        unread = len(self._text) - self._at
        pieces, size = [], 0
        while size < max(unread, _READ_CHARS) and (piece := next(self._pieces, "")):
            pieces.append(piece)
            size += len(piece)
        if pieces:
            self._text, self._at = "".join([self._text[self._at :], *pieces]), 0
        return bool(pieces)


def _rows_in(
    reader: _DocumentReader,
    arrays: set[tuple[str, ...]],
    path: tuple[str, ...] = (),
    only_logs: bool = False,
) -> Generator[JsonLine, None, Any]:
    """Yield the items of the arrays at these paths, and return the rest of the next value."""
    if reader.peek() == "[" and path in arrays:
        others: list[Any] = []
        has_rows = not only_logs
        for _ in reader.entries():
            item, text = reader.value()
            if has_rows := has_rows or (not others and log_format_of(item) is not None):
                reader.rows += 1
                yield text
            else:
                others.append(item)
        return others
    if reader.peek() == "{" and any(array[:-1][: len(path)] == path for array in arrays):
        members = {}
        for key in reader.entries():
            members[key] = yield from _rows_in(reader, arrays, (*path, str(key)), only_logs)
        return members
    return reader.value()[0]


def _frame_records(document: Any) -> list[dict[str, Any]]:
    """The rows of a pandas frame that `to_json` saved by columns, as it does by default."""
    columns = list(document.values()) if isinstance(document, dict) else []
    if not columns or not all(isinstance(column, dict) for column in columns):
        return []
    if not all(map(str.isdecimal, chain(*columns))):
        return []
    labels = dict.fromkeys(chain(*columns))
    return [{name: cells.get(label) for name, cells in document.items()} for label in labels]
