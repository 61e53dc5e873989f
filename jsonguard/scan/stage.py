"""Which candidate is behind the live value."""

from typing import Final, final

from ..grammar.options import GrammarOptions
from ..grammar.tree import RESET, Change, Tree
from .candidate import Candidate

_EMPTY_TREE: Final = Tree(False)


@final
class Stage:
    """The first likely candidate is shown, and stays until a better one comes."""

    def __init__(self, settings: GrammarOptions, announce: bool) -> None:
        self.shown: Candidate | None = None
        self.tree = _EMPTY_TREE
        self._settings = settings
        self._announce = announce
        self._gives_way: bool | None = None  # asked once, since it validates the value
        self._earlier_versions = 0
        self._earlier_changes: list[Change] = []

    def version(self) -> int:
        """A number that grows whenever the live value changes."""
        return self._earlier_versions + self.tree.version

    def has_changes(self) -> bool:
        return bool(self._earlier_changes) or bool(self.tree.changes)

    def take_changes(self) -> list[Change]:
        changes = self._earlier_changes + self.tree.changes
        self._earlier_changes = []
        self.tree.changes.clear()
        return changes

    def consider(self, new: Candidate) -> None:
        is_likely = not new.is_fragment and (new.stands_apart or new.draft.has_quotes)
        if new is not self.shown and is_likely and self._is_better(new):
            self.show(new)

    def show(self, candidate: Candidate | None) -> None:
        if candidate is self.shown:
            return
        if self.shown is not None:
            self._earlier_versions = self.version() + 1
            if self._announce:
                self._earlier_changes.extend(self.tree.changes)
                self._earlier_changes.append(Change(RESET, (), None))
                self.tree.changes.clear()
        self.shown = candidate
        self.tree = _EMPTY_TREE if candidate is None else candidate.tree
        self._gives_way = None

    def _is_better(self, new: Candidate) -> bool:
        old = self.shown
        if old is None or not old.is_closed() or old.in_code or (new.fenced and not old.fenced):
            return True
        if new.in_code:
            return False
        if new.draft.has_quotes and not (old.draft.has_quotes or old.fenced):
            return True
        if self._gives_way is None:
            self._gives_way = self._settings.gives_way(old.tree.root)
        return self._gives_way
