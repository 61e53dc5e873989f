"""The view of the tool calls that are fit to run."""

from typing import Any, final

from ..result import Result, ToolCall
from ..turn.turn import Turn
from .base import View


@final
class Calls(View):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._turn = turn
        self._finished = FinishedCalls(turn)

    def after_chunk(self) -> list[Any]:
        return [call for _, call in self._finished.take(self._turn.take_touched_calls())]

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        return [call for _, call in self._finished.take_rest(result)]


@final
class FinishedCalls:
    """A call is finished once it is closed and another has begun: the last one may yet be cut."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._settled: set[int] = set()
        self._count = 0

    def take(self, touched: list[int]) -> list[tuple[int, ToolCall]]:
        """Each call that has just become fit to run, with its index."""
        calls = self._turn.calls
        last = len(calls) - 1
        if len(calls) < self._count:  # the provider took calls back
            self._settled = {number for number in self._settled if number <= last}
        # A call may have become finished by its own text, or by no longer being the last.
        due = {*touched, *range(max(self._count - 1, 0), last)}
        self._count = len(calls)
        finished = []
        for number in sorted(due - self._settled - {last}):
            call = calls[number].settle()
            if call is not None:
                self._settled.add(number)
                finished += [(number, call)] if call.result.ok else []
        return finished

    def take_rest(self, result: Result[Any]) -> list[tuple[int, ToolCall]]:
        """The calls that only the verdict has shown to be fit to run."""
        calls = enumerate(result.tool_calls)
        return [(n, call) for n, call in calls if n not in self._settled and call.result.ok]
