"""What a JSON Schema allows at each path, in a form that is quick to walk.

A shape errs on one side only: it may admit a value that the schema refuses, never the reverse.
Keywords that it does not model are ignored. So "this cannot fit" is always true, which is what
salvage and `fail_fast` rely on. For the exact answer, each shape has a compiled `validator`.
"""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Callable, Iterable
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, TypeAlias

from ..grammar.repairs import Path
from .spelling import grouped, plain_key, plain_spelling
from .subschemas import (
    ALL_TYPES,
    ANY_OF_KEYS,
    FIELD_NAMES,
    HOLDS_JSON,
    JSON_CLASSES,
    LOSS_CHECK,
    LOSS_CHECK_BEHIND_VALIDATOR,
    MEANS_DEFAULT,
    Conjunction,
    LossCheck,
    Subschemas,
    describe_types,
    type_of,
)
from .validators import Node, Validator, Validators
from .vocabulary import COMMON_FIELDS

# Gives a value that may be unfinished its type. A container's entries have theirs already.
Sketcher: TypeAlias = Callable[[Any], Any]

# A schema with no `type` that has one of these keywords is still written for that type.
_IMPLIED_TYPES = {
    **dict.fromkeys(("properties", "required", "additionalProperties"), "object"),
    **dict.fromkeys(("items", "prefixItems"), "array"),
}
# With one of these, a schema provides for keys that its `properties` do not name.
_ABOUT_OTHER_KEYS = (
    "additionalProperties patternProperties unevaluatedProperties propertyNames".split()
)
# Behind one of these, it may declare more properties than a branch knows of.
_UNFOLLOWED = "if dependencies dependentSchemas $dynamicRef $recursiveRef".split()
_UNNAMED_KEY = "\0"  # stands for any key that the schema does not name
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
# Shortens a setting of the schema for a message.
SHORT_LIMIT = reprlib.Repr()
SHORT_LIMIT.maxlevel, SHORT_LIMIT.maxstring, SHORT_LIMIT.maxlist = 3, 120, 30


class Objection(NamedTuple):
    """What a branch expects that a scalar is not, and the keyword that says so."""

    expected: str
    keyword: str


class Shapes:
    """The shapes of one schema document, each made once."""

    def __init__(
        self,
        validators: Validators,
        *,
        behind_validators: bool = False,
        make_sketcher: Callable[[Branch], Sketcher | None] = lambda branch: None,
    ) -> None:
        self.validators = validators
        self.subschemas = Subschemas(validators, behind_validators)
        self.make_sketcher = make_sketcher
        self.draft = validators.draft
        self.behind_validators = behind_validators
        self._made: dict[frozenset[frozenset[int]], Shape] = {}
        self._of_node: dict[int, Shape] = {}
        self.root = self.of([(validators.document,)])
        self.anything = self.of([()])
        self.nothing = self.of([])

    def of(self, sources: Iterable[Conjunction]) -> Shape:
        """The shape of a value that must fit all the subschemas of at least one source."""
        distinct = {frozenset(map(id, nodes)): nodes for nodes in sources}
        key = frozenset(distinct)
        if key not in self._made:
            self._made[key] = Shape(self, tuple(distinct.values()))
        return self._made[key]

    def of_node(self, node: Node) -> Shape:
        """The shape of a value that must fit this one subschema."""
        if id(node) not in self._of_node:
            self._of_node[id(node)] = self.of([(node,)])
        return self._of_node[id(node)]

    @cached_property
    def without_formats(self) -> Shapes:
        """The shapes of the same document, in which `format` only annotates."""
        return Shapes(Validators(self.validators.document, self.draft))

    def union(self, shapes: Iterable[Shape]) -> Shape:
        """The shape of a value that must fit at least one of these."""
        return self.of(nodes for shape in shapes for nodes in shape.sources)


