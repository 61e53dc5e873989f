"""The guarding transport, under each real SDK that takes one."""

import asyncio
import contextlib
import gzip
import itertools
import json
import threading
import time
import zlib

import anthropic
import groq
import httpx
import httpx2
import ollama
import openai
import pytest
from google import genai
from mistralai.client import Mistral
from support.apis import ANTHROPIC, CHAT, GEMINI, MESSAGES, OLLAMA, RESPONSES
from support.server import Reply, json_reply

import jsonguard
from jsonguard import testing
from jsonguard.integrations import guard_error_in
from jsonguard.integrations import httpx as for_httpx
from jsonguard.integrations import httpx2 as for_httpx2

LIBRARIES = [(httpx, for_httpx), (httpx2, for_httpx2)]
PARAMETERS = {"type": "object", "properties": {"amount": {"type": "integer"}}}
TOOL = {"type": "function", "function": {"name": "pay", "parameters": PARAMETERS}}
JSON_MODE = {"response_format": {"type": "json_object"}}
CUT_CALL, WHOLE_CALL = [("pay", '{"amount": 12')], [("pay", '{"amount": 1250}')]
DONE = b"data: [DONE]\n\n"


def client_of(library, guard, is_async=False, **options):
    if is_async:
        return library.AsyncClient(transport=guard.AsyncGuardTransport(**options))
    return library.Client(transport=guard.GuardTransport(**options))


def openai_chat(url, stream, **options):
    client = openai.OpenAI(
        base_url=url, api_key="x", http_client=client_of(*LIBRARIES[1], **options)
    )
    return client.chat.completions.create(model="m", messages=MESSAGES, tools=[TOOL], stream=stream)


def openai_responses(url, stream, **options):
    client = openai.OpenAI(
        base_url=url, api_key="x", http_client=client_of(*LIBRARIES[0], **options)
    )
    tools = [{"type": "function", **TOOL["function"]}]
    return client.responses.create(model="m", input="Pay.", tools=tools, stream=stream)


def anthropic_messages(url, stream, **options):
    http_client = client_of(*LIBRARIES[1], **options)
    client = anthropic.Anthropic(base_url=url, api_key="x", http_client=http_client)
    tools = [{"name": "pay", "input_schema": PARAMETERS}]
    return client.messages.create(
        model="m", max_tokens=9, messages=MESSAGES, tools=tools, stream=stream
    )


def groq_chat(url, stream, **options):
    client = groq.Groq(base_url=url, api_key="x", http_client=client_of(*LIBRARIES[0], **options))
    return client.chat.completions.create(model="m", messages=MESSAGES, tools=[TOOL], stream=stream)


def mistral_chat(url, stream, **options):
    client = Mistral(server_url=url, api_key="x", client=client_of(*LIBRARIES[1], **options))
    call = client.chat.stream if stream else client.chat.complete
    answer = call(model="m", messages=MESSAGES, tools=[TOOL])
    return list(answer) if stream else answer


def gemini_content(url, stream, **options):
    how = {"base_url": url, "httpx_client": client_of(*LIBRARIES[1], **options)}
    client = genai.Client(api_key="x", vertexai=False, http_options={**how, "retry_options": {}})
    config = {"tools": [{"function_declarations": [{"name": "pay"}]}]}
    call = client.models.generate_content_stream if stream else client.models.generate_content
    answer = call(model="m", contents="Pay.", config=config)
    return list(answer) if stream else answer


def ollama_chat(url, stream, **options):
    client = ollama.Client(host=url, transport=for_httpx.GuardTransport(**options))
    return client.chat(model="m", messages=MESSAGES, tools=[TOOL], stream=stream)


# Each SDK keeps its default retries, since those are what could be paid for in silence.
SDKS = pytest.mark.parametrize(
    ("ask", "api"),
    [
        (openai_chat, CHAT),
        (openai_responses, RESPONSES),
        (anthropic_messages, ANTHROPIC),
        (groq_chat, CHAT),
        (mistral_chat, CHAT),
        (gemini_content, GEMINI),
        (ollama_chat, OLLAMA),
    ],
)


