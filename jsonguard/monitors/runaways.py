"""Watches one text for a runaway: endless whitespace, or a loop."""

from typing import Final, final

from ..ending import Ending
from ..grammar.patterns import LazyPattern
from ..grammar.source import Transcript
from ..grammar.tree import Position
from ..options.config import Config
from .repetition import Detector, RepeatedControl, RepeatedText, RepeatedUnit
from .stop import Stop

# A control character counts towards `max_repeat` as this many others do.
_CONTROL_WEIGHT: Final = 32
_LEAST_CONTROLS: Final = 16


@final
class RunawayMonitor:
    """Its owner splits the chunks so as to call `look` exactly at each `next_look`.

    So any chunking trips at the same offset. No look is due before `Config.least_limit` is passed.
    """

    def __init__(self, transcript: Transcript, config: Config, live: bool) -> None:
        self._transcript = transcript
        self._controls: Detector | None = None
        # Where two trip at one offset, the first in this list names the ending.
        detectors: list[Detector] = []
        if config.max_whitespace is not None:
            detectors.append(WhitespaceRun(transcript, config.max_whitespace))
        if config.max_repeat is not None:
            length = repeat_length(config.max_repeat, live)
            detectors.append(BlankStretch(transcript, length))
            detectors.append(RepeatedUnit(transcript, length, config.schema))
            copies = config.max_repeat // (_CONTROL_WEIGHT if live else 8 * _CONTROL_WEIGHT)
            self._controls = RepeatedControl(transcript, max(_LEAST_CONTROLS, copies), length)
            detectors.append(self._controls)
        if config.max_text_repeat is not None:
            detectors.append(RepeatedText(transcript, config.max_text_repeat, False))
            if config.stop_counting:
                limit = repeat_length(config.max_text_repeat, live) - 1
                detectors.append(RepeatedText(transcript, limit, True))
        self._detectors = detectors

    def next_look(self, latest: int) -> int:
        """The offset of the next look, or `latest` if that comes first."""
        for detector in self._detectors:
            latest = min(latest, detector.next_look)
        return latest

    def look(self, position: Position) -> Stop | None:
        """The runaway that the text ends in, by the detectors that are due."""
        for detector in self._detectors:
            if detector.next_look <= self._transcript.length or detector is self._controls:
                stop = detector.look(position)
                if stop is not None:
                    return self._named(stop, position)
        return None

    def _named(self, stop: Stop, position: Position) -> Stop:
        """A loop that holds nothing but whitespace is a runaway of whitespace."""
        if stop.ending is Ending.REPETITION:
            text = self._transcript.text()
            loop = text[stop.answer_end :]
            if trailing_blanks(loop) == len(loop):
                return stop_for_blanks(text, position)
        return stop


