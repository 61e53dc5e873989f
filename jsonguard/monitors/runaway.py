"""Tells when a text ends in a runaway: endless whitespace, or one unit over and over."""

import re
from typing import Final, final

from ..config import Config
from ..ending import Ending
from ..grammar.transcript import Transcript
from .stop import Stop

MAX_UNIT: Final = 512
_NEVER: Final = 1 << 60
_STEP_BACK: Final = 4096
_GLANCE: Final = 48

# Whitespace in a string, where a newline is two characters; the window may start between them.
_BLANK_CONTENT: Final = re.compile(r"[nrt]?(?:\s|\\[nrt])*+\\?")
_BLANK_CONTENT_REVERSED: Final = re.compile(r"\\?(?:\s|[nrt]\\)*+")


@final
class RunawayMonitor:
    """Looks at the end of a live text at offsets that depend on the text alone.

    So tokens between two looks cost nothing, and any chunking trips at the same place.
    """

    def __init__(self, transcript: Transcript, config: Config) -> None:
        self._transcript = transcript
        self._max_whitespace = config.max_whitespace or _NEVER
        self._max_repeat = config.max_repeat or _NEVER
        # Trip late in the allowed span: an indented matrix of zeros is a long, honest repeat.
        self._window = self._max_repeat * 7 // 4 + 1 if config.max_repeat else _NEVER
        self._next_whitespace_look = self._max_whitespace + 1
        self._next_repeat_look = self._window

    def next_look(self) -> int:
        return min(self._next_whitespace_look, self._next_repeat_look)

    def look(self, in_string: bool) -> Stop | None:
        transcript = self._transcript
        offset = transcript.length
        if offset == self._next_whitespace_look:
            allowed = self._max_whitespace
            run = 0 if in_string else transcript.trailing_whitespace(allowed + 1)
            if run > allowed:
                return Stop(Ending.WHITESPACE, answer_end=offset)
            # No run can pass the limit any sooner than this.
            self._next_whitespace_look = offset + allowed + 1 - run
        if offset == self._next_repeat_look:
            if not self._may_be_runaway():
                # Any loop starts inside the glance or later, and needs the rest of a window.
                self._next_repeat_look += max(1, self._window - MAX_UNIT - _GLANCE)
            elif _is_runaway(transcript.tail(self._window)):
                return _locate(transcript.text(), self._window, in_string)
            else:
                self._next_repeat_look += max(1, self._max_repeat // 8)
        return None

    def _may_be_runaway(self) -> bool:
        """A glance at the very end, which clears most texts."""
        tail = self._transcript.tail(min(self._window, MAX_UNIT + _GLANCE))
        if len(tail) < MAX_UNIT + _GLANCE:
            return True
        last = tail[-_GLANCE:]
        return tail.find(last) < MAX_UNIT or _BLANK_CONTENT.fullmatch(last) is not None


def explain_cut(text: str, config: Config, in_string: bool) -> Stop | None:
    """The runaway that a finished text ends in, if any."""
    allowed = config.max_whitespace
    if allowed and not in_string and len(text) > allowed and text[-allowed - 1 :].isspace():
        return Stop(Ending.WHITESPACE, answer_end=len(text))
    allowed = config.max_repeat
    if allowed and len(text) > allowed and _is_runaway(text[-allowed - 1 :]):
        return _locate(text, allowed + 1, in_string)
    return None


def _is_runaway(window: str) -> bool:
    return _period(window) > 0 or _BLANK_CONTENT.fullmatch(window) is not None


def _period(window: str) -> int:
    """The length of the shortest unit that `window` repeats, or 0."""
    longest = min(MAX_UNIT, len(window) // 2)
    period = window.find(window[: len(window) - longest], 1)
    return period if period > 0 and window.endswith(window[:-period]) else 0


def _locate(text: str, size: int, in_string: bool) -> Stop:
    window = text[-size:]
    if _BLANK_CONTENT.fullmatch(window):
        blank = _BLANK_CONTENT_REVERSED.match(text[::-1])
        assert blank is not None
        return Stop(
            Ending.WHITESPACE, answer_end=len(text) - blank.end() if in_string else len(text)
        )
    period = _period(window)
    start = len(text) - size
    step = _STEP_BACK
    while step > 0:
        if start >= step and text.startswith(text[start - step : start], start - step + period):
            start -= step
        else:
            step //= 2
    # The unit's first time is still part of the answer.
    return Stop(Ending.REPETITION, answer_end=start + period)
