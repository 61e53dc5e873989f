"""`Guard`: a schema and options, prepared once for many answers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, Unpack, overload

from . import stored
from .config import Config
from .options import AllValuesOptions, OneValueOptions, Options, ToolOptions
from .parser import Parser, parser_for
from .providers.registry import reason_of_exception
from .providers.sources import is_stored
from .providers.wire import WireFormat
from .requests.retry import Attempt, Retries
from .result import Result, ToolCall
from .streaming.streams import AsyncStream, Stream

T = TypeVar("T")
V = TypeVar("V")


class Guard(Generic[T]):
    """A schema and options, prepared once for any number of answers.

    It holds no state between answers, so it can be shared by threads, and pickled.
    """

    @overload
    def __init__(self, schema: type[T], **options: Unpack[OneValueOptions]) -> None: ...
    @overload
    def __init__(
        self: Guard[list[V]], schema: type[V], **options: Unpack[AllValuesOptions]
    ) -> None: ...
    @overload
    def __init__(
        self: Guard[list[ToolCall]], schema: None = None, **options: Unpack[ToolOptions]
    ) -> None: ...
    @overload
    def __init__(self: Guard[Any], schema: Any = None, **options: Unpack[Options]) -> None: ...
    def __init__(self, schema: Any = None, **options: Unpack[Options]) -> None:
        self._config = Config.of(schema, options)
        self._arguments = (schema, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, self._arguments

    def loads(self, source: Any, *, finish_reason: str | None = None) -> T:
        """The value in a stored text or response. Raises a `GuardError` if it is rejected."""
        return stored.loads(source, self._config, finish_reason)  # type: ignore[no-any-return]

    def parse(self, source: Any, *, finish_reason: str | None = None) -> Result[T]:
        """The verdict on a stored text or response, whatever the model wrote."""
        return stored.parse(source, self._config, finish_reason)

    def stream(self, source: Any, *, wire: WireFormat | None = None) -> Stream[T]:
        """Guard an iterable of chunks, an SDK's stream manager, or with `wire` a raw HTTP body."""
        return Stream(source, self._config, wire)

    def astream(self, source: Any, *, wire: WireFormat | None = None) -> AsyncStream[T]:
        """`stream`, for async sources."""
        return AsyncStream(source, self._config, wire)

    def parser(self, *, wire: WireFormat | None = None) -> Parser[T]:
        """A new push parser, for a stream that someone else owns."""
        return parser_for(self._config, wire)

    def retry(self, call: Callable[[Attempt], Any], *, attempts: int = 3) -> Result[T]:
        """Call until a result is `ok`, and return the last, with the earlier ones in `.attempts`.

        `call` may return any stored or stream source. A refusal or a filter is never retried.
        """
        retries = Retries[T](attempts)
        while retries.attempt is not None:
            try:
                source = call(retries.attempt)
            except Exception as error:
                source = _response_in(error)
            retries.record(
                self.parse(source) if is_stored(source) else self.stream(source).result()
            )
        return retries.outcome()

    async def aretry(self, call: Callable[[Attempt], Any], *, attempts: int = 3) -> Result[T]:
        """`retry`, for a call that returns an awaitable or an async source."""
        retries = Retries[T](attempts)
        while retries.attempt is not None:
            try:
                source = call(retries.attempt)
                source = await source if inspect.isawaitable(source) else source
            except Exception as error:
                source = _response_in(error)
            if is_stored(source):
                retries.record(self.parse(source))
            else:
                retries.record(await self.astream(source).result())
        return retries.outcome()


def _response_in(error: Exception) -> Any:
    """The response behind an SDK exception that stands for a token limit or a filter."""
    reason = reason_of_exception(error)
    if reason is None:
        raise error
    return getattr(error, "completion", None) or {"choices": [{"finish_reason": reason}]}


def _unpickle(schema: Any, options: Mapping[str, Any]) -> Guard[Any]:
    return Guard(schema, **options)
