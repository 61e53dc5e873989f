"""The grammar: one state machine that reads one JSON value, valid or not.

`state` says what may come next, and the tree's open containers are the stack. Each state tries
its legal moves first and its repairs after, so valid JSON never meets a repair. A step takes the
text and an index, and returns the index that it got to.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from .brackets import mend_closers
from .chars import (
    APOSTROPHE,
    BACKSLASH,
    BACKTICK,
    CLOSE_BRACE,
    CLOSE_BRACKET,
    CLOSE_PAREN,
    COLON,
    COMMA,
    FULL_WIDTH,
    HASH,
    LOOKAHEAD,
    MINUS,
    NEWLINE,
    ODD_SPACES,
    OPEN_BRACE,
    OPEN_BRACKET,
    OPEN_PAREN,
    POINT,
    QUOTE,
    RETURN,
    SLASH,
    SPACE,
    TAB,
    is_closer,
    is_digit,
    is_letter,
    is_quote,
    is_space,
)
from .draft import Draft
from .keys import read_key
from .repairs import Path, RepairKind
from .revisions import MAX_TAKEN_BACK_KEY, may_become_key
from .strings import StringReader
from .words import read_number, read_word

if TYPE_CHECKING:
    from mypy_extensions import i64

VALUE: Final = 0  # at the root, or after a colon
FIRST_ENTRY: Final = 1  # after an opening bracket; an entry is a member or an item
NEXT_ENTRY: Final = 2  # after a comma
AFTER_KEY: Final = 3
AFTER_VALUE: Final = 4
IN_STRING: Final = 5
IN_COMMENT: Final = 6
CLOSED: Final = 7

_ELLIPSIS: Final = re.compile(r"(?:\.{3,}|…+)(?![\w.])(?:\s*,)?")
_ONLY_ELLIPSIS: Final = re.compile(r"(?:\.{3,}|…+)[\s,]*[\]})]")
_CLOSING_FENCE: Final = re.compile(r"```+(?![\w`])")
_GROUP_OF_DIGITS: Final = re.compile(r"[-+]|\d{3}(?!\d)")
_STARTS_AN_ITEM: Final = re.compile(
    r"[\"'“‘{\[\d-]|(?:true|false|null|True|False|None)\b|\(|[tfnTFN]\w{0,4}\Z"
)


@final
class Document:
    def __init__(self, draft: Draft, in_fence: bool) -> None:
        self.draft = draft
        self.state: i64 = VALUE
        self.string = StringReader(draft)
        self.closed_by_guess = False  # its last brackets were missing, so a cut could look the same
        self._cursor = draft.cursor
        self._tree = draft.tree
        self._in_fence = in_fence
        self._mark: i64 = 0  # the offset just after the last comma, opening bracket or value
        self._line_start: i64 = 0
        self._doubled_closer_at: i64 = -1
        self._comment_end = ""
        self._state_after_comment = VALUE

    def read(self, text: str, i: i64) -> i64:
        """Read until the text runs out, a step waits or fails, or the value is closed."""
        n: i64 = len(text)
        cursor = self._cursor
        while i < n and not cursor.waiting:
            state = self.state
            if state == IN_STRING:
                i = self.string.read(text, i)
                if not self.string.is_open:
                    self._end_string(i)
            elif state == IN_COMMENT:
                i = self._comment(text, i)
            elif state == CLOSED:
                break
            else:
                c: i64 = ord(text[i])
                if c <= SPACE and is_space(c):
                    i = self._spaces(text, i)
                else:
                    self._tree.token_start = cursor.base + i
                    i = self._token(text, i, c)
        return i

    def cut_path(self, has_unread_text: bool) -> Path:
        """The value that was being written when the text ran out."""
        tree = self._tree
        if self.state == IN_STRING or self.state == AFTER_KEY or self.state == VALUE:
            return tree.newest_path()
        if has_unread_text and not tree.top.is_object and self.state != AFTER_VALUE:
            return tree.next_path()
        return tree.container_path()

    def is_doubled_closer(self, offset: i64) -> bool:
        """Whether the second brace of a template's `}}` belongs at `offset`."""
        return offset == self._doubled_closer_at

    def continue_root(self, offset: i64) -> None:
        """Go on inside the root object: its closing brace came too early."""
        self._tree.reopen_root(self._tree.root)
        self._mend_bracket(RepairKind.EXTRA_BRACKET, offset)
        self.state = AFTER_VALUE

    def lacks_only_root_brace(self) -> bool:
        is_plain = not self.draft.mended_brackets and self.string.inner_quotes == 0
        tree = self._tree
        return is_plain and self.state == AFTER_VALUE and tree.depth == 1 and tree.top.is_object

    def close_all(self, offset: i64) -> None:
        self._mend_bracket(RepairKind.MISSING_BRACKET, offset)
        while self._tree.depth > 0:
            self._tree.close()
        self.closed_by_guess = True
        self.state = CLOSED

    def take_root_as_key(self, offset: i64) -> None:
        """Go on inside an object whose opening brace is missing."""
        key = self._tree.root
        self._tree.reopen_root({})
        self._tree.top.key = key
        self.draft.has_quotes = True
        self._mend_bracket(RepairKind.MISSING_BRACKET, offset)
        self.state = AFTER_KEY

    # The legal moves.

    def _spaces(self, text: str, i: i64) -> i64:
        n: i64 = len(text)
        while i < n:
            c: i64 = ord(text[i])
            if c != SPACE:
                if c == NEWLINE:
                    self._line_start = self._cursor.base + i + 1
                elif c != TAB and c != RETURN:
                    break
            i += 1
        return i

    def _token(self, text: str, i: i64, c: i64) -> i64:
        state = self.state
        top = self._tree.top
        if state == AFTER_VALUE:
            if c == COMMA:
                self.state = NEXT_ENTRY
                self._mark = self._cursor.base + i + 1
                return i + 1
            if c == top.closer and not self.is_doubled_closer(self._cursor.base + i):
                return self._close(i, c)
        elif state == AFTER_KEY:
            if c == COLON:
                self.state = VALUE
                return i + 1
        elif state != VALUE and c == top.closer:
            if state == NEXT_ENTRY:
                self.draft.note_in_container(RepairKind.TRAILING_COMMA, self._mark - 1)
            return self._close(i, c)
        elif state != VALUE and top.is_object:
            if c == QUOTE or c == APOSTROPHE or is_letter(c):
                return self._key(text, i)
        elif c == QUOTE or c == APOSTROPHE:
            return self._open_string(text, i, c)
        elif is_digit(c) or c == MINUS:
            return self._end_word(i, read_number(self.draft, text, i))
        elif c == OPEN_BRACE:
            return self._open(i, CLOSE_BRACE)
        elif c == OPEN_BRACKET:
            return self._open(i, CLOSE_BRACKET)
        elif is_letter(c):
            return self._end_word(i, read_word(self.draft, text, i))
        return self._repair(text, i, c)

    def _key(self, text: str, i: i64) -> i64:
        end = read_key(self.draft, text, i)
        if end > i:
            self.state = AFTER_KEY
        return end

    def _open_string(self, text: str, i: i64, quote: i64) -> i64:
        if self._tree.depth > 0:
            self.draft.has_quotes = True
        self.state = IN_STRING
        return self.string.begin(text, i, quote)

    def _open(self, i: i64, closer: i64) -> i64:
        limit = self.draft.options.max_depth
        if self._tree.depth >= limit:
            message = f"the nesting is deeper than max_depth ({limit:,})"
            self.draft.fail(self._cursor.base + i, message, is_limit=True)
            return i
        self._tree.open(closer)
        self.state = FIRST_ENTRY
        self._mark = self._cursor.base + i + 1
        return i + 1

    def _close(self, i: i64, closer: i64) -> i64:
        top = self._tree.top
        if closer == CLOSE_PAREN and len(top.items) == 1 and self.state == AFTER_VALUE:
            return self._fail(i, "parentheses around one value may or may not be a list")
        if top.doubled:
            self._doubled_closer_at = self._cursor.base + i + 1
        self._tree.close()
        return self._end_value(i + 1)

    def _end_word(self, start: i64, end: i64) -> i64:
        return self._end_value(end) if end > start else start

    def _end_value(self, end: i64) -> i64:
        self.state = AFTER_VALUE if self._tree.depth > 0 else CLOSED
        self._mark = self._cursor.base + end
        return end

    def _end_string(self, end: i64) -> None:
        self._end_value(end)
        swallowed = self.string.swallowed
        if swallowed:
            self.string.swallowed = ""
            self._replay(swallowed, end)

    # The repairs.

    def _repair(self, text: str, i: i64, c: i64) -> i64:
        cursor = self._cursor
        offset = cursor.base + i
        if is_closer(c) and self.is_doubled_closer(offset):
            self._doubled_closer_at = -1
            return i + 1 if c == CLOSE_BRACE else i
        if text[i] in ODD_SPACES:
            self.draft.note_in_container(RepairKind.PUNCTUATION, offset)
            return i + 1
        if c > 127 and text[i] in FULL_WIDTH:
            end = self._token(text, i, ord(FULL_WIDTH[text[i]]))
            if end > i:
                self.draft.note_in_container(RepairKind.PUNCTUATION, offset)
            return end
        if c == SLASH or c == HASH:
            if i + 1 == len(text):
                return cursor.wait(i)
            if self._begin_comment(c, text[i + 1]):
                self.draft.note_in_container(RepairKind.COMMENT, offset)
                return i + (2 if c == SLASH else 1)
        if c == BACKSLASH:
            if i + 1 == len(text):
                return cursor.wait(i)
            if text[i + 1] in "nrt":  # whitespace, escaped as if this were inside a string
                self.draft.note_in_container(RepairKind.NEEDLESS_ESCAPE, offset)
                return i + 2
        if c == BACKTICK:
            if cursor.lacks(text, i, 8):
                return cursor.wait(i)
            if text[i : i + 3] == "```" or text[i : i + 3] == "``":
                return self._fence(text, i)
        if self.state == AFTER_KEY:
            return self._fail(i, "expected a colon after the key")
        if self.state != VALUE and (is_closer(c) or c == POINT or text[i] == "…"):
            if cursor.lacks(text, i):
                return cursor.wait(i)
            window = text[i : i + LOOKAHEAD]
            if is_closer(c):
                return self._wrong_closer(window, i)
            if _ELLIPSIS.match(window):
                return self._ellipsis(window, i)
        if self.state == AFTER_VALUE:
            return self._missing_comma(text, i, c)
        return self._unusual_entry(text, i, c)

    def _unusual_entry(self, text: str, i: i64, c: i64) -> i64:
        top = self._tree.top
        offset = self._cursor.base + i
        if c == COMMA and self.state != VALUE:
            kind = RepairKind.EXTRA_COMMA if top.is_object else RepairKind.EMPTY_ITEM
            self.draft.note_in_container(kind, offset)
            return i + 1
        if top.is_object and self.state != VALUE:
            return self._brace_for_key(i) if c == OPEN_BRACE else self._key(text, i)
        if is_quote(c):
            return self._open_string(text, i, c)
        if c == OPEN_PAREN:
            end = self._open(i, CLOSE_PAREN)
            self.draft.note_in_container(RepairKind.TUPLE, offset)
            return end
        if is_closer(c) or c == COMMA:
            return self._fail(i, "a value is missing")
        return self._end_word(i, read_word(self.draft, text, i))

    def _brace_for_key(self, i: i64) -> i64:
        top = self._tree.top
        offset = self._cursor.base + i
        if self.state == FIRST_ENTRY and offset == self._mark and not top.doubled:
            top.doubled = True
            self.draft.note_in_container(RepairKind.DOUBLED_BRACES, offset)
            return i + 1
        if top.is_empty() or top.parent is None or top.parent.closer != CLOSE_BRACKET:
            return self._fail(i, "expected a key")
        # The next object of an array begins, so this one was never closed.
        self._mend_bracket(RepairKind.MISSING_BRACKET, offset)
        self._tree.close()
        return i

    def _missing_comma(self, text: str, i: i64, c: i64) -> i64:
        top = self._tree.top
        offset = self._cursor.base + i
        if c == COLON:
            return self._item_was_a_key(i)
        new_line = self._line_start > self._mark
        if top.is_object:
            is_entry = is_quote(c) or (new_line and (is_letter(c) or c == OPEN_BRACE))
        elif self._cursor.lacks(text, i, 6):
            return self._cursor.wait(i)
        else:
            is_entry = self._is_next_item(text[i : i + 6], offset > self._mark, new_line)
        if not is_entry:
            return self._fail(i, f"expected a comma or {chr(top.closer)!r}")
        self.draft.note_in_container(RepairKind.MISSING_COMMA, offset)
        self.state = NEXT_ENTRY
        return i

    def _is_next_item(self, ahead: str, spaced: bool, new_line: bool) -> bool:
        items = self._tree.top.items
        if not _STARTS_AN_ITEM.match(ahead) or self._tree.top.closer == CLOSE_PAREN:
            return False  # in parentheses, Python joins strings that stand side by side
        if new_line:
            return True
        if ahead[0] == "(" or not items:
            return False
        if isinstance(items[-1], (dict, list)):
            return spaced or ahead[0] in "{["
        # `1 000` and `5 -3` may be one number.
        is_number = isinstance(items[-1], (int, float))
        return spaced and not (is_number and _GROUP_OF_DIGITS.match(ahead))

    def _item_was_a_key(self, i: i64) -> i64:
        """A colon after a string in an array: the array was never closed."""
        top = self._tree.top
        item = top.items[-1] if top.items else None
        fits = isinstance(item, str) and len(item) <= MAX_TAKEN_BACK_KEY
        if not (fits and may_become_key(self._tree.newest_path())):
            return self._fail(i, f"expected a comma or {chr(top.closer)!r}")
        key = self._tree.take_back()
        self._mend_bracket(RepairKind.MISSING_BRACKET, self._cursor.base + i)
        self._tree.close()
        self._tree.top.key = key
        self.state = AFTER_KEY
        return i

    def _wrong_closer(self, window: str, i: i64) -> i64:
        expected = "".join([chr(frame.closer) for frame in reversed(self._tree.frames())])
        reading = mend_closers(window, expected) if self.draft.has_quotes else None
        if reading is None:
            return self._fail(i, f"expected {expected[0]!r}")
        length, count, kind = reading
        if (
            kind == RepairKind.EXTRA_BRACKET
            and RepairKind.MISSING_BRACKET in self.draft.repairs.tallies
        ):
            return self._fail(i, "the brackets do not pair up")  # the earlier guess was wrong
        self._mend_bracket(kind, self._cursor.base + i)
        for _ in range(count):
            self._tree.close()
        self.closed_by_guess = self._tree.depth == 0
        return self._end_value(i + length) if count else i + length

    def _fence(self, text: str, i: i64) -> i64:
        """A closing fence after a finished value shows that only brackets are missing."""
        if len(text) - i < 3:
            return self._cursor.wait(i)
        if not (self._in_fence and self.state == AFTER_VALUE):
            return self._fail(i, "a code fence comes before the JSON is closed")
        if not _CLOSING_FENCE.match(text[i : i + 8]):
            return self._fail(i, "a new code fence starts before the JSON is closed")
        self.close_all(self._cursor.base + i)
        return i

    def _ellipsis(self, window: str, i: i64) -> i64:
        if self._tree.top.is_empty() and _ONLY_ELLIPSIS.match(window):
            self.draft.has_placeholder = True
            return self._fail(i, "an ellipsis stands for the whole content")
        match = _ELLIPSIS.match(window)
        assert match is not None
        self.draft.note_in_container(RepairKind.ELLIPSIS, self._cursor.base + i)
        self.state = FIRST_ENTRY
        return i + match.end()

    def _begin_comment(self, c: i64, second: str) -> bool:
        if c == SLASH and second not in "/*":
            return False
        # Where a value may start, `#fff` is a colour.
        takes_value = self.state == VALUE or not (
            self._tree.top.is_object or self.state == AFTER_VALUE
        )
        if c == HASH and takes_value and not second.isspace():
            return False
        self._comment_end = "*/" if c == SLASH and second == "*" else "\n"
        self._state_after_comment = self.state
        self.state = IN_COMMENT
        return True

    def _comment(self, text: str, i: i64) -> i64:
        end = text.find(self._comment_end, i)
        if end < 0:
            # The last character may be the first half of `*/`.
            return self._cursor.wait(len(text) - 1) if text.endswith("*") else len(text)
        self.state = self._state_after_comment
        return end if self._comment_end == "\n" else end + 2

    def _replay(self, swallowed: str, i: i64) -> None:
        """Read the brackets and commas that a string ran over for want of its closing quote."""
        cursor = self._cursor
        base, was_final = cursor.base, cursor.final
        cursor.base, cursor.final = base + i - len(swallowed), True
        self.read(swallowed, 0)
        cursor.base, cursor.final = base, was_final
        if self.state == CLOSED:
            self.state = AFTER_VALUE
            self._fail(i, "a string's quotes do not pair up")

    def _mend_bracket(self, kind: RepairKind, offset: i64) -> None:
        self.draft.note_in_container(kind, offset)
        self.draft.mended_brackets = True

    def _fail(self, i: i64, message: str) -> i64:
        self.draft.fail(self._cursor.base + i, message)
        return i
