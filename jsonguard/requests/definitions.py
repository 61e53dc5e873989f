"""What a request says of a schema: a tool's definition, or the format of the answer."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

from ..providers.request_bodies import SHAPES, Slot, filled, placed
from ..providers.tools import Keywords, as_definition, description_of, read_tool, wrapped_schema
from ..schema.prepare import is_type, prepare_schema, unwrapped
from .check import check_request, name_problem
from .narrowing import InexpressibleError, Narrowing, Omission, plain
from .problem import RequestProblem, RequestProblemKind
from .strict_mode import (
    ANTHROPIC,
    DEFINITIONS,
    DIALECTS,
    OPENAI,
    check_root,
    has_type,
    is_typed,
    walk,
)

ToolApi: TypeAlias = Literal["chat", "responses", "anthropic", "gemini", "bedrock"]


def tool_definition(
    function_or_type: Any, *, api: ToolApi, strict: bool = True, name: str | None = None
) -> Any:  # a dict, but each SDK's annotations want a TypedDict of their own
    """An entry for the request's `tools`, from a function's signature and docstring, or a type.

    It also takes an MCP tool, or a definition in any API's form. Parameters that are bound, or
    marked `Injected`, are left out. In strict mode an optional field may be null; pass the same
    tool in `tools=[...]` to get the default back. Raises ValueError for what strict mode cannot
    express. Gemini has no strict mode.
    """
    check_api(api)
    own_name, description, schema = _describe_tool(function_or_type, name)
    name = own_name if name is None else name
    try:
        return define(api, name, description, schema, strict=strict)
    except InexpressibleError as error:
        raise ValueError(
            f"strict mode cannot express {name}, {error} Or pass strict=False."
        ) from None


def response_format(schema: Any, *, api: ToolApi) -> dict[str, Any]:
    """The keyword arguments that ask this API for an answer in this schema, strict where it can be.

    `schema` is a type or a JSON Schema, as for `Guard`, which checks what strict mode leaves out.
    Anthropic and Bedrock have only strict formats, so for them a schema that strict mode cannot
    express raises ValueError.
    """
    check_api(api)
    shape = SHAPES[api]
    name, document = _describe_answer(schema)
    slot = shape.formats[0]
    if shape.strict_mode is None:
        # Gemini heeds the schema only in JSON mode, which is set in the same `config`.
        json_mode = placed(*next(iter(shape.json_modes.items())))
        return {key: one | json_mode[key] for key, one in filled(slot, plain(document), {}).items()}
    dialect = DIALECTS[shape.strict_mode]
    if dialect is OPENAI:
        return _openai_format(slot, name, document)
    beside = {"name": name} if api == "bedrock" else {}
    ways: list[Omission] = ["optional", "required"]
    forms = (Narrowing(dialect, way).of(document) for way in ways)
    try:
        return _first_accepted((filled(slot, form, beside) for form in forms), "")
    except InexpressibleError as error:
        raise ValueError(
            f"{dialect.name} cannot express {name}, {error} Or ask for JSON in the prompt."
        ) from None


def _openai_format(slot: Slot, name: str, schema: dict[str, Any]) -> dict[str, Any]:
    if any(check_root(schema, ())):
        schema = _in_an_object(schema)
    try:
        form = Narrowing(OPENAI, "required").of(schema)
        return _first_accepted([filled(slot, form, {"name": name, "strict": True})], "")
    except InexpressibleError:
        return filled(slot, plain(schema), {"name": name, "strict": False})


def check_api(api: object) -> None:
    """Raise `ValueError` unless definitions can be written for this API."""
    if api not in get_args(ToolApi):
        raise ValueError(f"api must be one of {get_args(ToolApi)}, not {api!r}")


def define(
    api: ToolApi, name: str, description: str, schema: dict[str, Any], *, strict: bool
) -> dict[str, Any]:
    """A definition that passes `check_request`. Raises ValueError if there is none."""
    shape = SHAPES[api]
    if message := name_problem(name, shape):
        raise ValueError(message)
    if not strict or shape.strict_mode is None:
        for problem in check_root(schema, ()):
            raise ValueError(f"{name} cannot be a tool. {problem.message}")
        return _entry(api, name, description, plain(schema), strict=False)
    dialect = DIALECTS[shape.strict_mode]
    # Anthropic allows few unions, and so few nulls, but there a field may also be optional.
    ways: list[Omission] = ["null", "optional"] if dialect is ANTHROPIC else ["null"]
    forms = (Narrowing(dialect, way).of(schema) for way in ways)
    entries = (_entry(api, name, description, form, strict=True) for form in forms)
    return _first_accepted(entries, shape.tool_lists[0])


def _first_accepted(forms: Iterable[dict[str, Any]], tool_list: str) -> dict[str, Any]:
    """The first that is within the API's limits. Each is a request, or an entry of `tool_list`."""
    problems: list[RequestProblem] = []
    for form in forms:
        problems = check_request(placed(tool_list, [form]) if tool_list else form)
        if not problems:
            return form
        if problems[0].kind is not RequestProblemKind.LIMIT:
            break
    raise InexpressibleError((), problems[0].message)


