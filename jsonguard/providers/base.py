"""What every provider implements, and tolerant access to SDK objects and dicts alike."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from .blocks import Blocks, fields_of
from .deltas import Delta, Finish, OtherOutput, ProviderError, Reasoning, Refusal
from .history import Block, Usage, Writer


class Shortcut(NamedTuple):
    """How to read an event that differs from the last one only in its piece."""

    key: str  # of the piece
    read: Callable[[str], Delta] | None  # None if there is nothing to do but pass it on
    is_text: bool = False  # whether the piece is the message's own text


class Provider(ABC):
    """Reads one response. A stored response is read like a stream of one chunk."""

    WRITER: ClassVar[Writer]

    # The names that the two counts may have in the API's record of usage.
    INPUT_TOKENS: ClassVar[tuple[str, ...]] = ("input_tokens",)
    OUTPUT_TOKENS: ClassVar[tuple[str, ...]] = ("output_tokens",)

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        self.choice = choice
        self.blocks = Blocks(max_chars)
        self.tools = tools  # the names of those that the caller offers
        self.has_other_output = False  # such as an image, or the work of a server's own tool
        self.model = ""
        self.raw_usage: Any = None

    @staticmethod
    @abstractmethod
    def recognises(chunk: Any) -> bool:
        """Whether this is a chunk or a response of this API."""

    @abstractmethod
    def read(self, chunk: Any) -> Iterator[Delta]:
        """The deltas in a chunk. Its blocks, model and usage are noted on the way."""

    def only_text(self, chunk: Any) -> object:
        """An optional shortcut past `read`: the text of a chunk that holds nothing else."""
        return None

    def shortcut_after(self, event: dict[str, Any]) -> Shortcut | None:
        """For a raw event that has just been read, if it held one piece and nothing else."""
        return None

    def finish(self) -> Iterator[Delta]:
        """What the stream shows by ending here."""
        return iter(())

    def has_unfinished_call(self) -> bool:
        """Whether a call for the application, to a tool that is not in `tools`, lacks its end."""
        return False

    def kept_blocks(self) -> tuple[Block, ...]:
        """The blocks that the API takes back in a history."""
        return self.blocks.finished()

    def other_output(self, text: str = "") -> OtherOutput:
        """Note that the model has produced something beside words and the caller's calls."""
        self.has_other_output = True
        return OtherOutput(text)

    def kept_reasoning(self, name: str, piece: str) -> Reasoning:
        """A piece of reasoning, which the history will give back in the field of this name."""
        self.blocks.keep(name, piece)
        return Reasoning(piece)

    def note(self, model: str, usage: Any) -> None:
        """Keep the latest model and usage that were given. Streams give running totals."""
        self.model = model or self.model
        self.raw_usage = usage or self.raw_usage

    def usage(self) -> Usage | None:
        """The usage so far, if the provider has given either count."""
        raw = fields_of(self.raw_usage)
        counted = self.token_counts(raw)
        counts = [get(counted, *names) for names in (self.INPUT_TOKENS, self.OUTPUT_TOKENS)]
        read, written = (_whole_number(count) for count in counts)
        return None if read is written is None else Usage(read, written, raw)

    def token_counts(self, raw: dict[str, Any]) -> Any:
        """The part of the record of usage that holds the two counts."""
        return raw


def _whole_number(count: Any) -> int | None:
    is_whole = isinstance(count, int) or (isinstance(count, float) and count.is_integer())
    return int(count) if is_whole else None


def summed_usage(total: Any, more: Any) -> Any:
    """Two records of usage as one. Counts are added, and any other field is the later one's."""
    if isinstance(total, dict) and isinstance(more, dict):
        return total | {name: summed_usage(total.get(name), one) for name, one in more.items()}
    return total + more if {type(total), type(more)} <= {int, float} else more


def get(source: Any, *names: str) -> Any:
    """The first of these fields that is set."""
    is_dict = isinstance(source, dict)
    for name in names:
        value = source.get(name) if is_dict else getattr(source, name, None)
        if value is not None:
            return value
    return None


def as_dict(source: Any) -> Any:
    """A pydantic model's fields, and anything else as it is.

    Asking a model for a field that it lacks is slow, which matters on the path of each token.
    """
    if type(source) is dict or not hasattr(source, "__pydantic_extra__"):
        return source
    extras = source.__pydantic_extra__
    return source.__dict__ | extras if extras else source.__dict__


def text_at(source: Any, *names: str) -> str:
    """The first of these fields that is set, if it is a string or an enum of one, or else ""."""
    value = get(source, *names)
    if value is None:
        return ""
    if type(value) is str:
        return value
    word = getattr(value, "value", value)  # an enum
    return str(word) if isinstance(word, str) else ""


def list_at(source: Any, *names: str) -> Sequence[Any]:
    """The first of these fields that is set, if it is a list, or else nothing."""
    value = get(source, *names)
    return value if isinstance(value, (list, tuple)) else ()


def index_at(source: Any, *names: str) -> int | None:
    """The first of these fields that is set, if it is an integer or the digits of a small one."""
    value = get(source, *names)
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        return int(value)
    return value if isinstance(value, int) else None


def as_text(value: Any) -> str:
    """The JSON text of a value that may have come already parsed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def finish_at(source: Any, *names: str) -> Iterator[Delta]:
    """The end reason in one of these fields, if there is one."""
    if reason := text_at(source, *names):
        yield Finish(reason)


def reasoning_at(source: Any, *names: str) -> Iterator[Delta]:
    """The reasoning in one of these fields, if there is any."""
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
        elif kind == "output_audio":
            yield text_at(part, "transcript")
        elif kind == "refusal":
            yield Refusal(text_at(part, "refusal", "text"))
        elif kind in ("thinking", "reasoning", "reasoning_content"):
            yield from reasoning_at(part, "thinking", "reasoning")
            yield from reasoning_at(get(part, "reasoning_content"), "text")
            for piece in (*list_at(part, "thinking", "summary"), *list_at(part, "content")):
                yield from reasoning_at(piece, "text")


def provider_error(body: Any) -> ProviderError:
    """An error in any of the shapes that APIs give one."""
    error = get(body, "error") or body
    upstream = get(get(body, "details"), "error")  # what a gateway was told
    causes = (upstream, error, body)
    message = next(filter(None, map(_message_in, causes)), "") or text_at(error, "type", "code")
    # Groq sends back what the model wrote, when that failed its own checks.
    is_bad = get(error, "failed_generation") is not None
    is_call = is_bad and get(error, "code") == "tool_use_failed"
    failed_call = text_at(error, "failed_generation") if is_call else ""
    return ProviderError(message or "no message", is_bad, failed_call=failed_call)


def _message_in(error: Any) -> str:
    for _ in range(5):
        if isinstance(error, str):
            return error
        if isinstance(error, list):
            error = error[0] if error else None
        error = get(error, "message", "Message", "msg", "error", "errors", "detail")
    return error if isinstance(error, str) else ""
