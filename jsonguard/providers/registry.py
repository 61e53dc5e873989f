"""The list of providers, and what their end reasons and exceptions mean."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import Any

from ..ending import Ending
from ..excerpts import printable
from .anthropic import Anthropic
from .base import Provider, get, provider_error
from .bedrock import Bedrock
from .bedrock_invoke import BedrockInvoke
from .chat import Chat
from .cohere import Cohere
from .deltas import Delta, End, Finish, ProviderError
from .error_bodies import ErrorBody as ErrorBody
from .gemini import Gemini
from .gemini_interactions import GeminiInteractions
from .history import Record
from .langchain import LangChain
from .ollama import Ollama
from .responses import Responses

PROVIDERS: tuple[type[Provider], ...] = (
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
    LangChain,
    Cohere,
    GeminiInteractions,
    BedrockInvoke,
    ErrorBody,
)

_BAD_OUTPUT = {word.lower() for provider in PROVIDERS for word in provider.BAD_OUTPUT.split()}
_CUT_SHORT = {word.lower() for provider in PROVIDERS for word in provider.CUT_SHORT.split()}
_NOT_OVER = {word.lower() for provider in PROVIDERS for word in provider.NOT_OVER.split()}
_ENDINGS = {
    **dict.fromkeys(_CUT_SHORT | _NOT_OVER, Ending.UNKNOWN),
    **{ending.value: ending for ending in Ending},
    **dict.fromkeys(_BAD_OUTPUT, Ending.PROVIDER_ERROR),
    **{
        word.lower(): ending
        for provider in PROVIDERS
        for ending, words in provider.REASONS.items()
        for word in words.split()
    },
}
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


PLAIN_RECORD = Record(Chat.WRITER)  # of a turn that came as plain text


def provider_of(chunk: Any) -> type[Provider] | None:
    """The API whose chunk or response this is, if any."""
    return next((provider for provider in PROVIDERS if provider.recognises(chunk)), None)


def end_of(finish_reason: object) -> End:
    """What any provider's end reason means. A word that we do not know is never `stop`."""
    if isinstance(finish_reason, Enum):
        finish_reason = finish_reason.value
    if finish_reason is None or finish_reason == "":
        return _NO_REASON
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
    )


_NO_REASON = End()


def deltas_of_exception(exception: BaseException) -> Iterator[Delta]:
    """What the provider said, if an SDK raised this exception in place of passing it on."""
    if reason := reason_of_exception(exception):
        yield Finish(reason)
    elif _is_provider_error(exception):
        is_bad = provider_error(get(exception, "body")).declared_bad
        yield ProviderError(printable(str(exception), 400), is_bad)


def reason_of_exception(exception: BaseException) -> str | None:
    """The end reason that an SDK raised this exception in place of."""
    names = (kind.__name__ for kind in type(exception).__mro__)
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


def _is_provider_error(exception: BaseException) -> bool:
    """Whether the provider reported this, as against the connection breaking."""
    names = _names_of(exception)
    return not _TRANSPORT_ERROR.search(names) and bool(_API_ERROR.search(names))
