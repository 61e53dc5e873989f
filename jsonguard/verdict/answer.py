"""The verdict on one text: a value, the finished part of one, or reasons to reject it."""

from typing import Any, final

from ..ending import RUNAWAYS
from ..grammar.repairs import Path, RepairKind, RepairLog
from ..mending.edits import locate
from ..options.config import Config
from ..providers.deltas import End
from ..result import Problem
from ..scan.candidates import Candidate
from ..scan.mended import mend
from ..schema.fit import Fit
from . import cuts, omissions
from .checks import SchemaChecks
from .findings import TextFindings
from .leaked_markup import leak_in_answer
from .salvage import finished_parts
from .selection import select
from .verdict import MAX_PROBLEMS, Verdict
from .wording import CutPlace


def judge_answer(found: TextFindings, end: End, config: Config) -> Verdict:
    """Choose the answer among the values in a text, and check it against the schema once."""
    verdict = Verdict(found.text, end, config)
    # Past a limit the text is rejected anyway, and to choose among thousands of values is slow.
    is_past_limit = found.stop is not None and found.stop.fault is not None
    try:
        if not (is_past_limit and len(found.scan.candidates) > 1):
            _AnswerJudge(found, verdict).run()
    except RecursionError:
        verdict = Verdict(found.text, end, config)
        verdict.reject(verdict.wording.too_deep())
    if found.stop is not None or not end.is_ordinary:
        verdict.runaway_start = None if found.stop is None else found.stop.runaway_start
        wording = verdict.wording
        # What rules out any answer hides the faults of this one.
        if overriding := wording.ending() or wording.stop(found.stop):
            verdict.errors = overriding
            return verdict
        if end.is_not_over and not config.is_for_arguments and not verdict.is_partial:
            verdict.reject(wording.not_over())
    if "<" in found.text and not (verdict.errors or config.is_for_arguments):
        path = leak_in_answer(verdict.data, found.text, config)
        if path is not None:
            verdict.reject(verdict.wording.leak_in_answer(path))
    if config.refused and (verdict.data is not None or not verdict.errors):
        refused = (repair for repair in verdict.repairs() if repair.kind in config.refused)
        if (first := next(refused, None)) is not None:
            verdict.errors.append(verdict.wording.refused_repair(first))
    return verdict


