"""What to change when asking again, by why the last answer failed. Nothing here does I/O."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

from ..ending import BLOCKED, RUNAWAYS, Ending
from ..grammar.repairs import RepairKind
from ..options.config import Config
from ..providers.deltas import Call, Finish
from ..providers.endings import reason_of_exception
from ..providers.history import Message, Writer
from ..providers.wire import WireFormat
from ..result import ProblemKind, Result
from ..turn.text import LiveChannel
from ..turn.turn import Turn
from ..verdict.judge import with_attempts
from ..verdict.verdict import Verdict
from ..views.live import View
from . import prompts
from .replay import REPLAYS, Replay
from .resuming import MAY_HIDE_A_CUT, NOT_THE_MODELS_FAULT, Resumption, leaves_entries_out
from .seam import Seam

T = TypeVar("T")

Resume: TypeAlias = Literal["prefill", "ask"]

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
    """The policy for one answer. It does no I/O, so whoever makes the requests drives it.

    While `attempt` is not None: send it, `open` a turn (or `prepare` your own), feed that turn the
    reply, and `close` it here. The last verdict has the earlier ones as its `attempts`.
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
        self._resumption = None if resume is None else Resumption(resume == "prefill")
        self._writer = writer  # None follows the API that answered
        self._results: list[Result[T]] = []
        self._correction: list[Message] = []
        self._open_turn: Turn | None = None  # one that has read no further than the kept text

    def show(self, name: str, make_view: Callable[[Turn], View]) -> None:
        """The caller reads all the attempts through the view of this name."""
        self.replay = REPLAYS[name](make_view)

    def open(self, config: Config, live: bool, wire: WireFormat | None = None) -> Turn:
        """The turn that is to read the attempt's reply."""
        turn = self._open_turn
        if (
            turn is not None
            and turn.config is config
            and isinstance(turn.text, LiveChannel) == live
        ):
            turn.expect_reply(wire)
        else:
            turn = Turn(config, live, wire)
        self.prepare(turn)
        return turn

    def prepare(self, turn: Turn, *, is_shown: bool = False) -> None:
        """Give the attempt's turn the kept text, and have the reply joined to it.

        `is_shown` says that the caller follows the turn's text without a view.
        """
        replay, resumption = self.replay, self._resumption
        is_new, self._open_turn = turn is not self._open_turn, None
        if replay is not None and is_new:
            replay.watch(turn)
        is_shown = is_shown or replay is not None
        reply_filter = None if resumption is None else resumption.prepare(turn, is_shown)
        if replay is not None:
            replay.begin(reply_filter, is_new)

    def close(
        self,
        turn: Turn,
        *,
        is_last: bool = False,
        amend: Callable[[Verdict], None] | None = None,
    ) -> Result[T]:
        """End the attempt, decide on the next one, and return this one's result.

        `amend` tells the verdict what the turn cannot know about its source.
        """
        is_last = is_last or len(self._results) + 1 == self._allowed
        resumption = self._resumption
        verdict = None
        if resumption is not None and not is_last:
            verdict = resumption.take_middle_part(turn, self._shown())
        is_middle_part = verdict is not None
        if verdict is None:
            turn, verdict = self._judged(turn)
        elif self._seam is not None and turn.text.length() <= len(self._seam.kept):
            self._open_turn = turn
        if amend is not None:
            amend(verdict)
        is_last = is_last or verdict.ok or verdict.end.ending in BLOCKED
        if is_last:
            verdict.attempts = tuple(self._results)
        result: Result[T] = verdict.result() if is_middle_part else turn.close(None, is_last)
        if is_last and turn.config.on_result != self.config.on_result:
            self.config.notify(result)  # another guard's config judged it
        self._go_on(result, is_last, moves_seam=not is_middle_part)
        return result

    def record(self, result: Result[T]) -> None:
        """End the attempt with a verdict that was made elsewhere, and that stands as it is."""
        is_last = result.ok or result.ending in BLOCKED or len(self._results) + 1 == self._allowed
        if self.replay is not None:
            self.replay.view = None
        if self._resumption is not None:
            self._resumption.filter = None
        self._open_turn = None
        self._go_on(self._as_final(result) if is_last else result, is_last, moves_seam=True)

    def take_whole(self, reply: Any) -> None:
        """Read an attempt that came as a stored response, or as the caller's own `Result`."""
        is_shown = self.replay is not None
        if not isinstance(reply, Result):
            turn = self.open(self.config, is_shown)
            turn.feed(reply)
            self.close(turn)
        elif self._stands_as_it_is(reply):
            self.record(reply)
        else:
            turn = self.open(self.config_for(reply.provenance.config), is_shown)
            calls = enumerate(reply.tool_calls)
            turn.take([reply.text, *(Call(n, c.id, c.name, c.result.text) for n, c in calls)])
            turn.take([Finish(reply.finish_reason or "", reply.ending)])
            self.close(turn, amend=lambda verdict: verdict.take_origin_from(reply))

    def outcome(self) -> Result[T] | None:
        """Make no more attempts, and return the last result. None if no attempt has ended."""
        if self.attempt is not None and self._results:
            self._go_on(self._as_final(self._results.pop()), True, moves_seam=False)
        return self._results[-1] if self._results else None

    def config_for(self, own: Config | None) -> Config:
        """What judges a stream or a result that has a config of its own: ours, if it checks."""
        return self.config if own is None or self._checks_something() else own

    def response_in(self, error: Exception) -> Any:
        """The response behind an SDK's exception for a token limit or a filter. Others go on up."""
        reason = reason_of_exception(error)
        if reason is None:
            raise error
        return getattr(error, "completion", None) or {"choices": [{"finish_reason": reason}]}

    def attach_attempts(self, error: BaseException) -> None:
        """Give an exception that ends the retries the results so far, as its `attempts`."""
        own = getattr(error, "attempts", ())
        if isinstance(own, tuple) and all(isinstance(one, Result) for one in own):
            vars(error)["attempts"] = tuple(self._results)

    @property
    def _seam(self) -> Seam | None:
        return None if self._resumption is None else self._resumption.seam

    def _shown(self) -> int:
        return 0 if self.replay is None else self.replay.shown

    def _checks_something(self) -> bool:
        return self.config.schema is not None or self.config.tools is not None

    def _judged(self, turn: Turn) -> tuple[Turn, Verdict]:
        """The verdict, with its turn. A reply that is a new answer is read again on its own."""
        verdict = turn.verdict()
        if self._resumption is not None:
            self._resumption.check_join(verdict)
            if self._resumption.take_new_answer(verdict):
                refused, turn = verdict, self.open(turn.config, self.replay is not None)
                turn.take([refused.text, Finish("", refused.end.ending)])
                verdict = turn.verdict()
                verdict.end, verdict.record = refused.end, refused.record
        if self.replay is not None:
            self.replay.calls.complete(verdict)
        return turn, verdict

    def _stands_as_it_is(self, given: Result[Any]) -> bool:
        """Whether reading the text of the caller's own verdict again could add nothing to it."""
        if self._seam is not None:
            is_unusable = any(error.kind in _UNUSABLE for error in given.errors)
            return not given.ok and (bool(given.tool_calls) or is_unusable)
        has_skipped = any(one.kind is RepairKind.SKIPPED_ITEM for one in given.repairs)
        must_check = self._checks_something() and not has_skipped
        return not given.ok or not (must_check or self.replay)

    def _as_final(self, result: Result[T]) -> Result[T]:
        final = with_attempts(result, tuple(self._results)) if self._results else result
        self.config.notify(final)
        return final

    def _go_on(self, result: Result[T], is_last: bool, *, moves_seam: bool) -> None:
        assert self.attempt is not None
        self._results.append(result)
        if self._resumption is not None and moves_seam and not is_last:
            self._resumption.move_seam(result, self._shown())
        self.attempt = None if is_last else self._after(self.attempt, result)

    def _after(self, attempt: Attempt, result: Result[Any]) -> Attempt:
        kinds = {error.kind for error in result.errors}
        is_cut = (not kinds or ProblemKind.CUT_OFF in kinds) and not leaves_entries_out(result)
        needs_room = result.ending is Ending.TOKEN_LIMIT or (
            is_cut and result.ending in MAY_HIDE_A_CUT
        )
        is_blameless = (
            is_cut
            and ProblemKind.SYNTAX not in kinds
            and (needs_room or result.ending in NOT_THE_MODELS_FAULT)
        )
        writer, seam = self._writer or self._last_writer(), self._seam
        if seam is None and (not is_blameless or self._has_told_of_calls(result)):
            self._correct(result, writer)
        return Attempt(
            attempt.number + 1,
            result,
            prefix="" if seam is None else seam.kept,
            messages=[*self._correction, *(prompts.continuation(seam, writer) if seam else [])],
            _token_limit_cuts=attempt._token_limit_cuts + needs_room,
        )

    def _has_told_of_calls(self, result: Result[Any]) -> bool:
        """An earlier correction may say that a call was not run, which has been run since."""
        has_made_calls = self.replay is not None and bool(self.replay.calls.calls)
        return has_made_calls and bool(self._correction) and bool(result.tool_calls)

    def _correct(self, result: Result[Any], writer: Writer) -> None:
        made = None if self.replay is None else self.replay.calls
        if made is not None and made.is_contradicted:
            return  # this turn lacks calls that were run, so the last correction says more
        already_run = 0 if made is None else len(made.calls)
        self._correction = prompts.correction(result, writer, already_run)
        if made is not None:
            is_told = result.ending not in RUNAWAYS
            made.awaited = len(result.tool_calls) - already_run if is_told else 0

    def _last_writer(self) -> Writer:
        """An attempt that failed before it wrote anything may not show which API it was."""
        written = (one for one in reversed(self._results) if one.text or one.tool_calls)
        return next(written, self._results[-1]).provenance.record.writer
