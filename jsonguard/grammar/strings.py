"""Reads one string value, a run at a time, keeping it live in the tree."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from . import escapes, quotes
from .changes import DONE, OPENED, RESET, TEXT
from .chars import (
    APOSTROPHE,
    BACKSLASH,
    BACKTICK,
    COMMA,
    LEFT_SINGLE,
    LOOKAHEAD,
    LOWER_U,
    NEWLINE,
    QUOTE,
    SPACE,
    is_closer,
    is_double_quote,
    is_quote,
    is_single_quote,
    skip_plain,
)
from .draft import Draft
from .repairs import RepairKind
from .revisions import STRUCTURE

if TYPE_CHECKING:
    from mypy_extensions import i64

_UNICODE_SO_FAR: Final = re.compile(
    r"\\u(?:[0-9a-fA-F]{0,3}|[dD][89abAB][0-9a-fA-F]{2}(?:\\(?:u[0-9a-fA-F]{0,3})?)?)\Z"
)
_KEY_FOLLOWS: Final = re.compile(r"\s*,\s*[\"'][\w$@ -]+[\"']\s*:")
_VALUE_ENDS: Final = re.compile(r"\s*(?:,\s*\"[^\"]*\"\s*:|[\]}]\s*(?:[,\]}`]|\Z))")
_ITEM_FOLLOWS: Final = re.compile(r"\s*,\s*\"")

# From this length on, copying the string for each token would cost more than unlinking it.
_GROW_IN_PLACE_FROM: Final = 512


@final
class StringReader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._cursor = draft.cursor
        self._tree = draft.tree
        self.is_open = False
        self.at_quote = False  # waiting to see what follows a quote
        self.swallowed = ""  # structure that a string without a closing quote ran over
        self.inner_quotes: i64 = 0
        self.value = ""
        self._quote: i64 = QUOTE
        self._start: i64 = 0
        self._triple = False
        self._open_pairs: i64 = 0
        self._escaped_quotes: i64 = 0
        self._impossible_escape = False
        self._balance: i64 = 0  # of the brackets in the content, up to `_balanced_to`
        self._balanced_to: i64 = 0

    def begin(self, text: str, i: i64, quote: i64) -> i64:
        """Start the string whose opening quote is at `i`, and read its first run."""
        offset = self._cursor.base + i
        self.is_open = True
        self.at_quote = self._triple = self._impossible_escape = False
        self.inner_quotes = self._open_pairs = self._escaped_quotes = self._balance = 0
        self._quote = quote
        self._start = self._balanced_to = offset + 1
        end = self._skip_run(text, i + 1)
        tree = self._tree
        self.value = text[i + 1 : end]
        tree.add(self.value)
        if quote != QUOTE:
            self._draft.note(RepairKind.QUOTES, offset)
        if tree.announce:
            tree.tell(OPENED, "")
            if end > i + 1:
                tree.tell(TEXT, self.value)
        return end

    def read(self, text: str, i: i64) -> i64:
        """Read content from `i`, up to and through the next character that needs a decision."""
        n: i64 = len(text)
        quote = self._quote
        j = self._skip_run(text, i)
        if j > i:
            self._extend(text[i:j])
        if j == n:
            return j
        c: i64 = ord(text[j])
        if c == BACKSLASH:
            return self._escape(text, j)
        if c < SPACE:
            self._draft.note(RepairKind.CONTROL_CHARACTER, self._cursor.base + j)
            return self._keep(text, j)
        self.at_quote = False
        if self._triple:
            return self._quote_in_triple(text, j)
        if c == quote or _closes(c, quote):
            return self._closing_quote(text, j)
        return self._foreign_quote(text, j)

    def _skip_run(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        if self._quote == QUOTE:
            return skip_plain(text, i, n, QUOTE)
        while i < n:
            c: i64 = ord(text[i])
            if not BACKTICK < c < LEFT_SINGLE and (c < SPACE or c == BACKSLASH or is_quote(c)):
                break
            i += 1
        return i

    def _extend(self, piece: str) -> None:
        tree = self._tree
        value = self.value
        if len(value) >= _GROW_IN_PLACE_FROM:
            # CPython appends in place to a string that has a single reference.
            self.value = ""
            tree.replace(None)
        value += piece
        self.value = value
        tree.replace(value)
        tree.version += 1
        tree.tell(TEXT, piece)

    def _keep(self, text: str, i: i64) -> i64:
        self._extend(text[i])
        return i + 1

    def _wait_at_quote(self, i: i64) -> i64:
        self.at_quote = True
        return self._cursor.wait(i)

    def _escape(self, text: str, i: i64) -> i64:
        cursor = self._cursor
        if i + 1 == len(text):
            return cursor.wait(i)
        c: i64 = ord(text[i + 1])
        if c == LOWER_U:
            if _UNICODE_SO_FAR.match(text, i):
                return cursor.wait(i)
            match = escapes.UNICODE.match(text, i)
            if match:
                self._extend(escapes.decode_unicode(match.group()))
                return match.end()
        elif c == self._quote:
            return self._escaped_quote(text, i)
        mark = text[i + 1]
        decoded = escapes.SIMPLE.get(mark)
        if self._draft.options.literal_backslashes and c != APOSTROPHE:
            if cursor.lacks(text, i, 3) and mark in "nrt":
                return cursor.wait(i)
            if decoded is None or escapes.starts_a_word(mark, text[i + 2 : i + 3]):
                self._draft.note(RepairKind.LITERAL_BACKSLASH, cursor.base + i)
                return self._keep(text, i)
        elif decoded is None and not self._draft.options.literal_backslashes:
            self._impossible_escape = True
            return self._keep(text, i)
        elif decoded is None:
            self._draft.note(RepairKind.NEEDLESS_ESCAPE, cursor.base + i)
        self._extend(mark if decoded is None else decoded)
        return i + 2

    def _escaped_quote(self, text: str, i: i64) -> i64:
        """An escaped quote is content, unless its backslash ends a Windows path."""
        cursor = self._cursor
        if self._impossible_escape and self._escaped_quotes == 0 and not self._triple:
            if cursor.lacks(text, i + 2):
                return cursor.wait(i)
            ahead = text[i + 2 : i + 2 + LOOKAHEAD]
            in_array = not self._tree.top.is_object
            ends = _VALUE_ENDS.match(ahead) or (in_array and _ITEM_FOLLOWS.match(ahead))
            if ends and escapes.is_in_path(self._source(i)):
                self._extend("\\")
                return self._end(i + 1, 1)
        self._escaped_quotes += 1
        self._extend(text[i + 1])
        return i + 2

    def _quote_in_triple(self, text: str, i: i64) -> i64:
        if self._cursor.lacks(text, i, 4):
            return self._wait_at_quote(i)
        triple = chr(self._quote) * 3
        if text[i : i + 3] == triple and text[i + 1 : i + 4] != triple:
            return self._end(i, 3)
        return self._keep(text, i)

    def _foreign_quote(self, text: str, i: i64) -> i64:
        """Another kind of quote is content, but for the `"` that ends `'text", "key":`."""
        if ord(text[i]) == QUOTE and self._tree.top.is_object and self.value:
            if self._cursor.lacks(text, i, 2):
                return self._wait_at_quote(i)
            if text[i + 1 : i + 2] == ",":
                if self._cursor.lacks(text, i):
                    return self._wait_at_quote(i)
                is_first = self.value.rfind('"') < 0
                if is_first and _KEY_FOLLOWS.match(text[i + 1 : i + LOOKAHEAD]):
                    self._draft.note(RepairKind.MISSING_QUOTE, self._cursor.base + i)
                    return self._end(i, 1)
        return self._keep(text, i)

    def _closing_quote(self, text: str, i: i64) -> i64:
        """Try the legal move: end the string, if JSON can go on from here."""
        cursor = self._cursor
        top = self._tree.top
        if self._tree.depth == 0:
            return self._end(i, 1)
        if i + 1 == len(text):
            if cursor.final and self.inner_quotes == 0:
                return self._end(i, 1)
            return self._wait_at_quote(i)
        after: i64 = ord(text[i + 1])
        if cursor.base + i == self._start and after == self._quote and after != BACKTICK:
            self._triple = True
            self._start += 2
            self._draft.note(RepairKind.QUOTES, cursor.base + i - 1)
            return i + 2
        if self._open_pairs == 0:
            if after == COMMA or after == NEWLINE or is_closer(after):
                size = len(self.value)
                if size == 0 or not quotes.leads_into_quote(ord(self.value[size - 1])):
                    return self._end(i, 1)
            goes_on = quotes.structure_goes_on(text, i + 1, top.closer, top.is_object, cursor.final)
            if goes_on == quotes.YES:
                return self._end(i, 1)
            if goes_on == quotes.UNDECIDED:
                return self._wait_at_quote(i)
        if cursor.lacks(text, i + 1):
            return self._wait_at_quote(i)
        return self._doubtful_quote(text, i, text[i + 1 : i + 1 + LOOKAHEAD])

    def _doubtful_quote(self, text: str, i: i64, ahead: str) -> i64:
        before = self.value[-1:]
        in_object = self._tree.top.is_object
        if self._open_pairs == 0 and quotes.mended_structure_goes_on(before, ahead, in_object):
            return self._end(i, 1)
        if before != "" and before in STRUCTURE and self._ran_over_structure(i, ahead):
            return self._end_unclosed(i)
        role = quotes.role_by_neighbours(before, text[i], ahead[:1], self._open_pairs)
        if role == quotes.ENDS_STRING and not quotes.has_open_curly_quote(self.value[-LOOKAHEAD:]):
            return self._end(i, 1)
        if role == quotes.OPENS_PAIR:
            self._open_pairs += 1
        elif role == quotes.CLOSES_PAIR:
            self._open_pairs -= 1
        self.inner_quotes += 1
        self._draft.note(RepairKind.INNER_QUOTE, self._cursor.base + i)
        return self._keep(text, i)

    def _ran_over_structure(self, i: i64, ahead: str) -> bool:
        """Whether the quote at `i` opens the next key or item, so that one before it is missing."""
        transcript = self._cursor.transcript
        offset = self._cursor.base + i
        recent = transcript.between(max(self._start, offset - LOOKAHEAD), offset)
        content = recent.rstrip(STRUCTURE)
        gap = recent[len(content) :]
        has_comma = "," in gap or "，" in gap
        if quotes.NEXT_MEMBER.match(ahead):
            parted = has_comma or "\n" in gap
        elif self._tree.top.is_object:
            parted = False
        else:
            is_before_item = self.inner_quotes == 0 and quotes.NEXT_ITEM.match(ahead) is not None
            parted = has_comma and (
                is_before_item or "\n" in gap or quotes.ends_in_stray_quote(content)
            )
        if not parted:
            return False
        # Members inside brackets that the string itself opened are content: code, most often.
        self._balance += quotes.bracket_balance(transcript.between(self._balanced_to, offset))
        self._balanced_to = offset
        return self._balance <= 0

    def _end_unclosed(self, i: i64) -> i64:
        raw = self._source(i)
        length = quotes.content_length(raw)
        self.swallowed = raw[length:]
        if self.inner_quotes or quotes.may_hold_structure(raw[:length], self._tree.top.is_object):
            self._draft.fail(self._cursor.base + i, "a string's quotes do not pair up")
            return i
        if quotes.ends_in_stray_quote(raw[:length]):
            length -= 1
        surplus = len(raw) - length
        self._draft.note(RepairKind.MISSING_QUOTE, self._start + length)
        self._correct(self.value[: len(self.value) - surplus])
        self._end(i - surplus, 0)
        return i

    def _end(self, i: i64, quote_length: i64) -> i64:
        if self._impossible_escape:
            reading = escapes.reread(self._source(i), chr(self._quote))
            if reading is None:
                self._draft.fail(self._start - 1, "a backslash in this string has two readings")
                return i
            value, kind = reading
            if kind is not None:
                self._draft.note(kind, self._start - 1)
            self._correct(value)
        self.is_open = False
        self._tree.tell(DONE, self.value)
        return i + quote_length

    def _correct(self, value: str) -> None:
        if value != self.value:
            self.value = value
            self._tree.replace(value)
            self._tree.version += 1
            self._tree.tell(RESET, value)

    def _source(self, i: i64) -> str:
        return self._cursor.transcript.between(self._start, self._cursor.base + i)


def _closes(c: i64, quote: i64) -> bool:
    """A curly quote is closed by any of its family, since models mix up their directions."""
    if quote < 128:
        return False
    return is_double_quote(c) if is_double_quote(quote) else is_single_quote(c)
