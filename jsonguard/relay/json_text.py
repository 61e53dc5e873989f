"""Writes the JSON that a request asked for while it arrives, repaired, and finishes it later.

Text that has been sent cannot be taken back. So the writer follows the grammar's changes only
while the verdict is unlikely to differ, and at the first doubt leaves the rest to the verdict.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from ..grammar.changes import DONE, OPENED, SETTLED, STARTED, TEXT, Change
from ..grammar.values import same
from ..schema.shape import Shape
from .frames import decoded

_SPACE = r"[ \t\n\r]*+"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
# The model's own spelling of what leads up to a value, and of a bracket or a scalar.
_ENTRY = re.compile(
    rf"{_SPACE}(,?){_SPACE}(?:({_STRING}){_SPACE}:{_SPACE})?([\[{{\"]|{_NUMBER}|true|false|null)"
)
_CLOSER = re.compile(rf"{_SPACE}[\]}}]")
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^\"\\\x00-\x1f]")
_FLOAT = re.compile(rf"(?<![\w.])(?=-?[0-9]++[.eE]){_NUMBER}")
# A float holds 15 digits for certain. The client may well read more.
_LONG_NUMBER = re.compile(rf"(?=-?[0-9.]{{16}}){_FLOAT.pattern}")
_WRITTEN_TOKEN = re.compile(rf"{_STRING}|{_NUMBER}|-?Infinity")  # `1e999` is read as that
# What a model's unescaped `\frac`, `\text` or `C:\new` is at first decoded to.
_DOUBTFUL = re.compile(r"[\x08\f]|[\t\r][a-z]|\b[A-Za-z]:\n")
_DOUBTFUL_IN_MATH = re.compile(rf"{_DOUBTFUL.pattern}|\n[a-z]")
_KEPT_CHARS = 1024  # the grammar reports a number well before this much more text has come

_dumps = json.JSONEncoder(ensure_ascii=False).encode


def json_of(data: Any, source: str) -> str:
    """The JSON text of repaired data, with all the digits that its numbers have in `source`."""
    return _with_digits(_dumps(data), source)


def _with_digits(text: str, source: str) -> str:
    """Spell each float as the source does. Those that round to one float keep their order."""
    if "Infinity" not in text and _LONG_NUMBER.search(source) is None:
        return text
    spellings: dict[str, list[str]] = {}
    for number in _FLOAT.findall(source):
        spellings.setdefault(_dumps(float(number)), []).append(number)
    unspelled = Counter(_WRITTEN_TOKEN.findall(text))

    def spelled(token: re.Match[str]) -> str:
        # The text may be only the end of the value, so they are counted from the end.
        found, place = spellings.get(token[0], ()), unspelled[token[0]]
        unspelled[token[0]] -= 1
        return found[-place] if place <= len(found) else token[0]

    return _WRITTEN_TOKEN.sub(spelled, text)


def value_of(text: str) -> Any:
    """What a client's parser makes of a text, or None if it is not JSON."""
    return decoded(text.encode(errors="surrogatepass"))


@dataclass(slots=True)
class _SentContainer:
    is_object: bool
    shape: Shape | None
    steps: list[str | int] = field(default_factory=list)  # the keys or indexes that were sent


