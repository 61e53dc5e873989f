"""Finishes a cut answer: keeps its text, joins the next reply to it, and doubts the join."""

from typing import Any

from ..ending import BLOCKED, RUNAWAYS, Ending
from ..grammar.repairs import RepairKind
from ..grammar.tree import Position
from ..monitors.runaways import explain_cut
from ..options.config import Config
from ..result import ProblemKind, Repair, Result
from ..turn.turn import Turn
from ..verdict.verdict import Verdict
from ..verdict.wording import CutPlace
from .joining import Join, NoJoin, closes_at_cut, closes_at_seam, is_confirmed, proven_by
from .reply_filter import ReplyFilter
from .restarts import starts_again
from .seam import LONG_OVERLAP, Prefill, Seam, SeamFinder, before_runaway, candidates_in

NOT_THE_MODELS_FAULT = (
    Ending.TOKEN_LIMIT,
    Ending.DISCONNECTED,
    Ending.PROVIDER_ERROR,
    Ending.STALLED,
)
# Some servers report a normal end, or none, for an answer that their token limit cut.
MAY_HIDE_A_CUT = (Ending.STOP, Ending.UNKNOWN)

# With no view to serve, the turn reads this far behind the reply, which leaves a choice of seams.
_UNSEEN_LAG = 256
# A longer text is not read again for the sake of a seam that lies before what was read.
_LONGEST_REREAD = 4096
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


class Resumption:
    """What `resume` carries from one attempt to the next."""

    def __init__(self, is_prefill: bool) -> None:
        self.seam: Seam | None = None  # where the next attempt goes on from
        self.filter: ReplyFilter | None = None  # of the attempt under way
        self._is_prefill = is_prefill
        self._repairs: tuple[Repair, ...] = ()  # one for each seam in the kept text

    def prepare(self, turn: Turn, is_shown: bool) -> ReplyFilter | None:
        """Give the turn what it lacks of the kept text, and have the reply joined to that."""
        if self.seam is None and not self._is_allowed_by(turn.config):
            return None
        if self.seam is not None:
            turn.text.feed(self.seam.kept[turn.text.length() :])
        self.filter = ReplyFilter(self.seam, turn.config, 0 if is_shown else _UNSEEN_LAG)
        turn.text.begin_reply(self.filter)
        return self.filter

    def take_middle_part(self, turn: Turn, shown: int) -> Verdict | None:
        """If the reply was joined and then cut in its turn, move the seam and return the verdict.

        Nothing before the last seam is read again, and the turn's text is left open, so the work
        grows in step with the answer. Any other reply gives None, and is for the judge.
        """
        seam, reply, config = self.seam, self.filter, turn.config
        if seam is None or reply is None:
            return None
        end, record = turn.end_reply()
        is_untouched = turn.text.filter is reply and not (turn.calls or turn.is_stopped())
        if not is_untouched or end.ending not in NOT_THE_MODELS_FAULT or end.declared_bad:
            return None
        reply.end()
        found = reply.outcome
        if not isinstance(found, Join) or _doubt_of_join(seam, found, reply.reply(), config):
            return None
        text = seam.kept + reply.reply()[found.offset :]
        if len(text) > _LONGEST_REREAD:
            shown = max(shown, reply.length)
        finder = SeamFinder(text, config, self._is_prefill, proven_by(seam, found), seam, shown)
        following = finder.find_in_last_part()
        if following is None or _ends_in_runaway(text, following, config):
            return None
        verdict = Verdict(text, end, config)
        verdict.record, verdict.cut_path = record, following.path
        verdict.reject(*verdict.wording.cut_off(CutPlace.IN_JSON, following.path))
        self._add_seam(verdict, seam, found)
        self.seam = following
        return verdict

    def check_join(self, verdict: Verdict) -> None:
        """Give the verdict its seams as repairs, or reject it if the join is in doubt."""
        seam, reply = self.seam, self.filter
        if seam is None or reply is None or verdict.end.ending in BLOCKED:
            return
        found = reply.outcome
        if verdict.tool_calls:
            if verdict.config.text_calls:  # A call that may span the seam must not run.
                reply.outcome, verdict.tool_calls = NoJoin.NO_FIT, ()
                verdict.refuse_join("The reply makes a tool call of the cut answer.", reply.reply())
        elif not isinstance(found, Join):
            is_short = found is NoJoin.TOO_SHORT
            reason = "adds nothing to" if is_short else "does not go on in just one way from"
            verdict.refuse_join(f"The reply {reason} the cut answer.", reply.reply())
        elif reason := _doubt(seam, found, reply.reply(), verdict):
            reply.outcome = NoJoin.NO_FIT
            verdict.refuse_join(f"The reply to the cut answer {reason}.", reply.reply())
        else:
            self._add_seam(verdict, seam, found)

    def take_new_answer(self, verdict: Verdict) -> bool:
        """If a reply that was not joined is the whole answer written anew, drop the kept text."""
        seam, reply = self.seam, self.filter
        if seam is None or reply is None or reply.outcome not in (NoJoin.NO_FIT, NoJoin.TOO_SHORT):
            return False
        is_finished = verdict.end.is_clean and not verdict.tool_calls
        if not (is_finished and starts_again(seam, reply.reply(), verdict.config)):
            return False
        self.seam, self._repairs = None, ()
        return True

    def move_seam(self, result: Result[Any], shown: int) -> None:
        """Choose where to go on from after a result that the judge has rejected."""
        self.seam = self._seam_after(result, shown)
        if self.seam is None:
            self._repairs = ()

    def _seam_after(self, result: Result[Any], shown: int) -> Seam | None:
        seam, config = self.seam, result.provenance.config
        outcome = None if self.filter is None else self.filter.outcome
        was_cut = result.ending in NOT_THE_MODELS_FAULT
        if outcome is NoJoin.TOO_SHORT and was_cut and not result.tool_calls:
            return seam  # the same request can be made again
        if config is None or not self._is_allowed_by(config):
            return None
        if not config.takes_text and result.cut_path is None:
            return None  # it is prose beside tools, and no JSON answer
        if seam is None:
            return self._seam_in(result, config, None, shown)
        if isinstance(outcome, Join):
            # A reply that stops short after a doubtful join may have been a new document.
            is_believed = was_cut or is_confirmed(seam, outcome)
            proven = proven_by(seam, outcome)
            return self._seam_in(result, config, proven, shown) if is_believed else None
        return self._seam_before_string(seam, config) if outcome and seam.in_string else None

    def _seam_in(
        self, result: Result[Any], config: Config, proven: Prefill | None, shown: int
    ) -> Seam | None:
        if not _is_only_cut(result):
            return None
        text, earlier = result.text, self.seam
        if result.ending in RUNAWAYS:
            text = before_runaway(text, result.provenance.runaway_start or 0)
            if earlier is not None and len(text) <= len(earlier.kept) + len(earlier.withheld):
                return None  # it ran away at the same place, and would likely do so a third time
        return SeamFinder(text, config, self._is_prefill, proven, earlier, shown).find()

    def _seam_before_string(self, seam: Seam, config: Config) -> Seam | None:
        """A string that could not be finished is written again, but what came before it stays."""
        text = seam.kept + seam.withheld
        found = SeamFinder(text, config, self._is_prefill, may_part_strings=False).find()
        return found if found is not None and found.answer_length >= LONG_OVERLAP else None

    def _add_seam(self, verdict: Verdict, seam: Seam, found: Join) -> None:
        newest = Repair(RepairKind.RESUMED, len(seam.kept), seam.path, found.prefill is None)
        self._repairs = (*(one for one in self._repairs if one.offset < newest.offset), newest)
        verdict.other_repairs += self._repairs

    def _is_allowed_by(self, config: Config) -> bool:
        """A seam is a repair, and a guess unless it is a prefill, so options may rule it out."""
        may_guess = self._is_prefill or config.repair == "all"
        return may_guess and RepairKind.RESUMED not in config.refused


