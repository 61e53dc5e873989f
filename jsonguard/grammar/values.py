"""Walks over plain JSON values. None recurses, so depth cannot overflow the stack."""

from math import isfinite
from typing import Any


def same(left: object, right: object) -> bool:
    """Equality as JSON has it: true is not 1."""
    pending: list[tuple[Any, Any]] = [(left, right)]
    while pending:
        a, b = pending.pop()
        if a is b:
            continue
        if isinstance(a, dict) and isinstance(b, dict):
            if a.keys() != b.keys():
                return False
            pending.extend([(item, b[key]) for key, item in a.items()])
        elif isinstance(a, list) and isinstance(b, list):
            if len(a) != len(b):
                return False
            pending.extend(zip(a, b, strict=True))
        elif isinstance(a, bool) or isinstance(b, bool) or a != b:
            return False
    return True


def copied(value: object, finite: bool = False) -> Any:
    """A deep copy. With `finite`, infinities become their names, since JSON cannot hold them."""
    holder: list[Any] = [value]
    pending: list[Any] = [holder]
    while pending:
        container = pending.pop()
        steps: Any = container if isinstance(container, dict) else range(len(container))
        for step in steps:
            item = container[step]
            if isinstance(item, (dict, list)):
                container[step] = item = item.copy()
                pending.append(item)
            elif finite and isinstance(item, float) and not isfinite(item):
                container[step] = "Infinity" if item > 0 else "-Infinity" if item < 0 else "NaN"
    return holder[0]
