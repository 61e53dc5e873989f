"""The interface of each API's rewriter, and what the rewriters share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .choice import Choice, Delivery
from .frames import Json, WireFrame, index_at
from .json_text import value_of
from .rules import ClientCall


class Rewriter(ABC):
    """Edits one response on its way, and keeps every field that it has no reason to change.

    A stream goes through `take` one event at a time, and then through `release` if the verdict
    lets it, or through `restart` if another attempt is to follow in the same response.
    """

    def __init__(self, choices: Mapping[int, Choice]) -> None:
        self._choices = choices  # of the attempt under way; the relay keeps it up to date
        self.changes_only_text = False
        """Whether an event like the last one would go on at once, with at most another text."""

    @abstractmethod
    def take(self, frame: WireFrame) -> list[WireFrame]:
        """What may be sent now that the turn has read this event."""

    @abstractmethod
    def release(self, deliveries: Mapping[int, Delivery], usage: Json | None) -> list[WireFrame]:
        """All that was held, with the repairs made. `usage` is a sum over several attempts."""

    def restart(self) -> list[WireFrame]:
        """Forget what was held, and return what closes the parts that were sent."""
        raise NotImplementedError("only a reply that is rewritten is asked for again")

    @abstractmethod
    def stored(self, body: Json, deliveries: Mapping[int, Delivery], usage: Json | None) -> Json:
        """A copy of a whole response, with the repairs made."""


class PassThrough(Rewriter):
    """Changes nothing. From a call or a cut on, it holds the events until the verdict."""

    def __init__(self, choices: Mapping[int, Choice]) -> None:
        super().__init__(choices)
        self._held: list[WireFrame] = []

    def take(self, frame: WireFrame) -> list[WireFrame]:
        turns = [choice.turn for choice in self._choices.values()]
        if self._held or any(turn.calls or turn.has_reported_cut() for turn in turns):
            self._held.append(frame)
            return []
        return [frame]

    def release(self, deliveries: Mapping[int, Delivery], usage: Json | None) -> list[WireFrame]:
        return self._held

    def stored(self, body: Json, deliveries: Mapping[int, Delivery], usage: Json | None) -> Json:
        return body


class CallMatcher:
    """Finds the verdict's call for each call that the server sent, asked in their order."""

    def __init__(self, calls: Sequence[ClientCall], sent_count: int) -> None:
        self._calls = dict(enumerate(calls))
        self._is_in_step = len(calls) == sent_count
        self._numbers: dict[object, list[int]] = {}
        for number, call in reversed(self._calls.items()):
            self._numbers.setdefault(None if self._is_in_step else call.id, []).append(number)

    def match(self, call_id: object) -> ClientCall | None:
        """None for a call that the verdict leaves out, such as the second copy of one."""
        key = call_id if isinstance(call_id, str) and not self._is_in_step else None
        numbers = self._numbers.get(key or None)
        return self._calls.pop(numbers.pop()) if numbers else None

    def others(self) -> list[ClientCall]:
        """The calls that the server did not send as such: the model wrote them as text."""
        return list(self._calls.values())


def without_calls(calls: Sequence[ClientCall], ids: Iterable[object]) -> list[ClientCall]:
    """The calls that have none of these ids."""
    left_out = {one for one in ids if isinstance(one, str)}
    return [call for call in calls if call.id not in left_out]


def arguments_object(call: ClientCall) -> Any:
    """An API that sends arguments as an object cannot send half of one, so it sends `{}`."""
    value = value_of(call.arguments)
    return {} if value is None else value


def index_of(choice: Json) -> int:
    """The number of one of a response's choices or candidates."""
    return max(0, index_at(choice))
