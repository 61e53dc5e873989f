"""A result as plain JSON data, for storing. docs/reports.md describes the format."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .grammar.values import copied, same

if TYPE_CHECKING:
    from .providers.history import Usage
    from .result import Problem, Repair, Result

# Reports are stored, so a change that an older reader cannot follow needs a new number.
FORMAT_VERSION = 1


def report_of(result: Result[Any]) -> dict[str, Any]:
    is_rejected = result.status == "rejected"
    value = copied(plain_value(result), finite=True)
    report: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "status": result.status.value,
        "ok": result.ok,
        "ending": result.ending.value,
        "finish_reason": result.finish_reason,
        "value": value,
        "repairs": [_repair_report(repair) for repair in result.repairs],
        "errors": [_problem_report(problem) for problem in result.errors],
        "cut_path": None if result.cut_path is None else list(result.cut_path),
        "refusal": result.refusal,
        "exception": None if result.exception is None else _describe(result.exception),
        "tool_calls": [
            {"id": call.id, "name": call.name, "result": call.result.to_dict()}
            for call in result.tool_calls
        ],
    }
    repeats_value = not is_rejected and same(result.data, value)
    if not repeats_value:
        report["data"] = copied(result.data, finite=True)
    if not (repeats_value and result.status == "valid") or _has_text_beside_calls(result):
        report["text"] = result.text
    if result.warnings:
        report["warnings"] = [
            {"kind": warning.kind.value, "path": list(warning.path), "message": warning.message}
            for warning in result.warnings
        ]
    if result.model is not None:
        report["model"] = result.model
    if result.usage is not None:
        report["usage"] = _usage_report(result.usage)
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
    return bool(result.text) and _is_call_list(result) and result.value is not result.data


def _is_call_list(result: Result[Any]) -> bool:
    return isinstance(result.value, list) and result.value == list(result.tool_calls)


def _usage_report(usage: Usage) -> dict[str, int | None]:
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}


def _repair_report(repair: Repair) -> dict[str, Any]:
    return {
        "kind": repair.kind.value,
        "offset": repair.offset,
        "path": list(repair.path),
        "guess": repair.guess,
        "count": repair.count,
    }


def _problem_report(problem: Problem) -> dict[str, Any]:
    report = {
        "kind": problem.kind.value,
        "message": problem.message,
        "path": list(problem.path),
        "offset": problem.offset,
    }
    return report if problem.keyword is None else {**report, "keyword": problem.keyword}


def _describe(exception: BaseException) -> str:
    return f"{type(exception).__name__}: {str(exception)[:500]}"
