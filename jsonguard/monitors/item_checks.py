"""Checks each item of a subscribed array as it is finished.

An item that fits is given to the view. At the first doubt about what the items are, the rest are
left to the verdict. A bad item is skipped or stops the text. But if its structure is wrong, the
fault may lie in the brackets or the shape of the array, so it is only a suspect until a later item
has the right type.
"""

from collections.abc import Callable
from typing import Any, Final, final

from ..grammar.changes import (
    DONE,
    OPENED,
    PROVISIONAL,
    RESET,
    SETTLED,
    STARTED,
    Change,
    Subscription,
)
from ..grammar.options import MAX_NUMBER_CHARS
from ..grammar.repairs import Path
from ..grammar.values import copied
from ..options.config import Config
from ..schema.base import FitOptions
from ..schema.coercion import coerce, name_at
from ..schema.fit import Fit, Violation

# Two more kinds of change, which this monitor adds to the grammar's.
ITEM: Final = "item"  # the value is the item's `Fit`
SKIPPED: Final = "skipped"  # the value is the `Violation`


@final
class ItemMonitor:
    """`steps` is the pattern of the items' paths."""

    def __init__(
        self,
        config: Config,
        steps: tuple[str, ...],
        may_skip: bool,
        text_between: Callable[[int, int], str],
    ) -> None:
        # The paths to leave out, for each candidate by the offset where it starts.
        self.skipped: dict[int, list[Path]] = {}
        self.violation_offset = 0
        self.subscription = _with_enclosing_values(steps)
        self._config = config
        self._steps = steps
        self._text_between = text_between
        self._starts: dict[Path, int] = {}  # of the items that have opened, and await their check
        self._may_skip = may_skip
        self._may_repair = config.repair != "none"
        self._candidate_start = 0
        self._has_given = False
        self._is_in_doubt = False
        self._suspects: list[Change] = []  # each holds the item's violation
        # From the first item with a string that a repair may yet change, all wait here in order.
        self._held: dict[Path, Change] | None = None

    def review(self, change: Change, for_view: list[Change]) -> Violation | None:
        """Add what the view should yield to `for_view`, or return why the text must stop."""
        kind, path = change.kind, change.path
        if kind == DONE and self.subscription.matches(path):
            if self._held is None:
                return self._review_finished(change, for_view)
            self._held[path] = change
        elif kind == OPENED and self._config.schema is not None:
            if self._config.schema.reads_digits and len(path) == len(self._steps):
                self._starts[path] = change.offset
        elif kind == STARTED:
            self.finish(for_view)
            self._candidate_start = change.offset
            # What was given may have come from a draft, to which the answer must not be joined.
            self._is_in_doubt = self._has_given and self._config.multiple != "all"
        elif kind == PROVISIONAL:
            if self._held is None and self.subscription.matches(path[: len(self._steps) - 1]):
                self._held = {}
        elif kind == SETTLED:
            return self._release(for_view)
        elif kind == RESET and self._held is not None and path in self._held:
            self._held[path] = Change(DONE, path, change.value, self._held[path].offset)
        elif kind == RESET and change.value is None:
            self._held, self._suspects = None, []  # the candidate is no longer shown
        return None

    def finish(self, for_view: list[Change]) -> None:
        """The candidate is over, so nothing more will be learned about the items that wait."""
        self._release(for_view)
        if self._may_skip:
            self._condemn_suspects(for_view)
        self._suspects = []

    def _release(self, for_view: list[Change]) -> Violation | None:
        held, self._held = self._held, None
        for change in [] if held is None else list(held.values()):
            violation = self._review_finished(change, for_view)
            if violation is not None:
                return violation
        return None

    def _review_finished(self, change: Change, for_view: list[Change]) -> Violation | None:
        path, value = change.path, change.value
        if len(path) < len(self._steps):
            self._review_enclosing(change, for_view)
            return None
        if self._is_in_doubt and not self._may_skip:
            return None
        fit = fit_item(self._config, path, value, self._text_of(change))
        if fit.ok and len(fit.repairs) > 0 and fit.is_lone_item:
            self._is_in_doubt = True  # the item may be only a part of one that lacks its bracket
            return None
        if len(self._suspects) > 0 and (fit.ok or self._has_right_type(change)):
            violation = self._condemn_suspects(for_view)
            if violation is not None:
                return violation
        if fit.ok:
            if not self._is_in_doubt:
                self._has_given = True
                for_view.append(Change(ITEM, path, fit, change.offset))
            return None
        first = fit.violations()[0]
        is_suspect = self._may_repair and _is_about_structure(first, fit.data)
        self._suspects.append(
            Change(SKIPPED, path, first._replace(path=path + first.path), change.offset)
        )
        return None if is_suspect else self._condemn_suspects(for_view)

    def _review_enclosing(self, change: Change, for_view: list[Change]) -> None:
        """See whether a repair gives this array, or a value around it, other items."""
        path, value, schema = change.path, change.value, self._config.schema
        is_the_array = len(path) == len(self._steps) - 1 and isinstance(value, list)
        if schema is None or not self._may_repair or (is_the_array and len(self._suspects) == 0):
            return
        if len(path) == 0 and len(self._suspects) == 0:
            return  # no item follows the root
        coerced = coerce(value, schema.shape.at(path), name_at(path), schema.tool)
        if coerced.may_fit and coerced.is_changed:
            items = Subscription.to_pattern(self._steps[len(path) :])
            if len(self._suspects) > 0 or len(items.find(coerced.value)) != len(items.find(value)):
                self._is_in_doubt, self._suspects = True, []
        elif self._may_skip:
            self._condemn_suspects(for_view)
        elif len(self._suspects) > 0:
            self._is_in_doubt, self._suspects = True, []

    def _text_of(self, item: Change) -> str:
        """The item as it was written, if the schema needs more of its digits than a float has."""
        schema = self._config.schema
        if schema is None or not schema.reads_digits:
            return ""
        if isinstance(item.value, (dict, list)):
            return self._text_between(self._starts.pop(item.path, 0), item.offset)
        text = self._text_between(item.offset, item.offset + MAX_NUMBER_CHARS)
        return text if isinstance(item.value, str) else text.partition(",")[0]

    def _has_right_type(self, item: Change) -> bool:
        schema = self._config.schema
        return schema is None or schema.shape.at(item.path).takes_type_of(item.value)

    def _condemn_suspects(self, for_view: list[Change]) -> Violation | None:
        """Skip the bad items, or else return the violation of the first."""
        suspects, self._suspects = self._suspects, []
        for suspect in suspects:
            if not self._may_skip:
                self.violation_offset = suspect.offset
                violation: Violation = suspect.value
                return violation
            self.skipped.setdefault(self._candidate_start, []).append(suspect.path)
            for_view.append(suspect)
        return None


def fit_item(config: Config, path: Path, item: Any, text: str) -> Fit:
    """Check one item. Its value is the caller's to change, since it shares nothing with `item`."""
    if config.schema is None:
        return Fit(copied(item), item)
    schema = config.schema.at(path)
    options = FitOptions(config.repair != "none", config.context, name_at(path), config.refused)
    fit = schema.fit(item, options, None, text)
    if fit.ok and not schema.makes_objects:
        fit.value = copied(fit.value)
    return fit


def _is_about_structure(violation: Violation, item: Any) -> bool:
    """Whether a bracket in another place could cure it."""
    if violation.keyword != "type" or len(violation.path) == 0:
        return violation.keyword in ("type", "required", "minItems")
    found = Subscription.to_paths([violation.path]).find(item)
    return any(path == violation.path and isinstance(one, (dict, list)) for path, one in found)


def _with_enclosing_values(steps: tuple[str, ...]) -> Subscription:
    """The items, their array, and each item of an outer array that holds one of those."""
    root = node = Subscription.to_pattern(steps)
    for length, step in enumerate(steps):
        node.is_wanted = length == len(steps) - 1 or steps[length - 1 : length] == ("*",)
        child = node.child(step)
        assert child is not None
        node = child
    return root
