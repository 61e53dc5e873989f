"""Reads what vendors and frameworks wrap around a schema: tool definitions and output formats."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .base import get, list_at, text_at
from .request_bodies import SHAPES, camel_case, spellings

JSON_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_SDKS = ("openai", "anthropic", "google", "mistralai", "groq", "cohere", "ollama", "mcp")


def _keys(locations: Iterable[str]) -> tuple[str, ...]:
    """Every key in these locations, in each of its spellings."""
    return tuple(dict.fromkeys(key for at in locations for pair in spellings(at) for key in pair))


_TOOL_SLOTS = [shape.tool for shape in SHAPES.values() if shape.tool]
_FORMAT_SLOTS = [slot for shape in SHAPES.values() for slot in shape.formats]
# Where a tool's definition keeps the schema of its arguments, in an API or in a framework.
_PARAMETERS = (
    *_keys(slot.schema.partition(".")[0] for slot in _TOOL_SLOTS),
    *("params_json_schema", "args_schema", "schema"),
)
# Where an entry of `tools` keeps its definition.
_DEFINITIONS = (
    *_keys(slot.definition for slot in _TOOL_SLOTS),
    "custom",
    "json_schema",
    "tool_def",
)
_DECLARATIONS = _keys([SHAPES["gemini"].tool_group])
_OPENAPI_FORMATS = _keys(s.field.rpartition(".")[2] for s in _FORMAT_SLOTS if s.form == "openapi")
_SETTINGS = ("text", "config")  # these hold a format, and never a schema itself
# Each step from a request, or any part of one, down to the schema of its answer.
_FORMAT_STEPS = _keys(at for s in _FORMAT_SLOTS for at in (s.field, s.definition, s.schema))
_FORMATS = (*(k for k in _FORMAT_STEPS if k not in _SETTINGS), "text_format", "schema_definition")
# What a definition may hold besides, with no bearing on the arguments.
_OTHER_STRUCTURES = frozenset(
    "cache_control input_examples allowed_callers annotations _meta meta metadata icons execution "
    "outputSchema output_schema response response_json_schema responseJsonSchema".split()
)
_HOLD_SCHEMAS = _OTHER_STRUCTURES.union(_PARAMETERS, _DEFINITIONS, _FORMATS)
# Gemini's and Bedrock's entries that declare no function, in lower case without underscores.
_BUILT_INS = frozenset(
    "retrieval computeruse filesearch googlesearch googlemaps codeexecution enterprisewebsearch "
    "googlesearchretrieval parallelaisearch exaaisearch urlcontext mcpservers "
    "systemtool cachepoint".split()
)
# The built-in tools that have no name, and whose calls the application runs: OpenAI's by their
# type, and any member of one of Anthropic's sets.
_RUN_BY_APPLICATION = ("shell", "local_shell", "apply_patch")
_TOOLSET = re.compile(r"(\w+)_toolset_\d+")
# LangChain shows the model this schema for a tool that takes one string.
_ONE_STRING = {
    "type": "object",
    "properties": {"__arg1": {"type": "string"}},
    "required": ["__arg1"],
}
# Gemini's dialect of OpenAPI schemas has its types in capitals, and its counts in quotes.
_TYPES = ("STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL", "TYPE_UNSPECIFIED")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


class Keywords(NamedTuple):
    """The model of a framework's tool, which is run with a dict and not with an instance."""

    model: Any


def as_definition(thing: Any) -> Mapping[str, Any] | None:
    """An SDK's or a framework's object as the dict that it stands for. None for other objects."""
    if isinstance(thing, Mapping):
        return thing
    if hasattr(type(thing), "tool_call_schema"):  # LangChain
        is_simple = thing.args_schema is None and list(thing.args) == ["tool_input"]
        schema = _ONE_STRING if is_simple else thing.tool_call_schema
        return _definition(thing.name, schema)
    package = type(thing).__module__.partition(".")[0]
    if package in _SDKS and hasattr(thing, "model_dump"):
        return _fields(thing, is_gemini=package == "google")
    if package in _SDKS and hasattr(thing, "to_dict"):
        return dict(thing.to_dict())
    if (inner := get(thing, *_DEFINITIONS)) is not None and (found := as_definition(inner)):
        return found
    for key in _PARAMETERS if isinstance(get(thing, "name"), str) else ():
        if isinstance(schema := get(thing, key), (Mapping, type)):
            return _definition(thing.name, schema)
    return None


def _definition(name: str, schema: Any) -> dict[str, Any]:
    is_model = hasattr(schema, "model_fields")
    return {"name": name, "parameters": Keywords(schema) if is_model else schema}


def _fields(model: Any, *, is_gemini: bool) -> Mapping[str, Any]:
    # Python mode leaves a class in place, where Gemini's configuration has one as its schema.
    fields: dict[str, Any] = model.model_dump(by_alias=True, exclude_none=True)
    if is_gemini and type(model).__name__ == "Schema":
        return dict(from_openapi(fields))
    if is_gemini and "parameters" in fields:
        fields["parameters"] = from_openapi(fields["parameters"])
    return fields


