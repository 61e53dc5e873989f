"""The live value of a response, and the changes to it."""

from typing import Any, final

from ..grammar.repairs import Path
from ..grammar.tree import RESET, Change
from ..verdict.reading import Reading
from .response import Response


@final
class Live:
    """Follows the answer: the text, or the one tool call, or with `tools` the list of them all."""

    def __init__(self, response: Response) -> None:
        self._response = response
        self._has_tools = response.config.tools is not None
        self._reading = response.text
        self._version = 0
        self._arguments: list[Any] = []
        self._call_versions: dict[int, int] = {}

    def is_call_list(self) -> bool:
        response = self._response
        return self._has_tools and (bool(response.calls) or response.config.schema is None)

    def value(self) -> Any:
        return self._arguments if self.is_call_list() else self._reading.reader.value()

    def value_if_changed(self) -> list[Any]:
        return [self.value()] if self.has_changed() else []

    def has_changed(self) -> bool:
        """Whether the value has changed since the last time this was asked."""
        if self._has_tools and self.is_call_list():
            return self._follow_calls()
        reading = self._response.answer()
        finder = reading.reader.finder
        version = finder.stage.version()
        if version == self._version and reading is self._reading:
            return False
        self._reading, self._version = reading, version
        return finder.stage.shown is not None and finder.stage.shown.tree.version > 0

    def take_changes(self) -> list[Change]:
        response = self._response
        changes = []
        answer = response.answer()
        if answer is not self._reading and self._reading.reader.finder.stage.shown is not None:
            changes.append(Change(RESET, (), None))  # a tool call outranks the text before it
        self._reading = answer
        if not self.is_call_list():
            return changes + answer.take_changes()
        for number, reading in self._touched():
            for change in reading.take_changes():
                change.path = (number, *change.path)
                changes.append(change)
        return changes

    def reading_at(self, path: Path) -> tuple[Reading, Path]:
        """The reading that a path of the live value lies in, and the path within it."""
        if not (path and self.is_call_list()):
            return self._response.answer(), path
        return self._response.calls[int(path[0])].started(), path[1:]

    def _follow_calls(self) -> bool:
        changed = False
        for number, reading in self._touched():
            version = reading.reader.finder.stage.version()
            if version != self._call_versions.get(number, 0):
                self._call_versions[number] = version
                self._arguments += [None] * (number + 1 - len(self._arguments))
                self._arguments[number] = reading.reader.value()
                changed = True
        return changed

    def _touched(self) -> list[tuple[int, Reading]]:
        calls = self._response.calls
        readings = ((number, calls[number].reading) for number in self._response.touched)
        return [(number, reading) for number, reading in readings if reading is not None]
