"""Parse, repair and validate JSON from language models, and say truthfully how it ended."""

from .ending import Ending
from .grammar.repairs import RepairKind
from .guard import Guard
from .parser import Parser
from .providers.history import Usage
from .requests.check import check_request
from .requests.definitions import tool_definition
from .requests.drafting import draft_tool
from .requests.problem import RequestProblem, RequestProblemKind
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
from .retry.policy import Attempt
from .schema.injected import Injected
from .shortcuts import astream, loads, parse, stream
from .streaming.streams import AsyncStream, Stream
from .views.event import Event

__version__ = "0.2.0"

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
    "stream",
    "tool_definition",
]
