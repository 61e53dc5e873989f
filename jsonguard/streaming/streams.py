"""The sync and async streams: two loops that move chunks from a source to a `Reader`."""

from __future__ import annotations

import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from ..options.config import Config
from ..providers.endings import reason_of_exception
from ..providers.wire import WireFormat
from ..result import Problem, Result, ToolCall
from ..turn.turn import Turn
from ..views.calls import Calls
from ..views.event import Event
from ..views.events import Events, TurnEvents
from ..views.items import Items
from ..views.partials import Partials
from ..views.paths import PathLike, steps_of, why_path_cannot_exist
from ..views.simple import Text, Values
from .reader import EXHAUSTED, Reader
from .sources import AsyncSource, SyncSource, is_stored

if TYPE_CHECKING:
    from ..retry.policy import Retries

T = TypeVar("T")
SourceType = TypeVar("SourceType", SyncSource, AsyncSource)


class _BaseStream(Generic[T, SourceType]):
    """What the two loops share. With `retries`, `source` is the call that makes each attempt."""

    _source_type: type[SourceType]

    def __init__(
        self,
        source: Any,
        config: Config,
        wire: WireFormat | None = None,
        retries: Retries[T] | None = None,
    ) -> None:
        self._source: SourceType | None = self._source_type(source) if retries is None else None
        self._call: Callable[[Any], Any] = source
        self._wire = wire
        self._reader = Reader(config, wire, retries)
        self.skipped: list[Problem] = self._reader.skipped
        """Why each item that `items(invalid="skip")` went past was refused."""

    def _choose_items(self, path: PathLike, invalid: str) -> None:
        steps, skipped = self._steps(path, "array"), self.skipped

        def make_view(turn: Turn) -> Items:
            skipped.clear()  # a retry's new turn reads the answer from its start
            return Items(turn, steps, invalid, skipped)

        self._reader.choose_view("items", make_view)

    def _choose_events(self, of_turn: bool) -> None:
        name, view = ("turn events", TurnEvents) if of_turn else ("events", Events)
        self._reader.choose_view(name, view)

    def _choose_text(self, path: PathLike) -> None:
        steps = self._steps(path, "string")
        self._reader.choose_view("text", lambda turn: Text(turn, steps))

    def _steps(self, path: PathLike, json_type: str) -> tuple[str, ...]:
        steps = steps_of(path)
        if reason := why_path_cannot_exist(steps, json_type, self._reader.turn.config):
            message = f"no {json_type} can be at the path {path!r}: {reason}"
            warnings.warn(message, UserWarning, stacklevel=4)
        return steps

    def _begin_attempt(self, reply: Any) -> list[Any]:
        """Start on what the call returned."""
        reader = self._reader
        assert reader.retries is not None
        config, wire = reader.retries.config, None
        if isinstance(reply, type(self)):
            config, wire = reader.retries.config_for(reply._reader.turn.config), reply._wire
            self._source = reply._source
        elif isinstance(reply, Result) or is_stored(reply):
            return reader.take_whole_attempt(reply)
        else:
            self._source = self._source_type(reply)
        return reader.begin_attempt(config, wire)

    def _is_in_use(self) -> bool:
        """Whether the caller has begun with it, so that a retry cannot take its source over."""
        source = self._source
        return source is None or source.chunks is not None or not self._reader.is_untouched()

    def _goes_on(self, source: SourceType) -> bool:
        """Deal with any error that ended the source, and say whether there is more to read."""
        reader = self._reader
        error, reader.source_error = reader.source_error, None
        if error is None:
            return False
        if not reader.has_chunk and reason_of_exception(error) is None:
            raise error
        if source.recover(error):
            return True
        reader.turn.fail(error)
        return False


