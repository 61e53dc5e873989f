"""Values that the scanner takes for prose or code, but that a mark or a schema shows to be meant.

Text that had to be a value and is none gets a broken candidate, so that it cannot be passed over.
"""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any, Final

from ..grammar.draft import Fault
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import RepairKind, RepairLog
from ..grammar.valid import DECLINED, decode_valid
from ..options.config import Config
from ..scan import markers
from ..scan.candidates import Candidate, Placement
from .marks import Mark

if TYPE_CHECKING:
    from ..schema.shape import Shape

# What may stand around a value that is all there is to a mark, or to a reply.
_WRAPPING = rf"(?:[\s*$]++|```\w*+(?=\s)|`|\\[a-z]++\{{|\\|{markers.SPECIAL_TOKEN.pattern})*+"
_BEFORE_VALUE = LazyPattern(_WRAPPING)
_AFTER_VALUE = LazyPattern(rf"(?:{_WRAPPING}\}})*+(?:(?<!\d)[.。])?{_WRAPPING}\Z")
_MARKUP_FENCE = LazyPattern(r"(?i)```(?:xml|html|markdown)\s++<[^<>]++>\Z")
_GROUPED_NUMBER = LazyPattern(r"-?[1-9]\d{0,2}(?:,\d{3})+(?P<fraction>\.\d+)?", re.ASCII)
_RECORD_LINE = LazyPattern(
    r'[ \t]*+(?P<line>\{|(?:\[.*\]|".*"|null|true|false)(?=[ \t,\r]*+$))', re.M
)
_NEXT_RECORD_LINE = LazyPattern(rf"[ \t,\r]*+\n\s*+{_RECORD_LINE.pattern}", re.M)
_LONGEST_BARE_VALUE: Final = 200


def bare_value(text: str, start: int, end: int, config: Config) -> Candidate | None:
    """A span as one scalar. Without quotes, only a schema can tell a value from a remark."""
    has_paired_braces = text.count("{", start, end) == text.count("}", start, end)
    start = start_of_value(text, start, end)
    if config.is_for_arguments or not (
        has_paired_braces and 0 < end - start <= _LONGEST_BARE_VALUE
    ):
        return None
    end = next(at for at in range(start + 1, end + 1) if _AFTER_VALUE.match(text, at, end))
    word, repairs = text[start:end], RepairLog()
    value = decode_valid(word, config.grammar)
    if value is DECLINED:
        shape = None if config.schema is None else config.schema.layout
        if shape is None or not _takes_only_known_scalars(shape) or "\n" in word:
            return None
        value, kind = _read_word(word, shape)
        repairs.add(kind, start)
    # Nothing closes a bare word, so a cut would look the same.
    candidate = Candidate(value, start, end, Placement(), repairs, closed_by_guess=True)
    return candidate if candidate.is_scalar() else None


def value_in_code(text: str, mark: Mark, config: Config) -> Candidate | None:
    """Valid JSON in answer tags that the scanner passed over, since they are fenced as XML."""
    lead = text[max(0, mark.start - markers.MARKER_CHARS) : mark.start]
    if not (mark.is_answer_tag and _MARKUP_FENCE.search(lead)):
        return None
    content = text[mark.start : mark.end]
    value = decode_valid(content, config.grammar)
    if not isinstance(value, (dict, list)):
        return None
    start = mark.end - len(content.lstrip())
    return Candidate(value, start, start + len(content.strip()), Placement(), RepairLog())


def unreadable_records(text: str, records: list[Candidate]) -> list[Candidate]:
    """Each line next to a record that is too broken, or too bare, to have been found."""
    before = text[: records[0].start].rstrip()
    lines = [_RECORD_LINE.match(text, before.rfind("\n") + 1, len(before))]
    lines += [_NEXT_RECORD_LINE.match(text, one.end) for one in records if one.is_closed()]
    lost = {line.start("line") for line in lines if line} - {one.start for one in records}
    return [unreadable(start, "this line is not a JSON record") for start in lost]


def unreadable(start: int, reason: str) -> Candidate:
    """A stand-in for text that had to be a value, and in which the scanner found none."""
    fault = Fault(start, (), reason, False)
    return Candidate(None, start, start, Placement(), RepairLog(), fault=fault)


def start_of_value(text: str, start: int, end: int) -> int:
    """Where the content of a span begins, after any fence, emphasis or LaTeX."""
    match = _BEFORE_VALUE.match(text, start, end)
    return start if match is None else match.end()


def fills(candidate: Candidate, mark: Mark, text: str) -> bool:
    """Whether a value is all that a mark holds, so that it cannot be a bracket in a sentence."""
    if candidate.has_bare_words and (mark.is_box or len(candidate.value or ()) < 2):
        return False  # `[a, b]` in mathematics, or `[your answer]`
    is_whole = candidate.is_closed() and not candidate.placement.is_fragment
    is_first = start_of_value(text, mark.start, mark.end) == candidate.start
    return is_whole and is_first and bool(_AFTER_VALUE.match(text, candidate.end, mark.end))


def _takes_only_known_scalars(shape: Shape) -> bool:
    """Whether no sentence can fit: the schema takes numbers, booleans or listed strings only."""
    return all(
        branch.options is not None or branch.types.isdisjoint(("string", "array", "object"))
        for branch in shape.branches
    )


def _read_word(word: str, shape: Shape) -> tuple[Any, RepairKind]:
    if grouped := _GROUPED_NUMBER.fullmatch(word):
        # One comma alone may be a decimal comma, unless only an integer will do.
        is_clear = grouped["fraction"] or word.count(",") > 1
        if is_clear or "number" not in shape.types:
            return json.loads(word.replace(",", "")), RepairKind.NUMBER_FORMAT
    return word, RepairKind.BARE_VALUE
