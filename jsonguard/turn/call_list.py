"""The tool calls of one turn, in the order in which they began."""

from typing import final

from ..config import Config
from ..ending import Ending
from ..monitors.changes import ViewRequest
from ..monitors.repeated_calls import RepeatedCalls
from ..monitors.stop import Stop
from ..providers.deltas import Call, End
from ..verdict.findings import CallFindings
from .tool_calls import PendingCall


@final
class CallList:
    def __init__(self, config: Config, live: bool) -> None:
        self.calls: list[PendingCall] = []
        self._config = config
        self._live = live
        self._numbers: dict[object, int] = {}  # each call's index, by its provider's key for it
        self._touched: list[int] = []
        self._repeats: RepeatedCalls | None = None

    def add(self, part: Call, request: ViewRequest | None) -> PendingCall | None:
        """Give a piece to its call. None means that a loop of calls stops before this new one."""
        number = self._numbers.setdefault(part.key, len(self.calls))
        if number == len(self.calls):
            if number > 0 and self._count_last_call():
                return None
            if request is not None and self._config.tools is not None:
                request = request.within_call(number)
            self.calls.append(PendingCall(self._config, self._live, request))
        call = self.calls[number]
        call.add(part)
        if not self._touched or self._touched[-1] != number:
            self._touched.append(number)
        return call

    def withdraw(self, keys: tuple[object, ...]) -> None:
        """Forget these calls, which are the latest ones."""
        for key in keys:
            del self.calls[self._numbers.pop(key, len(self.calls)) :]
        if not self.calls:
            self._repeats = None

    def take_touched(self) -> list[int]:
        """The index of each call that has been written to since this was last asked."""
        touched, self._touched = self._touched, []
        return [number for number in touched if number < len(self.calls)]

    def ends_in_a_loop(self) -> bool:
        """Whether enough calls are repeats to explain why the turn was cut."""
        return self._repeats is not None and self._repeats.is_runaway(False)

    def finish(self) -> Stop | None:
        """No more will come. Returns the first stop that a monitor gave for any call."""
        stop: Stop | None = None
        for call in self.calls:
            call.finish()
            stop = stop or call.stop()
        self._touched = list(range(len(self.calls)))
        return stop

    def findings(self, end: End, ends_in_call: bool) -> list[CallFindings]:
        """`ends_in_call` is false if the model wrote more text after its last call."""
        last = self.calls[-1] if self.calls and ends_in_call else None
        loop_start = len(self.calls)
        if end.ending is Ending.REPETITION and self._repeats is not None and self.ends_in_a_loop():
            loop_start = self._repeats.start
        return [
            call.findings(end, call is last, number >= loop_start)
            for number, call in enumerate(self.calls)
        ]

    def _count_last_call(self) -> bool:
        """Count the last call, now that another begins, and say whether to stop before that one."""
        self._repeats = self._repeats or RepeatedCalls(self._config.max_repeat)
        self._repeats.add(self.calls[-1].name, self.calls[-1].text())
        return self._live and self._repeats.is_runaway(True)
