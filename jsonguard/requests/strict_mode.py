"""The subset of JSON Schema that each vendor's strict mode takes, and what it would refuse."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from ..grammar.repairs import Path
from ..schema.validators import References
from .problem import RequestProblem
from .problem import RequestProblemKind as Kind

Node: TypeAlias = Mapping[str, Any]

DEFINITIONS = ("$defs", "definitions")

# OpenAI's limits, each for one schema.
_MAX_PROPERTIES = 5_000
_MAX_DEPTH = 10
_MAX_ENUM_VALUES = 1_000
_MAX_CHARACTERS = 120_000
_LARGE_ENUM = 250
_MAX_LARGE_ENUM_CHARACTERS = 15_000
# Anthropic's limits, for all the strict schemas of a request together.
_MAX_STRICT_TOOLS = 20
_MAX_OPTIONAL = 24
_MAX_UNIONS = 16

_VALIDATE_AFTERWARDS = "drop it, and validate the answer"
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_BOUNDS = (
    "minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems"
).split()
_REFUSED_BY_ALL = {
    "oneOf": "use anyOf",
    "not": "list what is allowed, with enum or anyOf",
    "prefixItems": "give every item one schema, or use an object",
    "patternProperties": "name each property, or use a list of pairs",
    **dict.fromkeys(
        "if then else dependencies dependentRequired dependentSchemas".split(),
        "write each case as a branch of anyOf",
    ),
    **dict.fromkeys(
        "uniqueItems contains minContains maxContains additionalItems unevaluatedItems "
        "minProperties maxProperties propertyNames unevaluatedProperties".split(),
        _VALIDATE_AFTERWARDS,
    ),
}
# Escapes and character classes are matched first, so that nothing inside them is taken for syntax.
_REGEX_PARTS = re.compile(r"(\\[1-9]|\\k<|\(\?<?[=!])|\\.|\[(?:\\.|[^\]\\])*\]")


@dataclass(frozen=True)
class Dialect:
    """`refused` gives the remedy for each keyword that the vendor refuses."""

    name: str
    refused: Mapping[str, str]
    formats: tuple[str, ...]
    most_min_items: int | None = None
    refused_in_literals: str = ""  # characters, in the strings of an enum or a constant

    def remedy(self, keyword: str, value: Any) -> str | None:
        """What to do about a keyword that is refused with this value, or None if it is taken."""
        if keyword in self.refused:
            return self.refused[keyword]
        if keyword == "format" and value not in self.formats:
            return f"drop it, or use one of {', '.join(self.formats)}"
        if keyword == "pattern" and looks_around(value):
            return "write it without look-arounds and back-references, or drop it"
        if keyword in ("enum", "const") and self.refuses_literals(value):
            return f"its strings may hold no quote or line break, so {_VALIDATE_AFTERWARDS}"
        is_bounded = keyword == "minItems" and self.most_min_items is not None
        if is_bounded and isinstance(value, int) and value > (self.most_min_items or 0):
            return f"it may be {self.most_min_items} at most, so {_VALIDATE_AFTERWARDS}"
        return None

    def refuses_literals(self, value: Any) -> bool:
        """Whether a constant, or a value of an enum, has a character that is refused there."""
        values = value if isinstance(value, list) else [value]
        texts = [one for one in values if isinstance(one, str)]
        return any(char in text for text in texts for char in self.refused_in_literals)


def looks_around(pattern: Any) -> bool:
    """Whether a regular expression has a look-around or a back-reference, as no grammar can."""
    return isinstance(pattern, str) and any(_REGEX_PARTS.findall(pattern))


OPENAI = Dialect(
    "OpenAI's strict mode",
    {**_REFUSED_BY_ALL, "allOf": "merge its parts into one schema"},
    _FORMATS,
    refused_in_literals='"\n',
)
OPENAI_FINE_TUNED = replace(
    OPENAI,
    name="A fine-tuned model's strict mode",
    refused={
        **OPENAI.refused,
        **dict.fromkeys([*_BOUNDS, "minItems", "pattern", "format"], _VALIDATE_AFTERWARDS),
    },
)
ANTHROPIC = Dialect(
    "Anthropic's strict mode",
    {**_REFUSED_BY_ALL, **dict.fromkeys(_BOUNDS, _VALIDATE_AFTERWARDS)},
    (*_FORMATS, "uri"),
    most_min_items=1,
)
BEDROCK = replace(ANTHROPIC, name="Bedrock's strict mode")
DIALECTS = {"openai": OPENAI, "anthropic": ANTHROPIC, "bedrock": BEDROCK}


def check_strict_schema(schema: Any, at: Path, dialect: Dialect) -> Iterator[RequestProblem]:
    """The problems in one schema, whose place in the request is `at`."""
    is_openai = dialect in (OPENAI, OPENAI_FINE_TUNED)
    references = References(schema)
    nodes = list(walk(schema, at))
    for path, node in nodes:
        yield from _check_type(node, path)
        yield from _check_object(node, path)
        yield from _check_keywords(node, path, dialect)
        yield from _check_reference(node, path, references)
        if is_openai:
            yield from _check_for_openai(node, path, is_root=node is schema)
    nesting = ObjectDepth(schema)
    if is_openai:
        yield from _check_openai_totals([node for _, node in nodes], nesting.depth, at)
    elif nesting.is_recursive:
        message = f"{dialect.name} does not support recursion; use a flat list, with ids."
        yield RequestProblem(Kind.UNSUPPORTED_KEYWORD, at, message)


def check_root(schema: Any, at: Path) -> Iterator[RequestProblem]:
    """The problem with a schema that must be that of an object, as a tool's must."""
    is_reference = isinstance(schema, Mapping) and "$ref" in schema
    root = References(schema).target(schema) if is_reference else schema
    if root is None or not has_type(root, "object") or "anyOf" in root:
        message = 'The root must be an object, and not anyOf; wrap it as {"result": ...}.'
        yield RequestProblem(Kind.ROOT_NOT_OBJECT, at, message)


