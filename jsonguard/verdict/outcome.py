"""What one chosen candidate comes to: a value, a salvaged part of one, or reasons to reject it."""

from __future__ import annotations

from typing import Any, final

from ..config import Config
from ..grammar.repairs import Path, RepairKind, RepairLog
from ..mending.edits import locate
from ..providers.deltas import End
from ..result import Problem
from ..scan.candidates import Candidate
from ..schema.fit import Fit
from ..schema.salvage import finished_parts
from . import problems
from .checks import Checks
from .cuts import promises_more_items
from .findings import TextFindings


@final
class Outcome:
    def __init__(self, data: Any, starts: list[int], is_list: bool = False) -> None:
        self.starts = starts  # where the candidates that it was made from begin
        self.is_list = is_list  # whether the data is a list of those candidates
        self.value: Any = None
        self.data = data
        self.repairs = RepairLog()
        self.errors: list[Problem] = []
        self.cut_path: Path | None = None
        self.is_partial = False


@final
class Assessor:
    def __init__(self, evidence: TextFindings, end: End, checks: Checks, config: Config) -> None:
        self._text = evidence.text
        self._scanned_length = len(evidence.scan.text)
        self._edited = evidence.scan.edited
        self._end = end
        self._checks = checks
        self._config = config

    def with_root_brace(self, candidate: Candidate) -> Candidate:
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
        if branches and has_all and self._checks.fit(candidate).ok:
            return candidate.closed_at(self._scanned_length)
        return candidate

    def assess(self, candidate: Candidate, may_salvage: bool = True) -> Outcome:
        outcome = Outcome(self.finished_data(candidate), [candidate.start])
        outcome.repairs.absorb(candidate.repairs)
        fault = candidate.fault
        fit = None
        if fault is not None:
            outcome.errors.append(problems.of_fault(fault, self._text))
        elif not self._is_cut(candidate):
            fit = self._checks.fit(candidate)
            outcome.data = fit.data
            if fit.is_lone_item:
                self._doubt_list_without_brackets(
                    outcome, promises_more_items(candidate, self._text)
                )
        else:
            outcome.cut_path = () if candidate.open_end is None else candidate.open_end.cut_path
            if may_salvage and self._config.partial != "reject":
                fit = self._salvage(candidate)
            outcome.is_partial = fit is not None
            if fit is None:
                outcome.errors += self._cut_problems(candidate, outcome.cut_path)
        self._add_fit(outcome, fit, candidate)
        return outcome

    def assess_joined(self, items: list[Candidate], fit: Fit) -> Outcome:
        """Values that stand side by side, as the items of one list."""
        outcome = Outcome(fit.data, [item.start for item in items], is_list=True)
        for index, item in enumerate(items):
            outcome.repairs.absorb(item.repairs, (index,))
        self._doubt_list_without_brackets(outcome, False)
        self._add_fit(outcome, fit, items[0])
        return outcome

    def _doubt_list_without_brackets(self, outcome: Outcome, promises_more: bool) -> None:
        """Only a clean end shows that no more items were to come."""
        if promises_more or not self._end.is_clean:
            outcome.cut_path = ()
            outcome.is_partial = self._config.partial != "reject"
            if not outcome.is_partial:
                where = "in a list without brackets"
                outcome.errors += problems.cut_off(self._end, self._text, (), where)

    def finished_data(self, candidate: Candidate) -> Any:
        """The candidate's value without any part that was still being written."""
        open_end = candidate.open_end
        if open_end is None or not (open_end.newest_path or open_end.in_string):
            return None if candidate.is_scalar() and self._is_cut(candidate) else candidate.value
        return next(finished_parts(candidate.value, open_end.newest_path, open_end.in_string), None)

    def _is_cut(self, candidate: Candidate) -> bool:
        if candidate.is_cut():
            return True
        if candidate.closed_by_guess:
            return not self._end.is_clean
        # Nothing closes a bare number, so only the ending can tell 12 from the start of 1250.
        is_number = type(candidate.value) in (int, float)
        return is_number and self._end.is_cut and candidate.end == self._scanned_length

    def _cut_problems(self, candidate: Candidate, cut_path: Path) -> list[Problem]:
        found = problems.cut_off(self._end, self._text, cut_path)
        open_end = candidate.open_end
        if open_end is not None and open_end.has_inner_quotes and self._end.is_clean:
            found.append(problems.unpaired_quotes(cut_path))
        return found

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

    def _add_fit(self, outcome: Outcome, fit: Fit | None, candidate: Candidate) -> None:
        """Add the schema's value, repairs and errors. One pass over the text places them all."""
        repairs = [(RepairKind.SKIPPED_ITEM, path) for path in self._checks.skipped(candidate)]
        violations = []
        if fit is not None:
            repairs += fit.repairs
            if fit.ok:
                outcome.value = fit.value
            else:
                violations = fit.violations()
        if not repairs and not violations:
            return
        listed = [(kind, path) for kind, path in repairs if outcome.repairs.count(kind)]
        paths = [path for _, path in listed] + [violation.path for violation in violations]
        if fit is not None and fit.is_reshaped:
            paths = [fit.written_path(path) for path in paths]
            for tally in outcome.repairs.tallies.values():
                tally.places = [(at, fit.repaired_path(path)) for at, path in tally.places]
        offsets = iter(
            locate(paths, self._text, candidate.start, self._config.grammar, self._edited)
        )
        for kind, path in listed:
            outcome.repairs.place(kind, next(offsets), path)
        for violation in violations:
            outcome.errors.append(problems.of_violation(violation, self._text, next(offsets)))
