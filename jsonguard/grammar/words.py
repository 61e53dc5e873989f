"""Reads a value that has no quotes or brackets: a number, a literal or a bare word.

Each function returns where the value ends, or its start if it waits or fails.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from .changes import DONE
from .chars import (
    BACKSLASH,
    BACKTICK,
    CLOSE_PAREN,
    COMMA,
    LESS_THAN,
    LOOKAHEAD,
    LOWER_E,
    MINUS,
    ODD_SPACES,
    PLUS,
    POINT,
    SLASH,
    SPACE,
    UPPER_E,
    ZERO,
    is_closer,
    is_digit,
    is_space,
    recurring,
    skip_identifier,
)
from .draft import Draft
from .options import MAX_NUMBER_CHARS
from .repairs import RepairKind
from .rules.scalars import FOREIGN_LITERALS, LITERALS, Scalar, read_scalar

if TYPE_CHECKING:
    from mypy_extensions import i64

# With no more digits than this, both the digits and their power of ten are exact as floats, so
# one division gives the correctly rounded value.
_EXACT_DIGITS: Final = 15
_LONGEST_LITERAL: Final = 5

_PLACEHOLDER: Final = re.compile(r"<(?!\|\")[\w\s|,./:'\"-]+>|\.\.\.|…")
_RUNS_TO_THE_END: Final = re.compile(r"[^\r\n,\]}<`]*\Z|[-+]?[0-9.,]+\Z")


def read_number(draft: Draft, text: str, i: i64) -> i64:
    """Read what starts with a digit or a minus sign."""
    n: i64 = min(len(text), i + MAX_NUMBER_CHARS + 1)
    first = i + 1 if ord(text[i]) == MINUS else i
    j = first
    mantissa: i64 = 0
    point: i64 = -1
    scale = 1.0
    while j < n:
        c: i64 = ord(text[j])
        if is_digit(c):
            if j - first <= _EXACT_DIGITS:
                mantissa = mantissa * 10 + (c - ZERO)
                if point >= 0:
                    scale *= 10.0
        elif c == POINT and point < 0:
            point = j
        else:
            break
        j += 1
    whole_digits = (j if point < 0 else point) - first
    is_json = whole_digits > 0 and point != j - 1
    is_json = is_json and (whole_digits == 1 or ord(text[first]) != ZERO)
    digits_end = j
    if j < n and (ord(text[j]) == LOWER_E or ord(text[j]) == UPPER_E):
        j = _skip_exponent(text, j + 1, n)
        is_json = is_json and is_digit(ord(text[j - 1]))
    if j - i > MAX_NUMBER_CHARS:
        message = f"a number is longer than the limit of {MAX_NUMBER_CHARS:,} characters"
        draft.fail(draft.cursor.base + i + MAX_NUMBER_CHARS, message, is_limit=True)
        return i
    if j == len(text) and not (is_json and _root_ends(draft)):
        return draft.cursor.wait(i)
    if not is_json or not _word_ends(draft, text, j):
        return _read_loose(draft, text, i)

    value: object
    if j > digits_end or j - first > _EXACT_DIGITS:
        value = float(text[i:j]) if point >= 0 or j > digits_end else int(text[i:j])
    elif point >= 0:
        value = float(mantissa) / (scale if first == i else -scale)
    else:
        value = mantissa if first == i else -mantissa

    tree = draft.tree
    if tree.top.is_object and ord(text[j]) == COMMA:
        must_wait = draft.cursor.lacks(text, j, 2)
        if must_wait or (j + 1 < len(text) and is_digit(ord(text[j + 1]))):
            # The number joins the live value, but is not done: the comma may be part of it (1,250).
            if not draft.has_unconfirmed_number:
                draft.has_unconfirmed_number = True
                tree.add(value)
            return draft.cursor.wait(i) if must_wait else _read_loose(draft, text, i)
        if draft.has_unconfirmed_number:
            draft.has_unconfirmed_number = False
            tree.tell(DONE, value)
            return j
    tree.add_finished(value)
    return j


def read_word(draft: Draft, text: str, i: i64) -> i64:
    """Read a literal, or any other value that starts with neither a quote nor a bracket."""
    j = skip_identifier(text, i, min(len(text), i + _LONGEST_LITERAL + 1))
    word = recurring(text, i, j)
    if j == len(text) and not (
        _root_ends(draft) and (word in LITERALS or word in FOREIGN_LITERALS)
    ):
        return draft.cursor.wait(i)
    if _word_ends(draft, text, j):
        if word in LITERALS:
            draft.tree.add_finished(LITERALS[word])
            return j
        if word in FOREIGN_LITERALS:
            return _accept(draft, FOREIGN_LITERALS[word], RepairKind.LITERAL, i, j)
    return _read_loose(draft, text, i)


def _skip_exponent(text: str, i: i64, end: i64) -> i64:
    if i < end and (ord(text[i]) == PLUS or ord(text[i]) == MINUS):
        i += 1
    while i < end and is_digit(ord(text[i])):
        i += 1
    return i


def _root_ends(draft: Draft) -> bool:
    """The end of the text ends a word only where no container is waiting to be closed."""
    return draft.cursor.final and draft.tree.depth == 0


def _word_ends(draft: Draft, text: str, i: i64) -> bool:
    if i == len(text):
        return True
    c: i64 = ord(text[i])
    if draft.tree.depth == 0:
        return is_space(c) or c == LESS_THAN or c == BACKTICK or text[i] in ODD_SPACES
    if c == COMMA or is_space(c) or is_closer(c) or c == CLOSE_PAREN or c > 0xFF00:
        return True
    if c > 127 or c < SPACE:
        return text[i] in ODD_SPACES
    return c == BACKSLASH or (c == SLASH and not is_digit(ord(text[i - 1])))


def _read_loose(draft: Draft, text: str, i: i64) -> i64:
    cursor = draft.cursor
    tree = draft.tree
    if tree.depth == 0:
        draft.fail(cursor.base + i, "expected a value")
        return i
    if cursor.lacks(text, i):
        return cursor.wait(i)
    if draft.has_unconfirmed_number:
        draft.has_unconfirmed_number = False
        tree.take_back()
    window = text[i : i + LOOKAHEAD]
    if _PLACEHOLDER.match(window):
        draft.has_placeholder = True
        draft.fail(cursor.base + i, "a placeholder stands where a value should be")
        return i
    scalar = read_scalar(window, tree.top.is_object)
    is_whole = scalar is not None and window[scalar.length :].strip(" ") != ""
    if not is_whole and len(window) < LOOKAHEAD and _RUNS_TO_THE_END.match(window):
        return cursor.wait(i)
    if scalar is None or not is_whole:
        draft.fail(cursor.base + i, "expected a value")
        return i
    required = scalar.required_type if draft.knows_paths else ""
    if required and not draft.options.expects(tree.next_path(), required):
        draft.fail(cursor.base + i, "this word is not JSON, and has more than one reading")
        return i
    if not tree.top.is_object and _is_doubtful_item(draft, scalar):
        draft.fail(cursor.base + i, "this text may not be an item of its own")
        return i
    if scalar.kind == RepairKind.BARE_VALUE or scalar.kind == RepairKind.MISSING_QUOTE:
        draft.has_bare_words = True
    return _accept(draft, scalar.value, scalar.kind, i, i + scalar.length)


def _is_doubtful_item(draft: Draft, scalar: Scalar) -> bool:
    if scalar.kind == RepairKind.MISSING_QUOTE:
        return draft.has_bare_words  # its string may have begun at an earlier item
    # After proper items, a phrase is a remark: `etc.`, `and 40 more`.
    is_phrase = isinstance(scalar.value, str) and (
        " " in scalar.value or scalar.value.endswith(".")
    )
    is_first_bare = scalar.kind == RepairKind.BARE_VALUE and not draft.has_bare_words
    return is_phrase and is_first_bare and not draft.tree.top.is_empty()


def _accept(draft: Draft, value: object, kind: RepairKind, i: i64, end: i64) -> i64:
    draft.tree.add(value)
    draft.note(kind, draft.cursor.base + i)
    draft.tree.tell(DONE, value)
    return end
