"""Runs rows through a guard in blocks, in order, with a bounded number in flight."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..guard import Guard
from ..report import plain_value
from ..result import Status
from .inputs import InputFormat, Inputs, Source
from .outputs import check_targets, json_line, whole_or_not_at_all
from .rows import JsonLine, RowParser, SavedFile, Verdict
from .summary import Summary, count_row

R = TypeVar("R")

# Large enough to hide the cost of reaching a worker, and small enough to keep memory flat.
_BLOCK_ROWS = 256
_BLOCK_CHARS = 1 << 20


class _Block(NamedTuple):
    first_number: int
    rows: list[Any]


class _Written(NamedTuple):
    output: bytes
    rejects: bytes
    summary: Summary


def parse_rows(
    rows: Iterable[Any],
    guard: Guard[Any] | None = None,
    *,
    field: str | None = None,
    id_field: str | None = None,
    finish_reason_field: str | None = None,
    executor: Executor | None = None,
    max_pending: int = 8,
) -> Iterator[dict[str, Any]]:
    """One report for each row, in order: `row`, `id` and the fields of `Result.to_dict()`.

    A row is a text, a stored response, a provider's batch result, or with `field` any record.
    `executor` gets blocks of rows, at most `max_pending` at a time.
    """
    parser = RowParser(guard or Guard(), field, id_field, finish_reason_field)
    for reports in _in_order(partial(_reports, parser), rows, executor, max_pending):
        yield from reports


def parse_files(
    inputs: Source | Sequence[Source],
    output: Source,
    guard: Guard[Any] | None = None,
    *,
    input_format: InputFormat | None = None,
    field: str | None = None,
    id_field: str | None = None,
    finish_reason_field: str | None = None,
    values: bool = False,
    rejects: Source | None = None,
    summary: Source | None = None,
    executor: Executor | None = None,
    max_pending: int = 8,
    progress: Callable[[int], object] | None = None,
) -> Summary:
    """`parse_rows` from files or folders to a JSON Lines file. `"-"` is standard input or output.

    `values` writes only the accepted values, `rejects` gets each rejected row with its input, and
    `summary` gets the counts. They appear whole or not at all. `progress` is told of rows done.
    """
    sources = [inputs] if isinstance(inputs, (str, os.PathLike)) else inputs
    columns = [name for name in (field, id_field, finish_reason_field) if name is not None]
    rows = Inputs(sources, input_format, columns)
    targets = [output, rejects, summary]
    check_targets(targets, rows.identities())
    parser = RowParser(guard or Guard(), field, id_field, finish_reason_field)
    work = partial(_write, parser, values, rejects is not None)
    total = Summary()
    with whole_or_not_at_all(targets) as (output_file, rejects_file, summary_file):
        assert output_file is not None
        for written in _in_order(work, rows, executor, max_pending):
            output_file.write(written.output)
            if rejects_file is not None:
                rejects_file.write(written.rejects)
            total += written.summary
            if progress is not None:
                progress(written.summary.rows)
        if summary_file is not None:
            summary_file.write(json_line(total.to_dict(), indent=2))
    return total


def _in_order(
    work: Callable[[_Block], R], rows: Iterable[Any], executor: Executor | None, max_pending: int
) -> Iterator[R]:
    if executor is None:
        yield from map(work, _blocks(rows))
        return

    def outcome(block: _Block, future: Future[R]) -> R:
        # Dask can fail a finished task whose worker has just died, so a block gets a second try.
        return (future if future.exception() is None else executor.submit(work, block)).result()

    # Executor.map would read all of the input first.
    pending: deque[tuple[_Block, Future[R]]] = deque()
    for block in _blocks(rows):
        pending.append((block, executor.submit(work, block)))
        if len(pending) >= max_pending:
            yield outcome(*pending.popleft())
    while pending:
        yield outcome(*pending.popleft())


def _blocks(rows: Iterable[Any]) -> Iterator[_Block]:
    block, size = _Block(1, []), 0
    for row in rows:
        block.rows.append(row)
        size += _size(row)
        if len(block.rows) == _BLOCK_ROWS or size >= _BLOCK_CHARS:
            yield block
            block, size = _Block(block.first_number + len(block.rows), []), 0
    if block.rows:
        yield block


def _size(row: Any) -> int:
    if isinstance(row, (JsonLine, SavedFile)):
        return len(row[-1])
    cells = row.values() if isinstance(row, dict) else [row]
    return sum(len(cell) for cell in cells if isinstance(cell, str))


def _reports(parser: RowParser, block: _Block) -> list[dict[str, Any]]:
    return [_report(n, parser(row)) for n, row in enumerate(block.rows, block.first_number)]


def _report(number: int, verdict: Verdict) -> dict[str, Any]:
    return {"row": number, "id": verdict.id, **verdict.result.to_dict()}


def _write(parser: RowParser, values_only: bool, keep_rejects: bool, block: _Block) -> _Written:
    """Encode in the worker, so that the process that writes has little left to do."""
    output, rejects, summary = [], [], Summary()
    for number, row in enumerate(block.rows, block.first_number):
        verdict = parser(row)
        count_row(summary, number, verdict.result)
        is_rejected = verdict.result.status is Status.REJECTED
        if not values_only:
            output.append(json_line(_report(number, verdict)))
        elif not is_rejected:
            output.append(json_line(plain_value(verdict.result)))
        if is_rejected and keep_rejects:
            rejects.append(json_line({**_report(number, verdict), "input": verdict.record}))
    return _Written(b"".join(output), b"".join(rejects), summary)
