"""Tool definitions from Python functions and types."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from ..excerpts import dotted
from ..grammar.repairs import Path
from ..providers.request_bodies import SHAPES, filled, placed
from ..schema.prepare import is_type
from .check import check_request, name_problem
from .problem import RequestProblem, RequestProblemKind
from .strict_mode import (
    ANTHROPIC,
    BEDROCK,
    DIALECTS,
    OPENAI,
    Dialect,
    check_root,
    has_type,
    is_typed,
    looks_around,
    walk,
)

ToolApi: TypeAlias = Literal["chat", "responses", "anthropic", "gemini", "bedrock"]
_CONSTRAINTS = (
    "pattern format multipleOf minimum maximum exclusiveMinimum exclusiveMaximum "
    "minItems maxItems minLength maxLength"
).split()
_INEXPRESSIBLE = ("allOf", "not", "if", "dependentRequired", "dependentSchemas")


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


class InexpressibleError(ValueError):
    """Says where a schema has something that strict mode cannot express, and why."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"at {dotted(path)}: {reason}")


def plain(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema, changed in place, without what only costs tokens or gets a request refused."""
    node: Any
    for _, node in walk(schema):
        for keyword in node.keys() & {"title", "discriminator"}:
            del node[keyword]
        if looks_around(node.get("pattern")):
            del node["pattern"]
    return schema


@dataclass(frozen=True)
class Narrowing:
    """Writes a schema in a strict dialect. What it leaves out is checked when the call is back."""

    dialect: Dialect
    null_for_default: bool  # whether a field with a default is required and nullable, or optional

    def of(self, node: Any, path: Path = ()) -> dict[str, Any]:
        """The strict form of `node`. Raises `InexpressibleError` if it has none."""
        if not isinstance(node, dict) or not is_typed(node):
            raise InexpressibleError(path, "It may be any value; give it a type.")
        for keyword in node.keys() & _INEXPRESSIBLE:
            raise InexpressibleError(path, f"It needs {keyword}; use a simpler type.")
        strict = {key: node[key] for key in ("type", "description", "enum") if key in node}
        strict |= self._constraints(node)
        if "const" in node:
            strict["enum"] = [node["const"]]
        if branches := node.get("anyOf", node.get("oneOf")):
            strict["anyOf"] = [self.of(branch, path) for branch in branches]
        if "$ref" in node:
            strict = self._reference(node["$ref"], strict)
        if has_type(node, "object"):
            strict = {"type": "object", **strict, **self._object(node, path)}
        if has_type(node, "array"):
            strict["items"] = self._items(node, path)
        if "$defs" in node:
            strict["$defs"] = {name: self.of(one, (name,)) for name, one in node["$defs"].items()}
        return strict

    def _reference(self, target: str, siblings: dict[str, Any]) -> dict[str, Any]:
        """A reference stands alone. Anthropic, which allows few unions, takes a description."""
        allowed = {"description"} if self.dialect is ANTHROPIC else set()
        if siblings.keys() <= allowed:
            return {**siblings, "$ref": target}
        return {**siblings, "anyOf": [{"$ref": target}]}

    def _constraints(self, node: dict[str, Any]) -> dict[str, Any]:
        """Those that the dialect takes. The description tells of those that only OpenAI takes."""
        kept, told = {}, []
        for keyword in filter(node.__contains__, _CONSTRAINTS):
            # Anthropic takes only some regular expressions, so its own SDK sends none.
            is_risky = keyword == "pattern" and self.dialect in (ANTHROPIC, BEDROCK)
            if not is_risky and self.dialect.remedy(keyword, node[keyword]) is None:
                kept[keyword] = node[keyword]
            elif OPENAI.remedy(keyword, node[keyword]) is None:
                told.append(f"{keyword}: {node[keyword]}")
        if told:
            kept["description"] = f"{node.get('description', '')} ({', '.join(told)})".lstrip()
        return kept

    def _object(self, node: dict[str, Any], path: Path) -> dict[str, Any]:
        if "properties" not in node or node.get("additionalProperties", False) is not False:
            raise InexpressibleError(path, "Its keys are open; use a model, or a list of pairs.")
        properties, required = {}, []
        for name, member in node["properties"].items():
            properties[name] = self.of(member, (*path, name))
            if name in node.get("required", ()):
                required.append(name)
            elif self.null_for_default:
                required.append(name)
                properties[name] = _or_null(properties[name])
        return {"properties": properties, "required": required, "additionalProperties": False}

    def _items(self, node: dict[str, Any], path: Path) -> dict[str, Any]:
        positions = [*node.get("prefixItems", ()), *([node["items"]] if "items" in node else ())]
        if any(position != positions[0] for position in positions):
            raise InexpressibleError(path, "It is a tuple of different types; use a model.")
        return self.of(positions[0] if positions else True, path)


def _or_null(node: dict[str, Any]) -> dict[str, Any]:
    described = {"description": node.pop("description")} if "description" in node else {}
    branches = node["anyOf"] if node.keys() == {"anyOf"} else [node]
    null = {"type": "null"}
    return {**described, "anyOf": branches if null in branches else [*branches, null]}
