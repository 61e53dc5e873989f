"""Gemini's dialect of OpenAPI schemas, read as JSON Schema."""

import json
from collections.abc import Mapping
from typing import Any

_TYPES = ("STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL", "TYPE_UNSPECIFIED")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


def has_capital_type(schema: Any) -> bool:
    """Whether its type is written as only Gemini writes it."""
    return isinstance(schema, Mapping) and schema.get("type") in _TYPES


def from_openapi(schema: Any) -> Any:
    """The same schema as JSON Schema. Its keywords may be in snake case, as the SDK has them."""
    if hasattr(schema, "model_dump") and not isinstance(schema, type):
        schema = schema.model_dump(mode="json", exclude_none=True)
    if not isinstance(schema, Mapping):
        return schema
    node = {_keyword(key): value for key, value in schema.items() if value is not None}
    for keyword, value in node.items():
        if keyword in ("properties", "$defs") and isinstance(value, Mapping):
            node[keyword] = {name: from_openapi(member) for name, member in value.items()}
        elif keyword in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            node[keyword] = [from_openapi(member) for member in value]
        elif keyword in ("items", "additionalProperties"):
            node[keyword] = from_openapi(value)
        elif keyword in _COUNTS:
            node[keyword] = _unquoted(value)  # the REST API quotes 64-bit integers
        elif keyword == "$ref" and isinstance(value, str):
            node[keyword] = value.replace("#/defs/", "#/$defs/", 1)
    if has_capital_type(node):
        node["type"] = node["type"].lower()
    if node.get("type") == "type_unspecified":
        del node["type"]
    if node.get("type") in ("integer", "number", "boolean") and "enum" in node:
        node["enum"] = [_unquoted(option) for option in node["enum"]]
    return _or_null(node) if node.pop("nullable", False) else node


def _keyword(key: str) -> str:
    first, *rest = key.split("_")
    return f"${key}" if key in ("ref", "defs") else first + "".join(map(str.title, rest))


def _unquoted(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _or_null(node: dict[str, Any]) -> dict[str, Any]:
    if isinstance(node.get("type"), str) and node.keys().isdisjoint(("anyOf", "$ref")):
        options = {"enum": [*node["enum"], None]} if "enum" in node else {}
        return {**node, "type": [node["type"], "null"], **options}
    # References start at the root, so the definitions stay outside the union.
    definitions = {"$defs": node.pop("$defs")} if "$defs" in node else {}
    return {**definitions, "anyOf": [node, {"type": "null"}]}
