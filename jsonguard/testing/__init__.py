"""Makes what a provider would send, so that you can test your own handling with no mock server."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, Literal, TypeAlias

from ..ending import Ending
from ..relay.rules import ClientCall
from .replies import APIS, Script

__all__ = ["chunks", "cuts", "response"]

_Api: TypeAlias = Literal["chat", "responses", "anthropic", "gemini", "bedrock", "ollama"]


def chunks(
    text: str = "",
    ending: str = "stop",
    *,
    api: _Api = "chat",
    calls: Sequence[tuple[str, str]] = (),
    reasoning: str = "",
    size: int = 4,
) -> list[dict[str, Any]]:
    """The events of a stream that writes `text` and then `calls`, `size` characters at a time.

    `ending` is `stop`, `token_limit`, `content_filter`, `refusal`, `provider_error` or
    `disconnected`, or else the provider's own word for one. Each call is a name and its arguments
    as JSON text. Raises `ValueError` for an ending that the API does not have.
    """
    if size < 1:
        raise ValueError(f"size must be at least 1, not {size}")
    script = _script(text, ending, api, calls, reasoning, size)
    events = list(APIS[api].events(script))
    return [*events, deepcopy(APIS[api].error)] if ending == Ending.PROVIDER_ERROR else events


def response(
    text: str = "",
    ending: str = "stop",
    *,
    api: _Api = "chat",
    calls: Sequence[tuple[str, str]] = (),
    reasoning: str = "",
) -> dict[str, Any]:
    """The whole response that `chunks` would stream. With `provider_error`, it is an error body."""
    if ending == Ending.DISCONNECTED:
        raise ValueError("a whole response cannot be disconnected; use chunks()")
    script = _script(text, ending, api, calls, reasoning, 1)
    is_error = ending == Ending.PROVIDER_ERROR
    return deepcopy(APIS[api].error) if is_error else APIS[api].response(script)


def cuts(document: str) -> Iterator[str]:
    """Every text that a cut could leave of `document`, from nothing to all but its last character.

    Whitespace at its end is not counted, since to lose only that is no cut.
    """
    return (document[:end] for end in range(len(document.rstrip())))


def _script(
    text: str, ending: str, api: str, calls: Sequence[tuple[str, str]], reasoning: str, size: int
) -> Script:
    if api not in APIS:
        raise ValueError(f"api must be one of {tuple(APIS)}, not {api!r}")
    server = APIS[api]
    reason: str | None = ending
    if ending in (Ending.DISCONNECTED, Ending.PROVIDER_ERROR):
        reason = None
    elif ending == Ending.STOP and calls:
        reason = server.tool_reason
    elif ending in list(Ending):
        if ending not in server.reasons:
            raise ValueError(f"the {api} API has no ending {ending!s}")
        reason = server.reasons[ending]
    numbered = [ClientCall(f"call{index}", *call) for index, call in enumerate(calls)]
    return Script(text, reason, numbered, reasoning, size, ending == Ending.REFUSAL)
