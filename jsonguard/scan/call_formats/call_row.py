"""A row of calls, with the openers, closers, brackets and separators around them."""

import re
from collections.abc import Container
from typing import NamedTuple

from ...grammar.repairs import RepairKind
from ...options.config import Config
from .formats import (
    ARGUMENT_KEYS,
    CLOSER,
    FORMATS,
    MARKED_START,
    OPENER,
    CallFormat,
    Envelope,
    JsonObject,
    Literals,
    StartsAt,
    Tags,
)
from .json_calls import read_envelope, read_json_object
from .literal_calls import read_literals
from .marker import Marker
from .source import CallText, Steps, UnreadableError, parameters_of
from .tagged_calls import TaggedCall

MARKED: tuple[StartsAt, ...] = (StartsAt.ANYWHERE, StartsAt.LINE)
AFTER_OPENER = (*MARKED, StartsAt.OPENER)
MARKED_OR_BARE = (*MARKED, StartsAt.REPLY)

# A start is looked for again from its first opener, so only this many tags are taken in a row.
_MOST_TAGS = 8

_OPENER = Marker(rf"\s*+(?:{OPENER}|```(?:json|xml)?(?=\s))")
_OPENER_IN_FENCE = Marker(rf"\s*+{OPENER}")
_NEXT_OPENER = Marker(rf"\s*+[,;]?\s*+(?={OPENER})")
_NEXT_MARKED_CALL = Marker(rf"\s*+{MARKED_START}")
_CLOSER = Marker(rf"\s*+(?:{CLOSER}|</function>)")
_FENCE_END = Marker(r"\s*+(?:```++|~~~++)")
_SURPLUS_BRACKETS = Marker(rf"\s*+[}}\]]++(?=\s*+(?:{CLOSER}|</function>|```|\Z))")
_LIST_END = Marker(r"\s*+,?\s*+\]")
_CLOSE_BRACE = Marker(r"\s*+\}")
_CLOSE_PAREN = Marker(r"\s*+\)")
_SEPARATOR = Marker(r"(?:[ \t]*+[,;])?")
_TOKEN_OR_FENCE = Marker(r"<[|｜][\w▁]*+[|｜]|``")
_SPACE = Marker(r"\s*+")
_END_OF_MARKUP = Marker(rf"{CLOSER}|</function>|{OPENER}")
_TAG_START = re.compile(r"[<\[]")
_UNKNOWN_FORMAT = "it is in no format that jsonguard knows"


class CallStartMatch(NamedTuple):
    """The start of a call, which has been seen but not yet read past."""

    format: CallFormat
    match: re.Match[str]

    def group(self, name: str) -> str:
        """What the format's start holds under this name, or ""."""
        return self.match.groupdict().get(name) or ""

    @property
    def name(self) -> str:
        """The tool's name, or "" if the start does not show it."""
        return self.group("name") or self.group("tool")

    def is_offered(self, config: Config) -> bool:
        """Whether it names one of the caller's tools."""
        return self.name in (config.tools or ())

    def is_believed(self, config: Config) -> bool:
        """Whether it is a call's start, given what the caller offers and asks for."""
        if self.format.place is StartsAt.REPLY and config.schema is not None:
            # The caller may have asked for JSON that looks like a call.
            is_asked_for = isinstance(self.format.body, Envelope) and (
                bool(self.group("beside")) or not parameters_of(config).isdisjoint(ARGUMENT_KEYS)
            )
            return self.is_offered(config) and not is_asked_for
        return self.is_offered(config) or not (self.group("tool") or self.group("plain"))


def find_start(source: CallText, places: Container[StartsAt]) -> Steps[CallStartMatch | None]:
    """The call that starts here, in a format that is believed in one of these places."""
    for one in FORMATS:
        if one.place in places and (match := (yield from source.peek(one.start))):
            start = CallStartMatch(one, match)
            if start.is_believed(source.config):
                return start
    return None


