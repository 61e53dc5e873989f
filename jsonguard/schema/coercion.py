"""Repairs the parts of a value that its schema refuses, where one reading fits and loses nothing.

The walk asks a compiled validator about each entry of a refused container, and goes down only into
those that are refused too.
"""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any, NamedTuple

import jiter

from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from .shape import Branch, Shape, type_of
from .validators import holds_infinity

Coercion = tuple[RepairKind, Path]

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(\.[0-9]{1,300})?([eE][-+]?[0-9]{1,3})?")
_WORDS = {"true": True, "false": False, "True": True, "False": False, "null": None}


class Coerced(NamedTuple):
    """A value after coercion."""

    value: Any
    coercions: tuple[Coercion, ...]
    may_fit: bool  # False if the shape rules the value out, coerced or not


def coerce(value: Any, shape: Shape) -> Coerced:
    """Repair the parts of `value` that do not fit as they are. `value` itself is not changed."""
    try:
        return _Walk(value).visit(value, shape)
    except RecursionError:
        return Coerced(value, (), True)  # too deep to rule out


def coerce_refused(value: Any, shape: Shape) -> Coerced:
    """As `coerce`, for a value that `shape` is known to refuse. It may raise RecursionError."""
    return _Walk(value).repair(value, shape)


class _Walk:
    def __init__(self, root: Any) -> None:
        self._is_finite = not holds_infinity(root)
        # Without this, nested unions would walk the same subtree exponentially often. Each entry
        # keeps its value alive, so that the `id` is not used again.
        self._seen: dict[tuple[int, Shape], tuple[object, Coerced]] = {}

    def visit(self, value: Any, shape: Shape) -> Coerced:
        if shape.test(self._is_finite)(value):
            return Coerced(value, (), True)
        return self.repair(value, shape)

    def repair(self, value: Any, shape: Shape) -> Coerced:
        if isinstance(value, str):
            return self._reread(value, shape)
        if not isinstance(value, (dict, list)):
            return Coerced(value, (), False)
        key = (id(value), shape)
        if key not in self._seen:
            readings = [self._repair_entries(value, b) for b in shape.branches_for(value)]
            if len(readings) > 1:
                accepts = shape.test(self._is_finite)
                readings = [one for one in readings if one.may_fit and accepts(one.value)]
            is_clear = readings and all(same(one.value, readings[0].value) for one in readings)
            self._seen[key] = (value, readings[0] if is_clear else Coerced(value, (), False))
        return self._seen[key][1]

    def _repair_entries(self, container: Any, branch: Branch) -> Coerced:
        if isinstance(container, dict):
            may_fit = not branch.missing(container)
        else:
            may_fit = branch.min_items <= len(container) <= branch.max_items
        repaired = container.copy()
        coercions: list[Coercion] = []
        for step in branch.refused_entries(container, self._is_finite):
            entry = self.repair(container[step], branch.child(step))
            may_fit = may_fit and entry.may_fit
            repaired[step] = entry.value
            coercions.extend((kind, (step, *path)) for kind, path in entry.coercions)
        return Coerced(repaired, tuple(coercions), may_fit and bool(coercions))

    def _reread(self, text: str, shape: Shape) -> Coerced:
        unchanged = Coerced(text, (), False)
        options = {
            option
            for branch in shape.branches
            for option in branch.options or ()
            if isinstance(option, str) and option.lower() == text.lower()
        }
        if len(options) == 1 and text not in options:
            return Coerced(options.pop(), ((RepairKind.ENUM_CASE, ()),), True)
        try:
            held = _decode(text)
        except ValueError:
            return unchanged
        # A time takes both text and numbers, but "1430" does not mean 1,430 seconds.
        plain = [b for b in shape.branches if not ("string" in b.types and b.keyword("format"))]
        if options or not any(type_of(held) in branch.types for branch in plain):
            return unchanged
        is_container = isinstance(held, (dict, list))
        kind = RepairKind.DECODED_STRING if is_container else RepairKind.COERCED_SCALAR
        inner = self.visit(held, shape)
        return Coerced(inner.value, ((kind, ()), *inner.coercions), inner.may_fit)


def may_hold_a_value(start: str) -> bool:
    """Whether a string that starts like this could be coerced to another type."""
    return start.lstrip()[:1] in "{[-0123456789tfnTF"


def _decode(text: str) -> Any:
    """The value that `text` spells exactly, or ValueError."""
    if text in _WORDS:
        return _WORDS[text]
    if text.lstrip()[:1] in ("{", "["):
        held = jiter.from_json(text.encode(), allow_inf_nan=False)  # it nests only 200 deep
        if not holds_infinity(held):
            return held
    number = _NUMBER.fullmatch(text)
    if number and not any(number.groups()):
        return int(text)
    if number and Decimal(repr(float(text))) == Decimal(text):
        return float(text)
    raise ValueError(text)
