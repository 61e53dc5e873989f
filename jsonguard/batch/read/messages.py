"""Tells a provider's response, or the part of one that a log kept, from an answer.

Each part, and each tool's own form of a message, is turned back into a response that a guard reads.
"""

import re
from typing import Any, NamedTuple

from ...ending import Ending
from ...providers.base import as_text, get, list_at
from ...providers.deltas import DONE_WITHOUT_REASON, Call, Finish, Refusal
from ...providers.endings import end_of
from ...providers.registry import ErrorBody, provider_of
from ...result import ProblemKind
from .failures import NoAnswerError, WrongFieldError, failed_request
from .fields import usual_reasons

# Whatever this module recognises has one of these keys, so most answers need no closer look.
RESPONSE_KEYS = frozenset(
    """object choices candidates promptFeedback prompt_feedback output outputs results outputText
    steps message done role type error response_metadata kwargs stop_reason stopReason
    finish_reason finishReason generated_text tokenUsage""".split()
)

LOOKS_LIKE_JSON = re.compile(
    r"\s*```(?:json)?\s*[\[{]"  # a container in a fence
    r"""|\s*(?:\[\s*)?\{\s*["']"""  # an object, or a list of them
    r'|\s*\[\s*"'  # a list of strings
)

PROMPT_ROLES = ("user", "system", "developer", "tool")
_CHOICE_LISTS = ("choices", "candidates", "outputs", "generations", "results")
_MODEL_ROLES = ("assistant", "model")
_ANTHROPIC_BLOCKS = ("text", "tool_use", "thinking", "redacted_thinking")
_RESPONSES_ITEMS = ("message", "reasoning", "function_call")
# Where servers and libraries that give no message put the text, beside its finish reason.
_TEXT_KEYS = "text content generated_text output_text generation completion output response".split()


class RebuiltResponse(NamedTuple):
    """A response made from a part of one."""

    response: dict[str, Any]
    known_by: tuple[str | int, ...]  # the path of the string that shows what the part is


def is_response(value: Any) -> bool:
    """Whether this is a provider's response, and not an answer that has keys like `choices`."""
    provider = provider_of(value)
    if provider is None or not isinstance(value, dict):
        return provider is not None
    if value.keys() & {"object", "response_metadata", "lc"}:  # the last two are LangChain's
        return True
    if provider is ErrorBody:
        # An answer may have the type "error" too, as a finding of a review does.
        is_typed = get(value.get("error"), "type", "status", "code") is not None
        return is_typed or (value.get("type") == "error" and isinstance(value.get("error"), dict))
    choices = list_at(value, "choices", "candidates")
    if "model" in value or any(_is_message(get(each, "message", "content")) for each in choices):
        return True
    # A model's own object may say `"done": true`, but it gives no provider's reason.
    reader = provider(choice=0, max_chars=0, tools=())
    deltas = (delta for delta in reader.read(value) if delta is not DONE_WITHOUT_REASON)
    return any(isinstance(delta, (Finish, Call, Refusal)) for delta in deltas)


def is_unanswered(items: list[Any]) -> bool:
    """Whether this is a conversation that ends in a message to the model."""
    has_roles = bool(items) and all(isinstance(item, dict) and "role" in item for item in items)
    return has_roles and _is_message(items[-1], PROMPT_ROLES)


def each_choice(response: Any) -> list[Any]:
    """A response for each of this one's choices. The usage is for all, so only the first has it."""
    key = next((key for key in _CHOICE_LISTS if get(response, key)), "choices")
    choices = list_at(response, key)
    if len(choices) < 2:
        return [response]
    if hasattr(response, "model_dump"):
        return each_choice(response.model_dump(mode="json", exclude_none=True))
    if not isinstance(response, dict) or not all(isinstance(each, dict) for each in choices):
        return [response]
    if key not in ("choices", "candidates") and not all(map(usual_reasons, choices)):
        return [response]  # they are the parts of one output
    unbilled = {name: part for name, part in response.items() if not name.startswith("usage")}
    return [
        {**(unbilled if number else response), key: [{**choice, "index": 0}]}
        for number, choice in enumerate(choices)
    ]


def in_chat_form(response: Any) -> Any:
    """A response as it is, unless it is Inspect's, which only resembles Chat Completions."""
    if not isinstance(response, dict) or "object" in response:
        return response
    choices = list_at(response, "choices")
    if not choices or not all(_is_choice(choice) and "stop_reason" in choice for choice in choices):
        return response
    return {**response, "choices": _chat_choices(choices), "usage": None}


def rebuild_response(part: Any) -> RebuiltResponse | None:
    """The response for a message, a choice, or a list of blocks, choices or messages; or None."""
    items = part if isinstance(part, list) else [part]
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    place: tuple[int, ...] = (0,) if isinstance(part, list) else ()
    if all(map(_is_choice, items)):
        return RebuiltResponse({"choices": _chat_choices(items)}, (*place, "message", "role"))
    if all(_is_message(item.get("content")) for item in items):
        candidates = [{"index": n, **candidate} for n, candidate in enumerate(items)]
        return RebuiltResponse({"candidates": candidates}, (*place, "content", "role"))
    if all(_is_output_item(item) for item in items):
        status = "max_output_tokens" if items[-1].get("status") == "incomplete" else None
        response = {"object": "response", "output": items, "status": status}
        return RebuiltResponse(response, (*place, "type"))
    if all(_is_message(item) and _has_typed_parts(item) for item in items):
        # OpenTelemetry records a message for each choice.
        choices = _chat_choices([{**item, "message": item} for item in items])
        return RebuiltResponse({"choices": choices}, (*place, "role"))
    if _is_message(items[-1]) and all("role" in item for item in items):
        return RebuiltResponse(_around_message(items[-1]), (*place, "role"))
    if all(map(_is_call, items)):
        return RebuiltResponse(_around_message({"tool_calls": items}), (*place, "type"))
    if all(map(_is_block, items)):
        return RebuiltResponse(_around_message({"content": items}), (*place, "type"))
    return None


