"""What has been found in a text so far, and the steps that begin, end and discard a candidate."""

from __future__ import annotations

import json
from typing import Final, Protocol, final

from ..grammar.changes import Subscription
from ..grammar.chars import CLOSE_BRACKET
from ..grammar.document import Document
from ..grammar.draft import Draft, Fault
from ..grammar.options import GrammarOptions
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import RepairKind, RepairLog
from ..grammar.source import Cursor
from . import markers
from .candidates import CandidateBuilder, Observer
from .segments import CALL, DATA, FENCED, MARKUP, PROSE, REASONING, VALUE, Segments
from .surroundings import Surroundings

# The kinds of text that the scanner may be in, when it is not inside a candidate.
IN_PROSE: Final = 0
IN_REASONING: Final = 1
IN_PROGRAM: Final = 2  # a code fence in a language other than JSON
IN_CALL: Final = 3  # or in what may be the start of one
IN_ARGUMENTS: Final = 4  # a call's JSON, which is forwarded to a scanner of its own
STOPPED: Final = 5

# Each candidate keeps about a kilobyte until the end, and two characters make one.
MAX_CANDIDATES: Final = 100_000
_TOO_MANY: Final = f"the text holds more than the limit of {MAX_CANDIDATES:,} separate values"
# Plain words cannot open a fence or a tag, so the scan would find the object after them too.
_NEXT_IN_ROW: Final = LazyPattern(
    r'[ \t\r\n,]*+(?=[\[{])|(?!\s*+(?:,|[\w.-]++\s*\n))[\w\s.,:;!?-]*+(?=\{\s*+")'
)
_LONGEST_VALUE_IN_A_SENTENCE: Final = 64


class CallStep(Protocol):
    """The step that reads tool calls. A scanner has one only if the caller gave tools."""

    def read(self, text: str, i: int) -> int:
        """Read on from `i`, like any other step."""

    def start_over(self, offset: int) -> None:
        """All the text before `offset` was reasoning."""


