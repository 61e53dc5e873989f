"""Quoted strings, whose content is handed on as it arrives."""

import codecs
import json
import re
from functools import cache

from .marker import Marker
from .source import Reading, Sink, Source, UnreadableError

_HEX = "[0-9a-fA-F]"
_ESCAPE = Marker(
    rf"\\(?:u[dD][89abAB]{_HEX * 2}\\u{_HEX * 4}|u{_HEX * 4}|x{_HEX * 2}|U{_HEX * 8}"
    r"|N\{[\w -]++\}|[0-3][0-7]{0,2}|(?s:.))"
)


def read_string(source: Source, quote: str, on_text: Sink, on_escape: Sink | None) -> Reading[None]:
    """Read past the closing quote. Without `on_escape`, a backslash is an ordinary character."""
    closing, stops = _closing(quote, on_escape is not None)
    while stop := (yield from source.pass_until(stops, on_text)):
        if on_escape is not None and stop == "\\":
            on_escape((yield from source.expect(_ESCAPE, "an escape is not finished"))[0])
        elif (yield from source.take(closing)):
            return
        elif source.has_run_out():
            break
        else:
            on_text(source.advance(1))
    raise UnreadableError("a string is not closed")


def decode_json_escape(escape: str) -> str:
    """The character that an escape stands for in JSON, or the escape itself if it is not one."""
    try:
        return str(json.loads(f'"{escape}"'))
    except ValueError:
        return escape


def python_escape_as_json(escape: str) -> str:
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


@cache
def _closing(quote: str, has_escapes: bool) -> tuple[Marker, re.Pattern[str]]:
    stops = quote[0] + ("\\" if has_escapes else "")
    return Marker(re.escape(quote)), re.compile(f"[{re.escape(stops)}]")
