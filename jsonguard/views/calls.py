"""The view of the tool calls that are fit to run."""

from typing import Any, final

from ..grammar.values import same
from ..result import Result, ToolCall
from ..turn.call_list import repeats_in_a_loop
from ..turn.tool_calls import PendingCall
from ..turn.turn import Turn
from ..verdict.left_arguments import keys_in_text
from .live import View


@final
class Calls(View):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._turn = turn
        self._finished = FinishedCalls(turn)

    def after_chunk(self) -> list[Any]:
        return [call for _, call in self._finished.take(self._turn.take_touched_calls())]

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        rest = self._finished.take_rest(result)
        self.is_contradicted = self._finished.is_contradicted
        return [call for _, call in rest]


@final
class FinishedCalls:
    """A call is finished once it is closed and another has begun: the last one may yet be cut.

    One that repeats an earlier call may be the start of a loop, so it is held back until a new call
    has finished or the verdict is in.
    """

    def __init__(self, turn: Turn) -> None:
        self.is_contradicted = False  # a call that was handed out has not stood
        self._turn = turn
        self._seen: list[PendingCall] = []  # the turn's calls, when we last looked
        self._settled: set[PendingCall] = set()
        self._ids: set[str] = set()
        self._signatures: set[tuple[str, str]] = set()
        self._held: list[tuple[int, ToolCall]] = []
        self._handed_out: dict[int, ToolCall] = {}
        self._waits_for_verdict = False

    def take(self, touched: list[int]) -> list[tuple[int, ToolCall]]:
        """Each call that has just become fit to run, with its index."""
        calls, seen = self._turn.calls, self._seen
        while seen and (len(seen) > len(calls) or seen[-1] is not calls[len(seen) - 1]):
            seen.pop()  # the provider took it back
            self._waits_for_verdict = self._waits_for_verdict or len(self._settled) > 0
        last = len(calls) - 1
        # A call may have become finished by its own text, or by no longer being the last.
        due = {*touched, *range(max(len(seen) - 1, 0), last)} - {last}
        for call in calls[len(seen) :]:
            self._note(call)
        finished: list[tuple[int, ToolCall]] = []
        for number in sorted(due):
            if not self._waits_for_verdict and calls[number] not in self._settled:
                finished += self._settle(number)
        self._handed_out.update(finished)
        return finished

    def take_rest(self, result: Result[Any]) -> list[tuple[int, ToolCall]]:
        """The calls that only the verdict has shown to be fit to run.

        If one that was handed out has not stood there are none, since they may do its work again.
        """
        final = dict(enumerate(result.tool_calls))
        for number, call in self._handed_out.items():
            if not _has_stood(call, final.pop(number, None)):
                self.is_contradicted = True
                return []
        return [(number, call) for number, call in final.items() if call.result.ok]

    def _note(self, call: PendingCall) -> None:
        """The end of the turn drops copies and opens bundles, which moves the calls after them."""
        self._seen.append(call)
        if call.is_bundle() or call.id in self._ids:
            self._waits_for_verdict = True
        if call.id:
            self._ids.add(call.id)

    def _settle(self, number: int) -> list[tuple[int, ToolCall]]:
        calls = self._turn.calls
        call = calls[number].settle()
        if call is None:
            return []
        if not self._settled and keys_in_text(self._turn.text.text()):
            self._waits_for_verdict = True  # which says whether any call lacks those arguments
            return []
        self._settled.add(calls[number])
        if call.result.ok:
            self._held.append((number, call))
        signature = calls[number].signature()
        if signature in self._signatures:
            return []
        self._signatures.add(signature)
        held, self._held = self._held, []
        return [one for one in held if not repeats_in_a_loop(calls, one[0], self._turn.config)]


def _has_stood(early: ToolCall, final: ToolCall | None) -> bool:
    if final is None or not final.result.ok or (final.id, final.name) != (early.id, early.name):
        return False
    return same(final.result.data, early.result.data)
