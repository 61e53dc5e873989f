"""What to change when asking again, by why the last answer failed. Nothing here does I/O."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

from ..config import Config
from ..ending import BLOCKED, RUNAWAYS, Ending
from ..grammar.repairs import RepairKind
from ..providers.deltas import Call, Finish
from ..providers.endings import reason_of_exception
from ..providers.history import Message, Writer
from ..result import ProblemKind, Repair, Result, origin_of, record_of
from ..turn.turn import Turn
from . import prompts
from .joining import Failure, Join, is_confirmed, proven_by
from .replay import REPLAYS, Replay
from .reply_filter import ReplyFilter
from .seam import Seam, before_runaway, find_seam

T = TypeVar("T")

Resume: TypeAlias = Literal["prefill", "ask"]

_NOT_THE_MODELS_FAULT = (
    Ending.TOKEN_LIMIT,
    Ending.DISCONNECTED,
    Ending.PROVIDER_ERROR,
    Ending.STALLED,
)
# Some servers report a normal end, or none, for an answer that their token limit cut.
_MAY_HIDE_A_CUT = (Ending.STOP, Ending.UNKNOWN)
# The text of a result with such a problem is not worth joining.
_UNUSABLE = (ProblemKind.BLOCKED, ProblemKind.LIMIT, ProblemKind.PROVIDER)


@dataclass(frozen=True, slots=True)
class Attempt:
    """What a retried call needs to know. `number` counts from 1."""

    number: int = 1
    previous: Result[Any] | None = None
    prefix: str = ""
    """The text that is kept from a cut answer. While it is set, turn JSON mode off."""
    messages: list[Any] = field(default_factory=list)
    """What to add to the request's messages, in the shape of the API that answered."""
    _token_limit_cuts: int = field(default=0, repr=False)

    def budget(self, tokens: int, cap: int | None = None) -> int:
        """`tokens`, doubled for each earlier answer that the token limit cut, up to `cap`."""
        if cap is not None and (not isinstance(cap, int) or cap < 1):
            raise ValueError(f"cap must be a whole number of at least 1, not {cap!r}")
        doubled = tokens << self._token_limit_cuts
        return doubled if cap is None else min(doubled, cap)


