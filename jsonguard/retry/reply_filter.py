"""Stands between one attempt's reply and its turn, so that the turn reads one joined text."""

import re
from dataclasses import replace
from typing import Any, TypeVar

from ..config import Config
from ..ending import BLOCKED
from ..grammar.repairs import RepairKind
from ..result import Problem, ProblemKind, Repair, Result, Status
from ..turn.text import LiveChannel
from .joining import Failure, Join, closes_at_cut, closes_at_seam, is_confirmed, join
from .points import LONGEST_WORD
from .seam import Seam, read

T = TypeVar("T")

# Text up to its last comma, or to the end of its last word if that word closes no bracket, provided
# that more than whitespace has followed.
_SETTLED = re.compile(r".*(?:,|[^\s\]}](?=\s))(?=\s*+\S)", re.DOTALL)
# After a seam, these repairs are signs that the two texts do not belong together.
_SIGNS_OF_A_BAD_JOIN = frozenset(
    [
        RepairKind.MISSING_BRACKET,
        RepairKind.WRONG_BRACKET,
        RepairKind.EXTRA_BRACKET,
        RepairKind.ELLIPSIS,
        RepairKind.OUTRANKED_VALUE,
        RepairKind.JOINED_VALUES,
        RepairKind.MULTIPLE_VALUES,
    ]
)
_CLOSES = "only closes it where it was cut"


class ReplyFilter:
    """A channel's filter. It drops what the reply has before its new text.

    It also holds back the last word, so that no view shows what a cut would leave behind.
    """

    def __init__(self, seam: Seam | None, config: Config) -> None:
        self.seam = seam
        self.outcome: Join | Failure | None = None  # None until the start of the reply is judged
        self.seams: tuple[Repair, ...] = ()  # of the joined text, once it is judged
        self.received = 0
        self.length = 0 if seam is None else len(seam.kept)  # of what the turn has been given
        self._config = config
        self._reply: list[str] = []
        self._next_try = 0
        self._held = ""
        # The turn's monitors cannot see a reply that is still waiting here, so it has its own.
        self._waiting = (
            None if seam is None else LiveChannel(replace(config, fail_fast=False), None)
        )

    @property
    def has_failed(self) -> bool:
        """Whether the reply is not joined, so that what the turn reads must not be shown."""
        return isinstance(self.outcome, Failure)

    def feed(self, text: str) -> str:
        """The text that the turn may read, now that this has come."""
        self.received += len(text)
        if self.seam is not None:
            self._reply.append(text)
            if self.outcome is None:
                text = self._try_to_join(self.seam, text)
        text = self._held + text
        settled = _SETTLED.match(text, max(0, len(text) - 2 * LONGEST_WORD))
        end = max(settled.end() if settled else 0, len(text) - 2 * LONGEST_WORD)
        self._held = text[end:]
        self.length += end
        return text[:end]

    def flush(self) -> str:
        """The rest of the text, since no more will come."""
        rest, self._held = self._held, ""
        if self.seam is not None and self.outcome is None:
            rest = self._settle(join(self.seam, "".join(self._reply)))
        self.length += len(rest)
        return rest

    def judged(self, result: Result[T], earlier: tuple[Repair, ...]) -> Result[T]:
        """The turn's verdict with its seams as repairs, or a rejection if the join is in doubt."""
        seam, found = self.seam, self.outcome
        if seam is None or result.tool_calls or result.ending in BLOCKED:
            return result
        if not isinstance(found, Join):
            is_short = found is Failure.TOO_SHORT
            reason = "adds nothing to" if is_short else "does not go on in just one way from"
            return self._rejected(result, f"The reply {reason} the cut answer.")
        if reason := self._doubt(seam, found, result):
            self.outcome = Failure.NO_FIT
            return self._rejected(result, f"The reply to the cut answer {reason}.")
        at = len(seam.kept)
        newest = Repair(RepairKind.RESUMED, at, seam.path, found.prefill is None)
        self.seams = (*(one for one in earlier if one.offset < at), newest)
        repairs = sorted((*self.seams, *result.repairs), key=lambda repair: repair.offset)
        status = Status.REPAIRED if result.status is Status.VALID else result.status
        return replace(result, status=status, repairs=tuple(repairs))

    def _try_to_join(self, seam: Seam, text: str) -> str:
        assert self._waiting is not None
        if self.received >= self._next_try:
            self._next_try = self.received * 9 // 8 + 8  # trying on each chunk would be quadratic
            outcome = join(seam, "".join(self._reply), is_whole=False)
            if outcome is not Failure.TOO_SHORT:
                return self._settle(outcome)
        self._waiting.feed(text)
        return "" if self._waiting.stop is None else self._settle(Failure.NO_FIT)

    def _settle(self, outcome: Join | Failure) -> str:
        """A reply that is not joined still goes to the turn, whose monitors stop a runaway."""
        self.outcome = outcome
        return "".join(self._reply)[outcome.offset if isinstance(outcome, Join) else 0 :]

    def _doubt(self, seam: Seam, found: Join, result: Result[Any]) -> str:
        """Why a reply that fits the seam is still not believed, or "" if it is."""
        reply = "".join(self._reply)
        if not (seam.kept + reply[found.offset :]).startswith(result.text):
            return "was partly taken back by its provider"
        if found.prefill is None and self._config.repair != "all":
            return "can be joined to it only by a guess"
        if closes_at_seam(seam, found, reply):
            return _CLOSES
        return self._doubt_of_whole(seam, found, result) if result.ok else ""

    def _doubt_of_whole(self, seam: Seam, found: Join, result: Result[Any]) -> str:
        at = len(seam.kept)
        candidates = read(result.text, self._config).scan.candidates
        answer = next((one for one in candidates if one.start < at < one.end), None)
        if answer is None:
            return "does not finish it"
        signs = _SIGNS_OF_A_BAD_JOIN
        if self._config.multiple == "all":
            answer, signs = candidates[-1], signs - {RepairKind.MULTIPLE_VALUES}
        for repair in result.repairs:
            is_sign = repair.kind in signs or (repair.guess and not is_confirmed(seam, found))
            if is_sign and (repair.offset >= at or repair.count > 1):
                return f"needs a repair ({repair.kind}) that puts the join in doubt"
        return _CLOSES if closes_at_cut(seam, found, result.text[at : answer.end]) else ""

    def _rejected(self, result: Result[T], message: str) -> Result[T]:
        causes = [error for error in result.errors if error.kind is ProblemKind.PROVIDER]
        return replace(
            result,
            status=Status.REJECTED,
            value=None,
            data=None,
            repairs=(),
            errors=(*causes, Problem(ProblemKind.CUT_OFF, message)),
            cut_path=None,
            text="".join(self._reply),
        )
