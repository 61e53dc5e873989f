"""Chooses how much of a cut text to keep.

The model is sent a little less than it wrote. The rest is withheld, and is chosen to occur nowhere
earlier in the text. A reply that writes it again thereby shows where its new text begins, however
much it repeated first and however repetitive the data is. And since the withheld text shows that
the answer went on, a reply that closes a value at the seam is known to be wrong.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from ..config import Config
from ..grammar.repairs import Path, RepairKind
from ..scan.candidates import Candidate
from ..turn.text import StoredChannel
from ..verdict.findings import TextFindings
from .points import Point, SafePoints

# A repeat of this many characters is taken to be no accident.
LONG_OVERLAP = 40

_TOKEN_START = re.compile(r"(?<![\w\\])(?=\S)")
_LONGEST_ANCHOR = 400
_REPEAT = re.compile(r"(.{2,}?)\1$")


def compact(text: str) -> str:
    """The text without whitespace, which models do not repeat faithfully."""
    return "".join(text.split())


class Prefill(Enum):
    """How a server answers a prefill. llama.cpp does both: it echoes unless it streams."""

    DIRECT = auto()  # with the new text alone
    ECHOED = auto()  # with the prefill and then the new text


@dataclass(frozen=True)
class Seam:
    """Where one reply's text is to meet the next, and all that is known of what comes there."""

    kept: str
    withheld: str  # never only whitespace
    start: int  # of the answer's JSON in `kept`
    point: Point
    is_prefill: bool
    proven: Prefill | None = None  # how the server was seen to answer at an earlier seam
    path: Path = ()  # of the value that is open there

    @cached_property
    def compact_kept(self) -> str:
        """`kept` without whitespace."""
        return compact(self.kept)

    @cached_property
    def compact_answer(self) -> str:
        """The JSON in `kept`, without whitespace and without the prose or fence before it."""
        return compact(self.kept[self.start :])

    @cached_property
    def compact_withheld(self) -> str:
        """`withheld` without whitespace."""
        return compact(self.withheld)

    @cached_property
    def is_unambiguous(self) -> bool:
        """Whether the withheld text occurs nowhere before its own place, and so marks it."""
        return _is_unique_end(self.compact_kept + self.compact_withheld, self.compact_withheld)

    @cached_property
    def anchor(self) -> str:
        """The end of the kept text that the model is asked to repeat; unique in it, if possible.

        It starts where a reply that repeats it cannot also be read as repeating less.
        """
        answer = self.kept[self.start :]
        latest = max(0, min(len(answer) - LONG_OVERLAP, _unique_from(answer)))
        earliest = max(0, len(answer) - _LONGEST_ANCHOR)
        starts = [token.start() for token in _TOKEN_START.finditer(answer, earliest, latest + 1)]
        anchors = (answer[start:] for start in reversed(starts))
        return next(filter(self._has_one_reading, anchors), answer[max(earliest, latest) :])

    def _has_one_reading(self, anchor: str) -> bool:
        reply = compact(anchor) + self.compact_withheld
        lengths = range(len(self.compact_withheld), len(reply))
        return not any(reply.startswith(reply[-length:]) for length in lengths)

    def ends_uniquely_in(self, length: int) -> bool:
        """Whether the last `length` characters of the compact text occur nowhere else in it."""
        return _is_unique_end(self.compact_kept, self.compact_kept[-length:])


def find_seam(
    text: str,
    config: Config,
    *,
    is_prefill: bool,
    proven: Prefill | None = None,
    earlier: int = 0,
    shown: int = 0,
) -> Seam | None:
    """Where to go on from in a cut text, or None if nothing in it is safe to keep.

    `earlier` is the offset of the seam before this one, and `shown` is how much of the text a view
    has shown for good. To stay past those, a seam may have to withhold text that is not unique.
    """
    candidates = read(text, config).scan.candidates
    is_list = config.multiple == "all"
    if not candidates or not _can_go_on(candidates[-1], is_list):
        return None
    start = candidates[0 if is_list else -1].start
    points = SafePoints(text, start)
    unique_from = _unique_from(text)
    point = points.last(unique_from)
    outside = points.last(unique_from, in_string=False)
    least = max(earlier + 1, shown)
    if point and outside and outside.offset >= max(least, point.offset - LONG_OVERLAP):
        point = outside  # worth a few more words, since the reply need not repeat anything there
    elif (not point or point.offset < least) and (latest := points.last(len(text.rstrip()) - 1)):
        is_repeating = _REPEAT.search(compact(text[: latest.offset])[-_LONGEST_ANCHOR:])
        if proven is not None or (point and point.offset < shown and not is_repeating):
            point = latest
    if point is None:
        return None
    kept, withheld = text[: point.offset], text[point.offset :]
    return _checked(Seam(kept, withheld, start, point, is_prefill, proven), config)


def before_runaway(text: str, start: int) -> str:
    """The text before the runaway that begins at `start`, and before the first copy of its unit."""
    repeats = text[start:]
    return text[: text.find(repeats) if repeats.strip() else start].rstrip()


def read(text: str, config: Config) -> TextFindings:
    """What the scanner and the monitors find in a text. No validator runs."""
    channel = StoredChannel(config)
    channel.feed(text)
    return channel.finish()


def _can_go_on(last: Candidate, is_list: bool) -> bool:
    """A cut value inside a line of prose may be a draft, which finishing would make an answer."""
    is_open = last.is_cut() or (is_list and last.is_closed())
    return is_open and (last.placement.stands_apart or last.placement.opens_block)


def _checked(seam: Seam, config: Config) -> Seam | None:
    """The seam, if the grammar reads the kept text as the points did and is sure of its quotes."""
    candidates = read(seam.kept, config).scan.candidates
    open_end = candidates[-1].open_end if candidates else None
    if open_end is None or open_end.has_inner_quotes or candidates[-1].fault is not None:
        return None
    has_guessed = RepairKind.MISSING_QUOTE in candidates[-1].repairs.tallies
    agrees = open_end.in_string == seam.point.in_string and not has_guessed
    return replace(seam, path=open_end.cut_path) if agrees else None


def _is_unique_end(text: str, end: str) -> bool:
    return bool(end) and text.find(end) == len(text) - len(end)


def _unique_from(text: str) -> int:
    """The last offset from which the rest of the text, whitespace aside, occurs nowhere earlier."""
    whole = compact(text)
    lengths = range(len(whole) + 1)
    # Most texts have a short unique end, so the search starts there and widens.
    most = 16
    while most < len(whole) and not _is_unique_end(whole, whole[-most:]):
        most *= 2
    length = bisect_left(
        lengths, True, 1, min(most, len(whole)), key=lambda n: _is_unique_end(whole, whole[-n:])
    )
    return max(0, len(text) - after_visible(text[::-1], 0, length))


def after_visible(text: str, start: int, count: int) -> int:
    """The offset just after `count` characters other than whitespace, counting from `start`."""
    end = start
    while count > 0 and end < len(text):
        end, count = end + count, count - len(compact(text[end : end + count]))
    return min(end, len(text))
