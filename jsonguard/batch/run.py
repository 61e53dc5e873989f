"""The three ways in: rows, files and data frames."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ..guard import Guard
from .blocks import in_order
from .read.frames import frame_like, frame_rows, import_pyarrow, is_frame
from .read.inputs import FORMATS, OTHER_FORMATS, InputFormat, Inputs, Layout, Source, ending_of
from .rows import RowParser
from .summary import Summary, merge
from .work import Done, FieldSearch, Work
from .write.csv_table import write_csv
from .write.outputs import check_targets, json_line, whole_or_not_at_all
from .write.resubmit import Ledger
from .write.table import Table

if TYPE_CHECKING:
    from concurrent.futures import Executor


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
    `rows` may be a data frame. `executor` gets blocks of rows, at most `max_pending` at a time.
    """
    parser = RowParser(guard, field, id_field, finish_reason_field)
    work, search = Work(parser, wants=frozenset(["reports"])), FieldSearch()
    named_rows = ((None, row) for row in (frame_rows(rows) if is_frame(rows) else rows))
    for done in in_order(work, named_rows, executor, max_pending):
        search = search.joined(done.fields)
        yield from done.reports
    # These may be a few rows of many, so a field that none of them has need not be a mistake.
    if complaint := work.missing_fields(search):
        warnings.warn(complaint, stacklevel=2)


def parse_frame(
    frame: Any,
    guard: Guard[Any] | None = None,
    *,
    field: str | None = None,
    id_field: str | None = None,
    finish_reason_field: str | None = None,
    keep: Sequence[str] = (),
    executor: Executor | None = None,
    max_pending: int = 8,
) -> Any:
    """The table for a pandas, polars or pyarrow frame, as a frame of the same library.

    It has a row for each of the frame's, with the columns in `keep`. A pandas index is kept.
    """
    if not is_frame(frame):
        raise TypeError(f"expected a pandas, polars or pyarrow frame, not {type(frame).__name__}")
    import_pyarrow()
    parser = RowParser(guard, field, id_field, finish_reason_field)
    work = Work(parser, _names(keep), wants=frozenset(["table"]))
    named_rows = ((None, row) for row in frame_rows(frame))
    with closing(Table(work.keep)) as table:
        for done in _with_fields_checked(work, in_order(work, named_rows, executor, max_pending)):
            table.add(done.table_rows)
        return frame_like(frame, table.to_arrow())


def parse_files(
    inputs: Source | Sequence[Source],
    output: Source | None,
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
    encoding: str = "utf-8",
    rows_at: str | None = None,
    table: Source | None = None,
    keep: Sequence[str] = (),
    group_by: str | None = None,
    requests: Source | None = None,
    resubmit: Source | None = None,
    token_cap: int | None = None,
) -> Summary:
    """All that `jsonguard batch` does, with its flags as arguments. See docs/batch.md.

    `output` gets the reports as JSON Lines, unless it is None. `"-"` is standard input or output.
    The files appear whole or not at all. `progress` is told the number of rows in each block done.
    """
    if (requests is None) != (resubmit is None):
        raise ValueError("--requests and --resubmit go together")
    _check_endings(table, json_lines=[output, rejects, resubmit])
    wanted = {"values" if values else "lines": output, "rejects": rejects}
    wanted |= {"table": table, "outcomes": resubmit}
    wants = frozenset(name for name, target in wanted.items() if target is not None)
    work = Work(
        RowParser(guard, field, id_field, finish_reason_field), _names(keep), group_by, wants
    )
    rows = Inputs(inputs, Layout(input_format, encoding, rows_at, work.named_fields()))
    request_rows = Inputs([] if requests is None else requests, Layout())
    targets = [output, rejects, summary, table, resubmit]
    check_targets(targets, rows.identities() | request_rows.identities())

    total = Summary()
    with ExitStack() as stack:
        files = stack.enter_context(whole_or_not_at_all(targets))
        output_file, rejects_file, summary_file, table_file, resubmit_file = files
        gathered = None if table is None else stack.enter_context(closing(Table(work.keep)))
        ledger = None if resubmit is None else stack.enter_context(closing(Ledger()))
        for done in _with_fields_checked(work, in_order(work, rows, executor, max_pending)):
            for file, data in ((output_file, done.output), (rejects_file, done.rejects)):
                if file is not None:
                    file.write(data)
            if gathered is not None:
                gathered.add(done.table_rows)
            if ledger is not None:
                ledger.add(done.outcomes)
            merge(total, done.summary)
            if progress is not None:
                progress(done.summary.rows)
        if gathered is not None and table is not None and table_file is not None:
            (write_csv if ending_of(table) == ".csv" else Table.write_parquet)(gathered, table_file)
        if ledger is not None and resubmit_file is not None:
            if total.rows and ledger.is_empty():
                raise ValueError("no result has an id to match with its request; see --id-field")
            total.resubmission = ledger.resubmit(request_rows, resubmit_file, token_cap)
        if summary_file is not None:
            summary_file.write(json_line(total.to_dict(), indent=2))
    return total


def _with_fields_checked(work: Work, blocks: Iterator[Done]) -> Iterator[Done]:
    """Raise if no row has a named field: before the last block, where that is known in time."""
    search = FieldSearch()
    for done in blocks:
        search = search.joined(done.fields)
        if done.is_last and work.missing_fields(search):
            break
        yield done
    if complaint := work.missing_fields(search):
        raise ValueError(complaint)


def _check_endings(table: Source | None, json_lines: list[Source | None]) -> None:
    if table is not None and ending_of(table) != ".csv":
        if FORMATS.get(ending_of(table)) != "parquet":
            raise ValueError(f"the table's name must end in .parquet or .csv, and {table} does not")
        import_pyarrow()
    for target in filter(None, json_lines):
        ending = ending_of(target)
        if FORMATS.get(ending, "jsonl") != "jsonl" or ending in (*OTHER_FORMATS, ".html"):
            message = f"{target} gets JSON Lines, whatever its ending; see --table"
            warnings.warn(message, stacklevel=3)


def _names(keep: Sequence[str]) -> tuple[str, ...]:
    return (keep,) if isinstance(keep, str) else tuple(keep)