def check_items(schema: Any, at: Path) -> Iterator[RequestProblem]:
    """The arrays that lack "items", which OpenAI refuses in a tool even without strict mode."""
    for path, node in walk(schema, at):
        if has_type(node, "array") and "items" not in node:
            message = 'An array must have "items"; for any value, give it "items": {}.'
            yield RequestProblem(Kind.UNTYPED, path, message)


def check_anthropic_totals(schemas: Sequence[Any], tools: int) -> Iterator[RequestProblem]:
    """The limits on all the strict schemas of a request, of which `tools` belong to tools."""
    optional = unions = 0
    for _, node in (pair for schema in schemas for pair in walk(schema)):
        for name, member in members(node, "properties").items():
            optional += name not in entries(node, "required")
            unions += isinstance(member, dict) and (
                "anyOf" in member or len(entries(member, "type")) > 1
            )
    totals = (
        ("strict tools", tools, _MAX_STRICT_TOOLS),
        ("optional properties", optional, _MAX_OPTIONAL),
        ("properties with a union of types", unions, _MAX_UNIONS),
    )
    yield from _over_limits(totals, (), "The request", "use fewer, or make fewer tools strict")


def _check_type(node: Node, path: Path) -> Iterator[RequestProblem]:
    if not is_typed(node):
        yield RequestProblem(Kind.UNTYPED, path, "It may be any value; give it a type.")
    elif has_type(node, "array") and "items" not in node:
        yield RequestProblem(Kind.UNTYPED, path, 'Its items may be any value; give it "items".')
    elif entries(node, "items"):
        message = "A list of schemas is not supported here; give every item one schema."
        yield RequestProblem(Kind.UNSUPPORTED_KEYWORD, (*path, "items"), message)


def _check_object(node: Node, path: Path) -> Iterator[RequestProblem]:
    if not has_type(node, "object"):
        return
    if node.get("additionalProperties") is not False:
        message = 'Every object must forbid other keys; set "additionalProperties": false.'
        yield RequestProblem(Kind.ADDITIONAL_PROPERTIES, path, message)
    for index, name in enumerate(entries(node, "required")):
        if not isinstance(name, str) or name not in members(node, "properties"):
            message = f'{name!r} is required but is no property; add it to "properties".'
            yield RequestProblem(Kind.UNDEFINED, (*path, "required", index), message)


def _check_keywords(node: Node, path: Path, dialect: Dialect) -> Iterator[RequestProblem]:
    for keyword, value in node.items():
        if (remedy := dialect.remedy(keyword, value)) is None:
            continue
        is_the_value = keyword not in dialect.refused
        is_format = is_the_value and keyword == "format"
        what = f"the {keyword} {value!r}" if is_the_value else keyword
        yield RequestProblem(
            Kind.UNSUPPORTED_FORMAT if is_format else Kind.UNSUPPORTED_KEYWORD,
            (*path, keyword),
            f"{dialect.name} does not support {what}; {remedy}.",
        )


def _check_reference(node: Node, path: Path, references: References) -> Iterator[RequestProblem]:
    if "$ref" in node and references.target(node) is None:
        message = f"{node['$ref']!r} is not in this schema; put its target in $defs."
        yield RequestProblem(Kind.UNDEFINED, (*path, "$ref"), message)


