"""The push parser. Compiled, so that a token costs one call into C."""

from types import GenericAlias
from typing import Any, Unpack, final

from .config import Config
from .options import Options
from .providers.registry import end_of
from .result import Result
from .verdict.reading import Reading


@final
class Parser:
    """Parses an answer as you feed it, with no I/O: for servers and frameworks."""

    def __init__(self, schema: object = None, **options: Unpack[Options]) -> None:
        config = schema if isinstance(schema, Config) else Config.of(schema, options)
        config.check_takes_text()
        self._reading = Reading(config, True)
        self._stage = self._reading.reader.finder.stage
        self._result: Result[Any] | None = None

    @classmethod
    def __class_getitem__(cls, value_type: object) -> GenericAlias:
        return GenericAlias(cls, value_type)

    def feed(self, chunk: object) -> None:
        """Add text or UTF-8 bytes, split anywhere. Once `stopped`, more is ignored."""
        if self._result is not None:
            raise ValueError("this parser is closed")
        self._reading.feed(chunk)

    @property
    def value(self) -> Any:
        """What is certain so far, as plain JSON: one object, growing. None before it starts."""
        return self._stage.tree.root

    @property
    def stopped(self) -> bool:
        """Whether a guard has tripped, so that you should close your source."""
        return self._reading.reader.stopped

    def close(self, finish_reason: str | None = None) -> Result[Any]:
        """The verdict. `finish_reason` takes any provider's own word."""
        if self._result is None:
            self._result = self._reading.close(end_of(finish_reason))
        return self._result
