"""Follows a growing value, and tells when nothing that comes later can make it fit."""

from dataclasses import dataclass
from typing import Any

from ..grammar.chars import LOOKAHEAD
from ..grammar.repairs import Path
from ..grammar.revisions import STRUCTURE
from ..grammar.tree import DONE, OPENED, RESET, TEXT, Change
from ..schema.base import Violation
from ..schema.coercion import coerce, may_hold_a_value
from ..schema.shape import Branch, Shape, describe_types, type_of

# A repair may take these off the end of a string, or a backslash out of it.
_MAY_NOT_COUNT = STRUCTURE + "'\"`“”’\\"


@dataclass(slots=True)
class _Open:
    """An open container, and the branches of its schema that are still in the running."""

    shape: Shape
    branches: list[Branch]


class FailFastMonitor:
    def __init__(self, shape: Shape, *, may_repair: bool) -> None:
        self._root = shape
        self._may_repair = may_repair
        self._open: list[_Open] = []
        self._string_shape = shape
        self._string_length = 0
        self._string_may_be_coerced = False
        self._unconfirmed: Violation | None = None
        self._lost_track = False

    def see(self, change: Change) -> Violation | None:
        path, value = change.path, change.value
        unconfirmed, self._unconfirmed = self._unconfirmed, None
        is_excused = change.kind == RESET or (change.kind == DONE and path == ())
        if unconfirmed is not None and not is_excused:
            return unconfirmed
        if self._lost_track:
            return None
        if change.kind == TEXT:
            return self._grow(path, value)
        if change.kind == OPENED and isinstance(value, str):
            self._string_shape, self._string_length = self._shape_at(path), 0
            # In an array, a string may yet turn out to be the next key of the enclosing object.
            return None if self._may_be_a_key(path) else self._check_place(path)
        if change.kind == OPENED:
            return self._check_place(path) or self._enter(path, value)
        if change.kind == DONE and isinstance(value, (dict, list)):
            return self._leave(path, value)
        if change.kind == DONE:
            return self._finish_scalar(path, value)
        self._lost_track = path == ()  # the root was replaced
        return None

    def _may_be_a_key(self, path: Path) -> bool:
        in_member = len(path) > 1 and isinstance(path[-2], str)
        return self._may_repair and in_member and isinstance(path[-1], int) and path[-1] > 0

    def _shape_at(self, path: Path) -> Shape:
        if not path:
            return self._root
        parent = self._open[-1]
        return parent.shape.child_among(parent.branches, path[-1])

    def _check_place(self, path: Path) -> Violation | None:
        """Whether any value at all may stand at `path`."""
        if not path:
            return None
        step = path[-1]
        parent = self._open[-1]
        if isinstance(step, int):
            roomy = [branch for branch in parent.branches if step < branch.max_items]
            if not roomy:
                return Violation(path[:-1], f"has more than {step} items")
            parent.branches = roomy
        parent.branches = [branch for branch in parent.branches if branch.child(step).branches]
        return None if parent.branches else Violation(path, "is not allowed here")

    def _enter(self, path: Path, container: Any) -> Violation | None:
        shape = self._shape_at(path)
        kind = type_of(container)
        branches = [branch for branch in shape.branches if kind in branch.types]
        self._open.append(_Open(shape, branches))
        if branches:
            return None
        if self._may_repair and not path:
            # A citation before the answer, or the first object of a list that lacks its brackets.
            self._lost_track = True
            return None
        return Violation(path, f"expected {describe_types(shape.types)}, got {kind}")

    def _leave(self, path: Path, container: Any) -> Violation | None:
        branches = self._open.pop().branches
        if self._may_repair and not path:
            return None  # the answer is over, and another candidate may follow
        if isinstance(container, list):
            least = min(branch.min_items for branch in branches)
            return (
                Violation(path, f"has fewer than {least} items") if len(container) < least else None
            )
        missing = [[key for key in branch.required if key not in container] for branch in branches]
        if all(missing):
            return Violation((*path, missing[0][0]), "is required, but its object was closed")
        return None

    def _grow(self, path: Path, piece: str) -> Violation | None:
        shape = self._string_shape
        before = self._string_length
        if before == 0:
            takes_others = self._may_repair and not shape.types <= {"string"}
            self._string_may_be_coerced = takes_others and may_hold_a_value(piece)
        counted = len(piece.rstrip(_MAY_NOT_COUNT)) if self._may_repair else len(piece)
        self._string_length += 0 if self._may_repair and piece == "\\" else len(piece)
        if self._string_may_be_coerced or not counted or (self._may_repair and not path):
            return None
        if self._may_be_a_key(path) and self._string_length <= LOOKAHEAD:
            return None
        limits = [branch.max_length for branch in shape.branches if "string" in branch.types]
        if not limits:
            return Violation(path, f"expected {describe_types(shape.types)}, got string")
        if before + counted > max(limits):
            return Violation(path, f"is longer than {max(limits)} characters")
        return None

    def _finish_scalar(self, path: Path, value: Any) -> Violation | None:
        if not path:
            return None
        may_be_citation = self._may_repair and path == (0,) and type(value) is int
        if not (may_be_citation or (isinstance(value, str) and self._may_be_a_key(path))):
            return self._check_place(path) or self._check_value(path, value)
        # The next change shows whether it is a key or a citation. Until then it rules nothing out.
        parent = self._open[-1]
        branches = parent.branches
        self._unconfirmed = self._check_place(path) or self._check_value(path, value)
        parent.branches = branches
        return None

    def _check_value(self, path: Path, value: Any) -> Violation | None:
        parent = self._open[-1]
        shapes = [branch.child(path[-1]) for branch in parent.branches]
        fitting = [b for b, s in zip(parent.branches, shapes, strict=True) if self._fits(value, s)]
        if fitting:
            parent.branches = fitting
            return None
        expected = dict.fromkeys(b.objection(value) or "" for s in shapes for b in s.branches)
        return Violation(path, f"expected {' or '.join(expected)}, got {value!r}")

    def _fits(self, value: Any, shape: Shape) -> bool:
        return shape.admits(value) or (self._may_repair and coerce(value, shape).may_fit)
