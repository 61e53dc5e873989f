"""One response on its way to a client: bytes go in, and the bytes that it should see come out."""

from typing import Any

from ..grammar.values import same
from ..options.config import Config
from ..providers.deltas import Call
from ..providers.wire import WireFormat
from ..result import GuardError, Result
from .attempts import Attempts
from .choice import Choice, Delivery
from .frames import KEEP_ALIVE, FrameReader, WireFrame, bytes_of, decoded, encoded, frame_of
from .request import GuardedRequest

_FRAME_OVERHEAD = 1 << 21  # more than the turn allows an event beyond `max_chars`


def relay_for(request: GuardedRequest, content_type: str) -> "Relay | None":
    """The relay for a successful response, or None if its body is of a type that we cannot read."""
    media_type = content_type.partition(";")[0].strip().lower()
    wire = request.wire_format(media_type)
    return Relay(request, wire) if wire or request.is_answered_in_json(media_type) else None


class Relay:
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
        self._attempts = Attempts(request)
        self._body = self._body_in(wire)
        # Some servers ignore `stream`, and some label their stream as JSON, which SDKs overlook.
        self._may_be_mislabelled = wire is None and bool(request.body.get("stream"))
        self._is_over = False

    def feed(self, data: bytes, waited: float = 0.0) -> bytes:
        """Take the next piece of the body, which the server took `waited` seconds to send."""
        if self._is_over:
            return data
        if self._may_be_mislabelled and (start := data.lstrip()):
            self._may_be_mislabelled = False
            if start[0] in b"deir:":  # `data`, `event`, `id`, `retry` or a comment
                self.wire, self._body = "sse", self._body_in("sse")
        self.next_request = None
        output, is_attempt_over = self._body.feed(data, waited)
        return output + self._end_attempt() if is_attempt_over else output

    def end(self, failure: Exception | None = None) -> bytes:
        """The body is over, or `failure` was raised in place of the rest of it."""
        if self._is_over:
            self.error = failure
            return b""
        if self._attempts.is_reading or not self._attempts.has_begun:
            self._attempts.failure = failure
        return self._body.end(is_whole=failure is None) + self._end_attempt()

    def abandon(self) -> None:
        """The client has stopped reading."""
        if not self._is_over:
            self._is_over, self.results = True, self._attempts.results()

    def _body_in(self, wire: WireFormat | None) -> "_StreamedBody | _StoredBody":
        if wire is None:
            return _StoredBody(self._attempts)
        return _StreamedBody(self._attempts, wire, self._request.config)

    def _end_attempt(self) -> bytes:
        """The rest of the response, unless the request is to be sent again."""
        attempts = self._attempts
        self.next_request = attempts.end_attempt()
        if self.next_request is not None:
            return b""
        self._is_over, self.results, self.error = True, attempts.results(), attempts.failure
        try:
            deliveries = attempts.deliveries()
        except GuardError as error:
            self.error = self.error or error
            return self._body.rest(None)
        return self._body.rest(deliveries)


