"""The three ways in: rows, files and data frames."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ..guard import Guard
from .read.fields import decode_stored
from .read.inputs import (
    FORMATS,
    FileName,
    InputFormat,
    Inputs,
    ReadOptions,
    describe_unreadable,
    ending_of,
)
from .read.json_files import JsonLine
from .read.tables import frame_rows, import_extra, is_frame
from .rows import FieldNames, InputRow, RowJudge
from .summary import Summary, merge
from .work import Job
from .write.outputs import check_targets, json_line, whole_or_not_at_all

# Tables and requests are loaded on use, since a plain run starts sooner without them.
if TYPE_CHECKING:
    from concurrent.futures import Executor

    from .write.resubmit import SentRequests


class UnreadableInputError(ValueError):
    """Some inputs were damaged. The outputs hold all the rows that could be read.

    `summary` counts those rows, and its `unreadable` has the cause for each damaged input.
    """

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        return f"{describe_unreadable(self.summary.unreadable)}. All other rows were written."


def parse_rows(
    rows: Iterable[Any],
    guard: Guard[Any] | None = None,
    *,
    field: str | None = None,
    id_field: str | None = None,
    finish_reason_field: str | None = None,
    parsed: bool = False,
    executor: Executor | None = None,
    max_pending: int = 8,
) -> Iterator[dict[str, Any]]:
    """One report for each output, in order: `row`, `id` and the fields of `Result.to_dict()`.

    A row is a text, a stored response, a provider's batch result, or with `field` any record.
    `rows` may be a data frame. `executor` gets blocks of rows, at most `max_pending` at a time.
    """
    judge = RowJudge(guard, FieldNames(field, id_field, finish_reason_field, parsed))
    job = Job(judge, wants=frozenset(["reports"]))
    given = ((None, row, None) for row in (frame_rows(rows) if is_frame(rows) else rows))
    # These may be a few rows of many, so a field that none of them has need not be a mistake.
    for block in job.in_order(given, executor, max_pending, _warn):
        yield from block.reports


def parse_frame(
    frame: Any,
    guard: Guard[Any] | None = None,
    *,
    field: str | None = None,
    id_field: str | None = None,
    finish_reason_field: str | None = None,
    parsed: bool = False,
    keep: Sequence[str] = (),
    executor: Executor | None = None,
    max_pending: int = 8,
) -> Any:
    """The table for a pandas, polars or pyarrow frame, as a frame of the same library.

    It has a row for each output, with the columns in `keep`. A pandas index is kept.
    """
    from .write.table import Columns, as_frame

    if not is_frame(frame):
        raise TypeError(f"expected a pandas, polars or pyarrow frame, not {type(frame).__name__}")
    import_extra("pyarrow")
    judge = RowJudge(guard, FieldNames(field, id_field, finish_reason_field, parsed))
    columns = Columns(judge.guard, _names(keep), is_frame=True)
    job = Job(judge, _names(keep), columns=columns)
    given = ((None, row, None) for row in frame_rows(frame))
    blocks = job.in_order(given, executor, max_pending, _refuse)
    return as_frame(columns, [row for block in blocks for row in block.table_rows], frame)


def parse_files(
    inputs: FileName | Sequence[FileName],
    output: FileName | None,
    guard: Guard[Any] | None = None,
    *,
    input_format: InputFormat | None = None,
    field: str | None = None,
    id_field: str | None = None,
    finish_reason_field: str | None = None,
    parsed: bool = False,
    values: bool = False,
    rejects: FileName | None = None,
    summary: FileName | None = None,
    executor: Executor | None = None,
    max_pending: int = 8,
    progress: Callable[[int], object] | None = None,
    encoding: str = "utf-8",
    rows_at: str | None = None,
    table: FileName | None = None,
    keep: Sequence[str] = (),
    group_by: str | None = None,
    requests: FileName | None = None,
    resubmit: FileName | None = None,
    token_cap: int | None = None,
) -> Summary:
    """All that `jsonguard batch` does, with its flags as arguments. See docs/batch.md.

    `output` gets the reports as JSON Lines, unless it is None. `"-"` is standard input or output.
    The files appear whole or not at all. `progress` is told the number of rows in each block done.
    If only some inputs are damaged, it writes the rest and then raises `UnreadableInputError`.
    """
    if resubmit is not None and requests is None:
        raise ValueError("--resubmit needs --requests, the file that was sent")
    _check_endings(table, json_lines=[output, rejects, resubmit])
    wanted = {"values" if values else "lines": output, "rejects": rejects, "outcomes": resubmit}
    wants = frozenset(name for name, target in wanted.items() if target is not None)
    judge = RowJudge(guard, FieldNames(field, id_field, finish_reason_field, parsed))
    columns = None
    if table is not None:
        from .write.table import Columns, table_writer

        columns = Columns(judge.guard, _names(keep))
    job = Job(judge, _names(keep), group_by, wants, columns)
    named = [*filter(None, [field]), *job.named_fields()]
    rows = Inputs(inputs, ReadOptions(input_format, encoding, rows_at, named))
    request_rows = Inputs([] if requests is None else requests, ReadOptions("jsonl"))
    targets = [output, rejects, summary, table, resubmit]
    check_targets(targets, [name for name, _ in rows.files + request_rows.files])

    total = Summary(unreadable=rows.unreadable)
    with ExitStack() as stack:
        files = stack.enter_context(whole_or_not_at_all(targets))
        output_file, rejects_file, summary_file, table_file, resubmit_file = files
        sent = None
        if requests is not None:
            from .write.resubmit import SentRequests

            sent = stack.enter_context(closing(SentRequests(request_rows)))
        if table is not None and columns is not None:
            is_csv = ending_of(table) == ".csv"
            write_table = stack.enter_context(table_writer(columns, table_file, is_csv))
        given = _with_requests(rows, judge, sent)
        for block in job.in_order(given, executor, max_pending, _refuse):
            for file, data in ((output_file, block.output), (rejects_file, block.rejects)):
                if file is not None:
                    file.write(data)
            if table is not None:
                write_table(block.table_rows)
            if sent is not None:
                sent.add(block.outcomes)
            merge(total, block.summary)
            if progress is not None:
                progress(block.summary.rows)
        if len(rows.unreadable) == len(rows.files):
            rows.raise_if_unreadable()
        if sent is not None and resubmit is not None:
            if total.rows and not sent.has_results():
                raise ValueError("no result has an id to match with its request; see --id-field")
            total.resubmission = sent.resubmit(resubmit_file, token_cap)
        if summary is not None:
            summary_file.write(json_line(total.to_dict(), indent=2))
    if total.unreadable:
        raise UnreadableInputError(total)
    return total


def _with_requests(rows: Inputs, judge: RowJudge, sent: SentRequests | None) -> Iterator[InputRow]:
    """Each row with what its own request asked for, unless the guard has a schema or tools."""
    config = judge.guard._config
    if sent is None or config.schema is not None or config.tools is not None:
        return ((file, row, None) for file, row in rows)

    def arguments_for(row: Any) -> str | None:
        return sent.guard_arguments_for(
            judge.id_of(decode_stored(row) if type(row) is JsonLine else row)
        )

    return ((file, row, arguments_for(row)) for file, row in rows)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=7)


def _refuse(message: str) -> None:
    raise ValueError(message)


def _check_endings(table: FileName | None, json_lines: list[FileName | None]) -> None:
    if table is not None and ending_of(table) != ".csv":
        if FORMATS.get(ending_of(table)) != "parquet":
            raise ValueError(f"the table's name must end in .parquet or .csv, and {table} does not")
        import_extra("pyarrow")
    for target in filter(None, json_lines):
        if FORMATS.get(ending_of(target), "jsonl") != "jsonl" or ending_of(target) == ".html":
            message = f"{target} gets JSON Lines, whatever its ending; see --table"
            warnings.warn(message, stacklevel=3)


def _names(keep: Sequence[str]) -> tuple[str, ...]:
    return (keep,) if isinstance(keep, str) else tuple(keep)
