"""The view of the tool calls that are fit to run."""

from typing import Any, final

from ..result import Result
from ..turn import Turn
from .base import View


@final
class Calls(View):
    """A call is finished once it is closed and another has begun: the last one may yet be cut."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._turn = turn
        self._settled: set[int] = set()
        self._count = 0

    def after_chunk(self) -> list[Any]:
        calls = self._turn.calls
        last = len(calls) - 1
        if len(calls) < self._count:  # the provider took calls back
            self._settled = {number for number in self._settled if number <= last}
        # A call may have become finished by its own text, or by no longer being the last.
        due = {*self._turn.take_touched_calls(), *range(max(self._count - 1, 0), last)}
        self._count = len(calls)
        finished = []
        for number in sorted(due - self._settled - {last}):
            call = calls[number].settle()
            if call is not None:
                self._settled.add(number)
                finished += [call] if call.result.ok else []
        return finished

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        calls = enumerate(result.tool_calls)
        return [call for number, call in calls if number not in self._settled and call.result.ok]
