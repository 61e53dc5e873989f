"""A result as plain JSON data, for storing. docs/reports.md describes the format."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .grammar.values import copied, same

if TYPE_CHECKING:
    from .providers.history import Usage
    from .result import Problem, Repair, Result, ToolCall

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
