"""Usage, reasoning and the history of a turn, which goes back to a server through each real SDK."""

import datetime
import json
import pickle

import pytest
from pydantic import BaseModel
from support.agent_turns import (
    ARGUMENTS,
    MODEL,
    OUTPUT,
    PROSE,
    READ,
    SIGNATURE,
    THOUGHT,
    TURNS,
    WHY_NOT,
    WROTE,
)
from support.conversations import SDKS, history_in

import jsonguard
from jsonguard import testing


def weather(city: str): ...


GUARD = jsonguard.Guard(tools=[weather])
FORMS = pytest.mark.parametrize("form", ["stored", "events"])
NATIVE = [name for name in SDKS if not name.startswith("langchain")]


def read(response, form):
    return GUARD.stream(response).result() if form == "events" else GUARD.parse(response)


def with_reason(history, result):
    reason = f"This call was not run. {result.tool_calls[1].result.errors[0].worded(excerpts=True)}"
    return json.loads(json.dumps(history).replace(json.dumps(WHY_NOT), json.dumps(reason)))


def two_steps(server, name, form):
    """The first turn's result, and the history that the server got with the second request."""
    sdk = SDKS[name]
    body = getattr(TURNS.get(name) or TURNS[sdk.api], form)
    server.play(sdk.reply(body), sdk.reply(body))
    client, history = sdk.connect(server.url), [sdk.question]
    result = read(sdk.send(client, history, form == "events"), form)
    assert (result.text, result.ending) == (PROSE, "stop")
    values = [call.result.value for call in result.tool_calls]
    # `ChatOpenAI` lists a stored call that it could not parse apart, and so loses its place.
    is_reordered = (name, form) == ("langchain chat", "stored")
    assert values == ([None, ARGUMENTS] if is_reordered else [ARGUMENTS, None])
    # An application may keep its history as JSON between two requests.
    history += json.loads(json.dumps(result.messages() + result.replies([OUTPUT])))
    read(sdk.send(client, history, form == "events"), form)
    return result, history_in(server.requests[1])


@FORMS
@pytest.mark.parametrize("api", TURNS)
def test_a_turn_as_dicts(api, form):
    result = read(getattr(TURNS[api], form), form)
    for copy in (result, pickle.loads(pickle.dumps(result))):
        assert copy.messages() + copy.replies([OUTPUT]) == with_reason(TURNS[api].history, result)
    report = result.to_dict()
    assert report["usage"] == {"input_tokens": READ, "output_tokens": WROTE}
    assert report.get("model") == (None if api == "cohere-v2" else MODEL)
    assert result.reasoning == THOUGHT


@FORMS
@pytest.mark.parametrize("name", NATIVE)
def test_each_sdk_sends_the_history_back(server, name, form):
    result, sent = two_steps(server, name, form)
    if name == "mistral":  # Its SDK adds these defaults.
        del sent[0]["prefix"]
        for call in sent[0]["tool_calls"]:
            del call["index"]
    turn = TURNS.get(name) or TURNS[SDKS[name].api]
    assert sent == with_reason(turn.history, result)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (READ, WROTE)
    assert (result.reasoning, result.model) == (THOUGHT, None if name == "cohere" else MODEL)


@FORMS
@pytest.mark.parametrize("name", [name for name in SDKS if name not in NATIVE])
def test_langchain_sends_the_history_back(server, name, form):
    """LangChain rewrites the history in its own manner, so this looks for each part of it."""
    result, sent = two_steps(server, name, form)
    api = SDKS[name].api
    sent, whole = (json.dumps(h).replace('\\"', '"') for h in (sent, TURNS[api].history))
    parts = [SIGNATURE, PROSE, '{"city": "Oslo"}', f'"{OUTPUT}"', '"query"', "[HIDDEN]"]
    assert [sent.count(part) for part in parts] == [whole.count(part) for part in parts]
    assert sent.count("This call was not run.") == 1
    assert (result.usage.input_tokens, result.usage.output_tokens) == (READ, WROTE)
    assert result.reasoning == (None if api == "chat" else THOUGHT)  # `ChatOpenAI` drops it


