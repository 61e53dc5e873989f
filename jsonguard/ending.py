"""How an output ended."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property


class Ending(StrEnum):
    """How a turn ended. docs/verdicts.md explains each."""

    STOP = "stop"
    TOKEN_LIMIT = "token_limit"
    CONTENT_FILTER = "content_filter"
    REFUSAL = "refusal"
    WHITESPACE = "whitespace"
    REPETITION = "repetition"
    DISCONNECTED = "disconnected"
    STALLED = "stalled"
    PROVIDER_ERROR = "provider_error"
    ABORTED = "aborted"
    UNKNOWN = "unknown"


BLOCKED = frozenset({Ending.CONTENT_FILTER, Ending.REFUSAL})
RUNAWAYS = frozenset({Ending.WHITESPACE, Ending.REPETITION})


@dataclass(frozen=True)
class End:
    """All that the source told us about its end."""

    ending: Ending = Ending.UNKNOWN
    finish_reason: str | None = None
    refusal: str | None = None
    exception: BaseException | None = None
    error: str | None = None  # the provider's own message
    declared_bad: bool = False  # the provider says not to use the output
    is_unreadable: bool = False  # `error` is our own, and says why the stream cannot be read
    is_cut_short: bool = False  # the reason means a cut, of a kind that no ending names
    is_not_over: bool = False  # the turn is paused, or is still running

    @cached_property
    def is_cut(self) -> bool:
        return (
            self.is_cut_short if self.ending is Ending.UNKNOWN else self.ending is not Ending.STOP
        )

    @cached_property
    def is_clean(self) -> bool:
        """Whether nothing hints at a cut. A pause, or a reason that we do not know, does."""
        return self.ending is Ending.STOP or not (self.is_cut or self.finish_reason)

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether it gives no reason to doubt an answer, nor has anything to report."""
        return self.is_clean and not (self.declared_bad or self.is_unreadable or self.is_not_over)


UNKNOWN_END = End()
