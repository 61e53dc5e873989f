"""The views behind `events()`."""

from os.path import commonprefix
from typing import Any, Final, final

from ..grammar.changes import DONE, RESET, TEXT, Change
from ..grammar.repairs import Path
from ..grammar.values import same
from ..monitors.changes import ViewRequest
from ..result import Result, Status
from ..scan.segments import CALL, MARKUP, REASONING, VALUE, Segment
from ..turn.tool_calls import PendingCall
from ..turn.turn import Turn
from .calls import FinishedCalls
from .event import CallStart, Event
from .live import View

# Stands in place of a call's index for the changes to an answer in the text.
_IN_TEXT: Final = -1


@final
class Events(View):
    """Each change to the live value."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn, ViewRequest(None))
        self._root_is_done = False
        self._has_given_text = False  # of the string that is open
        # Under a key that comes twice, text adds up to more than the value, so its `done` is news.
        self._strings: set[Path] = set()

    def after_chunk(self) -> list[Any]:
        events = []
        for change in self._live.take_changes():
            kind: Any = change.kind
            if kind == DONE:
                events.append(Event(kind, change.path, change.value, self._is_repeat(change)))
            elif kind == TEXT or kind == RESET:
                events.append(Event(kind, change.path, change.value))
            if kind == TEXT or kind == DONE:
                self._has_given_text = kind == TEXT
            if len(change.path) == 0:
                self._root_is_done = kind == DONE
        return events

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        events = self.after_chunk()
        if result.status is Status.REJECTED:
            return events
        accepted = self._live.accepted_value()
        if not same(self._live.shown_value(), accepted):
            events.append(Event("reset", (), accepted))  # coerced, salvaged or another value
        elif result.ok and not self._root_is_done and not self._live.is_call_list():
            events.append(Event("done", (), result.data))  # the judge supplied the last brace
        return events

    def _is_repeat(self, done: Change) -> bool:
        value = done.value
        if isinstance(value, (dict, list)):
            return len(value) > 0
        if not self._has_given_text or done.path in self._strings:
            return False
        self._strings.add(done.path)
        return True


@final
class TurnEvents(View):
    """The prose, the reasoning and the calls of a turn, among the changes to its value.

    A chunk may hold a whole turn, so its events are put in the order that they were written.
    """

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
        for number in [number for number in waiting if 0 <= number < len(self._started)]:
            events += waiting.pop(number)
        events += self._words.retractions()
        for segment in self._words.new_segments():
            events += self._words.events_of(segment)
            if segment.kind == VALUE:
                events += waiting.pop(_IN_TEXT, [])
            while segment.kind == CALL and self._next_call_starts_before(segment.end):
                events += self._start_next_call(waiting)
        events += waiting.pop(_IN_TEXT, [])
        while started := self._start_next_call(waiting):
            events += started
        return _joined(events + [event for rest in waiting.values() for event in rest])

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        events = self.after_chunk() + self._changes.after_verdict(result)
        events += [Event("call", (n,), call) for n, call in self._finished.take_rest(result)]
        self.is_contradicted = self._finished.is_contradicted
        return events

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

    def _next_call_starts_before(self, offset: int) -> bool:
        calls, number = self._turn.calls, len(self._started)
        if number == len(calls) or not calls[number].name:
            return False
        markup = calls[number].markup
        return markup is not None and markup.start < offset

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
    """Follows the scanner's segments of the turn's text, and shows its prose and reasoning."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._channel = turn.text
        self._shown_to = 0
        self._reasoned_to = 0  # reasoning is never taken back, so none before this is shown again
        self._late_blocks = 0  # how many of the scanner's late blocks of reasoning are known here
        self._prose: list[Segment] = []  # what has been shown as prose
        self._answer: Segment | None = None  # where the verdict has found it

    def retractions(self) -> list[Event]:
        """Take back the prose that the text or the verdict has since shown to be something else."""
        turn, channel = self._turn, self._channel
        start = self._shown_to
        if turn.text is not channel:  # the provider took text back
            kept = commonprefix([channel.text(), turn.text.text()])  # noqa: RUF071 (not paths)
            start = min(start, len(kept))
            self._channel, self._late_blocks = turn.text, 0
            self._reasoned_to = min(self._reasoned_to, start)
        late = turn.text.scanner().state.late_reasoning
        if len(late) > self._late_blocks:
            start, self._late_blocks = min(start, late[self._late_blocks]), len(late)
        self._answer = answer = turn.answer_segment()
        if answer is not None and any(_overlap(one, answer) for one in self._prose):
            start = min(start, answer.start)
        self._shown_to = start
        taken: list[Segment] = []
        while self._prose and self._prose[-1].end > start:
            taken.append(self._prose.pop())
        if not taken:
            return []
        if taken[-1].start < start:
            self._prose.append(Segment(taken[-1].kind, taken[-1].start, start))
        text = channel.scanner().transcript.between(start, taken[0].end)
        pieces = [text[max(one.start - start, 0) : one.end - start] for one in reversed(taken)]
        return [Event("retract", (), "".join(pieces))]

    def new_segments(self) -> list[Segment]:
        """The segments that have been settled since this was last asked."""
        scanner, answer = self._channel.scanner(), self._answer
        start, end = self._shown_to, scanner.settled_length()
        if self._turn.result is not None:
            end = min(scanner.transcript.length, len(self._turn.result.text))
        self._shown_to = max(start, end)
        segments = scanner.state.segments
        if answer is None or answer.end <= start or answer.end > end:
            return segments.between(start, end)
        return [*segments.between(start, answer.start), answer, *segments.between(answer.end, end)]

    def events_of(self, segment: Segment) -> list[Event]:
        """The event that shows a segment, if it is words."""
        kind, transcript = segment.kind, self._channel.scanner().transcript
        if kind == REASONING:
            text = transcript.between(max(segment.start, self._reasoned_to), segment.end)
            self._reasoned_to = max(self._reasoned_to, segment.end)
            return [Event("reasoning", (), text)] if text else []
        if kind == VALUE or kind == MARKUP or (kind == CALL and self._turn.config.text_calls):
            return []
        self._prose.append(segment)
        return [Event("prose", (), transcript.between(segment.start, segment.end))]


def _overlap(one: Segment, other: Segment) -> bool:
    return one.start < other.end and other.start < one.end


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
