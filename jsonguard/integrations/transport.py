"""Moves bytes between an HTTP library and a relay. It is written once for `httpx` and `httpx2`.

The two packages have the same interface but separate classes, so this module imports neither.
Each has a module of its own that adds its base classes to the ones here.
"""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from time import monotonic
from types import ModuleType
from typing import Any, ClassVar, Unpack

from ..options.settings import Options
from ..relay.relay import Relay, relay_for
from ..relay.request import RequestReader
from ..result import GuardError
from ..retry.policy import Resume

# As in the openai and anthropic SDKs. The libraries' own default is 100 connections.
_DEFAULT_LIMITS = {"max_connections": 1000, "max_keepalive_connections": 100}
# These describe a body that we replace. A server would answer a repeated key from its cache.
_BODY_HEADERS = (b"content-length", b"content-encoding", b"idempotency-key")

# Some SDKs take any exception from their transport for a lost connection, and send the request
# again. They do so from the same thread or task, and count their tries in this header.
_RETRY_COUNT_HEADER = "x-stainless-retry-count"
_last_rejection: ContextVar[tuple[bytes, GuardError] | None] = ContextVar("rejection", default=None)


class _RelayedBody:
    """The body that a client reads, made from those of the server's one or more responses."""

    def __init__(
        self, guard: "ClientGuard", send: Any, request: Any, response: Any, relay: Relay
    ) -> None:
        self.client_response: Any = None
        self._library = guard.library
        self._on_result = guard.on_result
        self._send = send
        self._request = request
        self._response = response
        self.relay = relay

    def _next_request(self) -> Any:
        first = self._request
        return self._library.Request(
            first.method,
            first.url,
            headers=_without_body_headers(first.headers),
            content=self.relay.next_request,
            extensions=first.extensions,
        )

    def _can_read_raw(self) -> bool:
        """Whether the body needs no decompression. `iter_bytes` would cost time on each event."""
        response = self._response
        return not response.is_stream_consumed and "content-encoding" not in response.headers

    def _report(self) -> list[object]:
        """Give the callback each final result, once."""
        on_result, results = self._on_result, self.relay.results
        if on_result is None or not results:
            return []
        self._on_result = None
        return [on_result(result) for result in results]

    def _raise_error(self) -> None:
        if (error := self.relay.error) is not None:
            if isinstance(error, GuardError):
                _last_rejection.set((self._request.content, error))
            raise error

    def _note_closed(self) -> None:
        self.relay.abandon()
        with suppress(RuntimeError):  # only a response that a client has made knows its time
            self.client_response.elapsed = self._response.elapsed


class SyncRelayedBody(_RelayedBody):
    def __iter__(self) -> Iterator[bytes]:
        relay = self.relay
        try:
            pieces = self._pieces()
            while True:
                start, piece = monotonic(), None
                try:
                    piece = next(pieces, None)
                except Exception as failure:
                    output = relay.end(failure)
                else:
                    output = (
                        relay.end() if piece is None else relay.feed(piece, monotonic() - start)
                    )
                if relay.error or relay.next_request:
                    self._response.close()  # at once, so that the model stops writing
                if relay.results:
                    self._report()
                if output:
                    yield output
                self._raise_error()
                if relay.next_request:
                    pieces = self._pieces_of_next_attempt()
                elif piece is None:
                    return
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        self._response.close()
        self._note_closed()
        self._report()

    def _pieces(self) -> Iterator[bytes]:
        response = self._response
        body: Iterable[bytes] = response.stream if self._can_read_raw() else response.iter_bytes()
        return iter(body)

    def _pieces_of_next_attempt(self) -> Iterator[bytes]:
        self._response = self._send(self._next_request())
        if self._response.status_code == 200:
            yield from self._pieces()


class AsyncRelayedBody(_RelayedBody):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        relay = self.relay
        try:
            pieces = self._pieces()
            while True:
                start, piece = monotonic(), None
                try:
                    piece = await anext(pieces, None)
                except Exception as failure:
                    output = relay.end(failure)
                else:
                    output = (
                        relay.end() if piece is None else relay.feed(piece, monotonic() - start)
                    )
                if relay.error or relay.next_request:
                    await self._response.aclose()
                if relay.results:
                    await self._report_and_wait()
                if output:
                    yield output
                self._raise_error()
                if relay.next_request:
                    pieces = self._pieces_of_next_attempt()
                elif piece is None:
                    return
        except Exception:
            await self.aclose()
            raise

    async def aclose(self) -> None:
        try:
            await self._response.aclose()
        finally:
            self._note_closed()
            await self._report_and_wait()

    def _pieces(self) -> AsyncIterator[bytes]:
        response = self._response
        body: AsyncIterable[bytes] = (
            response.stream if self._can_read_raw() else response.aiter_bytes()
        )
        return aiter(body)

    async def _pieces_of_next_attempt(self) -> AsyncIterator[bytes]:
        self._response = await self._send(self._next_request())
        if self._response.status_code == 200:
            async for piece in self._pieces():
                yield piece

    async def _report_and_wait(self) -> None:
        for outcome in self._report():
            if inspect.isawaitable(outcome):
                await outcome


