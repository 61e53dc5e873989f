"""Reads one string value, a run of characters at a time, and keeps it live in the tree.

This file holds the legal moves. A quote or a backslash that JSON cannot explain goes to the
rules: `quotes.py`, `escapes.py` and `delimiters.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from . import lookahead
from .changes import DONE, RESET
from .chars import (
    APOSTROPHE,
    BACKSLASH,
    BACKTICK,
    COLON,
    COMMA,
    EQUALS,
    LEFT_SINGLE,
    LOOKAHEAD,
    LOWER_N,
    LOWER_U,
    NEWLINE,
    OPEN_BRACE,
    OPEN_BRACKET,
    OPEN_PAREN,
    QUOTE,
    SPACE,
    is_closer,
    is_digit,
    is_double_quote,
    is_letter,
    is_quote,
    is_single_quote,
    skip_plain,
)
from .draft import DOUBLED, NO_MATCH, PLAIN, Draft
from .patterns import LazyPattern
from .repairs import RepairKind
from .rules import backslashes, delimiters, escapes, quotes

if TYPE_CHECKING:
    from mypy_extensions import i64

_UNICODE_SO_FAR: Final = LazyPattern(
    r"\\u(?:[0-9a-fA-F]{0,3}|[dD][89abAB][0-9a-fA-F]{2}(?:\\(?:u[0-9a-fA-F]{0,3})?)?)\Z"
)

# From this length on, it is cheaper to take the string out of the tree and append to it in place
# than to copy it for each token.
_GROW_IN_PLACE_FROM: Final = 512


@final
class StringReader:
    """The open string of a document. One reader serves all of its strings in turn."""

    def __init__(self, draft: Draft) -> None:
        self.draft: Final = draft
        self.cursor: Final = draft.cursor
        self.tree: Final = draft.tree
        self.is_open = False
        self.at_quote = False  # it is waiting to see what follows a quote
        self.value = ""
        self.quote: i64 = QUOTE  # the code point that opened it
        self.start: i64 = 0  # the offset of its first character of content
        self.quoting: i64 = PLAIN
        self.inner_quotes: i64 = 0  # unescaped quotes that were taken as content
        self.open_pairs: i64 = 0  # those of them that still await their partner
        self.last_pair_start: i64 = 0  # the index in the value after the quote that opened it
        self.may_hold_key = False  # an inner quote stands before a colon, or starts a line
        self.escaped_quotes: i64 = 0
        self.must_reread = False  # the live value rests on a guess about a backslash
        self._has_control_escape = False
        self.overrun = ""  # the commas and brackets that it ran over, if it was never closed
        self._open_brackets: i64 = 0
        self._brackets_counted_to: i64 = 0

    def begin(self, text: str, i: i64, quote: i64) -> i64:
        """Start the string whose opening quote is at `i`, and read its first run."""
        offset = self.cursor.base + i
        self.is_open = True
        self.at_quote = self.must_reread = self._has_control_escape = self.may_hold_key = False
        self.quoting = PLAIN
        self.inner_quotes = self.open_pairs = self.escaped_quotes = self._open_brackets = 0
        self.quote = quote
        self.start = self._brackets_counted_to = offset + 1
        end = self._skip_run(text, i + 1)
        tree = self.tree
        self.value = text[i + 1 : end]
        tree.add(self.value)
        if quote != QUOTE:
            self.draft.note(RepairKind.QUOTES, offset)
        if tree.announce:
            tree.tell_string_opened()
            if end > i + 1:
                tree.tell_text(self.value)
        return end

    def read(self, text: str, i: i64) -> i64:
        """Read content from `i`, up to and through the next character that needs a decision."""
        n: i64 = len(text)
        quote = self.quote
        j = self._skip_run(text, i)
        if j > i:
            self.extend(text[i:j])
        if j == n:
            return j
        c: i64 = ord(text[j])
        if c == BACKSLASH:
            return self._escape(text, j)
        if c < SPACE:
            self.draft.note(RepairKind.CONTROL_CHARACTER, self.cursor.base + j)
            return self.keep(text, j)
        self.at_quote = False
        if self.quoting != PLAIN:
            return delimiters.read_quote(self, text, j)
        if c == quote or _closes(c, quote):
            return self._closing_quote(text, j)
        return quotes.read_other_kind(self, text, j)

    def _skip_run(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        if self.quote == QUOTE:
            return skip_plain(text, i, n, QUOTE)
        while i < n:
            c: i64 = ord(text[i])
            # No quote lies between the backtick and the curly ones, so most letters need one test.
            if not BACKTICK < c < LEFT_SINGLE and (c < SPACE or c == BACKSLASH or is_quote(c)):
                break
            i += 1
        return i

    def _escape(self, text: str, i: i64) -> i64:
        if i + 1 == len(text):
            return self.cursor.wait(i)
        if self.quoting >= DOUBLED:
            end = delimiters.read_escape(self, text, i)
            if end != NO_MATCH:
                return end
        c: i64 = ord(text[i + 1])
        if c == LOWER_U:
            if _UNICODE_SO_FAR.match(text, i):
                return self.cursor.wait(i)
            match = backslashes.UNICODE.match(text, i)
            if match:
                character = backslashes.decode_unicode(match.group())
                self._has_control_escape = self._has_control_escape or character == "\0"
                self.extend(character)
                return match.end()
        elif c == self.quote:
            if self.must_reread:
                return escapes.read_escaped_quote(self, text, i)
            return self.keep_escaped_quote(text, i)
        if self.draft.options.literal_backslashes:
            return escapes.read_literally(self, text, i)
        decoded = backslashes.SIMPLE.get(text[i + 1])
        if decoded is None:
            return escapes.read_invalid(self, text, i)
        if is_letter(c):
            self._has_control_escape = True
            if self.draft.backslash_evidence != 0:
                return escapes.read_after_evidence(self, text, i)
            if c != LOWER_N and not self.draft.options.trusts_valid_json:
                return escapes.read_control(self, text, i)
        self.extend(decoded)
        return i + 2

    def _closing_quote(self, text: str, i: i64) -> i64:
        """End the string, if JSON can go on from here."""
        cursor = self.cursor
        top = self.tree.top
        if self.tree.depth == 0:
            return self.end(i, 1)
        if i + 1 == len(text):
            if cursor.final and self.inner_quotes == 0:
                return self.end(i, 1)
            return self.wait_at_quote(i)
        after: i64 = ord(text[i + 1])
        if cursor.base + i == self.start:
            if self.draft.doubles_quotes and self.quote == QUOTE:
                return delimiters.open_doubled(self, i)
            if after == self.quote and after != BACKTICK:
                return delimiters.open_tripled(self, text, i)
        if self.open_pairs == 0:
            if not is_closer(after) and self._ends_in_open_quotation():
                if lookahead.valid_entry_follows(text[i + 1 : i + 1 + LOOKAHEAD], top.is_object):
                    return self.end(i, 1)
                return quotes.read_doubtful(self, text, i)
            if after == COMMA or after == NEWLINE or is_closer(after):
                size = len(self.value)
                if size == 0 or not _often_precedes_inner_quote(ord(self.value[size - 1])):
                    return self.end(i, 1)
            goes_on = lookahead.json_goes_on(text, i + 1, top.closer, top.is_object, cursor.final)
            if goes_on == lookahead.YES:
                return self.end(i, 1)
            if goes_on == lookahead.UNDECIDED:
                return self.wait_at_quote(i)
        return quotes.read_doubtful(self, text, i)

    def _ends_in_open_quotation(self) -> bool:
        value = self.value
        if self.quote == APOSTROPHE or value.isascii():
            return False  # an apostrophe cannot be the mark that closes „ or “
        has_mark = value.find("„", -LOOKAHEAD) >= 0 or value.find("“", -LOOKAHEAD) >= 0
        return has_mark and quotes.is_in_curly_quotation(self)

    # What the legal moves and the rules share.

    def extend(self, piece: str) -> None:
        """Add `piece` to the value."""
        tree = self.tree
        value = self.value
        if len(value) >= _GROW_IN_PLACE_FROM:
            # CPython appends in place to a string that has a single reference.
            self.value = ""
            tree.replace(None)
        value += piece
        self.value = value
        tree.replace(value)
        tree.version += 1
        tree.tell_text(piece)

    def keep(self, text: str, i: i64) -> i64:
        """Take the character at `i` as content."""
        self.extend(text[i])
        return i + 1

    def keep_escaped_quote(self, text: str, i: i64) -> i64:
        """Take the quote after the backslash at `i` as content."""
        self.escaped_quotes += 1
        return self.keep(text, i + 1)

    def wait_at_quote(self, i: i64) -> i64:
        """Wait for the text that shows what the quote at `i` is."""
        self.at_quote = True
        return self.cursor.wait(i)

    def end(self, i: i64, quote_length: i64) -> i64:
        """Finish the string, whose content ends at `i`."""
        is_in_doubt = self.must_reread or (
            self._has_control_escape and not self.draft.options.trusts_valid_json
        )
        if is_in_doubt and not escapes.reread_string(self, i):
            return i
        self.is_open = False
        self.tree.tell(DONE, self.value)
        return i + quote_length

    def correct(self, value: str) -> None:
        """Replace the value, and tell the subscribers so."""
        if value != self.value:
            self.value = value
            self.tree.replace(value)
            self.tree.version += 1
            self.tree.tell(RESET, value)

    def source(self, i: i64) -> str:
        """The content up to index `i`, with its escapes as they were written."""
        raw = self.cursor.transcript.between(self.start, self.cursor.base + i)
        return delimiters.plain_source(raw, self.quoting)

    def open_brackets(self, offset: i64) -> i64:
        """How many brackets the content before `offset` leaves open, as code often does."""
        uncounted = self.cursor.transcript.between(self._brackets_counted_to, offset)
        self._open_brackets += quotes.bracket_balance(uncounted)
        self._brackets_counted_to = offset
        return self._open_brackets


def _closes(c: i64, quote: i64) -> bool:
    """A curly quote is closed by any of its family, since models mix up their directions."""
    if quote < 128:
        return False
    return is_double_quote(c) if is_double_quote(quote) else is_single_quote(c)


def _often_precedes_inner_quote(before: i64) -> bool:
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
