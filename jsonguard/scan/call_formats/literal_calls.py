"""Calls whose arguments are literals, as in Python or for Gemma. Nothing is ever evaluated."""

import json
from dataclasses import dataclass

from .formats import Literals
from .json_calls import read_json_value
from .marker import Marker
from .source import Reading, Source, UnreadableError
from .strings import python_escape_as_json, read_string

JSON_WORDS = {"True": "true", "False": "false", "None": "null"}

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NOT_A_LITERAL = "an argument is not a plain literal"

_BEFORE_OBJECT = Marker(r"\s*+(?=\{)")
_PUNCTUATION = Marker(r"\s*+(?P<comma>,)?\s*+(?P<closer>[)\]}])?")
_CLOSE_PAREN = Marker(r"\s*+\)")
_BARE_KEY = Marker(r"(?P<key>[\w$@.-][\w$@. -]*?)\s*+[=:]")
_COLON = Marker(r"\s*+:")
_OPENER = Marker(r"\s*+(?P<bracket>[(\[{])")
_SCALAR = Marker(
    r"\s*+(?P<scalar>[Tt]rue|[Ff]alse|None|null"
    r"|[-+]?(?:[0-9][0-9_]*+\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?=\s*+[,)\]}])"
)


@dataclass
class _Container:
    closer: str
    is_object: bool
    size: int = 0


def read_literals(source: Source, name: str, style: Literals, bracket: str) -> Reading[None]:
    """Read from after the call's opening bracket to past its closing one."""
    if bracket == "(" and not style.has_bare_keys and (yield from source.take(_BEFORE_OBJECT)):
        yield from read_json_value(source, name)
        yield from source.expect(_CLOSE_PAREN, "an argument has no name")
        return
    source.write("{")
    stack = [_Container(_CLOSERS[bracket], True)]
    while stack:
        top = stack[-1]
        comma, closer = (yield from source.expect(_PUNCTUATION, _NOT_A_LITERAL)).groups()
        if closer:
            is_grouping = closer == ")" and not top.is_object and top.size == 1 and not comma
            if closer != top.closer or is_grouping:
                raise UnreadableError(_NOT_A_LITERAL)
            source.write("}" if stack.pop().is_object else "]")
            continue
        if bool(comma) != (top.size > 0):
            raise UnreadableError(_NOT_A_LITERAL)
        if comma:
            source.write(", ")
        top.size += 1
        if top.is_object:
            yield from _read_key(source, style, is_argument=len(stack) == 1)
        if opener := (yield from source.take(_OPENER)):
            stack.append(_Container(_CLOSERS[opener["bracket"]], opener["bracket"] == "{"))
            source.write("{" if stack[-1].is_object else "[")
        elif not (yield from _read_string(source, style)):
            scalar = (yield from source.expect(_SCALAR, _NOT_A_LITERAL))["scalar"]
            source.write(JSON_WORDS.get(scalar, scalar))


def _read_key(source: Source, style: Literals, is_argument: bool) -> Reading[None]:
    complaint = "an argument has no name" if is_argument else _NOT_A_LITERAL
    if (is_argument or style.has_bare_keys) and (bare := (yield from source.take(_BARE_KEY))):
        source.write(json.dumps(bare["key"], ensure_ascii=False))
    elif (yield from _read_string(source, style)):
        yield from source.expect(_COLON, complaint)
    else:
        raise UnreadableError(complaint)
    source.write(": ")


def _read_string(source: Source, style: Literals) -> Reading[bool]:
    """Read a string if one starts here."""
    start = yield from source.take(style.string_start)
    if start is None:
        return False

    def write_escape(escape: str) -> None:
        if start["prefix"] in ("r", "R"):
            source.write_content(escape)
        else:
            source.write(python_escape_as_json(escape))

    quote = start["quote"]
    source.write('"')
    # A special token cannot occur in content, so a string between two of them escapes nothing.
    on_escape = None if quote.startswith("<") else write_escape
    yield from read_string(source, quote, source.write_content, on_escape)
    source.write('"')
    return True
