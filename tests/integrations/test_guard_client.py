"""A guarded client keeps its own settings, and never does worse than an unguarded one."""

import asyncio
import json

import anthropic
import httpx
import httpx2
import openai
import pytest
from google import genai
from support.clients import PAY, QUESTION, frames_of, reply_of, request_for
from support.server import Reply, Server, json_reply

from jsonguard import TruncatedError, testing
from jsonguard.integrations import guard_client
from jsonguard.integrations.httpx2 import AsyncGuardTransport, GuardTransport

BROKEN = [("pay", '{"amount": 1250,}')]
each_library = pytest.mark.parametrize("library", [httpx, httpx2])


def arguments_in(response):
    return response.json()["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]


@each_library
@pytest.mark.parametrize("is_async", [False, True])
def test_a_client_with_a_proxy_is_guarded_and_still_uses_it(server, library, is_async):
    server.play(reply_of("chat", False, calls=BROKEN))
    with Server() as origin:
        client = (library.AsyncClient if is_async else library.Client)(proxy=server.url)
        assert guard_client(client) is client
        response = client.post(origin.url, json=request_for("chat", PAY))
        response = asyncio.run(response) if is_async else response
    assert (arguments_in(response), origin.requests) == ('{"amount": 1250}', [])
    assert response.elapsed.total_seconds() > 0


def test_a_transport_is_guarded_around_one_that_has_a_proxy(server):
    server.play(reply_of("chat", False, calls=BROKEN))
    client = httpx2.Client(transport=GuardTransport(httpx2.HTTPTransport(proxy=server.url)))
    with Server() as origin:
        response = client.post(origin.url, json=request_for("chat", PAY))
    assert (arguments_in(response), origin.requests) == ('{"amount": 1250}', [])


@each_library
def test_a_hook_that_reads_the_body_does_not_get_in_the_way(server, library):
    server.play(reply_of("chat", False, calls=BROKEN))
    client = guard_client(library.Client(event_hooks={"response": [library.Response.read]}))
    assert (
        arguments_in(client.post(server.url, json=request_for("chat", PAY))) == '{"amount": 1250}'
    )


def test_a_redirected_reply_is_guarded_and_knows_its_address():
    def answer(request):
        if request.url.path == "/old":
            return httpx.Response(307, headers={"location": "/new"})
        return httpx.Response(200, json=testing.response(calls=BROKEN))

    client = httpx.Client(transport=httpx.MockTransport(answer), follow_redirects=True)
    response = guard_client(client).post("http://127.0.0.1/old", json=request_for("chat", PAY))
    assert (arguments_in(response), response.url.path) == ('{"amount": 1250}', "/new")


def test_guarding_again_replaces_the_options(server):
    first, second = [], []
    client = guard_client(
        guard_client(httpx.Client(), on_result=first.append), on_result=second.append
    )
    server.play(reply_of("chat", False, "Hi"))
    client.post(server.url, json=request_for("chat"))
    assert (len(first), len(second)) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"client": openai.OpenAI(api_key="x")}, TypeError, "http_client="),
        ({"client": httpx.Client(), "attempts": 0}, ValueError, "attempts"),
        ({"client": httpx.Client(), "resume": "ask"}, ValueError, "attempts of 2"),
        ({"client": httpx.Client(), "max_loops": 1}, TypeError, "unknown option"),
    ],
)
def test_a_mistake_raises_at_once(arguments, error, words):
    with pytest.raises(error, match=words):
        guard_client(**arguments)


@pytest.mark.parametrize(
    "make_client",
    [
        lambda: guard_client(openai.DefaultAsyncHttpxClient()),
        lambda: httpx2.AsyncClient(transport=AsyncGuardTransport()),
    ],
)
def test_more_than_a_hundred_streams_open_at_once(make_client):
    async def open_streams():
        held = []

        def hold(_, writer):
            held.append(writer)
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")

        listening = await asyncio.start_server(hold, "127.0.0.1", 0, backlog=256)
        url = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}"
        async with openai.AsyncOpenAI(base_url=url, api_key="x", http_client=make_client()) as sdk:
            create = sdk.chat.completions.create
            calls = [create(model="m", messages=[], stream=True) for _ in range(110)]
            streams = await asyncio.wait_for(asyncio.gather(*calls), 60)
        listening.close()
        for writer in held:
            writer.close()
        return len(streams)

    assert asyncio.run(open_streams()) == 110


CUT_WITH_TOKEN = {
    "content": [],
    "stop_reason": "max_tokens",
    "incomplete_content": [{"type": "incomplete_text", "text": '{"a":'}],
    "stop_details": {"type": "max_tokens", "resumption": {"type": "available", "token": "t"}},
}
REFUSED = {"content": [], "stop_reason": "refusal", "stop_details": {"type": "refusal"}}


@pytest.mark.parametrize(
    ("middleware", "first"),
    [
        (anthropic.BetaAutoResumeMiddleware(max_resumes=2), CUT_WITH_TOKEN),
        (anthropic.BetaRefusalFallbackMiddleware([{"model": "other"}]), REFUSED),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_anthropics_own_recovery_still_sees_the_first_reply(server, middleware, first):
    whole = testing.response('{"a": 1}', api="anthropic")
    server.play(json_reply(whole | first), json_reply(whole))
    http = guard_client(anthropic.DefaultHttpxClient())
    sdk = anthropic.Anthropic(
        api_key="x", base_url=server.url, http_client=http, max_retries=0, middleware=[middleware]
    )
    config = {"format": {"type": "json_schema", "schema": {"type": "object"}}}
    answer = sdk.beta.messages.create(
        model="m", max_tokens=9, messages=QUESTION, output_config=config
    )
    assert json.loads(answer.content[-1].text) == {"a": 1}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("last_ending", ["stop", "token_limit"])
def test_geminis_own_continuation_still_finishes_an_answer(server, stream, last_ending):
    parts = [('{"a": [1', "CONTINUATION"), (', 2], "b"', "CONTINUATION"), (": 3}", last_ending)]
    for number, (text, ending) in enumerate(parts):
        body = testing.response(text, ending, api="gemini")
        events = testing.chunks(text, ending, api="gemini") if stream else [body]
        if ending == "CONTINUATION":
            events[-1]["candidates"][0]["continuationToken"] = f"AAA{number}"
        server.replies.append(Reply(frames_of("gemini", events)) if stream else json_reply(body))
    how = {"base_url": server.url, "httpx_client": guard_client(httpx2.Client())}
    sdk = genai.Client(api_key="x", vertexai=False, http_options=how)
    request = {
        "model": "m",
        "contents": "Go.",
        "config": {"response_mime_type": "application/json"},
    }

    def ask():
        if stream:
            return "".join(chunk.text for chunk in sdk.models.generate_content_stream(**request))
        return sdk.models.generate_content(**request).text

    if last_ending == "stop":
        assert json.loads(ask()) == {"a": [1, 2], "b": 3}
    else:
        with pytest.raises(TruncatedError):
            ask()
