"""The places in a cut text from which a model can safely go on."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..grammar.options import GrammarOptions
from ..mending.outline import CLOSERS, END, KEY, OPENERS, outline

# A string with no space for this long, such as Chinese or base64, may be parted anywhere.
LONGEST_WORD = 32
# A point inside such a word leaves this much of it over, to tell it from the start of a preamble.
_LEAST_REST_OF_WORD = 6

_BETWEEN_WORDS = re.compile(r"(?<=[^\s\\])(?=\s|\\n)")
_BETWEEN_CHARACTERS = re.compile(
    r"(?<=[^\\]{5}[^\s\\])(?=[^\\])"  # too far from a backslash to be inside an escape
    r"|(?<=[^\s\\])(?=\\u(?![dD][c-fC-F])..)"  # before an escape that is not half of a pair
)
_COMMA = re.compile(r"\s*,")


class Point(NamedTuple):
    """A place from which a model can safely go on: before a member, or between two words.

    It is never inside a number, a literal, a key or an escape, and the text before it never ends in
    whitespace, which some APIs refuse. Inside a string, `quote` is the mark that opened it.
    """

    offset: int
    quote: str = ""


class _StringContent(NamedTuple):
    start: int
    end: int


class SafePoints:
    """The points of the documents that begin at `starts`, by the grammar's outline of each."""

    def __init__(self, text: str, starts: Iterable[int], options: GrammarOptions) -> None:
        self._text = text
        self._places: list[Point | _StringContent] = []
        for start in starts:
            self._add_document(start, options)

    def last(self, limit: int, *, in_string: bool = True) -> Point | None:
        """The last point at or before `limit`. Without `in_string`, the last outside one."""
        for place in reversed(self._places):
            if isinstance(place, Point):
                if place.offset <= limit:
                    return place
            elif in_string and (found := self._within(place.start, min(place.end, limit))):
                return found
        return None

    def _add_document(self, start: int, options: GrammarOptions) -> None:
        text = self._text
        brackets: list[str] = []
        before, before_end = END, start
        for token in outline(text, start, options):
            if token.symbol in CLOSERS:
                del brackets[-1:]
            elif before in OPENERS:
                self._places.append(Point(before_end))
            elif brackets and (comma := _COMMA.match(text, before_end)):
                self._places.append(Point(comma.end()))
            is_value = token.symbol != KEY and (before == KEY or brackets[-1:] != ["{"])
            if token.symbol in OPENERS:
                brackets.append(token.symbol)
            elif is_value and text.startswith(('"', "'"), token.start):
                # In a closed string, some of its content must still follow the point.
                end = len(text) if token.symbol == END else token.end - 2
                self._places.append(_StringContent(token.start + 1, end))
            before, before_end = token.symbol, token.end

    def _within(self, start: int, end: int) -> Point | None:
        nearby = range(end, max(start, end - LONGEST_WORD), -1)
        anywhere = range(
            min(end, len(self._text) - _LEAST_REST_OF_WORD), start + LONGEST_WORD - 1, -1
        )
        for pattern, offsets in ((_BETWEEN_WORDS, nearby), (_BETWEEN_CHARACTERS, anywhere)):
            for offset in offsets:
                if pattern.match(self._text, offset):
                    return Point(offset, self._text[start - 1])
        return None
