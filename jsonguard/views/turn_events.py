"""The view of a whole turn: its prose, reasoning and calls, among the changes to its value."""

from typing import Any, Final, final

from ..providers.deltas import UNKNOWN_END
from ..result import Result
from ..scan.call_formats.pieces import Kind, Piece
from ..scan.call_formats.reader import MessageReader
from ..turn.tool_calls import PendingCall
from ..turn.turn import Turn
from .base import View
from .calls import FinishedCalls
from .event import CallStart, Event
from .events import Events

# Stands in place of a call's index for the changes to an answer in the text.
_IN_TEXT: Final = -1


@final
class TurnEvents(View):
    """A chunk may hold a whole turn, so its events are put in the order that they were written."""

    def __init__(self, turn: Turn) -> None:
        self._changes = Events(turn)
        super().__init__(turn)
        self._turn = turn
        self._words = _Words(turn)
        self._finished = FinishedCalls(turn)
        self._started: list[PendingCall] = []
        self._reasoning = turn.reasoning
        self._reasoning_length = 0

    def after_chunk(self) -> list[Any]:
        self._forget_withdrawn_calls()
        waiting = self._changes_by_call()
        events = self._new_reasoning()
        pieces = self._words.take_pieces()
        if not any(piece.kind is Kind.ANSWER for piece in pieces):
            events += waiting.pop(_IN_TEXT, [])
        for number in [number for number in waiting if 0 <= number < len(self._started)]:
            events += waiting.pop(number)
        for piece in pieces:
            if piece.kind is Kind.PROSE or piece.kind is Kind.REASONING:
                events.append(Event(_WORDS[piece.kind], (), piece.text))
            elif piece.kind is Kind.ANSWER:
                events += waiting.pop(_IN_TEXT, [])
            elif piece.kind is Kind.NAME:
                events += self._start_next_call(waiting)
        while started := self._start_next_call(waiting):
            events += started
        return _joined(events + [event for rest in waiting.values() for event in rest])

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        events = self.after_chunk() + self._changes.after_verdict(result)
        return events + [Event("call", (n,), call) for n, call in self._finished.take_rest(result)]

    def _changes_by_call(self) -> dict[int, list[Event]]:
        """The changes to each call's arguments, and after them the call if it is finished."""
        grouped: dict[int, list[Event]] = {}
        is_list = self._live.is_call_list()
        for event in self._changes.after_chunk():
            number = 0 if self._turn.calls else _IN_TEXT
            if is_list:
                number = int(event.path[0]) if event.path else _IN_TEXT
            grouped.setdefault(number, []).append(event)
        if self._turn.result is None:
            for number, call in self._finished.take([n for n in grouped if n != _IN_TEXT]):
                grouped.setdefault(number, []).append(Event("call", (number,), call))
        return grouped

    def _new_reasoning(self) -> list[Event]:
        reasoning = self._turn.reasoning
        if reasoning is not self._reasoning:  # each reply to a resumed answer has its own
            self._reasoning, self._reasoning_length = reasoning, 0
        text = "" if reasoning is None else reasoning.since(self._reasoning_length)
        self._reasoning_length += len(text)
        return [Event("reasoning", (), text)] if text else []

    def _forget_withdrawn_calls(self) -> None:
        calls, started = self._turn.calls, self._started
        while started and (len(started) > len(calls) or started[-1] is not calls[len(started) - 1]):
            started.pop()

    def _start_next_call(self, waiting: dict[int, list[Event]]) -> list[Event]:
        calls, number = self._turn.calls, len(self._started)
        if number == len(calls) or not (calls[number].name or number + 1 < len(calls)):
            return []
        call = calls[number]
        self._started.append(call)
        return [
            Event("call_start", (number,), CallStart(call.id, call.name)),
            *waiting.pop(number, []),
        ]


@final
class _Words:
    """Tells prose from reasoning and JSON. With `text_calls`, the turn does that already."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._channel = turn.text
        self._reader = MessageReader(turn.config, reads_calls=False)
        self._length = 0
        if turn.splitter is not None:
            turn.splitter.for_view = []

    def take_pieces(self) -> list[Piece]:
        turn = self._turn
        if turn.splitter is not None:
            pieces, turn.splitter.for_view = turn.splitter.for_view or [], []
            return pieces
        channel = turn.text
        if channel is not self._channel:  # the provider took text back
            self._channel, self._length = channel, min(self._length, channel.length())
        pieces = []
        if channel.length() > self._length:
            pieces = self._reader.feed(channel.since(self._length))
            self._length = channel.length()
        return pieces if turn.result is None else pieces + self._reader.finish(UNKNOWN_END)


_WORDS: Final[dict[Kind, Any]] = {Kind.PROSE: "prose", Kind.REASONING: "reasoning"}


def _joined(events: list[Event]) -> list[Any]:
    """The same events, with each run of prose or of reasoning as one."""
    joined: list[Event] = []
    run: list[str] = []
    for index, event in enumerate(events):
        if event.kind != "prose" and event.kind != "reasoning":
            joined.append(event)
            continue
        run.append(event.value)
        if index + 1 == len(events) or events[index + 1].kind != event.kind:
            joined.append(event if len(run) == 1 else Event(event.kind, (), "".join(run)))
            run = []
    return joined
