"""Finds a correction that a model wrote in words after its answer, such as "age should be 31".

Such a correction cannot be applied safely, so it only rules the answer out. A clause is one if:

- it opens with a word of retraction, or denies one of the answer's values; or
- in any language, its subject is one of the answer's keys, and it ends in another value for it.
"""

import re
from math import isclose
from typing import Any, Final

from ..grammar.patterns import LazyPattern
from . import phrases

_MOST_KEYS: Final = 64  # each is searched for in all the words, so this keeps the time linear
_SUBJECT_CHARS: Final = 80
_BOOLEANS: Final = {"true", "false"}

_PROGRAM: Final = LazyPattern(r"```(?!json)\w++(?s:.*?)(?:```|\Z)")
_MAY_STATE: Final = LazyPattern(r"[\d\"“'](?<!\w')|true|false|should|, not|instead of")
# What follows a key: a colon or a few words, and then a value that ends the clause.
_STATEMENT: Final = LazyPattern(
    r"[\"'`*]*+(?![a-z])"
    r"(?P<link>[ :=：→>*-]{1,6}+|(?: ?[^\W\d]{1,16}+){1,3}?(?:(?<=be|is):)? ?+)[`*]*+"
    r"(?:(?P<number>-?(?!00)\d(?:[\d.,]{0,24}\d)?+)|(?P<boolean>true|false)"
    r"|[\"“'](?P<string>[^\"”'\n]{0,80}+)[\"”']|(?<= be )(?P<name>[^\W\d]++))"
    r"[`*]*+(?:です|입니다| sein| zijn| olmalı)?"
    r"(?: ?[.!,;()。，！\r\n]|\Z| (?:because|since|instead|rather|not)\b)"
)
# A subject opens its clause, perhaps after a word as short as an article.
_BEFORE_SUBJECT: Final = LazyPattern(
    r"[\n.!?,:;(>—。！？，、：]\W*+(?:change )?(?:(?!max|min|old)\w{1,3} )?(?:correct |right )?"
    r"[\"'`*]*+\Z"
)
_IN_CONDITION: Final = LazyPattern(
    r"\b(?:if|whether|unless|when|wenn|falls|ob|si|если)\b[^.\n]*+\Z"
)
_DENIAL: Final = LazyPattern(
    r"(?:, not|, nicht|instead of|replace) [\"'`]?(?P<value>\w++(?:\.\d++)?)[\"'`]?"
    r"(?:[.!\n]|\Z| with)"
)
_INSISTS: Final = LazyPattern(r"should|must be|actually")
# With these between a key and a value, the value is something else than that of the key.
_HEDGES: Final = LazyPattern(
    r"\b(?:was|were|would|could|can|may|might|defaults?|not)\b"
    r"|\w (?:of|from|to|in|on|at|by|as|for|with|than|above|below|over|under|about|around)\W*\Z"
)


def find_correction(answer: Any, written: str) -> int | None:
    """The index at which the words that follow an answer take it back, if they do."""
    written = "\n" + written  # the line break opens the first clause
    words = _PROGRAM.sub(_blank, _spelled(written))
    if retraction := phrases.RETRACTS.search(words):
        return retraction.start("words") - 1
    if _MAY_STATE.search(words) is None:
        return None
    members = _members(answer)
    outermost = set(map(_spelled, answer)) if isinstance(answer, dict) else set()
    for key, values in members.items():
        statement = _last_statement(key, words, key in outermost)
        # In "the city should be Paris", only the capital tells a value from "should be checked".
        if statement is None or (statement["name"] and statement["name"] in written):
            continue
        if all(_contradicts(statement, value) for value in values):
            return statement.start() - len(key) - 1
    given = {_spelled(str(members[key][0])) for key in outermost & members.keys()} - _BOOLEANS
    return next((one.start() for one in _DENIAL.finditer(words) if one["value"] in given), None)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _spelled(text: str) -> str:
    return text.lower().replace("_", " ")


def _members(answer: Any) -> dict[str, list[object]]:
    """The scalars that the answer gives each of its first keys, spelled as the words are."""
    members: dict[str, list[object]] = {}
    containers = [answer]
    for container in containers:  # it grows as it is read
        if isinstance(container, list):
            containers += container
        elif isinstance(container, dict):
            for key, value in container.items():
                name = _spelled(key)
                if isinstance(value, (dict, list)):
                    containers.append(value)
                elif name in members or (name.strip() and len(members) < _MOST_KEYS):
                    members.setdefault(name, []).append(value)
    return members


def _last_statement(key: str, words: str, is_outermost: bool) -> re.Match[str] | None:
    """What the words say last of a key. An inner key may be that of a record that was left out."""
    at = len(words)
    while (at := words.rfind(key, 0, at)) > 0:
        statement = _STATEMENT.match(words, at + len(key))
        if statement is None or "a" <= words[at - 1] <= "z" or _HEDGES.search(statement["link"]):
            continue
        before = words[max(0, at - _SUBJECT_CHARS) : at]
        if _IN_CONDITION.search(before):
            continue
        is_subject = statement["link"].strip() != "" and _BEFORE_SUBJECT.search(before) is not None
        if (is_outermost and is_subject) or _INSISTS.search(statement["link"]):
            return statement
    return None


def _contradicts(statement: re.Match[str], value: object) -> bool:
    """Whether the stated value could stand in the place of this one, and is not this one."""
    if isinstance(value, bool):
        return statement["boolean"] == str(not value).lower()
    if isinstance(value, str):
        stated = statement["string"] or statement["number"] or statement["name"]
        written = _spelled(value)
        return stated is not None and stated not in written and written not in stated
    if isinstance(value, (int, float)):
        return statement["number"] is not None and not _may_mean(statement["number"], value)
    return _INSISTS.search(statement["link"]) is not None


def _may_mean(digits: str, number: int | float) -> bool:
    """A comma may group digits or be the decimal mark, and a fraction may have been rounded."""
    for plain in (digits.replace(",", ""), digits.replace(".", "").replace(",", ".")):
        if plain.count(".") < 2:
            stated = float(plain) if "." in plain else int(plain)
            if stated == number or (
                type(number) is float and isclose(stated, number, rel_tol=5e-3)
            ):
                return True
    return False
