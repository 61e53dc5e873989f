"""Puts streamed tool calls together: which call a fragment belongs to, and what is new in it."""

import json
import re
from enum import Enum, auto

from .blocks import Blocks, OpenBlock

# Fewer pieces than this may well be deltas of JSON that needs repair, such as `{` and `{`.
_PIECES_FOR_PROOF = 4
_UNFINISHED_TOKEN = re.compile(r"[\w.+\-\\]{0,12}")


class CallKeys:
    """Knows each call of one response by its index and by its id."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._by_index: dict[int | None, OpenBlock] = {}
        self._by_id: dict[tuple[int | None, str], OpenBlock] = {}

    def block_of(self, index: int | None, call_id: str, name: str, position: int) -> OpenBlock:
        """The block of the call that a part, at this position in its list, belongs to."""
        block = self._by_id.get((index, call_id), self._by_index.get(index))
        has_new_id = call_id != "" and (index, call_id) not in self._by_id
        # Without an index, a name starts a call unless a known id leads its list.
        is_unnumbered_call = index is None and (position > 0 or not call_id)
        if block is None or (name and (has_new_id or is_unnumbered_call)):
            block = self._blocks.open(None, "call")
        self._by_index[index] = block
        if call_id:
            self._by_id[index, call_id] = block
        return block


class _Syntax(Enum):
    WHOLE = auto()
    UNFINISHED = auto()
    BROKEN = auto()


class Snapshots:
    """Some servers send the arguments so far in each chunk, in place of the new part.

    Pieces are snapshots only if each starts with the one before it, and they cannot be joined
    into JSON. `{"a":` followed by `{"a": 1` could be either, so pieces are held until that is
    settled. Deltas of valid JSON are therefore never mistaken, however they are split.
    """

    def __init__(self) -> None:
        self._pieces: list[str] = []  # the first has been passed on, and the others are held
        self._are_deltas = False
        self._are_snapshots = False
        self._next_check = _PIECES_FOR_PROOF

    def new_text(self, piece: str) -> str:
        """The text that is now known to be new."""
        if self._are_deltas:
            return piece
        pieces = self._pieces
        pieces.append(piece)
        if len(pieces) == 1:
            self._are_deltas = not piece.lstrip().startswith("{")
            return piece
        if not piece.startswith(pieces[-2]):
            return self._as_deltas()
        if self._are_snapshots:
            return self._as_snapshots()
        if len(pieces) < self._next_check:
            return ""
        self._next_check *= 2  # which keeps the work linear
        try:
            return self._as_snapshots() if _syntax("".join(pieces)) is _Syntax.BROKEN else ""
        except RecursionError:
            return self._as_deltas()  # only deltas join into JSON that nests ever deeper

    def rest(self, *, is_whole: bool) -> str:
        """What is still held when the stream ends. `is_whole` says that it ended normally."""
        if len(self._pieces) < 2:
            return ""
        text = "".join(self._pieces)
        try:
            joined, last = _syntax(text), _syntax(self._pieces[-1])
        except RecursionError:
            return self._as_deltas()
        if joined is _Syntax.BROKEN:
            are_snapshots = last is _Syntax.WHOLE or text.count("{") != text.count("}")
        else:
            are_snapshots = is_whole and joined is _Syntax.UNFINISHED and last is _Syntax.WHOLE
        return self._as_snapshots() if are_snapshots else self._as_deltas()

    def _as_deltas(self) -> str:
        held, self._pieces, self._are_deltas = self._pieces[1:], [], True
        return "".join(held)

    def _as_snapshots(self) -> str:
        passed_on, latest = self._pieces[0], self._pieces[-1]
        self._pieces, self._are_snapshots = [latest], True
        return latest[len(passed_on) :]


def _syntax(text: str) -> _Syntax:
    try:
        json.loads(text, parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        is_in_string = error.msg.startswith("Unterminated string")
        may_go_on = is_in_string or _UNFINISHED_TOKEN.fullmatch(text, error.pos)
        return _Syntax.UNFINISHED if may_go_on else _Syntax.BROKEN
    return _Syntax.WHOLE
