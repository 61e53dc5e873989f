"""What a caller gets for one output: the `Result`, the errors that it raises, and its report."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from .ending import RUNAWAYS, Ending
from .grammar.repairs import Path, RepairKind
from .grammar.values import copied, same
from .options.config import Config
from .providers.history import PLAIN_RECORD, Record, Reply, SentCall, Usage, made_up_id, valid_name

T = TypeVar("T")

# Reports are stored, so a change that an older reader cannot follow needs a new number.
FORMAT_VERSION = 1
_SHOWN_PROBLEMS = 3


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
    """What is unusual in an accepted value."""

    CALL_MARKUP = "call_markup"
    # Only stored reports have these. What they warned of is now repaired or rejected.
    CONTROL_CHARACTER = "control_character"
    DUPLICATE_KEY = "duplicate_key"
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
    """One reason for a rejection.

    Its `repr` is as safe to log as its `message`, so it leaves out what may hold the model's text.
    """

    kind: ProblemKind
    message: str
    path: Path = field(default=(), repr=False)
    offset: int | None = None
    keyword: str | None = None  # for a schema error, the rule that failed
    excerpt: str | None = field(default=None, repr=False)  # the text near the fault
    # The path with `*` for each key that the schema does not name.
    safe_path: Path = field(default=(), repr=False, compare=False)
    with_excerpts: str | None = field(default=None, repr=False, compare=False)
    without_excerpts: str | None = field(default=None, repr=False, compare=False)

    def worded(self, *, excerpts: bool) -> str:
        """The message with or without the model's text, whatever the guard's option was."""
        return (self.with_excerpts if excerpts else self.without_excerpts) or self.message


@dataclass(frozen=True, slots=True)
class AnswerWarning:
    """Something in an accepted value that is unusual, though not wrong."""

    kind: WarningKind
    path: Path
    message: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that the model asked for. Run it only if `result.ok`."""

    id: str | None
    name: str
    result: _CallResult

    if TYPE_CHECKING:

        def __init__(self, id: str | None, name: str, result: Result[Any]) -> None: ...


class Advice(NamedTuple):
    """What to try after a rejection."""

    in_python: str
    on_command_line: str


NO_ADVICE = Advice("", "")


