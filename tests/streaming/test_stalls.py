import asyncio
import contextvars
import gc
import itertools
import threading
import time
from contextlib import contextmanager

import openai
import pytest
from support.apis import ANTHROPIC, APIS, CHAT, RESPONSES
from support.server import Reply, json_reply

import jsonguard

TIMEOUT = 0.1
# Long enough for an SDK to set itself up and send its request on a busy machine.
SDK_TIMEOUT = 1.0
CUT = '{"total": 12'
CLIENTS = [(api, is_async) for api in APIS for is_async in (False, True)[: 1 + api.has_async]]
BOTH = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


def readers():
    return [thread for thread in threading.enumerate() if thread.name == "jsonguard reader"]


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    yield
    assert readers() == []


def wait_for_readers():
    for thread in readers():
        thread.join(10)


def forever(chunk):
    return itertools.cycle([0.01, chunk])


def paced(script):
    """Each number in the script is a pause in seconds, and all else is a chunk."""
    for step in script:
        if isinstance(step, float):
            time.sleep(step)
        else:
            yield step


async def apaced(script):
    for step in script:
        if isinstance(step, float):
            await asyncio.sleep(step)
        else:
            yield step


def played(script, is_async, timeout=TIMEOUT, **options):
    if is_async:
        stream = jsonguard.astream(apaced(script), idle_timeout=timeout, **options)
        return asyncio.run(stream.result())
    return jsonguard.stream(paced(script), idle_timeout=timeout, **options).result()


def read_until_hang_up(server, api, is_async, call):
    """The result, once the server has seen the hang-up while the client is still open."""
    client = api.client(server.url, is_async)

    async def read():
        result = await jsonguard.astream(call(client), idle_timeout=SDK_TIMEOUT).result()
        return result, await asyncio.to_thread(server.saw_hang_up)

    if is_async:
        result, saw_hang_up = asyncio.run(read())
    else:
        result = jsonguard.stream(call(client), idle_timeout=SDK_TIMEOUT).result()
        saw_hang_up = server.saw_hang_up()
    assert saw_hang_up
    return result


@pytest.mark.parametrize(("api", "is_async"), CLIENTS, ids=str)
def test_the_server_sees_a_silent_stream_closed(server, api, is_async):
    server.play(api.reply(api.events(CUT, None), waits=True))
    result = read_until_hang_up(server, api, is_async, lambda client: api.call(client, True))
    assert (result.status, result.ending, result.text) == ("rejected", "stalled", CUT)
    assert result.exception is None


@BOTH
@pytest.mark.parametrize(
    ("api", "keep_alive"),
    [(CHAT, b": keep-alive\n\n"), (ANTHROPIC, ANTHROPIC.frame({"type": "ping"}))],
    ids=["comment", "ping"],
)
def test_keep_alives_do_not_hold_a_managed_stream_open(server, api, keep_alive, is_async):
    frames = map(api.frame, api.events(CUT, None))
    server.play(Reply(itertools.chain(frames, paced(forever(keep_alive)))))
    result = read_until_hang_up(server, api, is_async, api.manager)
    assert (result.ending, result.text) == ("stalled", CUT)


@BOTH
def test_the_wait_for_the_first_chunk_counts(server, is_async):
    server.play(Reply([], waits=True))
    result = read_until_hang_up(server, RESPONSES, is_async, RESPONSES.manager)
    assert (result.ending, result.errors[0].kind) == ("stalled", "cut_off")


@BOTH
@pytest.mark.parametrize(
    ("start", "nothing", "wire"),
    [
        (CUT, "", None),
        (CHAT.chunk({"content": CUT}), CHAT.chunk({"content": ""}), None),
        (CHAT.chunk({"content": CUT}), {"choices": []}, None),
        (CHAT.chunk({"content": CUT}), CHAT.chunk({"tool_calls": [{"index": 0}]}), None),
        (CHAT.frame(CHAT.chunk({"content": CUT})), b": keep-alive\n\n", "sse"),
    ],
)
def test_empty_chunks_are_not_output(start, nothing, wire, is_async):
    result = played(itertools.chain([start], forever(nothing)), is_async, wire=wire)
    assert (result.status, result.ending) == ("rejected", "stalled")


@BOTH
def test_a_source_that_never_pauses_can_stall(is_async):
    assert played(itertools.repeat(""), is_async).ending == "stalled"


@BOTH
def test_every_kind_of_output_restarts_the_clock(is_async):
    call = {"index": 0, "function": {"name": "f", "arguments": " "}}
    deltas = [
        {"reasoning_content": "a"},
        {"content": "a"},
        {"tool_calls": [call]},
        {"refusal": "a"},
    ]
    script = [step for delta in deltas for step in [0.05, CHAT.chunk(delta)] * 6]
    assert played([*script, CHAT.chunk({}, "stop")], is_async, 0.25).finish_reason == "stop"


def test_a_slow_consumer_is_not_a_stall():
    with jsonguard.stream(["[1,", "", "2]"], idle_timeout=TIMEOUT) as answer:
        time.sleep(2 * TIMEOUT)
        for _ in answer.items():
            time.sleep(2 * TIMEOUT)
        assert answer.result().status == "valid"

    async def read():
        answer = jsonguard.astream(apaced(["[1,", "", 0.01, "2]"]), idle_timeout=TIMEOUT)
        async for _ in answer.items():
            await asyncio.sleep(2 * TIMEOUT)
        return await answer.result()

    assert asyncio.run(read()).status == "valid"


