"""Splits a message into prose, reasoning and calls, as it arrives.

Marked calls count wherever they stand, unless they are quoted. An unmarked one, such as bare JSON,
must also start a line or a sentence, and name a known tool unless it opens the reply.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from ...config import Config
from ...ending import Ending
from ...grammar.repairs import RepairKind
from ...providers.deltas import End
from .. import markers
from . import quotations
from .call_row import AFTER_OPENER, CallRow, Start, find_start, is_known
from .formats import (
    CALL_FENCES,
    CLOSER,
    FORMATS,
    INNER_CLOSER,
    MARKED_START,
    OPENER,
    OPENER_IN_REASONING,
    Place,
    holds_call_markup,
)
from .marker import Marker, any_of
from .pieces import WORDS, Kind, Piece
from .source import Reading, Sink, Source

_HARMONY_CHANNEL = "<|channel|>"
_SENTENCE_ENDS = frozenset(".:!?。：！？")
# Half of a marker is told from prose once it is as long as `<tool`.
_SHORTEST_CUT_MARKER = 5

_NOT_SPACE = re.compile(r"\S")
_MAY_BE_MARKUP = re.compile(r"[<\[{`~◁\n]")
_TAG_START = re.compile(r"[<\[◁]")

_OPENER = Marker(OPENER)
_MARKED_START = Marker(MARKED_START)
_CLOSER = Marker(CLOSER)
_ANY_CLOSER = Marker(any_of(CLOSER, INNER_CLOSER))
_OPENER_IN_SENTENCE = Marker(rf"{OPENER}(?:[ ,.;:)\"']|\Z)")
_OPENER_AS_SUBJECT = Marker(rf"{OPENER} [a-z]++ ")
_REASONING_START = Marker(rf"(?i:{markers.REASONING_START.pattern})(?:<\|message\|>)?")
_REASONING_END = Marker(rf"(?i:{markers.REASONING_END.pattern})|<\|end\|>")
_SPECIAL_TOKEN = Marker(
    r"<\|(?:start|im_start|channel|constrain|start_header_id)\|>[a-z]{0,12}"
    r"|<[|｜][\w▁/]++[|｜]>|</s>|<eos>|<end_of_turn>"
)


class MessageReader:
    """Text goes in, split anywhere, and pieces come out."""

    def __init__(
        self, config: Config, *, reads_calls: bool = True, reads_reasoning: bool = True
    ) -> None:
        self._reads_calls = reads_calls
        self._source = Source(config)
        self._config = config
        self._reads_reasoning = reads_reasoning
        self._tool_name = _any_name(tuple(config.tools)) if config.tools else None
        self._expects_answer = config.tools is None or config.schema is not None
        self._opens_reply = True  # no prose, answer or call has come yet
        self._ends_in_prose = False  # some has come since the last call
        self._line_is_empty = True
        self._last = ""  # the last character of prose
        self._last_visible = ""
        self._ends_in_word = False  # so prose after a call needs a space to part the two
        self._has_calls = False
        self._has_reasoned = False
        self._reasoning: tuple[int, int] | None = None  # the block that nothing has followed yet
        self._is_reasoning = False
        self._reading = self._read()

    def feed(self, chunk: str) -> list[Piece]:
        """The pieces that this text decides."""
        source = self._source
        source.add(chunk)
        next(self._reading, None)
        pieces, source.pieces = source.pieces, []
        return pieces

    def finish(self, end: End) -> list[Piece]:
        """The remaining pieces, now that the turn has ended like this."""
        self._source.is_final = True
        pieces = self.feed("")
        if self._reasoning and self._reads_calls and not self._has_calls and end.is_clean:
            pieces += self._calls_in_reasoning(*self._reasoning, end)
        return pieces

    def text(self) -> str:
        """The whole message so far."""
        return self._source.transcript.text()

    def between(self, start: int, end: int) -> str:
        """A part of the message, which should lie near its end."""
        return self._source.transcript.between(start, end)

    def _read(self) -> Reading[None]:
        source = self._source
        while True:
            stops = _NOT_SPACE if self._line_is_empty else _MAY_BE_MARKUP
            character = yield from source.pass_until(stops, self._say)
            if not character:
                return
            if character in "`~":
                is_read = yield from self._read_code()
            else:
                is_read = character != "\n" and (
                    (self._reads_calls and (yield from self._read_calls(character)))
                    or (character in "<[◁" and (yield from self._read_tag()))
                    or (character in "[{" and (yield from self._read_json()))
                )
            if not is_read:
                self._say(source.advance(1))
                self._line_is_empty = character == "\n"

    # Words.

    def _say(self, text: str, kind: Kind = Kind.PROSE) -> None:
        if text:
            self._pass(kind, text)
            self._last = text[-1]
            self._ends_in_word = not self._last.isspace()
            if visible := text.rstrip():
                self._last_visible = visible[-1]
                self._opens_reply = self._line_is_empty = False
                self._ends_in_prose = True
                self._reasoning = None

    def _pass(self, kind: Kind, text: str) -> None:
        """Hand on the text that has just been read."""
        source = self._source
        source.emit(kind, text, source.offset - len(text))

    def _stands_apart(self) -> bool:
        return self._line_is_empty or self._last_visible in _SENTENCE_ENDS or self._last == ">"

    def _follows(self, pattern: re.Pattern[str]) -> bool:
        """Whether the prose just before this place ends as the pattern says."""
        if not self._ends_in_prose:
            return False
        end = self._source.offset
        return pattern.search(self.between(max(0, end - quotations.LEAD_CHARS), end)) is not None

    # Calls.

    def _read_calls(self, character: str) -> Reading[bool]:
        source = self._source
        if character in "<[" and (yield from source.peek(_OPENER)):
            yield from self._read_opened_calls(self._new_row(is_marked=True))
            return True
        places = []
        if character == "<":
            places = [Place.ANYWHERE]
        elif character in "[{":
            places = [Place.APART] if self._stands_apart() or self._config.tools is None else []
        elif self._tool_name is not None and (yield from source.peek(self._tool_name)):
            places = [Place.LINE_START]
        start = yield from self._believed_start(places)
        if start is not None:
            row = self._new_row(is_marked=start.format.place is Place.ANYWHERE)
            yield from self._read_row(row, start)
        elif self._ends_in_half_a_start(places):
            yield from self._read_row(CallRow(source), None)
        else:
            return False
        return True

    def _new_row(self, *, is_marked: bool, in_fence: bool = False) -> CallRow:
        """A row of calls that starts here, with any doubt that the prose before it casts."""
        row = CallRow(self._source, in_fence=in_fence)
        if self._follows(quotations.OPEN_QUOTATION):
            row.doubt = (Kind.FAULT, "it stands in a quotation, so it may not be meant")
        elif not is_marked and self._follows(quotations.INTRODUCES_EXAMPLE):
            row.doubt = (Kind.FAULT, "it is brought in as an example, so it may not be meant")
        elif not is_marked and self._ends_in_prose:
            row.doubt = (Kind.GUESS, RepairKind.INLINE_VALUE)
        return row

    def _believed_start(self, places: list[Place]) -> Reading[Start | None]:
        config = self._config
        start = yield from find_start(self._source, places)
        if start is None or start.format.place is Place.ANYWHERE or config.tools is None:
            return start
        may_be_unknown = self._opens_reply and config.schema is None
        return start if may_be_unknown or is_known(self._source, start) else None

    def _ends_in_half_a_start(self, places: list[Place]) -> bool:
        """Whether the text ends in what can only have been the start of a call."""
        source = self._source
        if not source.has_run_out():
            return False
        rest = source.rest()
        if source.ends_in(_MARKED_START):
            return len(rest) >= _SHORTEST_CUT_MARKER and not rest[1:].isalpha()
        if not any(one.place in places and source.ends_in(one.start) for one in FORMATS):
            return False
        is_place_of_call = self._has_calls or (self._opens_reply and not self._expects_answer)
        if is_place_of_call and rest[:1] in "[{" and "}" not in rest:
            return len(rest) >= _SHORTEST_CUT_MARKER
        return any(f"{name}(" in rest or f'"{name}"' in rest for name in self._config.tools or ())

    def _read_opened_calls(self, row: CallRow) -> Reading[None]:
        """An opener that no call follows is a fault, unless a sentence only speaks of it."""
        source = self._source
        mention = _OPENER_AS_SUBJECT if self._stands_apart() else _OPENER_IN_SENTENCE
        may_be_mention = (yield from source.peek(mention)) is not None
        openers = yield from row.read_openers()
        start = yield from find_start(source, AFTER_OPENER)
        is_word = start is None or (start.format.name == "GLM" and not is_known(source, start))
        if may_be_mention and is_word:
            self._say(openers)
        else:
            if start is None:
                self._pass(Kind.TOKEN, openers)
            yield from self._read_row(row, start)

    def _read_row(self, row: CallRow, start: Start | None) -> Reading[None]:
        yield from row.read(start)
        if row.space_after and self._ends_in_word:
            self._say(row.space_after)
        self._has_calls = self._line_is_empty = True
        self._opens_reply = self._ends_in_prose = False
        self._last = ""

    # Reasoning and other tags.

    def _read_tag(self) -> Reading[bool]:
        source = self._source
        if self._reads_reasoning and (start := (yield from source.take(_REASONING_START))):
            yield from self._read_reasoning(start[0])
        elif (end := (yield from source.peek(_REASONING_END))) and not _is_harmony(end[0]):
            if self._reads_reasoning and not self._has_reasoned:
                self._restart()
            self._pass(Kind.REASONING_TAG, source.advance(len(end[0])))
        elif closer := (yield from source.take(_ANY_CLOSER if self._has_calls else _CLOSER)):
            if self._last == " ":
                self._say(closer[0])
                return True
            self._pass(Kind.TOKEN, closer[0])
            source.emit(Kind.LATE_FAULT, "a closing tag has no opening one")
        elif token := (yield from source.take(_SPECIAL_TOKEN)):
            self._pass(Kind.TOKEN, token[0])
        else:
            return False
        self._line_is_empty = True
        return True

    def _read_reasoning(self, opening: str) -> Reading[None]:
        source = self._source
        tag = Kind.TOKEN if _is_harmony(opening) else Kind.REASONING_TAG
        self._pass(tag, opening)
        start = source.offset
        sink = partial(self._pass, Kind.REASONING)
        closing = yield from source.pass_to(_REASONING_END, _TAG_START, sink)
        self._has_reasoned, self._is_reasoning = True, closing is None
        self._reasoning = (start, source.offset)
        if closing is not None and not _is_harmony(closing):
            self._pass(tag, source.advance(len(closing)))

    def _restart(self) -> None:
        """A closing tag with no opening one shows that the prompt opened the reasoning."""
        source = self._source
        source.emit(Kind.RESTART, source.transcript.between(0, source.offset))
        self._has_reasoned = self._opens_reply = True
        self._has_calls = self._ends_in_prose = False
        self._reasoning = (0, source.offset)

    def _calls_in_reasoning(self, start: int, stop: int, end: End) -> list[Piece]:
        """The calls that a reply ends with, where the model did not first close its reasoning."""
        text = self.text()[start:stop]
        is_habit = OPENER_IN_REASONING.occurs_in(text)
        if not (is_habit or (self._is_reasoning and holds_call_markup(text))):
            return []
        reader = MessageReader(self._config, reads_reasoning=False)
        pieces = reader.feed(text) + reader.finish(end)
        first = next((n for n, one in enumerate(pieces) if one.kind is Kind.CALL_START), None)
        if first is None:
            return []
        is_last = not any(one.kind is Kind.PROSE and one.text.strip() for one in pieces[first:])
        if is_last and (is_habit or end.ending is Ending.STOP):
            found = []
            for kind, content, offset in pieces[first:]:
                if kind is Kind.CALL_END:
                    found.append(Piece(Kind.GUESS, RepairKind.INLINE_VALUE, start + offset))
                if kind not in WORDS:
                    found.append(Piece(kind, content, start + offset))
            return found
        complaint = "it stands in reasoning that is never closed, so it may be a draft"
        return [Piece(Kind.FAULT, complaint, start + pieces[first].offset)] * self._is_reasoning

    # Quotations.

    def _read_code(self) -> Reading[bool]:
        source = self._source
        if fence := (yield from source.take(quotations.FENCE)):
            yield from self._read_fence(fence[0], fence["ticks"], fence["label"].lower())
            return True
        span = None if self._last.isalnum() else (yield from source.peek(quotations.CODE_SPAN))
        if span is not None:
            yield from self._quote(partial(quotations.pass_code_span, source, span), Kind.PROSE)
        return span is not None

    def _read_fence(self, opening: str, ticks: str, label: str) -> Reading[None]:
        source = self._source
        if self._reads_calls and (yield from self._read_fenced_calls(label)):
            return
        holds_json = markers.is_json_language(label) and (
            yield from source.peek(quotations.LEADING_JSON_START)
        )
        kind = Kind.ANSWER if holds_json and self._expects_answer else Kind.PROSE
        self._say(opening, kind)
        if holds_json:
            yield from self._quote(partial(source.pass_json, self._config), kind)
        yield from self._quote(partial(quotations.pass_fenced, source, ticks), kind)

    def _read_fenced_calls(self, label: str) -> Reading[bool]:
        source = self._source
        is_json = label == "" or "json" in label
        places = [Place.APART, Place.ANYWHERE] if self._opens_reply else [Place.APART]
        if label in CALL_FENCES or (
            is_json and self._opens_reply and (yield from source.peek(_OPENER))
        ):
            row = CallRow(source, in_fence=True, is_opened=True)
            yield from row.read_openers()
            yield from self._read_row(row, (yield from find_start(source, AFTER_OPENER)))
        elif is_json and (start := (yield from self._believed_start(places))):
            row = self._new_row(is_marked=start.format.place is Place.ANYWHERE, in_fence=True)
            yield from self._read_row(row, start)
        elif is_json and self._ends_in_half_a_start(places):
            yield from self._read_row(CallRow(source), None)
        else:
            return False
        return True

    def _read_json(self) -> Reading[bool]:
        source = self._source
        start = quotations.LEADING_JSON_START if self._opens_reply else quotations.JSON_START
        if not (yield from source.peek(start)):
            return False
        offset = source.offset
        if self._follows(quotations.STRIPPED_HARMONY):
            source.emit(Kind.FAULT, "the server has stripped its special tokens")
        kind = Kind.ANSWER if self._expects_answer else Kind.PROSE
        yield from self._quote(partial(source.pass_json, self._config), kind)
        return source.offset > offset

    def _quote(self, read: Callable[[Sink], Reading[bool]], kind: Kind) -> Reading[None]:
        """Pass a quotation on. One that is never closed must not hide a real call in silence."""
        source, start = self._source, self._source.offset
        is_closed = yield from read(partial(self._say, kind=kind))
        if not is_closed and _MARKED_START.occurs_in(
            source.transcript.between(start, source.offset)
        ):
            source.emit(Kind.FAULT, "it stands in code or JSON that is never closed", start)


def _is_harmony(tag: str) -> bool:
    return tag.startswith((_HARMONY_CHANNEL, "<|end|>"))


@lru_cache(maxsize=64)
def _any_name(names: tuple[str, ...]) -> Marker:
    return Marker(any_of(*map(re.escape, names)))
