"""Passes a text's changes through the monitors that a schema and a view ask for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from ..ending import Ending
from ..grammar.changes import EVERYTHING, TEXT, Change, Subscription
from ..grammar.repairs import Path
from ..options.config import Config
from ..schema.fit import Violation
from .stop import Stop

if TYPE_CHECKING:
    from .fail_fast import FailFastMonitor
    from .item_checks import ItemMonitor


@final
class ViewRequest:
    """What a view wants to hear of. It says so before reading starts."""

    def __init__(
        self, steps: tuple[str, ...] | None, checks_items: bool = False, may_skip: bool = False
    ) -> None:
        self.steps: Final = steps  # None asks for every change
        self.checks_items: Final = checks_items
        self.may_skip: Final = may_skip
        self.subscription: Final = EVERYTHING if steps is None else Subscription.to_pattern(steps)

    def within_call(self, number: int) -> ViewRequest | None:
        """The request for one call's arguments, where paths start with the call's index."""
        if self.steps is None:
            return self
        if self.subscription.child(number) is None:
            return None
        return ViewRequest(self.steps[1:], self.checks_items, self.may_skip)


@final
class ChangeMonitors:
    """Measures its progress through the changes in a way that the chunking cannot affect.

    Each character of a string counts one, however the characters were grouped, and so does every
    other change. After a stop, `progress` says exactly how far the text was needed.
    """

    def __init__(
        self,
        config: Config,
        request: ViewRequest | None,
        text_between: Callable[[int, int], str],
    ) -> None:
        self.for_view: list[Change] = []
        self.progress = 0
        self.newest_offset = 0  # where the token behind the newest change starts
        self._view = None if request is None else request.subscription
        self._fail_fast: FailFastMonitor | None = None
        self._items: ItemMonitor | None = None
        # These two load the code for schemas, which most answers do not need.
        if config.schema is not None and config.stops_early:
            from .fail_fast import FailFastMonitor

            may_repair = config.repair != "none"
            self._fail_fast = FailFastMonitor(config.schema, may_repair, config.refused)
        if request is not None and request.checks_items:
            from .item_checks import ItemMonitor

            self._items = ItemMonitor(config, request.steps or (), request.may_skip, text_between)
            self._view = self._items.subscription

    def subscription(self) -> Subscription | None:
        return self._view if self._fail_fast is None else EVERYTHING

    def skipped(self) -> dict[int, list[Path]] | None:
        return None if self._items is None else self._items.skipped

    def review(self, changes: list[Change]) -> Stop | None:
        """Keep what the view wants of these changes, up to any that stops the text."""
        fail_fast, items = self._fail_fast, self._items
        for change in changes:
            self.progress += weight(change)
            self.newest_offset = change.offset
            if fail_fast is not None and (violation := fail_fast.review(change)) is not None:
                self.progress -= fail_fast.surplus
                return _stop_for(violation, change.offset)
            if items is not None:
                if (violation := items.review(change, self.for_view)) is not None:
                    return _stop_for(violation, items.violation_offset)
            elif self._view is not None:
                self.for_view.append(change)
        return None

    def finish(self) -> None:
        """No more changes will come, so give the view what was held back."""
        if self._items is not None:
            self._items.finish(self.for_view)


def weight(change: Change) -> int:
    return len(change.value) if change.kind == TEXT else 1


def _stop_for(violation: Violation, offset: int) -> Stop:
    return Stop(Ending.ABORTED, violation=violation, violation_offset=offset)
