"""LangChain's `AIMessage` and `AIMessageChunk`, over any model."""

from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import Provider, content_parts, get, list_at, reasoning, text_at
from .chat import CallKeys
from .deltas import Call, Delta, Finish, Refusal

_RAW_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


class LangChain(Provider):
    REASONS = {Ending.STOP: "tool_call", Ending.TOKEN_LIMIT: "context_exceeded"}

    def __init__(self, choice: int) -> None:
        super().__init__(choice)
        self._calls = CallKeys()

    @staticmethod
    def recognises(chunk: Any) -> bool:
        message = _unwrapped(chunk)
        has_metadata = get(message, "response_metadata") is not None
        return has_metadata or get(message, "type") in ("ai", "AIMessageChunk")

    def read(self, chunk: Any) -> Iterator[Delta]:
        message = _unwrapped(chunk)
        extras = get(message, "additional_kwargs")
        yield from reasoning(extras, "reasoning_content")
        yield from content_parts(get(message, "content"))
        if refusal := text_at(extras, "refusal"):
            yield Refusal(refusal)
        yield from self._tool_calls(message, extras)
        metadata = get(message, "response_metadata")
        reason = text_at(get(metadata, "incomplete_details"), "reason")
        reason = reason or text_at(metadata, *_RAW_REASONS, "normalized_finish_reason")
        if reason:
            yield Finish(reason)

    def _tool_calls(self, message: Any, extras: Any) -> Iterator[Delta]:
        # `tool_calls` closes cut JSON in silence, so any raw form of the arguments comes first.
        if pieces := list_at(message, "tool_call_chunks"):
            for position, piece in enumerate(pieces):
                yield self._calls.part(piece, position, text_at(piece, "name"), get(piece, "args"))
            return
        parsed = [*list_at(message, "tool_calls"), *list_at(message, "invalid_tool_calls")]
        for call in list_at(extras, "tool_calls") or parsed:
            function = get(call, "function") or call
            arguments = get(function, "arguments", "args")
            yield Call(object(), text_at(call, "id"), text_at(function, "name"), arguments)


def _unwrapped(chunk: Any) -> Any:
    """The message inside what `messages_to_dict` or `dumpd` made of it."""
    inner = get(chunk, "data", "kwargs") if isinstance(chunk, dict) else None
    return inner if isinstance(inner, dict) else chunk
