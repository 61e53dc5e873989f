"""The repairs between tokens, for a character that no legal move takes. Their table is at the end.

A rule is a step like any other: it returns the index that it got to, and may wait or fail. It
returns NO_MATCH to pass the character on to the next rule.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from ..chars import (
    CLOSE_PAREN,
    FULL_WIDTH,
    LOOKAHEAD,
    ODD_SPACES,
    OPEN_BRACE,
    QUOTES,
    is_letter,
    is_quote,
)
from ..draft import (
    AFTER_KEY,
    AFTER_VALUE,
    FIRST_ENTRY,
    NEXT_ENTRY,
    NO_MATCH,
    UNPAIRED,
    VALUE,
)
from ..lookahead import ELLIPSIS, KEY, VALUE_WITHOUT_COLON
from ..patterns import LazyPattern
from ..repairs import RepairKind
from ..scalars import read_word
from . import comments, delimiters

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document

_ELLIPSIS: Final = LazyPattern(rf"{ELLIPSIS}(?![\w.])(?:\s*,)?")
_ONLY_ELLIPSIS: Final = LazyPattern(rf"{ELLIPSIS}[\s,]*[\]}})]")
_REST_OF_STRING: Final = LazyPattern(r'[^"\r\n](?:[^"\\\r\n]|\\.)*+"(?=[ \t]*+,?[ \t]*+\r?\n)')
_VALUE_WITHOUT_COLON: Final = LazyPattern(VALUE_WITHOUT_COLON)
_KEY: Final = LazyPattern(KEY)
_BOLD_COLON: Final = LazyPattern(r"[^*]:\*\*")
_REST_OF_NUMBER: Final = LazyPattern(r"[-+]|\d{3}(?!\d)")
_STARTS_AN_ITEM: Final = LazyPattern(
    r"[\"'“‘{\[\d-]|(?:true|false|null|True|False|None)\b|\(|[tfnTFN]\w{0,4}\Z"
)
_ITEM_START_CHARS: Final = 6  # enough for `false` and the character after it

_MOST_EXTRA_BRACES: Final = 3  # a template that was escaped twice has `{{{{`

_ANY_CHARACTER: Final = ""
_BEFORE_ENTRY: Final = [FIRST_ENTRY, NEXT_ENTRY]
_BEFORE_VALUE: Final = [VALUE, *_BEFORE_ENTRY]
_BETWEEN_ENTRIES: Final = [AFTER_VALUE, *_BEFORE_ENTRY]
_ANY_STATE: Final = [VALUE, AFTER_KEY, *_BETWEEN_ENTRIES]


def odd_space(document: Document, text: str, i: i64) -> i64:
    """A space that JSON does not allow, such as a no-break space."""
    document.draft.note_in_container(RepairKind.PUNCTUATION, document.cursor.base + i)
    return i + 1


def full_width_mark(document: Document, text: str, i: i64) -> i64:
    """A comma, a colon or a bracket as Chinese and Japanese write it."""
    end = document.read_token(text, i, ord(FULL_WIDTH[text[i]]))
    if end > i:
        document.draft.note_in_container(RepairKind.PUNCTUATION, document.cursor.base + i)
    return end


def escaped_space(document: Document, text: str, i: i64) -> i64:
    """A line break or a tab that is escaped as if inside a string, or a continued line."""
    if i + 1 == len(text):
        return document.cursor.wait(i)
    if text[i + 1] in "\r\n":
        document.draft.note_in_container(RepairKind.LINE_CONTINUATION, document.cursor.base + i)
        return i + 1
    if text[i + 1] not in "nrt":
        return NO_MATCH
    document.draft.note_in_container(RepairKind.NEEDLESS_ESCAPE, document.cursor.base + i)
    return i + 2


def repeated_line(document: Document, text: str, i: i64) -> i64:
    """A line that only says the end of the member's string again, with its closing quote."""
    cursor, end = document.cursor, document.last_token_end
    if not document.tree.top.is_object or document.line_start <= end or is_quote(ord(text[i])):
        return NO_MATCH
    if cursor.lacks(text, i):
        return cursor.wait(i)
    match = _REST_OF_STRING.match(text[i : i + LOOKAHEAD])
    if match is None or cursor.transcript.between(end - match.end(), end) != match.group():
        return NO_MATCH
    document.draft.note(RepairKind.REPEATED_TAIL, cursor.base + i)
    return i + match.end()


