"""Repairs the parts of a value that its schema refuses, where one reading fits and loses nothing.

The walk asks a compiled validator about each entry of a refused container, and goes down only into
those that are refused too. A refused value is first repaired in place. Unless plain coercions are
enough for that, it is also taken out of its container and put into one, as `reshaping.py` allows.
Each value meets each shape at most once, so the work is linear.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from . import reshaping
from .coerced import Coerced, Part
from .shape import Branch, Shape, type_of
from .strings import as_option, held_container, held_scalar, looks_like_json
from .validators import holds_infinity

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
    return path[-1] if path and isinstance(path[-1], str) else None


def coerce(value: Any, shape: Shape, name: str | None = None) -> Coerced:
    """Repair the parts of `value` that do not fit as they are. `value` itself is not changed.

    `name` is the key that the value stands under, if it is a member of an object.
    """
    try:
        return _Walk(value).visit(value, shape, name)
    except RecursionError:
        return Coerced(value, True)  # too deep to rule out


def coerce_refused(value: Any, shape: Shape, name: str | None) -> Coerced:
    """As `coerce`, for a value that `shape` is known to refuse. It may raise RecursionError."""
    return _Walk(value).repair(value, shape, name)


class _Walk:
    def __init__(self, root: Any) -> None:
        self._is_finite = not holds_infinity(root)
        # Each entry keeps its value alive, so that the `id` is not used again.
        self._seen: dict[tuple[int, Shape, str | None], tuple[object, Coerced]] = {}

    def visit(self, value: Any, shape: Shape, name: str | None) -> Coerced:
        """The value as it stands if it fits, and otherwise repaired."""
        return Coerced(value, True) if self._fits(value, shape) else self.repair(value, shape, name)

    def repair(self, value: Any, shape: Shape, name: str | None) -> Coerced:
        """The one reading of a refused value that fits, or else what can be repaired within it."""
        key = (id(value), shape, name)
        if key in self._seen:
            return self._seen[key][1]
        best = self._in_place(value, shape, name)
        if not isinstance(best.value, (dict, list)) and type_of(best.value) in shape.types:
            return best  # such a scalar may stand here, so its shape is not what is wrong with it
        if best.is_reshaped or not best.may_fit:
            others = [*self._taken_out(value, shape, name), *self._put_in(value, shape)]
            others = [one for one in others if type_of(one.value) in shape.named_types]
            others = [one for one in others if one.may_fit and self._fits(one.value, shape)]
            if others and best.may_fit:
                best = _only([best, *others], value)
            elif others and not self._starts_as_the_list(value, shape):
                best = _only(others, value)
        if isinstance(value, (dict, list)):  # equal scalars may be one object, but need two results
            self._seen[key] = (value, best)
        return best

    def _fits(self, value: Any, shape: Shape) -> bool:
        return shape.test(self._is_finite)(value)

    def _starts_as_the_list(self, value: Any, shape: Shape) -> bool:
        """A list whose first item fits, or is a list where one may stand, is the wanted list."""
        if not (isinstance(value, list) and value and "array" in shape.types):
            return False
        item = shape.child(0)
        is_inner_list = isinstance(value[0], list) and "array" in item.types
        return is_inner_list or self.visit(value[0], item, None).may_fit

    def _in_place(self, value: Any, shape: Shape, name: str | None) -> Coerced:
        if isinstance(value, str):
            return as_option(value, shape) or self._decoded(value, shape, name)
        readings = []
        for branch in shape.branches_for(value) if isinstance(value, (dict, list)) else ():
            repair = self._members if isinstance(value, dict) else self._items
            readings.append(repair(value, branch))
        if len(readings) > 1:
            readings = [one for one in readings if one.may_fit and self._fits(one.value, shape)]
            readings = [one for one in readings if not one.is_reshaped] or readings
        return _only(readings, value)

    def _items(self, items: Any, branch: Branch) -> Coerced:
        repaired, parts = items.copy(), []
        for index in branch.refused_items(items, self._is_finite):
            item = self.repair(items[index], branch.child(index), None)
            repaired[index] = item.value
            parts.append(Part((index,), (index,), item))
        return _container(repaired, parts, branch.min_items <= len(items) <= branch.max_items)

    def _members(self, members: Any, branch: Branch) -> Coerced:
        new_keys = reshaping.respelled_keys(members, branch)
        repaired, parts = {}, []
        for written, value in members.items():
            key = new_keys.get(written, written)
            shape = branch.child(key)
            if self._fits(value, shape):
                repaired[key] = value
                if key == written:
                    continue
                member = Coerced(value, True)
            else:
                member = self.repair(value, shape, key)
                if _is_from_a_sibling(member, key, branch):
                    member = Coerced(value, False)
                is_empty = not member.may_fit and reshaping.is_placeholder(value)
                if is_empty and reshaping.may_leave_out(key, branch):
                    member = _LEFT_OUT
                else:
                    repaired[key] = member.value
            if key != written:
                member = member.under(RepairKind.KEY_SPELLING, member.value)
            parts.append(Part((key,), (written,), member))
        return _container(repaired, parts, not branch.missing(repaired))

    def _decoded(self, text: str, shape: Shape, name: str | None) -> Coerced:
        try:
            if not looks_like_json(text):
                return self._decoded_scalar(held_scalar(text), text, shape)
            if shape.named_types <= {"string"}:
                return Coerced(text, False)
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
        return Coerced(inner.value, inner.may_fit, repairs, [Part((), (), inner)])

    def _decoded_scalar(self, held: Any, text: str, shape: Shape) -> Coerced:
        # A time takes both text and numbers, but "1430" does not mean 1,430 seconds.
        plain = [b for b in shape.branches if not ("string" in b.types and b.keyword("format"))]
        if not any(type_of(held) in branch.named_types() for branch in plain):
            return Coerced(text, False)
        return Coerced(held, self._fits(held, shape), [(RepairKind.COERCED_SCALAR, ())])

    def _taken_out(self, value: Any, shape: Shape, name: str | None) -> Iterator[Coerced]:
        """The readings in which the value is only a container around the wanted one."""
        if isinstance(value, list) and len(value) == 1 and not reshaping.is_placeholder(value[0]):
            inner = self.visit(value[0], shape, name)
            is_put_back = inner.has_at_root(RepairKind.WRAPPED_IN_LIST)
            if inner.may_fit and not is_put_back and reshaping.is_of_its_kind(inner.value, shape):
                yield inner.under(RepairKind.SINGLE_ITEM, inner.value, written=(0,))
        key = reshaping.payload_key(value, shape, name) if isinstance(value, dict) else None
        if key is None:
            return
        inner = self.visit(value[key], shape, name)
        if not (inner.may_fit and reshaping.loses_nothing(value, key, inner.value, shape)):
            return
        if _key_may_matter(inner) and not reshaping.adds_no_meaning(key, shape, name):
            return
        fields = [b.child(key) for b in shape.branches if key in b.properties]
        if not any(self.visit(value[key], field, key).may_fit for field in fields):
            yield inner.under(RepairKind.UNWRAPPED, inner.value, written=(key,))

    def _put_in(self, value: Any, shape: Shape) -> Iterator[Coerced]:
        """The readings in which the value lacks the container around it."""
        yield from self._in_a_list(value, shape)
        targets = reshaping.targets_of(shape)
        for key, held in targets.lists:
            if isinstance(value, list) and not reshaping.lists_answers(value, key, held):
                lists = [self._unmoved(value, held)]
            elif isinstance(value, dict) and shape.properties.isdisjoint(value):
                lists = list(self._in_a_list(value, held))
            else:
                continue
            for inner in lists:
                if inner.may_fit and reshaping.are_items(inner.value, held):
                    yield inner.under(RepairKind.WRAPPED_IN_OBJECT, {key: inner.value}, (key,))

    def _in_a_list(self, value: Any, shape: Shape) -> Iterator[Coerced]:
        for item in reshaping.targets_of(shape).items:
            inner = self._unmoved(value, item)
            judged = inner.value if isinstance(value, dict) else value
            if inner.may_fit and reshaping.is_one_item(judged, item):
                yield inner.under(RepairKind.WRAPPED_IN_LIST, [inner.value], (0,))

    def _unmoved(self, value: Any, shape: Shape) -> Coerced:
        """The value as it stands or repaired in place, so that no value is wrapped without end."""
        if self._fits(value, shape):
            return Coerced(value, True)
        if isinstance(value, str) and looks_like_json(value):
            return Coerced(value, False)  # what it holds has been tried, in every shape
        return self._in_place(value, shape, None)


def _only(readings: list[Coerced], written: Any) -> Coerced:
    """The reading that all agree on. With none or several, the value is left as it was."""
    if readings and all(same(one.value, readings[0].value) for one in readings[1:]):
        return readings[0]
    return Coerced(written, False)


def _container(value: Any, parts: list[Part], is_complete: bool) -> Coerced:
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
