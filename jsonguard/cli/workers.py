"""The worker processes of `batch --jobs`."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Any

from .options import WRONG_CALL

# A forked worker has nothing to import. From Python 3.14 on, forking is no longer the default.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_SECONDS_TO_CLEAN_UP = 3
_WORKER_DIED = "a worker process died, so the run was stopped"


@contextmanager
def worker_pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    """A pool whose loss of a worker ends the command with a message."""
    context = multiprocessing.get_context(_START_METHOD)
    try:
        with ProcessPoolExecutor(jobs, context, _start_worker) as pool:
            # The first task starts the workers, and a fork is safe only before any thread runs.
            pool.submit(int).result()
            workers = multiprocessing.active_children()
            threading.Thread(target=_end_if_stuck, args=[workers], daemon=True).start()
            yield pool
    except BrokenExecutor:
        raise ValueError(_WORKER_DIED) from None


def _end_if_stuck(workers: Sequence[Any]) -> None:
    """The pool waits for ever on a worker that was killed while it sent a result."""
    wait([worker.sentinel for worker in workers])
    time.sleep(_SECONDS_TO_CLEAN_UP)
    if any(worker.exitcode for worker in workers):
        print(f"jsonguard: {_WORKER_DIED}", file=sys.stderr, flush=True)
        os._exit(WRONG_CALL)


def _start_worker() -> None:
    """Leave the terminal's signals to the main process, which cleans up, and end when it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if os.name == "posix":
        os.setpgrp()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
