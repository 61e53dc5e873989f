"""However a server numbers, names and repeats the fragments of calls, each reaches its own."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonguard

TOOLS = dict.fromkeys(["read", "read_file", "write"])


def fragment(arguments="", name=None, index=None, id=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def calls_in(chunks):
    result = jsonguard.stream(iter(chunks), tools=TOOLS).result()
    return [(call.name, call.result.value) for call in result.value] if result.ok else None


def chat(fragments):
    chunks = [{"choices": [{"delta": {"tool_calls": [one]}}]} for one in fragments]
    return [*chunks, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}]


@given(
    values=st.lists(st.text('{}"\\ a', max_size=6), min_size=1, max_size=3),
    size=st.integers(1, 9),
    indexes=st.sampled_from(["proper", "none", "zero", "first only", "counts fragments"]),
    ids=st.sampled_from(["first", "every", "none", "constant"]),
    repeats_name=st.booleans(),
    has_header=st.booleans(),
)
def test_any_servers_habits(values, size, indexes, ids, repeats_name, has_header):
    calls = [("read", {"n": n, "deep": {"text": text}}) for n, text in enumerate(values)]
    if indexes == "counts fragments" and ids == "none":
        repeats_name = False  # a new index with a name and no id can only be a new call
    fragments = []
    for number, (name, arguments) in enumerate(calls):
        text = json.dumps(arguments)
        pieces = [""] * has_header + [text[i : i + size] for i in range(0, len(text), size)]
        for place, piece in enumerate(pieces):
            index = {
                "proper": number,
                "zero": 0,
                "first only": None if place else number,
                "counts fragments": len(fragments),
            }.get(indexes)
            has_id = ids == "every" or (ids == "first" and not place)
            call_id = f"id{number}" if has_id else "same" if ids == "constant" else None
            named = name if repeats_name or not place else None
            fragments.append(fragment(piece, named, index, call_id))
    assert calls_in(chat(fragments)) == calls


@pytest.mark.parametrize(
    ("fragments", "calls"),
    [
        pytest.param(
            [
                fragment('{"a": ', "read", 0, "x"),
                fragment('{"b": ', "write", 1, "y"),
                fragment("1}", None, 1, "x"),
                fragment("2}", None, 0, "y"),
            ],
            [("read", {"a": 1}), ("write", {"b": 2})],
            id="a known id outranks the index",
        ),
        pytest.param(
            [fragment("", "read", 0), fragment('{"a": 1}', "write", 0)],
            [("read", {}), ("write", {"a": 1})],
            id="another name after no arguments",
        ),
        pytest.param(
            [fragment('{"a": 1}', "read", 0, "x"), fragment("", "read", 0)],
            [("read", {"a": 1})],
            id="the name once more at the end",
        ),
        pytest.param(
            [fragment('{"a"', "read", 0, "x"), fragment(": 1}", "read", 0, "y")],
            [("read", {"a": 1})],
            id="a new id on each fragment",
        ),
        pytest.param(
            [fragment('{"a": 1}', "read", 0), fragment('{"a":1}', "read", 0)],
            [("read", {"a": 1})],
            id="all of the call again",
        ),
        pytest.param(
            [fragment('{"a": 1}', "read", 0, "x"), fragment('{"a": 1, "b": 2}', "read", 0, "x")],
            None,
            id="snapshots that are each closed never run twice",
        ),
        pytest.param(
            [
                fragment("", "read", "0"),
                fragment("", "write", "1"),
                fragment('{"a": 1}', None, "0"),
            ],
            [("read", {"a": 1}), ("write", {})],
            id="indexes as strings",
        ),
    ],
)
def test_fragments(fragments, calls):
    assert calls_in(chat(fragments)) == calls


def test_a_gateway_may_announce_a_call_twice_and_number_its_deltas_apart():
    use = {"type": "tool_use", "id": "t", "name": "read", "input": {}}
    start = {"type": "content_block_start", "index": 1, "content_block": use}
    delta = {"type": "input_json_delta", "partial_json": '{"a": 1}'}
    more = {"type": "content_block_delta", "index": 0, "delta": delta}
    end = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    assert calls_in([start, start, more, end]) == [("read", {"a": 1})]


def test_gemini_may_send_a_name_and_then_its_arguments():
    parts = [{"name": "read", "args": {}}, {"args": {"a": 1}}, {"name": "write"}]
    content = [{"parts": [{"functionCall": part}]} for part in parts]
    chunks = [{"candidates": [{"content": one, "finishReason": "STOP"}]} for one in content]
    assert calls_in(chunks) == [("read", {"a": 1}), ("write", {})]


@pytest.mark.parametrize("last_word", ["arguments.done", "output_item.done", "completed"])
@pytest.mark.parametrize(
    ("streamed", "final", "value"),
    [
        ("", '{"a": 12}', {"a": 12}),
        ('{"a": 1', '{"a": 12}', {"a": 12}),
        ('{"a": 12}', '{"a":12}', {"a": 12}),
        ('{"a": 12}', "{}", {"a": 12}),
        ('{"a": 12}', '{"a": 13}', None),
        ('{"a": 1}', '{"a": true}', None),
        ('{"a": 12, "b": "x', '{"a": 12}', None),
    ],
)
def test_the_final_arguments_of_responses(streamed, final, value, last_word):
    item = {"type": "function_call", "id": "i", "call_id": "c", "name": "read", "arguments": ""}
    done, topic = item | {"arguments": final}, "response.function_call_arguments"
    last = {
        "arguments.done": {"type": f"{topic}.done", "item_id": "i", "arguments": final},
        "output_item.done": {"type": "response.output_item.done", "item": done},
        "completed": {"type": "response.completed", "response": {"output": [done]}},
    }
    events = [
        {"type": "response.output_item.added", "item": item},
        {"type": f"{topic}.delta", "item_id": "i", "delta": streamed},
        last[last_word],
        {"type": "response.completed", "response": {"output": []}},
    ]
    assert calls_in(events) == (value and [("read", value)])


@pytest.mark.parametrize("shared", ["id", "call_id", "output_index"])
@pytest.mark.parametrize("has_new_ids", [False, True])
def test_responses_calls_are_told_apart_and_counted_once(shared, has_new_ids):
    events, items = [], []
    for n in range(2):
        ids = {"id": f"i{n}", "call_id": f"c{n}", "output_index": n + 1} | {shared: "0"}
        item = {"type": "function_call", "name": "read", "arguments": "", **ids}
        delta = {"type": "response.function_call_arguments.delta", "delta": f'{{"a": {n}}}'}
        events += [{"type": "response.output_item.added", "item": item, **ids}]
        events += [delta | {"item_id": ids["id"]}]
        renamed = {"id": f"j{n}", "call_id": f"d{n}"} if has_new_ids else {}
        items.append(item | renamed | {"arguments": delta["delta"]})
    last = {"type": "response.completed", "response": {"output": items}}
    assert calls_in([*events, last]) == calls_in([last]) == [("read", {"a": n}) for n in range(2)]


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_calls": [{"name": "read", "arguments": '{"a": 1}'}]},
        {"tool_calls": fragment('{"a": 1}', "read")},
        {"tool_calls": [{"function": {"name": "read", "parameters": {"a": 1}}}]},
        {"tool_calls": [fragment("", "read"), fragment('{"a": 1}')]},
        {"tool_calls": [fragment('{"a": 1}', "read")], "function_call": {"name": "read"}},
    ],
)
def test_a_stored_call_in_an_odd_shape_is_not_missed(fields):
    choice = {"message": {"content": "One moment.", **fields}, "finish_reason": "stop"}
    assert calls_in([{"choices": [choice]}]) == [("read", {"a": 1})]
