"""Parse, repair and validate JSON from language models, and say truthfully how it ended."""

from importlib import import_module
from typing import TYPE_CHECKING

from .ending import Ending
from .grammar.repairs import RepairKind
from .guard import Guard
from .parser import Parser
from .providers.history import Usage
from .result import (
    AnswerWarning,
    BlockedError,
    GuardError,
    MalformedError,
    Problem,
    ProblemKind,
    Repair,
    Result,
    RunawayError,
    SchemaError,
    Status,
    ToolCall,
    TruncatedError,
    WarningKind,
)
from .shortcuts import astream, loads, parse, stream

if TYPE_CHECKING:
    from .requests.check import check_request
    from .requests.definitions import response_format, tool_definition
    from .requests.drafting import draft_tool
    from .requests.problem import RequestProblem, RequestProblemKind
    from .retry.policy import Attempt
    from .schema.injected import Injected
    from .streaming.streams import AsyncStream, Stream
    from .views.event import Event

__version__ = "0.3.0"

__all__ = [
    "AnswerWarning",
    "AsyncStream",
    "Attempt",
    "BlockedError",
    "Ending",
    "Event",
    "Guard",
    "GuardError",
    "Injected",
    "MalformedError",
    "Parser",
    "Problem",
    "ProblemKind",
    "Repair",
    "RepairKind",
    "RequestProblem",
    "RequestProblemKind",
    "Result",
    "RunawayError",
    "SchemaError",
    "Status",
    "Stream",
    "ToolCall",
    "TruncatedError",
    "Usage",
    "WarningKind",
    "astream",
    "check_request",
    "draft_tool",
    "loads",
    "parse",
    "response_format",
    "stream",
    "tool_definition",
]

# A program that only repairs text needs none of these, so each is loaded when it is first used.
_LOADED_ON_USE = {
    "check_request": ".requests.check",
    "response_format": ".requests.definitions",
    "tool_definition": ".requests.definitions",
    "draft_tool": ".requests.drafting",
    "RequestProblem": ".requests.problem",
    "RequestProblemKind": ".requests.problem",
    "Attempt": ".retry.policy",
    "Injected": ".schema.injected",
    "AsyncStream": ".streaming.streams",
    "Stream": ".streaming.streams",
    "Event": ".views.event",
}

# Type checkers would take any misspelt name for valid if they saw `__getattr__`.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_LOADED_ON_USE[name], __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
