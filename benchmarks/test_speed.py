"""CPU time for each part of the job. report.py turns a run into docs/performance.md."""

import json
import sys
import time
import tracemalloc
from collections import deque
from functools import cache
from pathlib import Path
from typing import Literal

import pytest
import workloads
from instructor import Partial
from pydantic import BaseModel
from support.apis import CHAT
from support.server import Reply, Server
from tools import GUARD, REPAIRING, STREAMING, WHOLE, jsonguard_pushed

import jsonguard

# The thread's own time, so that a loopback server's does not count.
pytestmark = pytest.mark.benchmark(timer=time.thread_time)
SIZES = [1_000, 10_000, 100_000, 1_000_000]


class Record(BaseModel):
    id: int
    name: str
    price: float
    in_stock: bool
    status: Literal["new", "paid", "shipped"]
    tags: list[str]
    note: str | None


class Records(BaseModel):
    items: list[Record]


@cache
def document(name, size):
    text = workloads.DOCUMENTS[name](size)
    return text, workloads.tokens(text), json.loads(text)


@cache
def real_answers():
    """The token chunks and values of the corpus's answers that every peer can read: valid ones."""
    lines = (Path(__file__).parents[1] / "corpus/outputs.jsonl").read_bytes().splitlines()
    answers = [(row["chunks"], jsonguard.parse(row["text"])) for row in map(json.loads, lines)]
    return [
        ([c for c in chunks if c], r.value)
        for chunks, r in answers
        if r.status == "valid" and r.text[0] in "{["
    ]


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


@pytest.mark.parametrize("tool", ["jsonguard", "streaming-json-parser"])
@pytest.mark.parametrize("turn", range(8))
def test_the_closest_pair_in_turns(measure, turn, tool):
    """Taking turns gives both the same share of the machine's quiet moments."""
    test_streaming(measure, "records", 100_000, tool)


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

    measure(work, len(value["items"]), table="views", row="items", column=size, amount=len(chunks))


@pytest.mark.parametrize("size", SIZES[2:])
def test_text(measure, size):
    _, chunks, value = document("file_write", size)

    def work():
        return "".join(GUARD.stream(chunks).text("content"))

    measure(work, value["content"], table="views", row="text", column=size, amount=len(chunks))


@pytest.mark.parametrize(
    ("tool", "items"), [("jsonguard", 100), ("instructor", 100), ("jsonguard", 1000)]
)
def test_partials(measure, tool, items):
    _, chunks, value = document("records", items * 270)

    def work():
        if tool == "jsonguard":
            snapshots = jsonguard.stream(chunks, Records).partials()
        else:
            snapshots = Partial[Records].model_from_chunks(chunks)
        (latest,) = deque(snapshots, maxlen=1)
        return latest.model_dump()

    measure(work, value, table="partials", row=tool, column=f"{items:,} items", amount=len(chunks))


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


@pytest.mark.parametrize("tool", ["iterating", "jsonguard"])
@pytest.mark.parametrize("turn", range(6))
def test_over_the_sdk(measure, tool, turn):
    text, chunks, value = document("records", 100_000)
    body = b"".join(map(CHAT.frame, CHAT.events(text, "stop")))
    with Server() as server:
        client = CHAT.client(server.url)

        def work():
            server.play(Reply([body]))
            source = CHAT.call(client, True)
            if tool == "iterating":
                return sum(1 for _ in source)
            with GUARD.stream(source) as answer:
                for _ in answer:
                    pass
            return answer.result().value

        expected = len(chunks) + 2 if tool == "iterating" else value
        measure(work, expected, table="sdk", row=tool, column=100_000, amount=len(chunks))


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
