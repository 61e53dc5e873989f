"""Strings that lack their closing quote.

Such a string runs on over the commas and brackets after it, up to the quote that opens the next
key or item. There it is cut back, and the document reads that overrun as structure.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from ..chars import LOOKAHEAD
from ..lookahead import ELLIPSIS, KEY, quote_opens_item, quote_opens_key
from ..repairs import RepairKind
from ..revisions import STRAY_QUOTES, STRUCTURE

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader

# A line that looks like a member without double quotes, or like a comment after a member.
_LINE_OF_STRUCTURE: Final = re.compile(
    rf"[,，][ \t\r]*+(?:\n[ \t]*+(?:{KEY}|//|/\*|#|{ELLIPSIS})|//|/\*|# )"
    r"|\n[ \t]*+'[^'\n]*+'[ \t]*+:"
)
_LINE_AT_MARGIN: Final = re.compile(r"\n\w")
_HALF_OPEN_INTERVAL: Final = re.compile(
    r"\[[^][()\n,\"]++,[^][()\n,\"]++\)|\([^][()\n,\"]++,[^][()\n,\"]++\]"
)
_NEXT_MEMBER: Final = re.compile(rf"[,;]\s*{KEY}")
_ITEM_SEPARATOR: Final = re.compile(r"[\n,，:]")

# For each kind of closing quote, how a quotation that it closes would have begun.
_OPENED_BY: Final = {
    "'": re.compile(r"(?<!\w)'\w"),
    '"': re.compile(r'"(?!\Z)'),
    "`": re.compile(r"`(?!\Z)"),
    "’": re.compile("‘"),
    "”": re.compile("“"),
    "“": re.compile("”"),
}


def has_overrun(string: StringReader, offset: i64, ahead: str) -> bool:
    """Whether the quote at `offset` opens the next key or item, so the string ended before it."""
    recent = string.cursor.transcript.between(max(string.start, offset - LOOKAHEAD), offset)
    content = recent.rstrip(STRUCTURE)
    gap = recent[len(content) :]
    has_comma = "," in gap or "，" in gap
    if quote_opens_key(ahead):
        is_separated = has_comma or "\n" in gap
    elif string.tree.top.is_object:
        is_separated = False
    else:
        is_before_item = string.inner_quotes == 0 and quote_opens_item(ahead)
        is_separated = has_comma and (
            is_before_item or "\n" in gap or _ends_in_stray_quote(content)
        )
    return is_separated and string.open_brackets(offset) <= 0


def end_before_overrun(string: StringReader, i: i64) -> i64:
    """Cut the string back to its content. The quote at `i` is left for the next token."""
    raw = string.source(i)
    length = _content_length(raw)
    string.overrun = raw[length:]
    if _has_other_end(string, raw[:length]):
        string.draft.fail(string.cursor.base + i, "a string's quotes do not pair up")
        return i
    if _ends_in_stray_quote(raw[:length]):
        length -= 1
    surplus = len(raw) - length
    string.draft.note(RepairKind.MISSING_QUOTE, string.start + length)
    string.correct(string.value[: len(string.value) - surplus])
    string.end(i - surplus, 0)
    return i


def _has_other_end(string: StringReader, content: str) -> bool:
    """Whether the string may as well have ended before the end of `content`."""
    if string.escaped_quotes % 2 == 1 and content.endswith("\\" + chr(string.quote)):
        return True  # its closing quote may be there, with a stray backslash
    # Text of several lines often quotes something. On one line, such a quote may be the end.
    has_only_quotations = "\n" in content and string.open_pairs == 0 and not string.may_hold_key
    if string.inner_quotes > 0 and not (has_only_quotations and string.inner_quotes % 2 == 0):
        return True
    if _closes_outer_bracket(content):
        return True
    if not string.tree.top.is_object:
        return _ITEM_SEPARATOR.search(content) is not None
    # Where the next key is indented, a line that starts at the margin is text.
    is_indented = "\n" in string.overrun and not string.overrun.endswith("\n")
    lines = _LINE_OF_STRUCTURE.finditer(content)
    return any(not (is_indented and _LINE_AT_MARGIN.search(line.group())) for line in lines)


def has_structure(text: str) -> bool:
    """Whether `text` looks like the end of a container or the start of a member."""
    return _closes_outer_bracket(text) or _NEXT_MEMBER.search(text) is not None


def bracket_balance(text: str) -> i64:
    """How many more brackets `text` opens than it closes. That of `[0, 1)` does not count."""
    text = _HALF_OPEN_INTERVAL.sub("", text)
    return text.count("{") + text.count("[") - text.count("}") - text.count("]")


def _content_length(raw: str) -> i64:
    """How much of a string that was never closed is content, and not the structure after it."""
    length = len(raw.rstrip(STRUCTURE))
    unclosed = bracket_balance(raw[:length])
    for i in range(length, len(raw)):
        if raw[i] in ",，\n":
            break
        if raw[i] in "[{":
            unclosed += 1
        elif raw[i] in "]}" and unclosed > 0:
            unclosed -= 1
            length = i + 1
    return length


def _closes_outer_bracket(content: str) -> bool:
    depth = 0
    for character in _HALF_OPEN_INTERVAL.sub("", content):
        depth += (character in "[{") - (character in "]}")
        if depth < 0:
            return True
    return False


def _ends_in_stray_quote(content: str) -> bool:
    """Whether the last character is a quote of the wrong kind that was meant to end the string."""
    if not content or content[-1] not in STRAY_QUOTES or content[-2:-1] == "\\":
        return False
    return not _OPENED_BY[content[-1]].search(content)
