"""`Guard`: a schema and options, prepared once for many answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack, overload

from .options.config import Config
from .options.settings import (
    OPTIONS,
    AllValuesOptions,
    OneValueOptions,
    Options,
    ToolOptions,
    choices_of,
)
from .parser import Parser, parser_for
from .providers.wire import WireFormat
from .result import Result, ToolCall
from .turn import stored

# Streams and retries are loaded on first use, since a program that only repairs needs neither.
if TYPE_CHECKING:
    from .retry.policy import Attempt, Resume
    from .streaming.streams import AsyncStream, Stream

T = TypeVar("T")
V = TypeVar("V")

_OPTION_LINES = "\n".join(
    f"    {name}={option.default!r}\n        {option.metadata['purpose']}"
    + (f" ({', '.join(choices_of(option))})" if choices_of(option) else "")
    for name, option in OPTIONS.items()
)


class Guard(Generic[T]):
    """A schema and options, prepared once for any number of answers.

    It holds no state between answers, so it can be shared by threads, and pickled. A method's own
    `context` replaces the option for that answer.
    """

    __doc__ = f"{cleandoc(__doc__ or '')}\n\nThe options, with their defaults:\n\n{_OPTION_LINES}"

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

    def loads(self, source: Any, *, finish_reason: str | None = None, context: Any = None) -> T:
        """The value in a stored text or response. Raises a `GuardError` if it is rejected."""
        config = self._config if context is None else self._config.with_context(context)
        return stored.loads(source, config, finish_reason)  # type: ignore[no-any-return]

    def parse(
        self, source: Any, *, finish_reason: str | None = None, context: Any = None
    ) -> Result[T]:
        """The verdict on a stored text or response, whatever the model wrote."""
        return stored.parse(source, self._config.with_context(context), finish_reason)

    def stream(
        self, source: Any, *, wire: WireFormat | None = None, context: Any = None
    ) -> Stream[T]:
        """Guard an iterable of chunks, an SDK's stream manager, or with `wire` a raw HTTP body."""
        from .streaming.streams import Stream

        return Stream(source, self._config.with_context(context), wire)

    def astream(
        self, source: Any, *, wire: WireFormat | None = None, context: Any = None
    ) -> AsyncStream[T]:
        """`stream`, for async sources."""
        from .streaming.streams import AsyncStream

        return AsyncStream(source, self._config.with_context(context), wire)

    def parser(self, *, wire: WireFormat | None = None, context: Any = None) -> Parser[T]:
        """A new push parser, for a stream that someone else owns."""
        config = self._config if context is None else self._config.with_context(context)
        return parser_for(config, wire)

    def retry(
        self,
        call: Callable[[Attempt], Any],
        *,
        attempts: int = 3,
        resume: Resume | None = None,
        context: Any = None,
    ) -> Result[T]:
        """Call until a result is `ok`, and return the last, with the earlier ones in `.attempts`.

        `call` may return any stored or stream source, a `Stream` or a `Result`. With `resume`, a
        cut answer is finished instead of started again. A refusal or a filter is never retried.
        An exception from `call` passes through, with the results so far as its `attempts`.
        """
        return self.stream_retry(call, attempts=attempts, resume=resume, context=context).result()

    async def aretry(
        self,
        call: Callable[[Attempt], Any],
        *,
        attempts: int = 3,
        resume: Resume | None = None,
        context: Any = None,
    ) -> Result[T]:
        """`retry`, for a call that returns an awaitable or an async source."""
        answer = self.astream_retry(call, attempts=attempts, resume=resume, context=context)
        return await answer.result()

    def stream_retry(
        self,
        call: Callable[[Attempt], Any],
        *,
        attempts: int = 3,
        resume: Resume | None = None,
        context: Any = None,
    ) -> Stream[T]:
        """`retry` as one stream, whose views run on across the attempts and repeat nothing."""
        from .retry.policy import Retries
        from .streaming.streams import Stream

        config = self._config.with_context(context)
        return Stream(call, config, None, Retries(config, attempts, resume))

    def astream_retry(
        self,
        call: Callable[[Attempt], Any],
        *,
        attempts: int = 3,
        resume: Resume | None = None,
        context: Any = None,
    ) -> AsyncStream[T]:
        """`stream_retry`, for a call that returns an awaitable or an async source."""
        from .retry.policy import Retries
        from .streaming.streams import AsyncStream

        config = self._config.with_context(context)
        return AsyncStream(call, config, None, Retries(config, attempts, resume))


def _unpickle(schema: Any, options: Mapping[str, Any]) -> Guard[Any]:
    return Guard(schema, **options)
