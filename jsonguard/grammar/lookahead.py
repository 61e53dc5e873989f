"""What comes next in the text: a key, an item, or the end of a value.

Many rules decide by what follows, and they all ask here, so that they agree on what a quote or a
key looks like. The upper-case names are pieces of regular expressions. Each function that takes
`ahead` expects at most `LOOKAHEAD` characters, and changes nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from . import chars
from .chars import APOSTROPHE, BACKSLASH, COMMA, LOOKAHEAD, ODD_SPACES, QUOTES, skip_spaces
from .patterns import LazyPattern

if TYPE_CHECKING:
    from mypy_extensions import i64

NO: Final = 0
YES: Final = 1
UNDECIDED: Final = 2

ANY_QUOTE: Final = f"[{QUOTES}]"
SPACES: Final = rf"[\s{ODD_SPACES}]*+"
COLON: Final = rf"{SPACES}[:：]"
NAME: Final = r"[\w$@][\w$@.\-/]*+"
TYPE_NAME: Final = r"(?:str(?:ing)?|int(?:eger)?|float|number|bool(?:ean)?)"  # as in a template
ELLIPSIS: Final = r"(?:\.{3,}|…+)"
# Plain text between quotes that were escaped more than once, between escaped apostrophes, or
# between Gemma's special tokens for a quote, which a server may leave in the text whole or in part.
IN_MARKED_QUOTES: Final = r"""(\\{2,7}"|\\'|<\|"\|?>)([^\\]*?)\1"""

# A key and its colon. Between quotes of different kinds, a comma more likely parts two values.
QUOTED_KEY: Final = (
    rf"(?:\"[^\"\r\n]*\"|'[^'\r\n]*'|{ANY_QUOTE}[^{QUOTES}\r\n,，]*{ANY_QUOTE}){COLON}"
)
KEY: Final = rf"(?:{QUOTED_KEY}|-?{NAME}{ANY_QUOTE}?{COLON}|\*\*[^*\r\n:]++(?:\*\*)?:)"
# What shows that a quoted key lacks its colon: a whole number or literal, a container, or a string
# that is not itself a key. An equals sign or an arrow may stand in the colon's place.
_GAP: Final = rf"[ \t{ODD_SPACES}]*+"
VALUE_WITHOUT_COLON: Final = (
    rf"(?![\[{{] ){_GAP}(?:=>?{_GAP})?(?:(?!{QUOTED_KEY})[\"'](?![:,])|\s*+[\[{{]"
    rf"|(?:-?\d[\d.eE+-]*+|[Tt]rue|[Ff]alse|null|None){_GAP}[,}}\r\n])"
)
# Where an item could stand, this may as well be the start of a string such as "note: x".
_KEY_WITHOUT_CLOSING_QUOTE: Final = rf"{ANY_QUOTE}{NAME}{COLON}"

_KEY: Final = LazyPattern(rf"\s*(?:,\s*{KEY}|{QUOTED_KEY})")
_COMMA_AND_QUOTED_KEY: Final = LazyPattern(rf"\s*,\s*{QUOTED_KEY}")
_KEY_OR_CUT_KEY: Final = LazyPattern(rf"\s*(?:{QUOTED_KEY}|\"[^\"\n]*(?:\"\s*)?\Z)")
_ENTRY_START: Final = LazyPattern(rf"\s*(?:[\"\d-]|{KEY}|{NAME}\s*=)")
_CLOSER: Final = LazyPattern(r"\s*[\]}](?:\s*(?:[,\]}`]|\Z)|\r?\n)")
_COMMA_AND_STRING: Final = LazyPattern(r"\s*,(?:[ \t\r]*\n\s*\"|\s*\"[^\"\r\n]*\"\s*[,\]])")
_COLON: Final = LazyPattern(COLON)
_VALUE_ON_SAME_LINE: Final = LazyPattern(rf" *(?:[{QUOTES}{{\[\d-]|true|false|null)")
_WORD: Final = LazyPattern(r",?\s*[\w„]")
_LITERAL_OR_NUMBER: Final = LazyPattern(
    r",\s*(?:(?:true|false|null|\d[\d.eE+-]*)\s*(?:[,\]]|\Z)|\w+\Z)"
)
_VALID_MEMBER: Final = LazyPattern(r'\s*+(?:\}|,\s*+"(?:[^"\\]|\\.)*+"\s*+:)')
_VALID_ITEM: Final = LazyPattern(
    r'\s*+(?:\]|,\s*+(?:["\[{-]|(?:true|false|null|\d[\d.eE+-]*+)\s*+[,\]]))'
)

_REST_OF_KEY: Final = LazyPattern(
    rf"[\w$@][^{QUOTES}\r\n,:{{}}]*{ANY_QUOTE}{COLON}\s*"
    rf"(?:[{QUOTES}\[{{\d-]|(?i:true|false|null|none)\b)"
)
_REST_OF_ITEM: Final = LazyPattern(r'\w[^"\r\n]*"\s*(?:\]|,\s*"[^"\r\n]*"\s*[,\]])')

_COMMENT_OR_ELLIPSIS: Final = rf"(?://|/\*|#|{ELLIPSIS})"
# If the only quote on a line stands at its end, the line is the rest of a string and no comment.
_NOT_REST_OF_STRING: Final = r"(?![^\"\r\n]*\",?[ \t]*\r?\n)"
_AFTER_ANY_VALUE: Final = "|".join(
    [
        rf"(?:[\s{ODD_SPACES}]|\\[nrt\r\n])*[\]}}］｝]",  # a closer of any kind
        r"\s*(?:```|\Z)",  # a fence, or the end of the text
        rf"[ \t{ODD_SPACES}]*,?[ \t{ODD_SPACES}]*\r?\n|, ?\\[n\r\n]",  # the end of the line
        rf"(?:\s*,\s*|\s+{_NOT_REST_OF_STRING}){_COMMENT_OR_ELLIPSIS}|/\*|// ",
    ]
)
_AFTER_MEMBER: Final = LazyPattern(
    "|".join(
        [
            _AFTER_ANY_VALUE,
            # Commas, then a key or a bracket.
            rf"{SPACES}[,，][\s,，{ODD_SPACES}]*(?:{KEY}|{_KEY_WITHOUT_CLOSING_QUOTE}|[{{}}\]])",
            rf",\s*[\"']{NAME}[\"'](?=[ =]){VALUE_WITHOUT_COLON}",  # a key with no colon after it
            rf"{SPACES}{QUOTED_KEY}",  # a key with no comma before it
        ]
    )
)
_AFTER_ITEM: Final = LazyPattern(
    "|".join(
        [
            _AFTER_ANY_VALUE,
            rf"{SPACES}[,，、)]",  # a comma of any kind, or the end of a tuple
            r"\s*:\s*[\"\[{\dtfn-]",  # a colon, which makes the item a key
            rf"\s+[{QUOTES}{{\[]",  # a string or a container with no comma before it
            # A number or a literal with no comma before it, unless it goes on like a sentence.
            r"\s+(?:-?[\d.]+|true|false|null)(?:\s*[,\]]|\s+[^\sA-Za-z]|\s+(?:true|false|null))",
        ]
    )
)


def json_goes_on(text: str, i: i64, closer: i64, in_object: bool, final: bool) -> i64:
    """Whether the text from `i` is what follows a value in valid JSON.

    Only a contradiction gives NO, so valid JSON never gets one. Valid strings reach this test, so
    it uses no regular expression and answers as soon as it can. A key in single quotes passes too.
    """
    end = min(len(text), i + LOOKAHEAD)
    out_of_text = YES if final or end == i + LOOKAHEAD else UNDECIDED
    i = skip_spaces(text, i, end)
    if i == end:
        return out_of_text
    c: i64 = ord(text[i])
    if c != COMMA:
        return YES if c == closer else NO
    if not in_object:
        return YES
    i = skip_spaces(text, i + 1, end)
    if i == end:
        return out_of_text
    quote = ord(text[i])
    if quote != chars.QUOTE and quote != APOSTROPHE:
        return YES if quote == closer else NO
    i += 1
    while i < end and ord(text[i]) != quote:
        i += 2 if ord(text[i]) == BACKSLASH else 1
    i = skip_spaces(text, i + 1, end)
    if i >= end:
        return out_of_text
    return YES if ord(text[i]) == chars.COLON else NO


def repairable_json_goes_on(ahead: str, in_object: bool) -> bool:
    """Whether `ahead` is what follows a value, once some other repair is made."""
    return (_AFTER_MEMBER if in_object else _AFTER_ITEM).match(ahead) is not None


def value_plainly_ends(ahead: str, in_object: bool) -> bool:
    """Whether `ahead` is so plainly what follows a value that it is hardly part of a string."""
    if _CLOSER.match(ahead) or quoted_key_follows(ahead):
        return True
    return not in_object and _COMMA_AND_STRING.match(ahead) is not None


def valid_entry_follows(ahead: str, in_object: bool) -> bool:
    """Whether the closer or the next entry is already in sight, so that no sentence can follow."""
    return (_VALID_MEMBER if in_object else _VALID_ITEM).match(ahead) is not None


def sentence_goes_on(ahead: str, in_object: bool) -> bool:
    """Whether a word comes next, perhaps after a comma, where valid JSON could have none."""
    if not in_object and _LITERAL_OR_NUMBER.match(ahead):
        return False
    return _WORD.match(ahead) is not None


def colon_follows(ahead: str) -> bool:
    """Whether a colon comes next."""
    return _COLON.match(ahead) is not None


def value_follows(ahead: str) -> bool:
    """Whether a value seems to start on the same line, with no comma before it."""
    return _VALUE_ON_SAME_LINE.match(ahead) is not None


def key_follows(ahead: str) -> bool:
    """Whether a key of any kind comes next. Only a quoted one may lack the comma before it."""
    return _KEY.match(ahead) is not None


def quoted_key_follows(ahead: str) -> bool:
    """Whether a comma and a quoted key come next."""
    return _COMMA_AND_QUOTED_KEY.match(ahead) is not None


def quoted_key_may_start(ahead: str) -> bool:
    """Whether a quoted key comes next, or the start of one that the end of `ahead` cuts short."""
    return _KEY_OR_CUT_KEY.match(ahead) is not None


def entry_may_start(ahead: str) -> bool:
    """Whether a key, a string or a number comes next, as it would in a list and not in prose."""
    return _ENTRY_START.match(ahead) is not None


def quote_opens_key(ahead: str) -> bool:
    """Whether the text after a quote is the rest of a key, its colon and the start of a value."""
    return _REST_OF_KEY.match(ahead) is not None


def quote_opens_item(ahead: str) -> bool:
    """Whether the text after a quote is the rest of a string item, and the array goes on."""
    return _REST_OF_ITEM.match(ahead) is not None
