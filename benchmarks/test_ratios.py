"""The comparisons. Each job is timed in turns with its rival, so both meet the same noise."""

import json
import subprocess
import sys
import time
from collections import deque
from functools import partial
from itertools import cycle
from pathlib import Path

import httpx2
import jiter
import openai
import orjson
import pytest
import workloads
from instructor import Partial
from support.cli import COMMAND, write_lines
from support.server import Reply, Server, json_reply
from tools import GUARD, REPAIRING, jsonguard_pushed, streaming_json_parser_pushed
from typed_workloads import Records, document, real_answers

import jsonguard
from jsonguard import testing
from jsonguard.integrations import guard_client

SIZE = 100_000
NATIVE_PEER = "streaming-json-parser"
BARE_PARSER = "`Parser` on the same tokens"
TYPED = jsonguard.Guard(Records)
CHECKED = jsonguard.Guard(workloads.RECORDS_SCHEMA)
BATCH = [*COMMAND, *"batch in.jsonl -o out.jsonl --field text --schema schema.json".split()]
LOOP_SCRIPT = Path(__file__).with_name("plain_loop.py")
PLAIN_LOOP = [sys.executable, LOOP_SCRIPT, "schema.json", "in.jsonl", "out.jsonl"]


def on_a_copy(loads, text):
    """A string keeps its UTF-8 once orjson or pydantic has asked for it, which a new one lacks."""
    return lambda: loads(text + " ")


def last(outputs):
    return deque(outputs, maxlen=1)[0]


@pytest.mark.parametrize("name", workloads.DOCUMENTS)
def test_parser(compare, name):
    _, chunks, value = document(name, SIZE)
    compare(
        "peers",
        (f"`Parser` on `{name}`", partial(jsonguard_pushed, chunks), value),
        (NATIVE_PEER, partial(streaming_json_parser_pushed, chunks), value),
    )


def test_short_answers(compare):
    streams, values = map(list, zip(*real_answers(), strict=True))
    compare(
        "peers",
        ("A new `Parser` for each short answer", lambda: [*map(jsonguard_pushed, streams)], values),
        (NATIVE_PEER, lambda: [*map(streaming_json_parser_pushed, streams)], values),
    )


@pytest.mark.parametrize(
    ("label", "name", "size", "guard", "peer"),
    [
        ("300 characters of `records`", "records", 300, GUARD, json),
        ("100 KB of `records`", "records", SIZE, GUARD, json),
        ("100 KB of `records`", "records", SIZE, GUARD, orjson),
        ("100 KB of `file_write`", "file_write", SIZE, GUARD, json),
        ("300 characters of `records`, with its schema", "records", 300, CHECKED, json),
        ("100 KB of `records`, with its schema", "records", SIZE, CHECKED, json),
    ],
)
def test_valid(compare, label, name, size, guard, peer):
    text, _, value = document(name, size)
    compare(
        "peers",
        (f"`loads` on {label}", on_a_copy(guard.loads, text), value),
        (f"`{peer.__name__}.loads`", on_a_copy(peer.loads, text), value),
    )


@pytest.mark.parametrize("peer", REPAIRING)
@pytest.mark.parametrize("size", [1_000, SIZE])
def test_sloppy(compare, size, peer):
    text, value = workloads.sloppy(size), document("records", size)[2]
    compare(
        "peers",
        (f"`loads` on {size // 1000} KB of `sloppy`", on_a_copy(GUARD.loads, text), value),
        (peer, on_a_copy(REPAIRING[peer], text), value),
    )


def test_partials_against_instructor(compare):
    """instructor's cost is quadratic, so the list is a short one."""
    _, chunks, value = document("records", 30 * 270)
    compare(
        "peers",
        (
            "`partials()` on 30 records",
            lambda: last(TYPED.stream(chunks).partials()).model_dump(),
            value,
        ),
        (
            "instructor",
            lambda: last(Partial[Records].model_from_chunks(chunks)).model_dump(),
            value,
        ),
    )


def against_the_parser(compare, title, name, work, expected):
    _, chunks, value = document(name, SIZE)
    compare(
        "features",
        (title, partial(work, chunks), expected),
        (BARE_PARSER, partial(jsonguard_pushed, chunks), value),
    )


def test_text(compare):
    def work(chunks):
        return "".join(GUARD.stream(chunks).text("content"))

    content = document("file_write", SIZE)[2]["content"]
    against_the_parser(compare, "`text()` on `file_write`", "file_write", work, content)


@pytest.mark.parametrize(
    ("title", "work"),
    [
        (
            "`items()`",
            lambda chunks: Records.model_construct(items=[*TYPED.stream(chunks).items("items")]),
        ),
        ("`partials()`", lambda chunks: last(TYPED.stream(chunks).partials())),
        ("`fail_fast`", partial(jsonguard_pushed, guard=jsonguard.Guard(Records, fail_fast=True))),
    ],
)
def test_typed_records(compare, title, work):
    expected = Records.model_validate(document("records", SIZE)[2])
    against_the_parser(compare, f"{title} on `records`, with pydantic", "records", work, expected)


