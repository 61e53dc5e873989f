"""One response on its way to a client: bytes go in, and the bytes that it should see come out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..ending import Ending
from ..grammar.values import same
from ..providers.anthropic import Anthropic
from ..providers.chat import Chat
from ..providers.deltas import Call
from ..providers.ollama import Ollama
from ..providers.registry import ErrorBody, provider_of
from ..providers.request_bodies import for_next_attempt
from ..providers.responses import Responses
from ..providers.wire import WireFormat
from ..result import GuardError, Result
from ..retry.policy import Retries
from ..turn.turn import Turn
from .anthropic import AnthropicRewriter, offers_resumption
from .base import Rewriter, index_of
from .chat import ChatRewriter
from .choice import Choice, Delivery
from .frames import (
    KEEP_ALIVE,
    FrameReader,
    Json,
    WireFrame,
    bytes_of,
    decoded,
    encoded,
    frame_of,
    objects_at,
)
from .ollama import OllamaRewriter
from .other_apis import PassThrough
from .request import GuardedRequest
from .responses import ResponsesRewriter

_REWRITERS: dict[type, type[Rewriter]] = {
    Chat: ChatRewriter,
    Responses: ResponsesRewriter,
    Anthropic: AnthropicRewriter,
    Ollama: OllamaRewriter,
}
_FRAME_OVERHEAD = 1 << 21  # more than the turn allows an event beyond `max_chars`


def relay_for(request: GuardedRequest, content_type: str) -> "Relay | None":
    """The relay for a successful response, or None if its body is of a type that we cannot read."""
    media_type = content_type.partition(";")[0].strip().lower()
    if wire := request.wire_format(media_type):
        return _StreamRelay(request, wire)
    if media_type != "application/json":
        return None
    return _StoredOrStreamRelay(request) if request.body.get("stream") else _StoredRelay(request)


class Relay(ABC):
    """Give it the decompressed body with `feed` and then `end`, and pass on what those return.

    After each call, look at `error` and `next_request`. If either is set, stop reading this body.
    An error is to be raised. A request is to be sent, and its body given to this relay in turn.
    """

    def __init__(self, request: GuardedRequest, wire: WireFormat | None) -> None:
        self.wire = wire  # None for a stored response
        self.error: Exception | None = None
        self.next_request: bytes | None = None
        self.results: list[Result[Any]] = []
        """The final verdict on each choice. It stays empty if this is no model's reply."""
        self._request = request
        self._is_over = False
        self._rewriter: Rewriter | None = None  # chosen by the first event
        self._is_rewritten = False
        self._retries: Retries[Any] | None = None
        self._choices: dict[int, Choice] = {}
        self._verdicts: dict[int, Result[Any]] = {}  # of the last attempt that was closed
        self._is_reading = False  # whether the attempt under way has had an event
        self._failure: Exception | None = None
        self._has_resumption_token = False

    @abstractmethod
    def feed(self, data: bytes, waited: float = 0.0) -> bytes:
        """Take the next piece of the body, which the server took `waited` seconds to send."""

    @abstractmethod
    def end(self, failure: Exception | None = None) -> bytes:
        """The body is over, or `failure` was raised in place of the rest of it."""

    def abandon(self) -> None:
        """The client has stopped reading."""
        if self._is_over:
            return
        if self._is_reading:
            for choice in self._choices.values():
                choice.turn.abandon()
            self._close_turns()
        self._set_results()

    def _recognises(self, event: Json) -> bool:
        """Begin an attempt, if this is the first event of a model's reply."""
        provider = provider_of(event)
        if provider is None or provider is ErrorBody:
            return False
        if self._rewriter is None:
            request = self._request
            is_completion = "prompt" in request.body and "messages" not in request.body
            rewriter = (
                None if is_completion or request.client_recovers else _REWRITERS.get(provider)
            )
            self._is_rewritten = rewriter is not None
            self._rewriter = (rewriter or PassThrough)(self._choices)
            if rewriter is not None and request.attempts > 1:
                self._retries = Retries(request.config, request.attempts, request.resume)
        self._choices.clear()
        self._is_reading, self._failure = True, None
        return True

    def _choices_in(self, event: Json) -> Iterable[Choice]:
        """The choices that an event concerns. Usage and the like concern them all."""
        parts = objects_at(event, "choices") or objects_at(event, "candidates")
        if not parts and self._choices:
            return self._choices.values()
        indexes = dict.fromkeys(map(index_of, parts or [{}]))
        return [self._choices.get(index) or self._new_choice(index) for index in indexes]

    def _new_choice(self, index: int) -> Choice:
        config = self._request.config
        config = config if config.choice == index else replace(config, choice=index)
        turn = Turn(config, self.wire is not None, self.wire)
        retries = self._retries if index == 0 else None
        self._choices[index] = Choice(turn, self._request, retries, is_editable=self._is_rewritten)
        return self._choices[index]

    def _close_turns(self) -> None:
        self._is_reading = False
        if self._failure is not None:
            for choice in self._choices.values():
                choice.turn.fail(self._failure)
        self._verdicts = {index: choice.close() for index, choice in self._choices.items()}

    def _asks_again(self) -> bool:
        """Close the attempt, and set `next_request` if it is rejected and another is allowed."""
        self.next_request = None
        if not self._is_reading:
            return False  # a later request got no reply, so the attempt before it is the last
        self._close_turns()
        attempt = None if self._retries is None else self._retries.attempt
        if attempt is None or self._choices.keys() != {0}:
            return False
        if self._choices[0].is_rejected(self._verdicts[0]):
            body, keep_format = decoded(self._request.content), not attempt.prefix
            body = for_next_attempt(body, attempt.messages, attempt.budget, keep_format=keep_format)
            self.next_request = encoded(body)
        return self.next_request is not None

    def _set_results(self) -> None:
        self._is_over = True
        if self._retries is not None and (outcome := self._retries.outcome()) is not None:
            self._verdicts[0] = outcome
        self.results = list(self._verdicts.values())

    def _deliveries(self) -> Mapping[int, Delivery] | None:
        """Settle the response. None means that the client gets `error` in place of the rest."""
        self._set_results()
        self.error = self._failure
        if self._is_left_to_the_client():
            return {}
        try:
            return {n: self._choices[n].deliver(result) for n, result in self._verdicts.items()}
        except GuardError as error:
            self.error = self._failure or error
            return None

    def _is_left_to_the_client(self) -> bool:
        """Whether the client's own middleware has to see this reply in order to finish it."""
        if not self._request.client_recovers:
            return False
        if any(choice.turn.is_stopped() for choice in self._choices.values()):
            return False
        is_refused = any(result.ending is Ending.REFUSAL for result in self.results)
        is_second_half = "fallback_credit_token" in self._request.body
        return self._has_resumption_token or is_refused or is_second_half

    def _total_usage(self) -> Json | None:
        """The API's own record of usage, summed over the attempts. None if there was only one."""
        last = self._verdicts.get(0)
        if last is None or not last.attempts:
            return None
        total: Json = {}
        for usage in filter(None, [result.usage for result in (*last.attempts, last)]):
            total = _summed(total, usage.raw)
        return total or None


