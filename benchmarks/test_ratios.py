"""The headline comparisons. Each is timed in turns with its rival, so both meet the same noise."""

import json
from collections import deque
from functools import partial

import httpx2
import openai
import pytest
import workloads
from instructor import Partial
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


@pytest.mark.parametrize("guard", [GUARD, CHECKED], ids=["plain", "schema"])
@pytest.mark.parametrize(("size", "label"), [(300, "300 characters"), (SIZE, "100 KB")])
def test_valid(compare, size, label, guard):
    text, _, value = document("records", size)
    title = f"`loads` on {label} of `records`" + ", with its schema" * (guard is CHECKED)
    compare(
        "peers",
        (title, partial(guard.loads, text), value),
        ("`json.loads`", partial(json.loads, text), value),
    )


@pytest.mark.parametrize("peer", ["fast-json-repair", "json_repair"])
@pytest.mark.parametrize("size", [1_000, SIZE])
def test_sloppy(compare, size, peer):
    text, value = workloads.sloppy(size), document("records", size)[2]
    compare(
        "peers",
        (f"`loads` on {size // 1000} KB of `sloppy`", partial(GUARD.loads, text), value),
        (peer, partial(REPAIRING[peer], text), value),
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


def test_one_coercion(compare):
    text, _, value = document("records", SIZE)
    expected = Records.model_validate(value)
    damaged = text.replace('"id": 0', '"id": "0"', 1)
    compare(
        "features",
        ("One coercion in `records`, with pydantic", partial(TYPED.loads, damaged), expected),
        ("The valid text", partial(TYPED.loads, text), expected),
    )


def test_a_bad_last_item(compare):
    text, _, value = document("records", SIZE)
    index = len(value["items"]) - 1
    damaged = text.replace(f'"id": {index},', '"id": "last",')

    def work():
        return CHECKED.parse(damaged).errors[0].path

    compare(
        "features",
        ("A bad last item in `records`, with JSON Schema", work, ("items", index, "id")),
        ("The valid text", partial(CHECKED.loads, text), value),
    )


@pytest.mark.parametrize("way", ["`stream`", "`guard_client`"])
def test_over_the_sdk(compare, way):
    text, _, value = document("records", SIZE // 4)
    events = testing.chunks(text)
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    results = []
    with Server() as server:
        plain = openai.OpenAI(base_url=server.url, api_key="dummy")
        guarded = plain.copy(http_client=guard_client(httpx2.Client(), on_result=results.append))

        def ask(client):
            server.play(Reply([body]))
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
            (f"{way} over the openai SDK", work, value),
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