def leaves_entries_out(result: Result[Any]) -> bool:
    """Whether the model wrote `...` for entries. Neither more room nor going on supplies them."""
    return any(repair.kind is RepairKind.ELLIPSIS for repair in result.repairs)


def _is_only_cut(result: Result[Any]) -> bool:
    """Whether this is text with nothing wrong but its cut. A partial answer has no errors."""
    kinds = {error.kind for error in result.errors}
    has_cause = result.ending in (*NOT_THE_MODELS_FAULT, *MAY_HIDE_A_CUT, *RUNAWAYS)
    is_cut = not kinds or kinds - {ProblemKind.PROVIDER} == {ProblemKind.CUT_OFF}
    return has_cause and is_cut and not (result.tool_calls or leaves_entries_out(result))


def _ends_in_runaway(text: str, seam: Seam, config: Config) -> bool:
    """A loop may span several parts, none of which shows it alone."""
    position = Position(seam.in_string, None, None)
    return explain_cut(text[-8 * (config.max_repeat or 1) :], config, position) is not None


def _doubt(seam: Seam, found: Join, reply: str, verdict: Verdict) -> str:
    """Why a reply that fits the seam is still not believed, or "" if it is."""
    if not (seam.kept + reply[found.offset :]).startswith(verdict.text):
        return "was partly taken back by its provider"
    reason = _doubt_of_join(seam, found, reply, verdict.config)
    return reason or (_doubt_of_whole(seam, found, verdict) if verdict.ok else "")


def _doubt_of_join(seam: Seam, found: Join, reply: str, config: Config) -> str:
    if found.prefill is None and config.repair != "all":
        return "can be joined to it only by a guess"
    return _CLOSES if closes_at_seam(seam, found, reply) else ""


def _doubt_of_whole(seam: Seam, found: Join, verdict: Verdict) -> str:
    at = len(seam.kept)
    candidates = candidates_in(verdict.text, verdict.config)
    answer = next((one for one in candidates if one.start < at < one.end), None)
    if answer is None:
        return "does not finish it"
    signs = _SIGNS_OF_A_BAD_JOIN
    if verdict.config.multiple == "all":
        answer, signs = candidates[-1], signs - {RepairKind.MULTIPLE_VALUES}
    for repair in verdict.repairs():
        is_sign = repair.kind in signs or (repair.guess and not is_confirmed(seam, found))
        if is_sign and (repair.offset >= at or repair.count > 1):
            return f"needs a repair ({repair.kind}) that puts the join in doubt"
    return _CLOSES if closes_at_cut(seam, found, verdict.text[at : answer.end]) else ""
