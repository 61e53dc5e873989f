"""Worker processes that cannot hang the command, or outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager

from .options import WRONG_CALL

_IS_POSIX = os.name == "posix"
# Only the death of our own child sends us a signal. A fork server, which is the default on Linux
# from Python 3.14, would make the workers our grandchildren.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@contextmanager
def worker_pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    """A pool whose loss of a worker ends the command with a message."""

    # A pool waits for ever on a worker that was killed while it sent a result. So we watch for
    # deaths ourselves, and after one we leave without waiting for the pool.
    def on_child_exit(*_: object) -> None:
        if len(multiprocessing.active_children()) < jobs:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            raise BrokenExecutor

    context = multiprocessing.get_context(_START_METHOD)
    with ProcessPoolExecutor(jobs, context, initializer=_start_worker) as pool:
        try:
            if _IS_POSIX:
                signal.signal(signal.SIGCHLD, on_child_exit)
            # The first task starts the workers, and a fork is safe only before any thread runs.
            pool.submit(int).result()
            yield pool
        except BrokenExecutor:
            message = "jsonguard: a worker process died, so no output file was written"
            print(message, file=sys.stderr, flush=True)
            os._exit(WRONG_CALL)
        finally:
            if _IS_POSIX:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _start_worker() -> None:
    """Leave the terminal's signals to the main process, which cleans up, and end when it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if _IS_POSIX:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.setpgrp()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
