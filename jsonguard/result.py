"""The verdict on one output."""

from __future__ import annotations

from dataclasses import InitVar, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .ending import Ending
from .errors import error_for
from .grammar.repairs import Path, RepairKind
from .report import report_of

if TYPE_CHECKING:
    from .verdict.warnings import Origin

T = TypeVar("T")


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


class WarningKind(StrEnum):
    """What is suspect in an accepted value."""

    CONTROL_CHARACTER = "control_character"
    DUPLICATE_KEY = "duplicate_key"
    CALL_MARKUP = "call_markup"
    NO_KNOWN_PROPERTY = "no_known_property"
    JSON_IN_STRING = "json_in_string"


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

    # Not a field, so that comparing, printing and `asdict` leave it out, while `replace` keeps it.
    _origin: InitVar[Origin | None] = None

    def __post_init__(self, _origin: Origin | None) -> None:
        vars(self)["_origin"] = _origin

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
        origin: Origin | None = vars(self).get("_origin")
        if self.status is Status.REJECTED:
            return ()
        if origin is not None:
            return origin.warnings(self.data, self.text)
        return tuple(
            replace(warning, path=(number, *warning.path))
            for number, call in enumerate(self.tool_calls)
            for warning in call.result.warnings
        )

    def unwrap(self) -> T:
        """The value, also of a `partial` answer. Raises a `GuardError` if it was rejected."""
        if self.status is Status.REJECTED:
            raise error_for(self)
        return self.value  # type: ignore[return-value]

    def to_dict(self) -> dict[str, Any]:
        """A report that `json.dumps` takes as it is. docs/reports.md has the format."""
        return report_of(self)
