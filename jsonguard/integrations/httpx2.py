"""Transports that guard every model reply which an `httpx2` client receives."""

import httpx2

from ._transport import AsyncBody, AsyncTransport, SyncBody, SyncTransport

__all__ = ["AsyncGuardTransport", "GuardTransport"]


class _SyncBody(SyncBody, httpx2.SyncByteStream):
    pass


class _AsyncBody(AsyncBody, httpx2.AsyncByteStream):
    pass


class GuardTransport(SyncTransport, httpx2.BaseTransport):
    """For `httpx2.Client`: stops runaways, and raises `GuardError` for cut calls and cut JSON."""

    _library = httpx2
    _default_type = httpx2.HTTPTransport
    _body_type = _SyncBody


class AsyncGuardTransport(AsyncTransport, httpx2.AsyncBaseTransport):
    """`GuardTransport` for `httpx2.AsyncClient`. Its `on_result` may be a coroutine function."""

    _library = httpx2
    _default_type = httpx2.AsyncHTTPTransport
    _body_type = _AsyncBody