class Stream(_BaseStream[T, SyncSource]):
    """A model's answer as it arrives. Loop over one view, or just call `result()`.

    A loop raises `GuardError` at its end if the answer is rejected. The source is closed when
    it ends, when a guard trips, and when the `with` block is left.
    """

    _source_type = SyncSource

    def __enter__(self) -> Self:
        try:
            if self._source is not None:
                self._source.open(self._reader.turn)
        except BaseException:
            self.close()  # `__exit__` will not be called
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Any]:
        """The live plain value after each chunk that changed it: one object, growing."""
        self._reader.choose_view("values", Values)
        return self._run()

    def partials(self) -> Iterator[T]:
        """Snapshots that are safe to keep; for a model, instances whose missing fields are None."""
        self._reader.choose_view("partials", Partials)
        return self._run()

    def items(
        self, path: PathLike = (), *, invalid: Literal["raise", "skip"] = "raise"
    ) -> Iterator[Any]:
        """Each element of the array at `path`, once it is finished and validated."""
        self._choose_items(path, invalid)
        return self._run()

    def text(self, path: PathLike = ()) -> Iterator[str]:
        """The new, decoded characters of the string at `path`."""
        self._choose_text(path)
        return self._run()

    def calls(self) -> Iterator[ToolCall]:
        """Each tool call that is fit to run, once it is finished."""
        self._reader.choose_view("calls", Calls)
        return self._run()

    def events(self, *, turn: bool = False) -> Iterator[Event]:
        """Each change to the live value; with `turn`, also the prose, reasoning and calls."""
        self._choose_events(turn)
        return self._run()

    def result(self) -> Result[T]:
        """Read what is left, and give the verdict. A rejection is returned, not raised."""
        while not self._reader.is_over:
            self._advance(False)
        return self._reader.result()

    def close(self) -> None:
        """Stop reading, and release the source. An error in that goes to `result.exception`."""
        had_source = self._source is not None
        self._close_source()
        self._reader.abandon(had_source)

    def _run(self) -> Iterator[Any]:
        reader = self._reader
        while not reader.is_over:
            for item in self._advance(True):  # noqa: UP028  (`yield from` costs more for one item)
                yield item
        yield from reader.last_outputs()
        reader.check_outputs()

    def _advance(self, shows: bool) -> list[Any]:
        reader, source = self._reader, self._source
        try:
            if source is None:
                return self._begin_attempt(self._ask())
            found = reader.read(source.chunks or source.open(reader.turn), shows)
            if reader.is_source_done and not self._goes_on(source):
                self._close_source()
                reader.end_source()
        except BaseException as error:
            reader.attach_attempts(error)
            self.close()
            raise
        return found

    def _ask(self) -> Any:
        retries = self._reader.retries
        assert retries is not None
        try:
            reply = self._call(retries.attempt)
        except Exception as error:
            return retries.response_in(error)
        return reply.result() if isinstance(reply, Stream) and reply._is_in_use() else reply

    def _close_source(self) -> None:
        source, self._source = self._source, None
        if source is not None:
            try:
                source.close()
            except Exception as error:
                self._reader.closing_error = error


class AsyncStream(_BaseStream[T, AsyncSource]):
    """`Stream` for `async with` and `async for`. Cancellation closes the source too."""

    _source_type = AsyncSource

    async def __aenter__(self) -> Self:
        if self._source is not None:
            await self._source.open(self._reader.turn)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __aiter__(self) -> AsyncIterator[Any]:
        """The live plain value after each chunk that changed it: one object, growing."""
        self._reader.choose_view("values", Values)
        return self._run()

    def partials(self) -> AsyncIterator[T]:
        """Snapshots that are safe to keep; for a model, instances whose missing fields are None."""
        self._reader.choose_view("partials", Partials)
        return self._run()

    def items(
        self, path: PathLike = (), *, invalid: Literal["raise", "skip"] = "raise"
    ) -> AsyncIterator[Any]:
        """Each element of the array at `path`, once it is finished and validated."""
        self._choose_items(path, invalid)
        return self._run()

    def text(self, path: PathLike = ()) -> AsyncIterator[str]:
        """The new, decoded characters of the string at `path`."""
        self._choose_text(path)
        return self._run()

    def calls(self) -> AsyncIterator[ToolCall]:
        """Each tool call that is fit to run, once it is finished."""
        self._reader.choose_view("calls", Calls)
        return self._run()

    def events(self, *, turn: bool = False) -> AsyncIterator[Event]:
        """Each change to the live value; with `turn`, also the prose, reasoning and calls."""
        self._choose_events(turn)
        return self._run()

    async def result(self) -> Result[T]:
        """Read what is left, and give the verdict. A rejection is returned, not raised."""
        while not self._reader.is_over:
            await self._advance(False)
        return self._reader.result()

    async def aclose(self) -> None:
        """Stop reading, and release the source. An error in that goes to `result.exception`."""
        had_source = self._source is not None
        try:
            await self._close_source()
        finally:
            self._reader.abandon(had_source)

    async def _run(self) -> AsyncIterator[Any]:
        reader = self._reader
        while not reader.is_over:
            for item in await self._advance(True):
                yield item
        for item in reader.last_outputs():
            yield item
        reader.check_outputs()

    async def _advance(self, shows: bool) -> list[Any]:
        reader, source = self._reader, self._source
        try:
            if source is None:
                return self._begin_attempt(await self._ask())
            chunks = source.chunks or await source.open(reader.turn)
            try:
                chunk = await anext(chunks, EXHAUSTED)
            except Exception as error:
                reader.source_error, chunk = error, EXHAUSTED
            if reader.is_over:
                return []  # another task closed the stream meanwhile
            found = reader.take(chunk, shows)
            if reader.is_source_done and not self._goes_on(source):
                await self._close_source()
                reader.end_source()
        except BaseException as error:
            reader.attach_attempts(error)
            await self.aclose()
            raise
        return found

    async def _ask(self) -> Any:
        retries = self._reader.retries
        assert retries is not None
        try:
            reply = self._call(retries.attempt)
            reply = await reply if isinstance(reply, Awaitable) else reply
        except Exception as error:
            return retries.response_in(error)
        is_in_use = isinstance(reply, AsyncStream) and reply._is_in_use()
        return await reply.result() if is_in_use else reply

    async def _close_source(self) -> None:
        source, self._source = self._source, None
        if source is not None:
            try:
                await source.close()
            except Exception as error:
                self._reader.closing_error = error
