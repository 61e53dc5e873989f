"""What a JSON Schema allows at each path, in a form that is quick to walk.

A shape errs on one side only: it may admit a value that the schema refuses, never the reverse.
Keywords that it does not model are ignored. So "this cannot fit" is always true, which is what
coercion, salvage and `fail_fast` rely on; the real validator has the last word on "it fits".
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from math import inf
from typing import Any, TypeAlias
from urllib.parse import unquote

from ..grammar.repairs import Path

Node: TypeAlias = Any  # a subschema: a dict or a bool
Conjunction: TypeAlias = tuple[Node, ...]  # subschemas that all apply

# Holds a schema that applies only after the user's own code has had the raw value.
BEHIND_VALIDATOR = "x-jsonguard-behind"

_ALL_TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    str: "string",
    list: "array",
    dict: "object",
}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
# Unions inside unions multiply. Past this many branches a union is ignored, which is sound.
_MAX_BRANCHES = 512


def type_of(value: object) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPE_NAMES[type(value)]


class Shapes:
    """The shapes of one schema document, each made once."""

    def __init__(self, root: Node, *, draft: int = 2020, behind_validators: bool = False) -> None:
        self.draft = draft
        self._document = root
        self._behind_validators = behind_validators
        self._made: dict[frozenset[frozenset[int]], Shape] = {}
        # A nested $id changes what the references under it mean.
        self._follows_references = not any(map(_sets_base_uri, _descendants(root)))
        self.root = self.of([(root,)])

    def of(self, sources: Iterable[Conjunction]) -> Shape:
        distinct = {frozenset(map(id, nodes)): nodes for nodes in sources}
        key = frozenset(distinct)
        if key not in self._made:
            self._made[key] = Shape(self, tuple(distinct.values()))
        return self._made[key]

    def expand(self, nodes: Iterable[Node], path: tuple[int, ...] = ()) -> list[Conjunction]:
        """Write references, `allOf` and unions out as alternatives of plain subschemas."""
        alternatives: list[Conjunction] = [()]
        for node in nodes:
            alternatives = _product(alternatives, self._expand_node(node, path))
        return alternatives

    def _expand_node(self, node: Node, path: tuple[int, ...]) -> list[Conjunction]:
        if node is False:
            return []
        if not isinstance(node, dict) or id(node) in path:
            return [()]
        path = (*path, id(node))
        target = [self._resolve(node["$ref"])] if "$ref" in node else []
        if target and self.draft < 2019:
            return self.expand(target, path)  # older drafts ignore the siblings of $ref
        if self._behind_validators and BEHIND_VALIDATOR in node:
            target.append(node[BEHIND_VALIDATOR])
        alternatives = _product([(node,)], self.expand([*target, *node.get("allOf", ())], path))
        for keyword in ("anyOf", "oneOf"):
            if keyword in node:
                union = [found for one in node[keyword] for found in self._expand_node(one, path)]
                alternatives = _product(alternatives, union)
        return alternatives

    def _resolve(self, reference: str) -> Node:
        if not (self._follows_references and (reference == "#" or reference.startswith("#/"))):
            return True
        node = self._document
        for token in unquote(reference).split("/")[1:]:
            step = token.replace("~1", "/").replace("~0", "~")
            node = node[int(step)] if isinstance(node, list) else node[step]
        return node


class Shape:
    """The alternatives for one value. With no branches, nothing may stand here."""

    def __init__(self, shapes: Shapes, sources: tuple[Conjunction, ...]) -> None:
        self.shapes = shapes
        self.sources = sources

    @cached_property
    def branches(self) -> list[Branch]:
        found = (nodes for source in self.sources for nodes in self.shapes.expand(source))
        return [Branch(self.shapes, nodes) for nodes in found]

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset[str]().union(*(branch.types for branch in self.branches))

    def child(self, step: str | int) -> Shape:
        kind = "object" if isinstance(step, str) else "array"
        return self.child_among([b for b in self.branches if kind in b.types], step)

    def child_among(self, branches: list[Branch], step: str | int) -> Shape:
        if len(branches) == 1:
            return branches[0].child(step)
        return self.shapes.of(nodes for b in branches for nodes in b.child(step).sources)

    def at(self, path: Path) -> Shape:
        shape = self
        for step in path:
            shape = shape.child(step)
        return shape

    def admits(self, scalar: object) -> bool:
        return any(branch.objection(scalar) is None for branch in self.branches)

    @cached_property
    def is_free_text(self) -> bool:
        """Whether any start of a string here is as good a string as the whole."""
        strings = [branch for branch in self.branches if "string" in branch.types]
        return bool(strings) and all(
            branch.options is None and not branch.keyword("format") + branch.keyword("pattern")
            for branch in strings
        )

    def branches_for(self, container: dict[str, Any] | list[Any]) -> list[Branch]:
        """The branches that the container's type and its discriminating members leave."""
        kind = "object" if isinstance(container, dict) else "array"
        if len(self.branches) == 1 and kind in self.types:
            return self.branches
        branches = [branch for branch in self.branches if kind in branch.types]
        if len(branches) > 1 and isinstance(container, dict):
            return [branch for branch in branches if branch.matches_tags(container)] or branches
        return branches


