"""A schema's reasons for saying no, and how to find them for a JSON Schema.

jsonschema-rs's own errors explain every branch of every union, which is exponential under a
recursive `anyOf`. So it is asked only whether a subschema accepts a value. The search follows the
subschemas that say no, and in a union only the branch that the value comes closest to.
"""

from __future__ import annotations

import reprlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

from ..grammar.repairs import Path
from .fit import MAX_VIOLATIONS, Violation
from .shape import SHORT_LIMIT, Shape, Shapes
from .subschemas import describe_types, type_of
from .validators import Node, Validator

# The keywords that hold no subschema, and what is said of a value that breaks each.
_RULES = {
    "type": "is not of type {}",
    "enum": "is not one of {}",
    "const": "is not {}",
    "minimum": "is less than the minimum of {}",
    "maximum": "is greater than the maximum of {}",
    "exclusiveMinimum": "is less than or equal to the minimum of {}",
    "exclusiveMaximum": "is greater than or equal to the maximum of {}",
    "multipleOf": "is not a multiple of {}",
    "minLength": "is too short (the minimum length is {})",
    "maxLength": "is too long (the maximum length is {})",
    "pattern": "does not match {}",
    "format": "is not in the format {}",
    "minItems": "is too short (the minimum length is {})",
    "maxItems": "is too long (the maximum length is {})",
    "uniqueItems": "has non-unique elements",
    "minProperties": "has too few properties (the minimum is {})",
    "maxProperties": "has too many properties (the maximum is {})",
}
# These cannot be checked apart from their neighbours, so they are named when nothing else fails.
_LAST_RESORTS = {
    "contains": "does not hold the right number of items that match {}",
    "unevaluatedProperties": "has properties that the schema does not allow",
    "unevaluatedItems": "has items that the schema does not allow",
}
_VALUES = reprlib.Repr()
_VALUES.maxlevel, _VALUES.maxstring = 2, 60


class _Failure(NamedTuple):
    """A subschema that refuses a value, for reasons still to be found."""

    node: Node
    value: Any
    path: Path
    keyword: str | None  # the keyword that holds the subschema


class _LoneKeyword(NamedTuple):
    """One keyword that holds no subschema, ready to be checked apart from its neighbours."""

    validator: Validator
    keyword: str
    words: str


_Findings: TypeAlias = Iterable[Violation | _Failure]
_Entries: TypeAlias = Iterable[tuple[str | int, Node]]


def find_violations(value: Any, shape: Shape) -> list[Violation]:
    """The first reasons why `shape` refuses `value`. There is always at least one."""
    search = _search_of(shape.shapes)
    found: dict[Violation, None] = {}
    seen: set[tuple[int, Path]] = set()
    stack = [iter(search.in_union(shape.sources, value, (), "anyOf"))]
    while stack and len(found) < MAX_VIOLATIONS:
        finding = next(stack[-1], None)
        if finding is None:
            stack.pop()
        elif isinstance(finding, Violation):
            found[finding] = None
        elif (id(finding.node), finding.path) not in seen:
            seen.add((id(finding.node), finding.path))
            stack.append(iter(search.in_subschema(finding)))
    return list(found) or [_violation(value, (), "does not fit the schema", None)]


@lru_cache(128)
def _search_of(shapes: Shapes) -> _Search:
    return _Search(shapes)


