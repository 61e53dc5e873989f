"""Ollama's chat and generate endpoints."""

from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import Provider, finish, get, list_at, provider_error, reasoning, text_at
from .deltas import Call, Delta


class Ollama(Provider):
    REASONS = {Ending.STOP: "stop", Ending.TOKEN_LIMIT: "length"}

    @staticmethod
    def recognises(chunk: Any) -> bool:
        has_answer = get(chunk, "message", "response") is not None
        is_labelled = isinstance(get(chunk, "done"), bool) or hasattr(chunk, "done_reason")
        return has_answer and is_labelled

    def read(self, chunk: Any) -> Iterator[Delta]:
        message = get(chunk, "message")
        yield from reasoning(message or chunk, "thinking")
        yield text_at(message, "content") or text_at(chunk, "response")
        for call in list_at(message, "tool_calls"):
            function = get(call, "function")
            # Each call comes whole, so each gets a key of its own.
            yield Call(
                object(), text_at(call, "id"), text_at(function, "name"), get(function, "arguments")
            )
        yield from finish(chunk, "done_reason")
        if error := get(chunk, "error"):
            yield provider_error(error)
