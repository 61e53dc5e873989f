"""Model output is untrusted: whatever it is, it gives a Result, in step with its size."""

import asyncio
import gc
import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import jiter
import pytest
from degenerate import SHAPES
from pydantic import BaseModel
from support.apis import CHAT
from support.parsing import pushed
from workloads import records, tokens

import jsonguard


class Node(BaseModel):
    c: "list[Node] | int"


TREE = {
    "properties": {"c": {"anyOf": [{"type": "integer"}, {"type": "array", "items": {"$ref": "#"}}]}}
}
UNGUARDED = {"max_whitespace": None, "max_repeat": None}


@pytest.mark.parametrize("name", SHAPES)
def test_degenerate_text_gives_a_small_verdict(name):
    text = SHAPES[name](4_000)
    result = jsonguard.parse(text, **UNGUARDED)
    streamed = pushed(tokens(text), **UNGUARDED)
    assert (streamed.status, streamed.repairs) == (result.status, result.repairs)
    report = result.to_dict()
    assert len(json.dumps([report["errors"], report["repairs"]])) < 20_000


def test_a_megabyte_under_a_memory_cap():
    program = """
import resource, jsonguard
resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))
for unit in ("[", "{", "{}", "7", '{"a":', '"', "\\\\", "<think>"):
    print(jsonguard.parse(unit * (1_000_000 // len(unit))).status)
"""
    assert (
        subprocess.check_output([sys.executable, "-P", "-c", program]).split() == [b"rejected"] * 8
    )


@pytest.mark.parametrize(
    ("fits", "passes", "options", "limit"),
    [
        ("[" * 200 + "]" * 200, "[" * 201 + "]" * 201, {}, "max_depth"),
        ("[" * 200 + "1" + "]" * 200, "[" * 201 + "1" + "]" * 201, {}, "max_depth"),
        ('[["[["]]', "[[[]]]", {"max_depth": 2}, "max_depth"),
        ("[" + "7" * 4300 + "]", "[" + "7" * 4301 + "]", {}, "4,300"),
        ("0." + "7" * 4298, "0." + "7" * 4299, {}, "4,300"),
        ('"abc"', '"abcd"', {"max_chars": 5}, "max_chars"),
    ],
    ids=range(6),
)
def test_limits_are_exact_and_named(fits, passes, options, limit):
    options = {**options, **UNGUARDED}
    assert jsonguard.parse(fits, **options).status == pushed(fits, **options).status == "valid"
    assert pushed([passes], **options) == pushed(passes, **options)
    for result in (jsonguard.parse(passes, **options), pushed(passes, **options)):
        assert (result.errors[0].kind, result.ending) == ("limit", "aborted")
        assert limit in result.errors[0].message
    assert jsonguard.parse(passes, **options).text == passes


@pytest.mark.parametrize("schema", [Node, TREE])
@pytest.mark.parametrize(
    ("leaf", "status"), [("1", "valid"), ('"1"', "repaired"), ('"x"', "rejected")]
)
def test_nesting_at_the_limit_with_a_recursive_schema(schema, leaf, status):
    text = '{"c": [' * 99 + f'{{"c": {leaf}}}' + "]}" * 99
    result = jsonguard.parse(text, schema)
    assert result.status == pushed(tokens(text), schema, fail_fast=True).status == status
    assert len(json.dumps(result.to_dict()["errors"])) < 50_000


@pytest.mark.parametrize("schema", [None, {"items": {"$ref": "#"}}, list])
def test_recursion_errors_never_escape(schema):
    text = "[" * 2000 + "]" * 2000
    guard = jsonguard.Guard(schema, max_depth=10_000, **UNGUARDED)
    assert {error["kind"] for error in guard.parse(text).to_dict()["errors"]} <= {"limit"}
    assert not guard.parse(f"{text} [] {text}"[:-1]).ok
    for view in ("partials", "items"):
        answer = guard.stream([text[:3000], text[3000:]])
        try:
            list(getattr(answer, view)())
        except jsonguard.GuardError:
            assert schema is not None


def test_thousands_of_tool_calls():
    calls = [(name, f'{{"n": {number}}}') for number in range(2000) for name in "fg"]
    events = CHAT.events("", "tool_calls", calls)
    result = jsonguard.stream(events, tools={"f": None}).result()
    assert (len(result.tool_calls), len(result.errors)) == (4000, 20)


def test_an_sse_line_with_no_end():
    endless = iter(lambda: b"x" * 1000, None)
    result = jsonguard.stream(endless, wire="sse", max_chars=10_000).result()
    assert (result.errors[0].kind, result.ending) == ("limit", "aborted")


def test_one_guard_in_many_threads_and_tasks():
    guard = jsonguard.Guard(dict[str, list[int]])

    def text(n):
        return f"{{'k{n}': ['{n}', {n}]}}"

    async def arriving(n):
        for token in tokens(text(n)):
            await asyncio.sleep(0)
            yield token

    async def together():
        return await asyncio.gather(*(guard.astream(arriving(n)).result() for n in range(1000)))

    expected = [{f"k{n}": [n, n]} for n in range(1000)]
    assert [result.value for result in asyncio.run(together())] == expected
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: guard.loads(text(n)), range(1000))) == expected


def test_memory_is_flat_over_many_parses():
    guard = jsonguard.Guard({"additionalProperties": {"type": "integer"}})

    def blocks_after(numbers):
        for n in numbers:
            guard.parse(f'{{"k{n}": {n}' + ("}", ",}", "")[n % 3])
        gc.collect()
        jiter.cache_clear()  # it keeps some thousands of recent strings
        return sys.getallocatedblocks()

    settled = blocks_after(range(20_000, 25_000))
    assert blocks_after(range(20_000)) < settled + 1000


def test_streaming_takes_little_more_memory_than_the_value():
    text = records(300_000)
    chunks = [token.encode() for token in tokens(text)]

    def peak(work):
        tracemalloc.start()
        work()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(lambda: pushed(chunks)) <= 2 * (
        sys.getsizeof(text) + peak(lambda: json.loads(text))
    )


def test_a_row_of_too_many_values_is_refused_without_a_scan():
    text = '{"a": 1}\n' * 100_001
    (error,) = jsonguard.parse(text, multiple="all").errors
    assert (error.kind, error.offset) == ("limit", 900_000)
