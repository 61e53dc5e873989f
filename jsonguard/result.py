"""The verdict on one output."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .ending import RUNAWAYS, Ending
from .grammar.repairs import Path, RepairKind
from .grammar.values import copied, same
from .providers.history import Record, Reply, SentCall, Usage
from .providers.registry import PLAIN_RECORD

if TYPE_CHECKING:
    from .verdict.warnings import Origin

T = TypeVar("T")

# mypyc drops the docstring of this class, and does not let its own module set one.
RepairKind.__doc__ = "What was changed. docs/repairs.md shows each with a before and after."


class Status(StrEnum):
    """From best to worst."""

    VALID = "valid"
    REPAIRED = "repaired"
    PARTIAL = "partial"
    REJECTED = "rejected"


class ProblemKind(StrEnum):
    """Why an answer was rejected."""

    CUT_OFF = "cut_off"
    NO_JSON = "no_json"
    SYNTAX = "syntax"
    SCHEMA = "schema"
    MULTIPLE_VALUES = "multiple_values"
    LIMIT = "limit"
    BLOCKED = "blocked"
    PROVIDER = "provider"
    UNKNOWN_TOOL = "unknown_tool"
    TEXT_CALL = "text_call"


class WarningKind(StrEnum):
    """What is suspect in an accepted value."""

    CONTROL_CHARACTER = "control_character"
    DUPLICATE_KEY = "duplicate_key"
    CALL_MARKUP = "call_markup"
    NO_KNOWN_PROPERTY = "no_known_property"
    JSON_IN_STRING = "json_in_string"


_ABOUT_WHOLE_DATA = (ProblemKind.SCHEMA, ProblemKind.UNKNOWN_TOOL)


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
    keyword: str | None = None  # for a schema error, the rule that failed


@dataclass(frozen=True, slots=True)
class AnswerWarning:
    """Something in an accepted value that is probably not what the model meant."""

    kind: WarningKind
    path: Path
    message: str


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

    # Not fields, so that comparing, printing and `asdict` leave them out, and `replace` keeps them.
    _origin: InitVar[Origin | None] = None
    _record: InitVar[Record | None] = None

    def __post_init__(self, _origin: Origin | None, _record: Record | None) -> None:
        vars(self)["_origin"] = _origin
        if _record is not None:
            vars(self)["_record"] = _record

    def __getstate__(self) -> dict[str, Any]:
        """The origin holds prepared schemas, which cannot be pickled, so its warnings go."""
        return {**vars(self), "warnings": self.warnings, "_origin": None}

    @property
    def ok(self) -> bool:
        """Whether the answer is whole and fits: `valid` or `repaired`."""
        return self.status is Status.VALID or self.status is Status.REPAIRED

    @cached_property
    def warnings(self) -> tuple[AnswerWarning, ...]:
        """What is suspect in an accepted value. Worked out when first read."""
        origin = origin_of(self)
        if self.status is Status.REJECTED:
            return ()
        if origin is not None:
            return origin.warnings(self.data, self.text)
        return tuple(
            replace(warning, path=(number, *warning.path))
            for number, call in enumerate(self.tool_calls)
            for warning in call.result.warnings
        )

    @property
    def usage(self) -> Usage | None:
        """The tokens that the provider counted for this turn, if it said."""
        return record_of(self).usage

    @property
    def model(self) -> str | None:
        """The provider's name for the model that answered, if it said."""
        return record_of(self).model

    @property
    def reasoning(self) -> str | None:
        """The model's reasoning, from the provider's own field or from tags in the text."""
        return record_of(self).reasoning

    def messages(self) -> list[Any]:
        """The turn as dicts to append to the history, in the shape of the API that answered."""
        record = record_of(self)
        text = self.text if record.text is None else record.text
        return list(copied(record.messages(text, sent_calls(self))))

    def replies(self, outputs: Iterable[Any]) -> list[Any]:
        """The tool results to append after `messages()`, as dicts in the same shape.

        `outputs` has one entry for each `ok` call, in order: a string, or anything with a JSON
        form. Every other call gets an error reply that says what was wrong.
        """
        if isinstance(outputs, (str, bytes, dict)):
            raise TypeError(
                f"outputs is a list with an entry for each ok call, not a {type(outputs).__name__}"
            )
        given, wanted = list(outputs), sum(call.result.ok for call in self.tool_calls)
        if len(given) != wanted:
            raise ValueError(
                f"replies() needs one output for each ok call: {wanted}, not {len(given)}"
            )
        from pydantic_core import to_jsonable_python

        waiting = iter(copied(to_jsonable_python(given, fallback=str), finite=True))
        return record_of(self).replies(
            [
                Reply(sent, next(waiting))
                if call.result.ok
                else Reply(sent, _why_not_run(call), True)
                for call, sent in zip(self.tool_calls, sent_calls(self), strict=True)
            ]
        )

    def unwrap(self) -> T:
        """The value, also of a `partial` answer. Raises a `GuardError` if it was rejected."""
        if self.status is Status.REJECTED:
            raise error_for(self)
        return self.value  # type: ignore[return-value]

    def to_dict(self) -> dict[str, Any]:
        """A report that `json.dumps` takes as it is. docs/reports.md has the format."""
        return report_of(self)


