"""Detects a text that has begun to repeat itself.

Indentation counts towards no limit, so an answer is no likelier to be stopped for being laid out.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from ..ending import Ending
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import Path
from ..grammar.source import Transcript
from ..grammar.tree import Position
from .stop import Stop

if TYPE_CHECKING:
    from ..schema.base import Schema

# An ordinary look searches this far back for an earlier copy of the text's end.
NEAR: Final = 4096
# A line break and the indentation after it, as they are written outside a string and inside one.
_INDENTATION: Final = LazyPattern(r"(?:\r?\n|\\n)(?:[ \t]|\\t)++(?!\s|\\[nr]|\Z)")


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


def _without_indentation(transcript: Transcript, length: int) -> int:
    """How many of the text's last `length` characters are not indentation."""
    return len(_INDENTATION.sub("", transcript.tail(length)))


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
        missing = self._missing_but_for_indentation(unit)
        if missing > 0:
            self.wait(max(missing, self._length // 14))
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

    def _missing_but_for_indentation(self, unit: int) -> int:
        """How much longer a stretch must be, which is long enough only with its indentation."""
        known = self._needed(unit)
        wanted = self._length * known // max(1, _without_indentation(self.transcript, known))
        if wanted <= known:
            return 0
        tail = self.transcript.tail(wanted)
        return wanted - unit - match_length(tail, len(tail), unit)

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
_NUMBER: Final = LazyPattern(r"[0-9]+")
# A number that heads a line or a sentence, as in "41. ", "(41) " or "**Step 41:**".
_STEP_NUMBER: Final = LazyPattern(
    r"(?:\n|\\n|[.!?:][ *]|[。！？：])(?:[\s#*_>(（\[-]|\\t){0,40}+(?:[^\W\d]{1,12}+ ?#?)?"
    r"(\d{1,6}+)(?= ?[^\W\d]{0,2}+\**+(?:[.:](?!\d)|[)\]、．：）]| [-–—] | ?-?\Z))"
)
# Letters or numerals that do the same for a line, as in "ab. " or "xli) ".
_STEP_LETTERS: Final = LazyPattern(
    r"(?:\n|\\n)[ *(（第]*+([ivxlc]{4,9}|[IVXLC]{4,9}|[a-zA-Z]{1,3}"
    r"|[一二三四五六七八九十百零]{1,6})(?=[.)][ *]|.?[、：）]|[.)]?\Z)"
)
_BEFORE_LABEL: Final = 32  # the characters before a step's label that show it to be one
# A stretch this many times as long as the limit is a runaway, however much of it is indentation.
_DEEPEST_INDENTATION: Final = 16


@final
class RepeatedText(Detector):
    """More than `limit` characters of a passage that only repeat its earlier text.

    A passage is one string, one block of reasoning, or the prose between two values. Large models
    seldom loop on one exact unit: they go round a few sentences in changing order. So the question
    is whether each piece at the end of the passage stands somewhere earlier in that same passage.

    A model that numbers its steps goes on counting while it loops, so those labels are masked.
    With `masks_all_numbers`, any number counts as a repeat of any other.
    """

    def __init__(self, transcript: Transcript, limit: int, masks_all_numbers: bool) -> None:
        super().__init__(transcript, limit + 1)
        self._limit = limit
        self._masks_all_numbers = masks_all_numbers
        self._piece = min(limit, _MASKED_PIECE if masks_all_numbers else _PIECE)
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
        if missing <= 0:
            passage = self.transcript.tail(min(length, _DEEPEST_INDENTATION * self._limit + reach))
            repeats = self._repeats(passage, len(passage), 1, reach)
            missing = self._limit + 1 - _without_indentation(self.transcript, repeats)
            if missing <= 0 or repeats > (_DEEPEST_INDENTATION - 1) * self._limit:
                repeats = self._repeats(self.transcript.tail(length), length, 1, reach)
                return Stop(Ending.REPETITION, answer_end=self.transcript.length - repeats)
        self.wait(max(missing, self._piece // 4))
        return None

    def _missing(self, length: int, reach: int) -> int:
        """How many more characters the passage needs before it can be a runaway."""
        limit = self._limit
        # The last piece alone clears most texts, and less of the text is needed to search for it.
        if not self._may_repeat(self.transcript.tail(min(length, reach + self._piece))):
            return limit + 1
        tail = self.transcript.tail(min(length, limit + self._piece + 2 * reach))
        repeats = self._repeats(tail, limit + 1, 1, reach)
        if repeats <= limit:
            return limit + 1 - repeats
        return self._third_copy - self._repeats(tail, self._third_copy, 2, reach)

    def _may_repeat(self, text: str) -> bool:
        """False if the last piece is surely new. Its longest stretch with no label shows that."""
        end = text[-self._piece - _BEFORE_LABEL :]
        start, last = max(0, len(end) - self._piece), ""
        for label_start, label_end in [*self._labels(end, False), (len(end), len(end))]:
            last = max(last, end[start:label_start], key=len)
            start = max(start, label_end)
        return text.find(last) < text.rfind(last)

    def _labels(self, text: str, must_count: bool) -> list[tuple[int, int]]:
        """The spans to mask. With `must_count`, a step's number must be next to another's."""
        if self._masks_all_numbers:
            return [number.span() for number in _NUMBER.finditer(text)]
        steps = [(step.span(1), int(step[1])) for step in _STEP_NUMBER.finditer(text)]
        numbers = {number for _, number in steps}
        spans = [
            span for span, n in steps if not must_count or n - 1 in numbers or n + 1 in numbers
        ]
        return sorted([*spans, *[step.span(1) for step in _STEP_LETTERS.finditer(text)]])

    def _repeats(self, text: str, enough: int, copies: int, reach: int) -> int:
        """How many characters at the end of `text` it has already written `copies` times."""
        labels = self._labels(text, True)
        pieces, start = [], 0
        for label_start, label_end in labels:
            pieces.append(text[start:label_start])
            start = label_end
        pieces.append(text[start:])
        length = _repeated_end("0".join(pieces), enough, self._piece, copies, reach)
        for label_start, label_end in reversed(labels):
            if len(text) - label_end >= length:
                break
            length += label_end - label_start - 1
        return length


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


_CONTROL: Final = (
    r"\\[bfnrt]|\\u(?:00[0189][0-9a-f]|007f|00a[0d]|200[0-9a-f]|202[89a-f]|206[0-9a-f]|fe[0f]f)"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\xa0\xad\u2000-\u200f\u2028-\u202f\u2060-\u206f\ufe0f\ufeff]"
)
_CONTROL_RUN: Final = LazyPattern(
    rf"({_CONTROL})\1\1+(?:\\(?:u[0-9a-f]{{0,3}})?)?\Z", re.IGNORECASE
)
_CONTROL_SAMPLE: Final = 24


@final
class RepeatedControl(Detector):
    """One control or invisible character, `copies` times in a row in a string.

    No honest text needs nearly as many of these as of other characters. Those with a short escape
    get more room, above all line breaks and tabs. The check is cheap, so it is also made whenever
    another detector looks.
    """

    def __init__(self, transcript: Transcript, copies: int, longest_wait: int) -> None:
        super().__init__(transcript, longest_wait)
        self._copies = copies
        self._longest_wait = longest_wait

    def look(self, position: Position) -> Stop | None:
        """Once the text is seen to end in such a run, follow it to its limit."""
        sample = self.transcript.tail(_CONTROL_SAMPLE) if position.in_string else ""
        # Such a character takes 1, 2 or 6 places, so the comparison spares most texts the search.
        found = _CONTROL_RUN.search(sample) if sample and sample[-6:] == sample[-12:-6] else None
        if found is None:
            self.wait(self._longest_wait)
            return None
        unit = found[1]
        needed = self._copies * (8 if unit in ("\\n", "\\r", "\\t") else max(4, len(unit)))
        tail = self.transcript.tail(needed)
        missing = needed - len(unit) - match_length(tail, len(tail), len(unit))
        if missing > 0:
            self.wait(missing)
            return None
        text = self.transcript.text()
        start = len(text) - len(unit) - match_length(text, len(text), len(unit))
        return Stop(Ending.REPETITION, answer_end=text.find(unit, start))
