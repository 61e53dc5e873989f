"""jsonschema-rs validators for a schema document and its parts, made safe for any JSON value.

jsonschema-rs has three gaps, which are closed here. It raises on a lone surrogate. It takes an
infinity, which `1e999` becomes under `repair="none"`, for no number at all. And it follows a
recursive schema down the data until the C stack overflows.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from math import inf
from typing import Any, TypeAlias

from ..grammar.repairs import Path
from .floats import EXACT_INTEGERS, largest_float

Node: TypeAlias = Any  # a subschema: a dict or a bool
Formats: TypeAlias = dict[str, Callable[[str], bool]]

_DOCUMENT_URI = "https://jsonguard.invalid/schema"  # only a name: validators are offline
DRAFT_NAMES = {4: "Draft4", 6: "Draft6", 7: "Draft7", 2019: "Draft201909", 2020: "Draft202012"}
_REFERENCES = frozenset({"$ref", "$dynamicRef", "$recursiveRef"})
_ON_NUMBERS = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
# These can turn a subschema's wrong "no" into a wrong "yes".
_NEGATING = frozenset({"not", "oneOf", "if", "maxContains"})
_ABOUT_CONTENT = ("contentEncoding", "contentMediaType")
# Larger than any float, and no integer, since an infinity cannot be used as one.
_HUGE = "1" + "0" * 309 + ".1234567"
_INFINITIES = {inf: Decimal(_HUGE), -inf: Decimal(f"-{_HUGE}")}
_SURROGATES_TO_PRIVATE_USE = {code: code + 0xF0000 for code in range(0xD800, 0xE000)}


class Validator:
    """Says whether values fit one compiled schema."""

    def __init__(self, compiled: Any, must_inspect: bool) -> None:
        self._is_valid = compiled.is_valid
        self._must_inspect = must_inspect

    def accepts(self, value: Any) -> bool:
        """Whether any JSON value fits. RecursionError if it is too deep to check."""
        if self._must_inspect and largest_float(value) == inf:
            value = _with_stand_ins(value)
        try:
            if self._is_valid(value):
                return True
        except UnicodeEncodeError:
            return self.accepts(_with_stand_ins(value))
        except ValueError as error:  # it compares values only to a depth of 255
            raise RecursionError(str(error)) from None
        may_be_wrong = not self._must_inspect and largest_float(value) == inf
        return may_be_wrong and self.accepts(_with_stand_ins(value))


class Validators:
    """Compiles the validators of one document. `format` is checked only if `formats` is given."""

    def __init__(self, document: Node, draft: int = 2020, formats: Formats | None = None) -> None:
        self.references = References(document, draft)
        self.document = document
        self.draft = draft
        self._formats = formats
        self._single_rules: dict[str, Validator] = {}

    def for_alternatives(self, alternatives: Iterable[Iterable[Node]]) -> Validator:
        """The validator for values that fit every subschema of at least one alternative."""
        options = [list(nodes) for nodes in alternatives]
        if len(options) == 1 and len(options[0]) == 1 and options[0][0] is self.document:
            return Validator(self._compile(self._as_json), self._must_inspect)
        joined = [{"allOf": [{}, *map(self._pointing_at, nodes)]} for nodes in options]
        schema: Node = {"anyOf": joined} if joined else {"not": {}}
        return Validator(self._compile(schema, registry=self._registry), self._must_inspect)

    def for_rule(self, rule: Mapping[str, Any]) -> Validator:
        """The validator for a few keywords that hold no subschema, such as one `pattern`."""
        key = repr(rule)
        if key not in self._single_rules:
            self._single_rules[key] = Validator(self._compile(rule), _misjudges_infinity(rule))
        return self._single_rules[key]

    def quick_check(self) -> Callable[[Any], bool] | None:
        """A check whose "yes" also shows that each integer is small enough for a float to hold.

        That spares most answers a walk in search of large floats. Its "no" settles nothing, and it
        may raise ValueError. There is none for a recursive schema, whose values are walked anyway,
        or where a negation could make the added bounds let more through.
        """
        if self.is_recursive or not _NEGATING.isdisjoint(self.keys):
            return None
        bounded = json.loads(json.dumps(self.document), object_hook=_with_bounded_integer)
        is_valid: Callable[[Any], bool] = self._compile(bounded).is_valid
        return is_valid

    def _pointing_at(self, node: Node) -> Node:
        if isinstance(node, bool):
            return {} if node else {"not": {}}  # draft 4 has no boolean schemas
        return {"$ref": _DOCUMENT_URI + as_fragment(self.references.paths[id(node)])}

    def _compile(self, schema: Node, **options: Any) -> Any:
        import jsonschema_rs

        # Any callback into Python slows the whole validator, even one that is never called.
        if self._formats and "format" in self.keys:
            options["formats"] = self._formats
        if not self.keys.isdisjoint(_ABOUT_CONTENT):
            options["keywords"] = dict.fromkeys(_ABOUT_CONTENT, _Annotation)
        validator = getattr(jsonschema_rs, f"{DRAFT_NAMES[self.draft]}Validator")
        return validator(schema, offline=True, validate_formats=bool(self._formats), **options)

    @cached_property
    def _registry(self) -> Any:
        import jsonschema_rs

        draft = getattr(jsonschema_rs, DRAFT_NAMES[self.draft])
        return jsonschema_rs.Registry(
            [(_DOCUMENT_URI, self._as_json)], draft=draft, retriever=_never_fetch
        )

    @cached_property
    def _as_json(self) -> Node:
        return _without_python_objects(self.document)

    @cached_property
    def is_recursive(self) -> bool:
        """Whether some chain of references may go on for ever."""
        return _is_recursive(self.document, self.references)

    @cached_property
    def asks_for_integers(self) -> bool:
        """Whether any subschema has the type `integer`."""
        return any(_names_integer(node) for _, node in objects_in(self.document))

    @cached_property
    def keys(self) -> set[str]:
        """The keys of all its objects, and so every keyword and every property that it has."""
        return {key for _, node in objects_in(self.document) for key in node}

    @cached_property
    def _must_inspect(self) -> bool:
        """Whether a "yes" can be trusted only after looking for infinities and deep nesting."""
        meets_infinities = self._formats is None  # both go with `repair="none"`
        nodes = (node for _, node in objects_in(self.document))
        return self.is_recursive or (meets_infinities and any(map(_misjudges_infinity, nodes)))


class References:
    """What each `$ref` of one document points at. Subschemas are told apart by their identity."""

    def __init__(self, document: Node, draft: int = 2020) -> None:
        self._document = document
        self._draft = draft
        self._targets: dict[tuple[int, str], Node | None] = {}

    @cached_property
    def paths(self) -> dict[int, Path]:
        """Where each object stands in the document, by its `id`."""
        return {id(node): path for path, node in objects_in(self._document)}

    def target(self, node: Node, keyword: str = "$ref") -> Node | None:
        """The subschema that `node` refers to, or None if this document does not hold it."""
        key = (id(node), keyword)
        if key not in self._targets:
            self._targets[key] = self._look_up(node, node[keyword])
        return self._targets[key]

    def _look_up(self, node: Node, reference: str) -> Node | None:
        from referencing.exceptions import Unresolvable

        try:
            # Walking to the node first applies each `$id` on the way, which moves the base URI.
            resolver = self._root_resolver.lookup(as_fragment(self.paths[id(node)])).resolver
            found = resolver.lookup(reference).contents
        except (Unresolvable, AttributeError, TypeError, ValueError):
            return None  # `referencing` raises the last three on a malformed document
        return found if isinstance(found, (Mapping, bool)) else None

    @cached_property
    def _root_resolver(self) -> Any:
        from referencing import Registry, jsonschema

        specification = {
            4: jsonschema.DRAFT4,
            6: jsonschema.DRAFT6,
            7: jsonschema.DRAFT7,
            2019: jsonschema.DRAFT201909,
            2020: jsonschema.DRAFT202012,
        }[self._draft]
        return Registry().resolver_with_root(specification.create_resource(self._document))


def as_fragment(path: Path) -> str:
    """A path as the JSON Pointer in a URI's fragment."""
    from urllib.parse import quote

    steps = (str(step).replace("~", "~0").replace("/", "~1") for step in path)
    return "#" + "".join(f"/{quote(step, safe='$')}" for step in steps)


