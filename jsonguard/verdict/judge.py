"""Turns what a text held, how it ended and what the caller allows into a verdict.

It is a pure function: it reads its evidence and changes nothing.
"""

from ..config import Config
from ..ending import RUNAWAYS
from ..grammar.repairs import RepairKind, RepairLog
from ..providers.deltas import End
from ..result import Problem, Repair
from ..scan.candidates import Candidate, Scan
from ..scan.mended import mend
from ..schema.base import MAX_VIOLATIONS
from . import problems
from .checks import Checks
from .cuts import Place, place_of, sign_of_more
from .findings import TextFindings
from .outcome import Assessor, Outcome
from .selection import select
from .text_calls import pieces_of_calls
from .verdict import Verdict, listed


def judge(evidence: TextFindings, end: End, config: Config) -> Verdict:
    repairs = RepairLog()
    try:
        # No other reading can save a text that is past a limit, so it is refused without a search.
        is_past_limit = evidence.stop is not None and evidence.stop.fault is not None
        if not (evidence.scan.is_one_plain_value() or is_past_limit):
            evidence = evidence.with_scan(mend(evidence.scan, not end.is_clean, config))
        repairs.absorb(evidence.scan.wrappers)
        if _has_runaway_after_value(evidence):
            repairs.add(RepairKind.PROSE, len(evidence.scan.text))
        outcome = _outcome_of(evidence, end, config, repairs)
    except RecursionError:
        outcome = _rejection([problems.too_deep()])
    repairs.absorb(outcome.repairs)

    errors = _errors(outcome, repairs, evidence, end, config)
    return Verdict(outcome, repairs, errors, evidence, end, config)


def _errors(
    outcome: Outcome, repairs: RepairLog, evidence: TextFindings, end: End, config: Config
) -> list[Problem]:
    """Why the answer is rejected. What rules out any answer hides the faults of this one."""
    text, errors = evidence.text, outcome.errors
    if evidence.stop is not None or not end.is_ordinary:
        overriding = problems.of_ending(end) or problems.of_stop(evidence.stop, text)
        if overriding:
            return overriding
        if end.is_not_over and not config.is_for_arguments and not outcome.is_partial:
            errors = [problems.not_over(end, text), *errors]
    if repairs.is_empty():
        return errors
    if config.refused and (outcome.data is not None or not errors):
        errors = errors + _refusals(listed(repairs), text, config)
    if not errors and config.tools is None and not config.is_for_arguments:
        return pieces_of_calls(text, outcome.starts, config)
    return errors


def _outcome_of(evidence: TextFindings, end: End, config: Config, repairs: RepairLog) -> Outcome:
    scan, text = evidence.scan, evidence.text
    checks = Checks(evidence, config)
    assessor = Assessor(evidence, end, checks, config)
    chosen = scan.candidates
    if not scan.is_one_plain_value():
        candidates = [assessor.with_root_brace(candidate) for candidate in chosen]
        selection = select(candidates, scan.text, checks, config)
        repairs.absorb(selection.repairs)
        chosen = selection.chosen
        if not chosen:
            cut = problems.cut_off(end, text, None, "before any JSON") if end.is_cut else []
            return _rejection([*cut, problems.no_json(text)])
        if selection.joined is not None:
            return assessor.assess_joined(chosen, selection.joined)
    if config.multiple == "all":
        return _all_values(chosen, assessor, end, text, config)
    if len(chosen) > 1:
        return _rivals(chosen, assessor, text)
    answer = chosen[0]
    outcome = assessor.assess(answer)
    if end.is_cut and answer.is_closed() and outcome.cut_path is None:
        doubt = _doubt_after_cut(answer, scan, end, config, repairs)
        if doubt is not None:
            outcome.errors[:0] = problems.cut_off(end, text, None, doubt)
    return outcome


def _doubt_after_cut(
    answer: Candidate, scan: Scan, end: End, config: Config, repairs: RepairLog
) -> str | None:
    """Why a closed value cannot be the answer of a cut turn. A lesser doubt becomes a guess."""
    doubt = sign_of_more(answer, scan)
    if doubt is not None:
        return doubt
    if config.multiple == "last" and RepairKind.MULTIPLE_VALUES in repairs.tallies:
        return "in a row of values, so the last one is not known"
    place = place_of(answer, scan.text)
    # A model that falls into a loop straight after its opening value had nothing more to say.
    if place is Place.IN_A_LINE and not (end.ending in RUNAWAYS and answer.placement.opens_text):
        return "with its only JSON inside a line of prose, where it may be a draft"
    if place is not Place.ALONE:
        repairs.add(RepairKind.VALUE_BEFORE_CUT, answer.start)
    return None


def _all_values(
    candidates: list[Candidate], assessor: Assessor, end: End, text: str, config: Config
) -> Outcome:
    whole = Outcome([], [candidate.start for candidate in candidates], is_list=True)
    values = []
    for candidate in candidates:
        if len(whole.errors) >= MAX_VIOLATIONS:
            break
        one = assessor.assess(candidate)
        values.append(one.value)
        whole.data.append(one.data)
        whole.repairs.absorb(one.repairs)
        whole.errors += one.errors
        whole.is_partial = whole.is_partial or one.is_partial
        if one.cut_path is not None:
            whole.cut_path = one.cut_path
    if end.is_cut and whole.cut_path is None:
        # No bracket closes this list, so only a normal end shows that it is complete.
        whole.cut_path = ()
        whole.is_partial = config.partial != "reject"
        if not whole.is_partial:
            whole.errors[:0] = problems.cut_off(end, text, (), "with more values possibly to come")
    is_plain = all(value is data for value, data in zip(values, whole.data, strict=True))
    whole.value = whole.data if is_plain else values
    return whole


def _rivals(rivals: list[Candidate], assessor: Assessor, text: str) -> Outcome:
    """Several equally good values. If one is cut or broken, that is the first thing to say."""
    unfinished = [rival for rival in rivals if not rival.is_closed()]
    outcome = assessor.assess(unfinished[0], may_salvage=False) if unfinished else _rejection([])
    outcome.errors.append(problems.multiple_values(len(rivals), text, rivals[1].start))
    outcome.data = [assessor.finished_data(rival) for rival in rivals]
    return outcome


def _rejection(errors: list[Problem]) -> Outcome:
    outcome = Outcome(None, [])
    outcome.errors = errors
    return outcome


def _has_runaway_after_value(evidence: TextFindings) -> bool:
    scan, stop = evidence.scan, evidence.stop
    if stop is None or stop.answer_end is None or stop.answer_end >= len(evidence.text):
        return False
    return len(scan.candidates) > 0 and not scan.candidates[-1].is_cut()


def _refusals(repairs: tuple[Repair, ...], text: str, config: Config) -> list[Problem]:
    """The first repair that the caller does not allow."""
    for repair in repairs:
        if repair.kind in config.refused:
            return [problems.refused_repair(repair, config, text)]
    return []
