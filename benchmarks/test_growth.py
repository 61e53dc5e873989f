"""How the time of a token, and the memory of a stream, grow with the length of the answer."""

import json
import sys
import tracemalloc

import pytest
import workloads
from tools import STREAMING, jsonguard_pushed
from typed_workloads import document


@pytest.mark.parametrize("tool", STREAMING)
@pytest.mark.parametrize("size", [1_000, 10_000, 100_000])
@pytest.mark.parametrize("name", workloads.DOCUMENTS)
def test_streaming(per_token, name, size, tool):
    pushed, largest = STREAMING[tool]
    if size > largest:
        pytest.skip("quadratic")
    _, chunks, value = document(name, size)
    per_token(f"streaming {name}", tool, size, lambda: pushed(chunks), value, len(chunks))


@pytest.mark.parametrize("name", workloads.DOCUMENTS)
def test_memory(record, pass_number, name):
    if pass_number:
        pytest.skip("the same on each pass")
    text = workloads.DOCUMENTS[name](2_000_000)

    def peak_against_text_and_value():
        tracemalloc.start()
        value = json.loads(text)
        baseline = tracemalloc.get_traced_memory()[0] + sys.getsizeof(text)
        tracemalloc.clear_traces()
        streamed = jsonguard_pushed(text[start : start + 4] for start in range(0, len(text), 4))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert streamed == value
        return peak / baseline

    record("memory", name, "2 MB", peak_against_text_and_value)
