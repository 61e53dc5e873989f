"""The scanner's steps for a comma, a colon or a closer that directly follows a closed value.

Each of them may show that the value was not the whole document. The value is then marked as
incomplete, which leaves it to `mending/`, or else the character is passed over.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..grammar.chars import CLOSE_BRACE, COLON, COMMA
from ..grammar.lookahead import entry_may_start, quoted_key_may_start
from ..grammar.repairs import RepairKind
from .candidates import CandidateBuilder
from .markers import MARKER_CHARS
from .state import ScanState

if TYPE_CHECKING:
    from mypy_extensions import i64


def read_punctuation(
    found: ScanState, candidate: CandidateBuilder, text: str, i: i64, c: i64
) -> i64:
    """Read the comma, colon or closer `c`, which follows `candidate` at `i`."""
    if c == COLON and isinstance(candidate.tree.root, str):
        _fail_as_member(found, candidate, found.cursor.base + i)
        return i
    if c == COLON or candidate.is_scalar():
        found.take_as_prose(c, found.cursor.base + i)
        return i + 1
    if c == COMMA:
        return _read_comma(found, candidate, text, i)
    _read_closer(found, candidate, c, found.cursor.base + i)
    return i + 1


def _read_closer(found: ScanState, candidate: CandidateBuilder, c: i64, offset: i64) -> None:
    if candidate.document.is_doubled_closer(offset):
        candidate.document.pass_doubled_closer()
        candidate.end = offset + 1
    else:
        candidate.fail_as_incomplete(offset)
        found.take_as_prose(c, offset)


def _read_comma(found: ScanState, candidate: CandidateBuilder, text: str, i: i64) -> i64:
    cursor = found.cursor
    if cursor.lacks(text, i, MARKER_CHARS):
        return cursor.wait(i)
    offset = cursor.base + i
    window = text[i : i + MARKER_CHARS]
    candidate.precedes_comma = True
    if isinstance(candidate.tree.root, dict) and quoted_key_may_start(window[1:]):
        candidate.fail_as_incomplete(offset)
    elif candidate.placement.stands_apart and entry_may_start(window[1:]):
        candidate.fail_as_incomplete(offset)
    if window[1:].lstrip()[:1] in ("{", "["):
        found.wrappers.add(RepairKind.EXTRA_COMMA, offset)
        found.surroundings.last_character = COMMA
    else:
        found.take_as_prose(COMMA, offset)
    return i + 1


def _fail_as_member(found: ScanState, candidate: CandidateBuilder, offset: i64) -> None:
    """The string was a key, so what follows lies in an object that lacks its opening brace."""
    candidate.tree.open(CLOSE_BRACE)
    candidate.draft.has_quotes = True
    candidate.draft.fail(offset, "a key stands outside any object")
    found.continue_candidate(candidate)
    found.end_candidate(candidate, offset)
