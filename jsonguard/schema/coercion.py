"""Lossless coercions: a string that holds the wanted value, and an enum in the wrong case."""

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple

from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from .shape import Branch, Shape, type_of

Coercion = tuple[RepairKind, Path]

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(\.[0-9]{1,300})?([eE][-+]?[0-9]{1,3})?")
_WORDS = {"true": True, "false": False, "True": True, "False": False, "null": None}


class Coerced(NamedTuple):
    value: Any
    coercions: tuple[Coercion, ...]
    may_fit: bool  # False if the shape rules the value out, coerced or not


def coerce(value: Any, shape: Shape) -> Coerced:
    """Mend the parts of `value` that cannot fit as they are. `value` itself is not changed."""
    return _Walk().visit(value, shape, ())


class _Walk:
    def __init__(self) -> None:
        # Without this, nested unions would walk the same subtree exponentially often.
        self._seen: dict[tuple[int, int], tuple[object, Coerced]] = {}

    def visit(self, value: Any, shape: Shape, path: Path) -> Coerced:
        if not isinstance(value, (dict, list)):
            if shape.admits(value):
                return Coerced(value, (), True)
            return self._reread(value, shape, path)
        branches = shape.branches_for(value)
        if len(branches) == 1:
            return self._visit_entries(value, branches[0], path)
        fitting: list[Coerced] = []
        for branch in branches:
            key = (id(value), id(branch))
            if key not in self._seen:
                self._seen[key] = (value, self._visit_entries(value, branch, path))
            outcome = self._seen[key][1]
            if outcome.may_fit and not outcome.coercions:
                return outcome
            if outcome.may_fit:
                fitting.append(outcome)
        if fitting and all(same(outcome.value, fitting[0].value) for outcome in fitting):
            return fitting[0]
        return Coerced(value, (), False)

    def _visit_entries(self, container: Any, branch: Branch, path: Path) -> Coerced:
        if isinstance(container, dict):
            entries: Any = container.items()
            may_fit = all(key in container for key in branch.required)
        else:
            entries = enumerate(container)
            may_fit = branch.min_items <= len(container) <= branch.max_items
        mended = container
        coercions: list[Coercion] = []
        for step, item in entries:
            outcome = self.visit(item, branch.child(step), (*path, step))
            may_fit = may_fit and outcome.may_fit
            if outcome.coercions:
                mended = container.copy() if mended is container else mended
                mended[step] = outcome.value
                coercions.extend(outcome.coercions)
        return Coerced(mended, tuple(coercions), may_fit)

    def _reread(self, scalar: object, shape: Shape, path: Path) -> Coerced:
        unchanged = Coerced(scalar, (), False)
        if not isinstance(scalar, str):
            return unchanged
        options = {
            option
            for branch in shape.branches
            for option in branch.options or ()
            if isinstance(option, str) and option.lower() == scalar.lower()
        }
        if options:
            is_clear = len(options) == 1
            return (
                Coerced(options.pop(), ((RepairKind.ENUM_CASE, path),), True)
                if is_clear
                else unchanged
            )
        try:
            held = _decode(scalar)
        except ValueError:
            return unchanged
        if type_of(held) not in shape.types:
            return unchanged
        is_container = isinstance(held, (dict, list))
        kind = RepairKind.DECODED_STRING if is_container else RepairKind.COERCED_SCALAR
        inner = self.visit(held, shape, path)
        return Coerced(inner.value, ((kind, path), *inner.coercions), inner.may_fit)


def may_hold_a_value(start: str) -> bool:
    """Whether a string that starts like this could be coerced to another type."""
    return start.lstrip()[:1] in "{[-0123456789tfnTF"


def _decode(text: str) -> Any:
    """The value that `text` spells exactly, or ValueError."""
    if text in _WORDS:
        return _WORDS[text]
    if text.lstrip()[:1] in ("{", "["):
        return json.loads(text, parse_constant=_refuse)
    number = _NUMBER.fullmatch(text)
    if number and not any(number.groups()):
        return int(text)
    if number and Decimal(repr(float(text))) == Decimal(text):
        return float(text)
    raise ValueError(text)


def _refuse(constant: str) -> None:
    raise ValueError(constant)
