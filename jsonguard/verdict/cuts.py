"""Whether a closed value can be the answer when the turn was cut before the model had finished.

A closed value proves only that the model wrote it, not that it was the last word: it may be a
draft, an example, or the first of several. The text around it is the only evidence.
"""

import re
from enum import Enum
from typing import Final

from ..scan import markers
from ..scan.candidates import Candidate, Scan

_FENCE: Final = r"(?:`{3,}+|~{3,}+)"
_FENCES: Final = re.compile(_FENCE)
# The cut may fall inside the closing fence or a special token, so their starts count too.
_ONLY_WRAPPERS: Final = re.compile(
    rf"(?:[\s\]}}`~]++|{markers.SPECIAL_TOKEN.pattern})*+(?:<[|｜][^\s<>]*+)?"
)
_LINE_ENDS: Final = re.compile(
    rf"(?:[ \t\]}}]++|{markers.SPECIAL_TOKEN.pattern})*+(?:[\r\n]|{_FENCE}|\Z)"
)
_COMMA: Final = re.compile(r"[\s\]}]*+[,，]")
_LIST_GOES_ON: Final = re.compile(rf"\s*+(?:[,，]\s*+(?:\Z|{_FENCE})|[,，]?\s*+(?:\.\.\.|…))")
_FENCE_BEGINS: Final = re.compile(r"(?:\A|\n)[ \t]*+``?\Z")
_TAG_BEGINS: Final = re.compile(r"</?\w{0,16}\Z")


class Place(Enum):
    ALONE = "alone"  # nothing but wrappers is around it, so the cut took nothing from the answer
    APART = "apart"  # in its own fence or on its own lines, with prose around it
    IN_A_LINE = "in a line"


def place_of(candidate: Candidate, text: str) -> Place:
    placement = candidate.placement
    if placement.opens_text and _ONLY_WRAPPERS.fullmatch(text, candidate.end):
        return Place.ALONE
    has_own_lines = placement.starts_line and _LINE_ENDS.match(text, candidate.end) is not None
    return (
        Place.APART if placement.fenced or placement.in_code or has_own_lines else Place.IN_A_LINE
    )


def sign_of_more(candidate: Candidate, scan: Scan) -> str | None:
    """What shows that the model was about to give another value, in words for a message."""
    rest = scan.text[candidate.end :]
    if scan.reasoning and scan.reasoning[-1][1] == len(scan.text):
        return "while the model was still reasoning"
    if _COMMA.match(rest):
        return "after a comma, with more values to come"
    if _ends_in_a_rival(candidate, scan.candidates[-1], rest):
        return "inside a later JSON value"
    if _ends_in_a_new_block(candidate, rest):
        return "inside a later block"
    return None


def promises_more_items(candidate: Candidate, text: str) -> bool:
    """Whether a dangling comma or an ellipsis follows the value."""
    return _LIST_GOES_ON.match(text, candidate.end) is not None


def _ends_in_a_rival(candidate: Candidate, last: Candidate, rest: str) -> bool:
    if last.is_cut():
        # After an object, an open bracket in mid-sentence is more likely a link or a citation.
        is_prose = not (last.has_quotes or last.placement.stands_apart)
        if not (is_prose and isinstance(last.value, list) and isinstance(candidate.value, dict)):
            return True
    # The cut may also have left too little of a value for the grammar to accept its start.
    return rest.rfind("{") > rest.rfind("}")


def _ends_in_a_new_block(candidate: Candidate, rest: str) -> bool:
    fences = len(_FENCES.findall(rest))
    if candidate.placement.fenced or candidate.placement.in_code:
        if fences == 0:
            return False
        fences -= 1  # the first one closes the candidate's own block
    tail = rest[-markers.MARKER_CHARS :]
    return fences % 2 == 1 or bool(_FENCE_BEGINS.search(tail) or _TAG_BEGINS.search(tail))
