"""The verdict table: what the text held, how it ended and what the caller allows."""

from collections.abc import Iterable
from typing import Any

from ..config import Config
from ..ending import End
from ..grammar.document import IN_STRING
from ..grammar.draft import Fault
from ..grammar.locate import find_outdented, locate
from ..grammar.repairs import GUESSES, Path, RepairKind, RepairLog
from ..result import Problem, Repair, Result, Status
from ..scan.candidate import Candidate
from ..scan.reader import Reader
from ..schema.base import MAX_VIOLATIONS, Fit, Violation
from ..schema.salvage import finished_parts, without_items
from . import choice, problems


def ending_fields(end: End) -> dict[str, Any]:
    return {
        "ending": end.ending,
        "finish_reason": end.finish_reason,
        "refusal": end.refusal,
        "exception": end.exception,
    }


def conclude(end: End, text: str, status: Status, **fields: Any) -> Result[Any]:
    return Result(status, text=text, **ending_fields(end), **fields)


def list_repairs(log: RepairLog) -> tuple[Repair, ...]:
    return tuple(
        Repair(kind, offset, path, kind in GUESSES, count)
        for offset, kind, path, count in log.entries()
    )


class Judge:
    """Weighs one finished reading. `text` may go on past it, where a runaway was left unread."""

    def __init__(
        self, reader: Reader, text: str, end: End, config: Config, skipped: list[Path]
    ) -> None:
        self._skipped = skipped  # items that the caller chose to go without
        self._reader = reader
        self._text = text
        self._end = end
        self._config = config
        self.repairs = RepairLog()
        self.repairs.absorb(reader.finder.wrappers)
        self._errors: list[Problem] = []
        self._data: Any = None
        self._cut_path: Path | None = None
        self._is_partial = False

    def verdict(self, overruling: list[Problem]) -> Result[Any]:
        """The result. Any `overruling` problem rejects the answer, whatever it holds."""
        value = None
        try:
            value = self._weigh()
        except RecursionError:
            self._errors = [problems.too_deep()]
        repairs = list_repairs(self.repairs)
        refused = [repair for repair in repairs if repair.kind in self._config.refused]
        refused = [repair for repair in refused if repair.kind is not RepairKind.SKIPPED_ITEM]
        errors = self._errors
        if refused and (self._data is not None or not errors):
            errors.append(problems.refused_repair(refused[0], self._config.repair, self._text))
        errors = overruling or errors
        if errors:
            status, value = Status.REJECTED, None
        elif self._is_partial:
            status = Status.PARTIAL
        else:
            status = Status.REPAIRED if repairs else Status.VALID
        return conclude(
            self._end,
            self._text,
            status,
            value=value,
            data=self._data,
            repairs=repairs,
            errors=tuple(errors[:MAX_VIOLATIONS]),
            cut_path=self._cut_path,
        )

    def _weigh(self) -> Any:
        finder = self._reader.finder
        if finder.current is not None:
            self._supply_root_brace(finder.current)
        contenders, standing = choice.contenders(finder.candidates, self._reader.transcript.text())
        self._note_unused(finder.candidates, contenders, RepairKind.PROSE)
        if not contenders:
            finder.stage.show(None)
            if self._end.is_cut:
                self._errors += problems.cut_off(self._end, self._text, None, "before any JSON")
            self._errors.append(problems.no_json(self._text))
            return None
        if self._end.is_cut and finder.awaits_fenced_value() and not contenders[-1].fenced:
            self._errors += problems.cut_off(
                self._end, self._text, None, "at the start of a JSON block"
            )
            return None
        if standing is choice.Standing.ASIDE:
            self.repairs.add(RepairKind.INLINE_VALUE, contenders[0].start)
        if (values := choice.as_one_list(contenders, self._config)) is not None:
            return self._weigh_joined(contenders, values)
        rivals = choice.best_ranked(contenders, self._config)
        self._note_unused(contenders, rivals, RepairKind.OUTRANKED_VALUE)
        multiple = self._config.multiple
        different = choice.distinct(rivals[::-1] if multiple == "last" else rivals)
        self._note_unused(rivals, different, RepairKind.DUPLICATE_VALUE)
        if multiple == "all":
            return self._weigh_all(different)
        if len(different) > 1 and multiple == "reject":
            self._reject_rivals(different)
            return None
        self._note_unused(different, different[:1], RepairKind.MULTIPLE_VALUES)
        finder.stage.show(different[0])
        return self._weigh_one(different[0])

    def _note_unused(self, found: list[Candidate], used: list[Candidate], kind: RepairKind) -> None:
        if len(used) < len(found):
            kept = set(used)
            for candidate in found:
                if candidate not in kept:
                    self.repairs.add(kind, candidate.start)

    def _supply_root_brace(self, candidate: Candidate) -> None:
        """An object with every property of its schema, after a clean end, lacks only its brace."""
        config = self._config
        may_guess = config.repair == "all" and not config.is_for_arguments and self._end.is_clean
        if config.schema is None or not may_guess or self._reader.unread:
            return
        if candidate.document.lacks_only_root_brace():
            members = candidate.tree.root
            branches = config.schema.layout.branches_for(members)
            has_all = all(b.properties and b.properties <= members.keys() for b in branches)
            if has_all and config.fit(members).ok:
                candidate.document.close_all(self._reader.transcript.length)

    def _reject_rivals(self, rivals: list[Candidate]) -> None:
        for rival in rivals:
            if not rival.is_closed() and not self._errors:
                self._weigh_one(rival, may_salvage=False)
        self._errors.append(problems.multiple_values(len(rivals), self._text, rivals[1].start))
        self._data = [self._finished_data(rival) for rival in rivals]

    def _weigh_all(self, rivals: list[Candidate]) -> list[Any]:
        if len(rivals) > 1:
            self.repairs.add(RepairKind.MULTIPLE_VALUES, rivals[1].start)
        values, data = [], []
        for rival in rivals:
            if len(self._errors) < MAX_VIOLATIONS:
                values.append(self._weigh_one(rival))
                data.append(self._data)
        self._data = data
        return data if all(v is d for v, d in zip(values, data, strict=True)) else values

    def _weigh_joined(self, items: list[Candidate], values: list[Any]) -> Any:
        self.repairs.add(RepairKind.JOINED_VALUES, items[0].start)
        for index, item in enumerate(items):
            self.repairs.absorb(item.draft.repairs, (index,))
        if not self._end.is_clean:
            self._cut_path = ()
            self._errors += problems.cut_off(
                self._end, self._text, (), "in a list without brackets"
            )
        return self._accept(self._config.fit(values), items[0])

    def _weigh_one(self, candidate: Candidate, *, may_salvage: bool = True) -> Any:
        self.repairs.absorb(candidate.draft.repairs)
        self._note_at_paths([(RepairKind.SKIPPED_ITEM, path) for path in self._skipped], candidate)
        self._data = self._finished_data(candidate)
        if candidate.draft.fault is not None:
            self._errors.append(problems.of_fault(candidate.draft.fault, self._text))
            return None
        if (fault := self._against_indentation(candidate)) is not None:
            self._errors.append(problems.of_fault(fault, self._text))
            return None
        if not self._is_cut(candidate):
            return self._accept(self._fit(self._data), candidate)
        self._cut_path = candidate.document.cut_path(bool(self._reader.unread))
        if may_salvage and self._config.partial != "reject":
            fit = self._salvage(candidate)
            if fit is not None:
                self._is_partial = True
                self._note_at_paths(fit.repairs, candidate)
                return fit.value
        self._errors += problems.cut_off(self._end, self._text, self._cut_path)
        string = candidate.document.string
        if string.is_open and string.inner_quotes and self._end.is_clean:
            self._errors.append(problems.unpaired_quotes(self._cut_path))
        return None

    def _against_indentation(self, candidate: Candidate) -> Fault | None:
        """A supplied bracket is a guess, which the text's indentation may show to be wrong."""
        if RepairKind.MISSING_BRACKET not in candidate.draft.repairs.tallies:
            return None
        return find_outdented(self._text, candidate.start, self._config.grammar)

    def _is_cut(self, candidate: Candidate) -> bool:
        if candidate.is_cut():
            return True
        if candidate.document.closed_by_guess:
            return not self._end.is_clean
        is_number = type(candidate.tree.root) in (int, float)
        return is_number and self._end.is_cut and candidate.end == self._reader.transcript.length

    def _finished_data(self, candidate: Candidate) -> Any:
        if candidate.tree.depth == 0 and not candidate.document.string.is_open:
            is_cut_number = candidate.is_scalar() and self._is_cut(candidate)
            return None if is_cut_number else candidate.tree.root
        parts = finished_parts(candidate.tree, in_string=candidate.document.string.is_open)
        return next(parts, None)

    def _salvage(self, candidate: Candidate) -> Fit | None:
        """The longest finished part that fits the schema."""
        tree, schema = candidate.tree, self._config.schema
        in_string = candidate.document.state == IN_STRING
        keep_string = in_string and self._config.partial == "strings"
        if keep_string and schema is not None:
            keep_string = schema.layout.at(tree.newest_path()).is_free_text
        parts = finished_parts(tree, in_string=in_string, keep_string=keep_string)
        for part in [self._data] if candidate.document.closed_by_guess else parts:
            fit = self._fit(part)
            if fit.ok and not (keep_string and tree.newest_path() in {p for _, p in fit.repairs}):
                return fit
        return None

    def _fit(self, data: Any) -> Fit:
        return self._config.fit(without_items(data, self._skipped) if self._skipped else data)

    def _accept(self, fit: Fit, candidate: Candidate) -> Any:
        self._data = fit.data
        self._note_at_paths(fit.repairs, candidate)
        if fit.ok:
            return fit.value
        violations: list[Violation] = fit.violations()
        offsets = self._locate([violation.path for violation in violations], candidate)
        for violation, offset in zip(violations, offsets, strict=True):
            self._errors.append(problems.of_violation(violation, self._text, offset))
        return None

    def _note_at_paths(
        self, repairs: Iterable[tuple[RepairKind, Path]], candidate: Candidate
    ) -> None:
        listed = [(kind, path) for kind, path in repairs if self.repairs.count(kind)]
        offsets = self._locate([path for _, path in listed], candidate)
        for (kind, path), offset in zip(listed, offsets, strict=True):
            self.repairs.place(kind, offset, path)

    def _locate(self, paths: list[Path], candidate: Candidate) -> list[int]:
        return locate(paths, self._text, candidate.start, self._config.grammar) if paths else []
