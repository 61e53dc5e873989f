"""A row of calls, with the openers, closers, brackets and separators around them."""

import re
from collections.abc import Container
from typing import NamedTuple

from ...grammar.repairs import RepairKind
from .formats import (
    ARGUMENT_KEYS,
    CLOSER,
    FORMATS,
    MARKED_START,
    OPENER,
    CallFormat,
    Envelope,
    Literals,
    Place,
    Tags,
)
from .json_calls import read_envelope, read_json_object
from .literal_calls import read_literals
from .marker import Marker
from .pieces import Kind
from .source import Reading, Source, UnreadableError
from .tagged_calls import TaggedCall

AFTER_OPENER = (Place.ANYWHERE, Place.AFTER_OPENER)
_AFTER_CALL = (Place.ANYWHERE, Place.APART, Place.LINE_START)

# Markup is hidden from the runaway guards, so only this many tags are taken in a row.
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
_SEPARATOR = Marker(r"[ \t]*+[,;]?\s*+")
_SPACE = Marker(r"\s*+")
_JSON_GOES_ON = Marker(r"[ \t]*+[,{}\"]")
_NEXT_CALL = Marker(r"[ \t]*+,?\s*+(?:\{\s*+[\"'](?:name|type|id|function)[\"']|[\w.]++\()")
_SENTENCE_GOES_ON = Marker(r"[ \t]*+[a-z.(]")
_END_OF_MARKUP = Marker(rf"{CLOSER}|</function>|{OPENER}")
_TAG_START = re.compile(r"[<\[]")


class Start(NamedTuple):
    """The start of a call, which has been seen but not yet read past."""

    format: CallFormat
    match: re.Match[str]

    def group(self, name: str) -> str:
        """What the format's start holds under this name, or ""."""
        return self.match.groupdict().get(name) or ""


def find_start(source: Source, places: Container[Place]) -> Reading[Start | None]:
    """The call that starts here, in a format that is believed in one of these places."""
    for one in FORMATS:
        if one.place in places and (match := (yield from source.peek(one.start))):
            is_bare_json = one.place is Place.APART and isinstance(one.body, Envelope)
            if not (is_bare_json and _may_be_the_answer(source)):
                return Start(one, match)
    return None


def is_known(source: Source, start: Start) -> bool:
    """Whether the start names one of the caller's tools."""
    return start.group("name") in (source.config.tools or ())


def _may_be_the_answer(source: Source) -> bool:
    """Whether the caller may have asked for JSON that looks like a call's envelope."""
    config = source.config
    if config.tools is None or config.schema is None:
        return config.tools is None
    branches = config.schema.layout.branches
    return any(not branch.properties.isdisjoint(ARGUMENT_KEYS) for branch in branches)


