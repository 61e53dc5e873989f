"""One choice of a reply: the turn that reads it, and the text that its client is sent."""

from typing import Any, NamedTuple

from ..ending import Ending
from ..monitors.changes import ViewRequest
from ..result import GuardError, MalformedError, Result, RunawayError, error_for
from ..retry.policy import Retries
from ..scan.scanner import Scanner
from ..scan.segments import MARKUP, REASONING, VALUE, WORDS
from ..turn.text import LiveChannel
from ..turn.turn import Turn
from . import rules
from .json_text import JsonWriter, value_of
from .request import GuardedRequest
from .rules import ClientCall

_LONGEST_PREAMBLE = 200  # characters

_RAN_ON = (
    "The answer was finished, but the reply went on without ending. The answer is in error.result."
)
_DIVERGED = (
    "The answer needed a repair in a part that had already been streamed. "
    "Ask without streaming, or with attempts above 1, to get it repaired."
)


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
        retries: Retries[Any] | None,
        *,
        is_editable: bool,
    ) -> None:
        self.turn = turn
        may_change = request.asks_for_json or turn.config.text_calls or retries is not None
        self.edits_text = is_editable and may_change
        """If false, the text goes on as it comes, and `take_text` is not to be called."""
        self._request = request
        self._retries = retries  # with them JSON waits, since a later attempt may replace it
        self._is_editable = is_editable
        self._opening = _TextOpening(turn)
        self._json: JsonWriter | None = None
        self._read = 0  # how much of the turn's text has been looked at
        self._sent: list[str] = []
        self._spaces = ""  # they wait for more text, since APIs refuse a text of only spaces
        self._has_words = False
        self._offered = 0  # the length of the server's pieces that `take_text` has been given
        self._final: str | None = None  # the whole text for the client, once there is a verdict
        self._is_as_written = False
        self._taken = 0  # how much of the whole text has been sent
        if retries is not None:
            retries.prepare(turn, is_shown=not request.asks_for_json)
        elif request.asks_for_json and is_editable and isinstance(turn.text, LiveChannel):
            schema = turn.config.schema
            self._json = JsonWriter(None if schema is None else schema.layout, self._is_announced)
            turn.subscribe(ViewRequest(None))

    def is_plain_prose(self) -> bool:
        """Whether the verdict will change nothing, so that even the end reason need not wait."""
        turn = self.turn
        may_hide_call = bool(turn.config.tools) and turn.has_reported_cut()
        is_checked = self.edits_text or self._request.needs_json or turn.calls or may_hide_call
        return not (is_checked or self._opening.is_json())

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

    def _is_announced(self, start: int) -> bool:
        """Whether at most a short preamble leads to the value. After more, it may be a draft."""
        scanner = self.turn.text.scanner()
        words = (one for one in scanner.state.segments.between(0, start) if one.kind in WORDS)
        prose = "".join(scanner.transcript.between(one.start, one.end) for one in words)
        lead = prose.strip()
        return not lead or (len(lead) <= _LONGEST_PREAMBLE and prose.rstrip(" \t")[-1] in ":：\n")

    def _new_prose(self) -> str:
        if self._request.asks_for_json or (
            self._retries is not None and self._opening.is_json() is not False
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

    def close(self) -> Result[Any]:
        """The verdict. JSON that only the prompt asked for is judged as an answer if it is open."""
        turn = self.turn
        if not (turn.calls or turn.expects_answer):
            turn.expects_answer = self._opening.may_be_open_json()
        return turn.close() if self._retries is None else self._retries.close(turn)

    def is_rejected(self, result: Result[Any]) -> bool:
        """Whether to ask again, if that is allowed."""
        is_json = self._request.needs_json
        return self._error_in(result) is not None or rules.is_worth_a_retry(result, is_json=is_json)

    def deliver(self, result: Result[Any]) -> Delivery:
        """What the verdict lets the client have. Raises a `GuardError` if that is nothing."""
        if error := self._error_in(result):
            raise error
        calls = rules.client_calls(result)
        if not self._is_editable:
            is_written = any(call.markup is not None for call in self.turn.calls)
            rules.check_as_it_stands(result, has_written_calls=is_written)
        if not self.edits_text:
            return Delivery(None, calls)
        sent, written = "".join(self._sent), self.turn.text.text()
        self._final, self._taken = self._whole_text(result, sent), len(sent)
        self._is_as_written = self._final == written and not result.attempts
        return Delivery(None if self._is_as_written else self._final, calls)

    def _whole_text(self, result: Result[Any], sent: str) -> str:
        """All of the client's text, which has to begin with what it was sent."""
        channel, answer = self.turn.text, None
        if result.tool_calls:
            text = self.turn.text_without_calls(0)[0]
            if len(text) < channel.length():
                text = text[: max(len(text.rstrip()), len(sent))]
        elif self._request.asks_for_json and (answer := rules.client_answer(result)) is not None:
            text = answer
        else:
            text = result.text
        if text.startswith(sent):
            return text
        if self._json is not None and isinstance(channel, LiveChannel):
            data = channel.value() if answer is None else value_of(answer)
            if (rest := self._json.rest(data, channel.text())) is not None:
                return sent + rest
        raise MalformedError(_DIVERGED, result) if result.ok else error_for(result)

    def _error_in(self, result: Result[Any]) -> GuardError | None:
        turn = self.turn
        if turn.is_stopped() or result.ending is Ending.STALLED:
            return RunawayError(_RAN_ON, result) if result.ok else error_for(result)
        is_json = self._request.needs_json or (turn.expects_answer and self._opening.is_json())
        text_calls = turn.config.text_calls
        return (
            error_for(result)
            if rules.would_mislead(result, is_json=bool(is_json), text_calls=text_calls)
            else None
        )


class _TextOpening:
    """Finds out whether a text opens with JSON, when its request does not say that it will.

    The turn takes all of such a text for prose, so this has a scanner that expects an answer.
    """

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._scanner: Scanner | None = None
        self._is_json: bool | None = None

    def is_json(self) -> bool | None:
        """None until the text shows it. Reasoning and a fence may come first."""
        if self._is_json is None and (scanner := self._caught_up()) is not None:
            transcript = scanner.transcript
            for segment in scanner.state.segments.between(0, scanner.read_length()):
                if segment.kind in (REASONING, MARKUP):
                    continue
                if first := transcript.between(segment.start, segment.end).lstrip()[:1]:
                    self._is_json = segment.kind == VALUE and first in "[{"
                    break
        return self._is_json

    def may_be_open_json(self) -> bool:
        """At the end of the reply: whether it opens with JSON that is not closed."""
        if self.is_json() is False:
            return False
        if self._turn.text.filter is not None and self._turn.text.filter.received > 0:
            return True  # the filter of a resumed text holds its last word back
        scanner = self._caught_up()
        if scanner is None:
            return False
        scanner.finish()
        return bool(self.is_json()) and not scanner.has_closed_value()

    def _caught_up(self) -> Scanner | None:
        """The scanner, once it has read all of the text. Most prose needs none."""
        channel = self._turn.text
        if self._scanner is None:
            first = channel.text().lstrip()[:1]
            if first.isalpha():
                self._is_json = False
            if first.isalpha() or not first:
                return None
            self._scanner = Scanner(self._turn.config.grammar)
        scanner = self._scanner
        if scanner.limit is None and scanner.transcript.length < channel.length():
            scanner.feed(channel.since(scanner.transcript.length))
        return scanner
