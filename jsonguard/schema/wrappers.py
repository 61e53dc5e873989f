"""Tells a JSON Schema from a dict that only looks like one.

JSON Schema ignores the keywords that it does not know, so nearly any dict is a valid schema that
accepts everything. A vendor's wrapper is therefore opened, and any other such dict is refused.
"""

from collections.abc import Mapping
from typing import Any

from ..providers.openapi import from_openapi, has_capital_type
from ..providers.tools import JSON_TYPES, wrapped_schema

# The keywords of every draft, other than `type`, that take part in a verdict.
_ASSERTIONS = frozenset(
    "$ref $dynamicRef $recursiveRef allOf anyOf oneOf not if then else enum const properties "
    "patternProperties additionalProperties unevaluatedProperties propertyNames required "
    "dependencies dependentRequired dependentSchemas minProperties maxProperties items prefixItems "
    "additionalItems unevaluatedItems contains minContains maxContains minItems maxItems "
    "uniqueItems minLength maxLength pattern minimum maximum exclusiveMinimum exclusiveMaximum "
    "multipleOf".split()
)
# The keywords of JSON Schema and OpenAPI that only describe. So do those that start with $ or x-.
_ANNOTATIONS = frozenset(
    "title description default examples deprecated readOnly writeOnly format definitions "
    "contentEncoding contentMediaType contentSchema example nullable discriminator xml "
    "externalDocs".split()
)
# People often write these beside a definition's schema, one level too high.
_MISPLACED = frozenset({"required", "additionalProperties"})


def unwrapped(given: Mapping[str, Any]) -> Any:
    """`given` itself if it is a JSON Schema, or else what it wraps, which may be a wrapper too."""
    if has_capital_type(given):
        return from_openapi(given)
    assertions = _ASSERTIONS.intersection(given)
    has_type = given.get("type") in JSON_TYPES or isinstance(given.get("type"), list)
    if not assertions <= _MISPLACED or ((assertions or has_type) and "name" not in given):
        return given
    inner = wrapped_schema(given)
    if inner is None:
        if not assertions and "type" not in given:
            _refuse_unknown_keys(given)
        return given
    if assertions:
        raise ValueError(
            f"{sorted(assertions)} stand beside the schema of {given['name']!r}; move them into it"
        )
    return inner


def _refuse_unknown_keys(given: Mapping[str, Any]) -> None:
    unknown = [k for k in given if k not in _ANNOTATIONS and not str(k).startswith(("$", "x-"))]
    if unknown and given.keys().isdisjoint(("$schema", "$id")):
        raise ValueError(
            f"this schema would accept anything, since JSON Schema has no keywords {unknown[:8]}; "
            'describe an object as {"type": "object", "properties": {...}}'
        )
