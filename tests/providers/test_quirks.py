"""What servers do that their API's documentation does not say, and the rarer end reasons."""

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, AIMessageChunk, message_to_dict
from support.apis import ANTHROPIC, CHAT, GEMINI, RESPONSES

import jsonguard

A = {"a": 1}
TEXT = CHAT.chunk({"content": '{"a": 1}'})
STOP = CHAT.chunk({}, "stop")


def read(*chunks, **options):
    return jsonguard.stream(chunks, **options).result()


def call(arguments, name=None, **fields):
    return CHAT.chunk(
        {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}
    )


def calls_in(*chunks):
    result = read(*chunks, STOP, tools={"f": None, "g": None})
    return [(call.name, call.result.value) for call in result.unwrap()]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (
            "stop",
            "stop tool_calls function_call completed end_turn stop_sequence tool_use STOP",
        ),
        ("token_limit", "length model_length max_output_tokens max_tokens MAX_TOKENS CONTINUATION"),
        ("token_limit", "model_context_window_exceeded context_exceeded lengthlength"),
        (
            "content_filter",
            "content_filter content_filtered guardrail_intervened SAFETY RECITATION SPII",
        ),
        (
            "content_filter",
            "LANGUAGE BLOCKLIST PROHIBITED_CONTENT IMAGE_SAFETY ESCALATION MODEL_ARMOR",
        ),
        ("refusal", "refusal"),
        ("repetition", "repetition"),
        ("aborted", "abort"),
        ("provider_error", "error failed insufficient_system_resource malformed_tool_use"),
        (
            "unknown",
            "pause_turn compaction OTHER FINISH_REASON_UNSPECIFIED unload steered brand_new",
        ),
    ],
)
def test_end_reasons(ending, words):
    for word in words.split():
        result = jsonguard.parse("{}", finish_reason=word)
        assert (result.ending, result.finish_reason) == (ending, word)
        assert jsonguard.parse("{}", finish_reason=f" {word} ").ending == ending


@pytest.mark.parametrize(
    "word", ["schema_enforcement_failed", "malformed_model_output", "MALFORMED_FUNCTION_CALL"]
)
def test_output_declared_bad_is_rejected_though_closed(word):
    assert jsonguard.parse("{}", finish_reason=word).errors[0].kind == "provider"


@pytest.mark.parametrize(
    "chunks",
    [
        [{"choices": [], "object": ""}, TEXT, STOP, {"choices": [], "usage": {}}],
        [TEXT, {"object": "", "choices": [{"index": 0, "content_filter_results": {}}]}, STOP],
        [CHAT.chunk({"content": '{"a"'}, ""), CHAT.chunk({"content": ": 1}"}, "stop")],
        [CHAT.chunk({"content": '{"a"'}, "stop"), CHAT.chunk({"content": ": 1}"}, "stop")],
        [
            {
                "data": CHAT.chunk(
                    {"content": [{"type": "thinking"}, {"type": "text", "text": '{"a": 1}'}]}
                )
            },
            {"data": STOP},
        ],
        [CHAT.chunk({"content": '{"a": 2}</think>'}), TEXT, STOP],
        [CHAT.chunk({"function_call": {"name": "f", "arguments": '{"a": 1}'}}), STOP],
        [call(A, "f", index=0), STOP],
        [
            *RESPONSES.events('{"a": 1}', None),
            {"type": "response.completed", "response": {"output": []}},
        ],
        [{"type": "response.completed", "response": RESPONSES.stored('{"a": 1}', "completed")}],
        [{"type": "ping"}, *ANTHROPIC.events('{"a": 1}', "end_turn")],
        [
            GEMINI.chunk([{"text": '{"a"'}], "CONTINUATION"),
            GEMINI.chunk([{"text": ": 1}"}], "STOP"),
        ],
        [{"response": '{"a": 1}', "thinking": "{}", "done": True, "done_reason": "stop"}],
    ],
)
def test_a_whole_answer_is_read(chunks):
    result = read(*chunks)
    assert (result.value, result.ending) == (A, "stop")


@pytest.mark.parametrize(
    ("chunks", "ending"),
    [
        (
            [TEXT, STOP, {"choices": [{"index": 0, "finish_reason": "content_filter"}]}],
            "content_filter",
        ),
        ([CHAT.chunk({"refusal": "No."}), STOP], "refusal"),
        ([{"promptFeedback": {"blockReason": "OTHER"}}], "content_filter"),
        ([{"candidates": [{"finishReason": "MAX_TOKENS"}]}], "token_limit"),
        ([{"choices": [], "x_groq": {"error": "over capacity"}}], "provider_error"),
        ([TEXT, {"error": {"message": "bad call", "failed_generation": "{}"}}], "provider_error"),
        (
            [{"type": "response.failed", "response": {"error": {"message": "down"}}}],
            "provider_error",
        ),
        ([{"type": "response.refusal.delta", "delta": "No."}], "refusal"),
        ([call("", "f", index=0)], "disconnected"),
    ],
)
def test_a_bad_end_is_named(chunks, ending):
    result = read(*chunks)
    assert (result.status, result.ending) == ("rejected", ending)


