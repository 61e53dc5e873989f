"""Brackets that are missing, doubled or of the wrong kind. `structure.py` orders these rules."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from ..chars import CLOSE_BRACKET, CLOSE_PAREN, LOOKAHEAD
from ..draft import AFTER_KEY, AFTER_VALUE, NO_MATCH
from ..lookahead import item_follows, key_follows
from ..repairs import RepairKind
from ..revisions import MAX_TAKEN_BACK_KEY, may_become_key

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document

_RUN: Final = re.compile(r"[\]}](?:\s*[\]}])*")
_CLOSING_FENCE: Final = re.compile(r"```+(?![\w`])")
_FENCE_CHARS: Final = 8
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


def object_in_place_of_key(document: Document, text: str, i: i64) -> i64:
    """The next object of an array begins, so the one before it was never closed."""
    top = document.tree.top
    if not top.is_object:
        return NO_MATCH
    if top.is_empty() or top.parent is None or top.parent.closer != CLOSE_BRACKET:
        return document.fail(i, "expected a key")
    document.note_bracket(RepairKind.MISSING_BRACKET, document.cursor.base + i)
    document.tree.close()
    return i


def colon_after_item(document: Document, text: str, i: i64) -> i64:
    """A colon after a string in an array: the string is a key, and the array was never closed."""
    tree = document.tree
    item = tree.top.items[-1] if tree.top.items else None
    fits = isinstance(item, str) and len(item) <= MAX_TAKEN_BACK_KEY
    if not (fits and may_become_key(tree.newest_path())):
        return NO_MATCH
    key = tree.take_back()
    document.note_bracket(RepairKind.MISSING_BRACKET, document.cursor.base + i)
    tree.close()
    tree.top.key = key
    document.state = AFTER_KEY
    return i


def closing_fence(document: Document, text: str, i: i64) -> i64:
    """A closing fence after a finished value shows that only brackets are missing."""
    if document.cursor.lacks(text, i, _FENCE_CHARS) or text[i : i + 3] == "``":
        return document.cursor.wait(i)
    if text[i : i + 3] != "```":
        return NO_MATCH
    if not (document.in_fence and document.state == AFTER_VALUE):
        return document.fail(i, "a code fence comes before the JSON is closed")
    if not _CLOSING_FENCE.match(text[i : i + _FENCE_CHARS]):
        return document.fail(i, "a new code fence starts before the JSON is closed")
    document.close_all(document.cursor.base + i)
    return i


def wrong_closer(document: Document, text: str, i: i64) -> i64:
    """A run of closers whose first one does not match the innermost open container."""
    draft, tree = document.draft, document.tree
    if document.cursor.lacks(text, i):
        return document.cursor.wait(i)
    expected = "".join([chr(frame.closer) for frame in reversed(tree.frames())])
    reading = _read_closers(text[i : i + LOOKAHEAD], expected) if draft.has_quotes else None
    if reading is None:
        return document.fail(i, f"expected {expected[0]!r}")
    length, count, kind = reading
    if kind == RepairKind.EXTRA_BRACKET and RepairKind.MISSING_BRACKET in draft.repairs.tallies:
        # A closer is left over, so the earlier guess that one was missing was wrong.
        return document.fail(i, "the brackets do not pair up")
    document.note_bracket(kind, document.cursor.base + i)
    for _ in range(count):
        tree.close()
    document.closed_by_guess = tree.depth == 0
    return document.end_value(i + length) if count else i + length


def _read_closers(window: str, expected: str) -> tuple[int, int, RepairKind] | None:
    """The length of the run, the number of containers to close, and the repair.

    `expected` holds the open containers' closers, innermost first. A reading counts only if it
    leaves the container that the text after the run needs: an object before a key, an array
    before an item, and none before anything else.
    """
    match = _RUN.match(window)
    assert match is not None
    run = "".join(match.group().split())
    rest = window[match.end() :]
    needed = "}" if key_follows(rest) else "]" if item_follows(rest) else ""
    size = len(run)
    readings = [
        (size, RepairKind.WRONG_BRACKET, sorted(run) == sorted(expected[:size])),
        (size + 1, RepairKind.MISSING_BRACKET, _lacks_one(run, expected[: size + 1])),
        (size, RepairKind.WRONG_BRACKET, run[1:] == expected[1:size]),
        (size - 1, RepairKind.EXTRA_BRACKET, run[1:] == expected[: size - 1]),
    ]
    for count, kind, is_possible in readings:
        if is_possible and count <= len(expected) and expected[count : count + 1] == needed:
            return match.end(), count, kind
    return None


def _lacks_one(run: str, closers: str) -> bool:
    return any(closers[:i] + closers[i + 1 :] == run for i in range(len(closers)))
