"""How much each candidate looks like an answer, going by the prose around it."""

import re
from enum import IntEnum
from typing import Final

from ..scan.candidates import Candidate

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


class Standing(IntEnum):
    PROSE = 0  # a citation, a placeholder, a link
    ASIDE = 1  # an answer only if there is no other
    MINOR = 2  # gives way to an answer that stands apart, and rivals one in mid-sentence
    ANSWER = 3


def contenders(candidates: list[Candidate], text: str) -> tuple[list[Candidate], Standing]:
    """The candidates that stand most like an answer, and how well the least of them stands."""
    standings: list[Standing] = []
    least = Standing.ASIDE
    last_answer: int | None = None  # searched for once, and only if a value needs it
    for index, candidate in enumerate(candidates):
        has_next = index + 1 < len(candidates) and candidates[index + 1].placement.follows_value
        standing = _standing(candidate, has_next or candidate.placement.follows_value, text)
        if standing is not Standing.PROSE and _is_in_passing(candidate, text):
            if last_answer is None:
                last_answer = _last_announced_answer(text, candidate.end)
            if last_answer > candidate.end and not _repeats(candidate, text, last_answer):
                standing = Standing.PROSE
        standings.append(standing)
        if standing is Standing.ANSWER and candidate.placement.stands_apart:
            least = Standing.ANSWER
        elif standing >= Standing.MINOR and least is Standing.ASIDE:
            least = Standing.MINOR
    return [one for index, one in enumerate(candidates) if standings[index] >= least], least


def _standing(candidate: Candidate, has_neighbour: bool, text: str) -> Standing:
    """`has_neighbour` says that another value stands right before or after it."""
    placement = candidate.placement
    if placement.is_fragment or not candidate.has_value:
        return Standing.PROSE
    if placement.in_code:
        return Standing.PROSE if candidate.has_bare_words else Standing.MINOR
    if candidate.fault is not None:
        return Standing.ASIDE if candidate.has_placeholder else Standing.ANSWER
    if candidate.is_cut():
        if candidate.has_quotes or placement.stands_apart:
            return Standing.ANSWER
        return Standing.ASIDE if candidate.value else Standing.PROSE
    if _is_notation(candidate, text):
        return Standing.PROSE
    if candidate.has_quotes or candidate.is_scalar():
        return Standing.ANSWER
    return _standing_without_quotes(candidate, has_neighbour, text)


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


def _standing_without_quotes(candidate: Candidate, has_neighbour: bool, text: str) -> Standing:
    """Prose uses brackets too, so a value with no quotes in it has only its place to go by."""
    placement, value = candidate.placement, candidate.value
    is_single = _is_single(candidate)
    is_whole_text = placement.opens_block and _ENDS_TEXT.match(text, candidate.end) is not None
    has_own_line = placement.stands_apart and _ENDS_LINE.match(text, candidate.end) is not None
    if candidate.has_bare_words:
        is_data = (is_whole_text and not is_single) or (has_own_line and isinstance(value, dict))
        return Standing.ANSWER if is_data else Standing.PROSE
    if not value and has_neighbour:
        return Standing.ASIDE  # the `{}` that some servers send before the real arguments
    if is_whole_text or placement.fenced or (value and isinstance(value, dict)):
        return Standing.ANSWER
    if has_neighbour and not placement.starts_line:
        return Standing.PROSE  # a row of citations
    if has_own_line or has_neighbour:
        return Standing.MINOR if is_single and not placement.follows_comma else Standing.ANSWER
    is_introduced = _text_before(candidate, text).rstrip().endswith(":")
    in_sentence = _SENTENCE_GOES_ON.match(text, candidate.end) is not None or not (
        value or placement.starts_line
    )
    return Standing.PROSE if is_single or (in_sentence and not is_introduced) else Standing.ASIDE


def _is_single(candidate: Candidate) -> bool:
    value = candidate.value
    return isinstance(value, list) and len(value) == 1 and not isinstance(value[0], (dict, list))


def _text_before(candidate: Candidate, text: str) -> str:
    return text[max(0, candidate.start - _NEARBY_CHARS) : candidate.start]
