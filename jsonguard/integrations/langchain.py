"""An output parser for LangChain."""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import BaseMessage
from langchain_core.output_parsers import BaseTransformOutputParser
from langchain_core.outputs import ChatGeneration, Generation
from langchain_core.runnables import RunnableConfig
from pydantic import PrivateAttr, TypeAdapter

from ..ending import Ending
from ..guard import Guard
from ..options.settings import Options
from ..result import GuardError, Result

__all__ = ["GuardOutputParser"]

_SOURCE_FAILED = (Ending.DISCONNECTED, Ending.PROVIDER_ERROR)


class GuardOutputParser(BaseTransformOutputParser[Any]):
    """Stands where `JsonOutputParser` or `PydanticOutputParser` would, and takes `Guard`'s options.

    Streaming yields the snapshots of `partials()`, and ends on the validated value. A rejection
    raises `OutputParserException`, with the `GuardError` as its cause.
    """

    _guard: Guard[Any] = PrivateAttr()
    _quiet_guard: Guard[Any] = PrivateAttr()
    _schema: Any = PrivateAttr()

    def __init__(self, schema: Any = None, **options: Unpack[Options]) -> None:
        super().__init__()
        self._guard = Guard(schema, **options)
        # A partial parse is no final result, so `on_result` does not hear of it.
        self._quiet_guard = Guard(schema, **(options | {"on_result": None}))
        self._schema = schema

    @property
    def OutputType(self) -> Any:
        """The type of the parsed value, for LangChain's own schemas of a chain."""
        return Any if self._schema is None or _is_json_schema(self._schema) else self._schema

    @property
    def _type(self) -> str:
        return "jsonguard"

    def get_format_instructions(self) -> str:
        """A request for JSON, with the schema if there is one, to put in the prompt."""
        schema = self._schema
        if schema is None:
            return "Reply with JSON only."
        document = schema if _is_json_schema(schema) else TypeAdapter(schema).json_schema()
        return (
            "Reply with JSON only: one value that fits this JSON Schema, not the schema itself.\n"
            + json.dumps(document, ensure_ascii=False)
        )

    def parse(self, text: str) -> Any:
        """The value in a text. A text alone does not show whether a token limit cut it."""
        return self.parse_result([Generation(text=text)])

    def parse_result(self, result: list[Generation], *, partial: bool = False) -> Any:
        """The value in the first generation. With `partial`, what is finished of it so far."""
        generation = result[0]
        source = generation.message if isinstance(generation, ChatGeneration) else generation.text
        reason = (generation.generation_info or {}).get("finish_reason")
        guard = self._quiet_guard if partial else self._guard
        verdict = guard.parse(source, finish_reason=reason)
        if partial and not verdict.ok:
            return verdict.data
        with _as_langchain_errors():
            return verdict.unwrap()

    def transform(
        self, input: Iterator[str | BaseMessage], config: RunnableConfig | None = None, **_: Any
    ) -> Iterator[Any]:
        """Parse a model's chunks as they arrive."""

        def parse_then_close(chunks: Iterator[str | BaseMessage]) -> Iterator[Any]:
            try:
                yield from self._transform(chunks)
            finally:
                # LangChain reads a step's input to its end, which would let a runaway run on.
                if close := getattr(input, "close", None):
                    close()

        yield from self._transform_stream_with_config(
            input, parse_then_close, config, run_type="parser"
        )

    async def atransform(
        self,
        input: AsyncIterator[str | BaseMessage],
        config: RunnableConfig | None = None,
        **_: Any,
    ) -> AsyncIterator[Any]:
        """`transform`, for async chains."""

        async def parse_then_close(chunks: AsyncIterator[str | BaseMessage]) -> AsyncIterator[Any]:
            try:
                async for value in self._atransform(chunks):
                    yield value
            finally:
                if aclose := getattr(input, "aclose", None):
                    await aclose()

        async for value in self._atransform_stream_with_config(
            input, parse_then_close, config, run_type="parser"
        ):
            yield value

    def _transform(self, input: Iterator[str | BaseMessage]) -> Iterator[Any]:
        outputs = _Outputs()
        with _as_langchain_errors(), self._guard.stream(input) as answer:
            for snapshot in answer.partials():
                yield from outputs.of_snapshot(snapshot)
            yield from outputs.of_result(answer.result())

    async def _atransform(self, input: AsyncIterator[str | BaseMessage]) -> AsyncIterator[Any]:
        outputs = _Outputs()
        with _as_langchain_errors():
            async with self._guard.astream(input) as answer:
                async for snapshot in answer.partials():
                    for value in outputs.of_snapshot(snapshot):
                        yield value
                for value in outputs.of_result(await answer.result()):
                    yield value


class _Outputs:
    """Prepares snapshots for LangChain, which tries to add up a step's outputs with `+`."""

    def __init__(self) -> None:
        self._latest: Any = None

    def of_snapshot(self, snapshot: Any) -> list[Any]:
        """A bare string or number would be added to the last one, so it waits for the result."""
        if isinstance(snapshot, (str, int, float)):
            return []
        self._latest = snapshot
        return [_WholeList(snapshot) if isinstance(snapshot, list) else snapshot]

    def of_result(self, result: Result[Any]) -> list[Any]:
        """The value, unless the last snapshot was just that."""
        value = result.value
        if self._latest is not None and value == self._latest:
            return []
        return [_WholeList(value) if isinstance(value, list) else value]


class _WholeList(list[Any]):
    """Refuses `+`, which tells LangChain that each output replaces the last."""

    def __add__(self, other: Any) -> Any:
        raise TypeError("a snapshot is the whole value so far, and not a piece of it")


@contextmanager
def _as_langchain_errors() -> Iterator[None]:
    """A model's own failure stays what it was, so that retries by exception type still work."""
    try:
        yield
    except GuardError as error:
        result = error.result
        if result.exception is not None and result.ending in _SOURCE_FAILED:
            raise result.exception from result.exception.__cause__
        raise OutputParserException(str(error), llm_output=result.text) from error


def _is_json_schema(schema: Any) -> bool:
    return isinstance(schema, (Mapping, bool))
