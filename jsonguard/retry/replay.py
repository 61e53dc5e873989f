"""Keeps a view from repeating itself when a later attempt goes over the same ground."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from ..grammar.values import same
from ..result import ToolCall
from ..views.event import Event

_START_AFRESH = Event("reset", (), None)
_ABOUT_THE_VALUE = ("text", "done", "reset")


class Deduplicator:
    """For `items()`, which cannot take back what it has yielded.

    Each attempt's view starts from the beginning of the answer. What it gives is passed on only
    once it has caught up with what was yielded before, and only if the two agree.
    """

    def __init__(self) -> None:
        self.has_diverged = False
        self._outputs: list[Any] = []  # of this attempt, including those that were not passed on
        self._ahead: deque[Any] = deque()  # the units yielded that this attempt has yet to reach

    def start(self, is_afresh: bool) -> list[Any]:
        """Begin another attempt, and return what to yield for that."""
        self._ahead = deque([*self._all_units(self._outputs), *self._ahead])
        self._outputs = []
        return []

    def new_in(self, outputs: list[Any], *, is_kept_text: bool = False) -> list[Any]:
        """The outputs to yield. Those of the kept text are known to be what was yielded for it."""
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
            if not is_kept_text and not all(map(same, earlier, units)):
                return self._diverge()
            if repeated == 0:
                new.append(output)
            elif repeated < len(units):
                new.append(self._without_start(output, repeated))
        return new

    def finish(self) -> list[Any]:
        """The answer is whole. Return what to yield if it is shorter than what was yielded."""
        return self._diverge() if self._ahead else []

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


class TextDeduplicator(Deduplicator):
    """For `text()`."""

    def _units(self, output: str) -> Iterable[str]:
        return output


class CallDeduplicator(Deduplicator):
    """For `calls()`. A call that is made again has a new id, and must still not run twice."""

    def _units(self, output: ToolCall) -> Iterable[Any]:
        return [[output.name, output.result.data]]


class EventDeduplicator(Deduplicator):
    """For `events()`, which can take anything back with a `reset`."""

    def start(self, is_afresh: bool) -> list[Any]:
        """Begin another attempt, with a `reset` if it keeps nothing."""
        super().start(is_afresh)
        return self._diverge() if is_afresh else []

    def new_in(self, outputs: list[Any], *, is_kept_text: bool = False) -> list[Any]:
        """The events to yield. Prose and reasoning are each attempt's own, unless they are kept."""
        if is_kept_text:
            outputs = [event for event in outputs if event.kind in _ABOUT_THE_VALUE]
        return super().new_in(outputs, is_kept_text=is_kept_text)

    def _units(self, output: Event) -> Iterable[Any]:
        if output.kind == "text":
            return [(output.path, character) for character in output.value]
        return [[output.kind, output.path, output.value]] * (output.kind in _ABOUT_THE_VALUE)

    def _without_start(self, output: Event, units: int) -> Event:
        return Event(output.kind, output.path, output.value[units:])

    def _diverge(self) -> list[Any]:
        self._ahead.clear()
        return [_START_AFRESH, *(one for one in self._outputs if one.kind in _ABOUT_THE_VALUE)]