class _Search:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._rules: dict[int, dict[str, _LoneKeyword]] = {}  # by the `id` of their subschema

    def in_subschema(self, failure: _Failure) -> _Findings:
        node, value, path, holder = failure
        if node is False:
            yield _violation(value, path, "is not allowed here", holder)
            return
        ignores_siblings = "$ref" in node and self._shapes.draft < 2019
        rules = self._rules_of(node)
        is_explained = False
        for keyword in ["$ref"] if ignores_siblings else node:
            if (rule := rules.get(keyword)) is None:
                for finding in self._in_keyword(node, keyword, value, path):
                    is_explained = True
                    yield finding
            elif not rule.validator.accepts(value):
                is_explained = True
                yield _violation(value, path, rule.words, rule.keyword)
        if not is_explained:
            last = next((keyword for keyword in _LAST_RESORTS if keyword in node), None)
            words = _LAST_RESORTS[last].format(SHORT_LIMIT.repr(node[last])) if last else ""
            yield _violation(value, path, words or "does not fit the schema", last or holder)

    def in_union(self, options: Any, value: Any, path: Path, keyword: str) -> _Findings:
        """Why none of the options, each a tuple of subschemas, accepts the value."""
        if len(options) > 1:
            union = self._shapes.of(options)
            if type_of(value) not in union.types and not union.options:
                words = f"is not of type {describe_types(union.types)}"
                return [_violation(value, path, words, "type")]
            if union.options and not union.admits(value):
                return [_violation(value, path, _words("enum", union.options), "enum")]
            if (unknown_tag := _unknown_tag(value, union, path)) is not None:
                return [unknown_tag]
            options = [max(options, key=lambda nodes: _closeness(value, self._shapes.of([nodes])))]
        return self._failing([node for nodes in options for node in nodes], value, path, keyword)

    def _in_keyword(self, node: Node, keyword: str, value: Any, path: Path) -> _Findings:
        setting = node[keyword]
        is_object, is_array = isinstance(value, dict), isinstance(value, list)
        match keyword:
            case "$ref" | "$dynamicRef" | "$recursiveRef":
                target = self._shapes.validators.references.target(node, keyword)
                return self._failing([] if target is None else [target], value, path, keyword)
            case "allOf":
                return self._failing(setting, value, path, keyword)
            case "anyOf" | "oneOf" if not any(self._accepts(one, value) for one in setting):
                return self.in_union([(one,) for one in setting], value, path, keyword)
            case "oneOf" if sum(self._accepts(one, value) for one in setting) > 1:
                return [_violation(value, path, "fits more than one of the given schemas", keyword)]
            case "not" if self._accepts(setting, value):
                words = f"must not fit {SHORT_LIMIT.repr(setting)}"
                return [_violation(value, path, words, keyword)]
            case "if" if self._shapes.draft >= 7:
                outcome = "then" if self._accepts(setting, value) else "else"
                return self._failing([node.get(outcome, True)], value, path, outcome)
            case "required" if is_object:
                return _missing(setting, value, path, keyword)
            case "dependencies" | "dependentRequired" | "dependentSchemas" if is_object:
                return self._in_dependencies(setting, keyword, value, path)
            case "propertyNames" if is_object:
                refused = (key for key in value if not self._accepts(setting, key))
                return (
                    _violation(k, (*path, k), "is not an allowed key", keyword) for k in refused
                )
            case "additionalProperties" if is_object and setting is False:
                return _unexpected([key for key, _ in self._members(node, keyword, value)], path)
            case "properties" | "patternProperties" | "additionalProperties" if is_object:
                return self._in_entries(self._members(node, keyword, value), value, path, keyword)
            case "prefixItems" | "items" | "additionalItems" if is_array:
                return self._in_entries(self._items(node, keyword, value), value, path, keyword)
        return ()

    def _rules_of(self, node: Node) -> dict[str, _LoneKeyword]:
        if id(node) not in self._rules:
            # Draft 4 writes `exclusiveMinimum` as a flag, which belongs to the rule of `minimum`.
            flags = [k for k in node if k.startswith("exclusive") and isinstance(node[k], bool)]
            keywords = _RULES.keys() & node.keys() - set(flags)
            self._rules[id(node)] = {keyword: self._rule(node, keyword) for keyword in keywords}
        return self._rules[id(node)]

    def _rule(self, node: Node, keyword: str) -> _LoneKeyword:
        rule, setting = {keyword: node[keyword]}, node[keyword]
        if node.get(flag := f"exclusive{keyword.title()}") is True:
            rule[flag], keyword = True, flag
        return _LoneKeyword(
            self._shapes.validators.for_rule(rule), keyword, _words(keyword, setting)
        )

    def _in_dependencies(self, setting: Any, keyword: str, members: Any, path: Path) -> _Findings:
        for needed in [setting[key] for key in setting if key in members]:
            if isinstance(needed, list):
                yield from _missing(needed, members, path, keyword)
            else:
                yield from self._failing([needed], members, path, keyword)

    def _members(self, node: Node, keyword: str, members: dict[str, Any]) -> _Entries:
        """The keys to which this keyword applies, each with its subschema."""
        declared, matching = node.get("properties", {}), self._shapes.subschemas.matching
        if keyword == "properties":
            return [(key, subschema) for key, subschema in declared.items() if key in members]
        if keyword == "patternProperties":
            return [(key, subschema) for key in members for subschema in matching(node, key)]
        return [(k, node[keyword]) for k in members if k not in declared and not matching(node, k)]

    def _items(self, node: Node, keyword: str, items: list[Any]) -> _Entries:
        """The indexes to which this keyword applies, each with its subschema."""
        first, rest = self._shapes.subschemas.item_schemas(node)
        if node[keyword] is first:
            return enumerate(first[: len(items)])
        return zip(range(len(first), len(items)), repeat(rest)) if node[keyword] is rest else ()

    def _in_entries(self, entries: _Entries, value: Any, path: Path, keyword: str) -> _Findings:
        for step, node in entries:
            if not self._accepts(node, value[step]):
                yield _Failure(node, value[step], (*path, step), keyword)

    def _failing(self, nodes: list[Node], value: Any, path: Path, keyword: str) -> _Findings:
        return [_Failure(n, value, path, keyword) for n in nodes if not self._accepts(n, value)]

    def _accepts(self, node: Node, value: Any) -> bool:
        return self._shapes.of_node(node).validator.accepts(value)


