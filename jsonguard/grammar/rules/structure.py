"""The table of repairs between tokens, for a character that no legal move takes.

A rule is a step like any other: it returns the index that it got to, and may wait or fail. It
returns NO_MATCH to pass the character on to the next rule.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from ..chars import FULL_WIDTH, ODD_SPACES, QUOTES
from ..draft import AFTER_KEY, AFTER_VALUE, FIRST_ENTRY, NEXT_ENTRY, NO_MATCH, VALUE
from ..words import read_word
from . import brackets, delimiters, punctuation

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..document import Document

_ANY_CHARACTER: Final = ""
_BEFORE_ENTRY: Final = [FIRST_ENTRY, NEXT_ENTRY]
_BEFORE_VALUE: Final = [VALUE, *_BEFORE_ENTRY]
_BETWEEN_ENTRIES: Final = [AFTER_VALUE, *_BEFORE_ENTRY]
_ANY_STATE: Final = [VALUE, AFTER_KEY, *_BETWEEN_ENTRIES]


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
    Rule(brackets.doubled_closer, "]}", _ANY_STATE),
    Rule(punctuation.odd_space, ODD_SPACES, _ANY_STATE),
    Rule(punctuation.full_width_mark, "".join(FULL_WIDTH), _ANY_STATE),
    Rule(punctuation.comment, "/#", _ANY_STATE),
    Rule(punctuation.escaped_space, "\\", _ANY_STATE),
    Rule(brackets.fence, "`", _ANY_STATE),
    Rule(brackets.misplaced_bracket, "]}", _BETWEEN_ENTRIES),
    Rule(punctuation.ellipsis, ".…", _BETWEEN_ENTRIES),
    Rule(punctuation.missing_comma, _ANY_CHARACTER, [AFTER_VALUE]),
    Rule(punctuation.missing_colon, _ANY_CHARACTER, [AFTER_KEY]),
    Rule(punctuation.end_of_bold_key, "*", [VALUE]),
    Rule(punctuation.extra_comma, ",", _BEFORE_ENTRY),
    Rule(brackets.doubled_opener, "{", [FIRST_ENTRY]),
    Rule(brackets.misplaced_bracket, "{", _BEFORE_ENTRY),
    Rule(_unusual_key, _ANY_CHARACTER, _BEFORE_ENTRY),
    Rule(_unusual_quote, QUOTES, _BEFORE_VALUE),
    Rule(delimiters.open_escaped, "\\", _BEFORE_VALUE),
    Rule(brackets.tuple_opener, "(", _BEFORE_VALUE),
    Rule(_unusual_word, _ANY_CHARACTER, _BEFORE_VALUE),
]

_RULES_FOR_ANY_CHARACTER: Final = [rule for rule in STRUCTURE_RULES if not rule.characters]
_RULES_BY_CHARACTER: Final = {
    character: [r for r in STRUCTURE_RULES if not r.characters or character in r.characters]
    for rule in STRUCTURE_RULES
    for character in rule.characters
}
