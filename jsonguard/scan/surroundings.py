"""What the text before a candidate says about it."""

from typing import final

from ..grammar.chars import COLON, COMMA, QUOTE, is_closer
from .candidates import CandidateBuilder, Placement
from .markers import is_json_language


@final
class Surroundings:
    """A few facts about the text outside candidates, which the scanner updates as it reads.

    A block is the whole text or the content of one code fence.
    """

    def __init__(self) -> None:
        self.fence_length = 0  # how many backticks opened the current fence; 0 outside a fence
        self.at_block_start = True  # the block has held only whitespace, tags and reasoning
        self.in_code = False  # the current fence is in a language other than JSON
        self.in_prose = False  # this stretch of prose has been recorded as a repair
        self.line_is_empty = True
        self.follows_tag = False  # there has been a tag since the last prose or value
        self.last_character = 0  # the latest code point of prose that was not whitespace
        # The value that ended last, as long as only whitespace or a comma has followed it.
        self.just_closed: CandidateBuilder | None = None
        self._last_character_offset = -2
        self._fence_says_json = False
        self._text_has_content = False  # there has been prose, a value or a program
        self._prose_has_key = False  # there has been a `":` since the last value or fence
        # Brackets in prose, or in a value that could not be read, that have not been closed.
        self._unclosed_brackets = 0
        self._outermost_bracket_starts_line = False
        self._brackets_are_broken_json = False  # some of them belong to what was meant as JSON

    def placement_at(self, offset: int) -> Placement:
        """Where a value that begins at `offset` stands."""
        previous, last = self.just_closed, self.last_character
        place = Placement()
        place.opens_block = self.at_block_start
        place.opens_text = self.at_block_start and not self._text_has_content
        place.follows_word = self.follows_word(offset)
        place.follows_value = previous is not None and not previous.is_scalar()
        place.follows_comma = last == COMMA
        place.follows_tag = self.follows_tag
        place.starts_line = self.line_is_empty or (
            previous is not None and previous.placement.starts_line
        )
        place.stands_apart = self.line_is_empty or last == COLON or place.follows_value
        follows_fenced = previous is not None and previous.placement.fenced
        is_fence_content = self.at_block_start or self._fence_says_json or follows_fenced
        place.fenced = self.fence_length > 0 and is_fence_content and not self.in_code
        place.in_code = self.in_code

        self._brackets_are_broken_json = self.is_in_broken_json()
        follows_key = last == COLON and (self._outermost_bracket_starts_line or self._prose_has_key)
        is_entry = self._brackets_are_broken_json or last == COMMA or follows_key
        place.is_fragment = self._unclosed_brackets > 0 and is_entry
        place.may_be_fragment = self._unclosed_brackets > 0 or self._prose_has_key
        return place

    def follows(self, c: int, offset: int) -> bool:
        """Whether the code point `c` stands directly before `offset`, in prose."""
        return self.last_character == c and self._last_character_offset == offset - 1

    def follows_word(self, offset: int) -> bool:
        """Whether a letter or a digit stands directly before `offset`, in prose."""
        return self._last_character_offset == offset - 1 and chr(self.last_character).isalnum()

    def is_in_broken_json(self) -> bool:
        """Whether this text lies between the brackets of JSON that could not be read."""
        return self._brackets_are_broken_json and self._unclosed_brackets > 0

    def is_unmatched_closer(self, c: int) -> bool:
        """Whether `c` closes a bracket that the prose never opened."""
        return is_closer(c) and self._unclosed_brackets == 0

    def looks_like_json(self) -> bool:
        """Whether the prose since the last value holds a key, or ends in a quote."""
        return self._prose_has_key or self.last_character == QUOTE

    def begin_prose(self) -> None:
        """Note that the text here is prose."""
        self.in_prose = self._text_has_content = True
        self.at_block_start = self.line_is_empty = self.follows_tag = False

    def after_prose_character(self, c: int, offset: int) -> None:
        """Note the code point `c`, which is prose and not whitespace."""
        if is_closer(c) and self._unclosed_brackets > 0:
            self._unclosed_brackets -= 1
        elif c == COLON and self.last_character == QUOTE:
            self._prose_has_key = True
        self.begin_prose()
        self.just_closed = None
        self.last_character = c
        self._last_character_offset = offset

    def after_wrapper(self) -> None:
        """Note a tag, a fence or a block of reasoning. What follows counts as a new line."""
        self.in_prose = False
        self.line_is_empty = True
        self.just_closed = None

    def open_fence(self, length: int, language: str) -> None:
        """Note a fence of `length` backticks, which begins a new block."""
        self._after_fence(length)
        self.at_block_start = True
        self.in_code = not is_json_language(language)
        self._fence_says_json = "json" in language.lower()
        self._text_has_content = self._text_has_content or self.in_code

    def close_fence(self) -> None:
        """Note the end of the current fence."""
        self._after_fence(0)
        self.at_block_start = self.in_code = self._fence_says_json = False
        self._text_has_content = True

    def after_closed_value(self, candidate: CandidateBuilder) -> None:
        """Note a value that was read to its end."""
        self.just_closed = candidate
        self.follows_tag = False
        self.at_block_start = self.in_prose = self.line_is_empty = self._prose_has_key = False
        self._text_has_content = True
        self.last_character = 0

    def after_unreadable_value(self, candidate: CandidateBuilder, is_broken_json: bool) -> None:
        """Note a value that the grammar gave up on. Its open brackets now count as prose."""
        if self._unclosed_brackets == 0:
            self._outermost_bracket_starts_line = candidate.placement.starts_line
        self._unclosed_brackets += candidate.tree.depth
        self._brackets_are_broken_json = self._brackets_are_broken_json or is_broken_json
        self.begin_prose()

    def _after_fence(self, length: int) -> None:
        self.after_wrapper()
        self.fence_length = length
        self._prose_has_key = False
        self._unclosed_brackets = self.last_character = 0