def record_of(result: Result[Any]) -> Record:
    """What is known of a result's turn beside its verdict, including how to write its messages."""
    return vars(result).get("_record") or PLAIN_RECORD


def origin_of(result: Result[Any]) -> Origin | None:
    """How a result was made. A list of calls has no origin, nor has a result that was pickled."""
    return vars(result).get("_origin")


def sent_calls(result: Result[Any]) -> list[SentCall]:
    """APIs refuse arguments that are no object, so a call without a whole one has `{}`."""
    sent = []
    for number, call in enumerate(result.tool_calls):
        data = call.result.data
        is_whole = call.result.ok or all(e.kind in _ABOUT_WHOLE_DATA for e in call.result.errors)
        is_shown = is_whole and call.result.cut_path is None and isinstance(data, dict)
        sent.append(
            SentCall(call.id, call.name, copied(data, finite=True) if is_shown else {}, number)
        )
    return sent


def _why_not_run(call: ToolCall) -> str:
    reasons = " ".join(error.message for error in call.result.errors) or "It was cut off."
    # The reasons quote the model, whose words must not pose as a special token.
    return f"This call was not run. {reasons}".replace("<", "\\u003c")


_SHOWN_PROBLEMS = 3


class GuardError(ValueError):
    """The model's output was rejected. `result` has the whole verdict."""

    def __init__(self, message: str, result: Result[Any]) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


class TruncatedError(GuardError):
    """The output stops short: a token limit, a dropped connection or a provider's error."""


class RunawayError(GuardError):
    """The model wrote endless whitespace, or the same thing over and over."""


class BlockedError(GuardError):
    """A content filter stopped the output, or the model refused. Asking again will not help."""


class MalformedError(GuardError):
    """The output holds no JSON, several values, or JSON that cannot be read with confidence."""


class SchemaError(GuardError):
    """The JSON is whole, but does not fit the schema or names an unknown tool."""


def error_for(result: Result[Any]) -> GuardError:
    error_type, advice = _diagnose(result)
    lines = [problem.message for problem in result.errors[:_SHOWN_PROBLEMS]]
    if len(result.errors) > _SHOWN_PROBLEMS:
        lines.append(f"{len(result.errors) - _SHOWN_PROBLEMS} more are in result.errors.")
    error = error_type("\n".join([*lines, advice]), result)
    error.__cause__ = result.exception
    return error


