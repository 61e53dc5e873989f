"""The scanner's steps outside a value: for words, tags, reasoning and code fences.

Like a step of the grammar, each takes the text and an index, and returns the index it got to.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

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
    SPACE,
    TILDE,
    is_closer,
    is_digit,
    is_letter,
    is_space,
)
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import RepairKind
from . import after_value, markers
from .markers import MARKER_CHARS
from .segments import FENCED, MARKUP, PROSE
from .state import IN_CALL, IN_PROGRAM, IN_PROSE, ScanState

if TYPE_CHECKING:
    from mypy_extensions import i64

_LEFT_TRIANGLE: Final = 0x25C1  # `◁`, which some models write in place of a tag's `<`
# A quote around a whole document, whose own quotes are not escaped. The document is the value.
_QUOTED_DOCUMENT: Final = LazyPattern(r"\"[{\[]{1,2}\s*\"{1,2}\w|'[{\[]")
_QUOTED_DOCUMENT_SO_FAR: Final = LazyPattern(r"[\"'](?:[{\[]{1,2}\s{0,16}\"{0,2})?\Z")
_QUOTED_DOCUMENT_CHARS: Final = 22


def read_prose(found: ScanState, text: str, i: i64) -> i64:
    """Decide what the character at `i` begins."""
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
        return _begin_candidate(found, i) if is_literal else _begin_program(found, i)
    if found.calls is not None and _may_start_call(found, c, found.cursor.base + i):
        found.region = IN_CALL
        return i
    if c == OPEN_BRACE:
        return _begin_candidate(found, i)
    if c == OPEN_BRACKET:
        return _read_square_bracket(found, text, i)
    if c == LESS_THAN or c == _LEFT_TRIANGLE:
        return _read_tag(found, text, i)
    if c == BACKTICK or c == TILDE:
        return _read_fence(found, text, i)
    if (c >= 127 or c < 32) and text[i] in ODD_SPACES:
        if not surroundings.in_prose:
            found.wrappers.add(RepairKind.PUNCTUATION, found.cursor.base + i)
        return i + 1
    just_closed = surroundings.just_closed
    if just_closed is not None and (c == COMMA or c == COLON or is_closer(c)):
        return after_value.read_punctuation(found, just_closed, text, i, c)
    # A string, a number or a literal can be the answer only at the start of a text or fence.
    if surroundings.at_block_start and found.expects_answer:
        if c == QUOTE or c == APOSTROPHE:
            if _QUOTED_DOCUMENT_SO_FAR.match(text, i) and not found.cursor.final:
                return found.cursor.wait(i)
            if not _QUOTED_DOCUMENT.match(text[i : i + _QUOTED_DOCUMENT_CHARS]):
                return _begin_candidate(found, i)
        elif is_digit(c) or c == MINUS or text[i] in "tfnTFN":
            return _begin_candidate(found, i)
    end = _end_of_words(text, _take_as_prose(found, i, c))
    # Of the words that follow, only the last letter can bear on what comes next.
    return _take_as_prose(found, end - 1, ord(text[end - 1])) if end > i + 1 else end


def _read_square_bracket(found: ScanState, text: str, i: i64) -> i64:
    """A `[` opens an array, unless it is quoted or begins a tag such as `[INST]`."""
    cursor = found.cursor
    if cursor.lacks(text, i, 2):
        return cursor.wait(i)
    after: i64 = ord(text[i + 1]) if i + 1 < len(text) else 0
    if after == QUOTE and found.surroundings.follows(QUOTE, cursor.base + i):
        if cursor.lacks(text, i, 4):
            return cursor.wait(i)
        if not text[i + 2 : i + 4].removeprefix('"')[:1].isalnum():
            return _take_as_prose(found, i, OPEN_BRACKET)
    if after == SLASH or (is_letter(after) and text[i + 1].isupper()):
        return _read_tag(found, text, i)
    return _begin_candidate(found, i)


def _may_start_call(found: ScanState, c: i64, offset: i64) -> bool:
    """Whether the call formats should be asked about the code point `c`. Most prose is spared."""
    if offset == found.no_call_at or found.surroundings.fence_length > 0:
        return False
    is_bracket = c == LESS_THAN or c == OPEN_BRACKET or c == CLOSE_BRACKET
    return is_bracket or c == BACKTICK or found.surroundings.line_is_empty


def _take_as_prose(found: ScanState, i: i64, c: i64) -> i64:
    found.take_as_prose(c, found.cursor.base + i)
    return i + 1


def _begin_candidate(found: ScanState, i: i64) -> i64:
    found.begin_candidate(found.cursor.base + i)
    return i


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


def _read_tag(found: ScanState, text: str, i: i64) -> i64:
    """Read what may be a reasoning tag or a special token, such as `<think>` or `[INST]`."""
    offset = found.cursor.base + i
    may_be_code = found.surroundings.follows(BACKTICK, offset)
    if found.cursor.lacks(text, i, MARKER_CHARS) and (
        may_be_code or not markers.is_settled(text, i)
    ):
        return found.cursor.wait(i)
    window = text[i : i + MARKER_CHARS]
    if may_be_code and markers.TAG_AS_CODE.match(window):
        return _take_as_prose(found, i, LESS_THAN)
    match = markers.REASONING_START.match(window)
    if match:
        found.begin_reasoning(offset, offset + match.end())
        return i + match.end()
    match = markers.REASONING_END.match(window)
    if match:
        found.take_all_as_reasoning(offset, offset + match.end())
        return i + match.end()
    match = markers.SPECIAL_TOKEN.match(window)
    if match:
        found.wrappers.add(RepairKind.SPECIAL_TOKEN, offset)
        found.surroundings.after_wrapper()
        found.surroundings.follows_tag = True
        if markers.MODEL_TOKEN.match(window):
            found.mark_as_markup(offset, offset + match.end())
        return i + match.end()
    if text[i] in "[［":
        return _begin_candidate(found, i)
    return _take_as_prose(found, i, ord(text[i]))


def skip_reasoning(found: ScanState, text: str, i: i64) -> i64:
    """Skip to the end of the open block of reasoning."""
    cursor = found.cursor
    match = markers.OPEN_REASONING_END.search(text, i)
    if match:
        needs: i64 = markers.HEADER_LOOKAHEAD if text.startswith("<|", match.start()) else 0
        if not cursor.lacks(text, match.end(), needs):
            found.end_reasoning(cursor.base + match.start(), cursor.base + match.end())
            return match.end()
    return _wait_at_marker(found, text, i, markers.TAG_START)


def _wait_at_marker(found: ScanState, text: str, i: i64, starts: LazyPattern) -> i64:
    """Pass over the text, but for an end that may be the first part of a marker."""
    if found.cursor.final:
        return len(text)
    start = starts.search(text, max(i, len(text) - markers.REASONING_END_CHARS))
    return len(text) if start is None else found.cursor.wait(start.start())


def _read_fence(found: ScanState, text: str, i: i64) -> i64:
    """Read backticks or tildes, which may open or close a code fence."""
    cursor, surroundings = found.cursor, found.surroundings
    is_in_fence = surroundings.fence_length > 0
    if cursor.lacks(text, i, MARKER_CHARS) and (
        markers.FENCE_SO_FAR.match(text, i)
        or (not is_in_fence and markers.OPENING_FENCE_SO_FAR.match(text, i))
    ):
        return cursor.wait(i)
    window = text[i : i + MARKER_CHARS]
    match = markers.FENCE.match(window)
    if match is None and surroundings.in_code:
        return _begin_program(found, i)
    # In broken JSON, backticks within a line are most likely in one of its strings.
    is_in_string = surroundings.is_in_broken_json() and not (
        surroundings.line_is_empty or is_in_fence
    )
    if match is None or is_in_string:
        return _take_as_prose(found, i, ord(text[i]))
    marks, label = match.groups(" ")
    length = len(marks)
    offset = cursor.base + i
    if is_in_fence and label.startswith(" "):
        found.confirm_scalar()
        _close_fence(found, offset, offset + length)
        return i + length
    found.discard_unconfirmed_scalar()
    found.wrappers.add(RepairKind.FENCE, offset)
    language = label.strip()
    surroundings.open_fence(length, language)
    holds_json = "json" in language.lower() or (
        not (is_in_fence or surroundings.in_code)
        and window[match.end() :].lstrip().startswith(("{", "["))
    )
    found.mark_space(MARKUP if holds_json and found.expects_answer else FENCED, offset)
    if surroundings.in_code and not markers.writes_json_literals(language):
        found.region = IN_PROGRAM
    return i + match.end()


def _close_fence(found: ScanState, start: i64, end: i64) -> None:
    found.surroundings.close_fence()
    found.segments.mark(found.space_kind, start)
    found.mark_space(PROSE, end)
    found.region = IN_PROSE


def _begin_program(found: ScanState, i: i64) -> i64:
    """The fence holds a program, so any literal that it began with is not an answer."""
    if not found.surroundings.at_block_start:
        found.discard(found.candidates[-1])
    found.region = IN_PROGRAM
    return i


def skip_program(found: ScanState, text: str, i: i64) -> i64:
    """Skip to the end of a fence that holds a program."""
    cursor = found.cursor
    match = markers.END_OF_CODE.search(text, i)
    if match is None or (match.end() == len(text) and not cursor.final):
        return _wait_at_marker(found, text, i, markers.END_OF_CODE_START)
    start, end = cursor.base + match.start(), cursor.base + match.end()
    if match.group().startswith("<"):
        found.take_all_as_reasoning(start, end)
    elif len(match.group()) >= found.surroundings.fence_length:
        _close_fence(found, start, end)
    return match.end()
