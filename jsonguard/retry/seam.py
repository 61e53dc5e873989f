"""Chooses how much of a cut text to keep.

The model is sent a little less than it wrote. The rest is withheld, and is chosen to occur nowhere
earlier in the text. A reply that writes it again thereby shows where its new text begins, however
much it repeated first and however repetitive the data is. And since the withheld text shows that
the answer went on, a reply that closes a value at the seam is known to be wrong.
"""

import json
import re
from bisect import bisect_left
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ..grammar.repairs import Path, RepairKind
from ..options.config import Config
from ..scan.candidates import Candidate
from ..turn.text import StoredChannel
from .points import Point, SafePoints

# A repeat of this many characters is taken to be no accident.
LONG_OVERLAP = 40
# A seam inside a string withholds at least this many visible characters, so that a reply is
# unlikely to agree with them by chance.
LEAST_WITHHELD = 4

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
    compact_kept: str
    start: int  # of the answer's JSON in `kept`
    quote: str  # that of the string which is open at the seam, or ""
    path: Path  # of the value that is open there
    newest_path: Path  # with a step for each container that is open there
    is_prefill: bool
    proven: Prefill | None  # how the server was seen to answer at an earlier seam

    @property
    def in_string(self) -> bool:
        """Whether the seam lies inside a string."""
        return bool(self.quote)

    @cached_property
    def answer_length(self) -> int:
        """How much of `compact_kept` is JSON, and not the prose or the fence before it."""
        return len(self.compact_kept) - len(compact(self.kept[: self.start]))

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
        unique_from = _unique_from(answer, self.compact_kept[-self.answer_length :])
        latest = max(0, min(len(answer) - LONG_OVERLAP, unique_from))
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


class _Excerpt(NamedTuple):
    """What the grammar must read of a text to know how that text ends.

    After a seam, a few brackets and keys stand in for all that came before. So an answer of many
    parts is not read again from its start for each.
    """

    text: str
    shift: int = 0  # what turns an offset in the excerpt into one in the whole text
    open_path: Path = ()  # the path that the stand-in leaves open, with its true indexes

    @staticmethod
    def after(seam: Seam, text: str) -> "_Excerpt":
        steps = seam.newest_path
        opening = "".join("[" if isinstance(one, int) else f"{{{json.dumps(one)}:" for one in steps)
        opening += seam.quote + "x" * LONG_OVERLAP if seam.in_string else "0,"
        return _Excerpt(opening + text[len(seam.kept) :], len(seam.kept) - len(opening), steps)

    def true_path(self, path: Path) -> Path:
        steps = list(path)
        for depth, (step, before) in enumerate(zip(path, self.open_path, strict=False)):
            if isinstance(step, int) and isinstance(before, int):
                steps[depth] = before + step
            if steps[depth] != before:
                break
        return tuple(steps)


