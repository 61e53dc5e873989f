"""What a turn leaves for the bill and for the next request, and how messages are written."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

BlockKind: TypeAlias = Literal["text", "call", "other"]
Message: TypeAlias = dict[str, Any]
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens of one turn, as its provider counts them. `raw` is the provider's own record."""

    input_tokens: int | None
    output_tokens: int | None  # Gemini gives none for a turn that ended in its reasoning
    raw: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)


class Block(NamedTuple):
    """A finished block. The turn holds all text and arguments, so those are not repeated here."""

    kind: BlockKind
    fields: dict[str, Any]  # in the API's own shape
    length: int = 0  # how many characters of the turn's text belong to a text block
    calls: int = 0  # how many of the turn's calls belong to a call's block; nearly always one


class SentCall(NamedTuple):
    """A tool call as the history will show it."""

    id: str | None
    name: str
    arguments: dict[str, Any]
    made_up_id: str
    is_written: bool = False  # the model wrote it as text, so the provider has no block for it

    @property
    def required_id(self) -> str:
        """The id for an API that demands one, even if its server gave none."""
        return self.id or self.made_up_id

    @property
    def arguments_json(self) -> str:
        """The arguments for an API that takes them as text."""
        return json.dumps(self.arguments, ensure_ascii=False)


class Image(NamedTuple):
    """An image in a tool's output."""

    mime_type: str
    base64: str


class Reply(NamedTuple):
    """The answer to one tool call."""

    call: SentCall
    output: Any  # JSON data, with a note in place of each image
    is_error: bool = False
    content: tuple[str | Image, ...] = ()  # texts and images in their order, if it has images
    call_fields: Mapping[str, Any] = MappingProxyType({})  # what else the provider said of the call

    @property
    def text(self) -> str:
        """The output for an API that takes it as text."""
        output = self.output
        return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)

    def blocks(self, text: Callable[[str], Any], image: Callable[[Image], Any]) -> list[Any]:
        """The texts and images as an API's blocks. Empty if there is no image."""
        return [text(one) if isinstance(one, str) else image(one) for one in self.content]

    def echoed(self, name: str) -> dict[str, Any]:
        """A field of the call that its reply must repeat, if the call has it."""
        return {name: self.call_fields[name]} if name in self.call_fields else {}

    def with_images_apart(self) -> tuple[Any, list[Image]]:
        """The output and the images, for an API that has a field for each."""
        images = [one for one in self.content if isinstance(one, Image)]
        texts = [one for one in self.content if isinstance(one, str)]
        return ("\n".join(texts) if images else self.output), images


class Part(NamedTuple):
    """A block, together with its share of the turn's text or with its call."""

    kind: BlockKind
    fields: dict[str, Any]
    text: str = ""
    call: SentCall | None = None


class Writer:
    """Writes messages for a request. This one writes Chat's shape, and other APIs override it."""

    TAKES_EMPTY_TEXT: ClassVar[bool] = False  # whether a block with fields may have no text

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        """What the model said, from at least one part."""
        text = "".join(part.text for part in parts)
        if calls := [self.tool_call(part.call, part.fields) for part in parts if part.call]:
            return [{"role": "assistant", "content": text or None, "tool_calls": calls}]
        return [{"role": "assistant", "content": text}]

    def tool_call(self, call: SentCall, fields: dict[str, Any]) -> dict[str, Any]:
        """An element of a message's `tool_calls`. `fields` is what else the provider said of it."""
        function = {"name": call.name, "arguments": call.arguments_json}
        return {"id": call.required_id, "type": "function", "function": function} | fields

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        """The answers to a turn's calls, from at least one reply."""
        return [
            {"role": "tool", "tool_call_id": reply.call.required_id, "content": reply.text}
            for reply in replies
        ]

    def assistant(self, text: str) -> Message:
        """A message in which the model says this text."""
        return self.turn([Part("text", {}, encodable(text))])[0]

    def user(self, text: str) -> Message:
        """A message in which the user says this text."""
        return self.user_message(encodable(text))

    def user_message(self, text: str) -> Message:
        """The shape of a user's message."""
        return {"role": "user", "content": text}


class Record(NamedTuple):
    """All that is known of a turn beside its verdict."""

    writer: Writer
    blocks: tuple[Block, ...] = ()
    usage: Usage | None = None
    model: str | None = None
    reasoning: str | None = None
    text: str | None = None  # what the model said beside its calls, if `Result.text` is not that
    response_id: str = ""
    has_other_output: bool = False  # such as an image, or the work of a server's own tool

    def messages(self, text: str, calls: Sequence[SentCall]) -> list[Message]:
        """The turn in its API's shape. APIs refuse an empty message, so an empty turn has none."""
        parts = _with_calls(_with_text(self.blocks, text, self.writer.TAKES_EMPTY_TEXT), calls)
        return _sendable(self.writer.turn(parts)) if parts else []

    def without_side_text(self) -> "Record":
        """The record without its reasoning or refusal, for a turn that ran away in one of them."""
        return self._replace(blocks=tuple(block for block in self.blocks if block.kind != "other"))

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        """The answers to all of the turn's calls, in its API's shape."""
        fields = iter([block.fields for block in self.blocks for _ in range(block.calls)])
        replies = [reply._replace(call_fields=next(fields, {})) for reply in replies]
        return _sendable(self.writer.replies(replies)) if replies else []


