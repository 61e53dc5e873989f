"""How much each candidate looks like an answer, going by the prose around it."""

import re
from enum import Enum, IntEnum
from typing import Final

from ..scan import markers
from ..scan.candidates import Candidate, Scan
from .wording import CutPlace

_ENDS_LINE: Final = re.compile(r"[ \t]*(?:[\r\n<]|```|\Z)")
_ENDS_TEXT: Final = re.compile(r"\s*+(?:<|```|\Z)")
_SENTENCE_GOES_ON: Final = re.compile(r"[ \t]*[,;:]?[ \t]*[\w\[]|\(")
# A list in `name: "Bob", tags: [...]` or `Person(tags=[...])` is one field of something else.
_AFTER_A_MEMBER: Final = re.compile(r"(?:[\"'],\s*\w+\s*[:=]\s*|[(,]\s*\w+=)\Z")
_NEARBY_CHARS: Final = 48
# `\boxed{7}`, `#### 7`, `The final answer is seven`, `Answer: B`; but not `The answer is above`.
_ANOTHER_ANSWER: Final = re.compile(
    r"\\boxed\s*+\{|(?m:^####\s*+(?=-?\d[\d,.]*+\s*$))"
    r"|\b(?i:final answer)(?: is|\**+:)(?!\s*+(?:above|below|given|provided|shown|in|as|the)\b)"
    r"|\b(?i:answer)(?: is|\**+:)(?=[\s:*$]*+(?:[-\d\"'(\[\\A-Z]|(?:yes|no|true|false)\b))"
)
_WORD_OR_NUMBER: Final = re.compile(r"-?\w++(?:[.,]\d++)*+")
_LATEX_COMMAND: Final = re.compile(r"\\[A-Za-z]++")


class Likelihood(IntEnum):
    PROSE = 0  # a citation, a placeholder, a link
    ASIDE = 1  # an answer only if there is no other
    MINOR = 2  # gives way to an answer that stands apart, and rivals one in mid-sentence
    ANSWER = 3


def contenders(candidates: list[Candidate], text: str) -> tuple[list[Candidate], Likelihood]:
    """The candidates that stand most like an answer, and how well the least of them stands."""
    likelihoods: list[Likelihood] = []
    least = Likelihood.ASIDE
    last_answer: int | None = None  # searched for once, and only if a value needs it
    for index, candidate in enumerate(candidates):
        has_next = index + 1 < len(candidates) and candidates[index + 1].placement.follows_value
        likelihood = _likelihood(candidate, has_next or candidate.placement.follows_value, text)
        if likelihood is not Likelihood.PROSE and _is_in_passing(candidate, text):
            if last_answer is None:
                last_answer = _last_announced_answer(text, candidate.end)
            if last_answer > candidate.end and not _repeats(candidate, text, last_answer):
                likelihood = Likelihood.PROSE
        likelihoods.append(likelihood)
        if likelihood is Likelihood.ANSWER and candidate.placement.stands_apart:
            least = Likelihood.ANSWER
        elif likelihood >= Likelihood.MINOR and least is Likelihood.ASIDE:
            least = Likelihood.MINOR
    return [one for index, one in enumerate(candidates) if likelihoods[index] >= least], least


def _likelihood(candidate: Candidate, has_neighbour: bool, text: str) -> Likelihood:
    """`has_neighbour` says that another value stands right before or after it."""
    placement = candidate.placement
    if placement.is_fragment or not candidate.has_value:
        return Likelihood.PROSE
    if placement.in_code:
        return Likelihood.PROSE if candidate.has_bare_words else Likelihood.MINOR
    if candidate.fault is not None:
        return Likelihood.ASIDE if candidate.has_placeholder else Likelihood.ANSWER
    if candidate.is_cut():
        if candidate.has_quotes or placement.stands_apart:
            return Likelihood.ANSWER
        return Likelihood.ASIDE if candidate.value else Likelihood.PROSE
    if _is_notation(candidate, text):
        return Likelihood.PROSE
    if candidate.has_quotes or candidate.is_scalar():
        return Likelihood.ANSWER
    return _likelihood_without_quotes(candidate, has_neighbour, text)


def _is_in_passing(candidate: Candidate, text: str) -> bool:
    """Whether a closed value shares its line with prose, outside any fence."""
    placement = candidate.placement
    if not candidate.is_closed() or placement.fenced or placement.in_code:
        return False
    return not (placement.starts_line and _ENDS_LINE.match(text, candidate.end))


