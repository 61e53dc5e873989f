"""The text read so far."""

from typing import final


@final
class Transcript:
    """Keeps chunks as they come and packs them on demand, since a token costs 60 bytes alone."""

    def __init__(self) -> None:
        self.length = 0
        self._blocks: list[str] = []
        self._recent: list[str] = []

    def append(self, chunk: str) -> None:
        self._recent.append(chunk)
        self.length += len(chunk)

    def pack(self) -> None:
        if self._recent:
            self._blocks.append("".join(self._recent))
            self._recent.clear()

    def between(self, start: int, end: int) -> str:
        """A slice of the text. It costs its distance from the newest block, so ask near the end."""
        self.pack()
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

    def tail(self, size: int) -> str:
        return self.between(self.length - size, self.length)

    def text(self) -> str:
        self.pack()
        whole = "".join(self._blocks)
        self._blocks = [whole]
        return whole
