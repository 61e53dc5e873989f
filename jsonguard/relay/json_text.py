"""Writes the JSON that a request asked for while it arrives, repaired, and finishes it later.

Text that has been sent cannot be taken back. So the writer follows the grammar's changes only
while the verdict is unlikely to differ, and at the first doubt leaves the rest to the verdict.
A misplaced bracket shows only in what follows it, so these are held until a later value fits:

- every bracket, and thereby the last one, which would tell the client that the answer is whole;
- the start of a string that may prove to be a key;
- an array from its first item of another kind, as in `[1, 2, [3`, up to its end.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from json.encoder import encode_basestring
from math import isfinite
from typing import Any, Final, final

from ..grammar.changes import DONE, OPENED, SETTLED, STARTED, TEXT, Change
from ..grammar.values import same
from ..schema.shape import Shape
from .frames import decoded

_SPACE: Final = r"[ \t\n\r]*+"
_STRING: Final = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_NUMBER: Final = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
# The model's own spelling of what leads up to a value, and of a bracket or a scalar.
_ENTRY: Final = re.compile(
    rf"{_SPACE}(,?){_SPACE}(?:({_STRING}){_SPACE}:{_SPACE})?([\[{{\"]|{_NUMBER}|true|false|null)"
)
_CLOSER: Final = re.compile(rf"{_SPACE}[\]}}]")
_CHARACTER: Final = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^\"\\\x00-\x1f]")
_FLOAT: Final = re.compile(rf"(?<![\w.])(?=-?[0-9]++[.eE]){_NUMBER}")
# A float holds 15 digits for certain. The client may well read more.
_LONG_NUMBER: Final = re.compile(rf"(?=-?[0-9.]{{16}}){_FLOAT.pattern}")
# A token of JSON that we have written. Its last string may be open.
_TOKEN: Final = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\w.+-]++|\S')
# What a model's unescaped `\frac`, `\text` or `C:\new` is at first decoded to.
_DOUBTFUL: Final = re.compile(r"[\x08\f]|[\t\r][a-z]|\b[A-Za-z]:\n")
_DOUBTFUL_IN_MATH: Final = re.compile(rf"{_DOUBTFUL.pattern}|\n[a-z]")
_KEPT_CHARS: Final = 1024  # the grammar reports a number well before this much more text has come
_LONGEST_KEY: Final = 32  # characters; nearly every key is shorter

_dumps: Final = json.JSONEncoder(ensure_ascii=False).encode


def json_of(data: Any, source: str) -> str:
    """The JSON text of repaired data, with all the digits that its numbers have in `source`."""
    # Half of a character stays an escape, since a client could not encode it.
    text = _dumps(data).encode(errors="backslashreplace").decode()
    if _LONG_NUMBER.search(source) is None:
        return text
    # Numbers that round to one float keep their order. They are matched from the end, since an
    # answer comes after its drafts.
    spellings: dict[str, list[str]] = {}
    for number in _FLOAT.findall(source):
        spellings.setdefault(_dumps(float(number)), []).append(number)
    unspelled = Counter(_TOKEN.findall(text))

    def spelled(token: re.Match[str]) -> str:
        found, place = spellings.get(token[0], ()), unspelled[token[0]]
        unspelled[token[0]] -= 1
        return found[-place] if place <= len(found) else token[0]

    return _TOKEN.sub(spelled, text)


def value_of(text: str) -> Any:
    """What a client's parser makes of a text, or None if it is not JSON."""
    return decoded(text.encode(errors="surrogatepass"))


def continued(sent: str, whole: str) -> str | None:
    """A text that begins with `sent` and has the value of `whole`, or None if there is none."""
    *earlier, last = _TOKEN.findall(sent)
    counterpart = next(islice(_TOKEN.finditer(whole), len(earlier), None), None)
    if counterpart is None:
        return None
    begun, string = value_of(f'{last}"'), value_of(counterpart[0])
    if isinstance(begun, str) and isinstance(string, str):
        sent += _dumps(string[len(begun) :])[1:]
    text = sent + whole[counterpart.end() :]
    return text if same(value_of(text), value_of(whole)) else None


