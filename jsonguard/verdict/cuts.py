"""Whether a value that is closed can be the answer of a turn that was cut after it."""

from ..grammar.patterns import LazyPattern
from ..scan import markers
from ..scan.candidates import Candidate, Scan
from .wording import CutPlace

_FENCE = r"(?:`{3,}+|~{3,}+)"
_FENCES = LazyPattern(_FENCE)
# A cut may fall inside the closing fence or a special token, so their starts count too.
_ONLY_WRAPPERS = LazyPattern(
    rf"(?:[\s\]}}`~]++|{markers.SPECIAL_TOKEN.pattern})*+(?:<[|｜][^\s<>]*+)?"
)
_ONLY_WRAPPERS_ON_LINE = LazyPattern(
    rf"(?:[ \t\]}}]++|{markers.SPECIAL_TOKEN.pattern})*+(?:[\r\n]|{_FENCE}|\Z)"
)
_COMMA = LazyPattern(r"[\s\]}]*+[,，]")
_FENCE_BEGINS = LazyPattern(r"(?:\A|\n)[ \t]*+``?\Z")
_TAG_BEGINS = LazyPattern(r"</?\w{0,16}\Z")


def doubt_after_cut(candidate: Candidate, scan: Scan, ran_away: bool) -> CutPlace | None:
    """Why a closed value cannot be the answer of a turn that was cut before the model had finished.

    Such a value proves only that the model wrote it, and not that it was the last word. It may be a
    draft, an example, or the first of several. So only one that opens the text can stand.
    """
    rest = scan.text[candidate.end :]
    if scan.reasoning and scan.reasoning[-1][1] == len(scan.text):
        return CutPlace.IN_REASONING
    if _COMMA.match(rest):
        return CutPlace.AFTER_COMMA
    if _ends_in_a_rival(candidate, scan.candidates[-1], rest):
        return CutPlace.IN_LATER_VALUE
    if _ends_in_a_new_block(candidate, rest):
        return CutPlace.IN_LATER_BLOCK
    # A model that falls into a loop straight after its opening value had nothing more to say.
    ends_its_line = ran_away or candidate.placement.fenced or _ONLY_WRAPPERS_ON_LINE.match(rest)
    stands = candidate.placement.opens_text and (ends_its_line or ends_text(candidate, scan.text))
    return None if stands else CutPlace.AFTER_DRAFT


def ends_text(candidate: Candidate, text: str) -> bool:
    """Whether only a closing fence, special tokens or whitespace follow the value."""
    return _ONLY_WRAPPERS.fullmatch(text, candidate.end) is not None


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
