"""Bodies recorded from vendors' services, each with the text, calls, ending and usage it holds."""

import json
import pickle
import re

import pytest
from support.conversations import SDKS, history_in
from support.data import OUTSIDE, outside

import jsonguard

INDEX = OUTSIDE / "recordings" / "index.jsonl"
CASES = [json.loads(line) for line in INDEX.read_bytes().splitlines()] if INDEX.exists() else []


def events_in(body, wire):
    lines = body.splitlines() if wire == "ndjson" else re.findall(rb"(?m)^data:(.*)$", body)
    return [json.loads(line) for line in lines if line.strip() not in (b"", b"[DONE]")]


def results(case, **options):
    """The body's result by each way that it can be read."""
    body, wire = (outside("recordings") / case["file"]).read_bytes(), case["wire"]
    guard = jsonguard.Guard(**options)
    if wire == "json":
        stored = json.loads(body)
        return [guard.stream(stored).result() if isinstance(stored, list) else guard.parse(stored)]
    pieces = [body[start : start + 61] for start in range(0, len(body), 61)]
    found = [guard.stream(chunks, wire=wire).result() for chunks in ([body], pieces)]
    # An error in place of the stream, or in a field of its own, is not among the events.
    if (events := events_in(body, wire)) and b"\nerror:" not in body:
        found.append(guard.stream(events).result())
    return found


def check_calls(result, case):
    assert [call.name for call in result.tool_calls] == [c["name"] for c in case["expected_calls"]]
    for call, expected in zip(result.tool_calls, case["expected_calls"], strict=True):
        if expected["arguments"] is None:  # they were cut or malformed
            assert call.result.status != "valid"
        elif call.result.ok or case["expected_ending"] == "stop":
            assert call.result.unwrap() == expected["arguments"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_recording(case):
    endings = case["expected_ending"]
    tools = {call["name"]: {} for call in case["expected_calls"]} or {"unused": {}}
    plain, with_tools = results(case), results(case, tools=tools)
    history = with_tools[0].messages()
    for result in (*plain, *with_tools):
        assert result.ending in ([endings] if isinstance(endings, str) else endings)
        check_calls(result, case)
        usage = result.usage
        counts = usage and {"input": usage.input_tokens, "output": usage.output_tokens}
        assert counts == case.get("expected_usage")
        assert result.messages() == history
    for result in with_tools if case["expected_calls"] else (*plain, *with_tools):
        assert result.text == case["expected_text"]
    assert pickle.loads(pickle.dumps(with_tools[0])).messages() == json.loads(json.dumps(history))
    if endings == "stop" and not case["expected_calls"]:
        try:
            value = json.loads(case["expected_text"])
        except ValueError:
            return
        assert [result.unwrap() for result in plain] == [value] * len(plain)


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["api"] == "http-error"], ids=lambda c: c["file"]
)
def test_an_error_body_gives_the_vendors_message(case):
    body = (outside("recordings") / case["file"]).read_text("utf-8")
    for result in results(case, excerpts=True):
        assert result.errors[0].kind == "provider"
        words = result.errors[0].message.removeprefix("The provider reported: ")
        assert words[:25] in body


def test_the_history_keeps_every_signature():
    folder = outside("recordings")
    names = "signature|thoughtSignature|thought_signature|encrypted_content"
    kept, lost = 0, []
    for case in CASES:
        body = (folder / case["file"]).read_text("utf-8")
        signatures = re.findall(rf'"(?:{names})":\s*"([\w+/=-]+)"', body)
        if signatures and case["expected_ending"] == "stop":
            history = json.dumps(results(case)[0].messages())
            # Responses encrypts an item anew each time that it repeats it, so the last copy counts.
            wanted = signatures[-1:] if case["api"] == "responses" else signatures
            kept += sum(signature in history for signature in wanted)
            lost += [case["file"] for signature in wanted if signature not in history]
    assert lost == []
    assert kept > 30


def decoded(case):
    """A stored response, or the list of a stream's events."""
    body = (outside("recordings") / case["file"]).read_bytes()
    return json.loads(body) if case["wire"] == "json" else events_in(body, case["wire"])


@pytest.mark.parametrize(
    "name", ["openai chat", "openai responses", "anthropic", "boto3", "cohere"]
)
def test_a_recorded_turn_with_calls_goes_back_through_its_sdk(server, name):
    sdk, guard = SDKS[name], jsonguard.Guard()
    client = sdk.connect(server.url)

    def ask(body, *history):
        server.play(sdk.reply(body))
        is_stream = isinstance(body, list)
        response = sdk.send(client, [sdk.question, *history], is_stream)
        return guard.stream(response).result() if is_stream else guard.parse(response)

    outside("recordings")
    cases = [c for c in CASES if c["api"] == sdk.api and c["expected_calls"]]
    assert cases
    for case in [case for case in cases if case["expected_ending"] == "stop"]:
        result = ask(body := decoded(case))
        assert result.messages() == results(case)[0].messages(), case["file"]
        outputs = ["done" for call in result.tool_calls if call.result.ok]
        history = result.messages() + result.replies(outputs)
        ask(body, *history)
        assert history_in(server.requests[-1]) == history, case["file"]
