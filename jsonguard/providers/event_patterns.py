"""Reads a server-sent event without parsing it, when it is like the one before.

Nearly every event of a stream differs from the last only in its piece of text, and in counters and
padding that we do not read. So one event that has been read in full gives a pattern for the next.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Final, final

from jiter import from_json

from ..grammar.chars import BACKSLASH, QUOTE, SPACE, TILDE, ZERO, is_digit

if TYPE_CHECKING:
    from mypy_extensions import i64

LONGEST_EVENT: Final = 4096  # a longer one costs little more to parse than to match

# What may stand in a gap of a pattern.
_PIECE: Final = 0  # the content of a JSON string, which is not empty
_WORD: Final = 1  # the content of a JSON string, in ASCII and with no escape
_NUMBER: Final = 2
_SPACES: Final = 3
_NOTHING: Final = 4

_NO_FIT: Final = -1
_MOST_DIGITS: Final = 18
# The members that may change from event to event, beside the piece.
_VARYING: Final = {
    b"id": _WORD,
    b"obfuscation": _WORD,
    b"created": _NUMBER,
    b"sequence_number": _NUMBER,
}
# Anthropic hides the length of a piece with spaces before the last brace.
_PADDING: Final = re.compile(rb"(?<! ) *+(?=\}\s*+\Z)")


@final
class _FixedBytes:
    """Bytes that every event has, and the kind of gap that follows them."""

    def __init__(self, fixed: bytes, gap: i64) -> None:
        self.fixed: Final = fixed
        self.gap: Final = gap


@final
class EventPattern:
    """The bytes of an event, with gaps where the next may differ."""

    def __init__(self, parts: list[_FixedBytes]) -> None:
        self._parts: Final = parts
        # Where the piece stood in the event that was last tried.
        self._start: i64 = 0
        self._end: i64 = 0

    def piece_of(self, event: bytes) -> str | None:
        """The piece of an event, or None if the event does not fit."""
        if not self._fits(event):
            return None
        start, end = self._start, self._end
        try:
            if _is_as_written(event, start, end):
                return event[start:end].decode()
            piece: str = from_json(event[start - 1 : end + 1])
        except ValueError:
            return None  # such as half of a character, which the general path can read
        return piece

    def with_piece(self, event: bytes, string: bytes) -> bytes:
        """An event that fits, with this JSON string as its piece."""
        if not self._fits(event):
            raise ValueError("the event does not fit its pattern")
        return event[: self._start - 1] + string + event[self._end + 1 :]

    def _fits(self, event: bytes) -> bool:
        if len(event) > LONGEST_EVENT:
            return False
        at: i64 = 0
        for part in self._parts:
            start: i64 = at + len(part.fixed)
            if event[at:start] != part.fixed:
                return False
            at = _end_of_gap(part.gap, event, start)
            if at == _NO_FIT:
                return False
            if part.gap == _PIECE:
                self._start, self._end = start, at
        return at == len(event)


def pattern_of(event: bytes, key: str) -> EventPattern | None:
    """The pattern of an event whose piece is under `key`, unless that key is in it twice."""
    gaps: list[tuple[int, int, int]] = []
    for member in _members(key).finditer(event):
        name = member["name"]
        start, end = member.span("number" if member["string"] is None else "string")
        kind = _VARYING.get(name, _PIECE)
        has_its_type = (kind == _NUMBER) == (member["string"] is None)
        # An id that is empty here may mean something once it is not.
        is_set = end > start or name == b"obfuscation"
        if has_its_type and is_set and _end_of_gap(kind, event, start) == end:
            gaps.append((start, end, kind))
    if [kind for _, _, kind in gaps].count(_PIECE) != 1:
        return None
    if padding := _PADDING.search(event, gaps[-1][1]):
        gaps.append((padding.start(), padding.end(), _SPACES))
    parts, at = [], 0
    for start, end, kind in gaps:
        parts.append(_FixedBytes(event[at:start], kind))
        at = end
    return EventPattern([*parts, _FixedBytes(event[at:], _NOTHING)])


@lru_cache(maxsize=16)
def _members(key: str) -> re.Pattern[bytes]:
    """A quote inside a string is escaped, so what this finds are members."""
    names = b"|".join([key.encode(), *_VARYING])
    value = rb'"(?P<string>(?:[^"\\]++|\\.)*+)"|(?P<number>\d++)'
    return re.compile(rb'[{,] ?"(?P<name>' + names + rb')": ?(?:' + value + rb")")


def _end_of_gap(kind: i64, event: bytes, start: i64) -> i64:
    n: i64 = len(event)
    i = start
    if kind == _PIECE:
        while i < n and event[i] != QUOTE:
            i += 2 if event[i] == BACKSLASH else 1
        return i if i > start else _NO_FIT
    if kind == _NUMBER:
        while i < n and is_digit(event[i]):
            i += 1
        is_json = i == start + 1 or (i > start and event[start] != ZERO)
        return i if is_json and i - start <= _MOST_DIGITS else _NO_FIT
    if kind == _WORD:
        while i < n and SPACE <= event[i] <= TILDE and event[i] != QUOTE and event[i] != BACKSLASH:
            i += 1
    elif kind == _SPACES:
        while i < n and event[i] == SPACE:
            i += 1
    return i


def _is_as_written(event: bytes, i: i64, end: i64) -> bool:
    """Whether this content of a string has no escape, and nothing that needs one."""
    while i < end:
        if event[i] == BACKSLASH or event[i] < SPACE:
            return False
        i += 1
    return True
