"""Checks a request before it is sent."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..providers.base import get, list_at, text_at
from ..providers.request_bodies import (
    SHAPES,
    Found,
    RequestShape,
    formats_in,
    json_modes_in,
    tools_in,
)
from .problem import RequestProblem
from .problem import RequestProblemKind as Kind
from .strict_mode import (
    DIALECTS,
    OPENAI,
    OPENAI_FINE_TUNED,
    check_anthropic_totals,
    check_items,
    check_root,
    check_strict_schema,
)

_ANTHROPIC = SHAPES["anthropic"]
_CLAUDE_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?")
_FIRST_CLAUDE_WITHOUT_PREFILL = (4, 6)


def check_request(request: Mapping[str, Any]) -> list[RequestProblem]:
    """The problems in the keyword arguments of a Chat, Responses, Anthropic or Converse call.

    It finds JSON mode without the word "json", strict schemas and names that the API would refuse,
    and a prefill that Claude would refuse.
    """
    if not isinstance(request, Mapping):
        raise TypeError(f"a request is a dict of keyword arguments, not {type(request).__name__}")
    request = dict(request)
    formats, tools = list(formats_in(request)), list(tools_in(request))
    has_format = any(one.shape is _ANTHROPIC for one in formats)
    problems = [*_check_json_mode(request), *_check_prefill(request, has_format)]
    # Anthropic's output formats are always strict.
    formats = [one._replace(is_strict=True) if one.shape is _ANTHROPIC else one for one in formats]
    for definition in (*formats, *tools):
        problems += _check_definition(definition, text_at(request, "model"))
    limited = [one for one in (*formats, *tools) if one.is_strict and one.shape is _ANTHROPIC]
    strict_tools = sum(one.slot is _ANTHROPIC.tool for one in limited)
    return [*problems, *check_anthropic_totals([one.schema for one in limited], strict_tools)]


def name_problem(name: str, shape: RequestShape) -> str | None:
    """Why this API would refuse the name of a tool or of an output format, if it would."""
    first = "(?![0-9.:-])" if shape is SHAPES["gemini"] else ""
    if re.fullmatch(f"{first}[A-Za-z0-9{shape.name_symbols}]{{1,{shape.longest_name}}}", name):
        return None
    *others, last = list(shape.name_symbols)
    allowed = f"{shape.longest_name} letters, digits, {', '.join(others)} and {last}"
    start = ", starting with a letter or _" if first else ""
    return f"{name!r} cannot be a name; use up to {allowed}{start}."


def _check_definition(found: Found, model: str) -> Iterator[RequestProblem]:
    shape, schema, at = found.shape, found.schema, found.schema_path
    if isinstance(found.name, str) and (message := name_problem(found.name, shape)):
        yield RequestProblem(Kind.INVALID_NAME, (*found.path, "name"), message)
    if found.is_strict and shape.strict_mode and isinstance(schema, Mapping):
        dialect = DIALECTS[shape.strict_mode]
        if dialect is OPENAI or found.slot is shape.tool:
            yield from check_root(schema, at)
        is_fine_tuned = dialect is OPENAI and model.startswith("ft:")
        yield from check_strict_schema(schema, at, OPENAI_FINE_TUNED if is_fine_tuned else dialect)
    elif shape.strict_mode == "openai" and found.slot is shape.tool:
        yield from check_items(schema, at)


def _check_json_mode(request: dict[str, Any]) -> Iterator[RequestProblem]:
    shape = next((one for one in json_modes_in(request) if one.strict_mode == "openai"), None)
    if shape is None:
        return
    key = shape.conversation
    if not any("json" in text.lower() for text in _texts(request.get(key))):
        hint = " (`instructions` does not count)" if shape is SHAPES["responses"] else ""
        message = (
            f'JSON mode needs the word "json" in `{key}`{hint}, or the request is refused or the '
            "model writes endless whitespace; ask for JSON in a message."
        )
        yield RequestProblem(Kind.JSON_NOT_MENTIONED, (key,), message)


def _texts(content: Any) -> Iterator[str]:
    """The words that the model reads: not roles, names or the addresses of images."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, (list, tuple)):
        for part in content:
            yield from _texts(part)
    elif content is not None:
        yield from _texts(get(content, "content", "text", "output"))


def _check_prefill(request: dict[str, Any], has_format: bool) -> Iterator[RequestProblem]:
    messages = list_at(request, "messages")
    model = text_at(request, "model", "modelId")
    if not messages or get(messages[-1], "role") != "assistant" or "resumption" in request:
        return
    content = get(messages[-1], "content")
    text = content if isinstance(content, str) else get((content or [None])[-1], "text")
    if not isinstance(text, str):
        return  # a paused turn, which is sent back as it came
    found = _CLAUDE_VERSION.search(model)
    if found and (int(found[1]), int(found[2] or 0)) >= _FIRST_CLAUDE_WITHOUT_PREFILL:
        message = f"{model} takes no prefill; end the messages with one from the user."
    elif has_format:
        message = "An output format cannot be combined with a prefill; drop one of the two."
    elif "claude" in model and text != text.rstrip():
        message = "A prefill must not end in whitespace; strip it."
    else:
        return
    yield RequestProblem(Kind.PREFILL, ("messages", len(messages) - 1), message)
