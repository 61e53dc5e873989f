"""The piece of text being read, and the one way to wait for more of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from .chars import LOOKAHEAD
from .transcript import Transcript

if TYPE_CHECKING:
    from mypy_extensions import i64


@final
class Cursor:
    """Chunking cannot matter because of one rule: a step that cannot decide from the text at
    hand changes nothing and waits, and the text from there on comes back with the next chunk.
    """

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.base: i64 = 0  # the offset of the piece's first character in the whole text
        self.final = False  # no more text will come
        self.waiting = False

    def wait(self, i: i64) -> i64:
        self.waiting = True
        return i

    def lacks(self, text: str, i: i64, size: i64 = LOOKAHEAD) -> bool:
        """Whether fewer than `size` characters from `i` are here, and more may come."""
        return i + size > len(text) and not self.final
