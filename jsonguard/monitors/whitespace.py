"""Detects endless whitespace."""

import re
from typing import Final, final

from ..ending import Ending
from ..grammar.source import Transcript
from ..grammar.tree import Position
from .detector import Detector
from .stop import Stop

_SAMPLE: Final = 16
# In a string a newline is two characters, and a slice of the text may split them at either end.
_BLANK_REVERSED: Final = re.compile(r"\\?(?:\s|[nrt]\\)*+(?:[nrt]\Z)?")


@final
class WhitespaceRun(Detector):
    """More than `limit` whitespace characters in a row, outside strings."""

    def __init__(self, transcript: Transcript, limit: int) -> None:
        super().__init__(transcript, limit + 1)
        self._limit = limit

    def look(self, position: Position) -> Stop | None:
        """Stop at the first character past the limit."""
        limit = self._limit
        run = 0 if position.in_string else self.transcript.trailing_whitespace(limit + 1)
        if run > limit:
            return stop_for_blanks(self.transcript.text(), position)
        self.wait(limit + 1 - run)
        return None


@final
class BlankStretch(Detector):
    """`length` characters of whitespace or of its escapes, which is how it looks in a string."""

    def __init__(self, transcript: Transcript, length: int) -> None:
        super().__init__(transcript, length)
        self._length = length

    def look(self, position: Position) -> Stop | None:
        """Stop once the stretch has its length."""
        run = trailing_blanks(self.transcript.tail(_SAMPLE))
        if run == _SAMPLE:
            run = trailing_blanks(self.transcript.tail(self._length))
        if run >= self._length:
            return stop_for_blanks(self.transcript.text(), position)
        self.wait(self._length - run)
        return None


def trailing_blanks(text: str) -> int:
    """How many characters at the end of `text` are whitespace or its escapes."""
    match = _BLANK_REVERSED.match(text[::-1])
    assert match is not None
    return match.end()


def stop_for_blanks(text: str, position: Position) -> Stop:
    """Only in a string would the whitespace become part of the answer, so only there is it cut."""
    start = len(text) - trailing_blanks(text)
    answer_end = start if position.in_string else len(text)
    return Stop(Ending.WHITESPACE, answer_end=answer_end, runaway_start=start)
