"""One model response, fed a chunk at a time. The core under stored, sync and async alike."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, final

from ..display import printable
from ..ending import BLOCKED, End, Ending
from ..providers import registry
from ..providers.base import Call, Delta, Failure, Finish, Provider, Refusal, failure, get
from ..providers.wire import BrokenWireError, Wire, WireFormat
from ..result import Result
from ..syntax.draft import Fault
from ..verdict.reading import Reading
from ..verdict.stored import judge_stored
from ..verdict.terms import Terms
from .calls import PendingCall, judge_calls

_KEEP_ALIVES = ("ping", "keepalive")


@final
class Response:
    def __init__(self, terms: Terms, *, live: bool, wire: WireFormat | None = None) -> None:
        self.terms = terms
        self.text = Reading(terms, live)
        self.calls: list[PendingCall] = []
        self.touched: list[int] = []  # the calls that the last chunk wrote to
        self.stopped = False  # a guard has tripped, so the source should be closed
        self.has_begun = False
        self._live = live
        self._has_tools = terms.tools is not None
        self._announce = False
        self._wire = None if wire is None else Wire(wire, terms.policy.max_chars)
        self._provider: Provider | None = None
        self._only_text: Callable[[Any], object] | None = None
        self._call_numbers: dict[object, int] = {}
        self._stored_text: list[str] = []
        self._size = 0  # of all but the text, whose reader has its own count
        self._end: End | None = None
        self._refusal: list[str] = []
        self._failure: Failure | None = None
        self._exception: BaseException | None = None
        self._is_abandoned = False

    def announce_changes(self) -> None:
        self._announce = True
        self.text = Reading(self.terms, self._live, True)

    def push(self, chunk: Any) -> None:
        self.has_begun = True
        if self.touched:
            self.touched = []
        text = None if self._only_text is None else self._only_text(chunk)
        if isinstance(text, str) and text:
            self._write(text)
        elif self._wire is not None:
            self._read_wire(self._wire.feed(chunk))
        elif isinstance(chunk, (str, bytes, bytearray, memoryview)):
            if self._has_tools:
                self.terms.check_takes_text()
            self.text.feed(chunk)
            self.stopped = self.text.reader.stopped
        elif not self._read_chunk(chunk):
            raise TypeError(
                f"cannot read {describe_shape(chunk)}: expected str, bytes, or a chunk or "
                "response of OpenAI, Anthropic, Gemini, Bedrock, Ollama or LangChain"
            )

    def exhaust(self) -> None:
        """The source has no more chunks."""
        if self._wire is not None and not self.stopped:
            self._read_wire(self._wire.finish())

    def fail(self, exception: BaseException) -> None:
        """The source raised this in place of a chunk."""
        self.exhaust()
        self._exception = exception
        if reason := registry.reason_of_exception(exception):
            self._finish(Finish(reason))
        elif registry.is_provider_error(exception):
            is_bad = failure(get(exception, "body")).declared_bad
            self._failure = Failure(printable(str(exception), 400), is_bad)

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
            self._failure = Failure(message, declared_bad=True)

    def answer(self) -> Reading:
        """The reading that holds the answer, unless `tools` makes the answer a list of calls."""
        reading = self.calls[0].reading if self.calls else None
        return self.text if reading is None else reading

    def close(self, finish_reason: str | None = None) -> Result[Any]:
        """The verdict. A reason given by the caller counts as the provider's last word."""
        if finish_reason is not None:
            self._finish(Finish(finish_reason))
        end = self._ending()
        if not self.calls and (not self._has_tools or self.terms.schema is not None):
            if self._live:
                return self.text.close(end)
            return judge_stored("".join(self._stored_text), end, self.terms)
        text = "".join(self._stored_text) or self.text.reader.transcript.text()
        self.touched = list(range(len(self.calls)))
        last = self.calls[-1] if self.calls else None
        calls = tuple(call.close(end, is_last=call is last) for call in self.calls)
        return judge_calls(calls, text, end, self.terms, self.text.reader.fault)

    def _read_wire(self, events: Iterable[Any]) -> None:
        try:
            for event in events:
                is_known = self._read_chunk(event)
                if not is_known and isinstance(event, dict) and event.get("error"):
                    self._failure = failure(event)
                if self.stopped:
                    return
        except BrokenWireError as error:
            self.refuse(str(error), is_limit=error.is_limit)

    def _read_chunk(self, chunk: Any) -> bool:
        provider = self._provider
        if provider is None:
            provider_type = registry.provider_of(chunk)
            if provider_type is None:
                return get(chunk, "type") in _KEEP_ALIVES
            provider = self._provider = provider_type(self.terms.policy.choice)
            if self._wire is None and not isinstance(chunk, dict):
                self._only_text = provider.only_text
        try:
            for delta in provider.read(chunk):
                if type(delta) is not str:
                    self._take(delta)
                elif delta:
                    self._write(delta)
                if self.stopped:
                    break
        except RecursionError:
            self.refuse("a tool call's arguments nest too deeply", is_limit=True)
        return True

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
        elif isinstance(delta, Failure):
            self._failure = delta
        else:
            self._write(str(delta))

    def _add_to_call(self, part: Call) -> None:
        number = self._call_numbers.setdefault(part.key, len(self.calls))
        if number == len(self.calls):
            self.calls.append(PendingCall(self.terms, live=self._live, announce=self._announce))
        call = self.calls[number]
        before = call.size()
        call.add(part)
        self.touched.append(number)
        self.stopped = call.reading is not None and call.reading.reader.stopped
        if not self.stopped:
            self._count(call.size() - before + 1)

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > 2 * (limit := self.terms.policy.max_chars):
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
        is_plain_text = self._provider is None and self._wire is None
        return Ending.UNKNOWN if is_plain_text and self._exception is None else Ending.DISCONNECTED


def describe_shape(source: object) -> str:
    if isinstance(source, dict):
        return f"a dict with the keys {printable(str(list(source)[:12]))}"
    return f"an object of type {type(source).__name__}"
