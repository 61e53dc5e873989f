"""What the string reader does at a backslash that JSON does not explain.

What such a backslash means depends on the whole string. So it is kept for now, and when the
string ends, `backslashes.py` reads the string again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..chars import LOOKAHEAD
from ..lookahead import value_plainly_ends
from ..repairs import RepairKind
from . import backslashes

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader


def read_invalid(string: StringReader, text: str, i: i64) -> i64:
    """Keep the backslash at `i` until the string ends."""
    string.has_invalid_escape = True
    return string.keep(text, i)


def read_escaped_quote(string: StringReader, text: str, i: i64) -> i64:
    """An escaped quote is content, unless its backslash ends a Windows path."""
    if string.escaped_quotes == 0 and not string.is_triple_quoted:
        if string.cursor.lacks(text, i + 2):
            return string.cursor.wait(i)
        ends = value_plainly_ends(text[i + 2 : i + 2 + LOOKAHEAD], string.tree.top.is_object)
        if ends and backslashes.is_in_path(string.source(i)):
            string.extend("\\")
            return string.end(i + 1, 1)
    return string.keep_escaped_quote(text, i)


def read_literally(string: StringReader, text: str, i: i64) -> i64:
    """The rule of `backslashes="literal"`: a backslash stays if it may begin a name."""
    cursor = string.cursor
    mark = text[i + 1]
    if mark == "'":
        string.draft.note(RepairKind.NEEDLESS_ESCAPE, cursor.base + i)
        return string.keep(text, i + 1)
    if mark in "nrt" and cursor.lacks(text, i, 3):
        return cursor.wait(i)
    decoded = backslashes.SIMPLE.get(mark)
    if decoded is None or _begins_name(mark, text[i + 2 : i + 3]):
        string.draft.note(RepairKind.LITERAL_BACKSLASH, cursor.base + i)
        return string.keep(text, i)
    string.extend(decoded)
    return i + 2


def reread(string: StringReader, end: i64) -> bool:
    """Decode the string again, now that all of it is known. False if it has two readings."""
    opening_quote = string.start - 1
    reading = backslashes.reread(string.source(end), chr(string.quote))
    if reading is None:
        string.draft.fail(opening_quote, "a backslash in this string has two readings")
        return False
    value, kind = reading
    if kind is not None:
        string.draft.note(kind, opening_quote)
    string.correct(value)
    return True


def _begins_name(letter: str, after: str) -> bool:
    if letter == "n":
        return "a" <= after <= "z"
    return letter in "bf" or (letter in "rt" and after.isalnum())
