"""The two simplest views: the live value itself, and the characters of one string."""

from typing import Any, final

from ..grammar.changes import DONE, OPENED, TEXT
from ..grammar.values import same
from ..monitors.changes import ViewRequest
from ..result import Result
from ..turn.turn import Turn
from .base import View


@final
class Values(View):
    def after_chunk(self) -> list[Any]:
        return [self._live.shown_value()] if self._live.has_changed() else []

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        values = self.after_chunk()
        final_value = self._live.value()
        return values if same(self._live.shown_value(), final_value) else [final_value]


@final
class Text(View):
    def __init__(self, turn: Turn, steps: tuple[str, ...]) -> None:
        request = ViewRequest(steps)
        super().__init__(turn, request)
        self._subscription = request.subscription
        self._must_filter = turn.config.stops_early  # `fail_fast` subscribes to every path
        self._is_open = False
        self._has_yielded = False

    def after_chunk(self) -> list[Any]:
        new_text = ""
        for change in self._live.take_changes():
            value = change.value
            if not isinstance(value, str):
                continue
            if self._must_filter and not self._subscription.matches(change.path):
                continue
            if change.kind == TEXT:
                new_text += value
            elif change.kind == OPENED:
                self._is_open = True
            elif change.kind == DONE:
                if not self._is_open:
                    new_text += value  # a string without quotes is done without having been open
                self._is_open = False
        if len(new_text) == 0:
            return []
        self._has_yielded = True
        return [new_text]

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        pieces = self.after_chunk()
        if result.ok and not (self._has_yielded and self._live.showed_the_answer()):
            # Only a repair to the whole value, or the final choice, brought the string to light.
            pieces += self._strings_in(result.data)
        elif result.ok and result.repairs:
            # The verdict may have read on from where the live value stopped.
            shown = "".join(self._strings_in(self._live.shown_value()))
            whole = "".join(self._strings_in(result.data))
            if len(whole) > len(shown) > 0 and whole.startswith(shown):
                pieces.append(whole[len(shown) :])
        return pieces

    def _strings_in(self, root: Any) -> list[str]:
        found = self._subscription.find(root)
        return [value for _, value in found if isinstance(value, str) and value]
