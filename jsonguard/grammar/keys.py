"""Reads a key. A key is taken whole or not at all, so an unfinished one is never kept."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from . import chars
from .chars import (
    APOSTROPHE,
    LOOKAHEAD,
    ODD_SPACES,
    QUOTE,
    QUOTES,
    is_quote,
    recurring,
    skip_identifier,
    skip_plain,
    skip_spaces,
)
from .draft import ESCAPED, Draft
from .lookahead import ANY_QUOTE, COLON, IN_MARKED_QUOTES, NAME, VALUE_WITHOUT_COLON
from .patterns import LazyPattern
from .repairs import RepairKind
from .rules import delimiters, escapes

if TYPE_CHECKING:
    from mypy_extensions import i64

_WORDS: Final = rf"{NAME}(?: {NAME})*+"
_BEFORE_VALUE: Final = rf":(?:[\s{QUOTES}\[{{]|(?:-?[\d.]+|\w+)\s*[,}}])"
_SPACE_AND_VALUE: Final = rf"(?= ){VALUE_WITHOUT_COLON}"

_JSON_STRING: Final = LazyPattern(r'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_CONTROL: Final = LazyPattern(r"[\x00-\x1f]")
_SPACED_KEY: Final = LazyPattern(rf"({_WORDS})(?={COLON})")
_KEY_WITHOUT_COLON: Final = LazyPattern(
    rf"([\"'])([\w$@][^{QUOTES}\\\n,:{{}}\[\]]*+)(?<! )\1(?={VALUE_WITHOUT_COLON})"
)
_MAY_BE_CUT: Final = LazyPattern(
    rf"\\?{ANY_QUOTE}{{0,2}}[^{QUOTES}\n:{{}}\[\]<]*+{ANY_QUOTE}{{0,2}}\s*\Z"
)
_LOOKS_LIKE_A_KEY: Final = LazyPattern(rf"{ANY_QUOTE}{_WORDS}{ANY_QUOTE}")


def read_key(draft: Draft, text: str, i: i64) -> i64:
    """Set the open object's key, and return where it ends, or `i` if it waits or fails."""
    n: i64 = len(text)
    quote: i64 = ord(text[i])
    is_quoted = quote == QUOTE or quote == APOSTROPHE
    end = skip_plain(text, i + 1, n, quote) + 1 if is_quoted else skip_identifier(text, i, n)
    if end >= n and not draft.cursor.final:
        return draft.cursor.wait(i)
    if end >= n or end == i or ord(text[end]) != chars.COLON:
        return read_unusual_key(draft, text, i)
    if not is_quoted:
        return accept_key(draft, text[i:end], RepairKind.BARE_KEY, i, end)
    if ord(text[end - 1]) != quote:
        return read_unusual_key(draft, text, i)
    draft.tree.top.key = recurring(text, i + 1, end - 1)
    draft.has_quotes = True
    if quote != QUOTE:
        draft.note(RepairKind.QUOTES, draft.cursor.base + i)
    return end


@final
class KeyRule:
    """One way to write a key. The pattern's last group is the key, and `before` must follow it."""

    def __init__(self, name: str, kind: RepairKind, pattern: str, before: str = COLON) -> None:
        self.name = name
        self.kind = kind
        self.pattern = LazyPattern(f"{pattern}(?={before})")


_ESCAPED_QUOTES: Final = KeyRule(
    "escaped quotes", RepairKind.NEEDLESS_ESCAPE, r'\\"((?:[^"\\\n]|\\[^"\n])*+)\\"'
)
_DOUBLED_QUOTES: Final = KeyRule("doubled quotes", RepairKind.QUOTES, r'""([^"\n]++)""')

