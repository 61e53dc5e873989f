"""One turn of a model: its words, its tool calls and how it ended.

The turn is the one owner of that state, and does no I/O. Stored text, streams, `Parser` and batches
all feed it chunks and close it. Closing runs the remaining steps in one order: finish each text,
decide the ending, and judge.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Final, final

from ..ending import Ending
from ..monitors.changes import ViewRequest
from ..monitors.runaways import WatchedText
from ..monitors.stop import Stop
from ..options.config import Config
from ..providers.deltas import (
    Call,
    Delta,
    End,
    Finish,
    OtherOutput,
    PastLimit,
    ProviderError,
    Reasoning,
    Refusal,
    Withdrawal,
)
from ..providers.endings import end_of
from ..providers.history import PLAIN_RECORD, Record
from ..providers.wire import WireFormat
from ..result import Result
from ..scan.candidates import Scan
from ..scan.segments import VALUE, Markup, Segment
from ..verdict.findings import Findings, TextFindings
from ..verdict.judge import judge
from ..verdict.verdict import Verdict
from .call_list import CallList
from .ending import EndSignals
from .text import Channel, LiveChannel, StoredChannel, answer_in_reasoning

if TYPE_CHECKING:
    from ..providers.decoder import Decoder
    from .written_calls import WrittenCalls


@final
class Turn:
    def __init__(self, config: Config, live: bool, wire: WireFormat | None = None) -> None:
        self.config: Final = config
        self.text: Channel = LiveChannel(config, None) if live else StoredChannel(config)
        self._call_list: Final = CallList(config, live)
        self.calls: Final = self._call_list.calls
        self.expects_answer = config.schema is not None  # if not, a text beside `tools` is prose
        self._written: WrittenCalls | None = None
        self.reasoning: WatchedText | None = None  # what the provider sent in a field of its own
        self.result: Result[Any] | None = None  # set by `close`
        self._verdict: Verdict | None = None
        self._has_ended = False
        self._has_last_signals = False
        self._live = live
        self._request: ViewRequest | None = None
        self._signals = EndSignals()
        self.decoder: Decoder | None = None  # made for the first chunk that is not plain text
        self._has_wire = wire is not None
        # The same channel as `text`, for as long as that is all there is to a live turn.
        self.plain_text: LiveChannel | None = None
        if isinstance(self.text, LiveChannel) and wire is None and config.takes_text:
            self.plain_text = self.text
        self._is_stopped = False
        self._runaway: Stop | None = None  # in the reasoning, a refusal or the row of calls
        self._refusal: WatchedText | None = None
        self._other_output: WatchedText | None = None
        self._failed_call: ProviderError | None = None  # which stands unless we can read the call
        self._other_chars = 0  # of all but the text, which keeps its own count
        if config.tools is not None:
            from .written_calls import WrittenCalls  # which loads the formats of calls

            self._written = WrittenCalls(config, self._call_list)
            self._written.follow(self.text, None)
        if wire is not None:
            self._start_decoder(wire)

    def subscribe(self, request: ViewRequest) -> None:
        """Have the texts report the changes that a view asks for. Call it before any chunk."""
        self._request = request
        self.text = channel = LiveChannel(self.config, request)
        self.plain_text = None if self.plain_text is None else channel
        if self._written is not None:
            self._written.follow(channel, request)

    def feed(self, chunk: object) -> None:
        """Add text, UTF-8 bytes, or a provider's chunk. Once stopped, more is ignored."""
        text = self.plain_text
        if text is not None and text.filter is None and isinstance(chunk, str):
            text.feed(chunk)
        else:
            self._feed_other(chunk)

    def is_stopped(self) -> bool:
        """Whether a monitor or a limit has stopped the turn, so its source should be closed."""
        return self._is_stopped or self.text.stop is not None or self._runaway is not None

    def has_reported_cut(self) -> bool:
        """Whether the provider has already said that the turn was cut or blocked."""
        return self._signals.has_reported_cut()

    def output_size(self) -> int:
        """A number that grows with all that the model writes, and not with keep-alives."""
        reasoning = 0 if self.reasoning is None else self.reasoning.length
        text = self.text.length() if self.text.filter is None else self.text.filter.received
        return text + self._other_chars + reasoning

    def fail(self, exception: BaseException) -> None:
        """The source raised this in place of a chunk."""
        self._signals.exception = exception

    def abandon(self) -> None:
        """The caller stopped reading."""
        self._signals.is_abandoned = True

    def stall(self) -> None:
        """The source went too long without new output, and is given up."""
        self._signals.has_stalled = True

    def refuse(self, message: str) -> None:
        """The turn went past a limit: stop, and reject whatever has come."""
        self.text.refuse(message, True)

    def take_touched_calls(self) -> list[int]:
        """The index of each call that has been written to since this was last asked."""
        return self._call_list.take_touched()

    def text_without_calls(self, start: int) -> tuple[str, int]:
        """The text from `start` on that is known to be no written call, and how far that goes."""
        if self._written is None or not self.config.text_calls:
            return self.text.since(start), self.text.length()
        return self._written.text_without_calls(self.text, start)

    def is_call_list(self) -> bool:
        """With `tools` the answer is the list of calls, unless there are none and JSON is due."""
        return self._written is not None and (len(self.calls) > 0 or not self.expects_answer)

    def end_reply(self) -> tuple[End, Record]:
        """How the reply ended, and what its provider said. The text is left open."""
        self._hear_last_signals(None)
        return self._signals.decide(self._runaway), self._record(None, None)

    def expect_reply(self, wire: WireFormat | None) -> None:
        """After `end_reply` on a cut text with no calls: another reply will go on with the text."""
        self._signals = EndSignals()
        self._has_last_signals = False
        self.decoder = self.reasoning = None
        self._has_wire = wire is not None
        if wire is not None:
            self._start_decoder(wire)

    def verdict(self, finish_reason: str | None = None) -> Verdict:
        """End the turn and judge it. A reason given here counts as the provider's last word."""
        if self._verdict is None:
            self._end_input(finish_reason)
            self._verdict = judge(self._findings(), self.config)
        return self._verdict

    def close(self, finish_reason: str | None = None, is_final: bool = True) -> Result[Any]:
        """The verdict as a `Result`. It is not final if another attempt will follow."""
        if self.result is None:
            self.result = result = self.verdict(finish_reason).result()
            if is_final and self.config.on_result is not None:
                self.config.notify(result)
            return result
        return self.result

    def unwrap(self, finish_reason: str | None) -> Any:
        """`close().unwrap()`, but a `Result` is made only if someone will see it."""
        verdict = self.verdict(finish_reason)
        if verdict.errors or self.config.on_result is not None:
            return self.close().unwrap()
        return verdict.value

    def answer_start(self) -> int | None:
        """Once closed: the offset of the answer, if the text has just one."""
        verdict = self._verdict
        if verdict is None or verdict.is_list or verdict.tool_calls or not verdict.starts:
            return None
        return verdict.starts[0]

    def answer_segment(self) -> Segment | None:
        """Once closed: where the answer stands in the text, if there is just one."""
        start, verdict = self.answer_start(), self._verdict
        return (
            None if start is None or verdict is None else Segment(VALUE, start, verdict.answer_end)
        )

    def _end_input(self, finish_reason: str | None) -> None:
        if self._has_ended:
            return
        self._hear_last_signals(finish_reason)
        self.text.flush()
        self.plain_text = None
        self._has_ended = True

    def _feed_other(self, chunk: object) -> None:
        if self._has_ended:
            raise ValueError("this parser is closed")
        if self.is_stopped():
            return
        if not self._has_wire and isinstance(chunk, (str, bytes, bytearray, memoryview)):
            self._feed_plain(chunk if isinstance(chunk, str) else bytes(chunk))
            return
        decoder = self.decoder or self._start_decoder(None)
        only_text = decoder.only_text
        text = None if only_text is None else only_text(chunk)
        if isinstance(text, str) and text:
            self._add_text(text)
        else:
            self.take(decoder.feed(chunk))
            self._is_stopped = self._is_stopped or decoder.is_broken

    def _feed_plain(self, chunk: str | bytes) -> None:
        if not (self.config.text_calls or self.config.takes_text):
            raise TypeError(
                "with tools=..., pass the provider's response, "
                "or text_calls=True to read the calls in plain text"
            )
        if isinstance(chunk, str):
            self.text.write(chunk)
        else:
            self.text.feed_bytes(chunk)

    def _start_decoder(self, wire: WireFormat | None) -> Decoder:
        from ..providers.decoder import Decoder  # plain text loads no provider

        config = self.config
        self._signals.expects_reason = self._live
        self.decoder = Decoder(config.choice, config.max_chars, wire, config.tools or ())
        return self.decoder

    def take(self, deltas: Iterable[Delta]) -> None:
        """Add what a provider's chunks have been decoded into."""
        self.plain_text = None
        for delta in deltas:
            if isinstance(delta, str):
                self._add_text(delta)
            elif isinstance(delta, Call):
                if self._written is not None:
                    self._written.yield_to_native_calls()
                self._add_to_call(delta)
            elif isinstance(delta, Finish):
                self._signals.add_finish(delta)
            elif isinstance(delta, Refusal):
                self._add_refusal(delta.text)
            elif isinstance(delta, Reasoning):
                self._add_reasoning(delta.text)
            elif isinstance(delta, ProviderError):
                self._add_error(delta)
            elif isinstance(delta, OtherOutput):
                self._add_other_output(delta.text)
            elif isinstance(delta, PastLimit):
                self.refuse(delta.message)
            elif isinstance(delta, Withdrawal):
                self._withdraw(delta)
            if self.is_stopped():
                return

    def _add_text(self, text: str) -> None:
        if text:
            self._signals.add_text()
            self.text.write(text)

    def _add_reasoning(self, text: str) -> None:
        self.reasoning = self.reasoning or WatchedText(self.config, self._live)
        self.reasoning.feed(text)
        self._runaway = self.reasoning.stop

    def _add_refusal(self, text: str) -> None:
        self._refusal = self._refusal or WatchedText(self.config, self._live)
        text = self._refusal.feed(text)
        self._runaway = self._refusal.stop
        self._signals.add_refusal(text)
        self._count(len(text))

    def _add_other_output(self, text: str) -> None:
        self._other_output = self._other_output or WatchedText(self.config, self._live)
        self._other_output.feed(text)
        self._runaway = self._other_output.stop
        self._count(max(len(text), 1))

    def _add_error(self, error: ProviderError) -> None:
        if error.failed_call and self.config.text_calls and not self.calls:
            self._failed_call = error
            self._add_text(error.failed_call)
            self._signals.add_finish(Finish("tool_calls"))
        else:
            self._signals.error = error

    def _add_to_call(self, part: Call) -> None:
        count = len(self.calls)
        call = self._call_list.add(part, self._request)
        if call is None:
            self._runaway = Stop(Ending.REPETITION)
        elif call.stop() is not None:
            self._is_stopped = True
        else:
            self._count(len(part.arguments) + len(self.calls) - count)

    def _withdraw(self, withdrawal: Withdrawal) -> None:
        """Go on as if the latest text and calls had never come."""
        self._call_list.withdraw(withdrawal.calls)
        if withdrawal.characters > 0:
            self.text.flush()
            kept = self.text.text()[: -withdrawal.characters]
            config = self.config
            self.text = LiveChannel(config, self._request) if self._live else StoredChannel(config)
            if self._written is not None:
                self._written.follow(self.text, self._request)
            self.text.feed(kept)
            self._count(len(kept))  # which bounds the work of reading it again

    def _count(self, size: int) -> None:
        self._other_chars += size
        limit = self.config.max_chars
        if self._other_chars > 2 * limit:
            self.refuse(f"the response is longer than max_chars ({limit:,})")

    def _hear_last_signals(self, finish_reason: str | None) -> None:
        if self._has_last_signals:
            return
        self._has_last_signals = True
        reported = None if finish_reason is None else end_of(finish_reason)
        if self.decoder is not None and not self.is_stopped():
            self.take(self.decoder.finish())
        exception = self._signals.exception
        if exception is not None:
            self.take((self.decoder or self._start_decoder(None)).fail(exception))
        if reported is not None and reported.finish_reason is not None:
            self._signals.add_reason(reported)

    def _decide_end(self, stop: Stop | None) -> End:
        """How the turn ended. A cut counts as a runaway if its calls or reasoning were looping."""
        end = self._signals.decide(stop or self._runaway)
        if end.is_cut and stop is None and self._runaway is None:
            if self._call_list.ends_in_a_loop():
                return self._signals.decide(Stop(Ending.REPETITION))
            if self.reasoning is not None and not self.calls and self.text.length() == 0:
                return self._signals.decide(self.reasoning.explain_cut())
        return end

    def _findings(self) -> Findings:
        """Finish each text, and gather all that the judge needs."""
        written = self._written
        if written is not None:
            written.before_finish()
        # With a provider's calls and no text there is nothing to scan.
        answer = self.text.finish() if self.text.length() > 0 or not self.calls else None
        text = "" if answer is None else answer.text
        scan = None if answer is None else answer.scan
        stray = None if written is None else written.finish(text)
        if self._failed_call is not None and not self.calls:
            self._signals.error = self._failed_call
        if answer is not None and answer.stop is None and not self.calls:
            stray = self._calls_in_reasoning(answer) or stray
        if answer is not None and not (self.calls or self.is_call_list()):
            end = self._decide_end(answer.stop)
            moved = self._answer_in_reasoning(text, end)
            record = self._record(scan, None if moved is None else text)
            answer = moved or answer
            return Findings(answer.text, end, record, answer, stray_markup=stray)
        calls_stop, stop = self._call_list.finish(), self.text.stop
        end = self._decide_end(stop or calls_stop)
        prose = written.prose(text) if written is not None and self.calls else text
        record = self._record(scan, prose)
        ends_in_call = written is None or not written.goes_on_after_calls(text)
        calls = self._call_list.findings(end, ends_in_call, record.response_id)
        has_reply = written is None or len(calls) > 0 or written.has_reply(text)
        has_copies = self._call_list.has_copies
        return Findings(text, end, record, None, calls, stop, stray, answer, has_reply, has_copies)

    def _calls_in_reasoning(self, found: TextFindings) -> Markup | None:
        """Take the calls from a reply that is all reasoning, or say why its calls are not taken."""
        written, spans = self._written, found.scan.reasoning
        if written is None or (spans is None and self.reasoning is None):
            return None
        end = self._signals.decide(self._runaway)
        if not end.is_clean or written.has_reply(found.text):
            return None
        if spans is None:
            return written.read_reasoning(self._reasoning_text(), end)
        start, stop = spans[-1]
        return written.read_reasoning(found.text[start:stop], end)

    def _answer_in_reasoning(self, text: str, end: End) -> TextFindings | None:
        """Some servers put all of a reply into the field for reasoning."""
        if self.reasoning is None or end.ending is not Ending.STOP or text.strip():
            return None
        is_one_value = self.config.multiple != "all"
        return answer_in_reasoning(self._reasoning_text(), self.config) if is_one_value else None

    def _reasoning_text(self) -> str:
        """All that the provider sent as reasoning, or nothing if only its start was kept."""
        reasoning = self.reasoning
        text = "" if reasoning is None else reasoning.text()
        return text if reasoning is not None and len(text) == reasoning.length else ""

    def _record(self, scan: Scan | None, prose: str | None) -> Record:
        """The usage, the reasoning and what the next request needs."""
        spans = None if scan is None else scan.reasoning
        if self.decoder is None and spans is None and prose is None:
            return PLAIN_RECORD
        passages = [] if self.reasoning is None else [self.reasoning.text()]
        if scan is not None and spans is not None:
            passages += [scan.text[start:end].strip() for start, end in spans]
        record = (
            PLAIN_RECORD if self.decoder is None else self.decoder.record(self._call_list.recounted)
        )
        if self._runaway is not None and not self.calls:
            record = record.without_side_text()
        reasoning = "\n".join([passage for passage in passages if passage])
        if reasoning or prose is not None:
            record = record._replace(reasoning=reasoning or None, text=prose)
        return record
