"""What the text around a value says about it: whether it is offered as the answer, or only named.

Position decides: whether the value has a line or a fence to itself, follows a colon, or runs on
from the words of a sentence. The few lists of words here mostly refuse. The one that accepts, for a
sentence that announces the answer, costs a rejection when it misses.
"""

import re
from enum import Enum, auto
from functools import cached_property

from ..grammar.patterns import LazyPattern
from ..scan import markers
from ..scan.candidates import Candidate, Scan
from .wording import CutPlace

_NEARBY_CHARS = 48
_SENTENCE_CHARS = 200
_REFUSAL_CHARS = 400

_ENDS_LINE = LazyPattern(r"[ \t]*(?:[\r\n<]|```|\Z)")
_ENDS_TEXT = LazyPattern(r"\s*+(?:<|```|\Z)")
_SENTENCE_GOES_ON = LazyPattern(r"[ \t]*[,;:]?[ \t]*[\w\[]|\(")
_WORDS_FOLLOW = LazyPattern(r"[ \t`*,]*+[^\W\d]")
# A full stop ends a sentence only before a space, and not in `e.g.` or `z. B.`.
_SENTENCE_BREAK = LazyPattern(r"(?:(?<!\b\w)\.|[!?…])(?=\s)|[。！？\n]")
_DECORATION = " \t*_`$\\\"'“(（"
_LETTER = LazyPattern(r"[^\W\d_]")
_FROM_FIRST_TO_LAST_WORD = LazyPattern(r"\w.*\w", re.DOTALL)
# A list in `name: "Bob", tags: [...]` or `Person(tags=[...])` is one field of something else.
_AFTER_A_MEMBER = LazyPattern(r"(?:[\"'],\s*\w+\s*[:=]\s*|[(,]\s*\w+=)\Z")

_BEFORE_AN_INTERVAL = LazyPattern(r"(?:\b(?:(?:lies?|falls?|is|are|be) in|within|interval)|∈) ?\Z")

