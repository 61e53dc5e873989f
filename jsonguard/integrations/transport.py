"""Moves bytes between an HTTP library and a relay. It is written once for `httpx` and `httpx2`.

The two packages have the same interface but separate classes, so this module imports neither.
Each has a module of its own that adds its base classes to the ones here.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from time import monotonic
from types import ModuleType
from typing import Any, ClassVar, NoReturn, Unpack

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


class _RelayedBody(ABC):
    """The body that a client reads, made from those of the server's one or more responses.

    It is written once, with coroutines. For a sync client they block and never suspend, so they
    need no event loop.
    """

    def __init__(
        self, guard: "ClientGuard", send: Any, request: Any, response: Any, relay: Relay
    ) -> None:
        self.client_response: Any = None
        self.relay = relay
        self._library = guard.library
        self._on_result = guard.on_result
        self._send = send
        self._request = request
        self._response = response
        self._pieces: Any = None  # of the response, once reading has begun
        self._has_ended = False

    @abstractmethod
    async def _next_piece(self) -> bytes | None:
        """None at the end of the server's body."""

    @abstractmethod
    async def _close_response(self) -> None: ...

    @abstractmethod
    async def _outcome_of(self, returned: Any) -> Any:
        """What a call gives, which for an async client may have to be awaited."""

    async def _next_output(self) -> bytes | None:
        """The next bytes for the client, or None at the end."""
        relay, output = self.relay, b""
        try:
            while not output:
                if relay.error is not None:
                    self._raise(relay.error)
                if self._has_ended:
                    return None
                output = await self._relay_piece()
                if relay.error or relay.next_request:
                    await self._close_response()  # at once, so that the model stops writing
                if relay.results:
                    await self._report()
        except Exception:
            await self._close()
            raise
        return output

    async def _relay_piece(self) -> bytes:
        relay, start, failure = self.relay, monotonic(), None
        try:
            is_answered = relay.next_request is None or await self._ask_again()
            piece = await self._next_piece() if is_answered else None
        except Exception as error:
            piece, failure = None, error
        if piece is not None:
            return relay.feed(piece, monotonic() - start)
        output = relay.end(failure)
        self._has_ended = relay.next_request is None
        return output

    async def _ask_again(self) -> bool:
        """Send the relay's next request, and say whether the server has taken it."""
        first = self._request
        request = self._library.Request(
            first.method,
            first.url,
            headers=_without_body_headers(first.headers),
            content=self.relay.next_request,
            extensions=first.extensions,
        )
        self._response, self._pieces = await self._outcome_of(self._send(request)), None
        return bool(self._response.status_code == 200)

    def _can_read_raw(self) -> bool:
        """Whether the body needs no decompression. `iter_bytes` would cost time on each event."""
        response = self._response
        return not response.is_stream_consumed and "content-encoding" not in response.headers

    async def _report(self) -> None:
        """Give the callback each final result, once."""
        on_result, self._on_result = self._on_result, None
        if on_result is not None:
            for result in self.relay.results:
                await self._outcome_of(on_result(result))

    def _raise(self, error: Exception) -> NoReturn:
        if isinstance(error, GuardError):
            _last_rejection.set((self._request.content, error))
        raise error

    async def _close(self) -> None:
        try:
            await self._close_response()
        finally:
            self.relay.abandon()
            with suppress(RuntimeError):  # only a response that a client has made knows its time
                self.client_response.elapsed = self._response.elapsed
            await self._report()


class SyncRelayedBody(_RelayedBody):
    def __iter__(self) -> Iterator[bytes]:
        while (output := _run(self._next_output())) is not None:
            yield output

    def close(self) -> None:
        _run(self._close())

    async def _next_piece(self) -> bytes | None:
        if self._pieces is None:
            response = self._response
            self._pieces = iter(response.stream if self._can_read_raw() else response.iter_bytes())
        return next(self._pieces, None)

    async def _close_response(self) -> None:
        self._response.close()

    async def _outcome_of(self, returned: Any) -> Any:
        return returned


class AsyncRelayedBody(_RelayedBody):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (output := await self._next_output()) is not None:
            yield output

    async def aclose(self) -> None:
        await self._close()

    async def _next_piece(self) -> bytes | None:
        if self._pieces is None:
            response = self._response
            self._pieces = aiter(
                response.stream if self._can_read_raw() else response.aiter_bytes()
            )
        return await anext(self._pieces, None)

    async def _close_response(self) -> None:
        await self._response.aclose()

    async def _outcome_of(self, returned: Any) -> Any:
        return await returned if inspect.isawaitable(returned) else returned


def _run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """What a coroutine returns, if it never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value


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
        """Stand in for the client's `send`, which comes before it picks a proxy or a transport."""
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
