"""What a stream needs from any view."""

from typing import Any

from ..monitors.changes import ViewRequest
from ..result import Result
from ..turn.turn import Turn
from .live import LiveValue


class View:
    """A view only reads the turn. What it needs for that, it asks for before the first chunk."""

    def __init__(self, turn: Turn, request: ViewRequest | None = None) -> None:
        if request is not None:
            turn.subscribe(request)
        self._live = LiveValue(turn)
        # Set after the verdict by a view that has yielded something which the verdict lacks.
        self.is_contradicted = False

    def after_chunk(self) -> list[Any]:
        """What to yield for the chunk that the turn has just taken."""
        raise NotImplementedError

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        """What to yield last, so that the view ends up agreeing with the result."""
        return self.after_chunk()