def _entry(
    api: ToolApi, name: str, description: str, schema: dict[str, Any], *, strict: bool
) -> dict[str, Any]:
    shape = SHAPES[api]
    assert shape.tool is not None
    beside: dict[str, Any] = (
        {"name": name, "description": description} if description else {"name": name}
    )
    # Responses is strict unless it is told otherwise. Other vendors' older models refuse the key.
    if strict or shape.strict_mode == "openai":
        beside["strict"] = strict
    entry = filled(shape.tool, schema, beside)
    return {shape.tool_group: [entry]} if api == "gemini" else entry


def _in_an_object(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAI takes only an object as the root. A guard takes the answer out of it again."""
    key = "items" if has_type(schema, "array") else "value"
    definitions = {name: schema.pop(name) for name in DEFINITIONS if name in schema}
    wrapper = {"type": "object", "properties": {key: schema}, "required": [key], **definitions}
    node: Any
    for _, node in walk(wrapper):
        start, *steps = node.get("$ref", "").split("/")
        if start == "#" and definitions.keys().isdisjoint(steps[:1]):
            node["$ref"] = "/".join(["#", "properties", key, *steps])
    return wrapper


def _describe_answer(schema: Any) -> tuple[str, dict[str, Any]]:
    """A name for the format, and its JSON Schema."""
    if not isinstance(schema, Mapping) and not is_type(schema):
        raise TypeError(f"a schema is a JSON Schema dict or a type, not {type(schema).__name__}")
    prepare_schema(schema)  # so that what no guard could check raises here too
    while isinstance(schema, Mapping) and (inner := unwrapped(schema)) is not schema:
        schema = inner
    document = _copy(schema) if isinstance(schema, Mapping) else _json_schema(schema, "the type")
    if not is_typed(document):
        raise ValueError("the schema names no type")
    return re.sub(r"[^A-Za-z0-9_-]+", "_", str(document.get("title") or "answer"))[:64], document


def _describe_tool(tool: Any, name: str | None) -> tuple[str, str, dict[str, Any]]:
    """The name, the description and the JSON Schema of any kind of tool."""
    from ..schema.pydantic.functions import function_name

    if is_type(tool) or as_definition(tool) is None:
        if not (callable(tool) or is_type(tool)):
            kinds = "a function, a type, an MCP tool or a definition"
            raise TypeError(f"a tool is {kinds}, not {type(tool).__name__}")
        name = function_name(tool) if name is None else name
        return name, *_describe_code(tool, name)
    declared = list(read_tool(tool))
    if len(declared) != 1:
        raise ValueError(f"this entry declares {len(declared)} functions; pass one")
    name, schema = declared[0]
    if isinstance(schema, Mapping) and not is_typed(schema):
        schema = wrapped_schema(schema) or schema
    schema = schema.model if isinstance(schema, Keywords) else schema
    document = _json_schema(schema, name) if is_type(schema) else _copy(schema or {})
    return name, description_of(tool), {"type": "object", "properties": {}} | document


def _copy(schema: Mapping[str, Any]) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(json.dumps(schema, default=dict))
    document.pop("$schema", None)  # Gemini refuses it
    return document


def _json_schema(annotation: Any, name: str) -> dict[str, Any]:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        schema = TypeAdapter(annotation).json_schema()
    except PydanticUserError as error:
        raise TypeError(f"{name} has no JSON Schema: {error}") from error
    if "$ref" in schema:  # a recursive model
        schema = {**schema["$defs"][schema.pop("$ref").rpartition("/")[2]], **schema}
    return _copy(schema)


def _describe_code(tool: Any, name: str) -> tuple[str, dict[str, Any]]:
    """A function's or a type's description, and its schema with each parameter's in it."""
    import docstring_parser

    from ..schema.pydantic.functions import function_docstring, parameters_model

    is_function = not is_type(tool)
    schema = _json_schema(parameters_model(tool) if is_function else tool, name)
    described = schema.pop("description", "")
    docstring = docstring_parser.parse(function_docstring(tool) if is_function else described)
    properties = schema.get("properties", {})
    for parameter in docstring.params:
        if parameter.description and parameter.arg_name in properties:
            properties[parameter.arg_name].setdefault("description", parameter.description)
    return (docstring.description or "").strip(), schema
