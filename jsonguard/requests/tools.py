"""Strict tool definitions from Python functions and types."""

import inspect
import re
from typing import Any, Literal

from ..display import dotted
from ..grammar.repairs import Path
from .strict import FORMATS, check_strict_schema

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# Anything else either only annotates, or is checked when the call comes back.
_KEPT = [
    "type",
    "description",
    "enum",
    "pattern",
    "multipleOf",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
]
_INEXPRESSIBLE = ("allOf", "not", "if", "dependentRequired", "dependentSchemas")


def tool_definition(
    function_or_type: Any, *, api: Literal["chat", "responses", "anthropic"]
) -> dict[str, Any]:
    """A strict tool definition, from a function's signature and docstring or from a type.

    Strict mode requires every field, so one with a default may be null; pass the same function or
    type in `tools=[...]` to get the default back. Raises ValueError for what it cannot express.
    """
    if api not in ("chat", "responses", "anthropic"):
        raise ValueError(f'api must be "chat", "responses" or "anthropic", not {api!r}')
    if not (inspect.isroutine(function_or_type) or callable(function_or_type)):
        raise TypeError(f"a tool is a function or a type, not {type(function_or_type).__name__}")
    name = getattr(function_or_type, "__name__", "")
    if not _TOOL_NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a tool: use up to 64 letters, digits, _ and -")
    description, schema = _describe(function_or_type)
    try:
        parameters = _strict(schema, ())
        for problem in check_strict_schema(parameters, ()):
            raise _InexpressibleError(problem.path, problem.message)
    except _InexpressibleError as error:
        path, reason = error.args
        raise ValueError(
            f"strict mode cannot express {name}, at {dotted(path)}: {reason}"
        ) from None
    named = {"name": name, "description": description} if description else {"name": name}
    if api == "anthropic":
        return {**named, "input_schema": parameters, "strict": True}
    definition = {**named, "parameters": parameters, "strict": True}
    return {"type": "function", **({"function": definition} if api == "chat" else definition)}


class _InexpressibleError(Exception):
    pass


def _describe(tool: Any) -> tuple[str, dict[str, Any]]:
    import docstring_parser
    from pydantic import PydanticUserError, TypeAdapter

    from ..schema.functions import parameters_model

    is_function = inspect.isroutine(tool)
    try:
        schema = TypeAdapter(parameters_model(tool) if is_function else tool).json_schema()
    except PydanticUserError as error:
        raise TypeError(f"{tool.__name__} has no JSON Schema: {error}") from error
    if "$ref" in schema:  # a recursive model
        schema = {**schema["$defs"][schema.pop("$ref").rpartition("/")[2]], **schema}
    described = schema.pop("description", "")
    docstring = docstring_parser.parse((inspect.getdoc(tool) or "") if is_function else described)
    for parameter in docstring.params:
        if parameter.description and parameter.arg_name in schema.get("properties", ()):
            schema["properties"][parameter.arg_name].setdefault(
                "description", parameter.description
            )
    return (docstring.description or "").strip(), schema


def _strict(node: Any, path: Path) -> dict[str, Any]:
    if not isinstance(node, dict) or not node.keys() & {
        "type",
        "enum",
        "const",
        "$ref",
        "anyOf",
        "oneOf",
    }:
        raise _InexpressibleError(path, "It may be any value; give it a type.")
    for keyword in node.keys() & _INEXPRESSIBLE:
        raise _InexpressibleError(path, f"It needs {keyword}; use a simpler type.")
    strict = {keyword: node[keyword] for keyword in _KEPT if keyword in node}
    if node.get("format") in FORMATS:
        strict["format"] = node["format"]
    if "const" in node:
        strict["enum"] = [node["const"]]
    if branches := node.get("anyOf", node.get("oneOf")):
        strict["anyOf"] = [_strict(branch, path) for branch in branches]
    if "$ref" in node:  # which may have no siblings
        reference = {"$ref": node["$ref"]}
        strict = {**strict, "anyOf": [reference]} if strict else reference
    if node.get("type") == "object":
        strict |= _strict_object(node, path)
    if node.get("type") == "array":
        strict["items"] = _strict_items(node, path)
    if "$defs" in node:
        strict["$defs"] = {name: _strict(one, (name,)) for name, one in node["$defs"].items()}
    return strict


def _strict_object(node: dict[str, Any], path: Path) -> dict[str, Any]:
    if "properties" not in node or node.get("additionalProperties", False) is not False:
        raise _InexpressibleError(path, "Its keys are open; use a model, or a list of pairs.")
    properties = {}
    for name, member in node["properties"].items():
        strict = _strict(member, (*path, name))
        properties[name] = strict if name in node.get("required", ()) else _or_null(strict)
    return {"properties": properties, "required": list(properties), "additionalProperties": False}


def _strict_items(node: dict[str, Any], path: Path) -> dict[str, Any]:
    positions = [*node.get("prefixItems", ()), *([node["items"]] if "items" in node else ())]
    if any(position != positions[0] for position in positions):
        raise _InexpressibleError(path, "It is a tuple of different types; use a model.")
    return _strict(positions[0] if positions else True, path)


def _or_null(node: dict[str, Any]) -> dict[str, Any]:
    described = {"description": node.pop("description")} if "description" in node else {}
    branches = node["anyOf"] if node.keys() == {"anyOf"} else [node]
    null = {"type": "null"}
    return {**described, "anyOf": branches if null in branches else [*branches, null]}
