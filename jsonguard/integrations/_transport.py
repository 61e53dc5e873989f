"""The guarding transport, written once for `httpx` and `httpx2`.

The two packages have the same interface but separate classes, so each has a module that only adds
its own base classes to the ones here.
"""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from time import monotonic
from types import ModuleType
from typing import Any, Unpack

from ..config import Config
from ..options import Options
from ..providers.request_bodies import read_request
from ..result import GuardError, Result
from ._reply import Reply

OnResult = Callable[[Result[Any]], object]

# Some SDKs take any exception from their transport for a lost connection, and send the request
# again. They do so from the same thread or task, and count their tries in this header.
_RETRY_COUNT_HEADER = "x-stainless-retry-count"
_last_rejection: ContextVar[tuple[bytes, GuardError] | None] = ContextVar("rejection", default=None)


class _Body:
    """Passes a response's raw bytes on, and shows a decompressed copy of them to the judge."""

    def __init__(
        self, request: Any, response: Any, reply: Reply, on_result: OnResult | None
    ) -> None:
        self._request_body: bytes = request.content
        self._stream = response.stream
        # Neither package has a public way to decompress a body without also consuming it.
        self._decompressor = response._get_content_decoder()
        self._reply = reply
        self._on_result = on_result
        self._held: list[bytes] = []

    def _take(self, raw: bytes | None, waiting_since: float) -> None:
        """Judge one more piece of the body, or its end."""
        decoded = self._decompressor.flush() if raw is None else self._decompressor.decode(raw)
        for piece in [decoded] if isinstance(decoded, bytes) else decoded:
            if not self._reply.is_over:
                self._reply.feed(piece, waiting_since)
        if raw is None:
            self._reply.end()
        else:
            self._held.append(raw)

    def _release(self) -> list[bytes]:
        """The bytes that may go on now. Raises if they must never."""
        if not self._reply.is_over and self._reply.must_hold():
            return []
        if error := self._reply.error():
            _last_rejection.set((self._request_body, error))
            raise error
        held, self._held = self._held, []
        return held

    def _report(self) -> object:
        """Give the callback the result, once there is one, and only once."""
        on_result, result = self._on_result, self._reply.result
        if on_result is None or result is None:
            return None
        self._on_result = None
        return on_result(result)


class SyncBody(_Body):
    def __iter__(self) -> Iterator[bytes]:
        pieces = iter(self._stream)
        try:
            while not self._reply.is_over:
                waiting_since = monotonic()
                try:
                    raw = next(pieces, None)
                except Exception as error:
                    self._reply.fail(error)
                    raise
                self._take(raw, waiting_since)
                self._report()
                yield from self._release()
        except Exception:
            self.close()
            raise
        yield from pieces

    def close(self) -> None:
        self._stream.close()
        self._reply.abandon()
        self._report()


class AsyncBody(_Body):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        pieces = aiter(self._stream)
        try:
            while not self._reply.is_over:
                waiting_since = monotonic()
                try:
                    raw = await anext(pieces, None)
                except Exception as error:
                    self._reply.fail(error)
                    raise
                self._take(raw, waiting_since)
                await self._areport()
                for piece in self._release():
                    yield piece
        except Exception:
            await self.aclose()
            raise
        async for piece in pieces:
            yield piece

    async def aclose(self) -> None:
        await self._stream.aclose()
        self._reply.abandon()
        await self._areport()

    async def _areport(self) -> None:
        if inspect.isawaitable(outcome := self._report()):
            await outcome


class _Transport:
    _library: ModuleType
    _default_type: type[Any]
    _body_type: type[_Body]

    def __init__(
        self,
        transport: Any = None,
        **options: Unpack[Options],
    ) -> None:
        """Wrap `transport`, or the library's default one. The options are those of `Guard`.

        `on_result` is called with the `Result` of each model reply, before any error is raised.
        """
        Config.of(None, options)  # so that a wrong option raises now, and not inside a request
        self._transport = self._default_type() if transport is None else transport
        self._on_result = options.pop("on_result", None)
        self._options = options

    def _refuse_silent_retry(self, request: Any) -> None:
        rejection = _last_rejection.get()
        if rejection is None:
            return
        body, error = rejection
        if request.headers.get(_RETRY_COUNT_HEADER, "0") != "0" and self._body_of(request) == body:
            raise error
        _last_rejection.set(None)

    def _guarded(self, request: Any, response: Any) -> Any:
        if request.method != "POST" or response.status_code != 200:
            return response
        try:
            asked = read_request(json.loads(self._body_of(request)))
        except (ValueError, RecursionError):
            return response
        content_type = response.headers.get("content-type", "")
        reply = None if asked is None else Reply.to(asked, content_type, self._options)
        if reply is None:
            return response
        # The new response is unread even where the wrapped transport has loaded its body.
        guarded = self._library.Response(
            200, headers=response.headers, stream=response.stream, extensions=response.extensions
        )
        copy = self._library.Response(200, headers=response.headers, stream=response.stream)
        guarded.stream = self._body_type(request, copy, reply, self._on_result)
        return guarded

    def _body_of(self, request: Any) -> bytes:
        """Empty for an upload that is streamed, which is no request to a model."""
        is_in_memory = isinstance(request.stream, self._library.ByteStream)
        return request.read() if is_in_memory else b""


class SyncTransport(_Transport):
    def handle_request(self, request: Any) -> Any:
        """Send the request, and guard the response if it is a model's reply."""
        self._refuse_silent_retry(request)
        return self._guarded(request, self._transport.handle_request(request))

    def close(self) -> None:
        """Close the wrapped transport."""
        self._transport.close()


class AsyncTransport(_Transport):
    async def handle_async_request(self, request: Any) -> Any:
        """Send the request, and guard the response if it is a model's reply."""
        self._refuse_silent_retry(request)
        return self._guarded(request, await self._transport.handle_async_request(request))

    async def aclose(self) -> None:
        """Close the wrapped transport."""
        await self._transport.aclose()
