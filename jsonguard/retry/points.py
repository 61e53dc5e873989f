"""The points in a cut JSON text from which a model can safely go on.

A point is before a member of an array or an object, or between two words of a string. It is never
inside a number, a literal, a key or an escape, and the text before it never ends in whitespace,
which some APIs refuse.
"""

import re
from typing import NamedTuple

# A string with no space for this long, such as Chinese or base64, may be parted anywhere.
LONGEST_WORD = 32
# A point inside such a word leaves this much of it over, to tell it from the start of a preamble.
_LEAST_REST_OF_WORD = 6

_TOKEN = re.compile(
    r"""(?P<string>(?P<quote>["'])(?:(?!(?P=quote))[^\\]|\\.?)*+(?P<closed>(?P=quote))?)"""
    r"""|(?P<comment>//[^\n]*|\#[^\n]*|/\*.*?(?:\*/|\Z))|[{}\[\],:]|[^\s"{}\[\],:]+""",
    re.DOTALL,
)
_BETWEEN_WORDS = re.compile(r"(?<=[^\s\\])(?=\s|\\n)")
_BETWEEN_CHARACTERS = re.compile(
    r"(?<=[^\\]{5}[^\s\\])(?=[^\\])"  # too far from a backslash to be inside an escape
    r"|(?<=[^\s\\])(?=\\u(?![dD][c-fC-F])..)"  # before an escape that is not half of a pair
)
_CLOSER = re.compile(r"\s*[\]}]")
_MEMBER = re.compile(r"\s*[^\s\]}]")


class Point(NamedTuple):
    """A safe point."""

    offset: int
    in_string: bool


class _String(NamedTuple):
    """The content of a string that is a value, without its quotes."""

    start: int
    end: int


class SafePoints:
    """Finds points by brackets and quotes alone, so the grammar should confirm the one chosen."""

    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._places: list[Point | _String] = []
        brackets: list[str] = []
        previous = ""
        for token in _TOKEN.finditer(text, start):
            first = text[token.start()]
            if token["comment"] is not None:
                continue
            if first in "[{":
                brackets.append(first)
                if _MEMBER.match(text, token.end()):
                    self._places.append(Point(token.end(), False))
            elif first in "]}":
                del brackets[-1:]
            elif first == "," and brackets and not _CLOSER.match(text, token.end()):
                self._places.append(Point(token.end(), False))
            elif token["string"] is not None and (previous == ":" or brackets[-1:] != ["{"]):
                # In a closed string, some of its content must still follow the point.
                end = token.end() - (2 if token["closed"] else 0)
                self._places.append(_String(token.start() + 1, end))
            previous = first

    def last(self, limit: int, *, in_string: bool = True) -> Point | None:
        """The last point at or before `limit`. Without `in_string`, the last outside one."""
        for place in reversed(self._places):
            if isinstance(place, Point):
                if place.offset <= limit:
                    return place
            elif in_string and (found := self._within(place.start, min(place.end, limit))):
                return found
        return None

    def _within(self, start: int, end: int) -> Point | None:
        nearby = range(end, max(start, end - LONGEST_WORD), -1)
        anywhere = range(
            min(end, len(self._text) - _LEAST_REST_OF_WORD), start + LONGEST_WORD - 1, -1
        )
        for pattern, offsets in ((_BETWEEN_WORDS, nearby), (_BETWEEN_CHARACTERS, anywhere)):
            for offset in offsets:
                if pattern.match(self._text, offset):
                    return Point(offset, True)
        return None
