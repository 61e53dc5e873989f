"""A thread that makes a sync source's blocking calls, so that the caller can stop waiting."""

from __future__ import annotations

import contextvars
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from .internals import shut_down_connection

UNFINISHED: Any = object()

_Job: TypeAlias = Callable[[], Any]
_Outcome: TypeAlias = tuple[Any, BaseException | None]

# How long an interrupted read gets to end, and how often its connection is looked for meanwhile.
_GRACE_SECONDS = 0.25
_POLL_SECONDS = 0.005


class ReaderThread:
    """Runs one call at a time, and only when asked, so nothing is read ahead of the caller.

    The source is opened, read and released in this one thread and context, as it would be in the
    caller's. It is a daemon thread, since a read that cannot be ended must not keep Python alive.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._outcomes: SimpleQueue[_Outcome] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._is_busy = False
        # This also ends the thread of a stream that is dropped without being closed.
        self._dismiss = weakref.finalize(self, self._jobs.put, None)

    def call(self, job: _Job, seconds: float | None) -> Any:
        """What `job` returns or raises, or `UNFINISHED` if this call or an earlier one ran late."""
        if self._is_busy:
            return UNFINISHED
        if self._thread is None:
            self._thread = _start(_serve, self._jobs, self._outcomes)
        self._is_busy = True
        self._jobs.put(job)
        try:
            value, error = self._outcomes.get(
                timeout=None if seconds is None else min(seconds, threading.TIMEOUT_MAX)
            )
        except Empty:
            return UNFINISHED
        self._is_busy = False
        if error is not None:
            raise error
        return value

    def finish(self, release: _Job, source: object) -> None:
        """End the call that is under way, if any, then run `release` and end the thread."""
        if not self._dismiss.alive:
            return
        if self._is_busy:
            self._jobs.put(release)
            self._dismiss()
            self._interrupt(source)
            return
        try:
            self.call(release, None)
        finally:
            self._dismiss()
            if self._thread is not None and not self._is_busy:
                self._thread.join()

    def _interrupt(self, source: object) -> None:
        thread = self._thread
        assert thread is not None
        deadline = time.monotonic() + _GRACE_SECONDS
        while thread.is_alive() and time.monotonic() < deadline:
            shut_down_connection(thread.ident or 0)
            thread.join(_POLL_SECONDS)
        if thread.is_alive():
            # Some sources end a read when they are closed. In others `close` waits for the read.
            _start(_close_quietly, source).join(_GRACE_SECONDS)
            thread.join(_GRACE_SECONDS / 5)


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    run = contextvars.copy_context().run
    thread = threading.Thread(None, run, "jsonguard reader", (function, *arguments), daemon=True)
    thread.start()
    return thread


def _serve(jobs: SimpleQueue[_Job | None], outcomes: SimpleQueue[_Outcome]) -> None:
    while (job := jobs.get()) is not None:
        try:
            outcomes.put((job(), None))
        except BaseException as error:
            outcomes.put((None, error))
        del job  # It may refer to the stream, which could then never be collected.


def _close_quietly(source: Any) -> None:
    # A running generator refuses to close, and a stream manager has no `close`.
    with suppress(Exception):
        source.close()
