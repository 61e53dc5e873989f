"""Which candidate the live views show while the text is still arriving.

This forecasts what `verdict/selection.py` will decide once all candidates are known. It never
feeds into that decision, and it runs none of the user's validators.
"""

from typing import Any, final

from ..grammar.changes import RESET, STARTED, Change
from ..options.config import Config
from ..scan.candidates import CandidateBuilder, Observer


@final
class Preview(Observer):
    """The first likely candidate is shown, and stays until a better one comes."""

    def __init__(self, config: Config, keeps_changes: bool) -> None:
        self._config = config
        self._keeps_changes = keeps_changes
        self._shown: CandidateBuilder | None = None
        self._shown_may_fit: bool | None = None  # worked out at most once for each candidate
        self._earlier_versions = 0
        self._earlier_changes: list[Change] | None = None

    def offer(self, candidate: CandidateBuilder) -> bool:
        if candidate is not self._shown and _is_likely(candidate) and self._is_better(candidate):
            self._show(candidate)
        return candidate is self._shown

    def withdraw(self, candidate: CandidateBuilder | None) -> None:
        if self._shown is not None and (candidate is None or candidate is self._shown):
            self._show(None)

    def value(self) -> Any:
        return None if self._shown is None else self._shown.value()

    def has_value(self) -> bool:
        return self._shown is not None and self._shown.version() > 0

    def shows(self, start: int | None) -> bool:
        """Whether the candidate that starts at this offset is the one shown."""
        return self._shown is not None and self._shown.start == start

    def version(self) -> int:
        """A number that grows whenever the live value changes."""
        return self._earlier_versions + (0 if self._shown is None else self._shown.version())

    def has_changes(self) -> bool:
        if self._earlier_changes is not None:
            return True
        return self._shown is not None and self._shown.has_changes()

    def take_changes(self) -> list[Change]:
        changes = [] if self._shown is None else self._shown.take_changes()
        earlier, self._earlier_changes = self._earlier_changes, None
        if earlier is None:
            return changes
        earlier.extend(changes)
        return earlier

    def _is_better(self, new: CandidateBuilder) -> bool:
        old = self._shown
        if old is None or not old.is_closed() or old.placement.in_code:
            return True
        if new.placement.stands_apart and not old.placement.stands_apart:
            return True
        if new.placement.follows_tag and not old.placement.follows_tag:
            return True  # the tag may mark it as the answer, and the older one as a draft
        if new.placement.in_code:
            return False
        if new.has_quotes() and not (old.has_quotes() or old.placement.fenced):
            return True
        if self._config.multiple == "last" or self._config.multiple == "all":
            return True
        if self._shown_may_fit is None:
            self._shown_may_fit = self._config.may_fit(old.value())
        return not self._shown_may_fit

    def _show(self, candidate: CandidateBuilder | None) -> None:
        if self._keeps_changes:
            changes = self.take_changes()
            if self._shown is not None:
                changes.append(Change(RESET, (), None))
            if candidate is not None:
                changes.append(Change(STARTED, (), candidate.placement.opens_text, candidate.start))
            self._earlier_changes = changes
        if self._shown is not None:
            self._earlier_versions = self.version() + 1
        self._shown = candidate
        self._shown_may_fit = None


def _is_likely(candidate: CandidateBuilder) -> bool:
    placement = candidate.placement
    return not placement.is_fragment and (placement.stands_apart or candidate.has_quotes())
