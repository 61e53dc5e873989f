"""The push parser, for callers who own the stream. Compiled, so a token costs one call into C."""

from __future__ import annotations

from typing import Any, Generic, TypeVar, Unpack, final, overload

from .config import Config
from .options import OneValueOptions, Options
from .providers.wire import WireFormat
from .result import Result
from .turn import Turn
from .views.live import LiveValue

T = TypeVar("T")


@final
class Parser(Generic[T]):
    """Judges a turn that you feed it chunk by chunk. It does no I/O, so any stream can use it.

    Takes the same schema and options as `Guard`. With `wire="sse"` or `"ndjson"`, the chunks are
    pieces of a raw HTTP body.
    """

    @overload
    def __init__(
        self, schema: type[T], *, wire: WireFormat | None = None, **options: Unpack[OneValueOptions]
    ) -> None: ...
    @overload
    def __init__(
        self: Parser[Any],
        schema: object = None,
        *,
        wire: WireFormat | None = None,
        **options: Unpack[Options],
    ) -> None: ...
    def __init__(
        self, schema: object = None, *, wire: WireFormat | None = None, **options: Unpack[Options]
    ) -> None:
        config = schema if isinstance(schema, Config) else Config.of(schema, options)
        self._turn = Turn(config, True, wire)
        self._live = LiveValue(self._turn)

    def feed(self, chunk: object) -> None:
        """Add text or UTF-8 bytes, split anywhere, or a provider's chunk as an object or a dict.

        Once `stopped` is true, more is ignored. Raises `ValueError` after `close`.
        """
        self._turn.feed(chunk)

    @property
    def value(self) -> Any:
        """What is certain so far, as plain JSON: one object, growing. None before it starts."""
        return self._live.value()

    @property
    def stopped(self) -> bool:
        """Whether a guard has tripped, so that you should close your source."""
        return self._turn.is_stopped()

    def close(self, finish_reason: str | None = None) -> Result[T]:
        """End the turn and give the verdict. `finish_reason` takes any provider's own word."""
        return self._turn.close(finish_reason)


def parser_for(config: Config, wire: WireFormat | None) -> Parser[Any]:
    """A new parser, made without Python's slow way of passing keywords to a compiled class."""
    return Parser(config, wire=wire)
