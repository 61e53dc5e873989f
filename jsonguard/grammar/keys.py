"""Reads a key. A key is taken whole or not at all, so an unfinished one is never kept."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .chars import APOSTROPHE, COLON, QUOTE, recurring, skip_identifier, skip_plain
from .draft import Draft
from .repairs import RepairKind
from .rules.keys import accept_key, read_unusual_key

if TYPE_CHECKING:
    from mypy_extensions import i64


def read_key(draft: Draft, text: str, i: i64) -> i64:
    """Set the open object's key, and return where it ends, or `i` if it waits or fails."""
    n: i64 = len(text)
    quote: i64 = ord(text[i])
    is_quoted = quote == QUOTE or quote == APOSTROPHE
    end = skip_plain(text, i + 1, n, quote) + 1 if is_quoted else skip_identifier(text, i, n)
    if end >= n and not draft.cursor.final:
        return draft.cursor.wait(i)
    if end >= n or end == i or ord(text[end]) != COLON:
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
