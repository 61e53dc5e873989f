"""What to change when asking again, by why the last answer failed. Nothing here does I/O."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

from ..config import Config
from ..ending import BLOCKED, RUNAWAYS, Ending
from ..grammar.repairs import RepairKind
from ..providers.history import Message, Writer
from ..result import ProblemKind, Repair, Result, origin_of, record_of
from ..turn.turn import Turn
from . import prompts
from .joining import Failure, Join, is_confirmed, proven_by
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


@dataclass(frozen=True, slots=True)
class Attempt:
    """What a retried call needs to know. `number` counts from 1."""

    number: int = 1
    previous: Result[Any] | None = None
    feedback: list[Any] = field(default_factory=list)
    """One Chat message that names what was wrong, or none. `messages` says more, to any API."""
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
    """The retry loop: ask `attempt`, `prepare` its turn, `record` the result, until it is None."""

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
        self.seam: Seam | None = None  # where the attempt goes on from
        self.reply_filter: ReplyFilter | None = None
        self._allowed = attempts
        self._resume = resume
        self._writer = writer  # None follows the API that answered
        self._results: list[Result[T]] = []
        self._seams: tuple[Repair, ...] = ()
        self._correction: list[Message] = []

    def prepare(self, turn: Turn) -> None:
        """Give the attempt's turn the kept text, and have the reply joined to it."""
        if self._resume is not None:
            turn.text.feed("" if self.seam is None else self.seam.kept)
            turn.text.filter = self.reply_filter = ReplyFilter(self.seam, turn.config)

    def record(self, result: Result[T], *, shown: int = 0, is_last: bool = False) -> Result[T]:
        """Return the attempt's final verdict. A view has shown `shown` of its text for good."""
        assert self.attempt is not None
        if self.reply_filter is not None:
            result = self.reply_filter.judged(result, self._seams)
        self._results.append(result)
        if is_last or result.ok or result.ending in BLOCKED or len(self._results) == self._allowed:
            self.attempt = None
        else:
            self._move_seam(result, shown)
            self.attempt = self._after(self.attempt, result)
        self.reply_filter = None
        return result

    def outcome(self) -> Result[T] | None:
        """The last result, with the earlier ones in it. None if no attempt has ended."""
        results = self._results
        return replace(results[-1], attempts=tuple(results[:-1])) if results else None

    def _move_seam(self, result: Result[Any], shown: int) -> None:
        reply = self.reply_filter
        found = None if reply is None else reply.outcome
        was_cut = result.ending in _NOT_THE_MODELS_FAULT
        if found is Failure.TOO_SHORT and was_cut and not result.tool_calls:
            return  # the same request can be made again
        # A reply that stops short after a doubtful join may have been a new document.
        is_sound = self.seam is None or (
            isinstance(found, Join) and (was_cut or is_confirmed(self.seam, found))
        )
        self.seam = self._next_seam(result, found, shown) if is_sound else None
        self._seams = () if self.seam is None or reply is None else reply.seams

    def _next_seam(self, result: Result[Any], found: object, shown: int) -> Seam | None:
        old, origin, text = self.seam, origin_of(result), result.text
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
        feedback = attempt.feedback
        if not is_blameless:
            feedback = [{"role": "user", "content": prompts.complaint(result)}]
            if self.seam is None:
                self._correction = prompts.correction(result, writer)
        going_on = [] if self.seam is None else prompts.continuation(self.seam, writer)
        return Attempt(
            attempt.number + 1,
            result,
            feedback,
            prefix="" if self.seam is None else self.seam.kept,
            messages=[*self._correction, *going_on],
            _token_limit_cuts=attempt._token_limit_cuts + needs_room,
        )

    def _last_writer(self) -> Writer:
        """An attempt that failed before it wrote anything may not show which API it was."""
        written = (one for one in reversed(self._results) if one.text or one.tool_calls)
        return record_of(next(written, self._results[-1])).writer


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
