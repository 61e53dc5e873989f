"""Calls whose arguments are literals, as in Python or for Gemma. Nothing is ever evaluated."""

import codecs
import json
import re
from dataclasses import dataclass

from ...grammar.repairs import RepairKind
from ..segments import NOT_JSON
from .formats import GEMMA_QUOTE, Literals
from .marker import Marker
from .source import CallText, Steps, UnreadableError

JSON_WORDS = {"True": "true", "False": "false", "None": "null"}

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NOT_A_LITERAL = "an argument is not a plain literal"

_OPEN_BRACE = Marker(r"\s*+\{")
_PUNCTUATION = Marker(r"\s*+(?P<comma>,)?\s*+(?P<closer>[)\]}])?")
_CLOSE_PAREN = Marker(r"\s*+\)")
_BARE_KEY = Marker(r"(?P<key>[\w$@.-][\w$@. -]*?)\s*+[=:]")
_COLON = Marker(r"\s*+:")
_OPENER = Marker(r"\s*+(?P<bracket>[(\[{])")
_SCALAR = Marker(
    r"\s*+(?P<scalar>[Tt]rue|[Ff]alse|None|null"
    r"|[-+]?(?:[0-9][0-9_]*+\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?=\s*+[,)\]}])"
)

# Gemma quotes a string with a special token.
_TAG_START = re.compile("<")
_TOKEN_QUOTE = Marker(GEMMA_QUOTE)
_AFTER_STRING = Marker(r"\s*+(?:[,:)\]}]|(?P<key>\w++):)")
_UNOPENED_STRING = Marker(rf"(?P<content>[^<{{}}\[\]:\"]++)(?:{GEMMA_QUOTE})(?=\s*+[,)\]}}])")


@dataclass
class _OpenBracket:
    closer: str
    is_object: bool
    size: int = 0


def read_literals(source: CallText, style: Literals, bracket: str) -> Steps[None]:
    """Read from after the call's opening bracket to past its closing one."""
    if bracket == "(" and not style.has_bare_keys and (yield from source.take(_OPEN_BRACE)):
        if not (yield from source.pass_arguments("{")).is_closed():
            raise UnreadableError(NOT_JSON)
        yield from source.expect(_CLOSE_PAREN, "an argument has no name")
        return
    source.write("{")
    stack = [_OpenBracket(_CLOSERS[bracket], True)]
    while stack:
        top = stack[-1]
        comma, closer = (yield from source.expect(_PUNCTUATION, _NOT_A_LITERAL)).groups()
        if closer:
            is_grouping = closer == ")" and not top.is_object and top.size == 1 and not comma
            if closer != top.closer or is_grouping:
                raise UnreadableError(_NOT_A_LITERAL)
            source.write("}" if stack.pop().is_object else "]")
            continue
        if top.size > 0 and not comma and len(stack) == 1 and (yield from _is_parameter(source)):
            source.write(" ")  # the grammar supplies the comma, and records that it did
        elif bool(comma) != (top.size > 0):
            raise UnreadableError(_NOT_A_LITERAL)
        elif comma:
            source.write(", ")
        top.size += 1
        if top.is_object:
            yield from _read_key(source, style, is_argument=len(stack) == 1)
        if opener := (yield from source.take(_OPENER)):
            stack.append(_OpenBracket(_CLOSERS[opener["bracket"]], opener["bracket"] == "{"))
            source.write("{" if stack[-1].is_object else "[")
        elif not (yield from _read_string(source, style)):
            yield from _read_unquoted(source)


def _is_parameter(source: CallText) -> Steps[bool]:
    key = yield from source.peek(_BARE_KEY)
    return key is not None and source.declares(key["key"])


def _read_key(source: CallText, style: Literals, is_argument: bool) -> Steps[None]:
    complaint = "an argument has no name" if is_argument else _NOT_A_LITERAL
    if (is_argument or style.has_bare_keys) and (bare := (yield from source.take(_BARE_KEY))):
        source.write(json.dumps(bare["key"], ensure_ascii=False))
    elif (yield from _read_string(source, style)):
        yield from source.expect(_COLON, complaint)
    else:
        raise UnreadableError(complaint)
    source.write(": ")


def _read_unquoted(source: CallText) -> Steps[None]:
    if scalar := (yield from source.take(_SCALAR)):
        source.write(JSON_WORDS.get(scalar["scalar"], scalar["scalar"]))
        return
    string = yield from source.expect(_UNOPENED_STRING, _NOT_A_LITERAL)
    source.guess(RepairKind.MISSING_QUOTE)
    source.write('"')
    source.write_content(string["content"].lstrip())
    source.write('"')


def _read_string(source: CallText, style: Literals) -> Steps[bool]:
    """Read a string if one starts here."""
    start = yield from source.take(style.string_start)
    if start is None:
        return False

    def write_escape(escape: str) -> None:
        if start["prefix"] in ("r", "R"):
            source.write_content(escape)
        else:
            source.write(_python_escape_as_json(escape))

    source.write('"')
    if start["quote"].startswith("<"):
        yield from _read_to_token_quote(source)
    else:
        yield from source.pass_string(start["quote"], source.write_content, write_escape)
    source.write('"')
    return True


def _read_to_token_quote(source: CallText) -> Steps[None]:
    """Nothing is escaped here. Tokens that cannot end the string are a pair of quotes within it."""
    is_in_pair = False
    while (yield from source.pass_to(_TOKEN_QUOTE, _TAG_START, source.write_content)):
        yield from source.take(_TOKEN_QUOTE)
        if not is_in_pair and ((yield from source.peek(_AFTER_STRING)) or source.has_run_out()):
            return
        is_in_pair = not is_in_pair
        source.guess(RepairKind.INNER_QUOTE)
        source.write_content('"')
    raise UnreadableError("a string is not closed")


def _python_escape_as_json(escape: str) -> str:
    """An escape in a Python string, as it is written in a JSON one."""
    if escape[1] == "u" or (len(escape) == 2 and escape[1].isalpha()):
        # JSON shares most of these. The grammar's rules tell `\n` from a path or from `\nabla`.
        return escape
    meaning = escape
    if escape[1] in "\\'\"\nxUN0123":
        try:
            meaning = codecs.decode(escape.encode(), "unicode_escape")
        except UnicodeError:
            return escape
    return json.dumps(meaning, ensure_ascii=False)[1:-1]
