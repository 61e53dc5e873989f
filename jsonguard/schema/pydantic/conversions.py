"""The conversions by which pydantic would change what the model meant, and how each is caught."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema, to_json

from ...grammar.repairs import Path
from ...grammar.values import same
from ..shape import LossCheck, Shape
from ..strings import decoded

# Marks the subschema of a `Decimal`.
EXACT_NUMBER = "x-jsonguard-exact-number"

_NUMBER = re.compile(r"[-+]?\d++(?:\.\d*+)?(?:[eE][-+]?\d{1,4})?", re.ASCII)
# A float holds any number of up to 15 digits exactly, unless it is very large or very small.
_MANY_DIGITS = re.compile(r"[\d.](?:[\d.]{15}|[eE][-+]?\d{3})", re.ASCII)
# As a timestamp, a smaller number is before March 1973. It is far more likely a year or a date.
_LEAST_TIMESTAMP = 1e8
_COMPACT_DATE_TIME = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d(?:[0-5]\d)?")


class InexactNumberError(Exception):
    """The digits that were written for a `Decimal` are not known."""

    def __init__(self, path: Path) -> None:
        self.path = path


def _is_false_timestamp(value: Any) -> bool:
    if type(value) is str:
        if value[4:5] == "-" or not _NUMBER.fullmatch(value):
            return False
    elif type(value) not in (int, float):
        return False
    size = abs(float(value) if type(value) is str else value)
    return 0 < size < _LEAST_TIMESTAMP or (
        size < 1e14 and bool(_COMPACT_DATE_TIME.fullmatch(str(value)))
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


_DATE_CHECK = LossCheck(
    (str, int, float), _is_false_timestamp, "write the date as YYYY-MM-DD", "format"
)
# For each type of core schema: pydantic would read a number as seconds since 1970, or midnight.
TIME_CHECKS = {
    "date": _DATE_CHECK,
    "datetime": _DATE_CHECK,
    "time": LossCheck((int, float), _is_number, "write the time as HH:MM:SS", "format"),
}


@cache
def lax_check(kind: str) -> LossCheck:
    """Finds a value of another JSON type that lax mode would turn into an int, float or bool."""
    validator = SchemaValidator({"type": kind})
    kinds = (str, int, float) if kind == "bool" else (str, bool)

    def is_converted(value: Any) -> bool:
        return type(value) in kinds and validator.isinstance_python(value)

    name = {"bool": "boolean", "int": "integer", "float": "number"}[kind]
    return LossCheck(kinds, is_converted, f"the value is not of type {name!r}", "type")


def key_check(keys: Any, config: Any, kind: str) -> LossCheck:
    """Finds a mapping whose keys, once they are converted, would not all be there."""
    validator = cache(partial(SchemaValidator, core_schema.dict_schema(keys), config))
    is_date = TIME_CHECKS.get(kind) is _DATE_CHECK

    def loses_a_key(members: Any) -> bool:
        if type(members) is not dict:
            return False
        if is_date and any(map(_is_false_timestamp, members)):
            return True
        try:
            return len(validator().validate_json(to_json(dict.fromkeys(members)))) < len(members)
        except (ValidationError, ValueError):
            return False  # pydantic refuses such keys for itself

    message = "two keys mean the same" + (", or one is not written as a date" if is_date else "")
    return LossCheck((dict,), loses_a_key, message, "propertyNames")


def alias_check(pairs: list[tuple[str, str]]) -> LossCheck:
    """Finds an object that gives a field one value under its alias, and another under its name."""

    def has_both(members: Any) -> bool:
        return type(members) is dict and any(
            alias in members and name in members and not same(members[alias], members[name])
            for alias, name in pairs
        )

    message = "a field is given twice, under its name and its alias, with different values"
    return LossCheck((dict,), has_both, message, "propertyNames")


def with_exact_numbers(data: Any, layout: Shape, text: str) -> Any:
    """The data with each `Decimal` as a string, where a float has lost some of its digits."""
    written = _written_numbers(text) if text else {}

    def exact(value: Any, shape: Shape, path: Path) -> Any:
        if type(value) is float:
            if written is None or not _wants_exact_number(shape):
                return value
            numbers = written.get(value, set())
            if len(numbers) > 1 or (not numbers and _MANY_DIGITS.search(repr(value))):
                raise InexactNumberError(path)
            return next((str(one) for one in numbers if one != Decimal(repr(value))), value)
        if isinstance(value, str):
            return _within_json(value, shape, lambda held, inner: exact(held, inner, path))
        if not isinstance(value, (dict, list)):
            return value
        child = partial(shape.child_among, shape.branches_for(value))
        if isinstance(value, list):
            return [exact(item, child(index), (*path, index)) for index, item in enumerate(value)]
        return {key: exact(member, child(key), (*path, key)) for key, member in value.items()}

    return data if written is None else exact(data, layout, ())


@lru_cache(1)  # the items of one answer may each be checked against its whole text
def _written_numbers(text: str) -> dict[float, set[Decimal]] | None:
    """The numbers in the text that round to each float, or None if none is long enough to round."""
    if not _MANY_DIGITS.search(text):
        return None
    written: dict[float, set[Decimal]] = {}
    for number in _NUMBER.findall(text):
        written.setdefault(float(number), set()).add(Decimal(number))
    return written


def _wants_exact_number(shape: Shape) -> bool:
    numbers = [branch for branch in shape.branches if "number" in branch.types]
    return bool(numbers) and all(branch.keyword(EXACT_NUMBER) for branch in numbers)


def _within_json(text: str, shape: Shape, change: Callable[[Any, Shape], Any]) -> str:
    """The string with `change` made to the JSON that it holds, if the schema asks for JSON."""
    inner = next((branch.held_json for branch in shape.branches if branch.held_json), None)
    try:
        return text if inner is None else json.dumps(change(decoded(text), inner))
    except ValueError:
        return text
