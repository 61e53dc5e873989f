"""The view of each change to the live value."""

from typing import Any, final

from ..grammar.changes import DONE, RESET, TEXT, Change
from ..grammar.repairs import Path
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
        self._has_given_text = False  # of the string that is open
        # Under a key that comes twice, text adds up to more than the value, so its `done` is news.
        self._strings: set[Path] = set()

    def after_chunk(self) -> list[Any]:
        events = []
        for change in self._live.take_changes():
            kind: Any = change.kind
            if kind == DONE:
                events.append(Event(kind, change.path, change.value, self._is_repeat(change)))
            elif kind == TEXT or kind == RESET:
                events.append(Event(kind, change.path, change.value))
            if kind == TEXT or kind == DONE:
                self._has_given_text = kind == TEXT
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

    def _is_repeat(self, done: Change) -> bool:
        value = done.value
        if isinstance(value, (dict, list)):
            return len(value) > 0
        if not self._has_given_text or done.path in self._strings:
            return False
        self._strings.add(done.path)
        return True
