"""Walks over plain JSON values. None recurses, so depth cannot overflow the stack."""

from math import isfinite
from typing import Any, Final

_ABSENT: Final = object()


def same(left: object, right: object) -> bool:
    """Equality as JSON has it: true is not 1."""
    pending: list[tuple[Any, Any]] = [(left, right)]
    while pending:
        a, b = pending.pop()
        if a is b:
            continue
        # A copy shares its scalars with the original, so most entries need not wait in the list.
        if isinstance(a, dict) and isinstance(b, dict):
            if len(a) != len(b):
                return False
            for key, member in a.items():
                if (other := b.get(key, _ABSENT)) is not member:
                    pending.append((member, other))
        elif isinstance(a, list) and isinstance(b, list):
            if len(a) != len(b):
                return False
            for index, item in enumerate(a):
                if b[index] is not item:
                    pending.append((item, b[index]))
        elif isinstance(a, bool) or isinstance(b, bool) or a != b:
            return False
    return True


def copied(value: object, finite: bool = False) -> Any:
    """A deep copy. With `finite`, infinities become their names, since JSON cannot hold them."""
    pending: list[object] = []
    root = _shallow_copy(value, finite, pending)
    while pending:
        container = pending.pop()
        if isinstance(container, dict):
            for key, member in container.items():
                if (copy := _shallow_copy(member, finite, pending)) is not member:
                    container[key] = copy
        elif isinstance(container, list):
            for index, item in enumerate(container):
                container[index] = _shallow_copy(item, finite, pending)
    return root


def _shallow_copy(value: object, finite: bool, pending: list[object]) -> object:
    """A container's copy also goes into `pending`, since its entries are still the original's."""
    if isinstance(value, (dict, list)):
        copy = value.copy()
        pending.append(copy)
        return copy
    if finite and isinstance(value, float) and not isfinite(value):
        return "Infinity" if value > 0 else "-Infinity" if value < 0 else "NaN"
    return value
