"""Detects one unit written over and over, exactly and with nothing in between."""

from typing import Final, final

from ..ending import Ending
from ..grammar.repairs import Path
from ..grammar.source import Transcript
from ..grammar.tree import Position
from ..schema.base import Schema
from .detector import NEAR, Detector, Reach, match_length
from .stop import Stop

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
