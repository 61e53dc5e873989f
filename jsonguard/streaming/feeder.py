"""The part of a stream that runs for every chunk, kept apart so that it can be compiled."""

from collections.abc import Iterator
from typing import Any, Final, final

from ..turn.turn import Turn
from ..views.base import View

EXHAUSTED: Final[Any] = object()

# Compiled code hears no Ctrl-C, so it goes back to Python after this many chunks.
_MOST_CHUNKS_AT_ONCE: Final = 64


@final
class Feeder:
    """Gives a turn its chunks, and collects what a view has to yield for them."""

    def __init__(self, turn: Turn) -> None:
        self.has_begun = False
        self.is_done = False  # the source has ended or failed, or the turn has stopped
        self.source_error: Exception | None = None
        self._turn = turn

    def read(self, chunks: Iterator[Any], view: View | None) -> list[Any]:
        """Take chunks from a sync source until there is something to yield."""
        for _ in range(_MOST_CHUNKS_AT_ONCE):
            try:
                chunk = next(chunks, EXHAUSTED)
            except Exception as error:
                self.source_error = error
                chunk = EXHAUSTED
            found = self.take(chunk, view)
            if len(found) > 0 or self.is_done:
                return found
        return []

    def take(self, chunk: object, view: View | None) -> list[Any]:
        """Give the turn one chunk, and return what the view has to yield for it."""
        if chunk is EXHAUSTED:
            self.is_done = True
            return []
        turn = self._turn
        self.has_begun = True
        try:
            turn.feed(chunk)
            found = [] if view is None else view.after_chunk()
        except RecursionError:
            turn.refuse("the nesting is too deep for Python's stack")
            found = []
        self.is_done = turn.is_stopped()
        return found
