"""What a request to any model API asks for, read from its JSON body."""

from typing import Any, NamedTuple

from .base import get, list_at, text_at

_CONVERSATION_KEYS = ("messages", "input", "contents", "prompt")
_JSON_FORMATS = ("json", "json_object", "json_schema")
_OPTIONAL_TOOL_CHOICES = ("", "auto", "none", "validated", "mode_unspecified")


class ModelRequest(NamedTuple):
    asks_for_json: bool
    schema: dict[str, Any] | None
    tools: list[Any]  # the definitions, in the API's own form
    requires_call: bool


def read_request(body: Any) -> ModelRequest | None:
    """None if the body is not a request for a model's reply."""
    if not isinstance(body, dict) or get(body, *_CONVERSATION_KEYS) is None:
        return None
    gemini = get(body, "generationConfig", "generation_config")
    formats = [
        get(body, "response_format", "output_format"),  # Chat and Cohere; Anthropic's beta
        get(get(body, "text", "output_config"), "format"),  # Responses; Anthropic
    ]
    wrappers = [get(one, "json_schema") or one for one in formats]
    schemas = [
        *(get(wrapper, "schema") for wrapper in wrappers),
        get(gemini, "responseJsonSchema", "response_json_schema"),
        get(body, "format", "json_schema", "guided_json"),  # Ollama; llama.cpp; vLLM
        get(get(body, "structured_outputs"), "json"),  # vLLM
    ]
    schema = next((one for one in schemas if isinstance(one, dict)), None)
    asks_for_json = (
        schema is not None
        or any(text_at(one, "type") in _JSON_FORMATS for one in formats)
        or text_at(body, "format") == "json"
        or text_at(gemini, "responseMimeType", "response_mime_type") == "application/json"
    )
    tools = [*list_at(body, "tools"), *list_at(body, "functions")]
    return ModelRequest(asks_for_json, schema, tools, bool(tools) and _requires_call(body))


def _requires_call(body: dict[str, Any]) -> bool:
    choice = get(body, "tool_choice", "function_call")
    gemini = get(get(body, "toolConfig", "tool_config"), "functionCallingConfig")
    mode = choice if isinstance(choice, str) else text_at(choice or gemini, "mode", "type", "name")
    return mode.lower() not in _OPTIONAL_TOOL_CHOICES
