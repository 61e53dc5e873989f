"""Questions about the calls in a finished text, for callers who did not ask to have them read."""

import re
from bisect import bisect_left

from ...config import Config
from ...providers.deltas import UNKNOWN_END, End
from .formats import FORMATS, Envelope, holds_call_markup
from .marker import WINDOW
from .pieces import WORDS, Kind
from .reader import MessageReader

_ENVELOPES = frozenset(one.name for one in FORMATS if isinstance(one.body, Envelope))
_CALL_BRACKET = re.compile(r"\((?<=\w\()")
_KEYWORD_CALL = re.compile(r"\((?<=\w\()\s*+\w++\s*+=(?!=)")
# Strings are passed over, and a call that is never closed ends with its paragraph.
_TOKEN = re.compile(
    r"\"(?:[^\"\\]|\\.)*+\"?|(?<!\w)'(?:[^'\\]|\\.)*+'?|[()]|(?P<end>\n\n|```)", re.DOTALL
)


def holds_call(text: str, end: End, config: Config) -> bool:
    """Whether `text_calls` would find a call here, be it whole, cut or unreadable."""
    reader = MessageReader(config)
    is_found = False
    for piece in reader.feed(text) + reader.finish(end):
        if piece.kind not in WORDS:
            is_found = piece.kind is not Kind.RESTART
    return is_found


def is_inside_call(text: str, offsets: list[int], config: Config) -> bool:
    """Whether one of these offsets, which ascend, lies in a call's name or arguments.

    An envelope does not count: it is one JSON value, so the answer is all of it or none.
    """
    lead = text[: offsets[-1] + 1]
    spans = _keyword_calls(lead) if "(" in lead else []
    is_list_of_calls = "[" in lead and _CALL_BRACKET.search(text, 0, len(lead) + WINDOW)
    if is_list_of_calls or holds_call_markup(lead) or "<|" in lead or "```tool" in lead:
        spans += _calls(text[: len(lead) + WINDOW], config)
    return any(bisect_left(offsets, start) < bisect_left(offsets, end) for start, end in spans)


def _calls(text: str, config: Config) -> list[tuple[int, int]]:
    reader = MessageReader(config)
    spans, start = [], None
    for kind, content, offset in reader.feed(text) + reader.finish(UNKNOWN_END):
        if kind is Kind.CALL_START and content not in _ENVELOPES:
            start = offset
        elif start is not None and kind in (Kind.CALL_END, Kind.FAULT):
            spans.append((start, offset))
            start = None
    return spans


def _keyword_calls(text: str) -> list[tuple[int, int]]:
    """The brackets of each `name(key=...)`. With no tools to go by, any name may be a tool's."""
    spans, end = [], 0
    while call := _KEYWORD_CALL.search(text, end):
        depth, end = 1, len(text)
        for token in _TOKEN.finditer(text, call.end()):
            depth += (token[0] == "(") - (token[0] == ")")
            if depth == 0 or token["end"]:
                end = token.end()
                break
        spans.append((call.start(), end))
    return spans
