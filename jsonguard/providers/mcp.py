"""MCP's sampling, in which a server has its client's model answer."""

from collections.abc import Iterator, Sequence
from typing import Any

from .base import Provider, finish_at, get, list_at, text_at
from .deltas import Call, Delta
from .history import Message, Part, Reply, Writer, text_block

_REASONS = ("endTurn", "stopSequence", "maxTokens", "toolUse")


class SamplingWriter(Writer):
    """Like Anthropic's messages, with keys in camel case."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        return [{"role": "assistant", "content": [_written(part) for part in parts]}]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [{"role": "user", "content": [_result(reply) for reply in replies]}]

    def user_message(self, text: str) -> Message:
        return {"role": "user", "content": text_block(text)}


def _written(part: Part) -> dict[str, Any]:
    if call := part.call:
        use = {"type": "tool_use", "id": call.required_id, "name": call.name}
        return part.fields | use | {"input": call.arguments}
    return text_block(part.text) if part.kind == "text" else part.fields


def _result(reply: Reply) -> dict[str, Any]:
    content = reply.blocks(
        text_block,
        lambda image: {"type": "image", "data": image.base64, "mimeType": image.mime_type},
    )
    result = {"type": "tool_result", "toolUseId": reply.call.required_id, "isError": reply.is_error}
    return result | {"content": content or [text_block(reply.text)]}


class Sampling(Provider):
    """Reads a result, whose content is one block or a list of them. It is never streamed."""

    WRITER = SamplingWriter()

    @staticmethod
    def recognises(chunk: Any) -> bool:
        if get(chunk, "role") != "assistant" or get(chunk, "type") or get(chunk, "model") is None:
            return False
        # Bedrock has `stopReason` but no role, and Anthropic has other words under `stop_reason`.
        has_reason = get(chunk, "stopReason") or get(chunk, "stop_reason") in _REASONS
        is_sdk_object = type(chunk).__name__.startswith("CreateMessageResult")
        return bool(has_reason or is_sdk_object or get(get(chunk, "content"), "type"))

    def read(self, chunk: Any) -> Iterator[Delta]:
        self.note(text_at(chunk, "model"), None)
        for block in list_at(chunk, "content") or [get(chunk, "content")]:
            kind = get(block, "type")
            if kind == "text":
                yield self.blocks.open(None, "text").count(text_at(block, "text"))
            elif kind == "tool_use":
                key = self.blocks.open(None, "call", {"_meta": get(block, "_meta", "meta")})
                yield Call(key, text_at(block, "id"), text_at(block, "name"), get(block, "input"))
            elif kind:
                self.blocks.open(None, "other", block)
                yield self.other_output()
        yield from finish_at(chunk, "stopReason", "stop_reason")
