"""The part of a stream that does no I/O. It runs for every chunk, so it is compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Final, final

from ..config import Config
from ..providers.wire import WireFormat
from ..result import GuardError, Problem, ProblemKind, Result
from ..turn.turn import Turn
from ..views.base import View

if TYPE_CHECKING:
    from ..retry.policy import Retries

EXHAUSTED: Final[Any] = object()

# Compiled code hears no Ctrl-C, so it goes back to Python after this many chunks.
_MOST_CHUNKS_AT_ONCE: Final = 64
_CONTRADICTED: Final = (
    "The final answer differs from what this loop had already yielded, which it cannot take back. "
    "Discard what was yielded, and use the final answer, which is in this error's result."
)


@final
class Reader:
    """Owns a turn, a view of it, and an optional retry policy.

    Its owner gives it the chunks of a source and then calls `end_source`. With a policy, each
    attempt has a source, a turn and a view of its own, until `is_over`. The methods that return a
    list return what the caller's loop is to yield.
    """

    def __init__(
        self, config: Config, wire: WireFormat | None, retries: Retries[Any] | None
    ) -> None:
        self.turn = Turn(config, True, wire)
        self.retries = retries
        self.skipped: list[Problem] = []
        self.is_over = False
        self.has_chunk = False  # from the present source
        self.is_source_done = False  # it has ended or failed, or the turn has stopped
        self.source_error: Exception | None = None
        self.closing_error: Exception | None = None
        self._make_view: Callable[[Turn], View] | None = None
        self._view: View | None = None
        self._has_attempt = False

    def is_untouched(self) -> bool:
        """Whether nothing has been read, and no view has been chosen."""
        return self._make_view is None and not (self.has_chunk or self._has_attempt)

    def choose_view(self, name: str, make_view: Callable[[Turn], View]) -> None:
        """`name` is that of the stream's method, by which a policy knows what it may repeat."""
        if not self.is_untouched():
            raise ValueError("a stream is read once, through one view")
        self._view = make_view(self.turn)
        self._make_view = make_view
        if self.retries is not None:
            self.retries.show(name)

    def read(self, chunks: Iterator[Any], shows: bool) -> list[Any]:
        """Take chunks from a sync source until there is something to yield."""
        for _ in range(_MOST_CHUNKS_AT_ONCE):
            try:
                chunk = next(chunks, EXHAUSTED)
            except Exception as error:
                self.source_error = error
                chunk = EXHAUSTED
            found = self.take(chunk, shows)
            if len(found) > 0 or self.is_source_done:
                return found
        return []

    def take(self, chunk: object, shows: bool) -> list[Any]:
        """Take one chunk. Without `shows`, nobody is looking at the view."""
        if chunk is EXHAUSTED:
            self.is_source_done = True
            return []
        turn = self.turn
        view = self._view
        self.has_chunk = True
        try:
            turn.feed(chunk)
            found = view.after_chunk() if shows and view is not None else []
        except RecursionError:
            turn.refuse("the nesting is too deep for Python's stack")
            found = []
        self.is_source_done = turn.is_stopped()
        return found if self.retries is None else self._new_in(found)

    def begin_attempt(self, config: Config, wire: WireFormat | None) -> list[Any]:
        """Get ready for the chunks of the policy's next attempt."""
        return self._begin(Turn(config, True, wire))

    def take_whole_attempt(self, reply: object) -> list[Any]:
        """Read an attempt that came as a stored response, or as the caller's own `Result`."""
        retries = self.retries
        assert retries is not None
        self._has_attempt = True
        config = retries.config
        if isinstance(reply, Result):
            if retries.takes_as_it_is(reply):
                self._view = None
                retries.record(reply)
                self.is_over = retries.attempt is None
                return []
            config = retries.config_for(reply)
        found = self._begin(Turn(config, self._make_view is not None))
        if isinstance(reply, Result):
            retries.read_again(reply, self.turn)
        else:
            self.turn.feed(reply)
        if self._view is not None:
            found += self._new_in(self._view.after_chunk())
        self.end_source(False)
        return found

    def end_source(self, is_abandoned: bool) -> None:
        """The source is closed. The caller who abandons it wants no further attempt either."""
        if is_abandoned:
            self.turn.abandon()
        if self.retries is not None:
            self.retries.close(self.turn, is_last=is_abandoned)
        self.is_over = self.retries is None or self.retries.attempt is None

    def abandon(self) -> None:
        """The caller has stopped reading while no source was open."""
        if not self.is_over:
            self.turn.abandon()
            self.is_over = True

    def attach_attempts(self, error: BaseException) -> None:
        """Let the caller reach the attempts that were paid for before this was raised."""
        if self.retries is not None:
            self.retries.attach_attempts(error)

    def result(self) -> Result[Any]:
        """The verdict, once `is_over`."""
        result = None if self.retries is None else self.retries.outcome()
        result = self.turn.close() if result is None else result
        if self.closing_error is not None and result.exception is None:
            result = replace(result, exception=self.closing_error)
        return result

    def last_outputs(self) -> list[Any]:
        """What brings the view into agreement with the verdict."""
        result, view = self.result(), self._view
        if view is None or any(error.kind is ProblemKind.LIMIT for error in result.errors):
            return []
        found = view.after_verdict(result)
        if self.retries is None or self.retries.replay is None:
            return found
        return self.retries.replay.finish(found, result.ok)

    def check_outputs(self) -> None:
        """Raise unless the verdict holds all that was yielded, so that no loop ends on a lie."""
        result = self.result()
        result.unwrap()
        replay = None if self.retries is None else self.retries.replay
        has_diverged = replay is not None and replay.has_diverged and result.ok
        if has_diverged or (self._view is not None and self._view.is_contradicted):
            raise GuardError(_CONTRADICTED, result)

    def _begin(self, turn: Turn) -> list[Any]:
        retries, make_view = self.retries, self._make_view
        assert retries is not None
        self.turn = turn
        self.has_chunk = self.is_source_done = False
        self.closing_error = None
        self._has_attempt = True
        self.skipped.clear()  # the kept text is read again
        self._view = view = None if make_view is None else make_view(turn)
        retries.prepare(turn)
        replay = retries.replay
        return [] if view is None or replay is None else replay.begin(view.after_chunk())

    def _new_in(self, outputs: list[Any]) -> list[Any]:
        if len(outputs) == 0 or self.retries is None or self.retries.replay is None:
            return outputs
        return self.retries.replay.new_in(outputs)
