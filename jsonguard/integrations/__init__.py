"""Guards for the frameworks that hold the SDK's stream for you.

Each module here imports its framework, so import only the one that you use.
"""

from ..result import GuardError

__all__ = ["guard_error_in"]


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
