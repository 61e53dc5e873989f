"""The two simplest views: the live value itself, and the characters of one string."""

from typing import Any, final

from ..grammar.changes import DONE, OPENED, RESET, TEXT
from ..grammar.repairs import Path
from ..grammar.source import Transcript
from ..grammar.values import same
from ..monitors.changes import ViewRequest
from ..result import Result, Status
from ..turn.turn import Turn
from .live import View


@final
class Values(View):
    """Yields the live value, and ends on the one that the verdict holds."""

    def after_chunk(self) -> list[Any]:
        return [self._live.shown_value()] if self._live.has_changed() else []

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        values = self.after_chunk()
        is_partial = result.status is Status.PARTIAL
        last = self._live.accepted_value() if is_partial else self._live.value()
        return values if same(self._live.shown_value(), last) else [last]


@final
class Text(View):
    """What it yields before the verdict must be the start of the answer's string."""

    def __init__(self, turn: Turn, steps: tuple[str, ...]) -> None:
        request = ViewRequest(steps)
        super().__init__(turn, request)
        self._subscription = request.subscription
        self._must_filter = turn.config.stops_early  # `fail_fast` subscribes to every path
        self._gives_all_values = turn.config.multiple == "all"
        self._yielded = Transcript()
        self._is_open = False
        self._is_waiting = False  # the text is in doubt, so the rest is left to the verdict

    def after_chunk(self) -> list[Any]:
        new_text = self._take_text()
        if len(new_text) == 0:
            return []
        self._yielded.append(new_text)
        return [new_text]

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        if result.status is Status.REJECTED:
            return self.after_chunk()
        accepted = self._live.accepted_value()
        values = accepted if self._gives_all_values else [accepted]
        found = [one for value in values for _, one in self._subscription.find(value)]
        whole = "".join([one for one in found if isinstance(one, str)])
        yielded = self._yielded.text()
        self.is_contradicted = not whole.startswith(yielded)
        return [] if self.is_contradicted or whole == yielded else [whole[len(yielded) :]]

    def _take_text(self) -> str:
        new_text = ""
        for change in self._live.take_changes():
            value = change.value
            if self._is_waiting:
                break
            if change.kind == RESET:
                has_text = self._yielded.length > 0 or len(new_text) > 0
                self._is_waiting = has_text and self._casts_doubt(change.path, value)
            elif not isinstance(value, str):
                continue
            elif self._must_filter and not self._subscription.matches(change.path):
                continue
            elif change.kind == TEXT:
                new_text += value
            elif change.kind == OPENED:
                self._is_open = True
            elif change.kind == DONE:
                if not self._is_open:
                    new_text += value  # a string without quotes is done without having been open
                self._is_open = False
        return new_text

    def _casts_doubt(self, path: Path, value: Any) -> bool:
        """Whether a reset replaces the string, or the whole answer with a later one."""
        if value is None:
            return not self._gives_all_values
        return self._subscription.matches(path)
