"""Checks a request before it is sent."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..grammar.repairs import Path
from ..providers.base import get, list_at, text_at
from ..providers.tools import as_definition
from .dialects import ANTHROPIC, BEDROCK, OPENAI, OPENAI_FINE_TUNED, Dialect
from .problem import RequestProblem
from .problem import RequestProblemKind as Kind
from .strict import check_anthropic_totals, check_root, check_strict_schema

TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")

_CLAUDE_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?")
_FIRST_CLAUDE_WITHOUT_PREFILL = (4, 6)


class _Definition(NamedTuple):
    """A tool or an output format in the request."""

    path: Path  # to its name
    name: Any
    schema_path: Path
    schema: Any
    dialect: Dialect
    is_strict: bool
    is_tool: bool


def check_request(request: Mapping[str, Any]) -> list[RequestProblem]:
    """The problems in the keyword arguments of a Chat, Responses, Anthropic or Converse call.

    It finds JSON mode without the word "json", strict schemas and names that the API would refuse,
    and a prefill that Claude would refuse.
    """
    if not isinstance(request, Mapping):
        raise TypeError(f"a request is a dict of keyword arguments, not {type(request).__name__}")
    request = dict(request)
    problems = [*_check_json_mode(request), *_check_prefill(request)]
    definitions = [*_formats(request), *_tools(request)]
    for definition in definitions:
        problems += _check_definition(definition)
    rationed = [one for one in definitions if one.is_strict and one.dialect is ANTHROPIC]
    tools = sum(one.is_tool for one in rationed)
    return [*problems, *check_anthropic_totals([one.schema for one in rationed], tools)]


def _check_definition(definition: _Definition) -> Iterator[RequestProblem]:
    path, name, at, schema, dialect, is_strict, is_tool = definition
    if isinstance(name, str) and not TOOL_NAME.fullmatch(name):
        message = f"{name!r} cannot be a name; use up to 64 letters, digits, _ and -."
        yield RequestProblem(Kind.INVALID_NAME, (*path, "name"), message)
    if is_strict and isinstance(schema, Mapping):
        if is_tool or dialect is not ANTHROPIC:
            yield from check_root(schema, at)
        yield from check_strict_schema(schema, at, dialect)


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


def _check_prefill(request: dict[str, Any]) -> Iterator[RequestProblem]:
    messages = list_at(request, "messages")
    model = text_at(request, "model", "modelId")
    has_format = any(one.dialect is ANTHROPIC for one in _formats(request))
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


def _openai_dialect(request: dict[str, Any]) -> Dialect:
    return OPENAI_FINE_TUNED if text_at(request, "model").startswith("ft:") else OPENAI


def _formats(request: dict[str, Any]) -> Iterator[_Definition]:
    places: tuple[tuple[Path, Dialect], ...] = (
        (("response_format", "json_schema"), _openai_dialect(request)),
        (("text", "format"), _openai_dialect(request)),
        (("output_config", "format"), ANTHROPIC),
        (("output_format",), ANTHROPIC),
    )
    for path, dialect in places:
        if (found := _at(request, path)) is not None:
            # Anthropic's output formats are always strict.
            is_strict = dialect is ANTHROPIC or _at(found, ("strict",)) is True
            name, schema = _at(found, ("name",)), _at(found, ("schema",))
            yield _Definition(path, name, (*path, "schema"), schema, dialect, is_strict, False)


def _tools(request: dict[str, Any]) -> Iterator[_Definition]:
    # The steps from an entry to its definition, and from there to the schema.
    shapes: tuple[tuple[Path, Path, Dialect], ...] = (
        (("function",), ("parameters",), _openai_dialect(request)),
        ((), ("parameters",), _openai_dialect(request)),
        ((), ("input_schema",), ANTHROPIC),
        (("toolSpec",), ("inputSchema", "json"), BEDROCK),
    )
    for at, entry in (
        *_entries(request, ()),
        *_entries(request.get("toolConfig"), ("toolConfig",)),
    ):
        for steps, further, dialect in shapes:
            tool, path = _at(entry, steps), at + steps
            if (schema := _at(tool, further)) is not None:
                name, is_strict = _at(tool, ("name",)), _at(tool, ("strict",)) is True
                yield _Definition(path, name, path + further, schema, dialect, is_strict, True)


def _entries(owner: Any, at: Path) -> Iterator[tuple[Path, Any]]:
    """The entries of a list of tools, and of each namespace in it."""
    for index, entry in enumerate(list_at(owner, "tools")):
        yield (*at, "tools", index), entry
        if get(entry, "type") == "namespace":
            yield from _entries(entry, (*at, "tools", index))


def _at(source: Any, path: Path) -> Any:
    for step in path:
        source = (as_definition(source) or {}).get(str(step))
    return source
