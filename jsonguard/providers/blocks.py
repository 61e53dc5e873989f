"""Collects the blocks of a response that the next request needs, such as signed reasoning."""

from enum import Enum
from io import StringIO
from types import SimpleNamespace
from typing import Any

from .history import Block, BlockKind

# A low `max_chars` is meant for the answer, and should not cost a turn its signed reasoning.
MIN_ROOM = 1_000_000


class OpenBlock:
    """A block that is still arriving. The block of a call also serves as that call's key."""

    __slots__ = ("calls", "fields", "growing", "is_kept", "is_whole", "kind", "length")

    def __init__(self, kind: BlockKind, is_whole: bool) -> None:
        self.kind = kind
        self.fields: dict[str, Any] = {}
        self.growing: dict[str, StringIO] = {}
        self.length = 0
        self.calls = 1 if kind == "call" else 0  # how many of the turn's calls it stands for
        self.is_whole = is_whole
        self.is_kept = True

    def count(self, text: str) -> str:
        """Note that this piece of the turn's text belongs to this block, and pass it on."""
        self.length += len(text)
        return text


class Blocks:
    """One response's blocks in order, each known by whatever index its API gives it.

    What is kept is bounded. A block that does not fit is left out whole, as is one that was cut,
    because an API refuses half of a signed block.
    """

    def __init__(self, max_chars: int) -> None:
        self._room = max(max_chars, MIN_ROOM)
        self._in_order: list[OpenBlock] = []
        self._by_index: dict[object, OpenBlock] = {}

    def open(
        self, index: object, kind: BlockKind, fields: Any = None, *, is_whole: bool = True
    ) -> OpenBlock:
        """Start a block, which takes the index over from any earlier one."""
        block = self._by_index[index] = OpenBlock(kind, is_whole)
        self._room -= 1
        if self._room >= 0 or kind == "call":
            self._in_order.append(block)
        if fields:
            self.update(block, fields)
        return block

    def at(self, index: object) -> OpenBlock | None:
        """The latest block with this index."""
        return self._by_index.get(index)

    def ensure(self, index: object, kind: BlockKind) -> OpenBlock:
        """The block of this kind at this index, started now if no event has announced it."""
        block = self._by_index.get(index)
        return block if block is not None and block.kind == kind else self.open(index, kind)

    def update(self, block: OpenBlock, fields: Any) -> None:
        """Set these fields, which may be an SDK's object."""
        news = {k: v for k, v in fields_of(fields).items() if block.fields.get(k) != v}
        if news and self._has_room(block, len(repr(news))):
            block.fields.update(news)

    def extend(self, block: OpenBlock, name: str, piece: Any) -> None:
        """Add to a field that arrives in pieces: text to a string, or elements to a list."""
        if isinstance(piece, str):
            if self._has_room(block, len(piece)):
                if name not in block.growing:
                    start = block.fields.get(name)
                    block.growing[name] = StringIO(newline="")
                    block.growing[name].write(start if isinstance(start, str) else "")
                block.growing[name].write(piece)
        elif isinstance(piece, list) and self._has_room(block, len(repr(piece := plain(piece)))):
            if not isinstance(block.fields.get(name), list):
                block.fields[name] = []
            block.fields[name] += piece

    def keep(self, name: str, piece: str) -> None:
        """Add to a field of the message itself, such as its reasoning, which has its own block."""
        self.extend(self.ensure(name, "other"), name, piece)

    def clear(self) -> list[OpenBlock]:
        """Forget every block, and return them."""
        blocks, self._in_order, self._by_index = self._in_order, [], {}
        return blocks

    def take_back_calls(self) -> tuple[OpenBlock, ...]:
        """Leave out the block of every call so far, and return them."""
        calls = tuple(b for b in self._in_order if b.kind == "call")
        self._in_order = [block for block in self._in_order if block.kind != "call"]
        return calls

    def finished(self) -> tuple[Block, ...]:
        """The blocks that may be sent back."""
        return tuple(
            Block(
                block.kind,
                block.fields | {name: text.getvalue() for name, text in block.growing.items()},
                block.length,
                block.calls,
            )
            for block in self._in_order
            if block.is_kept and (block.is_whole or block.kind != "other")
        )

    def _has_room(self, block: OpenBlock, size: int) -> bool:
        if size > self._room:
            block.is_kept = block.is_kept and block.kind != "other"
            return False
        self._room -= size
        return True


def plain(value: Any) -> Any:
    """A copy made of builtin types, with an SDK's objects as the dicts that its server sent."""
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, int, float, bytes)):
        return value
    if isinstance(value, (list, tuple)):
        return [plain(element) for element in value]
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    elif hasattr(type(value), "model_dump"):
        value = value.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    return {k: plain(v) for k, v in value.items()} if isinstance(value, dict) else None


def fields_of(source: Any, *omitted: str) -> dict[str, Any]:
    """The fields that are set on a dict or an SDK's object, as a plain dict."""
    if isinstance(source, dict):
        source = {name: value for name, value in source.items() if name not in omitted}
    fields = plain(source)
    if not isinstance(fields, dict):
        return {}
    return {k: v for k, v in fields.items() if v is not None and k not in omitted}