@pytest.mark.parametrize("markup", ["JSON", "XML"])
def test_a_call_written_as_text(compare, markup):
    text, _, value = document("file_write", SIZE)
    call = f'{{"name": "write", "arguments": {text}}}'
    if markup == "XML":
        parameters = "".join(f"<parameter={key}>\n{value[key]}\n</parameter>\n" for key in value)
        call = f"<function=write>\n{parameters}</function>"
    chunks = workloads.tokens(f"<tool_call>\n{call}\n</tool_call>")
    guard = jsonguard.Guard(tools={"write": None}, text_calls=True)

    def work(_):
        return jsonguard_pushed(chunks, guard)[0].result.value

    title = f"`file_write` as a call written in {markup}"
    against_the_parser(compare, title, "file_write", work, value)


@pytest.mark.parametrize("api", workloads.EVENTS)
def test_server_sent_events(compare, api):
    _, chunks, value = document("records", SIZE // 5)
    events = workloads.EVENTS[api](chunks)
    body = [*map(workloads.framed, events)]
    data = [event.partition(b"data: ")[2] for event in body]
    compare(
        "features",
        (f"`stream` on raw events of {api}", lambda: last(GUARD.stream(body, wire="sse")), value),
        ("jiter on each event", lambda: last(map(jiter.from_json, data)), events[-1]),
    )


@pytest.mark.parametrize(
    ("way", "name"),
    [("`stream`", "records"), ("`guard_client`", "records"), ("`guard_client`", "file_write")],
)
def test_over_the_sdk(compare, way, name):
    text, _, value = document(name, SIZE // 20)
    events = testing.chunks(text)
    body = [f"data: {json.dumps(event)}\n\n".encode() for event in events]
    results = []
    with Server() as server:
        plain = openai.OpenAI(base_url=server.url, api_key="dummy")
        guarded = plain.copy(http_client=guard_client(httpx2.Client(), on_result=results.append))

        def ask(client):
            server.play(Reply(body))
            return client.chat.completions.create(
                model="m", messages=[], response_format={"type": "json_object"}, stream=True
            )

        def work():
            if way == "`stream`":
                return last(GUARD.stream(ask(plain)))
            last(ask(guarded))
            return results.pop().value

        compare(
            "features",
            (f"{way} over the openai SDK, on `{name}`", work, value),
            ("The SDK alone", lambda: sum(1 for _ in ask(plain)), len(events)),
        )


def test_a_short_call_among_many_tools(compare):
    fields = {
        f"field_{n}": {"type": "string", "description": "One of the fields"} for n in range(6)
    }
    parameters = {"type": "object", "properties": fields, "required": ["field_0"]}
    functions = [{"name": f"tool_{n}", "parameters": parameters} for n in range(40)]
    tools = [{"type": "function", "function": function} for function in functions]
    arguments = '{"field_0": "a value"}'
    reply = json_reply(testing.response(calls=[("tool_7", arguments)]))
    with Server() as server:
        plain = openai.OpenAI(base_url=server.url, api_key="dummy")
        guarded = plain.copy(http_client=guard_client(openai.DefaultHttpxClient()))

        def ask(client):
            server.play(reply)
            answer = client.chat.completions.create(model="m", messages=[], tools=tools)
            return answer.choices[0].message.tool_calls[0].function.arguments

        compare(
            "features",
            ("`guard_client` on a short call with 40 tools", partial(ask, guarded), arguments),
            ("The SDK alone", partial(ask, plain), arguments),
        )


def test_a_new_process(compare, tmp_path):
    def repair_with(module):
        command = [sys.executable, "-c", f"import {module}; print({module}.loads('{{a: 1,}}'))"]
        return partial(subprocess.check_output, command, cwd=tmp_path, text=True)

    compare(
        "features",
        ("A new process that repairs one text", repair_with("jsonguard"), "{'a': 1}\n"),
        ("The same with json_repair", repair_with("json_repair"), "{'a': 1}\n"),
        clock=time.perf_counter,
    )


def batch_jobs(folder, answers, count, schema):
    """Writes `count` rows. Returns what makes a job of a command that reads them."""
    numbered = zip(range(count), cycle(answers))
    write_lines(folder / "in.jsonl", ({"id": n, "text": text} for n, text in numbered))
    (folder / "schema.json").write_text(json.dumps(schema))

    def percent_ok(command):
        (folder / "out.jsonl").unlink(missing_ok=True)
        subprocess.run(command, cwd=folder, capture_output=True)
        return (folder / "out.jsonl").read_bytes().count(b'"ok": true') * 100 / count

    return lambda *command: partial(percent_ok, command)


@pytest.mark.parametrize(
    ("name", "answers", "count", "schema", "percent_ok"),
    [
        ("long", workloads.extractions(), 6_000, workloads.RECORDS_SCHEMA, 75),
        ("short", workloads.labels(), 80_000, workloads.LABEL_SCHEMA, 94),
    ],
    ids=["long", "short"],
)
def test_batch(compare, tmp_path, name, answers, count, schema, percent_ok):
    job = batch_jobs(tmp_path, answers, count, schema)
    compare(
        "peers",
        (f"`batch` on {name} rows", job(*BATCH), percent_ok),
        ("json_repair and jsonschema", job(*PLAIN_LOOP), percent_ok),
        clock=time.perf_counter,
        once=True,
    )


def test_batch_with_two_jobs(compare, tmp_path):
    job = batch_jobs(tmp_path, workloads.extractions(), 20_000, workloads.RECORDS_SCHEMA)
    compare(
        "peers",
        ("`batch --jobs 2` on long rows", job(*BATCH, "--jobs", "2"), 75),
        ("One job", job(*BATCH), 75),
        clock=time.perf_counter,
        once=True,
    )
