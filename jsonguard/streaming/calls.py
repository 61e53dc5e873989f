"""Tool calls: each one's arguments are a document of their own."""

from dataclasses import replace
from typing import Any

from ..config import Config
from ..display import printable
from ..ending import End, Ending
from ..grammar.draft import Fault
from ..providers.deltas import Call
from ..result import Problem, ProblemKind, Result, Status, ToolCall
from ..verdict import problems
from ..verdict.judge import conclude, ending_fields
from ..verdict.reading import Reading
from ..verdict.stored import judge_stored

# How many repairs and errors the whole response lists; each call's own result has the rest.
_MAX_ENTRIES = 20


class PendingCall:
    def __init__(self, config: Config, *, live: bool, announce: bool) -> None:
        self.id: str | None = None
        self.name = ""
        self.reading: Reading | None = None  # starts with the arguments, once the name is known
        self._config = config
        self._live = live
        self._announce = announce
        self._is_blank = True
        self._settled: ToolCall | None = None

    def add(self, part: Call) -> None:
        self.id = self.id or part.id or None
        self.name = self.name or part.name or ""
        self._feed(part.arguments)

    def size(self) -> int:
        return 0 if self.reading is None else self.reading.reader.transcript.length

    def is_closed(self) -> bool:
        reading = self.reading
        return reading is not None and reading.has_closed_value() and not reading.reader.stopped

    def may_be_placeholder(self) -> bool:
        """Some servers send `{}` before the real arguments."""
        return self.reading is not None and not self.reading.reader.value()

    def settle(self) -> ToolCall:
        """The verdict on a closed call that a later one has followed, so that no cut is its own."""
        reading = self.started()
        if self._settled is None or len(self._settled.result.text) != self.size():
            text = reading.reader.transcript.text()
            self._settled = self._named(judge_stored(text, End(Ending.STOP), reading.config))
        return self._settled

    def close(self, end: End, *, is_last: bool) -> ToolCall:
        # Nothing at all is a call with no arguments, unless a cut may have come before them.
        if self._is_blank and end.is_clean:
            self._feed("{}")
        if self.is_closed() and not is_last and not problems.of_ending(end):
            call = self.settle()
            return replace(call, result=replace(call.result, **ending_fields(end)))
        result = self.started().close(end)
        if is_last and end.ending is Ending.TOKEN_LIMIT and result.cut_path is None:
            # Servers and SDKs close the arguments of a cut call, so looking closed proves nothing.
            cut = problems.cut_off(end, result.text, (), "in the last tool call")
            result = replace(_rejected(result, cut), cut_path=())
        return self._named(result)

    def _named(self, result: Result[Any]) -> ToolCall:
        tools = self._config.tools
        if tools is not None and self.name not in tools:
            known = printable(", ".join(tools))
            message = (
                f"There is no tool called `{printable(self.name, 80)}`; the tools are: {known}."
            )
            result = _rejected(result, [Problem(ProblemKind.UNKNOWN_TOOL, message)])
        elif tools is not None and result.ok and not isinstance(result.data, dict):
            message = "The arguments of a tool call must be an object."
            result = _rejected(result, [Problem(ProblemKind.SCHEMA, message)])
        return ToolCall(self.id, self.name, result)

    def _feed(self, text: str) -> None:
        if text:
            self._is_blank = self._is_blank and text.isspace()
            self.started().feed(text)

    def started(self) -> Reading:
        if self.reading is None:
            self.reading = Reading(
                self._config.for_arguments(self.name), self._live, self._announce
            )
        return self.reading


def judge_calls(
    calls: tuple[ToolCall, ...], text: str, end: End, config: Config, fault: Fault | None
) -> Result[Any]:
    """With `tools`, the answer is all the calls. Without, it is the only one."""
    overruling = problems.of_ending(end) or ([problems.of_fault(fault, text)] if fault else [])
    if config.tools is None and len(calls) == 1 and fault is None:
        return replace(calls[0].result, tool_calls=calls)
    errors = [
        replace(
            error, message=f"{printable(call.name, 80)}: {error.message}", path=(n, *error.path)
        )
        for n, call in enumerate(calls)
        for error in call.result.errors
    ]
    if config.tools is None:
        message = f"The response holds {len(calls)} tool calls, and no single answer."
        errors.append(Problem(ProblemKind.MULTIPLE_VALUES, message))
    elif not calls and end.is_cut:
        errors = problems.cut_off(end, text, None, "before any tool call")
    errors = overruling or errors
    cuts = ((n, *c.result.cut_path) for n, c in enumerate(calls) if c.result.cut_path is not None)
    repairs = [replace(r, path=(n, *r.path)) for n, c in enumerate(calls) for r in c.result.repairs]
    status = Status.REJECTED if errors else Status.REPAIRED if repairs else Status.VALID
    return conclude(
        end,
        text,
        status,
        value=None if errors else list(calls),
        data=[call.result.data for call in calls],
        repairs=tuple(repairs[:_MAX_ENTRIES]),
        errors=tuple(errors[:_MAX_ENTRIES]),
        cut_path=next(cuts, None),
        tool_calls=calls,
    )


def _rejected(result: Result[Any], reasons: list[Problem]) -> Result[Any]:
    return replace(result, status=Status.REJECTED, value=None, errors=(*reasons, *result.errors))
