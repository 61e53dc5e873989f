"""Cohere Chat, version 2."""

from collections.abc import Iterator, Sequence
from typing import Any

from .base import Provider, finish_at, get, index_at, list_at, provider_error, text_at
from .deltas import Call, Delta
from .history import Message, Part, Writer

_EVENTS = (
    "message-start",
    "message-end",
    "content-start",
    "content-delta",
    "tool-call-",
    "tool-plan-",
)


class CohereWriter(Writer):
    """Like Chat, but reasoning is a content block, and a plan may come before the calls."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        fields = {name: value for part in parts for name, value in part.fields.items()}
        text = "".join(part.text for part in parts)
        said = {"thinking": fields.pop("thinking", ""), "text": text}
        message: Message = {"role": "assistant", **fields}
        if content := [{"type": kind, kind: words} for kind, words in said.items() if words]:
            message["content"] = content
        if calls := [self.tool_call(part.call, {}) for part in parts if part.call]:
            message["tool_calls"] = calls
        return [message]


class Cohere(Provider):
    """Reads `message`. In an event, it holds one block or call where a stored one has a list."""

    WRITER = CohereWriter()

    @staticmethod
    def recognises(chunk: Any) -> bool:
        if text_at(chunk, "type").startswith(_EVENTS):
            return get(chunk, "delta") is not None
        is_assistants = get(get(chunk, "message"), "role") == "assistant"
        return is_assistants and text_at(chunk, "finish_reason").isupper()

    def read(self, chunk: Any) -> Iterator[Delta]:
        body = get(chunk, "delta") or chunk
        message = get(body, "message")
        if plan := text_at(message, "tool_plan"):
            yield self.kept_reasoning("tool_plan", plan)
        for block in _one_or_many(message, "content"):
            if thinking := text_at(block, "thinking"):
                yield self.kept_reasoning("thinking", thinking)
            yield block if isinstance(block, str) else text_at(block, "text")
        for call in _one_or_many(message, "tool_calls"):
            function, index = get(call, "function"), index_at(chunk, "index")
            name = text_at(function, "name")
            key = self.blocks.open(index, "call") if name else self.blocks.ensure(index, "call")
            yield Call(key, text_at(call, "id"), name, get(function, "arguments"))
        if message is None or body is chunk:
            self.note("", get(body, "usage"))
            yield from finish_at(body, "finish_reason")
            if error := get(body, "error"):
                yield provider_error(error)

    def token_counts(self, raw: dict[str, Any]) -> Any:
        return get(raw, "tokens", "billed_units")


def _one_or_many(message: Any, name: str) -> Sequence[Any]:
    value = get(message, name)
    return list_at(message, name) or ([value] if value else [])
