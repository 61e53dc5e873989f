"""The push parser, for callers who own the stream.

It is compiled, so that a token costs one call into C: a plain class makes it a quarter dearer.
`parser.pyi` has its generic types.
"""

from __future__ import annotations

from types import GenericAlias
from typing import Any, Final, Unpack, final

from .options.config import Config
from .options.settings import Options
from .providers.wire import WireFormat
from .result import Result
from .turn.turn import Turn
from .views.live import LiveValue


@final
class Parser:
    def __init__(
        self, schema: object = None, *, wire: WireFormat | None = None, **options: Unpack[Options]
    ) -> None:
        config = schema if isinstance(schema, Config) else Config.of(schema, options)
        self._turn: Final = Turn(config, True, wire)
        self._live: LiveValue | None = None  # plain text needs none

    @classmethod
    def __class_getitem__(cls, value_type: object) -> GenericAlias:
        return GenericAlias(cls, value_type)

    def feed(self, chunk: object) -> None:
        self._turn.feed(chunk)

    @property
    def value(self) -> Any:
        text = self._turn.plain_text
        if text is not None:
            return text.value()
        if self._live is None:
            self._live = LiveValue(self._turn)
        return self._live.value()

    @property
    def stopped(self) -> bool:
        return self._turn.is_stopped()

    def close(self, finish_reason: str | None = None) -> Result[Any]:
        return self._turn.close(finish_reason)


_HELP = """Judges a turn that you feed it chunk by chunk. It does no I/O.

Takes the same schema and options as `Guard`. With `wire="sse"` or `"ndjson"`, the chunks are
pieces of a raw HTTP body.

`feed(chunk)` adds text or UTF-8 bytes, split anywhere, or a provider's chunk.
`value` is what is certain so far, as plain JSON: one object, growing. It starts as None.
`stopped` is true once a guard has tripped. Close your source then, since more is ignored.
`close(finish_reason=None)` ends the turn and gives its `Result`.
"""
# mypyc drops docstrings, so the class is given its own here.
setattr(Parser, "__doc__", _HELP)  # noqa: B010


def parser_for(config: Config, wire: WireFormat | None) -> Parser:
    """A new parser, made without Python's slow way of passing keywords to a compiled class."""
    return Parser(config, wire=wire)
