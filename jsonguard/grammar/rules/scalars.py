"""Values without quotes that JSON does not allow: other languages' literals, numbers as people
write them, and bare words. Each rule reads one window of text and changes nothing.
"""

import re
from collections.abc import Callable
from typing import Final, final

from ..chars import ODD_SPACES
from ..lookahead import ELLIPSIS, IN_MARKED_QUOTES, KEY, QUOTED_KEY
from ..repairs import RepairKind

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
_NOT_IN_JSON: Final = re.compile(
    r"[-+]?(?:NaN|nan|Infinity|Inf|inf)|undefined|(?:np|math)\.(?:nan|inf)"
)

# A word ends at a separator, a closer, a comment, a fence or the end of its line.
# A `#` or `//` starts no comment if the rest of its line goes on with the next member.
_END: Final = (
    rf"(?=[ \t{ODD_SPACES}]*(?:[,，\]］}}｝)\r\n]|```|\Z)"
    rf"|[ \t]+(?://|#\s)(?![^,\r\n]*,[ \t]*{QUOTED_KEY})|[ \t]*/\*)"
)
_WORD: Final = re.compile(
    r"[^\s,，\"“”`<>{}｛｝\[\]［］()\\][^\r\n,，\"“”`<>{}｛｝\[\]［］()]*?" + _END
)
_NUMBER_END: Final = r"(?=[\s,，\]］}｝)]|//|/\*|#|```|\Z)"
_LOOSE_NUMBER: Final = re.compile(
    r"[-+−]?(?:(?:0|[1-9][0-9]*(?:_[0-9]+)*)(?:\.[0-9]+(?:_[0-9]+)*|\.(?! +[^\s,\]}]))?|\.[0-9]+)"
    r"(?:[eE][-+]?[0-9]+)?" + _NUMBER_END
)
_WITH_COMMAS: Final = re.compile(r"[-+]?[0-9][0-9.]*+(?:,[0-9][0-9.]*+)++" + _NUMBER_END)
_NUMBER_THEN_KEY: Final = re.compile(rf"[-+0-9.]++,{KEY}")
_THOUSANDS: Final = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_DECIMAL_COMMA: Final = re.compile(r"[-+]?(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+),[0-9]+")

# Text that runs up to a closing quote, in a member or (without commas) in an item.
_CLOSED_MEMBER: Final = re.compile(
    rf"((?:(?!,\s*{KEY})[^\"“”\r\n{{}}\[\]\\])+)[\"”](?=\s*(?:,\s*[\"“}}]|[}}\r\n]))"
)
_CLOSED_ITEM: Final = re.compile(r"([^\"“”\r\n{}\[\]\\,]+)[\"”](?=\s*[,\]\r\n])")
_IN_MARKED_QUOTES: Final = re.compile(IN_MARKED_QUOTES)
_CLOSED_BY_APOSTROPHE: Final = re.compile(r"([^'\"\r\n{}\[\]\\,:]+)'(?=\s*[,\]}])")

_LOOKS_NUMERIC: Final = re.compile(r"[-+−~≈.$€£¥]*\s*\d")
_NEVER_A_NUMBER: Final = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?"  # a date
    r"|\d\d?:\d\d(?::\d\d)?"  # a time
    r"|(?![1-9]\d{0,2}(?:\.\d{3})+\Z)\d+(?:\.\d+){2,}(?:[-+][\w.]+)?"  # a version, not 1.234.567
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # a UUID
)
_NUMBER_SIGN: Final = re.compile(r"[ \t]+#[ \t]+\d")
_STARTS_A_WORD: Final = re.compile(r"[\w@$€£¥~]|\.{0,2}/|#\w|[-+.]\d")
_MAY_BE_A_LITERAL: Final = re.compile(r"(?i)(?:tru?e?|fal?s?e?|nul?l?|none|nil)\W*")
_HOLDS_STRUCTURE: Final = re.compile(rf":\s|:\Z|{ELLIPSIS}|;|=>|\A[a-z]{{1,2}}'.*'\Z")


@final
class Scalar:
    """One reading of the text: its value, how many characters it takes, and its repair."""

    def __init__(
        self, value: object, length: int, kind: RepairKind, required_type: str = ""
    ) -> None:
        self.value = value
        self.length = length
        self.kind = kind
        # If set, this reading holds only where the schema asks for this JSON type.
        self.required_type = required_type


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
    if _NOT_IN_JSON.fullmatch(word):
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
    required_type = "string" if doubtful and not _NEVER_A_NUMBER.fullmatch(word) else ""
    return Scalar(word, len(word), RepairKind.BARE_VALUE, required_type)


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
        # 1,250 is 1250 or 1.25, unless the schema wants a whole number.
        value = _to_number(token.replace(",", ""))
        return Scalar(value, len(token), RepairKind.NUMBER_FORMAT, "integer" if is_decimal else "")
    if is_decimal:
        value = _to_number(token.replace(".", "").replace(",", "."))
        # 2023,2024 is more likely two numbers.
        is_short = (
            len(token) - token.index(",") <= 3 or "." in token or token.lstrip("+-")[0] == "0"
        )
        return Scalar(value, len(token), RepairKind.DECIMAL_COMMA) if is_short else None
    return None