def repeat_length(limit: int, live: bool) -> int:
    """The length at which repeats of a kind that is often honest are a runaway.

    A live text gets more room than its limit, since an indented matrix of zeros or a worked list
    of cases may yet come to an end. A text that was cut is only being explained.
    """
    return (limit * 7 // 4 if live else limit) + 1


def explain_cut(text: str, config: Config, position: Position) -> Stop | None:
    """The runaway that a finished text ends in, if any."""
    if len(text) <= config.least_limit:
        return None
    transcript = Transcript()
    transcript.append(text)
    return RunawayMonitor(transcript, config, False).look(position)


# This is about twice what the longest reasoning budgets produce.
_SECTION_CHARS: Final = 1_000_000
_IN_ONE_PASSAGE: Final = Position(False, 0, None)


@final
class WatchedText:
    """Reasoning or a refusal in a field of its own. It is not parsed, and has no `max_chars`.

    To bound its memory it is watched in sections, of which only the first and the newest are held.
    """

    def __init__(self, config: Config, live: bool) -> None:
        self.length = 0
        self.stop: Stop | None = None  # once this is set, more text is ignored
        self._config = config
        self._live = live
        longest_limit = max(config.max_repeat or 0, config.max_text_repeat or 0)
        self._section_chars = max(_SECTION_CHARS, 4 * longest_limit)
        self._first = self._section = Transcript()
        self._monitor = RunawayMonitor(self._section, config, True)
        self._next_look = self._next_look_in_section()

    def feed(self, chunk: str) -> str:
        """Add a chunk, and return as much of it as came before any stop."""
        taken = 0
        while taken < len(chunk) and self.stop is None:
            piece = chunk[taken : taken + self._next_look - self._section.length]
            self._section.append(piece)
            taken += len(piece)
            if self._section.length == self._next_look:
                self._look()
        self.length += taken
        return chunk[:taken]

    def text(self) -> str:
        """What is kept of the text: its first section, which is nearly always all of it."""
        return self._first.text()

    def since(self, offset: int) -> str:
        """What is kept of the text from this offset on."""
        first = self._first
        return first.between(offset, first.length) if offset < first.length else ""

    def explain_cut(self) -> Stop | None:
        """The runaway that the text ends in, if any."""
        return explain_cut(self._section.text(), self._config, _IN_ONE_PASSAGE)

    def _look(self) -> None:
        if self._live:
            self.stop = self._monitor.look(_IN_ONE_PASSAGE)
        if self._section.length == self._section_chars:
            self._section = Transcript()
            self._monitor = RunawayMonitor(self._section, self._config, True)
        self._next_look = self._next_look_in_section()

    def _next_look_in_section(self) -> int:
        return self._monitor.next_look(self._section_chars) if self._live else self._section_chars


_SAMPLE: Final = 16
_WIDEST_INDENT: Final = 8
_LONGEST_LINE: Final = 8192
# In a string a newline is two characters, and a slice of the text may split them at either end.
_BLANK_REVERSED: Final = LazyPattern(r"\\?(?:\s|[nrt]\\)*+(?:[nrt]\Z)?")


@final
class WhitespaceRun(Detector):
    """More than `limit` whitespace characters in a row, outside strings, besides indentation."""

    def __init__(self, transcript: Transcript, limit: int) -> None:
        super().__init__(transcript, limit + 1)
        self._limit = limit

    def look(self, position: Position) -> Stop | None:
        """Stop at the first character past the limit."""
        limit = self._limit
        run = 0 if position.in_string else self.transcript.trailing_whitespace(limit + 1)
        if run > limit:
            run = _blanks_but_indentation(self.transcript.tail(limit + _LONGEST_LINE))
        if run > limit:
            return stop_for_blanks(self.transcript.text(), position)
        self.wait(limit + 1 - run)
        return None


@final
class BlankStretch(Detector):
    """`length` characters of whitespace or of its escapes, which is how it looks in a string."""

    def __init__(self, transcript: Transcript, length: int) -> None:
        super().__init__(transcript, length)
        self._length = length

    def look(self, position: Position) -> Stop | None:
        """Stop once the stretch has its length."""
        run = trailing_blanks(self.transcript.tail(_SAMPLE))
        if run == _SAMPLE:
            run = trailing_blanks(self.transcript.tail(self._length))
        if run >= self._length:
            return stop_for_blanks(self.transcript.text(), position)
        self.wait(self._length - run)
        return None


def _blanks_but_indentation(text: str) -> int:
    """The whitespace at the end, less a last line that goes at most one step deeper than before."""
    visible = text.rstrip()
    blanks = text[len(visible) :]
    if not visible or "\n" not in blanks:
        return len(blanks)
    line = visible.rpartition("\n")[2]
    deepest = len(line) - len(line.lstrip()) + _WIDEST_INDENT
    return len(blanks) - min(len(blanks) - blanks.rfind("\n") - 1, deepest)


def trailing_blanks(text: str) -> int:
    """How many characters at the end of `text` are whitespace or its escapes."""
    match = _BLANK_REVERSED.match(text[::-1])
    assert match is not None
    return match.end()


def stop_for_blanks(text: str, position: Position) -> Stop:
    """Only in a string would the whitespace become part of the answer, so only there is it cut."""
    start = len(text) - trailing_blanks(text)
    answer_end = start if position.in_string else len(text)
    return Stop(Ending.WHITESPACE, answer_end=answer_end, runaway_start=start)
