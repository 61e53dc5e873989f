"""Messages with no model text in them, for `excerpts=False`.

Each message is written anew from facts that cannot hold such text, instead of being cleaned. So a
new kind of message is safe without anyone having to remember this option.
"""

from dataclasses import replace
from typing import Any, Final

from ..config import Config
from ..excerpts import dotted, line_and_column
from ..grammar.repairs import Path
from ..result import Problem, ProblemKind, Result, ToolCall
from ..schema.base import Schema

_CAUSES: Final = {
    ProblemKind.CUT_OFF: "The output was cut short",
    ProblemKind.NO_JSON: "The output holds no JSON answer",
    ProblemKind.SYNTAX: "Cannot read the JSON, or it needs a repair that is not allowed",
    ProblemKind.SCHEMA: "The schema fails",
    ProblemKind.MULTIPLE_VALUES: "The output holds several different values",
    ProblemKind.LIMIT: "The output is past a limit on its length or depth",
    ProblemKind.BLOCKED: "The output was blocked",
    ProblemKind.PROVIDER: "The provider reported a failure",
    ProblemKind.UNKNOWN_TOOL: "The model called a tool that it was not given",
    ProblemKind.TEXT_CALL: "The model wrote a tool call as text, which only text_calls=True reads",
}
_EXPLAINED_BY_ENDING: Final = (ProblemKind.CUT_OFF, ProblemKind.BLOCKED)


def without_excerpts(result: Result[Any], config: Config) -> Result[Any]:
    calls = tuple([call_without_excerpts(call, config) for call in result.tool_calls])
    if not calls:
        errors = [redacted(one, config.schema, result) for one in result.errors]
        return replace(result, errors=tuple(errors))
    if (
        config.tools is None
        and len(calls) == 1
        and result.errors == result.tool_calls[0].result.errors
    ):
        return replace(result, errors=calls[0].result.errors, tool_calls=calls)
    errors = [_redacted_among_calls(error, result, config) for error in result.errors]
    value = list(calls) if result.ok else None
    return replace(result, value=value, errors=tuple(errors), tool_calls=calls)


def call_without_excerpts(call: ToolCall, config: Config) -> ToolCall:
    return replace(call, result=without_excerpts(call.result, config.for_arguments(call.name)))


def redacted(problem: Problem, schema: Schema | None, result: Result[Any] | None) -> Problem:
    return _reworded(problem, known_path(problem.path, schema), result)


def known_path(path: Path, schema: Schema | None) -> Path:
    """The path with `*` for each key that the schema does not name, since the model chose it."""
    shape = None if schema is None else schema.layout
    steps: list[str | int] = []
    for step in path:
        is_named = shape is not None and any(step in one.properties for one in shape.branches)
        steps.append(step if is_named or isinstance(step, int) else "*")
        shape = None if shape is None else shape.child(step)
    return tuple(steps)


def _redacted_among_calls(problem: Problem, result: Result[Any], config: Config) -> Problem:
    """In a list of calls, a path starts with the index of the call that it lies in."""
    if not problem.path:
        return _reworded(problem, (), result)
    call = result.tool_calls[int(problem.path[0])]
    inner_path = known_path(problem.path[1:], config.for_arguments(call.name).schema)
    return _reworded(problem, (problem.path[0], *inner_path), call.result)


def _reworded(problem: Problem, shown_path: Path, result: Result[Any] | None) -> Problem:
    message = _CAUSES.get(problem.kind, f"The output was rejected ({problem.kind})")
    if shown_path:
        message += f" at {dotted(shown_path)}"
    if problem.keyword:
        message += f", by the rule `{problem.keyword}`"
    if result is not None and problem.kind in _EXPLAINED_BY_ENDING:
        message += f"; its ending is `{result.ending}`"
    if result is not None and problem.offset is not None and result.text:
        line, column = line_and_column(result.text, problem.offset)
        message += f" (line {line}, column {column})"
    return replace(problem, message=f"{message}.")