def _last_announced_answer(text: str, start: int) -> int:
    """Where the last answer that the prose announces as such begins, or -1."""
    return max([match.end() for match in _ANOTHER_ANSWER.finditer(text, start)], default=-1)


def _repeats(candidate: Candidate, text: str, answer_start: int) -> bool:
    """Whether the announced answer only says again the value, or one member of an object."""
    line = text[answer_start : answer_start + 4 * _NEARBY_CHARS].lstrip().partition("\n")[0]
    announced = _WORD_OR_NUMBER.findall(_LATEX_COMMAND.sub(" ", line).lower())
    value = candidate.value
    parts = [text[candidate.start : candidate.end]]
    if isinstance(value, dict):
        parts += [str(member) for member in value.values() if not isinstance(member, (dict, list))]
    return any(_WORD_OR_NUMBER.findall(part.lower()) == announced for part in parts)


def _is_notation(candidate: Candidate, text: str) -> bool:
    """Whether a list is a subscript, the text of a link, or a field of something else."""
    if not isinstance(candidate.value, list):
        return False
    is_attached = candidate.placement.follows_word or text.startswith("(", candidate.end)
    if is_attached and _is_single(candidate):
        return True
    return _AFTER_A_MEMBER.search(_text_before(candidate, text)) is not None


def _likelihood_without_quotes(candidate: Candidate, has_neighbour: bool, text: str) -> Likelihood:
    """Prose uses brackets too, so a value with no quotes in it has only its place to go by."""
    placement, value = candidate.placement, candidate.value
    is_single = _is_single(candidate)
    is_whole_text = placement.opens_block and _ENDS_TEXT.match(text, candidate.end) is not None
    has_own_line = placement.stands_apart and _ENDS_LINE.match(text, candidate.end) is not None
    if candidate.has_bare_words:
        is_data = (is_whole_text and not is_single) or (has_own_line and isinstance(value, dict))
        return Likelihood.ANSWER if is_data else Likelihood.PROSE
    if not value and has_neighbour:
        return Likelihood.ASIDE  # the `{}` that some servers send before the real arguments
    if is_whole_text or placement.fenced or (value and isinstance(value, dict)):
        return Likelihood.ANSWER
    if has_neighbour and not placement.starts_line:
        return Likelihood.PROSE  # a row of citations
    if has_own_line or has_neighbour:
        return Likelihood.MINOR if is_single and not placement.follows_comma else Likelihood.ANSWER
    is_introduced = _text_before(candidate, text).rstrip().endswith(":")
    in_sentence = _SENTENCE_GOES_ON.match(text, candidate.end) is not None or not (
        value or placement.starts_line
    )
    return (
        Likelihood.PROSE if is_single or (in_sentence and not is_introduced) else Likelihood.ASIDE
    )


def _is_single(candidate: Candidate) -> bool:
    value = candidate.value
    return isinstance(value, list) and len(value) == 1 and not isinstance(value[0], (dict, list))


def _text_before(candidate: Candidate, text: str) -> str:
    return text[max(0, candidate.start - _NEARBY_CHARS) : candidate.start]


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


class Isolation(Enum):
    ALONE = "alone"  # nothing but wrappers is around it, so the cut took nothing from the answer
    APART = "apart"  # in its own fence or on its own lines, with prose around it
    IN_A_LINE = "in a line"


def place_of(candidate: Candidate, text: str) -> Isolation:
    placement = candidate.placement
    if placement.opens_text and _ONLY_WRAPPERS.fullmatch(text, candidate.end):
        return Isolation.ALONE
    has_own_lines = placement.starts_line and _LINE_ENDS.match(text, candidate.end) is not None
    return (
        Isolation.APART
        if placement.fenced or placement.in_code or has_own_lines
        else Isolation.IN_A_LINE
    )


def sign_of_more(candidate: Candidate, scan: Scan) -> CutPlace | None:
    """What shows that the model was about to give another value."""
    rest = scan.text[candidate.end :]
    if scan.reasoning and scan.reasoning[-1][1] == len(scan.text):
        return CutPlace.IN_REASONING
    if _COMMA.match(rest):
        return CutPlace.AFTER_COMMA
    if _ends_in_a_rival(candidate, scan.candidates[-1], rest):
        return CutPlace.IN_LATER_VALUE
    if _ends_in_a_new_block(candidate, rest):
        return CutPlace.IN_LATER_BLOCK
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
