"""One text of a turn: the message's own words, or one call's arguments.

A channel takes that text in chunks, runs the scanner and the monitors over it, and cuts it where a
monitor says to stop. `finish` hands the judge its evidence.
"""

from __future__ import annotations

import codecs
from typing import TYPE_CHECKING, Any, Final, Protocol, final

from ..ending import Ending
from ..grammar.changes import Change
from ..grammar.draft import Fault
from ..grammar.repairs import Path, RepairKind, RepairLog
from ..grammar.tree import Position
from ..grammar.valid import DECLINED, decode_valid
from ..grammar.values import same
from ..monitors.changes import ChangeMonitors, ViewRequest, weight
from ..monitors.runaways import RunawayMonitor, explain_cut
from ..monitors.stop import Stop, stop_for_fault
from ..options.config import Config
from ..scan.candidates import Scan, scan_of_valid_json
from ..scan.scanner import Scanner
from ..scan.state import too_long_a_row
from ..schema.fit import Fit
from ..verdict.findings import TextFindings
from .preview import Preview

if TYPE_CHECKING:
    from mypy_extensions import i64


# A prime, so that no loop of calls can keep in step with it and never be looked at.
_STEP_WITHIN_CALL: Final = 251


class TextFilter(Protocol):
    """Decides what a channel reads of the text that is written to it, and when."""

    received: int  # how many characters have been written

    def feed(self, text: str) -> str:
        """The text to read, now that this has been written."""

    def flush(self) -> str:
        """The rest of the text to read, since no more will be written."""


class Channel:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.stop: Stop | None = None  # once this is set, more text is ignored
        self.filter: TextFilter | None = None
        # While this is set, the text is a written call, whose own channel looks for runaways.
        self.is_in_call = False
        self._half_character = b""

    def write(self, chunk: str) -> None:
        """Take the model's text, through the filter if there is one."""
        self.feed(chunk if self.filter is None else self.filter.feed(chunk))

    def begin_reply(self, text_filter: TextFilter) -> None:
        """Pass what is written next through a filter. A character cut in half before is dropped."""
        self.filter = text_filter
        self._half_character = b""

    def flush(self) -> None:
        """Read what the filter has held back, and take the filter away."""
        if self.filter is not None:
            self.feed(self.filter.flush())
            self.filter = None

    def feed(self, chunk: str) -> None:
        raise NotImplementedError

    def text(self) -> str:
        raise NotImplementedError

    def length(self) -> int:
        return len(self.text())

    def since(self, offset: int) -> str:
        return self.text()[offset:]

    def finish(self) -> TextFindings:
        """No more text will come."""
        raise NotImplementedError

    def scanner(self) -> Scanner:
        """What reads the text. Once it has been asked for, it gets each chunk as that comes."""
        raise NotImplementedError

    def feed_until_stopped(self, chunk: str) -> bool:
        """Like `feed`, and return whether more may be fed."""
        self.feed(chunk)
        return self.stop is None

    def stop_at(self, offset: int, ending: Ending | None) -> None:
        """Stop for the sake of the call at `offset`, and keep none of the chunk that stopped it."""
        self._stop_with(Stop(ending))
        self.scanner().transcript.truncate(offset)

    def feed_bytes(self, chunk: bytes) -> None:
        data = self._half_character + chunk
        try:
            text, used = codecs.utf_8_decode(data, "strict", False)
        except UnicodeDecodeError as error:
            self.write(data[: error.start].decode())
            self.flush()
            self._refuse_bytes(data[error.start :])
        else:
            self._half_character = data[used:]
            self.write(text)

    def refuse(self, message: str, is_limit: bool) -> None:
        """Stop here, and reject whatever has come."""
        if self.stop is None:
            self._stop_with(stop_for_fault(Fault(len(self.text()), (), message, is_limit)))

    def _stop_with(self, stop: Stop) -> None:
        self.stop = stop

    def _refuse_bytes(self, rest: bytes) -> None:
        self.refuse(f"the input is not UTF-8 (byte 0x{rest[0]:02X})", False)

    def _stop_for_length(self) -> None:
        limit = self.config.max_chars
        message = f"the text is longer than max_chars ({limit:,})"
        self._stop_with(stop_for_fault(Fault(limit, (), message, True)))

    def _finish_scanning(self, scanner: Scanner) -> None:
        """Let the scanner finish, and see whether the text ends in a fault or a runaway."""
        position = scanner.position()
        scanner.finish()
        if scanner.limit is not None:
            self._stop_with(stop_for_fault(scanner.limit))
        elif len(self._half_character) > 0 and not scanner.in_value():
            self._refuse_bytes(self._half_character)  # inside a value, it is just part of the cut
        if self.stop is None and not scanner.has_closed_value():
            self.stop = explain_cut(self.text(), self.config, position)

    def _evidence(
        self, scanner: Scanner, text: str, skipped: dict[int, list[Path]] | None
    ) -> TextFindings:
        stop = self.stop
        if stop is not None and stop.answer_end is not None and stop.answer_end < len(text):
            scanner = Scanner(self.config.grammar)
            scanner.feed(text[: stop.answer_end])
            scanner.finish()
        return TextFindings(text, scanner.scan(), stop, skipped)