class _StreamRelay(Relay):
    def __init__(self, request: GuardedRequest, wire: WireFormat) -> None:
        super().__init__(request, wire)
        self._format = wire
        self._frames = FrameReader(wire, request.config.max_chars + _FRAME_OVERHEAD)
        self._provider_errors: list[bytes] = []  # held, since another attempt may follow
        self._last_events: list[bytes] = []  # many clients stop there, so the verdict comes first
        self._idle_timeout = request.config.idle_timeout
        self._output_size = 0
        self._waited = 0.0  # seconds spent waiting for the server since the last new output

    def feed(self, data: bytes, waited: float = 0.0) -> bytes:
        if self._is_over:
            return data
        self.next_request = None
        events = self._frames.feed(data)
        sent: list[bytes] = []
        for number, raw in enumerate(events):
            if self._read(raw, sent):
                self._last_events += events[number + 1 :] + self._frames.finish()
                return b"".join(sent + self._end_attempt())
        if self._idle_timeout is not None and self._has_stalled(waited, self._idle_timeout):
            return b"".join(sent + self._end_attempt())
        if (output := b"".join(sent)) or not events:
            return output
        # The client hears from us as often as we hear from the server, so its timeouts still work.
        if self._format == "sse" and not self._is_rewritten:
            return b"\n"  # Gemini's SDK fails on a comment
        return KEEP_ALIVE[self._format]

    def end(self, failure: Exception | None = None) -> bytes:
        if self._is_over:
            self.error = failure
            return b""
        if self._is_reading or self._rewriter is None:
            self._failure = failure
        sent: list[bytes] = []
        for raw in self._frames.finish():
            self._read(raw, sent, is_last=True)
        return b"".join(sent + self._end_attempt())

    def _read(self, raw: bytes, sent: list[bytes], *, is_last: bool = False) -> bool:
        """Add what may go on of one event to `sent`, and say whether the attempt is over."""
        # With one choice, an event need not be parsed to find the turn that it belongs to.
        only = self._choices.get(0) if self._is_reading and len(self._choices) == 1 else None
        if only is not None:
            only.turn.feed(raw)
            if only.turn.is_stopped():
                return True
            if (output := self._without_parsing(only, raw)) is not None:
                sent.append(output)
                return False
        frame = frame_of(raw, self._format)
        if not (self._is_reading or self._begins_attempt(frame, sent)):
            return False
        assert self._rewriter is not None
        for choice in self._choices_in(frame.event):
            turn = choice.turn
            if choice is not only:
                turn.feed(raw)
            if turn.is_stopped():
                return True
        if self._request.client_recovers and offers_resumption(frame.event):
            self._has_resumption_token = True
        is_error = frame.event.get("error") or frame.event.get("type") == "error"
        if is_error and not all(choice.is_plain_prose() for choice in self._choices.values()):
            self._provider_errors.append(raw)
            return False
        is_last = is_last or (turn.decoder is not None and turn.decoder.has_last_event())
        (self._last_events if is_last else sent).extend(self._bytes_of(self._rewriter.take(frame)))
        return is_last

    def _without_parsing(self, choice: Choice, raw: bytes) -> bytes | None:
        """What to send for an event that differs from the last one only in its piece of output.

        Nearly all events do, and the turn's decoder has already found the piece. None means that
        this event is of another kind, and must be parsed.
        """
        decoder, rewriter = choice.turn.decoder, self._rewriter
        if decoder is None or rewriter is None or not self._is_rewritten:
            return None
        piece = decoder.last_piece
        if type(piece) is Call:
            return b""  # the turn has the arguments
        if piece is None or not rewriter.changes_only_text:
            return None
        if type(piece) is not str or not choice.edits_text:
            return raw
        text = choice.text.take(piece)
        return raw if text == piece else decoder.with_piece(raw, encoded(text)) if text else b""

    def _begins_attempt(self, frame: WireFrame, sent: list[bytes]) -> bool:
        """What comes before a reply goes on as it is, unless an earlier attempt has begun."""
        earlier = self._rewriter
        if not self._recognises(frame.event):
            sent += [frame.raw] if earlier is None else []
            return False
        self._provider_errors, self._last_events, self._waited = [], [], 0.0
        sent += [] if earlier is None else self._bytes_of(earlier.restart())
        return True

    def _has_stalled(self, waited: float, timeout: float) -> bool:
        if not self._is_reading:
            return False
        turns = [choice.turn for choice in self._choices.values()]
        size = sum(turn.output_size() for turn in turns)
        self._waited = self._waited + waited if size == self._output_size else 0.0
        self._output_size = size
        if self._waited > timeout:
            for turn in turns:
                turn.stall()
        return self._waited > timeout

    def _end_attempt(self) -> list[bytes]:
        """The rest of the response, unless the request is to be sent again."""
        if self._asks_again():
            return []
        deliveries = self._deliveries()
        # The server's own error goes first, since SDKs and frameworks retry by its type.
        if deliveries is None or self._rewriter is None:
            return self._provider_errors
        released = self._rewriter.release(deliveries, self._total_usage())
        return self._provider_errors + self._bytes_of(released) + self._last_events

    def _bytes_of(self, frames: list[WireFrame]) -> list[bytes]:
        return [bytes_of(frame, self._format) for frame in frames]


