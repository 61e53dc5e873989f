"""The few ways in which the readers of calls go on in the text, and hand on what they find.

Each reader is a generator that yields when it needs more text. It decides only through the methods
here, which wait until more text cannot change their answer. So the chunking cannot matter.
"""

import json
import re
from collections.abc import Callable, Generator
from functools import cache
from json.encoder import encode_basestring
from typing import Protocol, TypeAlias, TypeVar

from ...grammar.repairs import RepairKind
from ...options.config import Config
from ..candidates import CandidateBuilder
from ..scanner import ContentForwarder, Forwarder, JsonForwarder, Scanner
from ..segments import Markup
from .marker import WINDOW, Marker

T = TypeVar("T")
Steps: TypeAlias = Generator[None, None, T]
OnText: TypeAlias = Callable[[str], None]

_SHARED_ESCAPE = re.compile(r"\\[\\bfnrt]")
_HEX = "[0-9a-fA-F]"
_ESCAPE = Marker(
    rf"\\(?:u[dD][89abAB]{_HEX * 2}\\u{_HEX * 4}|u{_HEX * 4}|x{_HEX * 2}|U{_HEX * 8}"
    r"|N\{[\w -]++\}|[0-3][0-7]{0,2}|(?s:.))"
)


class UnreadableError(Exception):
    """The call cannot be read on from here. If the text has run out, it was cut."""


class CallStoppedError(Exception):
    """A guard has stopped the open call, so no more of the text is read."""


class CallSink(Protocol):
    """Takes the calls as they are read. `add_name` and `write` may raise `CallStoppedError`."""

    def begin(self, call: Markup) -> None:
        """A call starts. The methods below are about it, until `end`."""

    def add_name(self, name: str) -> None:
        """The tool's name, which may come after the arguments."""

    def write(self, arguments: str) -> None:
        """More of the arguments, as JSON text whatever the format."""

    def writer(self) -> Callable[[str], bool]:
        """A faster `write` for after the first one, which returns False in place of raising."""

    def scanner(self) -> Scanner:
        """The scanner of the arguments. Ask for it before any are written."""

    def end(self) -> None:
        """The call is over, be it whole or not."""

    def withdraw(self, calls: list[Markup]) -> None:
        """These calls, which are the latest, have turned out to be none."""


