"""The verdict on each tool call, and on a turn's calls together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final

from ..config import Config
from ..ending import Ending
from ..excerpts import printable
from ..monitors.stop import Stop
from ..providers.deltas import End
from ..result import Problem, ProblemKind, Result, Status, ToolCall
from . import problems
from .problems import rejected
from .verdict import result_fields, result_with

# How many repairs and errors the whole turn lists; each call's own result has the rest.
_MAX_ENTRIES: Final = 20


def as_last_call(arguments: Result[Any], end: End) -> Result[Any]:
    """Servers and SDKs close the arguments of a cut call, so looking closed proves nothing."""
    if end.ending is not Ending.TOKEN_LIMIT or arguments.cut_path is not None:
        return arguments
    cut = problems.cut_off(end, arguments.text, (), "in the last tool call")
    return replace(rejected(arguments, cut), cut_path=())


def as_repeated_call(call: ToolCall) -> ToolCall:
    """A call that the model made in its loop is no part of the answer, and must not be run."""
    return replace(call, result=rejected(call.result, [problems.repeated_call()]))


def as_doubted(arguments: Result[Any], message: str) -> Result[Any]:
    """Arguments that count as cut, however whole they look."""
    if arguments.cut_path is not None:
        return arguments
    cut = Problem(ProblemKind.CUT_OFF, message, (), len(arguments.text))
    return replace(rejected(arguments, [cut]), cut_path=())


def judge_call(
    call_id: str | None, name: str, arguments: Result[Any], tools: Mapping[str, object] | None
) -> ToolCall:
    if tools is not None and name not in tools:
        arguments = rejected(arguments, [problems.unknown_tool(name, tools)])
    elif tools is not None and arguments.ok and not isinstance(arguments.data, dict):
        message = "The arguments of a tool call must be an object."
        arguments = rejected(arguments, [Problem(ProblemKind.SCHEMA, message)])
    return ToolCall(call_id, name, arguments)


def judge_calls(
    calls: tuple[ToolCall, ...], text: str, text_stop: Stop | None, end: End, config: Config
) -> Result[Any]:
    """With `tools`, the answer is all the calls. Without, it is the only one."""
    stop_problems = problems.of_stop(text_stop, text)
    if config.tools is None and len(calls) == 1 and not stop_problems:
        return replace(calls[0].result, tool_calls=calls)
    errors = problems.of_ending(end) or stop_problems or _errors_of(calls, text, end, config)
    cuts = [(n, *c.result.cut_path) for n, c in enumerate(calls) if c.result.cut_path is not None]
    repairs = [replace(r, path=(n, *r.path)) for n, c in enumerate(calls) for r in c.result.repairs]
    status = Status.REJECTED if errors else Status.REPAIRED if repairs else Status.VALID
    fields = result_fields(end, text, status)
    fields.update(
        value=None if errors else list(calls),
        data=[call.result.data for call in calls],
        repairs=tuple(repairs[:_MAX_ENTRIES]),
        errors=tuple(errors[:_MAX_ENTRIES]),
        cut_path=cuts[0] if cuts else None,
        tool_calls=calls,
    )
    return result_with(fields)


def _errors_of(calls: tuple[ToolCall, ...], text: str, end: End, config: Config) -> list[Problem]:
    errors = [
        replace(
            error, message=f"{printable(call.name, 80)}: {error.message}", path=(n, *error.path)
        )
        for n, call in enumerate(calls)
        for error in call.result.errors
    ]
    if config.tools is not None and end.ending is Ending.ABORTED and errors:
        return errors  # They say why the turn was stopped, which a cut would only hide.
    if config.tools is None:
        message = f"The response holds {len(calls)} tool calls, and no single answer."
        errors.append(Problem(ProblemKind.MULTIPLE_VALUES, message))
    elif end.is_cut and not any(error.kind is ProblemKind.CUT_OFF for error in errors):
        # Only a normal end shows that the list of calls is complete.
        where = "with more tool calls possibly to come" if calls else "before any tool call"
        errors[:0] = problems.cut_off(end, text, None, where, has_position=not calls)
    elif not calls and end.is_not_over:
        errors.append(problems.not_over(end, text))
    return errors