@dataclass(slots=True)
class _SentContainer:
    is_object: bool
    shape: Shape | None
    steps: set[str | int] = field(default_factory=set)  # the keys or indexes that were written
    item_kind: str | None = None  # of an array's first item that is not null


@dataclass(slots=True)
class _OpenString:
    limits: Shape | None  # set if the schema may refuse it, so that it is held until it is whole
    still_to_hold: int  # characters, after which it is taken to be no key
    tail: str = ""  # its last characters
    may_be_math: bool = False


@final
class JsonWriter:
    """Keeps the model's own spacing, escapes and digits for as long as its text is valid."""

    def __init__(self, shape: Shape | None, is_answer: Callable[[int], bool]) -> None:
        """`is_answer` says whether the value at an offset can be relied on to be the answer."""
        self._root_shape = shape
        self._is_answer = is_answer
        self._open: list[_SentContainer] = []
        self._string: _OpenString | None = None
        self._mixed_array: _SentContainer | None = None  # the outermost one that is open
        self._held: list[str] = []
        self._is_waiting = False  # for the verdict
        self._is_copying = True  # until the model's text needs a repair
        self._source = ""  # the end of the model's text
        self._at = 0  # where in it the next token is to be copied from
        self._passed = 0  # how many characters came before `_source`

    def take(self, text: str, changes: list[Change]) -> str:
        """What may be sent now, given the model's new text and what the grammar made of it."""
        if self._is_waiting:
            return ""
        done = self._at if self._is_copying else max(0, len(self._source) - _KEPT_CHARS)
        self._source, self._at = self._source[done:] + text, 0
        self._passed += done
        held, ready = self._held, 0
        for change in changes:
            piece = self._written(change)
            if piece is None:
                self._is_waiting = True
                break
            held.append(piece)
            if self._confirms(change):
                ready = len(held)
        text = "".join(held[:ready])
        del held[:ready]
        return text

    def _confirms(self, change: Change) -> bool:
        """Whether all that has been written may be sent, now that this change has been."""
        string = self._string
        if self._mixed_array is not None:
            return False
        if string is None:
            return change.kind == DONE and not isinstance(change.value, (dict, list))
        # After a line break or a tab, the next character will tell if a backslash was meant.
        is_settled = string.limits is None and not string.tail.endswith(("\n", "\r", "\t"))
        return change.kind == TEXT and string.still_to_hold <= 0 and is_settled

    def _written(self, change: Change) -> str | None:
        """The text for one change, or None if it has to wait for the verdict."""
        kind, value, string = change.kind, change.value, self._string
        if kind == TEXT and string is not None:
            return self._characters(string, value)
        if kind == DONE and string is not None:
            self._string = None
            return self._copy_or_write('"') if _allows(string.limits, value) else None
        if kind == DONE and isinstance(value, (dict, list)):
            return self._closing()
        if kind in (OPENED, DONE) and self._has_place_for(change):
            return self._opening(change) if kind == OPENED else self._scalar(change)
        if kind == STARTED and not self._open and self._is_answer(change.offset):
            self._skip_to(change.offset)
            return ""
        return "" if kind == SETTLED else None

    def _skip_to(self, start: int) -> None:
        """Leave out the fence, the prose or the reasoning before the value."""
        if self._passed or self._source[:start].strip(" \t\n\r"):
            self._at = start - self._passed

    def _opening(self, change: Change) -> str | None:
        shape = self._shape_of(change)
        if isinstance(change.value, str):
            may_be_key = shape is None or "object" in shape.types or not self._open[-1].is_object
            limits = None if shape is None or shape.is_free_text else shape
            self._string = _OpenString(limits, _LONGEST_KEY if may_be_key else 0)
            return self._entry(change, '"')
        is_object = isinstance(change.value, dict)
        if shape is not None and ("object" if is_object else "array") not in shape.types:
            return None
        text = self._entry(change, "{" if is_object else "[")
        self._open.append(_SentContainer(is_object, shape))
        return text

    def _closing(self) -> str | None:
        if len(self._open) <= 1:
            return None
        container = self._open.pop()
        if container is self._mixed_array:
            self._mixed_array = None
        closer = "}" if container.is_object else "]"
        found = _CLOSER.match(self._source, self._at) if self._is_copying else None
        return self._copy_or_write(found[0] if found and found[0][-1] == closer else closer)

    def _scalar(self, change: Change) -> str | None:
        value: object = change.value
        if isinstance(value, float) and not isfinite(value):
            return None
        if not _allows(self._shape_of(change), value):
            return None
        if isinstance(value, float):
            long = _LONG_NUMBER.match(self._source, max(0, change.offset - self._passed))
            if long is not None and float(long[0]) == value:
                return self._entry(change, long[0])
        return self._entry(change, _dumps(value))

    def _characters(self, string: _OpenString, text: str) -> str | None:
        """More of the open string, unless its escapes may yet be read as LaTeX or as a path."""
        string.may_be_math = string.may_be_math or "$" in text
        recent = string.tail + text
        doubtful = _DOUBTFUL_IN_MATH if string.may_be_math else _DOUBTFUL
        if not recent.isprintable() and doubtful.search(recent):
            return None
        was_copying = self._is_copying
        spelled = self._spelled(text)
        if not self._is_copying and ("\\" in text or (was_copying and self._is_at_escape())):
            return None  # the grammar has guessed at a backslash, and may think again
        string.still_to_hold -= len(text)
        string.tail = recent[-3:]
        return spelled

    def _is_at_escape(self) -> bool:
        return "\\" in self._source[self._at : self._at + _KEPT_CHARS]

    def _spelled(self, text: str) -> str:
        """Characters of a string, with the escapes that the model chose."""
        escaped = encode_basestring(text)[1:-1]
        if self._is_copying and not self._source.startswith(escaped, self._at):
            end = self._at
            for _ in text:
                found = _CHARACTER.match(self._source, end)
                end = found.end() if found else end
            spelled = self._source[self._at : end]
            escaped = spelled if value_of(f'"{spelled}"') == text else escaped
        return self._copy_or_write(escaped)

    def _entry(self, change: Change, token: str) -> str:
        """The comma and the key that a value needs, and its first token."""
        comma, key = "", None
        if self._open:
            parent = self._open[-1]
            comma = "," if parent.steps else ""
            parent.steps.add(change.path[-1])
            if parent.is_object:
                key = change.path[-1]
            elif change.value is not None:
                self._note_item(parent, token if token in ("[", "{") else "scalar")
        found = _ENTRY.match(self._source, self._at) if self._is_copying else None
        if found is not None and found[1] == comma:
            is_key = found[2] is None if key is None else _spells(found[2], key)
            if is_key and (found[3] == token or _spells(found[3], change.value)):
                return self._copy_or_write(found[0])
        self._is_copying = False
        lead = f"{comma} " if comma else ""
        return lead + token if key is None else f"{lead}{_dumps(key)}: {token}"

    def _note_item(self, array: _SentContainer, kind: str) -> None:
        array.item_kind = array.item_kind or kind
        if kind != array.item_kind:
            self._mixed_array = self._mixed_array or array

    def _has_place_for(self, change: Change) -> bool:
        """False for a scalar on its own, and for a key that the verdict may drop or respell."""
        if len(change.path) != len(self._open):
            return False
        if not self._open:
            return isinstance(change.value, (dict, list))
        parent, step = self._open[-1], change.path[-1]
        names = parent.shape.properties if parent.shape and parent.is_object else None
        return step not in parent.steps and (not names or step in names)

    def _shape_of(self, change: Change) -> Shape | None:
        if not self._open:
            return self._root_shape
        parent = self._open[-1].shape
        return None if parent is None else parent.child(change.path[-1])

    def _copy_or_write(self, text: str) -> str:
        """Go past `text` in the model's own. If it wrote something else, that is of no more use."""
        self._is_copying = self._is_copying and self._source.startswith(text, self._at)
        self._at += len(text) if self._is_copying else 0
        return text


def _allows(shape: Shape | None, scalar: Any) -> bool:
    return shape is None or shape.validator.accepts(scalar)


def _spells(token: str | None, value: Any) -> bool:
    if token is None or isinstance(value, (dict, list)):
        return False
    if token[0] == '"' and "\\" not in token:
        return len(token) > 1 and token[1:-1] == value
    return same(value_of(token), value)
