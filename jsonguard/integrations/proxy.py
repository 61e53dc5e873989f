"""The web application behind `jsonguard serve`: one upstream, reached through a guarded client."""

import asyncio
import ipaddress
import json
import logging
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from ..relay.frames import Json, WireFrame, bytes_of, encoded
from ..relay.relay import Relay
from ..relay.request import OLLAMA_PATHS
from ..relay.rules import cause_of_error
from ..result import GuardError, Result
from .httpx2 import AsyncGuardTransport
from .transport import AsyncRelayedBody

HEALTH_PATH = "/healthz"
SETTINGS_VARIABLE = "JSONGUARD_SERVE"  # how each worker process gets the settings

_log = logging.getLogger(__name__)

# A model may think for any length of time. The client's own timeout ends a wait, by hanging up.
_TIMEOUT = httpx2.Timeout(None, connect=10).as_dict()
_REJECTED = 422  # SDKs send a request again after 408, 409, 429 and any status from 500 on
# These are about one connection, so a proxy does not pass them on.
_HOP_HEADERS = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
_OWN_REQUEST_HEADERS = _HOP_HEADERS | {b"host", b"content-length", b"expect", b"accept-encoding"}


@dataclass(frozen=True)
class ProxySettings:
    """What the command line chose. All of it has a JSON form."""

    upstream: str
    max_body: int  # in bytes
    is_local: bool = True  # it listens on loopback, so only this machine's programs may use it
    reports: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those of `guard_client`


class _RefusedError(Exception):
    """The request gets this status and message, in place of the upstream's response."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


def app_from_environment() -> Router:
    """The application of one worker process."""
    return create_app(ProxySettings(**json.loads(os.environ[SETTINGS_VARIABLE])))


def create_app(settings: ProxySettings) -> Router:
    """The proxy as an ASGI application. Raises `ValueError` for a setting that cannot work."""
    proxy = _Proxy(settings)

    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        async with proxy.transport:
            yield

    health = Route(HEALTH_PATH, lambda _: JSONResponse({"status": "ok"}))
    return Router([health], redirect_slashes=False, default=proxy, lifespan=lifespan)


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class _Proxy:
    """It uses a bare transport, since a client would keep cookies and read proxy settings."""

    def __init__(self, settings: ProxySettings) -> None:
        self._settings = settings
        self._upstream = _upstream_url(settings.upstream)
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
        inner = httpx2.AsyncHTTPTransport(limits=limits)
        self.transport = AsyncGuardTransport(inner, **settings.options)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = _Exchange(scope, send)
        try:
            request = await self._upstream_request(Request(scope, receive))
            await _until_hang_up(self._forward(request, exchange), receive)
        except ClientDisconnect:
            exchange.outcome = "hung_up"
        except GuardError as error:
            await exchange.fail(_REJECTED, _snake_case(type(error).__name__), _message_of(error))
        except httpx2.RequestError as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            message = f"The connection to the upstream {self._upstream} failed ({cause})."
            await exchange.fail(502, "upstream_error", message)
        except _RefusedError as error:
            await exchange.fail(error.status, error.kind, str(error))
        finally:
            _log.info("%s", exchange.log_line())
            self._append_reports(exchange)

    async def _upstream_request(self, request: Request) -> httpx2.Request:
        if self._settings.is_local and not _is_from_this_machine(request):
            message = "This proxy serves only its own machine, unless it is started with --host."
            raise _RefusedError(403, "permission_error", message)
        url = self._url_for(request.scope)
        headers = _passed_on(request.headers.raw, _OWN_REQUEST_HEADERS)
        return httpx2.Request(
            request.method,
            url,
            headers=[*headers, (b"accept-encoding", b"identity")],
            content=await self._body_of(request),
            extensions={"timeout": _TIMEOUT},
        )

    def _url_for(self, scope: Scope) -> httpx2.URL:
        """The request gives only a path and a query, and the path stays below the upstream's."""
        path, query = scope["raw_path"], scope["query_string"]
        if path.startswith(b"/") and ".." not in re.split(r"[/\\]", scope["path"]):
            target = self._upstream.raw_path.rstrip(b"/") + path + (b"?" + query if query else b"")
            with suppress(httpx2.InvalidURL, UnicodeDecodeError):
                return self._upstream.copy_with(raw_path=target)
        raise _RefusedError(400, "invalid_request_error", "The path is not one below the upstream.")

    async def _body_of(self, request: Request) -> bytes:
        limit, body = self._settings.max_body, bytearray()
        if int(request.headers.get("content-length", 0)) <= limit:
            async for piece in request.stream():
                body += piece
                if len(body) > limit:
                    break
            else:
                return bytes(body)
        message = f"The request's body is larger than --max-body ({limit:,} bytes)."
        raise _RefusedError(413, "request_too_large", message)

    async def _forward(self, request: httpx2.Request, exchange: "_Exchange") -> None:
        response = await self.transport.handle_async_request(request)
        try:
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            pieces, first = aiter(response.stream), b""
            if isinstance(response.stream, AsyncRelayedBody):
                exchange.relay = response.stream.relay
                if exchange.relay.wire is None:  # the verdict on a stored reply sets its status
                    first = await anext(pieces, b"")
            await exchange.start(response.status_code, self._response_headers(response))
            await exchange.write(first)
            async for piece in pieces:
                await exchange.write(piece)
        finally:
            await response.aclose()
        await exchange.write(b"", is_last=True)

    def _response_headers(self, response: httpx2.Response) -> list[tuple[bytes, bytes]]:
        """A redirect to the upstream's own address would take the client around the guard."""
        base = str(self._upstream).rstrip("/").encode() + b"/"
        return [
            (name, b"/" + value[len(base) :].lstrip(b"/"))
            if name == b"location" and value.startswith(base)
            else (name, value)
            for name, value in _passed_on(response.headers.raw, _HOP_HEADERS)
        ]

    def _append_reports(self, exchange: "_Exchange") -> None:
        if self._settings.reports is None or not exchange.results():
            return
        kept = {"time": datetime.now(UTC).isoformat(timespec="seconds"), "path": exchange.path}
        lines = [
            encoded(result.to_dict() | {"kept": kept}) + b"\n" for result in exchange.results()
        ]
        try:
            append_to(self._settings.reports, b"".join(lines))
        except OSError as error:
            _log.error("cannot write a report: %s", error)


