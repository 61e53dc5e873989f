"""The usable parts of a document that was cut, or that has bad items."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from ..grammar.repairs import Path
from ..grammar.tree import Frame, Tree
from ..grammar.values import copied


def finished_parts(tree: Tree, *, in_string: bool, keep_string: bool = False) -> Iterator[Any]:
    """The value without its unfinished tail, then without each open container in turn.

    An open container with nothing finished in it is left out: `[` is not yet an empty list.
    """
    frames = tree.frames()
    if not frames:
        if keep_string:
            yield tree.root
        return
    if keep_string:
        yield _enclose(frames[-1].container().copy(), frames[:-1])
    for depth in reversed(range(len(frames))):
        frame = frames[depth]
        part = frame.container().copy()
        if in_string or depth < len(frames) - 1:
            del part[frame.newest_step()]
        if part or depth == 0:
            yield _enclose(part, frames[:depth])


def without_items(data: Any, paths: list[Path]) -> Any:
    """A copy of `data` without the array items at `paths`, which are in the order of the text."""
    data = copied(data)
    for path in reversed(paths):
        with suppress(LookupError, TypeError):  # salvage may have dropped it already
            del reduce(getitem, path[:-1], data)[path[-1]]
    return data


def _enclose(part: Any, ancestors: list[Frame]) -> Any:
    for frame in reversed(ancestors):
        container = frame.container().copy()
        container[frame.newest_step()] = part
        part = container
    return part
