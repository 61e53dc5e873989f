"""The one scanner of a model's text. It says what is prose, reasoning, a value or a call.

Text goes in, split anywhere. This module holds the loop, which sends each part of the text to the
step that can read it: the grammar for a value, `call_formats/` for a call, and `prose.py` for the
rest. They all work on one `ScanState`. Choosing among the values is left to the judge.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from ..grammar.changes import Subscription
from ..grammar.chars import LOOKAHEAD, NEWLINE, QUOTE, RETURN, skip_plain
from ..grammar.document import Document
from ..grammar.draft import CLOSED, IN_STRING, Fault
from ..grammar.options import MAX_NUMBER_CHARS, GrammarOptions
from ..grammar.source import Cursor, Transcript
from ..grammar.tree import Position
from . import prose
from .candidates import CandidateBuilder, Observer, Scan
from .state import IN_ARGUMENTS, IN_CALL, IN_PROGRAM, IN_PROSE, IN_REASONING, ScanState

if TYPE_CHECKING:
    from mypy_extensions import i64

# What is forwarded past the end of a call's arguments is copied for nothing, so this bounds it.
_LONGEST_FORWARDED_PIECE: Final = 2048


@final
class Scanner:
    """Keeps the text that no step could decide on, and gives it back with the next chunk."""

    def __init__(
        self,
        options: GrammarOptions,
        observer: Observer | None = None,
        subscription: Subscription | None = None,
    ) -> None:
        self.transcript: Final = Transcript()
        self.limit: Fault | None = None  # the limit that the text went past; feed it no more
        self.is_paused = False  # the value of `begin_value` has ended, and the text with it
        self._cursor: Final = Cursor(self.transcript)
        self.state: Final = ScanState(self._cursor, options, observer, subscription)
        self._unread = ""
        self._retry_at: i64 = 0  # how long the unread text must be before it is tried again
        # The current candidate's document, once the observer needs to hear no more of it.
        self._unobserved_document: Document | None = None
        self._pauses_after_value = False
        self._forwarder: Forwarder | None = None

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
        document = self._unobserved_document
        if document is None:
            i = self._search(chunk, 0)
        else:
            # Nearly every token falls inside the answer, so this path is kept short.
            i = document.read(chunk, 0)
            if document.state == CLOSED or document.draft.fault is not None:
                self._end_candidate(i)
                i = self._search(chunk, i)
        if cursor.waiting:
            self._hold(chunk if i == 0 else chunk[i:])

    def finish(self) -> None:
        """No more text will come, so let each waiting step decide."""
        self._cursor.final = True
        if (len(self._unread) > 0 or self.state.is_in_call()) and self.limit is None:
            self._retry_at = 0
            self.feed("")

    # What has been found so far.

    def scan(self) -> Scan:
        """The candidates and the reasoning."""
        found, text = self.state, self.transcript.text()
        reasoning = found.reasoning_spans
        if found.region == IN_REASONING:
            reasoning = [*(reasoning or []), (found.reasoning_start, len(text))]
        candidates = [one.build(len(self._unread) > 0) for one in found.candidates]
        return Scan(text, candidates, found.wrappers, reasoning=reasoning)

    def read_length(self) -> i64:
        """How much of the text some step has taken."""
        return self.transcript.length - len(self._unread)

    def settled_length(self) -> int:
        """How much of the text has its segments, which only a late end of reasoning can change."""
        if self._cursor.final:
            return self.transcript.length
        value = self.state.unsettled_value()
        return self.read_length() if value is None else value.start

    def in_value(self) -> bool:
        """Whether the text ends inside a candidate."""
        return self.state.current is not None

    def has_closed_value(self) -> bool:
        """Whether a value has been closed, and no other is open."""
        return not self.in_value() and any(one.is_closed() for one in self.state.candidates)

    def has_unread_text(self) -> bool:
        return len(self._unread) > 0

    def position(self) -> Position:
        """Where in its JSON the text ends."""
        current, unread = self.state.current, self._unread
        if current is None:
            return Position(False, self.state.passage_start(), None)
        document = current.document
        if document.state == IN_STRING:
            return Position(not document.string.at_quote, current.tree.token_start, current.tree)
        # An unfinished key is left unread, from its opening quote.
        if unread.rfind('"') == 0:
            return Position(True, self.read_length(), current.tree)
        in_key = unread.startswith('"') and not unread.rstrip().endswith('"', 1)
        return Position(in_key, None, current.tree)

    # For the arguments of a written call, which have a scanner of their own.

    def begin_value(self) -> CandidateBuilder:
        """Take the coming text as one value. Where that ends, pause and forget what follows it."""
        self._pauses_after_value = True
        self.state.begin_candidate(self.transcript.length)
        return self.state.candidates[-1]

    def forward(self, forwarder: Forwarder) -> None:
        """Give the coming text to this forwarder, until it hands back to the step for calls."""
        self._forwarder = forwarder
        self.state.region = IN_ARGUMENTS

    # The loop.

    def _search(self, text: str, i: i64) -> i64:
        """Read until the text runs out or a step waits, and return how far that is."""
        n: i64 = len(text)
        found = self.state
        cursor = self._cursor
        # A call is told when the text is over, since it has to say whether it was cut.
        while not cursor.waiting and (i < n or (cursor.final and found.is_in_call())):
            current = found.current
            if current is not None:
                i = current.document.read(text, i)
                if current.document.state == CLOSED or current.draft.fault is not None:
                    self._end_candidate(i)
                elif found.observer is None or found.observer.offer(current):
                    self._unobserved_document = current.document
            elif found.region == IN_PROSE:
                i = prose.read_prose(found, text, i)
            elif found.region == IN_REASONING:
                i = prose.skip_reasoning(found, text, i)
            elif found.region == IN_PROGRAM:
                i = prose.skip_program(found, text, i)
            elif found.region == IN_ARGUMENTS and self._forwarder is not None:
                i = self._forwarder.read(found, text, i)
            elif found.region == IN_CALL and found.calls is not None:
                i = found.calls.read(text, i)
            else:
                return n
        return i

    def _end_candidate(self, i: i64) -> None:
        candidate = self.state.current
        assert candidate is not None
        self._unobserved_document = None
        self.state.end_candidate(candidate, self._cursor.base + i)
        if self._pauses_after_value:
            self._pauses_after_value = False
            self.is_paused = self._cursor.waiting = True

    def _hold(self, unread: str) -> None:
        self.limit = self.state.limit
        if self.is_paused:
            self.transcript.truncate(self.transcript.length - len(unread))
        elif self.limit is None:
            self._unread = unread
            # Only a huge key or number waits this long. Trying it on each chunk would be quadratic.
            size = len(unread)
            self._retry_at = size * 5 // 4 if size > 2 * LOOKAHEAD else 0
            if size <= MAX_NUMBER_CHARS:
                self._retry_at = min(self._retry_at, MAX_NUMBER_CHARS + 1)


class Forwarder:
    """Carries the bulk of a written call's arguments, so that a token need not reach its format.

    `feed` takes more of the arguments, and returns False once a guard has stopped them.
    """

    def __init__(self, feed: Callable[[str], bool]) -> None:
        self._feed = feed

    def read(self, found: ScanState, text: str, i: i64) -> i64:
        """Read on from `i`, like any other step."""
        raise NotImplementedError

    def _hand_back(self, found: ScanState, text: str, i: i64) -> i64:
        """The step for calls goes on at once, even if no text is left for it."""
        found.region = IN_CALL
        assert found.calls is not None
        return found.calls.read(text, i)


@final
class JsonForwarder(Forwarder):
    """Passes on JSON from `offset`, until the scanner of the arguments pauses at its end.

    That scanner may need to look past the end, so the text counts as read only once it says so.
    """

    def __init__(self, feed: Callable[[str], bool], inner: Scanner, offset: int) -> None:
        super().__init__(feed)
        self._inner: Final = inner
        self._given_to: i64 = offset
        self._shift: i64 = offset - inner.transcript.length  # from its offsets to the message's

    def read(self, found: ScanState, text: str, i: i64) -> i64:
        cursor, inner = found.cursor, self._inner
        n: i64 = len(text)
        start: i64 = self._given_to - cursor.base
        is_open = True
        while start < n and is_open and not inner.is_paused:
            is_all = start == 0 and n <= _LONGEST_FORWARDED_PIECE
            piece = text if is_all else text[start : start + _LONGEST_FORWARDED_PIECE]
            start += len(piece)
            is_open = self._feed(piece)
        self._given_to = cursor.base + start
        if cursor.final and is_open and not inner.is_paused:
            inner.finish()
        i = self._shift + inner.read_length() - cursor.base
        if inner.is_paused and is_open:
            inner.is_paused = False
        elif is_open and not cursor.final:
            return cursor.wait(i) if i < n else n
        else:
            i = n
        return self._hand_back(found, text, i)


@final
class ContentForwarder(Forwarder):
    """Passes on raw text as the content of a JSON string, until the character `stop`.

    A line break before that character is left unread with it, since it may belong to a tag.
    """

    def __init__(
        self, feed: Callable[[str], bool], quoted: Callable[[str], str], stop: str
    ) -> None:
        super().__init__(feed)
        self._quoted = quoted
        self._stop = stop

    def read(self, found: ScanState, text: str, i: i64) -> i64:
        n: i64 = len(text)
        stop: i64 = text.find(self._stop, i)
        is_over = stop >= 0 or found.cursor.final
        end = n if stop < 0 else stop
        if stop >= 0 or not is_over:
            if end > i and ord(text[end - 1]) == NEWLINE:
                end -= 1
            if end > i and ord(text[end - 1]) == RETURN:
                end -= 1
        if end > i:
            content = text[i:end]
            is_plain = skip_plain(text, i, end, QUOTE) == end
            is_over = (
                not self._feed(content if is_plain else self._quoted(content)[1:-1]) or is_over
            )
        if is_over:
            return self._hand_back(found, text, end)
        return found.cursor.wait(end) if end < n else n
