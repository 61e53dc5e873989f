"""What a rejected answer raises. The subclasses follow what a caller does next."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .ending import RUNAWAYS, Ending

if TYPE_CHECKING:
    from .result import Result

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
