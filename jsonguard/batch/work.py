"""Judges rows in blocks, in order, on any executor. The workers leave the writer little to do."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from ..result import plain_value
from .hints import checked_fields, without_stored_wrappers
from .read.fields import MISSING, lookup, usual_model
from .read.inputs import SavedFile
from .read.logs import LogFormat
from .rows import InputRow, JudgedAnswer, RowJudge
from .summary import Summary, summarise
from .valid_rows import ValidRows
from .write.outputs import json_line, report_lines

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from .write.resubmit import RowOutcome
    from .write.table import Columns

# Large enough to hide the cost of reaching a worker, and small enough to keep memory flat.
_BLOCK_ROWS = 256
_BLOCK_CHARS = 1 << 20


class RowBlock(NamedTuple):
    """Consecutive rows."""

    first_number: int
    rows: list[InputRow]


class JudgedBlock(NamedTuple):
    """What one block gives. Parts that nobody asked for are empty."""

    reports: list[dict[str, Any]]
    output: bytes
    rejects: bytes
    table_rows: list[dict[str, Any]]
    outcomes: list[RowOutcome]
    summary: Summary


class _Reported(NamedTuple):
    answer: JudgedAnswer
    file: str | None
    report: dict[str, Any]


@dataclass(frozen=True)
class Job:
    """How rows are judged, and which outputs are wanted."""

    judge: RowJudge
    keep: Sequence[str] = ()
    group_by: str | None = None
    wants: frozenset[str] = frozenset()  # of: reports, lines, values, rejects, outcomes
    columns: Columns | None = None  # of the table, if one is wanted

    def named_fields(self) -> list[str]:
        """The fields beside the answer that some row must have. `file` and `model` are our own."""
        grouping = None if self.group_by in ("file", "model") else self.group_by
        kept = [name for name in self.keep if name != "model"]
        names = [self.judge.fields.id, self.judge.fields.reason, grouping, *kept]
        return [name for name in names if name is not None]

    def in_order(
        self,
        rows: Iterable[InputRow],
        executor: Executor | None,
        max_pending: int,
        complain: Callable[[str], None],
    ) -> Iterator[JudgedBlock]:
        """Judge the rows, with at most `max_pending` blocks in the executor's hands.

        `complain` is told of a field that the rows do not have.
        """
        rows = without_stored_wrappers(rows, self.judge)
        rows = checked_fields(rows, self.judge, self.named_fields(), complain)
        if executor is None:
            yield from map(self, _blocks(rows))
            return

        def outcome(block: RowBlock, future: Future[JudgedBlock]) -> JudgedBlock:
            # Dask can fail a finished task whose worker has just died, so it gets a second try.
            return (future if future.exception() is None else executor.submit(self, block)).result()

        # Executor.map would read all of the input first.
        pending: deque[tuple[RowBlock, Future[JudgedBlock]]] = deque()
        for block in _blocks(rows):
            pending.append((block, executor.submit(self, block)))
            if len(pending) >= max_pending:
                yield outcome(*pending.popleft())
        while pending:
            yield outcome(*pending.popleft())

    def __call__(self, block: RowBlock) -> JudgedBlock:
        # Each step is taken for all the rows at once, which keeps its code in the CPU's cache.
        wants = self.wants
        quick, others = self._take_shortcut(block)
        opened = [
            (number, file, judge := self.judge.for_request(arguments), judge.open(row))
            for number, (file, row, arguments) in others
        ]
        by_row = [(number, file, judge.verdicts(row)) for number, file, judge, row in opened]
        judged = [
            _Reported(answer, file, self._report(number, file, answer))
            for number, file, answers in by_row
            for answer in answers
        ]
        reports = sorted([*quick, *(each.report for each in judged)], key=itemgetter("row"))
        summary = summarise(reports, excerpts=self.judge.guard._config.excerpts)
        summary.skipped = sum(not answers for _, _, answers in by_row)
        output = report_lines(reports) if "lines" in wants else b""
        return JudgedBlock(
            reports if "reports" in wants else [],
            _values(judged) if "values" in wants else output,
            _rejects(judged) if "rejects" in wants else b"",
            [] if self.columns is None else _table_rows(judged, self.columns),
            _outcomes(answers for _, _, answers in by_row) if "outcomes" in wants else [],
            summary,
        )

    def _take_shortcut(
        self, block: RowBlock
    ) -> tuple[list[dict[str, Any]], list[tuple[int, InputRow]]]:
        """The reports of the plainly valid rows, and the other rows with their numbers."""
        rows = enumerate(block.rows, block.first_number)
        needs_rows = self.keep or self.group_by is not None or self.columns is not None
        if needs_rows or self.wants & {"values", "outcomes"} or not ValidRows.suits(self.judge):
            return [], list(rows)
        reports, others, shortcut = [], [], ValidRows(self.judge).report
        for number, (file, row, arguments) in rows:
            if arguments is None and (report := shortcut(number, row)):
                reports.append(report)
            else:
                others.append((number, (file, row, arguments)))
        return reports, others

    def _report(self, number: int, file: str | None, answer: JudgedAnswer) -> dict[str, Any]:
        report = {"row": number, "id": answer.row.id, **answer.result.to_dict()}
        if answer.sample is not None:
            report["sample"] = answer.sample
        if answer.row.log is not None:
            _add_logged_facts(report, answer, answer.row.log)
        if self.keep:
            report["kept"] = {name: _named(name, file, answer, report) for name in self.keep}
        if self.group_by is not None:
            report["group"] = _named(self.group_by, file, answer, report)
        return report


def _add_logged_facts(report: dict[str, Any], answer: JudgedAnswer, log: LogFormat) -> None:
    """Logs keep the model and the usage beside the message."""
    record = answer.row.record
    model = lookup(record, log.model) if log.model else usual_model(record)
    if model and isinstance(model, str):
        report.setdefault("model", model)
    counts = [lookup(record, path) for path in log.tokens or ()]
    if counts and not answer.sample and all(isinstance(count, int) for count in counts):
        report.setdefault("usage", {"input_tokens": counts[0], "output_tokens": counts[1]})


def _named(name: str, file: str | None, answer: JudgedAnswer, report: dict[str, Any]) -> Any:
    if (found := answer.row.field(name)) is not MISSING:
        return found
    return {"file": file, "model": _model(answer, report)}.get(name)


def _model(answer: JudgedAnswer, report: dict[str, Any]) -> Any:
    return report.get("model") or usual_model(answer.row.record)


def _values(judged: list[_Reported]) -> bytes:
    accepted = (answer for answer, _, report in judged if report["status"] != "rejected")
    return b"".join(json_line(plain_value(answer.result)) for answer in accepted)


def _rejects(judged: list[_Reported]) -> bytes:
    return b"".join(
        json_line({**report, "input": answer.row.record})
        for answer, _, report in judged
        if report["status"] == "rejected"
    )


def _table_rows(judged: list[_Reported], columns: Columns) -> list[dict[str, Any]]:
    return [columns.row(report, file, _model(answer, report)) for answer, file, report in judged]


def _outcomes(by_row: Iterable[list[JudgedAnswer]]) -> list[RowOutcome]:
    from .write.resubmit import outcome_of  # few runs need the rules for retries

    return [outcome_of(answers) for answers in by_row if answers and answers[0].row.id is not None]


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
        return len(row.body)
    cells = row.values() if isinstance(row, dict) else []
    return sum(len(cell) for cell in cells if isinstance(cell, str))
