"""Hands rows to an executor in blocks, in order, with a bounded number in flight."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .rows import SavedFile

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

R = TypeVar("R")

# Large enough to hide the cost of reaching a worker, and small enough to keep memory flat.
_BLOCK_ROWS = 256
_BLOCK_CHARS = 1 << 20


class Block(NamedTuple):
    """Consecutive rows, each with the name of its file."""

    first_number: int
    rows: list[tuple[str | None, Any]]
    is_last: bool  # known only of a block that the input did not fill


def in_order(
    work: Callable[[Block], R],
    rows: Iterable[tuple[str | None, Any]],
    executor: Executor | None,
    max_pending: int,
) -> Iterator[R]:
    """What `work` gives for each block of the rows."""
    if executor is None:
        yield from map(work, _blocks(rows))
        return

    def outcome(block: Block, future: Future[R]) -> R:
        # Dask can fail a finished task whose worker has just died, so a block gets a second try.
        return (future if future.exception() is None else executor.submit(work, block)).result()

    # Executor.map would read all of the input first.
    pending: deque[tuple[Block, Future[R]]] = deque()
    for block in _blocks(rows):
        pending.append((block, executor.submit(work, block)))
        if len(pending) >= max_pending:
            yield outcome(*pending.popleft())
    while pending:
        yield outcome(*pending.popleft())


def _blocks(rows: Iterable[tuple[str | None, Any]]) -> Iterator[Block]:
    number, size = 1, 0
    gathered = []
    for named_row in rows:
        gathered.append(named_row)
        row = named_row[1]
        size += len(row) if isinstance(row, str) else _size(row)
        if len(gathered) == _BLOCK_ROWS or size >= _BLOCK_CHARS:
            yield Block(number, gathered, is_last=False)
            number, size, gathered = number + len(gathered), 0, []
    if gathered:
        yield Block(number, gathered, is_last=True)


def _size(row: Any) -> int:
    if isinstance(row, SavedFile):
        return len(row.body)
    cells = row.values() if isinstance(row, dict) else []
    return sum(len(cell) for cell in cells if isinstance(cell, str))
