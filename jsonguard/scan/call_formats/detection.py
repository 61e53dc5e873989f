"""Finds a call that no format could read, so that its reply does not pass for a finished one.

A call in inline code, in a JSON string, or in a fence that the reply goes on to explain is only
quoted. This module takes those out, and `mentions.py` looks at each tool's name in what is left.
"""

import re

from ...options.config import Config
from ..segments import CALL, DATA, FENCED, REASONING, VALUE, Segment
from .call_row import CallStartMatch
from .formats import CLOSER, FENCE_START, FORMATS, OPENER, Envelope, StartsAt, holds_call_markup
from .mentions import STRING, calls_a_tool, may_name_a_tool

_FENCE_HEAD = 200  # a program may call a function of a tool's name further down

_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})(?!`)((?:(?!\1|\n\r?\n)[\s\S])++)\1")
_STRING = re.compile(STRING)
_WORD = re.compile(r"[\w.:-]+")
_SAYS_NOTHING = re.compile(r"\s*+(?:<[^<>]++>\s*+)?")
# With a space before it, a sentence is speaking of the tag.
_STRAY_TAG = re.compile(rf"(?<! ){CLOSER}|(?m:^){OPENER}(?! [a-z])")


def find_unread_call(text: str, segments: list[Segment], config: Config) -> str:
    """Why the text seems to hold a call outside those that were read, or "" if it does not."""
    if not (may_name_a_tool(text, config) or holds_call_markup(text)):
        return ""
    said = (one for one in segments if not _SAYS_NOTHING.fullmatch(text, one.start, one.end))
    last = max((one.end for one in said), default=0)
    words = "".join(
        _without_quoted_text(text[one.start : one.end], one, last, config) for one in segments
    )
    words = _INLINE_CODE.sub(_without_code, words.strip())
    if calls_a_tool(words, config):
        return "it is in no known format, or has no markup and is not the whole reply"
    return "its markup holds no call that can be read" if _STRAY_TAG.search(words) else ""


def _without_quoted_text(piece: str, segment: Segment, last: int, config: Config) -> str:
    """What is left of a segment once all that it only quotes is taken out."""
    kind = segment.kind
    if kind == CALL:
        return "\n.\n"  # so that a label before it, such as `Tool: search`, does not end the reply
    if kind == REASONING:
        return "\n"
    if kind == DATA or kind == VALUE:
        if config.schema is not None and not _is_bare_call(piece, config):
            return "{}" if piece.startswith("{") else "[]"  # an answer may well name a tool
        return _STRING.sub(lambda one: one[0] if _WORD.fullmatch(one[0][1:-1]) else '""', piece)
    if kind != FENCED:
        return piece
    fence = FENCE_START.match(piece, 0)
    content = piece[fence.end() :] if fence else piece
    if fence and content.startswith("{") and fence["label"] in (config.tools or ()):
        content = f"{fence['label']} {content}"
    if segment.end == last and holds_call_markup(content):
        return f"\n{content}"
    if _is_bare_call(content, config) or (segment.end == last and config.schema is None):
        return f"\n{content[:_FENCE_HEAD]}\n"
    return "\n"


def _is_bare_call(piece: str, config: Config) -> bool:
    """Whether the text starts as a call in JSON that would have been read as the whole reply."""
    for one in FORMATS:
        if one.place is StartsAt.REPLY and isinstance(one.body, Envelope):
            match = one.start.match(piece, 0)
            if match is not None and CallStartMatch(one, match).is_believed(config):
                return True
    return False


def _without_code(code: re.Match[str]) -> str:
    """Inline code is kept if it is only a name, or if it is the whole reply."""
    is_whole = code.start() == 0 and code.end() == len(code.string)
    return code[2] if is_whole or _WORD.fullmatch(code[2]) else "code"