class _StoredRelay(Relay):
    def __init__(self, request: GuardedRequest) -> None:
        super().__init__(request, None)
        self._received = bytearray()
        self._sent = 0  # how much of it has gone on
        self._raw = b""  # the last body that was a model's reply
        self._body: Any = None

    def feed(self, data: bytes, waited: float = 0.0) -> bytes:
        self.next_request = None
        self._received += data
        if self._rewriter is not None or not self._received.startswith(b"["):
            return b""
        # Unless asked for server-sent events, Gemini streams one array. Only its end has to wait.
        start = self._sent
        self._sent += len(self._received[start:].rstrip(b" \r\n]"))
        return bytes(self._received[start : self._sent])

    def end(self, failure: Exception | None = None) -> bytes:
        raw, self._received = bytes(self._received), bytearray()
        body = None if failure else decoded(raw)
        chunks: list[Any] = body if isinstance(body, list) else [body]
        if chunks and all(isinstance(one, dict) for one in chunks) and self._recognises(chunks[0]):
            self._raw, self._body = raw, body
            self._has_resumption_token = offers_resumption(chunks[0])
            for chunk in chunks:
                for choice in self._choices_in(chunk):
                    choice.turn.feed(chunk)
        elif self._rewriter is None:
            self._raw, self._failure = raw, failure
        if self._asks_again() or (deliveries := self._deliveries()) is None:
            return b""
        if self._rewriter is not None and isinstance(self._body, dict):
            mended = self._rewriter.stored(self._body, deliveries, self._total_usage())
            if not same(mended, self._body):
                return encoded(mended)
        return self._raw[self._sent :]


