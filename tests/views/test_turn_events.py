"""`events(turn=True)`: one loop over all that a model writes."""

import asyncio
from itertools import groupby

import pytest

import jsonguard
from jsonguard import testing

TOOLS = {"write": {"properties": {"body": {"type": "string"}}}, "ping": None}
CALLS = [("write", '{"body": "Dear Ada, hello."}'), ("ping", '{"n": 1}')]
WHOLE_TURN = [
    ("reasoning", (), "She wants a letter."),
    ("prose", (), "I will write it."),
    ("call_start", (0,), "write"),
    ("text", (0, "body"), "Dear Ada, hello."),
    ("call", (0,), "write"),
    ("call_start", (1,), "ping"),
    ("call", (1,), "ping"),
]


def story(events):
    """The events but for `done`, with each run of text joined and each call as its name."""
    told = (event for event in events if event.kind != "done")
    return [
        (kind, path, "".join(getattr(event.value, "name", event.value or "") for event in run))
        for (kind, path), run in groupby(told, lambda event: (event.kind, event.path))
    ]


def turn(api="chat", size=4, ending="stop"):
    return testing.chunks(
        "I will write it.", ending, api=api, calls=CALLS, reasoning="She wants a letter.", size=size
    )


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "bedrock"])
def test_a_whole_turn(api, size):
    answer = jsonguard.stream(turn(api, size), tools=TOOLS)
    events = list(answer.events(turn=True))
    # A call is finished only once the next has begun, so those two events may change places.
    assert sorted(story(events), key=WHOLE_TURN.index) == WHOLE_TURN
    assert story(events)[:4] == WHOLE_TURN[:4]
    calls = answer.result().value
    assert [e.value.id for e in events if e.kind == "call_start"] == [call.id for call in calls]
    assert [e.value.result.value for e in events if e.kind == "call"] == answer.result().data
    assert answer.result() == jsonguard.stream(turn(api, size), tools=TOOLS).result()


@pytest.mark.parametrize("size", [1, 5, 1000])
def test_calls_written_as_text_keep_their_place(size):
    text = (
        "<think>Hm.</think>First.<function=write><parameter=body>Hi</parameter></function>"
        "\n[TOOL_CALLS]ping[ARGS]{}</s>"
    )
    answer = jsonguard.stream(testing.chunks(text, size=size), tools=TOOLS, text_calls=True)
    assert story(answer.events(turn=True)) == [
        ("reasoning", (), "Hm."),
        ("prose", (), "First."),
        ("call_start", (0,), "write"),
        ("text", (0, "body"), "Hi"),
        ("call_start", (1,), "ping"),
        ("call", (0,), "write"),
        ("call", (1,), "ping"),
    ]


@pytest.mark.parametrize("text_calls", [False, True])
def test_a_chat_reply_is_shown_as_it_arrives(text_calls):
    reply = 'Grüße! Use `a[0]` if x < 3, or {"a": 1}.\n```python\nping()\n```\nAnd so <'
    answer = jsonguard.stream(testing.chunks(reply), tools=TOOLS, text_calls=text_calls)
    events = list(answer.events(turn=True))
    assert story(events) == [("prose", (), reply)]
    assert len(events) > len(reply) / 8


@pytest.mark.parametrize("size", [1, 1000])
def test_an_answer_in_the_text_is_not_prose(size):
    text = '<think>{"a": "no"}</think>Voilà:\n```json\n{"a": "yes"}\n```\nBye.'.encode()
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    events = list(jsonguard.stream(chunks).events(turn=True))
    assert story(events) == [
        ("reasoning", (), '{"a": "no"}'),
        ("prose", (), "Voilà:\n"),
        ("text", ("a",), "yes"),
        ("prose", (), "\nBye."),
    ]
    changes = [event for event in events if event.kind in ("text", "done", "reset")]
    assert changes == list(jsonguard.stream(chunks).events())


def test_a_cut_call_starts_but_is_never_given():
    events = []
    with pytest.raises(jsonguard.TruncatedError):
        events.extend(jsonguard.stream(turn(ending="token_limit"), tools=TOOLS).events(turn=True))
    assert [step for step in story(events) if step[0].startswith("call")] == [
        ("call_start", (0,), "write"),
        ("call", (0,), "write"),
        ("call_start", (1,), "ping"),
    ]


def test_a_native_call_starts_afresh_after_one_in_the_text():
    chunks = testing.chunks('[write(body="draft")]', calls=CALLS[1:])
    assert story(jsonguard.stream(chunks, tools=TOOLS, text_calls=True).events(turn=True)) == [
        ("call_start", (0,), "write"),
        ("text", (0, "body"), "draft"),
        ("reset", (), ""),
        ("call_start", (0,), "ping"),
        ("call", (0,), "ping"),
    ]


def test_async():
    async def arriving():
        for chunk in turn():
            yield chunk

    async def read():
        return [e async for e in jsonguard.astream(arriving(), tools=TOOLS).events(turn=True)]

    assert asyncio.run(read()) == list(jsonguard.stream(turn(), tools=TOOLS).events(turn=True))
