"""One table over all seven APIs, through each real SDK against a loopback server."""

import asyncio
import json
import subprocess
import sys

import openai
import pytest
from pydantic import BaseModel
from support.apis import APIS, CHAT, GEMINI
from support.server import json_reply

import jsonguard


class Invoice(BaseModel):
    total: int


WHOLE, CUT = '{"total": 1250}', '{"total": 12'
MODES = [(api, is_async) for api in APIS for is_async in (False, True)[: 1 + api.has_async]]
MANAGED = [(api, is_async) for api, is_async in MODES if api.manager]
TOOLS = {"bill": Invoice, "ping": {"type": "object"}}


def outcomes(api):
    """By name: the events, how the body is sent, and the status and ending that we must give."""
    table = {
        "whole": (api.events(WHOLE, api.stop), {}, "valid", "stop"),
        "cut": (api.events(CUT, api.limit), {}, "rejected", "token_limit"),
        "closed at the limit": (api.events(WHOLE, api.limit), {}, "valid", "token_limit"),
        "failed": ([*api.events(CUT, None), api.error], {}, "rejected", "provider_error"),
        "ended early": (api.events(CUT, None), {}, "rejected", "disconnected"),
        "dropped": (api.events(CUT, None), {"breaks": True}, "rejected", "disconnected"),
    }
    if api.blocked:
        word, ending = api.blocked
        table["blocked"] = (api.events(WHOLE, word), {}, "rejected", ending)
    return table


def streamed(server, api, is_async, make_source, *arguments, then=lambda: None, **options):
    client = api.client(server.url, is_async)
    if not is_async:
        result = jsonguard.stream(make_source(client), *arguments, **options).result()
        then()
        return result

    async def read():
        result = await jsonguard.astream(make_source(client), *arguments, **options).result()
        await asyncio.to_thread(then)
        return result

    return asyncio.run(read())


@pytest.mark.parametrize(
    ("api", "is_async", "case"),
    [(*mode, case) for mode in MODES for case in outcomes(mode[0])],
    ids=str,
)
def test_sdk_streams(server, api, is_async, case):
    events, how, status, ending = outcomes(api)[case]
    server.play(api.reply(events, **how))
    result = streamed(server, api, is_async, lambda client: api.call(client, True), Invoice)
    assert (result.status, result.ending) == (status, ending), result.exception
    assert result.value == (Invoice(total=1250) if result.ok else None)
    assert result.text in (WHOLE, CUT)
    if case == "failed":
        assert "overloaded" in result.errors[0].worded(excerpts=True)


@pytest.mark.parametrize(("api", "case"), [(a, c) for a in APIS for c in outcomes(a)], ids=str)
def test_dicts_and_raw_bodies(api, case):
    events, _, status, ending = outcomes(api)[case]
    events = list(events)
    result = jsonguard.stream(events, Invoice).result()
    assert (result.status, result.ending) == (status, ending)
    if api.wire:
        body = b"".join(map(api.frame, events)).replace(b"\n", b"\r\n")
        single_bytes = (body[i : i + 1] for i in range(len(body)))
        assert jsonguard.stream(single_bytes, Invoice, wire=api.wire).result() == result


@pytest.mark.parametrize(("api", "is_async"), MANAGED, ids=str)
@pytest.mark.parametrize("is_typed", [False, True])
@pytest.mark.parametrize("case", ["whole", "cut", "blocked", "dropped"])
def test_stream_managers(server, api, is_async, is_typed, case):
    events, how, status, ending = outcomes(api)[case]
    server.play(api.reply(events, **how))
    model = [Invoice] if is_typed else []
    result = streamed(server, api, is_async, lambda client: api.manager(client, *model))
    assert (result.status, result.ending) == (status, ending), result.exception
    assert result.text in (WHOLE, CUT)


