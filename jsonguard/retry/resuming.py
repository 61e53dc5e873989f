"""Finishes a cut answer: keeps its text, joins the next reply to it, and doubts the join."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..ending import BLOCKED, RUNAWAYS, Ending
from ..grammar.repairs import Path, RepairKind
from ..grammar.tree import Position
from ..monitors.runaways import explain_cut
from ..options.config import Config
from ..result import ProblemKind, Repair, Result
from ..turn.text import LiveChannel
from ..turn.turn import Turn
from ..verdict.verdict import Verdict
from ..verdict.wording import CutPlace
from .joining import Join, NoJoin, closes_at_cut, closes_at_seam, is_confirmed, join, proven_by
from .seam import (
    LEAST_WITHHELD,
    LONG_OVERLAP,
    LONGEST_WORD,
    Seam,
    SeamFinder,
    before_runaway,
    candidates_in,
)

NOT_THE_MODELS_FAULT = (
    Ending.TOKEN_LIMIT,
    Ending.DISCONNECTED,
    Ending.PROVIDER_ERROR,
    Ending.STALLED,
)
# Some servers report a normal end, or none, for an answer that their token limit cut.
MAY_HIDE_A_CUT = (Ending.STOP, Ending.UNKNOWN)

# Text up to the last place that is likely to be a safe point: a comma between two members, or the
# end of a word once a seam there would have enough to withhold.
_SETTLED = re.compile(
    rf""".*(?:,(?=\s*+[-\d"'\[{{])|[^\s\]}}:](?=(?:(?<=,)|\s)(?:\s*+\S){{{LEAST_WITHHELD}}}))""",
    re.DOTALL,
)
_MAY_END_IN_KEY = re.compile(r'(?:\A|(?<=[{,]))\s*+"[^"]*+\Z')
# With no view to serve, the turn reads this far behind the reply, which leaves a choice of seams.
_UNSEEN_LAG = 256
# A longer text is not read again for the sake of a seam that lies before what was read.
_LONGEST_REREAD = 4096
# Two strings that begin with this many equal letters and digits are taken to begin alike.
_ALIKE_START = 12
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
    """Stands between a reply and its turn, and drops what the reply has before its new text.

    It also holds the last word back, so that no view shows what a cut would leave behind.
    """

    def __init__(self, seam: Seam | None, config: Config, lag: int) -> None:
        self.seam = seam
        self.outcome: Join | NoJoin | None = None  # None until the start of the reply is judged
        self.received = 0
        self.length = 0 if seam is None else len(seam.kept)  # of what the turn has been given
        self._lag = lag
        self._reply: list[str] = []
        self._next_try = 0
        self._held = ""
        # The turn's monitors cannot see a reply that is still waiting here, so it has its own.
        watching = replace(config, fail_fast=False) if config.fail_fast else config
        self._waiting = None if seam is None else LiveChannel(watching, None)

    @property
    def has_failed(self) -> bool:
        """Whether the reply is not joined, so that what the turn reads must not be shown."""
        return isinstance(self.outcome, NoJoin)

    def reply(self) -> str:
        """The reply as it came, if there is a seam to join it at."""
        return "".join(self._reply)

    def feed(self, text: str) -> str:
        """The text that the turn may read, now that this has come."""
        self.received += len(text)
        if self.seam is not None:
            self._reply.append(text)
            if self.outcome is None:
                text = self._try_to_join(self.seam, text)
        text = self._held + text
        end = max(0, len(text) - (self._lag or 2 * LONGEST_WORD))
        if not self._lag and (settled := _SETTLED.match(text, end)):
            key = _MAY_END_IN_KEY.search(text, end, settled.end())
            end = settled.end() if key is None else key.start()
        self._held = text[end:]
        self.length += end
        return text[:end]

    def end(self) -> None:
        """No more will come, so settle the join. The rest of the text is still held back."""
        if self.seam is not None and self.outcome is None:
            self._held = self._settle(join(self.seam, self.reply()))

    def flush(self) -> str:
        """The rest of the text."""
        self.end()
        rest, self._held = self._held, ""
        self.length += len(rest)
        return rest

    def _try_to_join(self, seam: Seam, text: str) -> str:
        assert self._waiting is not None
        if self.received >= self._next_try:
            self._next_try = self.received * 9 // 8 + 8  # trying on each chunk would be quadratic
            outcome = join(seam, self.reply(), is_whole=False)
            if outcome is not NoJoin.TOO_SHORT:
                return self._settle(outcome)
        self._waiting.feed(text)
        return "" if self._waiting.stop is None else self._settle(NoJoin.NO_FIT)

    def _settle(self, outcome: Join | NoJoin) -> str:
        """A reply that is not joined still goes to the turn, whose monitors stop a runaway."""
        self.outcome = outcome
        return self.reply()[outcome.offset if isinstance(outcome, Join) else 0 :]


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
        following = self._finder(text, config, found, shown).find_in_last_part()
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
        if not (is_finished and _starts_again(seam, reply.reply(), verdict.config)):
            return False
        self.seam, self._repairs = None, ()
        return True

    def move_seam(self, result: Result[Any], shown: int) -> None:
        """Choose where to go on from after a result that the judge has rejected."""
        seam, config = self.seam, result.provenance.config
        found = None if self.filter is None else self.filter.outcome
        was_cut = result.ending in NOT_THE_MODELS_FAULT
        if found is NoJoin.TOO_SHORT and was_cut and not result.tool_calls:
            return  # the same request can be made again
        is_json = config is not None and (config.takes_text or result.cut_path is not None)
        if config is None or not (is_json and self._is_allowed_by(config)):
            self.seam = None
        elif seam is not None and isinstance(found, NoJoin) and seam.in_string:
            self.seam = self._seam_before_string(seam, config)
        # A reply that stops short after a doubtful join may have been a new document.
        elif seam is None or (isinstance(found, Join) and (was_cut or is_confirmed(seam, found))):
            self.seam = self._seam_in(result, config, found, shown)
        else:
            self.seam = None
        if self.seam is None:
            self._repairs = ()

    def _seam_in(
        self, result: Result[Any], config: Config, found: object, shown: int
    ) -> Seam | None:
        if not _is_only_cut(result):
            return None
        text, earlier = result.text, self.seam
        if result.ending in RUNAWAYS:
            text = before_runaway(text, result.provenance.runaway_start or 0)
            if earlier is not None and len(text) <= len(earlier.kept) + len(earlier.withheld):
                return None  # it ran away at the same place, and would likely do so a third time
        return self._finder(text, config, found, shown).find()

    def _seam_before_string(self, seam: Seam, config: Config) -> Seam | None:
        """A string that could not be finished is written again, but what came before it stays."""
        text = seam.kept + seam.withheld
        found = SeamFinder(text, config, self._is_prefill, may_part_strings=False).find()
        return found if found is not None and found.answer_length >= LONG_OVERLAP else None

    def _finder(self, text: str, config: Config, found: object, shown: int) -> SeamFinder:
        proven = proven_by(self.seam, found) if self.seam and isinstance(found, Join) else None
        return SeamFinder(text, config, self._is_prefill, proven, self.seam, shown)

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


def _starts_again(seam: Seam, reply: str, config: Config) -> bool:
    """Whether the reply is the whole answer in other words.

    A reply that holds only the remaining items, or that closes the answer where it was cut, is
    valid JSON too. So each array and string that was open must begin as it did, and the reply
    must get further than the cut text did.
    """
    replies = candidates_in(reply, config)
    if not replies or not replies[-1].is_closed():
        return False
    is_list = config.multiple == "all"
    new = [one.value for one in (replies if is_list else replies[-1:])]

    def holds(text: str, goes_on: Callable[[str, str], bool]) -> bool:
        values = candidates_in(text, config)
        open_end = values[-1].open_end
        old = [one.value for one in (values if is_list else values[-1:])]
        path = (len(old) - 1, *(() if open_end is None else open_end.cut_path))
        return _gets_further(old, new, path, goes_on)

    # The model has seen the kept text, but not what was withheld, which may come out differently.
    return holds(seam.kept, _begins_alike) and holds(seam.kept + seam.withheld, _is_not_shortened)


def _gets_further(old: Any, new: Any, path: Path, goes_on: Callable[[str, str], bool]) -> bool:
    """Whether `new` has all that `old` had on the way to the cut at `path`, and more there."""
    for step in path:
        if not _has_same_members(old, new, step):
            return False
        if step not in (old if isinstance(old, dict) else range(len(old))):
            return step in (new if isinstance(new, dict) else range(len(new)))
        old, new = old[step], new[step]
    if isinstance(old, str):
        return isinstance(new, str) and goes_on(_letters(old), _letters(new))
    if isinstance(old, (dict, list)):
        return _has_same_members(old, new, len(old)) and len(new) > len(old)
    return True


def _has_same_members(old: Any, new: Any, open_step: str | int) -> bool:
    """An object has all its keys again, and an array has most finished items in their places."""
    if isinstance(old, dict):
        return isinstance(new, dict) and old.keys() <= new.keys()
    if not (isinstance(old, list) and isinstance(new, list) and len(new) >= len(old)):
        return False
    finished = old[: int(open_step)]
    alike = sum(_letters(one) == _letters(two) for one, two in zip(finished, new, strict=False))
    return not finished or 2 * alike > len(finished)


def _begins_alike(old: str, new: str) -> bool:
    return len(new) > len(old) and new.startswith(old[:_ALIKE_START])


def _is_not_shortened(old: str, new: str) -> bool:
    return not (old and old.startswith(new))


def _letters(value: Any) -> str:
    """A value without its case, its punctuation and its spacing."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return "".join(filter(str.isalnum, text.casefold()))
