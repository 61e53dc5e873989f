"""The tool calls of one turn, in the order in which they began."""

from typing import Final, final

from ..ending import Ending
from ..grammar.repairs import RepairKind
from ..monitors.changes import ViewRequest
from ..monitors.runaways import repeat_length
from ..monitors.stop import Stop
from ..options.config import Config
from ..providers.deltas import Call, End
from ..providers.history import made_up_id
from ..verdict.findings import CallFindings
from .tool_calls import PendingCall

# As with the items of an array, three equal calls may well be meant, however long they are.
_MOST_COPIES: Final = 3
_LONGEST_CYCLE: Final = 8  # the most calls that one round of a loop may have


@final
class CallList:
    def __init__(self, config: Config, live: bool) -> None:
        self.calls: list[PendingCall] = []
        self._config = config
        self._live = live
        self._numbers: dict[object, int] = {}  # each call's index, by its provider's key for it
        self._touched: list[int] = []
        self._followed: int | None = None
        self._repeats: RepeatedCalls | None = None
        self.has_copies = False  # whether a call came twice, and was kept once
        self._ends_in_a_copy = False
        # How many calls each key has come to stand for, where that is not one.
        self.recounted: dict[object, int] = {}

    def add(self, part: Call, request: ViewRequest | None) -> PendingCall | None:
        """Give a piece to its call. None means that a loop of calls stops before this new one."""
        number = self._numbers.setdefault(part.key, len(self.calls))
        if number == len(self.calls):
            if number > 0 and self._count_last_call():
                return None
            if request is not None and self._config.tools is not None:
                request = request.within_call(number)
            self.calls.append(PendingCall(part.key, self._config, self._live, request))
        call = self.calls[number]
        call.add(part)
        self._touch(number)
        return call

    def follow(self, key: object) -> None:
        """Count this call as touched until another is followed, since its text bypasses `add`."""
        self._touch_followed()
        self._followed = self._numbers.get(key)

    def withdraw(self, keys: tuple[object, ...]) -> None:
        """Forget these calls, which are the latest ones."""
        for key in keys:
            del self.calls[self._numbers.pop(key, len(self.calls)) :]
        if not self.calls:
            self._repeats = None

    def take_touched(self) -> list[int]:
        """The index of each call that has been written to since this was last asked."""
        self._touch_followed()
        touched, self._touched = self._touched, []
        return [number for number in touched if number < len(self.calls)]

    def ends_in_a_loop(self) -> bool:
        """Whether enough calls are repeats to explain why the turn was cut."""
        return self._repeats is not None and self._repeats.is_runaway(False)

    def finish(self) -> Stop | None:
        """No more will come. Returns the first stop that a monitor gave for any call."""
        if len(self.calls) > 1:
            self._drop_copies()
        if any(call.is_bundle() for call in self.calls):
            self._open_bundles()
        stop: Stop | None = None
        for call in self.calls:
            call.finish()
            stop = stop or call.stop()
        self._touched, self._followed = list(range(len(self.calls))), None
        return stop

    def findings(self, end: End, ends_in_call: bool, response_id: str) -> list[CallFindings]:
        """`ends_in_call` is false if the model wrote more text after its last call."""
        calls = self.calls
        last = calls[-1] if calls and ends_in_call and not self._ends_in_a_copy else None
        runaway: list[PendingCall] = []
        if end.ending is Ending.REPETITION and self._repeats is not None and self.ends_in_a_loop():
            runaway = self._repeats.row + ([] if self._ends_in_a_copy else calls[-1:])
        ran_away, ids = set(runaway), set[str]()
        findings = []
        for number, call in enumerate(calls):
            if call.markup is not None or call.id in ids:
                call.id = made_up_id(response_id, number, call.name, call.text())
            if call.id:
                ids.add(call.id)
            is_repeat = call in ran_away or repeats_in_a_loop(calls, number, self._config)
            findings.append(call.findings(end, call is last, is_repeat))
        return findings

    def _touch(self, number: int) -> None:
        if not self._touched or self._touched[-1] != number:
            self._touched.append(number)

    def _touch_followed(self) -> None:
        if self._followed is not None:
            self._touch(self._followed)

    def _drop_copies(self) -> None:
        """One id is one call. Servers send a call twice, but also give two calls the same id."""
        ids = [call.id for call in self.calls if call.id]
        if len(set(ids)) == len(ids):
            return
        firsts: dict[object, PendingCall] = {}
        kept = []
        for call in self.calls:
            has_id = bool(call.id) and call.markup is None and call.stop() is None
            first = firsts.setdefault((call.id, call.signature()), call) if has_id else call
            self._ends_in_a_copy = first is not call
            if first is call:
                kept.append(call)
            else:
                self.recounted[call.key], self.has_copies = 0, True
        self.calls[:] = kept

    def _open_bundles(self) -> None:
        calls = []
        for call in self.calls:
            parts = call.bundled() if call.is_bundle() else []
            if not parts:
                calls.append(call)
                continue
            self.recounted[call.key] = len(parts)
            for part in parts:
                member = PendingCall(None, self._config, self._live, None)
                member.add(part)
                member.repairs.append(RepairKind.UNWRAPPED)
                calls.append(member)
        self.calls[:] = calls

    def _count_last_call(self) -> bool:
        """Count the last call, now that another begins, and say whether to stop before that one."""
        self._repeats = self._repeats or RepeatedCalls(self._config.max_repeat)
        self._repeats.add(self.calls[-1])
        return self._live and self._repeats.is_runaway(True)


def repeats_in_a_loop(calls: list[PendingCall], number: int, config: Config) -> bool:
    """Whether this call is in a cycle that runs more than three times, and not in its first round.

    The commonest cycle is a single call.
    """
    if config.max_repeat is None or len(calls) <= _MOST_COPIES:
        return False
    sizes = range(1, min(_LONGEST_CYCLE, len(calls) // (_MOST_COPIES + 1)) + 1)
    return any(_repeats_in_a_cycle(calls, number, size) for size in sizes)


def _repeats_in_a_cycle(calls: list[PendingCall], number: int, size: int) -> bool:
    def is_repeat(at: int) -> bool:
        return size <= at < len(calls) and calls[at].signature() == calls[at - size].signature()

    if not is_repeat(number):
        return False
    start, end, needed = number, number + 1, size * _MOST_COPIES
    while end - start < needed and is_repeat(start - 1):
        start -= 1
    while end - start < needed and is_repeat(end):
        end += 1
    return end - start == needed


@final
class RepeatedCalls:
    """Measures the row of calls, at the end of a turn, that each repeat any earlier call."""

    def __init__(self, max_repeat: int | None) -> None:
        self.row: list[PendingCall] = []
        self._max_repeat = max_repeat
        self._length = 0  # of the names and arguments in the row
        self._copies: dict[tuple[str, str], int] = {}
        self._newest_copies = 0

    def add(self, call: PendingCall) -> None:
        """Count a call that the model has finished."""
        name, arguments = signature = call.name, call.text() or "{}"
        self._newest_copies = self._copies[signature] = self._copies.get(signature, 0) + 1
        if self._newest_copies == 1:
            self.row, self._length = [], 0
        else:
            self.row.append(call)
            self._length += len(name) + len(arguments)

    def is_runaway(self, live: bool) -> bool:
        """Whether the row is long enough to stop a live turn, or else to explain a cut one."""
        limit = self._max_repeat
        if limit is None or self._newest_copies <= _MOST_COPIES:
            return False
        return self._length >= repeat_length(limit, live)