@pytest.mark.parametrize("api", APIS, ids=str)
def test_stored_responses(server, api):
    table = [(WHOLE, api.stop, "valid", "stop"), (CUT, api.limit, "rejected", "token_limit")]
    table += [(WHOLE, api.blocked[0], "rejected", api.blocked[1])] if api.blocked else []
    for text, reason, status, ending in table:
        body = api.stored(text, reason)
        server.play(json_reply(body))
        response = api.call(api.client(server.url), False)
        dumped = response if isinstance(response, dict) else response.model_dump()
        for source in (body, response, dumped):
            result = jsonguard.parse(source, Invoice)
            assert (result.status, result.ending, result.text) == (status, ending, text)
            assert result.finish_reason == reason


@pytest.mark.parametrize("api", APIS, ids=str)
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_cut", [False, True])
def test_tool_calls(server, api, stream, is_cut):
    calls = [("bill", '{"total": 1}'), ("ping", "{}" if is_cut else ""), ("bill", '{"total": "2"}')]
    answer = ("On it.", api.limit if is_cut else api.tool_stop or api.stop, calls)
    server.play(api.reply(api.events(*answer)) if stream else json_reply(api.stored(*answer)))
    client = api.client(server.url)
    source = api.call(client, stream)
    guard = jsonguard.Guard(tools=TOOLS)
    result = guard.stream(source).result() if stream else guard.parse(source)
    runnable = [(call.name, call.result.value) for call in result.tool_calls if call.result.ok]
    expected = [("bill", Invoice(total=1)), ("ping", {}), ("bill", Invoice(total=2))]
    if is_cut:
        assert (result.status, result.errors[0].kind, runnable) == (
            "rejected",
            "cut_off",
            expected[:2],
        )
    else:
        assert (result.status, result.ending, runnable) == ("repaired", "stop", expected)
        assert result.value == list(result.tool_calls)
    json.dumps(result.to_dict())


@pytest.mark.parametrize(("api", "is_async"), [m for m in MODES if m != (GEMINI, True)], ids=str)
def test_the_server_sees_a_runaway_closed(server, api, is_async):
    server.play(api.reply(api.events('{"total":' + " " * 2000, None), waits=True))

    def check():
        assert server.saw_hang_up()

    result = streamed(server, api, is_async, lambda client: api.call(client, True), then=check)
    assert result.ending == "whitespace"


@pytest.mark.parametrize(("api", "is_async"), MANAGED, ids=str)
def test_the_server_sees_a_managed_runaway_closed(server, api, is_async):
    server.play(api.reply(api.events(" " * 2000, None), waits=True))
    assert streamed(server, api, is_async, api.manager).ending == "whitespace"
    assert server.saw_hang_up()


def test_async_gemini_lets_go_once_its_client_is_closed(server):
    server.play(GEMINI.reply(GEMINI.events(" " * 2000, None), waits=True))

    async def read():
        async with GEMINI.client(server.url, True) as client:
            result = await jsonguard.astream(GEMINI.call(client, True)).result()
        return result.ending, await asyncio.to_thread(server.saw_hang_up)

    assert asyncio.run(read()) == ("whitespace", True)


def test_an_error_before_the_first_chunk_passes_through(server):
    server.play(json_reply({"error": {"message": "no such key"}}, 401))
    with pytest.raises(openai.AuthenticationError):
        jsonguard.stream(CHAT.manager(CHAT.client(server.url))).result()


def test_a_later_error_is_chained(server):
    server.play(CHAT.reply(CHAT.events(CUT, None), breaks=True))
    with pytest.raises(jsonguard.TruncatedError) as caught:
        list(jsonguard.stream(CHAT.call(CHAT.client(server.url), True)))
    assert isinstance(caught.value.__cause__, openai.APIConnectionError)
    assert caught.value.result.exception is caught.value.__cause__


def test_a_stream_of_plain_text_loads_no_provider():
    program = "import sys, jsonguard; jsonguard.stream(iter('[1]')).result(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert "jsonguard.providers.base" not in loaded
