"""The conversions by which pydantic would change what the model meant, and how each is caught."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache, lru_cache, partial
from math import inf
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema, to_json

from ...grammar.repairs import Path
from ...grammar.values import same
from ..shape import Shape
from ..strings import decoded
from ..subschemas import LossCheck

# Marks the subschema of a `Decimal`.
EXACT_NUMBER = "x-jsonguard-exact-number"

_NUMBER = re.compile(r"[-+]?\d++(?:\.\d*+)?(?:[eE][-+]?\d{1,4})?", re.ASCII)
# A float holds any number of up to 15 digits exactly, unless it is very large or very small.
_MANY_DIGITS = re.compile(r"[\d.](?:[\d.]{15}|[eE][-+]?\d{3})", re.ASCII)
# From here on, a float cannot hold every integer.
_EXACT_INTEGERS = 2**53
# The point of a float that may be so large. A pattern that starts with it is quick to search for.
_POINT_OF_LARGE_FLOAT = re.compile(r"\.(?:(?<=\d{16}\.)|\d++[eE][+\d])", re.ASCII)
# As a timestamp, a smaller number is before March 1973. It is far more likely a year or a date.
_LEAST_TIMESTAMP = 1e8
_COMPACT_DATE_TIME = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d(?:[0-5]\d)?")


class InexactNumberError(Exception):
    """The digits that were written for a `Decimal` or an `int` are not known."""

    def __init__(self, path: Path) -> None:
        self.path = path


def _is_false_timestamp(value: Any) -> bool:
    if type(value) is str:
        if value[4:5] == "-" or not _NUMBER.fullmatch(value):
            return False
    elif type(value) not in (int, float):
        return False
    size = abs(float(value) if type(value) is str else value)
    return size < _LEAST_TIMESTAMP or (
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


def boolean_check(options: list[Any]) -> LossCheck:
    """Finds `true` where only 1 is listed, or the reverse. Even strict mode takes them as equal."""

    def is_confused(value: Any) -> bool:
        return value in options and not any(same(value, option) for option in options)

    return LossCheck((bool, int, float), is_confused, f"the value is not one of {options}", "enum")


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


def may_round_an_integer(json_text: str) -> bool:
    """Whether the text may have a float like `9007199254740993.0`, whose last digits are lost."""
    return _POINT_OF_LARGE_FLOAT.search(json_text) is not None


def with_exact_numbers(data: Any, layout: Shape, text: str) -> Any:
    """The data with the digits of `text`, where a float has lost some of a `Decimal` or `int`."""
    written = _written_numbers(text)
    is_rounded = may_round_a_decimal(text)

    def exact(value: Any, shape: Shape, path: Path) -> Any:
        if type(value) is float:
            is_integer = _EXACT_INTEGERS <= abs(value) < inf and _wants_integer(shape)
            if not (is_integer or _wants_decimal(shape)):
                return value
            shortest = Decimal(repr(value))
            number, *others = written.get(value, [shortest])
            is_unknown = is_rounded and value not in written and _MANY_DIGITS.search(repr(value))
            if others or is_unknown or (is_integer and number != int(number)):
                raise InexactNumberError(path)
            return int(number) if is_integer else value if number == shortest else str(number)
        if isinstance(value, str):
            return _within_json(value, shape, lambda held, inner: exact(held, inner, path))
        if not isinstance(value, (dict, list)):
            return value
        child = partial(shape.child_among, shape.branches_for(value))
        if isinstance(value, list):
            return [exact(item, child(index), (*path, index)) for index, item in enumerate(value)]
        return {key: exact(member, child(key), (*path, key)) for key, member in value.items()}

    return exact(data, layout, ())


def may_round_a_decimal(text: str) -> bool:
    """Whether the text may have a number that no float holds. An unknown, empty text may."""
    return not text or bool(_written_numbers(text))


@lru_cache(1)  # the items of one answer may each be checked against its whole text
def _written_numbers(text: str) -> dict[float, set[Decimal]]:
    """The numbers in the text that round to each float, if any is long enough to be rounded."""
    if not _MANY_DIGITS.search(text):
        return {}
    written: dict[float, set[Decimal]] = {}
    for number in _NUMBER.findall(text):
        written.setdefault(float(number), set()).add(Decimal(number))
    return written


def _wants_integer(shape: Shape) -> bool:
    return "integer" in shape.types and "number" not in shape.types


def _wants_decimal(shape: Shape) -> bool:
    numbers = [branch for branch in shape.branches if "number" in branch.types]
    return bool(numbers) and all(branch.keyword(EXACT_NUMBER) for branch in numbers)


def _within_json(text: str, shape: Shape, change: Callable[[Any, Shape], Any]) -> str:
    """The string with `change` made to the JSON that it holds, if the schema asks for JSON."""
    inner = next((branch.held_json for branch in shape.branches if branch.held_json), None)
    try:
        return text if inner is None else json.dumps(change(decoded(text), inner))
    except ValueError:
        return text
