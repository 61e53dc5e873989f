"""The text that a client is sent of one choice: what may go on at once, and what has to wait."""

import re

from ..monitors.changes import ViewRequest
from ..scan.scanner import Scanner
from ..scan.segments import CALL, MARKUP, REASONING, VALUE, WORDS
from ..turn.text import LiveChannel
from ..turn.turn import Turn
from .json_text import JsonWriter, continued, json_of

# Prose and code open with a bracket too: `[sighs]`, `{name} is`, `[0, 1) is`. So a text counts as
# JSON if it has only brackets and scalars up to a string, a key or a comment, or up to its end.
_BRACKETS_AND_SCALARS = r"""
    (?: [\s\[\],] | \{\s*\} | -?[0-9][0-9.eE+-]* | (?i:true|false|null|none|nan)\b )*+
"""
_QUOTE_OR_COMMENT = r"""(?: \\?["'“”‘’] | /[/*] | \#[ ] )"""
_BARE_KEY = r"""[\w$.-]++ (?: [ ][\w$.-]++ ){0,2} ["']?"""
_LITERAL_BEGUN = r"- | (?i: t|tr|tru | f|fa|fal|fals | n|nu|nul | no|non | na )"
_ESCAPE_OR_COMMENT_BEGUN = r"[\\/\#]"
_JSON_OPENING = re.compile(
    rf"""
    {_BRACKETS_AND_SCALARS}
    (?: (?: \{{\s* )* {_QUOTE_OR_COMMENT}
      | \{{\s* {_BARE_KEY} \s*[:=]
      | (?P<undecided> \{{\s* (?:{_BARE_KEY})? \s* | {_LITERAL_BEGUN} | )
        {_ESCAPE_OR_COMMENT_BEGUN}? \Z
    )
    """,
    re.VERBOSE,
)
_LONGEST_OPENING = 200  # characters


class OutgoingText:
    """A text that waits for the verdict. The subclasses send what no verdict will take back."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._read = 0  # how much of the turn's text has been looked at
        self._sent: list[str] = []
        self._offered = 0  # the length of the server's pieces that `take` has been given
        self._whole: str | None = None  # once there is a verdict
        self._keeps_blocks = False
        self._taken = 0  # how much of the whole text has been sent

    def take(self, piece: object) -> str:
        """What to send in place of this piece of the server's text."""
        self._offered += len(piece) if isinstance(piece, str) else 0
        if self._whole is not None:
            return self._take_up_to(self._offered if self._keeps_blocks else None)
        text = self._new_text()
        self._sent.append(text)
        return text

    def take_end_of_block(self) -> str:
        """What to send before one of the API's blocks of text is closed."""
        return self.take("")

    def take_rest(self) -> str:
        """After `settle`: all of the text that has not been taken."""
        return self._take_up_to(None)

    def may_grow(self) -> bool:
        """Whether the verdict may add to what was sent, so that its block must stay open."""
        return self._read < self._turn.text.length()

    def sent(self) -> str:
        """All that was sent before the verdict."""
        return "".join(self._sent)

    def finished_as(self, text: str, *, is_answer: bool) -> str | None:
        """A text that begins with what was sent and says what `text` says, if there is one."""
        return text if text.startswith(self.sent()) else None

    def settle(self, whole: str, *, keeps_blocks: bool) -> None:
        """Set the whole text. One that needed no repair keeps its blocks, for their citations."""
        self._whole, self._keeps_blocks, self._taken = whole, keeps_blocks, len(self.sent())

    def _new_text(self) -> str:
        return ""

    def _take_up_to(self, end: int | None) -> str:
        text = (self._whole or "")[self._taken : end]
        self._taken += len(text)
        return text


class StreamedProse(OutgoingText):
    """Goes on up to the first written call. With `opening`, it all waits if it opens as JSON."""

    def __init__(self, turn: Turn, opening: "TextOpening | None") -> None:
        super().__init__(turn)
        self._opening = opening
        self._spaces = ""  # they wait for more words, since those before a written call are dropped
        self._has_written_call = False

    def take_end_of_block(self) -> str:
        text = self.take("")
        if self._whole is None:
            self._sent.append(self._spaces)
            text, self._spaces = text + self._spaces, ""
        return text

    def _new_text(self) -> str:
        may_be_json = self._opening is not None and self._opening.is_json() is not False
        if may_be_json or self._has_written_call:
            return ""
        text = self._text_before_calls()
        self._read += len(text)
        words = text.rstrip()
        if not words:
            self._spaces += text
            return ""
        lead, self._spaces = self._spaces, text[len(words) :]
        return lead + words

    def _text_before_calls(self) -> str:
        """What follows a written call waits with it, since the call may yet count as text."""
        text, end = self._turn.text_without_calls(self._read)
        if len(text) == end - self._read:
            return text
        self._has_written_call = True
        segments = self._turn.text.scanner().state.segments.between(self._read, end)
        return text[: next(one.start for one in segments if one.kind == CALL) - self._read]


class StreamedJson(OutgoingText):
    """The answer alone, repaired as it arrives. Make it before the turn has read anything."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        schema = turn.config.schema
        self._writer = JsonWriter(None if schema is None else schema.layout, self._stands_first)
        turn.subscribe(ViewRequest(None))

    def may_grow(self) -> bool:
        return True

    def finished_as(self, text: str, *, is_answer: bool) -> str | None:
        """Beside tool calls there is no answer, so JSON that was begun is finished as it stands."""
        sent, channel = self.sent(), self._channel()
        if text.startswith(sent):
            return text
        return continued(sent, text if is_answer else json_of(channel.value(), channel.text()))

    def _new_text(self) -> str:
        channel = self._channel()
        text = channel.since(self._read)
        self._read += len(text)
        return self._writer.take(text, channel.take_changes())

    def _stands_first(self, start: int) -> bool:
        """Whether no words come before the value at this offset. After any, it may be a draft."""
        scanner = self._turn.text.scanner()
        words = (one for one in scanner.state.segments.between(0, start) if one.kind in WORDS)
        return not any(scanner.transcript.between(one.start, one.end).strip() for one in words)

    def _channel(self) -> LiveChannel:
        channel = self._turn.text
        assert isinstance(channel, LiveChannel)
        return channel


class TextOpening:
    """Finds out whether a text opens with JSON, when its request does not say that it will.

    The turn takes all of such a text for prose, so this has a scanner that expects an answer.
    """

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._scanner: Scanner | None = None
        self._is_json: bool | None = None

    def is_json(self) -> bool | None:
        """None until the text has begun. True may still turn false within its first words."""
        if self._is_json is None and (opening := self._opening()) is not None:
            found = _JSON_OPENING.match(opening) if opening.startswith(("[", "{")) else None
            if found and found["undecided"] is not None and len(opening) < _LONGEST_OPENING:
                return True
            self._is_json = found is not None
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

    def _opening(self) -> str | None:
        """How the text starts, after any reasoning and fence. Empty if that is not with a value."""
        if (scanner := self._caught_up()) is None:
            return None
        transcript = scanner.transcript
        for segment in scanner.state.segments.between(0, scanner.read_length()):
            if segment.kind == VALUE:
                end = min(segment.start + _LONGEST_OPENING, transcript.length)
                return transcript.between(segment.start, end)
            is_aside = segment.kind in (REASONING, MARKUP)
            if not is_aside and transcript.between(segment.start, segment.end).strip():
                return ""
        return None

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