def wrapped_schema(wrapper: Mapping[str, Any]) -> Any:
    """What lies one step inside a tool definition or an output format, or None if it is neither."""
    if any(_is_typed(value) and key not in _HOLD_SCHEMAS for key, value in wrapper.items()):
        return None  # these are the properties of a schema, though one may be called "schema"
    for key in (*_PARAMETERS, *_DEFINITIONS, *_FORMATS, *_SETTINGS):
        inner = wrapper.get(key)
        if isinstance(inner, str) and inner.lstrip().startswith("{"):
            inner = _decoded(inner, key)  # Bedrock's output format has its schema as text
        if inner is not None and not isinstance(inner, (str, int, float, list)):
            return from_openapi(inner) if key in _OPENAPI_FORMATS else inner
    declarations = list_at(dict(wrapper), *_DECLARATIONS)
    if len(declarations) == 1:
        return next(read_tool(wrapper))[1]
    return {"type": "object"} if wrapper.get("type") == "json_object" else None


def _is_typed(value: Any) -> bool:
    return isinstance(value, Mapping) and value.get("type") in JSON_TYPES


def _decoded(text: str, key: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"the schema under {key!r} is not valid JSON: {error}") from None


def read_tool(tool: Any, *, is_gemini: bool = False) -> Iterator[tuple[str, Any]]:
    """The name and the schema of each function that one entry of `tools` declares."""
    definition = as_definition(tool)
    if definition is None:
        raise TypeError(f"a tool is a model, a function or a definition, not {type(tool).__name__}")
    entry = {key: value for key, value in definition.items() if value is not None}
    kind = entry.get("type", "function")
    if not entry.keys().isdisjoint(_DECLARATIONS):
        for declaration in list_at(entry, *_DECLARATIONS):
            yield from read_tool(declaration, is_gemini=True)
    elif kind == "namespace":
        for member in list_at(entry, "tools"):
            yield from read_tool(member)
    elif (inner := get(entry, *_DEFINITIONS)) is not None:
        yield from read_tool({"type": kind, **inner} if kind == "custom" else inner)
    elif ("properties" in entry or kind == "object") and get(entry, *_PARAMETERS) is None:
        yield _name(entry, "name", "title"), entry  # LangChain names a bare schema by its title
    elif "name" in entry:
        yield _name(entry, "name"), _parameters(entry, is_gemini)
    elif kind in _RUN_BY_APPLICATION:
        yield kind, None
    elif toolset := _TOOLSET.fullmatch(str(kind)):
        yield f"{toolset[1]}.*", None
    elif kind == "function" and not (entry and _BUILT_INS.issuperset(map(_folded, entry))):
        raise _no_name(entry)
    # Otherwise it is a built-in such as web search, which the provider runs itself.


def description_of(tool: Any) -> str:
    """What a definition, or the object that stands for one, tells the model of its tool."""
    definition = dict(as_definition(tool) or {})
    declarations = list_at(definition, *_DECLARATIONS)
    inner = declarations[0] if declarations else get(definition, *_DEFINITIONS)
    own = text_at(definition, "description") or text_at(tool, "description")
    return own if inner is None else description_of(inner)


def _folded(key: str) -> str:
    return key.replace("_", "").lower()


def _name(definition: dict[str, Any], *keys: str) -> str:
    name = get(definition, *keys)
    if not isinstance(name, str):
        raise _no_name(definition)
    return name


def _no_name(definition: Mapping[str, Any]) -> ValueError:
    return ValueError(f"a tool definition has no name; its keys are {list(definition)}")


def _parameters(definition: dict[str, Any], is_gemini: bool) -> Any:
    schema = get(definition, *_PARAMETERS)
    if schema is not None:
        is_openapi = (is_gemini and "parameters" in definition) or has_capital_type(schema)
        return from_openapi(schema) if is_openapi else schema
    # A built-in that has a name, such as Anthropic's bash, has settings and no schema.
    if definition.get("type", "function") == "function":
        for key, value in definition.items():
            if value and isinstance(value, (Mapping, list, type)) and key not in _OTHER_STRUCTURES:
                raise ValueError(
                    f"the arguments of the tool {definition['name']!r} would go unchecked, since "
                    f'{key!r} is not a key that is read; put a JSON Schema under "parameters"'
                )
    return None


def has_capital_type(schema: Any) -> bool:
    """Whether its type is written as only Gemini writes it."""
    return isinstance(schema, Mapping) and schema.get("type") in _TYPES


def from_openapi(schema: Any) -> Any:
    """One of Gemini's schemas as JSON Schema. The SDK has its keywords in snake case."""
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
    return f"${key}" if key in ("ref", "defs") else camel_case(key)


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