class JsonWriter:
    """Keeps the model's own spacing, escapes and digits for as long as its text is valid."""

    def __init__(self, shape: Shape | None, is_answer: Callable[[int], bool]) -> None:
        """`is_answer` says whether the value at an offset can be relied on to be the answer."""
        self._root_shape = shape
        self._is_answer = is_answer
        self._open: list[_SentContainer] = []
        self._string_length: int | None = None  # how much was sent of the string that is open
        self._before = ""  # the last characters that were sent of it
        self._last_escape = ""  # a line break or a tab after those, which has not been sent
        self._may_be_math = False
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
        pieces = []
        for change in changes:
            piece = self._written(change)
            if piece is None:
                self._is_waiting = True
                break
            pieces.append(piece)
        return "".join(pieces)

    def rest(self, sent: str, data: Any, source: str) -> str | None:
        """What finishes the sent text as `data`, or None if nothing does."""
        try:
            rest = _with_digits("".join(reversed(self._endings(data))), source)
        except (LookupError, TypeError):
            return None  # the data lacks a value that was sent, or has another kind in its place
        return rest if same(value_of(sent + rest), data) else None

    def _endings(self, value: Any) -> list[str]:
        """What remains of each open value, from the outermost one inwards."""
        endings = []
        for container in self._open:
            steps = container.steps
            if container.is_object:
                done = set(steps)
                rest = _dumps({key: value[key] for key in value if key not in done})[1:]
            else:
                rest = _dumps(value[len(steps) :])[1:]
            endings.append(f", {rest}" if steps and len(rest) > 1 else rest)
            if container is not self._open[-1] or self._string_length is not None:
                value = value[steps[-1]]
        if self._string_length is not None:
            endings.append(_dumps(value[self._string_length :])[1:])
        return endings

    def _written(self, change: Change) -> str | None:
        """The text for one change, or None if it has to wait for the verdict."""
        kind, value = change.kind, change.value
        if kind == TEXT:
            return "" if self._string_length is None else self._characters(value)
        if kind == OPENED:
            return self._opening(change)
        if kind == DONE and self._string_length is not None:
            last, self._last_escape, self._string_length = self._last_escape, "", None
            return self._spelled(last) + (self._copy('"') or self._anew('"'))
        if kind == DONE and isinstance(value, (dict, list)):
            return self._closing()
        if kind == DONE:
            return self._scalar(change)
        if kind == STARTED and not self._open and self._is_answer(change.offset):
            self._skip_to(change.offset)
            return ""
        return "" if kind == SETTLED else None

    def _skip_to(self, start: int) -> None:
        """Leave out the fence, the prose or the reasoning before the value."""
        if self._passed or self._source[:start].strip(" \t\n\r"):
            self._at = start - self._passed

    def _opening(self, change: Change) -> str | None:
        if not self._has_place_for(change):
            return None
        shape = self._shape_of(change)
        if isinstance(change.value, str):
            if not self._open:
                return None
            if shape is not None and not shape.is_free_text:
                return ""  # such a string may be coerced, so it is sent once it is whole
            self._string_length, self._before, self._may_be_math = 0, "", False
            return self._entry(change, '"')
        is_object = isinstance(change.value, dict)
        if shape is not None and ("object" if is_object else "array") not in shape.types:
            return None
        text = self._entry(change, "{" if is_object else "[")
        self._open.append(_SentContainer(is_object, shape))
        return text

    def _closing(self) -> str | None:
        if len(self._open) <= 1:
            return None  # the last bracket would tell the client that the answer is whole
        closer = "}" if self._open.pop().is_object else "]"
        found = _CLOSER.match(self._source, self._at) if self._is_copying else None
        if found is None or found[0][-1] != closer:
            return self._anew(closer)
        self._at = found.end()
        return found[0]

    def _scalar(self, change: Change) -> str | None:
        value = change.value
        if not (self._open and self._has_place_for(change)):
            return None
        if isinstance(value, float) and not isfinite(value):
            return None
        shape = self._shape_of(change)
        if shape is not None and not shape.validator.accepts(value):
            return None
        if isinstance(value, str):
            opening = self._entry(change, '"')
            return opening + self._spelled(value) + (self._copy('"') or self._anew('"'))
        if isinstance(value, float):
            long = _LONG_NUMBER.match(self._source, max(0, change.offset - self._passed))
            if long is not None and float(long[0]) == value:
                return self._entry(change, long[0])
        return self._entry(change, _dumps(value))

    def _characters(self, text: str) -> str | None:
        """More of the open string, unless its escapes may yet be read as LaTeX or as a path."""
        assert self._string_length is not None
        text, self._last_escape = self._last_escape + text, ""
        self._may_be_math = self._may_be_math or "$" in text
        if not text.isprintable() or "\\" in text:
            if text[-1] in "\n\r\t":  # the next character will tell
                text, self._last_escape = text[:-1], text[-1]
            doubtful = _DOUBTFUL_IN_MATH if self._may_be_math else _DOUBTFUL
            if doubtful.search(self._before + text):
                return None
        was_copying = self._is_copying
        spelled = self._spelled(text)
        if not self._is_copying and ("\\" in text or (was_copying and self._is_at_escape())):
            return None  # the grammar has guessed at a backslash, and may think again
        self._string_length += len(text)
        self._before = (self._before + text[-3:])[-3:]
        return spelled

    def _is_at_escape(self) -> bool:
        return "\\" in self._source[self._at : self._at + _KEPT_CHARS]

    def _spelled(self, text: str) -> str:
        """Characters of a string, with the escapes that the model chose."""
        escaped = _dumps(text)[1:-1]
        if not self._is_copying or self._copy(escaped) or not text:
            return escaped
        end = self._at
        for _ in text:
            found = _CHARACTER.match(self._source, end)
            end = found.end() if found else end
        spelled = self._source[self._at : end]
        return self._copy(spelled) if value_of(f'"{spelled}"') == text else self._anew(escaped)

    def _entry(self, change: Change, token: str) -> str:
        """The comma and the key that a value needs, and its first token."""
        comma, key = "", None
        if self._open:
            steps = self._open[-1].steps
            comma = "," if steps else ""
            steps.append(change.path[-1])
            key = steps[-1] if self._open[-1].is_object else None
        found = _ENTRY.match(self._source, self._at) if self._is_copying else None
        if found is not None and found[1] == comma:
            is_key = found[2] is None if key is None else _spells(found[2], key)
            if is_key and (found[3] == token or _spells(found[3], change.value)):
                self._at = found.end()
                return found[0]
        lead = f"{comma} " if comma else ""
        return self._anew(lead + token if key is None else f"{lead}{_dumps(key)}: {token}")

    def _has_place_for(self, change: Change) -> bool:
        """False for a key that the schema does not name, since the verdict may change it."""
        if len(change.path) != len(self._open):
            return False
        parent = self._open[-1] if self._open else None
        if parent is None or parent.shape is None or not parent.is_object:
            return True
        return not parent.shape.properties or change.path[-1] in parent.shape.properties

    def _shape_of(self, change: Change) -> Shape | None:
        if not self._open:
            return self._root_shape
        parent = self._open[-1].shape
        return None if parent is None else parent.child(change.path[-1])

    def _copy(self, text: str) -> str:
        """`text` if the model wrote just that next, and otherwise nothing."""
        if not (self._is_copying and self._source.startswith(text, self._at)):
            return ""
        self._at += len(text)
        return text

    def _anew(self, text: str) -> str:
        """The model wrote something else here, so its text is of no more use."""
        self._is_copying = False
        return text


def _spells(token: str | None, value: Any) -> bool:
    if token is None or isinstance(value, (dict, list)):
        return False
    if token[0] == '"' and "\\" not in token:
        return len(token) > 1 and token[1:-1] == value
    return same(value_of(token), value)
