"""Finds candidate values in a model's output, and passes each through the grammar.

It skips reasoning, special tokens and code in other languages, and notes how each candidate
stands in the prose. Choosing among them is left for the end, when all are known.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from ..grammar.changes import Subscription
from ..grammar.chars import (
    APOSTROPHE,
    BACKTICK,
    CLOSE_BRACKET,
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
    TILDE,
    is_closer,
    is_digit,
    is_letter,
    is_space,
)
from ..grammar.cursor import Cursor
from ..grammar.document import CLOSED, IN_STRING, Document
from ..grammar.draft import Draft, Fault
from ..grammar.options import GrammarOptions
from ..grammar.repairs import RepairKind, RepairLog
from . import markers
from .builder import CandidateBuilder, Observer
from .markers import MARKER_CHARS
from .results import Scan
from .surroundings import Surroundings

if TYPE_CHECKING:
    from mypy_extensions import i64

PROSE: Final = 0
IN_REASONING: Final = 1
IN_OTHER_LANGUAGE: Final = 2
STOPPED: Final = 3

# Each candidate keeps about a kilobyte until the end, and two characters make one.
MAX_CANDIDATES: Final = 100_000

_TAG_START: Final = 0x25C1  # ◁
_ROOT_GOES_ON: Final = re.compile(r".\s*(?:\"[^\"\n]*(?:\"\s*(?::|\Z)|\Z)|'[^'\n]*'\s*:)")
_LIST_GOES_ON: Final = re.compile(r".\s*(?:[\"\d-]|\w+\s*[:=])")
_QUOTED_DOCUMENT: Final = re.compile(r"\"[{\[]{1,2}\s*\"\w|'[{\[]")
_MAY_BE_QUOTED_DOCUMENT: Final = re.compile(r"[\"'](?:[{\[]{1,2}\s{0,16}\"?)?\Z")


@final
class Finder:
    def __init__(
        self,
        cursor: Cursor,
        options: GrammarOptions,
        observer: Observer | None,
        subscription: Subscription | None,
    ) -> None:
        self.limit: Fault | None = None
        self._candidates: list[CandidateBuilder] = []
        self._wrappers = RepairLog()
        self._state = PROSE
        self._current: CandidateBuilder | None = None  # the one being read
        # The current candidate's document, once the observer needs to hear no more of it.
        self._direct_document: Document | None = None
        self._reasoning_spans: list[tuple[int, int]] | None = None
        self._reasoning_start = 0
        self._cursor = cursor
        self._options = options
        self._observer = observer
        self._subscription = subscription
        self._around = Surroundings()
        self._scalar: CandidateBuilder | None = None  # a root scalar with nothing after it yet

    def read(self, text: str) -> i64:
        """Read until the text runs out or a step waits, and return how far that is."""
        document = self._direct_document
        if document is None:
            return self._search(text, 0)
        # Nearly every token falls inside the answer, so this path is kept short.
        i = document.read(text, 0)
        if document.state != CLOSED and document.draft.fault is None:
            return i
        assert self._current is not None
        self._leave(self._current, i)
        return self._search(text, i)

    def _search(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        cursor = self._cursor
        while i < n and not cursor.waiting:
            current = self._current
            if current is not None:
                i = current.document.read(text, i)
                if current.document.state == CLOSED or current.draft.fault is not None:
                    self._leave(current, i)
                    continue
                if self._observer is None or self._observer.offer(current):
                    self._direct_document = current.document
            elif self._state == PROSE:
                i = self._prose(text, i)
            elif self._state == IN_REASONING:
                i = self._reasoning(text, i)
            elif self._state == IN_OTHER_LANGUAGE:
                i = self._other_language(text, i)
            else:
                return n
        return i

    def scan(self, text: str, has_unread_text: bool) -> Scan:
        reasoning = self._reasoning_spans
        if self._state == IN_REASONING:
            reasoning = [*(reasoning or []), (self._reasoning_start, len(text))]
        return Scan(
            text,
            [candidate.build(has_unread_text) for candidate in self._candidates],
            self._wrappers,
            reasoning=reasoning,
            ends_in_new_fence=self._current is None and self._around.is_at_start_of_json_fence(),
        )

    def in_value(self) -> bool:
        return self._current is not None

    def in_string(self, unread: str) -> bool:
        if self._current is None:
            return False
        document = self._current.document
        if document.state == IN_STRING:
            return not document.string.at_quote
        # An unfinished key is left unread, from its opening quote.
        return unread.startswith('"') and not unread.rstrip().endswith('"', 1)

    def has_closed_value(self) -> bool:
        return self._current is None and any(one.is_closed() for one in self._candidates)

    # Between candidates.

    def _prose(self, text: str, i: i64) -> i64:
        c: i64 = ord(text[i])
        if c > 127:
            c = ord(FULL_WIDTH.get(text[i], text[i]))
        if is_space(c):
            if c == NEWLINE:
                self._around.line_is_empty = True
            return i + 1
        if self._around.in_code and c != BACKTICK:
            is_literal = self._around.leading and (c == OPEN_BRACE or c == OPEN_BRACKET)
            return self._enter(i) if is_literal else self._skip_code(i)
        if c == OPEN_BRACE:
            return self._enter(i)
        if c == OPEN_BRACKET:
            return self._bracket(text, i)
        if c == LESS_THAN or c == _TAG_START:
            return self._tag(text, i)
        if c == BACKTICK or c == TILDE:
            return self._fence(text, i)
        if (c >= 127 or c < 32) and text[i] in ODD_SPACES:
            if not self._around.in_prose:
                self._wrappers.add(RepairKind.PUNCTUATION, self._cursor.base + i)
            return i + 1
        just_closed = self._around.just_closed
        if just_closed is not None and (c == COMMA or c == COLON or is_closer(c)):
            return self._after_candidate(just_closed, text, i, c)
        if self._around.leading:
            if c == QUOTE or c == APOSTROPHE:
                if _MAY_BE_QUOTED_DOCUMENT.match(text, i) and not self._cursor.final:
                    return self._cursor.wait(i)
                if not _QUOTED_DOCUMENT.match(text[i : i + 21]):
                    return self._enter(i)
            elif is_digit(c) or c == MINUS or text[i] in "tfnTFN":
                return self._enter(i)
        return self._word(i, c)

    def _word(self, i: i64, c: i64) -> i64:
        """Take one character as prose."""
        offset = self._cursor.base + i
        around = self._around
        self._drop_leading_scalar()
        if not around.in_prose:
            self._wrappers.add(RepairKind.PROSE, offset)
        if around.is_stray(c) and self._candidates:
            last = self._candidates[-1]
            if last.may_go_on() or around.looks_like_json():
                last.fail_as_incomplete(offset)
        around.pass_character(c, offset)
        return i + 1

    def _after_candidate(self, candidate: CandidateBuilder, text: str, i: i64, c: i64) -> i64:
        """A comma, a colon or a closer after a value suggests that the value was not all."""
        cursor = self._cursor
        offset = cursor.base + i
        root = candidate.tree.root
        if c == COLON and isinstance(root, str):
            candidate.document.take_root_as_key(candidate.start)
            return self._resume(candidate, i)
        if c == COLON or candidate.is_scalar():
            return self._word(i, c)
        if is_closer(c):
            if candidate.document.is_doubled_closer(offset):
                candidate.end = offset + 1
            elif candidate.placement.may_be_fragment or candidate.draft.mended_brackets:
                candidate.fail_as_incomplete(offset)
                return self._word(i, c)
            else:
                candidate.draft.repairs.add(RepairKind.EXTRA_BRACKET, offset)
            return i + 1
        if cursor.lacks(text, i, MARKER_CHARS):
            return cursor.wait(i)
        window = text[i : i + MARKER_CHARS]
        candidate.precedes_comma = True
        if isinstance(root, dict) and _ROOT_GOES_ON.match(window):
            if not (candidate.placement.may_be_fragment or candidate.draft.mended_brackets):
                candidate.document.continue_root(candidate.end - 1)
                return self._resume(candidate, i)
            candidate.fail_as_incomplete(offset)
        elif candidate.draft.mended_brackets or (
            candidate.placement.stands_apart and _LIST_GOES_ON.match(window)
        ):
            candidate.fail_as_incomplete(offset)
        if window[1:].lstrip()[:1] not in ("{", "["):
            return self._word(i, c)
        self._wrappers.add(RepairKind.EXTRA_COMMA, offset)
        self._around.last = COMMA
        return i + 1

    def _bracket(self, text: str, i: i64) -> i64:
        if self._cursor.lacks(text, i, 2):
            return self._cursor.wait(i)
        after: i64 = ord(text[i + 1]) if i + 1 < len(text) else 0
        if after == QUOTE and self._around.follows(QUOTE, self._cursor.base + i):
            if self._cursor.lacks(text, i, 3):
                return self._cursor.wait(i)
            if not text[i + 2 : i + 3].isalnum():
                return self._word(i, OPEN_BRACKET)  # prose about the character "["
        if after == SLASH or (is_letter(after) and text[i + 1].isupper()):
            return self._tag(text, i)
        return self._enter(i)

    def _tag(self, text: str, i: i64) -> i64:
        if self._cursor.lacks(text, i, MARKER_CHARS) and not markers.is_settled(text, i):
            return self._cursor.wait(i)
        window = text[i : i + MARKER_CHARS]
        offset = self._cursor.base + i
        match = markers.REASONING_START.match(window)
        if match:
            self._wrappers.add(RepairKind.REASONING, offset)
            self._state = IN_REASONING
            self._reasoning_start = offset + match.end()
            return i + match.end()
        match = markers.REASONING_END.match(window)
        if match:
            self._forget_all_as_reasoning(offset)
            return i + match.end()
        match = markers.SPECIAL_TOKEN.match(window)
        if match:
            self._wrappers.add(RepairKind.SPECIAL_TOKEN, offset)
            self._around.pass_wrapper()
            return i + match.end()
        return self._enter(i) if text[i] in "[［" else self._word(i, ord(text[i]))

    def _reasoning(self, text: str, i: i64) -> i64:
        match = markers.REASONING_END.search(text, i)
        if match and (match.end() < len(text) or self._cursor.final):
            self._state = PROSE
            self._around.pass_wrapper()
            if self._reasoning_spans is None:
                self._reasoning_spans = []
            self._reasoning_spans.append((self._reasoning_start, self._cursor.base + match.start()))
            return match.end()
        if self._cursor.final:
            return len(text)
        return self._cursor.wait(max(i, len(text) - markers.REASONING_END_CHARS))

    def _forget_all_as_reasoning(self, end: int) -> None:
        """A closing tag with no opening one shows that the prompt opened the reasoning block."""
        if self._observer is not None:
            self._observer.withdraw(None)
        self._reasoning_spans = [(0, end)]
        self._candidates = []
        self._wrappers = RepairLog()
        self._wrappers.add(RepairKind.REASONING, 0)
        self._around = Surroundings()
        self._scalar = None

    def _fence(self, text: str, i: i64) -> i64:
        if self._cursor.lacks(text, i, MARKER_CHARS) and markers.FENCE_SO_FAR.match(text, i):
            return self._cursor.wait(i)
        around = self._around
        match = markers.FENCE.match(text[i : i + MARKER_CHARS])
        # In broken JSON, backticks within a line are most likely in one of its strings.
        is_quoted = (
            around.is_in_broken_json() and not around.line_is_empty and around.fence_length == 0
        )
        if match is None and around.in_code:
            return self._skip_code(i)
        if match is None or is_quoted:
            return self._word(i, ord(text[i]))
        length = len(match.group(1))
        label = match.group(2) or " "
        if around.fence_length > 0 and label.startswith(" "):
            self._scalar = None
            around.close_fence()
            return i + length
        self._drop_leading_scalar()
        self._wrappers.add(RepairKind.FENCE, self._cursor.base + i)
        language = label.strip()
        around.open_fence(length, language)
        if around.in_code and not markers.writes_json_literals(language):
            self._state = IN_OTHER_LANGUAGE
        return i + match.end()

    def _skip_code(self, i: i64) -> i64:
        """The fence holds a program, so any literal that it began with is not an answer."""
        if not self._around.leading:
            self._drop(self._candidates[-1])
        self._state = IN_OTHER_LANGUAGE
        return i

    def _other_language(self, text: str, i: i64) -> i64:
        match = markers.END_OF_CODE.search(text, i)
        if match is None or (match.end() == len(text) and not self._cursor.final):
            if self._cursor.final:
                return len(text)
            return self._cursor.wait(max(i, len(text) - MARKER_CHARS))
        if match.group().startswith("<"):
            self._forget_all_as_reasoning(self._cursor.base + match.start())
        elif len(match.group()) < self._around.fence_length:
            return match.end()
        else:
            self._around.close_fence()
        self._state = PROSE
        return match.end()

    # Into and out of candidates.

    def _enter(self, i: i64) -> i64:
        cursor = self._cursor
        offset = cursor.base + i
        self._drop_leading_scalar()
        if self._around.follows_word(offset) and markers.ends_with_final_channel(
            cursor.transcript, offset
        ):
            self._forget_all_as_reasoning(offset - len(markers.FINAL_CHANNEL))
        placement = self._around.place(offset)
        draft = Draft(cursor, self._options, self._subscription)
        draft.leads = placement.opens_block
        document = Document(draft, self._around.fence_length > 0)
        candidate = CandidateBuilder(document, offset, placement)
        if len(self._candidates) == MAX_CANDIDATES:
            message = f"the text holds more than the limit of {MAX_CANDIDATES:,} separate values"
            draft.fail(offset, message, is_limit=True)
            self._leave(candidate, i)
            return i
        self._candidates.append(candidate)
        return self._resume(candidate, i)

    def _resume(self, candidate: CandidateBuilder, i: i64) -> i64:
        self._current = candidate
        self._around.just_closed = self._scalar = None
        return i

    def _leave(self, candidate: CandidateBuilder, i: i64) -> None:
        self._current = self._direct_document = None
        candidate.end = self._cursor.base + i
        if self._observer is not None:
            self._observer.offer(candidate)
        fault = candidate.draft.fault
        if fault is None and candidate.is_citation():
            self._drop(candidate)
            self._around.last = CLOSE_BRACKET
        elif fault is None:
            self._around.pass_closed(candidate)
            self._scalar = candidate if candidate.is_scalar() else None
        elif fault.is_limit:
            self.limit = fault
            self._state = STOPPED
        elif candidate.placement.in_code:
            self._cursor.waiting = False
            self._drop(candidate)
            self._state = IN_OTHER_LANGUAGE
        else:
            self._cursor.waiting = False
            is_broken_json = candidate.was_meant_as_json()
            if not is_broken_json:
                self._drop(candidate)
            self._around.pass_abandoned(candidate, is_broken_json)

    def _drop_leading_scalar(self) -> None:
        """A number, word or quotation that has text after it was the start of a sentence."""
        if self._scalar is not None:
            self._drop(self._scalar)
            self._around.just_closed = self._scalar = None

    def _drop(self, candidate: CandidateBuilder) -> None:
        """Take the newest candidate as prose after all."""
        self._candidates.pop()
        if self._observer is not None:
            self._observer.withdraw(candidate)
        if not (self._around.in_prose or candidate.placement.in_code):
            self._wrappers.add(RepairKind.PROSE, candidate.start)
        self._around.begin_prose()