@final
class StoredChannel(Channel):
    """Text that is already whole. Nothing needs stopping, so it is read once, at the end."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._pieces: list[str] = []  # what the scanner has not been given
        self._scanner: Scanner | None = None
        self._undecoded = ""  # what follows a bad byte, so that the caller still gets all the text
        self._is_decoded = False
        self._data: Any = None
        self._fit: Fit | None = None

    def reuse(self, data: Any, fit: Fit | None) -> None:
        """Take what `decode_valid` and the schema have said of the text, so neither runs twice."""
        self._is_decoded, self._data, self._fit = True, data, fit

    def feed(self, chunk: str) -> None:
        if self.stop is not None:
            return
        if self._scanner is None or len(self._pieces) > 0:
            self._pieces.append(chunk)
        else:
            self._scanner.feed(chunk)

    def text(self) -> str:
        rest = self._pieces[0] if len(self._pieces) == 1 else "".join(self._pieces)
        return rest if self._scanner is None else self._scanner.transcript.text() + rest

    def scanner(self) -> Scanner:
        if self._scanner is None:
            self._scanner = Scanner(self.config.grammar)
        return self._scanner

    def finish(self) -> TextFindings:
        text = self.text()
        options = self.config.grammar
        if len(text) > self.config.max_chars:
            self._stop_for_length()
            return self._evidence(Scanner(options), text, None)
        if self.stop is None and len(self._half_character) == 0 and self._scanner is None:
            data = self._data if self._is_decoded else decode_valid(text, options)
            if data is not DECLINED:
                return TextFindings(text, scan_of_valid_json(text, data), fit=self._fit)
            if (fault := too_long_a_row(text)) is not None:
                self._stop_with(stop_for_fault(fault))
                return self._evidence(Scanner(options), text, None)
        scanner = self.scanner()
        self._pieces = []
        scanner.feed(text[scanner.transcript.length :])
        if self.stop is None:
            self._finish_scanning(scanner)
        return self._evidence(scanner, scanner.transcript.text() + self._undecoded, None)

    def _refuse_bytes(self, rest: bytes) -> None:
        super()._refuse_bytes(rest)
        self._undecoded += rest.decode(errors="backslashreplace")


@final
class LiveChannel(Channel):
    """Text that is read as it arrives, so that it can be shown and stopped."""

    def __init__(self, config: Config, request: ViewRequest | None) -> None:
        super().__init__(config)
        monitors = None
        subscription = None if request is None else request.subscription
        if config.stops_early or (request is not None and request.checks_items):
            monitors = ChangeMonitors(config, request, self._between)
            subscription = monitors.subscription()
        self.preview = Preview(config, subscription is not None)
        self._scanner = Scanner(config.grammar, self.preview, subscription)
        self._monitors = monitors
        self._runaways: RunawayMonitor | None = None  # a short text never needs one
        self._next_look: i64 = config.least_limit + 1

    def feed(self, chunk: str) -> None:
        scanner = self._scanner
        if scanner.transcript.length + len(chunk) >= self._next_look:
            self._feed_across_looks(chunk)
            return
        scanner.feed(chunk)
        if self._monitors is not None or scanner.limit is not None:
            self._check(scanner)

    def text(self) -> str:
        return self._scanner.transcript.text()

    def length(self) -> int:
        return self._scanner.transcript.length

    def since(self, offset: int) -> str:
        return self._scanner.transcript.between(offset, self.length())

    def scanner(self) -> Scanner:
        return self._scanner

    def value(self) -> Any:
        return self.preview.value()

    def take_changes(self) -> list[Change]:
        """The changes that the view asked for, since it last took them."""
        monitors = self._monitors
        if monitors is None:
            return self.preview.take_changes()
        changes, monitors.for_view = monitors.for_view, []
        return changes

    def evidence_if_closed(self) -> TextFindings | None:
        """What `finish` would give now, if the text ends on a closed value. It may yet go on."""
        scanner = self._scanner
        if self.stop is not None or scanner.has_unread_text() or not scanner.has_closed_value():
            return None
        return self._evidence(scanner, self.text(), self._skipped())

    def finish(self) -> TextFindings:
        stop = self.stop
        if stop is None or stop.answer_end is not None:
            self._finish_scanning(self._scanner)
            if self._monitors is not None:
                # The text is over, so a violation found now is left for the judge to find too.
                self._monitors.review(self.preview.take_changes())
                self._monitors.finish()
        text = self.text()
        stop = self.stop
        if stop is not None and stop.fault is not None:
            text = text[: stop.fault.offset + 1]  # how much came with it depends on the chunking
            runaway = explain_cut(text, self.config, Position(False, None, None))
            if runaway is not None:
                self.stop = Stop(runaway.ending, fault=stop.fault)
        return self._evidence(self._scanner, text, self._skipped())

    def _check(self, scanner: Scanner) -> None:
        """See whether what the scanner has just read stops the text."""
        if self._monitors is not None and self.preview.has_changes():
            self._review(self._monitors)
        if scanner.limit is not None and self.stop is None:
            self._stop_with(stop_for_fault(scanner.limit))

    def _feed_across_looks(self, chunk: str) -> None:
        """Split the chunk at each offset where the runaway monitor wants to look."""
        start = 0
        while not self._is_stopped():
            room = self._next_look - self._scanner.transcript.length
            self._scanner.feed(chunk[start : start + room])
            self._check(self._scanner)
            start += room
            if start > len(chunk) or self._is_stopped() or self._scanner.is_paused:
                return
            self._look()

    def _is_stopped(self) -> bool:
        """After a test of the attribute itself, compiled code would take it to stay None."""
        return self.stop is not None

    def _look(self) -> None:
        if self.length() > self.config.max_chars:
            self._stop_for_length()
            return
        if self.is_in_call:
            self._next_look = min(self.length() + _STEP_WITHIN_CALL, self.config.max_chars + 1)
            return
        if self._runaways is None:
            self._runaways = RunawayMonitor(self._scanner.transcript, self.config, True)
        stop = self._runaways.look(self._scanner.position())
        self._next_look = self._runaways.next_look(self.config.max_chars + 1)
        if stop is not None:
            self._stop_with(stop)

    def _review(self, monitors: ChangeMonitors) -> None:
        stop = monitors.review(self.preview.take_changes())
        if stop is not None:
            self._rewind(monitors)
            self._stop_with(stop)

    def _rewind(self, monitors: ChangeMonitors) -> None:
        """Read the text again, only as far as the character that gave the monitors their reason.

        The chunk may have gone on past it, and the result must not show by how much.
        """
        text = self.text()
        self.preview = Preview(self.config, True)
        self._scanner = Scanner(self.config.grammar, self.preview, monitors.subscription())
        progress = 0
        start, end = 0, monitors.newest_offset
        while progress < monitors.progress and start < len(text):
            self._scanner.feed(text[start:end])
            for change in self.preview.take_changes():
                progress += weight(change)
            start, end = end, end + 1

    def _between(self, start: int, end: int) -> str:
        return self._scanner.transcript.between(start, min(end, self.length()))

    def _skipped(self) -> dict[int, list[Path]] | None:
        return None if self._monitors is None else self._monitors.skipped()

    def _stop_with(self, stop: Stop) -> None:
        self.stop = stop
        self._next_look = 0  # which sends every later chunk down the path that ignores it


def answer_in_reasoning(reasoning: str, config: Config) -> TextFindings | None:
    """The answer that a server has left in the reasoning, if there can be no doubt about it.

    It must stand apart at the very end, with no other value before it that could be the answer.
    """
    candidates = _findings_in(reasoning, config).scan.candidates
    if len(candidates) == 0:
        return None
    last = candidates[-1]
    is_at_end = last.placement.stands_apart and reasoning[last.end :].strip("`*. \t\r\n") == ""
    if not (is_at_end and last.is_closed() and not last.is_scalar() and config.may_fit(last.value)):
        return None
    for other in candidates[:-1]:
        if not other.is_closed() or (
            config.may_fit(other.value) and not same(other.value, last.value)
        ):
            return None
    found = _findings_in(reasoning[last.start : last.end], config)
    wrappers = RepairLog()
    wrappers.add(RepairKind.REASONING, 0)
    wrappers.add(RepairKind.INLINE_VALUE, 0)
    return found.with_scan(Scan(found.text, found.scan.candidates, wrappers))


def _findings_in(text: str, config: Config) -> TextFindings:
    channel = StoredChannel(config)
    channel.feed(text)
    return channel.finish()
