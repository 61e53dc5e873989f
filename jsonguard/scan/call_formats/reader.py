"""The scanner's step for tool calls: it says whether one starts here, and reads it if so.

A call runs only where the model is making it. Markup shows that much, unless the call is quoted,
proposed or followed by prose. Bare JSON or Python has no markup, so it must be the whole reply.
"""

from ...options.config import Config
from ..markers import REASONING_START
from ..scanner import Scanner
from ..segments import VALUE, WORDS, Markup
from ..state import IN_CALL, STOPPED
from .call_row import AFTER_OPENER, MARKED, MARKED_OR_BARE, CallRow, CallStartMatch, find_start
from .detection import find_unread_call
from .formats import CALL_FENCES, FENCE_START, FORMATS, MARKED_START, OPENER, StartsAt, starts_at
from .intent import Preamble
from .marker import Marker, any_of
from .source import CallSink, CallStoppedError, CallText, Steps

# Half of a marker is told from prose once it is as long as `<tool`.
_SHORTEST_CUT_MARKER = 5
_DATA_FENCES = ("", "json", "xml")
_TEXT_FOLLOWS = "text follows it, so it may be only quoted or proposed"
_FOLLOWS_UNMADE_CALL = "it may rest on an earlier one that was not run"

_OPENER = Marker(OPENER)
_MARKED_START = Marker(MARKED_START)
_MARKED_LINE = Marker(any_of(MARKED_START, starts_at(StartsAt.LINE)))
_OPENER_IN_SENTENCE = Marker(rf"{OPENER}(?:[ ,.;:)\"']|\Z)")
_OPENER_AS_SUBJECT = Marker(rf"{OPENER} [a-z]++ ")