@final
class _AnswerJudge:
    """Fills in the verdict on one text."""

    def __init__(self, found: TextFindings, verdict: Verdict) -> None:
        self._verdict = verdict
        self._end = end = verdict.end
        self._config = config = verdict.config
        self._is_plain = found.scan.is_one_plain_value()
        # No other reading can save a text that is past a limit, so it is refused without a search.
        if not self._is_plain and (found.stop is None or found.stop.fault is None):
            found = found.with_scan(mend(found.scan, not end.is_clean, config))
        self._found = found
        self._checks = SchemaChecks(found, config)

    def run(self) -> None:
        """Decide the value, the repairs and the errors."""
        verdict, scan = self._verdict, self._found.scan
        if self._is_plain:
            self._take_chosen(scan.candidates, None)
            return
        candidates = [self._with_root_brace(candidate) for candidate in scan.candidates]
        selection = select(candidates, scan, self._checks, self._config, verdict.log)
        if not selection.chosen:
            self._reject_without_answer(selection.mention)
            return
        self._note_wrappers(selection.chosen[0])
        self._take_chosen(selection.chosen, selection.joined)
        if selection.is_part:
            self._take_as_incomplete(selection.chosen[-1])
        if selection.corrected_at is not None:
            verdict.errors.append(verdict.wording.corrected(selection.corrected_at))

    def _take_chosen(self, chosen: list[Candidate], joined: Fit | None) -> None:
        verdict = self._verdict
        if self._found.stop is not None and self._has_runaway_after_value():
            verdict.log.add(RepairKind.PROSE, len(self._found.scan.text))
        if joined is not None:
            self._take_as_one_list(chosen, joined)
        elif self._config.multiple == "all":
            self._take_all(chosen)
        elif len(chosen) > 1:
            self._reject_rivals(chosen)
        else:
            self._take(chosen[0], verdict)
            if self._end.is_cut and chosen[0].is_closed() and verdict.cut_path is None:
                self._doubt_after_cut(chosen[0])

    def _note_wrappers(self, answer: Candidate) -> None:
        """List what was passed over. To the scanner, even a bare word's own letters are prose."""
        wrappers = self._found.scan.wrappers
        prose = wrappers.tallies.get(RepairKind.PROSE)
        if prose is None or len(wrappers.tallies) > 1 or prose.places != [(answer.start, ())]:
            self._verdict.log.absorb(wrappers)

    def _reject_without_answer(self, mention: Candidate | None) -> None:
        verdict, wording = self._verdict, self._verdict.wording
        verdict.reject(
            wording.no_json() if mention is None else wording.only_mentioned(mention.start)
        )
        if self._end.is_cut:
            place = CutPlace.BEFORE_JSON if mention is None else CutPlace.AFTER_DRAFT
            verdict.reject(*wording.cut_off(place))

    def _take(self, candidate: Candidate, verdict: Verdict, may_salvage: bool = True) -> None:
        """Make this candidate the verdict's value."""
        verdict.starts, verdict.answer_end = (candidate.start,), candidate.end
        fit = None
        if candidate.fault is not None:
            verdict.data = self._finished_data(candidate)
            verdict.errors.append(verdict.wording.fault(candidate.fault))
        elif not self._is_cut(candidate):
            fit = self._checks.fit(candidate)
            verdict.data = fit.data
            if fit.is_lone_item:
                goes_on = omissions.promises_more_items(candidate, verdict.text)
                self._doubt_list_without_brackets(verdict, goes_on)
            self._doubt_omissions(verdict, candidate.repairs, fit)
        else:
            verdict.data = self._finished_data(candidate)
            verdict.cut_path = () if candidate.open_end is None else candidate.open_end.cut_path
            if may_salvage and self._config.partial != "reject":
                fit = self._salvage(candidate)
            verdict.is_partial = fit is not None
            verdict.salvaged = None if fit is None else fit.data
            if fit is None:
                self._reject_as_cut(candidate, verdict, verdict.cut_path)
        self._add_fit(verdict, fit, [candidate])

    def _take_as_one_list(self, items: list[Candidate], fit: Fit) -> None:
        """Values that stand side by side are the items of one list."""
        verdict = self._verdict
        verdict.starts, verdict.is_list = tuple(item.start for item in items), True
        verdict.data = fit.data
        self._doubt_list_without_brackets(verdict, False)
        self._doubt_row(items)
        written = RepairLog()
        for index, item in enumerate(items):
            written.absorb(item.repairs, (index,))
        self._doubt_omissions(verdict, written, fit)
        self._add_fit(verdict, fit, items)

    def _take_all(self, candidates: list[Candidate]) -> None:
        """For `multiple="all"`: each value is checked on its own, and one bad one rejects all."""
        verdict = self._verdict
        verdict.starts, verdict.is_list = tuple(one.start for one in candidates), True
        verdict.data, values = [], []
        for candidate in candidates:
            if len(verdict.errors) >= MAX_PROBLEMS:
                break
            one = Verdict(verdict.text, self._end, self._config)
            self._take(candidate, one)
            values.append(one.value)
            verdict.data.append(one.data)
            verdict.log.absorb(one.log)
            verdict.errors += one.errors
            verdict.is_partial = verdict.is_partial or one.is_partial
            if one.salvaged is not None:
                verdict.salvaged = [*verdict.data[:-1], one.salvaged]
            if one.cut_path is not None:
                verdict.cut_path = one.cut_path
        if self._end.is_cut and verdict.cut_path is None:
            # No bracket closes this list, so only a normal end shows that it is complete.
            self._take_as_cut(verdict, verdict.wording.cut_off(CutPlace.AMONG_VALUES))
        self._doubt_row(candidates)
        is_plain = all(value is data for value, data in zip(values, verdict.data, strict=True))
        verdict.value = verdict.data if is_plain else values

    def _reject_rivals(self, rivals: list[Candidate]) -> None:
        """If one of several values is cut or broken, that is the first thing to say."""
        verdict = self._verdict
        if unfinished := [rival for rival in rivals if not rival.is_closed()]:
            self._take(unfinished[0], verdict, may_salvage=False)
        verdict.errors.append(verdict.wording.multiple_values(len(rivals), rivals[1].start))
        verdict.data = [self._finished_data(rival) for rival in rivals]

    def _doubt_after_cut(self, answer: Candidate) -> None:
        """Reject a closed value that cannot be the answer of a cut turn."""
        verdict, scan = self._verdict, self._found.scan
        doubt = cuts.doubt_after_cut(answer, scan, self._end.ending in RUNAWAYS)
        has_dropped_values = RepairKind.MULTIPLE_VALUES in verdict.log.tallies
        if self._config.multiple == "last" and has_dropped_values:
            doubt = CutPlace.BEFORE_LAST_VALUE
        if doubt is not None:
            verdict.reject(*verdict.wording.cut_off(doubt))
        elif not cuts.ends_text(answer, scan.text):
            verdict.log.add(RepairKind.VALUE_BEFORE_CUT, answer.start)

    def _doubt_list_without_brackets(self, verdict: Verdict, promises_more: bool) -> None:
        """Only a clean end shows that no more items were to come."""
        if promises_more or not self._end.is_clean:
            self._take_as_cut(verdict, verdict.wording.cut_off(CutPlace.IN_BARE_LIST))

    def _doubt_omissions(self, verdict: Verdict, written: RepairLog, fit: Fit) -> None:
        """Entries that the model left out are as missing as those that a cut took."""
        if RepairKind.ELLIPSIS not in written.tallies or verdict.cut_path is not None:
            return
        path = omissions.first_omission(written, fit, self._config.schema)
        if path is not None:
            self._take_as_cut(verdict, [verdict.wording.omission(path)], path)

    def _doubt_row(self, values: list[Candidate]) -> None:
        """Values with no brackets around them may have some left out between or after them."""
        for value in values:
            if omissions.precedes_omission(value, self._verdict.text):
                self._take_as_incomplete(value)

    def _take_as_incomplete(self, last: Candidate) -> None:
        """The text says that entries are left out after this value."""
        verdict = self._verdict
        if verdict.cut_path is None:
            verdict.log.add(RepairKind.ELLIPSIS, last.end)
            self._take_as_cut(verdict, [verdict.wording.omission(())])

    def _take_as_cut(self, verdict: Verdict, problems: list[Problem], path: Path = ()) -> None:
        """The value is sound as far as it goes, but more may belong at this path."""
        verdict.cut_path = path
        verdict.is_partial = self._config.partial != "reject"
        if not verdict.is_partial:
            verdict.reject(*problems)

    def _reject_as_cut(self, candidate: Candidate, verdict: Verdict, cut_path: Path) -> None:
        if self._end.is_clean and _only_lacks_a_quote(candidate, verdict.text):
            verdict.cut_path = None
            verdict.errors.append(verdict.wording.unpaired_quotes(cut_path))
            return
        verdict.errors += verdict.wording.cut_off(CutPlace.IN_JSON, cut_path)
        open_end = candidate.open_end
        if open_end is not None and open_end.has_inner_quotes and self._end.is_clean:
            verdict.errors.append(verdict.wording.unpaired_quotes(cut_path))

    def _with_root_brace(self, candidate: Candidate) -> Candidate:
        """An object with every property of its schema, after a clean end, lacks only its brace."""
        config, open_end = self._config, candidate.open_end
        if open_end is None or not open_end.lacks_only_root_brace or candidate.fault is not None:
            return candidate
        may_guess = config.repair == "all" and not config.is_for_arguments and self._end.is_clean
        if config.schema is None or not may_guess:
            return candidate
        members = candidate.value
        branches = config.schema.layout.branches_for(members)
        has_all = all(one.properties and one.properties <= members.keys() for one in branches)
        if not (branches and has_all and self._checks.fit(candidate).ok):
            return candidate
        end, repairs = len(self._found.scan.text), RepairLog()
        repairs.absorb(candidate.repairs)
        repairs.add(RepairKind.MISSING_BRACKET, end)
        return candidate.closed_by_guess_at(end, repairs)

    def _is_cut(self, candidate: Candidate) -> bool:
        if candidate.open_end is not None:
            return candidate.is_cut()
        if candidate.closed_by_guess:
            return not self._end.is_clean
        # Nothing closes a bare number, so only the ending can tell 12 from the start of 1250.
        return (
            self._end.is_cut
            and type(candidate.value) in (int, float)
            and candidate.end == len(self._found.scan.text)
        )

    def _finished_data(self, candidate: Candidate) -> Any:
        """The candidate's value without any part that was still being written."""
        open_end = candidate.open_end
        if open_end is None or not (open_end.newest_path or open_end.in_string):
            return None if candidate.is_scalar() and self._is_cut(candidate) else candidate.value
        return next(finished_parts(candidate.value, open_end.newest_path, open_end.in_string), None)

    def _salvage(self, candidate: Candidate) -> Fit | None:
        """The longest finished part that fits the schema."""
        open_end, schema = candidate.open_end, self._config.schema
        if open_end is None:
            fit = self._checks.fit(candidate) if candidate.closed_by_guess else None
            return fit if fit is not None and fit.ok and not fit.relies_on_end(None) else None
        path = open_end.newest_path
        keeps_string = open_end.in_string and self._config.partial == "strings"
        if keeps_string and schema is not None:
            keeps_string = schema.layout.at(path).is_free_text
        for part in finished_parts(candidate.value, path, open_end.in_string, keeps_string):
            fit = self._checks.fit_part(candidate, part)
            if fit.ok and not fit.relies_on_end(path, keeps_string):
                return fit
        return None

    def _add_fit(self, verdict: Verdict, fit: Fit | None, candidates: list[Candidate]) -> None:
        """Add the candidates' repairs, and the schema's value, repairs and errors."""
        first, log = candidates[0], verdict.log
        if len(candidates) == 1:
            log.absorb(first.repairs)
        else:
            for index, item in enumerate(candidates):
                log.absorb(item.repairs, (index,))
        if fit is not None and fit.ok:
            verdict.value = fit.value
            if not (fit.repairs or self._found.skipped):
                return
        repairs = [(RepairKind.SKIPPED_ITEM, path) for path in self._checks.skipped(first)]
        violations = []
        if fit is not None:
            repairs += fit.repairs
            violations = fit.violations()
        if not repairs and not violations:
            return
        listed = [(kind, path) for kind, path in repairs if log.count(kind)]
        paths = [path for _, path in listed] + [violation.path for violation in violations]
        if fit is not None and fit.is_reshaped:
            paths = [fit.written_path(path) for path in paths]
            for kind in {kind for one in candidates for kind in one.repairs.tallies}:
                tally = log.tallies[kind]
                tally.places = [(at, fit.repaired_path(path)) for at, path in tally.places]
        # One pass over the text places them all.
        grammar, edited = self._config.grammar, self._found.scan.edited
        offsets = iter(locate(paths, verdict.text, first.start, grammar, edited))
        for kind, path in listed:
            log.place(kind, next(offsets), path)
        for violation in violations:
            verdict.errors.append(verdict.wording.violation(violation, next(offsets)))

    def _has_runaway_after_value(self) -> bool:
        scan, stop = self._found.scan, self._found.stop
        if stop is None or stop.answer_end is None or stop.answer_end >= len(self._found.text):
            return False
        return len(scan.candidates) > 0 and not scan.candidates[-1].is_cut()


def _only_lacks_a_quote(candidate: Candidate, text: str) -> bool:
    """Whether an open string has run on past the end of a document that is in fact whole.

    The text then ends in the root's closer on a line of its own, where no JSON string can hold it.
    """
    if candidate.open_end is None or not candidate.open_end.in_string or candidate.is_scalar():
        return False
    closer = "}" if isinstance(candidate.value, dict) else "]"
    return text[-200:].rstrip().removesuffix("```").rstrip().endswith(f"\n{closer}")
