"""Turns what the caller gave as a schema or as tools into `Schema`s, loading libraries on need."""

import inspect
import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ..providers.tools import read_tool
from .base import Schema

_CACHED_SCHEMAS = 128


def prepare_schema(schema: Any) -> Schema | None:
    if schema is None:
        return None
    if isinstance(schema, (Mapping, bool)):
        return _from_json(_to_json(schema))
    is_instance = type(schema).__module__ == "builtins" and not isinstance(schema, type)
    if is_instance or hasattr(type(schema), "model_fields"):
        raise TypeError(f"a schema is a JSON Schema dict or a type, not {type(schema).__name__}")
    return _from_type(schema, null_means_default=False)


def prepare_tools(tools: Any) -> dict[str, Schema | None]:
    if isinstance(tools, Mapping):
        named = list(tools.items())
    elif isinstance(tools, (list, tuple)):
        named = [pair for tool in tools for pair in _named(tool)]
    else:
        raise TypeError(f"tools is a dict by name or a list, not {type(tools).__name__}")
    prepared: dict[str, Schema | None] = {}
    for name, schema in named:
        if name in prepared:
            raise ValueError(f"two tools are called {name!r}")
        prepared[name] = _tool_schema(schema)
    return prepared


def _tool_schema(schema: Any) -> Schema | None:
    if inspect.isroutine(schema):
        from .functions import arguments_type

        return _from_type(arguments_type(schema), null_means_default=True)
    if isinstance(schema, type):
        return _from_type(schema, null_means_default=True)
    return prepare_schema(schema)


def _named(tool: Any) -> Iterator[tuple[str, Any]]:
    """The name and schema of a model, a function, or a definition in any provider's form."""
    if isinstance(tool, type) or inspect.isroutine(tool):
        yield tool.__name__, tool
        return
    if hasattr(tool, "model_dump"):
        tool = tool.model_dump(mode="json", exclude_none=True)
    if not isinstance(tool, Mapping):
        raise TypeError(f"a tool is a model, a function or a definition, not {type(tool).__name__}")
    yield from read_tool(tool)


def _to_json(schema: Any) -> str:
    try:
        return json.dumps(schema, default=dict)
    except (TypeError, ValueError) as error:
        raise TypeError(f"a JSON Schema holds only JSON values: {error}") from None


@lru_cache(_CACHED_SCHEMAS)
def _from_json(text: str) -> Schema:
    from .json_schema import JsonSchema

    return JsonSchema.compile(json.loads(text))


def _from_type(annotation: Any, *, null_means_default: bool) -> Schema:
    try:
        hash(annotation)
    except TypeError:
        return _compile_type.__wrapped__(annotation, "", null_means_default)
    # `int | str` equals `str | int`, yet they may validate differently; the repr tells them apart.
    return _compile_type(annotation, repr(annotation), null_means_default)


@lru_cache(_CACHED_SCHEMAS)
def _compile_type(annotation: Any, _spelling: str, null_means_default: bool) -> Schema:
    from .pydantic_type import PydanticType

    return PydanticType.compile(annotation, null_means_default=null_means_default)
