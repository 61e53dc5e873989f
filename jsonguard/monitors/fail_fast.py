"""Follows a growing value, and tells when nothing that comes later can make it fit its schema.

It consults only the schema's `Shape`, so none of the user's code runs. What a repair may yet take
back is the grammar's knowledge, and comes from `grammar/revisions.py`.
"""

from typing import Any, final

from ..grammar.changes import DONE, OPENED, STARTED, TEXT, Change
from ..grammar.repairs import Path
from ..grammar.revisions import MAX_TAKEN_BACK_KEY, certain_length, may_be_reread, may_become_key
from ..schema.base import Violation
from ..schema.coercion import coerce, may_hold_a_value
from ..schema.shape import Branch, Shape, describe_types, type_of


@final
class _OpenContainer:
    def __init__(self, shape: Shape, branches: list[Branch]) -> None:
        self.shape = shape
        self.branches = branches  # the alternatives of its schema that may still fit


@final
class FailFastMonitor:
    def __init__(self, shape: Shape, may_repair: bool) -> None:
        # When a piece of a string is at fault: how many of its characters came after the fault.
        self.surplus = 0
        self._root = shape
        self._may_repair = may_repair
        self._is_following = False
        self._open: list[_OpenContainer] = []
        self._string_shape = shape
        self._string_length = 0
        self._string_may_be_coerced = False
        self._unconfirmed: Violation | None = None

    def review(self, change: Change) -> Violation | None:
        """The violation that this change makes certain, if any."""
        kind, path, value = change.kind, change.path, change.value
        if kind == STARTED:
            # After prose, a value may be an example or an echo of the schema, and not the answer.
            self._is_following = bool(value)
            self._open = []
            self._unconfirmed = None
            return None
        unconfirmed, self._unconfirmed = self._unconfirmed, None
        if unconfirmed is not None and (kind == OPENED or kind == TEXT or (kind == DONE and path)):
            self.surplus = len(value) - 1 if kind == TEXT else 0
            return unconfirmed
        if not self._is_following:
            return None
        if kind == TEXT:
            return self._grow(path, value)
        if kind == OPENED and isinstance(value, str):
            self._string_shape, self._string_length = self._shape_at(path), 0
            return None if self._may_be_a_key(path) else self._check_place(path)
        if kind == OPENED:
            return self._check_place(path) or self._enter(path, value)
        if kind == DONE and isinstance(value, (dict, list)):
            return self._leave(path, value)
        if kind == DONE:
            return self._finish_scalar(path, value)
        self._is_following = path != ()  # a repair that replaces the root leaves nothing to follow
        return None

    def _may_be_a_key(self, path: Path) -> bool:
        return self._may_repair and may_become_key(path)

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
        self._open.append(_OpenContainer(shape, branches))
        if branches:
            return None
        if self._may_repair and not path:
            # A citation before the answer, or the first object of a list that lacks its brackets.
            self._is_following = False
            return None
        return Violation(path, f"expected {describe_types(shape.types)}, got {kind}")

    def _leave(self, path: Path, container: Any) -> Violation | None:
        branches = self._open.pop().branches
        if self._may_repair and not path:
            return None  # this value is over, and a better one may follow
        if isinstance(container, list):
            least = min(branch.min_items for branch in branches)
            is_short = len(container) < least
            return Violation(path, f"has fewer than {least} items") if is_short else None
        missing = [[key for key in branch.required if key not in container] for branch in branches]
        if all(missing):
            return Violation((*path, missing[0][0]), "is required, but its object was closed")
        return None

    def _grow(self, path: Path, piece: str) -> Violation | None:
        shape = self._string_shape
        if self._string_length == 0:
            takes_others = self._may_repair and not shape.types <= {"string"}
            self._string_may_be_coerced = takes_others and may_hold_a_value(piece[0])
        limits = [branch.max_length for branch in shape.branches if "string" in branch.types]
        longest = max(limits, default=0)
        if self._string_may_be_coerced or (self._may_repair and not path):
            longest = float("inf")
        elif self._may_be_a_key(path):
            longest = max(longest, MAX_TAKEN_BACK_KEY)
        if self._string_length + len(piece) <= longest:
            self._string_length += self._lengths(piece)[0]
            return None
        # A character at a time, so that the one at fault does not depend on the chunking.
        for index, character in enumerate(piece):
            counted, certain = self._lengths(character)
            if certain and self._string_length + certain > longest:
                self.surplus = len(piece) - index - 1
                if limits:
                    return Violation(path, f"is longer than {max(limits)} characters")
                return Violation(path, f"expected {describe_types(shape.types)}, got string")
            self._string_length += counted
        return None

    def _lengths(self, piece: str) -> tuple[int, int]:
        return certain_length(piece) if self._may_repair else (len(piece), len(piece))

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
        if self._may_repair and isinstance(value, str) and may_be_reread(value):
            return True
        return shape.admits(value) or (self._may_repair and coerce(value, shape).may_fit)
