"""A value found in the text, and where it stands."""

from typing import final

from ..grammar.document import CLOSED, Document
from ..grammar.draft import Fault
from ..grammar.repairs import RepairKind


@final
class Candidate:
    def __init__(self, document: Document, start: int) -> None:
        self.document = document
        self.draft = document.draft
        self.tree = document.draft.tree
        self.start = start
        self.end = start
        self.opens_text = False  # no prose or other candidate came before it
        self.starts_line = False  # alone, or in a row of values
        self.fenced = False
        self.in_code = False  # it is all that a Python or JavaScript fence holds
        self.stands_apart = False  # it starts a line, or follows a colon
        self.glued = False  # it follows a word with no space, like a subscript
        self.after_value = False  # only whitespace or a comma parts it from the last candidate
        self.after_comma = False
        self.before_comma = False
        self.may_be_fragment = False  # the prose before it looks like the start of other JSON
        self.is_fragment = False  # it lies inside JSON that could not be read

    def spoil(self, offset: int) -> None:
        """What follows shows that it was not all of its document."""
        if self.draft.fault is None:
            self.draft.fault = Fault(
                offset, (), "more JSON follows a value that seemed closed", False
            )

    def is_closed(self) -> bool:
        return self.document.state == CLOSED and self.draft.fault is None

    def is_cut(self) -> bool:
        return self.document.state != CLOSED and self.draft.fault is None

    def is_citation(self) -> bool:
        """Whether this is a `[1]` in the middle of a line."""
        root = self.tree.root
        is_one_number = isinstance(root, list) and len(root) == 1 and type(root[0]) is int
        return is_one_number and not (self.stands_apart or self.fenced or self.draft.leads)

    def may_go_on(self) -> bool:
        """Whether its end is in enough doubt that a stray closer after it must be its own."""
        has_doubled_braces = RepairKind.DOUBLED_BRACES in self.draft.repairs.tallies
        return self.before_comma or self.draft.mended_brackets or has_doubled_braces

    def is_scalar(self) -> bool:
        return not isinstance(self.tree.root, (dict, list))

    def was_meant_as_json(self) -> bool:
        """Whether a fault here means broken JSON, and not a bracket in prose."""
        if self.draft.has_quotes or isinstance(self.tree.root, str):
            return True
        has_entries = bool(self.tree.root) or self.tree.top.key != ""
        return self.draft.leads and has_entries and not self.draft.has_bare_words
