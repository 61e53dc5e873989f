"""Replies that mislead nobody reach a guarded client just as they reach an unguarded one."""

import pytest
from support.clients import (
    PAY,
    PAYMENT,
    REWRITTEN,
    Client,
    content_type_of,
    frames_of,
    reply_of,
    request_for,
)
from support.server import Reply

import jsonguard
from jsonguard import testing

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["stored", "streamed"])
TOOLS = PAY | {"now": {"type": "object", "properties": {}}, "find": {"properties": {"query": {}}}}
WRITTEN = '<tool_call>{"name": "pay", "arguments": {"amount": 1}}</tool_call>'


def as_unguarded(api, stream, reply, options, **request):
    """What the SDK reads, which must be the same with and without the guard."""
    plain, guarded = (Client(api, replies=[reply], options=one) for one in (None, options))
    seen = guarded.ask(stream, **request)
    assert seen == plain.ask(stream, **request)
    return seen


@pytest.mark.parametrize("attempts", [1, 2])
@pytest.mark.parametrize(
    ("api", "text", "ending"),
    [
        ("chat", "Dabei kann ich nicht helfen.", "refusal"),
        ("chat", "", "content_filter"),
        ("responses", "I can't fill in {name}.", "refusal"),
        ("responses", "Well, the", "content_filter"),
        ("anthropic", "", "refusal"),
        ("anthropic", "No puedo [lo siento].", "refusal"),
    ],
)
@both_ways
def test_a_refusal_to_a_request_for_json_is_shown(api, stream, text, ending, attempts):
    reply = reply_of(api, stream, text, ending)
    seen = as_unguarded(api, stream, reply, {"attempts": attempts}, schema=PAYMENT)
    assert (seen.refusal or seen.text) == text


@both_ways
def test_a_refusal_of_a_forced_call_is_shown(stream):
    reply = reply_of("chat", stream, "No.", "refusal")
    assert as_unguarded("chat", stream, reply, {}, tools=PAY, tool_choice="required").refusal


def without_reason(api, **turn):
    """A stream that has its API's last event, but no end reason."""
    events = testing.chunks(api=api, **turn)
    if api == "chat":
        return Reply([*frames_of(api, events[:-1]), b"data: [DONE]\n\n"])
    if api == "ollama":
        del events[-1]["done_reason"]
    else:
        events[-2]["delta"]["stop_reason"] = None
    return Reply(frames_of(api, events), content_type_of(api, True))


each_api = pytest.mark.parametrize("api", [api for api in REWRITTEN if api != "responses"])


@each_api
def test_what_is_whole_needs_no_end_reason(api):
    calls = without_reason(api, calls=[("pay", '{"amount": 1}'), ("now", "{}")])
    assert len(as_unguarded(api, True, calls, {}, tools=TOOLS).calls) == 2
    answer = without_reason(api, text='{"amount": 1}')
    assert as_unguarded(api, True, answer, {}, schema=PAYMENT).text == '{"amount": 1}'


@pytest.mark.parametrize(
    ("turn", "calls"),
    [
        ({"calls": [("pay", "{'amount': 1,}")]}, [("pay", {"amount": 1})]),
        ({"calls": [("now", "")]}, [("now", {})]),
        ({"text": WRITTEN}, [("pay", {"amount": 1})]),
    ],
)
def test_repairs_need_no_end_reason(turn, calls):
    client = Client("chat", replies=[without_reason("chat", **turn)], options={"text_calls": True})
    seen = client.ask(True, TOOLS)
    assert (seen.calls, seen.reason) == (calls, "tool_calls" if "text" in turn else None)


@pytest.mark.parametrize("choices", [[], [{"index": 0, "delta": {"content": ""}}], None])
@pytest.mark.parametrize("turn", [{"calls": [("now", "{}")]}, {"text": '{"amount": 1}'}])
def test_the_usage_stays_last_with_no_end_reason(turn, choices):
    *events, _ = testing.chunks(**turn)
    if choices is not None:
        events.append(events[-1] | {"choices": choices})
    events[-1]["usage"] = {"completion_tokens": 9}
    reply = Reply([*frames_of("chat", events), b"data: [DONE]\n\n"])
    assert as_unguarded("chat", True, reply, {}, tools=TOOLS, schema=PAYMENT).output_tokens == 9