class ClientGuard:
    """Sends requests through a function of the library's, and guards the replies of models."""

    library: ModuleType
    sync_body: ClassVar[type[SyncRelayedBody]]
    async_body: ClassVar[type[AsyncRelayedBody]]

    def __init__(self, options: Options, attempts: int, resume: Resume | None) -> None:
        self.on_result = options.get("on_result")
        self._requests = RequestReader(options, attempts, resume)

    def send(self, send: Callable[[Any], Any], request: Any) -> Any:
        """The response, unread."""
        self._refuse_silent_retry(request)
        return self._guarded(self.sync_body, send, request, send(request))

    async def asend(self, send: Callable[[Any], Any], request: Any) -> Any:
        """`send`, for an async function."""
        self._refuse_silent_retry(request)
        return self._guarded(self.async_body, send, request, await send(request))

    def install(self, client: Any) -> None:
        """Stand in for the client's `send`, which is above its choice of a proxy or a transport."""
        unguarded = getattr(client.send, "unguarded", client.send)

        def send(request: Any, *, stream: bool = False, **how: Any) -> Any:
            response = self.send(partial(unguarded, stream=True, **how), request)
            if not stream:
                try:
                    response.read()
                except BaseException:
                    response.close()
                    raise
            return response

        async def asend(request: Any, *, stream: bool = False, **how: Any) -> Any:
            response = await self.asend(partial(unguarded, stream=True, **how), request)
            if not stream:
                try:
                    await response.aread()
                except BaseException:
                    await response.aclose()
                    raise
            return response

        client.send = asend if isinstance(client, self.library.AsyncClient) else send
        client.send.unguarded = unguarded

    def _refuse_silent_retry(self, request: Any) -> None:
        """Raise the last rejection again if the SDK is repeating its request on its own."""
        rejection = _last_rejection.get()
        if rejection is None:
            return
        body, error = rejection
        if request.headers.get(_RETRY_COUNT_HEADER, "0") != "0" and self._body_of(request) == body:
            raise error
        _last_rejection.set(None)

    def _guarded(
        self, body_type: type[_RelayedBody], send: Any, request: Any, response: Any
    ) -> Any:
        if request.method != "POST" or response.status_code != 200:
            return response
        asked = self._requests.read(request.url.path, request.headers, self._body_of(request))
        if asked is None:
            return response
        relay = relay_for(asked, response.headers.get("content-type", ""))
        if relay is None:
            return response
        body = body_type(self, send, request, response, relay)
        body.client_response = self.library.Response(
            200,
            headers=_without_body_headers(response.headers),
            stream=body,
            request=response.request if response.history else request,  # after any redirects
            extensions=response.extensions,
            history=response.history,
            default_encoding=response.default_encoding,
        )
        return body.client_response

    def _body_of(self, request: Any) -> bytes:
        """Empty for an upload that is streamed, which is no request to a model."""
        is_in_memory = isinstance(request.stream, self.library.ByteStream)
        return request.read() if is_in_memory else b""


class _Transport:
    _guard_type: ClassVar[type[ClientGuard]]
    _default_type: ClassVar[type[Any]]

    def __init__(
        self,
        transport: Any = None,
        *,
        attempts: int = 1,
        resume: Resume | None = None,
        **options: Unpack[Options],
    ) -> None:
        """Wrap `transport`, or a default one. The other arguments are those of `guard_client`."""
        self._guard = self._guard_type(options, attempts, resume)
        if transport is None:
            transport = self._default_type(limits=self._guard.library.Limits(**_DEFAULT_LIMITS))
        self._transport = transport


class SyncTransport(_Transport):
    def handle_request(self, request: Any) -> Any:
        """Send the request, and guard the response if it is a model's reply."""
        return self._guard.send(self._transport.handle_request, request)

    def close(self) -> None:
        """Close the wrapped transport."""
        self._transport.close()


class AsyncTransport(_Transport):
    async def handle_async_request(self, request: Any) -> Any:
        """Send the request, and guard the response if it is a model's reply."""
        return await self._guard.asend(self._transport.handle_async_request, request)

    async def aclose(self) -> None:
        """Close the wrapped transport."""
        await self._transport.aclose()


def _without_body_headers(headers: Any) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers.raw if name.lower() not in _BODY_HEADERS]
