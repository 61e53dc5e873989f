"""The grammar: one state machine that reads one JSON value, valid or not.

`state` says what may come next, and the tree's open containers are the stack. Each state tries
its legal moves first. Only if none fits does it turn to the table in `rules/punctuation.py`. It
never guesses where a bracket belongs, since that takes the whole text: it fails, and `mending/`
proposes an edit. A step takes the text and an index, and returns the index that it got to.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from .changes import Subscription
from .chars import (
    APOSTROPHE,
    CLOSE_BRACE,
    CLOSE_BRACKET,
    CLOSE_PAREN,
    COLON,
    COMMA,
    MINUS,
    NEWLINE,
    OPEN_BRACE,
    OPEN_BRACKET,
    QUOTE,
    RETURN,
    SPACE,
    TAB,
    is_digit,
    is_letter,
    is_space,
)
from .draft import (
    AFTER_KEY,
    AFTER_VALUE,
    CLOSED,
    FIRST_ENTRY,
    IN_COMMENT,
    IN_STRING,
    NEXT_ENTRY,
    VALUE,
    Draft,
)
from .keys import read_key
from .options import GrammarOptions
from .repairs import Path, RepairKind
from .rules import comments, punctuation
from .scalars import read_number, read_word
from .source import Cursor, Transcript
from .strings import StringReader

if TYPE_CHECKING:
    from mypy_extensions import i64


@final
class Document:
    """One JSON value as it is being read."""

    def __init__(self, draft: Draft) -> None:
        self.draft: Final = draft
        self.state: i64 = VALUE
        self.string: Final = StringReader(draft)
        self.cursor: Final = draft.cursor
        self.tree: Final = draft.tree
        self.outer_depth: i64 = 0  # how many containers stand around the value that is read
        self.last_token_end: i64 = 0  # the offset after the last comma, opener or value
        self.line_start: i64 = 0
        self.doubled_closer_at: i64 = -1  # where the second brace of a `}}` is due
        self.extra_closers: i64 = 0  # how many such braces are due there, in a row
        self.comment_start: i64 = 0
        self.comment_end = ""  # the text that ends the open comment
        self.state_after_comment = VALUE

    def read(self, text: str, i: i64) -> i64:
        """Read until the text runs out, a step waits or fails, or the value is closed."""
        n: i64 = len(text)
        cursor = self.cursor
        while i < n and not cursor.waiting:
            state = self.state
            if state == IN_STRING:
                i = self.string.read(text, i)
                if not self.string.is_open:
                    self._end_string(i)
            elif state == IN_COMMENT:
                i = comments.read_comment(self, text, i)
            elif state == CLOSED:
                break
            else:
                c: i64 = ord(text[i])
                if c <= SPACE and is_space(c):
                    i = self._spaces(text, i)
                else:
                    self.tree.token_start = cursor.base + i
                    i = self.read_token(text, i, c)
        return i

    def cut_path(self, has_unread_text: bool) -> Path:
        """The value that was being written when the text ran out."""
        tree = self.tree
        if self.state == IN_STRING or self.state == AFTER_KEY or self.state == VALUE:
            return tree.newest_path()
        if has_unread_text and not tree.top.is_object and self.state != AFTER_VALUE:
            return tree.next_path()
        return tree.container_path()

    def is_doubled_closer(self, offset: i64) -> bool:
        """Whether the second brace of a template's `}}` belongs at `offset`."""
        return offset == self.doubled_closer_at

    def pass_doubled_closer(self) -> None:
        """Take the brace that was due. A template that was escaped twice has more of them."""
        self.extra_closers -= 1
        self.doubled_closer_at = self.doubled_closer_at + 1 if self.extra_closers > 0 else -1

    def lacks_only_root_brace(self) -> bool:
        """Whether one `}` would finish the root object, after a value that is not in doubt."""
        tree = self.tree
        is_plain = self.state == AFTER_VALUE and self.string.inner_quotes == 0
        return is_plain and tree.depth == 1 and tree.top.is_object

    # The legal moves.

    def _spaces(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        while i < n:
            c: i64 = ord(text[i])
            if c != SPACE:
                if c == NEWLINE:
                    self.line_start = self.cursor.base + i + 1
                elif c != TAB and c != RETURN:
                    break
            i += 1
        return i

    def read_token(self, text: str, i: i64, c: i64) -> i64:
        """Take the token that starts at `i` with the code point `c`."""
        state = self.state
        top = self.tree.top
        if state == AFTER_VALUE:
            if c == COMMA:
                self.state = NEXT_ENTRY
                self.last_token_end = self.cursor.base + i + 1
                return i + 1
            if c == top.closer and not self.is_doubled_closer(self.cursor.base + i):
                return self._close(i, c)
        elif state == AFTER_KEY:
            if c == COLON:
                self.state = VALUE
                return i + 1
        elif state != VALUE and c == top.closer:
            if state == NEXT_ENTRY:
                self.draft.note_in_container(RepairKind.TRAILING_COMMA, self.last_token_end - 1)
            return self._close(i, c)
        elif state != VALUE and top.is_object:
            if c == QUOTE or c == APOSTROPHE or is_letter(c):
                return self.read_key(text, i)
        elif c == QUOTE or c == APOSTROPHE:
            return self.open_string(text, i, c)
        elif is_digit(c) or c == MINUS:
            return self.end_word(i, read_number(self.draft, text, i))
        elif c == OPEN_BRACE:
            return self.open_container(i, CLOSE_BRACE)
        elif c == OPEN_BRACKET:
            return self.open_container(i, CLOSE_BRACKET)
        elif is_letter(c):
            return self.end_word(i, read_word(self.draft, text, i))
        return punctuation.repair(self, text, i, c)

    def read_key(self, text: str, i: i64) -> i64:
        """Read the key that starts at `i`."""
        end = read_key(self.draft, text, i)
        if end > i:
            self.state = AFTER_KEY
            top = self.tree.top
            if top.key in top.members:
                self.draft.note_repeated_key(self.cursor.base + i)
        return end

    def open_string(self, text: str, i: i64, quote: i64) -> i64:
        """Start the string whose opening quote is at `i`."""
        if self.tree.depth > 0:
            self.draft.has_quotes = True
        self.state = IN_STRING
        return self.string.begin(text, i, quote)

    def open_container(self, i: i64, closer: i64) -> i64:
        """Start the object or array that `closer` will end."""
        limit = self.draft.options.max_depth
        if self.tree.depth >= limit:
            message = f"the nesting is deeper than max_depth ({limit:,})"
            self.draft.fail(self.cursor.base + i, message, is_limit=True)
            return i
        self.tree.open(closer)
        self.state = FIRST_ENTRY
        self.last_token_end = self.cursor.base + i + 1
        return i + 1

    def _close(self, i: i64, closer: i64) -> i64:
        top = self.tree.top
        if closer == CLOSE_PAREN and len(top.items) == 1 and self.state == AFTER_VALUE:
            return self.fail(i, "parentheses around one value may or may not be a list")
        if top.extra_braces > 0:
            self.extra_closers = top.extra_braces
            self.doubled_closer_at = self.cursor.base + i + 1
        self.tree.close()
        return self.end_value(i + 1)

    def end_word(self, start: i64, end: i64) -> i64:
        """Go on after a number or a word, unless its reader waited or failed at `start`."""
        return self.end_value(end) if end > start else start

    def end_value(self, end: i64) -> i64:
        """Go on after the value that ends at index `end`."""
        self.state = AFTER_VALUE if self.tree.depth > self.outer_depth else CLOSED
        self.last_token_end = self.cursor.base + end
        return end

    def _end_string(self, end: i64) -> None:
        self.end_value(end)
        overrun = self.string.overrun
        if overrun and self.state != CLOSED:
            self.string.overrun = ""
            self._read_overrun(overrun, end)

    def _read_overrun(self, overrun: str, i: i64) -> None:
        """Read the brackets and commas that a string ran over for want of its closing quote."""
        cursor = self.cursor
        base, was_final = cursor.base, cursor.final
        cursor.base, cursor.final = base + i - len(overrun), True
        self.read(overrun, 0)
        cursor.base, cursor.final = base, was_final
        if self.state == CLOSED:
            self.state = AFTER_VALUE
            self.fail(i, "a string's quotes do not pair up")

    # What the rules share.

    def expects_key(self) -> bool:
        """Whether the next token should be a key."""
        return self.tree.top.is_object and (self.state == FIRST_ENTRY or self.state == NEXT_ENTRY)

    def fail(self, i: i64, message: str) -> i64:
        """Give up at index `i`, and return it."""
        self.draft.fail(self.cursor.base + i, message)
        return i


def document_over(
    text: str, options: GrammarOptions, subscription: Subscription | None = None
) -> Document:
    """A document for a text that is already whole. It has read none of it yet."""
    transcript = Transcript()
    transcript.append(text)
    cursor = Cursor(transcript)
    cursor.final = True
    return Document(Draft(cursor, options, subscription))
