"""A tool call that is still arriving. Its arguments are a text of their own."""

from typing import final

from ..config import Config
from ..monitors.changes import ViewRequest
from ..monitors.stop import Stop
from ..providers.deltas import Call, End
from ..result import ToolCall
from ..scan.segments import Markup
from ..verdict.call_verdicts import judge_finished_call
from ..verdict.findings import CallFindings, TextFindings
from ..verdict.verdict import Verdict
from .text import Channel, LiveChannel, StoredChannel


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
        self._early_verdict: Verdict | None = None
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
            self._early_verdict = self._settled = None
            self.channel().feed(part.arguments)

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
                call = CallFindings(self.id, self.name, evidence, channel.config)
                self._early_verdict = verdict = judge_finished_call(call, self._config)
                self._settled = ToolCall(self.id, self.name, verdict.result())
        return self._settled

    def finish(self) -> None:
        """No more of its arguments will come."""
        self._evidence = self.channel().finish()

    def findings(self, end: End, is_last: bool, is_repeat: bool) -> CallFindings:
        """Once finished: all that the judge needs to know of the call."""
        evidence = self._evidence
        assert evidence is not None
        if self._is_blank and end.is_clean:
            # Nothing at all is a call with no arguments, unless a cut may have come before them.
            self.arguments = None
            self.channel().feed("{}")
            evidence = self.channel().finish()
        return CallFindings(
            self.id,
            self.name,
            evidence,
            self.channel().config,
            markup=self.markup,
            is_last=is_last,
            is_incomplete=self._is_incomplete,
            is_unproven=self._is_unproven,
            is_repeat=is_repeat,
            early_verdict=self._early_verdict,
        )

    def _take_name(self, name: str) -> None:
        """Arguments that came before the name are read again, now that their schema is known."""
        self.name = name
        if self.arguments is not None and self._config.tools is not None:
            early, self.arguments = self.text(), None
            self.channel().feed(early)

    def channel(self) -> Channel:
        """What reads the arguments."""
        if self.arguments is None:
            config = self._config.for_arguments(self.name)
            request = self._request if self.name or self._config.tools is None else None
            self.arguments = LiveChannel(config, request) if self._live else StoredChannel(config)
        return self.arguments
