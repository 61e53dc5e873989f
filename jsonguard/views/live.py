"""The live value of a turn and the changes to it, and the base of the views that show them."""

from typing import Any, Final, final

from ..grammar.changes import RESET, Change
from ..grammar.repairs import Path
from ..monitors.changes import ViewRequest
from ..options.config import Config
from ..result import Result
from ..turn.text import Channel, LiveChannel
from ..turn.tool_calls import PendingCall
from ..turn.turn import Turn


@final
class LiveValue:
    """Follows the answer: the text, or the one tool call, or with `tools` the list of them all.

    Follow it either by `has_changed` or by `take_changes`, since each uses up what is new.
    """

    def __init__(self, turn: Turn) -> None:
        self._turn: Final = turn
        self._has_tools = turn.config.tools is not None
        self._channel = _live(turn.text)  # the one last followed
        self._version = 0
        self._arguments: Final[list[Any]] = []
        self._call_versions: Final[list[int]] = []
        self._first_call: PendingCall | None = None

    def is_call_list(self) -> bool:
        return self._has_tools and self._turn.is_call_list()

    def value(self) -> Any:
        """Once the turn is closed and accepted, this is the result's data."""
        result = self._turn.result
        if result is not None and result.ok and self._turn.config.multiple != "all":
            return result.data
        return self.shown_value()

    def shown_value(self) -> Any:
        """The value that the changes so far add up to."""
        if not self.is_call_list():
            return self._answer().value()
        self._follow_calls()
        return self._arguments

    def has_changed(self) -> bool:
        """Whether the value has changed since this was last asked."""
        if self.is_call_list():
            return self._follow_calls()
        channel = self._answer()
        version = channel.preview.version()
        if version == self._version and channel is self._channel:
            return False
        self._channel, self._version = channel, version
        return channel.preview.has_value()

    def take_changes(self) -> list[Change]:
        channel = self._answer()
        if channel is self._channel and not self.is_call_list():
            return channel.take_changes()
        changes = []
        is_replaced = channel is not self._channel and self._channel.preview.has_value()
        if self._lost_all_calls() or is_replaced:
            # A tool call outranks the text before it, and any calls in that text.
            changes.append(Change(RESET, (), None))
        self._channel = channel
        if not self.is_call_list():
            return changes + channel.take_changes()
        for number in self._touched_calls():
            arguments = self._follow_call(number)
            for change in [] if arguments is None else arguments.take_changes():
                changes.append(
                    Change(change.kind, (number, *change.path), change.value, change.offset)
                )
        return changes

    def accepted_value(self) -> Any:
        """After a verdict that is no rejection: its value, as plain JSON."""
        verdict = self._turn.verdict()
        return verdict.data if verdict.salvaged is None else verdict.salvaged

    def config_at(self, path: Path) -> tuple[Config, Path]:
        """The config of the text that a path of the live value lies in, and the path within it."""
        if not (path and self.is_call_list()):
            return self._answer().config, path
        turn = self._turn
        return turn.config.for_arguments(turn.calls[int(path[0])].name), path[1:]

    def _answer(self) -> LiveChannel:
        turn = self._turn
        arguments = turn.calls[0].arguments if len(turn.calls) > 0 else None
        return _live(turn.text if arguments is None else arguments)

    def _follow_calls(self) -> bool:
        has_changed = self._lost_all_calls()
        for number in self._touched_calls():
            arguments = self._follow_call(number)
            if arguments is not None and arguments.preview.version() != self._call_versions[number]:
                self._call_versions[number] = arguments.preview.version()
                has_changed = True
        return has_changed

    def _lost_all_calls(self) -> bool:
        """Whether the calls that were shown have been taken back, which this also forgets."""
        calls, first = self._turn.calls, self._first_call
        self._first_call = calls[0] if len(calls) > 0 else None
        if first is None or first is self._first_call:
            return False
        self._arguments.clear()
        self._call_versions.clear()
        return True

    def _touched_calls(self) -> list[int]:
        while len(self._arguments) > len(self._turn.calls):  # the provider took a call back
            self._arguments.pop()
            self._call_versions.pop()
        return self._turn.take_touched_calls()

    def _follow_call(self, number: int) -> LiveChannel | None:
        """Bring a call's value up to date, and return its arguments if they have begun."""
        arguments = self._turn.calls[number].arguments
        if not isinstance(arguments, LiveChannel):
            return None
        while len(self._arguments) <= number:
            self._arguments.append(None)
            self._call_versions.append(0)
        self._arguments[number] = arguments.value()
        return arguments


class View:
    """A view only reads the turn. What it needs for that, it asks for before the first chunk."""

    def __init__(self, turn: Turn, request: ViewRequest | None = None) -> None:
        if request is not None:
            turn.subscribe(request)
        self._live: Final = LiveValue(turn)
        # Set after the verdict by a view that has yielded something which the verdict lacks.
        self.is_contradicted = False

    def after_chunk(self) -> list[Any]:
        """What to yield for the chunk that the turn has just taken."""
        raise NotImplementedError

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        """What to yield last, so that the view ends up agreeing with the result."""
        return self.after_chunk()


def _live(channel: Channel) -> LiveChannel:
    assert isinstance(channel, LiveChannel)
    return channel
