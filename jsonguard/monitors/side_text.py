"""Watches text that a provider sends beside the answer: reasoning, or a refusal."""

from typing import Final, final

from ..config import Config
from ..grammar.source import Transcript
from ..grammar.tree import Position
from .runaway import RunawayMonitor, explain_cut
from .stop import Stop

# This is about twice what the longest reasoning budgets produce.
_SECTION_CHARS: Final = 1_000_000
_IN_ONE_PASSAGE: Final = Position(False, 0, None)


@final
class SideText:
    """It is never parsed, and `max_chars` does not limit it.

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