class _StoredOrStreamRelay(Relay):
    """For `application/json` in answer to a request for a stream. The body's first byte decides.

    Some servers ignore `stream`, and some give their stream the wrong label, which SDKs overlook.
    """

    def __init__(self, request: GuardedRequest) -> None:
        super().__init__(request, None)
        self._relay: Relay = _StoredRelay(request)
        self._has_begun = False

    def feed(self, data: bytes, waited: float = 0.0) -> bytes:
        if not self._has_begun and (start := data.lstrip()):
            self._has_begun = True
            if start[0] in b"deir:":  # `data`, `event`, `id`, `retry` or a comment
                self._relay = _StreamRelay(self._request, "sse")
        return self._with_state(self._relay.feed(data, waited))

    def end(self, failure: Exception | None = None) -> bytes:
        return self._with_state(self._relay.end(failure))

    def abandon(self) -> None:
        self._relay.abandon()
        self.results = self._relay.results

    def _with_state(self, output: bytes) -> bytes:
        relay = self._relay
        self.wire, self.error = relay.wire, relay.error
        self.next_request, self.results = relay.next_request, relay.results
        return output


def _summed(total: Json, usage: Json) -> Json:
    """Counts are added, also in the records of details. Any other field is the later one's."""
    summed = total | usage
    for name in total.keys() & usage.keys():
        first, second = total[name], usage[name]
        if isinstance(first, dict) and isinstance(second, dict):
            summed[name] = _summed(first, second)
        elif {type(first), type(second)} <= {int, float}:
            summed[name] = first + second
    return summed