def test_commentary_and_server_tools_are_not_the_answer():
    response = RESPONSES.stored('{"a": 1}', "completed")
    aside = {
        **RESPONSES.stored('{"a": 2}', "completed")["output"][-1],
        "id": "c",
        "phase": "commentary",
    }
    response["output"].insert(0, aside)
    assert jsonguard.parse(response).status == "valid"
    streamed = read(
        {"type": "response.output_item.added", "output_index": 0, "item": {**aside, "content": []}},
        {"type": "response.output_text.delta", "output_index": 0, "delta": '{"a": 2}'},
        {"type": "response.completed", "response": response},
    )
    assert (streamed.status, streamed.value) == ("valid", A)
    search = read(
        {"type": "content_block_start", "index": 9, "content_block": {"type": "server_tool_use"}},
        {
            "type": "content_block_delta",
            "index": 9,
            "delta": {"type": "input_json_delta", "partial_json": "{}"},
        },
        *ANTHROPIC.events('{"a": 1}', "end_turn"),
    )
    assert (search.value, search.tool_calls) == (A, ())


def test_calls_are_told_apart():
    both = [("f", A), ("g", {})]
    assert calls_in(call('{"a"', "f"), call(": 1}"), call("{}", "g")) == both
    assert (
        calls_in(
            call('{"a"', "f", index=0, id="x"),
            call(": 1}", index=0),
            call("", "g", index=0, id="y"),
        )
        == both
    )
    assert (
        calls_in(
            call('{"a"', "f", index=0),
            call("{", "g", index=10**18),
            call(": 1}", index=0),
            call("}", index=10**18),
        )
        == both
    )


@pytest.mark.parametrize(
    ("pieces", "value"),
    [
        (["{", '{"a', '{"a":', '{"a": 1', '{"a": 1}'], A),
        (['{"a":', '{"a": 1}'], A),
        (['{"a":', '{"a": 1}', "}"], {"a": A}),
        (['{"a":', '{"a":', '{"a":', "1}}}"], {"a": {"a": A}}),
    ],
)
def test_snapshots_are_told_from_deltas(pieces, value):
    assert calls_in(*(call(piece, "f", index=0) for piece in pieces)) == [("f", value)]


def test_a_cut_call_that_the_server_emptied_fails_its_schema():
    tools = {"f": {"required": ["a"]}}
    assert (
        read(call("{}", "f", index=0), CHAT.chunk({}, "tool_calls"), tools=tools).status
        == "rejected"
    )


def test_an_open_call_is_never_completed_or_salvaged():
    tools = {"f": {"properties": {"a": {}}}}
    result = read(call('{"a": "x"', "f", index=0), STOP, tools=tools, partial="values")
    assert result.tool_calls[0].result.status == "rejected"


def test_an_unknown_tool():
    with pytest.raises(jsonguard.SchemaError, match="no tool of that name; the tools are: f"):
        read(call("{}", "h", index=0), STOP, tools={"f": None}).unwrap()


def test_with_tools_a_text_answer_is_no_calls_unless_there_is_a_schema():
    assert read(TEXT, STOP, tools={"f": None}).unwrap() == []
    assert read(TEXT, STOP, tools={"f": None}, schema=dict[str, int]).unwrap() == A
    assert read(TEXT, CHAT.chunk({}, "length"), tools={"f": None}).status == "rejected"


@pytest.mark.parametrize(
    "definition",
    [
        {"type": "function", "function": {"name": "f", "parameters": {"required": ["b"]}}},
        {"type": "function", "name": "f", "parameters": {"required": ["b"]}},
        {"name": "f", "input_schema": {"required": ["b"]}},
        {"toolSpec": {"name": "f", "inputSchema": {"json": {"required": ["b"]}}}},
        {
            "function_declarations": [
                {"name": "f", "parameters": {"type": "OBJECT", "required": ["b"]}}
            ]
        },
    ],
)
def test_tool_definitions_of_each_api(definition):
    result = read(call(A, "f", index=0), STOP, tools=[definition, {"type": "web_search"}])
    assert [(error.kind, error.path) for error in result.errors] == [("schema", (0, "b"))]


def test_vertex_streams_arguments_by_path():
    def part(**function_call):
        return GEMINI.chunk([{"functionCall": function_call}])

    chunks = [
        part(name="f", willContinue=True),
        part(partialArgs=[{"jsonPath": "$.l[0].s", "stringValue": "ab"}], willContinue=True),
        part(
            partialArgs=[
                {"jsonPath": "$.l[0].s", "stringValue": "c"},
                {"jsonPath": "$.b", "boolValue": False},
            ],
            willContinue=True,
        ),
    ]
    end = GEMINI.chunk([], "STOP")
    assert read(*chunks, part(), end).value == {"l": [{"s": "abc"}], "b": False}
    assert read(*chunks, end).status == "rejected"


def test_langchain_is_not_trusted_to_close_a_call():
    chunk = AIMessageChunk(
        content="", tool_call_chunks=[{"name": "f", "args": '{"a": 12', "id": "1", "index": 0}]
    )
    assert chunk.tool_calls[0]["args"] == {"a": 12}
    assert jsonguard.parse(chunk).status == read(chunk).status == "rejected"


def test_langchain_serialised():
    message = AIMessage(
        [{"type": "reasoning"}, {"type": "text", "text": '{"a": 1}'}],
        response_metadata={"stopReason": "end_turn"},
    )
    for source in (message, message_to_dict(message), dumpd(message)):
        assert jsonguard.loads(source) == A


def test_sse_comments_and_damage():
    def wire(body):
        return jsonguard.stream([body], wire="sse").result()

    text, stop = CHAT.frame(TEXT), CHAT.frame(STOP)
    assert wire(b"\xef\xbb\xbf: keep-alive\n\n" + text + stop.rstrip()).ending == "stop"
    assert wire(text + stop[:30]).ending == "disconnected"
    assert "not UTF-8" in wire(text + b"data: \xff\n\n" + stop).errors[0].message
    assert wire(text + b"data: {lost\n\n" + stop).status == "rejected"
    assert "busy" in wire(b"event: error\ndata: busy\n\n").errors[0].message
