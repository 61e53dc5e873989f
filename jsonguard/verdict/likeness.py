"""Compares the values of one text, to tell a rival answer from what only resembles one.

A model may echo the schema or the prompt's template, or quote a part of its own answer.
"""

import json
from collections.abc import Iterable
from typing import Any

from ..grammar.lookahead import TYPE_NAME
from ..grammar.patterns import LazyPattern
from ..scan.candidates import Candidate

_STRING = r"\"(?:[^\"\\\n]|\\.)*+\"?|'(?:[^'\\\n]|\\.)*+'?"
_TYPE = f"(?i:{TYPE_NAME})"
_VALUE_ENDS = r"(?=[ \t]*+(?:[,\]}\r\n]|//|#))"
_BARE_PLACEHOLDER = "|".join(
    [
        rf"(?>{_STRING}|\w++)[ \t]*+(?:or\b|\||/(?![/*\d]))",  # "YES" or "NO", true/false
        rf"[01](?:\.0)?[ ]?(?:-|\.\.\.?|to)[ ]?\d[\d.]*+{_VALUE_ENDS}",  # 0-100
        rf"{_TYPE}(?:\[\])?{_VALUE_ENDS}",
        rf"(?:\{{[^\W\d][\w ]*+\}}|\[(?!true|false|null)[a-z][a-z_ ]*+\]){_VALUE_ENDS}",  # {score}
        r"<\w|\.\.\.|…",
    ]
)
# Strings and comments are matched too, so that nothing inside one counts.
_PLACEHOLDER_OR_TEXT = LazyPattern(
    rf"(?P<found>[:,\[]\s*+(?:{_BARE_PLACEHOLDER}))|{_STRING}|//.*|#.*"
)
_QUOTED_PLACEHOLDER = LazyPattern(
    rf"\.\.\.|…|<[\w\s|,/]++>|\[[^\W\d][\w\s]*+\]|\{{\w++\}}|(?P<type_name>{_TYPE})"
)
# The grammar may give up at the start of a placeholder, so it is looked for a little further on.
_PLACEHOLDER_CHARS = 48


def is_template(candidate: Candidate, text: str, may_be_data: bool) -> bool:
    """Whether placeholders stand where values belong. `may_be_data` says that the value fits."""
    if candidate.is_cut() or candidate.is_scalar():
        return False
    if not (candidate.is_closed() and candidate.repairs.is_empty()):
        reach = candidate.end + (0 if candidate.fault is None else _PLACEHOLDER_CHARS)
        for match in _PLACEHOLDER_OR_TEXT.finditer(text, candidate.start, reach):
            if match.lastgroup == "found" and match.start() <= candidate.end:
                return True
    return candidate.is_closed() and holds_only_placeholders(candidate.value, may_be_data)


def holds_only_placeholders(root: Any, may_be_data: bool) -> bool:
    """A string such as "..." may be data, so it counts only if nothing beside it says anything."""
    marks = type_names = 0
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, (dict, list)):
            pending.extend(_entries(value))
        elif isinstance(value, str) and (match := _QUOTED_PLACEHOLDER.fullmatch(value)):
            type_names += match.lastgroup is not None
            marks += match.lastgroup is None
        elif value:
            return False
    # {"type": "string"} is a likely answer.
    return marks > 0 or type_names > (1 if may_be_data else 0)


def is_filled_in_by(template: Any, answer: Any) -> bool:
    """Whether the answer has all the keys of the template."""
    return type(template) is type(answer) and keys_of(template) <= keys_of(answer)


def is_schema_of(value: Any, answer: Any) -> bool:
    """Whether the value is a JSON Schema that describes the answer."""
    while isinstance(value, dict):
        fields = value.get("properties")
        if isinstance(fields, dict) and all(isinstance(one, dict) for one in fields.values()):
            return not keys_of(answer).isdisjoint(fields) and "properties" not in keys_of(answer)
        if value.get("type") == "array" and "items" in value and isinstance(answer, list):
            return isinstance(value["items"], dict)
        # A response format holds its schema under a key.
        value = value.get("json_schema") or value.get("schema") or value.get("parameters")
    return False


def are_alike(one: Any, other: Any) -> bool:
    """Whether one value could be a corrected form of the other."""
    if keys_of(one) or keys_of(other):
        return not keys_of(one).isdisjoint(keys_of(other))
    if isinstance(one, list) and isinstance(other, list) and one and other:
        one, other = one[0], other[0]
    return type(one) is type(other) or {type(one), type(other)} == {int, float}


def keys_of(value: Any) -> set[str]:
    """The keys of an object, or of a list's first object."""
    first = value[0] if isinstance(value, list) and value else value
    return set(first) if isinstance(first, dict) else set()


def members_as_text(objects: list[dict[str, Any]]) -> set[str]:
    """The scalars among the members of these objects, as prose in lower case would give them."""
    members = (one for value in objects for one in value.values())
    return {str(one).lower() for one in members if not isinstance(one, (dict, list))}


def identity_of(value: Any) -> str:
    """What equal values have in common. It tells `1` from `true`, as `==` does not."""
    return json.dumps(value, sort_keys=True)


def parts_of(value: Any) -> set[str]:
    """The identities of the containers that are one or two levels inside a value."""
    children = [one for one in _entries(value) if isinstance(one, (dict, list))]
    deeper = [one for child in children for one in _entries(child) if isinstance(one, (dict, list))]
    return set(map(identity_of, children + deeper))


def _entries(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
