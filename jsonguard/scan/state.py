"""What has been found in a text so far, and the steps that begin, end and discard a candidate."""

from __future__ import annotations

from typing import Final, final

from ..grammar.changes import Subscription
from ..grammar.chars import CLOSE_BRACKET
from ..grammar.document import Document
from ..grammar.draft import Draft, Fault
from ..grammar.options import GrammarOptions
from ..grammar.repairs import RepairKind, RepairLog
from ..grammar.source import Cursor
from . import markers
from .candidates import CandidateBuilder, Observer
from .surroundings import Surroundings

# The kinds of text that the finder may be in, when it is not inside a candidate.
IN_PROSE: Final = 0
IN_REASONING: Final = 1
IN_PROGRAM: Final = 2  # a code fence in a language other than JSON
PAST_LIMIT: Final = 3

# Each candidate keeps about a kilobyte until the end, and two characters make one.
MAX_CANDIDATES: Final = 100_000
_LONGEST_VALUE_IN_A_SENTENCE: Final = 64


@final
class ScanState:
    """The state that the finder's steps share. Its methods take offsets in the whole text."""

    def __init__(
        self,
        cursor: Cursor,
        options: GrammarOptions,
        observer: Observer | None,
        subscription: Subscription | None,
    ) -> None:
        self.cursor = cursor
        self.observer = observer
        self.region = IN_PROSE
        self.surroundings = Surroundings()
        self.candidates: list[CandidateBuilder] = []
        self.current: CandidateBuilder | None = None  # the candidate that is being read
        self.wrappers = RepairLog()
        self.reasoning_spans: list[tuple[int, int]] | None = None
        self.reasoning_start = 0  # where the open block of reasoning began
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
            self.take_all_as_reasoning(offset - len(markers.FINAL_CHANNEL))
        placement = self.surroundings.placement_at(offset)
        draft = Draft(self.cursor, self._options, self._subscription)
        draft.opens_block = placement.opens_block
        document = Document(draft)
        candidate = CandidateBuilder(document, offset, placement)
        if len(self.candidates) == MAX_CANDIDATES:
            message = f"the text holds more than the limit of {MAX_CANDIDATES:,} separate values"
            draft.fail(offset, message, is_limit=True)
            self.end_candidate(candidate, offset)
        else:
            self.candidates.append(candidate)
            self.continue_candidate(candidate)

    def continue_candidate(self, candidate: CandidateBuilder) -> None:
        """Pass the coming text to this candidate, which may have seemed closed."""
        self.current = candidate
        self.surroundings.just_closed = self._unconfirmed_scalar = None

    def end_candidate(self, candidate: CandidateBuilder, offset: int) -> None:
        """The grammar has closed the candidate at `offset`, or has given up on it there."""
        self.current = None
        candidate.end = offset
        if self.observer is not None:
            self.observer.offer(candidate)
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
            self.region = PAST_LIMIT
        else:
            self.cursor.waiting = False  # the fault stopped the grammar, but the search goes on
            self._after_fault(candidate)

    def take_as_prose(self, c: int, offset: int) -> None:
        """Pass over the code point `c` as a part of a sentence."""
        surroundings = self.surroundings
        self.discard_unconfirmed_scalar()
        if not surroundings.in_prose:
            self.wrappers.add(RepairKind.PROSE, offset)
        if surroundings.is_unmatched_closer(c) and self.candidates:
            last = self.candidates[-1]
            if last.has_doubtful_end() or surroundings.looks_like_json():
                last.fail_as_incomplete(offset)
        surroundings.after_prose_character(c, offset)

    def passage_start(self) -> int:
        """Where the prose or the block of reasoning that is being read began."""
        start = max(self._prose_start, self.reasoning_start)
        return max(start, self.reasoning_spans[-1][1]) if self.reasoning_spans else start

    def take_all_as_reasoning(self, end: int) -> None:
        """Discard all that was found before `end`, where a block of reasoning closes.

        A closing tag with no opening one shows that the prompt had opened the block.
        """
        if self.observer is not None:
            self.observer.withdraw(None)
        self.reasoning_spans = [(0, end)]
        self.candidates = []
        self.wrappers = RepairLog()
        self.wrappers.add(RepairKind.REASONING, 0)
        self.surroundings = Surroundings()
        self._unconfirmed_scalar = None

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
        if self.observer is not None:
            self.observer.withdraw(candidate)
        if not (self.surroundings.in_prose or candidate.placement.in_code):
            self.wrappers.add(RepairKind.PROSE, candidate.start)
        self.surroundings.begin_prose()

    def _after_fault(self, candidate: CandidateBuilder) -> None:
        if candidate.placement.in_code:
            self.discard(candidate)
            self.region = IN_PROGRAM
            return
        is_broken_json = candidate.was_meant_as_json()
        if not is_broken_json:
            self.discard(candidate)
        self.surroundings.after_unreadable_value(candidate, is_broken_json)
