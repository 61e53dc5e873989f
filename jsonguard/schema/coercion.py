"""Repairs the parts of a value that its schema refuses, where one reading fits and loses nothing.

A part that the schema would accept and then lose, as `losses.py` finds, counts as refused.

The walk asks a compiled validator about each entry of a refused container, and goes down only into
those that are refused too. A refused value is first repaired in place. Unless plain coercions are
enough for that, it is also taken out of its container and put into one, as `reshaping.py` allows.
Each value meets each shape at most once, so the work is linear.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from . import reshaping
from .fit import Coerced, CoercedPart
from .keys import is_empty, near_miss, respelled_keys
from .losses import any_has_loss, fits
from .reshaping import CalledTool
from .shape import Branch, Shape
from .strings import as_option, decoded, held_container, held_scalar, looks_like_json
from .subschemas import type_of

# The repairs that add or remove a container.
RESTRUCTURING = frozenset(
    {
        RepairKind.UNWRAPPED,
        RepairKind.SINGLE_ITEM,
        RepairKind.WRAPPED_IN_LIST,
        RepairKind.WRAPPED_IN_OBJECT,
    }
)
_LEFT_OUT = Coerced(None, True, [(RepairKind.PLACEHOLDER, ())])


def name_at(path: Path) -> str | None:
    """The `name` of the value at this path."""
    return next((step for step in reversed(path) if isinstance(step, str)), "") if path else None


def coerce(
    value: Any, shape: Shape, name: str | None = None, tool: CalledTool | None = None
) -> Coerced:
    """Repair the parts of `value` that do not fit as they are. `value` itself is not changed.

    `name` is the key that the value stands under, or that its list does. It is None for the root,
    and empty where there is no such key. `tool` is given for the arguments of a call.
    """
    try:
        return _Walk(tool).visit(value, shape, name)
    except RecursionError:
        return Coerced(value, True)  # too deep to rule out


def coerce_refused(value: Any, shape: Shape, name: str | None, tool: CalledTool | None) -> Coerced:
    """As `coerce`, for a value that is known not to fit. It may raise RecursionError."""
    return _Walk(tool).repair(value, shape, name)


class _Walk:
    def __init__(self, tool: CalledTool | None) -> None:
        self._tool = tool
        # Each entry keeps its value alive, so that the `id` is not used again.
        self._seen: dict[tuple[int, Shape, str | None], tuple[object, Coerced]] = {}

    def visit(self, value: Any, shape: Shape, name: str | None) -> Coerced:
        """The value as it stands if it fits, and otherwise repaired."""
        return Coerced(value, True) if fits(value, shape) else self.repair(value, shape, name)

    def repair(self, value: Any, shape: Shape, name: str | None) -> Coerced:
        """The one reading of a refused value that fits, or else what can be repaired within it."""
        key = (id(value), shape, name)
        if key in self._seen:
            return self._seen[key][1]
        best = self._in_place(value, shape, name)
        if not isinstance(best.value, (dict, list)) and type_of(best.value) in shape.types:
            return best  # such a scalar may stand here, so its shape is not what is wrong with it
        if best.is_reshaped or not best.may_fit:
            others = [*self._taken_out(value, shape, name), *self._put_in(value, shape, name)]
            others = [
                one
                for one in others
                if one.may_fit
                and type_of(one.value) in shape.named_types
                and fits(one.value, shape)
            ]
            if others and best.may_fit:
                best = _only([best, *others], value)
            elif others and not self._starts_as_the_list(value, shape, name):
                best = _only(others, value)
        if isinstance(value, (dict, list)):  # equal scalars may be one object, but need two results
            self._seen[key] = (value, best)
        return best

    def _starts_as_the_list(self, value: Any, shape: Shape, name: str | None) -> bool:
        """A list whose first item fits, or is a list where one may stand, is the wanted list."""
        if not (isinstance(value, list) and value and "array" in shape.types):
            return False
        item = shape.child(0)
        is_inner_list = isinstance(value[0], list) and "array" in item.types
        return is_inner_list or self.visit(value[0], item, name or "").may_fit

    def _in_place(self, value: Any, shape: Shape, name: str | None) -> Coerced:
        if isinstance(value, str):
            return as_option(value, shape) or self._decoded(value, shape, name)
        readings = []
        if isinstance(value, dict):
            readings = [self._members(value, branch) for branch in shape.branches_for(value)]
        elif isinstance(value, list):
            readings = [self._items(value, branch, name or "") for branch in shape.arrays]
        if len(readings) > 1:
            readings = [one for one in readings if one.may_fit and fits(one.value, shape)]
            readings = [one for one in readings if not one.is_reshaped] or readings
        return _only(readings, value)

    def _items(self, items: list[Any], branch: Branch, name: str) -> Coerced:
        repaired, parts = items.copy(), []
        for index in self._refused_items(items, branch):
            item = self.repair(items[index], branch.child(index), name)
            repaired[index] = item.value
            parts.append(CoercedPart((index,), (index,), item))
        return _container(repaired, parts, branch.min_items <= len(items) <= branch.max_items)

    def _refused_items(self, items: list[Any], branch: Branch) -> list[int]:
        first = min(branch.positions, len(items))
        refused = [n for n in range(first) if not fits(items[n], branch.child(n))]
        rest, shape = items[first:], branch.child(first)
        # Most long lists lose nothing, which is far quicker to find for all their items at once.
        test = partial(fits, shape=shape) if any_has_loss(rest, shape) else shape.validator.accepts
        return refused + [n for n, item in enumerate(rest, first) if not test(item)]

    def _members(self, members: dict[str, Any], branch: Branch) -> Coerced:
        new_keys = {} if members.keys() <= branch.properties else self._new_keys(members, branch)
        repaired, parts = {}, []
        for written, value in members.items():
            key, renaming = new_keys.get(written, (written, None))
            if fits(value, branch.child(key)):
                repaired[key] = value
                if renaming is None:
                    continue
                member = Coerced(value, True)
            elif (member := self._refused_member(key, value, branch)) is not _LEFT_OUT:
                repaired[key] = member.value
            if renaming is not None:
                member = member.under(renaming, member.value)
            parts.append(CoercedPart((key,), (written,), member))
        return _container(repaired, parts, not branch.missing(repaired))

    def _new_keys(
        self, members: dict[str, Any], branch: Branch
    ) -> dict[str, tuple[str, RepairKind]]:
        """What each key that is not the schema's own should be, and the repair that makes it so."""
        respelled = respelled_keys(members, branch)
        new_keys = {key: (new, RepairKind.KEY_SPELLING) for key, new in respelled.items()}
        if self._tool is not None:
            near = near_miss([respelled.get(key, key) for key in members], branch)
            if near is not None:
                written, key = near
                value = members[written]
                if not is_empty(value) and self._unmoved(value, branch.child(key), key).may_fit:
                    new_keys[written] = (key, RepairKind.RENAMED_KEY)
        return new_keys

    def _refused_member(self, key: str, value: Any, branch: Branch) -> Coerced:
        shape = branch.child(key)
        if not shape.branches and key not in branch.properties:
            is_dropped = self._tool is not None and is_empty(value)
            return _LEFT_OUT if is_dropped else Coerced(value, False)
        member = self.repair(value, shape, key)
        if _is_from_a_sibling(member, key, branch):
            member = Coerced(value, False)
        is_placeholder = not member.may_fit and reshaping.is_placeholder(value, self._tool)
        return _LEFT_OUT if is_placeholder and key in branch.optional_keys else member

    def _decoded(self, text: str, shape: Shape, name: str | None) -> Coerced:
        try:
            if shape.held_json is not None:
                return self._within_json(text, shape.held_json)
            if shape.named_types <= {"string"}:
                return Coerced(text, False)
            if not looks_like_json(text):
                return self._decoded_scalar(held_scalar(text), text, shape)
            held, syntax = held_container(text, shape)
        except ValueError:
            return Coerced(text, False)
        inner = self.visit(held, shape, name)
        if type_of(inner.value) not in shape.named_types:
            return Coerced(text, False)
        has_guessed_bracket = any(kind is RepairKind.MISSING_BRACKET for kind, _ in syntax)
        if has_guessed_bracket and not reshaping.has_only_declared_keys(inner.value, shape):
            return Coerced(text, False)  # the bracket may belong before one of the other keys
        repairs = [(kind, inner.repaired_path(path)) for kind, path in syntax]
        repairs.insert(0, (RepairKind.DECODED_STRING, ()))
        return Coerced(inner.value, inner.may_fit, repairs, [CoercedPart((), (), inner)])

    def _within_json(self, text: str, shape: Shape) -> Coerced:
        """A string that is meant to hold JSON, with that JSON repaired."""
        inner = self.visit(decoded(text), shape, "")
        if not (inner.may_fit and inner.is_changed):
            return Coerced(text, False)
        return Coerced(
            json.dumps(inner.value), True, [(kind, ()) for kind, _, _ in inner.repairs()]
        )

    def _decoded_scalar(self, held: Any, text: str, shape: Shape) -> Coerced:
        if held is None and not shape.takes_null:
            return Coerced(text, False)
        # A time takes both text and numbers, but "1430" does not mean 1,430 seconds.
        plain = [b for b in shape.branches if not ("string" in b.types and b.keyword("format"))]
        if not any(type_of(held) in branch.named_types() for branch in plain):
            return Coerced(text, False)
        return Coerced(held, fits(held, shape), [(RepairKind.COERCED_SCALAR, ())])

    def _taken_out(self, value: Any, shape: Shape, name: str | None) -> Iterator[Coerced]:
        """The readings in which the value is only a container around the wanted one."""
        if isinstance(value, list) and len(value) == 1 and not reshaping.is_placeholder(value[0]):
            inner = self.visit(value[0], shape, name)
            is_put_back = inner.has_at_root(RepairKind.WRAPPED_IN_LIST)
            if inner.may_fit and not is_put_back and reshaping.is_of_its_kind(inner.value, shape):
                yield inner.under(RepairKind.SINGLE_ITEM, inner.value, written=(0,))
        if isinstance(value, dict):
            yield from self._unwrapped(value, shape, name)

    def _unwrapped(
        self, value: dict[str, Any], shape: Shape, name: str | None
    ) -> Iterator[Coerced]:
        for key in {reshaping.key_of_json(value, branch) for branch in shape.objects}:
            if key is not None and (name is None or reshaping.adds_no_meaning(key, shape, name)):
                inner = self.visit(value[key], shape, name)
                yield inner.under(RepairKind.UNWRAPPED, inner.value, written=(key,))
                return
        key = reshaping.payload_key(value, shape, name, self._tool)
        if key is None:
            return
        inner = self.visit(value[key], shape, name)
        if not (inner.may_fit and reshaping.loses_nothing(value, key, inner.value, shape)):
            return
        if not reshaping.adds_no_meaning(key, shape, name) and (
            _key_may_matter(inner)
            or reshaping.may_be_content(key, value[key], inner.value, shape, self._tool)
        ):
            return
        # A field that can hold its value is no wrapper, unless the object then lacks the others.
        fields = [
            b.child(key) for b in shape.objects if key in b.properties and not b.missing(value)
        ]
        if not any(self.visit(value[key], field, key).may_fit for field in fields):
            yield inner.under(RepairKind.UNWRAPPED, inner.value, written=(key,))

    def _put_in(self, value: Any, shape: Shape, name: str | None) -> Iterator[Coerced]:
        """The readings in which the value lacks the container around it."""
        yield from self._in_a_list(value, shape, name or "")
        targets = reshaping.targets_of(shape)
        for key, held in targets.lists:
            if isinstance(value, list) and not reshaping.lists_answers(value, key, held):
                lists = [self._unmoved(value, held, key)]
            elif isinstance(value, dict) and shape.properties.isdisjoint(value):
                lists = list(self._in_a_list(value, held, key))
            else:
                continue
            for inner in lists:
                if inner.may_fit and reshaping.are_items(inner.value, held):
                    yield inner.under(RepairKind.WRAPPED_IN_OBJECT, {key: inner.value}, (key,))

    def _in_a_list(self, value: Any, shape: Shape, name: str) -> Iterator[Coerced]:
        for item in reshaping.targets_of(shape).items:
            inner = self._unmoved(value, item, name)
            judged = inner.value if isinstance(value, dict) else value
            if inner.may_fit and reshaping.is_one_item(judged, item):
                yield inner.under(RepairKind.WRAPPED_IN_LIST, [inner.value], (0,))

    def _unmoved(self, value: Any, shape: Shape, name: str) -> Coerced:
        """The value as it stands or repaired in place, so that no value is wrapped without end."""
        if fits(value, shape):
            return Coerced(value, True)
        if isinstance(value, str) and looks_like_json(value):
            return Coerced(value, False)  # what it holds has been tried, in every shape
        return self._in_place(value, shape, name)


