"""What each stretch of a text is, and what was noticed in the markup of its calls."""

from __future__ import annotations

from bisect import bisect_right
from typing import Final, final

from ..grammar.repairs import RepairKind

PROSE: Final = "prose"
FENCED: Final = "fenced"  # a code fence that holds no answer
DATA: Final = "data"  # a JSON value in a sentence, or in a reply that is not meant to hold one
VALUE: Final = "value"  # a JSON value that may be the answer
REASONING: Final = "reasoning"
CALL: Final = "call"  # tool calls that are written as text, with all their markup
MARKUP: Final = "markup"  # a special token, a tag around reasoning, or the fence around an answer

# What the model says to its reader, apart from the answer.
WORDS: Final = frozenset([PROSE, FENCED, DATA])


@final
class Segment:
    def __init__(self, kind: str, start: int, end: int) -> None:
        self.kind: Final = kind
        self.start: Final = start
        self.end: Final = end


@final
class Segments:
    """A row of marks, each of which gives the kind of the text from there to the next one."""

    def __init__(self) -> None:
        self.kind = PROSE  # of the newest mark
        self._starts = [0]
        self._kinds = [PROSE]

    def mark(self, kind: str, offset: int) -> None:
        """The text from `offset` on is of this kind, whatever it was taken for."""
        starts, kinds = self._starts, self._kinds
        while len(starts) > 0 and starts[-1] >= offset:
            starts.pop()
            kinds.pop()
        starts.append(offset)
        kinds.append(kind)
        self.kind = kind

    def change(self, kind: str, start: int, end: int) -> None:
        """Give another kind to the marks from `start` to `end`, which are among the newest."""
        index = len(self._starts) - 1
        while index >= 0 and self._starts[index] >= start:
            if self._starts[index] < end:
                self._kinds[index] = kind
            index -= 1
        self.kind = self._kinds[-1]

    def between(self, start: int, end: int) -> list[Segment]:
        """The segments that cover this part of the text. No two neighbours are of one kind."""
        starts, kinds = self._starts, self._kinds
        segments: list[Segment] = []
        index = bisect_right(starts, start) - 1
        while start < end:
            kind = kinds[index]
            while index < len(starts) and kinds[index] == kind and starts[index] < end:
                index += 1
            stop = min(starts[index], end) if index < len(starts) else end
            segments.append(Segment(kind, start, stop))
            start = stop
        return segments


# The one fault of a call's markup that the grammar can say more about.
NOT_JSON: Final = "the arguments are not JSON"


@final
class Markup:
    """What was noticed in the text of one written call, or in all the markup that gave no call.

    The reasons that it holds quote none of the model's text.
    """

    def __init__(self, start: int) -> None:
        self.start: Final = start
        self.end: int | None = None  # None until the reader has come to the end of the call
        self.is_cut = False
        self.fault = ""  # why it cannot be read
        self.doubt = ""  # why it must not run, although it may be readable
        self.guesses: list[RepairKind] = []