def _check_for_openai(node: Node, path: Path, *, is_root: bool) -> Iterator[RequestProblem]:
    required = {name for name in entries(node, "required") if isinstance(name, str)}
    for name in members(node, "properties"):
        if name not in required:
            message = (
                f'Every property must be required; add {name!r} to "required", and allow null.'
            )
            yield RequestProblem(Kind.NOT_REQUIRED, (*path, "properties", name), message)
    if "$ref" in node and len(node) > 1 and not is_root:
        message = "A $ref may have no other keyword beside it; put it alone inside anyOf."
        yield RequestProblem(Kind.UNSUPPORTED_KEYWORD, (*path, "$ref"), message)
    if len(options := entries(node, "enum")) > _LARGE_ENUM:
        total = ("characters", _characters(options), _MAX_LARGE_ENUM_CHARACTERS)
        subject = f"This enum of over {_LARGE_ENUM} values"
        yield from _over_limits([total], (*path, "enum"), subject, "use fewer or shorter values")


def _check_openai_totals(nodes: list[Node], depth: int, at: Path) -> Iterator[RequestProblem]:
    properties = [name for node in nodes for name in members(node, "properties")]
    options = [option for node in nodes for option in entries(node, "enum")]
    others = [name for node in nodes for key in DEFINITIONS for name in members(node, key)]
    others += [node["const"] for node in nodes if "const" in node]
    characters = _characters(properties + options + others)
    totals = (
        ("properties", len(properties), _MAX_PROPERTIES),
        ("enum values", len(options), _MAX_ENUM_VALUES),
        ("characters of names and values", characters, _MAX_CHARACTERS),
        ("levels of objects", depth, _MAX_DEPTH),
    )
    yield from _over_limits(totals, at, "The schema", "split it up")


def _over_limits(
    totals: Iterable[tuple[str, int, int]], at: Path, subject: str, remedy: str
) -> Iterator[RequestProblem]:
    for what, total, limit in totals:
        if total > limit:
            message = f"{subject} has {total:,} {what}, and {limit:,} is the limit; {remedy}."
            yield RequestProblem(Kind.LIMIT, at, message)


def _characters(values: Iterable[Any]) -> int:
    return sum(len(value) for value in values if isinstance(value, str))


# The rest finds its way around a schema that may be malformed, since it has not been checked yet.


def subschemas(node: Node) -> Iterator[tuple[Path, Any]]:
    """The schemas directly inside this one, each with the steps that lead to it."""
    for keyword in ("properties", "patternProperties", *DEFINITIONS):
        yield from (((keyword, name), child) for name, child in members(node, keyword).items())
    for keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
        if isinstance(value := node.get(keyword), (list, tuple)):
            yield from (((keyword, index), child) for index, child in enumerate(value))
        elif value is not None:
            yield (keyword,), value
    if isinstance(others := node.get("additionalProperties"), Mapping) and others:
        yield ("additionalProperties",), others


def walk(node: Any, path: Path = ()) -> Iterator[tuple[Path, Node]]:
    """Every schema in this one, itself first. References are not followed."""
    if node is True:
        yield path, {}
    elif isinstance(node, Mapping):
        yield path, node
        for steps, child in subschemas(node):
            yield from walk(child, path + steps)


def members(node: Node, keyword: str) -> Node:
    """The object under a keyword, or an empty one."""
    value = node.get(keyword)
    return value if isinstance(value, Mapping) else {}


def entries(node: Node, keyword: str) -> Sequence[Any]:
    """The list under a keyword, or an empty one."""
    value = node.get(keyword)
    return value if isinstance(value, (list, tuple)) else ()


def has_type(node: Any, kind: str) -> bool:
    """Whether the schema names this type. One with properties and no type is an object."""
    if not isinstance(node, Mapping):
        return False
    named = node.get("type", "object" if "properties" in node else None)
    return named == kind or kind in entries(node, "type")


def is_typed(node: Node) -> bool:
    """Whether it says what kind of value it wants."""
    keywords = ("type", "properties", "enum", "const", "$ref", "anyOf", "oneOf", "allOf")
    return any(keyword in node for keyword in keywords)


class ObjectDepth:
    """How many objects deep a schema goes, through references, and whether it contains itself."""

    def __init__(self, root: Any) -> None:
        self._references = References(root)
        self._depths: dict[int, int | None] = {}  # None while that schema is being measured
        self.is_recursive = False
        self.depth = self._measure(root)

    def _measure(self, node: Any) -> int:
        if not isinstance(node, Mapping):
            return 0
        if id(node) not in self._depths:
            self._depths[id(node)] = None
            inner = [child for steps, child in subschemas(node) if steps[0] not in DEFINITIONS]
            inner += [self._references.target(node)] if "$ref" in node else []
            deepest = max(map(self._measure, inner), default=0)
            self._depths[id(node)] = has_type(node, "object") + deepest
        depth = self._depths[id(node)]
        self.is_recursive |= depth is None
        return depth or 0
