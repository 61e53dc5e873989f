"""The bytes themselves: what is kept, what waits, and what goes on at once."""

import json
import random

import hypothesis
import pytest
from hypothesis import strategies as st
from support.clients import PAY, PAYMENT, REWRITTEN, content_type_of, frames_of, request_for
from support.data import ROOT, outside

import jsonguard
from jsonguard import testing
from jsonguard.relay.relay import relay_for
from jsonguard.relay.request import RequestReader

each_api = pytest.mark.parametrize("api", REWRITTEN)
BROKEN = [("pay", '{"amount": 1250,}')]
JSON_MODE = {"messages": [], "response_format": {"type": "json_object"}}


def relay_of(body, content_type="text/event-stream", **options):
    request = RequestReader(options, 1, None).read("/", {}, json.dumps(body).encode())
    return relay_for(request, content_type)


def passed(relay, pieces):
    """What goes on after each piece, and last what goes on at the end."""
    outputs = []
    for piece in pieces:
        outputs.append(relay.feed(piece))
        if relay.error:
            return outputs
    return [*outputs, relay.end()]


def events_in(outputs):
    lines = [line.removeprefix(b"data:").strip() for line in b"".join(outputs).splitlines()]
    return [json.loads(line) for line in lines if line.startswith(b"{")]


def read_back(api, outputs, **options):
    return jsonguard.stream(
        outputs, wire="ndjson" if api == "ollama" else "sse", **options
    ).result()


def stored(request, body, **options):
    relay = relay_of(request, "application/json", **options)
    output = b"".join(passed(relay, [json.dumps(body).encode()]))
    if relay.error:
        raise relay.error
    return json.loads(output)


@each_api
def test_prose_and_reasoning_go_on_at_once_and_byte_for_byte(api):
    frames = frames_of(api, testing.chunks("Two and two make four.", api=api, reasoning="Easy."))
    outputs = passed(relay_of(request_for(api, PAY), content_type_of(api, True)), frames)
    assert outputs[: len(frames) - 2] == frames[:-2]
    assert events_in(outputs) == events_in(frames)


@each_api
def test_nothing_of_a_call_goes_on_before_the_verdict_but_the_client_hears_from_us(api):
    frames = frames_of(api, testing.chunks("On it.", api=api, calls=[("pay", '{"amount": 1}')]))
    relay = relay_of(request_for(api, PAY), content_type_of(api, True))
    for frame in frames:
        output = relay.feed(frame)
        assert output
        assert (b"pay" in output) == bool(relay.results)
    assert relay.results or b"pay" in relay.end()


@each_api
@pytest.mark.parametrize(
    "text",
    [
        '{"amount": 12, "note": "a rather long note"}',
        '```json\n{"amount": 12, "note": "a rather long note"}\n```',
        "{amount: 12, note: 'a rather long note',}",
    ],
)
def test_json_arrives_as_it_is_written_and_its_last_bracket_waits(api, text):
    frames = frames_of(api, testing.chunks(text, api=api, size=1))
    relay = relay_of(request_for(api, schema=PAYMENT), content_type_of(api, True))
    early = []
    for frame in frames:
        output = relay.feed(frame)
        early += [] if relay.results else [output]
    shown = read_back(api, early).text
    assert shown.startswith('{"amount": 12, "note": "a rather long not')
    assert "}" not in shown


def test_a_chat_stream_keeps_its_ids_usage_signatures_and_unknown_fields():
    events = testing.chunks("On it.", calls=BROKEN)
    signature = {"google": {"thought_signature": "c2ln"}}
    for event in events:
        event["system_fingerprint"] = "fp"
        for call in event["choices"][0]["delta"].get("tool_calls", []):
            call |= {"extra_content": signature} if "id" in call else {}
    events[-1]["choices"][0]["native_finish_reason"] = "STOP"
    events.append(events[-1] | {"choices": [], "usage": {"completion_tokens": 9, "cost": 0.25}})
    got = events_in(passed(relay_of(request_for("chat", PAY)), frames_of("chat", events)))
    assert {(event["id"], event["system_fingerprint"]) for event in got} == {("chat", "fp")}
    function = {"name": "pay", "arguments": '{"amount": 1250}'}
    call = {"index": 0, "id": "call0", "type": "function", "function": function}
    assert got[-3]["choices"][0]["delta"] == {"tool_calls": [call | {"extra_content": signature}]}
    assert got[-2:] == events[-2:]


