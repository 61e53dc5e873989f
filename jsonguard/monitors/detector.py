"""What the detectors of runaways have in common."""

from typing import Final

from ..grammar.source import Transcript
from ..grammar.tree import Position
from .stop import Stop

# An ordinary look searches this far back for an earlier copy of the text's end.
NEAR: Final = 4096


class Detector:
    """Looks at the end of a text for one kind of runaway.

    Each look works out how much more text a runaway would need, and the next look comes only then.
    So the offsets of the looks depend on the text alone, and the tokens between them cost nothing.
    """

    def __init__(self, transcript: Transcript, first_look: int) -> None:
        self.transcript = transcript
        self.next_look = first_look

    def look(self, position: Position) -> Stop | None:
        """The runaway that the text ends in. If there is none, `next_look` moves on."""
        raise NotImplementedError

    def wait(self, chars: int) -> None:
        """Look again after this many more characters."""
        self.next_look = self.transcript.length + max(1, chars)


class Reach:
    """How far back to search, so that a unit of any length is found at a constant cost a character.

    A loop holds its unit three times, so no unit is longer than a third of the text. One search
    goes that far each time that the text has grown by half. The others stay near its end.
    """

    def __init__(self, near: int) -> None:
        self._near = near
        self._next_far_search = 0

    def at(self, length: int) -> int:
        """The longest unit to search for, now that the text has this length."""
        if length < self._next_far_search:
            return self._near
        self._next_far_search = length * 3 // 2
        return max(self._near, length // 3)


def match_length(text: str, end: int, distance: int) -> int:
    """How many characters before `end` equal those that stand `distance` earlier."""
    start = end
    step = 64
    is_growing = True
    while step > 0:
        earlier = start - distance - step
        if earlier >= 0 and text.startswith(text[start - step : start], earlier):
            start -= step
        else:
            is_growing = False
        step = step * 2 if is_growing else step // 2
    return end - start
