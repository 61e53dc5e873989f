"""Comments between tokens. Most are dropped, but one that stands for entries is an omission."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from ..chars import LOOKAHEAD
from ..draft import AFTER_VALUE, IN_COMMENT, NEXT_ENTRY, NO_MATCH, VALUE
from ..lookahead import ELLIPSIS
from ..patterns import LazyPattern
from ..repairs import RepairKind

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document

# "May be omitted" and "omitted in the text" are remarks on an entry that is there.
_OMITTED: Final = r"(?<!\bbe )omitted(?! (?:in|from) the (?:text|source|input|document))"
# Words that make a comment stand for entries wherever it is, as in `// ... 97 more items`.
_OMISSION: Final = LazyPattern(
    rf"\A\W*?{ELLIPSIS}|\A\W*(?:and |add |plus )?(?:\d+ more|etc|so on)\b"
    rf"|\b(?:{_OMITTED}|truncated(?! to \w+ decimal)|for brevity)\b"
    r"|\b(?:ausgelassen|omitid[oa]s|omise?s|пропущен\w*)\b|(?<!可)省略",
    re.IGNORECASE,
)
# These may also be a remark on the entry before them, so they count only on a line of their own.
_LIKELY_OMISSION: Final = LazyPattern(
    rf"{ELLIPSIS}\W*\Z|\A\W*(?:and |add |plus )?(?:the )?(?:more|rest of|remaining)\b"
    r"|\A\W*(?:repeat|continue|same for|similarly|usw|weitere|restliche|más|ещё|остальные)\b"
    r"|\A\W*(?:更多|其余|还有)",
    re.IGNORECASE,
)
_TO: Final = r" ?(?:[-–—~～]|\.\.+|[^\W\d]{1,6}) ?"  # as in `3-9`, `3..9` and `3 bis 9`
_RANGE: Final = LazyPattern(rf"\d{_TO}\d")
_ONLY_RANGE: Final = LazyPattern(rf"\W*+\d++{_TO}\d++\W*+\Z")
_ANOTHER_COMMENT: Final = LazyPattern(r"(?:\"[^\"\n]*+\"|[^\]\"])*?(?:/[/*]|#)")
_CLOSER_FOLLOWS: Final = LazyPattern(r"[ \t\r\n,]*+[\]})］｝]")


def open_comment(document: Document, text: str, i: i64) -> i64:
    """The start of a `//`, `/*` or `#` comment."""
    if i + 1 == len(text):
        return document.cursor.wait(i)
    opener = "#" if text[i] == "#" else text[i : i + 2]
    if opener not in ("#", "//", "/*"):
        return NO_MATCH
    state = document.state
    takes_value = state == VALUE or not (document.tree.top.is_object or state == AFTER_VALUE)
    if opener == "#" and takes_value and not text[i + 1].isspace():
        return NO_MATCH  # where a value may start, `#fff` is a colour
    document.comment_end = "*/" if opener == "/*" else "\n"
    document.comment_start = document.cursor.base + i
    document.state_after_comment = state
    document.state = IN_COMMENT
    document.draft.note_in_container(RepairKind.COMMENT, document.cursor.base + i)
    return i + len(opener)


def read_comment(document: Document, text: str, i: i64) -> i64:
    """Skip the text of the open comment."""
    end = text.find(document.comment_end, i)
    if end < 0:
        # The last character may be the first half of `*/`.
        return document.cursor.wait(len(text) - 1) if text.endswith("*") else len(text)
    after = end if document.comment_end == "\n" else end + 2
    if document.cursor.lacks(text, after) and (
        _is_after_item(document) or not text[after:].strip(" \t\r\n,")
    ):
        return document.cursor.wait(end)
    document.state = document.state_after_comment
    start = document.comment_start
    words = document.cursor.transcript.between(
        start, min(document.cursor.base + end, start + LOOKAHEAD)
    )
    if _stands_for_entries(document, words, text[after : after + LOOKAHEAD]):
        document.draft.note_in_container(RepairKind.ELLIPSIS, start)
    return after


def _is_after_item(document: Document) -> bool:
    """Whether the open comment follows an item's comma, in an array that has had no labels."""
    top = document.tree.top
    return document.state_after_comment == NEXT_ENTRY and not (top.is_object or top.has_labels)


def _stands_for_entries(document: Document, words: str, ahead: str) -> bool:
    """Whether a comment takes the place of entries, in whatever language it says so.

    A remark follows its entry on the same line, and a label leads up to the next entry. A comment
    that does neither is all that there is of the entries that were due.
    """
    if _OMISSION.search(words):
        return True
    top = document.tree.top
    has_own_line = document.line_start > document.last_token_end
    is_likely = _LIKELY_OMISSION.search(words) is not None
    if _CLOSER_FOLLOWS.match(ahead):
        if has_own_line or top.is_empty():
            return True
        if document.state == AFTER_VALUE:
            return is_likely and not top.is_object
        # With a remark after the last item's comma, the others have one too.
        return is_likely or (_is_first_comment(document) and not top.is_object)
    ends_line = ahead.lstrip(" \t\r").startswith("\n")
    if ends_line and not (has_own_line or top.is_empty()):
        is_alone = _is_first_comment(document) and _ANOTHER_COMMENT.match(ahead) is None
        return _is_after_item(document) and is_alone and _ONLY_RANGE.match(words) is not None
    if has_own_line and is_likely and not top.is_empty():
        return True
    # Labels start at the first item, or come in a row. One alone among items is in an item's place.
    if _is_after_item(document) and (_RANGE.search(words) or not _ANOTHER_COMMENT.match(ahead)):
        return True
    top.has_labels = top.has_labels or document.state != AFTER_VALUE
    return False


def _is_first_comment(document: Document) -> bool:
    return document.draft.repairs.tallies[RepairKind.COMMENT].count == 1
