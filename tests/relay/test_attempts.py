"""Asking again within one response."""

import json

import pytest
from support.clients import PAY, PAYMENT, REWRITTEN, Client, frames_of, reply_of, request_for
from support.server import Reply, json_reply

import jsonguard
from jsonguard import testing
from jsonguard.integrations import guard_error_in
from jsonguard.relay.relay import relay_for
from jsonguard.relay.request import RequestReader

pytestmark = pytest.mark.parametrize("api", REWRITTEN)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["stored", "streamed"])
CUT, WHOLE = [("pay", '{"amount": 12')], [("pay", '{"amount": 1250}')]


def with_usage(api, stream, tokens, *arguments, **how):
    """A reply that says it took this many output tokens."""
    make = testing.chunks if stream else lambda *a, **k: [testing.response(*a, **k)]
    events = make(*arguments, api=api, **how)
    if api == "ollama":
        events[-1]["eval_count"] = tokens
    elif api == "chat":
        events += [events[-1] | {"choices": []}] if stream else []
        events[-1]["usage"] = {"prompt_tokens": 1, "completion_tokens": tokens}
    else:
        holder = events[-2] if stream and api == "anthropic" else events[-1]
        holder.get("response", holder)["usage"] = {"input_tokens": 1, "output_tokens": tokens}
    plain = reply_of(api, stream)
    return Reply(frames_of(api, events), plain.content_type) if stream else json_reply(events[0])


@both_ways
def test_a_cut_call_is_asked_for_again_and_the_usage_is_the_sum(api, stream):
    replies = [
        with_usage(api, stream, 50, "First. ", "token_limit", calls=CUT, reasoning="Hm."),
        with_usage(api, stream, 7, "Second.", calls=WHOLE),
    ]
    results = []
    client = Client(api, replies=replies, options={"attempts": 3, "on_result": results.append})
    seen = client.ask(stream, PAY)
    assert (seen.calls, seen.output_tokens) == ([("pay", {"amount": 1250})], 57)
    assert seen.text.replace(" ", "") == ("First.Second." if stream else "Second.")
    assert [len(result.attempts) for result in results] == [1]
    assert [request.get("max_tokens") for request in client.requests] in ([50, 100], [None, None])


def test_the_prose_before_a_cut_written_call_is_closed(api):
    cut = reply_of(api, True, 'First.<tool_call>{"name": "pay", "argu', "token_limit")
    replies = [cut, reply_of(api, True, "Second.", calls=WHOLE)]
    seen = Client(api, replies=replies, options={"attempts": 2, "text_calls": True}).ask(True, PAY)
    assert (seen.text, seen.calls) == ("First.Second.", [("pay", {"amount": 1250})])


@both_ways
def test_the_model_is_told_what_did_not_fit(api, stream):
    replies = [reply_of(api, stream, text) for text in ('{"note": "x"}', "{'amount': 5}")]
    client = Client(api, replies=replies, options={"attempts": 2})
    assert json.loads(client.ask(stream, schema=PAYMENT).text) == {"amount": 5}
    question, answer, complaint = client.requests[1].get("messages") or client.requests[1]["input"]
    assert ("note" in str(answer), "amount" in str(complaint)) == (True, True)
    assert question["content"] == "Go ahead."


@pytest.mark.parametrize("schema", [PAYMENT, None], ids=["format", "prompt"])
@both_ways
def test_a_cut_answer_is_finished(api, stream, schema):
    whole = '{"amount": 1250, "note": "for the two chairs"}'
    first = reply_of(api, stream, whole[:34], "token_limit")
    client = Client(api, replies=[first], options={"attempts": 2, "resume": "prefill"})

    class Rest(list):
        def pop(self, _):
            if len(client.requests) == 1:
                return first
            last = (client.requests[1].get("messages") or client.requests[1]["input"])[-1]
            kept = (
                last["content"] if isinstance(last["content"], str) else last["content"][0]["text"]
            )
            assert (last["role"], whole.startswith(kept)) == ("assistant", True)
            return reply_of(api, stream, whole[len(kept) :])

    client.replies = Rest()
    assert json.loads(client.ask(stream, schema=schema).text) == json.loads(whole)
    assert "json_schema" not in json.dumps(client.requests[1])


@pytest.mark.parametrize("ending", ["stop", "token_limit"])
@both_ways
def test_prose_is_never_asked_for_again(api, stream, ending):
    client = Client(
        api, replies=[reply_of(api, stream, "Well, [1] ", ending)], options={"attempts": 3}
    )
    assert (client.ask(stream, PAY).text, len(client.requests)) == ("Well, [1] ", 1)


@pytest.mark.parametrize("is_refused", [False, True])
@both_ways
def test_after_the_last_attempt_the_usual_rules_apply(api, stream, is_refused):
    def client_for(**reply):
        second = json_reply({"error": "No."}, 400) if is_refused else reply_of(api, stream, **reply)
        return Client(
            api, replies=[reply_of(api, stream, **reply), second], options={"attempts": 2}
        )

    client = client_for(calls=[("pay", '{"amount": "many"}')])
    assert (client.ask(stream, PAY).calls, client.replies) == ([("pay", {"amount": "many"})], [])
    with pytest.raises(Exception) as caught:  # noqa: PT011
        client_for(calls=CUT, ending="token_limit").ask(stream, PAY)
    assert isinstance(guard_error_in(caught.value), jsonguard.TruncatedError)


def test_a_dropped_connection_is_asked_for_again(api):
    first = reply_of(api, True, "", "disconnected", calls=CUT)

    def breaking():
        yield from first.pieces
        raise ConnectionResetError

    replies = [Reply(breaking(), first.content_type), reply_of(api, True, calls=WHOLE)]
    client = Client(api, replies=replies, options={"attempts": 2})
    assert client.ask(True, PAY).calls == [("pay", {"amount": 1250})]


def test_prose_still_streams_while_attempts_are_left(api):
    request = RequestReader({}, 2, "ask").read("/", {}, json.dumps(request_for(api)).encode())
    reply = reply_of(api, True, "One word, and then another, and so on to the end.")
    relay = relay_for(request, reply.content_type)
    early = [relay.feed(piece) for piece in reply.pieces[:-6]]
    wire = "ndjson" if api == "ollama" else "sse"
    assert jsonguard.stream(early, wire=wire).result().text.startswith("One word, and then")
