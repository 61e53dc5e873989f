"""Finds a correction that a model wrote in words after its answer, such as "age should be 31".

Such a correction cannot be applied safely, so it only rules the answer out. Notes on an answer
name its keys and other values far more often than corrections do, as in "for HTTPS, set the port
to 443". So a sentence counts only in one of these forms:

- it opens with a retraction: "Wait, that is last year's record";
- it opens with an apology, and ends in a value that the answer lacks: "Sorry, she is 31";
- it ends by denying one of the answer's values: "She is called Ida, not Ada";
- it gives a key another value, under no condition: "Her age should be 31", "The age is 31".
"""

from contextlib import suppress
from functools import cached_property
from typing import Any, Final

from ..grammar.patterns import LazyPattern

_MOST_WORDS_IN_KEY: Final = 4

_PROGRAM: Final = r"```(?!json)\w++(?s:.*?)(?:```|\Z)"
_BULLET: Final = r"\n[ \t]*+(?:[-*•>]|\d++[.)]) [ *]*+"
# Nothing in a quotation ends a sentence, and nor does the point in `1.5` or `example.org`.
_WORDS: Final = r'[^\n.!?。！？—"“<]++|"[^"\n]{0,200}+"|“[^”\n]{0,200}+”|["“]|\.(?=\w)|<(?![/|])'
# Programs and tags are matched too, so that no sentence is found inside them.
_SENTENCE: Final = LazyPattern(
    rf'{_PROGRAM}|```|</?\w++>|(?P<bullet>{_BULLET})?(?P<sentence>[\w"`](?:{_WORDS})*+)'
)

# The next two read a sentence in lower case.
_APOLOGY: Final = (
    r"(?:sorry|i[’']m sorry|i apologize|apologies|actually|ups|pardon|perdón|en realidad|désolée?"
    r"|en fait|desculp[ae]|na verdade|scusa|in realtà|anzi|entschuldigung|eigentlich|przepraszam"
    r"|özür dilerim|извините|на самом деле|точнее|that(?:[’']s| is| was) (?:wrong|incorrect))\b"
    r"|抱歉|すみません"
)
_RETRACTION: Final = (
    # After feedback, a model owns up to the mistake of its last reply.
    r"(?:oops|my mistake|i made an? (?:mistake|error))\b(?!.*\b(?:previous|earlier)\b)"
    r"|(?:i meant|let me correct|on second thoughts?"
    r"|(?:scratch|ignore|disregard) (?:that(?! \w)|the above))\b|正しくは"
    # These are ordinary words too, unless they stand alone.
    r"|(?:actually|wait(?: no)?|correction|erratum|korrektur|moment|corrección|correção|correzione"
    r"|correctie|rectification|poprawka|korekta|rättelse|düzeltme|исправление|поправка|정정"
    r"|更正|纠正|不对|訂正) ?(?:-(?!\w)|[–:,…：，、]|\Z)"
)
_OPENING: Final = LazyPattern(
    rf"(?:(?:but|oh|no|hmm|please|{_APOLOGY})\W++)?(?:{_RETRACTION})|(?P<apology>{_APOLOGY})"
)

_NUMBER: Final = r"[-$€£]?\d(?:[\d.,]{0,24}\d)?+"
_BOOLEAN: Final = r"[Tt]rue|[Ff]alse"
_LITERAL: Final = rf"{_NUMBER}|{_BOOLEAN}|[\"“'][^\"”'\n]{{0,80}}+[\"”']"
_NAME: Final = r"(?!None|Null)[A-Z][a-z]++"  # only the capital tells it from "should be checked"
_LAST_VALUE: Final = LazyPattern(rf"(?P<value>{_LITERAL})(?:です|입니다| sein| zijn)?\)?\Z")
_DENIES: Final = r", not |, nicht | instead of "
_DEMANDS: Final = (
    r" should (?:actually )?be:? | is actually | sollte | debería ser | devrait être |应该[是为] ?"
)
_STATES: Final = r" is |: | = "
_ANY_LINK: Final = LazyPattern(f"{_DENIES}|{_DEMANDS}|{_STATES}")
_DENIAL: Final = LazyPattern(
    rf"(?P<right>{_LITERAL}|{_NAME})(?:{_DENIES})(?P<wrong>{_LITERAL}|{_NAME})\)?\Z"
)
_DEMAND: Final = LazyPattern(
    rf"(?:{_DEMANDS})(?P<value>{_LITERAL}|{_NAME})(?: sein)?"
    r"(?: (?:because|since|instead|rather)\b|,? not\b|, as\b| ?\(|\)?\Z)"  # but not "18 or over"
)
_CONDITION: Final = LazyPattern(
    r"(?i)\b(?:if|whether|unless|when|once|otherwise|wenn|falls|si)\b|如果"
    r"|\A(?:note: )?(?:for|in(?! fact)|to|with|für|para|pour)\b"
)
# With no "should", a string may be a paraphrase, and any further word may change the subject.
_STATEMENT: Final = LazyPattern(rf"(?:{_STATES})(?P<value>{_NUMBER}|{_BOOLEAN}),?\Z")
_BEFORE_KEY: Final = LazyPattern(r"\A(?:note: |so,? |therefore,? )?(?:the )?(?:correct )?")


