"""Finds what each `$ref` in a schema document points at. Nothing is ever fetched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias

from ..grammar.repairs import Path

Node: TypeAlias = Any  # a subschema: a dict or a bool


class References:
    """The references of one document. Subschemas are told apart by their identity."""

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
