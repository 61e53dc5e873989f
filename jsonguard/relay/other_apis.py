"""Replies of the APIs that are checked but not rewritten, and the table of all the writers."""

from collections.abc import Iterator
from typing import ClassVar

from .anthropic import AnthropicReplyWriter
from .base import ReplyWriter, Script, arguments_object
from .chat import ChatReplyWriter
from .frames import Json
from .ollama import OllamaReplyWriter
from .responses import ResponsesReplyWriter


class GeminiReplyWriter(ReplyWriter):
    REASONS: ClassVar = {"stop": "STOP", "token_limit": "MAX_TOKENS", "content_filter": "SAFETY"}
    TOOL_REASON = "STOP"

    def events(self, script: Script) -> Iterator[Json]:
        return map(self.stored, script.in_small_turns())

    def stored(self, script: Script) -> Json:
        parts: list[Json] = [{"text": script.text}]
        if script.reasoning:
            parts.insert(0, {"text": script.reasoning, "thought": True})
        parts += [
            {"functionCall": {"name": call.name, "args": arguments_object(call)}}
            for call in script.calls
        ]
        candidate: Json = {"content": {"role": "model", "parts": parts}}
        if script.reason:
            candidate["finishReason"] = script.reason
        return {"candidates": [candidate]}

    def error(self, message: str, kind: str | None = None) -> Json:
        code, status = (503, "UNAVAILABLE") if kind is None else (400, "FAILED_PRECONDITION")
        return {"error": {"code": code, "message": message, "status": status}}


class BedrockReplyWriter(ReplyWriter):
    REASONS: ClassVar = {
        "stop": "end_turn",
        "token_limit": "max_tokens",
        "content_filter": "guardrail_intervened",
    }
    TOOL_REASON = "tool_use"

    def events(self, script: Script) -> Iterator[Json]:
        yield {"messageStart": {"role": "assistant"}}
        for piece in script.pieces(script.reasoning):
            yield self._delta(0, {"reasoningContent": {"text": piece}})
        for piece in script.pieces(script.text):
            yield self._delta(1, {"text": piece})
        for index, call in enumerate(script.calls, 2):
            start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
            yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
            for piece in script.pieces(call.arguments):
                yield self._delta(index, {"toolUse": {"input": piece}})
        if script.reason:
            yield {"messageStop": {"stopReason": script.reason}}

    def stored(self, script: Script) -> Json:
        reasoning = {"reasoningContent": {"reasoningText": {"text": script.reasoning}}}
        content: list[Json] = [reasoning] if script.reasoning else []
        content.append({"text": script.text})
        content += [
            {"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments_object(call)}}
            for call in script.calls
        ]
        message = {"role": "assistant", "content": content}
        return {"output": {"message": message}, "stopReason": script.reason}

    def error(self, message: str, kind: str | None = None) -> Json:
        return {"modelStreamErrorException": {"message": message}}

    def _delta(self, index: int, delta: Json) -> Json:
        return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


WRITERS: dict[str, ReplyWriter] = {
    "chat": ChatReplyWriter(),
    "responses": ResponsesReplyWriter(),
    "anthropic": AnthropicReplyWriter(),
    "gemini": GeminiReplyWriter(),
    "bedrock": BedrockReplyWriter(),
    "ollama": OllamaReplyWriter(),
}
