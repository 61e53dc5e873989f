"""The sync and async streams. They only move chunks; all else is in their shared base."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack
from typing import Any, Generic, Literal, Self, TypeVar

from ..config import Config
from ..display import describe_shape
from ..providers.registry import provider_of, reason_of_exception
from ..providers.wire import WireFormat
from ..result import Problem, ProblemKind, Result, ToolCall
from .partials import Partials
from .paths import PathLike
from .response import Response
from .views import Calls, Event, Events, Items, Text, Values, View

T = TypeVar("T")
Y = TypeVar("Y")

_EXHAUSTED: Any = object()
# An iterable, an SDK's stream manager, or (async) a call that has yet to be awaited.
_PROTOCOLS = {
    "stream": ("__iter__", "__enter__"),
    "astream": ("__aiter__", "__aenter__", "__await__"),
}


class _BaseStream(Generic[T]):
    def __init__(self, source: Any, config: Config, wire: WireFormat | None) -> None:
        self.skipped: list[Problem] = []
        """Why each item that `items(invalid="skip")` went past was refused."""
        self._source = source
        self._opened: Any = None
        self._response = Response(config, live=True, wire=wire)
        self._is_over = False
        self._is_claimed = False
        self._result: Result[T] | None = None

    def _claim(self, view: type[View[Y]], *arguments: Any) -> View[Y]:
        if self._is_claimed or self._response.has_begun:
            raise ValueError("a stream is read once, through one view")
        made = view(self._response, *arguments)
        self._is_claimed = True
        return made

    def _step(self, chunk: Any, view: View[Y] | None) -> Sequence[Y]:
        """Take one chunk, and return what the view has to yield for it."""
        response = self._response
        if chunk is _EXHAUSTED:
            response.exhaust()
            self._is_over = True
        else:
            response.push(chunk)
        try:
            news = () if view is None else view.news()
        except RecursionError:
            response.refuse("the nesting is too deep for Python's stack", is_limit=True)
            news = ()
        if response.stopped:
            self._is_over = True
        return news

    def _recover(self, error: Exception) -> Any:
        """Note what the source raised, and return what to go on reading, if anything."""
        if not self._response.has_begun and reason_of_exception(error) is None:
            raise error
        # An SDK's stream manager validates a cut answer, and so raises, before it has read why
        # the answer ended. The raw stream beneath it still holds the reason.
        raw, self._opened = getattr(self._opened, "_raw_stream", None), None
        if raw is not None and type(error).__name__ == "ValidationError":
            return raw
        self._response.fail(error)
        self._is_over = True
        return None

    def _last(self, view: View[Y]) -> list[Y]:
        result = self._verdict()
        is_past_limit = any(error.kind is ProblemKind.LIMIT for error in result.errors)
        return [] if is_past_limit else view.last(result)

    def _abandon(self) -> None:
        if not self._is_over:
            self._response.abandon()
            self._is_over = True

    def _verdict(self) -> Result[T]:
        if self._result is None:
            self._result = self._response.close()
        return self._result


class Stream(_BaseStream[T]):
    """A model's answer as it arrives. Loop over one view, or just call `result()`.

    A loop raises `GuardError` at its end if the answer is rejected. The source is closed when
    it ends, when a guard trips, and when the `with` block is left.
    """

    def __init__(self, source: Any, config: Config, wire: WireFormat | None = None) -> None:
        chunks = [source] if isinstance(source, (str, bytes)) else source
        super().__init__(_checked(chunks, "stream"), config, wire)
        self._chunks: Iterator[Any] | None = None
        self._cleanup = ExitStack()
        if hasattr(self._source, "__iter__") and hasattr(self._source, "close"):
            self._cleanup.callback(self._source.close)

    def __enter__(self) -> Self:
        self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Any]:
        """The live plain value after each chunk that changed it: one object, growing."""
        return self._run(self._claim(Values))

    def partials(self) -> Iterator[Any]:
        """Snapshots that are safe to keep; for a model, instances whose missing fields are None."""
        return self._run(self._claim(Partials))

    def items(
        self, path: PathLike = (), *, invalid: Literal["raise", "skip"] = "raise"
    ) -> Iterator[Any]:
        """Each element of the array at `path`, once it is finished and validated."""
        return self._run(self._claim(Items, path, invalid, self.skipped))

    def text(self, path: PathLike = ()) -> Iterator[str]:
        """The new, decoded characters of the string at `path`."""
        return self._run(self._claim(Text, path))

    def calls(self) -> Iterator[ToolCall]:
        """Each tool call that is fit to run, once it is finished."""
        return self._run(self._claim(Calls))

    def events(self) -> Iterator[Event]:
        """Each change to the live value."""
        return self._run(self._claim(Events))

    def result(self) -> Result[T]:
        """Read what is left, and give the verdict. A rejection is returned, not raised."""
        while not self._is_over:
            self._advance()
        return self._verdict()

    def close(self) -> None:
        """Stop reading, and release the source."""
        self._abandon()
        self._cleanup.close()

    def _open(self) -> Iterator[Any]:
        if self._chunks is None:
            self._opened = self._source
            if not hasattr(self._source, "__iter__"):
                self._opened = self._cleanup.enter_context(self._source)
            self._chunks = iter(self._opened)
        return self._chunks

    def _run(self, view: View[Y]) -> Iterator[Y]:
        while not self._is_over:
            yield from self._advance(view)
        yield from self._last(view)
        self._verdict().unwrap()  # so that no loop ends quietly on a rejection

    def _advance(self, view: View[Y] | None = None) -> Sequence[Y]:
        try:
            chunks = self._chunks or self._open()
            try:
                chunk = next(chunks, _EXHAUSTED)
            except Exception as error:
                self._chunks = iter(self._recover(error) or ())
                news: Sequence[Y] = ()
            else:
                news = self._step(chunk, view)
        except BaseException:
            self.close()
            raise
        if self._is_over:
            self.close()
        return news


class AsyncStream(_BaseStream[T]):
    """`Stream` for `async with` and `async for`. Cancellation closes the source too."""

    def __init__(self, source: Any, config: Config, wire: WireFormat | None = None) -> None:
        super().__init__(_checked(source, "astream"), config, wire)
        self._chunks: AsyncIterator[Any] | None = None
        self._cleanup = AsyncExitStack()
        self._cleanup.push_async_callback(self._release)

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._run(self._claim(Values))

    def partials(self) -> AsyncIterator[Any]:
        return self._run(self._claim(Partials))

    def items(
        self, path: PathLike = (), *, invalid: Literal["raise", "skip"] = "raise"
    ) -> AsyncIterator[Any]:
        return self._run(self._claim(Items, path, invalid, self.skipped))

    def text(self, path: PathLike = ()) -> AsyncIterator[str]:
        return self._run(self._claim(Text, path))

    def calls(self) -> AsyncIterator[ToolCall]:
        return self._run(self._claim(Calls))

    def events(self) -> AsyncIterator[Event]:
        return self._run(self._claim(Events))

    async def result(self) -> Result[T]:
        while not self._is_over:
            await self._advance()
        return self._verdict()

    async def aclose(self) -> None:
        self._abandon()
        await self._cleanup.aclose()

    async def _open(self) -> AsyncIterator[Any]:
        if self._chunks is None:
            if inspect.isawaitable(self._source) and not hasattr(self._source, "__aiter__"):
                self._source = _checked(await self._source, "astream")
            self._opened = self._source
            if not hasattr(self._source, "__aiter__"):
                self._opened = await self._cleanup.enter_async_context(self._source)
            self._chunks = aiter(self._opened)
        return self._chunks

    async def _release(self) -> None:
        close = getattr(self._source, "aclose", None) or getattr(self._source, "close", None)
        if close is not None and inspect.isawaitable(closing := close()):
            await closing

    async def _run(self, view: View[Y]) -> AsyncIterator[Y]:
        while not self._is_over:
            for item in await self._advance(view):
                yield item
        for item in self._last(view):
            yield item
        self._verdict().unwrap()  # so that no loop ends quietly on a rejection

    async def _advance(self, view: View[Y] | None = None) -> Sequence[Y]:
        try:
            chunks = self._chunks or await self._open()
            try:
                chunk = await anext(chunks, _EXHAUSTED)
            except Exception as error:
                if (raw := self._recover(error)) is not None:
                    self._chunks = aiter(raw)
                news: Sequence[Y] = ()
            else:
                news = self._step(chunk, view)
        except BaseException:
            await self.aclose()
            raise
        if self._is_over:
            await self.aclose()
        return news


def is_stored(source: Any) -> bool:
    """Whether this is a whole text or response, as against something that yields chunks."""
    if isinstance(source, (str, bytes, bytearray)):
        return True
    return not isinstance(source, Iterator) and provider_of(source) is not None


def _checked(source: Any, function: str) -> Any:
    if isinstance(source, dict) and "stream" in source:
        source = source["stream"]  # what Bedrock's converse_stream returns
    if is_stored(source):
        raise TypeError(f"{function}() takes a stream; for a whole text or response, use parse()")
    if isinstance(source, dict) or not any(hasattr(source, name) for name in _PROTOCOLS[function]):
        other = "astream" if function == "stream" else "stream"
        is_other = any(hasattr(source, name) for name in _PROTOCOLS[other])
        hint = f"; use {other}()" if is_other and not isinstance(source, dict) else ""
        raise TypeError(f"{function}() cannot read {describe_shape(source)}{hint}")
    return source
