"""Tool definitions from Python functions and types."""

from typing import Any, Literal, TypeAlias, get_args

from ..providers.request_bodies import SHAPES, filled, placed
from ..schema.prepare import is_type
from .check import check_request, name_problem
from .narrowing import InexpressibleError, Narrowing, plain
from .problem import RequestProblem, RequestProblemKind
from .strict_mode import ANTHROPIC, DIALECTS, check_root

ToolApi: TypeAlias = Literal["chat", "responses", "anthropic", "gemini", "bedrock"]


def tool_definition(
    function_or_type: Any, *, api: ToolApi, strict: bool = True, name: str | None = None
) -> dict[str, Any]:
    """An entry for the request's `tools`, from a function's signature and docstring or a type.

    Parameters that are bound, or marked `Injected`, are left out. In strict mode a field with a
    default may be null; pass the same function or type in `tools=[...]` to get the default back.
    Raises ValueError for what strict mode cannot express. Gemini has no strict mode.
    """
    check_api(api)
    if not (callable(function_or_type) or is_type(function_or_type)):
        raise TypeError(f"a tool is a function or a type, not {type(function_or_type).__name__}")
    from ..schema.functions import function_name

    name = function_name(function_or_type) if name is None else name
    description, schema = _describe(function_or_type, name)
    try:
        return define(api, name, description, schema, strict=strict)
    except InexpressibleError as error:
        raise ValueError(
            f"strict mode cannot express {name}, {error} Or pass strict=False."
        ) from None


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
    problems: list[RequestProblem] = []
    # Anthropic allows few unions, and so few nulls, but there a field may also be optional.
    for null_for_default in (True, False) if dialect is ANTHROPIC else (True,):
        parameters = Narrowing(dialect, null_for_default).of(schema)
        entry = _entry(api, name, description, parameters, strict=True)
        problems = check_request(placed(shape.tool_lists[0], [entry]))
        if not problems:
            return entry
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


def _describe(tool: Any, name: str) -> tuple[str, dict[str, Any]]:
    """The tool's description, and its JSON Schema with each parameter's description in it."""
    import docstring_parser
    from pydantic import PydanticUserError, TypeAdapter

    from ..schema.functions import function_docstring, parameters_model

    is_function = not is_type(tool)
    try:
        schema = TypeAdapter(parameters_model(tool) if is_function else tool).json_schema()
    except PydanticUserError as error:
        raise TypeError(f"{name} has no JSON Schema: {error}") from error
    if "$ref" in schema:  # a recursive model
        schema = {**schema["$defs"][schema.pop("$ref").rpartition("/")[2]], **schema}
    described = schema.pop("description", "")
    docstring = docstring_parser.parse(function_docstring(tool) if is_function else described)
    properties = schema.get("properties", {})
    for parameter in docstring.params:
        if parameter.description and parameter.arg_name in properties:
            properties[parameter.arg_name].setdefault("description", parameter.description)
    return (docstring.description or "").strip(), schema
