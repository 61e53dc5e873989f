"""Shows all the attempts through one view, which must not repeat itself.

An attempt with a turn of its own also has a view of its own, which starts from the beginning of
the answer. A replay stands between those views and the caller's loop.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from ..grammar.values import same
from ..result import Problem, Repair, Result, ToolCall
from ..turn.turn import Turn
from ..verdict.verdict import Verdict
from ..views.event import Event
from ..views.live import View
from .reply_filter import ReplyFilter

Placed = TypeVar("Placed", Problem, Repair)

_START_AFRESH = Event("reset", (), None)
_ABOUT_THE_VALUE = ("text", "done", "reset")


class CallsMade:
    """The calls that the caller's loop has been given, and so may have run. None is given twice.

    A later attempt's calls are new only once it has repeated all of these, or once the model has
    been told that they were run. Otherwise they may be the same calls in other words.
    """

    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self.is_contradicted = False
        self.awaited = 0  # how many calls the model was told are still to be made
        self._unrepeated: list[ToolCall] = []
        self._is_holding = False
        self._from_earlier_attempts = 0

    def begin_attempt(self) -> None:
        """The next calls are those of another attempt."""
        self._unrepeated, self._is_holding = self.calls.copy(), False
        self._from_earlier_attempts = len(self.calls)

    def admit(self, call: ToolCall) -> bool:
        """Whether to give the loop this call now, before the verdict."""
        if _take_equal(self._unrepeated, call) is not None:
            return False
        self._is_holding = self._is_holding or bool(self._unrepeated)
        if not self._is_holding:
            self.calls.append(call)
        return not self._is_holding

    def complete(self, verdict: Verdict) -> None:
        """Put the calls that were made first in the verdict, in the order of their outputs."""
        own, others = verdict.tool_calls, list(verdict.tool_calls)
        repeats = [_take_equal(others, call) for call in self.calls]
        may_lack = self._from_earlier_attempts if 0 < len(others) <= self.awaited else 0
        self.is_contradicted = None in repeats[may_lack:]
        if self.is_contradicted or not self.calls or verdict.config.tools is None:
            return
        calls = [repeat or call for repeat, call in zip(repeats, self.calls, strict=True)] + others
        number_of = {id(call): number for number, call in enumerate(calls)}

        def moved(one: Placed) -> Placed:
            if not one.path:
                return one
            return replace(one, path=(number_of[id(own[int(one.path[0])])], *one.path[1:]))

        verdict.tool_calls, verdict.value = tuple(calls), calls
        verdict.data = [call.result.data for call in calls]
        verdict.errors = [moved(error) for error in verdict.errors]
        verdict.other_repairs = tuple(moved(repair) for repair in verdict.other_repairs)

    def rest(self, result: Result[Any]) -> list[tuple[int, ToolCall]]:
        """The calls of the last verdict that the loop has yet to get, with their indexes."""
        if self.is_contradicted:
            return []
        given = self.calls.copy()
        calls = enumerate(result.tool_calls)
        return [(n, call) for n, call in calls if call.result.ok and not _take_equal(given, call)]


def _take_equal(calls: list[ToolCall], wanted: ToolCall) -> ToolCall | None:
    """Remove and return the same call, if it is in the list. One made again has a new id."""
    for number, call in enumerate(calls):
        is_same = call.name == wanted.name and same(call.result.data, wanted.result.data)
        if is_same and call.result.ok:
            return calls.pop(number)
    return None


class Replay:
    """For the views that show the whole value each time, and so have nothing to take back."""

    def __init__(self, make_view: Callable[[Turn], View]) -> None:
        self.view: View | None = None
        self.calls = CallsMade()
        self.shown = 0  # how much of the answer's text has been shown for good
        self._make_view = make_view
        self._filter: ReplyFilter | None = None
        self._pending: list[Any] = []
        self._turns = 0

    def watch(self, turn: Turn) -> None:
        """An attempt begins in a new turn, which has had no text yet."""
        self.view = self._make_view(turn)
        self.calls.begin_attempt()
        self._turns += 1

    def begin(self, reply_filter: ReplyFilter | None, is_new_turn: bool) -> None:
        """The turn has any kept text. With `resume`, the reply will pass through this filter."""
        assert self.view is not None
        self._filter = reply_filter
        kept = 0 if reply_filter is None else reply_filter.length
        self.shown = min(self.shown, kept)
        outputs = self.view.after_chunk()
        self._pending += self._start(outputs, kept > 0) if is_new_turn else self.new_in(outputs)

    def take_pending(self) -> list[Any]:
        """What is to be yielded before the reply's own outputs."""
        pending, self._pending = self._pending, []
        return pending

    def new_in(self, outputs: list[Any]) -> list[Any]:
        """What to yield of the view's outputs. A reply that is not joined is not shown."""
        return [] if not outputs or self._is_hidden() else self._unseen(outputs)

    def finish(self, result: Result[Any]) -> list[Any]:
        """What to yield for the last verdict."""
        if self.view is None or self._is_hidden():
            return self.take_pending()
        return self.take_pending() + self._end(self.view.after_verdict(result), result)

    def is_contradicted(self) -> bool:
        """After `finish`: whether the loop was given something that the verdict does not hold."""
        return self.view is not None and self.view.is_contradicted

    def _start(self, outputs: list[Any], has_kept_text: bool) -> list[Any]:
        return outputs

    def _unseen(self, outputs: list[Any]) -> list[Any]:
        return outputs

    def _end(self, outputs: list[Any], result: Result[Any]) -> list[Any]:
        return outputs

    def _is_hidden(self) -> bool:
        return self._filter is not None and self._filter.has_failed


