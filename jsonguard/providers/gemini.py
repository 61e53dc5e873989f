"""Google Gemini: camelCase on the wire, snake_case in the SDK."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import Provider, finish, get, list_at, provider_error, reasoning, text_at
from .deltas import Call, Delta, Finish, ProviderError

_FEEDBACK = ("prompt_feedback", "promptFeedback")
_PATH_STEP = re.compile(r"\.([^.\[]+)|\[(\d{1,9})\]|\[['\"](.*?)['\"]\]")


class Gemini(Provider):
    REASONS = {
        Ending.STOP: "STOP",
        Ending.TOKEN_LIMIT: "MAX_TOKENS CONTINUATION",
        Ending.CONTENT_FILTER: (
            "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY "
            "IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION ESCALATION MODEL_ARMOR"
        ),
    }
    BAD_OUTPUT = (
        "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS "
        "MISSING_THOUGHT_SIGNATURE PUP_LIMITED_DISABLED"
    )

    def __init__(self, choice: int) -> None:
        super().__init__(choice)
        self._calls = 0
        self._streamed: dict[str, Any] | None = None  # arguments that Vertex sends by path

    @staticmethod
    def recognises(chunk: Any) -> bool:
        has_candidates = isinstance(get(chunk, "candidates"), list)
        is_sdk_object = hasattr(chunk, "prompt_feedback")
        return has_candidates or is_sdk_object or bool(get(chunk, *_FEEDBACK, "usageMetadata"))

    def read(self, chunk: Any) -> Iterator[Delta]:
        for candidate in list_at(chunk, "candidates"):
            if (get(candidate, "index") or 0) == self.choice:
                for part in list_at(get(candidate, "content"), "parts"):
                    if (call := get(part, "function_call", "functionCall")) is not None:
                        yield from self._call(call)
                    elif get(part, "thought"):
                        yield from reasoning(part, "text")
                    else:
                        yield text_at(part, "text")
                yield from finish(candidate, "finish_reason", "finishReason")
        if reason := text_at(get(chunk, *_FEEDBACK), "block_reason", "blockReason"):
            yield Finish(reason, Ending.CONTENT_FILTER)
        if error := get(chunk, "error"):
            yield provider_error(error)

    def _call(self, call: Any) -> Iterator[Delta]:
        pieces = list_at(call, "partial_args", "partialArgs")
        goes_on = get(call, "will_continue", "willContinue")
        if self._streamed is None:
            self._calls += 1
            is_streamed = bool(pieces or goes_on)
            # The open brace keeps a call that never finishes from passing as one with no arguments.
            arguments = "{" if is_streamed else get(call, "args")
            yield Call(self._calls, text_at(call, "id"), text_at(call, "name"), arguments)
            if not is_streamed:
                return
            self._streamed = {}
        try:
            for piece in pieces:
                _place(self._streamed, piece)
        except (LookupError, TypeError, AttributeError):
            yield ProviderError("the paths of a streamed function call contradict each other", True)
        if not goes_on:
            yield Call(self._calls, arguments=json.dumps(self._streamed)[1:])
            self._streamed = None


def _place(arguments: dict[str, Any], piece: Any) -> None:
    found = _PATH_STEP.findall(text_at(piece, "json_path", "jsonPath"))[:200]
    steps = [int(index) if index else name or quoted for name, index, quoted in found]
    container: Any = arguments
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        blank: Any = None if following is None else [] if isinstance(following, int) else {}
        if isinstance(container, dict):
            container.setdefault(step, blank)
        elif step == len(container):
            container.append(blank)
        if following is not None:
            container = container[step]
    text = get(piece, "string_value", "stringValue")
    other = get(piece, "number_value", "numberValue", "bool_value", "boolValue")
    container[steps[-1]] = other if text is None else (container[steps[-1]] or "") + text
