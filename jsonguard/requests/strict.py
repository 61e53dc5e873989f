"""The subset of JSON Schema, and the limits, of OpenAI's strict mode."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..grammar.repairs import Path
from .problem import RequestProblem
from .problem import RequestProblemKind as Kind

FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")

_REMEDIES = {
    "allOf": "merge its parts into one schema",
    "not": "list what is allowed, with enum or anyOf",
    **dict.fromkeys(
        ("if", "then", "else", "dependentRequired", "dependentSchemas"),
        "write each case as a branch of anyOf",
    ),
}
_LOST_WHEN_FINE_TUNED = [
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "patternProperties",
]
_DEFINITIONS = ("$defs", "definitions")

_MAX_PROPERTIES = 5_000
_MAX_DEPTH = 10
_MAX_ENUM_VALUES = 1_000
_MAX_CHARACTERS = 120_000
_LARGE_ENUM = 250
_MAX_LARGE_ENUM_CHARACTERS = 15_000


def check_strict_schema(
    schema: Any, at: Path, *, fine_tuned: bool = False
) -> Iterator[RequestProblem]:
    root = _resolved(schema, schema)
    if not _is_object(root) or "anyOf" in root:
        message = 'The root must be an object, and not anyOf; wrap it as {"result": ...}.'
        yield RequestProblem(Kind.ROOT_NOT_OBJECT, at, message)
    nodes = list(_walk(schema, at))
    for path, node in nodes:
        yield from _check_object(node, path)
        yield from _check_keywords(node, path, fine_tuned)
    yield from _check_totals([node for _, node in nodes], at)
    if (depth := _Depths(schema).of(schema)) > _MAX_DEPTH:
        message = f"Objects nest {depth} levels deep, and {_MAX_DEPTH} is the limit; flatten them."
        yield RequestProblem(Kind.LIMIT, at, message)


def subschemas(node: Mapping[str, Any]) -> Iterator[tuple[Path, Any]]:
    for keyword in ("properties", "patternProperties", *_DEFINITIONS):
        if isinstance(named := node.get(keyword), Mapping):
            yield from (((keyword, name), child) for name, child in named.items())
    for keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"):
        if isinstance(value := node.get(keyword), (list, tuple)):
            yield from (((keyword, index), child) for index, child in enumerate(value))
        elif isinstance(value, Mapping):
            yield (keyword,), value


def _walk(node: Any, path: Path) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    if isinstance(node, Mapping):
        yield path, node
        for steps, child in subschemas(node):
            yield from _walk(child, path + steps)


def _is_object(node: Any) -> bool:
    if not isinstance(node, Mapping):
        return False
    kind = node.get("type", "object" if "properties" in node else None)
    return kind == "object" or (isinstance(kind, list) and "object" in kind)


def _check_object(node: Mapping[str, Any], path: Path) -> Iterator[RequestProblem]:
    if not _is_object(node):
        return
    if node.get("additionalProperties") is not False:
        message = 'Every object must forbid other keys; set "additionalProperties": false.'
        yield RequestProblem(Kind.ADDITIONAL_PROPERTIES, path, message)
    required = set(node.get("required") or ())
    for name in node.get("properties") or ():
        if name not in required:
            message = (
                f'Every property must be required; add {name!r} to "required", and allow null.'
            )
            yield RequestProblem(Kind.NOT_REQUIRED, (*path, "properties", name), message)


def _check_keywords(
    node: Mapping[str, Any], path: Path, fine_tuned: bool
) -> Iterator[RequestProblem]:
    for keyword in node:
        if keyword in _REMEDIES:
            message = f"Strict mode does not support {keyword}; {_REMEDIES[keyword]}."
            yield RequestProblem(Kind.UNSUPPORTED_KEYWORD, (*path, keyword), message)
        elif fine_tuned and keyword in _LOST_WHEN_FINE_TUNED:
            message = (
                f"Fine-tuned models do not support {keyword}; drop it, and validate the answer."
            )
            yield RequestProblem(Kind.UNSUPPORTED_KEYWORD, (*path, keyword), message)
        elif keyword == "format" and node["format"] not in FORMATS:
            message = (
                f"The format {node['format']!r} is not supported; drop it, or use one of {FORMATS}."
            )
            yield RequestProblem(Kind.UNSUPPORTED_FORMAT, (*path, keyword), message)
    options = node.get("enum") or ()
    if len(options) > _LARGE_ENUM and (size := _characters(options)) > _MAX_LARGE_ENUM_CHARACTERS:
        message = (
            f"An enum of over {_LARGE_ENUM} strings may have {_MAX_LARGE_ENUM_CHARACTERS:,} "
            f"characters, and this has {size:,}; use fewer or shorter values."
        )
        yield RequestProblem(Kind.LIMIT, (*path, "enum"), message)


def _check_totals(nodes: list[Mapping[str, Any]], at: Path) -> Iterator[RequestProblem]:
    properties = [name for node in nodes for name in node.get("properties") or ()]
    options = [option for node in nodes for option in node.get("enum") or ()]
    others = [name for node in nodes for key in _DEFINITIONS for name in node.get(key) or ()]
    others += [node["const"] for node in nodes if "const" in node]
    totals = (
        ("properties", len(properties), _MAX_PROPERTIES),
        ("enum values", len(options), _MAX_ENUM_VALUES),
        (
            "characters of names and values",
            _characters(properties + options + others),
            _MAX_CHARACTERS,
        ),
    )
    for what, total, limit in totals:
        if total > limit:
            message = f"The schema has {total:,} {what}, and {limit:,} is the limit; split it up."
            yield RequestProblem(Kind.LIMIT, at, message)


def _characters(values: Any) -> int:
    return sum(len(value) for value in values if isinstance(value, str))


def _resolved(node: Any, root: Any) -> Any:
    reference = node.get("$ref") if isinstance(node, Mapping) else None
    if not (isinstance(reference, str) and reference.startswith("#")):
        return node
    for step in reference.split("/")[1:]:
        root = root.get(step) if isinstance(root, Mapping) else None
    return root


class _Depths:
    """How many objects deep a schema goes, through references. Recursion counts once."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._known: dict[int, int] = {}

    def of(self, node: Any) -> int:
        node = _resolved(node, self._root)
        if not isinstance(node, Mapping):
            return 0
        if id(node) not in self._known:
            self._known[id(node)] = 0
            inner = (self.of(c) for steps, c in subschemas(node) if steps[0] not in _DEFINITIONS)
            self._known[id(node)] = _is_object(node) + max(inner, default=0)
        return self._known[id(node)]
