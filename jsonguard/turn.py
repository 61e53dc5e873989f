"""One turn of a model: its words, its tool calls and how it ended.

The turn is the one owner of that state, and does no I/O. Stored text, streams, `Parser` and batches
all feed it chunks and close it. Closing runs the remaining steps in one order: finish each text,
decide the ending, and judge.
"""

from collections.abc import Iterable
from typing import Any, final

from .calls import PendingCall
from .channel import Channel, LiveChannel, StoredChannel
from .config import Config
from .monitors.changes import ViewRequest
from .providers.decoder import Decoder
from .providers.deltas import Call, Delta, Finish, PastLimit, ProviderError, Refusal
from .providers.registry import end_of
from .providers.wire import WireFormat
from .result import Result
from .verdict.calls import judge_calls
from .verdict.ending import EndSignals
from .verdict.judge import judge


@final
class Turn:
    def __init__(self, config: Config, live: bool, wire: WireFormat | None = None) -> None:
        self.config = config
        self.text: Channel = LiveChannel(config, None) if live else StoredChannel(config)
        self.calls: list[PendingCall] = []
        self.result: Result[Any] | None = None  # set by `close`
        self.answer_start: int | None = None  # the offset of the answer, if the text has just one
        self._live = live
        self._request: ViewRequest | None = None
        self._signals = EndSignals()
        self._decoder: Decoder | None = None  # made for the first chunk that is not plain text
        self._has_wire = wire is not None
        self._takes_text = wire is None and config.takes_text
        self._is_stopped = False
        self._call_numbers: dict[object, int] = {}
        self._touched_calls: list[int] = []
        self._other_chars = 0  # of all but the text, which keeps its own count
        if wire is not None:
            self._start_decoder(wire)

    def subscribe(self, request: ViewRequest) -> None:
        """Have the texts report the changes that a view asks for. Call it before any chunk."""
        self._request = request
        self.text = LiveChannel(self.config, request)

    def feed(self, chunk: object) -> None:
        """Add text, UTF-8 bytes, or a provider's chunk. Once stopped, more is ignored."""
        if self._takes_text and isinstance(chunk, str):
            self.text.feed(chunk)
        else:
            self._feed_other(chunk)

    def is_stopped(self) -> bool:
        """Whether a monitor or a limit has stopped the turn, so its source should be closed."""
        return self._is_stopped or self.text.stop is not None

    def fail(self, exception: BaseException) -> None:
        """The source raised this in place of a chunk."""
        self._signals.exception = exception

    def abandon(self) -> None:
        """The caller stopped reading."""
        self._signals.is_abandoned = True

    def refuse(self, message: str) -> None:
        """The turn went past a limit: stop, and reject whatever has come."""
        self.text.refuse(message, True)

    def take_touched_calls(self) -> list[int]:
        """The index of each call that has been written to since this was last asked."""
        touched, self._touched_calls = self._touched_calls, []
        return touched

    def is_call_list(self) -> bool:
        """With `tools` the answer is the list of calls, unless there are none and a schema."""
        config = self.config
        return config.tools is not None and (len(self.calls) > 0 or config.schema is None)

    def close(self, finish_reason: str | None = None) -> Result[Any]:
        """The verdict. A reason given by the caller counts as the provider's last word."""
        if self.result is None:
            self._hear_last_signals(finish_reason)
            self._takes_text = False
            self.result = (
                self._judge_calls() if self.calls or self.is_call_list() else self._judge()
            )
        return self.result

    def _feed_other(self, chunk: object) -> None:
        if self.result is not None:
            raise ValueError("this parser is closed")
        if self.is_stopped():
            return
        if not self._has_wire and isinstance(chunk, (str, bytes, bytearray, memoryview)):
            if not self._takes_text:
                raise TypeError(
                    "with tools=..., pass the provider's response: plain text has no calls"
                )
            self.text.feed_bytes(bytes(chunk))  # type: ignore[arg-type]
            return
        decoder = self._decoder or self._start_decoder(None)
        only_text = decoder.only_text
        text = None if only_text is None else only_text(chunk)
        if isinstance(text, str) and text:
            self._add_text(text)
        else:
            self._take(decoder.feed(chunk))
            self._is_stopped = self._is_stopped or decoder.is_broken

    def _start_decoder(self, wire: WireFormat | None) -> Decoder:
        self._signals.expects_reason = self._live
        self._decoder = Decoder(self.config.choice, self.config.max_chars, wire)
        return self._decoder

    def _take(self, deltas: Iterable[Delta]) -> None:
        for delta in deltas:
            if isinstance(delta, str):
                self._add_text(delta)
            elif isinstance(delta, Call):
                self._add_to_call(delta)
            elif isinstance(delta, Finish):
                self._signals.add_finish(delta)
            elif isinstance(delta, Refusal):
                self._signals.add_refusal(delta.text)
                self._count(len(delta.text))
            elif isinstance(delta, ProviderError):
                self._signals.error = delta
            elif isinstance(delta, PastLimit):
                self.refuse(delta.message)
            if self.is_stopped():
                return

    def _add_text(self, text: str) -> None:
        if text:
            self._signals.add_text()
            self.text.feed(text)

    def _add_to_call(self, part: Call) -> None:
        number = self._call_numbers.setdefault(part.key, len(self.calls))
        if number == len(self.calls):
            request = self._request
            if request is not None and self.config.tools is not None:
                request = request.within_call(number)
            self.calls.append(PendingCall(self.config, self._live, request))
        call = self.calls[number]
        call.add(part)
        if not self._touched_calls or self._touched_calls[-1] != number:
            self._touched_calls.append(number)
        self._is_stopped = call.stop() is not None
        if not self._is_stopped:
            self._count(len(part.arguments) + 1)

    def _count(self, size: int) -> None:
        self._other_chars += size
        limit = self.config.max_chars
        if self._other_chars > 2 * limit:
            self.refuse(f"the response is longer than max_chars ({limit:,})")

    def _hear_last_signals(self, finish_reason: str | None) -> None:
        reported = None if finish_reason is None else end_of(finish_reason)
        if self._decoder is not None and not self.is_stopped():
            self._take(self._decoder.finish())
        exception = self._signals.exception
        if exception is not None:
            self._take((self._decoder or self._start_decoder(None)).fail(exception))
        if reported is not None and reported.finish_reason is not None:
            self._signals.add_reason(reported)

    def _judge(self) -> Result[Any]:
        evidence = self.text.finish()
        verdict = judge(evidence, self._signals.decide(evidence.stop), self.config)
        self.answer_start = verdict.answer_start
        return verdict.result

    def _judge_calls(self) -> Result[Any]:
        stop = self.text.stop
        for call in self.calls:
            call.finish()
            stop = stop or call.stop()
        end = self._signals.decide(stop)
        self._touched_calls = list(range(len(self.calls)))
        calls = tuple([call.judge(end, call is self.calls[-1]) for call in self.calls])
        return judge_calls(calls, self.text.text(), self.text.stop, end, self.config)