class CallText:
    """The piece of text at hand, and the call that is being read from it."""

    def __init__(self, scanner: Scanner, config: Config, sink: CallSink) -> None:
        self.config = config
        self.sink = sink
        self.calls: list[Markup] = []
        self.call: Markup | None = None  # the open one
        self.name = ""  # of its tool
        self.stray = Markup(0)  # what is wrong with markup that gave no call
        self.is_final = False  # no more text will come
        # An offset that reading may go back to, so the text from there on must come again.
        self.kept_from: int | None = None
        self._scanner = scanner
        self._quoted = _with_long_escapes if config.backslashes == "literal" else encode_basestring
        self._text = ""
        self._index = 0  # where the unread text starts
        self._base = 0  # the offset of `_text` in the message
        self._ran_out_at = -1

    def load(self, text: str, index: int) -> None:
        """Go on in the scanner's newest piece of text, which is unread from `index` on."""
        cursor = self._scanner.state.cursor
        self._index = index if self.kept_from is None else self.offset - cursor.base
        self._text, self._base, self.is_final = text, cursor.base, cursor.final

    def unread_index(self) -> int:
        """The index from which the piece at hand is still needed."""
        return self._index if self.kept_from is None else self.kept_from - self._base

    def go_back(self) -> None:
        """Take the text from `kept_from` on as unread."""
        self._index, self.kept_from = self.unread_index(), None

    @property
    def offset(self) -> int:
        """How much of the message has been read."""
        return self._base + self._index

    def has_run_out(self) -> bool:
        """Whether the text ends here, or in the middle of a marker that was looked for here."""
        return self.is_final and (self._index == len(self._text) or self._ran_out_at == self.offset)

    def ends_in(self, marker: Marker) -> bool:
        """Whether all that is left of the text is the beginning of this marker."""
        return self.is_final and marker.is_undecided(self._text, self._index)

    def rest(self) -> str:
        """The unread text at hand, as far as any marker could reach."""
        return self._text[self._index : self._index + WINDOW]

    def advance(self, size: int) -> str:
        """Read this many of the characters at hand."""
        start = self._index
        self._index += size
        return self._text[start : self._index]

    def declares(self, key: str) -> bool:
        """Whether the open call's tool has a parameter of this name."""
        return key in parameters_of(self.config.for_arguments(self.name))

    # Reading.

    def peek(self, marker: Marker) -> Steps[re.Match[str] | None]:
        """The marker's match here, which is left unread."""
        while marker.is_undecided(self._text, self._index):
            if self.is_final:
                self._ran_out_at = self.offset
                break
            yield
        return marker.match(self._text, self._index)

    def take(self, marker: Marker) -> Steps[re.Match[str] | None]:
        """Read past the marker if it is here."""
        match = yield from self.peek(marker)
        if match is not None:
            self._index = match.end()
        return match

    def expect(self, marker: Marker, complaint: str) -> Steps[re.Match[str]]:
        """Read past a marker that must be here."""
        match = yield from self.take(marker)
        if match is None:
            raise UnreadableError(complaint)
        return match

    def pass_until(self, stops: re.Pattern[str], on_text: OnText) -> Steps[str]:
        """Hand on the text before the next of these characters. Return that one, if any."""
        while True:
            stop = stops.search(self._text, self._index)
            end = len(self._text) if stop is None else stop.start()
            if end > self._index:
                on_text(self.advance(end - self._index))
            if stop is not None:
                return stop[0]
            if self.is_final:
                return ""
            yield

    def pass_to(self, marker: Marker, starts: re.Pattern[str], on_text: OnText) -> Steps[bool]:
        """Hand on the text before the marker, whose first character is one of `starts`.

        Return whether the marker has come. It is left unread.
        """
        while (yield from self.pass_until(starts, on_text)):
            if (yield from self.peek(marker)):
                return True
            on_text(self.advance(1))
        return False

    def pass_string(self, quote: str, on_text: OnText, on_escape: OnText) -> Steps[None]:
        """Hand on the content of a string, and read past its closing quote."""
        closing, stops = _closing(quote)
        while stop := (yield from self.pass_until(stops, on_text)):
            if stop == "\\":
                on_escape((yield from self.expect(_ESCAPE, "an escape is not finished"))[0])
            elif (yield from self.take(closing)):
                return
            elif self.has_run_out():
                break
            else:
                on_text(self.advance(1))
        raise UnreadableError("a string is not closed")

    def pass_arguments(self, opening: str) -> Steps[CandidateBuilder]:
        """Write the bracket that opens the arguments, and hand on the rest of their JSON.

        Their own scanner says where they end, so a value with faults ends where its repairs put
        it, and the grammar reads it only once.
        """
        inner = self.sink.scanner()
        value = inner.begin_value()
        self.write(opening)
        yield from self._forward(JsonForwarder(self.sink.writer(), inner, self.offset))
        return value

    def pass_content(self, stop: str) -> Steps[str]:
        """Write the text before this character, or a line break before it, into the open string.

        Return the first character that is left unread, if any.
        """
        yield from self._forward(ContentForwarder(self.sink.writer(), self._quoted, stop))
        return self._text[self._index : self._index + 1]

    def _forward(self, forwarder: Forwarder) -> Steps[None]:
        self._scanner.forward(forwarder)
        yield
        self.write("")  # which raises if a guard has stopped the arguments

    # Writing.

    def begin_call(self) -> None:
        """A call starts here."""
        self.call, self.name = Markup(self.offset), ""
        self.sink.begin(self.call)

    def add_name(self, name: str) -> None:
        """Name the open call's tool."""
        self.name = name
        self.sink.add_name(name)

    def write(self, arguments: str) -> None:
        """Add JSON text to the open call's arguments."""
        self.sink.write(arguments)

    def write_content(self, content: str) -> None:
        """Add characters to the string that is open in the call's arguments."""
        self.sink.write(self._quoted(content)[1:-1])

    def guess(self, kind: RepairKind) -> None:
        """Record a repair to the markup of the open call, or else of the last one."""
        call = self.call or (self.calls[-1] if self.calls else self.stray)
        if kind not in call.guesses:
            call.guesses.append(kind)

    def end_call(self) -> None:
        """The open call ends here."""
        call, self.call = self.call, None
        assert call is not None
        call.end = self.offset
        self.sink.end()
        if self.name:
            self.calls.append(call)
            return
        # No API takes a call without a name in its history, so this one counts as stray markup.
        self.stray.is_cut = self.stray.is_cut or call.is_cut
        self.stray.fault = self.stray.fault or call.fault
        self.sink.withdraw([call])


def parameters_of(config: Config) -> frozenset[str]:
    """The names of the properties in the config's schema."""
    return frozenset() if config.schema is None else config.schema.layout.properties


def _with_long_escapes(content: str) -> str:
    """`backslashes="literal"` distrusts short escapes, but these are ours and not the model's."""
    return _SHARED_ESCAPE.sub(_as_long_escape, encode_basestring(content))


def _as_long_escape(escape: re.Match[str]) -> str:
    character = json.loads(f'"{escape[0]}"')
    return f"\\u{ord(character):04x}"


@cache
def _closing(quote: str) -> tuple[Marker, re.Pattern[str]]:
    return Marker(re.escape(quote)), re.compile(rf"[{quote[0]}\\]")
