"""Finds where the new text begins in a reply to a cut answer. These are pure functions.

A reply may go on from the kept text, repeat some or all of it first, and put a preamble or a fence
before that. Each possibility is a reading. A reply is joined only if one reading is left:

1. Readings that write the withheld text again outrank all others.
2. If none does, the model chose other words this time. Then a prefill may still go on directly,
   and any other reply must repeat a long stretch of the kept text. Those words must not be an
   insertion, such as a remark that the answer is being continued.
3. Either way it must go on as the cut text did: with a member after a comma, with more of a string.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ..scan.markers import REASONING_END, REASONING_START
from .seam import LONG_OVERLAP, Prefill, Seam, after_visible, compact

_LONGEST_PREAMBLE = 400
_MOST_OPENINGS = 24
_LONGEST_INSERTION = 120
_TELLING_START = 12  # of the withheld text, by which it is known again after an insertion
# A reply that goes on directly often starts with this many of the kept text's last characters.
_ACCIDENTAL_OVERLAP = 3
# A preamble is lines of prose or fences, with nothing that may be data: no literal at the start, no
# quote or bracket within, and no comma at the end.
_START_OF_PROSE = r"(?!(?:true|false|null)\b)(?:[^\W\d]|[*#`~>(.…])"
_REST_OF_PROSE = r'[^\n"{}\[\]]*+'
_END_OF_PROSE = r'(?:(?<!,)\n|(?=["{}\[\]])|\Z)'
_PREAMBLE = re.compile(rf"(?:\s*+{_START_OF_PROSE}{_REST_OF_PROSE}{_END_OF_PROSE})*+")
_END_OF_PREAMBLE = re.compile(r"\n\s*|[:：…]|\.\.\.|[`~]++|(?<=```|~~~)(?i:json)")
# An opening bracket, with the key, the bracket or the scalar after it.
_FIRST_TOKENS = re.compile(r"""[\[{](?:"[^"]*"|'[^']*'|[\[{]|[^,:\]}]*)""")
_ENDS_WORD = re.compile(r"[.,;:!?]?[ \\]")
_ROUNDING_OFF = ".,!?…。"  # what a model adds to a string that it closes early
_CLOSES_STRING = re.compile(rf"""[{_ROUNDING_OFF}]*["'][,\]}}]""")
_CLOSES_CONTAINER = re.compile(r",?[\]}]")


class NoJoin(Enum):
    """Why a reply is not joined."""

    TOO_SHORT = auto()  # it has added nothing yet; more of it, or another reply, may do
    NO_FIT = auto()
    INSERTION = auto()  # it fits, but may have put words of its own in at the seam


class Join(NamedTuple):
    """One way to read a reply: its JSON starts at `opening`, and its new text at `offset`."""

    opening: int
    offset: int
    overlap: int  # how much of the kept text it repeats, not counting whitespace
    agrees: bool  # it writes the withheld text again
    prefill: Prefill | None  # set if it looks like the work of a server that took the prefill


def join(seam: Seam, reply: str, *, is_whole: bool = True) -> Join | NoJoin:
    """Where the reply's new text begins.

    Without `is_whole`, the reply is only its start. Any answer but `TOO_SHORT` is then the same
    as the whole reply will get.
    """
    begin = _after_reasoning(reply)
    if begin is None:
        return NoJoin.TOO_SHORT
    others: list[list[Join]] = []
    is_short = False
    for opening in _openings(reply, begin):
        readings, needs_more = _readings(seam, reply, opening, opening == begin)
        if needs_more and not is_whole:
            return NoJoin.TOO_SHORT
        if agreeing := [reading for reading in readings if reading.agrees]:
            if seam.is_unambiguous:
                return _checked(seam, reply, _first_reading(seam, reply[begin:opening], agreeing))
            if needs_more and seam.proven is not Prefill.DIRECT:
                return NoJoin.TOO_SHORT
            return _checked(seam, reply, _only_reading(seam, reply, readings))
        is_short = is_short or (needs_more and (opening == begin or bool(reply[opening:].strip())))
        others.append([] if needs_more else readings)
    if is_short or (not is_whole and len(reply) <= begin + _LONGEST_PREAMBLE):
        return NoJoin.TOO_SHORT
    # A preamble or a fence shows that the server did not take the prefill, so a repeat goes first.
    repeats = (_long_repeat(seam, readings) for readings in others)
    found = next(filter(None, repeats), None) or _direct_prefill(seam, reply, others[0])
    if found is not None and not is_whole and len(reply) < found.offset + _LONGEST_INSERTION:
        return NoJoin.TOO_SHORT
    if found is not None and _may_be_insertion(seam, reply, found):
        return NoJoin.INSERTION
    return _checked(seam, reply, found)


def is_confirmed(seam: Seam, found: Join) -> bool:
    """Whether the reply itself shows that it belongs at the seam."""
    return _is_long(seam, found.overlap) or (found.agrees and seam.is_unambiguous)


def proven_by(seam: Seam, found: Join) -> Prefill | None:
    """How the server is known to answer a prefill, now that this reply is joined."""
    return found.prefill if found.prefill is seam.proven or is_confirmed(seam, found) else None


def closes_at_seam(seam: Seam, found: Join, reply: str) -> bool:
    """Whether the reply may be closing the value that is open at the seam, after any overlap."""
    if found.agrees and (seam.is_unambiguous or seam.proven is Prefill.DIRECT):
        return False
    text = compact(reply[found.opening :])
    closes = _CLOSES_STRING if seam.in_string else _CLOSES_CONTAINER
    least = found.overlap + found.agrees  # the withheld text may itself end the string
    kept_texts = (seam.compact_kept, seam.compact_kept.removesuffix(","))
    overlaps = (overlap for kept in kept_texts for overlap in _overlaps(kept, text))
    return any(overlap >= least and closes.match(text, overlap) for overlap in overlaps)


def closes_at_cut(seam: Seam, found: Join, rest: str) -> bool:
    """Whether `rest`, the answer from the seam to its end, adds nothing to the withheld text.

    After a prefill it may end exactly there: that is one more sample of the same text.
    """
    closers = f"\"']}}{_ROUNDING_OFF}"
    added, written = compact(rest).rstrip(closers), seam.compact_withheld
    if found.prefill is not None and added == written.rstrip(closers):
        return False
    return written.startswith(added)


def _after_reasoning(reply: str) -> int | None:
    """Where the reply begins, after any block of reasoning. None while that block is open."""
    if (start := REASONING_START.match(reply, len(reply) - len(reply.lstrip()))) is None:
        return 0
    end = REASONING_END.search(reply, start.end())
    return end and end.end()


def _openings(reply: str, begin: int) -> list[int]:
    """Where the reply's JSON may start: at once, or after each line or clause of a preamble."""
    preamble = _PREAMBLE.match(reply, begin, begin + _LONGEST_PREAMBLE)
    ends = _END_OF_PREAMBLE.finditer(reply, begin, preamble.end() if preamble else begin)
    return [begin, *(end.end() for end in ends)][:_MOST_OPENINGS]


def _readings(seam: Seam, reply: str, opening: int, is_first: bool) -> tuple[list[Join], bool]:
    """The readings from one opening, by overlap, and whether more text could change them."""
    kept, withheld = seam.compact_kept, seam.compact_withheld
    text = compact(reply[opening:])
    needs_more = text in kept  # it may all be a repeat
    readings = []
    offset, counted = opening, 0
    for overlap in _overlaps(kept, text):
        offset, counted = after_visible(reply, offset, overlap - counted), overlap
        if len(text) - overlap < len(withheld) and withheld.startswith(text[overlap:]):
            needs_more = True
            continue
        prefill = None
        if seam.is_prefill and is_first:
            is_echo = overlap >= seam.answer_length
            prefill = Prefill.ECHOED if is_echo else Prefill.DIRECT if overlap == 0 else None
        readings.append(Join(opening, offset, overlap, text.startswith(withheld, overlap), prefill))
    return readings, needs_more


def _overlaps(kept: str, text: str) -> Iterator[int]:
    """Each length by which the start of `text` repeats the end of `kept`, from 0 upward."""
    most = 16
    while most < min(len(text), len(kept)) and text[:most] in kept[-len(text) :]:
        most *= 2
    # The borders of this string, by Knuth, Morris and Pratt. Neither part holds a space.
    both = f"{text[:most]} {kept[-most:]}"
    borders = [0] * len(both)
    for index in range(1, len(both)):
        length = borders[index - 1]
        while length and both[index] != both[length]:
            length = borders[length - 1]
        borders[index] = length + (both[index] == both[length])
    lengths = [borders[-1]]
    while lengths[-1]:
        lengths.append(borders[lengths[-1] - 1])
    return reversed(lengths)


def _goes_on_alike(seam: Seam, reply: str, reading: Join) -> bool:
    """Whether the new text starts with the kind of character that the cut text went on with."""
    first_visible = after_visible(reply, reading.offset, 1) - 1
    if not seam.in_string:
        return _kind_of_member(reply[first_visible]) == _kind_of_member(seam.compact_withheld[0])
    if reading.agrees:
        # Whitespace is content here, and agreement was judged without it.
        return seam.withheld.startswith(reply[reading.offset : first_visible + 1])
    return _kind_in_string(reply[reading.offset]) == _kind_in_string(seam.withheld[0])


def _kind_in_string(character: str) -> str:
    if character in " \\.,;:!?":
        return "between words"
    if character.isascii():
        return "word" if character.isalnum() else character
    return "other script"


def _kind_of_member(character: str) -> str:
    if character in "-0123456789tfn":
        return "number or literal"
    return "word" if character.isalpha() else character


def _first_reading(seam: Seam, preamble: str, agreeing: list[Join]) -> Join | None:
    """The first place of the withheld text, unless that may be in what was taken for a preamble."""
    if _is_long(seam, agreeing[0].overlap):
        preamble = preamble.rpartition("\n")[2]
    return None if seam.compact_withheld in compact(preamble) else agreeing[0]


def _only_reading(seam: Seam, reply: str, readings: list[Join]) -> Join | None:
    """The one reading that is left, where some agree but the withheld text also occurs earlier."""
    shortest, *others = [reading for reading in readings if reading.agrees]
    if others and others[-1].overlap >= seam.answer_length:
        return others[-1]
    if shortest.prefill is seam.proven is Prefill.DIRECT:
        return shortest
    longer = (reading for reading in readings if reading.overlap > shortest.overlap)
    has_rival = others or any(_goes_on_alike(seam, reply, reading) for reading in longer)
    return None if has_rival else shortest


def _long_repeat(seam: Seam, readings: list[Join]) -> Join | None:
    """The reading that repeats a long stretch, if that stretch can stand in only one place."""
    overlap = readings[-1].overlap if readings else 0
    return readings[-1] if _is_long(seam, overlap) and seam.ends_uniquely_in(overlap) else None


def _direct_prefill(seam: Seam, reply: str, readings: list[Join]) -> Join | None:
    """The reading with no overlap, unless the reply could be starting with something else."""
    if not readings or readings[0].prefill is not Prefill.DIRECT:
        return None
    may_be_preamble = seam.in_string and not _ENDS_WORD.match(reply, readings[0].offset)
    may_be_repeat = any(
        rival.overlap > _ACCIDENTAL_OVERLAP or _goes_on_alike(seam, reply, rival)
        for rival in readings[1:]
    )
    is_sure = seam.proven is Prefill.DIRECT or not (may_be_preamble or may_be_repeat)
    return readings[0] if is_sure else None


def _may_be_insertion(seam: Seam, reply: str, found: Join) -> bool:
    """Whether the other words that a reply goes on with may be about the answer, and not of it.

    A model that was asked to go on may remark on that in any words, and inside a string these
    would pass for content. So there only the withheld text is believed. A prefill, or an answer
    written again from its start, is doubted only if it looks like an insertion: the withheld text
    comes a little later, or a mark stands where that had a letter.
    """
    is_in_one_piece = found.prefill is not None or found.overlap >= seam.answer_length
    if seam.in_string and not is_in_one_piece:
        return True
    if found.prefill is not None and not seam.in_string:
        return False
    new = compact(reply[found.offset : found.offset + _LONGEST_INSERTION])
    if seam.in_string and new[:1].isalnum() != seam.compact_withheld[0].isalnum():
        return True
    return new.find(seam.compact_withheld[:_TELLING_START]) > 0


def _is_long(seam: Seam, overlap: int) -> bool:
    return overlap >= len(compact(seam.kept[max(seam.start, len(seam.kept) - LONG_OVERLAP) :]))


def _checked(seam: Seam, reply: str, found: Join | None) -> Join | NoJoin:
    """The chosen reading, unless it is of a kind that is never believed."""
    if found is None or not _goes_on_alike(seam, reply, found):
        return NoJoin.NO_FIT
    if seam.in_string and found.prefill is None and not _is_long(seam, found.overlap):
        return NoJoin.NO_FIT  # in a string, a preamble or a lost space would pass for content
    is_proven = found.agrees and seam.proven is Prefill.DIRECT
    if found.overlap == 0 and not (is_proven or is_confirmed(seam, found)):
        # What begins like the answer itself is a new document, and not one of its members.
        first = _FIRST_TOKENS.match(seam.compact_kept, len(seam.compact_kept) - seam.answer_length)
        if first is not None and compact(reply[found.opening :]).startswith(first.group()):
            return NoJoin.NO_FIT
    return found
