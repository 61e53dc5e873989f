"""The three ways in: rows, files and data frames."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ..guard import Guard
from .hints import FirstRows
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
from .rows import FieldNames, RowJudge
from .summary import Summary, merge
from .work import InputRow, Job, JudgedBlock
from .write.outputs import check_targets, json_line, whole_or_not_at_all
from .write.resubmit import SentRequests
from .write.table import Columns, as_frame, table_writer

if TYPE_CHECKING:
    from concurrent.futures import Executor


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
    for block in _checked(job, job.in_order(given, executor, max_pending), _warn):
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
    if not is_frame(frame):
        raise TypeError(f"expected a pandas, polars or pyarrow frame, not {type(frame).__name__}")
    import_extra("pyarrow")
    judge = RowJudge(guard, FieldNames(field, id_field, finish_reason_field, parsed))
    columns = Columns(judge.guard, _names(keep), is_frame=True)
    job = Job(judge, _names(keep), columns=columns)
    blocks = job.in_order(((None, row, None) for row in frame_rows(frame)), executor, max_pending)
    rows = [row for block in _checked(job, blocks, _refuse) for row in block.table_rows]
    return as_frame(columns, rows, frame)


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
    columns = None if table is None else Columns(judge.guard, _names(keep))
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
        sent = (
            None if requests is None else stack.enter_context(closing(SentRequests(request_rows)))
        )
        if table is not None and columns is not None:
            is_csv = ending_of(table) == ".csv"
            write_table = stack.enter_context(table_writer(columns, table_file, is_csv))
        blocks = job.in_order(_with_requests(rows, judge, sent), executor, max_pending)
        for block in _checked(job, blocks, _refuse):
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


def _checked(
    job: Job, blocks: Iterator[JudgedBlock], complain: Callable[[str], None]
) -> Iterator[JudgedBlock]:
    """Complain of a field that was named wrongly as soon as the rows show it."""
    missing, first = job.named_fields(), FirstRows()

    def check_missing() -> None:
        if missing and first.fields:
            complain(f"no row has the field {' or '.join(map(repr, missing))}. {first.fields}")
        missing.clear()

    for block in blocks:
        if block.first_rows is not None:
            first = block.first_rows
            if first.mistake:
                complain(first.mistake)
        for sign in block.wrapper_signs:
            if sign.is_sure:  # going on would accept outputs that were never judged
                _refuse(sign.message)
        for sign in block.wrapper_signs[:1]:
            _warn(sign.message)
        missing[:] = [name for name in missing if name not in block.fields_found]
        if block.is_last:
            check_missing()
        yield block
    check_missing()


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)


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