def with_names(chunk):
    """Mistral's SDK refuses a piece of a call that has no name."""
    for call in chunk["choices"][0]["delta"].get("tool_calls", []):
        call["function"].setdefault("name", "")
    return chunk


def reply_of(api, stream, text="", ending="stop", calls=()):
    if not stream:
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        body = testing.response(text, ending, api=api.name, calls=calls)
        return json_reply({**body, "usage": usage} if api is CHAT else body)
    chunks = testing.chunks(text, ending, api=api.name, calls=calls)
    frames = [api.frame(with_names(chunk) if api is CHAT else chunk) for chunk in chunks]
    return Reply([*frames, DONE] if api is CHAT else frames, api.content_type)


def read(answer, stream):
    return list(answer) if stream else answer


@SDKS
@pytest.mark.parametrize("stream", [False, True])
def test_a_whole_call_goes_through_and_is_reported(server, ask, api, stream):
    results = []
    server.play(reply_of(api, stream, calls=WHOLE_CALL))
    assert read(ask(server.url, stream, on_result=results.append), stream)
    assert [result.value[0].result.value for result in results] == [{"amount": 1250}]


@SDKS
@pytest.mark.parametrize("stream", [False, True])
def test_a_cut_call_raises_and_is_paid_for_once(server, ask, api, stream, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)  # the SDKs' wait between tries
    results = []
    server.play(*(reply_of(api, stream, "", "token_limit", CUT_CALL) for _ in range(3)))
    with pytest.raises(Exception) as caught:  # noqa: PT011
        read(ask(server.url, stream, on_result=results.append), stream)
    error = guard_error_in(caught.value)
    assert isinstance(error, jsonguard.TruncatedError)
    assert (results, len(server.requests)) == ([error.result], 1)
    is_wrapped = not stream and ask in (anthropic_messages, groq_chat)
    assert (caught.value is not error) == is_wrapped  # as docs/frameworks.md says


@SDKS
def test_a_runaway_is_stopped_and_its_connection_closed(server, ask, api):
    chunks = testing.chunks("and so " * 2000, "disconnected", api=api.name, size=200)
    server.play(Reply(map(api.frame, chunks), api.content_type, waits=True))
    with pytest.raises(jsonguard.RunawayError):
        list(ask(server.url, True))
    assert server.saw_hang_up()


@SDKS
@pytest.mark.parametrize("stream", [False, True])
def test_prose_that_reaches_its_limit_is_no_error(server, ask, api, stream):
    results = []
    server.play(reply_of(api, stream, 'In short, {"a": 1', "token_limit"))
    assert read(ask(server.url, stream, on_result=results.append), stream)
    assert [result.ending for result in results] == ["token_limit"]


def test_the_same_request_may_be_sent_again_on_purpose(server):
    server.play(reply_of(CHAT, False, "", "token_limit", CUT_CALL), reply_of(CHAT, False, "Hi"))
    with pytest.raises(jsonguard.TruncatedError):
        openai_chat(server.url, False)
    assert openai_chat(server.url, False).choices[0].message.content == "Hi"


def test_an_async_sdk_pays_once_too(server):
    async def ask():
        http_client = client_of(*LIBRARIES[1], is_async=True)
        client = anthropic.AsyncAnthropic(
            base_url=server.url, api_key="x", http_client=http_client, max_retries=1
        )
        await client.messages.create(model="m", max_tokens=9, messages=MESSAGES)

    server.play(*(reply_of(ANTHROPIC, False, "", "token_limit", CUT_CALL) for _ in range(2)))
    with pytest.raises(anthropic.APIConnectionError) as caught:
        asyncio.run(ask())
    assert (guard_error_in(caught.value).result.ending, len(server.requests)) == ("token_limit", 1)


