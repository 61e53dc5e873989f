import time

import pytest

# A shared machine changes speed by the second, so the whole suite runs several times over and
# the report takes each benchmark's best round.
PASSES = 3
SECONDS_A_PASS = 0.15


@pytest.fixture(scope="session", params=range(PASSES), autouse=True)
def pass_number(request):
    return request.param


@pytest.fixture
def measure(benchmark, pass_number):
    """Checks the result of `work`, then times it. `amount` counts its tokens, bytes or rows."""

    def run(work, expected, *, table, row, column, amount=1, **more):
        key = (table, row, column)
        if _first_seconds.get(key, 0) > 8:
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


_first_seconds = {}
