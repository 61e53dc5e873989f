"""What the SDKs hand out beside plain text and calls: restarts, servers' own tools and drafts."""

import asyncio
import base64
import gc
import json

import anthropic
import pytest
from openai.types.chat import ChatCompletion
from support.agent_turns import TURNS
from support.apis import ANTHROPIC, BEDROCK, CHAT, GEMINI, MESSAGES, OLLAMA
from support.conversations import SDKS
from support.server import json_reply

import jsonguard
from jsonguard import testing

REQUEST = {"model": "m", "max_tokens": 9, "messages": MESSAGES}


def pay(amount: int = 100): ...


def block(index, start, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def text_block(index, text, **stop):
    return block(index, {"type": "text", "text": ""}, {"type": "text_delta", "text": text}, **stop)


def call_block(index, call_id, arguments, **stop):
    start = {"type": "tool_use", "id": call_id, "name": "pay", "input": {}}
    return block(index, start, {"type": "input_json_delta", "partial_json": arguments}, **stop)


FALLBACK = block(0, {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}})


def beta_stream(server, blocks, reason, **options):
    start = {"type": "message_start", "message": TURNS["anthropic"].events[0]["message"]}
    end = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}
    server.play(ANTHROPIC.reply([start, *blocks, end]))
    source = ANTHROPIC.client(server.url).beta.messages.create(**REQUEST, stream=True)
    return jsonguard.stream(source, **options)


@pytest.mark.parametrize("arguments", ["", '{"amount": 5}', '{"amount": 5'])
def test_a_call_marked_incomplete_never_runs(server, arguments):
    dropped = call_block(0, "dropped", arguments, incomplete=True)
    blocks = [*dropped, *FALLBACK, *call_block(1, "real", '{"amount": 6}')]
    answer = beta_stream(server, blocks, "tool_use", tools=[pay])
    assert [(call.id, call.result.value) for call in answer.calls()] == [("real", {"amount": 6})]
    assert "dropped" not in str(answer.result().messages())
    (call,) = beta_stream(server, dropped, "tool_use", tools=[pay]).result().tool_calls
    assert call.result.errors[0].kind == "cut_off"


def test_a_fallback_model_writes_an_incomplete_text_afresh(server):
    blocks = [*text_block(0, '["a", ', incomplete=True), *FALLBACK, *text_block(1, '["b"]')]
    result = beta_stream(server, blocks, "end_turn").result()
    assert (result.status, result.value, result.model) == ("valid", ["b"], "b")


def test_a_fallback_model_writes_a_call_in_the_text_afresh(server):
    dropped = text_block(1, "<|python_tag|>[pay(amount=5), pay(amo", incomplete=True)
    afresh = text_block(2, "<|python_tag|>[pay(amount=6)]")
    blocks = [*text_block(0, "Paying.\n"), *dropped, *FALLBACK, *afresh]
    answer = beta_stream(server, blocks, "end_turn", tools=[pay], text_calls=True)
    events = list(answer.events(turn=True))
    assert [event.value for event in events if event.kind == "prose"] == ["Paying.\n"]
    assert answer.result().data == [{"amount": 6}]


def test_a_stored_response_holds_its_cut_block_apart(server):
    cut = {"type": "incomplete_text", "text": "[1, 2, 3"}
    body = {"content": [], "stop_reason": "max_tokens", "incomplete_content": [cut]}
    server.play(json_reply(TURNS["anthropic"].stored | body))
    response = ANTHROPIC.client(server.url).beta.messages.create(**REQUEST)
    assert jsonguard.parse(response, partial="values").value == [1, 2]


def test_a_snapshot_of_a_broken_stream_holds_no_runnable_call(server):
    events = [TURNS["anthropic"].events[0], *call_block(0, "a", '{"amount": 5, "no')[:-1]]
    server.play(ANTHROPIC.reply(events))
    with ANTHROPIC.manager(ANTHROPIC.client(server.url)) as manager:
        snapshot = manager.get_final_message()
    assert isinstance(snapshot, anthropic.types.Message)
    assert snapshot.content[0].input == {"amount": 5}
    assert not jsonguard.parse(snapshot, tools=[pay]).tool_calls[0].result.ok


def test_a_stream_manager_does_not_choke_on_arguments_that_need_repair(server):
    server.play(ANTHROPIC.reply(ANTHROPIC.events("", "tool_use", [("pay", "{'amount': 5}")])))
    source = ANTHROPIC.manager(ANTHROPIC.client(server.url))
    assert jsonguard.stream(source).result().unwrap() == {"amount": 5}


def test_bedrocks_cited_text_is_part_of_the_answer(server):
    cited = {"citationsContent": {"content": [{"text": "not "}], "citations": [{"title": "a"}]}}
    content = [{"text": '["It is '}, cited, {"text": 'safe"]'}]
    message = {"role": "assistant", "content": content}
    server.play(json_reply({"output": {"message": message}, "stopReason": "end_turn"}))
    assert jsonguard.loads(BEDROCK.call(BEDROCK.client(server.url), False)) == ["It is not safe"]


def test_bedrocks_invoke_model(server):
    client = BEDROCK.client(server.url)
    llama = {"generation": "[1, 2", "generation_token_count": 4, "stop_reason": "length"}
    server.play(json_reply(ANTHROPIC.stored("[1]", "end_turn")), json_reply(llama))
    whole, cut = (jsonguard.parse(client.invoke_model(modelId="m", body="{}")) for _ in range(2))
    assert (whole.value, cut.ending, cut.usage.output_tokens) == ([1], "token_limit", 4)


