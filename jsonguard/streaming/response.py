"""One model response, fed a chunk at a time. The core under stored, sync and async alike."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, final

from ..config import Config
from ..ending import BLOCKED, End, Ending
from ..grammar.draft import Fault
from ..providers import registry
from ..providers.decoder import Decoder
from ..providers.deltas import Call, Delta, Finish, PastLimit, ProviderError, Reasoning, Refusal
from ..providers.wire import WireFormat
from ..result import Result
from ..verdict.reading import Reading
from ..verdict.stored import judge_stored
from .calls import PendingCall, judge_calls

_KEEP_ALIVES = ("ping", "keepalive")


@final
class Response:
    def __init__(self, config: Config, *, live: bool, wire: WireFormat | None = None) -> None:
        self.config = config
        self.text = Reading(config, live)
        self.calls: list[PendingCall] = []
        self.touched: list[int] = []  # the calls that the last chunk wrote to
        self.stopped = False  # a guard has tripped, so the source should be closed
        self.has_begun = False
        self._live = live
        self._has_tools = config.tools is not None
        self._announce = False
        self._decoder = Decoder(config.choice, config.max_chars, wire)
        self._is_plain = wire is None
        self._has_provider = wire is not None
        self._call_numbers: dict[object, int] = {}
        self._stored_text: list[str] = []
        self._size = 0  # of all but the text, whose reader has its own count
        self._end: End | None = None
        self._refusal: list[str] = []
        self._failure: ProviderError | None = None
        self._exception: BaseException | None = None
        self._is_abandoned = False

    def announce_changes(self) -> None:
        self._announce = True
        self.text = Reading(self.config, self._live, True)

    def push(self, chunk: Any) -> None:
        self.has_begun = True
        self.touched = []
        if self._is_plain and isinstance(chunk, (str, bytes, bytearray, memoryview)):
            self.config.check_takes_text()
            self.text.feed(chunk)
            self.stopped = self.text.reader.stopped
        else:
            self._has_provider = True
            self._take_all(self._decoder.feed(chunk))

    def exhaust(self) -> None:
        """The source has no more chunks."""
        self._take_all(self._decoder.finish())

    def fail(self, exception: BaseException) -> None:
        """The source raised this in place of a chunk."""
        self.exhaust()
        self._exception = exception
        self._take_all(self._decoder.fail(exception))

    def abandon(self) -> None:
        """The caller stopped reading."""
        self._is_abandoned = True

    def refuse(self, message: str, *, is_limit: bool) -> None:
        """Stop reading, and reject whatever has come."""
        self.stopped = True
        if is_limit:
            reader = self.text.reader
            reader.refuse(Fault(reader.transcript.length, (), message, True))
        else:
            self._failure = ProviderError(message, declared_bad=True)

    def answer(self) -> Reading:
        """The reading that holds the answer, unless `tools` makes the answer a list of calls."""
        reading = self.calls[0].reading if self.calls else None
        return self.text if reading is None else reading

    def close(self, finish_reason: str | None = None) -> Result[Any]:
        """The verdict. A reason given by the caller counts as the provider's last word."""
        if finish_reason is not None:
            self._finish(Finish(finish_reason))
        end = self._ending()
        if not self.calls and (not self._has_tools or self.config.schema is not None):
            if self._live:
                return self.text.close(end)
            return judge_stored("".join(self._stored_text), end, self.config)
        text = "".join(self._stored_text) or self.text.reader.transcript.text()
        self.touched = list(range(len(self.calls)))
        last = self.calls[-1] if self.calls else None
        calls = tuple(call.close(end, is_last=call is last) for call in self.calls)
        return judge_calls(calls, text, end, self.config, self.text.reader.fault)

    def _take_all(self, deltas: Iterable[Delta]) -> None:
        for delta in deltas:
            if self.stopped:
                break
            if delta != "":
                self._take(delta)
        self.stopped = self.stopped or self._decoder.is_broken

    def _write(self, text: str) -> None:
        if self._end is not None and self._end.ending not in BLOCKED:
            self._end = None  # some servers put `stop` on every chunk
        if self._live:
            self.text.feed(text)
            self.stopped = self.text.reader.stopped
        else:
            self._stored_text.append(text)

    def _take(self, delta: Delta) -> None:
        if isinstance(delta, Call):
            self._add_to_call(delta)
        elif isinstance(delta, Finish):
            self._finish(delta)
        elif isinstance(delta, Refusal):
            self._refusal.append(delta.text)
            self._count(len(delta.text))
        elif isinstance(delta, ProviderError):
            self._failure = delta
        elif isinstance(delta, PastLimit):
            self.refuse(delta.message, is_limit=True)
        elif not isinstance(delta, Reasoning):
            self._write(str(delta))

    def _add_to_call(self, part: Call) -> None:
        number = self._call_numbers.setdefault(part.key, len(self.calls))
        if number == len(self.calls):
            self.calls.append(PendingCall(self.config, live=self._live, announce=self._announce))
        call = self.calls[number]
        before = call.size()
        call.add(part)
        self.touched.append(number)
        self.stopped = call.reading is not None and call.reading.reader.stopped
        if not self.stopped:
            self._count(call.size() - before + 1)

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > 2 * (limit := self.config.max_chars):
            self.refuse(f"the response is longer than max_chars ({limit:,})", is_limit=True)

    def _finish(self, finish: Finish) -> None:
        end = registry.end_of(finish.reason)
        if finish.ending is not None:
            end = replace(end, ending=finish.ending)
        # A later `stop` does not undo a cut, and nothing undoes a block.
        known = self._end
        if known is None or not (known.ending in BLOCKED or (known.is_cut and not end.is_cut)):
            self._end = end

    def _ending(self) -> End:
        end = self._end or End()
        ending = end.ending
        readings = [self.text, *(call.reading for call in self.calls if call.reading is not None)]
        tripped = next(filter(None, (reading.stopped_as() for reading in readings)), None)
        if self._refusal and ending is not Ending.CONTENT_FILTER:
            ending = Ending.REFUSAL
        elif ending in BLOCKED:
            pass
        elif self._failure is not None:
            ending = Ending.PROVIDER_ERROR
        elif tripped is not None:
            ending = tripped
        elif self._end is None and self._live:
            ending = self._ending_without_reason()
        return replace(
            end,
            ending=ending,
            refusal="".join(self._refusal) or None,
            exception=self._exception,
            error=None if self._failure is None else self._failure.message,
            declared_bad=end.declared_bad or bool(self._failure and self._failure.declared_bad),
        )

    def _ending_without_reason(self) -> Ending:
        if self._is_abandoned:
            return Ending.ABORTED
        is_plain_text = not self._has_provider
        return Ending.UNKNOWN if is_plain_text and self._exception is None else Ending.DISCONNECTED
