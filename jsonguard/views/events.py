"""The view of each change to the live value."""

from typing import Any, final

from ..grammar.changes import DONE, RESET, TEXT
from ..grammar.values import same
from ..monitors.changes import ViewRequest
from ..result import Result, Status
from ..turn.turn import Turn
from .base import View
from .event import Event


@final
class Events(View):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn, ViewRequest(None))
        self._root_is_done = False

    def after_chunk(self) -> list[Any]:
        events = []
        for change in self._live.take_changes():
            kind: Any = change.kind
            if kind == TEXT or kind == DONE or kind == RESET:
                events.append(Event(kind, change.path, change.value))
            if len(change.path) == 0:
                self._root_is_done = kind == DONE
        return events

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        events = self.after_chunk()
        if result.status is Status.REJECTED:
            return events
        accepted = self._live.accepted_value()
        if not same(self._live.shown_value(), accepted):
            events.append(Event("reset", (), accepted))  # coerced, salvaged or another value
        elif result.ok and not self._root_is_done and not self._live.is_call_list():
            events.append(Event("done", (), result.data))  # the judge supplied the last brace
        return events
