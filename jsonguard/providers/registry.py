"""The list of providers, and what their end reasons and exceptions mean."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

from ..display import printable
from ..ending import End, Ending
from .anthropic import Anthropic
from .base import Provider, get, provider_error
from .bedrock import Bedrock
from .chat import Chat
from .deltas import Delta, Finish, ProviderError
from .gemini import Gemini
from .langchain import LangChain
from .ollama import Ollama
from .responses import Responses


class ErrorBody(Provider):
    """An error sent in place of an answer, by any API."""

    @staticmethod
    def recognises(chunk: Any) -> bool:
        if get(chunk, "type") == "error":
            return True
        return isinstance(chunk, dict) and chunk.keys() == {"error"} and bool(chunk["error"])

    def read(self, chunk: Any) -> Iterator[Delta]:
        yield provider_error(chunk)


PROVIDERS: tuple[type[Provider], ...] = (
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
    LangChain,
    ErrorBody,
)

_BAD_OUTPUT = {word.lower() for provider in PROVIDERS for word in provider.BAD_OUTPUT.split()}
_ENDINGS = {
    **{ending.value: ending for ending in Ending},
    **dict.fromkeys(_BAD_OUTPUT, Ending.PROVIDER_ERROR),
    **{
        word.lower(): ending
        for provider in PROVIDERS
        for ending, words in provider.REASONS.items()
        for word in words.split()
    },
}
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
_API_ERROR = re.compile(r"API(?:Status)?Error|ResponseError|EventStreamError")


def provider_of(chunk: Any) -> type[Provider] | None:
    return next((provider for provider in PROVIDERS if provider.recognises(chunk)), None)


def end_of(finish_reason: object) -> End:
    """What any provider's end reason means. A word that we do not know is never `stop`."""
    if isinstance(finish_reason, Enum):
        finish_reason = finish_reason.value
    if finish_reason is None or finish_reason == "":
        return _NO_REASON
    if not isinstance(finish_reason, str):
        raise TypeError(f"finish_reason must be a string, not {type(finish_reason).__name__}")
    word = finish_reason.strip().lower().removeprefix("finishreason.")
    if word not in _ENDINGS and (repeated := _REPEATED.fullmatch(word[:4000])):
        word = repeated[1]
    return End(_ENDINGS.get(word, Ending.UNKNOWN), finish_reason, declared_bad=word in _BAD_OUTPUT)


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


def _is_provider_error(exception: BaseException) -> bool:
    """Whether the provider reported this, as against the connection breaking."""
    names = " ".join(kind.__name__ for kind in type(exception).__mro__)
    return not _TRANSPORT_ERROR.search(names) and bool(_API_ERROR.search(names))
