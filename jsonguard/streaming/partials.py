"""The view of snapshots that are safe to keep."""

from copy import deepcopy
from typing import Any

from ..grammar.tree import Frame
from ..grammar.values import copied, same
from ..result import Result
from ..scan.candidate import Candidate
from ..schema.base import Schema
from ..schema.shape import Shape
from ..verdict.reading import Reading
from .response import Response
from .views import View


class Partials(View[Any]):
    def __init__(self, response: Response) -> None:
        super().__init__(response)
        self._cameras: dict[Reading, _Camera] = {}
        self._arguments: list[Any] = []
        self._latest: Any = None

    def news(self) -> list[Any]:
        if not self._live.has_changed():
            return []
        if self._live.is_call_list():
            calls = self._response.calls
            self._arguments += [None] * (len(calls) - len(self._arguments))
            for number in self._response.touched:
                self._arguments[number] = self._snapshot(calls[number].reading)
            self._latest = self._arguments.copy()
        else:
            self._latest = self._snapshot(self._response.answer())
        return [self._latest]

    def last(self, result: Result[Any]) -> list[Any]:
        """Ends on the validated value, which has its defaults and has been through validators."""
        snapshots = self.news()
        if not result.ok or self._live.is_call_list():
            return snapshots
        if result.value is result.data:
            return snapshots if same(self._latest, result.value) else [copied(result.value)]
        return snapshots if self._latest == result.value else [deepcopy(result.value)]

    def _snapshot(self, reading: Reading | None) -> Any:
        candidate = None if reading is None else reading.reader.finder.stage.shown
        if reading is None or candidate is None:
            return None
        if reading not in self._cameras:
            self._cameras[reading] = _Camera(reading.config.schema)
        return self._cameras[reading].snapshot(candidate)


class _Camera:
    """Copies only the open containers. Each finished value is copied once, and then shared."""

    def __init__(self, schema: Schema | None) -> None:
        self._schema = schema if schema is not None and schema.makes_objects else None
        # For each open container, its finished entries: the originals, and their copies.
        self._finished: dict[Frame, tuple[Any, Any]] = {}

    def snapshot(self, candidate: Candidate) -> Any:
        frames = candidate.tree.frames()
        if len(self._finished) > len(frames):
            self._finished = {f: self._finished[f] for f in frames if f in self._finished}
        shapes = [None if self._schema is None else self._schema.layout]
        for frame in frames:
            shapes.append(_child(shapes[-1], frame.container(), frame.newest_step()))
        shape = shapes.pop()
        has_open_entry = candidate.document.string.is_open
        newest = None
        if has_open_entry:
            # The start of an enum or a date is no value of its type.
            if shape is None or shape.is_free_text:
                newest = candidate.document.string.value
        elif not frames:
            newest = self._copy(candidate.tree.root, shape)
        for frame in reversed(frames):
            shape = shapes.pop()
            entries = self._finished_entries(frame, shape, has_open_entry).copy()
            if has_open_entry and frame.is_object:
                entries[frame.key] = newest
            elif newest is not None:
                entries.append(newest)
            newest = self._typed(entries, frame.container(), shape)
            has_open_entry = True
        return newest

    def _finished_entries(self, frame: Frame, shape: Shape | None, has_open_entry: bool) -> Any:
        container = frame.container()
        if frame not in self._finished:
            self._finished[frame] = ({}, {}) if frame.is_object else ([], [])
        originals, copies = self._finished[frame]
        if not frame.is_object:
            for index in range(len(copies), len(container) - has_open_entry):
                copies.append(self._copy(container[index], _child(shape, container, index)))
            return copies
        for key in copies.keys() - container.keys():  # a repair took it back
            del originals[key], copies[key]
        for key, member in container.items():
            is_open = has_open_entry and key == frame.key
            if not is_open and (key not in originals or originals[key] is not member):
                originals[key] = member
                copies[key] = self._copy(member, _child(shape, container, key))
        return copies

    def _copy(self, value: Any, shape: Shape | None) -> Any:
        if shape is None or not any(shape.sources):
            return copied(value)
        if isinstance(value, dict):
            entries: Any = {k: self._copy(v, _child(shape, value, k)) for k, v in value.items()}
        elif isinstance(value, list):
            entries = [self._copy(v, _child(shape, value, i)) for i, v in enumerate(value)]
        else:
            entries = value
        return self._typed(entries, value, shape)

    def _typed(self, entries: Any, original: Any, shape: Shape | None) -> Any:
        if self._schema is None or shape is None:
            return entries
        if isinstance(original, (dict, list)):
            branches = shape.branches_for(original)
        else:
            branches = [branch for branch in shape.branches if branch.objection(original) is None]
        return self._schema.sketch(entries, branches[0]) if branches else entries


def _child(shape: Shape | None, container: Any, step: str | int) -> Shape | None:
    if shape is None or not container:
        return None
    return shape.child_among(shape.branches_for(container), step)
