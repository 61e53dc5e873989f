"""Scans an edited text, and reports what it finds at the offsets of the text as it was written."""

from ..grammar.draft import Fault
from ..grammar.edits import Edit, EditedText
from ..grammar.options import GrammarOptions
from ..grammar.repairs import RepairKind, RepairLog
from ..scan.results import Candidate, Scan
from ..scan.scanner import Scanner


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
