"""Builds snapshots of a growing value from its changes.

Each finished value is copied and typed once, and then shared by all later snapshots. So a snapshot
costs one plain copy of each open container, and no more.
"""

from typing import Any, final

from ..grammar.changes import DONE, OPENED, RESET, TEXT, Change
from ..grammar.repairs import Path
from ..grammar.values import copied
from ..schema.base import Schema
from .sketch_plan import SketchPlan


@final
class _OpenContainer:
    def __init__(self, original: Any, plan: SketchPlan | None, step: str | int) -> None:
        self.original = original  # the parser's own container, which is only read
        self.entries: Any = {} if isinstance(original, dict) else []  # the finished ones, typed
        self.plan = plan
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
        return _typed(copy, self.original, self.plan)


@final
class SnapshotBuilder:
    def __init__(self, schema: Schema | None, root_depth: int) -> None:
        """`root_depth` is how many steps of each change's path lead to this value's root."""
        self._root_plan: SketchPlan | None = None
        if schema is not None and schema.makes_objects:
            self._root_plan = SketchPlan(schema, schema.layout, {})
        self._root_depth = root_depth
        self._open: list[_OpenContainer] = []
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
        plan = self._plan_at(step)
        if isinstance(value, str):
            # The start of an enum or a date is no value of its type, so it is not shown.
            self._string = "" if plan is None or plan.is_free_text else None
            self._string_step, self._in_string = step, True
        else:
            if not self._open:
                self._original_root = value
            self._open.append(_OpenContainer(value, plan, step))

    def _finish(self, step: str | int, value: Any) -> bool:
        was_shown = isinstance(value, (dict, list)) or self._string is not None
        self._string, self._in_string = None, False
        if isinstance(value, (dict, list)):
            if self._corrected:
                self._copy_corrected()
            container = self._open.pop()
            entry = _typed(container.entries, value, container.plan)
        else:
            entry = _typed(value, value, self._plan_at(step))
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
                self._open.append(_OpenContainer(value, self._plan_at(""), ""))
                self._original_root = value
            container = self._open[-1]
            container.entries = self._copy_entries(value, container.plan)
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
            self._finished_root = self._copy(self._original_root, self._plan_at(""))
            return
        for depth, step in stale:
            container = self._open[depth]
            plan = _child(container.plan, container.original, step)
            container.entries[step] = self._copy(container.original[step], plan)

    def _plan_at(self, step: str | int) -> SketchPlan | None:
        """The plan for the next value in the innermost open container, or for the root."""
        if len(self._open) == 0:
            return self._root_plan
        parent = self._open[-1]
        return _child(parent.plan, parent.original, step)

    def _copy(self, value: Any, plan: SketchPlan | None) -> Any:
        if plan is None:
            return copied(value)
        entries = self._copy_entries(value, plan) if isinstance(value, (dict, list)) else value
        return plan.typed(entries, value)

    def _copy_entries(self, container: Any, plan: SketchPlan | None) -> Any:
        if isinstance(container, dict):
            return {k: self._copy(v, _child(plan, container, k)) for k, v in container.items()}
        return [self._copy(v, _child(plan, container, i)) for i, v in enumerate(container)]


def _typed(entries: Any, original: Any, plan: SketchPlan | None) -> Any:
    return entries if plan is None else plan.typed(entries, original)


def _child(plan: SketchPlan | None, container: Any, step: str | int) -> SketchPlan | None:
    return None if plan is None else plan.child(container, step)
