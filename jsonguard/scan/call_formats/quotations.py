"""The parts of a reply in which markup is only quoted: inline code, fences and JSON values."""

import re
from functools import lru_cache

from .marker import Marker
from .source import Reading, Sink, Source

FENCE = Marker(r"(?P<ticks>```++|~~~++) ?(?P<label>[\w+#.-]*+)\s*+")
# One backtick before a space is a stray one.
CODE_SPAN = Marker(r"(?P<ticks>``|`)(?=(?P<next>\S))|(?P<spaced>``)(?= )")
JSON_START = Marker(r"\{\s*+(?:[\"'}]|\w++\s*+:)|\[\s*+[\[{\"]")
LEADING_JSON_START = Marker(rf"{JSON_START.pattern}|\[\s*+[-\d\]'tfn]")

# These three match the end of the prose before a call.
LEAD_CHARS = 120
OPEN_QUOTATION = re.compile(r"(?:\s[\"“]|(?:\A|\n)> *)\Z")
INTRODUCES_EXAMPLE = re.compile(
    r"(?i)\b(?:example|e\.g\.|for instance|looks? like|would (?:be|write|send))(?!\w)"
    r"[^.!?\n]*+\s*+(?:```\w*+\s*+)?\Z"
)
STRIPPED_HARMONY = re.compile(r"to=functions\.[\w.-]++ ?\w*+\Z")

_FENCE_CHARACTER = re.compile("[`~]")
_SPAN_STOP = re.compile("[`\n]")


def pass_fenced(source: Source, ticks: str, sink: Sink) -> Reading[bool]:
    """Hand on the rest of a fenced block, and return whether it was closed."""
    end = yield from source.pass_to(_fence_end(ticks), _FENCE_CHARACTER, sink)
    sink(source.advance(len(end or "")))
    return end is not None


def pass_code_span(source: Source, start: re.Match[str], sink: Sink) -> Reading[bool]:
    """Hand on inline code, and return whether it was closed.

    It ends with its line, so that a stray backtick hides little, unless it opens with markup.
    """
    ticks = start["ticks"] or start["spaced"]
    sink(source.advance(len(ticks)))
    is_markup = start["next"] in ("<", "[", "{")
    end = yield from source.pass_to(_span_end(ticks, is_markup), _SPAN_STOP, sink)
    if end == ticks:
        sink(source.advance(len(ticks)))
    return end == ticks


@lru_cache(maxsize=16)
def _fence_end(ticks: str) -> Marker:
    return Marker(rf"{ticks}++(?=[^\w\"']|\Z)")


@lru_cache
def _span_end(ticks: str, spans_lines: bool) -> Marker:
    return Marker(rf"{ticks}|\n\r?\n" if spans_lines else rf"{ticks}|\n")
