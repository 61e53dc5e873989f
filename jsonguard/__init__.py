"""Parse, repair and validate JSON from language models, and say truthfully how it ended."""

from .ending import Ending
from .errors import (
    BlockedError,
    GuardError,
    MalformedError,
    RunawayError,
    SchemaError,
    TruncatedError,
)
from .guard import Guard
from .parser import Parser
from .requests.check import check_request
from .requests.retry import Attempt
from .requests.tools import tool_definition
from .result import Problem, Repair, Result, Status, ToolCall
from .schema.injected import Injected
from .shortcuts import astream, loads, parse, stream
from .streaming.streams import AsyncStream, Stream
from .streaming.views import Event

__version__ = "0.1.0"

__all__ = [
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
    "Repair",
    "Result",
    "RunawayError",
    "SchemaError",
    "Status",
    "Stream",
    "ToolCall",
    "TruncatedError",
    "astream",
    "check_request",
    "loads",
    "parse",
    "stream",
    "tool_definition",
]
