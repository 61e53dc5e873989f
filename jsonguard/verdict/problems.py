"""The wording of each reason for a rejection: what happened, and where."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..config import Config
from ..ending import BLOCKED, Ending
from ..excerpts import dotted, position, printable
from ..grammar.draft import Fault
from ..grammar.repairs import Path
from ..monitors.stop import Stop
from ..providers.deltas import End
from ..providers.registry import cause_of
from ..result import Problem, ProblemKind, Repair, Result, Status
from ..schema.base import Violation

_CAUSES = {
    Ending.TOKEN_LIMIT: "The output hit the token limit",
    Ending.WHITESPACE: "The output ran away into endless whitespace",
    Ending.REPETITION: "The output ran away into a loop",
    Ending.DISCONNECTED: "The connection dropped",
    Ending.STALLED: "The stream stalled for longer than idle_timeout",
    Ending.PROVIDER_ERROR: "The provider failed",
    Ending.ABORTED: "The output was stopped",
    Ending.STOP: "The provider reports a normal end, but the output stops",
}


def rejected(result: Result[Any], reasons: list[Problem]) -> Result[Any]:
    """The same result, ruled out for these reasons before any that it had."""
    return replace(result, status=Status.REJECTED, value=None, errors=(*reasons, *result.errors))


def of_ending(end: End) -> list[Problem]:
    """What rules an output out whatever it holds."""
    reason = f" ({printable(end.finish_reason)})" if end.finish_reason else ""
    if end.ending in BLOCKED:
        if end.ending is Ending.CONTENT_FILTER:
            return [Problem(ProblemKind.BLOCKED, f"A content filter stopped the output{reason}.")]
        words = f": `{printable(end.refusal)}`" if end.refusal else "."
        return [Problem(ProblemKind.BLOCKED, f"The model refused{words}")]
    if end.is_unreadable:
        message = f"The stream cannot be read: {printable(end.error or '', 400)}."
        return [Problem(ProblemKind.PROVIDER, message)]
    if end.declared_bad:
        detail = f" {printable(end.error)}" if end.error else ""
        message = f"The provider declared its output unusable{reason}.{detail}"
        return [Problem(ProblemKind.PROVIDER, message)]
    return []


def of_stop(stop: Stop | None, text: str) -> list[Problem]:
    """Why a monitor's stop rules the answer out. A runaway does not: it is only a cut."""
    if stop is not None and stop.fault is not None:
        return [of_fault(stop.fault, text)]
    if stop is not None and stop.violation is not None:
        return [of_violation(stop.violation, text, stop.violation_offset)]
    return []


def cut_off(
    end: End,
    text: str,
    path: Path | None,
    what: str = "before the JSON closes",
    has_position: bool = True,
) -> list[Problem]:
    cause = _CAUSES.get(end.ending, "The output stops")
    if end.ending is Ending.DISCONNECTED and end.exception is not None:
        cause = cause_of(end.exception)
    elif end.ending is Ending.UNKNOWN and end.is_cut_short:
        cause = f"The provider ended the output ({printable(end.finish_reason or '')})"
    inside = f", in {dotted(path)}" if path else ""
    place = f" ({position(text, len(text))})" if has_position else ""
    message = f"{cause} {what}{inside}{place}."
    problems = [Problem(ProblemKind.CUT_OFF, message, path or (), len(text))]
    if end.ending is Ending.PROVIDER_ERROR:
        detail = printable(end.error or end.finish_reason or "no reason given", 400)
        problems.insert(0, Problem(ProblemKind.PROVIDER, f"The provider reported: {detail}"))
    return problems


def repeated_call() -> Problem:
    message = "The output ran away into a loop of tool calls, and this one repeats an earlier call."
    return Problem(ProblemKind.CUT_OFF, message)


def not_over(end: End, text: str) -> Problem:
    message = (
        f"The turn is not over ({printable(end.finish_reason or '')}), so it has no answer yet."
    )
    return Problem(ProblemKind.CUT_OFF, message, (), len(text))


def no_json(text: str) -> Problem:
    start = text[:400].strip()
    found = f"holds no JSON answer; it starts `{printable(start[:60])}`" if start else "is empty"
    return Problem(ProblemKind.NO_JSON, f"The output {found}.")


def of_fault(fault: Fault, text: str) -> Problem:
    kind = ProblemKind.LIMIT if fault.is_limit else ProblemKind.SYNTAX
    inside = f" in {dotted(fault.path)}" if fault.path and not fault.is_limit else ""
    place = f" ({position(text, fault.offset)})" if fault.offset <= len(text) else ""
    message = f"Cannot read the JSON{inside}: {printable(fault.message)}{place}."
    return Problem(kind, message, () if fault.is_limit else fault.path, fault.offset)


def unpaired_quotes(path: Path) -> Problem:
    message = f"The string at {dotted(path)} has unescaped quotes that do not pair up."
    return Problem(ProblemKind.SYNTAX, message, path)


def too_deep() -> Problem:
    return Problem(ProblemKind.LIMIT, "The nesting is too deep to check within Python's stack.")


def refused_repair(repair: Repair, config: Config, text: str) -> Problem:
    option = "`refuse`" if repair.kind in config.refuse else f'repair="{config.repair}"'
    nature = "a guess" if repair.guess else "a repair"
    message = (
        f"The output needs {nature} ({repair.kind}) that {option} does not allow "
        f"({position(text, repair.offset)})."
    )
    return Problem(ProblemKind.SYNTAX, message, repair.path, repair.offset)


def unknown_tool(name: str, tools: Iterable[str]) -> Problem:
    known = printable(", ".join(tools))
    message = f"There is no tool called `{printable(name, 80)}`; the tools are: {known}."
    return Problem(ProblemKind.UNKNOWN_TOOL, message)


def multiple_values(count: int, text: str, offset: int) -> Problem:
    message = (
        f"The output holds {count} different values; the second is at {position(text, offset)}."
    )
    return Problem(ProblemKind.MULTIPLE_VALUES, message, (), offset)


def of_skipped_item(violation: Violation, offset: int) -> Problem:
    return Problem(
        ProblemKind.SCHEMA,
        f"{_schema_failure(violation)}.",
        violation.path,
        offset,
        violation.keyword,
    )


def _schema_failure(violation: Violation) -> str:
    reason = printable(violation.quoting or violation.message)
    return f"The schema fails at {dotted(violation.path)}: {reason}"


def of_violation(violation: Violation, text: str, offset: int) -> Problem:
    message = f"{_schema_failure(violation)} ({position(text, offset)})."
    return Problem(ProblemKind.SCHEMA, message, violation.path, offset, violation.keyword)