PLAIN_RECORD = Record(Writer())  # of a turn that came as plain text


def made_up_id(response_id: str, number: int, name: str, arguments: str) -> str:
    """An id for a call that has none, which differs from those of other calls in any turn.

    Only an equal call, at the same place in a reply that has no id either, gets the same one.
    Mistral's API takes only nine letters or digits.
    """
    from base64 import b32encode
    from hashlib import blake2b

    facts = repr((response_id, number, name, arguments)).encode()
    return b32encode(blake2b(facts).digest())[:9].decode().lower()


def valid_name(name: str, is_unknown: bool) -> str:
    """A tool's name that will not get the request refused. One that was made up may be anything."""
    if not is_unknown and re.fullmatch(r"[\w.:/-]{1,128}", name):
        return name  # the API took this name in the tool's definition
    return re.sub(r"[^A-Za-z0-9_-]", "_", name[:64]) or "unnamed"


def encodable(text: str) -> str:
    """The text with U+FFFD for each half of a character, which UTF-8 cannot hold."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _sendable(messages: list[Message]) -> list[Message]:
    """A copy that shares nothing with the result, and whose every string can be encoded."""
    copy: list[Any] = list(messages)
    pending: list[Any] = [copy]
    while pending:
        container = pending.pop()
        for key in container if isinstance(container, dict) else range(len(container)):
            value = container[key]
            if isinstance(value, str):
                container[key] = encodable(value)
            elif isinstance(value, dict):
                container[key] = {encodable(str(name)): one for name, one in value.items()}
                pending.append(container[key])
            elif isinstance(value, list):
                container[key] = list(value)
                pending.append(container[key])
    return copy


def _with_text(blocks: Sequence[Block], text: str, takes_empty_text: bool) -> list[Part]:
    """Share the text out among the text blocks, and make a part for each call to come."""
    if sum(block.length for block in blocks) != len(text):
        blocks = _with_one_text(blocks, len(text))
    parts: list[Part] = []
    start = 0
    for kind, fields, length, calls in blocks:
        share, start = text[start : start + length], start + length
        if kind == "call":
            parts += [Part(kind, fields if n == 0 else {}) for n in range(calls)]
        elif kind == "other" or share.strip() or (fields and (share or takes_empty_text)):
            parts.append(Part(kind, fields, share))
        elif parts and parts[-1].kind == "text":  # APIs refuse a block of only whitespace
            parts[-1] = parts[-1]._replace(text=parts[-1].text + share)
    return parts


def _with_one_text(blocks: Sequence[Block], length: int) -> list[Block]:
    """Give all the text to one block, where the blocks do not show how to share it.

    Some APIs have no text blocks, and the turn may have cut a runaway or taken calls out.
    """
    first = next((n for n, block in enumerate(blocks) if block.kind != "other"), len(blocks))
    emptied = [block._replace(length=0) for block in blocks]
    if first < len(blocks) and blocks[first].kind == "text":
        emptied[first] = emptied[first]._replace(length=length)
    else:
        emptied.insert(first, Block("text", {}, length))
    return emptied


def _with_calls(parts: Sequence[Part], calls: Sequence[SentCall]) -> list[Part]:
    """Put each call in its block. Calls that the model wrote as text have none, and go last."""
    waiting = iter(calls)
    placed = [
        part._replace(call=next(waiting, None)) if part.kind == "call" else part for part in parts
    ]
    placed += [Part("call", {}, call=call._replace(is_written=True)) for call in waiting]
    return [part for part in placed if part.kind != "call" or part.call is not None]


def text_block(text: str) -> dict[str, Any]:
    """Text as a block of content, in the shape that most APIs share."""
    return {"type": "text", "text": text}


def without_last(blocks: list[Any], is_thought: Callable[[Any], bool]) -> list[Any]:
    """The blocks without those at their end that are reasoning. APIs refuse what led to nothing."""
    while blocks and is_thought(blocks[-1]):
        blocks.pop()
    return blocks


def with_parsed_input(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a server's own tool call, whose input was streamed as JSON text."""
    if "partial_json" not in fields:
        return fields
    others = {key: value for key, value in fields.items() if key != "partial_json"}
    try:
        return others | {"input": json.loads(fields["partial_json"])}
    except (TypeError, ValueError, RecursionError):
        return {"input": {}} | others
