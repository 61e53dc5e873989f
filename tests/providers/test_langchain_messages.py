"""LangChain's messages, in which arguments may be closed already and blocks are merged."""

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, message_chunk_to_message
from support.apis import CHAT
from support.conversations import SDKS

import jsonguard

CUT, WHOLE = '{"order": 1, "amount": 12', '{"order": 1, "amount": 1250}'


def refund(order: int, amount: int): ...


def merged(reason, *arguments):
    calls = [
        {"name": "refund", "args": text, "id": str(n), "index": n}
        for n, text in enumerate(arguments)
    ]
    metadata = {"finish_reason": reason} if reason else {}
    return AIMessageChunk("", tool_call_chunks=calls, response_metadata=metadata)


def amounts(message):
    calls = jsonguard.parse(message, tools=[refund]).tool_calls
    return [call.result.value["amount"] for call in calls if call.result.ok]


@pytest.mark.parametrize("reason", [None, "length", "error", "content_filter", "brand_new"])
@pytest.mark.parametrize("before", [[], [WHOLE], ["order=1"]])
def test_arguments_that_langchain_closed_never_run(reason, before):
    chunk = merged(reason, *before, CUT)
    message = message_chunk_to_message(chunk)
    assert message.tool_calls[-1]["args"] == {"order": 1, "amount": 12}
    finished = [1250] if before == [WHOLE] and reason != "content_filter" else []
    assert amounts(chunk) == amounts(message) == finished


def test_a_normal_end_shows_parsed_arguments_whole():
    assert amounts(message_chunk_to_message(merged("tool_calls", WHOLE))) == [1250]


def test_only_the_chunk_shows_a_cut_that_the_server_called_a_normal_end():
    chunk = merged("tool_calls", CUT)
    assert (amounts(chunk), amounts(message_chunk_to_message(chunk))) == ([], [12])


def test_text_keeps_its_place_between_other_blocks():
    code = {"type": "executable_code", "executable_code": "1 + 1"}
    (message,) = jsonguard.parse(AIMessage(["So: ", code, "[2]"])).messages()
    assert [block.get("text", block) for block in message["content"]] == ["So: ", code, "[2]"]


def test_a_custom_tools_input_is_joined():
    pieces = [{"type": "custom_tool_call", "input": text, "index": 0} for text in ("ls", " -l")]
    result = jsonguard.stream(AIMessageChunk([piece]) for piece in pieces).result()
    assert result.messages()[0]["content"][0]["input"] == "ls -l"


def test_reasoning_in_a_blocks_content():
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "[0]?"}]}
    result = jsonguard.parse(AIMessage([thought, "[1]"]))
    assert (result.reasoning, result.value) == ("[0]?", [1])


def streamed(server, name, events):
    server.play(SDKS[name].reply(events))
    return jsonguard.stream(SDKS[name].connect(server.url).stream("?")).result()


def test_a_streamed_refusal(server):
    events = [CHAT.chunk({"role": "assistant", "refusal": "No."}), CHAT.chunk({}, "stop")]
    assert streamed(server, "langchain chat", events).ending == "refusal"


def test_a_blocked_prompt(server):
    events = [{"promptFeedback": {"blockReason": "SAFETY"}}]
    assert streamed(server, "langchain gemini", events).ending == "content_filter"


def test_streamed_commentary_is_not_the_answer(server):
    response = {"id": "r", "object": "response", "status": "completed", "output": []}
    events = [{"type": "response.created", "response": response}]
    for n, (phase, text) in enumerate([("commentary", "[1]"), ("final_answer", "[2]")]):
        item = {"type": "message", "id": phase, "role": "assistant", "content": [], "phase": phase}
        at = {"output_index": n, "item_id": phase, "content_index": 0}
        events += [
            {"type": "response.output_item.added", **at, "item": item},
            {"type": "response.output_text.delta", **at, "delta": text},
        ]
    events.append({"type": "response.completed", "response": response})
    result = streamed(server, "langchain responses", events)
    assert (result.status, result.value) == ("valid", [2])


@pytest.mark.parametrize(("last", "value"), [(": 1250}", {"amount": 1250}), (": 12", None)])
def test_a_legacy_function_call(last, value):
    chunks = [
        AIMessageChunk("", additional_kwargs={"function_call": {"name": name, "arguments": piece}})
        for name, piece in [("pay", ""), ("", '{"amount"'), ("", last)]
    ]
    chunks.append(AIMessageChunk("", response_metadata={"finish_reason": "function_call"}))
    guard = jsonguard.Guard(tools={"pay": None})
    for result in guard.stream(chunks).result(), guard.parse(sum(chunks[1:], chunks[0])):
        assert [(call.name, call.result.value) for call in result.tool_calls] == [("pay", value)]