_EXAMPLE_WORDS = r"example|for instance|such as|e\.g|beispiel|e[jx]empl[eo]|esempio|например"
_EXAMPLE_WORDS_WITHOUT_SPACES = "例如|示例"
_FORM_WORDS = "looks? like|be like|something like|expected format|sample output"
_NAMES_AN_EXAMPLE = LazyPattern(rf"(?i)\b(?:{_EXAMPLE_WORDS})\b|{_EXAMPLE_WORDS_WITHOUT_SPACES}")
_INPUT = r"(?:text|input|document|passage|content|data|file|image)"
# A model declines by saying that it cannot answer, or that it lacks its input.
_REFUSES = LazyPattern(
    r"(?i)\b(?:I (?:can(?:not|[’']t)|could(?: not|n[’']t))|I(?: am|[’']m| was) (?:unable|not able)"
    r"|(?:ich kann|kann ich)[^.!?]{0,60}nicht|no puedo|ne peux pas|não (?:posso|consigo)|non posso"
    r"|не могу"
    r"|(?:please|could you|once you) (?:provide|send|paste|share|attach|upload) (?:the|your)"
    rf"|you (?:did|have)(?: not|n[’']t) \w+ (?:any|the|a) {_INPUT}"
    rf"|there is no {_INPUT}|no {_INPUT} (?:was|has been) \w+"
    r"|(?:text|eingabe|dokument) fehlt|bitte (?:senden|schicken)|il manque le texte"
    r"|veuillez (?:fournir|envoyer)|por favor,? (?:proporcion|env[ií])\w+|пришлите)\b"
    r"|我(?:无法|不能)|请提供|[没未]有?提供"
)
_SHOWS_A_FORM = LazyPattern(rf"{_NAMES_AN_EXAMPLE.pattern}|\b(?:{_FORM_WORDS})\b")
# For text in lower case. `re` skips quickly over text when each alternative starts with a letter.
_MAY_SHOW_A_FORM = LazyPattern(f"{_EXAMPLE_WORDS}|{_EXAMPLE_WORDS_WITHOUT_SPACES}|{_FORM_WORDS}")
# A sentence that opens with a condition or an error does not put its value forward.
_SUPPOSES = LazyPattern(r"(?i)^\W*+(?:if|had|suppose|never|wenn|falls|si|если|error)\b|如果")
# These deny the value that comes next, and the one that comes before.
_DENIES_NEXT = LazyPattern(
    r"(?i)(?:(?:\b(?:not|never|instead of|nichts?|statt|niet|inte|ikke|nie|pas|no es|não é|non è"
    r"|не)|n[’']t)(?: \w++)?|不是)\Z"
)
_DENIES_PREVIOUS = LazyPattern(
    r"[ `*]*+(?:(?:is|was|would|ist|war|wäre|est|es)(?:n[’']t| (?:be )?"
    r"(?:not|wrong|incorrect\w?|invalid\w?|rejected|nicht|falsch|faux)\b)|ではな|ではあり)"
)
_ANNOUNCES = LazyPattern(
    r"(?i)(?:^\W*+here\b(?!.*\b(?:format|schema|template)\b).*"
    r"|(?:^\W*+|\b(?:the|my|our|final|correct|requested|extracted|die|das|la|le|el|a|o|il) )"
    r"(?:answer|result|output|solution|response|json(?: \w+)?|antwort|ergebnis|respuesta|resposta"
    r"|risposta|r[ée]ponse|r[eé]sultat|resultado|risultato)(?: (?:final\w*|then|therefore))?"
    r"(?: (?:is|ist|lautet|es|est|é|è)(?: (?:then|therefore|thus))?|[* ]*+(?:[-=–—→]|[-=]>))"
    r"|\bthe (?:final|resulting|extracted|corrected|requested|updated|sorted) \w+(?: \w+)? is"
    r"|^\W*+(?:final )?(?:answer|result|output|json)"
    r"|(?:答案|结果)[是为]|(?:答え|結果)は)\Z"
)
# `\boxed{7}`, `#### 7`, `The final answer is seven`, `Answer: B`; but not `The answer is above`.
_ANOTHER_ANSWER = LazyPattern(
    r"\\boxed\s*+\{|(?m:^####\s*+(?=-?\d[\d,.]*+\s*$))"
    r"|\b(?i:final answer)(?: is|\**+:)(?!\s*+(?:above|below|given|provided|shown|in|as|the)\b)"
    r"|\b(?i:answer)(?: is|\**+:)(?=[\s:*$]*+(?:[-\d\"'(\[\\A-Z]|(?:yes|no|true|false)\b))"
)
_WORD_OR_NUMBER = LazyPattern(r"-?\w++(?:[.,]\d++)*+")
_LATEX_COMMAND = LazyPattern(r"\\[A-Za-z]++")

_FENCE = r"(?:`{3,}+|~{3,}+)"
_FENCES = LazyPattern(_FENCE)
_OPENING_FENCE = LazyPattern(rf"{_FENCE}\w*+\Z")
# A cut may fall inside the closing fence or a special token, so their starts count too.
_ONLY_WRAPPERS = LazyPattern(
    rf"(?:[\s\]}}`~]++|{markers.SPECIAL_TOKEN.pattern})*+(?:<[|｜][^\s<>]*+)?"
)
_ONLY_WRAPPERS_ON_LINE = LazyPattern(
    rf"(?:[ \t\]}}]++|{markers.SPECIAL_TOKEN.pattern})*+(?:[\r\n]|{_FENCE}|\Z)"
)
_COMMA = LazyPattern(r"[\s\]}]*+[,，]")
_LIST_GOES_ON = LazyPattern(rf"\s*+(?:[,，]\s*+(?:\Z|{_FENCE})|[,，]?\s*+(?:\.\.\.|…))")
_IN_PLACE_OF_VALUES = LazyPattern(
    rf"[ \t\r]*+[,，\n]\s*+(?:(?://\s*+)?(?:\.\.\.|…)|(?<=\n)//.*+\s*+(?:\Z|{_FENCE}))"
)
_FENCE_BEGINS = LazyPattern(r"(?:\A|\n)[ \t]*+``?\Z")
_TAG_BEGINS = LazyPattern(r"</?\w{0,16}\Z")
_NO_WORDS = LazyPattern(rf"(?:{_FENCE}\w*+|{markers.SPECIAL_TOKEN.pattern}|\W)*+\Z")


