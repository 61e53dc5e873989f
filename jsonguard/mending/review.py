"""Looks again at the doubtful parts of a scan, and gives the scan that the judge should go by."""

import json
from typing import Final, final

from ..config import Config
from ..grammar.changes import STARTED, Change
from ..grammar.draft import Fault
from ..grammar.edits import Edit
from ..grammar.locate import changes_of, find_outdented, repeated_keys
from ..grammar.repairs import RepairKind
from ..monitors.fail_fast import FailFastMonitor
from ..scan.results import Candidate, Scan
from . import outside
from .brackets import OVERWRITES, UNPAIRED, BracketSearch
from .pairing import Budget
from .quotes import QUOTE_GUESSES, quote_edits
from .rescan import scan_edited
from .tokens import CLOSERS, OPENERS, Token, outline

BRACKET_GUESSES: Final = frozenset(
    [RepairKind.MISSING_BRACKET, RepairKind.WRONG_BRACKET, RepairKind.EXTRA_BRACKET]
)
# After these repairs, the grammar may see other tokens than an outline does.
_BEYOND_OUTLINE: Final = QUOTE_GUESSES | {RepairKind.DOUBLED_BRACES}
# A search of a document with one slip takes fewer than ten steps for each character.
_STEPS_PER_CHARACTER: Final = 30
_STEPS_FOR_ANY_TEXT: Final = 300_000
# A review of quotes reads the whole text several times, so only the first few values get one.
_MOST_QUOTE_REVIEWS: Final = 2


def reviewed(scan: Scan, is_cut: bool, config: Config) -> Scan:
    """`scan` itself, or that of a better reading. `is_cut` says that the text may be unfinished."""
    # A search for one character is much faster than a search for several.
    has_box = "\\" in scan.text and outside.BOX in scan.text
    if not has_box and not any(_is_doubtful(one) for one in scan.candidates):
        return scan
    review = _Review(scan, is_cut, config)
    review.run(has_box)
    if review.edits:
        scan = scan_edited(scan.text, review.edits, config.grammar) or scan
    return scan.with_candidates([review.judged(one) for one in scan.candidates])


def _has_bracket_guess(candidate: Candidate) -> bool:
    return not BRACKET_GUESSES.isdisjoint(candidate.repairs.tallies)


def _has_quote_guess(candidate: Candidate) -> bool:
    return not QUOTE_GUESSES.isdisjoint(candidate.repairs.tallies)


def _has_doubtful_brackets(candidate: Candidate) -> bool:
    return not candidate.is_closed() or _has_bracket_guess(candidate)


def _is_doubtful(candidate: Candidate) -> bool:
    return _has_doubtful_brackets(candidate) or _has_quote_guess(candidate)