def _diagnose(result: Result[Any]) -> tuple[type[GuardError], str]:
    kinds = {problem.kind.value for problem in result.errors}
    if "blocked" in kinds:
        return BlockedError, "Change the request: sending it again will get the same answer."
    if kinds <= {"schema", "unknown_tool"}:
        return SchemaError, "Ask again with these problems as feedback, as Guard.retry does."
    if result.ending in RUNAWAYS:
        return RunawayError, 'Ask for compact JSON, and make sure that the prompt says "JSON".'
    if "limit" in kinds:
        return MalformedError, "Ask for a smaller answer, or raise the limit if it is an option."
    if "cut_off" in kinds:
        is_limit = result.ending in (Ending.TOKEN_LIMIT, Ending.STOP, Ending.UNKNOWN)
        remedy = "Raise the token limit" if is_limit else "Send the request again"
        salvage = (
            ', or keep the finished part with partial="values"' if _may_salvage(result) else ""
        )
        return TruncatedError, f"{remedy}{salvage}."
    if "text_call" in kinds:
        return MalformedError, "Set that option, or have the server parse the model's tool calls."
    if "multiple_values" in kinds:
        if result.tool_calls:
            return MalformedError, "Pass tools=... to get every call."
        return MalformedError, 'Pass a schema, or choose with multiple="first", "last" or "all".'
    return MalformedError, "Ask again for JSON alone, as Guard.retry does."


def _may_salvage(result: Result[Any]) -> bool:
    """Whether some of the answer was finished, and `partial` is not yet set and would apply."""
    origin = vars(result).get("_origin")
    has_part = result.cut_path is not None and bool(result.data)
    is_only_cut = all(problem.kind.value in ("cut_off", "provider") for problem in result.errors)
    return has_part and is_only_cut and origin is not None and origin.may_salvage()


# Reports are stored, so a change that an older reader cannot follow needs a new number.
FORMAT_VERSION = 1


def report_of(result: Result[Any]) -> dict[str, Any]:
    # A batch makes one for each row, so empty lists are not looped over and nothing is read twice.
    status, calls = str(result.status), result.tool_calls
    value = copied(plain_value(result), True)
    report: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "status": status,
        "ok": result.ok,
        "ending": str(result.ending),
        "finish_reason": result.finish_reason,
        "value": value,
        "repairs": list(map(_repair_report, result.repairs)) if result.repairs else [],
        "errors": list(map(_problem_report, result.errors)) if result.errors else [],
        "cut_path": None if result.cut_path is None else list(result.cut_path),
        "refusal": result.refusal,
        "exception": None if result.exception is None else _describe(result.exception),
        "tool_calls": list(map(_call_report, calls)) if calls else [],
    }
    repeats_value = status != "rejected" and same(result.data, value)
    if not repeats_value:
        report["data"] = copied(result.data, True)
    is_plain = repeats_value and status == "valid"
    if not is_plain or (result.value is not result.data and _has_text_beside_calls(result)):
        report["text"] = result.text
    if warnings := result.warnings:
        report["warnings"] = [
            {"kind": warning.kind.value, "path": list(warning.path), "message": warning.message}
            for warning in warnings
        ]
    if (model := result.model) is not None:
        report["model"] = model
    if (usage := result.usage) is not None:
        report["usage"] = _usage_report(usage)
    if result.attempts:
        report["attempts"] = [attempt.to_dict() for attempt in result.attempts]
    return report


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


def _has_text_beside_calls(result: Result[Any]) -> bool:
    return bool(result.text) and _is_call_list(result)


def _is_call_list(result: Result[Any]) -> bool:
    return isinstance(result.value, list) and result.value == list(result.tool_calls)


def _call_report(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "name": call.name, "result": call.result.to_dict()}


def _usage_report(usage: Usage) -> dict[str, int | None]:
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}


def _repair_report(repair: Repair) -> dict[str, Any]:
    return {
        "kind": str(repair.kind),
        "offset": repair.offset,
        "path": list(repair.path),
        "guess": repair.guess,
        "count": repair.count,
    }


def _problem_report(problem: Problem) -> dict[str, Any]:
    report = {
        "kind": str(problem.kind),
        "message": problem.message,
        "path": list(problem.path),
        "offset": problem.offset,
    }
    return report if problem.keyword is None else {**report, "keyword": problem.keyword}


def _describe(exception: BaseException) -> str:
    return f"{type(exception).__name__}: {str(exception)[:500]}"
