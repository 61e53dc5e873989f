"""Follows a growing value, and tells when it breaks its schema.

The rule is that a nested value must have the right structure as it is written. A scalar may still
be coerced, and a key respelled. The root may be reshaped or replaced by a later value, so whatever
could be explained that way is left to the verdict. Only the schema's `Shape` is consulted, so none
of the user's code runs.
"""

from __future__ import annotations

import re
from math import inf
from typing import Any, Final, final

from ..grammar.changes import DONE, OPENED, STARTED, TEXT, Change
from ..grammar.repairs import Path, RepairKind
from ..schema import reshaping
from ..schema.base import Schema
from ..schema.coercion import RESTRUCTURING, coerce
from ..schema.fit import Violation
from ..schema.keys import declared_key, near_miss
from ..schema.shape import Branch, Shape
from ..schema.strings import looks_like_json, may_hold_a_value
from ..schema.subschemas import describe_types, type_of

# A repair may yet read a string with one of these characters in another way.
_UNSETTLED: Final = re.compile(r'[\x00-\x1f"\\]')


@final
class _FollowedContainer:
    """An open object or array, and the branches of its schema that its entries leave possible."""

    def __init__(self, branches: list[Branch]) -> None:
        self.branches = branches
        self.entries = 0  # how many have begun