class Role(Enum):
    """What part a value plays in its text."""

    PROSE = auto()  # a citation, a placeholder, a link
    EXAMPLE = auto()  # its sentence calls it one
    MENTION = auto()  # it runs on from other words: never the answer, but it may correct one
    WEAK = auto()  # the answer if there is no better one
    ANSWER = auto()


def is_plainly_the_answer(candidate: Candidate, text: str) -> bool:
    """Whether a text's only value needs no closer look. This is the usual case."""
    placement = candidate.placement
    if not (candidate.has_quotes and candidate.has_value) or placement.is_fragment:
        return False
    if not placement.fenced and _is_denied(candidate, text):
        return False
    if candidate.start == 0 or not candidate.is_closed():
        return candidate.start == 0
    is_apart = placement.fenced or placement.opens_text or _is_object_on_own_lines(candidate, text)
    return is_apart and _MAY_SHOW_A_FORM.search(text[: candidate.start].lower()) is None


def _is_object_on_own_lines(candidate: Candidate, text: str) -> bool:
    placement = candidate.placement
    is_object = isinstance(candidate.value, dict) and not placement.in_code
    return is_object and placement.starts_line and _ENDS_LINE.match(text, candidate.end) is not None


class Prose:
    """The text around a scan's values."""

    def __init__(self, scan: Scan, candidates: list[Candidate]) -> None:
        self._scan = scan
        self._text = scan.text
        self._candidates = candidates

    def roles(self) -> dict[Candidate, Role]:
        """The role of each value that is more than prose, in the order of the text."""
        roles: dict[Candidate, Role] = {}
        candidates, role = self._candidates, Role.PROSE
        for index, one in enumerate(candidates):
            has_next = index + 1 < len(candidates) and candidates[index + 1].placement.follows_value
            is_in_same_sentence = one.placement.follows_value and not one.placement.starts_line
            if not (is_in_same_sentence and role in (Role.EXAMPLE, Role.MENTION)):
                role = self._role(one, has_next or one.placement.follows_value)
            if role is not Role.PROSE:
                roles[one] = role
        return roles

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

    def _role(self, candidate: Candidate, has_neighbour: bool) -> Role:
        role = self._role_by_form(candidate, has_neighbour)
        if role is Role.PROSE or candidate.is_cut():
            return role
        if self.runs_on(candidate):
            if candidate.fault is not None:
                return Role.WEAK
            role = self._role_in_sentence(candidate, role)
        elif self._is_shown_as_example(candidate):
            return Role.EXAMPLE
        elif _is_denied(candidate, self._text):
            return Role.MENTION
        is_offered = role is Role.WEAK or role is Role.ANSWER
        return Role.MENTION if is_offered and self._is_superseded(candidate) else role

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
            if candidate.has_quotes or placement.stands_apart:
                return Role.ANSWER
            return Role.WEAK if candidate.value else Role.PROSE
        if self._is_notation(candidate):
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
        if has_own_line or has_neighbour:
            return Role.WEAK if is_single and not placement.follows_comma else Role.ANSWER
        is_introduced = self._before(candidate, _NEARBY_CHARS).rstrip().endswith(":")
        in_sentence = _SENTENCE_GOES_ON.match(text, candidate.end) is not None or not (
            value or placement.starts_line
        )
        return Role.PROSE if is_single or (in_sentence and not is_introduced) else Role.WEAK

    def _role_in_sentence(self, candidate: Candidate, role: Role) -> Role:
        """A value that runs on counts only if its sentence announces it, or is the whole reply."""
        lead = self._sentence_before(candidate)
        if _NAMES_AN_EXAMPLE.search(lead):
            return Role.EXAMPLE
        if _SHOWS_A_FORM.search(lead) or _REFUSES.search(lead) or _SUPPOSES.search(lead):
            return Role.MENTION
        if _DENIES_NEXT.search(lead) or _is_denied(candidate, self._text):
            return Role.MENTION
        if self._text[candidate.end : candidate.end + 3].lstrip("`*").startswith(("?", "？")):
            return Role.MENTION
        return role if self._is_one_sentence or _ANNOUNCES.search(lead) else Role.MENTION

    def _is_shown_as_example(self, candidate: Candidate) -> bool:
        """Whether tags call it an example, or a model that declines only shows the form."""
        lead = self._before(candidate, _SENTENCE_CHARS).rstrip()
        if lead.lower().endswith("<example>"):
            return True
        line = _OPENING_FENCE.sub("", lead).rstrip().rpartition("\n")[2]
        if _SHOWS_A_FORM.search(line.rpartition(", so ")[2]) is None:
            return False
        # A refusal is short. Far from the value, the same words are a step in some reasoning.
        start, end = max(0, candidate.start - _REFUSAL_CHARS), candidate.end + _REFUSAL_CHARS
        return _REFUSES.search(self._prose, start, end) is not None

    def _is_superseded(self, candidate: Candidate) -> bool:
        """Whether a value shares its line with prose, and the text goes on to another answer."""
        placement = candidate.placement
        if not candidate.is_closed() or placement.fenced or placement.in_code:
            return False
        has_own_lines = placement.starts_line and _ENDS_LINE.match(self._text, candidate.end)
        if has_own_lines or (placement.opens_text and candidate.has_quotes):
            return False
        return self._last_announcement > candidate.end and not self._is_announced(candidate)

    def _is_announced(self, candidate: Candidate) -> bool:
        """Whether the announced answer only says again the value, or one member of an object."""
        rest = self._text[self._last_announcement : self._last_announcement + _SENTENCE_CHARS]
        line = _LATEX_COMMAND.sub(" ", rest.lstrip().partition("\n")[0])
        announced = _WORD_OR_NUMBER.findall(line.lower())
        parts = [self._text[candidate.start : candidate.end]]
        if isinstance(value := candidate.value, dict):
            parts += [str(one) for one in value.values() if not isinstance(one, (dict, list))]
        return any(_WORD_OR_NUMBER.findall(part.lower()) == announced for part in parts)

    def _is_notation(self, candidate: Candidate) -> bool:
        """Whether a list is an interval, a subscript, a link, or a field of something else."""
        if not isinstance(candidate.value, list):
            return False
        before = self._before(candidate, _NEARBY_CHARS)
        is_pair = len(candidate.value) == 2 and not candidate.has_quotes
        if is_pair and _BEFORE_AN_INTERVAL.search(before):
            return True
        is_attached = candidate.placement.follows_word or self._text.startswith("(", candidate.end)
        if is_attached and _is_single(candidate):
            return True
        return _AFTER_A_MEMBER.search(before) is not None

    def _before(self, candidate: Candidate, length: int) -> str:
        return self._text[max(0, candidate.start - length) : candidate.start]

    def _sentence_before(self, candidate: Candidate) -> str:
        before = markers.SPECIAL_TOKEN.sub("\n", self._before(candidate, _SENTENCE_CHARS))
        start = max((match.end() for match in _SENTENCE_BREAK.finditer(before)), default=0)
        return before[start:].rstrip(_DECORATION)

    @cached_property
    def _last_announcement(self) -> int:
        """Where the last answer that the prose announces as such begins, or -1."""
        return max([match.end() for match in _ANOTHER_ANSWER.finditer(self._prose)], default=-1)

    @cached_property
    def _is_one_sentence(self) -> bool:
        words = _FROM_FIRST_TO_LAST_WORD.search(markers.SPECIAL_TOKEN.sub(" ", self._prose))
        return words is None or _SENTENCE_BREAK.search(words[0]) is None

    @cached_property
    def _prose(self) -> str:
        """The text with its reasoning blanked out, and each value turned into one long number."""
        spans = [(one.start, one.end, "0") for one in self._candidates if one.is_closed()]
        spans += [(start, end, " ") for start, end in self._scan.reasoning or ()]
        pieces, done = [], 0
        for start, end, filler in sorted(spans):
            pieces += [self._text[done:start], filler * (end - max(start, done))]
            done = max(done, end)
        return "".join(pieces) + self._text[done:]


