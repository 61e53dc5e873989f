"""What a quote inside a string is, when valid JSON does not go on after it.

A quote ends its string when the structure goes on after it. Otherwise it is content, and content
quotes mostly come in pairs: while a pair is open, only the plainest structure ends the string.

A string that lacks its closing quote runs on over the commas and brackets after it, up to the quote
that opens the next key or item. There it is cut back, and that overrun is read as structure.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from .. import lookahead
from ..chars import LOOKAHEAD, ODD_SPACES, QUOTE
from ..lookahead import ELLIPSIS, KEY, quote_opens_item, quote_opens_key
from ..patterns import LazyPattern
from ..repairs import RepairKind
from . import delimiters

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader

ENDS_STRING: Final = 0
OPENS_NEXT_STRING: Final = 1  # the string before it was never closed
OPENS_PAIR: Final = 2
CLOSES_PAIR: Final = 3
STANDS_ALONE: Final = 4  # an inch mark or an apostrophe
IS_AMBIGUOUS: Final = 5
IS_DOUBLED: Final = 6  # the second of two that open the string

_APOSTROPHES: Final = "'’"
_ELISION: Final = LazyPattern(r"\d\ds\b|(?:n|em|til|tis|twas|cause|bout)(?![\w'’]|-\w)")
# A few words, or one sentence or title. Its closing quote may have merged with the string's own.
_WHOLE_QUOTATION: Final = LazyPattern(r"\s*+\S*+(?:\s\S++){0,2}\s*|[A-Z][^.!?\n]*+[.!?]*")
_REST_OF_DOUBLED_LIST: Final = LazyPattern(r'[^"]++""\s*,\s*""(?:[^"\]]|"")*+(?:\]|"?\Z)')
_UP_TO_NEXT_QUOTE: Final = LazyPattern(r'(?:[.!?)]+|[^\w"\\\r\n:]*\w(?:[^"\\\r\n]|\\.)*)"')

# A string that lacks its closing quote runs over these before the mistake shows.
STRUCTURE: Final = " \t\r\n,，[]{}" + ODD_SPACES
# A quote of the wrong kind at the end of such a string was meant to close it.
STRAY_QUOTES: Final = "'\"`“”’"
# A line that looks like a member without double quotes, or like a comment after a member.
_LINE_OF_STRUCTURE: Final = LazyPattern(
    rf"[,，][ \t\r]*+(?:\n[ \t]*+(?:{KEY}|//|/\*|#|{ELLIPSIS})|//|/\*|# )"
    r"|\n[ \t]*+'[^'\n]*+'[ \t]*+:"
)
_LINE_AT_MARGIN: Final = LazyPattern(r"\n\w")
_HALF_OPEN_INTERVAL: Final = LazyPattern(
    r"\[[^][()\n,\"]++,[^][()\n,\"]++\)|\([^][()\n,\"]++,[^][()\n,\"]++\]"
)
_NEXT_MEMBER: Final = LazyPattern(rf"[,;]\s*{KEY}")
_ITEM_SEPARATOR: Final = LazyPattern(r"[\n,，:]")

# For each kind of closing quote, how a quotation that it closes would have begun.
_OPENED_BY: Final = {
    "'": LazyPattern(r"(?<!\w)'\w"),
    '"': LazyPattern(r'"(?!\Z)'),
    "`": LazyPattern(r"`(?!\Z)"),
    "’": LazyPattern("‘"),
    "”": LazyPattern("“"),
    "“": LazyPattern("”"),
}


@final
class DoubtfulQuote:
    """A quote that may end the open string, and the text around it."""

    def __init__(self, string: StringReader, text: str, i: i64) -> None:
        self.string = string
        self.offset = string.cursor.base + i
        self.mark = text[i]
        self.before = string.value[-1:]  # empty at the start of the string
        self.ahead = text[i + 1 : i + 1 + LOOKAHEAD]
        self.after = self.ahead[:1]
        self.in_object = string.tree.top.is_object
        self.in_pair = string.open_pairs > 0

    def follows(self, characters: str) -> bool:
        """Whether one of `characters` stands directly before it."""
        return self.before != "" and self.before in characters


def read_doubtful(string: StringReader, text: str, i: i64) -> i64:
    """Take the quote at `i` in the role that the first fitting rule gives it."""
    if string.cursor.lacks(text, i + 1):
        return string.wait_at_quote(i)
    quote = DoubtfulQuote(string, text, i)
    role = _role_of(quote)
    if role == ENDS_STRING:
        return string.end(i, 1)
    if role == OPENS_NEXT_STRING:
        return end_before_overrun(string, i)
    if role == IS_DOUBLED:
        string.draft.doubles_quotes = True
        # This is a guess, since each item may be a quotation.
        string.draft.note(RepairKind.INNER_QUOTE, quote.offset)
        return delimiters.open_doubled(string, i)
    if role == IS_AMBIGUOUS:
        string.draft.fail(quote.offset, "this quote may or may not end its string")
        return i
    if lookahead.colon_follows(quote.ahead) or quote.before == "\n":
        string.may_hold_key = True
    if role == OPENS_PAIR:
        string.open_pairs += 1
        string.last_pair_start = len(string.value) + 1
    elif role == CLOSES_PAIR:
        string.open_pairs -= 1
    string.inner_quotes += 1
    string.draft.note(RepairKind.INNER_QUOTE, string.cursor.base + i)
    return string.keep(text, i)


def _role_of(quote: DoubtfulQuote) -> int:
    for applies, role in QUOTE_RULES:
        if applies(quote):
            return role
    return ENDS_STRING  # the document will then name what is wrong with the text after it


def is_in_curly_quotation(string: StringReader) -> bool:
    """Whether the last quotation mark so far opens a quotation. After „, a “ closes one."""
    recent = string.value[-LOOKAHEAD:]
    low, high = recent.rfind("„"), recent.rfind("“")
    closed_at = max(recent.rfind("”"), recent.rfind('"'))
    if high > low > closed_at and recent.find("“", low) == high:
        return False
    return max(low, high) > closed_at


def _closes_quotation_in_sentence(quote: DoubtfulQuote) -> bool:
    """Models often close „ or “ with a straight quote, and a comma may come after it."""
    if quote.in_pair or quote.mark != '"' or not is_in_curly_quotation(quote.string):
        return False
    has_bare_keys = RepairKind.BARE_KEY in quote.string.draft.repairs.tallies
    if has_bare_keys and lookahead.key_follows(quote.ahead):
        return False
    return lookahead.sentence_goes_on(quote.ahead, quote.in_object)


def _starts_doubled_list(quote: DoubtfulQuote) -> bool:
    """An array has no key to show that its quotes are doubled, so all its items must show it."""
    tree = quote.string.tree
    is_first = quote.before == "" and tree.version == tree.depth + 1
    if not (is_first and quote.mark == '"' and _REST_OF_DOUBLED_LIST.match(quote.ahead)):
        return False
    return not any(frame.is_object for frame in tree.frames())


def _valid_json_follows(quote: DoubtfulQuote) -> bool:
    """The legal move has tested this already, unless a curly quotation was open."""
    closer = quote.string.tree.top.closer
    goes_on = lookahead.json_goes_on(quote.ahead, 0, closer, quote.in_object, True)
    return goes_on == lookahead.YES and not quote.in_pair


def _repairable_json_follows(quote: DoubtfulQuote) -> bool:
    if quote.in_pair or quote.follows("=([{"):
        return False
    if quote.before == " " and not quote.in_object and lookahead.value_follows(quote.ahead):
        return False  # ["Set it to " 5 " units"] is more likely one item than three
    return lookahead.repairable_json_goes_on(quote.ahead, quote.in_object)


def _starts_next_entry(quote: DoubtfulQuote) -> bool:
    return quote.follows(STRUCTURE) and has_overrun(quote.string, quote.offset, quote.ahead)


def _is_inside_word(quote: DoubtfulQuote) -> bool:
    """An apostrophe as in it's or the '90s, or the mark of a Hebrew abbreviation."""
    if quote.mark in _APOSTROPHES and quote.before.isalnum() and quote.after.isalnum():
        return True
    if quote.mark in _APOSTROPHES and quote.before == " " and _ELISION.match(quote.ahead):
        return True
    return "א" <= quote.before <= "ת" and "א" <= quote.after <= "ת"


def _ends_string_with_unpaired_quote(quote: DoubtfulQuote) -> bool:
    """The structure plainly goes on, so the one quote that is still open has no partner."""
    string = quote.string
    if string.open_pairs != 1 or string.may_hold_key:
        return False
    if not lookahead.value_plainly_ends(quote.ahead, quote.in_object):
        return False
    start = string.last_pair_start
    lead_in = string.value[max(start - LOOKAHEAD, 0) : max(start - 1, 0)]
    if string.open_brackets(quote.offset) != 0 or has_structure(lead_in):
        return False  # the string holds code, or it has run over the next member
    if lead_in.rstrip()[-1:] in (",", "，", "}", "]") or _may_part_items(quote, lead_in[-1:]):
        return False  # the open quote may begin the next item
    quoted = string.value[start : start + LOOKAHEAD]
    leaves_parentheses = ")" in quoted.partition("(")[0]
    return leaves_parentheses or not _WHOLE_QUOTATION.fullmatch(quoted)


def _may_part_items(quote: DoubtfulQuote, neighbour: str) -> bool:
    """In `["red" green", "blue"]`, a quote with no partner may be all that is left of `", "`."""
    return not quote.in_object and quote.mark == '"' and neighbour in (" ", ",")


def _may_end_item(quote: DoubtfulQuote) -> bool:
    """In `['a 'b', 'c' d']` the inner marks may be apostrophes, and the items two."""
    if not quote.in_pair or quote.in_object or quote.mark not in _APOSTROPHES:
        return False
    if not quote.ahead.startswith((f",{quote.mark}", f", {quote.mark}")):
        return False
    if quote.string.open_brackets(quote.offset) > 0:
        return False
    start = quote.string.last_pair_start
    return quote.string.value[max(start - 2, 0) : start - 1] != "("


def _starts_nested_quotation(quote: DoubtfulQuote) -> bool:
    return quote.in_pair and quote.follows(" ([{") and quote.after.isalnum()


def _has_open_partner(quote: DoubtfulQuote) -> bool:
    return quote.in_pair


def _is_inch_mark(quote: DoubtfulQuote) -> bool:
    return quote.before.isdigit()


def _is_between_spaces(quote: DoubtfulQuote) -> bool:
    return quote.before.isspace() and quote.after.isspace()


def _is_mentioned(quote: DoubtfulQuote) -> bool:
    """The text is about the mark itself, as in (") or `"`, or it was escaped twice."""
    if quote.after == quote.mark or quote.ahead[:2] in (")" + quote.mark, "]" + quote.mark):
        return False  # it opens a quotation, as in f(")")
    if quote.before == "\\":
        return not (quote.after.isalnum() or quote.after.isspace())
    return quote.before + quote.after in ("()", "[]", "``", "''")


def _starts_empty_pair(quote: DoubtfulQuote) -> bool:
    return quote.after == quote.mark and not (quote.before.isalnum() or quote.ahead[1:2].isalnum())


def _follows_opening_mark(quote: DoubtfulQuote) -> bool:
    return quote.before == "" or quote.before.isspace() or quote.follows("([{=:,（：，、")


def _starts_quotation(quote: DoubtfulQuote) -> bool:
    before, after = quote.before, quote.after
    if after.isalnum() or quote.mark in "“‘" or (quote.follows(">/-+`*") and not after.isspace()):
        return True
    # Chinese and Japanese put no space before a quotation.
    return before == after == quote.mark or not (before.isascii() or after.isascii())


def _is_apostrophe(quote: DoubtfulQuote) -> bool:
    return quote.mark in _APOSTROPHES


def _is_in_curly_quotation(quote: DoubtfulQuote) -> bool:
    return quote.mark == '"' and is_in_curly_quotation(quote.string)


def _precedes_closing_quote(quote: DoubtfulQuote) -> bool:
    """The next quote plainly ends the string, so this one has no partner."""
    match = _UP_TO_NEXT_QUOTE.match(quote.ahead) if quote.mark == '"' else None
    if _may_part_items(quote, quote.after):
        return False
    if match is None or quote.string.may_hold_key or has_structure(match.group()):
        return False
    return lookahead.value_plainly_ends(quote.ahead[match.end() :], quote.in_object)


QUOTE_RULES: Final[list[tuple[Callable[[DoubtfulQuote], bool], int]]] = [
    (_closes_quotation_in_sentence, STANDS_ALONE),
    (_valid_json_follows, ENDS_STRING),
    (_starts_doubled_list, IS_DOUBLED),
    (_repairable_json_follows, ENDS_STRING),
    (_starts_next_entry, OPENS_NEXT_STRING),
    (_is_inside_word, STANDS_ALONE),
    (_ends_string_with_unpaired_quote, ENDS_STRING),
    (_may_end_item, IS_AMBIGUOUS),
    (_starts_nested_quotation, OPENS_PAIR),
    (_has_open_partner, CLOSES_PAIR),
    (_is_inch_mark, STANDS_ALONE),
    (_is_between_spaces, STANDS_ALONE),
    (_is_mentioned, STANDS_ALONE),
    (_follows_opening_mark, OPENS_PAIR),
    (_is_in_curly_quotation, STANDS_ALONE),
    (_starts_empty_pair, OPENS_PAIR),
    (_starts_quotation, OPENS_PAIR),
    (_is_apostrophe, STANDS_ALONE),
    (_precedes_closing_quote, STANDS_ALONE),
]


def read_other_kind(string: StringReader, text: str, i: i64) -> i64:
    """Another kind of quote is content, but for the `"` that ends `'text", "key":`."""
    cursor = string.cursor
    if ord(text[i]) == QUOTE and string.tree.top.is_object and string.value:
        if cursor.lacks(text, i, 2):
            return string.wait_at_quote(i)
        if text[i + 1 : i + 2] == ",":
            if cursor.lacks(text, i):
                return string.wait_at_quote(i)
            is_first = string.value.rfind('"') < 0
            if is_first and lookahead.quoted_key_follows(text[i + 1 : i + LOOKAHEAD]):
                string.draft.note(RepairKind.MISSING_QUOTE, cursor.base + i)
                return string.end(i, 1)
    return string.keep(text, i)


def has_overrun(string: StringReader, offset: i64, ahead: str) -> bool:
    """Whether the quote at `offset` opens the next key or item, so the string ended before it."""
    recent = string.cursor.transcript.between(max(string.start, offset - LOOKAHEAD), offset)
    content = recent.rstrip(STRUCTURE)
    gap = recent[len(content) :]
    has_comma = "," in gap or "，" in gap
    if quote_opens_key(ahead):
        is_separated = has_comma or "\n" in gap
    elif string.tree.top.is_object:
        is_separated = False
    else:
        is_before_item = string.inner_quotes == 0 and quote_opens_item(ahead)
        is_separated = has_comma and (
            is_before_item or "\n" in gap or _ends_in_stray_quote(content)
        )
    return is_separated and string.open_brackets(offset) <= 0


def end_before_overrun(string: StringReader, i: i64) -> i64:
    """Cut the string back to its content. The quote at `i` is left for the next token."""
    raw = string.source(i)
    length = _content_length(raw)
    string.overrun = raw[length:]
    if _has_other_end(string, raw[:length]):
        string.draft.fail(string.cursor.base + i, "a string's quotes do not pair up")
        return i
    if _ends_in_stray_quote(raw[:length]):
        length -= 1
    surplus = len(raw) - length
    string.draft.note(RepairKind.MISSING_QUOTE, string.start + length)
    string.correct(string.value[: len(string.value) - surplus])
    string.end(i - surplus, 0)
    return i


def _has_other_end(string: StringReader, content: str) -> bool:
    """Whether the string may as well have ended before the end of `content`."""
    if string.escaped_quotes % 2 == 1 and content.endswith("\\" + chr(string.quote)):
        return True  # its closing quote may be there, with a stray backslash
    # Text of several lines often quotes something. On one line, such a quote may be the end.
    has_only_quotations = "\n" in content and string.open_pairs == 0 and not string.may_hold_key
    if string.inner_quotes > 0 and not (has_only_quotations and string.inner_quotes % 2 == 0):
        return True
    if _closes_outer_bracket(content):
        return True
    if not string.tree.top.is_object:
        return _ITEM_SEPARATOR.search(content) is not None
    # Where the next key is indented, a line that starts at the margin is text.
    is_indented = "\n" in string.overrun and not string.overrun.endswith("\n")
    lines = _LINE_OF_STRUCTURE.finditer(content)
    return any(not (is_indented and _LINE_AT_MARGIN.search(line.group())) for line in lines)


def has_structure(text: str) -> bool:
    """Whether `text` looks like the end of a container or the start of a member."""
    return _closes_outer_bracket(text) or _NEXT_MEMBER.search(text) is not None


def bracket_balance(text: str) -> i64:
    """How many more brackets `text` opens than it closes. That of `[0, 1)` does not count."""
    text = _HALF_OPEN_INTERVAL.sub("", text)
    return text.count("{") + text.count("[") - text.count("}") - text.count("]")


def _content_length(raw: str) -> i64:
    """How much of a string that was never closed is content, and not the structure after it."""
    length = len(raw.rstrip(STRUCTURE))
    unclosed = bracket_balance(raw[:length])
    for i in range(length, len(raw)):
        if raw[i] in ",，\n":
            break
        if raw[i] in "[{":
            unclosed += 1
        elif raw[i] in "]}" and unclosed > 0:
            unclosed -= 1
            length = i + 1
    return length


def _closes_outer_bracket(content: str) -> bool:
    depth = 0
    for character in _HALF_OPEN_INTERVAL.sub("", content):
        depth += (character in "[{") - (character in "]}")
        if depth < 0:
            return True
    return False


def _ends_in_stray_quote(content: str) -> bool:
    """Whether the last character is a quote of the wrong kind that was meant to end the string."""
    if not content or content[-1] not in STRAY_QUOTES or content[-2:-1] == "\\":
        return False
    return not _OPENED_BY[content[-1]].search(content)
