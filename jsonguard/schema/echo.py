"""Recognises a model that sent back its schema, instead of a value that fits it."""

from typing import Any

from ..grammar.repairs import Path
from .fit import Violation
from .shape import Shape
from .subschemas import ALL_TYPES, has_entry

_DEFINING = ("$ref", "anyOf", "oneOf", "allOf", "enum")


def describes_a_field(value: Any) -> bool:
    """Whether the value is a subschema, or the name of a type. One with a `value` is filled in."""
    if isinstance(value, str):
        return value in ALL_TYPES and value != "null"
    if not isinstance(value, dict) or "value" in value or isinstance(value.get("items"), list):
        return False
    named = value.get("type")
    types = named if isinstance(named, list) else [named]
    return any(name in types for name in ALL_TYPES) or any(key in value for key in _DEFINING)


def is_echo(value: Any, shape: Shape) -> bool:
    """Whether the value describes the fields or the items that `shape` asks for."""
    if not isinstance(value, dict):
        return False
    if value.get("type") == "array" and describes_a_field(value.get("items")):
        return "array" in shape.types and "object" not in shape.types
    fields = value["properties"] if isinstance(value.get("properties"), dict) else value
    return not shape.properties.isdisjoint(fields) and all(map(describes_a_field, fields.values()))


def with_echo_named(violations: list[Violation], data: Any, shape: Shape) -> list[Violation]:
    """The violations, led by one that says so if an echo of the schema is the cause."""
    path = _echo_along(violations[0].path, data, shape)
    if path is None:
        return violations
    message = "the model sent back the schema itself, instead of a value that fits it"
    return [Violation(path, message, violations[0].keyword), *violations]


def _echo_along(path: Path, value: Any, shape: Shape) -> Path | None:
    # A response format holds its schema under a key.
    if isinstance(value, dict) and any(is_echo(member, shape) for member in value.values()):
        return ()
    for depth, step in enumerate(path):
        if is_echo(value, shape):
            return path[:depth]
        if not has_entry(value, step):
            return None
        value, shape = value[step], shape.child(step)
    return path if is_echo(value, shape) else None
