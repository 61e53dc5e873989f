"""Strings between more than one character on each side: tripled, doubled or escaped quotes.

A document with doubled or escaped quotes was encoded once more than it should have been, as if for
a CSV cell or for another JSON string. `plain_source` takes that layer off a string.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ..chars import LOOKAHEAD, QUOTE
from ..draft import DOUBLED, ESCAPED, NO_MATCH, TRIPLE
from ..lookahead import value_plainly_ends
from ..patterns import LazyPattern
from ..repairs import RepairKind
from . import backslashes

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document
    from ..strings import StringReader

_OUTER_ESCAPE: Final = LazyPattern(r'\\([\\"])')
_MARK_ESCAPED_TWICE: Final = LazyPattern(r'\\\\\\?"|\\\\\\\\')
_LONGEST_ESCAPE: Final = len(r"\\ud83d\\ude00")


def open_doubled(string: StringReader, i: i64) -> i64:
    """The quote at `i` is the second of two that open the string."""
    string.quoting = DOUBLED
    string.start += 1
    string.draft.note(RepairKind.QUOTES, string.cursor.base + i - 1)
    return i + 1


def open_tripled(string: StringReader, text: str, i: i64) -> i64:
    """The quote at `i` is the second of three that open the string, or starts an empty pair."""
    cursor = string.cursor
    is_fourth = text[i + 2 : i + 3] == text[i]
    if cursor.lacks(text, i, 3 + LOOKAHEAD if is_fourth else 3):
        return string.wait_at_quote(i)
    if is_fourth and value_plainly_ends(text[i + 3 : i + 3 + LOOKAHEAD], string.tree.top.is_object):
        string.draft.note(RepairKind.INNER_QUOTE, cursor.base + i)
        string.extend(text[i : i + 2])
        return string.end(i + 2, 1)
    string.quoting = TRIPLE
    string.start += 2
    string.draft.note(RepairKind.QUOTES, string.cursor.base + i - 1)
    return i + 2


def open_escaped(document: Document, text: str, i: i64) -> i64:
    """A backslash and a quote, where a value should start."""
    if text[i + 1 : i + 2] != '"':
        return NO_MATCH
    end = document.open_string(text, i + 1, QUOTE)
    document.string.quoting = ESCAPED
    document.draft.note(RepairKind.NEEDLESS_ESCAPE, document.cursor.base + i)
    return end


def read_quote(string: StringReader, text: str, i: i64) -> i64:
    """End the string if its whole delimiter stands at `i`."""
    is_tripled = string.quoting == TRIPLE
    if string.cursor.lacks(text, i, 4 if is_tripled else 2):
        return string.wait_at_quote(i)
    if is_tripled:
        # Only the last three of a run of quotes end the string.
        triple = chr(string.quote) * 3
        ends = text[i : i + 3] == triple and text[i + 1 : i + 4] != triple
        return string.end(i, 3) if ends else string.keep(text, i)
    if string.quoting == DOUBLED and text[i : i + 2] == '""':
        return string.end(i, 2)
    if i + 1 == len(text):
        return string.wait_at_quote(i)  # the text was cut here
    string.draft.fail(string.cursor.base + i, "a string's quotes do not pair up")
    return i


def read_escape(string: StringReader, text: str, i: i64) -> i64:
    """A backslash in a doubled or escaped string. NO_MATCH if it means what it does in JSON."""
    mark = text[i + 1]
    if string.quoting == ESCAPED and mark == '"':
        return string.end(i, 2)
    if mark != ('"' if string.quoting == DOUBLED else "\\"):
        return NO_MATCH
    if string.cursor.lacks(text, i, _LONGEST_ESCAPE):
        return string.cursor.wait(i)
    string.must_reread = True
    if string.quoting == DOUBLED:
        string.extend('"')
        return i + (3 if text[i + 2 : i + 3] == '"' else 2)
    # This is a guess: with only the quotes escaped, `\\n` would be a backslash and an n.
    string.draft.note(RepairKind.BACKSLASH, string.cursor.base + i)
    match = _MARK_ESCAPED_TWICE.match(text, i)
    if match:
        string.extend(match.group()[-1])
        return match.end()
    match = backslashes.UNICODE.match(text[i : i + _LONGEST_ESCAPE].replace("\\\\", "\\"))
    if match:
        string.extend(backslashes.decode_unicode(match.group()))
        return i + match.end() + match.group().count("\\")
    return i + 1


def plain_source(raw: str, quoting: i64) -> str:
    """The source of a string as it would stand between plain quotes."""
    if quoting == DOUBLED:
        return raw.replace('\\""', '\\"')
    return _OUTER_ESCAPE.sub(r"\1", raw) if quoting == ESCAPED else raw
