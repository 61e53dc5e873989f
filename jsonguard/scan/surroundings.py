"""What the text before a candidate says about it."""

from typing import final

from ..grammar.chars import COLON, COMMA, QUOTE, is_closer
from .builder import CandidateBuilder
from .markers import is_json_language
from .results import Placement


@final
class Surroundings:
    """A few facts about the text outside candidates, kept up as it passes."""

    def __init__(self) -> None:
        self.fence_length = 0  # of the open fence
        self.leading = True  # only wrappers have come since the start of the text or fence
        self.in_code = False  # the open fence is in another language
        self.in_prose = False
        self.line_is_empty = True
        self.last = 0  # the last character of prose that was not whitespace
        self.just_closed: CandidateBuilder | None = None  # with only whitespace or a comma since
        self._last_at = -2
        self._fence_is_labelled = False
        self._saw_content = False
        self._saw_member = False  # a `":` since the last candidate
        self._open_brackets = 0  # that started no candidate, or a broken one
        self._opener_starts_line = False  # the outermost of them does
        self._in_broken_json = False  # some of them belong to a broken candidate

    def place(self, offset: int) -> Placement:
        """Where a value that begins at `offset` stands."""
        previous = self.just_closed
        place = Placement()
        place.opens_block = self.leading
        place.opens_text = self.leading and not self._saw_content
        place.follows_word = self.follows_word(offset)
        place.follows_value = previous is not None and not previous.is_scalar()
        place.follows_comma = self.last == COMMA
        place.starts_line = self.line_is_empty or (
            previous is not None and previous.placement.starts_line
        )
        place.stands_apart = self.line_is_empty or self.last == COLON or place.follows_value
        follows_fenced = previous is not None and previous.placement.fenced
        is_fence_content = self.leading or self._fence_is_labelled or follows_fenced
        place.fenced = self.fence_length > 0 and is_fence_content and not self.in_code
        place.in_code = self.in_code

        self._in_broken_json = self.is_in_broken_json()
        follows_key = self.last == COLON and (self._opener_starts_line or self._saw_member)
        is_entry = self._in_broken_json or self.last == COMMA or follows_key
        place.is_fragment = self._open_brackets > 0 and is_entry
        place.may_be_fragment = self._open_brackets > 0 or self._saw_member
        return place

    def follows(self, c: int, offset: int) -> bool:
        return self.last == c and self._last_at == offset - 1

    def follows_word(self, offset: int) -> bool:
        return self._last_at == offset - 1 and chr(self.last).isalnum()

    def is_at_start_of_json_fence(self) -> bool:
        return self.leading and self._fence_is_labelled

    def is_in_broken_json(self) -> bool:
        return self._in_broken_json and self._open_brackets > 0

    def is_stray(self, c: int) -> bool:
        return is_closer(c) and self._open_brackets == 0

    def looks_like_json(self) -> bool:
        return self._saw_member or self.last == QUOTE

    def begin_prose(self) -> None:
        self.in_prose = self._saw_content = True
        self.leading = self.line_is_empty = False

    def pass_character(self, c: int, offset: int) -> None:
        if is_closer(c) and self._open_brackets > 0:
            self._open_brackets -= 1
        elif c == COLON and self.last == QUOTE:
            self._saw_member = True
        self.begin_prose()
        self.just_closed = None
        self.last = c
        self._last_at = offset

    def pass_wrapper(self) -> None:
        self.in_prose = False
        self.line_is_empty = True
        self.just_closed = None

    def open_fence(self, length: int, language: str) -> None:
        self._pass_fence(length)
        self.leading = True
        self.in_code = not is_json_language(language)
        self._fence_is_labelled = "json" in language.lower()
        self._saw_content = self._saw_content or self.in_code

    def close_fence(self) -> None:
        self._pass_fence(0)
        self.leading = self.in_code = self._fence_is_labelled = False
        self._saw_content = True

    def _pass_fence(self, length: int) -> None:
        self.pass_wrapper()
        self.fence_length = length
        self._saw_member = False
        self._open_brackets = self.last = 0

    def pass_closed(self, candidate: CandidateBuilder) -> None:
        self.just_closed = candidate
        self.leading = self.in_prose = self.line_is_empty = self._saw_member = False
        self._saw_content = True
        self.last = 0

    def pass_abandoned(self, candidate: CandidateBuilder, is_broken_json: bool) -> None:
        if self._open_brackets == 0:
            self._opener_starts_line = candidate.placement.starts_line
        self._open_brackets += candidate.tree.depth
        self._in_broken_json = self._in_broken_json or is_broken_json
        self.begin_prose()
