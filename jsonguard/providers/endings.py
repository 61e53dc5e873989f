"""What the APIs' end reasons and their SDKs' exceptions mean.

Gateways, frameworks and logs pass on any API's word as it is, so there is one table for them all.
"""

import re
from enum import Enum
from functools import lru_cache

from ..ending import Ending
from .deltas import UNKNOWN_END, End

# Each of these holds end reasons in lower case, parted by spaces. An ending's own name counts too.
_REASONS = {
    Ending.STOP: (
        "tool_calls function_call eos eos_token "  # Chat
        "completed requires_action "  # Responses, Gemini's Interactions
        "end_turn stop_sequence tool_use "  # Anthropic, Bedrock
        "complete tool_call "  # Cohere, LangChain
        "endturn stopsequence tooluse "  # MCP
        "finish finished stop_criteria_met"  # Titan
    ),
    Ending.TOKEN_LIMIT: (
        "length model_length max_output_tokens "  # Chat, Ollama, Responses
        "max_tokens model_context_window_exceeded "  # Anthropic, Bedrock
        "continuation budget_exceeded requires_continuation "  # Gemini
        "error_limit context_exceeded maxtokens"  # Cohere, LangChain, MCP
    ),
    Ending.CONTENT_FILTER: (
        "sensitive error_toxic guardrail_intervened content_filtered "  # Chat, Cohere, Bedrock
        "safety recitation language blocklist prohibited_content spii image_safety "  # Gemini
        "image_prohibited_content image_recitation escalation model_armor"
    ),
    Ending.ABORTED: "abort cancelled user_cancel",
    Ending.PROVIDER_ERROR: (
        "error insufficient_system_resource network_error failed server_timeout timeout"
    ),
}
# The output must not be used.
_BAD_OUTPUT = (
    "schema_enforcement_failed malformed_model_output malformed_tool_use "  # Anthropic, Bedrock
    "malformed_function_call malformed_response unexpected_tool_call "  # Gemini
    "too_many_tool_calls missing_thought_signature pup_limited_disabled"
).split()
# The output is unfinished, for a cause that no ending names.
_CUT_SHORT = (
    "incomplete max_messages reasoning_deadline_exceeded steered "  # Responses
    "other image_other no_image load unload"  # Gemini, Ollama
).split()
# The turn is paused, or is still running.
_NOT_OVER = "pause_turn compaction queued in_progress idle".split()
# The model stopped in order to call a tool.
_FOR_CALLS = "tool_calls tool_call function_call tool_use tooluse".split()

_ENDINGS = {
    **dict.fromkeys(_CUT_SHORT + _NOT_OVER, Ending.UNKNOWN),
    **{ending.value: ending for ending in Ending},
    **dict.fromkeys(_BAD_OUTPUT, Ending.PROVIDER_ERROR),
    **{word: ending for ending, words in _REASONS.items() for word in words.split()},
}
# Google's older clients ask for enums as numbers.
NUMBERED_REASONS = {1: "STOP", 2: "MAX_TOKENS", 3: "SAFETY", 4: "RECITATION", 5: "OTHER"}
# These mean a normal end only in capitals, as their APIs spell them.
_EVERYDAY_WORDS = ("complete", "finish", "finished")
# Adding up LangChain chunks joins their reasons: `lengthlength`.
_REPEATED = re.compile(r"(.{1,40}?)\1*")

# Exceptions are known by name, since no SDK is imported.
_EXCEPTION_ENDINGS = {
    "LengthFinishReasonError": "length",
    "ContentFilterFinishReasonError": "content_filter",
}
_TRANSPORT_ERROR = re.compile(
    r"Connection|Timeout|Protocol|Payload|Transport|Incomplete|UnknownApi"
)
_API_ERROR = re.compile(r"API(?:Status)?Error|ApiError|ResponseError|EventStreamError")


def end_of(finish_reason: object) -> End:
    """What any provider's end reason means. A word that we do not know is never `stop`."""
    if isinstance(finish_reason, Enum):
        finish_reason = finish_reason.value
    if finish_reason is None or finish_reason == "":
        return UNKNOWN_END
    if not isinstance(finish_reason, str):
        raise TypeError(f"finish_reason must be a string, not {type(finish_reason).__name__}")
    return _end_of_word(finish_reason)


@lru_cache(maxsize=64)
def _end_of_word(finish_reason: str) -> End:
    word = finish_reason.strip().lower().removeprefix("finishreason.")
    if word in _EVERYDAY_WORDS and not finish_reason.isupper():
        return End(Ending.UNKNOWN, finish_reason)
    if word not in _ENDINGS and (repeated := _REPEATED.fullmatch(word[:4000])):
        word = repeated[1]
    return End(
        _ENDINGS.get(word, Ending.UNKNOWN),
        finish_reason,
        declared_bad=word in _BAD_OUTPUT,
        is_cut_short=word in _CUT_SHORT,
        is_not_over=word in _NOT_OVER,
        announces_calls=word in _FOR_CALLS,
    )


def truer_reason(gateway_reason: str, native_reason: str) -> str:
    """A gateway may report a normal end although the provider behind it reported a bad one."""
    is_bad = end_of(native_reason).ending not in (Ending.STOP, Ending.UNKNOWN)
    is_hidden = is_bad and end_of(gateway_reason).ending is Ending.STOP
    return native_reason if is_hidden else gateway_reason


def reason_of_exception(exception: BaseException) -> str | None:
    """The end reason that an SDK raised this exception in place of."""
    names = _names_of(exception).split()
    return next((_EXCEPTION_ENDINGS[name] for name in names if name in _EXCEPTION_ENDINGS), None)


def cause_of(exception: BaseException) -> str:
    """What an exception from the source says happened, as the start of a sentence."""
    name, names = type(exception).__name__, _names_of(exception)
    if "Timeout" in names:
        return f"The read timed out ({name})"
    if _TRANSPORT_ERROR.search(names):
        return f"The connection dropped ({name})"
    return f"The source raised {name}"


def _names_of(exception: BaseException) -> str:
    return " ".join(kind.__name__ for kind in type(exception).__mro__)


def is_provider_error(exception: BaseException) -> bool:
    """Whether the provider reported this, as against the connection breaking."""
    names = _names_of(exception)
    return not _TRANSPORT_ERROR.search(names) and bool(_API_ERROR.search(names))
