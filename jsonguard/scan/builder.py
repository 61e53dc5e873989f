"""A candidate that is still being read, or that the text after it may yet extend."""

from __future__ import annotations

from typing import Any, final

from ..grammar.changes import Change
from ..grammar.document import Document
from ..grammar.draft import CLOSED, Fault
from ..grammar.repairs import RepairKind
from .results import Candidate, OpenEnd, Placement


@final
class CandidateBuilder:
    def __init__(self, document: Document, start: int, placement: Placement) -> None:
        self.document = document
        self.draft = document.draft
        self.tree = document.draft.tree
        self.start = start
        self.end = start
        self.placement = placement
        self.precedes_comma = False

    def build(self, has_unread_text: bool) -> Candidate:
        draft = self.draft
        return Candidate(
            self.tree.root,
            self.start,
            self.end,
            self.placement,
            draft.repairs,
            fault=draft.fault or draft.pending_fault,
            open_end=None if self.document.state == CLOSED else self._open_end(has_unread_text),
            has_value=self.tree.version > 0,
            has_quotes=draft.has_quotes,
            has_bare_words=draft.has_bare_words,
            has_placeholder=draft.has_placeholder,
            closed_by_guess=self.document.closed_by_guess,
        )

    def _open_end(self, has_unread_text: bool) -> OpenEnd:
        document = self.document
        return OpenEnd(
            document.cut_path(has_unread_text),
            self.tree.newest_path(),
            document.string.is_open,
            document.string.is_open and document.string.inner_quotes > 0,
            not has_unread_text and document.lacks_only_root_brace(),
        )

    # What an observer may ask while the text is still arriving.

    def value(self) -> Any:
        return self.tree.root

    def version(self) -> int:
        """A number that grows whenever the value changes."""
        return self.tree.version

    def has_changes(self) -> bool:
        return len(self.tree.changes) > 0

    def take_changes(self) -> list[Change]:
        changes = self.tree.changes
        self.tree.changes = []
        return changes

    def has_quotes(self) -> bool:
        return self.draft.has_quotes

    def is_closed(self) -> bool:
        return self.document.state == CLOSED and self.draft.fault is None

    # What the finder needs.

    def fail_as_incomplete(self, offset: int) -> None:
        """The text at `offset` shows that this value was only a part of its document."""
        if self.draft.fault is None:
            message = "more JSON follows a value that seemed closed"
            self.draft.fault = Fault(offset, (), message, False)

    def is_citation(self) -> bool:
        """Whether this is a `[1]` in the middle of a line."""
        root = self.tree.root
        placement = self.placement
        is_one_number = isinstance(root, list) and len(root) == 1 and type(root[0]) is int
        return is_one_number and not (
            placement.stands_apart or placement.fenced or placement.opens_block
        )

    def has_doubtful_end(self) -> bool:
        """Whether its end is in enough doubt that a stray closer after it must be its own."""
        has_doubled_braces = RepairKind.DOUBLED_BRACES in self.draft.repairs.tallies
        return self.precedes_comma or self.draft.mended_brackets or has_doubled_braces

    def is_scalar(self) -> bool:
        return not isinstance(self.tree.root, (dict, list))

    def was_meant_as_json(self) -> bool:
        """Whether a fault here means broken JSON, and not a bracket in prose."""
        if self.draft.has_quotes or isinstance(self.tree.root, str):
            return True
        has_entries = bool(self.tree.root) or self.tree.top.key != ""
        return self.placement.opens_block and has_entries and not self.draft.has_bare_words


class Observer:
    """Hears of candidates as they are read. What it hears does not depend on the chunking."""

    def offer(self, candidate: CandidateBuilder) -> bool:
        """A candidate has grown or ended. Return True to hear no more of it until it ends."""
        raise NotImplementedError

    def withdraw(self, candidate: CandidateBuilder | None) -> None:
        """This candidate turned out to be prose. None means that all of them did."""
        raise NotImplementedError
