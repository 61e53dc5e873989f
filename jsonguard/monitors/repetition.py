"""Detects a text that has begun to repeat itself."""

import re
from typing import Final, final

from ..ending import Ending
from ..grammar.repairs import Path
from ..grammar.source import Transcript
from ..grammar.tree import Position
from ..schema.base import Schema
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


_SHORT_UNIT: Final = 512
_SAMPLE: Final = 128
# Three equal items can be honest, so a long unit must be this far into its fourth copy.
_INTO_FOURTH_COPY: Final = 64


@final
class RepeatedUnit(Detector):
    """A stretch of at least `length` characters that is made of one unit.

    Inside one passage it knows only short units, since `RepeatedText` has its own limit for the
    rest. The items of an array may repeat for as long as the schema's `maxItems` has room for them.
    """

    def __init__(self, transcript: Transcript, length: int, schema: Schema | None) -> None:
        super().__init__(transcript, length)
        self._length = length
        self._schema = schema
        self._short_unit = min(_SHORT_UNIT, length // 2)
        # Whatever its unit, a runaway has at least this many characters after the first copy.
        self._least_match = length - max(self._short_unit, length // 3)
        self._reach = Reach(NEAR)
        self._excused_item: Path | None = None

    def look(self, position: Position) -> Stop | None:
        """Search for ever longer samples of the text's end. The first one clears most texts."""
        end = self.transcript.length
        passage_start = position.passage_start
        if passage_start is not None and end - passage_start >= self._length:
            longest = self._short_unit
        else:
            longest = self._reach.at(end)
        for size in (min(_SAMPLE, self._least_match // 2 + 1), self._least_match * 3 // 4 + 1):
            tail = self.transcript.tail(longest + size)
            if tail.find(tail[-size:]) == len(tail) - size:
                self.wait(self._least_match - size)
                return None
        unit = self._unit(longest)
        if unit == 0:
            # Steps of this size still trip within twice `max_repeat`.
            self.wait(self._length // 14)
            return None
        if self._is_excused(position.item_around(end - max(2 * unit, self._length // 2))):
            self.wait(self._needed(unit))
            return None
        # The unit's first copy is still part of the answer.
        answer_end = end - match_length(self.transcript.text(), end, unit)
        return Stop(Ending.REPETITION, answer_end=answer_end)

    def _needed(self, unit: int) -> int:
        """The length at which a stretch of this unit is a runaway."""
        if unit <= self._short_unit:
            return self._length
        return max(self._length, 3 * unit + _INTO_FOURTH_COPY)

    def _unit(self, longest: int) -> int:
        """The length of the unit of the runaway that the text ends in, or 0."""
        tail = self.transcript.tail(self._needed(longest))
        # `rfind` can take quadratic time on repetitive text, and `find` cannot.
        backwards = tail[::-1]
        size = self._least_match
        while True:
            unit = backwards.find(backwards[:size], 1, longest + size)
            if unit < 0:
                return 0
            matched = match_length(tail, len(tail), unit)
            if unit + matched >= self._needed(unit):
                return unit
            # That was a repeat inside the unit, if there is one. A longer unit must match more.
            size = max(matched + 1, 2 * unit)

    def _is_excused(self, item: Path | None) -> bool:
        """Whether the repeats are new items of an array that has not yet reached its `maxItems`."""
        if item is None or self._schema is None or item == self._excused_item:
            return False
        self._excused_item = item
        index = item[-1]
        assert isinstance(index, int)
        branches = self._schema.layout.at(item[:-1]).branches
        bounds = [branch.max_items for branch in branches if "array" in branch.types]
        return any(index < bound < float("inf") for bound in bounds)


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