class Shape:
    """The alternatives for one value. With no branches, nothing may stand here."""

    def __init__(self, shapes: Shapes, sources: tuple[Conjunction, ...]) -> None:
        self.shapes = shapes
        self.sources = sources

    @cached_property
    def validator(self) -> Validator:
        """Gives the exact verdict on a value here. It is compiled on first use."""
        return self.shapes.validators.for_alternatives(self.sources)

    @cached_property
    def without_formats(self) -> Shape:
        """The same shape as the specification has it, in which `format` only annotates."""
        return self.shapes.without_formats.of(self.sources)

    @cached_property
    def branches(self) -> list[Branch]:
        """The alternatives, with all unions written out."""
        expand = self.shapes.subschemas.expand
        return [Branch(self.shapes, nodes) for source in self.sources for nodes in expand(source)]

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that may stand here."""
        return frozenset[str]().union(*(branch.types for branch in self.branches))

    @cached_property
    def named_types(self) -> frozenset[str]:
        """The types that the schema asks for. A repair never turns a value into any other."""
        return frozenset[str]().union(*(branch.named_types() for branch in self.branches))

    @cached_property
    def unlimited_types(self) -> frozenset[type]:
        """The Python types of which `admits` takes every scalar."""
        return frozenset(kind for branch in self.branches for kind in branch.unlimited_types())

    @cached_property
    def admitted_words(self) -> frozenset[str]:
        """The strings that its enums list, and that `admits` takes."""
        return frozenset(filter(self.admits, self.words))

    @cached_property
    def words(self) -> frozenset[str]:
        """The strings that its enums list."""
        return frozenset[str]().union(*(branch.words for branch in self.branches))

    @cached_property
    def word_spellings(self) -> dict[str, list[str]]:
        """Those strings, grouped by their plain spelling."""
        return grouped(self.words, plain_spelling)

    @cached_property
    def takes_null(self) -> bool:
        """Whether null is a value here, and not only a way to ask for the default."""
        return any("null" in one.types and not one.keyword(MEANS_DEFAULT) for one in self.branches)

    @cached_property
    def options(self) -> list[Any]:
        """The only values that may stand here, or nothing if a branch does not list its values."""
        if any(branch.options is None for branch in self.branches):
            return []
        return [option for branch in self.branches for option in branch.options or ()]

    @cached_property
    def objects(self) -> list[Branch]:
        """The branches that take an object."""
        return [branch for branch in self.branches if "object" in branch.types]

    @cached_property
    def arrays(self) -> list[Branch]:
        """The branches that take an array."""
        return [branch for branch in self.branches if "array" in branch.types]

    @cached_property
    def properties(self) -> frozenset[str]:
        """The keys that any of its branches declares."""
        return frozenset(key for branch in self.branches for key in branch.properties)

    @cached_property
    def max_length(self) -> float:
        """The length of the longest string that may stand here, or 0 if none may."""
        return max((one.max_length for one in self.branches if "string" in one.types), default=0)

    @cached_property
    def held_json(self) -> Shape | None:
        """The shape of the JSON that a string here must hold, if any branch asks for JSON."""
        held = [branch.held_json for branch in self.branches if branch.held_json]
        return self.shapes.union(held) if held else None

    @cached_property
    def has_sketchers(self) -> bool:
        """Whether a snapshot gives any value here a type other than its JSON one."""
        return any(branch.sketcher for branch in self.branches)

    def child(self, step: str | int) -> Shape:
        """The shape of a member or an item."""
        return self.child_among(self.objects if isinstance(step, str) else self.arrays, step)

    def child_among(self, branches: list[Branch], step: str | int) -> Shape:
        """The shape of a member or an item, when only `branches` are still possible."""
        if len(branches) == 1:
            return branches[0].child(step)
        return self.shapes.union(branch.child(step) for branch in branches)

    def at(self, path: Path) -> Shape:
        """The shape at the end of `path`."""
        shape = self
        for step in path:
            shape = shape.child(step)
        return shape

    def takes_type_of(self, value: object) -> bool:
        """Whether a value of this JSON type may stand here."""
        return type_of(value) in self.types

    def admits(self, scalar: object) -> bool:
        """False only if the scalar is sure to fail as it stands."""
        for branch in self.branches:  # noqa: SIM110 (a generator would double the cost)
            if branch.objection(scalar) is None:
                return True
        return False

    @cached_property
    def is_free_text(self) -> bool:
        """Whether a string here has no fixed form, so that a cut one still makes sense."""
        strings = [branch for branch in self.branches if "string" in branch.types]
        return bool(strings) and all(
            branch.options is None and not branch.keyword("format") + branch.keyword("pattern")
            for branch in strings
        )

    def branches_of_type(self, container: dict[str, Any] | list[Any]) -> list[Branch]:
        """The branches of the container's type, whatever it holds."""
        return self.objects if isinstance(container, dict) else self.arrays

    def branches_for(self, container: dict[str, Any] | list[Any]) -> list[Branch]:
        """The branches of the container's type. In a union, those whose tags it matches, if any."""
        branches = self.branches_of_type(container)
        if len(branches) > 1 and isinstance(container, dict):
            return [branch for branch in branches if branch.matches_tags(container)] or branches
        return branches

    # The rest tells `losses.py` where to look.

    @cached_property
    def discriminator(self) -> tuple[str, dict[str, Branch]]:
        """A key whose words tell the objects of a union apart, and the branch for each word."""
        for key in self.objects[0].tags if self.objects else ():
            if all(key in branch.tags for branch in self.objects):
                pairs = [(word, one) for one in self.objects for word in one.child(key).words]
                if len(dict(pairs)) == len(pairs):
                    return key, dict(pairs)
        return "", {}

    @cached_property
    def may_lose(self) -> bool:
        """Whether anything at or below this shape could be accepted, and yet be lost."""
        seen, pending = {self}, [self]
        while pending:
            shape = pending.pop()
            if len(shape.objects) > 1 or any(one.may_lose_directly for one in shape.branches):
                return True
            inner = {child for branch in shape.branches for child in branch.children} - seen
            seen |= inner
            pending += inner
        for shape in seen:  # so that none of them has to search again
            shape.may_lose = False
        return False

    @cached_property
    def losing_branches(self) -> list[tuple[type, list[Branch]]]:
        """Each Python type of which a value could be lost here, and the branches that take it."""
        found: list[tuple[type, list[Branch]]] = [(dict, self.objects), (list, self.arrays)]
        for kind, name in ((str, "string"), (int, "integer"), (float, "number"), (bool, "boolean")):
            checking = [branch for branch in self.branches if kind in branch.checked_kinds]
            taking = [branch for branch in self.branches if name in branch.types] or checking
            found.append((kind, taking if any(branch in checking for branch in taking) else []))
        return [(kind, branches) for kind, branches in found if branches]


