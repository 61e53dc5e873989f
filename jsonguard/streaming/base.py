"""What the sync and async streams share: all but the moving of chunks."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, Generic, TypeVar

from ..config import Config
from ..excerpts import describe_shape
from ..providers.registry import reason_of_exception
from ..providers.sources import is_stored, stream_behind, stream_in
from ..providers.wire import WireFormat
from ..result import Problem, ProblemKind, Result
from ..turn.turn import Turn
from ..views.base import View
from ..views.calls import Calls
from ..views.events import Events
from ..views.items import Items
from ..views.partials import Partials
from ..views.paths import PathLike, steps_of, why_path_cannot_exist
from ..views.text import Text
from ..views.turn_events import TurnEvents
from ..views.values import Values
from .feeder import Feeder

T = TypeVar("T")

# An iterable, an SDK's stream manager, or (async) a call that has yet to be awaited.
_PROTOCOLS = {
    "stream": ("__iter__", "__enter__"),
    "astream": ("__aiter__", "__aenter__", "__await__"),
}


class BaseStream(Generic[T]):
    def __init__(self, source: Any, config: Config, wire: WireFormat | None) -> None:
        self.skipped: list[Problem] = []
        """Why each item that `items(invalid="skip")` went past was refused."""
        self._source = source
        self._wire = wire
        self._opened: Any = None
        self._turn = Turn(config, True, wire)
        self._feeder = Feeder(self._turn)
        self._is_over = False
        self._is_claimed = False
        self._closing_error: Exception | None = None
        self._result: Result[T] | None = None

    def _values(self) -> View:
        return self._claim(Values)

    def _partials(self) -> View:
        return self._claim(Partials)

    def _items(self, path: PathLike, invalid: str) -> View:
        return self._claim(Items, self._steps(path, "array"), invalid, self.skipped)

    def _text(self, path: PathLike) -> View:
        return self._claim(Text, self._steps(path, "string"))

    def _calls(self) -> View:
        return self._claim(Calls)

    def _events(self, turn: bool) -> View:
        return self._claim(TurnEvents if turn else Events)

    def _claim(self, view_type: type[View], *arguments: Any) -> View:
        if self._is_claimed or self._feeder.has_begun:
            raise ValueError("a stream is read once, through one view")
        view = view_type(self._turn, *arguments)
        self._is_claimed = True
        return view

    def _steps(self, path: PathLike, json_type: str) -> tuple[str, ...]:
        steps = steps_of(path)
        if reason := why_path_cannot_exist(steps, json_type, self._turn.config):
            message = f"no {json_type} can be at the path {path!r}: {reason}"
            warnings.warn(message, UserWarning, stacklevel=4)
        return steps

    def _recover(self, error: Exception) -> Any:
        """Note what the source raised, and return what to go on reading, if anything."""
        if not self._feeder.has_begun and reason_of_exception(error) is None:
            raise error
        raw_stream, self._opened = stream_behind(self._opened, error), None
        if raw_stream is None:
            self._turn.fail(error)
            self._is_over = True
        return raw_stream

    def _abandon(self) -> None:
        if not self._is_over:
            self._turn.abandon()
            self._is_over = True

    def _after_verdict(self, view: View) -> list[Any]:
        return self._last_outputs(view, self._verdict())

    def _last_outputs(self, view: View, result: Result[Any]) -> list[Any]:
        is_past_limit = any(error.kind is ProblemKind.LIMIT for error in result.errors)
        return [] if is_past_limit else view.after_verdict(result)

    def _verdict(self) -> Result[T]:
        if self._result is None:
            result = self._turn.close()
            if self._closing_error is not None and result.exception is None:
                # The answer had been read by then, so this changes nothing else about it.
                result = replace(result, exception=self._closing_error)
            self._result = result
        return self._result


def checked_source(source: Any, function: str) -> Any:
    """The stream in `source`, or a `TypeError` that names the function to use for it."""
    source = stream_in(source)
    if is_stored(source):
        raise TypeError(f"{function}() takes a stream; for a whole text or response, use parse()")
    if isinstance(source, dict) or not any(hasattr(source, name) for name in _PROTOCOLS[function]):
        other = "astream" if function == "stream" else "stream"
        is_other = any(hasattr(source, name) for name in _PROTOCOLS[other])
        hint = f"; use {other}()" if is_other and not isinstance(source, dict) else ""
        raise TypeError(f"{function}() cannot read {describe_shape(source)}{hint}")
    return source
