"""The view of snapshots that are safe to keep.

Each finished value is copied and typed once, and then shared by all later snapshots. So a snapshot
costs one plain copy of each open container, and no more.
"""

from __future__ import annotations

from copy import deepcopy
from typing import Any, final

from ..grammar.changes import DONE, OPENED, RESET, TEXT, Change
from ..grammar.repairs import Path
from ..grammar.values import copied, same
from ..monitors.changes import ViewRequest
from ..result import Result, Status
from ..schema.base import Schema
from ..schema.shape import Branch, Shape
from ..turn.turn import Turn
from .live import View


@final
class Partials(View):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn, ViewRequest(None))
        self._builder: SnapshotBuilder | None = None
        self._call_builders: dict[int, SnapshotBuilder] = {}
        self._arguments: list[Any] = []
        self._latest: Any = None

    def after_chunk(self) -> list[Any]:
        has_changed = self._update_calls() if self._live.is_call_list() else self._update()
        return [self._latest] if has_changed else []

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        """Ends on the validated value, which has its defaults and has been through validators."""
        snapshots = self.after_chunk()
        if result.status is Status.REJECTED or self._live.is_call_list():
            return snapshots
        if result.value is self._live.accepted_value():
            return snapshots if same(self._latest, result.value) else [copied(result.value)]
        return snapshots if self._latest == result.value else [deepcopy(result.value)]

    def _update(self) -> bool:
        has_changed = False
        for change in self._live.take_changes():
            if change.kind == RESET and change.value is None:
                self._builder, has_changed = None, False
                continue
            if self._builder is None:
                self._builder = SnapshotBuilder(self._live.config_at(())[0].schema, 0)
            has_changed = self._builder.apply(change) or has_changed
        if has_changed and self._builder is not None:
            self._latest = self._builder.snapshot()
        return has_changed

    def _update_calls(self) -> bool:
        changed: dict[int, SnapshotBuilder] = {}
        for change in self._live.take_changes():
            if len(change.path) == 0:
                # It clears the text, or the calls in it, that came before these calls.
                self._call_builders, self._arguments = {}, []
                continue
            number = int(change.path[0])
            if number not in self._call_builders or (change.kind == RESET and change.value is None):
                schema = self._live.config_at(change.path)[0].schema
                self._call_builders[number] = SnapshotBuilder(schema, 1)
            if self._call_builders[number].apply(change):
                changed[number] = self._call_builders[number]
        for number, builder in changed.items():
            self._arguments += [None] * (number + 1 - len(self._arguments))
            self._arguments[number] = builder.snapshot()
        if changed:
            self._latest = self._arguments.copy()
        return bool(changed)


@final
class _GrowingCopy:
    def __init__(self, original: Any, shape: Shape | None, step: str | int) -> None:
        self.original = original  # the parser's own container, which is only read
        self.entries: Any = {} if isinstance(original, dict) else []  # the finished ones, typed
        self.shape = shape
        self.step = step  # its key or index in its parent

    def add(self, step: str | int, entry: Any) -> None:
        if isinstance(self.entries, dict):
            self.entries[step] = entry
        else:
            self.entries.append(entry)

    def snapshot(self, has_open_entry: bool, step: str | int, open_entry: Any) -> Any:
        entries = self.entries
        copy: Any
        if isinstance(entries, dict):
            copy = entries.copy()
            if has_open_entry:
                copy[step] = open_entry
        else:
            items: list[Any] = entries
            copy = items + [open_entry] if has_open_entry and open_entry is not None else items[:]
        return _typed(copy, self.original, self.shape)


