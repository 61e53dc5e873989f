"""Joins the calls that a model writes in its text to the turn's list of calls.

It is loaded only if the caller gives tools. Without `text_calls` the calls are still found, so that
their reply does not pass for a finished one, but none is kept.
"""

from collections.abc import Callable

from ..ending import Ending
from ..grammar.repairs import RepairKind
from ..monitors.changes import ViewRequest
from ..options.config import Config
from ..providers.deltas import Call, End
from ..scan.call_formats.formats import OPENER_IN_REASONING
from ..scan.call_formats.reader import CallReader
from ..scan.call_formats.source import CallStoppedError
from ..scan.scanner import Scanner
from ..scan.segments import CALL, MARKUP, REASONING, VALUE, WORDS, Markup, Segments
from .call_list import CallList
from .text import Channel, LiveChannel, StoredChannel
from .tool_calls import PendingCall

_MAY_BE_DRAFT = "it stands in reasoning, so it may be a draft"


class WrittenCalls:
    """The sink of a `CallReader`. The key of each call that it adds is the call's `Markup`."""

    def __init__(self, config: Config, call_list: CallList) -> None:
        self._config = config
        self._call_list = call_list
        self._keeps_calls = config.text_calls
        self._is_outranked = False
        self._request: ViewRequest | None = None
        self._text: Channel = StoredChannel(config)
        self._reader: CallReader | None = None
        self._segments: Segments | None = None
        self._kept: list[Markup] = []
        self._markup: Markup | None = None  # of the open call
        self._call: PendingCall | None = None  # the open call, if it is kept
        self._unkept: Channel | None = None  # finds the end of its arguments, if it is not

    # What the turn asks.

    def follow(self, text: Channel, request: ViewRequest | None) -> None:
        """Read the calls in this text, in place of any earlier one."""
        self.withdraw(self._kept)
        self._text, self._request, self._reader, self._segments = text, request, None, None
        self._markup = self._call = None
        self._is_outranked = len(self._call_list.calls) > 0
        if isinstance(text, LiveChannel):
            self._join(text)

    def yield_to_native_calls(self) -> None:
        """The provider has sent a call of its own, which outranks any in the text."""
        if not self._is_outranked:
            self._is_outranked = True
            self.withdraw(self._kept)

    def before_finish(self) -> None:
        """Stored text is read at its end, and most of it needs no search for calls."""
        if self._reader is not None:
            return
        text, config = self._text.text(), self._config
        is_answer = config.schema is not None and text[:1] == "{" and "<" not in text
        if text and not (is_answer and not any(name in text for name in config.tools or ())):
            self._join(self._text)

    def finish(self, text: str) -> Markup | None:
        """Once the text is finished: what is wrong with the markup in it that gave no call."""
        if self._reader is None or self._is_outranked:
            return None
        stop = self._text.stop
        if stop is not None and (stop.fault is not None or stop.violation is not None):
            # The text is refused, and which of its calls were read depends on the chunking.
            self.withdraw(self._kept)
            return None
        stray = self._reader.finish(text)
        has_calls = self._reader.calls or self._markup or stray.is_cut or stray.fault
        if has_calls and not self._keeps_calls:
            stray.doubt = stray.doubt or "it was not made as a call"
        return stray

    def has_reply(self, text: str) -> bool:
        """Whether the text holds anything but reasoning and special tokens."""
        if self._segments is None:
            return text != ""
        segments = self._segments.between(0, len(text))
        said = (one for one in segments if one.kind != REASONING and one.kind != MARKUP)
        return any(not text[one.start : one.end].isspace() for one in said)

    def read_reasoning(self, reasoning: str, end: End) -> Markup | None:
        """Take the calls that end the reasoning of a reply that holds nothing else."""
        if not any(name in reasoning for name in self._config.tools or ()):
            return None
        channel = StoredChannel(self._config)
        channel.feed(reasoning)
        segments = self._segments
        self._text = channel
        self._join(channel)
        channel.finish()
        stray, self._segments = self.finish(reasoning), segments
        assert self._reader is not None
        stray = stray or Markup(0)
        calls = self._reader.calls
        if not self._keeps_calls:
            return stray if calls else None
        # Only a normal end shows that the model was done, and not cut in the middle of a draft.
        is_done = end.ending is Ending.STOP or OPENER_IN_REASONING.occurs_in(reasoning)
        is_whole = not (stray.doubt or stray.fault or stray.is_cut)
        if calls and is_done and is_whole and not any(call.doubt for call in calls):
            for call in calls:
                call.guesses.append(RepairKind.INLINE_VALUE)
            return None
        self.withdraw(self._kept)
        draft = Markup(0)
        draft.doubt = _MAY_BE_DRAFT if calls or stray.is_cut else ""
        return draft

    def goes_on_after_calls(self, text: str) -> bool:
        """Whether more was written after the last call, so that no cut can have touched it."""
        end = self._kept[-1].end if self._kept else None
        return end is not None and text[end:].strip() != ""

    def prose(self, text: str) -> str:
        """What the model said, without its written calls, reasoning and special tokens."""
        if self._segments is None or not self._keeps_calls:
            return text
        said = (one for one in self._segments.between(0, len(text)) if one.kind in (*WORDS, VALUE))
        return "".join(text[one.start : one.end] for one in said).strip()

    def text_without_calls(self, channel: Channel, start: int) -> tuple[str, int]:
        """The text from `start` on, as far as the scanner has read, with its calls left out."""
        text = channel.since(start)
        if self._segments is None:
            return text, start + len(text)
        scanner = channel.scanner()
        end = channel.length() if scanner.state.cursor.final else scanner.read_length()
        kept = (one for one in self._segments.between(start, end) if one.kind != CALL)
        return "".join(text[one.start - start : one.end - start] for one in kept), max(start, end)

    # What the reader tells. `CallSink` describes these.

    def begin(self, call: Markup) -> None:
        self._markup, self._call, self._unkept = call, None, None
        if self._keeps_calls and not self._is_outranked:
            self._call = self._call_list.add(Call(call), self._request)
            if self._call is None:
                self._stop(Ending.REPETITION)
            self._kept.append(call)
            self._call_list.follow(call)
            self._text.is_in_call = True

    def add_name(self, name: str) -> None:
        if self._call is not None:
            self._add(self._call, Call(self._markup, None, name))

    def write(self, arguments: str) -> None:
        if self._call is not None:
            self._add(self._call, Call(self._markup, arguments=arguments))
        elif self._unkept is not None:
            self._unkept.feed(arguments)

    def writer(self) -> Callable[[str], bool]:
        channel = self._unkept if self._call is None else self._call.channel()
        return (lambda arguments: True) if channel is None else channel.feed_until_stopped

    def scanner(self) -> Scanner:
        if self._call is not None:
            return self._call.channel().scanner()
        self._unkept = StoredChannel(self._config)
        return self._unkept.scanner()

    def end(self) -> None:
        self._call_list.follow(None)
        self._markup = self._call = self._unkept = None
        self._text.is_in_call = False

    def withdraw(self, calls: list[Markup]) -> None:
        if calls and self._kept and calls[-1] is self._kept[-1]:
            self._call_list.withdraw(tuple(calls))
            del self._kept[-len(calls) :]

    def _join(self, text: Channel) -> None:
        scanner = text.scanner()
        self._reader = CallReader(scanner, self._config, self)
        self._segments = scanner.state.segments

    def _add(self, call: PendingCall, part: Call) -> None:
        call.add(part)
        stop = call.stop()
        if stop is not None:
            self._stop(stop.ending)

    def _stop(self, ending: Ending | None) -> None:
        assert self._markup is not None
        self._text.stop_at(self._markup.start, ending)
        raise CallStoppedError