class Branch:
    """One alternative: subschemas that all apply, with no unions or references left."""

    def __init__(self, shapes: Shapes, nodes: Conjunction) -> None:
        self._shapes = shapes
        self.nodes = nodes
        self.options: list[Any] | None = None
        constants = [[value] for value in self.keyword("const")] if shapes.draft > 4 else []
        for allowed in self.keyword("enum") + constants:
            known: list[Any] | None = self.options
            self.options = allowed if known is None else [o for o in known if o in allowed]
        self.types = _ALL_TYPES
        for names in self.keyword("type"):
            self.types &= _with_integers([names] if isinstance(names, str) else names)
        if self.options is not None:
            self.types &= {
                type_of(o) if type(o) in (*_TYPE_NAMES, float) else "" for o in self.options
            }
        self.required = [key for keys in self.keyword("required") for key in keys]
        self.properties = {key for declared in self.keyword("properties") for key in declared}
        self.min_items = max(self.keyword("minItems"), default=0)
        self.max_items = min(self.keyword("maxItems"), default=inf)
        self.min_length = max(self.keyword("minLength"), default=0)
        self.max_length = min(self.keyword("maxLength"), default=inf)
        self._bounds = [
            (*_BOUNDS[name], bound)
            for name in _BOUNDS
            for bound in self.keyword(name)
            if not isinstance(bound, bool)
        ]
        self._positions = max((len(self._tuple_of(node)[0]) for node in nodes), default=0)
        self._has_patterns = bool(self.keyword("patternProperties"))
        self._children: dict[str | int | None, Shape] = {}

    def keyword(self, name: str) -> list[Any]:
        return [node[name] for node in self.nodes if name in node]

    def objection(self, scalar: Any) -> str | None:
        """What this branch expects that the scalar is not, or None."""
        if self.options is not None and scalar not in self.options:
            return f"one of {self.options!r}"
        kind = type_of(scalar)
        if kind not in self.types:
            return describe_types(self.types)
        if kind == "string" and not self.min_length <= len(scalar) <= self.max_length:
            if len(scalar) < self.min_length:
                return f"at least {self.min_length} characters"
            return f"at most {self.max_length} characters"
        if kind in ("integer", "number"):
            for holds, words, bound in self._bounds:
                if not holds(scalar, bound):
                    return f"{words} {bound}"
        return None

    def matches_tags(self, members: dict[str, Any]) -> bool:
        return all(
            isinstance(members[key], (dict, list)) or self.child(key).admits(members[key])
            for key in self._tags
            if key in members
        )

    @cached_property
    def _tags(self) -> list[str]:
        return [
            key
            for key in self.properties
            if all(branch.options is not None for branch in self.child(key).branches)
        ]

    def child(self, step: str | int) -> Shape:
        # Keys and indexes that the schema does not name share one entry, so memory stays flat.
        slot: str | int | None
        if isinstance(step, int):
            slot = min(step, self._positions)
        elif step in self.properties:
            slot = step
        elif self._has_patterns:
            return self._make_child(step)
        else:
            slot = None
        if slot not in self._children:
            self._children[slot] = self._make_child(step)
        return self._children[slot]

    def _make_child(self, step: str | int) -> Shape:
        if isinstance(step, int):
            tuples = map(self._tuple_of, self.nodes)
            nodes = [first[step] if step < len(first) else rest for first, rest in tuples]
        else:
            nodes = [member for node in self.nodes for member in _members(node, step)]
        return self._shapes.of([tuple({id(n): n for n in nodes if n is not True}.values())])

    def _tuple_of(self, node: Node) -> tuple[list[Node], Node]:
        """The schemas of an array's first items, and the one for the rest."""
        items = node.get("items", True)
        if isinstance(items, list):
            return items, node.get("additionalItems", True)
        return node.get("prefixItems", []) if self._shapes.draft >= 2020 else [], items


def describe_types(types: frozenset[str]) -> str:
    names = sorted(types - {"integer"} if "number" in types else types)
    return " or ".join(names) or "nothing"


def _members(node: Node, key: str) -> list[Node]:
    try:
        found = [s for p, s in node.get("patternProperties", {}).items() if re.search(p, key)]
    except re.error:
        return []  # a pattern in a dialect that Python lacks
    if key in node.get("properties", ()):
        found.append(node["properties"][key])
    return found or [node.get("additionalProperties", True)]


def _with_integers(names: list[str]) -> set[str]:
    return {*names, "integer"} if "number" in names else set(names)


def _product(left: list[Conjunction], right: list[Conjunction]) -> list[Conjunction]:
    if len(left) * len(right) > _MAX_BRANCHES:
        return left
    return [first + second for first in left for second in right]


def _sets_base_uri(node: dict[str, Any]) -> bool:
    return isinstance(node.get("$id", node.get("id")), str)


def _descendants(node: Node) -> Iterator[dict[str, Any]]:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    for child in children:
        if isinstance(child, dict):
            yield child
        yield from _descendants(child)