def _is_denied(candidate: Candidate, text: str) -> bool:
    return candidate.is_closed() and _DENIES_PREVIOUS.match(text, candidate.end) is not None


def _is_single(candidate: Candidate) -> bool:
    value = candidate.value
    return isinstance(value, list) and len(value) == 1 and not isinstance(value[0], (dict, list))


def doubt_after_cut(candidate: Candidate, scan: Scan, ran_away: bool) -> CutPlace | None:
    """Why a closed value cannot be the answer of a turn that was cut before the model had finished.

    Such a value proves only that the model wrote it, and not that it was the last word. It may be a
    draft, an example, or the first of several. So only one that opens the text can stand.
    """
    rest = scan.text[candidate.end :]
    if scan.reasoning and scan.reasoning[-1][1] == len(scan.text):
        return CutPlace.IN_REASONING
    if _COMMA.match(rest):
        return CutPlace.AFTER_COMMA
    if _ends_in_a_rival(candidate, scan.candidates[-1], rest):
        return CutPlace.IN_LATER_VALUE
    if _ends_in_a_new_block(candidate, rest):
        return CutPlace.IN_LATER_BLOCK
    # A model that falls into a loop straight after its opening value had nothing more to say.
    ends_its_line = ran_away or candidate.placement.fenced or _ONLY_WRAPPERS_ON_LINE.match(rest)
    stands = candidate.placement.opens_text and (ends_its_line or ends_text(candidate, scan.text))
    return None if stands else CutPlace.AFTER_DRAFT