class CallReader:
    """Joins a scanner, and hands the calls in its text to a sink."""

    def __init__(self, scanner: Scanner, config: Config, sink: CallSink) -> None:
        self._state = scanner.state
        self._config = config
        self._source = CallText(scanner, config, sink)
        self._preamble = Preamble(self._state, 0)
        self._has_only_bare_calls = False  # so the reply may go on with more of them
        self._steps: Steps[None] | None = None
        self._state.calls = self
        self._state.expects_answer = config.schema is not None

    @property
    def calls(self) -> list[Markup]:
        """The markup of each call that has been read to its end."""
        return self._source.calls

    def read(self, text: str, i: int) -> int:
        """Go on until the scanner should read the text itself again, or more of it is needed."""
        source, state = self._source, self._state
        source.load(text, i)
        self._steps = self._steps or self._read_here()
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
        except CallStoppedError:
            state.region = STOPPED
            return len(text)
        index = source.unread_index()
        return state.cursor.wait(index) if state.region == IN_CALL else index

    def start_over(self, offset: int) -> None:
        """All the text before `offset` was reasoning, so its calls were drafts."""
        source = self._source
        source.sink.withdraw(source.calls)
        source.calls, source.stray = [], Markup(0)
        self._preamble = Preamble(self._state, offset)
        self._has_only_bare_calls = False

    def finish(self, text: str) -> Markup:
        """Now that all of `text` is known, rule out the calls that prose follows.

        Returns what is wrong with the markup that gave no call.
        """
        stray = self._source.stray
        segments = self._state.segments.between(0, len(text))
        said = [one for one in segments if one.kind in WORDS or one.kind == VALUE]
        last = next((one for one in said[::-1] if not text[one.start : one.end].isspace()), None)
        if last is not None and self.calls and self.calls[0].start < last.start:
            for call in self.calls:
                call.doubt = _TEXT_FOLLOWS if call.start < last.start else _FOLLOWS_UNMADE_CALL
        elif self._has_only_bare_calls and stray.fault:
            for call in self.calls:
                call.doubt = "it has no markup, and is only a part of the reply"
        if last is not None and not (stray.doubt or stray.fault or stray.is_cut):
            stray.doubt = find_unread_call(text, segments, self._config)
        return stray

    def _read_here(self) -> Steps[None]:
        source, state = self._source, self._state
        offset = source.kept_from = source.offset
        row = CallRow(source)
        is_call, start = yield from self._find_first_start(row)
        if not (is_call and self._is_meant(offset, start)):
            source.go_back()
            state.find_no_call(offset)
            return
        source.kept_from = None
        self._has_only_bare_calls = start is not None and start.format.place is StartsAt.REPLY
        state.begin_calls(offset)
        yield from row.read(start)
        state.end_calls(source.offset)

    def _find_first_start(self, row: CallRow) -> Steps[tuple[bool, CallStartMatch | None]]:
        """Whether calls begin here, and the first one unless it is unreadable or cut."""
        source, around = self._source, self._state.surroundings
        may_be_bare = around.at_block_start or (self._has_only_bare_calls and around.line_is_empty)
        if source.rest()[0] in "`~":
            fence = yield from source.take(FENCE_START)
            label = None if fence is None else fence["label"].lower()
            row.in_fence, row.is_opened = True, label in CALL_FENCES
            if not (row.is_opened or (may_be_bare and label in _DATA_FENCES)):
                return False, None
        elif not may_be_bare:
            # Nearly all prose ends here, after one question instead of one for each format.
            may_start = yield from source.peek(
                _MARKED_LINE if around.line_is_empty else _MARKED_START
            )
            if not (may_start or source.has_run_out()):
                return False, None
        if row.is_opened or (yield from source.peek(_OPENER)):
            return (yield from self._find_opened_start(row))
        places = MARKED_OR_BARE if may_be_bare else MARKED
        if not (may_be_bare or around.line_is_empty):
            places = (StartsAt.ANYWHERE,)
        start = yield from find_start(source, places)
        if start is not None and start.group("tool") and REASONING_START.match(start.match[0]):
            return False, None  # a tool may be called `think`
        return start is not None or self._ends_in_half_a_start(places), start

    def _find_opened_start(self, row: CallRow) -> Steps[tuple[bool, CallStartMatch | None]]:
        """An opener that no call follows is a fault, unless a sentence only speaks of it."""
        source, around = self._source, self._state.surroundings
        starts_sentence = around.line_is_empty or chr(around.last_character) in ".:!?。：！？"
        mention = yield from source.peek(
            _OPENER_AS_SUBJECT if starts_sentence else _OPENER_IN_SENTENCE
        )
        yield from row.read_openers()
        start = yield from find_start(source, AFTER_OPENER)
        is_word = start is None or (
            start.match[0].strip() == start.name != "" and not start.is_offered(self._config)
        )
        return not (mention and is_word), start

    def _ends_in_half_a_start(self, places: tuple[StartsAt, ...]) -> bool:
        """Whether the text ends in what can only have been the start of a call."""
        source, config = self._source, self._config
        if not source.has_run_out():
            return False
        rest = source.rest()
        if source.ends_in(_MARKED_START) and rest[:1] in "<[]":
            is_apart = self._state.surroundings.line_is_empty
            return len(rest) >= _SHORTEST_CUT_MARKER and (is_apart or not rest[1:].isalpha())
        if not any(one.place in places and source.ends_in(one.start) for one in FORMATS):
            return False
        if StartsAt.REPLY in places and config.schema is None and rest[:1] in "[{":
            return len(rest) >= _SHORTEST_CUT_MARKER and "}" not in rest
        forms = ("{}(", '"{}"', "<{}>", "to=functions.{}", "Action: {}")
        return any(form.format(name) in rest for name in config.tools or () for form in forms)

    def _is_meant(self, offset: int, start: CallStartMatch | None) -> bool:
        """Whether the text before `offset` lets the calls there be read."""
        preamble, stray = self._preamble, self._source.stray
        preamble.read_to(offset)
        is_bare = start is not None and start.format.place is StartsAt.REPLY
        if preamble.in_code or (is_bare and preamble.has_words):
            return False
        doubt = preamble.doubt()
        stray.doubt = stray.doubt or doubt
        return not doubt
