"""Turns one response's chunks into deltas, whichever provider sent them."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, final

from ..excerpts import describe_shape, printable
from .base import Provider, as_text, get, provider_error, text_at
from .bedrock import body_in, is_envelope
from .blocks import OpenBlock
from .deltas import DONE_WITHOUT_REASON, Call, Delta, Finish, PastLimit, ProviderError, Withdrawal
from .endings import end_of, is_provider_error, reason_of_exception
from .event_patterns import LONGEST_EVENT, EventPattern, pattern_of
from .fragments import Snapshots
from .history import PLAIN_RECORD, Record
from .registry import ErrorBody, is_error_body, provider_of, response_around
from .wire import KEEP_ALIVES, BrokenWireError, Wire, WireFormat

_APIS = "OpenAI, Anthropic, Gemini, Bedrock, Cohere, Ollama or LangChain"
# Ollama gives a response no id, but its time serves as well.
_RESPONSE_IDS = ("id", "responseId", "response_id", "created_at")
_UP_TO_BLANK_LINE = re.compile(rb".*?\n\r?\n|.+", re.DOTALL)


@final
class Decoder:
    """All that a turn knows of providers. A stored response is a stream of one chunk."""

    def __init__(
        self, choice: int, max_chars: int, wire: WireFormat | None, tools: Container[str] = ()
    ) -> None:
        self.only_text: Callable[[Any], object] | None = None
        """A shortcut past `feed`: it gives a string for a chunk that holds nothing but text."""
        self.is_broken = False
        """Whether a chunk could not be read, so that the source should be closed."""
        self.last_piece: Delta | None = None
        """All that the latest raw event held, if it was read by its likeness to the one before."""
        self._choice = choice
        self._max_chars = max_chars
        self._tools = tools
        self._response_id = ""
        self._wire = None if wire is None else Wire(wire, max_chars)
        self._has_patterns = wire == "sse" and max_chars >= LONGEST_EVENT
        self._pattern: EventPattern | None = None
        self._read_piece: Callable[[str], Delta] | None = None
        self._misses = 0  # how many events in a row have been read in full
        self._provider: Provider | None = None
        self._snapshots: dict[object, Snapshots] = {}
        self._has_reason = False
        self._ended_normally = False
        self._has_envelopes = False
        self._is_one_message = False
        self._unknown_shape = ""  # of the first raw event that no provider recognised

    def feed(self, chunk: Any) -> Iterable[Delta]:
        """The deltas in one chunk. Raises `TypeError` if it is no provider's."""
        if self._wire is not None:
            if self._has_patterns and type(chunk) is bytes:
                piece = self._like_the_last(chunk)
                return self._read_body(self._wire, chunk) if piece is None else (piece,)
            self._pattern = self.last_piece = None
            return self._read_events(self._wire.feed(chunk))
        if (self._provider is None or self._has_envelopes) and is_envelope(chunk):
            self._has_envelopes = True
            return self._read_events(_events_in(chunk))
        if self._is_one_message:
            raise TypeError("a message is a whole reply; to stream one, pass the provider's chunks")
        if self._provider is None and not self._recognises(chunk):
            response = response_around(chunk)
            if response is None or not self._recognises(response):
                hint = "; for several, use stream()" if isinstance(chunk, Iterator | list) else ""
                raise TypeError(
                    f"cannot read {describe_shape(chunk)}: expected str, bytes, or a chunk or "
                    f"response of {_APIS}{hint}"
                )
            chunk, self._is_one_message = response, True
        return self._read(chunk)

    def finish(self) -> Iterator[Delta]:
        """The deltas that were held back in case more would come."""
        if self._wire is not None:
            yield from self._read_events(self._wire.finish())
        if self._provider is not None:
            if self.has_last_event() and not self._has_reason:
                yield self._tracked(DONE_WITHOUT_REASON)
            yield from map(self._tracked, self._provider.finish())
            for key, snapshots in self._snapshots.items():
                if rest := snapshots.rest(is_whole=self._ended_normally):
                    yield Call(key, arguments=rest)
        elif self._unknown_shape:
            message = f"its shape is unknown, and not that of {_APIS}: {self._unknown_shape}"
            yield ProviderError(message, declared_bad=True, is_unreadable=True)

    def with_piece(self, event: bytes, string: bytes) -> bytes:
        """The event that set `last_piece`, with this JSON string in place of its own."""
        assert self._pattern is not None
        return self._pattern.with_piece(event, string)

    def has_last_event(self) -> bool:
        """Whether a raw body has had the event after which SDKs stop reading."""
        return self._wire is not None and self._wire.has_last_event

    def has_unfinished_call(self) -> bool:
        """Whether a call that gave no `Call`, since its tool is not offered, lacks its end."""
        return self._provider is not None and self._provider.has_unfinished_call()

    def fail(self, exception: BaseException) -> Iterator[Delta]:
        """What the provider said, if an SDK raised this exception in place of passing it on."""
        if reason := reason_of_exception(exception):
            yield Finish(reason)
        elif is_provider_error(exception):
            error = provider_error(get(exception, "body"))
            yield error._replace(message=printable(str(exception), 400))

    def record(self, recounted: Mapping[object, int]) -> Record:
        """The usage, the model and the blocks so far.

        `recounted` has the key of each call that the turn has dropped, or split into several.
        """
        for key, count in recounted.items():
            if isinstance(key, OpenBlock):
                key.calls = count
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

    def _like_the_last(self, event: Any) -> Delta | None:
        """The one delta of an event that fits the pattern of the one before. Runs on each token."""
        pattern = self._pattern
        text = pattern.piece_of(event) if pattern is not None and type(event) is bytes else None
        if text is None:
            return None
        piece = text if self._read_piece is None else self._read_piece(text)
        if not isinstance(piece, str):
            piece = self._tracked(piece)
        self._misses, self.last_piece = 0, piece
        return piece

    def _read_body(self, wire: Wire, chunk: bytes) -> Iterator[Delta]:
        """Read a piece of a raw body, one event at a time."""
        for part in _UP_TO_BLANK_LINE.findall(chunk):
            if (piece := self._like_the_last(part)) is not None:
                yield piece
                continue
            is_whole = wire.is_between_events()
            events: list[Any] = []
            self._pattern = self.last_piece = None
            yield from self._read_events(_copied_to(events, wire.feed(part)))
            if self.is_broken:
                return
            self._misses += 1
            # Where no two events are alike, as with logprobs, patterns are tried ever more rarely.
            is_due = self._misses < 8 or self._misses.bit_count() == 1
            if is_due and is_whole and len(events) == 1 and wire.is_between_events():
                self._learn_pattern(events[0], part)

    def _learn_pattern(self, event: Any, raw: bytes) -> None:
        if self._provider is None or not isinstance(event, dict) or len(raw) > LONGEST_EVENT:
            return
        shortcut = self._provider.shortcut_after(event)
        if shortcut is not None:
            self._pattern, self._read_piece = pattern_of(raw, shortcut.key), shortcut.read
            self.only_text = self._like_the_last if shortcut.is_text else None

    def _read_events(self, events: Iterable[Any]) -> Iterator[Delta]:
        """A server made these, so one of an unknown shape is no mistake of the caller's."""
        try:
            for event in events:
                if self._provider is not None or self._recognises(event):
                    yield from self._read(event)
                elif not self._unknown_shape:
                    self._unknown_shape = repr(event)[:120]
        except BrokenWireError as error:
            self.is_broken = True
            message, is_limit = str(error), error.is_limit
        else:
            return
        yield PastLimit(message) if is_limit else ProviderError(message, True, True)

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
        is_understood = is_too_deep = False
        try:
            for delta in self._provider.read(chunk):
                if delta != "":
                    is_understood = True
                    yield delta if type(delta) is str else self._tracked(delta)
        except RecursionError:
            self.is_broken = is_too_deep = True
        if is_too_deep:
            yield PastLimit("a tool call or another part of the response nests too deeply")
        if not is_understood and _is_error_event(chunk):
            yield provider_error(chunk)

    def _tracked(self, delta: Delta) -> Delta:
        """Keep track of a delta. Of a call's arguments, only the new text is passed on."""
        if isinstance(delta, Call):
            new_text = self._new_arguments(delta)
            return delta if new_text is delta.arguments else delta._replace(arguments=new_text)
        if isinstance(delta, Finish):
            self._has_reason = True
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


def _copied_to(copies: list[Any], events: Iterable[Any]) -> Iterator[Any]:
    for event in events:
        copies.append(event)
        yield event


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
