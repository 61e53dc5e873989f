"""An event that is read by its likeness to the last one gives what parsing it would give."""

import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.data import CORPUS, outside

import jsonguard
from jsonguard import testing
from jsonguard.providers import wire


def chat(delta, **others):
    return {"id": "c", "created": 1, "choices": [{"index": 0, "delta": delta}], **others}


def anthropic(index, kind, key):
    return lambda piece: {
        "type": "content_block_delta",
        "index": index,
        "delta": {"type": kind, key: piece},
    }


def responses(topic, item):
    return lambda piece: {"type": f"response.{topic}.delta", "item_id": item, "delta": piece}


def block(index, kind):
    start = {"type": kind, "id": f"t{index}", "name": "f"}
    return lambda _: {"type": "content_block_start", "index": index, "content_block": start}


def item(kind, item_id, **others):
    added = {"type": kind, "id": item_id, "name": "f", **others}
    return lambda _: {"type": "response.output_item.added", "item": added}


def fragment(index, call_id=None, name=None):
    call = {"index": index, "id": call_id}
    return lambda piece: chat(
        {"tool_calls": [call | {"function": {"name": name, "arguments": piece}}]}
    )


# For each API, the kinds of event that a stream is made of. The first ones open it.
KINDS = {
    "chat": [
        lambda piece: chat({"role": "assistant", "content": piece}),
        lambda piece: chat({"content": piece, "reasoning_content": ""}),
        lambda piece: chat({"reasoning": piece}),
        lambda piece: chat({"reasoning": "Hm.", "content": piece}),
        lambda piece: chat({"reasoning": piece, "channel": "analysis"}),
        lambda piece: {"choices": [{"delta": {"reasoning": piece}, "message": {"content": "x"}}]},
        lambda piece: chat({"refusal": piece}),
        lambda piece: chat({"content": "x"}, other={"content": piece}),
        lambda piece: chat({"content": piece}, usage={"completion_tokens": 1}),
        lambda piece: {"choices": [{"index": 1, "delta": {"content": piece}}]},
        lambda piece: {"choices": [{"delta": {"content": piece}, "finish_reason": "stop"}]},
        *(fragment(0, "a", "f"), fragment(0), fragment(1, "b", "f"), fragment(1), fragment(0, "b")),
    ],
    "anthropic": [
        *(
            block(0, "thinking"),
            block(1, "tool_use"),
            block(2, "text"),
            block(1, "server_tool_use"),
        ),
        *(anthropic(n, "text_delta", "text") for n in range(3)),
        *(anthropic(n, "thinking_delta", "thinking") for n in range(3)),
        *(anthropic(n, "input_json_delta", "partial_json") for n in range(3)),
        lambda _: {"type": "content_block_stop", "index": 0},
        lambda _: {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ],
    "responses": [
        *(item("message", "m"), item("function_call", "f"), item("function_call", "g")),
        *(item("reasoning", "r"), item("message", "c", phase="commentary")),
        *(responses("output_text", name) for name in "mcf"),
        *(responses("function_call_arguments", name) for name in "fg"),
        *(responses("reasoning_text", name) for name in "rc"),
        responses("refusal", "m"),
        lambda _: {"type": "response.completed", "response": {}},
    ],
}
PIECES = st.sampled_from(
    ["", "{", '"a"', ": 1", "}", "é", "\n", "\\", "\ud83d", "\ude00", ',"id":"']
)


def padded(event, number, is_ascii=True):
    """The JSON of an event, with a counter and with padding as OpenAI and Anthropic add it."""
    noise = {"sequence_number": number, "obfuscation": "x" * (number % 3)}
    return json.dumps(event | noise, ensure_ascii=is_ascii)[:-1] + " " * (number % 4) + "}"


def outcome(chunks):
    result = jsonguard.stream(iter(chunks), tools={"f": None}, wire="sse").result()
    return result, result.messages(), result.reasoning, result.usage


@pytest.mark.parametrize("api", KINDS)
@given(data=st.data())
def test_the_shortcut_equals_the_general_path(api, data):
    kinds = KINDS[api]
    runs = st.lists(st.tuples(st.sampled_from(kinds), st.lists(PIECES, max_size=5)), max_size=6)
    events = [kind("x") for kind in kinds[: data.draw(st.integers(0, 1)) if api == "chat" else 3]]
    events += [kind(piece) for kind, pieces in data.draw(runs) for piece in pieces]
    assume(events)
    is_ascii, end = data.draw(st.booleans()), data.draw(st.sampled_from(["\n\n", "\r\n\r\n"]))
    chunks = [
        f"data: {padded(event, n, is_ascii)}{end}".encode(errors="surrogatepass")
        for n, event in enumerate(events)
    ]
    if data.draw(st.booleans()):
        number = data.draw(st.integers(0, len(chunks) - 1))
        at = data.draw(st.integers(0, len(chunks[number]) - 1))
        damage = data.draw(st.sampled_from([b"", b"\n", b"\xff", b'"', b"\\", b"0"]))
        chunks[number] = chunks[number][:at] + damage + chunks[number][at + 1 :]
    # Only `bytes` are matched against patterns.
    assert outcome(chunks) == outcome([b"".join(chunks)]) == outcome(map(bytearray, chunks))


@pytest.mark.parametrize(
    "path", sorted((CORPUS / "wire").glob("*.sse")), ids=lambda path: path.name
)
def test_it_does_on_a_real_servers_bodies(path):
    assert outcome([path.read_bytes()]) == outcome([bytearray(path.read_bytes())])


def test_it_does_on_vendors_bodies():
    for path in outside("recordings").glob("*.sse"):
        body = path.read_bytes()
        assert outcome([body]) == outcome([bytearray(body)]), path.name


@pytest.mark.parametrize("api", KINDS)
@pytest.mark.parametrize("is_call", [False, True])
def test_few_events_are_parsed(api, is_call, monkeypatch):
    text = json.dumps({"words": [f"word {n}" for n in range(200)]})
    events = testing.chunks(api=api, **({"calls": [("f", text)]} if is_call else {"text": text}))
    chunks = [f"data: {padded(event, n)}\n\n".encode() for n, event in enumerate(events)]
    parsed, feed = [], wire.Wire.feed
    monkeypatch.setattr(wire.Wire, "feed", lambda *given: parsed.append(1) or feed(*given))
    assert jsonguard.stream(iter(chunks), wire="sse").result().value == json.loads(text)
    assert len(parsed) < 15 < len(chunks) / 10
