"""What the text around a value says about it: whether it is offered as the answer, or only named.

Position decides: whether the value has a line or a fence to itself, follows a colon, or runs on
from the words of a sentence. What position leaves open is settled by the words in `phrases.py`.
"""

from enum import Enum, auto
from string import ascii_letters
from typing import Final, final

from ..grammar.patterns import LazyPattern
from ..scan import markers
from ..scan.candidates import Candidate, Scan
from . import likeness, phrases

_NEARBY_CHARS: Final = 48
_SENTENCE_CHARS: Final = 200
_REFUSAL_CHARS: Final = 400
_HIGHEST_CITATION: Final = 99

_ENDS_LINE: Final = LazyPattern(r"[ \t]*(?:[\r\n<]|```|\Z)")
_CLOSES_ASIDE: Final = LazyPattern(r"\s*+(?:```\s*+)?(?:</example>|-->(?= *(?:\n|\Z))|~~(?!~))")
_ENDS_OWN_LINE: Final = LazyPattern(rf"(?!{_CLOSES_ASIDE.pattern}){_ENDS_LINE.pattern}")
_ENDS_TEXT: Final = LazyPattern(r"\s*+(?:<|```|\Z)")
_SENTENCE_GOES_ON: Final = LazyPattern(r"[ \t]*[,;:]?[ \t]*[\w\[]|\(")
_WORDS_FOLLOW: Final = LazyPattern(r"[ \t`*,]*+[^\W\d]")
_ENDS_QUESTION: Final = LazyPattern(r"[`*]{0,2}[?？]")
# A full stop ends a sentence only before a space, and not in `e.g.` or `z. B.`.
_SENTENCE_BREAK: Final = LazyPattern(r"(?:(?<!\b\w)\.|[!?…])(?=\s)|[。！？\n]")
_DECORATION: Final = " \t*_`$\\\"'“(（"
_DIGIT: Final = LazyPattern(r"[0-9]")
_LETTER: Final = LazyPattern(r"[^\W\d_]")
_FROM_FIRST_TO_LAST_WORD: Final = LazyPattern(r"(?s)\w.*\w")
_FULL_STOP: Final = LazyPattern(r"(?<!\b\w)\.\s|。")
_NO_WORDS: Final = LazyPattern(rf"(?:[`~]{{3,}}+\w*+|{markers.SPECIAL_TOKEN.pattern}|\W)*+\Z")
# A list in `name: "Bob", tags: [...]` or `Person(tags=[...])` is one field of something else.
_AFTER_A_MEMBER: Final = LazyPattern(r"(?:[\"'],\s*\w+\s*[:=]\s*|[(,]\s*\w+=)\Z")
_YAML_KEY: Final = LazyPattern(r"[ -]*+[a-z][\w-]*+:(?: ++|\r?\Z)")

# `\boxed{7}`, `#### 7`, `The final answer is seven`, `Answer: B`; but not `The answer is above`.
_ANOTHER_ANSWER: Final = LazyPattern(
    r"\\boxed\s*+\{|(?m:^####\s*+(?=-?\d[\d,.]*+\s*$))"
    r"|\b(?i:final answer)(?: is|\**+:)(?!\s*+(?:above|below|given|provided|shown|in|as|the)\b)"
    r"|\b(?i:answer)(?: is|\**+:)(?=[\s:*$]*+(?:[-\d\"'(\[\\A-Z]|(?:yes|no|true|false)\b))"
)
_WORD_OR_NUMBER: Final = LazyPattern(r"-?\w++(?:[.,]\d++)*+")
_LATEX_COMMAND: Final = LazyPattern(r"\\[A-Za-z]++")


class Role(Enum):
    """What part a value plays in its text."""

    PROSE = auto()  # a citation, a placeholder, a link
    EXAMPLE = auto()  # its sentence calls it one
    MENTION = auto()  # it runs on from other words: never the answer, but it may correct one
    WEAK = auto()  # the answer if there is no better one
    ANSWER = auto()


