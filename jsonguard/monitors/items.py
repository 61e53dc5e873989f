"""Checks each item of a subscribed array as it is finished.

Reshaping can give an array items that were not written as its items. So a first item that fails,
or fits only inside a list, waits while the array as a whole could still be read another way. A
finished value that had to be reshaped gives the items that it turns out to hold. Once a bracket is
in doubt, only the verdict can say where the items end, so the rest wait for it.
"""

from typing import Any, Final, final

from ..config import Config
from ..grammar.changes import (
    DONE,
    GUESSED,
    OPENED,
    PROVISIONAL,
    RESET,
    SETTLED,
    STARTED,
    Change,
    Subscription,
)
from ..grammar.repairs import Path, RepairKind
from ..grammar.revisions import may_become_key
from ..grammar.values import copied
from ..schema.base import Schema, Violation
from ..schema.coercion import coerce
from ..schema.fit import Fit
from ..schema.reshaping import targets_of
from .wanted import Wanted

# Two more kinds of change, which this monitor adds to the grammar's.
ITEM: Final = "item"  # the value is the item's `Fit`
SKIPPED: Final = "skipped"  # the value is the `Violation`


@final
class ItemMonitor:
    """`steps` is the pattern of the items' paths."""

    def __init__(self, config: Config, steps: tuple[str, ...], may_skip: bool) -> None:
        # The paths to leave out, for each candidate by the offset where it starts.
        self.skipped: dict[int, list[Path]] = {}
        self.violation_offset = 0
        self.subscription = _with_enclosing_values(steps)
        self._config = config
        self._items = Subscription.to_pattern(steps)
        self._depth = len(steps)
        self._may_skip = may_skip
        self._may_guess = config.repair == "all"
        self._candidate_start = 0
        self._unconfirmed: Violation | None = None
        self._waiting: list[Change] = []  # the items so far of an array that may be reshaped
        self._given: set[Path] = set()
        self._item_schemas = _ItemSchemas(config)
        # From the first item with a string that a repair may yet change, all wait here in order.
        self._held: dict[Path, Change] | None = None
        self._waits_for_verdict = False  # a bracket is in doubt, so they wait to the end
        self._lacking: Violation | None = None  # that of an item which may have been closed early

    def review(self, change: Change, for_view: list[Change]) -> Violation | None:
        """Add what the view should yield to `for_view`, or return why the text must stop."""
        path = change.path
        lacking, self._lacking = self._lacking, None
        # A string after an object may be the next key of that object.
        is_next = change.kind == DONE or (change.kind == OPENED and len(path) == self._depth)
        if lacking is not None and is_next and not isinstance(change.value, str):
            return lacking
        if change.kind == GUESSED:
            self._hold_for_verdict({})
        elif change.kind == STARTED:
            self.release(for_view)
            self._waits_for_verdict = False
            self._candidate_start = change.offset
            self._unconfirmed = None
            self._waiting, self._given = [], set()
        elif change.kind == RESET and isinstance(change.value, list):
            self._forget((*path, len(change.value)))
        elif change.kind == DONE and self.subscription.matches(path):
            if self._held is None:
                return self._finish(change, for_view)
            self._held[path] = change
        elif change.kind == RESET and self._held is not None and path in self._held:
            self._held[path] = Change(DONE, path, change.value, self._held[path].offset)
        elif change.kind == PROVISIONAL and self._held is None and self._lies_in_item(path):
            self._held = {}
        elif change.kind == SETTLED and not self._waits_for_verdict:
            return self.release(for_view)
        return None

    def release(self, for_view: list[Change]) -> Violation | None:
        """Check the items that were held back, now that they can change no more."""
        held, self._held = self._held, None
        for change in [] if held is None else list(held.values()):
            violation = self._finish(change, for_view)
            if violation is not None:
                return violation
        return None

    def _lies_in_item(self, path: Path) -> bool:
        """Whether it is in an item, or in what reshaping could make one."""
        return self.subscription.matches(path[: self._depth - 1])

    def _finish(self, change: Change, for_view: list[Change]) -> Violation | None:
        if len(change.path) < self._depth:
            return self._finish_enclosing(change, for_view)
        if len(self._waiting) == 0:
            return self._unconfirmed or self._check(change, for_view, True)
        self._waiting.append(change)
        return None if self._may_be_reshaped(change) else self._check_waiting(for_view)

    def _check(self, change: Change, for_view: list[Change], may_wait: bool) -> Violation | None:
        path = change.path
        fit = _fit(self._config, self._item_schemas.at(path), change.value)
        if may_wait and not self._waits_for_verdict and self._hints_at_bracket(change.value, fit):
            self._hold_for_verdict({path: change})
            return None
        is_doubtful = not fit.ok or (len(fit.repairs) > 0 and fit.is_lone_item)
        if is_doubtful and may_wait and path[-1:] == (0,) and self._may_be_reshaped(change):
            self._waiting.append(change)
            return None
        if fit.ok:
            self._give(Change(ITEM, path, fit, change.offset), for_view)
            return None
        first = fit.violations()[0]
        violation = first._replace(path=path + first.path)
        self.violation_offset = change.offset
        if self._may_skip:
            self.skipped.setdefault(self._candidate_start, []).append(path)
            for_view.append(Change(SKIPPED, path, violation, change.offset))
        elif violation.keyword == "required" and may_wait and self._may_guess:
            self._lacking = violation
        elif self._may_be_no_item(path, change.value):
            self._unconfirmed = violation  # the next item, or else the judge, will confirm it
        else:
            return violation
        return None

    def _hints_at_bracket(self, item: Any, fit: Fit) -> bool:
        """Whether the item has a square bracket too few or too many for its schema."""
        if not self._may_guess:
            return False
        if fit.ok:
            return (RepairKind.WRAPPED_IN_LIST, ()) in fit.repairs
        first = fit.violations()[0]
        found = Subscription.to_paths([first.path]).find(item) if first.keyword == "type" else []
        return any(path == first.path and isinstance(value, list) for path, value in found)

    def _hold_for_verdict(self, items: dict[Path, Change]) -> None:
        self._held = self._held or items
        self._waits_for_verdict = True

    def _give(self, item: Change, for_view: list[Change]) -> None:
        self._given.add(item.path)
        for_view.append(item)

    def _check_waiting(self, for_view: list[Change]) -> Violation | None:
        waiting, self._waiting = self._waiting, []
        for change in waiting:
            violation = self._unconfirmed or self._check(change, for_view, False)
            if violation is not None:
                return violation
        return None

    def _may_be_reshaped(self, item: Change) -> bool:
        """Whether the item may be the whole array, or else a part of the array's only item."""
        array, index = self._wanted_at(item.path[:-1]), item.path[-1]
        if array is None:
            return False
        refused = self._config.refused
        only_items = targets_of(array.shape, refused).items
        inner = [Wanted(only.child(index), None, refused) for only in only_items]
        return any(one.takes(item.value) for one in [array] * (index == 0) + inner)

    def _finish_enclosing(self, change: Change, for_view: list[Change]) -> Violation | None:
        """Give the items that only a repair of this finished value brings to light."""
        path = change.path
        is_the_array = len(path) == self._depth - 1 and isinstance(change.value, list)
        if len(self._waiting) == 0 and (is_the_array or not path):
            return None  # its items have been given, or it is the judge's to reshape
        wanted = self._wanted_at(path)
        if wanted is None:
            return None
        coerced = coerce(change.value, wanted.shape, wanted.name)
        if not (coerced.may_fit and coerced.is_changed) or coerced.needs_any(self._config.refused):
            if all(fit_item(self._config, one.path, one.value).ok for one in self._waiting):
                self._waiting = []  # the array has two readings, so its items are in doubt
            return self._check_waiting(for_view)
        self._waiting = []
        for inner_path, item in _at(self._items, path).find(coerced.value):
            if path + inner_path not in self._given:
                fit = fit_item(self._config, path + inner_path, item)
                if fit.ok:
                    self._give(Change(ITEM, path + inner_path, fit, change.offset), for_view)
        return None

    def _wanted_at(self, path: Path) -> Wanted | None:
        schema = self._config.schema
        if schema is None or self._config.repair == "none":
            return None
        step = path[-1] if path else None
        name = step if isinstance(step, str) else None
        return Wanted(schema.shape.at(path), name, self._config.refused)

    def _may_be_no_item(self, path: Path, value: Any) -> bool:
        """Whether it may turn out to be a citation such as `[1]`, or the next key."""
        if self._config.repair == "none":
            return False
        if not isinstance(value, str):
            return path == (0,) and type(value) is int
        branches = self._config.schema_at(path).shape.branches
        return may_become_key(path) or any(value in branch.properties for branch in branches)

    def _forget(self, path: Path) -> None:
        """A repair has taken this item back."""
        self._unconfirmed = None
        if self._held is not None:
            self._held.pop(path, None)
        if self._waiting and self._waiting[-1].path == path:
            self._waiting.pop()
        skipped = self.skipped.get(self._candidate_start)
        if skipped and skipped[-1] == path:
            skipped.pop()