# Tried in order, once the key has proved not to be a JSON string before a colon.
KEY_RULES: Final = [
    _ESCAPED_QUOTES,
    _DOUBLED_QUOTES,
    KeyRule("bold and quoted", RepairKind.MARKDOWN_KEY, r"\*\*(['`])([^*'`\n]++)\1(?:\*\*)?"),
    KeyRule("bold", RepairKind.MARKDOWN_KEY, r'\*\*"?([^*"\n:{}\[\]]++)"?(?:\*\*)?'),
    KeyRule("marked quotes", RepairKind.QUOTES, IN_MARKED_QUOTES),
    KeyRule("single quotes", RepairKind.QUOTES, r"'((?:[^'\\\n]|\\.)*+)'"),
    KeyRule(
        "other quotes", RepairKind.QUOTES, rf"{ANY_QUOTE}([^{QUOTES}\n:{{}}\[\]]*+){ANY_QUOTE}"
    ),
    KeyRule("a colon inside", RepairKind.PUNCTUATION, rf'"({_WORDS}):"', _SPACE_AND_VALUE),
    KeyRule("no closing quote", RepairKind.MISSING_QUOTE, rf"{ANY_QUOTE}({_WORDS})", _BEFORE_VALUE),
    KeyRule("an apostrophe", RepairKind.INNER_QUOTE, rf"'({_WORDS}'{_WORDS})'"),
    KeyRule("a quoted word", RepairKind.INNER_QUOTE, rf'"({_WORDS} "{_WORDS}"(?: {_WORDS})?)"'),
    KeyRule("no opening quote", RepairKind.MISSING_QUOTE, rf"({_WORDS}){ANY_QUOTE}"),
    KeyRule("no quotes", RepairKind.BARE_KEY, rf"(-?{NAME})"),
]


def read_unusual_key(draft: Draft, text: str, i: i64) -> i64:
    """Set the open object's key by the first rule that fits, and return where it ends."""
    cursor = draft.cursor
    if ord(text[i]) == QUOTE:
        match = _JSON_STRING.match(text, i)
        if match is not None:
            end = match.end()
            reach = min(len(text), end + LOOKAHEAD)
            after = skip_spaces(text, end, reach)
            while after < reach and text[after] in ODD_SPACES:
                after = skip_spaces(text, after + 1, reach)
            if after == reach and cursor.lacks(text, end):
                return cursor.wait(i)
            if after == reach or text[after] in ":：":
                draft.has_quotes = True
                return accept_key(draft, match.group(1), None, i, end)
        elif not (cursor.final and RepairKind.MISSING_QUOTE in draft.repairs.tallies):
            # A key that never closes is cut, unless the text has left out such a quote before.
            return cursor.wait(i)
    if cursor.lacks(text, i):
        return cursor.wait(i)
    window = text[i : i + LOOKAHEAD]
    for rule in KEY_RULES:
        match = rule.pattern.match(window)
        if match:
            return _apply(draft, rule, match.groups()[-1], i, i + match.end())
    match = _KEY_WITHOUT_COLON.match(window)
    if match:
        draft.has_quotes = True
        kind = None if match.group(1) == '"' else RepairKind.QUOTES
        return accept_key(draft, match.group(2), kind, i, i + match.end())
    # Words with spaces are a key only where this is plainly an object, and not a brace in prose.
    match = _SPACED_KEY.match(window)
    if match and (draft.has_quotes or draft.opens_block):
        return accept_key(draft, match.group(1), RepairKind.BARE_KEY, i, i + match.end())
    is_started = is_quote(ord(text[i])) or not draft.tree.top.is_empty()
    if is_started and len(window) < LOOKAHEAD and _MAY_BE_CUT.match(window):
        return cursor.wait(i)
    draft.has_quotes = draft.has_quotes or _LOOKS_LIKE_A_KEY.match(window) is not None
    draft.fail(cursor.base + i, "expected a key and a colon")
    return i


def _apply(draft: Draft, rule: KeyRule, raw: str, i: i64, end: i64) -> i64:
    if rule is _DOUBLED_QUOTES and not draft.doubles_quotes:
        if draft.has_quotes:
            draft.fail(draft.cursor.base + i, "the quotes are doubled here, but not before")
            return i
        draft.doubles_quotes = True
    elif rule is _ESCAPED_QUOTES:
        raw = delimiters.plain_source(raw, ESCAPED)
    if rule.kind != RepairKind.BARE_KEY and rule.kind != RepairKind.MARKDOWN_KEY:
        draft.has_quotes = True
    return accept_key(draft, raw, rule.kind, i, end)


def accept_key(draft: Draft, raw: str, kind: RepairKind | None, i: i64, end: i64) -> i64:
    """Decode the source of a key, set it, and record the repairs that it took."""
    offset = draft.cursor.base + i
    if "\\" not in raw:
        draft.tree.top.key = raw
    elif not escapes.reread_key(draft, raw, offset, kind is not None):
        return i
    if kind is not None:
        draft.note(kind, offset)
    if kind is None and _CONTROL.search(raw):
        draft.note(RepairKind.CONTROL_CHARACTER, offset)
    return end
