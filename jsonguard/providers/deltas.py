"""The few kinds of delta that every provider's chunks are turned into."""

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


class Withdrawal(NamedTuple):
    """The provider takes back its latest output, and what follows stands in its place."""

    characters: int  # how much of the end of the text
    calls: tuple[object, ...]  # the keys of the calls


class Reasoning(NamedTuple):
    """A piece of the reasoning that a provider sends apart from the answer. It is never parsed."""

    text: str


class Refusal(NamedTuple):
    """A piece of the model's refusal."""

    text: str


class Finish(NamedTuple):
    """The provider's reason for ending the turn."""

    reason: str  # the provider's own word
    ending: Ending | None = None  # where the word alone does not say


class ProviderError(NamedTuple):
    """A failure that the provider reported, or that its stream shows."""

    message: str
    declared_bad: bool = False  # what came before it must not be used
    is_unreadable: bool = False  # the message is ours, and says why the stream cannot be read


class PastLimit(NamedTuple):
    """A chunk is too long or too deep to read, so nothing more will be read."""

    message: str


# A plain string is a piece of the message's text.
Delta: TypeAlias = (
    str | Call | Withdrawal | Reasoning | Refusal | Finish | ProviderError | PastLimit
)
