"""Puts streamed tool calls together: which call a fragment belongs to, and what is new in it."""

import json
import re
from collections.abc import Container
from enum import Enum, auto
from typing import Any

from .base import as_text
from .blocks import Blocks, OpenBlock
from .deltas import Call

# Fewer pieces than this may well be deltas of JSON that needs repair, such as `{` and `{`.
_PIECES_FOR_PROOF = 4
_STRUCTURE = re.compile(r'\\.?|["{}\[\]]', re.DOTALL)
_UNFINISHED_TOKEN = re.compile(r"[\w.+\-\\]{0,12}")


class CallRouter:
    """Finds the call that each fragment belongs to.

    Servers leave out the index, always send 0, or count fragments with it. Some repeat the id and
    the name, and some give one id to several calls. So a known id outranks the index, a fragment
    with no name goes on with the open call, and a name after closed arguments starts a new one.
    """

    def __init__(self, blocks: Blocks, tools: Container[str]) -> None:
        self._blocks = blocks
        self._tools = tools
        self._by_index: dict[int | None, _StreamedCall] = {}
        self._by_id: dict[str | tuple[int | None, str], _StreamedCall] = {}
        self._latest: _StreamedCall | None = None

    def route(self, index: int | None, call_id: str, name: str, arguments: Any) -> Call:
        """The fragment as part of its call."""
        text = "" if arguments is None else as_text(arguments)
        call = self._by_id.get((index, call_id)) or self._by_id.get(call_id) if call_id else None
        has_new_id = call is None and call_id != ""
        call = call or (self._latest if index is None else self._by_index.get(index))
        latest = self._latest
        if call is None and latest and latest.id and name == latest.name and not has_new_id:
            call = latest  # this server would have given a new call an id
        if call is None:
            call = latest if not name and self._goes_on(has_new_id, text) else None
        elif not has_new_id and self._is_rest_of_name(call, name):
            name = call.name = call.name + name
        elif call.gives_way_to(index, has_new_id, name, text):
            # The fragments that follow a repeated name need not say whose they are.
            is_repeat = not has_new_id and name in ("", call.name)
            call_id, name = (call_id or call.id, call.name) if is_repeat else (call_id, name)
            call = None
        elif name and not text and call.is_closed():
            call.is_named_again = True
        call = call or _StreamedCall(self._blocks.open(None, "call"), index)
        call.add(call_id, name, text)
        self._latest = self._by_index[index] = call
        if call_id:
            self._by_id[call_id] = call
        if call_id and index is not None:
            self._by_id[index, call_id] = call
        return Call(call.block, call_id, name, text)

    def whole(self, call_id: str, name: str, arguments: Any) -> Call:
        """An entry of a stored list, which is a call of its own unless it is a stray fragment."""
        if name or call_id:
            self._latest = None
        part = self.route(None, "", name, arguments)
        return part._replace(id=call_id)

    def _goes_on(self, has_new_id: bool, text: str) -> bool:
        """Whether a nameless fragment under an unknown index belongs to the latest call."""
        latest = self._latest
        if latest is None or has_new_id:
            return latest is not None and latest.is_open() and text != "" and not _opens(text)
        return not (text.strip() and latest.is_closed()) or latest.is_placeholder()

    def _is_rest_of_name(self, call: "_StreamedCall", name: str) -> bool:
        has_both_parts = name != "" and call.name != "" and not call.pieces
        return has_both_parts and call.name + name in self._tools


class _StreamedCall:
    """A call's fragments so far. Its brackets are followed only when a fragment is in doubt."""

    def __init__(self, block: OpenBlock, index: int | None) -> None:
        self.block = block
        self.index = index
        self.id = ""
        self.name = ""
        self.pieces: list[str] = []
        self.is_named_again = False  # after its arguments, which may announce another call
        self._followed = 0  # how many of the pieces have had their brackets counted
        self._depth = 0
        self._has_opened = self._in_string = self._in_escape = False

    def add(self, call_id: str, name: str, text: str) -> None:
        self.id, self.name = self.id or call_id, self.name or name
        if text:
            self.pieces.append(text)

    def gives_way_to(self, index: int | None, has_new_id: bool, name: str, text: str) -> bool:
        """Whether a fragment that points to this call starts another one all the same."""
        if not name and not self.is_named_again:
            return has_new_id and _opens(text) and self.is_closed()
        if not self.name:
            return has_new_id and self.id != ""
        if name and name != self.name:
            return True
        is_known = self.id != "" or index is not None
        if not self.pieces:
            is_apart = index != self.index or not is_known
            return self.id != "" if has_new_id else is_apart and not text
        if not self.is_closed():
            return has_new_id and (not text or _opens(text))
        if has_new_id or not is_known:
            return True
        return _opens(text) and not (index == self.index and self._is_restated_by(text))

    def _is_restated_by(self, text: str) -> bool:
        """Servers send `{}` before or after the arguments, or all of them again with more."""
        if text == "{}" or self.is_placeholder():
            return True
        try:
            earlier, later = json.loads("".join(self.pieces)), json.loads(text)
        except (ValueError, RecursionError):
            return self._has_text(text)
        if not isinstance(earlier, dict):
            return False
        # With no id, more arguments may as well be those of another call.
        return bool(earlier.items() <= later.items() if self.id else earlier == later)

    def is_open(self) -> bool:
        """Whether its arguments have begun, and have not closed."""
        return bool(self.pieces) and not self.is_closed()

    def is_placeholder(self) -> bool:
        return self._has_text("{}")

    def is_closed(self) -> bool:
        unread = "\\" * self._in_escape + "".join(self.pieces[self._followed :])
        self._followed, self._in_escape = len(self.pieces), False
        for token in _STRUCTURE.findall(unread):
            if token[0] == "\\":
                self._in_escape = len(token) == 1
            elif token == '"':
                self._in_string = not self._in_string
            elif not self._in_string:
                self._depth += 1 if token in "{[" else -1
                self._has_opened = True
        return self._has_opened and self._depth <= 0

    def _has_text(self, text: str) -> bool:
        return len(self.pieces) <= len(text) and "".join(self.pieces) == text


def _opens(text: str) -> bool:
    return text.lstrip().startswith("{")


class FreeText:
    """Presents the input of a custom tool, which is any text, as the arguments `{"input": ...}`.

    It is then watched, shown and judged as any other call. Tabs, line breaks and the like are
    written as numbered escapes, which no repair takes for a backslash that the model meant.
    """

    OPENING = '{"input": "'
    CLOSING = '"}'
    _ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), *b'"\\')}

    @classmethod
    def escaped(cls, text: str) -> str:
        """A piece of the input as it stands between the opening and the closing."""
        return text.translate(cls._ESCAPES)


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


def is_same_json(one: str, other: str) -> bool:
    """Whether both texts are JSON, and differ only in their layout."""
    try:
        first, second = (json.dumps(json.loads(text), sort_keys=True) for text in (one, other))
    except (ValueError, RecursionError):
        return False
    return first == second


def _syntax(text: str) -> _Syntax:
    try:
        json.loads(text, parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        is_in_string = error.msg.startswith("Unterminated string")
        may_go_on = is_in_string or _UNFINISHED_TOKEN.fullmatch(text, error.pos)
        return _Syntax.UNFINISHED if may_go_on else _Syntax.BROKEN
    return _Syntax.WHOLE
