"""One stream over all the attempts at an answer. `retry` is such a stream, read through no view.

Each attempt has an ordinary turn and an ordinary view. These classes only start the next one.
"""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any, TypeVar

from ..config import Config
from ..grammar.repairs import RepairKind
from ..providers.deltas import Call, Finish
from ..providers.registry import reason_of_exception
from ..providers.sources import is_stored
from ..result import GuardError, ProblemKind, Result, origin_of, record_of
from ..streaming.base import BaseStream
from ..streaming.streams import AsyncStream, Stream
from ..turn.turn import Turn
from ..views.base import View
from ..views.calls import Calls
from ..views.events import Events
from ..views.items import Items
from ..views.text import Text
from ..views.turn_events import TurnEvents
from .policy import Attempt, Retries
from .replay import CallDeduplicator, Deduplicator, EventDeduplicator, TextDeduplicator

T = TypeVar("T")
S = TypeVar("S", bound=BaseStream[Any])

# The other views show the whole value each time, so they have nothing to take back.
_DEDUPLICATORS: dict[type, type[Deduplicator]] = {
    Items: Deduplicator,
    Text: TextDeduplicator,
    Calls: CallDeduplicator,
    Events: EventDeduplicator,
    TurnEvents: EventDeduplicator,
}
# The text of a result with such a problem is not worth joining.
_UNUSABLE = {ProblemKind.BLOCKED, ProblemKind.LIMIT, ProblemKind.PROVIDER}
_DIVERGED = (
    "A later attempt differs from what this loop had already yielded, which it cannot take back. "
    "Discard what was yielded, and use the final answer, which is in this error's result."
)


class _Attempts(BaseStream[T]):
    """What the sync and async forms share: all but making the call and moving its chunks."""

    _retries: Retries[T]
    _view_type: type[View] | None = None
    _view_arguments: tuple[Any, ...] = ()
    _view: View | None = None  # of the attempt under way
    _deduplicator: Deduplicator | None = None
    _shown = 0  # how much of the answer's text the deduplicator's outputs depend on

    def _claim(self, view_type: type[View], *arguments: Any) -> View:
        view = super()._claim(view_type, *arguments)  # which checks the arguments at once
        self._view_type, self._view_arguments = view_type, arguments
        self._deduplicator = _DEDUPLICATORS[view_type]() if view_type in _DEDUPLICATORS else None
        return view

    def _take_up(self, source: Any, stream_type: type[S]) -> tuple[S | None, list[Any]]:
        """Start on what the call returned: the stream to read, if any, and what to yield first."""
        config = self._retries.config
        if isinstance(source, Result):
            return None, self._take_result(source)
        if not isinstance(source, stream_type):
            if is_stored(source):
                turn = Turn(config, self._view_type is not None)
                found = self._begin(turn)
                turn.feed(source)
                return None, found + self._poll() + self._end(turn.close())
            source = stream_type(source, config, None)
        elif _checks_something(config) and source._turn.config is not config:
            source = stream_type(source._source, config, source._wire)
        return source, self._begin(source._turn)

    def _take_result(self, given: Result[Any]) -> list[Any]:
        """Read a verdict's text again, unless this guard has nothing to add to it."""
        config, kinds = self._retries.config, {error.kind for error in given.errors}
        if self._retries.seam is not None:
            is_final = not given.ok and (bool(given.tool_calls) or bool(kinds & _UNUSABLE))
        else:
            has_skipped = any(one.kind is RepairKind.SKIPPED_ITEM for one in given.repairs)
            must_check = _checks_something(config) and not has_skipped
            is_final = not given.ok or not (must_check or self._view_type)
        if is_final:
            self._view = None
            return self._end(given)
        if not _checks_something(config) and (origin := origin_of(given)) is not None:
            config = origin.config
        turn = Turn(config, self._view_type is not None)
        found = self._begin(turn)
        calls = [
            Call(n, one.id, one.name, one.result.text) for n, one in enumerate(given.tool_calls)
        ]
        turn.take([given.text, *calls, Finish(given.finish_reason or "", given.ending)])
        found += self._poll()
        verdict = replace(
            turn.close(),
            finish_reason=given.finish_reason,
            exception=given.exception,
            _record=record_of(given),
        )
        return found + self._end(verdict)

    def _begin(self, turn: Turn) -> list[Any]:
        retries, deduplicator = self._retries, self._deduplicator
        assert retries.attempt is not None
        self.skipped.clear()  # the kept text is read again
        if self._view_type is not None:
            self._view = self._view_type(turn, *self._view_arguments)
        retries.prepare(turn)
        if self._view is None or retries.attempt.number == 1:
            return []
        self._shown = 0 if retries.seam is None else min(self._shown, len(retries.seam.kept))
        if deduplicator is None:
            return self._view.after_chunk()
        found = deduplicator.start(is_afresh=retries.seam is None)
        return found + deduplicator.new_in(self._view.after_chunk(), is_kept_text=True)

    def _poll(self) -> list[Any]:
        return [] if self._view is None else self._new_in(self._view.after_chunk())

    def _new_in(self, outputs: list[Any]) -> list[Any]:
        """What to yield of the outputs of the attempt's view."""
        reply_filter = self._retries.reply_filter
        if not outputs or (reply_filter is not None and reply_filter.has_failed):
            return []
        if self._deduplicator is None:
            return outputs
        self._shown = 0 if reply_filter is None else reply_filter.length
        return self._deduplicator.new_in(outputs)

    def _end(self, result: Result[Any], *, is_last: bool = False) -> list[Any]:
        retries, view, reply_filter = self._retries, self._view, self._retries.reply_filter
        result = retries.record(result, shown=self._shown, is_last=is_last)
        if retries.attempt is not None:
            return []
        self._is_over = True
        if view is None or (reply_filter is not None and reply_filter.has_failed and not result.ok):
            return []
        found = self._new_in(self._last_outputs(view, result))
        return found + (self._deduplicator.finish() if self._deduplicator and result.ok else [])

    def _after_verdict(self, view: View) -> list[Any]:
        result = self._verdict()
        if self._deduplicator is not None and self._deduplicator.has_diverged and result.ok:
            raise GuardError(_DIVERGED, result)
        return []

    def _verdict(self) -> Result[T]:
        self._result = self._result or self._retries.outcome()
        return super()._verdict()


