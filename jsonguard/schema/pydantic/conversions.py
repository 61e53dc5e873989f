"""The conversions by which pydantic would change what the model meant, and how each is caught."""

from __future__ import annotations

import re
from functools import cache, partial
from typing import Any

from pydantic_core import SchemaValidator, core_schema, to_json

from ...grammar.values import same
from ..digits import NUMBER
from ..subschemas import LossCheck

JSON_TYPE_OF = {"bool": "boolean", "int": "integer", "float": "number"}
# As a timestamp, a smaller number is before March 1973. It is far more likely a year or a date.
_LEAST_TIMESTAMP = 1e8
_COMPACT_DATE_TIME = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d(?:[0-5]\d)?")


def _is_false_timestamp(value: Any) -> bool:
    if type(value) is str:
        if value[4:5] == "-" or not NUMBER.fullmatch(value):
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

    message = f"the value is not of type {JSON_TYPE_OF[kind]!r}"
    return LossCheck(kinds, is_converted, message, "type")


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
        except ValueError:
            return False  # pydantic refuses such keys for itself

    message = "two keys mean the same" + (", or one is not written as a date" if is_date else "")
    return LossCheck((dict,), loses_a_key, message, "propertyNames")


def alias_check(pairs: list[tuple[str, str]]) -> LossCheck:
    """Finds an object that gives a field different values under two of its names and aliases."""

    def has_both(members: Any) -> bool:
        return type(members) is dict and any(
            one in members and other in members and not same(members[one], members[other])
            for one, other in pairs
        )

    message = "a field is given under two of its names, with different values"
    return LossCheck((dict,), has_both, message, "propertyNames")
