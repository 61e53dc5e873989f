"""The text that is being read: all of it so far, and the piece at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from .chars import LOOKAHEAD

if TYPE_CHECKING:
    from mypy_extensions import i64

# Small blocks are seldom a mix of narrow and wide characters, which `join` copies slowly.
_PACK_EVERY: Final = 31


@final
class Transcript:
    """Keeps chunks as they come and packs them into blocks, since a token costs 60 bytes alone."""

    def __init__(self) -> None:
        self.length: i64 = 0
        self._blocks: list[str] = []
        # The list is reused after packing, so only its first `_count` chunks are current.
        self._recent: Final[list[str]] = []
        self._count: i64 = 0

    def append(self, chunk: str) -> None:
        count = self._count
        if count < len(self._recent):
            self._recent[count] = chunk
        else:
            self._recent.append(chunk)
        self._count = count + 1
        self.length += len(chunk)
        if count == _PACK_EVERY:
            self._pack()

    def _pack(self) -> None:
        if self._count > 0:
            is_full = self._count == len(self._recent)
            self._blocks.append("".join(self._recent if is_full else self._recent[: self._count]))
            self._count = 0

    def trailing_whitespace(self, most: i64) -> i64:
        """How many of the last `most` characters are one run of whitespace."""
        if self._count > 0:
            chunk = self._recent[self._count - 1]
            if chunk and not chunk.isspace():
                return min(most, len(chunk) - len(chunk.rstrip()))
        tail = self.tail(most)
        return len(tail) - len(tail.rstrip())

    def between(self, start: i64, end: i64) -> str:
        """A slice of the text. It costs its distance from the newest block, so ask near the end."""
        if self._count > 0 and end == self.length:
            newest = self._recent[self._count - 1]
            if start == end - len(newest):
                return newest  # a reader that keeps up asks for this, and so leaves no tiny blocks
        self._pack()
        pieces: list[str] = []
        block_end = self.length
        index = len(self._blocks) - 1
        while index >= 0 and block_end > start:
            block = self._blocks[index]
            block_start = block_end - len(block)
            if block_start < end:
                pieces.append(block[max(start - block_start, 0) : end - block_start])
            block_end = block_start
            index -= 1
        pieces.reverse()
        return "".join(pieces)

    def tail(self, size: i64) -> str:
        return self.between(self.length - size, self.length)

    def text(self) -> str:
        self._pack()
        if len(self._blocks) != 1:
            self._blocks = ["".join(self._blocks)]
        return self._blocks[0]

    def truncate(self, length: i64) -> None:
        """Forget the text from this offset on."""
        self._blocks = [self.text()[:length]]
        self.length = length


@final
class Cursor:
    """Where the piece that is being read stands in the whole text.

    Chunking cannot matter because of one rule: a step that cannot decide from the text at hand
    changes nothing and waits, and the text from there on comes back with the next chunk.
    """

    def __init__(self, transcript: Transcript) -> None:
        self.transcript: Final = transcript
        self.base: i64 = 0  # the offset of the piece's first character in the whole text
        self.final = False  # no more text will come
        self.waiting = False

    def wait(self, i: i64) -> i64:
        self.waiting = True
        return i

    def lacks(self, text: str, i: i64, size: i64 = LOOKAHEAD) -> bool:
        """Whether fewer than `size` characters from `i` are here, and more may come."""
        return i + size > len(text) and not self.final
