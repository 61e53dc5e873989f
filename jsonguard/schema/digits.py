"""Gives an integer or a `Decimal` the digits that were written, where its float has lost some."""

import json
import re
from decimal import Decimal
from functools import lru_cache, partial
from math import inf
from typing import Any

from ..grammar.repairs import Path, RepairKind
from .fit import Coerced, Fit, Violation
from .floats import EXACT_INTEGERS
from .shape import Shape
from .strings import decoded
from .subschemas import EXACT_NUMBER

NUMBER = re.compile(r"[-+]?\d++(?:\.\d*+)?(?:[eE][-+]?\d{1,4})?", re.ASCII)
# A float holds any number of up to 15 digits exactly, unless it is very large or very small.
_MANY_DIGITS = re.compile(r"[\d.](?:[\d.]{15}|[eE][-+]?\d{3})", re.ASCII)


class InexactNumberError(Exception):
    """It is not known which digits were written for a number, or they are no integer's."""

    def __init__(self, path: Path, is_integer: bool) -> None:
        how = "as a whole number, with no point or exponent" if is_integer else "as a string"
        message = f"write the number {how}, since its digits cannot be kept otherwise"
        self._violation = Violation(path, message, "type")

    def refusal(self, data: Any) -> Fit:
        """The verdict on the data that holds the number."""
        return Fit(None, data, lambda: [self._violation])


def with_exact_numbers(data: Any, layout: Shape, text: str, at: Path = ()) -> Coerced:
    """The data with the digits of `text`: an integer's as an int, and a `Decimal`'s as a string.

    `at` is the path of `data` itself, where that is the JSON in a string.
    """
    changed: list[Path] = []

    def exact(value: Any, shape: Shape, path: Path) -> Any:
        if isinstance(value, (dict, list)):
            child = partial(shape.child_among, shape.branches_for(value))
            if isinstance(value, list):
                return [exact(item, child(n), (*path, n)) for n, item in enumerate(value)]
            return {key: exact(member, child(key), (*path, key)) for key, member in value.items()}
        written = value
        if type(value) is float:
            written = _as_written(value, shape, text, path)
        elif isinstance(value, str) and shape.held_json is not None:
            try:
                held = with_exact_numbers(decoded(value), shape.held_json, text, path)
            except ValueError:
                return value  # the schema refuses it for itself
            written = json.dumps(held.value) if held.is_changed else value
        if written is not value:
            changed.append(path)
        return written

    value = exact(data, layout, at)
    return Coerced(value, True, [(RepairKind.COERCED_SCALAR, path) for path in changed])


def may_round_a_decimal(text: str) -> bool:
    """Whether the text may have a number that no float holds. An unknown, empty text may."""
    return not text or bool(_written_numbers(text))


def _as_written(value: float, shape: Shape, text: str, path: Path) -> float | int | str:
    numbers = [branch for branch in shape.branches if "number" in branch.types]
    is_large = EXACT_INTEGERS <= abs(value) < inf and value not in shape.options
    is_integer = is_large and "integer" in shape.types and not numbers
    if not (is_integer or (numbers and all(one.keyword(EXACT_NUMBER) for one in numbers))):
        return value
    written, shortest = _written_numbers(text), Decimal(repr(value))
    number, *others = written.get(value, [shortest])
    is_unseen = may_round_a_decimal(text) and value not in written
    is_unknown = others or (is_unseen and _MANY_DIGITS.search(repr(value)))
    if is_unknown or (is_integer and number != int(number)):
        raise InexactNumberError(path, is_integer)
    return int(number) if is_integer else value if number == shortest else str(number)


@lru_cache(1)  # the items of one answer may each be checked against its whole text
def _written_numbers(text: str) -> dict[float, set[Decimal]]:
    """The numbers in the text that round to each float, if any is long enough to be rounded."""
    if not _MANY_DIGITS.search(text):
        return {}
    written: dict[float, set[Decimal]] = {}
    for number in NUMBER.findall(text):
        written.setdefault(float(number), set()).add(Decimal(number))
    return written
