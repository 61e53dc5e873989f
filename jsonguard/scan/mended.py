"""Gives the scan that the judge should go by, once `mending/` has seen its broken values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..grammar.draft import UNPAIRED, Fault
from ..grammar.options import GrammarOptions
from ..grammar.repairs import RepairKind, RepairLog
from ..mending import latex_box
from ..mending.edits import Edit, EditedText
from ..options.config import Config
from .candidates import Candidate, Scan
from .scanner import Scanner

if TYPE_CHECKING:
    from ..mending.mend import Proposal


def mend(scan: Scan, is_cut: bool, config: Config) -> Scan:
    """`scan` itself, or that of the mended text. `is_cut` says that the text may be unfinished."""
    # A search for one character is much faster than a search for several.
    has_box = "\\" in scan.text and latex_box.BOX in scan.text
    if not has_box and all(one.is_closed() for one in scan.candidates):
        return scan
    edits, proposals = _proposals(scan, is_cut, has_box, config)
    if edits:
        scan = _scan_edited(scan.text, edits, config.grammar) or scan
    return scan.with_candidates(
        [_revised(one, proposals.get(one.start)) for one in scan.candidates]
    )


def _proposals(
    scan: Scan, is_cut: bool, has_box: bool, config: Config
) -> tuple[list[Edit], dict[int, Proposal]]:
    """All the edits in order, and what was proposed for each candidate, by its start."""
    from ..mending.mend import Mender  # most programs never meet a broken bracket

    text, candidates = scan.text, scan.candidates
    may_be_whole = not is_cut and text[-200:].rstrip().endswith(("}", "]", ">"))
    layout = None if config.schema is None else config.schema.layout
    mender = Mender(text, config.grammar, layout, may_be_whole)
    edits: list[Edit] = []
    proposals: dict[int, Proposal] = {}
    mended_to = 0
    # A box in the reasoning is no part of the answer, and one inside a value is its content.
    unboxed_to = scan.reasoning[-1][1] if scan.reasoning else 0
    for candidate, following in zip([None, *candidates], [*candidates, None], strict=True):
        if candidate is not None:
            if candidate.start >= mended_to and _needs_mending(
                text, candidate, following, may_be_whole
            ):
                placement = candidate.placement
                is_part = placement.may_be_fragment and candidate.fault is not None
                proposal = mender.propose(
                    candidate.start, in_fence=placement.fenced, is_part=is_part
                )
                proposals[candidate.start] = proposal
                edits += proposal.edits
                if proposal.fault is None:
                    mended_to = proposal.end
            unboxed_to = max(unboxed_to, candidate.end, mended_to)
        prose_end = len(text) if following is None else following.start
        while has_box and (box := text.find(latex_box.BOX, unboxed_to, prose_end)) >= 0:
            unboxing, unboxed_to = latex_box.unbox(text, box)
            if unboxing and unboxing[0].start >= mended_to:
                edits += unboxing
                mended_to = unboxing[-1].end
    return edits, proposals


def _needs_mending(
    text: str, candidate: Candidate, following: Candidate | None, may_be_whole: bool
) -> bool:
    if candidate.placement.is_fragment:
        return False
    if candidate.fault is not None:
        return True
    is_template = text.startswith("{{", candidate.start)
    if is_template or not (candidate.has_quotes or candidate.placement.opens_block):
        return False
    if candidate.is_cut():
        return may_be_whole
    # A closer that is left over after `{...}, {...}` casts doubt on the first of them.
    return following is not None and following.placement.follows_comma


def _revised(candidate: Candidate, proposal: Proposal | None) -> Candidate:
    """The candidate, with what mending has found out about it."""
    if proposal is None or candidate.is_cut():
        return candidate
    fault = proposal.fault
    # The grammar's own fault says more than that the brackets do not pair up.
    if fault is not None and (candidate.fault is None or fault.message != UNPAIRED):
        return candidate.revised(candidate.start, candidate.end, candidate.repairs, fault)
    # A text that only had too much in it cannot be the start of a longer one.
    if candidate.is_closed() and any(edit.new.strip() for edit in proposal.edits):
        return candidate.closed_by_guess_at(candidate.end, candidate.repairs)
    return candidate


def _scan_edited(text: str, edits: list[Edit], options: GrammarOptions) -> Scan | None:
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