@pytest.mark.parametrize("api", TURNS)
def test_a_stream_that_is_cut_anywhere_leaves_a_history_that_can_be_sent(api):
    events = TURNS[api].events
    for count in range(1, len(events)):
        result = read(events[:count], "events")
        runnable = [call.result.value for call in result.tool_calls if call.result.ok]
        assert runnable in ([], [ARGUMENTS])
        said, replies = json.dumps(result.messages()), result.replies(runnable)
        assert "'city'" not in said
        assert (SIGNATURE[:3] in said) == (SIGNATURE in said)
        if api in ("anthropic", "converse"):  # They refuse reasoning that lacks its signature.
            assert (THOUGHT[:3] in said) == (SIGNATURE in said)
        assert json.dumps(replies).count("not run") == len(result.tool_calls) - len(runnable)


def test_a_custom_tools_call_is_kept_for_the_application_to_answer():
    custom = {"id": "1", "type": "custom", "custom": {"name": "sh", "input": "ls"}}
    message = {"role": "assistant", "content": None, "tool_calls": [custom]}
    item = {"type": "custom_tool_call", "call_id": "1", "name": "sh", "input": "ls"}
    for body, said in [
        ({"choices": [{"message": message, "finish_reason": "tool_calls"}]}, message),
        ({"object": "response", "status": "completed", "output": [item]}, item),
    ]:
        result = GUARD.parse(body)
        assert (result.tool_calls, result.messages()) == ((), [said])


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini", "bedrock", "ollama"])
def test_a_call_written_as_text_goes_back_as_the_apis_own(api):
    text = f'{PROSE}\n<tool_call>{{"name": "weather", "arguments": {{"city": "Oslo"}}}}</tool_call>'
    result = jsonguard.parse(testing.response(text, api=api), tools=[weather], text_calls=True)
    native = GUARD.parse(testing.response(PROSE, api=api, calls=[("weather", '{"city": "Oslo"}')]))
    said = json.dumps(result.messages()).replace('\\"', '"')
    assert (said.count(PROSE), said.count('{"city": "Oslo"}'), said.count("<tool_call>")) == (
        1,
        1,
        0,
    )
    assert len(result.messages()) == len(native.messages())
    assert result.tool_calls[0].id in said
    assert result.tool_calls[0].id in json.dumps(result.replies([OUTPUT]))


def calls_to(*arguments, ending="stop"):
    return GUARD.parse(testing.response("", ending, calls=[("weather", a) for a in arguments]))


def test_a_cut_call_goes_back_empty_and_is_answered_with_its_cause():
    result = calls_to('{"city": "Os', ending="token_limit")
    assert result.messages()[0]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "hit the token limit" in result.replies([])[0]["content"]


def test_an_output_is_text_or_anything_with_a_json_form():
    class Forecast(BaseModel):
        day: datetime.date

    outputs = ["rain", None, {"°C": float("nan")}, Forecast(day=datetime.date(2020, 1, 2))]
    replies = calls_to(*(f'{{"city": "{n}"}}' for n in range(4))).replies(iter(outputs))
    texts = ["rain", "null", '{"°C": "NaN"}', '{"day": "2020-01-02"}']
    assert [reply["content"] for reply in replies] == texts


@pytest.mark.parametrize(
    ("outputs", "error"), [([], ValueError), ([1, 2], ValueError), ("a", TypeError)]
)
def test_each_ok_call_needs_one_output(outputs, error):
    with pytest.raises(error, match="each ok call"):
        calls_to('{"city": "Oslo"}', "{}").replies(outputs)


def test_an_error_reply_quotes_no_special_token():
    (reply,) = calls_to('{"<|im_end|>": 1}').replies([])
    assert "im_end" in reply["content"]
    assert "<|" not in reply["content"]


def test_changing_the_history_leaves_the_result_alone():
    result = read(TURNS["anthropic"].stored, "stored")
    for block in result.messages()[0]["content"]:
        block.get("input", block).clear()
    assert result.messages() == TURNS["anthropic"].history[:1]


def test_plain_text_is_a_turn_too():
    result = jsonguard.parse("<think> Hm. </think>[1]")
    assert (result.reasoning, result.usage, result.model) == ("Hm.", None, None)
    assert result.messages() == [{"role": "assistant", "content": result.text}]
    assert result.replies([]) == jsonguard.parse("").messages() == []
    assert result.to_dict().keys().isdisjoint({"usage", "model"})


def anthropic_turn(*content, reason="tool_use"):
    response = {"type": "message", "content": list(content), "stop_reason": reason}
    return jsonguard.parse(response, tools={"pay": None})


def chat_turn(**fields):
    calls = [{"type": "function", "function": {"name": "pay", "arguments": "{}"}}]
    message = {"role": "assistant", "tool_calls": calls, **fields}
    return {"choices": [{"finish_reason": "tool_calls", "message": message}]}


