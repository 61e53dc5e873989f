"""Counts what speaks against one reading of an outline: in the schema, the layout and the siblings.

The counts mean nothing alone. They are compared between readings of the same tokens.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from typing import Final, Protocol, final

from ..grammar.repairs import Path
from .outline import CLOSER_OF, CLOSERS, KEY, OPENERS, SCALAR, Token
from .pairing import BracketChange

_UNKNOWN: Final = -1
_TYPE_OF: Final = {"{": "object", "[": "array"}
_CONTAINER_TYPES: Final = frozenset(_TYPE_OF.values())


class SchemaBranch(Protocol):
    """One alternative of a `SchemaNode`."""

    @property
    def types(self) -> Set[str]: ...
    @property
    def properties(self) -> Set[str]: ...
    @property
    def required(self) -> Iterable[str]: ...
    @property
    def min_items(self) -> float: ...
    @property
    def max_items(self) -> float: ...


class SchemaNode(Protocol):
    """What scoring asks of a `schema.Shape`. It cannot import one, as `schema` imports it."""

    @property
    def types(self) -> Set[str]: ...
    @property
    def branches(self) -> Sequence[SchemaBranch]: ...
    def child(self, step: str | int) -> SchemaNode: ...


@final
class Objections:
    """What speaks against a reading. Less is better in each count."""

    def __init__(self) -> None:
        self.overwritten = 0  # members that replace an earlier one
        self.violations = 0  # what the schema rules out
        self.undeclared = 0  # keys that the schema does not name in their object
        self.layout = 0  # tokens whose indentation or commas do not suit their place
        self.outdented = 0  # entries that stand left of their siblings and of their bracket
        self.mixed = 0  # values of another type than their siblings
        self.unlike = 0  # goes down for each row or object with the shape of an earlier one

    def against_schema(self) -> int:
        """A key in an object that does not name it is likely to be lost, so it weighs double."""
        return self.violations + 2 * self.undeclared


@final
class _OpenContainer:
    def __init__(self, opener: str, place: int, shape: SchemaNode | None, indent: int) -> None:
        self.opener = opener
        self.place = place  # a hash of its path with no indexes, which like siblings share
        self.shape = shape  # None where the schema says nothing, or wants another type
        self.indent = indent  # of its opener's line
        self.entry_indent = _UNKNOWN  # of its first entry that starts a line
        self.is_spread = False  # its first entry starts a line, so its closer should
        self.size = 0
        self.key = ""
        self.keys: set[str] = set()
        self.settled_keys: set[str] = self.keys  # shared among the readings that branch off
        self.keys_hash = 0
        self.is_flat = True  # it holds only scalars
        self.rows = 0  # how many of its items are arrays
        self.row_size = _UNKNOWN  # the length of the latest array among its items

    def branch(self) -> _OpenContainer:
        other = _OpenContainer(self.opener, self.place, self.shape, self.indent)
        other.entry_indent, other.is_spread = self.entry_indent, self.is_spread
        other.size, other.key, other.keys_hash = self.size, self.key, self.keys_hash
        other.is_flat, other.rows, other.row_size = self.is_flat, self.rows, self.row_size
        other.settled_keys = self.keys
        return other

    def has(self, key: str) -> bool:
        return key in self.keys or key in self.settled_keys

    def newest_step(self) -> str | int:
        return self.key if self.opener == "{" else self.size - 1


@final
class Scorer:
    """Walks one reading of an outline, in which the brackets pair up, and counts objections."""

    def __init__(self, tokens: list[Token], shape: SchemaNode | None) -> None:
        self.objections: Final = Objections()
        self.symbols: Final[list[str]] = []  # two readings with the same give the same value
        self._tokens: Final = tokens
        self._root_shape: Final = shape
        self._index = 0
        self._open: list[_OpenContainer] = []
        self._previous = KEY  # the latest symbol; the root is due like a member's value
        self._commas = 0  # those before a removed token, which now stand before the next
        self._seen: set[tuple[int, str]] = set()  # the sets of keys, and the types at each place
        self._settled_seen = self._seen

    def branch(self) -> Scorer:
        """A scorer that goes on from here with no objections yet. Use it up before this one."""
        other = Scorer(self._tokens, self._root_shape)
        other._index, other._previous, other._commas = self._index, self._previous, self._commas
        other._open = [container.branch() for container in self._open]
        other._settled_seen = self._seen
        return other

    def depth(self) -> int:
        """How many containers are open."""
        return len(self._open)

    def container_path(self) -> Path:
        """The path of the innermost open container."""
        return tuple([container.newest_step() for container in self._open[:-1]])

    def read_to(self, end: int) -> None:
        """Read the tokens before the index `end`, as they are written."""
        while self._index < end:
            self._read(self._tokens[self._index].symbol)

    def make(self, change: BracketChange) -> None:
        """Read up to `change`, and then what it puts there."""
        self.read_to(change.index)
        token = self._tokens[change.index]
        if change.removed and change.added:
            for symbol in change.added:
                self._read(symbol)
        elif change.removed:
            self._commas += token.commas
            self._index += 1
            self.objections.layout += change.index > 0 and self._has_own_level(change.index)
        elif change.added in OPENERS:
            self._supply_opener(change.added, token)
        else:
            for symbol in change.added:
                self._take(symbol, token, _UNKNOWN)

    def _supply_opener(self, opener: str, before: Token) -> None:
        # On a line of its own, the opener would have stood to the left of its first entry.
        indent = before.indent
        if self._previous == KEY and self._open:
            indent = self._tokens[self._index - 1].indent
        elif before.starts_line or not self._open:
            indent = _UNKNOWN
        self._check_commas(opener, before.commas)
        self._commas = -before.commas
        self._take(opener, before, indent)

    def _read(self, symbol: str) -> None:
        token = self._tokens[self._index]
        self._index += 1
        self._check_commas(symbol, token.commas)
        if symbol in CLOSERS:
            self._check_closer_layout(token)
        elif self._previous != KEY and token.starts_line:
            self._check_entry_layout(token)
        elif self._open:
            self.objections.layout += token.starts_line  # a value stands on the line of its key
        self._take(symbol, token, token.indent)

    def _take(self, symbol: str, token: Token, indent: int) -> None:
        self.symbols.append(symbol)
        self._previous = symbol
        if symbol == KEY:
            self._add_key(token.name)
        elif symbol in CLOSERS:
            self._close()
        else:
            self._add_value(symbol, token, indent)

    # The layout.

    def _check_commas(self, symbol: str, commas: int) -> None:
        follows_value = self._previous == SCALAR or self._previous in CLOSERS
        self.objections.layout += self._commas + commas != (follows_value and symbol not in CLOSERS)
        self._commas = 0

    def _has_own_level(self, index: int) -> bool:
        """Whether the writer indented for this closer, which a closer too many is seldom given."""
        before, closer, after = self._tokens[index - 1 : index + 2]
        suits = CLOSER_OF[self._open[-1].opener] if self._open else CLOSERS
        return (closer.starts_line and closer.symbol in suits) and not any(
            one.symbol in CLOSERS and one.indent == closer.indent for one in (before, after)
        )

    def _check_entry_layout(self, token: Token) -> None:
        top = self._open[-1]
        is_outside = token.indent <= top.indent
        if top.entry_indent == _UNKNOWN:
            top.is_spread = top.size == 0
            # A spread array inside an array has a line of its own, so `[[` ends no line.
            self.objections.layout += top.is_spread and self._is_second_opener(top)
            if not is_outside:
                top.entry_indent = token.indent
            self.objections.layout += is_outside
        elif token.indent != top.entry_indent:
            self.objections.layout += 1
            self.objections.outdented += is_outside

    def _is_second_opener(self, top: _OpenContainer) -> bool:
        outer = self._open[-2] if len(self._open) > 1 else None
        if outer is None or _UNKNOWN in (outer.indent, top.indent):
            return False  # an opener that was supplied may have had a line of its own
        return outer.opener == top.opener == "[" and not outer.is_spread

    def _check_closer_layout(self, token: Token) -> None:
        top = self._open[-1]
        if not token.starts_line:
            self.objections.layout += top.is_spread and self._previous not in CLOSERS
        elif top.indent != _UNKNOWN:
            self.objections.layout += token.indent != top.indent
        elif len(self._open) > 1 and token.indent <= self._open[-2].indent:
            self.objections.layout += 1  # it stands where the closer around it should
        elif top.entry_indent != _UNKNOWN:
            self.objections.layout += token.indent >= top.entry_indent

    # The schema and the siblings.

    def _add_key(self, key: str) -> None:
        top = self._open[-1]
        self.objections.overwritten += top.has(key)
        top.keys.add(key)
        top.key = key
        top.keys_hash ^= hash(key)
        top.size += 1
        if self._root_shape is not None:
            branches = [] if top.shape is None else top.shape.branches
            self.objections.undeclared += not any(key in one.properties for one in branches)

    def _add_value(self, symbol: str, token: Token, indent: int) -> None:
        place, shape = 0, self._root_shape
        if self._open:
            top = self._open[-1]
            top.size += top.opener == "["
            top.is_flat = top.is_flat and symbol == SCALAR
            place = hash((top.place, top.opener, top.key))
            shape = None if top.shape is None else top.shape.child(top.newest_step())
        if shape is not None and not _allows(shape, symbol, token.name):
            self.objections.violations += 1
            shape = None
        if symbol != SCALAR or token.name != "null":
            is_first = self._is_new(place, "")
            self.objections.mixed += self._is_new(place, symbol) and not is_first
        if symbol != SCALAR:
            self._open.append(_OpenContainer(symbol, place, shape, indent))

    def _close(self) -> None:
        closed = self._open.pop()
        if closed.shape is not None:
            self.objections.violations += _shortfall(closed, closed.shape)
        if closed.opener == "{":
            kind = hash((closed.keys_hash, len(self._open)))
            # Where the schema names the keys, any object may lack an optional one that others have.
            is_named = closed.shape is not None and any(b.properties for b in closed.shape.branches)
            self.objections.unlike -= not (self._is_new(kind, KEY) or is_named)
        elif self._open and self._open[-1].opener == "[":
            outer = self._open[-1]
            outer.rows += 1
            if closed.size == outer.row_size and closed.is_flat and outer.rows == outer.size:
                self.objections.unlike -= max(closed.size - 1, 0)  # short rows may match by chance
            outer.row_size = closed.size if closed.is_flat else _UNKNOWN

    def _is_new(self, subject: int, aspect: str) -> bool:
        fact = (subject, aspect)
        if fact in self._seen or fact in self._settled_seen:
            return False
        self._seen.add(fact)
        return True


def _allows(shape: SchemaNode, symbol: str, name: str) -> bool:
    """Whether the schema takes a value of this token's type."""
    types = shape.types
    if symbol != SCALAR:
        return _TYPE_OF[symbol] in types
    if name == "string" or name == "array":
        return name in types
    if name == "number":
        return "integer" in types or "number" in types
    return not types <= _CONTAINER_TYPES


def _shortfall(closed: _OpenContainer, shape: SchemaNode) -> int:
    """How many required keys an object lacks, or 1 if an array is too short or too long."""
    branches = [one for one in shape.branches if _TYPE_OF[closed.opener] in one.types]
    if closed.opener == "[":
        return int(not any(one.min_items <= closed.size <= one.max_items for one in branches))
    return min([len([key for key in one.required if not closed.has(key)]) for one in branches])
