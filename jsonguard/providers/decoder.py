"""Turns one response's chunks into deltas, whichever provider sent them."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from ..excerpts import describe_shape, printable
from .base import Provider, as_text, get, provider_error, text_at
from .bedrock import body_in, is_envelope
from .deltas import Call, Delta, Finish, PastLimit, ProviderError, Withdrawal
from .endings import end_of, is_provider_error, reason_of_exception
from .fragments import Snapshots
from .history import PLAIN_RECORD, Record
from .registry import ErrorBody, is_error_body, provider_of, response_around
from .wire import KEEP_ALIVES, BrokenWireError, Wire, WireFormat

_APIS = "OpenAI, Anthropic, Gemini, Bedrock, Cohere, Ollama or LangChain"
# Ollama gives a response no id, but its time serves as well.
_RESPONSE_IDS = ("id", "responseId", "response_id", "created_at")


class Decoder:
    """All that a turn knows of providers. A stored response is a stream of one chunk."""

    def __init__(
        self, choice: int, max_chars: int, wire: WireFormat | None, tools: Container[str] = ()
    ) -> None:
        self.only_text: Callable[[Any], object] | None = None
        """A shortcut past `feed`: it gives a string for a chunk that holds nothing but text."""
        self.is_broken = False
        """Whether a chunk could not be read, so that the source should be closed."""
        self._choice = choice
        self._max_chars = max_chars
        self._tools = tools
        self._response_id = ""
        self._wire = None if wire is None else Wire(wire, max_chars)
        self._provider: Provider | None = None
        self._snapshots: dict[object, Snapshots] = {}
        self._ended_normally = False
        self._has_envelopes = False
        self._is_one_message = False
        self._unknown_shape = ""  # of the first raw event that no provider recognised

    def feed(self, chunk: Any) -> Iterator[Delta]:
        """The deltas in one chunk. Raises `TypeError` if it is no provider's."""
        if self._wire is not None:
            return self._read_events(self._wire.feed(chunk))
        if (self._provider is None or self._has_envelopes) and is_envelope(chunk):
            self._has_envelopes = True
            return self._read_events(_events_in(chunk))
        if self._is_one_message:
            raise TypeError("a message is a whole reply; to stream one, pass the provider's chunks")
        if self._provider is None and not self._recognises(chunk):
            response = response_around(chunk)
            if response is None or not self._recognises(response):
                raise TypeError(
                    f"cannot read {describe_shape(chunk)}: expected str, bytes, or a chunk or "
                    f"response of {_APIS}"
                )
            chunk, self._is_one_message = response, True
        return self._read(chunk)

    def finish(self) -> Iterator[Delta]:
        """The deltas that were held back in case more would come."""
        if self._wire is not None:
            yield from self._read_events(self._wire.finish())
        if self._provider is not None:
            yield from map(self._noted, self._provider.finish())
            for key, snapshots in self._snapshots.items():
                if rest := snapshots.rest(is_whole=self._ended_normally):
                    yield Call(key, arguments=rest)
        elif self._unknown_shape:
            message = f"its shape is unknown, and not that of {_APIS}: {self._unknown_shape}"
            yield ProviderError(message, declared_bad=True, is_unreadable=True)

    def has_provider(self) -> bool:
        """Whether a chunk has been recognised as part of a model's turn."""
        return self._provider is not None and not isinstance(self._provider, ErrorBody)

    def has_last_event(self) -> bool:
        """Whether a raw body has had the event after which SDKs stop reading."""
        return self._wire is not None and self._wire.has_last_event

    def fail(self, exception: BaseException) -> Iterator[Delta]:
        """What the provider said, if an SDK raised this exception in place of passing it on."""
        if reason := reason_of_exception(exception):
            yield Finish(reason)
        elif is_provider_error(exception):
            error = provider_error(get(exception, "body"))
            yield error._replace(message=printable(str(exception), 400))

    def record(self) -> Record:
        """The usage, the model and the blocks so far."""
        provider = self._provider
        if provider is None:
            return PLAIN_RECORD
        return Record(
            provider.WRITER,
            provider.kept_blocks(),
            provider.usage(),
            provider.model or None,
            response_id=self._response_id,
            has_other_output=provider.has_other_output,
        )

    def _read_events(self, events: Iterable[Any]) -> Iterator[Delta]:
        """A server made these, so one of an unknown shape is no mistake of the caller's."""
        try:
            for event in events:
                if self._provider is not None or self._recognises(event):
                    yield from self._read(event)
                elif not self._unknown_shape:
                    self._unknown_shape = (
                        repr(event[:60]) if isinstance(event, str) else describe_shape(event)
                    )
        except BrokenWireError as error:
            self.is_broken = True
            yield PastLimit(str(error)) if error.is_limit else ProviderError(str(error), True, True)

    def _recognises(self, chunk: Any) -> bool:
        provider_type = provider_of(chunk)
        if provider_type is None and get(chunk, "type") in KEEP_ALIVES:
            return True
        if provider_type is None and is_error_body(chunk):
            provider_type = ErrorBody
        if provider_type is None:
            return False
        self._provider = provider_type(self._choice, self._max_chars, self._tools)
        holder = get(chunk, "chunk", "data") or chunk
        holders = (holder, get(holder, "response", "interaction", "message"))
        self._response_id = "".join(text_at(one, *_RESPONSE_IDS) for one in holders)
        if self._wire is None and not isinstance(chunk, dict):
            self.only_text = self._provider.only_text
        return True

    def _read(self, chunk: Any) -> Iterator[Delta]:
        if self._provider is None:
            return
        is_understood = False
        try:
            for delta in self._provider.read(chunk):
                if delta != "":
                    is_understood = True
                    yield delta if type(delta) is str else self._noted(delta)
        except RecursionError:
            self.is_broken = True
            yield PastLimit("a tool call or another part of the response nests too deeply")
        if not is_understood and _is_error_event(chunk):
            yield provider_error(chunk)

    def _noted(self, delta: Delta) -> Delta:
        if isinstance(delta, Call):
            new_text = self._new_arguments(delta)
            return delta if new_text is delta.arguments else delta._replace(arguments=new_text)
        if isinstance(delta, Finish):
            self._ended_normally = not end_of(delta.reason).is_cut
        elif isinstance(delta, Withdrawal):
            for key in delta.calls:
                self._snapshots.pop(key, None)
        return delta

    def _new_arguments(self, call: Call) -> str:
        if call.arguments is None or call.arguments == "":
            return ""
        if call.key not in self._snapshots:
            self._snapshots[call.key] = Snapshots()
        return self._snapshots[call.key].new_text(as_text(call.arguments))


def _events_in(envelope: dict[str, Any]) -> Iterator[Any]:
    try:
        yield body_in(envelope)
    except (ValueError, RecursionError):
        raise BrokenWireError("a body from Bedrock is not JSON") from None


def _is_error_event(chunk: Any) -> bool:
    """Whether a chunk that meant nothing to the stream's provider is a gateway's error."""
    if not isinstance(chunk, dict) or isinstance(chunk.get("message"), dict):
        return False  # Anthropic's first event has a `message` too
    return chunk.get("type") not in KEEP_ALIVES and is_error_body(chunk)