@final
class Prose:
    """The text around a scan's values."""

    def __init__(self, scan: Scan, candidates: list[Candidate]) -> None:
        self._scan = scan
        self._text = scan.text
        self._candidates = candidates
        # Each of these takes a pass over all the text, so it is worked out at most once.
        self._blanked: str | None = None
        self._announcement: int | None = None
        self._has_one_sentence: bool | None = None

    def roles(self) -> dict[Candidate, Role]:
        """The role of each value that is more than prose, in the order of the text."""
        roles: dict[Candidate, Role] = {}
        candidates, role = self._candidates, Role.PROSE
        for after, one in enumerate(candidates, 1):
            has_next = after < len(candidates) and candidates[after].placement.follows_value
            is_in_same_sentence = one.placement.follows_value and not one.placement.starts_line
            if not (is_in_same_sentence and role in (Role.EXAMPLE, Role.MENTION)):
                role = self._role(one, has_next or one.placement.follows_value)
            if role is not Role.PROSE:
                roles[one] = role
        return roles

    def is_set_apart(self, candidate: Candidate) -> bool:
        """Whether a value is plainly JSON, and no sentence goes on after it. Most answers are."""
        placement = candidate.placement
        if not (candidate.has_quotes and candidate.has_value) or placement.is_fragment:
            return False
        if not candidate.is_closed():
            return candidate.is_cut()
        if placement.in_code or not (placement.opens_block or isinstance(candidate.value, dict)):
            return False
        if candidate.end == len(self._text):
            return placement.starts_line or (placement.stands_apart and "\n" not in self._text)
        return placement.starts_line and _ENDS_OWN_LINE.match(self._text, candidate.end) is not None

    def runs_on(self, candidate: Candidate) -> bool:
        """Whether the value is part of a sentence, with no colon or line break before it."""
        placement = candidate.placement
        if placement.stands_apart or placement.fenced or placement.in_code:
            return False
        lead = self._sentence_before(candidate)
        if _LETTER.search(lead):
            return not lead.endswith((":", "："))
        return _WORDS_FOLLOW.match(self._text, candidate.end) is not None

    def has_words_between(self, first: Candidate, second: Candidate) -> bool:
        """Whether more than fences, tags and punctuation parts two values."""
        return _NO_WORDS.match(self._text, first.end, second.start) is None

    def words_after(self, candidate: Candidate) -> str:
        """The text after a value, without values or reasoning. It is empty if it has no words."""
        if _LETTER.search(self._text, candidate.end) is None:
            return ""
        is_plain = self._candidates[-1:] == [candidate] and self._scan.reasoning is None
        return (self._text if is_plain else self._words())[candidate.end :]

    def is_illustration(self, candidate: Candidate) -> bool:
        """Whether a value only shows what an answer would be like.

        Callers also ask for examples, so the words that bring one in are not enough. The model
        must decline as well, or say that something is missing.
        """
        if not candidate.is_closed():
            return False
        is_subject = phrases.SPEAKS_OF_PREVIOUS.match(self._text, candidate.end) is not None
        if candidate.placement.opens_text and not is_subject:
            return False
        introduction = self._introduction(candidate).rpartition(", so ")[2]
        is_template = likeness.holds_only_placeholders(candidate.value, True)
        if not (is_template or is_subject or phrases.SHOWS_A_FORM.search(introduction)):
            return False
        # A refusal is short. Far from the value, the same words are a step in some reasoning.
        words, start, end = self._words(), candidate.start, candidate.end
        before = words[max(0, start - _REFUSAL_CHARS) : start].lower()
        if phrases.REFUSES.search(f"{before} {words[end : end + _REFUSAL_CHARS].lower()}"):
            return True
        if is_template and _FULL_STOP.search(before):
            return True  # in any language, it illustrates the statement before it
        is_example = is_subject or phrases.INTRODUCES_AN_EXAMPLE.search(introduction) is not None
        return is_example and phrases.SAYS_WHAT_IS_MISSING.search(before) is not None

    def is_called_a_part(self, first: Candidate, words_after: str) -> bool:
        """Whether the words around an answer say "the first 3 of 50" or "and 47 more"."""
        if words_after and phrases.FOLLOWS_A_PART.match(words_after[:_SENTENCE_CHARS].lower()):
            return True
        has_number = _DIGIT.search(self._text, max(0, first.start - _SENTENCE_CHARS), first.start)
        return bool(has_number and phrases.INTRODUCES_A_PART.search(self._introduction(first)))

    def _role(self, candidate: Candidate, has_neighbour: bool) -> Role:
        if self.is_set_apart(candidate):
            return Role.ANSWER
        role = self._role_by_form(candidate, has_neighbour)
        if role is Role.PROSE or candidate.is_cut():
            return role
        if _CLOSES_ASIDE.match(self._text, candidate.end):
            return Role.EXAMPLE  # it is in example tags or an HTML comment, or is struck out
        if self.runs_on(candidate):
            if candidate.fault is not None:
                return Role.WEAK
            role = self._role_in_sentence(candidate, role)
        if role is Role.EXAMPLE or candidate.placement.fenced or not candidate.is_closed():
            return role
        is_denied = phrases.DENIES_PREVIOUS.match(self._text, candidate.end) is not None
        is_offered = not (is_denied or self._is_yaml_member(candidate))
        return role if is_offered and not self._is_superseded(candidate) else Role.MENTION

    def _role_by_form(self, candidate: Candidate, has_neighbour: bool) -> Role:
        """`has_neighbour` says that another value stands right before or after it."""
        placement = candidate.placement
        if placement.is_fragment or not candidate.has_value:
            return Role.PROSE
        if placement.in_code:
            return Role.PROSE if candidate.has_bare_words else Role.ANSWER
        if candidate.fault is not None:
            return Role.WEAK if candidate.has_placeholder else Role.ANSWER
        if candidate.is_cut():
            if placement.stands_apart:
                return Role.ANSWER
            return Role.WEAK if candidate.value else Role.PROSE
        if isinstance(candidate.value, list) and self._is_notation(candidate):
            return Role.PROSE
        if candidate.has_quotes or candidate.is_scalar():
            return Role.ANSWER
        return self._role_without_quotes(candidate, has_neighbour)

    def _role_without_quotes(self, candidate: Candidate, has_neighbour: bool) -> Role:
        """Prose uses brackets too, so a value with no quotes in it has only its place to go by."""
        placement, value, text = candidate.placement, candidate.value, self._text
        is_single = _is_single(candidate)
        is_whole_text = placement.opens_block and _ENDS_TEXT.match(text, candidate.end) is not None
        has_own_line = placement.stands_apart and _ENDS_LINE.match(text, candidate.end) is not None
        if candidate.has_bare_words:
            is_object = isinstance(value, dict)
            is_data = (is_whole_text and not is_single) or (has_own_line and is_object)
            return Role.ANSWER if is_data else Role.PROSE
        if not value and has_neighbour:
            return Role.WEAK  # the `{}` that some servers send before the real arguments
        if is_whole_text or placement.fenced or (value and isinstance(value, dict)):
            return Role.ANSWER
        if has_neighbour and not placement.starts_line:
            return Role.PROSE  # a row of citations
        are_integers = isinstance(value, list) and set(map(type, value)) == {int}
        if are_integers and phrases.NAMES_SOURCES.search(self._introduction(candidate)):
            return Role.PROSE
        if has_own_line or has_neighbour:
            role = Role.WEAK if is_single and not placement.follows_comma else Role.ANSWER
        else:
            is_introduced = self._before(candidate, _NEARBY_CHARS).rstrip().endswith(":")
            in_sentence = _SENTENCE_GOES_ON.match(text, candidate.end) is not None or not (
                value or placement.starts_line
            )
            role = Role.PROSE if is_single or (in_sentence and not is_introduced) else Role.WEAK
        if are_integers and role is Role.WEAK and not placement.starts_line:
            return Role.MENTION if self._may_be_citation(candidate) else role
        return role

    def _may_be_citation(self, candidate: Candidate) -> bool:
        """Whether small numbers count upwards, as in `[2, 5]`, and no words lead up to them."""
        numbers: list[int] = candidate.value
        if numbers != sorted(set(numbers)) or numbers[0] < 1 or numbers[-1] > _HIGHEST_CITATION:
            return False
        lead = self._sentence_before(candidate)
        return not (phrases.LINKS.search(lead) or phrases.ANNOUNCES.search(lead))

    def _role_in_sentence(self, candidate: Candidate, role: Role) -> Role:
        """A value that runs on counts only if its sentence announces it, or is the whole reply."""
        lead = self._sentence_before(candidate)
        if phrases.NAMES_AN_EXAMPLE.search(lead):
            return Role.EXAMPLE
        doubts = (phrases.SHOWS_A_FORM, phrases.REFUSES, phrases.SUPPOSES, phrases.DENIES_NEXT)
        is_question = _ENDS_QUESTION.match(self._text, candidate.end) is not None
        if is_question or any(one.search(lead) for one in doubts):
            return Role.MENTION
        if phrases.ANNOUNCES.search(lead):
            return role
        rest = self._text[candidate.end : candidate.end + _SENTENCE_CHARS].lower()
        is_offered = self._is_one_sentence() and not phrases.REFUSES.search(rest)
        return role if is_offered else Role.MENTION

    def _is_yaml_member(self, candidate: Candidate) -> bool:
        """Whether the value follows a key in lower case, and the line beside it has one too."""
        above, _, line = self._before(candidate, _SENTENCE_CHARS).rpartition("\n")
        if _YAML_KEY.fullmatch(line) is None or phrases.ANNOUNCES.search(line.replace("_", " ")):
            return False
        below = self._text[candidate.end : candidate.end + _NEARBY_CHARS].partition("\n")[2]
        return bool(_YAML_KEY.match(above.rpartition("\n")[2]) or _YAML_KEY.match(below))

    def _is_superseded(self, candidate: Candidate) -> bool:
        """Whether a value shares its line with prose, and the text goes on to another answer."""
        placement = candidate.placement
        if placement.in_code:
            return False
        has_own_lines = placement.starts_line and _ENDS_LINE.match(self._text, candidate.end)
        if has_own_lines or (placement.opens_text and candidate.has_quotes):
            return False
        return self._last_announcement() > candidate.end and not self._is_announced(candidate)

    def _is_announced(self, candidate: Candidate) -> bool:
        """Whether the announced answer only says again the value, or one member of an object."""
        start = self._last_announcement()
        rest = self._text[start : start + _SENTENCE_CHARS]
        line = _LATEX_COMMAND.sub(" ", rest.lstrip().partition("\n")[0])
        announced = _WORD_OR_NUMBER.findall(line.lower())
        parts = [self._text[candidate.start : candidate.end]]
        if isinstance(candidate.value, dict):
            parts += likeness.members_as_text([candidate.value])
        return any(_WORD_OR_NUMBER.findall(part.lower()) == announced for part in parts)

    def _is_notation(self, candidate: Candidate) -> bool:
        """Whether a list is an interval, a subscript, a link, or a field of something else."""
        before = self._before(candidate, _NEARBY_CHARS)
        is_pair = len(candidate.value) == 2 and not candidate.has_quotes
        if is_pair and phrases.NAMES_AN_INTERVAL.search(before.removesuffix(" ")):
            return True
        is_attached = candidate.placement.follows_word or self._text.startswith("(", candidate.end)
        if is_attached and _is_single(candidate):
            return True
        return _AFTER_A_MEMBER.search(before) is not None

    def _before(self, candidate: Candidate, length: int) -> str:
        return self._text[max(0, candidate.start - length) : candidate.start]

    def _introduction(self, candidate: Candidate) -> str:
        """The last line of words before a value or its fence, in lower case."""
        before = _without_opening_fence(self._before(candidate, _SENTENCE_CHARS))
        return before.rpartition("\n")[2].lower()

    def _sentence_before(self, candidate: Candidate) -> str:
        """The part of its sentence that precedes a value, in lower case."""
        before = markers.SPECIAL_TOKEN.sub("\n", self._before(candidate, _SENTENCE_CHARS))
        start = max([match.end() for match in _SENTENCE_BREAK.finditer(before)], default=0)
        return before[start:].rstrip(_DECORATION).lower()

    def _last_announcement(self) -> int:
        """Where the last answer that the prose announces after a value begins, or -1."""
        if self._announcement is None:
            matches = _ANOTHER_ANSWER.finditer(self._words(), self._candidates[0].end)
            self._announcement = max((match.end() for match in matches), default=-1)
        return self._announcement

    def _is_one_sentence(self) -> bool:
        if self._has_one_sentence is None:
            words = _FROM_FIRST_TO_LAST_WORD.search(markers.SPECIAL_TOKEN.sub(" ", self._words()))
            self._has_one_sentence = words is None or not _SENTENCE_BREAK.search(words[0])
        return self._has_one_sentence

    def _words(self) -> str:
        if self._blanked is None:
            self._blanked = _blanked(self._scan, self._candidates)
        return self._blanked


def _blanked(scan: Scan, candidates: list[Candidate]) -> str:
    """The text with its reasoning blanked out, and each value turned into a row of zeros."""
    spans = [(one.start, one.end, "0") for one in candidates if one.is_closed()]
    spans += [(start, end, " ") for start, end in scan.reasoning or []]
    pieces: list[str] = []
    done = 0
    for start, end, filler in sorted(spans):
        pieces += [scan.text[done:start], filler * (end - max(start, done))]
        done = max(done, end)
    return "".join(pieces) + scan.text[done:]


def _without_opening_fence(lead: str) -> str:
    lead = lead.rstrip()
    unlabelled = lead.rstrip(ascii_letters)
    return unlabelled.rstrip("`~").rstrip() if unlabelled.endswith(("```", "~~~")) else lead


def _is_single(candidate: Candidate) -> bool:
    value = candidate.value
    return isinstance(value, list) and len(value) == 1 and not isinstance(value[0], (dict, list))
