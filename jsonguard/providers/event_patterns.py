"""Reads a server-sent event without parsing it, when it is like the one before.

Nearly every event of a stream differs from the last only in its piece of text, and in counters and
padding that we do not read. So one event that has been read in full gives a pattern for the next.
"""

import re
from functools import lru_cache
from typing import Final, NamedTuple

LONGEST_EVENT: Final = 4096  # a longer one costs little more to parse than to match

_STRING = rb'"(?:[^"\\]++|\\.)++"'
_ID = rb'"[\w.:-]++"'
_NUMBER = rb"(?:0|[1-9]\d{0,17})"
# What may change from event to event. A quote inside a string is escaped, so these are members.
_VARYING = {
    b"id": _ID,
    b"item_id": _ID,
    b"obfuscation": rb'"\w*+"',
    b"created": _NUMBER,
    b"sequence_number": _NUMBER,
}


class EventPattern(NamedTuple):
    """The bytes of an event, with a gap for its piece."""

    regex: re.Pattern[bytes]  # its one group is the piece, as a JSON string
    # An event must hold this too. It is kept apart, so that a server's streams share one regex.
    item: bytes

    def with_piece(self, event: bytes, string: bytes) -> bytes:
        """An event that fits, with this JSON string in the gap."""
        match = self.regex.fullmatch(event)
        assert match is not None
        return event[: match.start(1)] + string + event[match.end(1) :]


def pattern_of(event: bytes, key: str) -> EventPattern | None:
    """The pattern of an event whose piece is under `key`, unless that key is in it twice."""
    parts, item, gaps, at = [], b"", 0, 0
    for member in _members(key).finditer(event):
        name = member["name"]
        gap = b"(%s)" % _STRING if name == key.encode() else _VARYING[name]
        if re.fullmatch(gap, member["value"]):
            parts += [re.escape(event[at : member.start("value")]), gap]
            at = member.end()
            item = member[0] if name == b"item_id" else item
            gaps += name == key.encode()
    parts.append(re.escape(event[at:]))
    return EventPattern(_compiled(b"".join(parts)), item) if gaps == 1 else None


@lru_cache(maxsize=64)
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern)


@lru_cache(maxsize=16)
def _members(key: str) -> re.Pattern[bytes]:
    names = b"|".join([key.encode(), *_VARYING])
    return re.compile(rb'[{,] ?"(?P<name>%s)": ?(?P<value>""|%s|\d++)' % (names, _STRING))
