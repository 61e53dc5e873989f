"""One choice of a reply: the turn that reads it, and what its client may be given of it."""

import re
from typing import Any, NamedTuple

from ..ending import Ending
from ..monitors.changes import ViewRequest
from ..result import (
    GuardError,
    MalformedError,
    ProblemKind,
    Result,
    RunawayError,
    Status,
    ToolCall,
    error_for,
)
from ..turn import stored
from ..turn.text import LiveChannel
from ..turn.turn import Turn
from .json_text import JsonWriter, json_of, value_of
from .request import GuardedRequest

# The reply is not all that the model meant to say.
_UNFINISHED = frozenset([ProblemKind.CUT_OFF, ProblemKind.BLOCKED, ProblemKind.PROVIDER])
# Frameworks check these themselves, and tell the model what was wrong.
_LEFT_TO_THE_CLIENT = frozenset([ProblemKind.SCHEMA, ProblemKind.UNKNOWN_TOOL])
_PROSE = frozenset([ProblemKind.NO_JSON, ProblemKind.TEXT_CALL])

_RAN_ON = (
    "The answer was finished, but the reply went on without ending. The answer is in error.result."
)
_DIVERGED = (
    "The answer needed a repair in a part that had already been streamed. "
    "Ask without streaming, or with attempts above 1, to get it repaired."
)
_NOT_EDITABLE = (
    "The reply needs a repair, and this API's replies are not rewritten. "
    "The repaired answer is in error.result."
)
_OPENS = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```\w*\s*)?([{\[])?", re.DOTALL)


class ClientCall(NamedTuple):
    """A tool call as the client gets it."""

    id: str | None
    name: str
    arguments: str  # JSON text, or the free text of a custom tool


class Delivery(NamedTuple):
    """All that the client gets of one choice."""

    text: str | None  # None leaves the text as the server sent it
    calls: list[ClientCall]


class Choice:
    """While the reply arrives, `take_text` gives the text that no verdict will take back."""

    def __init__(
        self,
        turn: Turn,
        request: GuardedRequest,
        *,
        is_live: bool,
        is_editable: bool,
        has_retries: bool,
    ) -> None:
        self.turn = turn
        self.edits_text = is_editable and (
            request.asks_for_json or turn.config.text_calls or has_retries
        )
        """If false, the text goes on as it comes, and `take_text` gives nothing."""
        self._request = request
        self._read = 0  # how much of the turn's text has been looked at
        self._sent: list[str] = []
        self._spaces = ""  # they wait for more text, since APIs refuse a text of only spaces
        self._has_words = False
        self._offered = 0  # the length of the server's pieces that `take_text` has been given
        self._final: str | None = None  # the whole text for the client, once there is a verdict
        self._is_as_written = False
        self._taken = 0  # how much of the whole text has been sent
        self._is_editable = is_editable
        self._has_retries = has_retries  # JSON then waits, since a later attempt may replace it
        self._json: JsonWriter | None = None
        if request.asks_for_json and is_live and is_editable and not has_retries:
            schema = turn.config.schema
            self._json = JsonWriter(None if schema is None else schema.layout)
            turn.subscribe(ViewRequest(None))

    def is_plain_prose(self) -> bool:
        """Whether the verdict will change nothing, so that even the end reason need not wait."""
        turn = self.turn
        may_hide_call = bool(turn.config.tools) and turn.has_reported_cut()
        is_checked = self.edits_text or self._request.needs_json or turn.calls or may_hide_call
        return not (is_checked or self._opens_as_json())

    def has_unsent_text(self) -> bool:
        """Whether the verdict may still add to the text, so that its block must stay open."""
        return self.edits_text and (self._json is not None or self._read < self.turn.text.length())

    def take_text(self, piece: object) -> str:
        """What to send in place of this piece of the server's text."""
        self._offered += len(piece) if isinstance(piece, str) else 0
        if self._final is not None:
            # A text that needed no repair keeps its blocks, to which citations may refer.
            return self._take_final(self._offered if self._is_as_written else len(self._final))
        text = self._new_prose() if self._json is None else self._new_json(self._json)
        self._sent.append(text)
        return text

    def take_end_of_block(self) -> str:
        """What to send before one of the API's blocks of text is closed."""
        text = self.take_text("")
        if self._final is None and self._has_words:
            self._sent.append(self._spaces)
            text, self._spaces = text + self._spaces, ""
        return text

    def take_rest(self) -> str:
        """After `deliver`: all of the text that has not been taken."""
        return "" if self._final is None else self._take_final(len(self._final))

    def _take_final(self, end: int) -> str:
        assert self._final is not None
        text = self._final[self._taken : end]
        self._taken += len(text)
        return text

    def _new_json(self, writer: JsonWriter) -> str:
        channel = self.turn.text
        assert isinstance(channel, LiveChannel)
        text = channel.since(self._read)
        self._read += len(text)
        return writer.take(text, channel.take_changes())

    def _new_prose(self) -> str:
        if self._request.asks_for_json or (
            self._has_retries and self._opens_as_json() is not False
        ):
            return ""
        text, self._read = self.turn.text_without_calls(self._read)
        words = text.rstrip()
        if not words:
            self._spaces += text
            return ""
        self._has_words = True
        lead, self._spaces = self._spaces, text[len(words) :]
        return lead + words

    def _opens_as_json(self) -> bool | None:
        text = self.turn.text_without_calls(0)[0]
        found = _OPENS.match(text)
        assert found is not None
        return True if found[1] else None if found.end() == len(text) else False

    def _words(self, result: Result[Any]) -> str:
        """The text of a closed turn, without the calls that are written in it."""
        return self.turn.text_without_calls(0)[0] if result.tool_calls else result.text

    def is_rejected(self, result: Result[Any]) -> bool:
        """Whether asking again could help. Prose is never rejected, even if it is cut."""
        kinds = {problem.kind for problem in result.errors}
        if result.ok or _is_paused(result):
            return self._error_in(result) is not None
        is_checked = self._request.needs_json or result.tool_calls or ProblemKind.TEXT_CALL in kinds
        return bool(is_checked) or self._error_in(result) is not None

    def deliver(self, result: Result[Any]) -> Delivery:
        """What the verdict lets the client have. Raises a `GuardError` if that is nothing."""
        if error := self._error_in(result):
            raise error
        calls = [_client_call(call, result) for call in result.tool_calls]
        if not self._is_editable and _needs_editing(self.turn, result):
            raise MalformedError(_NOT_EDITABLE, result)
        if not self.edits_text:
            return Delivery(None, calls)
        sent = "".join(self._sent)
        words = text = self._words(result)
        data = result.data
        if calls:
            text = words if words == result.text else words[: max(len(words.rstrip()), len(sent))]
            data = self._shown_value()
        elif self._request.asks_for_json and not (_is_prose(result) or _is_paused(result)):
            text = _json_for(result, result)
            data = value_of(text)
        rest: str | None = text[len(sent) :]
        if not text.startswith(sent):
            rest = None if self._json is None else self._json.rest(data, words)
        if rest is None:
            raise MalformedError(_DIVERGED, result) if result.ok else error_for(result)
        self._final, self._taken = sent + rest, len(sent)
        self._is_as_written = self._final == result.text and not result.attempts
        return Delivery(None if self._is_as_written else self._final, calls)

    def _shown_value(self) -> Any:
        channel = self.turn.text
        return channel.value() if isinstance(channel, LiveChannel) else None

    def _error_in(self, result: Result[Any]) -> GuardError | None:
        """Why a client would be misled by any part of this reply."""
        kinds = {problem.kind for problem in result.errors}
        if self.turn.is_stopped() or result.ending is Ending.STALLED:
            return RunawayError(_RAN_ON, result) if result.ok else error_for(result)
        if _is_paused(result):
            return None
        if result.tool_calls:
            return error_for(result) if kinds - _LEFT_TO_THE_CLIENT else None
        if kinds & _UNFINISHED and (self._request.needs_json or ProblemKind.TEXT_CALL in kinds):
            return error_for(result)
        if self.turn.config.text_calls and ProblemKind.SYNTAX in kinds:
            return error_for(result)
        if not self._request.asks_for_json and self._opens_as_json():
            again = stored.parse(result.text, type(self.turn.config)(), result.ending.value)
            if again.cut_path is not None:
                return error_for(again)
        return None


def _is_paused(result: Result[Any]) -> bool:
    """Whether the client will go on with this turn, and nothing in it was cut."""
    is_unfinished = any(problem.kind in _UNFINISHED for problem in result.errors)
    return is_unfinished and result.ending is Ending.UNKNOWN and result.cut_path is None


def _needs_editing(turn: Turn, result: Result[Any]) -> bool:
    """Whether a client might take the reply as it stands for something that it does not mean."""
    if not result.tool_calls:
        return result.ok and _is_guessed(result)
    is_written = any(call.markup is not None for call in turn.calls)
    repaired = [call.result for call in result.tool_calls if call.result.repairs]
    return is_written or any(_is_guessed(one) or value_of(one.text) is None for one in repaired)


def _is_guessed(result: Result[Any]) -> bool:
    return any(repair.guess for repair in result.repairs)


def _is_prose(result: Result[Any]) -> bool:
    return bool(result.errors) and all(problem.kind in _PROSE for problem in result.errors)


def _client_call(call: ToolCall, turn: Result[Any]) -> ClientCall:
    return ClientCall(call.id, call.name, _json_for(call.result, turn))


def _json_for(result: Result[Any], turn: Result[Any]) -> str:
    """The text of an answer or of a call's arguments. Raises the turn's error if it has none."""
    if result.status is Status.VALID:
        return result.text
    if result.status is Status.REJECTED:
        is_whole = result.cut_path is None
        if not (is_whole and all(one.kind in _LEFT_TO_THE_CLIENT for one in result.errors)):
            raise error_for(turn)
        if value_of(result.text) is not None:
            return result.text
        if _is_guessed(result):
            raise error_for(turn)  # a guess that gives a misfit is likely to be wrong
    return json_of(result.data, result.text)