def objects_in(document: Node) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    """Every object in a document with its path, whether or not it is a subschema."""
    pending: list[tuple[Path, Any]] = [((), document)]
    while pending:
        path, node = pending.pop()
        if isinstance(node, Mapping):
            yield path, node
            pending.extend(((*path, key), child) for key, child in node.items())
        elif type(node) in (list, tuple):
            pending.extend(((*path, index), child) for index, child in enumerate(node))


def _names_integer(node: Mapping[str, Any]) -> bool:
    named = node.get("type")
    return "integer" in (named if isinstance(named, list) else [named])


def _with_bounded_integer(node: dict[str, Any]) -> dict[str, Any]:
    if _names_integer(node):
        largest = int(EXACT_INTEGERS) - 1
        node["allOf"] = [*node.get("allOf", ()), {"minimum": -largest, "maximum": largest}]
    return node


def _with_stand_ins(value: Any) -> Any:
    """A copy in which what jsonschema-rs cannot take is replaced by something that acts alike."""
    if isinstance(value, str):
        return value.translate(_SURROGATES_TO_PRIVATE_USE)
    if isinstance(value, list):
        return list(map(_with_stand_ins, value))
    if isinstance(value, dict):
        keys, members = map(_with_stand_ins, value), map(_with_stand_ins, value.values())
        return dict(zip(keys, members, strict=True))
    return _INFINITIES.get(value, value) if isinstance(value, float) else value


def _misjudges_infinity(node: Mapping[str, Any]) -> bool:
    """Whether an infinity could pass wrongly. A `type` beside a bound makes it fail instead."""
    has_bare_bound = "type" not in node and not _ON_NUMBERS.isdisjoint(node)
    return has_bare_bound or not _NEGATING.isdisjoint(node)


def _is_recursive(document: Node, references: References) -> bool:
    from graphlib import CycleError, TopologicalSorter

    leads_to: TopologicalSorter[Any] = TopologicalSorter()
    for path, node in objects_in(document):
        for keyword in _REFERENCES.intersection(node):
            target = references.target(node) if keyword == "$ref" else None
            if target is None:
                return True
            for length in range(len(path) + 1) if isinstance(target, Mapping) else ():
                leads_to.add(path[:length], references.paths[id(target)])
    try:
        leads_to.prepare()
    except CycleError:
        return True
    return False


def _without_python_objects(node: Any) -> Any:
    """The document without the notes that an outline of a pydantic type keeps in tuples."""
    if isinstance(node, list):
        return list(map(_without_python_objects, node))
    if isinstance(node, dict):
        return {k: _without_python_objects(v) for k, v in node.items() if not isinstance(v, tuple)}
    return node


def _never_fetch(uri: str) -> Any:
    raise ValueError(f"{uri} is never fetched")


class _Annotation:
    """A keyword that checks nothing. jsonschema-rs would enforce `content*` in drafts 6 and 7."""

    def __init__(self, *_: object) -> None:
        pass

    def validate(self, instance: object) -> None:
        """Accept anything."""