def test_bedrocks_invoke_model_as_a_stream(server):
    bodies = (json.dumps(event).encode() for event in ANTHROPIC.events("[1]", "end_turn"))
    server.play(BEDROCK.reply({"chunk": {"bytes": base64.b64encode(b).decode()}} for b in bodies))
    source = BEDROCK.client(server.url).invoke_model_with_response_stream(modelId="m", body="{}")
    result = jsonguard.stream(source).result()
    assert (result.value, result.ending) == ([1], "stop")


def test_calls_that_geminis_sdk_ran_itself_are_not_the_answer(server):
    server.play(
        GEMINI.reply(GEMINI.events("One moment.", "STOP", [("pay", '{"amount": 5}')])),
        GEMINI.reply(GEMINI.events('{"paid": true}', "STOP")),
    )
    client = GEMINI.client(server.url)
    source = client.models.generate_content_stream(model="m", contents="?", config={"tools": [pay]})
    result = jsonguard.stream(source).result()
    assert (result.status, result.value, result.tool_calls) == ("valid", {"paid": True}, ())


@pytest.mark.parametrize(("token", "ending"), [("\n", "whitespace"), ("0", "repetition")])
def test_ollama_ends_a_run_of_equal_tokens_without_a_word(server, token, ending):
    lines = [{"message": {"role": "assistant", "content": t}, "done": False} for t in ("[1", token)]
    server.play(OLLAMA.reply([lines[0], *[lines[1]] * 31]), OLLAMA.reply(lines))
    client = OLLAMA.client(server.url)
    endings = [jsonguard.stream(OLLAMA.call(client, True)).result().ending for _ in range(2)]
    assert endings == [ending, "disconnected"]


def test_a_read_timeout_is_named(server):
    server.play(CHAT.reply(CHAT.events('{"a": 1', None), waits=True))
    client = CHAT.client(server.url).with_options(timeout=0.5)
    result = jsonguard.stream(CHAT.call(client, True)).result()
    assert result.errors[0].message.startswith("The read timed out")


RUNAWAY = '{"a":' + " " * 2000
OTHER_RUNAWAYS = {
    "converse": testing.chunks(RUNAWAY, "disconnected", api="bedrock", size=50),
    "cohere-v2": [{"type": "content-delta", "delta": {"message": {"content": {"text": RUNAWAY}}}}],
    "gemini-interactions": [
        {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": RUNAWAY}}
    ],
}


def play_a_runaway(server, sdk):
    events = OTHER_RUNAWAYS.get(sdk.api)
    reply = sdk.reply(events or testing.chunks(RUNAWAY, "disconnected", api=sdk.api, size=50))
    reply.waits = True
    server.play(reply)
    return sdk.connect(server.url)


@pytest.mark.parametrize("name", SDKS)
def test_the_server_sees_a_runaway_closed(server, name):
    sdk = SDKS[name]
    source = sdk.send(client := play_a_runaway(server, sdk), [sdk.question], True)
    assert jsonguard.stream(source).result().ending == "whitespace"
    assert server.saw_hang_up(), client


@pytest.mark.parametrize("name", ["langchain anthropic", "langchain gemini"])
def test_two_async_langchain_models_leave_the_connection_to_the_collector(server, name):
    model = play_a_runaway(server, SDKS[name])

    async def read():
        result = await jsonguard.astream(model.astream("?")).result()
        for _ in range(50):  # Each generator in the chain is closed by a task of its own.
            if await asyncio.to_thread(server.hung_up.wait, 0.2):
                return result.ending
            gc.collect()
        return "still open"

    assert asyncio.run(read()) == "whitespace"


def test_a_choice_or_its_message_is_a_source():
    def choice(*args, **kwargs):
        return ChatCompletion.model_validate(testing.response(*args, **kwargs)).choices[0]

    message = choice("{a: 1}").message
    assert jsonguard.loads(message) == jsonguard.loads(message.model_dump()) == {"a": 1}
    assert jsonguard.Guard().retry(lambda _: message).value == {"a": 1}
    assert jsonguard.parse(choice("[1", "token_limit")).ending == "token_limit"
    assert not jsonguard.parse(choice("[1", "token_limit").message).ok
    (call,) = jsonguard.loads(choice(calls=[("f", "{a: 1}")]).message, tools={"f": None})
    assert call.result.value == {"a": 1}


def test_what_only_looks_like_a_message_is_refused():
    with pytest.raises(TypeError, match="cannot read"):
        jsonguard.parse({"role": "assistant", "content": [{"type": "tool_use", "name": "f"}]})
    with pytest.raises(TypeError, match="whole reply"):
        jsonguard.stream(iter([{"role": "assistant", "content": "1"}, {"content": "2"}])).result()


@pytest.mark.parametrize(
    ("status", "reason", "ending"),
    [
        ("completed", None, "stop"),
        ("incomplete", "content_filter", "content_filter"),
        ("incomplete", "max_output_tokens", "token_limit"),
        ("cancelled", "turn_detected", "aborted"),
    ],
)
def test_a_realtime_response(status, reason, ending):
    item = {"id": "i", "type": "message", "content": [{"type": "output_text", "text": "[1]"}]}
    details = {"status": status, "status_details": {"type": status, "reason": reason}}
    response = {"object": "realtime.response", "output": [item], **details}
    events = [
        {"type": "session.created"},
        {"type": "response.output_text.delta", "item_id": "i", "delta": "[1]"},
        {"type": "response.done", "response": response},
    ]
    for result in (jsonguard.parse(response), jsonguard.stream(iter(events)).result()):
        assert (result.text, result.ending) == ("[1]", ending)
