"""The three ways in: rows, files and data frames."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ..guard import Guard
from .hints import checked
from .read.inputs import (
    FORMATS,
    FileName,
    InputFormat,
    Inputs,
    ReadOptions,
    describe_unreadable,
    ending_of,
)
from .read.tables import frame_rows, import_extra, is_frame
from .rows import FieldNames, InputRow, JudgedAnswer, RowJudge
from .summary import Summary, merge
from .work import Formatter, judge_in_order
from .write.files import check_targets, whole_or_not_at_all
from .write.lines import json_line, reject_lines, report_lines, value_lines

# This, tables and requests are loaded on use, since a plain run starts sooner without them.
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
    if isinstance(rows, (str, bytes, Mapping)):
        raise TypeError(f"expected a list or another iterable of rows, not {type(rows).__name__}")
    judge = RowJudge(guard, FieldNames(field, id_field, finish_reason_field, parsed))
    given = ((None, row, None) for row in (frame_rows(rows) if is_frame(rows) else rows))
    # These may be a few rows of many, so a field that none of them has need not be a mistake.
    rows = checked(given, judge, warnings.warn)
    for (reports,), _ in judge_in_order(rows, judge, [_reports], executor, max_pending):
        yield from reports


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
    judge = RowJudge(guard, FieldNames(field, id_field, finish_reason_field, parsed, _names(keep)))
    columns = Columns(judge, is_frame=True)
    rows = checked(((None, row, None) for row in frame_rows(frame)), judge, _refuse)
    blocks = judge_in_order(rows, judge, [columns.rows], executor, max_pending)
    return as_frame(columns, [row for (table_rows,), _ in blocks for row in table_rows], frame)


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
    _warn_of_endings(output, rejects, resubmit)
    fields = FieldNames(field, id_field, finish_reason_field, parsed, _names(keep), group_by)
    judge = RowJudge(guard, fields)
    columns = [*filter(None, [field]), *fields.beside_answer()]
    results = Inputs(inputs, ReadOptions(input_format, encoding, rows_at, columns))
    sent_rows = Inputs([] if requests is None else requests, ReadOptions("jsonl"))
    targets = [output, rejects, summary, table, resubmit]
    check_targets(targets, [name for name, _ in results.files + sent_rows.files])

    total = Summary(unreadable=results.unreadable)
    with ExitStack() as stack:
        files = stack.enter_context(whole_or_not_at_all(targets))
        rows: Iterable[InputRow] = ((file, row, None) for file, row in results)
        # Each output has a formatter, which the workers run, and a function that stores its parts.
        writers: dict[Formatter, Callable[[Any], object]] = {}
        if output is not None:
            writers[value_lines if values else report_lines] = files[output].write
        if rejects is not None:
            writers[reject_lines] = files[rejects].write
        if table is not None:
            from .write.table import Columns, table_writer

            layout = Columns(judge)
            writers[layout.rows] = stack.enter_context(table_writer(layout, table, files[table]))
        if requests is not None:
            from .write.resubmit import SentRequests, outcomes

            sent = stack.enter_context(closing(SentRequests(sent_rows)))
            rows = sent.attached_to(rows, judge)
        if resubmit is not None:
            writers[outcomes] = sent.add

        rows = checked(rows, judge, _refuse)
        for block in judge_in_order(rows, judge, list(writers), executor, max_pending):
            for write, part in zip(writers.values(), block.parts, strict=True):
                write(part)
            merge(total, block.summary)
            if progress is not None:
                progress(block.summary.rows)

        if len(results.unreadable) == len(results.files):
            results.raise_if_unreadable()
        if resubmit is not None:
            total.resubmission = sent.resubmit(files[resubmit], token_cap)
        if summary is not None:
            files[summary].write(json_line(total.to_dict(), indent=2))
    if total.unreadable:
        raise UnreadableInputError(total)
    return total


def _reports(answers: list[JudgedAnswer]) -> list[dict[str, Any]]:
    return [answer.report for answer in answers]


def _refuse(message: str) -> None:
    raise ValueError(message)


def _warn_of_endings(*targets: FileName | None) -> None:
    for target in filter(None, targets):
        if FORMATS.get(ending_of(target), "jsonl") != "jsonl" or ending_of(target) == ".html":
            message = f"{target} gets JSON Lines, whatever its ending; see --table"
            warnings.warn(message, stacklevel=3)


def _names(keep: Sequence[str]) -> tuple[str, ...]:
    return (keep,) if isinstance(keep, str) else tuple(keep)
