"""The push parser. Compiled, so that a token costs one call into C."""

from typing import Any, Generic, TypeVar, Unpack, final

from .policy import Options
from .providers.registry import end_of
from .result import Result
from .verdict.reading import Reading
from .verdict.terms import Terms

T = TypeVar("T")


@final
class Parser(Generic[T]):
    """Parses an answer as you feed it, with no I/O: for servers and frameworks."""

    def __init__(self, schema: type[T] | Any = None, **options: Unpack[Options]) -> None:
        terms = schema if isinstance(schema, Terms) else Terms.of(schema, options)
        terms.check_takes_text()
        self._reading = Reading(terms, True)
        self._result: Result[T] | None = None

    def feed(self, chunk: str | bytes) -> None:
        """Add text or UTF-8 bytes, split anywhere. Once `stopped`, more is ignored."""
        if self._result is not None:
            raise ValueError("this parser is closed")
        self._reading.feed(chunk)

    @property
    def value(self) -> Any:
        """What is certain so far, as plain JSON: one object, growing. None before it starts."""
        return self._reading.reader.value()

    @property
    def stopped(self) -> bool:
        """Whether a guard has tripped, so that you should close your source."""
        return self._reading.reader.stopped

    def close(self, finish_reason: str | None = None) -> Result[T]:
        """The verdict. `finish_reason` takes any provider's own word."""
        if self._result is None:
            self._result = self._reading.close(end_of(finish_reason))
        return self._result
