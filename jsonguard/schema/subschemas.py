"""How to read a JSON Schema document: its types, our own keywords, and which subschemas apply."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from .validators import Node, Validators

Conjunction: TypeAlias = tuple[Node, ...]  # subschemas that all apply

# The outline of a pydantic type adds these keywords, for what JSON Schema cannot say.

# Holds a schema that applies only after the user's own code has had the raw value.
BEHIND_VALIDATOR = "x-jsonguard-behind"
# Holds, for each required field that has several aliases, the keys of which one must be present.
ANY_OF_KEYS = "x-jsonguard-any-of-keys"
# Holds the attribute that each key of an object sets.
FIELD_NAMES = "x-jsonguard-names"
# Marks the null that a tool's caller may write to leave a parameter out.
MEANS_DEFAULT = "x-jsonguard-means-default"
# Holds the schema of the JSON that a string must hold.
HOLDS_JSON = "x-jsonguard-holds-json"
# Marks the subschema of a `Decimal`.
EXACT_NUMBER = "x-jsonguard-exact-number"
# Each holds a `LossCheck`. The second is for a value that only a validator can have let through.
LOSS_CHECK = "x-jsonguard-loss"
LOSS_CHECK_BEHIND_VALIDATOR = "x-jsonguard-loss-behind"

ALL_TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    str: "string",
    list: "array",
    dict: "object",
}
JSON_CLASSES = frozenset({*_TYPE_NAMES, float})
# Unions inside unions multiply. Past this many branches a union is ignored, which is sound.
_MAX_BRANCHES = 512


class LossCheck(NamedTuple):
    """Finds values that a subschema accepts and then misreads. It is run on those of `kinds`."""

    kinds: tuple[type, ...]
    applies_to: Callable[[Any], bool]
    message: str
    keyword: str


def type_of(value: object) -> str:
    """The narrowest JSON Schema type of a plain JSON value."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPE_NAMES[type(value)]


def has_entry(value: object, step: str | int) -> bool:
    """Whether the value is an object with this key, or an array with this index."""
    if isinstance(value, list):
        return isinstance(step, int) and step < len(value)
    return isinstance(value, dict) and step in value


def describe_types(types: frozenset[str]) -> str:
    """The types in words, for a message."""
    names = sorted(types - {"integer"} if "number" in types else types)
    return " or ".join(names) or "nothing"


class Subschemas:
    """Finds the subschemas that apply to a value, a member or an item, by the document's draft."""

    def __init__(self, validators: Validators, behind_validators: bool) -> None:
        self._validators = validators
        self._draft = validators.draft
        self._behind_validators = behind_validators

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
        # A reference that leads out of the document, to a meta-schema, gives None and so no rule.
        target = [self._validators.references.target(node)] if "$ref" in node else []
        if target and self._draft < 2019:
            return self.expand(target, path)  # older drafts ignore the siblings of $ref
        if self._behind_validators and BEHIND_VALIDATOR in node:
            target.append(node[BEHIND_VALIDATOR])
        alternatives = _product([(node,)], self.expand([*target, *node.get("allOf", ())], path))
        for keyword in ("anyOf", "oneOf"):
            if keyword in node:
                union = [found for one in node[keyword] for found in self._expand_node(one, path)]
                alternatives = _product(alternatives, union)
        return alternatives

    def matching(self, node: Node, key: str) -> list[Node]:
        """The subschemas in the node's `patternProperties` that apply to `key`."""
        return [
            subschema
            for pattern, subschema in node.get("patternProperties", {}).items()
            if self._validators.for_rule({"pattern": pattern}).accepts(key)
        ]

    def member_schemas(self, node: Node, key: str) -> list[Node]:
        """The subschemas that the node applies to an object's member."""
        found = self.matching(node, key)
        if key in node.get("properties", ()):
            found.append(node["properties"][key])
        return found or [node.get("additionalProperties", True)]

    def item_schemas(self, node: Node) -> tuple[list[Node], Node]:
        """The subschemas that the node applies to an array's first items, and to the rest."""
        items = node.get("items", True)
        if isinstance(items, list):
            return items, node.get("additionalItems", True)
        return node.get("prefixItems", []) if self._draft >= 2020 else [], items


def _product(left: list[Conjunction], right: list[Conjunction]) -> list[Conjunction]:
    if len(left) * len(right) > _MAX_BRANCHES:
        return left
    return [first + second for first in left for second in right]
