"""Tells a stored response, or the part of one that a log kept, from an answer."""

import re
from typing import Any, NamedTuple

from .base import get, list_at
from .deltas import Call, Finish, Refusal
from .registry import ErrorBody, provider_of

# Whatever this module recognises has one of these keys, so most answers need no closer look.
RESPONSE_KEYS = frozenset(
    """object choices candidates promptFeedback prompt_feedback output outputs results outputText
    steps message done role type error response_metadata kwargs stop_reason stopReason
    finish_reason finishReason""".split()
)

LOOKS_LIKE_JSON = re.compile(r"""\s*(?:```(?:json)?\s*[\[{]|(?:\[\s*)?\{\s*["']|\[\s*")""")

_MODEL_ROLES = ("assistant", "model")
_ANTHROPIC_BLOCKS = ("text", "tool_use", "thinking", "redacted_thinking")
_RESPONSES_ITEMS = ("message", "reasoning", "function_call")


class Rebuilt(NamedTuple):
    """A response made from a part of one."""

    response: dict[str, Any]
    known_by: tuple[str | int, ...]  # the path of the string that shows what the part is


def is_response(value: Any) -> bool:
    """Whether this is a provider's response, and not an answer that has keys like `choices`."""
    provider = provider_of(value)
    if provider is None or not isinstance(value, dict):
        return provider is not None
    if "object" in value or "response_metadata" in value:
        return True
    if provider is ErrorBody:
        # An answer may have the type "error" too, as a finding of a review does.
        is_typed = get(value.get("error"), "type", "status", "code") is not None
        return is_typed or (value.get("type") == "error" and isinstance(value.get("error"), dict))
    if any(_is_message(get(choice, "message")) for choice in list_at(value, "choices")):
        return True
    return any(
        isinstance(delta, (Finish, Call, Refusal))
        or (isinstance(delta, str) and LOOKS_LIKE_JSON.match(delta))
        for delta in provider(0).read(value)
    )


def rebuild_response(part: Any) -> Rebuilt | None:
    """The response for a message, a choice, or a list of blocks, choices or messages; or None."""
    items = part if isinstance(part, list) else [part]
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    place: tuple[int, ...] = (0,) if isinstance(part, list) else ()
    if all(_is_message(item.get("message")) for item in items):
        choices = [{"index": n, **choice} for n, choice in enumerate(items)]
        return Rebuilt({"choices": choices}, (*place, "message", "role"))
    if all(_is_message(item.get("content")) for item in items):
        candidates = [{"index": n, **candidate} for n, candidate in enumerate(items)]
        return Rebuilt({"candidates": candidates}, (*place, "content", "role"))
    if all(_is_output_item(item) for item in items):
        status = "max_output_tokens" if items[-1].get("status") == "incomplete" else None
        return Rebuilt({"object": "response", "output": items, "status": status}, (*place, "type"))
    if _is_message(items[-1]) and all("role" in item for item in items):
        return Rebuilt(_around_message(items[-1]), (*place, "role"))
    if all(map(_is_call, items)):
        return Rebuilt(_around_message({"tool_calls": items}), (*place, "type"))
    if all(map(_is_block, items)):
        return Rebuilt(_around_message({"content": items}), (*place, "type"))
    return None


def _around_message(message: dict[str, Any]) -> dict[str, Any]:
    if "parts" in message:
        return {"candidates": [{"content": message}]}
    blocks = list_at(message, "content")
    if any(get(block, "type") == "tool_use" for block in blocks):
        return {"type": "message", "content": blocks}
    if blocks and not any(isinstance(block, str) or get(block, "type") for block in blocks):
        return {"output": {"message": message}, "stopReason": ""}  # Bedrock's have no type
    return {"choices": [{"message": message}]}


def _is_message(value: Any) -> bool:
    has_output = isinstance(value, dict) and value.keys() & {"content", "parts", "tool_calls"}
    return bool(has_output) and value.get("role") in _MODEL_ROLES


def _is_call(item: dict[str, Any]) -> bool:
    has_arguments = isinstance(get(item.get("function"), "arguments"), str)
    return has_arguments and item.get("type") == "function" and "id" in item


def _is_output_item(item: dict[str, Any]) -> bool:
    has_body = any(isinstance(item.get(key), list) for key in ("content", "summary"))
    return item.get("type") in _RESPONSES_ITEMS and (has_body or "call_id" in item)


def _is_block(item: dict[str, Any]) -> bool:
    kind = item.get("type")
    if kind in ("text", "output_text"):
        keys = {"type", "text", "citations", "annotations", "logprobs", "index", "id"}
        return "text" in item and all(key in keys or item[key] is None for key in item)
    return kind in _ANTHROPIC_BLOCKS and bool(item.keys() & {"input", "thinking", "data"})