class _Exchange:
    """The response to one client, and what the log says of it."""

    def __init__(self, scope: Scope, send: Send) -> None:
        self.path: str = scope["raw_path"].decode("ascii", "replace")  # a query may hold a key
        self.relay: Relay | None = None
        self.outcome = ""  # why the client did not get all of the upstream's response
        self._method: str = scope["method"]
        self._send = send
        self._status: int | None = None
        self._start_time = time.monotonic()

    def results(self) -> Sequence[Result[Any]]:
        return () if self.relay is None else self.relay.results

    async def start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        self._status = status
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, data: bytes, *, is_last: bool = False) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": not is_last})

    async def fail(self, status: int, kind: str, message: str) -> None:
        """End with an error in the API's own shape: as the response, or as its last event."""
        self.outcome = kind
        error = _error_body(self.path, kind, f"jsonguard: {message}")
        if self._status is None:
            headers = {} if status >= 500 else {"x-should-retry": "false"}
            response = Response(encoded(error), status, headers, "application/json")
            await self.start(status, response.raw_headers)
            await self.write(bytes(response.body), is_last=True)
        elif self.relay is not None and self.relay.wire is not None:
            await self.write(bytes_of(WireFrame(error), self.relay.wire), is_last=True)
        # Any other body is left unfinished, so the server drops the connection.

    def log_line(self) -> str:
        """It has only our own words, and nothing that the model or the user wrote."""
        words = [self._method, self.path[:200], str(self._status or "-")]
        for result in self.results():
            words += [f"status={result.status}", f"ending={result.ending}"]
            for name, entries in (("repairs", result.repairs), ("errors", result.errors)):
                kinds = dict.fromkeys(entry.kind.value for entry in entries)
                words += [f"{name}={','.join(kinds)}"] if kinds else []
            words += [f"attempts={len(result.attempts) + 1}"] if result.attempts else []
        words += [f"outcome={self.outcome}"] if self.outcome else []
        return " ".join([*words, f"seconds={time.monotonic() - self._start_time:.2f}"])


def append_to(path: str, lines: bytes) -> None:
    """One unbuffered write, so that the lines of several workers do not mix."""
    with open(path, "ab", buffering=0) as file:
        file.write(lines)


async def _until_hang_up(work: Awaitable[None], receive: Receive) -> None:
    """Await `work`, but cancel it and raise `ClientDisconnect` if the client leaves first."""
    working = asyncio.ensure_future(work)
    listening = asyncio.ensure_future(receive())  # the body is read, so only a disconnect is left
    try:
        await asyncio.wait([working, listening], return_when=asyncio.FIRST_COMPLETED)
    finally:
        listening.cancel()
        if has_left := working.cancel():
            await asyncio.wait([working])
    if has_left and working.cancelled():
        raise ClientDisconnect
    working.result()


def _upstream_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL as error:
        raise ValueError(f"--upstream is not a URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("--upstream must start with http:// or https://, and name a host")
    if url.userinfo or url.query or url.fragment:
        raise ValueError("--upstream takes no password or query; clients send their own keys")
    return url


def _is_from_this_machine(request: Request) -> bool:
    """A web page can reach loopback, but its browser names the page's site in one of these."""
    origin = request.headers.get("origin")
    try:
        if not is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or ""):
            return False
        site = urlsplit(origin or "")
    except ValueError:
        return False
    is_desktop_app = site.scheme not in ("", "http", "https")  # as in vscode-file://
    return origin is None or is_desktop_app or is_loopback(site.hostname or "")


def _passed_on(
    headers: Iterable[tuple[bytes, bytes]], dropped: frozenset[bytes]
) -> list[tuple[bytes, bytes]]:
    lowered = [(name.lower(), value) for name, value in headers]
    named = b",".join(value for name, value in lowered if name == b"connection").lower()
    dropped |= {name.strip() for name in named.split(b",")}
    return [(name, value) for name, value in lowered if name not in dropped]


def _error_body(path: str, kind: str, message: str) -> Json:
    """An error in the shape of the API that has this path. It serves as an event too."""
    error = {"message": message, "type": kind}
    if re.search(r"/responses(/|$)", path):
        # SDKs do not raise for this API's flat event, so ours also has the nested form.
        return {"type": "error", "code": kind, "message": message, "error": error}
    if re.search(r"/v1/messages(/|$)", path):
        return {"type": "error", "error": error}
    if path.endswith(OLLAMA_PATHS):
        return {"error": message}
    if path.endswith((":generateContent", ":streamGenerateContent")):
        return {"error": {"code": 400, "message": message, "status": "FAILED_PRECONDITION"}}
    return {"error": error}


def _message_of(error: GuardError) -> str:
    """The reason, with advice that names the command's flags and not Python's options."""
    result = error.result
    if not result.errors:
        return str(error)
    return f"{cause_of_error(result).message} {result.provenance.advice.on_command_line}".rstrip()


def _snake_case(name: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", name).lower()
