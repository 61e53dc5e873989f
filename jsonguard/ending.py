"""How an output ended."""

from enum import StrEnum


class Ending(StrEnum):
    """How a turn ended. docs/verdicts.md explains each."""

    STOP = "stop"
    TOKEN_LIMIT = "token_limit"
    CONTENT_FILTER = "content_filter"
    REFUSAL = "refusal"
    WHITESPACE = "whitespace"
    REPETITION = "repetition"
    DISCONNECTED = "disconnected"
    STALLED = "stalled"
    PROVIDER_ERROR = "provider_error"
    ABORTED = "aborted"
    UNKNOWN = "unknown"


BLOCKED = frozenset({Ending.CONTENT_FILTER, Ending.REFUSAL})
RUNAWAYS = frozenset({Ending.WHITESPACE, Ending.REPETITION})