@pytest.mark.parametrize("busy_from", [0.0, 0.28])
@pytest.mark.parametrize("keep_alive", [[], [""]])
def test_a_busy_event_loop_is_not_a_stall(busy_from, keep_alive):
    async def read():
        queue, loop = asyncio.Queue(), asyncio.get_running_loop()

        async def source():
            yield "[1"
            for chunk in await queue.get():
                await asyncio.sleep(0)
                yield chunk

        def hold_the_loop():
            time.sleep(0.5)
            loop.call_soon(queue.put_nowait, [*keep_alive, "]"])

        loop.call_later(busy_from, hold_the_loop)
        return await jsonguard.astream(source(), idle_timeout=0.3).result()

    assert asyncio.run(read()).status == "valid"


def test_a_loop_that_is_always_busy_still_finds_a_stall():
    async def read():
        def hold_the_loop():
            time.sleep(0.04)
            asyncio.get_running_loop().call_soon(hold_the_loop)

        hold_the_loop()
        return await jsonguard.astream(apaced([CUT, 60.0]), idle_timeout=TIMEOUT).result()

    assert asyncio.run(read()).ending == "stalled"


@BOTH
def test_a_stall_is_a_cut(is_async):
    result = played(itertools.chain(['{"a": 1, "b": 12'], forever("")), is_async)
    with pytest.raises(jsonguard.TruncatedError, match="stalled for longer than idle_timeout"):
        result.unwrap()
    result = played(itertools.chain(['{"a": 1, "b": 12'], forever("")), is_async, partial="values")
    assert (result.status, result.value) == ("partial", {"a": 1})


@BOTH
def test_a_stream_that_hangs_after_its_end_reason_keeps_it(is_async):
    result = played(itertools.chain(CHAT.events("[1]", "stop"), forever({"choices": []})), is_async)
    assert (result.status, result.ending) == ("valid", "stop")


def test_the_errors_of_a_source_are_not_stalls():
    def source(*chunks):
        yield from chunks
        raise TimeoutError

    async def asource():
        yield CUT
        raise TimeoutError

    with pytest.raises(TimeoutError):
        jsonguard.stream(source(), idle_timeout=60).result()
    for result in (
        jsonguard.stream(source(CUT), idle_timeout=float("inf")).result(),
        asyncio.run(jsonguard.astream(asource(), idle_timeout=float("inf")).result()),
    ):
        assert (result.ending, type(result.exception)) == ("disconnected", TimeoutError)


def test_a_read_that_cannot_be_interrupted_is_closed_when_it_returns():
    may_go_on = threading.Event()

    def blocked():
        yield CUT
        may_go_on.wait()
        yield "50}"

    source = blocked()
    result = jsonguard.stream(source, idle_timeout=TIMEOUT).result()
    may_go_on.set()
    wait_for_readers()
    assert (result.ending, result.text, source.gi_frame) == ("stalled", CUT, None)


def test_a_source_may_end_its_read_when_it_is_closed():
    closed = threading.Event()

    class Source:
        close = closed.set

        def __iter__(self):
            closed.wait()
            yield ""

    assert jsonguard.stream(Source(), idle_timeout=TIMEOUT).result().ending == "stalled"
    assert closed.is_set()
    wait_for_readers()


def test_a_manager_that_opens_late_is_still_left():
    may_open, log = threading.Event(), []

    @contextmanager
    def manager():
        may_open.wait()
        yield ["[]"]
        log.append("left")

    with jsonguard.stream(manager(), idle_timeout=TIMEOUT) as answer:
        assert answer.result().ending == "stalled"
    may_open.set()
    wait_for_readers()
    assert log == ["left"]


def test_the_source_sees_the_callers_context():
    variable = contextvars.ContextVar("variable")
    variable.set("[1]")
    source = (variable.get() for _ in range(1))
    assert jsonguard.stream(source, idle_timeout=60).result().value == [1]


def test_a_dropped_stream_ends_its_thread():
    next(iter(jsonguard.stream(["[1,", "2]"], idle_timeout=60)))
    assert len(readers()) <= 1
    gc.collect()
    wait_for_readers()


def test_cancelling_is_not_a_stall():
    source = apaced([CUT, 60.0])
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(jsonguard.astream(source, idle_timeout=60).result(), TIMEOUT))
    assert source.ag_frame is None


@BOTH
def test_retry_sends_a_stalled_request_again(server, is_async):
    server.play(CHAT.reply(CHAT.events(CUT, None), waits=True))
    server.play(CHAT.reply(CHAT.events("[1]", "stop")))
    guard = jsonguard.Guard(idle_timeout=SDK_TIMEOUT)
    client, attempts = CHAT.client(server.url, is_async), []

    def call(attempt):
        attempts.append((attempt.messages, attempt.budget(100)))
        return CHAT.call(client, True)

    result = asyncio.run(guard.aretry(call)) if is_async else guard.retry(call)
    assert (result.value, result.attempts[0].ending) == ([1], "stalled")
    assert attempts == [([], 100)] * 2


@pytest.mark.parametrize(
    ("seconds", "error"),
    [(0, ValueError), (-1, ValueError), (float("nan"), ValueError), ("3", TypeError)],
)
def test_the_timeout_is_checked(seconds, error):
    with pytest.raises(error, match="idle_timeout"):
        jsonguard.Guard(idle_timeout=seconds)


def test_a_manager_that_fails_to_open_leaves_no_thread(server):
    server.play(json_reply({"error": {"message": "no such key"}}, 401))
    answer = jsonguard.stream(CHAT.manager(CHAT.client(server.url)), idle_timeout=60)
    with pytest.raises(openai.AuthenticationError), answer:
        pass
    assert readers() == []
