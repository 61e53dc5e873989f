"""The verdict on one output."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .ending import Ending
from .errors import error_for
from .grammar.repairs import Path, RepairKind
from .grammar.values import copied
from .providers.history import Record, Reply, SentCall, Usage
from .providers.registry import PLAIN_RECORD
from .report import report_of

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
