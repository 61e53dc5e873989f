"""One-call forms of `Guard`'s methods. Prepared schemas are cached, so repeating them is cheap."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from .guard import Guard
from .options.settings import AllValuesOptions, OneValueOptions, Options, ToolOptions
from .providers.wire import WireFormat
from .result import Result, ToolCall

if TYPE_CHECKING:
    from .streaming.streams import AsyncStream, Stream

T = TypeVar("T")

_PLAIN_GUARD = Guard()


def _guard(schema: Any, options: Options) -> Guard[Any]:
    return _PLAIN_GUARD if schema is None and not options else Guard(schema, **options)


@overload
def loads(
    source: Any,
    schema: type[T],
    *,
    finish_reason: str | None = None,
    **options: Unpack[OneValueOptions],
) -> T: ...
@overload
def loads(
    source: Any,
    schema: type[T],
    *,
    finish_reason: str | None = None,
    **options: Unpack[AllValuesOptions],
) -> list[T]: ...
@overload
def loads(
    source: Any,
    schema: None = None,
    *,
    finish_reason: str | None = None,
    **options: Unpack[ToolOptions],
) -> list[ToolCall]: ...
@overload
def loads(
    source: Any,
    schema: object = None,
    *,
    finish_reason: str | None = None,
    **options: Unpack[Options],
) -> Any: ...
def loads(
    source: Any,
    schema: object = None,
    *,
    finish_reason: str | None = None,
    **options: Unpack[Options],
) -> Any:
    """The value in a stored text or response. Raises a `GuardError` if it is rejected."""
    return _guard(schema, options).loads(source, finish_reason=finish_reason)


@overload
def parse(
    source: Any,
    schema: type[T],
    *,
    finish_reason: str | None = None,
    **options: Unpack[OneValueOptions],
) -> Result[T]: ...
@overload
def parse(
    source: Any,
    schema: type[T],
    *,
    finish_reason: str | None = None,
    **options: Unpack[AllValuesOptions],
) -> Result[list[T]]: ...
@overload
def parse(
    source: Any,
    schema: None = None,
    *,
    finish_reason: str | None = None,
    **options: Unpack[ToolOptions],
) -> Result[list[ToolCall]]: ...
@overload
def parse(
    source: Any,
    schema: object = None,
    *,
    finish_reason: str | None = None,
    **options: Unpack[Options],
) -> Result[Any]: ...
def parse(
    source: Any,
    schema: object = None,
    *,
    finish_reason: str | None = None,
    **options: Unpack[Options],
) -> Result[Any]:
    """The verdict on a stored text or response, whatever the model wrote."""
    return _guard(schema, options).parse(source, finish_reason=finish_reason)


@overload
def stream(
    source: Any,
    schema: type[T],
    *,
    wire: WireFormat | None = None,
    **options: Unpack[OneValueOptions],
) -> Stream[T]: ...
@overload
def stream(
    source: Any,
    schema: object = None,
    *,
    wire: WireFormat | None = None,
    **options: Unpack[Options],
) -> Stream[Any]: ...
def stream(
    source: Any,
    schema: object = None,
    *,
    wire: WireFormat | None = None,
    **options: Unpack[Options],
) -> Stream[Any]:
    """Guard an iterable of chunks, an SDK's stream manager, or with `wire` a raw HTTP body."""
    return _guard(schema, options).stream(source, wire=wire)


@overload
def astream(
    source: Any,
    schema: type[T],
    *,
    wire: WireFormat | None = None,
    **options: Unpack[OneValueOptions],
) -> AsyncStream[T]: ...
@overload
def astream(
    source: Any,
    schema: object = None,
    *,
    wire: WireFormat | None = None,
    **options: Unpack[Options],
) -> AsyncStream[Any]: ...
def astream(
    source: Any,
    schema: object = None,
    *,
    wire: WireFormat | None = None,
    **options: Unpack[Options],
) -> AsyncStream[Any]:
    """`stream`, for async sources."""
    return _guard(schema, options).astream(source, wire=wire)
