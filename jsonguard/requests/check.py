"""Checks an OpenAI request before it is sent."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..grammar.repairs import Path
from ..providers.base import get, list_at, text_at
from .problem import RequestProblem, RequestProblemKind
from .strict import check_strict_schema


def check_request(request: Mapping[str, Any]) -> list[RequestProblem]:
    """The problems in the keyword arguments of a Chat Completions or Responses call.

    It finds JSON mode without the word "json", and strict schemas that the API would refuse.
    """
    if not isinstance(request, Mapping):
        raise TypeError(f"a request is a dict of keyword arguments, not {type(request).__name__}")
    request = dict(request)
    problems = list(_check_json_mode(request))
    fine_tuned = text_at(request, "model").startswith("ft:")
    for path, definition, key in _definitions(request):
        if get(definition, "strict") is True and (schema := get(definition, key)) is not None:
            problems += check_strict_schema(schema, (*path, key), fine_tuned=fine_tuned)
    return problems


def _check_json_mode(request: dict[str, Any]) -> Iterator[RequestProblem]:
    if get(get(request, "response_format"), "type") == "json_object":
        key, hint = "messages", ""
    elif get(get(get(request, "text"), "format"), "type") == "json_object":
        key, hint = "input", " (`instructions` does not count)"
    else:
        return
    if not any("json" in text.lower() for text in _texts(request.get(key))):
        message = (
            f'JSON mode needs the word "json" in `{key}`{hint}, or the request is refused or the '
            "model writes endless whitespace; ask for JSON in a message."
        )
        yield RequestProblem(RequestProblemKind.JSON_NOT_MENTIONED, (key,), message)


def _texts(content: Any) -> Iterator[str]:
    """The words that the model reads: not roles, names or the addresses of images."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, (list, tuple)):
        for part in content:
            yield from _texts(part)
    elif content is not None:
        yield from _texts(get(content, "content", "text", "output"))


def _definitions(request: dict[str, Any]) -> Iterator[tuple[Path, Any, str]]:
    """Each place that may hold a strict schema: its path, the definition, and the schema's key."""
    response_format = get(request, "response_format")
    yield ("response_format", "json_schema"), get(response_format, "json_schema"), "schema"
    yield ("text", "format"), get(get(request, "text"), "format"), "schema"
    for index, tool in enumerate(list_at(request, "tools")):
        yield ("tools", index, "function"), get(tool, "function"), "parameters"
        yield ("tools", index), tool, "parameters"
