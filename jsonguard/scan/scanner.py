"""The push parser: text goes in, split anywhere, and a `Scan` comes out."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from ..grammar.changes import Subscription
from ..grammar.chars import LOOKAHEAD
from ..grammar.draft import Fault
from ..grammar.options import MAX_NUMBER_CHARS, GrammarOptions
from ..grammar.source import Cursor, Transcript
from ..grammar.tree import Position
from .candidates import Observer, Scan
from .finder import Finder
from .state import ScanState

if TYPE_CHECKING:
    from mypy_extensions import i64


@final
class Scanner:
    """Keeps the text that the finder could not decide on, and gives it back with the next chunk."""

    def __init__(
        self,
        options: GrammarOptions,
        observer: Observer | None = None,
        subscription: Subscription | None = None,
    ) -> None:
        self.transcript = Transcript()
        self.limit: Fault | None = None  # the limit that the text went past; feed it no more
        self._cursor = Cursor(self.transcript)
        self._found = ScanState(self._cursor, options, observer, subscription)
        self._finder = Finder(self._found)
        self._unread = ""
        self._retry_at: i64 = 0  # how long the unread text must be before it is tried again

    def feed(self, chunk: str) -> None:
        self.transcript.append(chunk)
        if len(self._unread) > 0:
            # Dropping our own reference first lets CPython append in place.
            text = self._unread
            self._unread = ""
            text += chunk
            if len(text) < self._retry_at:
                self._unread = text
                return
            chunk = text
        cursor = self._cursor
        cursor.base = self.transcript.length - len(chunk)
        cursor.waiting = False
        i = self._finder.read(chunk)
        if cursor.waiting:
            self._hold(chunk if i == 0 else chunk[i:])

    def finish(self) -> None:
        """No more text will come, so let each waiting step decide."""
        self._cursor.final = True
        if len(self._unread) > 0 and self.limit is None:
            self._retry_at = 0
            self.feed("")

    def scan(self) -> Scan:
        """What has been found so far."""
        return self._finder.scan(self.transcript.text(), len(self._unread) > 0)

    def in_value(self) -> bool:
        return self._finder.in_value()

    def position(self) -> Position:
        """Where in its JSON the text ends."""
        return self._finder.position(self._unread)

    def has_closed_value(self) -> bool:
        """Whether a value has been closed, and no other is open."""
        return self._finder.has_closed_value()

    def has_unread_text(self) -> bool:
        return len(self._unread) > 0

    def _hold(self, unread: str) -> None:
        self.limit = self._found.limit
        if self.limit is not None:
            return
        self._unread = unread
        # Only a huge key or number waits this long. Trying it on each chunk would be quadratic.
        size = len(unread)
        self._retry_at = size * 5 // 4 if size > 2 * LOOKAHEAD else 0
        if size <= MAX_NUMBER_CHARS:
            self._retry_at = min(self._retry_at, MAX_NUMBER_CHARS + 1)