@final
class FailFastMonitor:
    """Takes every change to a text's live value, in order."""

    def __init__(self, schema: Schema, may_repair: bool, refused: frozenset[RepairKind]) -> None:
        # When a piece of a string is at fault: how many of its characters came after the fault.
        self.surplus = 0
        self._root = schema.shape
        self._tool = schema.tool
        self._may_repair = may_repair
        self._refused = refused | RESTRUCTURING
        self._is_following = False
        self._open: list[_FollowedContainer] = []
        self._may_be_wrapper = False  # whether the root object may be only around the answer
        self._pending: Violation | None = None  # stands unless the next change excuses it
        self._string_shape = self._root
        self._string_length = 0
        self._string_limit = inf  # the greatest length that could fit, or -1 before any text

    def review(self, change: Change) -> Violation | None:
        """The violation that this change shows, if any."""
        kind, path, value = change.kind, change.path, change.value
        if kind == TEXT:
            return None if self._string_limit == inf else self._grow(path, value)
        if kind == STARTED:
            # After prose, a value may be an example or an echo of the schema, and not the answer.
            self._is_following = bool(value)
            self._may_be_wrapper = self._may_repair
            self._open, self._pending, self._string_limit = [], None, inf
            return None
        if not self._is_following:
            return None
        if kind != OPENED and kind != DONE:
            self._is_following = len(path) > 0  # a repair that replaces the root ends the watch
            return None
        self._string_limit = inf
        if self._pending is not None:
            self._is_following = False
            return None if self._is_excused(self._pending, path) else self._pending
        if len(path) == 0:
            return self._review_root(kind, value)
        if kind == DONE and isinstance(value, (dict, list)):
            return self._leave(path, value)
        if kind == OPENED or not isinstance(value, str):
            self._open[-1].entries += 1
        return self._review_entry(kind, path, value)

    def _review_root(self, kind: str, value: Any) -> Violation | None:
        is_container = isinstance(value, (dict, list))
        if kind == DONE:
            self._is_following = False
            return self._leave((), value) if is_container and not self._may_repair else None
        branches = self._root.branches_of_type(value) if is_container else []
        if len(branches) > 0:
            self._open.append(_FollowedContainer(branches))
            return None
        self._is_following = False
        if self._may_repair or type_of(value) in self._root.types:
            return None
        return _wrong_type((), self._root, type_of(value))

    def _review_entry(self, kind: str, path: Path, value: Any) -> Violation | None:
        """Judge a member or an item that has just opened, or a finished scalar."""
        parent, step = self._open[-1], path[-1]
        shapes = [self._shape_of(branch, step) for branch in parent.branches]
        if len(shapes) == 1 and _plainly_fits(kind, value, shapes[0]):
            self._note_root_member(path, value)
            return None
        shape = shapes[0] if len(shapes) == 1 else self._root.shapes.union(shapes)
        possible = [
            branch
            for index, branch in enumerate(parent.branches)
            if self._may_stand(kind, value, shapes[index], branch, step)
        ]
        if len(possible) == 0:
            if (
                kind == OPENED
                and isinstance(value, str)
                and self._may_be_wrapper
                and len(path) == 1
            ):
                return None  # the finished string will show whether it holds the answer
            return self._unless_root_explains(_reason(path, value, shape, parent), path, value)
        parent.branches = possible
        self._note_root_member(path, value)
        if isinstance(value, (dict, list)):
            self._open.append(_FollowedContainer(shape.branches_of_type(value)))
        elif kind == OPENED:
            self._string_shape, self._string_length = shape, 0
            self._string_limit = inf if shape.max_length == inf else -1.0
        return None

    def _shape_of(self, branch: Branch, step: str | int) -> Shape:
        if isinstance(step, int):
            return branch.child(step) if step < branch.max_items else self._root.shapes.nothing
        if step in branch.properties or RepairKind.KEY_SPELLING in self._refused:
            return branch.child(step)
        shape = branch.child(declared_key(step, branch) or step)
        # In a call, a forbidden key may yet be renamed, or dropped for being empty.
        is_undecided = self._tool is not None and len(shape.branches) == 0
        return self._root.shapes.anything if is_undecided else shape

    def _may_stand(
        self, kind: str, value: Any, shape: Shape, branch: Branch, step: str | int
    ) -> bool:
        if isinstance(value, (dict, list)):
            return len(shape.branches_of_type(value)) > 0
        if len(shape.branches) == 0:
            return False
        if kind == OPENED or _is_admitted(value, shape):
            return True
        if not self._may_repair:
            return False
        if isinstance(value, str) and _UNSETTLED.search(value):
            return True
        if reshaping.is_placeholder(value, self._tool) and self._may_leave_out(branch, step):
            return True
        coerced = coerce(value, shape, step if isinstance(step, str) else "", self._tool)
        return coerced.may_fit and not coerced.needs_any(self._refused)

    def _may_leave_out(self, branch: Branch, step: str | int) -> bool:
        if isinstance(step, int) or RepairKind.PLACEHOLDER in self._refused:
            return False
        return (declared_key(step, branch) or step) in branch.optional_keys

    def _leave(self, path: Path, value: Any) -> Violation | None:
        lack = None
        for branch in self._open.pop().branches:
            found = self._lack(path, value, branch)
            if found is None:
                return None
            lack = lack or found
        assert lack is not None
        return self._unless_root_explains(lack, path, value, is_closed=True)

    def _lack(self, path: Path, value: Any, branch: Branch) -> Violation | None:
        """What a closed container lacks for this branch."""
        if isinstance(value, list):
            if len(value) >= branch.min_items:
                return None
            return Violation(path, f"the list has fewer than {branch.min_items} items", "minItems")
        missing = branch.missing(value)
        if len(missing) > 0 and RepairKind.KEY_SPELLING not in self._refused:
            missing = branch.missing(value | {declared_key(k, branch): 0 for k in value})
        if len(missing) == 0 or (self._tool is not None and near_miss(list(value), branch)):
            return None
        return Violation((*path, missing[0]), f"{missing[0]!r} is a required property", "required")

    def _grow(self, path: Path, piece: str) -> Violation | None:
        shape = self._string_shape
        if self._string_limit < 0:
            self._string_limit = self._limit_for(path, piece)
        # A character at a time, so that the one at fault does not depend on the chunking.
        for index, character in enumerate(piece):
            # A repair may drop a backslash, or the punctuation that an unclosed string ran over.
            if character != "\\" or not self._may_repair:
                self._string_length += 1
            is_certain = character.isalnum() or not self._may_repair
            if is_certain and self._string_length > self._string_limit:
                self.surplus = len(piece) - index - 1
                self._string_limit = inf
                if "string" not in shape.types:
                    return self._unless_root_explains(_wrong_type(path, shape, "string"), path, "")
                message = f"the string is longer than {shape.max_length} characters"
                return self._unless_root_explains(Violation(path, message, "maxLength"), path, "")
        return None

    def _limit_for(self, path: Path, start: str) -> float:
        """How long a string that starts like this can get, and still fit."""
        shape = self._string_shape
        if not self._may_repair:
            return shape.max_length
        if len(shape.options) > 0 or (may_hold_a_value(start[:1]) and shape.types != {"string"}):
            return inf
        return max(shape.max_length, len("null")) if start[:1] == "n" else shape.max_length

    def _note_root_member(self, path: Path, value: Any) -> None:
        """A wrapper has no field of the answer, unless its labels share a name with one."""
        if self._may_be_wrapper and len(path) == 1:
            key = path[0]
            is_field = isinstance(key, str) and key in self._root.properties
            if is_field and not reshaping.is_label(str(key), value, self._root):
                self._may_be_wrapper = isinstance(value, dict) and self._open[0].entries == 1

    def _unless_root_explains(
        self, violation: Violation, path: Path, value: Any, is_closed: bool = False
    ) -> Violation | None:
        """The violation, unless a repair of the root could make it none."""
        is_in_list = len(path) > 0 and isinstance(path[0], int)
        if not (self._may_repair if is_in_list else self._may_be_wrapper):
            return violation
        if not is_closed and _next_change_decides(path, value, self._root):
            self._pending = violation
            return None
        self._is_following = False
        if is_in_list:
            return None if _may_differ_by_a_list(path, value, self._root) else violation
        return None if _may_lie_in_wrapper(path, value, self._root) else violation

    def _is_excused(self, pending: Violation, next_path: Path) -> bool:
        if pending.path == (0,):
            return len(next_path) == 0
        return len(next_path) == 2 and next_path[1] in self._root.properties


