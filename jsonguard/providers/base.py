"""The deltas that every provider gives, and tolerant access to SDK objects and dicts alike."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from ..ending import Ending


class Call(NamedTuple):
    """Part of a tool call. Parts with the same key belong together."""

    key: object
    id: str | None = None
    name: str | None = None
    arguments: Any = None  # a piece of JSON text, or the whole of it already parsed


class Refusal(NamedTuple):
    text: str


class Finish(NamedTuple):
    reason: str  # the provider's own word
    ending: Ending | None = None  # where the word alone does not say


class Failure(NamedTuple):
    message: str
    declared_bad: bool = False


# A plain string is a piece of the answer's text.
Delta: TypeAlias = str | Call | Refusal | Finish | Failure


class Provider(ABC):
    """Reads one response. A stored response is read like a stream of one chunk."""

    REASONS: ClassVar[Mapping[Ending, str]] = {}  # end reasons, parted by spaces
    BAD_OUTPUT: ClassVar[str] = ""  # end reasons that say the output must not be used

    def __init__(self, choice: int) -> None:
        self.choice = choice

    @staticmethod
    @abstractmethod
    def recognises(chunk: Any) -> bool: ...

    @abstractmethod
    def read(self, chunk: Any) -> Iterator[Delta]: ...

    def only_text(self, chunk: Any) -> object:
        """An optional shortcut past `read`: the text of a chunk that holds nothing else."""
        return None


def get(source: Any, *names: str) -> Any:
    """The first of these fields that is set."""
    for name in names:
        value = source.get(name) if isinstance(source, dict) else getattr(source, name, None)
        if value is not None:
            return value
    return None


def text_at(source: Any, *names: str) -> str:
    value = get(source, *names)
    if type(value) is str:
        return value
    word = getattr(value, "value", value)  # an enum
    return str(word) if isinstance(word, str) else ""


def list_at(source: Any, *names: str) -> Sequence[Any]:
    value = get(source, *names)
    return value if isinstance(value, (list, tuple)) else ()


def index_at(source: Any, *names: str) -> int | None:
    value = get(source, *names)
    return value if isinstance(value, int) else None


def as_text(value: Any) -> str:
    """The JSON text of a value that may have come already parsed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def finish(source: Any, *names: str) -> Iterator[Delta]:
    if reason := text_at(source, *names):
        yield Finish(reason)


def content_parts(content: Any) -> Iterator[Delta]:
    """Content that is a string, or a list of strings and typed blocks."""
    for part in content if isinstance(content, list) else [content]:
        kind = get(part, "type")
        if isinstance(part, str):
            yield part
        elif kind in ("text", "output_text") and get(part, "phase") != "commentary":
            yield text_at(part, "text")
        elif kind == "refusal":
            yield Refusal(text_at(part, "refusal", "text"))


def failure(error: Any) -> Failure:
    """An error in any of the shapes that APIs give one."""
    error = get(error, "error") or error
    message = error if isinstance(error, str) else text_at(error, "message", "type", "code")
    return Failure(message or "no message", get(error, "failed_generation") is not None)
