"""`jsonguard serve`, between real clients and a loopback server."""

import json
import signal
import socket
import threading
import time

import anthropic
import httpx2
import ollama
import openai
import pytest
from support.clients import PAY, PAYMENT, REWRITTEN, Client, reply_of, request_for
from support.proxy import Proxy
from support.server import Reply, Server, json_reply

from jsonguard.cli.main import main

each_api = pytest.mark.parametrize("api", REWRITTEN)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["stored", "streamed"])
WRITTEN = "<tool_call>{'name': 'pay', 'arguments': {'amount': 1250,}}</tool_call>"
CHAT = "/v1/chat/completions"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    reports = tmp_path_factory.mktemp("proxy") / "reports.jsonl"
    flags = ["--text-calls", "--max-body", "100000", "--reports", str(reports)]
    with Server() as upstream, Proxy(f"{upstream.url}/base/", *flags) as proxy:
        proxy.reports = reports
        yield upstream, proxy


@pytest.fixture
def upstream(running):
    server = running[0]
    server.replies, server.requests, server.heads = [], [], []
    server.hung_up.clear()
    return server


@pytest.fixture
def proxy(running):
    return running[1]


def client_of(api, proxy):
    return Client(api, proxy.url + ("/v1" if api in ("chat", "responses") else ""))


def send_raw(proxy, head):
    """The status with which the proxy answers these very bytes."""
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=30) as connection:
        connection.sendall(head.encode() + b"\r\n\r\n")
        return int(connection.recv(4096).split()[1])


@each_api
@both_ways
def test_any_client_gets_the_repairs(upstream, proxy, api, stream):
    upstream.play(reply_of(api, stream, WRITTEN), reply_of(api, stream, "```\n{amount: '7'}\n```"))
    client = client_of(api, proxy)
    assert client.ask(stream, PAY).calls == [("pay", {"amount": 1250})]
    assert json.loads(client.ask(stream, schema=PAYMENT).text) == {"amount": 7}


@each_api
@both_ways
def test_a_rejection_is_the_sdks_own_error_and_is_not_sent_again(upstream, proxy, api, stream):
    cut = {"ending": "token_limit", "calls": [("pay", '{"amount": 12')]}
    upstream.play(*(reply_of(api, stream, **cut) for _ in range(3)))
    errors = {"anthropic": anthropic.APIStatusError, "ollama": ollama.ResponseError}
    with pytest.raises(
        errors.get(api, openai.APIError), match=r"jsonguard: .*token limit"
    ) as caught:
        client_of(api, proxy).ask(stream, PAY)
    assert stream or caught.value.status_code == 422
    assert len(upstream.requests) == 1


def test_the_error_names_the_cut_and_not_a_fault_that_the_client_would_answer(upstream, proxy):
    calls = [("launch", "{}"), ("pay", '{"amount": 12')]
    upstream.play(reply_of("chat", False, ending="token_limit", calls=calls))
    error = proxy.http.post(CHAT, json=request_for("chat", PAY)).json()["error"]
    assert (error["type"], "hit the token limit" in error["message"]) == ("truncated_error", True)


def test_all_else_passes_with_its_credentials_and_none_are_kept(upstream, proxy):
    headers = {"Set-Cookie": "session=1", "Retry-After": "3"}
    upstream.play(Reply([b"Slow down."], "text/plain", 429, headers=headers), json_reply({}))
    sent = {"Authorization": "Bearer secret", "Connection": "x-hop", "X-Hop": "1"}
    response = proxy.http.get("/v1/models/a%2Fb?key=secret", headers=sent)
    assert (response.status_code, response.text) == (429, "Slow down.")
    assert response.headers["retry-after"] == "3"
    httpx2.get(f"{proxy.url}/v1/models", trust_env=False)
    (_, target, first), (_, _, second) = upstream.heads
    assert (target, first["Authorization"]) == ("/base/v1/models/a%2Fb?key=secret", "Bearer secret")
    assert (first["Host"], first["X-Hop"]) == (upstream.url.removeprefix("http://"), None)
    assert (second["Authorization"], second["Cookie"]) == (None, None)
    assert "secret" not in proxy.log()
    proxy.http.cookies.clear()


def test_no_request_and_no_redirect_leads_to_another_server(upstream, proxy):
    with Server() as other:
        address = other.url.removeprefix("http://")
        upstream.play(*(Reply([], status=307, headers={"Location": other.url}) for _ in range(9)))
        statuses = [
            send_raw(
                proxy, f"GET {target} HTTP/1.1\r\nHost: {address}\r\nX-Forwarded-Host: {address}"
            )
            for target in ("/x", f"//{address}/x", f"/@{address}", "/../x", "/a/%2e%2e/%2e%2e/x")
        ]
        for line in (f"GET {other.url}/x", f"CONNECT {address}", f"GET @{address}/x"):
            assert send_raw(proxy, f"{line} HTTP/1.1\r\nHost: {address}") in (307, 400)
        assert (statuses, other.heads) == ([307, 307, 307, 400, 400], [])
    assert all(target.startswith("/base/") for _, target, _ in upstream.heads)


