"""The one place that decides how a turn ended."""

from dataclasses import replace
from typing import final

from ..ending import BLOCKED, Ending
from ..monitors.stop import Stop
from ..providers.deltas import UNKNOWN_END, End, Finish, ProviderError
from ..providers.endings import end_of


@final
class EndSignals:
    """Collects every sign of how the turn ended, which may come in any order and disagree."""

    def __init__(self) -> None:
        self.error: ProviderError | None = None
        self.exception: BaseException | None = None  # raised by the source in place of a chunk
        self.is_abandoned = False  # the caller stopped reading
        self.has_stalled = False  # `idle_timeout` passed with no new output
        self.expects_reason = False  # a provider's stream always ends with one; plain text does not
        self._reported: End | None = None
        self._refusal: list[str] | None = None

    def add_finish(self, finish: Finish) -> None:
        end = end_of(finish.reason)
        self.add_reason(end if finish.ending is None else replace(end, ending=finish.ending))

    def add_reason(self, end: End) -> None:
        """A later `stop` does not undo a cut, and nothing undoes a block."""
        known = self._reported
        if known is None or not (known.ending in BLOCKED or (known.is_cut and not end.is_cut)):
            self._reported = end

    def add_text(self) -> None:
        """More text shows that the turn was not over. Some servers put `stop` on every chunk."""
        if self._reported is not None and self._reported.ending not in BLOCKED:
            self._reported = None

    def add_refusal(self, text: str) -> None:
        if self._refusal is None:
            self._refusal = []
        self._refusal.append(text)

    def has_reported_cut(self) -> bool:
        return self._reported is not None and self._reported.is_cut

    def decide(self, stop: Stop | None) -> End:
        """`stop` is the first of our own monitors' stops, if there was one."""
        end = UNKNOWN_END if self._reported is None else self._reported
        ending = self._ending(end.ending, stop)
        error = self.error
        if ending is end.ending and self._refusal is None and error is None and not self.exception:
            return end
        return replace(
            end,
            ending=ending,
            refusal="".join(self._refusal or []) or None,
            exception=self.exception,
            error=None if error is None else error.message,
            declared_bad=end.declared_bad or (error is not None and error.declared_bad),
            is_unreadable=error is not None and error.is_unreadable,
        )

    def _ending(self, reported: Ending, stop: Stop | None) -> Ending:
        """The signs, from the strongest to the weakest."""
        if self._refusal is not None and reported is not Ending.CONTENT_FILTER:
            return Ending.REFUSAL
        if self._reported is not None and reported in BLOCKED:
            return reported
        if stop is not None and stop.ending is not None:
            return stop.ending
        if self.error is not None:
            return Ending.PROVIDER_ERROR
        if self._reported is not None:
            return reported
        if self.has_stalled:
            return Ending.STALLED
        if self.is_abandoned:
            return Ending.ABORTED
        if self.expects_reason or self.exception is not None:
            return Ending.DISCONNECTED
        return reported
