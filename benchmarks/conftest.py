import gc
import math
import time
import timeit
from statistics import median

import pytest

# A shared machine changes speed by the second, so the whole suite runs several times over and
# the report takes the median of the passes.
PASSES = 5
TURNS_A_PASS = 5
SECONDS_A_TURN = 0.02
SLOW_SECONDS = 0.3  # a streaming tool that takes this long is timed only once


@pytest.fixture(scope="session", params=range(PASSES), autouse=True)
def pass_number(request):
    return request.param


@pytest.fixture(autouse=True)
def _small_heap():
    """Spares the collector all that the peers have loaded, which a real program would lack."""
    gc.freeze()


@pytest.fixture
def record(benchmark):
    """Stores what `measure` returns as one figure of a table."""

    def run(table, row, column, measure):
        figure = benchmark.pedantic(measure, rounds=1)
        benchmark.extra_info.update(table=table, row=row, column=column, figure=figure)

    return run


@pytest.fixture
def compare(record):
    """Times two jobs in turns. Each is a title, a function, and what that must return.

    The thread's own clock leaves out a server's time. A command needs the wall clock, and one that
    takes seconds is run only `once` in a pass.
    """

    def run(table, ours, rival, clock=time.thread_time, once=False):
        def ratio():
            jobs = [Job(work, expected, clock) for _, work, expected in (ours, rival)]
            if once:
                return jobs[0].first_seconds / jobs[1].first_seconds
            return median(jobs[0].seconds() / jobs[1].seconds() for _ in range(TURNS_A_PASS))

        record(table, ours[0], rival[0], ratio)

    return run


@pytest.fixture
def per_token(record):
    """Times one tool on its own. A slow one takes part only in the first pass."""

    def run(table, tool, size, work, expected, tokens):
        if (table, tool, size) in _slow:
            pytest.skip("slow enough that one pass is plenty")

        def seconds():
            job = Job(work, expected, time.thread_time)
            if job.first_seconds > SLOW_SECONDS:
                _slow.add((table, tool, size))
                return job.first_seconds / tokens
            return job.seconds() / tokens

        record(table, tool, size, seconds)

    return run


class Job:
    """A function whose result has been checked."""

    def __init__(self, work, expected, clock):
        started = clock()
        result = work()
        self.first_seconds = clock() - started
        assert result == expected
        self._timer = timeit.Timer(work, setup=gc.enable, timer=clock)
        self._calls = 0

    def seconds(self):
        """What one call takes, once the first has loaded all that it needs."""
        self._calls = self._calls or math.ceil(SECONDS_A_TURN / self._timer.timeit(1))
        return self._timer.timeit(self._calls) / self._calls


_slow = set()
