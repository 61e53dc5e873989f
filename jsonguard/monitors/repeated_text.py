"""Detects a passage that has stopped saying anything new.

A passage is one string, one block of reasoning, or the prose between two values. Large models
seldom loop on one exact unit: they go round a few sentences in changing order. So the question here
is whether each piece at the end of the passage stands somewhere earlier in that same passage.
"""

import re
from typing import Final, final

from ..ending import Ending
from ..grammar.source import Transcript
from ..grammar.tree import Position
from .detector import NEAR, Detector, Reach, match_length
from .stop import Stop

# Shorter pieces recur in honest prose and code. Masking shortens a text, and so its pieces.
_PIECE: Final = 64
_MASKED_PIECE: Final = 32
# Honest text may quote itself at any length, but only once. So this much of the stretch's end
# must be written for the third time.
_THIRD_COPY: Final = 1024
_NUMBER: Final = re.compile(r"[0-9]+")


@final
class RepeatedText(Detector):
    """More than `limit` characters of a passage that only repeat its earlier text.

    With `masks_numbers`, any number counts as a repeat of any other.
    """

    def __init__(self, transcript: Transcript, limit: int, masks_numbers: bool) -> None:
        super().__init__(transcript, limit + 1)
        self._limit = limit
        self._masks_numbers = masks_numbers
        self._piece = min(limit, _MASKED_PIECE if masks_numbers else _PIECE)
        self._third_copy = min(limit, _THIRD_COPY)
        self._passage_start = 0
        self._reach = Reach(max(NEAR, limit))

    def look(self, position: Position) -> Stop | None:
        """Stop within a piece of the limit, unless the unit is longer than an ordinary search."""
        start = position.passage_start
        if start is None:
            # The grammar may be a little behind the text, so a passage may have begun already.
            self.wait(self._limit // 2)
            return None
        if start != self._passage_start:
            self._passage_start = start
            self._reach = Reach(max(NEAR, self._limit))
        length = self.transcript.length - start
        if length <= self._limit:
            self.wait(self._limit + 1 - length)
            return None
        reach = self._reach.at(length)
        missing = self._missing(length, reach)
        if missing > 0:
            self.wait(max(missing, self._piece // 4))
            return None
        repeats = self._repeats(self.transcript.tail(length), length, 1, reach)
        return Stop(Ending.REPETITION, answer_end=self.transcript.length - repeats)

    def _missing(self, length: int, reach: int) -> int:
        """How many more characters the passage needs before it can be a runaway."""
        limit = self._limit
        # The last piece alone clears most texts, and less of the text is needed to search for it.
        if self._repeats(self.transcript.tail(min(length, reach + self._piece)), 1, 1, reach) == 0:
            return limit + 1
        tail = self.transcript.tail(min(length, limit + self._piece + 2 * reach))
        repeats = self._repeats(tail, limit + 1, 1, reach)
        if repeats <= limit:
            return limit + 1 - repeats
        return self._third_copy - self._repeats(tail, self._third_copy, 2, reach)

    def _repeats(self, text: str, enough: int, copies: int, reach: int) -> int:
        """How many characters at the end of `text` it has already written `copies` times."""
        if not self._masks_numbers:
            return _repeated_end(text, enough, self._piece, copies, reach)
        masked = _NUMBER.sub("0", text)
        return _unmasked_length(text, _repeated_end(masked, enough, self._piece, copies, reach))


def _repeated_end(text: str, enough: int, piece: int, copies: int, reach: int) -> int:
    """Walk back from the end over pieces that have earlier copies, and return how far that went.

    The walk ends at the first piece that lacks them, or once it has gone far `enough`.
    """
    end = len(text)
    while len(text) - end < enough and end > piece:
        start = found = end - piece
        wanted = text[start:end]
        step = end
        for _ in range(copies):
            found = text.rfind(wanted, max(0, found - reach), found + piece - 1)
            if found < 0:
                return len(text) - end
            # A copy that goes on matching saves the searches for the pieces before this one.
            step = min(step, match_length(text, end, start - found))
        end -= step
    return len(text) - end


def _unmasked_length(text: str, masked_length: int) -> int:
    """The length of the end of `text` that masking shortens to `masked_length`."""
    length = masked_length
    if length > 0:
        for number in _NUMBER.finditer(text[::-1]):
            if number.start() >= length:
                break
            length += number.end() - number.start() - 1
    return length
