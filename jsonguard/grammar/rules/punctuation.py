"""What stands between values: commas, comments, odd spaces. `structure.py` orders these rules."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from ..chars import CLOSE_PAREN, FULL_WIDTH, LOOKAHEAD, OPEN_BRACE, is_letter, is_quote
from ..draft import AFTER_VALUE, FIRST_ENTRY, IN_COMMENT, NEXT_ENTRY, NO_MATCH, VALUE
from ..lookahead import ELLIPSIS, KEY, VALUE_WITHOUT_COLON
from ..repairs import RepairKind

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document

_ELLIPSIS: Final = re.compile(rf"{ELLIPSIS}(?![\w.])(?:\s*,)?")
_ONLY_ELLIPSIS: Final = re.compile(rf"{ELLIPSIS}[\s,]*[\]}})]")
# A comment that stands for entries, as in `// ... 97 more items`.
_OMISSION: Final = re.compile(
    rf"\A\W*?{ELLIPSIS}|{ELLIPSIS}\W*\Z|\A\W*(?:and |add |plus )?(?:\d+ )?(?:more|etc|so on)\b"
    r"|\A\W*(?:the )?(?:rest of|remaining|other|additional) \w+|\b(?:omitted|truncated)\b",
    re.IGNORECASE,
)
_VALUE_WITHOUT_COLON: Final = re.compile(VALUE_WITHOUT_COLON)
_KEY: Final = re.compile(KEY)
_BOLD_COLON: Final = re.compile(r"[^*]:\*\*")
_REST_OF_NUMBER: Final = re.compile(r"[-+]|\d{3}(?!\d)")
_STARTS_AN_ITEM: Final = re.compile(
    r"[\"'“‘{\[\d-]|(?:true|false|null|True|False|None)\b|\(|[tfnTFN]\w{0,4}\Z"
)
_ITEM_START_CHARS: Final = 6  # enough for `false` and the character after it


def odd_space(document: Document, text: str, i: i64) -> i64:
    """A space that JSON does not allow, such as a no-break space."""
    document.draft.note_in_container(RepairKind.PUNCTUATION, document.cursor.base + i)
    return i + 1


def full_width_mark(document: Document, text: str, i: i64) -> i64:
    """A comma, a colon or a bracket as Chinese and Japanese write it."""
    end = document.read_token(text, i, ord(FULL_WIDTH[text[i]]))
    if end > i:
        document.draft.note_in_container(RepairKind.PUNCTUATION, document.cursor.base + i)
    return end


def escaped_space(document: Document, text: str, i: i64) -> i64:
    """A line break or a tab that is escaped as if inside a string, or a continued line."""
    if i + 1 == len(text):
        return document.cursor.wait(i)
    if text[i + 1] in "\r\n":
        document.draft.note_in_container(RepairKind.LINE_CONTINUATION, document.cursor.base + i)
        return i + 1
    if text[i + 1] not in "nrt":
        return NO_MATCH
    document.draft.note_in_container(RepairKind.NEEDLESS_ESCAPE, document.cursor.base + i)
    return i + 2


def comment(document: Document, text: str, i: i64) -> i64:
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
    document.state = document.state_after_comment
    start = document.comment_start
    stop = min(document.cursor.base + end, start + LOOKAHEAD)
    if _OMISSION.search(document.cursor.transcript.between(start, stop)):
        document.draft.note_in_container(RepairKind.ELLIPSIS, start)
    return end if document.comment_end == "\n" else end + 2


def ellipsis(document: Document, text: str, i: i64) -> i64:
    """Three dots in place of entries that were left out."""
    if document.cursor.lacks(text, i):
        return document.cursor.wait(i)
    window = text[i : i + LOOKAHEAD]
    match = _ELLIPSIS.match(window)
    if match is None:
        return NO_MATCH
    if document.tree.top.is_empty() and _ONLY_ELLIPSIS.match(window):
        document.draft.has_placeholder = True
        return document.fail(i, "an ellipsis stands for the whole content")
    document.draft.note_in_container(RepairKind.ELLIPSIS, document.cursor.base + i)
    document.state = FIRST_ENTRY
    return i + match.end()


def extra_comma(document: Document, text: str, i: i64) -> i64:
    """A comma with no entry before it. In an array, it may stand for an item that was left out."""
    kind = RepairKind.EXTRA_COMMA if document.tree.top.is_object else RepairKind.EMPTY_ITEM
    document.draft.note_in_container(kind, document.cursor.base + i)
    return i + 1


def missing_colon(document: Document, text: str, i: i64) -> i64:
    """A value directly after its key, or after `=` or `=>`."""
    if document.cursor.lacks(text, i):
        return document.cursor.wait(i)
    if not _VALUE_WITHOUT_COLON.match(text[i : i + LOOKAHEAD]):
        return NO_MATCH
    document.draft.note(RepairKind.MISSING_COLON, document.cursor.base + i)
    document.state = VALUE
    return i + 2 if text.startswith("=>", i) else i + 1 if text[i] == "=" else i


def end_of_bold_key(document: Document, text: str, i: i64) -> i64:
    """The closing asterisks of `**key:**`, which come after the colon."""
    cursor = document.cursor
    if cursor.lacks(text, i, 2):
        return cursor.wait(i)
    offset = cursor.base + i
    has_bold_keys = RepairKind.MARKDOWN_KEY in document.draft.repairs.tallies
    if has_bold_keys and _BOLD_COLON.match(cursor.transcript.between(offset - 2, offset + 2)):
        return i + 2
    return NO_MATCH


def missing_comma(document: Document, text: str, i: i64) -> i64:
    """The next entry begins directly after a value."""
    on_new_line = document.line_start > document.last_token_end
    if text[i] in ":：":
        return NO_MATCH
    if document.tree.top.is_object:
        c: i64 = ord(FULL_WIDTH.get(text[i], text[i]))
        if text[i] == "*" and document.cursor.lacks(text, i):
            return document.cursor.wait(i)
        is_bold_key = text[i] == "*" and _KEY.match(text[i : i + LOOKAHEAD]) is not None
        is_entry = is_quote(c) or is_bold_key or (on_new_line and (is_letter(c) or c == OPEN_BRACE))
    elif document.cursor.lacks(text, i, _ITEM_START_CHARS):
        return document.cursor.wait(i)
    else:
        is_entry = _is_next_item(document, text, i, on_new_line)
    if not is_entry:
        return NO_MATCH
    document.draft.note_in_container(RepairKind.MISSING_COMMA, document.cursor.base + i)
    document.state = NEXT_ENTRY
    return i


def _is_next_item(document: Document, text: str, i: i64, on_new_line: bool) -> bool:
    top = document.tree.top
    ahead = text[i : i + _ITEM_START_CHARS]
    if not _STARTS_AN_ITEM.match(ahead) or top.closer == CLOSE_PAREN:
        return False  # in parentheses, Python joins strings that stand side by side
    if on_new_line:
        return True
    if ahead[0] == "(" or not top.items:
        return False
    after_space = document.cursor.base + i > document.last_token_end
    previous = top.items[-1]
    if isinstance(previous, (dict, list)):
        return after_space or ahead[0] in "{["
    # `1 000` and `5 -3` may each be one number.
    return after_space and not (isinstance(previous, (int, float)) and _REST_OF_NUMBER.match(ahead))
