"""Finds candidate values in a model's output, and passes each through the grammar.

This module holds the loop, and decides what each character outside a candidate begins. The steps
that it turns to are in `wrappers.py` and `after_value.py`, and they all work on one `ScanState`.
Choosing among the candidates is left for the end, when all are known.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from ..grammar.chars import (
    APOSTROPHE,
    BACKTICK,
    COLON,
    COMMA,
    FULL_WIDTH,
    LESS_THAN,
    MINUS,
    NEWLINE,
    ODD_SPACES,
    OPEN_BRACE,
    OPEN_BRACKET,
    QUOTE,
    SLASH,
    SPACE,
    TILDE,
    is_closer,
    is_digit,
    is_letter,
    is_space,
)
from ..grammar.document import Document
from ..grammar.draft import CLOSED, IN_STRING
from ..grammar.repairs import RepairKind
from ..grammar.tree import Position
from . import after_value, wrappers
from .candidates import CandidateBuilder, Scan
from .state import IN_PROGRAM, IN_PROSE, IN_REASONING, ScanState

if TYPE_CHECKING:
    from mypy_extensions import i64

_LEFT_TRIANGLE: Final = 0x25C1  # `◁`, which some models write in place of a tag's `<`
# A quote around a whole document, whose own quotes are not escaped. The document is the value.
_QUOTED_DOCUMENT: Final = re.compile(r"\"[{\[]{1,2}\s*\"{1,2}\w|'[{\[]")
_QUOTED_DOCUMENT_SO_FAR: Final = re.compile(r"[\"'](?:[{\[]{1,2}\s{0,16}\"{0,2})?\Z")
_QUOTED_DOCUMENT_CHARS: Final = 22


@final
class Finder:
    """Reads a text in pieces, and sends each part of it to the step that can read it."""

    def __init__(self, found: ScanState) -> None:
        self._found = found
        # The current candidate's document, once the observer needs to hear no more of it.
        self._unobserved_document: Document | None = None

    def read(self, text: str) -> i64:
        """Read until the text runs out or a step waits, and return how far that is."""
        document = self._unobserved_document
        if document is None:
            return self._search(text, 0)
        # Nearly every token falls inside the answer, so this path is kept short.
        i = document.read(text, 0)
        if document.state != CLOSED and document.draft.fault is None:
            return i
        current = self._found.current
        assert current is not None
        self._end_candidate(current, i)
        return self._search(text, i)

    def scan(self, text: str, has_unread_text: bool) -> Scan:
        """What has been found in `text`, which is all that was read."""
        found = self._found
        reasoning = found.reasoning_spans
        if found.region == IN_REASONING:
            reasoning = [*(reasoning or []), (found.reasoning_start, len(text))]
        return Scan(
            text,
            [candidate.build(has_unread_text) for candidate in found.candidates],
            found.wrappers,
            reasoning=reasoning,
        )

    def in_value(self) -> bool:
        """Whether the text ends inside a candidate."""
        return self._found.current is not None

    def position(self, unread: str) -> Position:
        """Where in its JSON the text ends."""
        current = self._found.current
        if current is None:
            return Position(False, self._found.passage_start(), None)
        document = current.document
        if document.state == IN_STRING:
            return Position(not document.string.at_quote, current.tree.token_start, current.tree)
        # An unfinished key is left unread, from its opening quote.
        if unread.rfind('"') == 0:
            return Position(True, self._found.cursor.transcript.length - len(unread), current.tree)
        in_key = unread.startswith('"') and not unread.rstrip().endswith('"', 1)
        return Position(in_key, None, current.tree)

    def has_closed_value(self) -> bool:
        """Whether a value has been closed, and no other is open."""
        return not self.in_value() and any(one.is_closed() for one in self._found.candidates)

    def _search(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        found = self._found
        cursor = found.cursor
        while i < n and not cursor.waiting:
            current = found.current
            if current is not None:
                i = current.document.read(text, i)
                if current.document.state == CLOSED or current.draft.fault is not None:
                    self._end_candidate(current, i)
                elif found.observer is None or found.observer.offer(current):
                    self._unobserved_document = current.document
            elif found.region == IN_PROSE:
                i = self._read_prose(text, i)
            elif found.region == IN_REASONING:
                i = wrappers.skip_reasoning(found, text, i)
            elif found.region == IN_PROGRAM:
                i = wrappers.skip_program(found, text, i)
            else:
                return n
        return i

    def _read_prose(self, text: str, i: i64) -> i64:
        """Decide what the character at `i` begins."""
        found = self._found
        surroundings = found.surroundings
        c: i64 = ord(text[i])
        if c > 127:
            c = ord(FULL_WIDTH.get(text[i], text[i]))
        if is_space(c):
            if c == NEWLINE:
                surroundings.line_is_empty = True
            return i + 1
        if surroundings.in_code and c != BACKTICK:
            is_literal = surroundings.at_block_start and (c == OPEN_BRACE or c == OPEN_BRACKET)
            return self._begin_candidate(i) if is_literal else wrappers.begin_program(found, i)
        if c == OPEN_BRACE:
            return self._begin_candidate(i)
        if c == OPEN_BRACKET:
            return self._read_square_bracket(text, i)
        if c == LESS_THAN or c == _LEFT_TRIANGLE:
            return wrappers.read_tag(found, text, i)
        if c == BACKTICK or c == TILDE:
            return wrappers.read_fence(found, text, i)
        if (c >= 127 or c < 32) and text[i] in ODD_SPACES:
            if not surroundings.in_prose:
                found.wrappers.add(RepairKind.PUNCTUATION, found.cursor.base + i)
            return i + 1
        just_closed = surroundings.just_closed
        if just_closed is not None and (c == COMMA or c == COLON or is_closer(c)):
            return after_value.read_punctuation(found, just_closed, text, i, c)
        # A string, a number or a literal can be the answer only at the start of a text or fence.
        if surroundings.at_block_start:
            if c == QUOTE or c == APOSTROPHE:
                if _QUOTED_DOCUMENT_SO_FAR.match(text, i) and not found.cursor.final:
                    return found.cursor.wait(i)
                if not _QUOTED_DOCUMENT.match(text[i : i + _QUOTED_DOCUMENT_CHARS]):
                    return self._begin_candidate(i)
            elif is_digit(c) or c == MINUS or text[i] in "tfnTFN":
                return self._begin_candidate(i)
        end = _end_of_words(text, self._take_as_prose(i, c))
        # Of the words that follow, only the last letter can bear on what comes next.
        return self._take_as_prose(end - 1, ord(text[end - 1])) if end > i + 1 else end

    def _read_square_bracket(self, text: str, i: i64) -> i64:
        """A `[` opens an array, unless it is quoted or begins a tag such as `[INST]`."""
        found = self._found
        cursor = found.cursor
        if cursor.lacks(text, i, 2):
            return cursor.wait(i)
        after: i64 = ord(text[i + 1]) if i + 1 < len(text) else 0
        if after == QUOTE and found.surroundings.follows(QUOTE, cursor.base + i):
            if cursor.lacks(text, i, 4):
                return cursor.wait(i)
            if not text[i + 2 : i + 4].removeprefix('"')[:1].isalnum():
                return self._take_as_prose(i, OPEN_BRACKET)
        if after == SLASH or (is_letter(after) and text[i + 1].isupper()):
            return wrappers.read_tag(found, text, i)
        return self._begin_candidate(i)

    def _take_as_prose(self, i: i64, c: i64) -> i64:
        self._found.take_as_prose(c, self._found.cursor.base + i)
        return i + 1

    def _begin_candidate(self, i: i64) -> i64:
        self._found.begin_candidate(self._found.cursor.base + i)
        return i

    def _end_candidate(self, candidate: CandidateBuilder, i: i64) -> None:
        self._unobserved_document = None
        self._found.end_candidate(candidate, self._found.cursor.base + i)


def _end_of_words(text: str, i: i64) -> i64:
    """The index after the last letter in the run of ASCII letters and spaces that starts at `i`."""
    n: i64 = len(text)
    end = i
    while i < n:
        c: i64 = ord(text[i])
        i += 1
        if is_letter(c):
            end = i
        elif c != SPACE:
            break
    return end
