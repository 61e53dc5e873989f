"""Joins a reply to the kept text while it streams in."""

import re
from dataclasses import replace

from ..options.config import Config
from ..turn.text import LiveChannel
from .joining import Join, NoJoin, join
from .points import LONGEST_WORD
from .seam import LEAST_WITHHELD, Seam

_COMMA_BEFORE_MEMBER = r""",(?=\s*+[-\d"'\[{])"""
# It counts only once enough text has followed for a seam there to withhold.
_END_OF_WORD = rf"[^\s\]}}:](?=(?:(?<=,)|\s)(?:\s*+\S){{{LEAST_WITHHELD}}})"
# The text up to the last place that is likely to be safe for a seam.
_SETTLED = re.compile(rf".*(?:{_COMMA_BEFORE_MEMBER}|{_END_OF_WORD})", re.DOTALL)
_MAY_END_IN_KEY = re.compile(r'(?:\A|(?<=[{,]))\s*+"[^"]*+\Z')


class ReplyFilter:
    """Stands between a reply and its turn, and drops what the reply has before its new text.

    It also holds the last word back, so that no view shows what a cut would leave behind.
    """

    def __init__(self, seam: Seam | None, config: Config, lag: int) -> None:
        """`lag` is how many characters to hold back. With 0, only the last word or key is held."""
        self.seam = seam
        self.outcome: Join | NoJoin | None = None  # None until the start of the reply is judged
        self.received = 0
        self.length = 0 if seam is None else len(seam.kept)  # of what the turn has been given
        self._lag = lag
        self._reply: list[str] = []
        self._next_try = 0
        self._held = ""
        # The turn's monitors cannot see a reply that is still waiting here, so it has its own.
        watching = replace(config, fail_fast=False) if config.fail_fast else config
        self._waiting = None if seam is None else LiveChannel(watching, None)

    @property
    def has_failed(self) -> bool:
        """Whether the reply is not joined, so that what the turn reads must not be shown."""
        return isinstance(self.outcome, NoJoin)

    def reply(self) -> str:
        """The reply as it came, if there is a seam to join it at."""
        return "".join(self._reply)

    def feed(self, text: str) -> str:
        """The text that the turn may read, now that this has come."""
        self.received += len(text)
        if self.seam is not None:
            self._reply.append(text)
            if self.outcome is None:
                text = self._try_to_join(self.seam, text)
        text = self._held + text
        end = max(0, len(text) - (self._lag or 2 * LONGEST_WORD))
        if not self._lag and (settled := _SETTLED.match(text, end)):
            key = _MAY_END_IN_KEY.search(text, end, settled.end())
            end = settled.end() if key is None else key.start()
        self._held = text[end:]
        self.length += end
        return text[:end]

    def end(self) -> None:
        """No more will come, so settle the join. The rest of the text is still held back."""
        if self.seam is not None and self.outcome is None:
            self._held = self._settle(join(self.seam, self.reply()))

    def flush(self) -> str:
        """The rest of the text."""
        self.end()
        rest, self._held = self._held, ""
        self.length += len(rest)
        return rest

    def _try_to_join(self, seam: Seam, text: str) -> str:
        assert self._waiting is not None
        if self.received >= self._next_try:
            self._next_try = self.received * 9 // 8 + 8  # trying on each chunk would be quadratic
            outcome = join(seam, self.reply(), is_whole=False)
            if outcome is not NoJoin.TOO_SHORT:
                return self._settle(outcome)
        self._waiting.feed(text)
        return "" if self._waiting.stop is None else self._settle(NoJoin.NO_FIT)

    def _settle(self, outcome: Join | NoJoin) -> str:
        """A reply that is not joined still goes to the turn, whose monitors stop a runaway."""
        self.outcome = outcome
        return self.reply()[outcome.offset if isinstance(outcome, Join) else 0 :]
