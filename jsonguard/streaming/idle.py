"""Ends a stream that has gone `idle_timeout` seconds without new output.

A stall looks to the stream like the end of its source, and the turn is told why it ended.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import Any

from ..turn.turn import Turn
from .blocking import UNFINISHED, ReaderThread

_END: Any = object()

_LEAST_TICKS = 10  # in one timeout
_LONGEST_TICK = 1.0  # seconds
_LATE = 0.02  # seconds past its time, after which a tick shows that the event loop was held
_MOST_EXTRA_TICKS = 10  # so that a loop which is always busy still finds a stall


class _IdleClock:
    """Adds up the time spent waiting for the source since the turn's last output.

    The time that the caller takes between two chunks is not the source's fault, and is left out.
    """

    def __init__(self, turn: Turn, timeout: float) -> None:
        self._turn = turn
        self._timeout = timeout
        self._output = 0
        self._waited = 0.0
        self._wait_start = 0.0

    def _start_waiting(self) -> float:
        """Return the seconds that are left."""
        output = self._turn.output_size()
        if output != self._output:
            self._output, self._waited = output, 0.0
        self._wait_start = time.monotonic()
        return self._timeout - self._waited

    def _stop_waiting(self, most: float = math.inf) -> None:
        self._waited += min(time.monotonic() - self._wait_start, most)


class IdleTimer(_IdleClock):
    """For a sync source. A blocking read cannot be timed out, so another thread makes it."""

    def __init__(self, turn: Turn, timeout: float) -> None:
        super().__init__(turn, timeout)
        self._reader = ReaderThread()
        self._chunks: Iterator[Any] = iter(())

    def watch(self, open_source: Callable[[], Iterator[Any]]) -> Iterator[Any]:
        """Open the source, and return its chunks, which end early at a stall."""
        chunks = self._wait_for(open_source)
        return self.timed(() if chunks is _END else chunks)

    def timed(self, chunks: Iterable[Any]) -> Iterator[Any]:
        """The chunks of a source that is already open."""
        self._chunks = iter(chunks)
        return self

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        chunk = self._wait_for(partial(next, self._chunks, _END))
        if chunk is _END:
            raise StopIteration
        return chunk

    def close(self, release: Callable[[], object], source: object) -> None:
        """End any read of `source` that is under way, and call `release`."""
        self._reader.finish(release, source)

    def _wait_for(self, read: Callable[[], Any]) -> Any:
        seconds = self._start_waiting()
        try:
            outcome = self._reader.call(read, seconds) if seconds > 0 else UNFINISHED
        finally:
            self._stop_waiting()
        if outcome is UNFINISHED:
            self._turn.stall()
            return _END
        return outcome


class AsyncIdleTimer(_IdleClock):
    """For an async source. A stall cancels the read, in the task that made it.

    While other code holds the event loop, nothing can be read, which is not the source's fault.
    So the time is counted in short ticks, and a tick that comes late counts as only one.
    """

    _chunks: AsyncIterator[Any] | None = None
    _next_tick: asyncio.TimerHandle
    _extra_ticks = _MOST_EXTRA_TICKS

    async def watch(
        self, open_source: Callable[[], Awaitable[AsyncIterator[Any]]]
    ) -> AsyncIterator[Any]:
        """Open the source, and return its chunks, which end early at a stall."""
        chunks = await self._wait_for(open_source)
        return self if chunks is _END else self.timed(chunks)

    def timed(self, chunks: AsyncIterable[Any]) -> AsyncIterator[Any]:
        """The chunks of a source that is already open."""
        self._chunks = aiter(chunks)
        return self

    def __aiter__(self) -> AsyncIterator[Any]:
        return self

    async def __anext__(self) -> Any:
        chunk = _END if self._chunks is None else await self._wait_for(self._chunks.__anext__)
        if chunk is _END:
            raise StopAsyncIteration
        return chunk

    async def _wait_for(self, read: Callable[[], Awaitable[Any]]) -> Any:
        if self._start_waiting() > 0:
            timeout = asyncio.timeout(None)
            try:
                async with timeout:
                    self._tick_later(timeout)
                    return await read()
            except Exception:
                # A source may raise its own `TimeoutError`, or another error when it is cancelled.
                if not timeout.expired():
                    raise
            finally:
                self._next_tick.cancel()
                self._stop_waiting(most=self._tick)
        self._turn.stall()
        return _END

    @property
    def _tick(self) -> float:
        return min(self._timeout / _LEAST_TICKS, _LONGEST_TICK)

    def _tick_later(self, timeout: asyncio.Timeout) -> None:
        self._next_tick = asyncio.get_running_loop().call_later(self._tick, self._on_tick, timeout)

    def _on_tick(self, timeout: asyncio.Timeout) -> None:
        is_late = time.monotonic() - self._wait_start > self._tick + _LATE
        if self._waited == 0:
            self._extra_ticks = _MOST_EXTRA_TICKS
        self._stop_waiting(most=self._tick)
        if is_late and self._extra_ticks > 0 and self._waited > self._timeout - self._tick:
            self._extra_ticks -= 1
            self._waited = self._timeout - self._tick  # What came meanwhile is yet to be read.
        if self._start_waiting() > 0:
            self._tick_later(timeout)
        else:
            timeout.reschedule(0)
