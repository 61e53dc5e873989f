"""Checks each item of a subscribed array as it is finished."""

from typing import Any, Final, final

from ..config import Config
from ..grammar.changes import DONE, PROVISIONAL, RESET, SETTLED, STARTED, Change, Subscription
from ..grammar.repairs import Path
from ..grammar.revisions import may_become_key
from ..grammar.values import copied
from ..schema.base import Fit, Violation

# Two more kinds of change, which this monitor adds to the grammar's.
ITEM: Final = "item"  # the value is the item's `Fit`
SKIPPED: Final = "skipped"  # the value is the `Violation`


@final
class ItemMonitor:
    def __init__(self, config: Config, subscription: Subscription, may_skip: bool) -> None:
        # The paths to leave out, for each candidate by the offset where it starts.
        self.skipped: dict[int, list[Path]] = {}
        self.violation_offset = 0
        self._config = config
        self._subscription = subscription
        self._may_skip = may_skip
        self._candidate_start = 0
        self._unconfirmed: Violation | None = None
        # From the first item with a string that a repair may yet change, all wait here in order.
        self._held: dict[Path, Change] | None = None

    def review(self, change: Change, for_view: list[Change]) -> Violation | None:
        """Add what the view should yield to `for_view`, or return why the text must stop."""
        path = change.path
        if change.kind == STARTED:
            self.release(for_view)
            self._candidate_start = change.offset
            self._unconfirmed = None
        elif change.kind == RESET and isinstance(change.value, list):
            self._forget((*path, len(change.value)))
        elif change.kind == DONE and self._subscription.matches(path):
            if self._held is None:
                return self._unconfirmed or self._check(change, for_view)
            self._held[path] = change
        elif change.kind == RESET and self._held is not None and path in self._held:
            self._held[path] = Change(DONE, path, change.value, self._held[path].offset)
        elif change.kind == PROVISIONAL and self._held is None and self._lies_in_item(path):
            self._held = {}
        elif change.kind == SETTLED:
            return self.release(for_view)
        return None

    def release(self, for_view: list[Change]) -> Violation | None:
        """Check the items that were held back, now that they can change no more."""
        held, self._held = self._held, None
        for change in [] if held is None else list(held.values()):
            violation = self._unconfirmed or self._check(change, for_view)
            if violation is not None:
                return violation
        return None

    def _lies_in_item(self, path: Path) -> bool:
        return any(self._subscription.matches(path[: n + 1]) for n in range(len(path)))

    def _check(self, change: Change, for_view: list[Change]) -> Violation | None:
        path = change.path
        fit = fit_item(self._config, path, change.value)
        if fit.ok:
            for_view.append(Change(ITEM, path, fit, change.offset))
            return None
        first = fit.violations()[0]
        violation = first._replace(path=path + first.path)
        self.violation_offset = change.offset
        if self._may_skip:
            self.skipped.setdefault(self._candidate_start, []).append(path)
            for_view.append(Change(SKIPPED, path, violation, change.offset))
        elif self._may_be_no_item(path, change.value):
            self._unconfirmed = violation  # the next item, or else the judge, will confirm it
        else:
            return violation
        return None

    def _may_be_no_item(self, path: Path, value: Any) -> bool:
        """Whether it may turn out to be a citation such as `[1]`, or the next key."""
        if self._config.repair == "none":
            return False
        return (
            may_become_key(path) if isinstance(value, str) else path == (0,) and type(value) is int
        )

    def _forget(self, path: Path) -> None:
        """A repair has taken this item back."""
        self._unconfirmed = None
        if self._held is not None:
            self._held.pop(path, None)
        skipped = self.skipped.get(self._candidate_start)
        if skipped and skipped[-1] == path:
            skipped.pop()


def fit_item(config: Config, path: Path, item: Any) -> Fit:
    """Check one item. Its value is the caller's to change, since it shares nothing with `item`."""
    if config.schema is None:
        return Fit(copied(item), item)
    schema = config.schema_at(path)
    fit = schema.fit(item, may_repair=config.repair != "none")
    if any(kind in config.refused for kind, _ in fit.repairs):
        fit = schema.fit(item, may_repair=False)
    is_shared = fit.ok and not config.schema.makes_objects
    if is_shared:
        fit.value = copied(fit.value)
    return fit
