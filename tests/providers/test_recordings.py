"""Bodies that real servers sent, played back through the real SDKs."""

import asyncio

import pytest
from support.apis import ANTHROPIC, CHAT, RESPONSES
from support.data import CORPUS, outside, rows
from support.server import Reply

import jsonguard

WHOLE, MENDED = ("valid", "stop"), ("repaired", "stop")
CUT, SAID_TO_BE_WHOLE = ("rejected", "token_limit"), ("rejected", "stop")
WIRE = {
    "chat_json_object_stop.sse": WHOLE,
    "chat_json_object_unenforced.sse": MENDED,
    "chat_json_schema_stop_usage.sse": WHOLE,
    "chat_cut_in_string.sse": CUT,
    "chat_cut_in_number.sse": CUT,
    "chat_cut_between_members.sse": CUT,
    "chat_prose_and_fence.sse": MENDED,
    "chat_non_ascii.sse": WHOLE,
    "chat_tool_calls_two.sse": ("rejected", "stop"),
    "chat_tool_call_cut.sse": CUT,
    "chat_loop.sse": CUT,  # this and the next are cut before they reach the default limits
    "chat_whitespace_mid_object.sse": CUT,
    "chat_whitespace_only.sse": ("rejected", "whitespace"),
    "chat_server_killed.sse": ("rejected", "disconnected"),
    "responses_complete.sse": MENDED,
    "responses_cut.sse": SAID_TO_BE_WHOLE,
    "responses_tool_call.sse": WHOLE,
    "messages_complete.sse": MENDED,
    "messages_cut.sse": CUT,
    "messages_tool_use_cut.sse": CUT,
    "chat_stop.json": WHOLE,
    "chat_cut_in_number.json": CUT,
    "chat_tool_call_cut.json": CUT,
    "responses_cut.json": SAID_TO_BE_WHOLE,
    "messages_cut.json": CUT,
    "messages_tool_use_cut.json": CUT,
}
OUTSIDE = {
    "openai/json-answer.sse": WHOLE,
    "openai/json-mode-long.sse": WHOLE,
    "openai/three-choices.sse": WHOLE,
    "openai/tool-call-1.sse": WHOLE,
    "openai/tool-call-2.sse": WHOLE,
    "openai/tool-call-3.sse": WHOLE,
    "openai/parallel-tool-calls.sse": ("rejected", "stop"),
    "openai/prose.sse": ("rejected", "stop"),
    "openai/cut-by-length.sse": CUT,
    "openai/refusal.sse": ("rejected", "refusal"),
    "openai/refusal-with-logprobs.sse": ("rejected", "refusal"),
    "anthropic/tool-call.sse": WHOLE,
    "anthropic/tool-call-cut.sse": CUT,
    "anthropic/refusal.sse": ("rejected", "refusal"),
}
APIS = {
    "chat": CHAT,
    "responses": RESPONSES,
    "messages": ANTHROPIC,
    "openai": CHAT,
    "anthropic": ANTHROPIC,
}


def every_way(server, api, path):
    """The results of one body through the sync SDK, the async SDK, and as raw bytes."""
    body, is_stream = path.read_bytes(), path.suffix == ".sse"
    server.play(*[Reply([body], "text/event-stream" if is_stream else "application/json")] * 2)

    async def read():
        source = await api.call(api.client(server.url, True), is_stream)
        return await jsonguard.astream(source).result() if is_stream else jsonguard.parse(source)

    source = api.call(api.client(server.url), is_stream)
    if not is_stream:
        return jsonguard.parse(source), asyncio.run(read())
    raw = jsonguard.stream([body], wire="sse").result()
    return jsonguard.stream(source).result(), asyncio.run(read()), raw


def replayed(name, *arguments, **options):
    body = (CORPUS / "wire" / name).read_bytes()
    return jsonguard.stream([body], *arguments, wire="sse", **options).result()


@pytest.mark.parametrize("entry", rows("wire/index.jsonl"), ids=lambda entry: entry["file"])
def test_llama_cpp(server, entry):
    for result in every_way(server, APIS[entry["api"]], CORPUS / "wire" / entry["file"]):
        assert (result.status, result.ending) == WIRE[entry["file"]]
        if not result.tool_calls:
            assert entry["text"].startswith(result.text)


@pytest.mark.parametrize("name", OUTSIDE)
def test_the_sdks_own_recordings(server, name):
    folder, _, file = name.partition("/")
    for result in every_way(server, APIS[folder], outside(folder) / file):
        assert (result.status, result.ending) == OUTSIDE[name]


def test_a_number_cut_short_is_never_given():
    result = replayed("chat_cut_in_number.sse", partial="strings")
    assert (result.status, result.cut_path) == ("partial", ("total",))
    assert result.value == result.data == {"invoice": "A-0042"}


def test_thousands_commas_from_a_real_model():
    assert replayed("chat_json_object_unenforced.sse").value["population"] == 2_145_000


def test_lower_limits_catch_the_short_runaways():
    assert replayed("chat_whitespace_mid_object.sse", max_whitespace=100).ending == "whitespace"
    looped = replayed("chat_loop.sse", max_repeat=200)
    assert (looped.ending, looped.data["country"]) == ("repetition", "France")


def test_parallel_calls_need_tools():
    assert replayed("chat_tool_calls_two.sse").errors[0].kind == "multiple_values"
    calls = replayed("chat_tool_calls_two.sse", tools={"get_weather": None}).value
    assert [call.result.value["city"] for call in calls] == ["Turin", "Oslo"]


def test_interleaved_choices():
    body = (outside("openai") / "three-choices.sse").read_bytes()
    values = [jsonguard.stream([body], wire="sse", choice=n).result().unwrap() for n in range(3)]
    assert [value["temperature"] for value in values] == [65, 61, 59]