@final
class ScanState:
    """The state that the scanner's steps share. Its methods take offsets in the whole text."""

    def __init__(
        self,
        cursor: Cursor,
        options: GrammarOptions,
        observer: Observer | None,
        subscription: Subscription | None,
    ) -> None:
        self.cursor: Final = cursor
        self.observer = observer
        self.region = IN_PROSE
        self.surroundings = Surroundings()
        self.segments = Segments()
        self.space_kind = PROSE  # of the text between values and tags, which a fence changes
        self.expects_answer = True  # if not, JSON in the text is a part of what the model says
        self.calls: CallStep | None = None
        self.no_call_at = -1  # where that step last found none
        self.candidates: list[CandidateBuilder] = []
        self.current: CandidateBuilder | None = None  # the candidate that is being read
        self.wrappers = RepairLog()
        self.reasoning_spans: list[tuple[int, int]] | None = None
        self.reasoning_start = 0  # where the open block of reasoning began
        # For each block that was known as reasoning only at its end, where it began.
        self.late_reasoning: list[int] = []
        self._after_reasoning = 0  # the offset after the last block's closing tag
        self._prose_start = 0  # the end of the last value that was more than a part of a sentence
        self.limit: Fault | None = None
        self._options = options
        self._subscription = subscription
        # A number, word or string that has no text after it yet. It may be the start of a sentence.
        self._unconfirmed_scalar: CandidateBuilder | None = None

    def begin_candidate(self, offset: int) -> None:
        """Start to read a value at `offset`."""
        self.discard_unconfirmed_scalar()
        if self.surroundings.follows_word(offset) and markers.ends_with_final_channel(
            self.cursor.transcript, offset
        ):
            self.take_all_as_reasoning(offset - len(markers.FINAL_CHANNEL), offset)
        placement = self.surroundings.placement_at(offset)
        draft = Draft(self.cursor, self._options, self._subscription)
        draft.opens_block = placement.opens_block
        document = Document(draft)
        candidate = CandidateBuilder(document, offset, placement)
        if len(self.candidates) == MAX_CANDIDATES:
            draft.fail(offset, _TOO_MANY, is_limit=True)
            self.end_candidate(candidate, offset)
        else:
            self.candidates.append(candidate)
            self.continue_candidate(candidate)

    def continue_candidate(self, candidate: CandidateBuilder) -> None:
        """Pass the coming text to this candidate, which may have seemed closed."""
        self.current = candidate
        self.segments.mark(VALUE if self.expects_answer else self._prose_kind(), candidate.start)
        self.surroundings.just_closed = self._unconfirmed_scalar = None

    def end_candidate(self, candidate: CandidateBuilder, offset: int) -> None:
        """The grammar has closed the candidate at `offset`, or has given up on it there."""
        self.current = None
        candidate.end = offset
        if self.observer is not None:
            self.observer.offer(candidate)
        self.segments.change(self._kind_of(candidate), candidate.start, candidate.start + 1)
        self.segments.mark(self.space_kind, offset)
        fault = candidate.draft.fault
        is_long = candidate.end - candidate.start > _LONGEST_VALUE_IN_A_SENTENCE
        if is_long or (fault is None and candidate.placement.stands_apart):
            self._prose_start = candidate.end
        if fault is None and candidate.is_citation():
            self.discard(candidate)
            self.surroundings.last_character = CLOSE_BRACKET
        elif fault is None:
            self.surroundings.after_closed_value(candidate)
            self._unconfirmed_scalar = candidate if candidate.is_scalar() else None
        elif fault.is_limit:
            self.limit = fault
            self.region = STOPPED
        else:
            self.cursor.waiting = False  # the fault stopped the grammar, but the search goes on
            self._after_fault(candidate)

    def take_as_prose(self, c: int, offset: int) -> None:
        """Pass over the code point `c` as a part of a sentence."""
        surroundings = self.surroundings
        self.discard_unconfirmed_scalar()
        if not surroundings.in_prose:
            self.wrappers.add(RepairKind.PROSE, offset)
        is_value = self.expects_answer and surroundings.is_in_broken_json()
        kind = VALUE if is_value else self._prose_kind()
        if kind != self.segments.kind:
            self.segments.mark(kind, offset)
        if surroundings.is_unmatched_closer(c) and self.candidates:
            last = self.candidates[-1]
            if last.has_doubtful_end() or surroundings.looks_like_json():
                last.fail_as_incomplete(offset)
        surroundings.after_prose_character(c, offset)

    def passage_start(self) -> int:
        """Where the prose or the block of reasoning that is being read began."""
        start = max(self._prose_start, self.reasoning_start)
        return max(start, self.reasoning_spans[-1][1]) if self.reasoning_spans else start

    def unsettled_value(self) -> CandidateBuilder | None:
        """The candidate that is marked as a value, but may yet turn out to be prose."""
        if not self.expects_answer:
            return None
        return self.current or self._unconfirmed_scalar or self.surroundings.just_closed

    def mark_space(self, kind: str, offset: int) -> None:
        """A fence opens or closes at `offset`, so the space from there on is of this kind."""
        self.space_kind = kind
        self.segments.mark(kind, offset)

    def mark_as_markup(self, start: int, end: int) -> None:
        """This stretch is a tag that only the model's server was meant to see."""
        if self.space_kind != FENCED:
            self.segments.mark(MARKUP, start)
            self.segments.mark(self.space_kind, end)

    # Reasoning. Each of these takes the start and the end of a tag.

    def begin_reasoning(self, start: int, end: int) -> None:
        """A block of reasoning opens."""
        self.wrappers.add(RepairKind.REASONING, start)
        self.region = IN_REASONING
        self.reasoning_start = end
        self.segments.mark(MARKUP, start)
        self.segments.mark(REASONING, end)

    def end_reasoning(self, start: int, end: int) -> None:
        """The open block of reasoning closes."""
        self.region = IN_PROSE
        self.surroundings.after_wrapper()
        if self.reasoning_spans is None:
            self.reasoning_spans = []
        self.reasoning_spans.append((self.reasoning_start, start))
        self._after_reasoning = end
        self.segments.mark(MARKUP, start)
        self.segments.mark(self.space_kind, end)

    def take_all_as_reasoning(self, start: int, end: int) -> None:
        """Discard all that was found before a closing tag that has no opening one.

        Such a tag shows that the prompt had opened the block.
        """
        if self.observer is not None:
            self.observer.withdraw(None)
        self.candidates = []
        self.wrappers = RepairLog()
        self.wrappers.add(RepairKind.REASONING, 0)
        self.surroundings = Surroundings()
        self._unconfirmed_scalar = None
        self.space_kind = PROSE
        self.reasoning_start = self._after_reasoning
        self.late_reasoning.append(self.reasoning_start)
        self.segments.mark(REASONING, self.reasoning_start)
        self.end_reasoning(start, end)
        if self.calls is not None:
            self.calls.start_over(end)

    # Calls.

    def is_in_call(self) -> bool:
        """Whether the step for calls has the text, be it only to see if one starts."""
        return self.region == IN_CALL or self.region == IN_ARGUMENTS

    def begin_calls(self, offset: int) -> None:
        """A row of calls starts at `offset`."""
        self.discard_unconfirmed_scalar()
        self.segments.mark(CALL, offset)

    def end_calls(self, offset: int) -> None:
        """The row of calls ends at `offset`. What follows counts as a new line."""
        self.region = IN_PROSE
        self.segments.mark(PROSE, offset)
        self._prose_start = offset
        self.surroundings.begin_prose()
        self.surroundings.after_wrapper()

    def find_no_call(self, offset: int) -> None:
        """No call starts at `offset`, so the other steps get the text from there."""
        self.region = IN_PROSE
        self.no_call_at = offset

    # Candidates that prove to be prose.

    def confirm_scalar(self) -> None:
        """Keep the scalar that was just read as a value, whatever follows it."""
        self._unconfirmed_scalar = None

    def discard_unconfirmed_scalar(self) -> None:
        """A number, word or quotation that has text after it was the start of a sentence."""
        if self._unconfirmed_scalar is not None:
            self.discard(self._unconfirmed_scalar)
            self.surroundings.just_closed = self._unconfirmed_scalar = None

    def discard(self, candidate: CandidateBuilder) -> None:
        """Take the newest candidate as prose after all."""
        self.candidates.pop()
        self.segments.change(self._prose_kind(), candidate.start, candidate.start + 1)
        if self.observer is not None:
            self.observer.withdraw(candidate)
        if not (self.surroundings.in_prose or candidate.placement.in_code):
            self.wrappers.add(RepairKind.PROSE, candidate.start)
        self.surroundings.begin_prose()

    def _prose_kind(self) -> str:
        return PROSE if self.surroundings.fence_length == 0 else FENCED

    def _kind_of(self, candidate: CandidateBuilder) -> str:
        """The kind of segment that a candidate makes, now that it has ended."""
        draft = candidate.draft
        if self.expects_answer and (candidate.placement.stands_apart or draft.has_quotes):
            return VALUE
        is_json = candidate.is_closed() and draft.has_quotes and not draft.has_bare_words
        return DATA if is_json and self.surroundings.fence_length == 0 else self._prose_kind()

    def _after_fault(self, candidate: CandidateBuilder) -> None:
        if candidate.placement.in_code:
            self.discard(candidate)
            self.region = IN_PROGRAM
            return
        is_broken_json = candidate.was_meant_as_json()
        if not is_broken_json:
            self.discard(candidate)
        self.surroundings.after_unreadable_value(candidate, is_broken_json)


def too_long_a_row(text: str) -> Fault | None:
    """The fault of a text that opens with more valid values than the limit allows.

    A file of records or a log arrives so, and a decoder counts them far sooner than a scan.
    """
    if len(text) <= 2 * MAX_CANDIDATES or markers.FINAL_CHANNEL in text:
        return None
    decoder, end = json.JSONDecoder(), 0
    for count in range(MAX_CANDIDATES + 1):
        gap = _NEXT_IN_ROW.match(text, end)
        if gap is None:
            break
        if count == MAX_CANDIDATES:
            return Fault(gap.end(), (), _TOO_MANY, True)
        try:
            end = decoder.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError):
            break
    return None
