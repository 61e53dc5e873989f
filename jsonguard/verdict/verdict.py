"""What the judge has decided, and the `Result` that tells the caller."""

from typing import Any, Final, final

from ..config import Config
from ..grammar.repairs import GUESSES, RepairLog
from ..providers.deltas import End
from ..result import Problem, Repair, Result, Status
from ..schema.base import MAX_VIOLATIONS
from .findings import TextFindings
from .outcome import Outcome
from .warnings import Origin

# Read once here, since compiled code looks a member up in its enum on every use.
_VALID: Final = Status.VALID
_REPAIRED: Final = Status.REPAIRED
_DEFAULT_FIELDS: Final[dict[str, Any]] = vars(Result(Status.VALID))
_new_object: Final[Any] = object.__new__
_set_attribute: Final[Any] = object.__setattr__


@final
class Verdict:
    """It costs less than a `Result`, which is made only for a caller who wants one."""

    def __init__(
        self,
        outcome: Outcome,
        repairs: RepairLog,
        errors: list[Problem],
        evidence: TextFindings,
        end: End,
        config: Config,
    ) -> None:
        self._outcome = outcome
        self._repairs = repairs
        self._errors = errors
        self.evidence = evidence
        self.end = end
        self._config = config

    def is_rejected(self) -> bool:
        return len(self._errors) > 0

    def value(self) -> Any:
        return None if self.is_rejected() else self._outcome.value

    def answer_start(self) -> int | None:
        """The offset of the one candidate that was chosen."""
        outcome = self._outcome
        return outcome.starts[0] if outcome.starts and not outcome.is_list else None

    def result(self) -> Result[Any]:
        outcome, stop = self._outcome, self.evidence.stop
        fields = result_fields(self.end, self.evidence.text, self._status())
        fields["value"] = self.value()
        fields["data"] = outcome.data
        fields["cut_path"] = outcome.cut_path
        if not self._repairs.is_empty():
            fields["repairs"] = listed(self._repairs)
        if self.is_rejected():
            fields["errors"] = tuple(self._errors[:MAX_VIOLATIONS])
        runaway_start = None if stop is None else stop.runaway_start
        fields["_origin"] = Origin(self._config, outcome.starts, outcome.is_list, runaway_start)
        return result_with(fields)

    def _status(self) -> Status:
        if self.is_rejected():
            return Status.REJECTED
        if self._outcome.is_partial:
            return Status.PARTIAL
        return _VALID if self._repairs.is_empty() else _REPAIRED


def listed(log: RepairLog) -> tuple[Repair, ...]:
    entries = log.entries()
    return tuple(
        [Repair(kind, at, path, kind in GUESSES, count) for at, kind, path, count in entries]
    )


def ending_fields(end: End) -> dict[str, Any]:
    return _with_ending({}, end)


def result_fields(end: End, text: str, status: Status) -> dict[str, Any]:
    """All the fields of a `Result`, with defaults for those that are not given."""
    fields = _with_ending(_DEFAULT_FIELDS.copy(), end)
    fields["status"] = status
    fields["text"] = text
    return fields


def result_with(fields: dict[str, Any]) -> Result[Any]:
    """A frozen dataclass sets its fields one by one, which costs more than a short answer does."""
    result: Result[Any] = _new_object(Result)
    _set_attribute(result, "__dict__", fields)
    return result


def _with_ending(fields: dict[str, Any], end: End) -> dict[str, Any]:
    fields["ending"] = end.ending
    fields["finish_reason"] = end.finish_reason
    fields["refusal"] = end.refusal
    fields["exception"] = end.exception
    return fields