def _closeness(value: Any, option: Shape) -> tuple[bool, bool, int]:
    """Ranks the options of a union: by type, then by tags, then by the keys that they share."""
    branches = [branch for branch in option.branches if type_of(value) in branch.types]
    if not branches or not isinstance(value, dict):
        return bool(branches), any(branch.options is None for branch in branches), 0
    return max(
        (True, b.matches_tags(value), len(b.properties & value.keys()) - len(b.missing(value)))
        for b in branches
    )


def _unknown_tag(value: Any, union: Shape, path: Path) -> Violation | None:
    """The member that tells a union's objects apart, if it names none of them."""
    branches = union.objects
    for key in value if isinstance(value, dict) and len(branches) > 1 else ():
        if all(key in branch.tags for branch in branches):
            tag = union.child_among(branches, key)
            if not tag.admits(value[key]):
                return _violation(value[key], (*path, key), _words("enum", tag.options), "enum")
    return None


def _missing(keys: list[str], members: Any, path: Path, keyword: str) -> _Findings:
    for key in keys:
        if key not in members:
            yield Violation(
                (*path, key), f"{SHORT_LIMIT.repr(key)} is a required property", keyword
            )


def _unexpected(keys: list[Any], path: Path) -> _Findings:
    if keys:
        names = f"{_VALUES.repr(keys)[1:-1]} {'was' if len(keys) == 1 else 'were'}"
        message = "Additional properties are not allowed"
        yield Violation(path, message, "additionalProperties", f"{message} ({names} unexpected)")


def _words(keyword: str, setting: Any) -> str:
    is_list_of_types = keyword == "type" and isinstance(setting, list)
    limit = ", ".join(map(repr, setting)) if is_list_of_types else SHORT_LIMIT.repr(setting)
    return _RULES[keyword].format(limit)


def _violation(value: Any, path: Path, words: str, keyword: str | None) -> Violation:
    return Violation(path, f"the value {words}", keyword, f"{_VALUES.repr(value)} {words}")
