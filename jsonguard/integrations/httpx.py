"""Transports that repair and guard every model reply which an `httpx` client receives."""

import httpx

from .transport import AsyncRelayedBody, AsyncTransport, ClientGuard, SyncRelayedBody, SyncTransport

__all__ = ["AsyncGuardTransport", "GuardTransport"]


class _SyncHttpxBody(SyncRelayedBody, httpx.SyncByteStream):
    pass


class _AsyncHttpxBody(AsyncRelayedBody, httpx.AsyncByteStream):
    pass


class HttpxGuard(ClientGuard):
    library = httpx
    sync_body = _SyncHttpxBody
    async_body = _AsyncHttpxBody


class GuardTransport(SyncTransport, httpx.BaseTransport):
    """For an SDK that takes a transport. If it takes an `httpx.Client`, use `guard_client`.

    A client's `proxy=` and `mounts=` go around this transport, so give a proxy to the one it wraps.
    """

    _guard_type = HttpxGuard
    _default_type = httpx.HTTPTransport


class AsyncGuardTransport(AsyncTransport, httpx.AsyncBaseTransport):
    """`GuardTransport` for async clients. Its `on_result` may be a coroutine function."""

    _guard_type = HttpxGuard
    _default_type = httpx.AsyncHTTPTransport
