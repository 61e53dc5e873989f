"""Opens and closes what the caller passed as a stream."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, ExitStack
from typing import TYPE_CHECKING, Any

from ..excerpts import describe_shape
from ..turn.turn import Turn
from .internals import raw_stream_of, stream_behind

if TYPE_CHECKING:
    from .idle import AsyncIdleTimer, IdleTimer

# An iterable, an SDK's stream manager, or (async) a call that has yet to be awaited.
_PROTOCOLS = {
    "stream": ("__iter__", "__enter__"),
    "astream": ("__aiter__", "__aenter__", "__await__"),
}


class SyncSource:
    """An iterable or an SDK's stream manager. `chunks` is None until it is opened."""

    def __init__(self, given: Any) -> None:
        self.given = _checked([given] if isinstance(given, (str, bytes)) else given, "stream")
        self.chunks: Iterator[Any] | None = None
        self._opened: Any = None
        self._timer: IdleTimer | None = None
        self._cleanup = ExitStack()
        if hasattr(self.given, "__iter__") and hasattr(self.given, "close"):
            self._cleanup.callback(self.given.close)

    def open(self, turn: Turn) -> Iterator[Any]:
        """The chunks. They end early at a stall, and `turn` is then told of it."""
        if self.chunks is not None:
            return self.chunks
        if turn.config.idle_timeout is None:
            self.chunks = self._enter()
        else:
            from .idle import IdleTimer  # It loads threads and asyncio, which most streams lack.

            self._timer = IdleTimer(turn, turn.config.idle_timeout)
            self.chunks = self._timer.watch(self._enter)
        return self.chunks

    def recover(self, error: Exception) -> bool:
        """Whether there are more chunks to read, although the source has raised this."""
        raw, self._opened = stream_behind(self._opened, error), None
        if raw is not None:
            self.chunks = iter(raw) if self._timer is None else self._timer.timed(raw)
        return raw is not None

    def close(self) -> None:
        """Release the source, and end any read of it that is under way."""
        if self._timer is None:
            self._cleanup.close()
        else:
            self._timer.close(self._cleanup.close, self.given)

    def _enter(self) -> Iterator[Any]:
        self._opened = self.given
        if not hasattr(self.given, "__iter__"):
            self._opened = raw_stream_of(self._cleanup.enter_context(self.given))
        chunks: Iterator[Any] = iter(self._opened)
        return chunks


class AsyncSource:
    """The same for async code, where the source may also be a call that is yet to be awaited."""

    def __init__(self, given: Any) -> None:
        self.given = _checked(given, "astream")
        self.chunks: AsyncIterator[Any] | None = None
        self._opened: Any = None
        self._timer: AsyncIdleTimer | None = None
        self._cleanup = AsyncExitStack()
        self._cleanup.push_async_callback(self._release)

    async def open(self, turn: Turn) -> AsyncIterator[Any]:
        """The chunks. They end early at a stall, and `turn` is then told of it."""
        if self.chunks is not None:
            return self.chunks
        if turn.config.idle_timeout is None:
            self.chunks = await self._enter()
        else:
            from .idle import AsyncIdleTimer

            self._timer = AsyncIdleTimer(turn, turn.config.idle_timeout)
            self.chunks = await self._timer.watch(self._enter)
        return self.chunks

    def recover(self, error: Exception) -> bool:
        """Whether there are more chunks to read, although the source has raised this."""
        raw, self._opened = stream_behind(self._opened, error), None
        if raw is not None:
            self.chunks = aiter(raw) if self._timer is None else self._timer.timed(raw)
        return raw is not None

    async def close(self) -> None:
        """Release the source."""
        await self._cleanup.aclose()

    async def _enter(self) -> AsyncIterator[Any]:
        if isinstance(self.given, Awaitable) and not hasattr(self.given, "__aiter__"):
            self.given = _checked(await self.given, "astream")
        self._opened = self.given
        if not hasattr(self.given, "__aiter__"):
            self._opened = raw_stream_of(await self._cleanup.enter_async_context(self.given))
        chunks: AsyncIterator[Any] = aiter(self._opened)
        return chunks

    async def _release(self) -> None:
        close = getattr(self.given, "aclose", None) or getattr(self.given, "close", None)
        if close is not None and isinstance(closing := close(), Awaitable):
            await closing


def is_stored(source: Any) -> bool:
    """Whether this is a whole text or response, as against something that yields chunks."""
    if isinstance(source, (str, bytes, bytearray)):
        return True
    if isinstance(source, (Iterator, AsyncIterator, list)):
        return False
    from ..providers.registry import is_whole_response  # a stream of plain text loads no provider

    return is_whole_response(source)


def _checked(source: Any, function: str) -> Any:
    """The stream in `source`, or a `TypeError` that names the function to use for it."""
    if isinstance(source, dict):
        from ..providers.registry import stream_in

        source = stream_in(source)
    if is_stored(source):
        raise TypeError(f"{function}() takes a stream; for a whole text or response, use parse()")
    if isinstance(source, dict) or not any(hasattr(source, name) for name in _PROTOCOLS[function]):
        other = "astream" if function == "stream" else "stream"
        is_other = any(hasattr(source, name) for name in _PROTOCOLS[other])
        hint = f"; use {other}()" if is_other and not isinstance(source, dict) else ""
        raise TypeError(f"{function}() cannot read {describe_shape(source)}{hint}")
    return source
