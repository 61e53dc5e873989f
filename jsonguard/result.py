"""The verdict on one output."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, TypeVar

from .ending import Ending
from .errors import error_for
from .grammar.repairs import Path, RepairKind
from .grammar.values import copied, same

T = TypeVar("T")

# Reports are stored, so a change that an older reader cannot follow needs a new number.
FORMAT_VERSION = 1


class Status(StrEnum):
    """From best to worst."""

    VALID = "valid"
    REPAIRED = "repaired"
    PARTIAL = "partial"
    REJECTED = "rejected"


class ProblemKind(StrEnum):
    CUT_OFF = "cut_off"
    NO_JSON = "no_json"
    SYNTAX = "syntax"
    SCHEMA = "schema"
    MULTIPLE_VALUES = "multiple_values"
    LIMIT = "limit"
    BLOCKED = "blocked"
    PROVIDER = "provider"
    UNKNOWN_TOOL = "unknown_tool"


@dataclass(frozen=True, slots=True)
class Repair:
    """One change to the text, or the first of `count` changes of one kind."""

    kind: RepairKind
    offset: int
    path: Path
    guess: bool
    count: int = 1


@dataclass(frozen=True, slots=True)
class Problem:
    """One reason for a rejection."""

    kind: ProblemKind
    message: str
    path: Path = ()
    offset: int | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that the model asked for. Run it only if `result.ok`."""

    id: str | None
    name: str
    result: Result[Any]


@dataclass(frozen=True)
class Result(Generic[T]):
    """What the model wrote, how it ended, and whether it can be used. See docs/verdicts.md."""

    status: Status
    value: T | None = None
    data: Any = field(default=None, repr=False)
    ending: Ending = Ending.UNKNOWN
    repairs: tuple[Repair, ...] = ()
    errors: tuple[Problem, ...] = ()
    cut_path: Path | None = None
    text: str = field(default="", repr=False)
    finish_reason: str | None = None
    refusal: str | None = None
    exception: BaseException | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    attempts: tuple[Result[T], ...] = field(default=(), repr=False)

    @property
    def ok(self) -> bool:
        """Whether the answer is whole and fits: `valid` or `repaired`."""
        return self.status is Status.VALID or self.status is Status.REPAIRED

    def unwrap(self) -> T:
        """The value, also of a `partial` answer. Raises a `GuardError` if it was rejected."""
        if self.status is Status.REJECTED:
            raise error_for(self)
        return self.value  # type: ignore[return-value]

    def to_dict(self) -> dict[str, Any]:
        """A report that `json.dumps` takes as it is. docs/reports.md has the format."""
        is_rejected = self.status is Status.REJECTED
        value = copied(plain_value(self), finite=True)
        report: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "status": self.status.value,
            "ok": self.ok,
            "ending": self.ending.value,
            "finish_reason": self.finish_reason,
            "value": value,
            "repairs": [_repair_report(repair) for repair in self.repairs],
            "errors": [_problem_report(problem) for problem in self.errors],
            "cut_path": None if self.cut_path is None else list(self.cut_path),
            "refusal": self.refusal,
            "exception": None if self.exception is None else _describe(self.exception),
            "tool_calls": [
                {"id": call.id, "name": call.name, "result": call.result.to_dict()}
                for call in self.tool_calls
            ],
        }
        repeats_value = not is_rejected and same(self.data, value)
        if not repeats_value:
            report["data"] = copied(self.data, finite=True)
        if not (repeats_value and self.status is Status.VALID) or self._has_text_beside_calls():
            report["text"] = self.text
        if self.attempts:
            report["attempts"] = [attempt.to_dict() for attempt in self.attempts]
        return report

    def _has_text_beside_calls(self) -> bool:
        return bool(self.text) and _is_call_list(self) and self.value is not self.data


def plain_value(result: Result[Any]) -> Any:
    """The result's value as JSON data, with models, dates and tool calls written out."""
    if result.value is result.data or result.value is None:
        return result.value
    if _is_call_list(result):
        return [
            {"id": call.id, "name": call.name, "arguments": plain_value(call.result)}
            for call in result.tool_calls
        ]
    from pydantic_core import to_jsonable_python  # only pydantic makes a value unlike its data

    try:
        return to_jsonable_python(result.value, by_alias=True)
    except ValueError:
        return result.data  # a validator made something that has no JSON form


def _is_call_list(result: Result[Any]) -> bool:
    return isinstance(result.value, list) and result.value == list(result.tool_calls)


def _repair_report(repair: Repair) -> dict[str, Any]:
    return {
        "kind": repair.kind.value,
        "offset": repair.offset,
        "path": list(repair.path),
        "guess": repair.guess,
        "count": repair.count,
    }


def _problem_report(problem: Problem) -> dict[str, Any]:
    return {
        "kind": problem.kind.value,
        "message": problem.message,
        "path": list(problem.path),
        "offset": problem.offset,
    }


def _describe(exception: BaseException) -> str:
    return f"{type(exception).__name__}: {str(exception)[:500]}"
