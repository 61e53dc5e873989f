"""Gives the scan that the judge should go by, once `mending/` has seen its broken values."""

import json
from typing import Final, final

from ..config import Config
from ..grammar.draft import Fault
from ..grammar.locate import find_outdented, repeated_keys
from ..grammar.options import GrammarOptions
from ..grammar.repairs import BRACKET_GUESSES, RepairKind, RepairLog
from ..mending import outside
from ..mending.bracket_search import OVERWRITES, UNPAIRED, BracketSearch
from ..mending.edits import Edit, EditedText
from ..mending.outline import CLOSERS, OPENERS, Token, outline
from ..mending.pairing import Budget
from .candidates import Candidate, Scan
from .scanner import Scanner

QUOTE_GUESSES: Final = frozenset([RepairKind.INNER_QUOTE, RepairKind.MISSING_QUOTE])
# After these repairs, the grammar may see other tokens than an outline does.
_BEYOND_OUTLINE: Final = QUOTE_GUESSES | {RepairKind.DOUBLED_BRACES}
# A search of a document with one slip takes fewer than ten steps for each character.
_STEPS_PER_CHARACTER: Final = 30
_STEPS_FOR_ANY_TEXT: Final = 300_000


def mend(scan: Scan, is_cut: bool, config: Config) -> Scan:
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
        if edits:
            self.edits.extend(edits)
            self._reviewed_to = max(edits[-1].end, tokens[-1].start)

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


def scan_edited(text: str, edits: list[Edit], options: GrammarOptions) -> Scan | None:
    """The scan of `text` with `edits` made and recorded as repairs, or None past a limit."""
    edited = EditedText(text, edits)
    scanner = Scanner(options)
    scanner.feed(edited.text)
    scanner.finish()
    if scanner.limit is not None:
        return None
    scan = scanner.scan()
    wrappers = _moved_back(scan.wrappers, edited)
    candidates = [_candidate_moved_back(one, edited) for one in scan.candidates]
    _record(edits, candidates, wrappers)
    back = edited.original_offset
    reasoning = [(back(start), back(end)) for start, end in scan.reasoning or []]
    return Scan(text, candidates, wrappers, reasoning=reasoning or None, edited=edited)


def _record(edits: list[Edit], candidates: list[Candidate], wrappers: RepairLog) -> None:
    """Add each edit to the repairs of the candidate that it lies in, or else to the wrappers."""
    number = 0
    for edit in edits:
        while number < len(candidates) and candidates[number].end < edit.start:
            number += 1
        if edit.kind is RepairKind.LATEX:
            if edit.kind not in wrappers.tallies:  # one box takes many edits
                wrappers.add(edit.kind, edit.start)
        elif number < len(candidates) and candidates[number].start <= edit.start:
            candidates[number].repairs.add(edit.kind, edit.start, edit.path)
        else:
            wrappers.add(edit.kind, edit.start)


def _candidate_moved_back(candidate: Candidate, edited: EditedText) -> Candidate:
    back, fault = edited.original_offset, candidate.fault
    if fault is not None:
        fault = Fault(back(fault.offset), fault.path, fault.message, fault.is_limit)
    repairs = _moved_back(candidate.repairs, edited)
    return candidate.revised(back(candidate.start), back(candidate.end), repairs, fault)


def _moved_back(log: RepairLog, edited: EditedText) -> RepairLog:
    moved = RepairLog()
    moved.absorb(log)
    for tally in moved.tallies.values():
        tally.places = [(edited.original_offset(offset), path) for offset, path in tally.places]
    return moved