@final
class SnapshotBuilder:
    def __init__(self, schema: Schema | None, root_depth: int) -> None:
        """`root_depth` is how many steps of each change's path lead to this value's root."""
        self._root_shape: Shape | None = None
        if schema is not None and schema.makes_objects:
            self._root_shape = schema.layout
        self._root_depth = root_depth
        self._open: list[_GrowingCopy] = []
        self._finished_root: Any = None
        self._original_root: Any = None
        self._string: str | None = None  # the open string, if it is to be shown
        self._string_step: str | int = ""
        self._in_string = False
        self._corrected: list[Path] = []  # finished values that a repair has changed since

    def apply(self, change: Change) -> bool:
        """Take in one change, and say whether the next snapshot will differ for it."""
        kind, value = change.kind, change.value
        if kind == TEXT:
            if self._string is not None:
                self._string += value
            return self._string is not None
        step = change.path[-1] if change.path else ""
        if kind == OPENED:
            self._begin(step, value)
            return True
        if kind == DONE:
            return self._finish(step, value)
        if kind == RESET and value is not None:
            self._correct(change.path[self._root_depth :], value)
            return True
        return False

    def snapshot(self) -> Any:
        if self._corrected:
            self._copy_corrected()
        if not self._open:
            return self._string if self._in_string else self._finished_root
        newest: Any = self._string
        step = self._string_step
        has_open_entry = self._in_string
        for container in reversed(self._open):
            newest = container.snapshot(has_open_entry, step, newest)
            step, has_open_entry = container.step, True
        return newest

    def _begin(self, step: str | int, value: Any) -> None:
        shape = self._shape_at(step)
        if isinstance(value, str):
            # The start of an enum or a date is no value of its type, so it is not shown.
            self._string = "" if shape is None or shape.is_free_text else None
            self._string_step, self._in_string = step, True
        else:
            if not self._open:
                self._original_root = value
            self._open.append(_GrowingCopy(value, shape, step))

    def _finish(self, step: str | int, value: Any) -> bool:
        was_shown = isinstance(value, (dict, list)) or self._string is not None
        self._string, self._in_string = None, False
        if isinstance(value, (dict, list)):
            if self._corrected:
                self._copy_corrected()
            container = self._open.pop()
            entry = _typed(container.entries, value, container.shape)
        else:
            entry = _typed(value, value, self._shape_at(step))
        if self._open:
            self._open[-1].add(step, entry)
        else:
            self._finished_root = entry
        return not was_shown

    def _correct(self, path: Path, value: Any) -> None:
        """Apply a repair to the open string, to the innermost container or to a finished value."""
        open_path = tuple([container.step for container in self._open[1:]])
        if self._in_string and path == ((*open_path, self._string_step) if self._open else ()):
            self._string = None if self._string is None else value
        elif path == open_path and not isinstance(value, str):
            if not self._open:  # the root had been closed too early
                self._open.append(_GrowingCopy(value, self._shape_at(""), ""))
                self._original_root = value
            container = self._open[-1]
            container.entries = self._copy_entries(value, container.shape)
        else:
            self._corrected.append(path)

    def _copy_corrected(self) -> None:
        """Copy anew, once each, the finished entries that hold a corrected value."""
        stale: set[tuple[int, str | int]] = set()
        for path in self._corrected:
            depth = 0
            while depth + 1 < len(self._open) and self._open[depth + 1].step == path[depth]:
                depth += 1
            stale.add((depth, path[depth]))
        self._corrected = []
        if not self._open:
            self._finished_root = self._copy(self._original_root, self._shape_at(""))
            return
        for depth, step in stale:
            container = self._open[depth]
            shape = _child(container.shape, container.original, step)
            container.entries[step] = self._copy(container.original[step], shape)

    def _shape_at(self, step: str | int) -> Shape | None:
        """The shape for the next value in the innermost open container, or for the root."""
        if len(self._open) == 0:
            return self._root_shape
        parent = self._open[-1]
        return _child(parent.shape, parent.original, step)

    def _copy(self, value: Any, shape: Shape | None) -> Any:
        if shape is None:
            return copied(value)
        entries = self._copy_entries(value, shape) if isinstance(value, (dict, list)) else value
        return _typed(entries, value, shape)

    def _copy_entries(self, container: Any, shape: Shape | None) -> Any:
        if isinstance(container, dict):
            return {k: self._copy(v, _child(shape, container, k)) for k, v in container.items()}
        return [self._copy(v, _child(shape, container, i)) for i, v in enumerate(container)]


def _typed(entries: Any, original: Any, shape: Shape | None) -> Any:
    """`entries` is the scalar `original`, or a container of the typed values that it holds."""
    if shape is None or not shape.has_sketchers:
        return entries
    if isinstance(original, (dict, list)):
        branches = _branches(shape, original)
    else:
        branches = [branch for branch in shape.branches if branch.objection(original) is None]
    sketcher = branches[0].sketcher if len(branches) > 0 else None
    return entries if sketcher is None else sketcher(entries)


def _child(shape: Shape | None, container: Any, step: str | int) -> Shape | None:
    """The shape of one entry, or None if the schema says nothing of it."""
    if shape is None:
        return None
    branches = _branches(shape, container)
    child = branches[0].child(step) if len(branches) == 1 else shape.child_among(branches, step)
    return child if any(child.sources) else None


def _branches(shape: Shape, container: Any) -> list[Branch]:
    """`Shape.branches_for`, without a call into interpreted code where there is no union."""
    branches = shape.objects if isinstance(container, dict) else shape.arrays
    return branches if len(branches) < 2 else shape.branches_for(container)