@pytest.fixture(params=itertools.product(LIBRARIES, [False, True]), ids=str)
def post(request, server):
    """Sends a request, and adds each raw piece of the response to `seen` as it is passed on."""
    (library, guard), is_async = request.param

    def send(seen, body=JSON_MODE, on_piece=lambda: None, **options):
        client = client_of(library, guard, is_async, **options)
        how = (
            {"json": {"messages": MESSAGES, **body}}
            if isinstance(body, dict)
            else {"content": body}
        )

        async def read_async():
            async with client, client.stream("POST", server.url, **how) as response:
                async for piece in response.aiter_raw():
                    seen.append(piece)
                    on_piece()

        if is_async:
            return asyncio.run(read_async())
        with client, client.stream("POST", server.url, **how) as response:
            for piece in response.iter_raw():
                seen.append(piece)
                on_piece()
        return None

    return send


def frames(text, ending="stop", **more):
    return list(map(CHAT.frame, testing.chunks(text, ending, **more)))


def text_in(seen):
    return jsonguard.stream(seen, wire="sse").result().text


def test_each_piece_of_prose_is_passed_on_before_the_next_is_sent(server, post):
    sent, seen, has_arrived = [*frames("Two plus two is four."), DONE], [], threading.Semaphore(0)

    def in_turns():
        for piece in sent:
            yield piece
            assert has_arrived.acquire(timeout=10)

    server.play(Reply(in_turns()))
    post(seen, {}, on_piece=has_arrived.release)
    assert seen == sent


@pytest.mark.parametrize("ending", ["stop", "token_limit"])
def test_a_compressed_body_is_judged(server, post, ending):
    packer = zlib.compressobj(wbits=31)
    text = '{"a": 12}' if ending == "stop" else '{"a": 12'
    sent = [packer.compress(one) + packer.flush(zlib.Z_SYNC_FLUSH) for one in frames(text, ending)]
    sent.append(packer.flush())
    server.play(Reply(sent, headers={"Content-Encoding": "gzip"}))
    seen, results = [], []
    with contextlib.nullcontext() if ending == "stop" else pytest.raises(jsonguard.TruncatedError):
        post(seen, on_result=results.append)
    assert results[0].text == text
    assert (text_in(seen) == '{"a": 12}') == (ending == "stop")


def test_a_reader_never_sees_the_end_of_a_cut_answer_but_its_usage_is_reported(server, post):
    usage = CHAT.frame({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 7}})
    server.play(Reply([*frames('{"a": 12', "token_limit"), usage, DONE], waits=True))
    seen = []
    with pytest.raises(jsonguard.TruncatedError) as caught:
        post(seen)
    assert b"[DONE]" not in b"".join(seen)
    assert caught.value.result.usage.output_tokens == 7


@pytest.mark.parametrize(
    ("pieces", "error"),
    [
        ([*frames('{"a": 12', "stop"), DONE], jsonguard.TruncatedError),
        (frames('{"a": 12', "disconnected"), jsonguard.TruncatedError),
        (frames('{"a": 12}', "content_filter"), jsonguard.BlockedError),
        (frames('Here: {"a": 1', "content_filter"), jsonguard.BlockedError),
        (frames("{'a': ?}"), jsonguard.MalformedError),
        (frames('{"a": 12}' + " " * 600, size=100), jsonguard.RunawayError),
    ],
)
def test_what_raises_when_json_was_asked_for(server, post, pieces, error):
    server.play(Reply(pieces))
    with pytest.raises(error):
        post([])


@pytest.mark.parametrize(
    ("body", "pieces"),
    [
        (JSON_MODE, frames('{"a": 12}', "token_limit")),
        ({"tools": [TOOL]}, frames("", calls=[("pay", '{"amount": "x"}'), ("other", "{}")])),
        ({"tools": [{"type": "function"}]}, frames("", calls=WHOLE_CALL)),
        ({}, frames("I cannot.", "content_filter")),
    ],
)
def test_a_whole_answer_is_the_frameworks_to_judge(server, post, body, pieces):
    seen, results = [], []
    server.play(Reply(pieces))
    post(seen, body, on_result=results.append)
    got, sent = (jsonguard.stream(one, wire="sse").result() for one in (seen, pieces))
    assert (got, len(results)) == (sent, 1)


