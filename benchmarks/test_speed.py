"""CPU time for each part of the job. report.py turns a run into docs/performance.md."""

import json
import sys
import time
import tracemalloc

import pytest
import workloads
from tools import GUARD, REPAIRING, STREAMING, WHOLE, jsonguard_pushed
from typed_workloads import Records, document, real_answers

import jsonguard

pytestmark = pytest.mark.benchmark(timer=time.thread_time)
SIZES = [1_000, 10_000, 100_000, 1_000_000]


@pytest.mark.parametrize("tool", STREAMING)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", workloads.DOCUMENTS)
def test_streaming(measure, name, size, tool):
    pushed, largest = STREAMING[tool]
    if size > largest and not (name == "records" and tool in ("streaming-json-parser", "ijson")):
        pytest.skip("quadratic")
    _, chunks, value = document(name, size)
    measure(
        lambda: pushed(chunks),
        value,
        table=f"streaming {name}",
        row=tool,
        column=size,
        amount=len(chunks),
    )


@pytest.mark.parametrize("tool", STREAMING)
def test_real_tokens(measure, tool):
    pushed, answers = STREAMING[tool][0], real_answers()
    measure(
        lambda: [pushed(chunks) for chunks, _ in answers],
        [value for _, value in answers],
        table="real tokens",
        row=tool,
        column=f"{len(answers)} answers",
        amount=sum(len(chunks) for chunks, _ in answers),
    )


@pytest.mark.parametrize("size", SIZES[2:])
def test_items(measure, size):
    _, chunks, value = document("records", size)
    guard = jsonguard.Guard(Records)

    def work():
        return sum(1 for _ in guard.stream(chunks).items("items"))

    measure(
        work,
        len(value["items"]),
        table="views",
        row="`items()` on `records`",
        column=size,
        amount=len(chunks),
    )


@pytest.mark.parametrize("size", SIZES[2:])
def test_text(measure, size):
    _, chunks, value = document("file_write", size)

    def work():
        return "".join(GUARD.stream(chunks).text("content"))

    measure(
        work,
        value["content"],
        table="views",
        row="`text()` on `file_write`",
        column=size,
        amount=len(chunks),
    )


@pytest.mark.parametrize("tool", [*WHOLE, "jsonguard, with the schema"])
@pytest.mark.parametrize("size", [300, *SIZES])
def test_valid(measure, size, tool):
    text, _, value = document("records", size)
    if tool == "LangChain" and size > 100_000:
        pytest.skip("slow")
    loads = WHOLE.get(tool) or jsonguard.Guard(workloads.RECORDS_SCHEMA).loads
    measure(
        lambda: loads(text), value, table="valid", row=tool, column=size, amount=len(text.encode())
    )


@pytest.mark.parametrize("tool", REPAIRING)
@pytest.mark.parametrize("size", SIZES)
def test_sloppy(measure, size, tool):
    text, value = workloads.sloppy(size), document("records", size)[2]
    measure(
        lambda: REPAIRING[tool](text),
        value,
        table="sloppy",
        row=tool,
        column=size,
        amount=len(text.encode()),
    )


@pytest.mark.parametrize("name", workloads.DOCUMENTS)
def test_memory(measure, pass_number, name):
    if pass_number:
        pytest.skip("the same on each pass")
    text = workloads.DOCUMENTS[name](10_000_000)

    def stream():
        return jsonguard_pushed(text[start : start + 4] for start in range(0, len(text), 4))

    tracemalloc.start()
    value = json.loads(text)
    baseline = tracemalloc.get_traced_memory()[0] + sys.getsizeof(text)
    tracemalloc.clear_traces()
    stream()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    measure(stream, value, table="memory", row=name, column="10 MB", memory=peak / baseline)
