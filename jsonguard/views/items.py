"""The view of an array's finished and validated items."""

import json
from typing import Any, Final, final

from ..grammar.repairs import BRACKET_GUESSES, Path, RepairKind
from ..grammar.values import same
from ..monitors.changes import ViewRequest
from ..monitors.items import ITEM, fit_item
from ..result import Problem, ProblemKind, Result
from ..turn.turn import Turn
from ..verdict import problems
from ..verdict.redaction import redacted
from .base import View

_REVISED: Final = BRACKET_GUESSES | {RepairKind.INNER_QUOTE, RepairKind.LATEX}


@final
class Items(View):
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
        # What was last met at each path, so that an answer written twice is yielded once.
        self._seen: dict[Path, Any] = {}
        self._given_of_all: list[tuple[Path, Any]] = []  # with `multiple="all"`, paths come again

    def after_chunk(self) -> list[Any]:
        items = []
        for change in self._live.take_changes():
            if change.kind == ITEM:
                if self._is_new(change.path, change.value.data):
                    items.append(change.value.value)
                    if self._gives_all_values:
                        self._given_of_all.append((change.path, change.value.data))
            elif change.value is not None and self._is_new(change.path, change.value):
                problem = problems.of_skipped_item(change.value, change.offset)
                config = self._live.config_at(change.path)[0]
                is_hidden = not config.excerpts
                self._skipped.append(
                    redacted(problem, config.schema, None) if is_hidden else problem
                )
        return items

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        if any(error.kind is not ProblemKind.SCHEMA for error in result.errors):
            return []  # an item that only the end of a cut text finished may itself be cut
        kinds = {repair.kind for repair in result.repairs}
        if result.ok and RepairKind.SKIPPED_ITEM not in kinds and not kinds.isdisjoint(_REVISED):
            # What was held back or skipped came from a reading that the verdict may have replaced.
            self._skipped.clear()
            return self._remaining(result)
        items = self.after_chunk()
        if result.ok and not self._skipped and not self._gives_all_values:
            items += self._remaining(result)
        return items

    def _remaining(self, result: Result[Any]) -> list[Any]:
        """Items that only a repair to the whole value, or the final choice, brought to light."""
        items = []
        given = {(path, json.dumps(data)) for path, data in self._given_of_all}
        for value in result.data if self._gives_all_values else [result.data]:
            for path, item in self._subscription.find(value):
                if not (given and (path, json.dumps(item)) in given) and self._is_new(path, item):
                    config, inner_path = self._live.config_at(path)
                    fit = fit_item(config, inner_path, item)
                    items += [fit.value] if fit.ok else []
        return items

    def _is_new(self, path: Path, data: Any) -> bool:
        if path in self._seen and same(self._seen[path], data):
            return False
        self._seen[path] = data
        return True