class Provenance:
    """How a result came about. Its methods and a retry need this, and callers do not."""

    __slots__ = ("advice", "config", "record", "runaway_start")

    def __init__(
        self,
        record: Record = PLAIN_RECORD,
        config: Config | None = None,
        runaway_start: int | None = None,
        advice: Advice = NO_ADVICE,
    ) -> None:
        self.record = record  # what the provider said, and how its messages are written
        self.config = config
        self.runaway_start = runaway_start  # the offset in the text at which a runaway began
        self.advice = advice

    def __reduce__(self) -> tuple[Any, ...]:
        """A config holds compiled schemas, which cannot be pickled, so it stays behind."""
        return Provenance, (self.record, None, self.runaway_start, self.advice)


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
    warnings: tuple[AnswerWarning, ...] = field(default=(), repr=False)
    provenance: Provenance = field(default_factory=Provenance, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        """Whether the answer is whole and fits: `valid` or `repaired`."""
        return self.status is Status.VALID or self.status is Status.REPAIRED

    @property
    def usage(self) -> Usage | None:
        """The tokens that the provider counted for this turn, if it said."""
        return self.provenance.record.usage

    @property
    def total_usage(self) -> Usage | None:
        """The tokens of this turn and of all earlier attempts, as far as the provider said."""
        known = [one.usage for one in (*self.attempts, self) if one.usage is not None]
        if len(known) < 2:
            return known[0] if known else None
        return Usage(
            _total(one.input_tokens for one in known), _total(one.output_tokens for one in known)
        )

    @property
    def model(self) -> str | None:
        """The provider's name for the model that answered, if it said."""
        return self.provenance.record.model

    @property
    def reasoning(self) -> str | None:
        """The model's reasoning, from the provider's own field or from tags in the text."""
        return self.provenance.record.reasoning

    def messages(self) -> list[Any]:
        """The turn as dicts to append to the history, in the shape of the API that answered."""
        record = self.provenance.record
        text = self.text if record.text is None else record.text
        return record.messages(text, sent_calls(self))

    def replies(self, outputs: Iterable[Any]) -> list[Any]:
        """The tool results to append after `messages()`, as dicts in the same shape.

        `outputs` has one entry for each `ok` call, in order: a string, anything with a JSON form,
        an MCP `CallToolResult`, or the exception that the tool raised. Every other call gets an
        error reply that says what was wrong.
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
        from .providers.tool_outputs import reply_with

        waiting = iter(given)
        replies = [
            reply_with(sent, next(waiting))
            if call.result.ok
            else Reply(sent, why_not_run(call), True)
            for call, sent in zip(self.tool_calls, sent_calls(self), strict=True)
        ]
        finite = [reply._replace(output=copied(reply.output, finite=True)) for reply in replies]
        return self.provenance.record.replies(finite)

    def unwrap(self) -> T:
        """The value, also of a `partial` answer. Raises a `GuardError` if it was rejected."""
        if self.status is Status.REJECTED:
            raise error_for(self)
        return self.value  # type: ignore[return-value]

    def to_dict(self, *, text: bool = True) -> dict[str, Any]:
        """A report that `json.dumps` takes as it is. docs/reports.md has the format.

        With `text=False` it holds none of the model's text and no value, for logs and metrics.
        """
        return _report(self) if text else _report_without_text(self)


if TYPE_CHECKING:

    @dataclass(frozen=True)
    class _CallResult(Result[Any]):
        """A checker cannot learn from `ok` that `value` is set, and would refuse `f(**value)`."""

        value: Any = None

else:
    _CallResult = Result


def masked_path(path: Path, config: Config) -> Path:
    """The path with `*` for each key that the schema does not name, since the model chose it."""
    shape = None if config.schema is None else config.schema.layout
    steps: list[str | int] = []
    for step in path:
        branches = () if shape is None else shape.branches
        is_named = any(step in one.properties or step in one.required for one in branches)
        steps.append(step if is_named or isinstance(step, int) else "*")
        shape = None if shape is None else shape.child(step)
    return tuple(steps)


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def sent_calls(result: Result[Any]) -> list[SentCall]:
    """Each call in a form that an API takes back, whatever the model made of it."""
    sent, response_id = [], result.provenance.record.response_id
    for number, call in enumerate(result.tool_calls):
        data, errors = call.result.data, call.result.errors
        is_whole = call.result.ok or all(error.kind in _ABOUT_WHOLE_DATA for error in errors)
        is_shown = is_whole and call.result.cut_path is None and isinstance(data, dict)
        is_unknown = any(error.kind is ProblemKind.UNKNOWN_TOOL for error in errors)
        sent.append(
            SentCall(
                call.id,
                valid_name(call.name, is_unknown),
                copied(data, finite=True) if is_shown else {},
                "" if call.id else made_up_id(response_id, number, call.name, call.result.text),
            )
        )
    return sent


def why_not_run(call: ToolCall) -> str:
    """What the model is told of a call that was rejected."""
    errors = call.result.errors
    reasons = " ".join(error.worded(excerpts=True) for error in errors) or "It was cut off."
    # The reasons quote the model, whose words must not pose as a special token.
    return f"This call was not run. {reasons}".replace("<", "\\u003c")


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
    """The exception for a rejected result. It says what happened, where, and what to try."""
    lines = [problem.message for problem in result.errors[:_SHOWN_PROBLEMS]]
    if len(result.errors) > _SHOWN_PROBLEMS:
        lines.append(f"{len(result.errors) - _SHOWN_PROBLEMS} more are in result.errors.")
    message = "\n".join([*lines, result.provenance.advice.in_python]).rstrip()
    error = _error_type(result)(message, result)
    # A traceback prints the cause, and a provider's own error may quote the model or the prompt.
    config = result.provenance.config
    if result.ending is not Ending.PROVIDER_ERROR or (config is not None and config.excerpts):
        error.__cause__ = result.exception
    return error


def _error_type(result: Result[Any]) -> type[GuardError]:
    kinds = {problem.kind for problem in result.errors}
    if ProblemKind.BLOCKED in kinds:
        return BlockedError
    if kinds.issubset(_ABOUT_WHOLE_DATA):
        return SchemaError
    if result.ending in RUNAWAYS:
        return RunawayError
    is_cut = ProblemKind.CUT_OFF in kinds and ProblemKind.LIMIT not in kinds
    return TruncatedError if is_cut else MalformedError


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


def _report(result: Result[Any]) -> dict[str, Any]:
    # A batch makes one for each row, so empty lists are not looped over and nothing is read twice.
    status, value = str(result.status), copied(plain_value(result), True)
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
        "tool_calls": list(map(_call_report, result.tool_calls)) if result.tool_calls else [],
    }
    repeats_value = status != "rejected" and same(result.data, value)
    if not repeats_value:
        report["data"] = copied(result.data, True)
    has_own_text = result.value is not result.data and result.text and _is_call_list(result)
    if has_own_text or not (repeats_value and status == "valid"):
        report["text"] = result.text
    if result.warnings:
        report["warnings"] = list(map(_warning_report, result.warnings))
    _add_record(report, result.provenance.record)
    if result.attempts:
        report["attempts"] = list(map(_report, result.attempts))
    return report


def _report_without_text(result: Result[Any]) -> dict[str, Any]:
    """It names each thing that it holds, so a key that `_report` gains cannot leak."""
    tools = getattr(result.provenance.config, "tools", None) or ()
    report: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "status": str(result.status),
        "ok": result.ok,
        "ending": str(result.ending),
        "finish_reason": result.finish_reason,
        "value": None,
        "repairs": [
            {**_repair_report(one), "path": _safe_path(result, one.path)} for one in result.repairs
        ],
        "errors": [
            {
                **_problem_report(one),
                "message": one.worded(excerpts=False),
                "path": list(one.safe_path),
            }
            for one in result.errors
        ],
        "cut_path": None if result.cut_path is None else _safe_path(result, result.cut_path),
        "refusal": None,
        "exception": None if result.exception is None else type(result.exception).__name__,
        "tool_calls": [
            {
                "id": None,
                "name": call.name if call.name in tools else "*",
                "result": _report_without_text(call.result),
            }
            for call in result.tool_calls
        ],
    }
    if result.warnings:
        report["warnings"] = [
            {**_warning_report(one), "path": _safe_path(result, one.path)}
            for one in result.warnings
        ]
    _add_record(report, result.provenance.record)
    if result.attempts:
        report["attempts"] = list(map(_report_without_text, result.attempts))
    return report


def _safe_path(result: Result[Any], path: Path) -> list[str | int]:
    config = result.provenance.config or Config()
    if path and result.tool_calls and config.tools is not None and isinstance(path[0], int):
        return [path[0], *_safe_path(result.tool_calls[path[0]].result, path[1:])]
    return list(masked_path(path, config))


def _add_record(report: dict[str, Any], record: Record) -> None:
    if record.model is not None:
        report["model"] = record.model
    if (usage := record.usage) is not None:
        report["usage"] = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}


def _call_report(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "name": call.name, "result": _report(call.result)}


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
    if problem.keyword is not None:
        report["keyword"] = problem.keyword
    if problem.kind is ProblemKind.SCHEMA:
        report["safe_path"] = list(problem.safe_path)
    return report


def _warning_report(warning: AnswerWarning) -> dict[str, Any]:
    return {"kind": str(warning.kind), "path": list(warning.path), "message": warning.message}


def _describe(exception: BaseException) -> str:
    return f"{type(exception).__name__}: {str(exception)[:500]}"
