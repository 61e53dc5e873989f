"""Counts work, for tests of how it grows."""

import sys


def lines_run(work):
    """How many lines of Python `work` runs, which unlike its time is the same on every run."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
    return count