def _only(readings: list[Coerced], written: Any) -> Coerced:
    """The reading that all agree on. With none or several, the value is left as it was."""
    if readings and all(same(one.value, readings[0].value) for one in readings[1:]):
        return readings[0]
    return Coerced(written, False)


def _container(value: Any, parts: list[CoercedPart], is_complete: bool) -> Coerced:
    # With no entry at fault, a rule on the container as a whole is what refused it.
    may_fit = is_complete and bool(parts) and all(part.coerced.may_fit for part in parts)
    return Coerced(value, may_fit, (), parts)


def _key_may_matter(inner: Coerced) -> bool:
    """Whether the wrapper's key was all that said what this scalar, or this bare list, is."""
    is_scalar = not isinstance(inner.value, (dict, list))
    is_lone_scalar = inner.has_at_root(RepairKind.WRAPPED_IN_LIST) and not (
        isinstance(inner.value, list) and isinstance(inner.value[0], dict)
    )
    return is_scalar or is_lone_scalar or inner.has_at_root(RepairKind.WRAPPED_IN_OBJECT)


def _is_from_a_sibling(member: Coerced, key: str, branch: Branch) -> bool:
    """Whether it was unwrapped from under another field's name, as in `billing.shipping`."""
    wrapper = member.written_path(())[:1]
    return bool(wrapper) and wrapper[0] != key and wrapper[0] in branch.properties
