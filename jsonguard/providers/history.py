"""What a turn leaves for the bill and for the next request, and how messages are written."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

BlockKind: TypeAlias = Literal["text", "call", "other"]
Message: TypeAlias = dict[str, Any]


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


class SentCall(NamedTuple):
    """A tool call as the history will show it."""

    id: str | None
    name: str
    arguments: dict[str, Any]
    number: int

    @property
    def required_id(self) -> str:
        """The id for an API that demands one, even if its server gave none."""
        return self.id or f"call_{self.number}"

    @property
    def arguments_json(self) -> str:
        """The arguments for an API that takes them as text."""
        return json.dumps(self.arguments, ensure_ascii=False)


class Reply(NamedTuple):
    """The answer to one tool call."""

    call: SentCall
    output: Any  # JSON data
    is_error: bool = False
    call_fields: dict[str, Any] | None = None  # what else the provider said of the call

    @property
    def text(self) -> str:
        """The output for an API that takes it as text."""
        output = self.output
        return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)


class Part(NamedTuple):
    """A block, together with its share of the turn's text or with its call."""

    kind: BlockKind
    fields: dict[str, Any]
    text: str = ""
    call: SentCall | None = None


class Writer:
    """Writes messages for a request. This one writes Chat's shape, and other APIs override it."""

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
        return self.turn([Part("text", {}, text)])[0]

    def user(self, text: str) -> Message:
        """A message in which the user says this text."""
        return {"role": "user", "content": text}


class Record(NamedTuple):
    """All that is known of a turn beside its verdict."""

    writer: Writer
    blocks: tuple[Block, ...] = ()
    usage: Usage | None = None
    model: str | None = None
    reasoning: str | None = None
    text: str | None = None  # what the model said beside its calls, if `Result.text` is not that

    def messages(self, text: str, calls: Sequence[SentCall]) -> list[Message]:
        """The turn in its API's shape. APIs refuse an empty message, so an empty turn has none."""
        parts = _with_calls(_with_text(self.blocks, text), calls)
        return self.writer.turn(parts) if parts else []

    def without_side_text(self) -> "Record":
        """The record without its reasoning or refusal, for a turn that ran away in one of them."""
        return self._replace(blocks=tuple(block for block in self.blocks if block.kind != "other"))

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        """The answers to all of the turn's calls, in its API's shape."""
        fields = dict(enumerate(block.fields for block in self.blocks if block.kind == "call"))
        replies = [reply._replace(call_fields=fields.get(reply.call.number)) for reply in replies]
        return self.writer.replies(replies) if replies else []


PLAIN_RECORD = Record(Writer())  # of a turn that came as plain text


def _with_text(blocks: Sequence[Block], text: str) -> list[Part]:
    """Share the text out among the text blocks."""
    if sum(block.length for block in blocks) != len(text):
        blocks = _with_one_text(blocks, len(text))
    parts: list[Part] = []
    start = 0
    for kind, fields, length in blocks:
        share, start = text[start : start + length], start + length
        if kind != "text" or fields or share.strip():
            parts.append(Part(kind, fields, share))
        elif parts and parts[-1].kind == "text":  # APIs refuse a block of only whitespace
            parts[-1] = parts[-1]._replace(text=parts[-1].text + share)
    return parts


def _with_one_text(blocks: Sequence[Block], length: int) -> list[Block]:
    """Give all the text to one block, where the blocks do not show how to share it.

    Some APIs have no text blocks, and the turn may have cut a runaway or taken calls out.
    """
    first = next((n for n, block in enumerate(blocks) if block.kind != "other"), len(blocks))
    fields = blocks[first].fields if first < len(blocks) and blocks[first].kind == "text" else {}
    rest = [block for block in blocks[first:] if block.kind != "text"]
    return [*blocks[:first], Block("text", fields if length else {}, length), *rest]


def _with_calls(parts: Sequence[Part], calls: Sequence[SentCall]) -> list[Part]:
    """Put each call in its block. Calls that the model wrote as text have none, and go last."""
    waiting = iter(calls)
    placed = [
        part._replace(call=next(waiting, None)) if part.kind == "call" else part for part in parts
    ]
    placed += [Part("call", {}, call=call) for call in waiting]
    return [part for part in placed if part.kind != "call" or part.call is not None]


def with_parsed_input(fields: dict[str, Any], raw_name: str, name: str) -> dict[str, Any]:
    """The fields of a server's own tool call, whose input was streamed as JSON text."""
    others = {key: value for key, value in fields.items() if key != raw_name}
    try:
        return {**others, name: json.loads(fields[raw_name])}
    except (KeyError, TypeError, ValueError, RecursionError):
        return {name: {}, **others} if raw_name in fields else others
