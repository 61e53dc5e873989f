"""Guards for the frameworks and agents that hold the SDK's stream for you.

Each module here imports its framework, so import only the one that you use.
"""

from typing import TypeVar, Unpack

from ..options.settings import Options
from ..result import GuardError
from ..retry.policy import Resume

__all__ = ["guard_client", "guard_error_in"]

_Client = TypeVar("_Client")


def guard_client(
    client: _Client, *, attempts: int = 1, resume: Resume | None = None, **options: Unpack[Options]
) -> _Client:
    """Repair and guard every model reply that an `httpx` or `httpx2` client receives.

    The client, sync or async, is changed in place and returned. Its proxies, limits and TLS
    settings stay. With `attempts` above 1, a rejected reply is asked for again within the same
    response, and `resume` finishes a cut answer. The other options are those of `Guard`.
    """
    names = {
        f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(client).__mro__
    }
    if names & {"httpx2.Client", "httpx2.AsyncClient"}:
        from .httpx2 import Httpx2Guard

        Httpx2Guard(options, attempts, resume).install(client)
    elif names & {"httpx.Client", "httpx.AsyncClient"}:
        from .httpx import HttpxGuard

        HttpxGuard(options, attempts, resume).install(client)
    else:
        raise TypeError(
            f"guard_client takes a client of httpx or httpx2, not {type(client).__name__}; "
            "for an SDK, pass it one, as in OpenAI(http_client=guard_client(DefaultHttpxClient()))"
        )
    return client


def guard_error_in(error: BaseException) -> GuardError | None:
    """The `GuardError` behind an exception that an SDK or a framework raised, if there is one."""
    pending: list[BaseException | None] = [error]
    seen: set[int] = set()
    while pending:
        current = pending.pop()
        if isinstance(current, GuardError):
            return current
        if current is not None and id(current) not in seen:
            seen.add(id(current))
            pending += [current.__context__, current.__cause__]
            pending += current.exceptions if isinstance(current, BaseExceptionGroup) else ()
    return None