def _plainly_fits(kind: str, value: object, shape: Shape) -> bool:
    """Whether this is a finished scalar that fits, or the start of a string that cannot fail."""
    if kind == DONE:
        return _is_admitted(value, shape)
    return isinstance(value, str) and str in shape.unlimited_types


def _is_admitted(scalar: object, shape: Shape) -> bool:
    if type(scalar) in shape.unlimited_types:
        return True
    return (isinstance(scalar, str) and scalar in shape.admitted_words) or shape.admits(scalar)


def _next_change_decides(path: Path, value: Any, root: Shape) -> bool:
    """Whether the root may be a citation such as `[1]`, or this field may hold the whole answer."""
    if path == (0,):
        return type(value) is int and "array" not in root.child(0).types
    return len(path) == 1 and path[0] in root.properties and isinstance(value, dict)


def _may_differ_by_a_list(path: Path, value: Any, root: Shape) -> bool:
    """Whether a fault in the root's first item may mean one list too many or too few around it."""
    if path[0] != 0:
        return False
    if root.named_types - {"array", "null"} or (len(path) == 1 and "array" in root.child(0).types):
        return True
    return isinstance(value, list) and not any(path)


def _may_lie_in_wrapper(path: Path, value: Any, root: Shape) -> bool:
    """Whether a fault in the root object may mean that this object is not itself the answer."""
    key = str(path[0])
    if len(path) > 1:
        return path[1] in root.properties
    if isinstance(value, str) and (looks_like_json(value) or reshaping.is_label(key, value, root)):
        return True
    if key in root.properties:
        return isinstance(value, dict) and key in value
    is_field_of_item = key in reshaping.targets_of(root).fields
    return (
        isinstance(value, (dict, list))
        or is_field_of_item
        or reshaping.adds_no_meaning(key, root, None)
    )


def _reason(path: Path, value: Any, shape: Shape, parent: _FollowedContainer) -> Violation:
    """Why no branch of the parent takes this entry."""
    step = path[-1]
    if len(shape.branches) == 0:
        if isinstance(step, str):
            return Violation(path, "the key is not allowed here", "additionalProperties")
        if step >= parent.branches[0].max_items:
            return Violation(path[:-1], f"the list has more than {step} items", "maxItems")
        return Violation(path, "the item is not allowed here", "items")
    if isinstance(value, (dict, list)):
        return _wrong_type(path, shape, type_of(value))
    objections = [found for one in shape.branches if (found := one.objection(value)) is not None]
    message = "expected " + " or ".join(dict.fromkeys([one.expected for one in objections]))
    # Of a union's branches, one that has the right type is the one that was meant.
    keywords = [one.keyword for one in objections if one.keyword != "type"]
    return Violation(path, message, (keywords or ["type"])[0], f"{message}, got {value!r}")


def _wrong_type(path: Path, shape: Shape, kind: str) -> Violation:
    return Violation(path, f"expected {describe_types(shape.types)}, got {kind}", "type")