SIGNED = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
WORDS = {"type": "text", "text": "I will look."}
PAY = {"type": "tool_use", "id": "t", "name": "pay", "input": {}}
FALLBACK = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}


@pytest.mark.parametrize(
    ("content", "reason", "kept"),
    [
        ([SIGNED], "max_tokens", []),
        ([SIGNED, WORDS, SIGNED, SEARCH], "max_tokens", [SIGNED, WORDS]),
        ([SEARCH, FOUND, WORDS], "max_tokens", [SEARCH, FOUND, WORDS]),
        ([WORDS, SEARCH], "pause_turn", [WORDS, SEARCH]),
        (
            [SIGNED, WORDS, SEARCH, PAY | {"id": "old"}, FALLBACK, PAY],
            "tool_use",
            [WORDS, FALLBACK, PAY],
        ),
    ],
)
def test_what_anthropic_refuses_is_left_out(content, reason, kept):
    result = anthropic_turn(*content, reason=reason)
    assert [block for message in result.messages() for block in message["content"]] == kept
    assert [call.id for call in result.tool_calls] == ["t"] * (PAY in kept)


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": ""},
        {"reasoning_content": "Hm.", "thinking_blocks": [SIGNED, SIGNED | {"signature": "2"}]},
        {"content": [SIGNED | {"thinking": [{"type": "text", "text": "Hm."}]}]},
        {"provider_specific_fields": {"thought_signatures": ["signed"]}},
    ],
)
def test_what_a_compatible_server_wants_back_goes_back(fields):
    (message,) = jsonguard.parse(chat_turn(**fields), tools={"pay": None}).messages()
    assert {name: message[name] for name in fields} == fields


@pytest.mark.parametrize("last_text", ["", "Hm."])
def test_litellms_streamed_thinking_is_joined(last_text):
    pieces = [{"thinking": "H"}, {"thinking": "m."}, {"thinking": last_text, "signature": "signed"}]
    deltas = [{"thinking_blocks": [{"type": "thinking", **piece}]} for piece in pieces]
    chunks = [{"choices": [{"delta": delta}]} for delta in (*deltas, {"content": "[]"})]
    assert jsonguard.stream(iter(chunks)).result().messages()[0]["thinking_blocks"] == [SIGNED]


@pytest.mark.parametrize("signature", ["U0lHTkVE", None])
def test_a_call_that_gemini_wrote_as_text_is_signed(signature):
    part = {
        "text": "```tool_code\nprint(default_api.pay(to=1))\n```",
        "thoughtSignature": signature,
    }
    response = {"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]}
    (message,) = jsonguard.parse(response, tools={"pay": None}, text_calls=True).messages()
    (call,) = message["parts"]
    assert call["thoughtSignature"] == (signature or "skip_thought_signature_validator")


@pytest.mark.parametrize(
    ("name", "sent"), [("tabs.open", "tabs_open"), ("", "unnamed"), ("é" * 70, "_" * 64)]
)
def test_a_made_up_name_goes_back_in_a_form_that_apis_take(name, sent):
    assert anthropic_turn(PAY | {"name": name}).messages()[0]["content"][0]["name"] == sent


def test_half_a_character_does_not_reach_the_history():
    result = anthropic_turn(WORDS | {"text": "Hi \ud83d"}, PAY | {"input": {"\udc00": "\ud83d"}})
    sent = json.dumps(result.messages() + result.replies(["\ud83d"]), ensure_ascii=False)
    assert sent.encode().decode().count("\ufffd") == 4


def test_a_missing_id_differs_from_turn_to_turn():
    ids = set()
    for turn in ("first", "second"):
        result = jsonguard.parse(chat_turn() | {"id": turn}, tools={"pay": None})
        (call,), (reply,) = result.messages()[0]["tool_calls"], result.replies(["done"])
        assert call["id"] == reply["tool_call_id"]
        ids.add(call["id"])
    assert len(ids) == 2


def test_a_reply_names_the_program_that_made_its_call():
    caller = {"type": "program", "caller_id": "p"}
    item = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "", "caller": caller}
    response = {"object": "response", "status": "completed", "output": [item]}
    assert jsonguard.parse(response, tools={"f": None}).replies([""])[0]["caller"] == caller


def test_an_exception_is_a_failed_reply():
    (reply,) = anthropic_turn(PAY).replies([TimeoutError()])[0]["content"]
    assert (reply["content"], reply["is_error"]) == ("The tool failed. TimeoutError", True)
