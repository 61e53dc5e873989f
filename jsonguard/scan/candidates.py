"""The values that are found in a text, each of which may or may not be the answer.

A `CandidateBuilder` is one that is still being read. A `Scan` and its `Candidate`s are what
scanning hands over, and nothing changes them once they are made.
"""

from __future__ import annotations

from typing import Any, Final, final

from ..grammar.changes import Change
from ..grammar.document import Document
from ..grammar.draft import CLOSED, Fault
from ..grammar.repairs import Path, RepairKind, RepairLog
from ..mending.edits import EditedText


@final
class Placement:
    """Where a value stands in the text around it. Filled in when the value begins."""

    def __init__(self) -> None:
        self.opens_text = False  # no prose or other value came before it
        self.opens_block = False  # only wrappers come before it in its text or fence
        self.starts_line = False  # alone, or in a row of values
        self.stands_apart = False  # it starts a line, or follows a colon or another value
        self.fenced = False
        self.in_code = False  # it is all that a Python or JavaScript fence holds
        self.follows_word = False  # with no space between, like a subscript
        self.follows_value = False  # only whitespace or a comma parts it from the last value
        self.follows_comma = False
        self.follows_tag = False  # such as `<answer>`, with no prose between
        self.may_be_fragment = False  # the prose before it looks like the start of other JSON
        self.is_fragment = False  # it lies inside JSON that could not be read


@final
class OpenEnd:
    """How a value stood when its text ran out."""

    def __init__(
        self,
        cut_path: Path,
        newest_path: Path,
        in_string: bool,
        has_inner_quotes: bool,
        lacks_only_root_brace: bool,
    ) -> None:
        self.cut_path: Final = cut_path  # the value that was being written
        self.newest_path: Final = newest_path  # one step for each open container
        self.in_string: Final = in_string
        self.has_inner_quotes: Final = has_inner_quotes  # the open string has unescaped quotes
        self.lacks_only_root_brace: Final = lacks_only_root_brace


@final
class Candidate:
    """One JSON value found in the text, which may or may not be the answer."""

    def __init__(
        self,
        value: Any,
        start: int,
        end: int,
        placement: Placement,
        repairs: RepairLog,
        *,
        fault: Fault | None = None,
        open_end: OpenEnd | None = None,
        has_value: bool = True,
        has_quotes: bool = False,
        has_bare_words: bool = False,
        has_placeholder: bool = False,
        closed_by_guess: bool = False,
    ) -> None:
        self.value: Final = value  # with its unfinished parts, if it has an `open_end`
        self.start: Final = start
        self.end: Final = end
        self.placement: Final = placement
        self.repairs: Final = repairs
        self.fault: Final = fault  # why it could not be read
        self.open_end: Final = open_end  # None if it was closed
        self.has_value: Final = has_value  # False if not even its first token was finished
        self.has_quotes: Final = has_quotes  # what tells JSON from a bracket in prose
        self.has_bare_words: Final = has_bare_words
        self.has_placeholder: Final = has_placeholder  # `<name>` or `...` where a value belongs
        # Its last brackets were missing and were supplied, so a cut could look the same.
        self.closed_by_guess: Final = closed_by_guess

    def is_closed(self) -> bool:
        return self.open_end is None and self.fault is None

    def is_cut(self) -> bool:
        return self.open_end is not None and self.fault is None

    def closed_by_guess_at(self, end: int, repairs: RepairLog) -> Candidate:
        """A copy that is closed at `end`, but only by one of these repairs."""
        return Candidate(
            self.value,
            self.start,
            end,
            self.placement,
            repairs,
            has_quotes=self.has_quotes,
            has_bare_words=self.has_bare_words,
            closed_by_guess=True,
        )

    def revised(self, start: int, end: int, repairs: RepairLog, fault: Fault | None) -> Candidate:
        """A copy with these in place of its own."""
        return Candidate(
            self.value,
            start,
            end,
            self.placement,
            repairs,
            fault=fault,
            open_end=self.open_end,
            has_value=self.has_value,
            has_quotes=self.has_quotes,
            has_bare_words=self.has_bare_words,
            has_placeholder=self.has_placeholder,
            closed_by_guess=self.closed_by_guess,
        )

    def is_scalar(self) -> bool:
        return not isinstance(self.value, (dict, list))


@final
class Scan:
    """All that was found in one text."""

    def __init__(
        self,
        text: str,
        candidates: list[Candidate],
        wrappers: RepairLog,
        *,
        reasoning: list[tuple[int, int]] | None = None,
        edited: EditedText | None = None,
    ) -> None:
        self.text: Final = text
        self.candidates: Final = candidates
        self.wrappers: Final = wrappers  # the prose, fences and tags that were passed over
        self.reasoning: Final = reasoning  # where each block of reasoning starts and ends
        # What the grammar read, if that was not `text` as it stands. All offsets are in `text`.
        self.edited: Final = edited

    def with_candidates(self, candidates: list[Candidate]) -> Scan:
        """A copy with these in place of its own."""
        return Scan(
            self.text, candidates, self.wrappers, reasoning=self.reasoning, edited=self.edited
        )

    def is_one_plain_value(self) -> bool:
        """Whether the text is one closed value and whitespace, so there is nothing to choose."""
        if len(self.candidates) != 1 or not self.wrappers.is_empty():
            return False
        only = self.candidates[0]
        return only.is_closed() and only.repairs.is_empty()


def scan_of_valid_json(text: str, value: Any) -> Scan:
    """The scan of a text that a library has decoded."""
    start = 0
    end = len(text)
    while text[start].isspace():
        start += 1
    while text[end - 1].isspace():
        end -= 1
    return Scan(text, [Candidate(value, start, end, _WHOLE_TEXT, _NO_REPAIRS)], _NO_REPAIRS)


_NO_REPAIRS: Final = RepairLog()
_WHOLE_TEXT: Final = Placement()
_WHOLE_TEXT.opens_text = _WHOLE_TEXT.opens_block = True
_WHOLE_TEXT.starts_line = _WHOLE_TEXT.stands_apart = True


@final
class CandidateBuilder:
    """A candidate that is still being read, or that the text after it may yet extend."""

    def __init__(self, document: Document, start: int, placement: Placement) -> None:
        self.document: Final = document
        self.draft: Final = document.draft
        self.tree: Final = document.draft.tree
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

    # What the scanner needs.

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
        return self.precedes_comma or has_doubled_braces

    def is_scalar(self) -> bool:
        return not isinstance(self.tree.root, (dict, list))

    def was_meant_as_json(self) -> bool:
        """Whether a fault here means broken JSON, and not a bracket in prose."""
        if self.draft.has_quotes or isinstance(self.tree.root, str):
            return True
        has_entries = bool(self.tree.root) or self.tree.top.key != "" or self.draft.has_bad_number
        return self.placement.opens_block and has_entries and not self.draft.has_bare_words


class Observer:
    """Hears of candidates as they are read. What it hears does not depend on the chunking."""

    def offer(self, candidate: CandidateBuilder) -> bool:
        """A candidate has grown or ended. Return True to hear no more of it until it ends."""
        raise NotImplementedError

    def withdraw(self, candidate: CandidateBuilder | None) -> None:
        """This candidate turned out to be prose. None means that all of them did."""
        raise NotImplementedError
