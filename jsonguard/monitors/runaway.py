"""Runs the detectors of runaways over one text, live or stored."""

from typing import final

from ..config import Config
from ..ending import Ending
from ..grammar.source import Transcript
from ..grammar.tree import Position
from .detector import Detector
from .repeated_text import RepeatedText
from .repeated_unit import RepeatedUnit
from .stop import Stop
from .whitespace import BlankStretch, WhitespaceRun, stop_for_blanks, trailing_blanks


@final
class RunawayMonitor:
    """Its owner splits the chunks so as to call `look` exactly at each `next_look`.

    So any chunking trips at the same offset. No look is due before `Config.least_limit` is passed.
    """

    def __init__(self, transcript: Transcript, config: Config, live: bool) -> None:
        self._transcript = transcript
        # Where two trip at one offset, the first in this list names the ending.
        detectors: list[Detector] = []
        if config.max_whitespace is not None:
            detectors.append(WhitespaceRun(transcript, config.max_whitespace))
        if config.max_repeat is not None:
            length = repeat_length(config.max_repeat, live)
            detectors.append(BlankStretch(transcript, length))
            detectors.append(RepeatedUnit(transcript, length, config.schema))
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
            if detector.next_look <= self._transcript.length:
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
