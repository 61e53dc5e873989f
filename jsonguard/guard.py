"""`Guard`: a schema and options, prepared once for many answers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, Unpack, overload

from .config import Config
from .options import Options
from .parser import Parser
from .providers.registry import end_of, reason_of_exception
from .providers.wire import WireFormat
from .requests.retry import Attempt, Retries
from .result import Result
from .streaming.response import Response
from .streaming.streams import AsyncStream, Stream, is_stored
from .verdict.stored import UNDECIDED, decode, judge_stored, valid_value

T = TypeVar("T")


class Guard(Generic[T]):
    """Holds no state between answers, so it can be shared by threads, and pickled."""

    @overload
    def __init__(self, schema: type[T], **options: Unpack[Options]) -> None: ...
    @overload
    def __init__(self: Guard[Any], schema: Any = None, **options: Unpack[Options]) -> None: ...
    def __init__(self, schema: Any = None, **options: Unpack[Options]) -> None:
        self._config = Config.of(schema, options)
        self._arguments = (schema, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, self._arguments

    def loads(self, source: Any, *, finish_reason: str | None = None) -> T:
        """The value in a stored text or response. Raises a `GuardError` if it is rejected."""
        config = self._config
        if type(source) is str and finish_reason is None and config.tools is None:
            # Most answers are valid, and need no Result.
            value = decode(source, config)
            if value is not UNDECIDED:
                value = valid_value(value, source, config)
            if value is not UNDECIDED:
                return value  # type: ignore[no-any-return]
        return self.parse(source, finish_reason=finish_reason).unwrap()

    def parse(self, source: Any, *, finish_reason: str | None = None) -> Result[T]:
        """The verdict on a stored text or response, whatever the model wrote."""
        end = end_of(finish_reason)
        if isinstance(source, (str, bytes, bytearray)):
            self._config.check_takes_text()
            text = bytes(source) if isinstance(source, bytearray) else source
            return judge_stored(text, end, self._config)
        response = Response(self._config, live=False)
        response.push(source)
        return response.close(end.finish_reason)

    def stream(self, source: Any, *, wire: WireFormat | None = None) -> Stream[T]:
        """Guard an iterable of chunks, an SDK's stream manager, or with `wire` a raw HTTP body."""
        return Stream(source, self._config, wire)

    def astream(self, source: Any, *, wire: WireFormat | None = None) -> AsyncStream[T]:
        """`stream`, for async sources."""
        return AsyncStream(source, self._config, wire)

    def parser(self) -> Parser[T]:
        """A new push parser."""
        return Parser(self._config)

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
