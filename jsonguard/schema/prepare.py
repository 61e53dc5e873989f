"""Turns what the caller gave as a schema or as tools into `Schema`s, loading libraries on need."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, get_origin

from ..providers.tools import (
    JSON_TYPES,
    Keywords,
    as_definition,
    from_openapi,
    has_capital_type,
    read_tool,
    wrapped_schema,
)
from .base import Schema
from .reshaping import CalledTool
from .spelling import plain_key

_CACHED_SCHEMAS = 128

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


def prepare_schema(schema: Any) -> Schema | None:
    """The schema of an answer, from a JSON Schema, a type, or a vendor's wrapper around either."""
    return None if schema is None else _prepare(schema, is_for_tool=False)


def prepare_tools(tools: Any) -> dict[str, Schema | None]:
    """The schema of each tool's arguments, by the tool's name. None stands for any object."""
    if isinstance(tools, Mapping):
        named = list(tools.items())
    elif isinstance(tools, (list, tuple)):
        named = [pair for tool in tools for pair in _named(tool)]
    else:
        raise TypeError(f"tools is a dict by name or a list, not {type(tools).__name__}")
    prepared: dict[str, Schema | None] = {}
    offered = frozenset(plain_key(str(name)) for name, _ in named)
    for name, schema in named:
        if name in prepared:
            raise ValueError(f"two tools are called {name!r}")
        try:
            arguments = None if schema is None else _prepare(schema, is_for_tool=True)
        except ValueError as error:
            raise ValueError(f"in the tool {name!r}, {error}") from None
        tool = CalledTool(str(name), offered)
        prepared[name] = None if arguments is None else arguments.for_tool(tool)
    return prepared


def is_type(thing: Any) -> bool:
    """Whether it is a class, or anything else that can stand in an annotation."""
    return (
        isinstance(thing, type)
        or get_origin(thing) is not None
        or type(thing).__module__ in ("typing", "typing_extensions")
        or "__get_pydantic_core_schema__" in vars(type(thing))
    )


def _prepare(given: Any, *, is_for_tool: bool) -> Schema:
    if isinstance(given, bool):
        return _from_json(_to_json(given))
    if isinstance(given, Keywords):
        return _for_keywords(given.model)
    if not isinstance(given, dict) and is_type(given):
        _refuse_other_classes(given)
        return _from_type(given, null_means_default=is_for_tool)
    if (definition := as_definition(given)) is not None:
        inner = unwrapped(definition)
        if inner is definition:
            return _from_json(_to_json(definition))
        return _prepare(inner, is_for_tool=is_for_tool)
    if is_for_tool and callable(given):
        from .pydantic.functions import parameters_model

        return _for_keywords(parameters_model(given))
    raise TypeError(f"a schema is a JSON Schema dict or a type, not {type(given).__name__}")


def _for_keywords(model: Any) -> Schema:
    from .pydantic.functions import arguments_type

    return _from_type(arguments_type(model), null_means_default=True)


def _refuse_other_classes(annotation: Any) -> None:
    """pydantic takes these classes, and would then check something other than what is meant."""
    if hasattr(annotation, "tool_call_schema"):
        raise TypeError(f"{annotation.__name__} is a class of tools; pass an instance of it")
    if hasattr(annotation, "__get_validators__") and hasattr(annotation, "__config__"):
        raise TypeError(f"{annotation.__name__} is a pydantic 1 model; pass its .schema()")


def _named(tool: Any) -> Iterator[tuple[str, Any]]:
    """The name and schema of a model, a function, or a definition in any provider's form."""
    if isinstance(tool, type):
        yield tool.__name__, tool
    elif callable(tool) and not is_type(tool) and as_definition(tool) is None:
        from .pydantic.functions import function_name

        yield function_name(tool), tool
    else:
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
    from .pydantic.types import PydanticType

    return PydanticType.compile(annotation, null_means_default=null_means_default)


def unwrapped(given: Mapping[str, Any]) -> Any:
    """`given` itself if it is a JSON Schema, or else what it wraps, which may be a wrapper too.

    JSON Schema ignores the keywords that it does not know, so nearly any dict is a valid schema
    that accepts everything. So a vendor's wrapper is opened, and any other such dict is refused.
    """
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