@pytest.mark.parametrize(
    "body",
    [
        {"response_format": {"type": "json_schema", "json_schema": {"schema": PARAMETERS}}},
        {"text": {"format": {"type": "json_schema", "schema": PARAMETERS}}},
        {"output_config": {"format": {"type": "json_schema", "schema": PARAMETERS}}},
        {"generationConfig": {"responseMimeType": "application/json"}},
        {"format": "json"},
        {"tools": [TOOL], "tool_choice": "required"},
        {"tools": [TOOL], "tool_choice": {"type": "tool", "name": "pay"}},
        {"tools": [TOOL], "toolConfig": {"functionCallingConfig": {"mode": "ANY"}}},
    ],
)
def test_each_way_of_asking_for_json(body):
    answer = httpx.Response(200, json=testing.response('{"amount": 12', "token_limit"))
    client = httpx.Client(transport=for_httpx.GuardTransport(httpx.MockTransport(lambda _: answer)))
    with pytest.raises(jsonguard.TruncatedError):
        client.post("http://127.0.0.1", json={"messages": [], **body})


@pytest.mark.parametrize(
    ("body", "reply"),
    [
        (JSON_MODE, Reply([b"data: tick\n\n" * 9, b"data: tock\n\n"])),
        (JSON_MODE, Reply([b'data: {"jsonrpc": "2.0", "id": 1}\n\n'])),
        (JSON_MODE, json_reply({"object": "list", "data": [{"embedding": [0.0] * 9000}]})),
        (JSON_MODE, json_reply({"error": {"message": "Slow down."}}, 429)),
        (JSON_MODE, Reply([gzip.compress(b"sound")], "audio/mpeg")),
        (b'{"id": 1}', Reply(frames("[1, ", "token_limit"))),
    ],
)
def test_what_is_no_models_reply_is_left_alone(server, post, body, reply):
    seen, results = [], []
    server.play(reply)
    post(seen, body, on_result=results.append)
    assert (b"".join(seen), results) == (b"".join(reply.pieces), [])


def test_a_broken_connection_stays_the_librarys_error(server, post):
    results = []
    server.play(Reply(frames('{"a": 12', "disconnected"), breaks=True))
    with pytest.raises((httpx.RemoteProtocolError, httpx2.RemoteProtocolError)):
        post([], on_result=results.append)
    assert [result.ending for result in results] == ["disconnected"]


def test_keep_alives_do_not_hide_a_stall(server, post):
    def keep_alives():
        yield from frames('{"a": 12', "disconnected")
        for _ in range(500):
            time.sleep(0.02)
            yield b": keep-alive\n\n"

    server.play(Reply(keep_alives()))
    with pytest.raises(jsonguard.TruncatedError) as caught:
        post([], idle_timeout=0.1)
    assert caught.value.result.ending == "stalled"
    assert server.saw_hang_up()


def test_a_reader_who_leaves_early_gets_no_error(server):
    results = []
    server.play(Reply(frames("Hello there", "disconnected"), waits=True))
    with openai_chat(server.url, True, on_result=results.append) as chunks:
        next(chunks)
    assert [result.ending for result in results] == ["aborted"]
    assert server.saw_hang_up()


def test_an_async_callback_is_awaited_and_a_wrong_option_raises_at_once():
    results = []

    async def remember(result):
        results.append(result.value)

    inner = httpx.MockTransport(lambda _: httpx.Response(200, json=testing.response("[1]")))
    client = httpx.AsyncClient(transport=for_httpx.AsyncGuardTransport(inner, on_result=remember))
    answer = asyncio.run(client.post("http://127.0.0.1", json={"messages": [], **JSON_MODE}))
    assert (results, json.loads(answer.text)) == ([[1]], testing.response("[1]"))
    with pytest.raises(TypeError, match="unknown option"):
        for_httpx.GuardTransport(max_loops=1)