class Retries(Generic[T]):
    """The policy for one answer. It does no I/O, so whoever makes the requests drives it:

    While `attempt` is not None, send it, `prepare` a new turn, feed that the reply, and `close`
    it here. Then `outcome` has the verdict.
    """

    def __init__(
        self,
        config: Config,
        attempts: int,
        resume: Resume | None = None,
        writer: Writer | None = None,
    ) -> None:
        if not isinstance(attempts, int) or attempts < 1:
            raise ValueError(f"attempts must be a whole number of at least 1, not {attempts!r}")
        if resume is not None and resume not in get_args(Resume):
            raise ValueError(f'resume must be None, "prefill" or "ask", not {resume!r}')
        self.config = config
        self.attempt: Attempt | None = Attempt()
        self.replay: Replay | None = None  # set if the attempts are shown through a view
        self._allowed = attempts
        self._resume = resume
        self._writer = writer  # None follows the API that answered
        self._seam: Seam | None = None  # where the attempt goes on from
        self._filter: ReplyFilter | None = None
        self._results: list[Result[T]] = []
        self._given: Result[Any] | None = None
        self._outcome: Result[T] | None = None
        self._seams: tuple[Repair, ...] = ()
        self._correction: list[Message] = []

    def show(self, view: str) -> None:
        """The caller reads all the attempts through the view of this name."""
        self.replay = REPLAYS[view]()

    def prepare(self, turn: Turn) -> None:
        """Give the attempt's turn the kept text, and have the reply joined to it."""
        if self._resume is not None:
            turn.text.feed("" if self._seam is None else self._seam.kept)
            turn.text.filter = self._filter = ReplyFilter(self._seam, turn.config)
        if self.replay is not None:
            self.replay.follow(self._filter)

    def close(self, turn: Turn, *, is_last: bool = False) -> Result[T]:
        """Close the attempt's turn, decide on the next attempt, and return this one's verdict."""
        if self._given is not None:
            turn.verdict().take_origin_from(self._given)
        result = turn.close()
        if self._filter is not None:
            result = self._filter.judged(result, self._seams)
        self.record(result, is_last=is_last)
        return result

    def record(self, result: Result[T], *, is_last: bool = False) -> None:
        """Decide on the next attempt, from a verdict on this one that was made elsewhere."""
        assert self.attempt is not None
        self._results.append(result)
        if is_last or result.ok or result.ending in BLOCKED or len(self._results) == self._allowed:
            self.attempt = None
        else:
            self._move_seam(result, 0 if self.replay is None else self.replay.shown)
            self.attempt = self._after(self.attempt, result)
        self._filter = self._given = None

    def outcome(self) -> Result[T] | None:
        """The last result, with the earlier ones in it. None if no attempt has ended."""
        if self._outcome is None and self._results:
            self._outcome = replace(self._results[-1], attempts=tuple(self._results[:-1]))
        return self._outcome

    def attach_attempts(self, error: BaseException) -> None:
        """Give an exception that ends the retries the results so far, as its `attempts`."""
        own = getattr(error, "attempts", ())
        if isinstance(own, tuple) and all(isinstance(one, Result) for one in own):
            vars(error)["attempts"] = tuple(self._results)

    def response_in(self, error: Exception) -> Any:
        """The response behind an SDK's exception for a token limit or a filter. Others go on up."""
        reason = reason_of_exception(error)
        if reason is None:
            raise error
        return getattr(error, "completion", None) or {"choices": [{"finish_reason": reason}]}

    def judging(self, own: Config | None) -> Config:
        """What judges a stream or a result that has a config of its own: ours, if it checks."""
        return self.config if own is None or _checks_something(self.config) else own

    def config_for(self, given: Result[Any]) -> Config:
        origin = origin_of(given)
        return self.judging(None if origin is None else origin.config)

    def takes_as_it_is(self, given: Result[Any]) -> bool:
        """Whether reading the text of the caller's own verdict again could add nothing to it."""
        if self._seam is not None:
            is_unusable = any(error.kind in _UNUSABLE for error in given.errors)
            return not given.ok and (bool(given.tool_calls) or is_unusable)
        has_skipped = any(one.kind is RepairKind.SKIPPED_ITEM for one in given.repairs)
        must_check = _checks_something(self.config) and not has_skipped
        return not given.ok or not (must_check or self.replay)

    def read_again(self, given: Result[Any], turn: Turn) -> None:
        """Feed a prepared turn what the caller's own verdict was made from."""
        self._given = given
        calls = [
            Call(n, one.id, one.name, one.result.text) for n, one in enumerate(given.tool_calls)
        ]
        turn.take([given.text, *calls, Finish(given.finish_reason or "", given.ending)])

    def _move_seam(self, result: Result[Any], shown: int) -> None:
        reply = self._filter
        found = None if reply is None else reply.outcome
        was_cut = result.ending in _NOT_THE_MODELS_FAULT
        if found is Failure.TOO_SHORT and was_cut and not result.tool_calls:
            return  # the same request can be made again
        # A reply that stops short after a doubtful join may have been a new document.
        is_sound = self._seam is None or (
            isinstance(found, Join) and (was_cut or is_confirmed(self._seam, found))
        )
        self._seam = self._next_seam(result, found, shown) if is_sound else None
        self._seams = () if self._seam is None or reply is None else reply.seams

    def _next_seam(self, result: Result[Any], found: object, shown: int) -> Seam | None:
        old, origin, text = self._seam, origin_of(result), result.text
        if not (origin and _may_resume(origin.config, self._resume) and _is_only_cut(result)):
            return None
        if result.ending in RUNAWAYS:
            text = before_runaway(text, origin.runaway_start or 0)
            if old is not None and len(text) <= len(old.kept) + len(old.withheld):
                return None  # it ran away at the same place, and would likely do so a third time
        return find_seam(
            text,
            origin.config,
            is_prefill=self._resume == "prefill",
            proven=proven_by(old, found) if old and isinstance(found, Join) else None,
            earlier=0 if old is None else len(old.kept),
            shown=shown,
        )

    def _after(self, attempt: Attempt, result: Result[Any]) -> Attempt:
        kinds = {error.kind for error in result.errors}
        is_cut = not kinds or ProblemKind.CUT_OFF in kinds
        needs_room = result.ending is Ending.TOKEN_LIMIT or (
            is_cut and result.ending in _MAY_HIDE_A_CUT
        )
        is_blameless = (
            is_cut
            and ProblemKind.SYNTAX not in kinds
            and (needs_room or result.ending in _NOT_THE_MODELS_FAULT)
        )
        writer = self._writer or self._last_writer()
        if not is_blameless and self._seam is None:
            self._correction = prompts.correction(result, writer)
        going_on = [] if self._seam is None else prompts.continuation(self._seam, writer)
        return Attempt(
            attempt.number + 1,
            result,
            prefix="" if self._seam is None else self._seam.kept,
            messages=[*self._correction, *going_on],
            _token_limit_cuts=attempt._token_limit_cuts + needs_room,
        )

    def _last_writer(self) -> Writer:
        """An attempt that failed before it wrote anything may not show which API it was."""
        written = (one for one in reversed(self._results) if one.text or one.tool_calls)
        return record_of(next(written, self._results[-1])).writer


def _checks_something(config: Config) -> bool:
    return config.schema is not None or config.tools is not None


def _may_resume(config: Config, resume: Resume | None) -> bool:
    """A seam is a repair, and a guess unless it is a prefill, so the options may rule it out."""
    is_refused = RepairKind.RESUMED in config.refused or (
        resume == "ask" and config.repair != "all"
    )
    return resume is not None and not is_refused and config.takes_text


def _is_only_cut(result: Result[Any]) -> bool:
    """Whether this is text with nothing wrong but its cut. A partial answer has no errors."""
    kinds = {error.kind for error in result.errors}
    has_cause = result.ending in (*_NOT_THE_MODELS_FAULT, *_MAY_HIDE_A_CUT, *RUNAWAYS)
    is_cut = not kinds or kinds - {ProblemKind.PROVIDER} == {ProblemKind.CUT_OFF}
    return has_cause and is_cut and not result.tool_calls
