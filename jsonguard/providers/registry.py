"""Which API a chunk or a response comes from, or that it is an error in place of one."""

from collections.abc import Iterator
from typing import Any

from .anthropic import Anthropic
from .base import Provider, get, list_at, provider_error, text_at
from .bedrock import Bedrock, BedrockInvoke, is_envelope
from .chat import Chat
from .cohere import Cohere
from .deltas import Delta
from .gemini import Gemini
from .gemini_interactions import GeminiInteractions
from .langchain import LangChain
from .mcp import Sampling
from .ollama import Ollama
from .responses import Responses

_MESSAGE_KEYS = ("error", "errors", "message", "Message", "detail")
_OTHER_KEYS = (
    "id request_id requestId trace_id object type __type error_type code error_code status "
    "status_code statusCode reason title param details metadata result success messages"
)
_CHAT_OUTPUT = ("content", "tool_calls", "function_call", "refusal")
_CHAT_CONTENT = {"text", "thinking", "refusal"}
_KEYS = frozenset((*_MESSAGE_KEYS, *_OTHER_KEYS.split()))


class ErrorBody(Provider):
    """Reads any vendor's error."""

    WRITER = Chat.WRITER

    @staticmethod
    def recognises(chunk: Any) -> bool:
        """Only what is plainly an error, since a stored row may well have a key like `message`."""
        if "error" in (get(chunk, "type"), get(chunk, "object"), get(chunk, "event_type")):
            return True
        if not isinstance(chunk, dict) or not chunk.get("error"):
            return False
        is_typed = get(chunk["error"], "type", "status") is not None
        return len(chunk) == 1 or (is_typed and chunk.keys() <= {"error", "id", "request_id"})

    def read(self, chunk: Any) -> Iterator[Delta]:
        yield provider_error(chunk)


def is_error_body(body: Any) -> bool:
    """Whether this is an error, given that a server sent it and that it is not an answer."""
    if not isinstance(body, dict):
        return False
    if text_at(body.get("error"), "message") or ErrorBody.recognises(body):
        return True
    return body.keys() <= _KEYS and any(body.get(key) for key in _MESSAGE_KEYS)


PROVIDERS: tuple[type[Provider], ...] = (
    Chat,
    Responses,
    Sampling,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
    LangChain,
    Cohere,
    GeminiInteractions,
    BedrockInvoke,
    ErrorBody,
)


def provider_of(chunk: Any) -> type[Provider] | None:
    """The API whose chunk or response this is, if any."""
    return next((provider for provider in PROVIDERS if provider.recognises(chunk)), None)


def response_around(part: Any) -> dict[str, Any] | None:
    """The response for one of Chat's choices, or for its message. None for anything else."""
    choice = part if get(part, "message") is not None else {"message": part}
    message = get(choice, "message")
    if get(message, "role") != "assistant" or "Delta" in type(message).__name__:
        return None
    content = get(message, "content")
    if content is None:
        is_chats = not isinstance(message, dict) or not message.keys().isdisjoint(_CHAT_OUTPUT)
    else:  # other APIs' messages have their calls among the content
        kinds = {text_at(one, "type") for one in list_at(message, "content")}
        is_chats = isinstance(content, str) or (bool(kinds) and kinds <= _CHAT_CONTENT)
    if is_chats and type(message).__module__.startswith("ollama"):
        return {"message": message, "done": True}
    reason = get(choice, "finish_reason")
    return {"choices": [{"message": message, "finish_reason": reason}]} if is_chats else None


def is_whole_response(source: Any) -> bool:
    """Whether this is a response, a part of one or an error, and nothing that yields chunks."""
    if provider_of(source) is not None or response_around(source) is not None:
        return True
    return is_envelope(source) or is_error_body(source)


def stream_in(source: dict[str, Any]) -> Any:
    """The stream itself. Bedrock's streaming calls return it inside a dict."""
    is_from_boto3 = "ResponseMetadata" in source or "contentType" in source
    if is_from_boto3 and "body" in source and not is_envelope(source):
        return source["body"]
    return source.get("stream", source)
