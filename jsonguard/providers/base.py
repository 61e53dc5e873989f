"""What every provider implements, and tolerant access to SDK objects and dicts alike."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from ..ending import Ending
from .deltas import Delta, Finish, ProviderError, Reasoning, Refusal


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


def reasoning(source: Any, *names: str) -> Iterator[Delta]:
    if text := text_at(source, *names):
        yield Reasoning(text)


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
        elif kind in ("thinking", "reasoning", "reasoning_content"):
            yield from reasoning(part, "thinking", "reasoning")
            yield from reasoning(get(part, "reasoning_content"), "text")
            for piece in list_at(part, "thinking", "summary"):
                yield from reasoning(piece, "text")


def provider_error(error: Any) -> ProviderError:
    """An error in any of the shapes that APIs give one."""
    error = get(error, "error") or error
    message = error if isinstance(error, str) else text_at(error, "message", "type", "code")
    return ProviderError(message or "no message", get(error, "failed_generation") is not None)