class CallRow:
    """Reads calls for as long as nothing but markup stands between them."""

    def __init__(self, source: CallText) -> None:
        self.in_fence = False
        self.is_opened = False  # an opener has come, and no closer since
        self._source = source
        self._list = ""  # the text that opened a list of calls, until it is closed

    def read_openers(self) -> Steps[None]:
        """Read past the openers here, and the space after them."""
        source = self._source
        for _ in range(_MOST_TAGS):
            opener = yield from source.take(_OPENER_IN_FENCE if self.in_fence else _OPENER)
            if opener is None:
                break
            self.is_opened = True
            self.in_fence = self.in_fence or "```" in opener[0]
        if not (source.has_run_out() and source.rest()):
            yield from source.take(_SPACE)

    def read(self, start: CallStartMatch | None) -> Steps[None]:
        """Read the call at `start` and those after it. None means that an opener held no call."""
        try:
            if start is None:
                raise UnreadableError(_UNKNOWN_FORMAT)
            while start is not None:
                yield from self._read_call(start)
                start = yield from self._next_start(start)
        except UnreadableError as error:
            yield from self._give_up(str(error))

    def _read_call(self, start: CallStartMatch) -> Steps[None]:
        source = self._source
        source.begin_call()
        text = source.advance(len(start.match[0]))
        self.in_fence = self.in_fence or "```" in text
        self._list = self._list or start.group("list")
        try:
            yield from self._read_body(start)
        except UnreadableError as error:
            yield from self._give_up(str(error))
            self._list, self.in_fence = "", False
        source.end_call()

    def _read_body(self, start: CallStartMatch) -> Steps[None]:
        source, body = self._source, start.format.body
        if isinstance(body, Envelope):
            yield from read_envelope(source)
            return
        source.add_name(start.name)
        if isinstance(body, Tags):
            yield from TaggedCall(source, body).read()
        elif isinstance(body, Literals):
            yield from read_literals(source, body, start.group("bracket"))
        elif isinstance(body, JsonObject):
            yield from read_json_object(source, body)
        else:
            source.write("{}")
        if start.group("print"):
            yield from source.expect(_CLOSE_PAREN, "it is part of an expression")

    def _give_up(self, complaint: str) -> Steps[None]:
        """Report a cut or a fault, and pass over the rest of the markup."""
        source = self._source
        markup = source.call or source.stray
        if source.has_run_out():
            source.advance(len(source.rest()))
            markup.is_cut = True
            return
        markup.fault = markup.fault or complaint
        # While a call is open, only the guards on its arguments see the text.
        on_text = source.write if source.call is not None else lambda text: None
        yield from source.pass_to(_END_OF_MARKUP, _TAG_START, on_text)

    def _next_start(self, previous: CallStartMatch) -> Steps[CallStartMatch | None]:
        """Read what stands between the call that has just ended and the next one, if any."""
        source = self._source
        if self._list and not (yield from self._read_list_end()):
            yield from source.take(_SEPARATOR)
            yield from source.take(_SPACE)
            return (yield from self._expect_start("the list holds something other than calls"))
        yield from self._read_closers()
        if (yield from source.take(_NEXT_OPENER)):
            yield from self.read_openers()
            return (yield from self._expect_start(_UNKNOWN_FORMAT))
        if source.has_run_out() and source.rest().strip():
            self._end_in_partial_tag()
            return None
        return (yield from self._start_after_separator(previous))

    def _expect_start(self, complaint: str) -> Steps[CallStartMatch]:
        start = yield from find_start(self._source, AFTER_OPENER)
        if start is None:
            raise UnreadableError(complaint)
        return start

    def _read_list_end(self) -> Steps[bool]:
        source = self._source
        if (yield from source.peek(_CLOSER)):
            source.guess(RepairKind.MISSING_BRACKET)
        elif not (yield from source.take(_LIST_END)):
            return False
        elif self._list.startswith("{"):
            yield from source.expect(_CLOSE_BRACE, "more follows the list of calls")
        self._list = ""
        return True

    def _read_closers(self) -> Steps[None]:
        source = self._source
        if (yield from source.take(_SURPLUS_BRACKETS)):
            source.guess(RepairKind.EXTRA_BRACKET)
        for _ in range(_MOST_TAGS):
            if self.in_fence and (yield from source.take(_FENCE_END)):
                self.in_fence = False
            elif not (yield from source.take(_CLOSER)):
                return
            self.is_opened = False

    def _end_in_partial_tag(self) -> None:
        """Half of a closer takes nothing from the calls, but half of an opener is one more."""
        source = self._source
        is_closer = source.ends_in(_CLOSER) or source.ends_in(_FENCE_END)
        if source.ends_in(_NEXT_MARKED_CALL) or not (is_closer or source.rest().strip() == ";"):
            raise UnreadableError("the text ends in half of a tag")
        source.advance(len(source.rest()))

    def _start_after_separator(self, previous: CallStartMatch) -> Steps[CallStartMatch | None]:
        source = self._source
        yield from source.take(_SEPARATOR)
        source.kept_from = source.offset  # the space belongs to the prose, if that follows
        yield from source.take(_SPACE)
        is_bare = previous.format.place is StartsAt.REPLY
        places = AFTER_OPENER if self.is_opened else MARKED_OR_BARE if is_bare else MARKED
        start = yield from find_start(source, places)
        if start is None:
            yield from source.peek(_TOKEN_OR_FENCE)  # to learn whether the text ends in half of one
        if start is None and not self._is_unfinished():
            source.go_back()
            return None
        source.kept_from = None
        if start is None:
            raise UnreadableError("its block holds something other than calls")
        return start

    def _is_unfinished(self) -> bool:
        """Whether the text here, which starts no call, must still be a part of the row."""
        source = self._source
        rest = source.rest()
        if source.has_run_out() and (rest[:1] in ("<", "[", "{", "`") or "(" in rest):
            return True
        tools = source.config.tools or ()
        is_half_a_name = source.is_final and any(name.startswith(rest) for name in tools)
        return bool(rest) and (self.in_fence or (self.is_opened and is_half_a_name))
