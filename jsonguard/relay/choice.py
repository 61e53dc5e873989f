"""One choice of a reply: the turn that reads it, and all that its client may be given of it."""

from typing import Any, NamedTuple

from ..ending import BLOCKED, Ending
from ..result import GuardError, MalformedError, Result, RunawayError, error_for
from ..retry.policy import Retries
from ..turn.text import LiveChannel
from ..turn.turn import Turn
from . import rules
from .request import GuardedRequest
from .rules import ClientCall
from .text import OutgoingText, StreamedJson, StreamedProse, TextOpening

_RAN_ON = "The answer was finished, but the reply went on without ending."
_DIVERGED = (
    "The answer needed a repair in a part that had already been streamed. "
    "Ask without streaming, or with attempts above 1, to get it repaired."
)


class Delivery(NamedTuple):
    """All that the client gets of one choice."""

    text: str | None  # None leaves the text as the server sent it
    calls: list[ClientCall]


class Choice:
    """Reads one attempt. Unless `is_rewritten`, the reply can only be passed on or withheld."""

    def __init__(
        self,
        turn: Turn,
        request: GuardedRequest,
        retries: Retries[Any] | None,
        *,
        is_rewritten: bool,
    ) -> None:
        self.turn = turn
        self._request = request
        self._retries = retries
        self._is_rewritten = is_rewritten
        self._opening = TextOpening(turn)
        may_change = request.asks_for_json or turn.config.text_calls or retries is not None
        self.edits_text = is_rewritten and may_change
        """If false, the server's text goes on as it comes, and `text` gives nothing."""
        self.text = self._outgoing_text()
        if retries is not None:
            retries.prepare(turn, is_shown=not request.asks_for_json)

    def _outgoing_text(self) -> OutgoingText:
        """JSON waits if a later attempt, `partial` or `multiple` may put another in its place."""
        turn, has_retries = self.turn, self._retries is not None
        if not (self.edits_text and isinstance(turn.text, LiveChannel)):
            return OutgoingText(turn)
        if not self._request.asks_for_json:
            return StreamedProse(turn, self._opening if has_retries else None)
        is_only_value = turn.config.partial == turn.config.multiple == "reject"
        return StreamedJson(turn) if is_only_value and not has_retries else OutgoingText(turn)

    def is_plain_prose(self) -> bool:
        """Whether the verdict will change nothing, so that even the end reason need not wait."""
        turn = self.turn
        may_hide_call = bool(turn.config.tools) and turn.has_reported_cut()
        is_checked = self.edits_text or self._request.needs_json or turn.calls or may_hide_call
        return not (is_checked or self.has_unfinished_call() or self._opening.is_json())

    def has_last_event(self) -> bool:
        """Whether the turn has read the event after which SDKs stop reading."""
        return self.turn.decoder is not None and self.turn.decoder.has_last_event()

    def has_unfinished_call(self) -> bool:
        """Whether a call that the turn does not judge, such as to a custom tool, lacks its end.

        The client may well run it, since a request does not always show us its tools.
        """
        return self.turn.decoder is not None and self.turn.decoder.has_unfinished_call()

    def close(self) -> Result[Any]:
        """The verdict. JSON that only the prompt asked for is judged as an answer if it is open."""
        turn = self.turn
        if not (turn.calls or turn.expects_answer):
            turn.expects_answer = self._opening.may_be_open_json()
        return turn.close() if self._retries is None else self._retries.close(turn)

    def is_rejected(self, result: Result[Any]) -> bool:
        """Whether to ask again, if that is allowed."""
        return self._error_in(result) is not None or rules.is_worth_a_retry(
            result, is_json=self._request.needs_json, knows_tools=bool(self.turn.config.tools)
        )

    def deliver(self, result: Result[Any]) -> Delivery:
        """What the verdict lets the client have. Raises a `GuardError` if that is nothing."""
        if error := self._error_in(result):
            raise error
        calls = rules.client_calls(result)
        if not self._is_rewritten:
            is_written = any(call.markup is not None for call in self.turn.calls)
            rules.check_as_it_stands(result, has_written_calls=is_written)
        if not self.edits_text:
            return Delivery(None, calls)
        whole = self._whole_text(result)
        is_as_written = whole == self.turn.text.text() and not result.attempts
        self.text.settle(whole, keeps_blocks=is_as_written)
        return Delivery(None if is_as_written else whole, calls)

    def _whole_text(self, result: Result[Any]) -> str:
        """All of the client's text, which has to begin with what it was sent."""
        text, answer = result.text, None
        if result.tool_calls:
            text = self.turn.text_without_calls(0)[0]
            if len(text) < self.turn.text.length():  # drop the spaces around written calls
                text = text[: max(len(text.rstrip()), len(self.text.sent()))]
        elif self._request.asks_for_json and not self._is_plain_refusal(result):
            answer = rules.client_answer(result)
        whole = self.text.finished_as(answer or text, is_answer=answer is not None)
        if whole is None:
            raise error_for(result) if result.errors else MalformedError(_DIVERGED, result)
        return whole

    def _error_in(self, result: Result[Any]) -> GuardError | None:
        turn = self.turn
        if turn.is_stopped() or result.ending is Ending.STALLED:
            return RunawayError(_RAN_ON, result) if result.ok else error_for(result)
        has_call_markup = len(turn.text_without_calls(0)[0]) < turn.text.length()
        opens_as_json = turn.expects_answer and self._opening.is_json() is True
        is_json_due = self._request.needs_json and not self._is_plain_refusal(result)
        has_call = has_call_markup or self.has_unfinished_call()
        is_misleading = rules.would_mislead(
            result,
            is_prose=not (is_json_due or opens_as_json or has_call),
            text_calls=turn.config.text_calls,
            may_be_call=has_call or is_json_due or not opens_as_json,
        )
        return error_for(result) if is_misleading else None

    def _is_plain_refusal(self, result: Result[Any]) -> bool:
        """Whether a refusal or a filter left no JSON. The API's own fields then tell the client."""
        return result.ending in BLOCKED and not result.data and result.cut_path is None