def test_usage_beside_a_blank_choice_stays_last_and_comments_do_not_wait():
    events = testing.chunks(calls=BROKEN)
    blank = {"index": 0, "delta": {"role": "assistant", "content": ""}, "finish_reason": None}
    events.append(events[0] | {"choices": [blank], "usage": {"completion_tokens": 9}})
    frames = frames_of("chat", events)
    frames.insert(3, b": working\n\n")
    outputs = passed(relay_of(request_for("chat", PAY)), frames)
    assert (outputs[3], events_in(outputs)[-2:]) == (frames[3], events[-2:])
    assert b"".join(outputs).endswith(b"data: [DONE]\n\n")


def test_a_server_that_ignores_stream_is_still_checked():
    request = request_for("chat", PAY) | {"stream": True}
    right = testing.response(calls=[("pay", '{"amount": 1250}')])
    assert stored(request, testing.response(calls=BROKEN)) == right
    with pytest.raises(jsonguard.TruncatedError):
        stored(request, testing.response("", "token_limit", calls=[("pay", '{"amount": 12')]))


def test_the_fields_of_held_chunks_arrive():
    events = testing.chunks(calls=BROKEN)
    events[1]["citations"] = ["a"]
    events.insert(-1, events[-1] | {"usage": {"completion_tokens": 9}})
    *_, call, end = events_in(passed(relay_of(request_for("chat", PAY)), frames_of("chat", events)))
    assert (call["citations"], end) == (["a"], events[-2])


@each_api
def test_a_stored_response_changes_only_where_it_is_repaired(api):
    def marked(value):
        if isinstance(value, list):
            return list(map(marked, value))
        if not isinstance(value, dict) or "amount" in value:
            return value
        return {key: marked(member) for key, member in value.items()} | {"x_new": 1}

    broken, right = (
        marked(testing.response("On it.", api=api, calls=[("pay", text)], reasoning="Hm."))
        for text in ('{"amount": "12"}', '{"amount": 12}')
    )
    assert stored(request_for(api, PAY), broken) == right


def test_half_of_a_character_stays_an_escape_so_that_the_call_can_be_sent_back():
    body = testing.response(calls=[("pay", r'{"amount": 1, "note": "\ud83d é",}')])
    (call,) = stored(request_for("chat", PAY), body)["choices"][0]["message"]["tool_calls"]
    assert call["function"]["arguments"] == r'{"amount": 1, "note": "\ud83d é"}'


def test_every_choice_is_repaired_and_judged():
    def streams(second, ending):
        first, other = testing.chunks("{'a': 1}"), testing.chunks(second, ending)
        for event in other:
            event["choices"][0]["index"] = 1
        mixed = sorted([*enumerate(first), *enumerate(other)], key=lambda pair: pair[0])
        relay = relay_of(JSON_MODE | {"n": 2})
        return relay, passed(relay, frames_of("chat", [event for _, event in mixed]))

    relay, outputs = streams("```json\n[2, 3,]\n```", "stop")
    assert [read_back("chat", outputs, choice=n).text for n in (0, 1)] == ['{"a": 1}', "[2, 3]"]
    assert [result.value for result in relay.results] == [{"a": 1}, [2, 3]]
    assert isinstance(streams("[2, 3", "token_limit")[0].error, jsonguard.TruncatedError)
    body = testing.response("{}")
    body["choices"].append(testing.response('{"a": 12', "token_limit")["choices"][0] | {"index": 1})
    with pytest.raises(jsonguard.TruncatedError):
        stored(JSON_MODE | {"n": 2}, body)


@pytest.mark.parametrize("api", ["chat", "anthropic"])
def test_the_servers_own_error_reaches_the_client_without_the_call(api):
    events = testing.chunks("", "provider_error", api=api, calls=[("pay", '{"amount": 12')])
    relay = relay_of(request_for(api, PAY))
    outputs = passed(relay, frames_of(api, events))
    assert (events_in(outputs)[-1], b"pay" in b"".join(outputs)) == (events[-1], False)
    assert isinstance(relay.error, jsonguard.TruncatedError)


def test_on_other_apis_what_would_mislead_is_an_error():
    def cohere(arguments):
        call = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": arguments}}
        message = {"role": "assistant", "tool_calls": [call]}
        return {"id": "r", "finish_reason": "TOOL_CALL", "message": message}

    request = request_for("chat", PAY)
    assert stored(request, cohere('{"amount": "12"}')) == cohere('{"amount": "12"}')
    with pytest.raises(jsonguard.MalformedError, match="not rewritten"):
        stored(request, cohere('{"amount": 1, "note": "a 5" nail"}'))
    gemini = {"contents": [], "tools": [{"functionDeclarations": [{"name": "pay"}]}]}
    written = testing.response(
        '<tool_call>{"name": "pay", "arguments": {}}</tool_call>', api="gemini"
    )
    with pytest.raises(jsonguard.MalformedError, match="not rewritten"):
        stored(gemini, written, text_calls=True)