@final
class _ItemSchemas:
    """Finds an item's schema once for its array, and not again for each item."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._array: Path | None = None
        self._first_alike = 0  # the items from this index on share one schema
        self._shared: Schema | None = None

    def at(self, path: Path) -> Schema | None:
        if not path:  # with `tools`, a call's arguments are an item of the list of calls
            return self._config.schema
        schema, array, index = self._config.schema, path[:-1], path[-1]
        if schema is None:
            return None
        if array != self._array:
            branches = schema.layout.at(array).branches
            self._array = array
            self._first_alike = max([branch.positions for branch in branches], default=0)
            self._shared = self._config.schema_at((*array, self._first_alike))
        is_alike = isinstance(index, int) and index >= self._first_alike
        return self._shared if is_alike else self._config.schema_at(path)


def _with_enclosing_values(steps: tuple[str, ...]) -> Subscription:
    """The items, their array, and each item of an outer array that holds one of those."""
    root = Subscription.to_pattern(steps)
    for length in range(len(steps)):
        if length == len(steps) - 1 or steps[length - 1 : length] == ("*",):
            _at(root, steps[:length]).is_wanted = True
    return root


def _at(subscription: Subscription, path: Path) -> Subscription:
    for step in path:
        child = subscription.child(step)
        assert child is not None
        subscription = child
    return subscription


def fit_item(config: Config, path: Path, item: Any) -> Fit:
    """Check one item. Its value is the caller's to change, since it shares nothing with `item`."""
    return _fit(config, None if config.schema is None else config.schema_at(path), item)


def _fit(config: Config, schema: Schema | None, item: Any) -> Fit:
    if schema is None:
        return Fit(copied(item), item)
    fit = schema.fit(item, may_repair=config.repair != "none")
    if any(kind in config.refused for kind, _ in fit.repairs):
        fit = schema.fit(item, may_repair=False)
    is_shared = fit.ok and not schema.makes_objects
    if is_shared:
        fit.value = copied(fit.value)
    return fit