class CallReplay(Replay):
    """For `calls()`."""

    def is_contradicted(self) -> bool:
        """Whether a call was made that the last attempt has neither repeated nor built on."""
        return self.calls.is_contradicted

    def _unseen(self, outputs: list[Any]) -> list[Any]:
        return [call for call in outputs if self.calls.admit(call)]

    def _end(self, outputs: list[Any], result: Result[Any]) -> list[Any]:
        return [call for _, call in self.calls.rest(result)]


class ItemReplay(Replay):
    """For `items()`, which cannot take back what it has yielded.

    A turn's outputs are passed on only once it has caught up with what was yielded before, and
    only if the two agree.
    """

    def __init__(self, make_view: Callable[[Turn], View]) -> None:
        super().__init__(make_view)
        self._has_diverged = False  # in this turn; a later one may agree again
        self._outputs: list[Any] = []  # of this turn, including those that were not passed on
        self._ahead: deque[Any] = deque()  # the units yielded that this turn has yet to reach

    def is_contradicted(self) -> bool:
        """Whether the last turn differs from what was yielded, or is shorter."""
        return self._has_diverged or bool(self._ahead) or super().is_contradicted()

    def _start(self, outputs: list[Any], has_kept_text: bool) -> list[Any]:
        units = [unit for output in self._outputs for unit in self._units(output)]
        self._ahead = deque([*units, *self._ahead])
        self._outputs, self._has_diverged = [], False
        return self._after_catching_up(outputs)

    def _unseen(self, outputs: list[Any]) -> list[Any]:
        self.shown = 0 if self._filter is None else self._filter.length
        return self._after_catching_up(outputs)

    def _end(self, outputs: list[Any], result: Result[Any]) -> list[Any]:
        return self._unseen(outputs)

    def _after_catching_up(self, outputs: list[Any]) -> list[Any]:
        new = []
        for output in outputs:
            if self._has_diverged:
                break
            units = list(self._units(output)) if self._ahead else []
            repeated = min(len(units), len(self._ahead))
            if not all(map(same, units, self._ahead)):
                self._has_diverged = True
                break
            for _ in range(repeated):
                self._ahead.popleft()
            self._outputs.append(output)
            if repeated == 0:
                new.append(output)
            elif repeated < len(units):
                new.append(self._without_start(output, repeated))
        return new

    def _units(self, output: Any) -> Iterable[Any]:
        """The parts of an output that do not depend on the chunking."""
        return [output]

    def _without_start(self, output: Any, units: int) -> Any:
        return output[units:]


class TextReplay(ItemReplay):
    """For `text()`."""

    def _units(self, output: str) -> Iterable[str]:
        return output


class EventReplay(ItemReplay):
    """For `events()`, which can take anything but a call back with a `reset`."""

    def is_contradicted(self) -> bool:
        """Whether a call was made that the last attempt has neither repeated nor built on."""
        return self.calls.is_contradicted

    def _start(self, outputs: list[Any], has_kept_text: bool) -> list[Any]:
        # The prose and the reasoning in the kept text have been given already.
        found = super()._start(_about_the_value(outputs), has_kept_text)
        return found if has_kept_text or self._turns == 1 else self._start_afresh()

    def _unseen(self, outputs: list[Any]) -> list[Any]:
        unmade = [one for one in outputs if one.kind != "call" or self.calls.admit(one.value)]
        return super()._unseen(unmade)

    def _end(self, outputs: list[Any], result: Result[Any]) -> list[Any]:
        found = self._unseen([event for event in outputs if event.kind != "call"])
        return found + self._start_afresh() if result.ok and self._ahead else found

    def _after_catching_up(self, outputs: list[Any]) -> list[Any]:
        before = len(self._outputs)
        found = super()._after_catching_up(outputs)
        if self._has_diverged:
            self._outputs[before:] = outputs
            return self._start_afresh()
        return found

    def _start_afresh(self) -> list[Any]:
        self._ahead.clear()
        self._has_diverged = False
        return [_START_AFRESH, *_about_the_value(self._outputs)]

    def _units(self, output: Event) -> Iterable[Any]:
        if output.kind == "text":
            return [(output.path, character) for character in output.value]
        return [[output.kind, output.path, output.value]] * (output.kind in _ABOUT_THE_VALUE)

    def _without_start(self, output: Event, units: int) -> Event:
        return Event(output.kind, output.path, output.value[units:])


class TurnEventReplay(EventReplay):
    """For `events(turn=True)`, which also gives calls."""

    def _end(self, outputs: list[Any], result: Result[Any]) -> list[Any]:
        calls = [Event("call", (number,), call) for number, call in self.calls.rest(result)]
        return super()._end(outputs, result) + calls


def _about_the_value(events: list[Any]) -> list[Any]:
    return [event for event in events if event.kind in _ABOUT_THE_VALUE]


REPLAYS: dict[str, type[Replay]] = {
    "values": Replay,
    "partials": Replay,
    "items": ItemReplay,
    "text": TextReplay,
    "calls": CallReplay,
    "events": EventReplay,
    "turn events": TurnEventReplay,
}