def test_a_redirect_within_the_upstream_stays_behind_the_proxy(upstream, proxy):
    upstream.play(Reply([], status=307, headers={"Location": f"{upstream.url}/base/v1/models/"}))
    assert proxy.http.get("/v1/models").headers["location"] == "/v1/models/"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "pages.example"}, 403),
        ({"Host": "localhost.pages.example"}, 403),
        ({"Origin": "https://pages.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:3000"}, 200),
        ({"Host": "[::1]:1", "Origin": "vscode-file://vscode-app"}, 200),
    ],
)
def test_a_web_page_cannot_reach_the_model(upstream, proxy, headers, status):
    upstream.play(json_reply({}))
    assert proxy.http.post(CHAT, json={}, headers=headers).status_code == status
    assert len(upstream.requests) == (status == 200)


def test_a_large_body_is_refused_before_it_is_read(upstream, proxy):
    assert send_raw(proxy, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100001") == 413
    response = proxy.http.post("/v1/messages", content=iter([b" " * 60_000] * 2))
    assert (response.status_code, response.json()["error"]["type"]) == (413, "request_too_large")
    assert upstream.requests == []


@both_ways
def test_a_client_that_hangs_up_closes_the_upstream(upstream, proxy, stream):
    reply = reply_of("chat", stream, calls=[("pay", "{}")])
    has_begun = threading.Event()

    def first_piece():
        yield reply.pieces[0][:400]
        has_begun.set()

    upstream.play(Reply(first_piece(), reply.content_type, waits=True))
    body = json.dumps(request_for("chat", PAY))
    with socket.create_connection(("127.0.0.1", proxy.port)) as connection:
        head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())
        assert has_begun.wait(30)
    assert upstream.saw_hang_up()


def test_a_runaway_closes_the_upstream(upstream, proxy):
    upstream.play(
        Reply(reply_of("chat", True, "so " * 4000, "disconnected", size=300).pieces, waits=True)
    )
    with pytest.raises(openai.APIError) as caught:
        client_of("chat", proxy).ask(True)
    assert (caught.value.body["type"], upstream.saw_hang_up()) == ("runaway_error", True)


def test_a_held_call_does_not_trip_the_clients_read_timeout(upstream, proxy):
    reply = reply_of("chat", True, calls=[("pay", json.dumps({"amount": 1, "note": "x" * 60}))])
    arrived = threading.Semaphore(0)

    def in_turns():
        for piece in reply.pieces:
            yield piece
            assert arrived.acquire(timeout=20)

    upstream.play(Reply(in_turns()))
    with proxy.http.stream("POST", CHAT, json=request_for("chat", PAY)) as response:
        pieces = [arrived.release() or piece for piece in response.iter_raw()]
    assert len(pieces) >= len(reply.pieces)
    assert b"x" * 60 in b"".join(pieces)


def test_each_reply_is_logged_without_its_text_and_its_report_opens(upstream, proxy, tmp_path):
    upstream.play(reply_of("chat", True, calls=[("pay", '{"amount": 1, "note": "Zanzibar",}')]))
    proxy.http.post("/logged/chat/completions", json=request_for("chat", PAY))
    assert proxy.wait_until(lambda: "Zanzibar" in proxy.reports.read_text())
    (line,) = [line for line in proxy.log().splitlines() if "/logged/" in line]
    assert "200 status=repaired ending=stop repairs=trailing_comma" in line
    assert "Zanzibar" not in proxy.log()
    assert main(["report", str(proxy.reports), "-o", str(tmp_path / "page.html")]) == 0
    assert "repaired" in (tmp_path / "page.html").read_text("utf-8")


def test_a_dead_upstream_is_named():
    with Server() as gone:
        pass
    with Proxy(gone.url) as proxy:
        response = proxy.http.post("/api/chat", json={})
    assert (response.status_code, gone.url in response.json()["error"]) == (502, True)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_lets_a_stream_finish(server, workers):
    reply, was_signalled = (
        reply_of("chat", True, calls=[("pay", "{'amount': 5}")]),
        threading.Event(),
    )

    def slowly():
        yield reply.pieces[0]
        assert was_signalled.wait(30)
        yield from reply.pieces[1:]

    server.play(reply_of("chat", True, calls=[("pay", "{")]), Reply(slowly()))
    with Proxy(server.url, "--workers", workers, "--attempts", "2") as proxy:
        with proxy.http.stream("POST", CHAT, json=request_for("chat", PAY)) as response:
            while len(server.requests) < 2:
                time.sleep(0.01)
            proxy.process.send_signal(signal.SIGTERM)
            assert proxy.wait_until(lambda: "Waiting for connections" in proxy.log())
            was_signalled.set()
            body = response.read()
        assert (rb"{\"amount\": 5}" in body, body.endswith(b"[DONE]\n\n")) == (True, True)
        assert proxy.process.wait(30) == 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--upstream", "localhost:8080"], "http://"),
        (["--upstream", "http://user:key@127.0.0.1"], "no password"),
        (["--upstream", "http://127.0.0.1", "--workers", "0"], "--workers"),
        (["--upstream", "http://127.0.0.1", "--resume", "ask"], "attempts"),
        (["--upstream", "http://127.0.0.1", "--reports", "no/such/folder"], "no/such/folder"),
    ],
)
def test_a_wrong_flag_is_named_before_anything_listens(flags, words, capsys):
    assert main(["serve", *flags]) == 2
    assert words in capsys.readouterr().err
