"""What the string reader does at a backslash that JSON does not explain.

What such a backslash means depends on the whole string, and on the answer's other strings. So the
live value gets the likeliest reading, and `rereading.py` decides when the string ends.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ..chars import LOOKAHEAD
from ..draft import PLAIN
from ..lookahead import value_plainly_ends
from ..repairs import RepairKind
from . import backslashes, notations

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader

_LONGEST_FOREIGN_ESCAPE: Final = len(r"\U0001F600")
_COMMAND_CHARS: Final = 24


def read_invalid(string: StringReader, text: str, i: i64) -> i64:
    """Keep the backslash at `i`, unless it may continue a line or be another language's escape."""
    if text[i + 1] in "xuU\r" and string.cursor.lacks(text, i, _LONGEST_FOREIGN_ESCAPE):
        return string.cursor.wait(i)
    string.must_reread = True
    match = backslashes.LINE_CONTINUATION.match(text, i)
    if match:
        return match.end()
    match = backslashes.FOREIGN_ESCAPE.match(text, i)
    if match:
        character = backslashes.decode_foreign(match.group())
        if not backslashes.has_lone_surrogate(character):
            string.extend(character)
            return match.end()
    return string.keep(text, i)


def read_after_evidence(string: StringReader, text: str, i: i64) -> i64:
    """A control character's escape, in an answer that is known not to escape its backslashes.

    Keeping the backslash of `\\frac` at once spares the views a correction.
    """
    if string.cursor.lacks(text, i, _COMMAND_CHARS):
        return string.cursor.wait(i)
    if notations.starts_known_command(text[i : i + _COMMAND_CHARS], 0):
        string.must_reread = True
        return string.keep(text, i)
    string.extend(backslashes.SIMPLE[text[i + 1]])
    return i + 2


def read_escaped_quote(string: StringReader, text: str, i: i64) -> i64:
    """An escaped quote is content, unless its backslash ends a Windows path."""
    if string.escaped_quotes == 0 and string.quoting == PLAIN:
        if string.cursor.lacks(text, i + 2):
            return string.cursor.wait(i)
        ends = value_plainly_ends(text[i + 2 : i + 2 + LOOKAHEAD], string.tree.top.is_object)
        if ends and notations.ends_in_path(string.source(i)):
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


def _begins_name(letter: str, after: str) -> bool:
    if letter == "n":
        return "a" <= after <= "z"
    return letter in "bf" or (letter in "rt" and after.isalnum())