class RetryStream(_Attempts[T], Stream[T]):
    """A `Stream` whose source is each attempt in turn."""

    def __init__(self, call: Callable[[Attempt], Any], retries: Retries[T]) -> None:
        super().__init__((), retries.config)
        self._call = call
        self._retries = retries
        self._stream: Stream[Any] | None = None

    def close(self) -> None:
        """Stop reading, release the source, and make no more attempts."""
        stream, self._stream = self._stream, None
        super().close()
        if stream is not None:
            stream.close()
            self._end(stream._verdict(), is_last=True)

    def _advance(self, view: View | None = None) -> list[Any]:
        self._feeder.has_begun = True
        try:
            if (stream := self._stream) is None:
                self._stream, found = self._take_up(self._ask(), Stream)
                return found
            found = self._new_in(stream._advance(self._view))
            if stream._is_over:
                self._stream = None
                found += self._end(stream._verdict())
        except BaseException:
            self.close()
            raise
        return found

    def _ask(self) -> Any:
        assert self._retries.attempt is not None
        try:
            source = self._call(self._retries.attempt)
        except Exception as error:
            return _response_in(error)
        return source.result() if isinstance(source, Stream) and _is_in_use(source) else source


class AsyncRetryStream(_Attempts[T], AsyncStream[T]):
    """An `AsyncStream` whose source is each attempt in turn."""

    def __init__(self, call: Callable[[Attempt], Any], retries: Retries[T]) -> None:
        super().__init__(_no_chunks(), retries.config)
        self._call = call
        self._retries = retries
        self._stream: AsyncStream[Any] | None = None

    async def aclose(self) -> None:
        """Stop reading, release the source, and make no more attempts."""
        stream, self._stream = self._stream, None
        await super().aclose()
        if stream is not None:
            await stream.aclose()
            self._end(stream._verdict(), is_last=True)

    async def _advance(self, view: View | None = None) -> list[Any]:
        self._feeder.has_begun = True
        try:
            if (stream := self._stream) is None:
                self._stream, found = self._take_up(await self._ask(), AsyncStream)
                return found
            found = self._new_in(await stream._advance(self._view))
            if stream._is_over:
                self._stream = None
                found += self._end(stream._verdict())
        except BaseException:
            await self.aclose()
            raise
        return found

    async def _ask(self) -> Any:
        assert self._retries.attempt is not None
        try:
            source = self._call(self._retries.attempt)
            source = await source if inspect.isawaitable(source) else source
        except Exception as error:
            return _response_in(error)
        is_in_use = isinstance(source, AsyncStream) and _is_in_use(source)
        return await source.result() if is_in_use else source


async def _no_chunks() -> AsyncIterator[Any]:
    chunk: Any
    for chunk in ():
        yield chunk


def _checks_something(config: Config) -> bool:
    return config.schema is not None or config.tools is not None


def _is_in_use(stream: Stream[Any] | AsyncStream[Any]) -> bool:
    """Whether the caller has opened it or chosen a view, so that it cannot be taken over."""
    is_retrying = isinstance(stream, _Attempts)
    return is_retrying or stream._is_claimed or stream._is_over or stream._chunks is not None


def _response_in(error: Exception) -> Any:
    """The response behind an SDK exception that stands for a token limit or a filter."""
    reason = reason_of_exception(error)
    if reason is None:
        raise error
    return getattr(error, "completion", None) or {"choices": [{"finish_reason": reason}]}
