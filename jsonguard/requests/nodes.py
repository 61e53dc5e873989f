"""Finds the way around a JSON Schema that may be malformed, since it has not been checked yet."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from ..grammar.repairs import Path
from ..schema.references import References

Node: TypeAlias = Mapping[str, Any]

DEFINITIONS = ("$defs", "definitions")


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


class Nesting:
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
