"""The live views. Each turns what has arrived into things to yield, and does no I/O."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from ..grammar.repairs import Path
from ..grammar.tree import DONE, OPENED, RESET, TEXT
from ..grammar.values import copied, same
from ..result import Problem, Result, Status, ToolCall
from ..schema.base import Fit, Schema
from ..schema.shape import Shape
from ..verdict import problems
from .live import Live
from .paths import PathLike, Pattern
from .response import Response

Y = TypeVar("Y")


@dataclass(frozen=True, slots=True)
class Event:
    """One change to the live value.

    `text` adds characters to the string at `path`, and `done` gives the finished value there.
    `reset` replaces what was shown at `path` with `value`; None clears it for a new start.
    """

    kind: Literal["text", "done", "reset"]
    path: Path
    value: Any


class View(ABC, Generic[Y]):
    def __init__(self, response: Response) -> None:
        self._response = response
        self._live = Live(response)

    @abstractmethod
    def news(self) -> list[Y]:
        """What to yield after a chunk."""

    def last(self, result: Result[Any]) -> list[Y]:
        """What to yield once the verdict is in."""
        return self.news()


class Values(View[Any]):
    def news(self) -> list[Any]:
        return self._live.value_if_changed()


class Events(View[Event]):
    def __init__(self, response: Response) -> None:
        response.announce_changes()
        super().__init__(response)

    def news(self) -> list[Event]:
        changes: list[Any] = self._live.take_changes()
        return [Event(c.kind, c.path, c.value) for c in changes if c.kind != OPENED]

    def last(self, result: Result[Any]) -> list[Event]:
        events = self.news()
        self._live.has_changed()
        if result.ok and not same(self._live.value(), result.data):
            events.append(Event("reset", (), result.data))  # a coercion, or joined values
        return events


class Text(View[str]):
    def __init__(self, response: Response, path: PathLike) -> None:
        self._pattern = Pattern.of(path)
        self._is_open = False
        response.announce_changes()
        super().__init__(response)

    def news(self) -> list[str]:
        pieces = []
        for change in self._live.take_changes():
            if isinstance(change.value, str) and self._pattern.matches(change.path):
                # A string without quotes is done without ever having been open.
                if change.kind == TEXT or (change.kind == DONE and not self._is_open):
                    pieces.append(change.value)
                self._is_open = change.kind != DONE
        return ["".join(pieces)] if pieces else []


class Items(View[Any]):
    def __init__(
        self, response: Response, path: PathLike, invalid: str, skipped: list[Problem]
    ) -> None:
        if invalid not in ("raise", "skip"):
            raise ValueError(f'invalid must be "raise" or "skip", not {invalid!r}')
        self._pattern = Pattern.of(path).items()
        response.announce_changes()
        super().__init__(response)
        self._may_skip = invalid == "skip"
        self._skipped = skipped
        self._seen: dict[Path, Any] = {}
        self._parts: dict[Shape, Schema] = {}

    def news(self) -> list[Any]:
        found = []
        for change in self._live.take_changes():
            if change.kind == DONE and self._pattern.matches(change.path):
                if change.path in self._seen and same(self._seen[change.path], change.value):
                    continue  # the model wrote the same answer again
                self._seen[change.path] = change.value
                fit = self._fit(change.path, change.value)
                if fit.ok:
                    found.append(fit.value)
                elif not self._refuse(change.path, fit, change.offset):
                    break
            elif change.kind == RESET and change.value is None:
                self._live.reading_at(change.path)[0].skipped.clear()
        return found

    def last(self, result: Result[Any]) -> list[Any]:
        if result.status is Status.REJECTED:
            return []
        found = self.news()
        if result.ok and not self._skipped and self._response.config.multiple != "all":
            # Arrays that only a coercion or the final choice brought to light.
            for path, item in self._pattern.find(result.data):
                if path not in self._seen:
                    found.append(self._fit(path, item).value)
        return found

    def _fit(self, path: Path, item: Any) -> Fit:
        reading, inner_path = self._live.reading_at(path)
        config = reading.config
        if config.schema is None:
            return Fit(copied(item), item)
        layout = config.schema.layout.at(inner_path)
        if layout not in self._parts:
            self._parts[layout] = config.schema.part(layout)
        # A copy, so that what the caller does to an item cannot change the verdict.
        return self._parts[layout].fit(copied(item), may_repair=config.repair != "none")

    def _refuse(self, path: Path, fit: Fit, offset: int) -> bool:
        """Skip a bad item, and return True; or stop the stream there."""
        reading, inner_path = self._live.reading_at(path)
        first = fit.violations()[0]
        violation = first._replace(path=inner_path + first.path)
        if self._may_skip:
            reading.skipped.append(inner_path)
            self._skipped.append(problems.of_skipped_item(violation, offset))
        else:
            reading.doom(violation, offset)
            self._response.stopped = True
        return self._may_skip


class Calls(View[ToolCall]):
    """A call is finished once it is closed and another has begun: the last one may yet be cut."""

    def __init__(self, response: Response) -> None:
        super().__init__(response)
        self._settled: set[int] = set()
        self._count = 0

    def news(self) -> list[ToolCall]:
        calls = self._response.calls
        due = sorted({*self._response.touched, *range(max(self._count - 1, 0), len(calls))})
        self._count = len(calls)
        closed = (n for n in due if n < len(calls) - 1 and calls[n].is_closed())
        finished = [
            n for n in closed if n not in self._settled and not calls[n].may_be_placeholder()
        ]
        self._settled.update(finished)
        return [call for number in finished if (call := calls[number].settle()).result.ok]

    def last(self, result: Result[Any]) -> list[ToolCall]:
        calls = enumerate(result.tool_calls)
        return [call for number, call in calls if number not in self._settled and call.result.ok]
