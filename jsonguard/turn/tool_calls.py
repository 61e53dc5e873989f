"""A tool call that is still arriving. Its arguments are a text of their own."""

from dataclasses import replace
from typing import Any, Final, final

from ..config import Config
from ..ending import Ending
from ..monitors.changes import ViewRequest
from ..monitors.stop import Stop
from ..providers.deltas import Call, End
from ..result import Result, ToolCall
from ..verdict import problems
from ..verdict.calls import as_doubted, as_last_call, judge_call
from ..verdict.findings import TextFindings
from ..verdict.judge import judge
from ..verdict.text_calls import Markup, with_markup
from ..verdict.verdict import ending_fields
from .text import Channel, LiveChannel, StoredChannel

_NORMAL_END: Final = End(Ending.STOP)
_INCOMPLETE: Final = "The provider marks this call as incomplete."
_UNPROVEN: Final = (
    "The arguments came already parsed, and no normal finish reason shows that they are whole."
)


@final
class PendingCall:
    def __init__(self, config: Config, live: bool, request: ViewRequest | None) -> None:
        self.id: str | None = None
        self.name = ""
        self.arguments: Channel | None = None  # made once they begin, when the name is known
        self.markup: Markup | None = None  # of a call that the model wrote as text
        self._config = config
        self._live = live
        self._request = request
        self._is_blank = True
        self._is_incomplete = False
        self._is_unproven = False
        self._evidence: TextFindings | None = None
        self._settled: ToolCall | None = None

    def add(self, part: Call) -> None:
        self.id = self.id or part.id or None
        if isinstance(part.key, Markup):
            self.markup = part.key
        if part.name and not self.name:
            self._take_name(part.name)
        self._is_incomplete = self._is_incomplete or part.is_incomplete
        self._is_unproven = self._is_unproven or part.is_unproven
        if part.arguments:
            self._is_blank = self._is_blank and part.arguments.isspace()
            self._settled = None
            self._channel().feed(part.arguments)

    def text(self) -> str:
        return "" if self.arguments is None else self.arguments.text()

    def stop(self) -> Stop | None:
        return None if self.arguments is None else self.arguments.stop

    def settle(self) -> ToolCall | None:
        """The verdict before the turn ends, for a closed call that another call has followed."""
        # Later text can show that a written call was a draft, and a native call outranks it.
        if self._is_incomplete or self._is_unproven or self.markup is not None:
            return None
        channel = self.arguments
        # Some servers send `{}` before the real arguments, so empty ones wait for the end.
        if self._settled is None and isinstance(channel, LiveChannel) and channel.value():
            evidence = channel.evidence_if_closed()
            if evidence is not None:
                self._settled = self._named(judge(evidence, _NORMAL_END, channel.config).result())
        return self._settled

    def finish(self) -> None:
        """No more of its arguments will come."""
        self._evidence = self._channel().finish()

    def judge(self, end: End, is_last: bool) -> ToolCall:
        evidence = self._evidence
        assert evidence is not None
        if self._is_blank and end.is_clean:
            # Nothing at all is a call with no arguments, unless a cut may have come before them.
            self.arguments = None
            self._channel().feed("{}")
            evidence = self._channel().finish()
        config = self._channel().config
        if self.markup is not None:
            # Text after a written call shows that it was over, as another call would.
            is_whole = _is_closed(evidence) and not is_last and not problems.of_ending(end)
            result = judge(evidence, _NORMAL_END if is_whole else end, config).result()
            result = with_markup(replace(result, **ending_fields(end)), self.markup, end, config)
            return self._named(as_last_call(result, end) if is_last else result)
        doubt = self._doubt(end, is_last)
        if is_last or doubt or problems.of_ending(end) or not _is_closed(evidence):
            result = judge(evidence, end, config).result()
            result = as_last_call(result, end) if is_last else result
            return self._named(as_doubted(result, doubt) if doubt else result)
        # The model went on to another call, so whatever cut the turn did not cut this one.
        call = self._settled or self._named(judge(evidence, _NORMAL_END, config).result())
        return replace(call, result=replace(call.result, **ending_fields(end)))

    def _take_name(self, name: str) -> None:
        """Arguments that came before the name are read again, now that their schema is known."""
        self.name = name
        if self.arguments is not None and self._config.tools is not None:
            early, self.arguments = self.text(), None
            self._channel().feed(early)

    def _doubt(self, end: End, is_last: bool) -> str:
        """Why the arguments cannot be trusted even if they are closed, or else nothing."""
        if self._is_incomplete:
            return _INCOMPLETE
        if not self._is_unproven or end.ending is Ending.STOP or problems.of_ending(end):
            return ""
        # The last call before a token limit is rejected anyway, with that as the cause.
        return "" if is_last and end.ending is Ending.TOKEN_LIMIT else _UNPROVEN

    def _named(self, arguments: Result[Any]) -> ToolCall:
        return judge_call(self.id, self.name, arguments, self._config.tools)

    def _channel(self) -> Channel:
        if self.arguments is None:
            config = self._config.for_arguments(self.name)
            request = self._request if self.name or self._config.tools is None else None
            self.arguments = LiveChannel(config, request) if self._live else StoredChannel(config)
        return self.arguments


def _is_closed(evidence: TextFindings) -> bool:
    candidates = evidence.scan.candidates
    if evidence.stop is not None or any(candidate.is_cut() for candidate in candidates):
        return False
    return any(candidate.is_closed() for candidate in candidates)