class _StreamedBody:
    """Passes each event on as soon as the rewriter of its API lets it."""

    def __init__(self, attempts: Attempts, wire: WireFormat, config: Config) -> None:
        self._attempts = attempts
        self._wire = wire
        self._frames = FrameReader(wire, config.max_chars + _FRAME_OVERHEAD)
        self._provider_errors: list[bytes] = []  # held, since another attempt may follow
        self._last_events: list[bytes] = []  # many clients stop there, so the verdict comes first
        self._idle_timeout = config.idle_timeout
        self._output_size = 0
        self._waited = 0.0  # seconds spent waiting for the server since the last new output

    def feed(self, data: bytes, waited: float) -> tuple[bytes, bool]:
        """What may be sent now, and whether the attempt is over."""
        events = self._frames.feed(data)
        sent: list[bytes] = []
        for number, raw in enumerate(events):
            if self._read(raw, sent):
                self._last_events += events[number + 1 :] + self._frames.finish()
                return b"".join(sent), True
        if self._idle_timeout is not None and self._has_stalled(waited, self._idle_timeout):
            return b"".join(sent), True
        if (output := b"".join(sent)) or not events:
            return output, False
        # The client hears from us as often as we hear from the server, so its timeouts still work.
        if self._wire == "sse" and not self._attempts.is_rewritten:
            return b"\n", False  # Gemini's SDK fails on a comment
        return KEEP_ALIVE[self._wire], False

    def end(self, *, is_whole: bool) -> bytes:
        """What may be sent of a last event that lacks its line ends."""
        sent: list[bytes] = []
        for raw in self._frames.finish():
            self._read(raw, sent, is_last=True)
        return b"".join(sent)

    def rest(self, deliveries: dict[int, Delivery] | None) -> bytes:
        """All that was held. Without `deliveries`, the client is to get an error."""
        # The server's own error goes first, since SDKs and frameworks retry by its type.
        if deliveries is None:
            return b"".join(self._provider_errors)
        released = self._attempts.rewriter.release(deliveries, self._attempts.total_usage())
        return b"".join(self._provider_errors + self._bytes_of(released) + self._last_events)

    def _read(self, raw: bytes, sent: list[bytes], *, is_last: bool = False) -> bool:
        """Add what may go on of one event to `sent`, and say whether the attempt is over."""
        attempts = self._attempts
        choices = attempts.choices
        # With one choice, an event need not be parsed to find the turn that it belongs to.
        only = choices.get(0) if attempts.is_reading and len(choices) == 1 else None
        if only is not None:
            only.turn.feed(raw)
            if only.turn.is_stopped():
                return True
            if (output := self._without_parsing(only, raw)) is not None:
                sent.append(output)
                return False
        frame = frame_of(raw, self._wire)
        if not (attempts.is_reading or self._begins_attempt(frame, sent)):
            return False
        for choice in attempts.choices_in(frame.event, self._wire):
            if choice is not only:
                choice.turn.feed(raw)
            if choice.turn.is_stopped():
                return True
            is_last = is_last or choice.has_last_event()
        is_error = frame.event.get("error") or frame.event.get("type") == "error"
        if is_error and not all(choice.is_plain_prose() for choice in choices.values()):
            self._provider_errors.append(raw)
            return False
        (self._last_events if is_last else sent).extend(
            self._bytes_of(attempts.rewriter.take(frame))
        )
        return is_last

    def _without_parsing(self, choice: Choice, raw: bytes) -> bytes | None:
        """What to send for an event that differs from the last one only in its piece of output.

        Nearly all events do, and the turn's decoder has already found the piece. None means that
        this event is of another kind, and must be parsed.
        """
        decoder, attempts = choice.turn.decoder, self._attempts
        if decoder is None or not attempts.is_rewritten:
            return None
        piece = decoder.last_piece
        if type(piece) is Call:
            return b""  # the turn has the arguments
        if piece is None or not attempts.rewriter.changes_only_text:
            return None
        if type(piece) is not str or not choice.edits_text:
            return raw
        text = choice.text.take(piece)
        return raw if text == piece else decoder.with_piece(raw, encoded(text)) if text else b""

    def _begins_attempt(self, frame: WireFrame, sent: list[bytes]) -> bool:
        """What comes before a reply goes on as it is, unless an earlier attempt has begun."""
        is_first = not self._attempts.has_begun
        if not self._attempts.begin(frame.event):
            sent += [frame.raw] if is_first else []
            return False
        self._provider_errors, self._last_events, self._waited = [], [], 0.0
        sent += [] if is_first else self._bytes_of(self._attempts.rewriter.restart())
        return True

    def _has_stalled(self, waited: float, timeout: float) -> bool:
        if not self._attempts.is_reading:
            return False
        turns = [choice.turn for choice in self._attempts.choices.values()]
        size = sum(turn.output_size() for turn in turns)
        self._waited = self._waited + waited if size == self._output_size else 0.0
        self._output_size = size
        if self._waited > timeout:
            for turn in turns:
                turn.stall()
        return self._waited > timeout

    def _bytes_of(self, frames: list[WireFrame]) -> list[bytes]:
        return [bytes_of(frame, self._wire) for frame in frames]


class _StoredBody:
    """Waits for all of the body, and writes it anew only if the verdict changes something."""

    def __init__(self, attempts: Attempts) -> None:
        self._attempts = attempts
        self._received = bytearray()
        self._sent = 0  # how much of it has gone on
        self._raw = b""  # the last body that was a model's reply, or else the first
        self._reply: Any = None

    def feed(self, data: bytes, waited: float) -> tuple[bytes, bool]:
        self._received += data
        if self._attempts.has_begun or not self._received.startswith(b"["):
            return b"", False
        # Unless asked for server-sent events, Gemini streams one array. Only its end has to wait.
        start = self._sent
        self._sent += len(self._received[start:].rstrip(b" \r\n]"))
        return bytes(self._received[start : self._sent]), False

    def end(self, *, is_whole: bool) -> bytes:
        attempts, raw, self._received = self._attempts, bytes(self._received), bytearray()
        body = decoded(raw) if is_whole else None
        chunks: list[Any] = body if isinstance(body, list) else [body]
        if chunks and all(isinstance(one, dict) for one in chunks) and attempts.begin(chunks[0]):
            self._raw, self._reply = raw, body
            for chunk in chunks:
                for choice in attempts.choices_in(chunk, None):
                    choice.turn.feed(chunk)
        elif not attempts.has_begun:
            self._raw = raw
        return b""

    def rest(self, deliveries: dict[int, Delivery] | None) -> bytes:
        if deliveries is None:
            return b""
        if isinstance(self._reply, dict):
            usage = self._attempts.total_usage()
            mended = self._attempts.rewriter.stored(self._reply, deliveries, usage)
            if not same(mended, self._reply):
                return encoded(mended)
        return self._raw[self._sent :]
