"""Transports that repair and guard every model reply which an `httpx2` client receives."""

import httpx2

from .transport import AsyncRelayedBody, AsyncTransport, ClientGuard, SyncRelayedBody, SyncTransport

__all__ = ["AsyncGuardTransport", "GuardTransport"]


class _SyncHttpx2Body(SyncRelayedBody, httpx2.SyncByteStream):
    pass


class _AsyncHttpx2Body(AsyncRelayedBody, httpx2.AsyncByteStream):
    pass


class Httpx2Guard(ClientGuard):
    library = httpx2
    sync_body = _SyncHttpx2Body
    async_body = _AsyncHttpx2Body


class GuardTransport(SyncTransport, httpx2.BaseTransport):
    """For an SDK that takes a transport. If it takes an `httpx2.Client`, use `guard_client`.

    A client's `proxy=` and `mounts=` go around this transport, so give a proxy to the one it wraps.
    """

    _guard_type = Httpx2Guard
    _default_type = httpx2.HTTPTransport


class AsyncGuardTransport(AsyncTransport, httpx2.AsyncBaseTransport):
    """`GuardTransport` for async clients. Its `on_result` may be a coroutine function."""

    _guard_type = Httpx2Guard
    _default_type = httpx2.AsyncHTTPTransport
