"""Which of the candidates in a text is the answer."""

import json
import re
from enum import IntEnum
from typing import Any

from ..config import Config
from ..scan.candidate import Candidate
from ..schema.shape import type_of

_ENDS_LINE = re.compile(r"[ \t]*(?:[\r\n<]|```|\Z)")
_ENDS_TEXT = re.compile(r"\s*+(?:<|```|\Z)")
_SENTENCE_GOES_ON = re.compile(r"[ \t]*[,;:]?[ \t]*[\w\[]|\(")
# A list in `name: "Bob", tags: [...]` or `Person(tags=[...])` is one field of something else.
_AFTER_A_MEMBER = re.compile(r"(?:[\"'],\s*\w+\s*[:=]\s*|[(,]\s*\w+=)\Z")


class Standing(IntEnum):
    PROSE = 0  # a citation, a placeholder, a link
    ASIDE = 1  # an answer only if there is no other
    MINOR = 2  # gives way to an answer that stands apart, and rivals one in mid-sentence
    ANSWER = 3


def contenders(candidates: list[Candidate], text: str) -> tuple[list[Candidate], Standing]:
    """The candidates that stand most like an answer, and how well the least of them stands."""
    following: list[Candidate | None] = [*candidates[1:], None]
    standings = [(c, _standing(c, f, text)) for c, f in zip(candidates, following, strict=False)]
    if any(standing is Standing.ANSWER and c.stands_apart for c, standing in standings):
        least = Standing.ANSWER
    else:
        has_better = any(standing >= Standing.MINOR for _, standing in standings)
        least = Standing.MINOR if has_better else Standing.ASIDE
    return [candidate for candidate, standing in standings if standing >= least], least


def best_ranked(rivals: list[Candidate], config: Config) -> list[Candidate]:
    """One that fits the schema beats one that does not; then a fenced one beats a bare one."""
    if len(rivals) == 1:
        return rivals
    # Values joined by commas are one list that lost its brackets: to pick one would drop the rest.
    is_list = any(rival.after_value and rival.after_comma for rival in rivals)
    ranks = [(is_list or _may_fit(rival, config), rival.fenced) for rival in rivals]
    best = max(ranks)
    return [
        rival
        for rival, rank in zip(rivals, ranks, strict=True)
        # The model was cut while it wrote another answer, fenced or not.
        if rank == best or (rank[0] == best[0] and rival.is_cut() and rival.stands_apart)
    ]


def distinct(rivals: list[Candidate]) -> list[Candidate]:
    """The first of each group of identical values. One that is cut or broken equals no other."""
    if len(rivals) == 1:
        return rivals
    firsts: dict[object, Candidate] = {}
    for rival in rivals:
        key = json.dumps(rival.tree.root, sort_keys=True) if rival.is_closed() else rival
        firsts.setdefault(key, rival)
    return list(firsts.values())


def as_one_list(rivals: list[Candidate], config: Config) -> list[Any] | None:
    """The values as a list, if they stand side by side and only that fits the schema."""
    in_a_row = all(rival.after_value for rival in rivals[1:]) and all(r.is_closed() for r in rivals)
    if len(rivals) < 2 or not in_a_row or config.schema is None:
        return None
    values = [rival.tree.root for rival in rivals]
    is_only_fit = config.fit(values).ok and not any(config.fit(value).ok for value in values)
    return values if is_only_fit else None


def _may_fit(candidate: Candidate, config: Config) -> bool:
    if config.schema is None:
        return True
    if candidate.is_closed():
        return config.fit(candidate.tree.root).ok
    return type_of(candidate.tree.root) in config.schema.shape.types


def _standing(candidate: Candidate, following: Candidate | None, text: str) -> Standing:
    draft = candidate.draft
    root = candidate.tree.root
    if candidate.is_fragment or candidate.tree.version == 0:
        return Standing.PROSE
    if candidate.in_code:
        return Standing.PROSE if draft.has_bare_words else Standing.MINOR
    if draft.fault is not None:
        return Standing.ASIDE if draft.has_placeholder else Standing.ANSWER
    if candidate.is_cut():
        if draft.has_quotes or candidate.stands_apart:
            return Standing.ANSWER
        return Standing.ASIDE if root else Standing.PROSE
    is_single = isinstance(root, list) and len(root) == 1 and not isinstance(root[0], (dict, list))
    if is_single and (candidate.glued or text.startswith("(", candidate.end)):
        return Standing.PROSE  # a subscript, or the text of a link
    if isinstance(root, list) and _AFTER_A_MEMBER.search(_text_before(text, candidate.start)):
        return Standing.PROSE
    if draft.has_quotes or candidate.is_scalar():
        return Standing.ANSWER
    is_whole_text = draft.leads and _ENDS_TEXT.match(text, candidate.end) is not None
    has_own_line = candidate.stands_apart and _ENDS_LINE.match(text, candidate.end) is not None
    if draft.has_bare_words:
        is_data = (is_whole_text and not is_single) or (has_own_line and isinstance(root, dict))
        return Standing.ANSWER if is_data else Standing.PROSE
    has_neighbour = candidate.after_value or (following is not None and following.after_value)
    if not root and has_neighbour:
        return Standing.ASIDE  # the `{}` that some servers send before the real arguments
    if is_whole_text or candidate.fenced or (root and isinstance(root, dict)):
        return Standing.ANSWER
    if has_neighbour and not candidate.starts_line:
        return Standing.PROSE  # a row of citations
    if has_own_line or has_neighbour:
        return Standing.MINOR if is_single and not candidate.after_comma else Standing.ANSWER
    is_introduced = _text_before(text, candidate.start).rstrip().endswith(":")
    in_sentence = _SENTENCE_GOES_ON.match(text, candidate.end) or not (
        root or candidate.starts_line
    )
    return Standing.PROSE if is_single or (in_sentence and not is_introduced) else Standing.ASIDE


def _text_before(text: str, offset: int) -> str:
    return text[max(0, offset - 48) : offset]