class CallRow:
    """Reads calls for as long as nothing but markup stands between them."""

    def __init__(self, source: Source, *, in_fence: bool = False, is_opened: bool = False) -> None:
        self.space_after = ""  # what stood between the last call and the text after the row
        self.doubt: tuple[Kind, str] | None = None  # a guess or a fault that each call shares
        self._source = source
        self._in_fence = in_fence
        self._is_opened = is_opened  # an opener has come, and no closer since
        self._list = ""  # the text that opened a list of calls, until it is closed

    def read_openers(self) -> Reading[str]:
        """Read past the openers here and the space after them, and return that text."""
        source, text = self._source, ""
        for _ in range(_MOST_TAGS):
            opener = yield from source.take(_OPENER_IN_FENCE if self._in_fence else _OPENER)
            if opener is None:
                break
            text += opener[0]
            self._is_opened = True
            self._in_fence = self._in_fence or "```" in opener[0]
        if source.has_run_out() and source.rest():
            return text
        return text + (yield from source.expect(_SPACE, ""))[0]

    def read(self, start: Start | None) -> Reading[None]:
        """Read the call at `start` and those after it. None means that an opener held no call."""
        complaint: str | None = None
        try:
            if start is None:
                raise UnreadableError("it is in no format that jsonguard knows")
            while start is not None:
                yield from self._read_call(start)
                start = yield from self._next_start(start)
        except UnreadableError as error:
            complaint = str(error)
        # A compiled generator that yields inside `except` leaves the error set for its caller.
        if complaint is not None:
            yield from self._give_up(complaint, Kind.TOKEN)

    def _read_call(self, start: Start) -> Reading[None]:
        source, body, name = self._source, start.format.body, start.group("name")
        source.emit(Kind.CALL_START, start.format.name)
        text = source.advance(len(start.match[0]))
        self._in_fence = self._in_fence or "```" in text
        self._list = self._list or start.group("list")
        if not isinstance(body, Envelope):
            source.emit(Kind.NAME, name)
        complaint: str | None = None
        try:
            if isinstance(body, Envelope):
                yield from read_envelope(source)
            elif isinstance(body, Tags):
                yield from TaggedCall(source, name, body).read()
            elif isinstance(body, Literals):
                yield from read_literals(source, name, body, start.group("bracket"))
            else:
                yield from read_json_object(source, name)
            if start.group("print"):
                yield from source.expect(_CLOSE_PAREN, "it is part of an expression")
        except UnreadableError as error:
            complaint = str(error)
        if complaint is not None:
            yield from self._give_up(complaint, Kind.ARGUMENTS)
            self._list, self._in_fence = "", False
        if self.doubt is not None:
            source.emit(*self.doubt)
        source.emit(Kind.CALL_END)

    def _give_up(self, complaint: str, kind: Kind) -> Reading[None]:
        """Report a cut or a fault. The rest of the markup goes on as `kind`, to be guarded."""
        source = self._source
        if source.has_run_out():
            source.advance(len(source.rest()))
            source.emit(Kind.CUT)
            return
        source.emit(Kind.FAULT, complaint)
        yield from source.pass_to(
            _END_OF_MARKUP,
            _TAG_START,
            lambda text: source.emit(kind, text, source.offset - len(text)),
        )

    def _next_start(self, previous: Start) -> Reading[Start | None]:
        """Read what stands between the call that has just ended and the next one, if any."""
        source = self._source
        if self._list and not (yield from self._read_list_end()):
            return (yield from self._start_in_list())
        is_closed = yield from self._read_closers()
        if (yield from source.take(_NEXT_OPENER)):
            yield from self.read_openers()
            start = yield from find_start(source, AFTER_OPENER)
            if start is None:
                raise UnreadableError("it is in no format that jsonguard knows")
            return start
        if source.rest().strip() and source.has_run_out():
            self._end_in_partial_tag()
            return None
        if not is_closed:
            yield from self._check_end(previous)
        return (yield from self._start_after_separator())

    def _read_list_end(self) -> Reading[bool]:
        source = self._source
        if (yield from source.take(_LIST_END)):
            if self._list.startswith("{"):
                yield from source.expect(_CLOSE_BRACE, "more follows the list of calls")
        elif (yield from source.peek(_CLOSER)):
            source.emit(Kind.GUESS, RepairKind.MISSING_BRACKET)
        else:
            return False
        self._list = ""
        return True

    def _start_in_list(self) -> Reading[Start]:
        yield from self._source.take(_SEPARATOR)
        start = yield from find_start(self._source, AFTER_OPENER)
        if start is None:
            raise UnreadableError("the list holds something other than calls")
        return start

    def _read_closers(self) -> Reading[bool]:
        """Read past the closers here, and return whether there were any."""
        source = self._source
        if (yield from source.take(_SURPLUS_BRACKETS)):
            source.emit(Kind.GUESS, RepairKind.EXTRA_BRACKET)
        for count in range(_MOST_TAGS):
            if self._in_fence and (yield from source.take(_FENCE_END)):
                self._in_fence = False
            elif not (yield from source.take(_CLOSER)):
                return count > 0
            self._is_opened = False
        return True

    def _end_in_partial_tag(self) -> None:
        """Half of a closer takes nothing from the calls, but half of an opener is one more."""
        source = self._source
        is_closer = source.ends_in(_CLOSER) or source.ends_in(_FENCE_END)
        if source.ends_in(_NEXT_MARKED_CALL) or not (is_closer or source.rest().strip() == ";"):
            raise UnreadableError("the text ends in half of a tag")
        source.advance(len(source.rest()))

    def _check_end(self, previous: Start) -> Reading[None]:
        """With no closer after it, only the text that follows shows that a call is over."""
        source = self._source
        is_unmarked = previous.format.place in (Place.APART, Place.LINE_START)
        if is_unmarked and (yield from source.peek(_SENTENCE_GOES_ON)):
            source.emit(Kind.LATE_FAULT, "the sentence goes on after it, so it may be only quoted")
        elif (yield from source.peek(_JSON_GOES_ON)) and not (yield from source.peek(_NEXT_CALL)):
            source.emit(Kind.LATE_FAULT, "more JSON follows what seemed to be its end")

    def _start_after_separator(self) -> Reading[Start | None]:
        source = self._source
        separator = (yield from source.expect(_SEPARATOR, ""))[0]
        start = yield from find_start(source, AFTER_OPENER if self._is_opened else _AFTER_CALL)
        if start is not None and start.format.place is Place.LINE_START:
            start = start if self._in_fence or is_known(source, start) else None
        if start is not None:
            return start
        rest = source.rest()
        is_cut = source.has_run_out() and (rest[:1] in ("<", "[", "{") or "(" in rest)
        if is_cut or (rest and (self._in_fence or (self._is_opened and _is_a_word_cut(source)))):
            raise UnreadableError("its block holds something other than calls")
        self.space_after = separator if rest else ""
        return None


def _is_a_word_cut(source: Source) -> bool:
    """Whether the text ends in the beginning of a tool's name."""
    rest = source.rest()
    return source.is_final and any(name.startswith(rest) for name in source.config.tools or ())