def ellipsis(document: Document, text: str, i: i64) -> i64:
    """Three dots in place of entries that were left out."""
    if document.cursor.lacks(text, i):
        return document.cursor.wait(i)
    window = text[i : i + LOOKAHEAD]
    match = _ELLIPSIS.match(window)
    if match is None:
        return NO_MATCH
    if document.tree.top.is_empty() and _ONLY_ELLIPSIS.match(window):
        document.draft.has_placeholder = True
        return document.fail(i, "an ellipsis stands for the whole content")
    document.draft.note_in_container(RepairKind.ELLIPSIS, document.cursor.base + i)
    document.state = FIRST_ENTRY
    return i + match.end()


def extra_comma(document: Document, text: str, i: i64) -> i64:
    """A comma with no entry before it. In an array, it may stand for an item that was left out."""
    kind = RepairKind.EXTRA_COMMA if document.tree.top.is_object else RepairKind.EMPTY_ITEM
    document.draft.note_in_container(kind, document.cursor.base + i)
    return i + 1


def missing_colon(document: Document, text: str, i: i64) -> i64:
    """A value directly after its key, or after `=` or `=>`."""
    if document.cursor.lacks(text, i):
        return document.cursor.wait(i)
    if not _VALUE_WITHOUT_COLON.match(text[i : i + LOOKAHEAD]):
        return NO_MATCH
    document.draft.note(RepairKind.MISSING_COLON, document.cursor.base + i)
    document.state = VALUE
    return i + 2 if text.startswith("=>", i) else i + 1 if text[i] == "=" else i


def end_of_bold_key(document: Document, text: str, i: i64) -> i64:
    """The closing asterisks of `**key:**`, which come after the colon."""
    cursor = document.cursor
    if cursor.lacks(text, i, 2):
        return cursor.wait(i)
    offset = cursor.base + i
    has_bold_keys = RepairKind.MARKDOWN_KEY in document.draft.repairs.tallies
    if has_bold_keys and _BOLD_COLON.match(cursor.transcript.between(offset - 2, offset + 2)):
        return i + 2
    return NO_MATCH


def missing_comma(document: Document, text: str, i: i64) -> i64:
    """The next entry begins directly after a value."""
    on_new_line = document.line_start > document.last_token_end
    if text[i] in ":：":
        return NO_MATCH
    if document.tree.top.is_object:
        c: i64 = ord(FULL_WIDTH.get(text[i], text[i]))
        if text[i] == "*" and document.cursor.lacks(text, i):
            return document.cursor.wait(i)
        is_bold_key = text[i] == "*" and _KEY.match(text[i : i + LOOKAHEAD]) is not None
        is_entry = is_quote(c) or is_bold_key or (on_new_line and (is_letter(c) or c == OPEN_BRACE))
    elif document.cursor.lacks(text, i, _ITEM_START_CHARS):
        return document.cursor.wait(i)
    else:
        is_entry = _is_next_item(document, text, i, on_new_line)
    if not is_entry:
        return NO_MATCH
    document.draft.note_in_container(RepairKind.MISSING_COMMA, document.cursor.base + i)
    document.state = NEXT_ENTRY
    return i


def _is_next_item(document: Document, text: str, i: i64, on_new_line: bool) -> bool:
    top = document.tree.top
    ahead = text[i : i + _ITEM_START_CHARS]
    if not _STARTS_AN_ITEM.match(ahead) or top.closer == CLOSE_PAREN:
        return False  # in parentheses, Python joins strings that stand side by side
    if on_new_line:
        return True
    if ahead[0] == "(" or not top.items:
        return False
    after_space = document.cursor.base + i > document.last_token_end
    previous = top.items[-1]
    if isinstance(previous, (dict, list)):
        return after_space or ahead[0] in "{["
    # `1 000` and `5 -3` may each be one number.
    return after_space and not (isinstance(previous, (int, float)) and _REST_OF_NUMBER.match(ahead))


def doubled_opener(document: Document, text: str, i: i64) -> i64:
    """The second brace of a template's `{{`."""
    top = document.tree.top
    offset = document.cursor.base + i
    if not top.is_object or offset != document.last_token_end + top.extra_braces:
        return NO_MATCH
    if top.extra_braces == _MOST_EXTRA_BRACES:
        return NO_MATCH
    top.extra_braces += 1
    document.draft.note_in_container(RepairKind.DOUBLED_BRACES, offset)
    return i + 1


