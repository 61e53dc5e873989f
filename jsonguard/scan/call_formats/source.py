"""The text of a message as it arrives, and the few ways to read on in it.

Each reader is a generator that yields when it needs more text. It decides only through the methods
here, which wait until more text cannot change their answer. So the chunking cannot matter.
"""

import json
import re
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from ...config import Config
from ...grammar.document import Document
from ...grammar.draft import CLOSED, Draft
from ...grammar.options import MAX_NUMBER_CHARS
from ...grammar.source import Cursor, Transcript
from .marker import Marker
from .pieces import Kind, Piece

T = TypeVar("T")
Reading: TypeAlias = Generator[None, None, T]
Sink: TypeAlias = Callable[[str], None]

# Text that the grammar waits on is hidden from the runaway guards, so it may not wait for ever.
_LONGEST_JSON_TOKEN = 2 * MAX_NUMBER_CHARS
_SHARED_ESCAPE = re.compile(r"\\[\\bfnrt]")


class UnreadableError(Exception):
    """The call cannot be read on from here. If the text has run out, it was cut."""


class Source:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.pieces: list[Piece] = []
        self.transcript = Transcript()
        self.is_final = False  # no more text will come
        self._text = ""  # what has not been read starts at `_index`
        self._index = 0
        self._base = 0  # the offset of `_text` in the message
        self._ran_out_at = -1

    def add(self, chunk: str) -> None:
        """Take more text."""
        self.transcript.append(chunk)
        self._base += self._index
        self._text = self._text[self._index :] + chunk
        self._index = 0

    @property
    def offset(self) -> int:
        """How much of the message has been read."""
        return self._base + self._index

    def has_run_out(self) -> bool:
        """Whether the text ends here, or in the middle of a marker that was looked for here."""
        return self.is_final and (self._index == len(self._text) or self._ran_out_at == self.offset)

    def ends_in(self, marker: Marker) -> bool:
        """Whether all that is left of the text is the beginning of this marker."""
        return self.is_final and marker.is_undecided(self._text, self._index)

    def rest(self) -> str:
        """The text at hand that has not been read."""
        return self._text[self._index :]

    def advance(self, size: int) -> str:
        """Read this many of the characters at hand."""
        start = self._index
        self._index += size
        return self._text[start : self._index]

    # Reading.

    def peek(self, marker: Marker) -> Reading[re.Match[str] | None]:
        """The marker's match here, which is left unread."""
        while marker.is_undecided(self._text, self._index):
            if self.is_final:
                self._ran_out_at = self.offset
                break
            yield
        return marker.match(self._text, self._index)

    def take(self, marker: Marker) -> Reading[re.Match[str] | None]:
        """Read past the marker if it is here."""
        match = yield from self.peek(marker)
        if match is not None:
            self._index = match.end()
        return match

    def expect(self, marker: Marker, complaint: str) -> Reading[re.Match[str]]:
        """Read past a marker that must be here."""
        match = yield from self.take(marker)
        if match is None:
            raise UnreadableError(complaint)
        return match

    def pass_until(self, stops: re.Pattern[str], sink: Sink) -> Reading[str]:
        """Hand on the text before the next of these characters. Return that one, if any."""
        while True:
            stop = stops.search(self._text, self._index)
            end = len(self._text) if stop is None else stop.start()
            if end > self._index:
                sink(self.advance(end - self._index))
            if stop is not None:
                return stop[0]
            if self.is_final:
                return ""
            yield

    def pass_to(self, marker: Marker, starts: re.Pattern[str], sink: Sink) -> Reading[str | None]:
        """Hand on the text before the marker, whose first character is one of `starts`.

        Return the marker's text, which is left unread, or None if it never comes.
        """
        while (yield from self.pass_until(starts, sink)):
            if match := (yield from self.peek(marker)):
                return match[0]
            sink(self.advance(1))
        return None

    def pass_json(self, config: Config, sink: Sink) -> Reading[bool]:
        """Hand on the JSON value that starts here, and return whether it was closed.

        The grammar says where it ends, so that a value with faults ends where its repairs put it.
        """
        cursor = Cursor(self.transcript)
        document = Document(Draft(cursor, config.grammar, None))
        while True:
            text = self._text[self._index : self._index + _LONGEST_JSON_TOKEN]
            is_full = len(text) == _LONGEST_JSON_TOKEN
            cursor.base, cursor.waiting = self.offset, False
            cursor.final = self.is_final and not is_full
            size = document.read(text, 0)
            if size > 0:
                sink(self.advance(size))
            if document.draft.fault is not None or (is_full and size == 0):
                return False
            if document.state == CLOSED:
                return True
            if cursor.final:
                sink(self.advance(len(text) - size))
                return False
            if not is_full:
                yield

    # Writing.

    def emit(self, kind: Kind, text: str = "", offset: int | None = None) -> None:
        """Add a piece, by default at the offset that reading has come to."""
        self.pieces.append(
            Piece(kind, text, self._base + self._index if offset is None else offset)
        )

    def write(self, arguments: str) -> None:
        """Add JSON text to the open call's arguments."""
        self.emit(Kind.ARGUMENTS, arguments)

    def write_content(self, content: str) -> None:
        """Add characters to the string that is open in the call's arguments."""
        escaped = _encode_string(content)[1:-1]
        if self.config.backslashes == "literal":
            # That option distrusts short escapes, but these are ours and not the model's.
            escaped = _SHARED_ESCAPE.sub(_as_long_escape, escaped)
        self.write(escaped)


_encode_string = json.JSONEncoder(ensure_ascii=False).encode


def _as_long_escape(escape: re.Match[str]) -> str:
    character = json.loads(f'"{escape[0]}"')
    return f"\\u{ord(character):04x}"