def completion_key(record: dict[Any, Any]) -> str | None:
    """Where the text is in a bare completion, as of vLLM, TGI or Bedrock; None for anything else.

    A model's own object may have `text` or `output` too, so the sign is a provider's finish reason.
    """
    keys = [key for key in _TEXT_KEYS if isinstance(record.get(key), str)]
    if len(keys) != 1:
        return None
    if keys == ["generated_text"] and record.keys() <= {"generated_text", "details"}:
        return keys[0]
    # No provider says `end_reason`, though a log may, and so may a model.
    if reasons := usual_reasons({key: record[key] for key in record if key != "end_reason"}):
        return keys[0] if end_of(reasons[0]).ending is not Ending.UNKNOWN else None
    return keys[0] if record.get("finish_reason", "") is None else None


def promptfoo_output(response: dict[Any, Any]) -> Any:
    """What promptfoo's record of a response holds: text, parsed JSON, or a message."""
    output = response.get("output")
    if output is None and response.get("error"):
        raise failed_request(response["error"])
    if output is None:
        raise WrongFieldError("The row's response has no output")
    if response.get("isRefusal"):
        return {"role": "assistant", "content": None, "refusal": as_text(output)}
    if isinstance(output, dict) and output.keys() == {"name", "arguments"}:
        is_call = isinstance(output["arguments"], str)
        return (
            {"role": "assistant", "content": None, "function_call": output} if is_call else output
        )
    return output


def _chat_choices(choices: Any) -> list[dict[str, Any]]:
    return [
        {
            **choice,
            "index": number,
            "message": _chat_message(choice["message"]),
            "finish_reason": next(iter(usual_reasons(choice)), None),
        }
        for number, choice in enumerate(choices)
    ]


def _chat_message(message: dict[str, Any]) -> dict[str, Any]:
    """A message of OpenTelemetry, of Inspect or of LangChain's callbacks, as Chat has it."""
    if _has_typed_parts(message):
        parts = message["parts"]
        texts = [get(part, "content", "text") or "" for part in parts if part["type"] == "text"]
        calls = [part for part in parts if part["type"] == "tool_call"]
        message = {"content": "".join(map(as_text, texts)), "tool_calls": calls}
    chat = {**message, "role": "assistant"}
    chat["tool_calls"] = [*list_at(chat, "tool_calls"), *list_at(chat, "invalid_tool_calls")]
    # LangChain's own calls hide a cut, so the provider's are taken where it has kept them.
    if isinstance(extras := message.get("additional_kwargs"), dict):
        chat |= {key: part for key, part in extras.items() if part}
    for block in list_at(message, "content"):
        if get(block, "refusal") is True:
            chat["refusal"] = get(block, "text") or "Refused."
    return {**chat, "tool_calls": [_chat_call(call) for call in list_at(chat, "tool_calls")]}


def _chat_call(call: Any) -> Any:
    if error := get(call, "parse_error"):  # Inspect keeps `{}` in place of what the model wrote
        message = "The log says that a tool call's arguments could not be read"
        raise NoAnswerError(ProblemKind.SYNTAX, message, str(error), may_pass=True)
    name = get(call, "function", "name")
    if not isinstance(name, str):
        return call
    arguments = get(call, "arguments", "args")
    function = {"name": name, "arguments": "" if arguments is None else as_text(arguments)}
    return {"id": get(call, "id"), "type": "function", "function": function}


def _around_message(message: dict[str, Any]) -> dict[str, Any]:
    if "parts" in message and not _has_typed_parts(message):
        return {"candidates": [{"content": message}]}
    blocks = list_at(message, "content")
    if any(get(block, "type") == "tool_use" for block in blocks):
        return {"type": "message", "content": blocks}
    if blocks and not any(isinstance(block, str) or get(block, "type") for block in blocks):
        return {"output": {"message": message}, "stopReason": ""}  # Bedrock's have no type
    return {"choices": _chat_choices([{**message, "message": message}])}


def _has_typed_parts(message: dict[str, Any]) -> bool:
    """OpenTelemetry's parts have a type, and Gemini's have none."""
    parts = list_at(message, "parts")
    return bool(parts) and all(isinstance(part, dict) and "type" in part for part in parts)


def _is_choice(value: Any) -> bool:
    return isinstance(value, dict) and _is_message(value.get("message"))


def _is_message(value: Any, roles: tuple[str, ...] = _MODEL_ROLES) -> bool:
    has_output = isinstance(value, dict) and value.keys() & {"content", "parts", "tool_calls"}
    return bool(has_output) and value.get("role") in roles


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
