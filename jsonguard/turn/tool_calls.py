"""A tool call that is still arriving. Its arguments are a text of their own."""

import json
from typing import Any, Final, final

from ..grammar.repairs import RepairKind
from ..grammar.valid import DECLINED, decode_valid
from ..monitors.changes import ViewRequest
from ..monitors.stop import Stop
from ..options.config import Config
from ..providers.deltas import Call, End
from ..result import ToolCall
from ..scan.segments import Markup
from ..verdict.call_verdicts import judge_finished_call
from ..verdict.findings import CallFindings, TextFindings
from ..verdict.verdict import Verdict
from .text import Channel, LiveChannel, StoredChannel

# OpenAI's models know this tool without being offered it. Its arguments are a list of calls.
_BUNDLE: Final = ("multi_tool_use.parallel", "multi_tool_use_parallel", "parallel")
# What servers send for no arguments, beside `{}`. PHP writes an empty object as a list.
_NO_ARGUMENTS: Final = ("", "null", "[]", '""')


@final
class PendingCall:
    def __init__(
        self, key: object, config: Config, live: bool, request: ViewRequest | None
    ) -> None:
        self.key = key  # what its provider knows it by, or its `Markup` if it was written as text
        self.id: str | None = None
        self.name = ""  # as the tool's definition has it, or as written if no tool matches
        self.arguments: Channel | None = None  # made once they begin, when the name is known
        self.markup: Markup | None = key if isinstance(key, Markup) else None
        self.repairs: list[RepairKind] = []  # such as being taken out of a bundle
        self._config = config
        self._live = live
        self._request = request
        self._written_name = ""
        self._is_offered = config.tools is None
        self._is_renamed = False
        self._is_free_text = False
        self._is_incomplete = False
        self._is_unproven = False
        self._signature: tuple[str, str] | None = None
        self._length_at_signature = 0  # of the arguments; if they grow, it is made again
        self._found: TextFindings | None = None
        self._early_verdict: Verdict | None = None
        self._settled: ToolCall | None = None

    def add(self, part: Call) -> None:
        if part.id and not self.id:
            self.id = part.id
            if not (part.name or self.name):
                self._take_name_from_id(part.id)
        is_open_to_name = not self._written_name or self.arguments is None
        if part.name and part.name != self._written_name and is_open_to_name:
            self._take_name(part.name, part.toolset)
        self._is_free_text = self._is_free_text or part.is_free_text
        self._is_incomplete = self._is_incomplete or part.is_incomplete
        self._is_unproven = self._is_unproven or part.is_unproven
        if part.arguments:
            self._early_verdict = self._settled = None
            self.channel().feed(part.arguments)

    def channel(self) -> Channel:
        """What reads the arguments."""
        if self.arguments is None:
            config = self._config.for_arguments(self.name)
            request = self._request if self.name or self._config.tools is None else None
            self.arguments = LiveChannel(config, request) if self._live else StoredChannel(config)
        return self.arguments

    def text(self) -> str:
        if self._found is not None:
            return self._found.text  # without any text past a limit
        return "" if self.arguments is None else self.arguments.text()

    def stop(self) -> Stop | None:
        return None if self.arguments is None else self.arguments.stop

    def signature(self) -> tuple[str, str]:
        """What equal calls have in common, however their arguments are laid out."""
        length = 0 if self.arguments is None else self.arguments.length()
        signature = self._signature
        if signature is None or length != self._length_at_signature or signature[0] != self.name:
            text = self.text().strip() or "{}"
            data = self._data_in(text)
            signature = self.name, text if data is DECLINED else json.dumps(data, sort_keys=True)
            self._signature, self._length_at_signature = signature, length
        return signature

    def is_bundle(self) -> bool:
        """Whether it names the tool that stands for several calls."""
        return self.name in _BUNDLE and not self._is_offered and self.markup is None

    def bundled(self) -> list[Call]:
        """The calls in a bundle, or none if it holds anything else or may be cut."""
        data = decode_valid(self.text(), self._config.grammar)
        is_whole = not (self._is_incomplete or self._is_unproven) and self.stop() is None
        uses: Any = data.get("tool_uses") if isinstance(data, dict) and len(data) == 1 else None
        if not (is_whole and isinstance(uses, list) and all(map(_is_use, uses))):
            return []
        return [
            Call(None, self.id, use["recipient_name"], _as_json(use["parameters"])) for use in uses
        ]

    def settle(self) -> ToolCall | None:
        """The verdict before the turn ends, for a closed call that another call has followed."""
        # Later text can show that a written call was a draft, and a native call outranks it.
        if self._is_incomplete or self._is_unproven or self.markup is not None:
            return None
        channel = self.arguments
        # Some servers send `{}` before the real arguments, so empty ones wait for the end.
        if self._settled is None and isinstance(channel, LiveChannel) and channel.value():
            found = channel.evidence_if_closed()
            if found is not None:
                call = self._findings(found, False, False)
                self._early_verdict = verdict = judge_finished_call(call, self._config)
                self._settled = ToolCall(self.id, self.name, verdict.result())
        return self._settled

    def finish(self) -> None:
        """No more of its arguments will come."""
        self._found = self.channel().finish()

    def findings(self, end: End, is_last: bool, is_repeat: bool) -> CallFindings:
        """Once finished: all that the judge needs to know of the call."""
        found = self._found
        assert found is not None
        is_empty = found.text.strip() in _NO_ARGUMENTS
        if is_empty and (end.is_clean or (not end.is_cut and self._has_no_parameters())):
            # Nothing at all is a call with no arguments, unless a cut came before them.
            self.arguments = None
            self.channel().feed("{}")
            found = self.channel().finish()
        return self._findings(found, is_last, is_repeat)

    def _has_no_parameters(self) -> bool:
        schema = self.channel().config.schema
        return schema is not None and not schema.layout.properties

    def _findings(self, found: TextFindings, is_last: bool, is_repeat: bool) -> CallFindings:
        return CallFindings(
            self.id,
            self.name,
            found,
            self.channel().config,
            markup=self.markup,
            is_last=is_last,
            is_incomplete=self._is_incomplete,
            is_unproven=self._is_unproven,
            is_repeat=is_repeat,
            is_offered=self._is_offered,
            is_free_text=self._is_free_text,
            repairs=[RepairKind.TOOL_NAME, *self.repairs] if self._is_renamed else self.repairs,
            early_verdict=self._early_verdict,
        )

    def _data_in(self, text: str) -> Any:
        """The value that the grammar makes of all of a text, or `DECLINED`."""
        channel = StoredChannel(self._config.for_arguments(self.name))
        channel.feed(text)
        candidates = channel.finish().scan.candidates
        whole = [one for one in candidates if one.is_closed() and one.end - one.start == len(text)]
        return whole[0].value if whole else DECLINED

    def _take_name(self, written: str, toolset: str) -> None:
        self._written_name, tools = written, self._config.tools
        if toolset:
            # A member of a provider's set is another tool than the caller's own of that name.
            name = f"{toolset}.{written}"
            self._set_name(name, tools is None or name in tools or f"{toolset}.*" in tools, False)
        elif tools is None or written in tools:
            self._set_name(written, True, False)
        else:
            meant = self._tool_meant_by(written)
            self._set_name(meant or written, meant is not None, meant is not None)

    def _take_name_from_id(self, call_id: str) -> None:
        """Kimi's ids are `functions.name:0`, and some servers find the name nowhere else."""
        name, _, number = call_id.rpartition(":")
        meant = self._tool_meant_by(name) if number.isdigit() else None
        if meant is not None:
            self._set_name(meant, True, True)

    def _tool_meant_by(self, written: str) -> str | None:
        from ..schema.tool_names import offered_name

        return None if written in _BUNDLE else offered_name(written, self._config.tools or ())

    def _set_name(self, name: str, is_offered: bool, is_renamed: bool) -> None:
        """Arguments that came before the name are read again, now that their schema is known."""
        is_new, self.name = name != self.name, name
        self._is_offered, self._is_renamed = is_offered, is_renamed
        if is_new and self.arguments is not None and self._config.tools is not None:
            early, self.arguments = self.text(), None
            self._early_verdict = self._settled = None
            self.channel().feed(early)


def _is_use(use: Any) -> bool:
    has_both = isinstance(use, dict) and use.keys() == {"recipient_name", "parameters"}
    return has_both and isinstance(use["recipient_name"], str)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
