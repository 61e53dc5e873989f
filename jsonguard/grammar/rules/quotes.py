"""What a quote inside a string is, when valid JSON does not go on after it.

A quote ends its string when the structure goes on after it. Otherwise it is content, and content
quotes come in pairs: while a pair is open, no quote can end the string.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from .. import lookahead
from ..chars import LOOKAHEAD, QUOTE, QUOTES
from ..repairs import RepairKind
from ..revisions import STRUCTURE
from . import unclosed

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader

ENDS_STRING: Final = 0
OPENS_NEXT_STRING: Final = 1  # the string before it was never closed
OPENS_PAIR: Final = 2
CLOSES_PAIR: Final = 3
STANDS_ALONE: Final = 4  # an inch mark or an apostrophe

_APOSTROPHES: Final = "'’"


@final
class Quote:
    """A quote that may end the open string, and the text around it."""

    def __init__(self, string: StringReader, text: str, i: i64) -> None:
        self.string = string
        self.offset = string.cursor.base + i
        self.mark = text[i]
        self.before = string.value[-1:]  # empty at the start of the string
        self.ahead = text[i + 1 : i + 1 + LOOKAHEAD]
        self.after = self.ahead[:1]
        self.in_object = string.tree.top.is_object
        self.in_pair = string.open_pairs > 0

    def follows(self, characters: str) -> bool:
        """Whether one of `characters` stands directly before it."""
        return self.before != "" and self.before in characters


def read_doubtful(string: StringReader, text: str, i: i64) -> i64:
    """Take the quote at `i` in the role that the first fitting rule gives it."""
    if string.cursor.lacks(text, i + 1):
        return string.wait_at_quote(i)
    role = _role_of(Quote(string, text, i))
    if role == ENDS_STRING:
        return string.end(i, 1)
    if role == OPENS_NEXT_STRING:
        return unclosed.end_before_overrun(string, i)
    if role == OPENS_PAIR:
        string.open_pairs += 1
    elif role == CLOSES_PAIR:
        string.open_pairs -= 1
    string.inner_quotes += 1
    string.draft.note(RepairKind.INNER_QUOTE, string.cursor.base + i)
    return string.keep(text, i)


def _role_of(quote: Quote) -> int:
    for applies, role in QUOTE_RULES:
        if applies(quote):
            return role
    return ENDS_STRING  # the document will then name what is wrong with the text after it


def _repairable_json_follows(quote: Quote) -> bool:
    if quote.in_pair or quote.follows("=([{"):
        return False
    if quote.before == " " and not quote.in_object and quote.ahead.lstrip(" ")[:1] in QUOTES:
        return False
    return lookahead.repairable_json_goes_on(quote.ahead, quote.in_object)


def _starts_next_entry(quote: Quote) -> bool:
    return quote.follows(STRUCTURE) and unclosed.has_overrun(
        quote.string, quote.offset, quote.ahead
    )


def _is_inside_word(quote: Quote) -> bool:
    """An apostrophe, or the mark of a Hebrew abbreviation."""
    if quote.mark in _APOSTROPHES and quote.before.isalnum() and quote.after.isalnum():
        return True
    return "א" <= quote.before <= "ת" and "א" <= quote.after <= "ת"


def _starts_nested_quotation(quote: Quote) -> bool:
    return quote.in_pair and quote.follows(" ([{") and quote.after.isalnum()


def _has_open_partner(quote: Quote) -> bool:
    return quote.in_pair


def _is_inch_mark(quote: Quote) -> bool:
    return quote.before.isdigit()


def _is_between_spaces(quote: Quote) -> bool:
    return quote.before.isspace() and quote.after.isspace()


def _starts_quotation(quote: Quote) -> bool:
    before, after = quote.before, quote.after
    if before == "" or before.isspace() or quote.follows("([{=:,（：，、"):
        return True
    if after.isalnum() or quote.mark in "“‘" or (quote.follows(">/-+") and not after.isspace()):
        return True
    # Chinese and Japanese put no space before a quotation.
    return before == after == quote.mark or not (before.isascii() or after.isascii())


def _is_apostrophe(quote: Quote) -> bool:
    return quote.mark in _APOSTROPHES


def _closes_curly_quote(quote: Quote) -> bool:
    """Models often close „ or “ with a straight quote."""
    recent = quote.string.value[-LOOKAHEAD:]
    return max(recent.rfind("„"), recent.rfind("“")) > max(recent.rfind("”"), recent.rfind('"'))


QUOTE_RULES: Final[list[tuple[Callable[[Quote], bool], int]]] = [
    (_repairable_json_follows, ENDS_STRING),
    (_starts_next_entry, OPENS_NEXT_STRING),
    (_is_inside_word, STANDS_ALONE),
    (_starts_nested_quotation, OPENS_PAIR),
    (_has_open_partner, CLOSES_PAIR),
    (_is_inch_mark, STANDS_ALONE),
    (_is_between_spaces, STANDS_ALONE),
    (_starts_quotation, OPENS_PAIR),
    (_is_apostrophe, STANDS_ALONE),
    (_closes_curly_quote, STANDS_ALONE),
]


def read_other_kind(string: StringReader, text: str, i: i64) -> i64:
    """Another kind of quote is content, but for the `"` that ends `'text", "key":`."""
    cursor = string.cursor
    if ord(text[i]) == QUOTE and string.tree.top.is_object and string.value:
        if cursor.lacks(text, i, 2):
            return string.wait_at_quote(i)
        if text[i + 1 : i + 2] == ",":
            if cursor.lacks(text, i):
                return string.wait_at_quote(i)
            is_first = string.value.rfind('"') < 0
            if is_first and lookahead.quoted_key_follows(text[i + 1 : i + LOOKAHEAD]):
                string.draft.note(RepairKind.MISSING_QUOTE, cursor.base + i)
                return string.end(i, 1)
    return string.keep(text, i)


def open_triple_quotes(string: StringReader, i: i64) -> i64:
    """The quote at `i` is the second of three that open the string, as in Python."""
    string.is_triple_quoted = True
    string.start += 2
    string.draft.note(RepairKind.QUOTES, string.cursor.base + i - 1)
    return i + 2


def read_in_triple_quotes(string: StringReader, text: str, i: i64) -> i64:
    """Only the last three of a run of quotes end such a string."""
    if string.cursor.lacks(text, i, 4):
        return string.wait_at_quote(i)
    triple = chr(string.quote) * 3
    if text[i : i + 3] == triple and text[i + 1 : i + 4] != triple:
        return string.end(i, 3)
    return string.keep(text, i)
