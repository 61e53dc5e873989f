"""Finds candidate values in a model's output, and passes each through the grammar.

It skips reasoning, special tokens and code in other languages, and notes how each candidate
stands in the prose. Choosing among them is left for the end, when all are known.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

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
from ..grammar.document import CLOSED, Document
from ..grammar.draft import Draft, Fault
from ..grammar.options import MAX_CANDIDATES, GrammarOptions
from ..grammar.repairs import RepairKind, RepairLog
from . import markers
from .candidate import Candidate
from .markers import MARKER_CHARS
from .stage import Stage
from .surroundings import Surroundings

if TYPE_CHECKING:
    from mypy_extensions import i64

PROSE: Final = 0
IN_REASONING: Final = 1
IN_OTHER_LANGUAGE: Final = 2
STOPPED: Final = 3

_TAG_START: Final = 0x25C1  # ◁
_ROOT_GOES_ON: Final = re.compile(r".\s*(?:\"[^\"\n]*(?:\"\s*(?::|\Z)|\Z)|'[^'\n]*'\s*:)")
_LIST_GOES_ON: Final = re.compile(r".\s*(?:[\"\d-]|\w+\s*[:=])")
_QUOTED_DOCUMENT: Final = re.compile(r"\"[{\[]{1,2}\s*\"\w|'[{\[]")
_MAY_BE_QUOTED_DOCUMENT: Final = re.compile(r"[\"'](?:[{\[]{1,2}\s{0,16}\"?)?\Z")


@final
class Finder:
    def __init__(self, cursor: Cursor, settings: GrammarOptions, announce: bool) -> None:
        self.candidates: list[Candidate] = []
        self.wrappers = RepairLog()
        self.state = PROSE
        self.current: Candidate | None = None  # the one being read
        self.stage = Stage(settings, announce)
        self.limit: Fault | None = None
        self._shown_document: Document | None = None  # while it is the one being read
        self._cursor = cursor
        self._settings = settings
        self._announce = announce
        self._around = Surroundings()
        self._scalar: Candidate | None = None  # a root scalar with nothing after it yet

    def read(self, text: str) -> i64:
        """Read until the text runs out or a step waits, and return how far that is."""
        document = self._shown_document
        if document is None:
            return self._search(text, 0)
        # Nearly every token falls inside the answer, so this path is kept short.
        i = document.read(text, 0)
        if document.state != CLOSED and document.draft.fault is None:
            return i
        assert self.current is not None
        self._leave(self.current, i)
        return self._search(text, i)

    def _search(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        cursor = self._cursor
        while i < n and not cursor.waiting:
            current = self.current
            if current is not None:
                i = current.document.read(text, i)
                if current.document.state == CLOSED or current.draft.fault is not None:
                    self._leave(current, i)
                    continue
                self.stage.consider(current)
                if current is self.stage.shown:
                    self._shown_document = current.document
            elif self.state == PROSE:
                i = self._prose(text, i)
            elif self.state == IN_REASONING:
                i = self._reasoning(text, i)
            elif self.state == IN_OTHER_LANGUAGE:
                i = self._other_language(text, i)
            else:
                return n
        return i

    def awaits_fenced_value(self) -> bool:
        return self._around.is_at_start_of_json_fence() and self.current is None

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
                self.wrappers.add(RepairKind.PUNCTUATION, self._cursor.base + i)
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
            self.wrappers.add(RepairKind.PROSE, offset)
        if around.is_stray(c) and self.candidates:
            last = self.candidates[-1]
            if last.may_go_on() or around.looks_like_json():
                last.spoil(offset)
        around.pass_character(c, offset)
        return i + 1

    def _after_candidate(self, candidate: Candidate, text: str, i: i64, c: i64) -> i64:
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
            elif candidate.may_be_fragment or candidate.draft.mended_brackets:
                candidate.spoil(offset)
                return self._word(i, c)
            else:
                candidate.draft.repairs.add(RepairKind.EXTRA_BRACKET, offset)
            return i + 1
        if cursor.lacks(text, i, MARKER_CHARS):
            return cursor.wait(i)
        window = text[i : i + MARKER_CHARS]
        candidate.before_comma = True
        if isinstance(root, dict) and _ROOT_GOES_ON.match(window):
            if not (candidate.may_be_fragment or candidate.draft.mended_brackets):
                candidate.document.continue_root(candidate.end - 1)
                return self._resume(candidate, i)
            candidate.spoil(offset)
        elif candidate.draft.mended_brackets or (
            candidate.stands_apart and _LIST_GOES_ON.match(window)
        ):
            candidate.spoil(offset)
        if window[1:].lstrip()[:1] not in ("{", "["):
            return self._word(i, c)
        self.wrappers.add(RepairKind.EXTRA_COMMA, offset)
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
            self.wrappers.add(RepairKind.REASONING, offset)
            self.state = IN_REASONING
            return i + match.end()
        match = markers.REASONING_END.match(window)
        if match:
            self._forget_all_as_reasoning()
            return i + match.end()
        match = markers.SPECIAL_TOKEN.match(window)
        if match:
            self.wrappers.add(RepairKind.SPECIAL_TOKEN, offset)
            self._around.pass_wrapper()
            return i + match.end()
        return self._enter(i) if text[i] in "[［" else self._word(i, ord(text[i]))

    def _reasoning(self, text: str, i: i64) -> i64:
        match = markers.REASONING_END.search(text, i)
        if match and (match.end() < len(text) or self._cursor.final):
            self.state = PROSE
            self._around.pass_wrapper()
            return match.end()
        if self._cursor.final:
            return len(text)
        return self._cursor.wait(max(i, len(text) - markers.REASONING_END_CHARS))

    def _forget_all_as_reasoning(self) -> None:
        """A closing tag with no opening one: the prompt opened the block."""
        self.stage.show(None)
        self.candidates = []
        self.wrappers = RepairLog()
        self.wrappers.add(RepairKind.REASONING, 0)
        self._around = Surroundings()
        self._scalar = None

    def _fence(self, text: str, i: i64) -> i64:
        if self._cursor.lacks(text, i, MARKER_CHARS) and markers.FENCE_SO_FAR.match(text, i):
            return self._cursor.wait(i)
        around = self._around
        match = markers.FENCE.match(text[i : i + MARKER_CHARS])
        # In broken JSON, backticks within a line are most likely in one of its strings.
        is_quoted = around.is_in_wreck() and not around.line_is_empty and around.fence_length == 0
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
        self.wrappers.add(RepairKind.FENCE, self._cursor.base + i)
        language = label.strip()
        around.open_fence(length, language)
        if around.in_code and not markers.writes_json_literals(language):
            self.state = IN_OTHER_LANGUAGE
        return i + match.end()

    def _skip_code(self, i: i64) -> i64:
        """The fence holds a program, so any literal that it began with is not an answer."""
        if not self._around.leading:
            self._drop(self.candidates[-1])
        self.state = IN_OTHER_LANGUAGE
        return i

    def _other_language(self, text: str, i: i64) -> i64:
        match = markers.END_OF_CODE.search(text, i)
        if match is None or (match.end() == len(text) and not self._cursor.final):
            if self._cursor.final:
                return len(text)
            return self._cursor.wait(max(i, len(text) - MARKER_CHARS))
        if match.group().startswith("<"):
            self._forget_all_as_reasoning()
        elif len(match.group()) < self._around.fence_length:
            return match.end()
        else:
            self._around.close_fence()
        self.state = PROSE
        return match.end()

    # Into and out of candidates.

    def _enter(self, i: i64) -> i64:
        cursor = self._cursor
        offset = cursor.base + i
        self._drop_leading_scalar()
        if self._around.follows_word(offset) and markers.ends_with_final_channel(
            cursor.transcript, offset
        ):
            self._forget_all_as_reasoning()
        draft = Draft(cursor, self._settings, self._announce)
        candidate = Candidate(Document(draft, self._around.fence_length > 0), offset)
        self._around.place(candidate)
        if len(self.candidates) == MAX_CANDIDATES:
            message = f"the text holds more than the limit of {MAX_CANDIDATES:,} separate values"
            draft.fail(offset, message, is_limit=True)
            self._leave(candidate, i)
            return i
        self.candidates.append(candidate)
        return self._resume(candidate, i)

    def _resume(self, candidate: Candidate, i: i64) -> i64:
        self.current = candidate
        self._around.just_closed = self._scalar = None
        return i

    def _leave(self, candidate: Candidate, i: i64) -> None:
        self.current = self._shown_document = None
        candidate.end = self._cursor.base + i
        fault = candidate.draft.fault
        if fault is None and candidate.is_citation():
            self._drop(candidate)
            self._around.last = CLOSE_BRACKET
        elif fault is None:
            self.stage.consider(candidate)
            self._around.pass_closed(candidate)
            self._scalar = candidate if candidate.is_scalar() else None
        elif fault.is_limit:
            self.limit = fault
            self.state = STOPPED
        elif candidate.in_code:
            self._cursor.waiting = False
            self._drop(candidate)
            self.state = IN_OTHER_LANGUAGE
        else:
            self._cursor.waiting = False
            is_wreck = candidate.was_meant_as_json()
            if not is_wreck:
                self._drop(candidate)
            self._around.pass_abandoned(candidate, is_wreck)

    def _drop_leading_scalar(self) -> None:
        """A number, word or quotation that has text after it was the start of a sentence."""
        if self._scalar is not None:
            self._drop(self._scalar)
            self._around.just_closed = self._scalar = None

    def _drop(self, candidate: Candidate) -> None:
        """Take the newest candidate as prose after all."""
        self.candidates.pop()
        if self.stage.shown is candidate:
            self.stage.show(None)
        if not (self._around.in_prose or candidate.in_code):
            self.wrappers.add(RepairKind.PROSE, candidate.start)
        self._around.begin_prose()