def find_correction(value: Any, words: str) -> int | None:
    """The index at which the words that follow a value take it back, if they do."""
    answer = _Answer(value)
    # Only the last word on a key counts, since some working may yet arrive at the answer's value.
    contradicted: dict[str, int] = {}
    for found in _SENTENCE.finditer(words):
        if found.lastgroup is None:
            continue
        start = found.start("sentence")
        sentence = found["sentence"].replace("*", "").replace("`", "").strip()
        if _retracts(sentence, answer):
            return start
        if _ANY_LINK.search(sentence) is None:
            continue
        if _denies(sentence, answer):
            return start
        # A list may give each key its default, its source or a confidence.
        claim = _demand(sentence, answer) or (not found["bullet"] and _statement(sentence, answer))
        if claim:
            key, stated = claim
            contradicted.pop(key, None)
            if answer.members[key].isdisjoint(_readings(stated)):
                contradicted[key] = start
    return min(contradicted.values()) if contradicted else None


class _Answer:
    """The scalars of an answer. They are gathered only if some sentence may be about one."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @cached_property
    def members(self) -> dict[str, set[object]]:
        """For each key at any depth, all the ways in which words could give one of its values."""
        members: dict[str, set[object]] = {}
        pending = [("", self._value)]
        while pending:
            key, value = pending.pop()
            if isinstance(value, dict):
                pending += value.items()
            elif isinstance(value, list):
                pending += [("", item) for item in value]
            else:
                members.setdefault(_spelled(key), set()).update(_forms(value))
        return members

    @cached_property
    def outer_keys(self) -> set[str]:
        """The root's keys for numbers and booleans. Inner ones may be a left-out record's too."""
        members = self._value.items() if isinstance(self._value, dict) else ()
        return {_spelled(key) for key, value in members if isinstance(value, (int, float))}

    @cached_property
    def _all_forms(self) -> set[object]:
        return set().union(*self.members.values())

    def holds(self, stated: str) -> bool:
        """Whether the answer has this value anywhere."""
        return not self._all_forms.isdisjoint(_readings(stated))


def _retracts(sentence: str, answer: _Answer) -> bool:
    """Whether it opens with a retraction, or with an apology that leads up to a new value."""
    opening = _OPENING.match(sentence.lower())
    if opening is None or not opening["apology"]:
        return opening is not None
    last = _LAST_VALUE.search(sentence)
    return last is not None and not answer.holds(last["value"])


def _denies(sentence: str, answer: _Answer) -> bool:
    """Whether the sentence prefers a value that the answer lacks to one that it holds."""
    denial = _DENIAL.search(sentence)
    return (
        denial is not None and answer.holds(denial["wrong"]) and not answer.holds(denial["right"])
    )


def _statement(sentence: str, answer: _Answer) -> tuple[str, str] | None:
    """The key and the value of "the age is 31", if the sentence says no more than that."""
    statement = _STATEMENT.search(sentence)
    if statement is None:
        return None
    key = _BEFORE_KEY.sub("", _spelled(sentence[: statement.start()])).strip('"')
    return (key, statement["value"]) if key in answer.outer_keys else None


def _demand(sentence: str, answer: _Answer) -> tuple[str, str] | None:
    """The key and the value of "her age should be 31", unless that holds only in some case."""
    demand = _DEMAND.search(sentence)
    if demand is None or _CONDITION.search(sentence):
        return None
    subject = _spelled(sentence[: demand.start()]).replace("，", " ").split()[-_MOST_WORDS_IN_KEY:]
    keys = (" ".join(subject[first:]).strip("\"'") for first in range(len(subject)))
    return next(((key, demand["value"]) for key in keys if key in answer.members), None)


def _spelled(text: str) -> str:
    return text.lower().replace("_", " ")


def _forms(value: object) -> set[object]:
    """Words may round a fraction, or give it as a percentage."""
    if isinstance(value, float):
        return {round(value * 100, 6), value, *(round(value, places) for places in range(5))}
    return {value if type(value) is int else _spelled(str(value)).strip("$€£")}


def _readings(stated: str) -> set[object]:
    """A comma may group digits or be the decimal mark."""
    word = stated.strip("\"'“”$€£")
    readings: set[object] = {_spelled(word)}
    for digits in (word.replace(",", ""), word.replace(".", "").replace(",", ".")):
        with suppress(ValueError):
            readings.add(float(digits) if "." in digits else int(digits))
    return readings
