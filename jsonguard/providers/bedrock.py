"""Amazon Bedrock Converse."""

from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import Provider, finish, get, index_at, list_at, provider_error, text_at
from .deltas import Call, Delta, Reasoning

_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "stopReason")
_ERRORS = tuple(
    f"{name}Exception"
    for name in [
        "internalServer",
        "modelStreamError",
        "validation",
        "throttling",
        "serviceUnavailable",
    ]
)


class Bedrock(Provider):
    REASONS = {
        Ending.STOP: "end_turn stop_sequence tool_use",
        Ending.TOKEN_LIMIT: "max_tokens model_context_window_exceeded",
        Ending.CONTENT_FILTER: "guardrail_intervened content_filtered",
    }
    BAD_OUTPUT = "malformed_model_output malformed_tool_use"

    @staticmethod
    def recognises(chunk: Any) -> bool:
        return get(chunk, *_EVENTS, *_ERRORS) is not None

    def read(self, chunk: Any) -> Iterator[Delta]:
        if event := get(chunk, "contentBlockDelta", "contentBlockStart"):
            yield _block(get(event, "delta", "start"), index_at(event, "contentBlockIndex"))
        elif error := get(chunk, *_ERRORS):
            yield provider_error(error)
        else:
            message = get(get(chunk, "output"), "message")
            for index, block in enumerate(list_at(message, "content")):
                yield _block(block, index)
            yield from finish(get(chunk, "messageStop") or chunk, "stopReason")


def _block(block: Any, index: int | None) -> Delta:
    if thought := get(block, "reasoningContent"):
        return Reasoning(text_at(get(thought, "reasoningText") or thought, "text"))
    use = get(block, "toolUse")
    if use is None:
        return text_at(block, "text")
    return Call(index, text_at(use, "toolUseId"), text_at(use, "name"), get(use, "input"))
