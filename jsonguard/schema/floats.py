"""Finds the floats that are too large to be trusted. Many answers pass through this walk."""

from typing import Any, Final

# From here on, a float cannot hold every integer.
EXACT_INTEGERS: Final = 9007199254740992.0
# Far beyond the default `max_depth`, and far short of what overflows a thread's stack.
MAX_CHECKED_DEPTH: Final = 1000


def largest_float(value: object) -> float:
    """The size of the largest float in a value, or 0. RecursionError if it is too deep to check."""
    largest = 0.0
    depth = 0
    level: list[Any] = [value]
    while len(level) > 0:
        if depth > MAX_CHECKED_DEPTH:
            raise RecursionError(f"a schema checks at most {MAX_CHECKED_DEPTH} levels")
        inner: list[Any] = []
        for one in level:
            if isinstance(one, str):
                continue
            if isinstance(one, dict):
                for member in one.values():
                    if not isinstance(member, str):
                        inner.append(member)
            elif isinstance(one, list):
                inner.extend(one)
            elif isinstance(one, float):
                largest = max(largest, abs(one))
        level, depth = inner, depth + 1
    return largest
