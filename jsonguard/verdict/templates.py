"""Tells the prompt's template, which a model may echo before its answer, from a rival answer.

A template has a placeholder where a value belongs, and a later value fills in the same keys.
"""

import re
from typing import Any, Final

from ..scan.candidates import Candidate

_STRING: Final = r"\"(?:[^\"\\\n]|\\.)*+\"?|'(?:[^'\\\n]|\\.)*+'?"
_TYPE: Final = r"(?i:str(?:ing)?|int(?:eger)?|float|number|bool(?:ean)?)"
_VALUE_ENDS: Final = r"(?=[ \t]*+(?:[,\]}\r\n]|//|#))"
_BARE_PLACEHOLDER: Final = "|".join(
    [
        rf"(?>{_STRING}|\w++)[ \t]*+(?:or\b|\||/(?![/*\d]))",  # "YES" or "NO", true/false
        rf"[01](?:\.0)?[ ]?(?:-|\.\.\.?|to)[ ]?\d[\d.]*+{_VALUE_ENDS}",  # 0-100
        rf"{_TYPE}(?:\[\])?{_VALUE_ENDS}",
        rf"(?:\{{[^\W\d][\w ]*+\}}|\[(?!true|false|null)[a-z][a-z_ ]*+\]){_VALUE_ENDS}",  # {score}
        r"<\w|\.\.\.|…",
    ]
)
# Strings and comments are matched too, so that nothing inside one counts.
_PLACEHOLDER_OR_TEXT: Final = re.compile(
    rf"(?P<found>[:,\[]\s*+(?:{_BARE_PLACEHOLDER}))|{_STRING}|//.*|#.*"
)
_QUOTED_PLACEHOLDER: Final = re.compile(r"\.\.\.|…|<[\w\s|,/]++>|\[[^\W\d][\w\s]*+\]|\{\w++\}")
_TYPE_NAME: Final = re.compile(_TYPE)
# The grammar may give up at the start of a placeholder, so it is looked for a little further on.
_PLACEHOLDER_CHARS: Final = 48


def without_templates(rivals: list[Candidate], text: str) -> list[Candidate]:
    """The rivals without the templates that they begin with, if the next one fills those in."""
    count = 0
    while count < len(rivals) and _is_template(rivals[count], text):
        count += 1
    # Values joined by commas are one list that lost its brackets.
    if count == len(rivals) or any(
        one.placement.follows_value and one.placement.follows_comma for one in rivals
    ):
        return rivals
    keys = _keys(rivals[count].value)
    is_filled = all(_keys(one.value) <= keys for one in rivals[:count])
    return rivals[count:] if is_filled else rivals


def _is_template(candidate: Candidate, text: str) -> bool:
    if candidate.is_cut() or candidate.is_scalar():
        return False
    reach = candidate.end + (0 if candidate.fault is None else _PLACEHOLDER_CHARS)
    for match in _PLACEHOLDER_OR_TEXT.finditer(text, candidate.start, reach):
        if match.lastgroup == "found" and match.start() <= candidate.end:
            return True
    return candidate.is_closed() and _holds_only_placeholders(candidate.value)


def _holds_only_placeholders(root: Any) -> bool:
    """A string such as "..." may be data, so it counts only if all the others are like it."""
    marks = type_names = 0
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, (dict, list)):
            pending.extend(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and _QUOTED_PLACEHOLDER.fullmatch(value):
            marks += 1
        elif isinstance(value, str) and _TYPE_NAME.fullmatch(value):
            type_names += 1
        else:
            return False
    return marks > 0 or type_names > 1  # {"type": "string"} is a likely answer


def _keys(value: Any) -> set[str]:
    """The keys of an object, or of a list's first object, marked with the kind of the root."""
    if isinstance(value, list):
        first = value[0] if value else None
        return {"[", *(first if isinstance(first, dict) else ())}
    return {"{", *value} if isinstance(value, dict) else set()