def doubled_closer(document: Document, text: str, i: i64) -> i64:
    """The second brace of a template's `}}`. If a `]` stands in its place, that is read anew."""
    if not document.is_doubled_closer(document.cursor.base + i):
        return NO_MATCH
    if text[i] not in "}｝":
        document.doubled_closer_at = -1
        return i
    document.pass_doubled_closer()
    return i + 1


def tuple_opener(document: Document, text: str, i: i64) -> i64:
    """A Python tuple, which is read as an array."""
    end = document.open_container(i, CLOSE_PAREN)
    document.draft.note_in_container(RepairKind.TUPLE, document.cursor.base + i)
    return end


def misplaced_bracket(document: Document, text: str, i: i64) -> i64:
    """A bracket that cannot stand here. Where it belongs is for `mending/` to say, at the end."""
    if text[i] == "{" and not document.expects_key():
        return NO_MATCH
    return document.fail(i, UNPAIRED)


def fence(document: Document, text: str, i: i64) -> i64:
    """Three backticks, which are a code fence and no quotes."""
    if document.cursor.lacks(text, i, 3) or text[i : i + 3] == "``":
        return document.cursor.wait(i)
    if text[i : i + 3] != "```":
        return NO_MATCH
    return document.fail(i, "a code fence comes before the JSON is closed")


@final
class Rule:
    """A repair, with the characters and the states in which it is tried."""

    def __init__(
        self, step: Callable[[Document, str, i64], i64], characters: str, states: list[int]
    ) -> None:
        self.step = step
        self.characters = characters
        self.states = states


def repair(document: Document, text: str, i: i64, c: i64) -> i64:
    """Apply the first rule that takes the code point `c` at `i`, or fail."""
    state = document.state
    character = chr(c)
    for rule in _RULES_BY_CHARACTER.get(character, _RULES_FOR_ANY_CHARACTER):
        if state in rule.states:
            end = rule.step(document, text, i)
            if end != NO_MATCH:
                return end
    if state == AFTER_KEY:
        return document.fail(i, "expected a colon after the key")
    if state == AFTER_VALUE:
        return document.fail(i, f"expected a comma or {chr(document.tree.top.closer)!r}")
    return document.fail(i, "a value is missing")


def _unusual_key(document: Document, text: str, i: i64) -> i64:
    return document.read_key(text, i) if document.expects_key() else NO_MATCH


def _unusual_quote(document: Document, text: str, i: i64) -> i64:
    return document.open_string(text, i, ord(text[i]))


def _unusual_word(document: Document, text: str, i: i64) -> i64:
    if text[i] in "]},":
        return NO_MATCH
    return document.end_word(i, read_word(document.draft, text, i))


STRUCTURE_RULES: Final = [
    Rule(doubled_closer, "]}", _ANY_STATE),
    Rule(odd_space, ODD_SPACES, _ANY_STATE),
    Rule(full_width_mark, "".join(FULL_WIDTH), _ANY_STATE),
    Rule(comments.open_comment, "/#", _ANY_STATE),
    Rule(escaped_space, "\\", _ANY_STATE),
    Rule(fence, "`", _ANY_STATE),
    Rule(misplaced_bracket, "]}", _BETWEEN_ENTRIES),
    Rule(ellipsis, ".…", _BETWEEN_ENTRIES),
    Rule(repeated_line, _ANY_CHARACTER, [AFTER_VALUE]),
    Rule(missing_comma, _ANY_CHARACTER, [AFTER_VALUE]),
    Rule(missing_colon, _ANY_CHARACTER, [AFTER_KEY]),
    Rule(end_of_bold_key, "*", [VALUE]),
    Rule(extra_comma, ",", _BEFORE_ENTRY),
    Rule(doubled_opener, "{", [FIRST_ENTRY]),
    Rule(misplaced_bracket, "{", _BEFORE_ENTRY),
    Rule(_unusual_key, _ANY_CHARACTER, _BEFORE_ENTRY),
    Rule(_unusual_quote, QUOTES, _BEFORE_VALUE),
    Rule(delimiters.open_escaped, "\\", _BEFORE_VALUE),
    Rule(tuple_opener, "(", _BEFORE_VALUE),
    Rule(_unusual_word, _ANY_CHARACTER, _BEFORE_VALUE),
]

_RULES_FOR_ANY_CHARACTER: Final = [rule for rule in STRUCTURE_RULES if not rule.characters]
_RULES_BY_CHARACTER: Final = {
    character: [r for r in STRUCTURE_RULES if not r.characters or character in r.characters]
    for rule in STRUCTURE_RULES
    for character in rule.characters
}
