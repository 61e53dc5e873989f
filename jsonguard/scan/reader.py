"""The push parser: chunks go in, and the finder's candidates grow."""

from __future__ import annotations

import codecs
from typing import TYPE_CHECKING, Any, final

from ..grammar.chars import LOOKAHEAD
from ..grammar.cursor import Cursor
from ..grammar.document import IN_STRING
from ..grammar.draft import Fault
from ..grammar.options import MAX_NUMBER_CHARS, GrammarOptions
from ..grammar.transcript import Transcript
from ..monitors.runaway import Runaway, RunawayWatch
from .finder import Finder

if TYPE_CHECKING:
    from mypy_extensions import i64


@final
class Reader:
    def __init__(self, settings: GrammarOptions, live: bool, announce: bool = False) -> None:
        self.transcript = Transcript()
        self._cursor = Cursor(self.transcript)
        self.finder = Finder(self._cursor, settings, announce)
        self.stopped = False
        self.runaway: Runaway | None = None
        self.fault: Fault | None = None  # a limit, or bytes that are not UTF-8
        self.unread = ""  # what a step is waiting on
        self._retry_at: i64 = 0
        self._max_chars = settings.max_chars
        self._watch = RunawayWatch(self.transcript, settings) if live else None
        self._next_stop: i64 = 0 if live else settings.max_chars + 1
        self._partial_character = b""

    def value(self) -> Any:
        return self.finder.stage.tree.root

    def feed(self, chunk: str) -> None:
        if self.transcript.length + len(chunk) < self._next_stop:
            self._read(chunk)
        else:
            self._feed_across_stops(chunk)

    def feed_bytes(self, chunk: bytes) -> None:
        data = self._partial_character + chunk
        try:
            text, used = codecs.utf_8_decode(data, "strict", False)
        except UnicodeDecodeError as error:
            self.feed(data[: error.start].decode())
            self._refuse_byte(data[error.start])
        else:
            self._partial_character = data[used:]
            self.feed(text)

    def finish(self) -> None:
        """No more text will come, so let each waiting step decide."""
        self._cursor.final = True
        self._retry_at = 0
        self._read("")
        if self._partial_character and self.finder.current is None:
            self._refuse_byte(self._partial_character[0])

    def in_string(self) -> bool:
        current = self.finder.current
        if current is None:
            return False
        if current.document.state == IN_STRING:
            return not current.document.string.at_quote
        # An unfinished key waits whole, from its opening quote.
        return self.unread.startswith('"') and not self.unread.rstrip().endswith('"', 1)

    def stop(self) -> None:
        self.stopped = True
        self._next_stop = 0

    def refuse(self, fault: Fault) -> None:
        self.fault = fault
        self.stop()

    def _read(self, chunk: str) -> None:
        self.transcript.append(chunk)
        if len(self.unread) == 0:
            self._run(chunk)
        else:
            self._resume(chunk)

    def _resume(self, chunk: str) -> None:
        text = self.unread
        self.unread = ""
        text += chunk
        if len(text) < self._retry_at:
            self.unread = text
        else:
            self._run(text)

    def _run(self, text: str) -> None:
        self._cursor.base = self.transcript.length - len(text)
        self._cursor.waiting = False
        i = self.finder.read(text)
        if self._cursor.waiting:
            self._hold(text[i:])

    def _hold(self, unread: str) -> None:
        if self.finder.limit is not None:
            self.refuse(self.finder.limit)
            return
        self.unread = unread
        # Only a huge key or number waits this long. Trying it on each chunk would be quadratic.
        size = len(unread)
        self._retry_at = size * 5 // 4 if size > 2 * LOOKAHEAD else 0
        if size <= MAX_NUMBER_CHARS:
            self._retry_at = min(self._retry_at, MAX_NUMBER_CHARS + 1)

    def _feed_across_stops(self, chunk: str) -> None:
        if self._watch is None and not self.stopped:
            self._refuse_length()  # stored text: no need to read any of it
        start = 0
        while not self.stopped:
            room = self._next_stop - self.transcript.length
            self._read(chunk[start : start + room])
            start += room
            if start > len(chunk) or self.stopped:
                return
            self._look()

    def _look(self) -> None:
        watch = self._watch
        assert watch is not None
        offset = self.transcript.length
        if offset > self._max_chars:
            self._refuse_length()
            return
        self.runaway = watch.look(self.in_string())
        self._next_stop = min(watch.next_look(), self._max_chars + 1)
        if self.runaway is not None:
            self.stop()

    def _refuse_length(self) -> None:
        message = f"the text is longer than max_chars ({self._max_chars:,})"
        self.refuse(Fault(self._max_chars, (), message, True))

    def _refuse_byte(self, byte: i64) -> None:
        if not self.stopped:
            message = f"the input is not UTF-8 (byte 0x{byte:02X})"
            self.refuse(Fault(self.transcript.length, (), message, False))
