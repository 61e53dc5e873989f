"""Whether a quote ends its string. Each rule reads nearby text and changes nothing.

A quote ends its string when the structure goes on after it. Otherwise it is content, and content
quotes come in pairs: while a pair is open, no quote can end the string.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from .chars import (
    APOSTROPHE,
    BACKSLASH,
    COLON,
    COMMA,
    EQUALS,
    LOOKAHEAD,
    OPEN_BRACE,
    OPEN_BRACKET,
    OPEN_PAREN,
    QUOTE,
    SPACE,
    is_digit,
    skip_spaces,
)
from .revisions import STRAY_QUOTES, STRUCTURE

if TYPE_CHECKING:
    from mypy_extensions import i64

NO: Final = 0
YES: Final = 1
UNDECIDED: Final = 2

ENDS_STRING: Final = 0
OPENS_PAIR: Final = 1
CLOSES_PAIR: Final = 2
STANDS_ALONE: Final = 3  # an inch mark or an apostrophe

_QUOTES: Final = "\"'`“”‘’＂"
_COLON: Final = r"\s*[:：]"
_QUOTED_KEY: Final = rf"[{_QUOTES}][^{_QUOTES}\r\n,，]*[{_QUOTES}]{_COLON}"
_ANY_KEY: Final = rf"(?:{_QUOTED_KEY}|[{_QUOTES}]?[\w$@-]+[{_QUOTES}]?{_COLON})"
_FILLER: Final = r"(?://|/\*|#|\.\.\.|…)"
# A "comment" whose line ends in its only quote is more likely the rest of the string.
_NOT_THE_REST: Final = r"(?![^\"\r\n]*\",?[ \t]*\r?\n)"
_ANYWHERE: Final = (
    rf"(?:\s|\\[nrt])*[\]}}］｝]|\s*(?:```|\Z)|[ \t]*,?[ \t]*\r?\n|,\\n"
    rf"|(?:\s*,\s*|\s+{_NOT_THE_REST}){_FILLER}|/\*|// "
)
_MENDABLE_MEMBER: Final = re.compile(
    rf"{_ANYWHERE}|\s*[,，][\s,，]*(?:{_ANY_KEY}|[{{}}\]])|\s*{_QUOTED_KEY}"
)
_MENDABLE_ITEM: Final = re.compile(
    rf"{_ANYWHERE}|\s*[，、)]|\s*:\s*[\"\[{{\dtfn-]|\s+[{_QUOTES}{{\[]"
    r"|\s+(?:-?[\d.]+|true|false|null)(?:\s*[,\]]|\s+[^\sA-Za-z]|\s+(?:true|false|null))"
)

# What a quote opens when the string before it was never closed.
NEXT_MEMBER: Final = re.compile(
    rf"[\w$@][^{_QUOTES}\r\n,:{{}}]*[{_QUOTES}]{_COLON}\s*"
    rf"(?:[{_QUOTES}\[{{\d-]|(?i:true|false|null|none)\b)"
)
NEXT_ITEM: Final = re.compile(r'\w[^"\r\n]*"\s*(?:\]|,\s*"[^"\r\n]*"\s*[,\]])')

_OPENED_BY: Final = {
    "'": re.compile(r"(?<!\w)'\w"),
    '"': re.compile(r'"(?!\Z)'),
    "`": re.compile(r"`(?!\Z)"),
    "’": re.compile("‘"),
    "”": re.compile("“"),
    "“": re.compile("”"),
}


def leads_into_quote(before: i64) -> bool:
    """Whether content often has a quote after this character: `said "`, `f("`, `27"`."""
    return (
        before == SPACE
        or is_digit(before)
        or before == OPEN_PAREN
        or before == EQUALS
        or before == COLON
        or before == COMMA
        or before == OPEN_BRACKET
        or before == OPEN_BRACE
    )


def structure_goes_on(text: str, i: i64, closer: i64, in_object: bool, final: bool) -> i64:
    """Whether the text from `i` is what follows a value in JSON.

    Only a contradiction gives NO, so valid JSON never gets one.
    """
    end = min(len(text), i + LOOKAHEAD)
    out_of_text = YES if final or end == i + LOOKAHEAD else UNDECIDED
    i = skip_spaces(text, i, end)
    if i == end:
        return out_of_text
    c: i64 = ord(text[i])
    if c != COMMA:
        return YES if c == closer else NO
    if not in_object:
        return YES
    i = skip_spaces(text, i + 1, end)
    if i == end:
        return out_of_text
    quote = ord(text[i])
    if quote != QUOTE and quote != APOSTROPHE:
        return YES if quote == closer else NO
    i += 1
    while i < end and ord(text[i]) != quote:
        i += 2 if ord(text[i]) == BACKSLASH else 1
    i = skip_spaces(text, i + 1, end)
    if i >= end:
        return out_of_text
    return YES if ord(text[i]) == COLON else NO


def mended_structure_goes_on(before: str, ahead: str, in_object: bool) -> bool:
    """Whether `ahead` is what follows a value, given some other repair."""
    if before != "" and before in "=([{":
        return False
    if before == " " and not in_object and ahead.lstrip(" ")[:1] in _QUOTES:
        return False
    return (_MENDABLE_MEMBER if in_object else _MENDABLE_ITEM).match(ahead) is not None


def role_by_neighbours(before: str, quote: str, after: str, open_pairs: i64) -> i64:
    """What a quote is, when no structure follows it or a pair is open."""
    is_apostrophe = quote in "'’"
    if is_apostrophe and before.isalnum() and after.isalnum():
        return STANDS_ALONE
    if "א" <= before <= "ת" and "א" <= after <= "ת":
        return STANDS_ALONE  # a Hebrew abbreviation
    if open_pairs:
        return OPENS_PAIR if before in " ([{" and after.isalnum() else CLOSES_PAIR
    if before.isdigit() or (before.isspace() and after.isspace()):
        return STANDS_ALONE
    if before in ">/-+" and not after.isspace():
        return OPENS_PAIR
    if before.isspace() or before in "([{=:,（：，、" or after.isalnum() or quote in "“‘":
        return OPENS_PAIR
    if before == after == quote or not (before.isascii() or after.isascii()):
        return OPENS_PAIR
    return STANDS_ALONE if is_apostrophe else ENDS_STRING


def has_open_curly_quote(content: str) -> bool:
    """Models often close „ or “ with a straight quote."""
    return max(content.rfind("„"), content.rfind("“")) > max(content.rfind("”"), content.rfind('"'))


def bracket_balance(text: str) -> i64:
    return text.count("{") + text.count("[") - text.count("}") - text.count("]")


def content_length(raw: str) -> i64:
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


def may_hold_structure(content: str, in_object: bool) -> bool:
    """Whether a string that was never closed may have ended before the end of `content`."""
    depth = 0
    for character in content:
        depth += (character in "[{") - (character in "]}")
        if depth < 0 or character == "\n" or (character in ",，:" and not in_object):
            return True
    return False


def ends_in_stray_quote(content: str) -> bool:
    """Whether the last character is a quote of the wrong kind that was meant to end the string."""
    if not content or content[-1] not in STRAY_QUOTES or content[-2:-1] == "\\":
        return False
    return not _OPENED_BY[content[-1]].search(content)
