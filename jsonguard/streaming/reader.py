"""The part of a stream that does no I/O. It runs for every chunk, so it is compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Final, final

from ..options.config import Config
from ..providers.wire import WireFormat
from ..result import GuardError, Problem, ProblemKind, Result
from ..turn.turn import Turn
from ..verdict.verdict import Verdict
from ..views.live import View

if TYPE_CHECKING:
    from ..retry.policy import Retries
    from ..retry.replay import Replay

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

    Its owner gives it the chunks of a source and then calls `end_source`. With a policy there is a
    source for each attempt, until `is_over`. The methods that return a list return what the
    caller's loop is to yield.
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
        self._view: View | None = None
        self._replay: Replay | None = None
        self._has_attempt = False

    def is_untouched(self) -> bool:
        """Whether nothing has been read, and no view has been chosen."""
        return self._view is None and not (self.has_chunk or self._has_attempt)

    def choose_view(self, name: str, make_view: Callable[[Turn], View]) -> None:
        """`name` is that of the stream's method, by which a policy knows what it may repeat."""
        if not self.is_untouched():
            raise ValueError("a stream is read once, through one view")
        self._view = make_view(self.turn)
        if self.retries is not None:
            self.retries.show(name, make_view)
            self._replay = self.retries.replay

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
        return found if self._replay is None else self._replay.new_in(found)

    def begin_attempt(self, config: Config, wire: WireFormat | None) -> list[Any]:
        """Get ready for the chunks of the policy's next attempt."""
        assert self.retries is not None
        self.turn = self.retries.open(config, True, wire)
        self.has_chunk = self.is_source_done = False
        self.closing_error = None
        return self._follow_replay()

    def take_whole_attempt(self, reply: object) -> list[Any]:
        """Read an attempt that came as a stored response, or as the caller's own `Result`."""
        assert self.retries is not None
        self.retries.take_whole(reply)
        self.is_over = self.retries.attempt is None
        return self._follow_replay()

    def end_source(self) -> None:
        """The source has ended, and is closed."""
        if self.retries is not None:
            self.retries.close(self.turn, amend=self._note_closing_error)
        self.is_over = self.retries is None or self.retries.attempt is None

    def abandon(self, had_source: bool) -> None:
        """The caller has stopped reading, and wants no further attempt."""
        if self.is_over:
            return
        self.is_over = True
        self.turn.abandon()
        if had_source and self.has_chunk:
            if self.retries is not None:
                self.retries.close(self.turn, is_last=True, amend=self._note_closing_error)
            elif self.turn.config.on_result is not None:
                self.result()  # The tokens were paid for, even if nobody asks for the verdict.

    def attach_attempts(self, error: BaseException) -> None:
        """Let the caller reach the attempts that were paid for before this was raised."""
        if self.retries is not None:
            self.retries.attach_attempts(error)

    def result(self) -> Result[Any]:
        """The verdict, once `is_over`."""
        result = None if self.retries is None else self.retries.outcome()
        if result is not None:
            return result
        self._note_closing_error(self.turn.verdict())
        return self.turn.close()

    def last_outputs(self) -> list[Any]:
        """What brings the view into agreement with the verdict."""
        result, view = self.result(), self._view
        if any(error.kind is ProblemKind.LIMIT for error in result.errors):
            return []
        if self._replay is not None:
            return self._replay.finish(result)
        return [] if view is None else view.after_verdict(result)

    def check_outputs(self) -> None:
        """Raise if the answer is rejected, or if it does not hold all that was yielded."""
        result, view = self.result(), self._view
        result.unwrap()
        if self._replay is not None:
            is_contradicted = self._replay.is_contradicted()
        else:
            is_contradicted = view is not None and view.is_contradicted
        if is_contradicted:
            raise GuardError(_CONTRADICTED, result)

    def _follow_replay(self) -> list[Any]:
        self._has_attempt = True
        if self._replay is None:
            return []
        self._view = self._replay.view
        return self._replay.take_pending()

    def _note_closing_error(self, verdict: Verdict) -> None:
        if self.closing_error is not None:
            verdict.note_closing_error(self.closing_error)
