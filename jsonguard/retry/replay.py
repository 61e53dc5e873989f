"""Keeps a view from repeating itself when a later attempt goes over the same ground.

Each attempt has a view of its own, which starts from the beginning of the answer.
"""

from collections import deque
from collections.abc import Iterable
from typing import Any

from ..grammar.values import same
from ..result import ToolCall
from ..views.event import Event
from .reply_filter import ReplyFilter

_START_AFRESH = Event("reset", (), None)
_ABOUT_THE_VALUE = ("text", "done", "reset")


class Replay:
    """For the views that show the whole value each time, and so have nothing to take back."""

    def __init__(self) -> None:
        self.has_diverged = False  # the last attempt contradicts what was yielded
        self.shown = 0  # how much of the answer's text has been shown for good
        self._filter: ReplyFilter | None = None
        self._attempts = 0

    def follow(self, reply_filter: ReplyFilter | None) -> None:
        """Another attempt starts. With `resume`, its reply passes through this filter."""
        self._filter = reply_filter
        self._attempts += 1
        self.shown = min(self.shown, self._kept_length())

    def begin(self, outputs: list[Any]) -> list[Any]:
        """What to yield as the attempt starts. `outputs` are its view's for the kept text."""
        return outputs

    def new_in(self, outputs: list[Any]) -> list[Any]:
        """What to yield of the view's outputs for the reply. One that is not joined is hidden."""
        is_hidden = self._filter is not None and self._filter.has_failed
        return [] if is_hidden or not outputs else self._unseen(outputs)

    def finish(self, outputs: list[Any], is_whole: bool) -> list[Any]:
        """What to yield of the view's outputs for the last verdict."""
        return self.new_in(outputs)

    def _unseen(self, outputs: list[Any]) -> list[Any]:
        return outputs

    def _kept_length(self) -> int:
        seam = None if self._filter is None else self._filter.seam
        return 0 if seam is None else len(seam.kept)


class ItemReplay(Replay):
    """For `items()`, which cannot take back what it has yielded.

    An attempt's outputs are passed on only once it has caught up with what was yielded before,
    and only if the two agree.
    """

    def __init__(self) -> None:
        super().__init__()
        self._outputs: list[Any] = []  # of this attempt, including those that were not passed on
        self._ahead: deque[Any] = deque()  # the units yielded that this attempt has yet to reach

    def begin(self, outputs: list[Any]) -> list[Any]:
        """The outputs for the kept text are known to be what was yielded for it."""
        self._ahead = deque([*self._all_units(self._outputs), *self._ahead])
        self._outputs = []
        return self._after_catching_up(outputs, must_agree=False)

    def finish(self, outputs: list[Any], is_whole: bool) -> list[Any]:
        """A whole answer that is shorter than what was yielded contradicts it too."""
        found = self.new_in(outputs)
        return found + self._diverge() if is_whole and self._ahead else found

    def _unseen(self, outputs: list[Any]) -> list[Any]:
        self.shown = 0 if self._filter is None else self._filter.length
        return self._after_catching_up(outputs, must_agree=True)

    def _after_catching_up(self, outputs: list[Any], *, must_agree: bool) -> list[Any]:
        if self.has_diverged:
            return []
        self._outputs += outputs
        if not self._ahead:
            return outputs
        new = []
        for output in outputs:
            units = list(self._units(output))
            repeated = min(len(units), len(self._ahead))
            earlier = [self._ahead.popleft() for _ in range(repeated)]
            if must_agree and not all(map(same, earlier, units)):
                return self._diverge()
            if repeated == 0:
                new.append(output)
            elif repeated < len(units):
                new.append(self._without_start(output, repeated))
        return new

    def _all_units(self, outputs: list[Any]) -> list[Any]:
        return [unit for output in outputs for unit in self._units(output)]

    def _units(self, output: Any) -> Iterable[Any]:
        """The parts of an output that do not depend on the chunking."""
        return [output]

    def _without_start(self, output: Any, units: int) -> Any:
        return output[units:]

    def _diverge(self) -> list[Any]:
        self.has_diverged = True
        return []


class TextReplay(ItemReplay):
    """For `text()`."""

    def _units(self, output: str) -> Iterable[str]:
        return output


class CallReplay(ItemReplay):
    """For `calls()`. A call that is made again has a new id, and must still not run twice."""

    def _units(self, output: ToolCall) -> Iterable[Any]:
        return [[output.name, output.result.data]]


class EventReplay(ItemReplay):
    """For `events()`, which can take anything back with a `reset`."""

    def begin(self, outputs: list[Any]) -> list[Any]:
        """Prose and reasoning are each attempt's own, unless they are in the kept text."""
        found = super().begin([event for event in outputs if event.kind in _ABOUT_THE_VALUE])
        return self._diverge() if self._attempts > 1 and self._kept_length() == 0 else found

    def _units(self, output: Event) -> Iterable[Any]:
        if output.kind == "text":
            return [(output.path, character) for character in output.value]
        return [[output.kind, output.path, output.value]] * (output.kind in _ABOUT_THE_VALUE)

    def _without_start(self, output: Event, units: int) -> Event:
        return Event(output.kind, output.path, output.value[units:])

    def _diverge(self) -> list[Any]:
        self._ahead.clear()
        return [_START_AFRESH, *(one for one in self._outputs if one.kind in _ABOUT_THE_VALUE)]


REPLAYS: dict[str, type[Replay]] = {
    "values": Replay,
    "partials": Replay,
    "items": ItemReplay,
    "text": TextReplay,
    "calls": CallReplay,
    "events": EventReplay,
}
