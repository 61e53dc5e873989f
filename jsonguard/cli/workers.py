"""Worker processes that cannot hang the command, or outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

from .options import WRONG_CALL

_IS_POSIX = os.name == "posix"
# A forked worker has nothing to import. From Python 3.14 on, forking is no longer the default.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_SECONDS_BETWEEN_CHECKS = 0.5


class _WorkerDied(BaseException):
    """Raised wherever the main thread happens to be, so no `except Exception` may catch it."""


@contextmanager
def worker_pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    """A pool whose loss of a worker ends the command with a message."""
    context = multiprocessing.get_context(_START_METHOD)
    try:
        with (
            _watching_workers() as check,
            ProcessPoolExecutor(jobs, context, _start_worker) as pool,
        ):
            # The first task starts the workers, and a fork is safe only before any thread runs.
            pool.submit(int).result()
            check()  # so that it knows the workers before one can die
            yield pool
    except (BrokenExecutor, _WorkerDied):
        print(
            "jsonguard: a worker process died, so the run was stopped", file=sys.stderr, flush=True
        )
        os._exit(WRONG_CALL)  # an ordinary exit would wait for the pool


@contextmanager
def _watching_workers() -> Iterator[Callable[[], None]]:
    """A pool waits for ever on a worker that was killed while it sent a result.

    A timer looks for such deaths. SIGCHLD would not do: it comes only once, and if another thread
    receives it, the main thread sleeps on.
    """
    workers: set[BaseProcess] = set()

    def check(*_: object) -> None:
        workers.update(multiprocessing.active_children())
        if any(worker.exitcode for worker in workers):
            raise _WorkerDied

    if not _IS_POSIX:
        yield check
        return
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_CHECKS, _SECONDS_BETWEEN_CHECKS)
    try:
        yield check
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _start_worker() -> None:
    """Leave the terminal's signals to the main process, which cleans up, and end when it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if _IS_POSIX:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.setpgrp()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
