"""Code points and the small scans that the grammar shares.

The hot loops compare `ord(text[i])` with these constants, which mypyc turns into plain C.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from mypy_extensions import i64

TAB: Final = 9
NEWLINE: Final = 10
RETURN: Final = 13
SPACE: Final = 32
QUOTE: Final = 34
APOSTROPHE: Final = 39
OPEN_PAREN: Final = 40
CLOSE_PAREN: Final = 41
PLUS: Final = 43
COMMA: Final = 44
MINUS: Final = 45
POINT: Final = 46
SLASH: Final = 47
ZERO: Final = 48
NINE: Final = 57
COLON: Final = 58
LESS_THAN: Final = 60
EQUALS: Final = 61
UPPER_E: Final = 69
OPEN_BRACKET: Final = 91
BACKSLASH: Final = 92
CLOSE_BRACKET: Final = 93
UNDERSCORE: Final = 95
BACKTICK: Final = 96
LOWER_E: Final = 101
LOWER_N: Final = 110
LOWER_U: Final = 117
OPEN_BRACE: Final = 123
CLOSE_BRACE: Final = 125
TILDE: Final = 126
LEFT_SINGLE: Final = 0x2018
RIGHT_SINGLE: Final = 0x2019
LEFT_DOUBLE: Final = 0x201C
LOW_DOUBLE: Final = 0x201E
WIDE_QUOTE: Final = 0xFF02

# How far any rule may look ahead. This bounds the work for one character, and how far the live
# value can lag behind the text. The hardest inner quotes in the corpus need half of it.
LOOKAHEAD: Final = 256

# Every character that `is_quote` accepts, for use in patterns.
QUOTES: Final = "\"'`“”„‘’＂"

# Spaces that JSON does not allow between tokens: all of Unicode's, and the invisible marks.
ODD_SPACES: Final = (
    "\v\f\x85\xa0\u1680\u180e\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
)

FULL_WIDTH: Final = {"，": ",", "、": ",", "：": ":", "｛": "{", "｝": "}", "［": "[", "］": "]"}

_LONGEST_RECURRING: Final = 64
_RECENT_SLOTS: Final = 1024
_RECENT: Final = [""] * _RECENT_SLOTS


def is_space(c: i64) -> bool:
    return c == SPACE or c == NEWLINE or c == TAB or c == RETURN


def is_digit(c: i64) -> bool:
    return ZERO <= c <= NINE


def is_letter(c: i64) -> bool:
    """Whether `c` is an ASCII letter."""
    return 97 <= c <= 122 or 65 <= c <= 90


def is_closer(c: i64) -> bool:
    return c == CLOSE_BRACE or c == CLOSE_BRACKET


def is_double_quote(c: i64) -> bool:
    return c == QUOTE or LEFT_DOUBLE <= c <= LOW_DOUBLE or c == WIDE_QUOTE


def is_single_quote(c: i64) -> bool:
    return c == APOSTROPHE or c == LEFT_SINGLE or c == RIGHT_SINGLE


def is_quote(c: i64) -> bool:
    return is_double_quote(c) or is_single_quote(c) or c == BACKTICK


def skip_spaces(text: str, i: i64, end: i64) -> i64:
    while i < end and is_space(ord(text[i])):
        i += 1
    return i


def skip_plain(text: str, i: i64, end: i64, quote: i64) -> i64:
    """Skip string content up to `quote`, a backslash or a control character."""
    while i < end:
        c: i64 = ord(text[i])
        if c == quote or c == BACKSLASH or c < SPACE:
            break
        i += 1
    return i


def recurring(text: str, start: i64, end: i64) -> str:
    """`text[start:end]`, for a key or a word that is likely to come again.

    A small cache of recent strings saves allocating and hashing the same one many times.
    """
    size = end - start
    if size == 0 or size > _LONGEST_RECURRING:
        return text[start:end]
    first: i64 = ord(text[start])
    middle: i64 = ord(text[start + (size >> 1)])
    last: i64 = ord(text[end - 1])
    slot = (((first * 31 + middle) * 31 + last) * 31 + size) & (_RECENT_SLOTS - 1)
    known = _RECENT[slot]
    if len(known) == size:
        i: i64 = 0
        while i < size and ord(known[i]) == ord(text[start + i]):
            i += 1
        if i == size:
            return known
    _RECENT[slot] = known = text[start:end]
    return known


def skip_identifier(text: str, i: i64, end: i64) -> i64:
    while i < end:
        c: i64 = ord(text[i])
        if not (is_letter(c) or is_digit(c) or c == UNDERSCORE):
            break
        i += 1
    return i
