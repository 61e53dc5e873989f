"""The view of snapshots that are safe to keep."""

from copy import deepcopy
from typing import Any, final

from ..grammar.changes import RESET
from ..grammar.values import copied, same
from ..monitors.changes import ViewRequest
from ..result import Result
from ..turn.turn import Turn
from .base import View
from .snapshots import SnapshotBuilder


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
        if not result.ok or self._live.is_call_list():
            return snapshots
        if result.value is result.data:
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
