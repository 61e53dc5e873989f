"""Reads a value that has no quotes or brackets: a number, a literal or a bare word.

`read_number` and `read_word` return where the value ends, or its start if they wait or fail. What
JSON does not allow goes to the rules below them, each of which reads one window of text.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Final, final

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
from .lookahead import ELLIPSIS, IN_MARKED_QUOTES, KEY, QUOTED_KEY, TYPE_NAME
from .options import MAX_NUMBER_CHARS
from .patterns import LazyPattern
from .repairs import RepairKind

if TYPE_CHECKING:
    from mypy_extensions import i64

# With no more digits than this, both the digits and their power of ten are exact as floats, so
# one division gives the correctly rounded value.
_EXACT_DIGITS: Final = 15
_LONGEST_LITERAL: Final = 5

_OVERFLOWS: Final = (inf, -inf)

_PLACEHOLDER: Final = LazyPattern(r"<(?!\|\")[\w\s|,./:'\"-]+>|\.\.\.|…")
_TYPE_NAME: Final = LazyPattern(TYPE_NAME)
_RUNS_TO_THE_END: Final = LazyPattern(r"[^\r\n,\]}<`]*\Z|[-+]?[0-9.,]+\Z")

_ANY_TYPE: Final[frozenset[str]] = frozenset()
_NULL: Final = frozenset(["null"])
_STRING: Final = frozenset(["string"])
_INTEGER: Final = frozenset(["integer"])
_NUMBER: Final = frozenset(["integer", "number"])

LITERALS: Final[dict[str, object]] = {"true": True, "false": False, "null": None}
FOREIGN_LITERALS: Final[dict[str, object]] = {
    "True": True,
    "False": False,
    "None": None,
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "Null": None,
}
_NAN: Final = LazyPattern(r"[-+]?(?:(?:np|numpy|math|Number)\.)?(?:NaN|nan|NAN)")
_INFINITY: Final = LazyPattern(r"[-+−]?(?:(?:np|numpy|math)\.)?(?:(?i:inf(?:inity)?)|∞)")

# A word ends at a separator, a closer, a comment, a fence or the end of its line.
# A `#` or `//` starts no comment if the rest of its line goes on with the next member.
_END: Final = (
    rf"(?=[ \t{ODD_SPACES}]*(?:[,，\]］}}｝)\r\n]|```|\Z)"
    rf"|[ \t]+(?://|#\s)(?![^,\r\n]*,[ \t]*{QUOTED_KEY})|[ \t]*/\*)"
)
_WORD: Final = LazyPattern(
    r"[^\s,，\"“”`<>{}｛｝\[\]［］()\\][^\r\n,，\"“”`<>{}｛｝\[\]［］()]*?" + _END
)
_NUMBER_END: Final = r"(?=[\s,，\]］}｝)]|//|/\*|#|```|\Z)"
_LOOSE_NUMBER: Final = LazyPattern(
    r"[-+−]?(?:(?:0|[1-9][0-9]*(?:_[0-9]+)*)(?:\.[0-9]+(?:_[0-9]+)*|\.(?! +[^\s,\]}]))?|\.[0-9]+)"
    r"(?:[eE][-+]?[0-9]+)?" + _NUMBER_END
)
_WITH_COMMAS: Final = LazyPattern(r"[-+]?[0-9][0-9.]*+(?:,[0-9][0-9.]*+)++" + _NUMBER_END)
_NUMBER_THEN_KEY: Final = LazyPattern(rf"[-+0-9.]++,{KEY}")
_THOUSANDS: Final = LazyPattern(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_ALIKE_GROUPS: Final = LazyPattern(r"[1-9][0-9]{2}(?:,[1-9][0-9]{2})+")
_DECIMAL_COMMA: Final = LazyPattern(r"[-+]?(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+),[0-9]+")

# Text that runs up to a closing quote, in a member or (without commas) in an item.
_CLOSED_MEMBER: Final = LazyPattern(
    rf"((?:(?!,\s*{KEY})[^\"“”\r\n{{}}\[\]\\])+)[\"”](?=\s*(?:,\s*[\"“}}]|[}}\r\n]))"
)
_CLOSED_ITEM: Final = LazyPattern(r"([^\"“”\r\n{}\[\]\\,]+)[\"”](?=\s*[,\]\r\n])")
_IN_MARKED_QUOTES: Final = LazyPattern(IN_MARKED_QUOTES)
_CLOSED_BY_APOSTROPHE: Final = LazyPattern(r"([^'\"\r\n{}\[\]\\,:]+)'(?=\s*[,\]}])")

_LOOKS_NUMERIC: Final = LazyPattern(r"[-+−~≈.$€£¥]*\s*\d")
_NEVER_A_NUMBER: Final = LazyPattern(
    r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?"  # a date
    r"|\d\d?:\d\d(?::\d\d)?"  # a time
    r"|(?![1-9]\d{0,2}(?:\.\d{3})+\Z)\d+(?:\.\d+){2,}(?:[-+][\w.]+)?"  # a version, not 1.234.567
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # a UUID
)
_NUMBER_SIGN: Final = LazyPattern(r"[ \t]+#[ \t]+\d")
_STARTS_A_WORD: Final = LazyPattern(r"[\w@$€£¥~]|\.{0,2}/|#\w|[-+.]\d")
_MAY_BE_A_LITERAL: Final = LazyPattern(r"(?i)(?:tru?e?|fal?s?e?|nul?l?|none|nil)\W*")
_HOLDS_STRUCTURE: Final = LazyPattern(rf":\s|:\Z|{ELLIPSIS}|;|=>|\A[a-z]{{1,2}}'.*'\Z")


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
        if value in _OVERFLOWS and not draft.options.trusts_valid_json:
            draft.has_bad_number = True
            draft.fail(draft.cursor.base + i, "a number is too large for a float")
            return i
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
    doubt = _doubt_about(scalar, draft) if draft.knows_paths else None
    if doubt is not None:
        draft.has_bad_number = scalar.kind == RepairKind.NON_JSON_VALUE
        draft.fail(cursor.base + i, doubt)
        return i
    if not tree.top.is_object and _is_doubtful_item(draft, scalar):
        draft.fail(cursor.base + i, "this text may not be an item of its own")
        return i
    if scalar.kind == RepairKind.BARE_VALUE or scalar.kind == RepairKind.MISSING_QUOTE:
        draft.has_bare_words = True
    return _accept(draft, scalar.value, scalar.kind, i, i + scalar.length)


def _doubt_about(scalar: Scalar, draft: Draft) -> str | None:
    """Why this reading cannot stand at the next path, if it cannot."""
    path = draft.tree.next_path()
    if scalar.value in _OVERFLOWS:
        return "JSON has no infinite numbers"
    is_type_name = scalar.kind == RepairKind.BARE_VALUE and _TYPE_NAME.fullmatch(str(scalar.value))
    if is_type_name and draft.tree.top.is_object and not draft.options.has_enum_at(path):
        draft.has_placeholder = True
        return "the name of a type stands where a value should be"
    if scalar.required_types == _NULL:
        return None if draft.options.keeps_null_at(path) else "NaN is no value that is allowed here"
    if scalar.required_types or scalar.may_be_list:
        types = draft.options.types_at(path)
        is_wanted = not scalar.required_types or (len(types) > 0 and types <= scalar.required_types)
        if not is_wanted or (scalar.may_be_list and "array" in types):
            return "a value is not JSON, and has more than one reading"
    return None


def _is_doubtful_item(draft: Draft, scalar: Scalar) -> bool:
    if scalar.kind == RepairKind.MISSING_QUOTE:
        return draft.has_bare_words  # its string may have begun at an earlier item
    # After proper items, a phrase is a remark: `etc.`, `and 40 more`.
    is_phrase = isinstance(scalar.value, str) and (
        " " in scalar.value or scalar.value.endswith(".") or scalar.value == "etc"
    )
    is_first_bare = scalar.kind == RepairKind.BARE_VALUE and not draft.has_bare_words
    return is_phrase and is_first_bare and not draft.tree.top.is_empty()


def _accept(draft: Draft, value: object, kind: RepairKind, i: i64, end: i64) -> i64:
    draft.tree.add(value)
    draft.note(kind, draft.cursor.base + i)
    draft.tree.tell(DONE, value)
    return end


@final
class Scalar:
    """One reading of the text: its value, how many characters it takes, and its repair."""

    def __init__(
        self,
        value: object,
        length: int,
        kind: RepairKind,
        required_types: frozenset[str] = _ANY_TYPE,
        may_be_list: bool = False,
    ) -> None:
        self.value = value
        self.length = length
        self.kind = kind
        # If there are any, this reading holds only where the schema asks for no other JSON type.
        self.required_types = required_types
        self.may_be_list = may_be_list  # its commas may part the items of a list with no brackets


def read_scalar(window: str, in_object: bool) -> Scalar | None:
    """The value at the start of `window`, by the first rule that fits."""
    if in_object and _WITH_COMMAS.match(window) and not _NUMBER_THEN_KEY.match(window):
        # In an array a comma always parts two items. Here it cannot, so no other rule applies.
        return _number_with_commas(window)
    for rule in SCALAR_RULES:
        scalar = rule(window, in_object)
        if scalar is not None:
            return scalar
    return None


def _loose_number(window: str, in_object: bool) -> Scalar | None:
    """`+1`, `.5`, `5.` or `1_000`."""
    match = _LOOSE_NUMBER.match(window)
    if match is None:
        return None
    digits = match.group().replace("−", "-")
    return Scalar(_to_number(digits), match.end(), RepairKind.NUMBER_FORMAT)


def _string_in_marked_quotes(window: str, in_object: bool) -> Scalar | None:
    match = _IN_MARKED_QUOTES.match(window)
    return Scalar(match.group(2), match.end(), RepairKind.QUOTES) if match else None


def _foreign_literal(window: str, in_object: bool) -> Scalar | None:
    """`True` or `None`, and `NaN` or `undefined`, for which JSON has only null."""
    word = _word_at_start(window)
    if word in FOREIGN_LITERALS:
        return Scalar(FOREIGN_LITERALS[word], len(word), RepairKind.LITERAL)
    if _INFINITY.fullmatch(word):
        return Scalar(inf, len(word), RepairKind.NON_JSON_VALUE)
    if _NAN.fullmatch(word):
        return Scalar(None, len(word), RepairKind.NON_JSON_VALUE, _NULL)
    if word == "undefined":
        return Scalar(None, len(word), RepairKind.NON_JSON_VALUE)
    return None


def _string_without_opening_quote(window: str, in_object: bool) -> Scalar | None:
    match = (_CLOSED_MEMBER if in_object else _CLOSED_ITEM).match(window)
    match = match or _CLOSED_BY_APOSTROPHE.match(window)
    if match is None or window[0] in ",:":
        return None
    return Scalar(match.group(1), match.end(), RepairKind.MISSING_QUOTE)


def _bare_string(window: str, in_object: bool) -> Scalar | None:
    word = _word_at_start(window)
    if not _STARTS_A_WORD.match(word) or _HOLDS_STRUCTURE.search(word):
        return None
    if _NUMBER_SIGN.match(window, len(word)):
        return None  # `Apt # 4` may or may not end in a comment
    # 007, 1/2 and `tru` could as well be a botched number or literal.
    doubtful = _LOOKS_NUMERIC.match(word) or _MAY_BE_A_LITERAL.fullmatch(word)
    types = _STRING if doubtful and not _NEVER_A_NUMBER.fullmatch(word) else _ANY_TYPE
    return Scalar(word, len(word), RepairKind.BARE_VALUE, types)


SCALAR_RULES: Final[list[Callable[[str, bool], Scalar | None]]] = [
    _loose_number,
    _string_in_marked_quotes,
    _foreign_literal,
    _string_without_opening_quote,
    _bare_string,
]


def _word_at_start(window: str) -> str:
    match = _WORD.match(window)
    return match.group() if match else ""


def _to_number(digits: str) -> object:
    if "." in digits or "e" in digits or "E" in digits:
        return float(digits)
    return int(digits)


def _number_with_commas(window: str) -> Scalar | None:
    match = _WITH_COMMAS.match(window)
    assert match is not None
    token = match.group()
    is_decimal = _DECIMAL_COMMA.fullmatch(token) is not None
    if _THOUSANDS.fullmatch(token):
        # 1,250 is 1250 or 1.25, and 255,128,128 is a number or a colour, unless the schema says.
        types = _INTEGER if is_decimal else _NUMBER if _ALIKE_GROUPS.fullmatch(token) else _ANY_TYPE
        value = _to_number(token.replace(",", ""))
        return Scalar(value, len(token), RepairKind.NUMBER_FORMAT, types, True)
    if is_decimal:
        value = _to_number(token.replace(".", "").replace(",", "."))
        # 2023,2024 is more likely two numbers.
        is_short = (
            len(token) - token.index(",") <= 3 or "." in token or token.lstrip("+-")[0] == "0"
        )
        if is_short:
            return Scalar(value, len(token), RepairKind.DECIMAL_COMMA, may_be_list=True)
    return None
