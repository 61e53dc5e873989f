"""Brackets that are missing, doubled or of the wrong kind. `structure.py` orders these rules."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ..chars import CLOSE_PAREN
from ..draft import NO_MATCH, UNPAIRED
from ..repairs import RepairKind

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document

_MOST_EXTRA_BRACES: Final = 3  # a template that was escaped twice has `{{{{`


def doubled_opener(document: Document, text: str, i: i64) -> i64:
    """The second brace of a template's `{{`."""
    top = document.tree.top
    offset = document.cursor.base + i
    if not top.is_object or offset != document.last_token_end + top.extra_braces:
        return NO_MATCH
    if top.extra_braces == _MOST_EXTRA_BRACES:
        return NO_MATCH
    top.extra_braces += 1
    document.draft.note_in_container(RepairKind.DOUBLED_BRACES, offset)
    return i + 1


def doubled_closer(document: Document, text: str, i: i64) -> i64:
    """The second brace of a template's `}}`. If a `]` stands in its place, that is read anew."""
    if not document.is_doubled_closer(document.cursor.base + i):
        return NO_MATCH
    if text[i] not in "}｝":
        document.doubled_closer_at = -1
        return i
    document.pass_doubled_closer()
    return i + 1


def tuple_opener(document: Document, text: str, i: i64) -> i64:
    """A Python tuple, which is read as an array."""
    end = document.open_container(i, CLOSE_PAREN)
    document.draft.note_in_container(RepairKind.TUPLE, document.cursor.base + i)
    return end


def misplaced_bracket(document: Document, text: str, i: i64) -> i64:
    """A bracket that cannot stand here. Where it belongs is for `mending/` to say, at the end."""
    if text[i] == "{" and not document.expects_key():
        return NO_MATCH
    return document.fail(i, UNPAIRED)


def fence(document: Document, text: str, i: i64) -> i64:
    """Three backticks, which are a code fence and no quotes."""
    if document.cursor.lacks(text, i, 3) or text[i : i + 3] == "``":
        return document.cursor.wait(i)
    if text[i : i + 3] != "```":
        return NO_MATCH
    return document.fail(i, "a code fence comes before the JSON is closed")
