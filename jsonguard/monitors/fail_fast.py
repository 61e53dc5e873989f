"""Follows a growing value, and tells when nothing that comes later can make it fit its schema.

It consults only the schema's `Shape`, so none of the user's code runs. What a repair may yet take
back is the grammar's knowledge, and comes from `grammar/revisions.py`. What coercion and reshaping
could save is followed by `containers.py`, and what a misplaced bracket could explain by
`misplaced.py`.
"""

from math import inf
from typing import Any, final

from ..grammar.changes import DONE, OPENED, STARTED, TEXT, Change
from ..grammar.repairs import Path, RepairKind
from ..grammar.revisions import MAX_TAKEN_BACK_KEY, certain_length, may_be_reread, may_become_key
from ..schema.base import Violation
from ..schema.shape import Shape, type_of
from ..schema.strings import may_hold_a_value
from . import misplaced
from .containers import NOTHING, OpenContainer, wrong_type
from .wanted import Wanted


@final
class FailFastMonitor:
    """Takes every change to a text's live value, in order."""

    def __init__(self, shape: Shape, may_repair: bool, refused: frozenset[RepairKind]) -> None:
        # When a piece of a string is at fault: how many of its characters came after the fault.
        self.surplus = 0
        self._root = Wanted(shape, None, refused)
        self._may_repair = may_repair
        self._mends_brackets = RepairKind.MISSING_BRACKET not in refused
        self._drops_brackets = RepairKind.EXTRA_BRACKET not in refused
        self._mends_quotes = RepairKind.INNER_QUOTE not in refused
        self._is_following = False
        self._open: list[OpenContainer] = []
        self._string_wanted = NOTHING
        self._string_length = 0
        self._string_limit = -1.0  # the greatest length that could fit, or -1 before any text
        self._unconfirmed: Violation | None = None
        # An object that lacks a key, but that a surplus bracket may have closed too early.
        self._closed_early: tuple[OpenContainer, Violation] | None = None

    def review(self, change: Change) -> Violation | None:
        """The violation that this change makes certain, if any."""
        kind, path, value = change.kind, change.path, change.value
        if kind == TEXT and self._string_limit == inf and self._unconfirmed is None:
            return None  # most changes are pieces of a string that may be of any length
        if kind == STARTED:
            # After prose, a value may be an example or an echo of the schema, and not the answer.
            self._is_following = bool(value)
            self._open = []
            self._unconfirmed = None
            self._closed_early = None
            return None
        unconfirmed, self._unconfirmed = self._unconfirmed, None
        if unconfirmed is not None and (kind == OPENED or kind == TEXT or (kind == DONE and path)):
            self.surplus = len(value) - 1 if kind == TEXT else 0
            return unconfirmed
        if not self._is_following:
            return None
        if kind == TEXT:
            return self._grow(path, value)
        if kind != OPENED and kind != DONE:
            # A guess at a bracket, or a repair that replaces the root, leaves nothing to follow.
            self._is_following = path != ()
            return None
        is_container = isinstance(value, (dict, list))
        if self._closed_early is not None and not (kind == DONE and is_container):
            closed, lack = self._closed_early
            self._is_following = False
            return None if misplaced.may_go_on(closed, path[-1], value) else lack
        if kind == OPENED:
            return self._enter(path, value) if is_container else self._begin_string(path)
        violation = self._leave(path, value) if is_container else self._finish_scalar(path, value)
        if len(self._open) > 0:
            self._open[-1].finished_entries += 1
        return violation

    def _may_be_a_key(self, path: Path) -> bool:
        return self._may_repair and may_become_key(path)

    def _may_be_reread(self, value: object) -> bool:
        """Whether later text may change how a string's backslashes or quotes are read."""
        if not (self._may_repair and isinstance(value, str)):
            return False
        return may_be_reread(value) or (self._mends_quotes and '"' in value)

    def _may_open_an_object(self, path: Path) -> bool:
        return (
            self._mends_brackets
            and bool(path)
            and misplaced.may_lack_opener(self._open[-1], path[-1])
        )

    def _wanted_at(self, path: Path) -> list[Wanted]:
        return self._open[-1].wanted_at(path[-1]) if path else [self._root]

    def _begin_entry(self, path: Path, value: Any) -> Violation | None:
        if not path:
            return None
        parent = self._open[-1]
        parent.begin_entry(path[-1], value)
        return self._certain(parent.doubt, path, value, []) if parent.is_ruled_out() else None

    def _enter(self, path: Path, value: Any) -> Violation | None:
        violation = self._begin_entry(path, value)
        if violation is not None or not self._is_following:
            return violation
        container = OpenContainer(path, value, self._wanted_at(path))
        if self._may_repair and not path and type_of(value) not in self._root.shape.types:
            # A citation before the answer, or the first object of a list that lacks its brackets.
            self._is_following = False
            return None
        if path and isinstance(value, dict):
            container.may_be_left_out = self._open[-1].may_leave_out(path[-1])
        if container.is_ruled_out() and not container.may_be_left_out:
            return self._certain(container.doubt, path, value, [])
        self._open.append(container)
        return None

    def _leave(self, path: Path, value: Any) -> Violation | None:
        container = self._open.pop()
        if self._may_repair and not path:
            self._closed_early = None
            return None  # this value is over, and a better one may follow
        lack = container.check_finished()
        if lack is None or self._closed_early is not None:
            return None
        lacks_key = lack.keyword == "required"
        if lacks_key and self._mends_brackets and misplaced.holds_further_in(value, lack.path[-1]):
            self._is_following = False
            return None
        violation = self._certain(lack, path, value, container.wanted, is_finished=True)
        may_reopen = lacks_key and self._drops_brackets
        if violation is not None and may_reopen:
            self._closed_early = (container, violation)
            return None
        return violation

    def _begin_string(self, path: Path) -> Violation | None:
        self._string_length, self._string_limit = 0, -1.0
        if self._may_be_a_key(path):
            # It rules nothing out yet, but it is no longer the only item of its list.
            violation = None
            self._string_wanted = self._open[-1].wanted_by_forms(path[-1])
        else:
            violation = self._begin_entry(path, "")
            self._string_wanted = self._wanted_at(path)
        if len(self._string_wanted) > 0 and self._string_wanted[0].longest_string == inf:
            self._string_limit = inf
        return violation

    def _grow(self, path: Path, piece: str) -> Violation | None:
        if self._string_limit < 0:
            self._string_limit = self._limit_for(path, piece[:1])
        if self._string_limit == inf:
            return None
        if self._string_length + len(piece) <= self._string_limit:
            self._string_length += self._lengths(piece)[0]
            return None
        # A character at a time, so that the one at fault does not depend on the chunking.
        for index, character in enumerate(piece):
            counted, certain = self._lengths(character)
            if certain and self._string_length + certain > self._string_limit:
                self.surplus = len(piece) - index - 1
                return self._certain(self._too_long(path), path, "", self._string_wanted)
            self._string_length += counted
        return None

    def _limit_for(self, path: Path, first: str) -> float:
        """How long a string that starts with this character can get, and still be saved."""
        if self._may_repair and not path:
            return inf
        may_be_key = self._may_be_a_key(path) or self._may_open_an_object(path)
        limit = float(MAX_TAKEN_BACK_KEY) if may_be_key else 0.0
        for wanted in self._string_wanted:
            limit = max(limit, wanted.longest_string)
            if self._may_repair and may_hold_a_value(first) and wanted.shape.types != {"string"}:
                return inf
        if first == "n" and path and self._open[-1].may_leave_out(path[-1]):
            return max(limit, float(len("null")))
        return limit

    def _too_long(self, path: Path) -> Violation:
        shapes = [wanted.shape for wanted in self._string_wanted]
        limits = [b.max_length for shape in shapes for b in shape.branches if "string" in b.types]
        if len(limits) == 0:
            return wrong_type(path, self._string_wanted, "string")
        return Violation(path, f"is longer than {max(limits)} characters", "maxLength")

    def _lengths(self, piece: str) -> tuple[int, int]:
        return certain_length(piece) if self._may_repair else (len(piece), len(piece))

    def _finish_scalar(self, path: Path, value: Any) -> Violation | None:
        if not path:
            return None
        parent = self._open[-1]
        forms, wrapped, doubt = parent.forms, parent.wrapped, parent.doubt
        parent.begin_entry(path[-1], value)
        may_open_an_object = False
        if not (parent.admits(path[-1], value) or self._may_be_reread(value)):
            # Asked first, since the check drops the forms that want an object here.
            may_open_an_object = isinstance(value, str) and self._may_open_an_object(path)
            parent.check_scalar(path[-1], value)
        violation = None
        if parent.is_ruled_out():
            violation = self._certain(parent.doubt, path, value, [], is_finished=True)
        if isinstance(value, str):
            is_doubtful = self._may_be_a_key(path) or (violation is not None and may_open_an_object)
        else:
            is_doubtful = self._may_repair and type(value) is int and path == (0,)
        if not is_doubtful:
            return violation
        # The next change shows whether it is a key or a citation. Until then it rules nothing out.
        self._unconfirmed = violation
        parent.forms, parent.wrapped, parent.doubt = forms, wrapped, doubt
        return None

    def _certain(
        self,
        violation: Violation | None,
        path: Path,
        value: Any,
        tried: list[Wanted],
        is_finished: bool = False,
    ) -> Violation | None:
        """What to report for a value that fails as `tried`, unless a bracket may be missing."""
        if self._mends_brackets and misplaced.may_belong_further_out(
            self._open, path, value, tried, is_finished
        ):
            self._is_following = False
            return None
        for container in self._open:
            if len(container.forms) == 0 and container.doubt is not None:
                return container.doubt  # as the judge would, name the first thing that was wrong
        return violation