@pytest.mark.parametrize("api", ["chat", "anthropic"])
@pytest.mark.parametrize(
    "turn",
    [
        {"calls": [("now", "{}"), ("pay", '{"amount": 1')]},
        {"calls": [("find", '{"query": {"a": "b"}')]},
        {"calls": [("find", "")]},
        {"text": '{"query": ["a"]'},
        {"text": WRITTEN[:16]},
    ],
)
def test_with_no_end_reason_nothing_that_is_open_gets_closed(api, turn):
    client = Client(api, replies=[without_reason(api, **turn)], options={"text_calls": True})
    with pytest.raises(jsonguard.GuardError):
        client.ask(True, TOOLS)


@pytest.mark.parametrize(
    ("api", "ending"), [("chat", "disconnected"), ("responses", "max_messages")]
)
def test_a_closed_call_does_not_make_a_cut_turn_whole(api, ending):
    reply = reply_of(api, True, ending=ending, calls=[("pay", '{"amount": 1}')])
    with pytest.raises(jsonguard.TruncatedError):
        Client(api, replies=[reply], options={}).ask(True, PAY)


@both_ways
@pytest.mark.parametrize(
    "text", ['```json\n{"key": process.env.KEY, "n": () => 1}\n```\nPut that in.', "{'a': foo(}"]
)
def test_code_that_opens_like_json_is_not_taken_for_a_broken_call(stream, text):
    reply = reply_of("chat", stream, text)
    assert as_unguarded("chat", stream, reply, {"text_calls": True}, tools=PAY).text == text


NOW = {"type": "function", "name": "now", "parameters": TOOLS["now"]}


@both_ways
@pytest.mark.parametrize(
    "more",
    [
        {"prompt": {"id": "one that has the tools"}},
        {"tools": PAY, "input": [{"type": "tool_search_output", "tools": [NOW]}]},
        {"tools": PAY, "input": [{"type": "additional_tools", "tools": [NOW]}]},
    ],
)
def test_a_call_to_a_tool_that_is_given_elsewhere_is_not_asked_for_again(stream, more):
    reply = reply_of("responses", stream, calls=[("now", "{}")])
    client = Client("responses", replies=[reply, reply], options={"attempts": 2})
    assert (client.ask(stream, **more).calls, len(client.requests)) == ([("now", {})], 1)


def test_a_reply_to_a_stored_prompt_is_repaired():
    reply = reply_of("responses", False, calls=[("pay", "{'amount': 1}")])
    seen = Client("responses", replies=[reply], options={}).ask(False, prompt={"id": "p"})
    assert seen.calls == [("pay", {"amount": 1})]


def test_a_tool_that_a_search_lists_again_keeps_its_schema():
    (pay,) = request_for("responses", PAY)["tools"]
    reply = reply_of("responses", False, calls=[("pay", '{"amount": "12"}')])
    found = [{"type": "tool_search_output", "tools": [pay]}]
    seen = Client("responses", replies=[reply], options={}).ask(False, PAY, input=found)
    assert seen.calls == [("pay", {"amount": 12})]


@pytest.mark.parametrize("api", ["responses", "anthropic"])
def test_a_blank_text_keeps_its_place_before_a_call(api):
    reply = reply_of(api, True, "\n\n", calls=[("now", "{}")])
    sdk = Client(api, replies=[reply], options={"text_calls": True}).sdk
    create = sdk.responses.create if api == "responses" else sdk.messages.create
    events = [event.to_dict() for event in create(stream=True, **request_for(api, TOOLS))]
    parts = [event.get("item") or event.get("content_block") for event in events]
    assert next(filter(None, parts))["type"] in ("message", "text")
