"""The sync and async streams. They only move chunks; all else is in their shared base."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from ..config import Config
from ..providers.sources import raw_stream_of
from ..providers.wire import WireFormat
from ..result import Result, ToolCall
from ..views.base import View
from ..views.event import Event
from ..views.paths import PathLike
from .base import BaseStream, checked_source
from .feeder import EXHAUSTED

if TYPE_CHECKING:
    from .idle import AsyncIdleTimer, IdleTimer

T = TypeVar("T")


class Stream(BaseStream[T]):
    """A model's answer as it arrives. Loop over one view, or just call `result()`.

    A loop raises `GuardError` at its end if the answer is rejected. The source is closed when
    it ends, when a guard trips, and when the `with` block is left.
    """

    def __init__(self, source: Any, config: Config, wire: WireFormat | None = None) -> None:
        chunks = [source] if isinstance(source, (str, bytes)) else source
        super().__init__(checked_source(chunks, "stream"), config, wire)
        self._chunks: Iterator[Any] | None = None
        self._cleanup = ExitStack()
        if hasattr(self._source, "__iter__") and hasattr(self._source, "close"):
            self._cleanup.callback(self._source.close)
        self._timer: IdleTimer | None = None
        if config.idle_timeout is not None:
            from . import idle  # It loads asyncio and sockets, which no other stream needs.

            self._timer = idle.IdleTimer(self._turn, config.idle_timeout)

    def __enter__(self) -> Self:
        try:
            self._open()
        except BaseException:
            self.close()  # `__exit__` will not be called
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Any]:
        """The live plain value after each chunk that changed it: one object, growing."""
        return self._run(self._values())

    def partials(self) -> Iterator[Any]:
        """Snapshots that are safe to keep; for a model, instances whose missing fields are None."""
        return self._run(self._partials())

    def items(
        self, path: PathLike = (), *, invalid: Literal["raise", "skip"] = "raise"
    ) -> Iterator[Any]:
        """Each element of the array at `path`, once it is finished and validated."""
        return self._run(self._items(path, invalid))

    def text(self, path: PathLike = ()) -> Iterator[str]:
        """The new, decoded characters of the string at `path`."""
        return self._run(self._text(path))

    def calls(self) -> Iterator[ToolCall]:
        """Each tool call that is fit to run, once it is finished."""
        return self._run(self._calls())

    def events(self, *, turn: bool = False) -> Iterator[Event]:
        """Each change to the live value; with `turn`, also the prose, reasoning and calls."""
        return self._run(self._events(turn))

    def result(self) -> Result[T]:
        """Read what is left, and give the verdict. A rejection is returned, not raised."""
        while not self._is_over:
            self._advance()
        return self._verdict()

    def close(self) -> None:
        """Stop reading, and release the source. An error in that goes to `result.exception`."""
        self._abandon()
        try:
            if self._timer is None:
                self._cleanup.close()
            else:
                self._timer.close(self._cleanup.close, self._source)
        except Exception as error:
            self._closing_error = error

    def _open(self) -> Iterator[Any]:
        if self._chunks is None:
            timer = self._timer
            self._chunks = (
                self._enter_source() if timer is None else timer.watch(self._enter_source)
            )
        return self._chunks

    def _enter_source(self) -> Iterator[Any]:
        self._opened = self._source
        if not hasattr(self._source, "__iter__"):
            self._opened = raw_stream_of(self._cleanup.enter_context(self._source))
        chunks: Iterator[Any] = iter(self._opened)
        return chunks

    def _run(self, view: View) -> Iterator[Any]:
        while not self._is_over:
            for item in self._advance(view):  # noqa: UP028  (`yield from` costs more for one item)
                yield item
        yield from self._after_verdict(view)
        self._verdict().unwrap()  # so that no loop ends quietly on a rejection

    def _advance(self, view: View | None = None) -> list[Any]:
        try:
            found = self._feeder.read(self._chunks or self._open(), view)
            if self._feeder.is_done:
                self._end_reading()
        except BaseException:
            self.close()
            raise
        return found

    def _end_reading(self) -> None:
        """Close the source, unless it failed and there is a raw stream behind it to go on with."""
        error, self._feeder.source_error = self._feeder.source_error, None
        raw = None if error is None else self._recover(error)
        if raw is None:
            self._is_over = True
            self.close()
        else:
            self._chunks = iter(raw) if self._timer is None else self._timer.timed(raw)


class AsyncStream(BaseStream[T]):
    """`Stream` for `async with` and `async for`. Cancellation closes the source too."""

    def __init__(self, source: Any, config: Config, wire: WireFormat | None = None) -> None:
        super().__init__(checked_source(source, "astream"), config, wire)
        self._chunks: AsyncIterator[Any] | None = None
        self._cleanup = AsyncExitStack()
        self._cleanup.push_async_callback(self._release)
        self._timer: AsyncIdleTimer | None = None
        if config.idle_timeout is not None:
            from . import idle

            self._timer = idle.AsyncIdleTimer(self._turn, config.idle_timeout)

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __aiter__(self) -> AsyncIterator[Any]:
        """The live plain value after each chunk that changed it: one object, growing."""
        return self._run(self._values())

    def partials(self) -> AsyncIterator[Any]:
        """Snapshots that are safe to keep; for a model, instances whose missing fields are None."""
        return self._run(self._partials())

    def items(
        self, path: PathLike = (), *, invalid: Literal["raise", "skip"] = "raise"
    ) -> AsyncIterator[Any]:
        """Each element of the array at `path`, once it is finished and validated."""
        return self._run(self._items(path, invalid))

    def text(self, path: PathLike = ()) -> AsyncIterator[str]:
        """The new, decoded characters of the string at `path`."""
        return self._run(self._text(path))

    def calls(self) -> AsyncIterator[ToolCall]:
        """Each tool call that is fit to run, once it is finished."""
        return self._run(self._calls())

    def events(self, *, turn: bool = False) -> AsyncIterator[Event]:
        """Each change to the live value; with `turn`, also the prose, reasoning and calls."""
        return self._run(self._events(turn))

    async def result(self) -> Result[T]:
        """Read what is left, and give the verdict. A rejection is returned, not raised."""
        while not self._is_over:
            await self._advance()
        return self._verdict()

    async def aclose(self) -> None:
        """Stop reading, and release the source. An error in that goes to `result.exception`."""
        self._abandon()
        try:
            await self._cleanup.aclose()
        except Exception as error:
            self._closing_error = error

    async def _open(self) -> AsyncIterator[Any]:
        if self._chunks is None:
            timer = self._timer
            opening = self._enter_source() if timer is None else timer.watch(self._enter_source)
            self._chunks = await opening
        return self._chunks

    async def _enter_source(self) -> AsyncIterator[Any]:
        if inspect.isawaitable(self._source) and not hasattr(self._source, "__aiter__"):
            self._source = checked_source(await self._source, "astream")
        self._opened = self._source
        if not hasattr(self._source, "__aiter__"):
            self._opened = raw_stream_of(await self._cleanup.enter_async_context(self._source))
        chunks: AsyncIterator[Any] = aiter(self._opened)
        return chunks

    async def _release(self) -> None:
        close = getattr(self._source, "aclose", None) or getattr(self._source, "close", None)
        if close is not None and inspect.isawaitable(closing := close()):
            await closing

    async def _run(self, view: View) -> AsyncIterator[Any]:
        while not self._is_over:
            for item in await self._advance(view):
                yield item
        for item in self._after_verdict(view):
            yield item
        self._verdict().unwrap()  # so that no loop ends quietly on a rejection

    async def _advance(self, view: View | None = None) -> list[Any]:
        try:
            chunks = self._chunks or await self._open()
            try:
                chunk = await anext(chunks, EXHAUSTED)
            except Exception as error:
                if (raw := self._recover(error)) is not None:
                    self._chunks = aiter(raw) if self._timer is None else self._timer.timed(raw)
                found: list[Any] = []
            else:
                found = self._feeder.take(chunk, view)
                self._is_over = self._is_over or self._feeder.is_done
        except BaseException:
            await self.aclose()
            raise
        if self._is_over:
            await self.aclose()
        return found