def test_geminis_array_streams_and_only_its_end_waits():
    request = {"contents": [], "generationConfig": {"responseMimeType": "application/json"}}
    for ending in ("stop", "token_limit"):
        body = json.dumps(
            testing.chunks("[1, 2]"[: 6 if ending == "stop" else 4], ending, api="gemini")
        )
        relay = relay_of(request, "application/json")
        *early, last = passed(relay, [body[:50].encode(), body[50:].encode()])
        assert (b"".join(early).decode(), last) == (body[:-1], b"]" if ending == "stop" else b"")


def test_the_schema_of_any_apis_request_is_applied():
    schema = {"type": "OBJECT", "properties": {"a": {"type": "INTEGER"}}, "required": ["a"]}
    config = {"responseMimeType": "application/json", "responseSchema": schema}
    relay = relay_of({"contents": [], "generationConfig": config}, "application/json")
    passed(relay, [json.dumps(testing.response('{"b": "x"}', api="gemini")).encode()])
    assert [problem.kind for problem in relay.results[0].errors] == ["schema"]


def recorded_bodies(folder):
    return [
        path for path in sorted(folder.rglob("*")) if path.suffix in (".sse", ".ndjson", ".json")
    ]


def check_that_the_verdict_survives(path, request, **options):
    """Reading what the client gets gives what reading the server's own body gives."""
    body, wire = path.read_bytes(), {".sse": "sse", ".ndjson": "ndjson"}.get(path.suffix)
    content_type = content_type_of("ollama" if wire == "ndjson" else "chat", wire)
    relay = relay_of(request, content_type, **options)
    output = b"".join(passed(relay, [body[at : at + 700] for at in range(0, len(body), 700)]))
    if relay.error:
        assert not any(result.ok and result.ending == "stop" for result in relay.results), path
    elif relay.results:
        again = relay_of(request, content_type, **options)
        passed(again, [output])
        for first, second in zip(relay.results, again.results, strict=True):
            assert second.data == first.data, path
            assert [call.id for call in second.tool_calls] == [c.id for c in first.tool_calls], path
            kept = [(r.usage, r.model, r.ending) for r in (first, second)]
            assert kept[0] == kept[1], path
            assert first.repairs or first.messages() == second.messages(), path


@pytest.mark.parametrize(
    "request_body", [JSON_MODE, request_for("chat", PAY)], ids=["json", "tools"]
)
@pytest.mark.parametrize("source", ["corpus", "outside"])
def test_recorded_replies_keep_their_verdicts(source, request_body):
    folder = ROOT / "corpus/wire" if source == "corpus" else outside("recordings")
    paths = recorded_bodies(folder)
    assert len(paths) > 20
    for path in paths:
        check_that_the_verdict_survives(path, request_body, text_calls=True)


ODD_VALUES = [None, "", "x", 0, -1, 7, 1.5, True, [], [None], [[]], [{}], {}, {"type": []}]


def damaged(value, chance):
    """The same events, with a field here and there left out or of the wrong type."""
    if chance.random() < 0.02:
        return chance.choice(ODD_VALUES)
    if isinstance(value, list):
        return [
            damaged(one, chance) for one in value for _ in range(chance.choice([1] * 20 + [0, 2]))
        ]
    if isinstance(value, dict):
        return {key: damaged(one, chance) for key, one in value.items() if chance.random() > 0.02}
    return value


@each_api
@pytest.mark.parametrize("stream", [False, True])
def test_no_malformed_event_crashes_it(api, stream):
    chance, make = (
        random.Random(0),
        testing.chunks if stream else lambda **k: [testing.response(**k)],
    )
    written = '<tool_call>{"name": "pay", "arguments": {"amount": 1}}</tool_call>'
    turns = [
        {"text": "{a: 1}", "reasoning": "Hm"},
        {"text": "Ok", "calls": BROKEN},
        {"text": written},
    ]
    frame = "{}\n" if api == "ollama" or not stream else "data: {}\n\n"
    requests = [
        RequestReader({"text_calls": True}, attempts, None).read("/", {}, json.dumps(body).encode())
        for attempts in (1, 2)
        for body in (request_for(api, PAY), request_for(api, schema=PAYMENT), request_for(api))
    ]
    for _ in range(60):
        relay = relay_for(chance.choice(requests), content_type_of(api, stream))
        for _ in range(2):
            events = [damaged(one, chance) for one in make(api=api, **chance.choice(turns))]
            body = "".join(frame.format(json.dumps(event)) for event in events).encode()
            relay.feed(body)
            if not (relay.error or relay.next_request):
                relay.end()
            if not relay.next_request:
                break
        assert relay.next_request is None
        assert relay.error is None or isinstance(relay.error, jsonguard.GuardError)


