"""Transports that guard every model reply which an `httpx` client receives."""

import httpx

from ._transport import AsyncBody, AsyncTransport, SyncBody, SyncTransport

__all__ = ["AsyncGuardTransport", "GuardTransport"]


class _SyncBody(SyncBody, httpx.SyncByteStream):
    pass


class _AsyncBody(AsyncBody, httpx.AsyncByteStream):
    pass


class GuardTransport(SyncTransport, httpx.BaseTransport):
    """For `httpx.Client`: stops runaways, and raises `GuardError` for cut calls and cut JSON."""

    _library = httpx
    _default_type = httpx.HTTPTransport
    _body_type = _SyncBody


class AsyncGuardTransport(AsyncTransport, httpx.AsyncBaseTransport):
    """`GuardTransport` for `httpx.AsyncClient`. Its `on_result` may be a coroutine function."""

    _library = httpx
    _default_type = httpx.AsyncHTTPTransport
    _body_type = _AsyncBody
