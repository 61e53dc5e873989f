"""Reads a key. A key is taken whole or not at all, so an unfinished one is never kept."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from . import escapes
from .chars import (
    APOSTROPHE,
    COLON,
    LOOKAHEAD,
    QUOTE,
    is_quote,
    recurring,
    skip_identifier,
    skip_plain,
    skip_spaces,
)
from .draft import Draft
from .repairs import RepairKind

if TYPE_CHECKING:
    from mypy_extensions import i64

_QUOTES: Final = "\"'`“”„‘’＂"
_COLON: Final = r"(?=\s*[:：])"
_TO_CLOSING_QUOTE: Final = re.compile(r'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_CONTROL: Final = re.compile(r"[\x00-\x1f]")
_NAME: Final = r"[\w$@][\w$@.\-/]*+"
_NAMES: Final = rf"{_NAME}(?: {_NAME})*+"

# Tried in order, once the key has proved not to be a JSON string before a colon.
_LOOSE_KEYS: Final = [
    (re.compile(rf'\\"([^"\\\n]*+)\\"{_COLON}'), RepairKind.NEEDLESS_ESCAPE),
    (re.compile(rf"'((?:[^'\\\n]|\\.)*+)'{_COLON}"), RepairKind.QUOTES),
    (re.compile(rf"[{_QUOTES}]([^{_QUOTES}\n:{{}}\[\]]*+)[{_QUOTES}]{_COLON}"), RepairKind.QUOTES),
    (
        re.compile(rf"[{_QUOTES}]({_NAMES})(?=:(?:[\s{_QUOTES}\[{{]|(?:-?[\d.]+|\w+)\s*[,}}]))"),
        RepairKind.MISSING_QUOTE,
    ),
    (re.compile(rf"'({_NAMES}'{_NAMES})'{_COLON}"), RepairKind.INNER_QUOTE),
    (re.compile(rf'"({_NAMES} "{_NAMES}"(?: {_NAMES})?)"{_COLON}'), RepairKind.INNER_QUOTE),
    (re.compile(rf"({_NAMES})[{_QUOTES}]{_COLON}"), RepairKind.MISSING_QUOTE),
    (re.compile(rf"(-?{_NAME}){_COLON}"), RepairKind.BARE_KEY),
]
_SPACED_KEY: Final = re.compile(rf"({_NAMES}){_COLON}")
_MAY_BE_CUT: Final = re.compile(rf"[{_QUOTES}]?[^{_QUOTES}\n:{{}}\[\]<]*+[{_QUOTES}]?\s*\Z")
_LOOKS_LIKE_A_KEY: Final = re.compile(rf"[{_QUOTES}]{_NAMES}[{_QUOTES}]")


def read_key(draft: Draft, text: str, i: i64) -> i64:
    """Set the open object's key, and return where it ends."""
    n: i64 = len(text)
    quote: i64 = ord(text[i])
    is_quoted = quote == QUOTE or quote == APOSTROPHE
    end = skip_plain(text, i + 1, n, quote) + 1 if is_quoted else skip_identifier(text, i, n)
    if end >= n and not draft.cursor.final:
        return draft.cursor.wait(i)
    if end >= n or end == i or ord(text[end]) != COLON:
        return _unusual_key(draft, text, i)
    if not is_quoted:
        return _accept(draft, text[i:end], RepairKind.BARE_KEY, i, end)
    if ord(text[end - 1]) != quote:
        return _unusual_key(draft, text, i)
    draft.tree.top.key = recurring(text, i + 1, end - 1)
    draft.has_quotes = True
    if quote != QUOTE:
        draft.note(RepairKind.QUOTES, draft.cursor.base + i)
    return end


def _unusual_key(draft: Draft, text: str, i: i64) -> i64:
    cursor = draft.cursor
    if ord(text[i]) == QUOTE:
        match = _TO_CLOSING_QUOTE.match(text, i)
        if match is None:
            return cursor.wait(i)
        end = match.end()
        reach = min(len(text), end + LOOKAHEAD)
        after = skip_spaces(text, end, reach)
        if after == reach and cursor.lacks(text, end):
            return cursor.wait(i)
        if after == reach or text[after] in ":：":
            draft.has_quotes = True
            return _accept(draft, match.group(1), None, i, end)
    if cursor.lacks(text, i):
        return cursor.wait(i)
    window = text[i : i + LOOKAHEAD]
    for pattern, kind in _LOOSE_KEYS:
        match = pattern.match(window)
        if match:
            draft.has_quotes = draft.has_quotes or kind != RepairKind.BARE_KEY
            return _accept(draft, match.group(1), kind, i, i + match.end())
    # Words with spaces are a key only where this is plainly an object, and not a brace in prose.
    match = _SPACED_KEY.match(window)
    if match and (draft.has_quotes or draft.leads):
        return _accept(draft, match.group(1), RepairKind.BARE_KEY, i, i + match.end())
    is_started = is_quote(ord(text[i])) or not draft.tree.top.is_empty()
    if is_started and len(window) < LOOKAHEAD and _MAY_BE_CUT.match(window):
        return cursor.wait(i)
    draft.has_quotes = draft.has_quotes or _LOOKS_LIKE_A_KEY.match(window) is not None
    draft.fail(cursor.base + i, "expected a key and a colon")
    return i


def _accept(draft: Draft, raw: str, kind: RepairKind | None, i: i64, end: i64) -> i64:
    offset = draft.cursor.base + i
    reading = escapes.reread(raw, '"') if "\\" in raw else (raw, None)
    if reading is None:
        draft.fail(offset, "a backslash in this key has two readings")
        return i
    draft.tree.top.key, escape_kind = reading
    if kind is not None:
        draft.note(kind, offset)
    if escape_kind is not None:
        draft.note(escape_kind, offset)
    if kind is None and _CONTROL.search(raw):
        draft.note(RepairKind.CONTROL_CHARACTER, offset)
    return end
