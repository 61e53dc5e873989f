"""A value found in the text, and where it stands."""

from typing import final

from .document import CLOSED, Document


@final
class Candidate:
    def __init__(self, document: Document, start: int) -> None:
        self.document = document
        self.draft = document.draft
        self.tree = document.draft.tree
        self.start = start
        self.end = start
        self.leads = False  # nothing but wrappers comes before it in its text or fence
        self.opens_text = False  # and no prose or other candidate came anywhere before
        self.fenced = False
        self.stands_apart = False  # it starts a line, or follows a colon
        self.glued = False  # it follows a word with no space, like a subscript
        self.after_value = False  # only whitespace or a comma parts it from the last candidate
        self.after_comma = False
        self.may_be_fragment = False  # the prose before it looks like the start of other JSON
        self.is_fragment = False  # it lies inside JSON that could not be read
        self.gives_way: bool | None = None  # `Settings.gives_way`, once asked

    def is_closed(self) -> bool:
        return self.document.state == CLOSED and self.draft.fault is None

    def is_cut(self) -> bool:
        return self.document.state != CLOSED and self.draft.fault is None

    def is_scalar(self) -> bool:
        return not isinstance(self.tree.root, (dict, list))

    def was_meant_as_json(self) -> bool:
        """Whether a fault here means broken JSON, and not a bracket in prose."""
        if self.draft.has_quotes or isinstance(self.tree.root, str):
            return True
        has_entries = bool(self.tree.root) or self.tree.top.key != ""
        return self.leads and has_entries and not self.draft.has_bare_words
