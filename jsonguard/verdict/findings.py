"""All that a closed turn tells the judge. These are facts, and the judge changes none of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..config import Config
from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from ..monitors.stop import Stop
from ..providers.deltas import End
from ..providers.history import Record
from ..scan.candidates import Scan
from ..scan.segments import Markup
from ..schema.fit import Fit
from .verdict import Verdict


@dataclass(slots=True)
class TextFindings:
    """What was found in one text: the message itself, or one call's arguments."""

    text: str  # longer than the scan's own where a runaway was left unread
    scan: Scan
    stop: Stop | None = None
    # The items that the caller chose to go without, by the offset of their candidate.
    skipped: dict[int, list[Path]] | None = None
    fit: Fit | None = None  # of a text that is valid JSON, if it has been checked already

    def with_scan(self, scan: Scan) -> TextFindings:
        """The same findings, with another reading of their text."""
        if scan is self.scan:
            return self
        skipped = self.skipped
        if skipped and scan.edited is not None:
            # In a value that now reads differently, the same paths may lead to other items.
            before = {one.start: one.value for one in self.scan.candidates}
            skipped = {
                one.start: skipped[one.start]
                for one in scan.candidates
                if one.start in skipped and same(one.value, before.get(one.start))
            }
        return TextFindings(self.text, scan, self.stop, skipped)


@dataclass(slots=True)
class CallFindings:
    """What was found of one tool call."""

    id: str | None
    name: str
    arguments: TextFindings
    config: Config  # for its arguments
    markup: Markup | None = None
    is_last: bool = False  # the model wrote nothing after it
    is_incomplete: bool = False  # the provider says so
    is_unproven: bool = False  # its arguments came parsed, so a cut would not show in them
    is_repeat: bool = False  # it is part of a loop of calls
    is_offered: bool = True  # it names one of the caller's tools, if there are any
    is_free_text: bool = False  # its arguments are our own wrapping of a custom tool's input
    repairs: Sequence[RepairKind] = ()  # of its name, or of its place among the calls
    # Reached while the turn was still open. It is used again, so that validators run once.
    early_verdict: Verdict | None = None


@dataclass(slots=True)
class Findings:
    """What was found in a whole turn."""

    text: str  # as the model wrote it
    end: End
    record: Record
    answer: TextFindings | None  # None if the turn's calls are its answer
    calls: Sequence[CallFindings] = ()
    stop: Stop | None = None  # in the text beside the calls
    stray_markup: Markup | None = None  # what is wrong with markup that gave no call
    words: TextFindings | None = None  # the text beside the calls
    has_reply: bool = True  # the text holds more than reasoning and special tokens
    has_copies: bool = False  # the provider sent a call twice, and the copy was dropped
