"""The few kinds of delta that every provider's chunks are turned into."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from ..ending import Ending


class Call(NamedTuple):
    """Part of a tool call. Parts with the same key belong together."""

    key: object
    id: str | None = None
    name: str | None = None
    # A provider gives JSON text or a parsed value. The decoder passes on only the new text.
    arguments: Any = None
    is_incomplete: bool = False  # the provider says that the model did not finish this call
    # An SDK parsed the arguments and may have closed them, so only a normal end shows them whole.
    is_unproven: bool = False
    is_free_text: bool = False  # the arguments are our own wrapping of a custom tool's input
    toolset: str = ""  # the provider's set of tools that it belongs to, whose names are their own


class Withdrawal(NamedTuple):
    """The provider takes back its latest output, and what follows stands in its place."""

    characters: int  # how much of the end of the text
    calls: tuple[object, ...]  # the keys of the calls


class Reasoning(NamedTuple):
    """A piece of the reasoning that a provider sends apart from the answer. It is never parsed."""

    text: str


class OtherOutput(NamedTuple):
    """Output that is only watched, such as the input of a tool that the provider runs itself."""

    text: str = ""  # empty if there is only progress to tell of


class Refusal(NamedTuple):
    """A piece of the model's refusal."""

    text: str


class Finish(NamedTuple):
    """The provider's reason for ending the turn."""

    reason: str  # the provider's own word
    ending: Ending | None = None  # where the word alone does not say


# The provider marked the end of its stream, but gave no reason. This word is no API's reason, so
# closed values stand, and nothing that a cut may have left open is closed.
DONE_WITHOUT_REASON = Finish("done")


class ProviderError(NamedTuple):
    """A failure that the provider reported, or that its stream shows."""

    message: str
    declared_bad: bool = False  # what came before it must not be used
    is_unreadable: bool = False  # the message is ours, and says why the stream cannot be read
    failed_call: str = ""  # the text of a tool call that the server could not read


class PastLimit(NamedTuple):
    """A chunk is too long or too deep to read, so nothing more will be read."""

    message: str


# A plain string is a piece of the message's text.
Delta: TypeAlias = (
    str | Call | Withdrawal | Reasoning | OtherOutput | Refusal | Finish | ProviderError | PastLimit
)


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
    announces_calls: bool = False  # the reason says that the model stopped to call a tool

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