@final
class _Review:
    """Goes through the candidates in order, and collects edits, and faults for bad guesses."""

    def __init__(self, scan: Scan, is_cut: bool, config: Config) -> None:
        self.edits: Final[list[Edit]] = []
        self._scan: Final = scan
        self._text: Final = scan.text
        self._is_cut: Final = is_cut
        self._config: Final = config
        self._budget: Final = Budget(_STEPS_FOR_ANY_TEXT + _STEPS_PER_CHARACTER * len(scan.text))
        self._reviewed_to = 0  # the candidates before this offset have been dealt with
        # A box in the reasoning is no part of the answer.
        self._unboxed_to = scan.reasoning[-1][1] if scan.reasoning else 0
        self._quote_reviews = 0
        self._faults: Final[dict[int, Fault]] = {}  # by the offset of their candidate
        self._end_is_guessed: Final[set[int]] = set()

    def run(self, has_box: bool) -> None:
        candidates = self._scan.candidates
        searched = 0
        for number, candidate in enumerate(candidates):
            if has_box:
                self._unbox(searched, candidate.start)
                searched = candidate.end
            if candidate.start < self._reviewed_to or candidate.placement.is_fragment:
                continue
            # A closer that is left over after `{...}, {...}` casts doubt on the first of them.
            is_listed = (
                number + 1 < len(candidates) and candidates[number + 1].placement.follows_comma
            )
            if self._review_quotes(candidate):
                continue
            if _has_doubtful_brackets(candidate) or is_listed:
                self._review_brackets(candidate)
            elif _has_quote_guess(candidate):
                self._check_guess(candidate)
        if has_box:
            self._unbox(searched, len(self._text))

    def judged(self, candidate: Candidate) -> Candidate:
        """The candidate, with what the review has found out about it."""
        start = candidate.start
        if start in self._faults:
            return candidate.revised(start, candidate.end, candidate.repairs, self._faults[start])
        if start in self._end_is_guessed and candidate.is_closed():
            return candidate.with_guessed_end()
        return candidate

    def _unbox(self, start: int, end: int) -> None:
        """Take the LaTeX off each box that opens in the prose from `start` to `end`."""
        start = max(start, self._reviewed_to)
        while (box := self._text.find(outside.BOX, max(start, self._unboxed_to), end)) >= 0:
            edits, self._unboxed_to = outside.unbox(self._text, box)
            if edits and edits[0].start >= self._reviewed_to:
                self.edits.extend(edits)
                self._reviewed_to = edits[-1].end

    def _review_quotes(self, candidate: Candidate) -> bool:
        """Whether the schema has settled its quotes. It is then the last value of its block."""
        config = self._config
        if config.schema is None or self._is_cut or not candidate.has_quotes:
            return False
        if candidate.fault is None and (
            not _has_quote_guess(candidate)
            or (candidate.is_closed() and config.may_fit(candidate.value))
        ):
            return False
        self._quote_reviews += 1
        if self._quote_reviews > _MOST_QUOTE_REVIEWS:
            return False
        edits = quote_edits(self._text, candidate, config)
        if edits and not self._would_fail_fast(candidate):
            self.edits.extend(edits)
            fence = self._text.find("```", edits[-1].end)
            self._reviewed_to = len(self._text) if fence < 0 else fence
        return self._reviewed_to > candidate.start

    def _review_brackets(self, candidate: Candidate) -> None:
        may_be_whole = not self._is_cut and self._text[-200:].rstrip()[-1:] in ("}", "]", ">")
        if candidate.is_cut() and not (may_be_whole or _has_bracket_guess(candidate)):
            return  # nothing but the missing end is wrong with it
        if self._budget.steps < 0:
            self._reject(candidate, Fault(candidate.start, (), UNPAIRED, False))
            return
        tokens = outline(self._text, candidate.start)
        self._budget.steps -= len(tokens) + (tokens[-1].start - candidate.start) // 8
        edits = self._edits_outside(candidate, tokens) or self._bracket_edits(candidate, tokens)
        if edits and not self._would_fail_fast(candidate):
            self.edits.extend(edits)
            self._reviewed_to = max(edits[-1].end, tokens[-1].start)

    def _would_fail_fast(self, candidate: Candidate) -> bool:
        """No reading may save what `fail_fast` would stop, or that option would change verdicts."""
        config = self._config
        is_followed = config.multiple == "reject" and candidate.placement.opens_text
        if config.schema is None or not is_followed:
            return False
        monitor = FailFastMonitor(config.schema.shape, config.repair != "none", config.refused)
        monitor.review(Change(STARTED, (), True))
        changes = changes_of(self._text, candidate.start, config.grammar)
        return any(monitor.review(change) is not None for change in changes)

    def _edits_outside(self, candidate: Candidate, tokens: list[Token]) -> list[Edit]:
        depth = 0
        for token in tokens:
            depth += (token.symbol in OPENERS) - (token.symbol in CLOSERS)
            if depth <= 0:
                if token.symbol not in CLOSERS:
                    return []
                span = (self._text, candidate.start, token.end)
                return outside.repeated_tail(*span) or outside.surplus_braces(*span)
        return []

    def _bracket_edits(self, candidate: Candidate, tokens: list[Token]) -> list[Edit]:
        """The edits that mend the brackets. Without any, a guess of the grammar's is rejected."""
        if candidate.fault is not None and candidate.placement.may_be_fragment:
            return []  # a closer that is left over belongs to the JSON around it
        symbols = [token.symbol for token in tokens]
        lacks_opener = symbols.count("]") > symbols.count("[")
        if lacks_opener and outside.follows_scalar(self._text, candidate.start):
            # The list may have begun in what was taken for prose, which no reading here can reach.
            self._reject(candidate, Fault(candidate.start, (), UNPAIRED, False))
            return []
        end = tokens[-1]
        is_outlined = end.start >= candidate.end and _BEYOND_OUTLINE.isdisjoint(
            candidate.repairs.tallies
        )
        has_quotes = any(self._text[token.start] in "\"'“" for token in tokens[:-1])
        is_template = self._text.startswith("{{", candidate.start) and not (
            candidate.fault or _has_bracket_guess(candidate)
        )
        if not (has_quotes or candidate.placement.opens_block) or is_template:
            if _has_bracket_guess(candidate) or _has_quote_guess(candidate):
                self._check_guess(candidate)
            return []
        is_ended = candidate.placement.fenced and self._text.startswith("```", end.start)
        schema = self._config.schema
        search = BracketSearch(
            tokens, None if schema is None else schema.layout, is_ended, self._budget
        )
        search.run()
        if search.edits and tokens[-2].symbol not in CLOSERS and not is_ended:
            # The outline broke off inside the document, so its brackets prove nothing.
            self._check_guess(candidate)
            return []
        if search.fault is None:
            if not search.edits:
                self._reviewed_to = end.start
            elif candidate.closed_by_guess or not candidate.is_closed():
                self._end_is_guessed.add(candidate.start)
        elif is_outlined or search.fault.message != UNPAIRED:
            self._reject(candidate, search.fault)
        else:
            self._check_guess(candidate)
        return search.edits

    def _check_guess(self, candidate: Candidate) -> None:
        """With no outline, a guess stands unless it loses a member or defies the layout."""
        if candidate.fault is not None:
            return
        text, start, options = self._text, candidate.start, self._config.grammar
        # Each key has its colon, so one can only have been overwritten if colons are left over.
        colons = json.dumps(candidate.value).count(":")
        may_overwrite = candidate.is_closed() and text.count(":", start, candidate.end) > colons
        if may_overwrite and (paths := repeated_keys(text, start, options)):
            self._faults[start] = Fault(start, paths[0][:-1], OVERWRITES, False)
        elif RepairKind.MISSING_BRACKET in candidate.repairs.tallies:
            fault = find_outdented(text, start, options)
            if fault is not None:
                self._faults[start] = fault

    def _reject(self, candidate: Candidate, fault: Fault) -> None:
        """A candidate that is cut or broken already has a reason that says more."""
        if candidate.is_closed():
            self._faults[candidate.start] = fault
