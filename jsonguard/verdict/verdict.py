"""The judge's working record, and the one place where it becomes a `Result`."""

from dataclasses import replace
from typing import Any, Final, final

from ..grammar.repairs import GUESSES, Path, RepairKind, RepairLog
from ..options.config import Config
from ..providers.deltas import End
from ..providers.history import PLAIN_RECORD, Record
from ..result import (
    NO_ADVICE,
    AnswerWarning,
    Problem,
    ProblemKind,
    Provenance,
    Repair,
    Result,
    Status,
    ToolCall,
)
from .warnings import warnings_of
from .wording import Wording

MAX_PROBLEMS: Final = 20  # more would only bury the first ones

_new: Final = object.__new__
_set_attribute: Final = object.__setattr__


@final
class Verdict:
    """What has been decided so far about one text, or about a turn's calls.

    Most answers leave most of these as they are, so their defaults stand on the class.
    """

    value: Any = None
    data: Any = None
    cut_path: Path | None = None
    is_partial = False
    salvaged: Any = None  # the plain JSON of a partial value, where that is not `data`
    starts: tuple[int, ...] = ()  # where the candidates that make up the value begin
    answer_end = 0  # where the candidate ends, if there is just one
    is_list = False  # whether the value is a list of those candidates
    other_repairs: tuple[Repair, ...] = ()  # those of seams, of markup and of each call
    tool_calls: tuple[ToolCall, ...] = ()
    runaway_start: int | None = None
    attempts: tuple[Result[Any], ...] = ()

    def __init__(self, text: str, end: End, config: Config) -> None:
        self.text = text
        self.end = end
        self.config = config
        self.record: Record = PLAIN_RECORD
        self.log = RepairLog()
        self.errors: list[Problem] = []

    @property
    def ok(self) -> bool:
        """Whether the answer is whole and fits."""
        return not (self.errors or self.is_partial)

    @property
    def wording(self) -> Wording:
        """What words the problems of this text."""
        return Wording(self.config, self.text, self.end)

    def reject(self, *reasons: Problem) -> None:
        """Rule the answer out for these reasons, ahead of any that it has."""
        self.errors[:0] = reasons

    def refuse_join(self, reason: str, reply: str) -> None:
        """The reply is not the rest of a cut answer, so all that the joined text held is void."""
        causes = [error for error in self.errors if error.kind is ProblemKind.PROVIDER]
        self.text, self.data, self.cut_path, self.log = reply, None, None, RepairLog()
        self.errors = [*causes, self.wording.bad_join(reason)]

    def take_origin_from(self, given: Result[Any]) -> None:
        """The turn only read this result's text again, so the result knows how it came."""
        self.record = given.provenance.record
        self.end = replace(self.end, finish_reason=given.finish_reason, exception=given.exception)

    def note_closing_error(self, error: BaseException) -> None:
        """The source raised this once it had been read, which changes nothing about the answer."""
        if self.end.exception is None:
            self.end = replace(self.end, exception=error)

    def repairs(self) -> tuple[Repair, ...]:
        """All the repairs, in the order of the text."""
        if self.log.is_empty():
            return self.other_repairs
        repairs = [
            Repair(kind, offset, path, kind in GUESSES, count)
            for offset, kind, path, count in self.log.entries()
        ]
        if self.other_repairs:
            repairs = sorted([*repairs, *self.other_repairs], key=lambda repair: repair.offset)
        return tuple(repairs)

    def result(self) -> Result[Any]:
        """The verdict as the caller gets it."""
        end, repairs = self.end, self.repairs()
        warnings: tuple[AnswerWarning, ...] = ()
        if self.errors:
            status, value, errors = Status.REJECTED, None, tuple(self.errors[:MAX_PROBLEMS])
            has_part = self.cut_path is not None and bool(self.data)
            has_omission = self.cut_path is not None and RepairKind.ELLIPSIS in self.log.tallies
            advice = self.wording.advice(errors, has_part, bool(self.tool_calls), has_omission)
        else:
            status = Status.REPAIRED if repairs else Status.VALID
            status = Status.PARTIAL if self.is_partial else status
            value, errors, advice = self.value, (), NO_ADVICE
            warnings = warnings_of(self.data, self.text, self.tool_calls, self.config)
        # A frozen dataclass sets its fields one by one, at more than the cost of the whole verdict.
        result: Result[Any] = _new(Result)
        fields = {
            "status": status,
            "value": value,
            "data": self.data,
            "ending": end.ending,
            "repairs": repairs,
            "errors": errors,
            "cut_path": self.cut_path,
            "text": self.text,
            "finish_reason": end.finish_reason,
            "refusal": end.refusal,
            "exception": end.exception,
            "tool_calls": self.tool_calls,
            "attempts": self.attempts,
            "warnings": warnings,
            "provenance": Provenance(self.record, self.config, self.runaway_start, advice),
        }
        _set_attribute(result, "__dict__", fields)
        return result
