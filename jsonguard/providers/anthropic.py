"""Anthropic Messages."""

from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import Provider, get, index_at, list_at, provider_error, reasoning, text_at
from .deltas import Call, Delta, Finish, Refusal

_EVENTS = ("message", "content_block_")


class Anthropic(Provider):
    REASONS = {
        Ending.STOP: "end_turn stop_sequence tool_use",
        Ending.TOKEN_LIMIT: "max_tokens model_context_window_exceeded",
        Ending.REFUSAL: "refusal",
    }
    BAD_OUTPUT = "schema_enforcement_failed"

    def __init__(self, choice: int) -> None:
        super().__init__(choice)
        self._tool_blocks: set[int | None] = set()  # the caller's, as against the server's own

    @staticmethod
    def recognises(chunk: Any) -> bool:
        is_stored = get(chunk, "stop_reason") is not None and bool(list_at(chunk, "content"))
        return is_stored or text_at(chunk, "type").startswith(_EVENTS)

    def read(self, chunk: Any) -> Iterator[Delta]:
        # The stream manager's own events (`text`, `input_json`) only repeat these.
        kind = get(chunk, "type")
        if kind == "content_block_delta":
            delta, index = get(chunk, "delta"), index_at(chunk, "index")
            if get(delta, "type") == "text_delta":
                yield text_at(delta, "text")
            elif get(delta, "type") == "thinking_delta":
                yield from reasoning(delta, "thinking")
            elif index in self._tool_blocks:
                yield Call(index, arguments=text_at(delta, "partial_json"))
        elif kind == "content_block_start":
            yield from self._block(get(chunk, "content_block"), index_at(chunk, "index"), True)
        elif kind == "message_delta":
            yield from _stop(get(chunk, "delta"))
        elif kind == "error":
            yield provider_error(chunk)
        elif kind in ("message", None):
            for position, block in enumerate(list_at(chunk, "content")):
                yield from self._block(block, position, False)
            yield from _stop(chunk)

    def _block(self, block: Any, index: int | None, is_start: bool) -> Iterator[Delta]:
        kind = get(block, "type")
        if kind == "text":
            yield text_at(block, "text")
        elif kind == "thinking":
            yield from reasoning(block, "thinking")
        elif kind == "tool_use":
            self._tool_blocks.add(index)
            arguments = get(block, "input")
            if is_start and not arguments:
                arguments = None  # a dummy `{}`
            yield Call(index, text_at(block, "id"), text_at(block, "name"), arguments)


def _stop(message: Any) -> Iterator[Delta]:
    if reason := text_at(message, "stop_reason"):
        if reason == "refusal":
            yield Refusal(text_at(get(message, "stop_details"), "explanation"))
        yield Finish(reason)
