"""The usable parts of a document that was cut, or that has bad items."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import accumulate
from operator import getitem
from typing import Any

from ..grammar.repairs import Path
from ..grammar.values import copied


def finished_parts(
    value: Any, newest_path: Path, in_string: bool, keeps_string: bool = False
) -> Iterator[Any]:
    """The value without its unfinished tail, then without each open container in turn.

    `newest_path` has a step for each open container. An open container with nothing finished in it
    is left out: `[` is not yet an empty list.
    """
    if keeps_string:
        yield value
    if not newest_path:
        return
    containers = list(accumulate(newest_path[:-1], getitem, initial=value))
    for depth in reversed(range(len(containers))):
        part = containers[depth].copy()
        if in_string or depth < len(containers) - 1:
            del part[newest_path[depth]]
        if part or depth == 0:
            yield _enclose(part, containers[:depth], newest_path[:depth])


def without_items(data: Any, paths: list[Path]) -> Any:
    """A copy of `data` without the array items at `paths`, which are in the order of the text."""
    data = copied(data)
    for path in reversed(paths):
        with suppress(LookupError, TypeError):  # salvage may have dropped it already
            del reduce(getitem, path[:-1], data)[path[-1]]
    return data


def _enclose(part: Any, ancestors: list[Any], path: Path) -> Any:
    for ancestor, step in zip(reversed(ancestors), reversed(path), strict=True):
        container = ancestor.copy()
        container[step] = part
        part = container
    return part