@dataclass(frozen=True)
class SeamFinder:
    """Finds where to go on from in a cut text.

    `shown` is how much of the text is better not taken back. To stay past that and past the
    `earlier` seam, a seam may have to withhold text that is not unique.
    """

    text: str
    config: Config
    is_prefill: bool
    proven: Prefill | None = None
    earlier: Seam | None = None
    shown: int = 0
    may_part_strings: bool = True

    def find(self) -> Seam | None:
        """The seam, or None if nothing in the text is safe to keep."""
        return self.find_in_last_part() or self._find(_Excerpt(self.text), None)

    def find_in_last_part(self) -> Seam | None:
        """The seam, if it lies after the earlier one. Only the text after that is read."""
        earlier = self.earlier
        if earlier is None or not self.text.startswith(earlier.kept):
            return None
        return self._find(_Excerpt.after(earlier, self.text), earlier)

    def _find(self, excerpt: _Excerpt, base: Seam | None) -> Seam | None:
        candidates = candidates_in(excerpt.text, self.config)
        is_list = self.config.multiple == "all"
        if not candidates or not _can_go_on(candidates[-1], is_list):
            return None
        starts = [one.start for one in (candidates if is_list else candidates[-1:])]
        if base is not None and starts[0] > 0:
            return None  # the answer was closed, and something else began
        base_length = 0 if base is None else len(base.kept)
        whole = ("" if base is None else base.compact_kept) + compact(self.text[base_length:])
        point = self._best_point(excerpt, starts, _unique_from(self.text, whole))
        if point is None or point.offset + excerpt.shift <= base_length:
            return None

        # The outline passes over faults, so the grammar must confirm what is open at the point.
        kept_values = candidates_in(excerpt.text[: point.offset], self.config)
        if not kept_values or not _is_open_at(kept_values[-1], point):
            return None
        open_end = kept_values[-1].open_end
        assert open_end is not None
        excerpt = excerpt._replace(open_path=()) if kept_values[-1].start > 0 else excerpt
        withheld = excerpt.text[point.offset :]
        return Seam(
            kept=self.text[: -len(withheld)],
            withheld=withheld,
            compact_kept=whole[: -len(compact(withheld))],
            start=starts[0] if base is None else base.start,
            quote=point.quote,
            path=excerpt.true_path(open_end.cut_path),
            newest_path=excerpt.true_path(open_end.newest_path),
            is_prefill=self.is_prefill,
            proven=self.proven,
        )

    def _best_point(self, excerpt: _Excerpt, starts: list[int], unique_from: int) -> Point | None:
        """The last point that withholds unique text, unless that would take too much back.

        `unique_from` is an offset in the whole text, and all the others are in the excerpt.
        """
        text = excerpt.text
        points = SafePoints(text, starts, self.config.grammar)

        def last(limit: int) -> Point | None:
            point = points.last(limit, in_string=self.may_part_strings)
            if point is not None and point.quote:
                return points.last(min(limit, _before_visible(text, LEAST_WITHHELD)))
            return point

        limit, shown = unique_from - excerpt.shift, self.shown - excerpt.shift
        earlier = (len(self.earlier.kept) if self.earlier else 0) - excerpt.shift
        least = max(shown, earlier + 1)
        unique, outside = last(limit), points.last(limit, in_string=False)
        if unique and outside and outside.offset >= max(least, unique.offset - LONG_OVERLAP):
            return outside  # worth a few more words, since the reply need not repeat anything there
        if unique and unique.offset >= least:
            return unique
        # A later point withholds text that also occurs earlier. That is safe with a server whose
        # way of answering is known, and worth it where a view has shown text that does not repeat.
        latest = last(len(text.rstrip()) - 1)
        if latest is None or self.proven is not None:
            return latest or unique
        is_shown = unique is not None and unique.offset < shown
        is_worth_it = is_shown and not _repeats_before(self.text, latest.offset + excerpt.shift)
        return latest if is_worth_it else unique


def _repeats_before(text: str, end: int) -> bool:
    """Whether the text before `end` closes with the same characters twice."""
    before = compact(text[max(0, end - 8 * _LONGEST_ANCHOR) : end])
    return _REPEAT.search(before[-_LONGEST_ANCHOR:]) is not None


def before_runaway(text: str, start: int) -> str:
    """The text before the runaway that begins at `start`, and before the first copy of its unit."""
    repeats = text[start:]
    return text[: text.find(repeats) if repeats.strip() else start].rstrip()


def candidates_in(text: str, config: Config) -> list[Candidate]:
    """The values that the scanner finds in a text. No validator runs."""
    channel = StoredChannel(config)
    channel.feed(text)
    return channel.finish().scan.candidates


def _can_go_on(last: Candidate, is_list: bool) -> bool:
    """A cut value inside a line of prose may be a draft, which finishing would make an answer."""
    is_open = last.is_cut() or (is_list and last.is_closed())
    return is_open and (last.placement.stands_apart or last.placement.opens_block)


def _is_open_at(value: Candidate, point: Point) -> bool:
    """Whether the grammar reads the text up to a point as expected, and is sure of its quotes."""
    open_end = value.open_end
    if open_end is None or open_end.has_inner_quotes or value.fault is not None:
        return False
    has_guessed = RepairKind.MISSING_QUOTE in value.repairs.tallies
    return open_end.in_string == bool(point.quote) and not has_guessed


def _is_unique_end(text: str, end: str) -> bool:
    return bool(end) and text.find(end) == len(text) - len(end)


def _unique_from(text: str, whole: str) -> int:
    """The last offset from which the rest of the text occurs nowhere earlier in `whole`.

    `whole` is the text without its whitespace.
    """
    lengths = range(len(whole) + 1)
    # Most texts have a short unique end, so the search starts there and widens.
    most = 16
    while most < len(whole) and not _is_unique_end(whole, whole[-most:]):
        most *= 2
    length = bisect_left(
        lengths, True, 1, min(most, len(whole)), key=lambda n: _is_unique_end(whole, whole[-n:])
    )
    return _before_visible(text, length)


def _before_visible(text: str, count: int) -> int:
    """The offset just before the last `count` characters other than whitespace."""
    start = len(text)
    while count > 0 and start > 0:
        end, start = start, max(0, start - count)
        count -= len(compact(text[start:end]))
    return start


def after_visible(text: str, start: int, count: int) -> int:
    """The offset just after `count` characters other than whitespace, counting from `start`."""
    end = start
    while count > 0 and end < len(text):
        end, count = end + count, count - len(compact(text[end : end + count]))
    return min(end, len(text))
