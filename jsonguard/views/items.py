"""The view of an array's finished and validated items."""

from collections import deque
from typing import Any, final

from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from ..monitors.changes import ViewRequest
from ..monitors.item_checks import ITEM, fit_item
from ..result import Problem, ProblemKind, Result, Status
from ..schema.fit import Fit
from ..turn.turn import Turn
from ..verdict.wording import Wording
from .live import View


@final
class Items(View):
    """What it yields before the verdict must be the first items of the answer, in their order."""

    def __init__(
        self, turn: Turn, steps: tuple[str, ...], invalid: str, skipped: list[Problem]
    ) -> None:
        if invalid not in ("raise", "skip"):
            raise ValueError(f'invalid must be "raise" or "skip", not {invalid!r}')
        request = ViewRequest((*steps, "*"), checks_items=True, may_skip=invalid == "skip")
        super().__init__(turn, request)
        self._subscription = request.subscription
        self._gives_all_values = turn.config.multiple == "all"
        self._skipped = skipped
        self._reported: set[object] = set()  # an answer that is written twice is skipped from once
        # The data of what was yielded, by the number of its call, since calls may be interleaved.
        self._yielded: dict[str | int, deque[Any]] = {}

    def after_chunk(self) -> list[Any]:
        items = []
        for change in self._live.take_changes():
            if change.kind == ITEM:
                fit: Fit = change.value
                self._yielded_with(change.path).append(fit.data)
                items.append(fit.value)
            elif change.value is not None and change.value not in self._reported:
                self._reported.add(change.value)
                wording = Wording(self._live.config_at(change.path)[0])
                self._skipped.append(wording.violation(change.value, change.offset, False))
        return items

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        if result.status is Status.REJECTED:
            # An item that only the end of a cut text finished may itself be cut.
            is_whole = all(error.kind is ProblemKind.SCHEMA for error in result.errors)
            return self.after_chunk() if is_whole else []
        yielded = {call: items.copy() for call, items in self._yielded.items()}
        checked = self.after_chunk()
        if not any(repair.kind is RepairKind.SKIPPED_ITEM for repair in result.repairs):
            self._skipped.clear()  # they came from a reading that the verdict has replaced
        rest = self._not_yet_yielded(result)
        if rest is None:
            # Those that came with the end of the text have not been yielded, and need not be.
            self._yielded, checked = yielded, []
            rest = self._not_yet_yielded(result)
        if rest is None:
            self.is_contradicted = True
            return []
        if len(rest) > 0 and _may_be_cut(rest[-1][0], result):
            rest.pop()
        fits = [self._fit(path, item, result) for path, item in rest]
        self.is_contradicted = not all(fit.ok for fit in fits)
        return checked + [fit.value for fit in fits if fit.ok]

    def _not_yet_yielded(self, result: Result[Any]) -> list[tuple[Path, Any]] | None:
        """The answer's items after those that were yielded, or None if it starts with others."""
        rest = []
        for value in result.data if self._gives_all_values else [result.data]:
            for path, item in self._subscription.find(value):
                yielded = self._yielded_with(path)
                if len(yielded) == 0:
                    rest.append((path, item))
                elif not self._is_same(yielded.popleft(), path, item, result):
                    return None
        return None if any(self._yielded.values()) else rest

    def _is_same(self, yielded: Any, path: Path, item: Any, result: Result[Any]) -> bool:
        # Behind a validator of the user's, the answer holds an item as it was written.
        return same(yielded, item) or same(yielded, self._fit(path, item, result).data)

    def _fit(self, path: Path, item: Any, result: Result[Any]) -> Fit:
        config, inner_path = self._live.config_at(path)
        holder = result.tool_calls[int(path[0])].result if inner_path != path else result
        return fit_item(config, inner_path, item, holder.text)

    def _yielded_with(self, path: Path) -> deque[Any]:
        call = path[0] if self._live.is_call_list() else -1
        if call not in self._yielded:
            self._yielded[call] = deque()
        return self._yielded[call]


def _may_be_cut(path: Path, result: Result[Any]) -> bool:
    """Whether the last item of a partial answer may be only what was finished of it."""
    if result.cut_path is None or len(result.cut_path) < len(path):
        return False
    return result.cut_path[: len(path)] == path or len(result.repairs) > 0