class Branch:
    """One alternative: subschemas that all apply, with no unions or references left."""

    def __init__(self, shapes: Shapes, nodes: Conjunction) -> None:
        self._shapes = shapes
        self.nodes = nodes
        constants = [[value] for value in self.keyword("const")] if shapes.draft > 4 else []
        self.options = _in_all(self.keyword("enum") + constants)
        self.words = frozenset(one for one in self.options or () if isinstance(one, str))
        self.types = ALL_TYPES
        for names in self.keyword("type"):
            self.types &= _with_integers([names] if isinstance(names, str) else names)
        if self.options is not None:
            self.types &= {type_of(one) for one in self.options if type(one) in JSON_CLASSES}
        self.required = [key for keys in self.keyword("required") for key in keys]
        # For each required field, the keys of which one must be present.
        self.needed_keys: list[list[str]] = [[key] for key in self.required] + [
            keys for fields in self.keyword(ANY_OF_KEYS) for keys in fields
        ]
        self.ordered_keys = [key for declared in self.keyword("properties") for key in declared]
        self.properties = set(self.ordered_keys)
        self.min_items = max(self.keyword("minItems"), default=0)
        self.max_items = min(self.keyword("maxItems"), default=inf)
        self.min_length = max(self.keyword("minLength"), default=0)
        self.max_length = min(self.keyword("maxLength"), default=inf)
        self._bounds = [
            (name, *_BOUNDS[name], bound)
            for name in _BOUNDS
            for bound in self.keyword(name)
            if not isinstance(bound, bool)
        ]
        # How many of an array's first items have a schema of their own, as in a tuple.
        tuples = map(shapes.subschemas.item_schemas, nodes)
        self.positions = max((len(first) for first, _ in tuples), default=0)
        self._has_patterns = bool(self.keyword("patternProperties"))
        self._children: dict[str | int | None, Shape] = {}

    def keyword(self, name: str) -> list[Any]:
        """Each value that the subschemas give to the keyword `name`."""
        return [node[name] for node in self.nodes if name in node]

    def objection(self, scalar: Any) -> Objection | None:
        """What this branch expects that the scalar is not, or None."""
        if self.options is not None:
            listed = self.words if isinstance(scalar, str) else self.options
            if scalar not in listed:
                return self._not_listed
        kind = type_of(scalar)
        if kind not in self.types:
            return Objection(describe_types(self.types), "type")
        if kind == "string" and not self.min_length <= len(scalar) <= self.max_length:
            if len(scalar) < self.min_length:
                return Objection(f"at least {self.min_length} characters", "minLength")
            return Objection(f"at most {self.max_length} characters", "maxLength")
        if kind in ("integer", "number"):
            for keyword, holds, words, bound in self._bounds:
                if not holds(scalar, bound):
                    return Objection(f"{words} {bound}", keyword)
        return None

    @cached_property
    def _not_listed(self) -> Objection:
        expected = f"one of {SHORT_LIMIT.repr(self.options)}"
        return Objection(expected, "enum" if self.keyword("enum") else "const")

    @cached_property
    def validator(self) -> Validator:
        """Gives the exact verdict on a value under this branch alone."""
        return self._shapes.validators.for_alternatives([self.nodes])

    def unlimited_types(self) -> list[type]:
        """The Python types of scalar to which it can have no objection."""
        kinds: dict[type, str] = {type(None): "null", bool: "boolean"}
        if not self._bounds:
            kinds |= {int: "integer", float: "number"}
        if (self.min_length, self.max_length) == (0, inf):
            kinds[str] = "string"
        return [kind for kind, name in kinds.items() if name in self.types and self.options is None]

    def named_types(self) -> frozenset[str]:
        """Its types, or if it allows them all, those that its keywords are written for."""
        if self.types != ALL_TYPES:
            return self.types
        return frozenset(kind for keyword, kind in _IMPLIED_TYPES.items() if self.keyword(keyword))

    def missing(self, members: dict[str, Any]) -> list[str]:
        """The required keys that an object lacks. A field with aliases goes by its first."""
        return [keys[0] for keys in self.needed_keys if members.keys().isdisjoint(keys)]

    @cached_property
    def optional_keys(self) -> list[str]:
        """The properties that may be given or left out, in the order of the schema."""
        needed = {key for keys in self.needed_keys for key in keys}
        return [key for key in self.ordered_keys if key not in needed and self.child(key).branches]

    def fields_in(self, members: dict[str, Any]) -> dict[str, Any]:
        """The values of an object's declared keys, by the field that each sets."""
        return {self.field_of(k): value for k, value in members.items() if k in self.properties}

    def field_of(self, key: str) -> str:
        """The field that a key sets. pydantic may take one field under several keys."""
        return self._fields.get(key, key)

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {key: name for names in self.keyword(FIELD_NAMES) for key, name in names.items()}

    def distinct_fields(self, keys: list[str]) -> list[str]:
        """The keys without any that is only another name for an earlier one."""
        return list({self.field_of(key): key for key in reversed(keys)}.values())[::-1]

    def takes_anything_at(self, key: str) -> bool:
        """Whether a member with this key is allowed, and checked for nothing."""
        return self.child(key).types == ALL_TYPES

    def provides_for(self, key: str) -> bool:
        """Whether the schema itself gives this key a place, so that it is no stray one."""
        if key in self.properties or key in self.required or self._welcomes_other_keys:
            return True
        return any(map(self.keyword, _UNFOLLOWED)) and key in self._shapes.validators.keys

    @cached_property
    def _welcomes_other_keys(self) -> bool:
        return any(one is not False for name in _ABOUT_OTHER_KEYS for one in self.keyword(name))

    @cached_property
    def held_json(self) -> Shape | None:
        """The shape of the JSON that a string must hold, if it must hold any."""
        nodes = tuple(self.keyword(HOLDS_JSON))
        return self._shapes.of([nodes]) if nodes else None

    @cached_property
    def sketcher(self) -> Sketcher | None:
        """What types a value for a snapshot. None leaves it as it is."""
        return self._shapes.make_sketcher(self)

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The properties by their plain spelling, or else by that of the field behind an alias."""
        aliases = [key for key in self._fields if key in self.properties]
        by_field = grouped(aliases, lambda key: plain_key(self._fields[key]))
        return by_field | grouped(self.properties, plain_key)

    def matches_tags(self, members: dict[str, Any]) -> bool:
        """Whether each tag that the object has is one of this branch's values."""
        return all(
            isinstance(members[key], (dict, list)) or self.child(key).admits(members[key])
            for key in self.tags
            if key in members
        )

    @cached_property
    def tags(self) -> list[str]:
        """The properties that list their values, and so can tell a union's branches apart."""
        return [
            key
            for key in self.properties
            if all(branch.options is not None for branch in self.child(key).branches)
        ]

    def child(self, step: str | int) -> Shape:
        """The shape of a member or an item."""
        if (known := self._children.get(step)) is not None:
            return known
        # Keys and indexes that the schema does not name share one entry, so memory stays flat.
        slot: str | int | None
        if isinstance(step, int):
            slot = min(step, self.positions)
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
        subschemas = self._shapes.subschemas
        if isinstance(step, int):
            tuples = map(subschemas.item_schemas, self.nodes)
            nodes = [first[step] if step < len(first) else rest for first, rest in tuples]
        else:
            nodes = [one for node in self.nodes for one in subschemas.member_schemas(node, step)]
        return self._shapes.of([tuple({id(n): n for n in nodes if n is not True}.values())])

    # The rest tells `losses.py` where to look, so that it can pass over most of an answer.

    @cached_property
    def nested_strays(self) -> list[tuple[str, set[str], set[str]]]:
        """For each property that is an object, the optional keys that a misplaced brace would lose.

        The first set has this object's, which that one would ignore. The second is the reverse.
        """
        found = []
        for key in self.ordered_keys:
            if len(objects := self.child(key).objects) == 1 and objects[0].properties:
                found.append((key, objects[0].ignored_of(self), self.ignored_of(objects[0])))
        return [
            (key, too_deep, too_high) for key, too_deep, too_high in found if too_deep or too_high
        ]

    def ignored_of(self, other: Branch) -> set[str]:
        """The other branch's optional keys that this one would ignore, common fields aside."""
        keys = set(other.optional_keys) - COMMON_FIELDS
        return {key for key in keys if self.takes_anything_at(key) and not self.provides_for(key)}

    @cached_property
    def may_ignore_members(self) -> bool:
        """Whether it could accept an object that has a property's value under another key."""
        if "object" not in self.types or not self.properties:
            return False
        return self._shapes.behind_validators or not self.properties.issubset(self.required)

    @cached_property
    def may_ignore_all_members(self) -> bool:
        """Whether an object with none of its properties could reach it."""
        return self._shapes.behind_validators or not self.needed_keys

    @cached_property
    def loss_checks(self) -> list[LossCheck]:
        """The checks for values that it would accept, and then misread."""
        is_behind = self._shapes.behind_validators
        return self.keyword(LOSS_CHECK) + self.keyword(LOSS_CHECK_BEHIND_VALIDATOR) * is_behind

    @cached_property
    def checked_kinds(self) -> set[type]:
        """The Python types of value that it has a check for."""
        kinds = {kind for check in self.loss_checks for kind in check.kinds}
        return kinds if self.held_json is None else kinds | {str}

    @property
    def may_lose_directly(self) -> bool:
        """Whether a value could be lost here, and not only further in."""
        return self.may_ignore_members or self._has_patterns or bool(self.checked_kinds)

    @property
    def children(self) -> list[Shape]:
        """The shapes of its members and items, but for those that a pattern selects."""
        keys = [*self.properties, _UNNAMED_KEY] if "object" in self.types else []
        indexes = range(self.positions + 1) if "array" in self.types else ()
        return [*map(self.child, keys), *map(self.child, indexes)]

    @cached_property
    def losing_properties(self) -> list[tuple[str, Shape]]:
        """The properties in which something could be lost, with their shapes."""
        return [(key, self.child(key)) for key in self.properties if self.child(key).may_lose]

    @cached_property
    def has_losing_others(self) -> bool:
        """Whether something could be lost under a key that it does not name."""
        return self._has_patterns or self.child(_UNNAMED_KEY).may_lose


def _in_all(lists: list[list[Any]]) -> list[Any] | None:
    """The values that each of the lists has, or None if there is no list."""
    return [one for one in lists[0] if all(one in other for other in lists[1:])] if lists else None


def _with_integers(names: list[str]) -> set[str]:
    return {*names, "integer"} if "number" in names else set(names)
