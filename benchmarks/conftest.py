import gc
import math
import time
import timeit
from statistics import median

import pytest

# A shared machine changes speed by the second, so the whole suite runs several times over and
# the report takes the median of the passes.
PASSES = 5
SECONDS_A_PASS = 0.1
TURNS_A_PASS = 5
SECONDS_A_TURN = 0.02


@pytest.fixture(scope="session", params=range(PASSES), autouse=True)
def pass_number(request):
    return request.param


@pytest.fixture
def measure(benchmark, pass_number):
    """Checks the result of `work`, then times it. `amount` counts its tokens, bytes or rows."""

    def run(work, expected, *, table, row, column, amount=1, **more):
        key = (table, row, column)
        if _first_seconds.get(key, 0) > 1.5 and table != "batch":
            pytest.skip("slow enough that one pass is plenty")
        started = time.perf_counter()
        assert work() == expected
        seconds = _first_seconds.setdefault(key, time.perf_counter() - started)
        benchmark.extra_info.update(table=table, row=row, column=column, amount=amount, **more)
        rounds = SECONDS_A_PASS / seconds
        benchmark.pedantic(
            work, rounds=max(1, min(30, int(rounds))), iterations=max(1, int(rounds / 30))
        )

    return run


@pytest.fixture
def compare(benchmark):
    """Times two jobs in turns. Each is a title, a function, and what that must return."""

    def run(table, ours, rival):
        timers = [_checked_timer(work, expected) for _, work, expected in (ours, rival)]
        ratios = []
        benchmark.pedantic(lambda: ratios.append(timers[0]() / timers[1]()), rounds=TURNS_A_PASS)
        benchmark.extra_info.update(table=table, row=ours[0], column=rival[0], ratio=median(ratios))

    return run


def _checked_timer(work, expected):
    """Gives the seconds of one call, by the thread's own clock, which leaves out a server's."""
    assert work() == expected
    timer = timeit.Timer(work, setup=gc.enable, timer=time.thread_time)
    calls = math.ceil(SECONDS_A_TURN / timer.timeit(1))
    return lambda: timer.timeit(calls) / calls


_first_seconds = {}
