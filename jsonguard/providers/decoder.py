"""Turns one response's chunks into deltas, whichever provider sent them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..display import describe_shape
from . import registry
from .base import Provider, as_text, get, provider_error
from .deltas import Call, Delta, Finish, PastLimit, ProviderError
from .snapshots import Snapshots
from .wire import BrokenWireError, Wire, WireFormat

_KEEP_ALIVES = ("ping", "keepalive")


class Decoder:
    """All that a turn knows of providers. A stored response is a stream of one chunk."""

    def __init__(self, choice: int, max_chars: int, wire: WireFormat | None) -> None:
        self.only_text: Callable[[Any], object] | None = None
        """A shortcut past `feed`: it gives a string for a chunk that holds nothing but text."""
        self.is_broken = False
        """Whether a chunk could not be read, so that the source should be closed."""
        self._choice = choice
        self._wire = None if wire is None else Wire(wire, max_chars)
        self._provider: Provider | None = None
        self._snapshots: dict[object, Snapshots] = {}
        self._ended_normally = False

    def feed(self, chunk: Any) -> Iterator[Delta]:
        if self._wire is not None:
            return self._read_wire(self._wire.feed(chunk))
        if not self._recognises(chunk):
            raise TypeError(
                f"cannot read {describe_shape(chunk)}: expected str, bytes, or a chunk or "
                "response of OpenAI, Anthropic, Gemini, Bedrock, Ollama or LangChain"
            )
        return self._read(chunk)

    def finish(self) -> Iterator[Delta]:
        """The deltas that were held back in case more would come."""
        if self._wire is not None:
            yield from self._read_wire(self._wire.finish())
        for key, snapshots in self._snapshots.items():
            if rest := snapshots.rest(is_whole=self._ended_normally):
                yield Call(key, arguments=rest)

    def fail(self, exception: BaseException) -> Iterator[Delta]:
        """The deltas that an exception from the source stands for, if any."""
        return registry.deltas_of_exception(exception)

    def _read_wire(self, events: Iterable[Any]) -> Iterator[Delta]:
        try:
            for event in events:
                if self._recognises(event):
                    yield from self._read(event)
                elif isinstance(event, dict) and event.get("error"):
                    yield provider_error(event)
        except BrokenWireError as error:
            self.is_broken = True
            yield PastLimit(str(error)) if error.is_limit else ProviderError(str(error), True)

    def _recognises(self, chunk: Any) -> bool:
        if self._provider is None:
            provider_type = registry.provider_of(chunk)
            if provider_type is None:
                return get(chunk, "type") in _KEEP_ALIVES
            self._provider = provider_type(self._choice)
            if self._wire is None and not isinstance(chunk, dict):
                self.only_text = self._provider.only_text
        return True

    def _read(self, chunk: Any) -> Iterator[Delta]:
        if self._provider is None:
            return
        try:
            for delta in self._provider.read(chunk):
                if isinstance(delta, Call):
                    yield delta._replace(arguments=self._new_arguments(delta))
                    continue
                if isinstance(delta, Finish):
                    self._ended_normally = not registry.end_of(delta.reason).is_cut
                yield delta
        except RecursionError:
            self.is_broken = True
            yield PastLimit("a tool call's arguments nest too deeply")

    def _new_arguments(self, call: Call) -> str:
        if call.arguments is None or call.arguments == "":
            return ""
        if call.key not in self._snapshots:
            self._snapshots[call.key] = Snapshots()
        return self._snapshots[call.key].new_text(as_text(call.arguments))