def ends_text(candidate: Candidate, text: str) -> bool:
    """Whether only a closing fence, special tokens or whitespace follow the value."""
    return _ONLY_WRAPPERS.fullmatch(text, candidate.end) is not None


def promises_more_items(candidate: Candidate, text: str) -> bool:
    """Whether a dangling comma, or any sign of left-out items, follows the value."""
    is_open = _LIST_GOES_ON.match(text, candidate.end) is not None
    return is_open or precedes_omission(candidate, text)


def precedes_omission(candidate: Candidate, text: str) -> bool:
    """Whether an ellipsis, or a comment that ends the row, stands where the next value would."""
    return _IN_PLACE_OF_VALUES.match(text, candidate.end) is not None


def _ends_in_a_rival(candidate: Candidate, last: Candidate, rest: str) -> bool:
    if last.is_cut():
        # After an object, an open bracket in mid-sentence is more likely a link or a citation.
        is_prose = not (last.has_quotes or last.placement.stands_apart)
        if not (is_prose and isinstance(last.value, list) and isinstance(candidate.value, dict)):
            return True
    # The cut may also have left too little of a value for the grammar to accept its start.
    return rest.rfind("{") > rest.rfind("}")


def _ends_in_a_new_block(candidate: Candidate, rest: str) -> bool:
    fences = len(_FENCES.findall(rest))
    if candidate.placement.fenced or candidate.placement.in_code:
        if fences == 0:
            return False
        fences -= 1  # the first one closes the candidate's own block
    tail = rest[-markers.MARKER_CHARS :]
    return fences % 2 == 1 or bool(_FENCE_BEGINS.search(tail) or _TAG_BEGINS.search(tail))
