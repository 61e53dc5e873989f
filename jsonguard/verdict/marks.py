"""The places where a text says "this is my answer": closed answer tags, and boxes.

A code fence is not one of them, since models put drafts and examples in fences too.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ..grammar.patterns import LazyPattern
from ..scan.candidates import Candidate, Scan

_ANSWER = (
    r"(?:(?:final|json)[ _-]?)?"
    r"(?:answer|antwort|respuesta|resposta|risposta|r[ée]ponse|ответ|答案|回答)|final"
)
# These also name the working, or the output of a tool, so they count only at the end of the text.
_LAST_WORD = r"(?:final[ _-]?)?(?:output|result|response|solution)"
_MARKUP = LazyPattern(
    rf"(?P<tag><(?P<closes>/)?(?:(?P<name>{_ANSWER})|(?P<weak_name>{_LAST_WORD}))\s?>)"
    r"|(?P<token>\[/?ANSWER\]|<\|(?:begin|end)_of_(?:solution|box)\|>)"
    r"|(?P<box>\\boxed\s*+\{)",
    re.IGNORECASE,
)
_BRACE = LazyPattern(r'"(?:[^"\\\n]|\\.)*+"|\\.|[{}]')
_ONLY_END_TOKENS = LazyPattern(r"(?:\s++|</s>|<[|｜][^\s<>]*+>)*+\Z")
_NEARBY_CHARS = 200


class Mark(NamedTuple):
    """The span of what is inside one pair of tags, or one box."""

    start: int
    end: int
    is_box: bool = False
    is_answer_tag: bool = False  # it names the answer, and could name nothing else


def find_marks(scan: Scan) -> list[Mark]:
    """The marks outside values and reasoning, in order. Of nested marks, only the innermost."""
    text = scan.text
    # A search for one character is much faster than a search for several.
    has_end_tag = "/" in text and ("</" in text or "[/" in text)
    if not (
        has_end_tag or ("\\" in text and "boxed" in text) or ("|" in text and "<|end_of" in text)
    ):
        return []
    marks: list[Mark] = []
    opened: dict[str, int] = {}  # where the content of each kind of tag begins
    for match in _markup_in_prose(scan):
        if marks and match.start() < marks[-1].end:
            continue
        if match["box"]:
            end = _end_of_box(text, match.end())
            if end is None:
                break  # no later box can be searched for without reading the text again
            marks.append(Mark(match.end(), end, is_box=True))
            continue
        name, closes = _name_of(match)
        if not closes:
            opened[name] = match.end()
        elif (start := opened.pop(name, None)) is not None:
            holds_a_mark = marks and marks[-1].end > start
            is_in_place = not match["weak_name"] or _ONLY_END_TOKENS.match(text, match.end())
            if is_in_place and not holds_a_mark:
                marks.append(Mark(start, match.start(), is_answer_tag=not match["weak_name"]))
    return marks


def _name_of(match: re.Match[str]) -> tuple[str, bool]:
    """What pairs this tag with another, and whether it is the closing one."""
    if match["tag"]:
        return (match["name"] or match["weak_name"]).lower(), bool(match["closes"])
    token = match["token"].lower()
    return token.rpartition("_")[2].lstrip("[/"), token.startswith(("[/", "<|end"))


def _markup_in_prose(scan: Scan) -> Iterator[re.Match[str]]:
    text = scan.text
    values = [(one.start, len(text) if one.is_cut() else one.end) for one in scan.candidates]
    spans = sorted([*values, *(scan.reasoning or ())])
    starts = [start for start, _ in spans]
    broken_at = min((one.end for one in scan.candidates if _is_broken(one)), default=len(text))
    for match in _MARKUP.finditer(text):
        offset = match.start()
        index = bisect_right(starts, offset)
        if index > 0 and offset < spans[index - 1][1]:
            continue
        is_opener = match["box"] or not _name_of(match)[1]
        if not (is_opener and _is_quoted(text, offset, offset > broken_at)):
            yield match


def _is_broken(candidate: Candidate) -> bool:
    return candidate.fault is not None and candidate.has_quotes


def _is_quoted(text: str, offset: int, follows_broken_json: bool) -> bool:
    """Whether the markup stands in a string or in inline code, where it is only spoken of."""
    line = text[max(0, offset - _NEARBY_CHARS) : offset].rpartition("\n")[2]
    if follows_broken_json and '"' in line:
        return True  # its quotes may not pair up, so counting them proves nothing
    if line.endswith("`") and line[:-1].rstrip(" *")[-1:] in ("", ":"):
        return False  # inline code that stands apart is given, and not spoken of
    return line.count('"') % 2 == 1 or line.replace("```", "").count("`") % 2 == 1


def _end_of_box(text: str, start: int) -> int | None:
    depth = 1
    for match in _BRACE.finditer(text, start):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.start()
    return None