SHELL = "rm -rf C:\\tmp\n"


def custom_call(api, is_cut):
    """A request with a custom tool, and a stream that calls it and then a function."""
    events = testing.chunks(ending="token_limit" if is_cut else "stop", api=api, calls=BROKEN)
    request = request_for(api, PAY)
    if api == "chat":
        request["tools"].append({"type": "custom", "custom": {"name": "sh"}})
        head = {
            "index": 1,
            "id": "c",
            "type": "custom",
            "custom": {"name": "sh", "input": SHELL[:3]},
        }
        for piece in (head, {"index": 1, "custom": {"input": SHELL[3:]}}):
            events.insert(
                -1, events[0] | {"choices": [{"index": 0, "delta": {"tool_calls": [piece]}}]}
            )
        return request, events
    request["tools"].append({"type": "custom", "name": "sh"})
    item = {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "sh", "input": SHELL}
    events[-1]["response"]["output"].append(item)
    events[-1:-1] = [
        {"type": "response.output_item.added", "output_index": 1, "item": item | {"input": ""}},
        {"type": "response.custom_tool_call_input.delta", "output_index": 1, "delta": SHELL},
        {"type": "response.output_item.done", "output_index": 1, "item": item},
    ]
    return request, events


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_custom_call_passes_as_it_came_and_never_cut(api):
    request, events = custom_call(api, is_cut=False)
    outputs = passed(relay_of(request), frames_of(api, events))
    calls = read_back(api, outputs, tools=request["tools"], repair="none").value
    assert [call.result.value for call in calls] == [{"amount": 1250}, {"input": SHELL}]
    request, events = custom_call(api, is_cut=True)
    relay = relay_of(request)
    assert b"rm" not in b"".join(passed(relay, frames_of(api, events)))
    assert isinstance(relay.error, jsonguard.TruncatedError)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_custom_call_is_never_cut_if_the_request_does_not_show_its_tool(api, stream, is_cut):
    ending = "token_limit" if is_cut else "stop"
    events, body = testing.chunks(ending=ending, api=api), testing.response(ending=ending, api=api)
    if api == "chat":
        call = {"index": 0, "id": "c", "type": "custom", "custom": {"name": "sh", "input": SHELL}}
        for message in (events[0]["choices"][0]["delta"], body["choices"][0]["message"]):
            message["tool_calls"] = [call]
    else:
        item = {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "sh"}
        done = item | {"input": SHELL, "status": body["status"]}
        body["output"] = events[-1]["response"]["output"] = [done]
        events[1:1] = [
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "response.output_item.done", "output_index": 0, "item": done},
        ]
    request = RequestReader({}, 1, None).read("/", {"content-encoding": "zstd"}, b"")
    relay = relay_for(request, content_type_of(api, stream))
    outputs = passed(relay, frames_of(api, events) if stream else [json.dumps(body).encode()])
    assert (b"rm -rf" in b"".join(outputs)) == (not is_cut)
    assert isinstance(relay.error, jsonguard.TruncatedError) == is_cut


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
@hypothesis.settings(max_examples=40)
@hypothesis.given(
    parts=st.lists(
        st.sampled_from(["{'note': 'é\\n", '"amount": 1', "}", " ", ", ", "<tool_call>", "a"])
    ),
    size=st.integers(1, 6),
    asks_for_json=st.booleans(),
    calls=st.sampled_from([[], BROKEN]),
)
def test_events_that_are_not_parsed_go_on_as_if_they_were(api, parts, size, asks_for_json, calls):
    events = testing.chunks(
        "".join(parts), api=api, calls=calls, reasoning="Let me see.", size=size
    )
    request = request_for(api, PAY, PAYMENT if asks_for_json else None)
    # The turn looks for likenesses only if `max_chars` is higher than this.
    quick, slow = (relay_of(request, text_calls=True, max_chars=n) for n in (10**6, 4000))
    outputs = [events_in(passed(relay, frames_of(api, events))) for relay in (quick, slow)]
    assert (outputs[0], str(quick.error)) == (outputs[1], str(slow.error))
