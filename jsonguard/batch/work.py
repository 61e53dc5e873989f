"""Judges rows in blocks, in order, on any executor."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from .read.inputs import SavedFile
from .rows import InputRow, JudgedAnswer, RowJudge
from .summary import Summary, summarise
from .valid_rows import pick_out_valid

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

# Large enough to hide the cost of reaching a worker, and small enough to keep memory flat.
_BLOCK_ROWS = 256
_BLOCK_CHARS = 1 << 20

# Makes a block's part of one output, such as its lines of a file. The workers do this, so that the
# process that writes has little left to do.
Formatter = Callable[[list[JudgedAnswer]], Any]


class RowBlock(NamedTuple):
    """Consecutive rows."""

    first_number: int
    rows: list[InputRow]


class JudgedBlock(NamedTuple):
    """What a worker sends back."""

    parts: list[Any]  # one from each formatter
    summary: Summary


def judge_in_order(
    rows: Iterable[InputRow],
    judge: RowJudge,
    formatters: Sequence[Formatter],
    executor: Executor | None,
    max_pending: int,
) -> Iterator[JudgedBlock]:
    """Judge the rows, with at most `max_pending` blocks in the executor's hands."""
    work = partial(_judge_block, judge, formatters)
    if executor is None:
        yield from map(work, _blocks(rows))
        return

    def outcome(block: RowBlock, future: Future[JudgedBlock]) -> JudgedBlock:
        # Dask can fail a finished task whose worker has just died, so it gets a second try.
        return (future if future.exception() is None else executor.submit(work, block)).result()

    # Executor.map would read all of the input first.
    pending: deque[tuple[RowBlock, Future[JudgedBlock]]] = deque()
    for block in _blocks(rows):
        pending.append((block, executor.submit(work, block)))
        if len(pending) >= max_pending:
            yield outcome(*pending.popleft())
    while pending:
        yield outcome(*pending.popleft())


def _judge_block(judge: RowJudge, formatters: Sequence[Formatter], block: RowBlock) -> JudgedBlock:
    # Each step is taken for all the rows at once, which keeps its code in the CPU's cache.
    answers, others = pick_out_valid(enumerate(block.rows, block.first_number), judge)
    opened = [judge.open(row, number) for number, row in others]
    by_row = [row.verdicts() for row in opened]
    answers += [answer for of_row in by_row for answer in of_row]
    answers.sort(key=attrgetter("row.number"))
    judge.add_named_fields(answers)
    summary = summarise([each.report for each in answers], excerpts=judge.guard._config.excerpts)
    summary.skipped = by_row.count([])
    return JudgedBlock([format_part(answers) for format_part in formatters], summary)


def _blocks(rows: Iterable[InputRow]) -> Iterator[RowBlock]:
    number, size = 1, 0
    gathered = []
    for input_row in rows:
        gathered.append(input_row)
        row = input_row[1]
        size += len(row) if isinstance(row, str) else _size(row)
        if len(gathered) == _BLOCK_ROWS or size >= _BLOCK_CHARS:
            yield RowBlock(number, gathered)
            number, size, gathered = number + len(gathered), 0, []
    if gathered:
        yield RowBlock(number, gathered)


def _size(row: Any) -> int:
    if isinstance(row, SavedFile):
        return len(row.text)
    cells = row.values() if isinstance(row, dict) else []
    return sum(len(cell) for cell in cells if isinstance(cell, str))
