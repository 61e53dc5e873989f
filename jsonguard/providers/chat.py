"""OpenAI Chat Completions, and the many servers that imitate it."""

from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import (
    Provider,
    content_parts,
    get,
    index_at,
    list_at,
    provider_error,
    reasoning,
    text_at,
)
from .deltas import Call, Delta, Finish, Refusal


class Chat(Provider):
    REASONS = {
        Ending.STOP: "stop tool_calls function_call",
        Ending.TOKEN_LIMIT: "length model_length",
        Ending.CONTENT_FILTER: "content_filter",
        Ending.REPETITION: "repetition",
        Ending.ABORTED: "abort",
        Ending.PROVIDER_ERROR: "error insufficient_system_resource",
    }

    def __init__(self, choice: int) -> None:
        super().__init__(choice)
        self._calls = CallKeys()

    @staticmethod
    def recognises(chunk: Any) -> bool:
        chunk = get(chunk, "chunk", "data") or chunk
        is_labelled = text_at(chunk, "object").startswith("chat.completion")
        return is_labelled or isinstance(get(chunk, "choices"), list)

    def only_text(self, chunk: Any) -> object:
        try:
            (choice,) = chunk.choices
            delta = choice.delta
            if choice.finish_reason or delta.tool_calls or delta.refusal or delta.function_call:
                return None
            return (delta.content or None) if choice.index == self.choice else None
        except (AttributeError, TypeError, ValueError):
            return None  # not the openai SDK's usual chunk

    def read(self, chunk: Any) -> Iterator[Delta]:
        choices = get(chunk, "choices")
        if choices is None:
            # Mistral and the SDK's stream manager wrap it. The manager's other events repeat it.
            chunk = get(chunk, "chunk", "data") or chunk
            choices = get(chunk, "choices")
        ended = False
        for choice in choices if isinstance(choices, list) else ():
            if (get(choice, "index") or 0) != self.choice:
                continue
            yield from self._message(
                get(choice, "delta", "message") or {"content": get(choice, "text")}
            )
            if reason := text_at(choice, "finish_reason"):
                ended = True
                yield Finish(reason)
        # A missing attribute is slow on an SDK object, and its SDK raises for a top-level error.
        may_hold_error = ended or not choices or isinstance(chunk, dict)
        if may_hold_error and (error := get(chunk, "error") or get(get(chunk, "x_groq"), "error")):
            yield provider_error(error)

    def _message(self, message: Any) -> Iterator[Delta]:
        content = get(message, "content")
        if not content or isinstance(message, dict) or get(message, "role"):
            yield from reasoning(message, "reasoning_content", "reasoning")
        if type(content) is str:
            yield content
        elif content:
            yield from content_parts(content)
        if refusal := text_at(message, "refusal"):
            yield Refusal(refusal)
        for position, call in enumerate(list_at(message, "tool_calls")):
            if (function := get(call, "function")) is not None:  # a custom tool's input is not JSON
                name, arguments = text_at(function, "name"), get(function, "arguments")
                yield self._calls.part(call, position, name, arguments)
        if function := get(message, "function_call"):
            yield Call("legacy", None, text_at(function, "name"), get(function, "arguments"))


class CallKeys:
    """Tells parallel calls apart, also where servers omit the index or always send 0."""

    def __init__(self) -> None:
        self._count = 0
        self._by_index: dict[int | None, int] = {}
        self._by_id: dict[tuple[int | None, str], int] = {}

    def part(self, call: Any, position: int, name: str, arguments: Any) -> Call:
        index, call_id = index_at(call, "index"), text_at(call, "id")
        # Two named calls in one list are two calls, even under one id.
        is_further_call = position > 0 and name != "" and index is None
        key = self._by_id.get((index, call_id), self._by_index.get(index))
        has_new_id = call_id != "" and (index, call_id) not in self._by_id
        if (
            key is None
            or is_further_call
            or (name and (has_new_id or (index is None and not call_id)))
        ):
            key = self._count = self._count + 1
        self._by_index[index] = key
        if call_id:
            self._by_id[index, call_id] = key
        return Call(key, call_id, name, arguments)
