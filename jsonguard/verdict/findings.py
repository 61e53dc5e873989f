"""All that a closed turn tells the judge. These are facts, and the judge changes none of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import final

from ..grammar.repairs import Path, RepairKind
from ..grammar.values import same
from ..monitors.stop import Stop
from ..options.config import Config
from ..providers.deltas import End
from ..providers.history import Record
from ..scan.candidates import Scan
from ..scan.segments import Markup
from ..schema.fit import Fit
from .verdict import Verdict


@final
class TextFindings:
    """What was found in one text: the message itself, or one call's arguments."""

    def __init__(
        self,
        text: str,
        scan: Scan,
        stop: Stop | None = None,
        skipped: dict[int, list[Path]] | None = None,
        fit: Fit | None = None,
    ) -> None:
        self.text = text  # longer than the scan's own where a runaway was left unread
        self.scan = scan
        self.stop = stop
        # The items that the caller chose to go without, by the offset of their candidate.
        self.skipped = skipped
        self.fit = fit  # of a text that is valid JSON, if it has been checked already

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


@final
class CallFindings:
    """What was found of one tool call."""

    def __init__(
        self,
        call_id: str | None,
        name: str,
        arguments: TextFindings,
        config: Config,
        *,
        markup: Markup | None,
        is_last: bool,
        is_incomplete: bool,
        is_unproven: bool,
        is_repeat: bool,
        is_offered: bool,
        is_free_text: bool,
        repairs: Sequence[RepairKind],
        early_verdict: Verdict | None,
    ) -> None:
        self.id = call_id
        self.name = name
        self.arguments = arguments
        self.config = config  # for its arguments
        self.markup = markup
        self.is_last = is_last  # the model wrote nothing after it
        self.is_incomplete = is_incomplete  # the provider says so
        self.is_unproven = is_unproven  # its arguments came parsed, so a cut would not show in them
        self.is_repeat = is_repeat  # it is part of a loop of calls
        self.is_offered = is_offered  # it names one of the caller's tools, if there are any
        self.is_free_text = is_free_text  # its arguments are our wrapping of a custom tool's input
        self.repairs = repairs  # of its name, or of its place among the calls
        # Reached while the turn was still open. It is used again, so that validators run once.
        self.early_verdict = early_verdict


@final
class Findings:
    """What was found in a whole turn."""

    def __init__(
        self,
        text: str,
        end: End,
        record: Record,
        answer: TextFindings | None,
        calls: Sequence[CallFindings] = (),
        stop: Stop | None = None,
        stray_markup: Markup | None = None,
        words: TextFindings | None = None,
        has_reply: bool = True,
        has_copies: bool = False,
    ) -> None:
        self.text = text  # as the model wrote it
        self.end = end
        self.record = record
        self.answer = answer  # None if the turn's calls are its answer
        self.calls = calls
        self.stop = stop  # in the text beside the calls
        self.stray_markup = stray_markup  # what is wrong with markup that gave no call
        self.words = words  # the text beside the calls
        self.has_reply = has_reply  # the text holds more than reasoning and special tokens
        self.has_copies = has_copies  # the provider sent a call twice, and the copy was dropped
