"""Judges rows in blocks, in order, on any executor. The workers leave the writer little to do."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..result import ProblemKind, plain_value
from .answers import rejection
from .hints import ROWS_SEARCHED, FirstRows, WrapperSign, check_first_rows, wrapper_signs
from .read.fields import MISSING, lookup, usual_model
from .read.inputs import SavedFile
from .read.logs import LogFormat, NoAnswerError, log_format_of
from .rows import JudgedAnswer, RowJudge
from .summary import Summary, summarise
from .valid_rows import ValidRows
from .write.outputs import json_line, report_lines
from .write.resubmit import RowOutcome, outcome_of
from .write.table import Columns

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

# Large enough to hide the cost of reaching a worker, and small enough to keep memory flat.
_BLOCK_ROWS = 256
_BLOCK_CHARS = 1 << 20

# A row's file, the row, and the JSON of its request's schema and tools.
InputRow = tuple[str | None, Any, str | None]


class RowBlock(NamedTuple):
    """Consecutive rows."""

    first_number: int
    rows: list[InputRow]
    is_last: bool  # False for a full block, even if no row follows it
    checked_file: str | None  # earlier blocks had the first rows of this file


class JudgedBlock(NamedTuple):
    """What one block gives. Parts that nobody asked for are empty."""

    reports: list[dict[str, Any]]
    output: bytes
    rejects: bytes
    table_rows: list[dict[str, Any]]
    outcomes: list[RowOutcome]
    summary: Summary
    fields_found: set[str]
    first_rows: FirstRows | None
    wrapper_signs: list[WrapperSign]
    is_last: bool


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
        self, rows: Iterable[InputRow], executor: Executor | None, max_pending: int
    ) -> Iterator[JudgedBlock]:
        """Judge the rows, with at most `max_pending` blocks in the executor's hands."""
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
        wants, named = self.wants, self.named_fields()
        judged: list[tuple[JudgedAnswer, dict[str, Any]]] = []
        reports, table_rows, outcomes, skipped = [], [], [], 0
        is_first = block.first_number == 1
        starts: dict[str | None, list[JudgedAnswer]] = defaultdict(list)  # each file's first rows
        valid = ValidRows(self.judge)
        has_shortcut = self._needs_only_reports() and ValidRows.suits(self.judge)
        for number, (file, row, arguments) in enumerate(block.rows, block.first_number):
            is_new = file != block.checked_file and len(starts.get(file, ())) < ROWS_SEARCHED
            is_start = is_first or is_new
            is_plain = has_shortcut and arguments is None and not is_start
            if is_plain and (report := valid.report(number, row)):
                reports.append(report)
                continue
            answers = self.judge(row) if arguments is None else self._judge_as_asked(row, arguments)
            skipped += not answers
            if is_start:
                starts[None if isinstance(row, SavedFile) else file] += answers
            for answer in answers:
                reports.append(report := self._report(number, file, answer))
                judged.append((answer, report))
                if self.columns is not None:
                    table_rows.append(self.columns.row(report, file, _model(answer, report)))
            if "outcomes" in wants and answers:
                outcomes.append(outcome_of(min(answers, key=lambda each: not each.result.ok)))
        summary = summarise(reports, excerpts=self.judge.guard._config.excerpts)
        summary.skipped = skipped
        output = report_lines(reports) if "lines" in wants else b""
        output = _values(judged) if "values" in wants else output
        answers = [answer for answer, _ in judged]
        records = [*valid.records, *(r for each in answers for r in (each.record, each.earlier))]
        return JudgedBlock(
            reports if "reports" in wants else [],
            output,
            _rejects(judged) if "rejects" in wants else b"",
            table_rows,
            list(filter(None, outcomes)),
            summary,
            {name for name in named if any(lookup(each, name) is not MISSING for each in records)},
            check_first_rows(answers, self.judge.fields.answer, named) if is_first else None,
            [sign for start in starts.values() for sign in wrapper_signs(start, self.judge)],
            block.is_last,
        )

    def _needs_only_reports(self) -> bool:
        is_more = self.keep or self.group_by is not None or self.columns is not None
        return not is_more and self.wants.isdisjoint(["values", "outcomes"])

    def _judge_as_asked(self, row: Any, arguments: str) -> list[JudgedAnswer]:
        try:
            return self.judge.with_guard_arguments(arguments)(row)
        except (TypeError, ValueError) as error:
            message = "The row's request has a schema or tools that cannot be used"
            no_answer = NoAnswerError(ProblemKind.SCHEMA, message, str(error))
        result = rejection(no_answer, self.judge.guard)
        # A failed request says more, since the vendor will have refused the schema too.
        return [
            each if each.no_answer else each._replace(result=result, no_answer=no_answer)
            for each in self.judge(row)
        ]

    def _report(self, number: int, file: str | None, answer: JudgedAnswer) -> dict[str, Any]:
        report = {"row": number, "id": answer.id, **answer.result.to_dict()}
        if answer.sample is not None:
            report["sample"] = answer.sample
        if (log := log_format_of(answer.record)) is not None:
            _add_logged_facts(report, answer, log)
        if self.keep:
            report["kept"] = {name: _named(name, file, answer, report) for name in self.keep}
        if self.group_by is not None:
            report["group"] = _named(self.group_by, file, answer, report)
        return report


def _add_logged_facts(report: dict[str, Any], answer: JudgedAnswer, log: LogFormat) -> None:
    """Logs keep the model and the usage beside the message."""
    model = lookup(answer.record, log.model) if log.model else usual_model(answer.record)
    if model and isinstance(model, str):
        report.setdefault("model", model)
    counts = [lookup(answer.record, path) for path in log.tokens or ()]
    if counts and not answer.sample and all(isinstance(count, int) for count in counts):
        report.setdefault("usage", {"input_tokens": counts[0], "output_tokens": counts[1]})


def _named(name: str, file: str | None, answer: JudgedAnswer, report: dict[str, Any]) -> Any:
    if (found := answer.field(name)) is not MISSING:
        return found
    return {"file": file, "model": _model(answer, report)}.get(name)


def _model(answer: JudgedAnswer, report: dict[str, Any]) -> Any:
    return report.get("model") or usual_model(answer.record)


def _values(judged: list[tuple[JudgedAnswer, dict[str, Any]]]) -> bytes:
    accepted = (answer for answer, report in judged if report["status"] != "rejected")
    return b"".join(json_line(plain_value(answer.result)) for answer in accepted)


def _rejects(judged: list[tuple[JudgedAnswer, dict[str, Any]]]) -> bytes:
    return b"".join(
        json_line({**report, "input": answer.record})
        for answer, report in judged
        if report["status"] == "rejected"
    )


def _blocks(rows: Iterable[InputRow]) -> Iterator[RowBlock]:
    number, size, checked_file = 1, 0, None
    gathered = []
    for input_row in rows:
        gathered.append(input_row)
        row = input_row[1]
        size += len(row) if isinstance(row, str) else _size(row)
        if len(gathered) == _BLOCK_ROWS or size >= _BLOCK_CHARS:
            yield RowBlock(number, gathered, is_last=False, checked_file=checked_file)
            checked_file = gathered[-ROWS_SEARCHED:][0][0]
            number, size, gathered = number + len(gathered), 0, []
    if gathered:
        yield RowBlock(number, gathered, is_last=True, checked_file=checked_file)


def _size(row: Any) -> int:
    if isinstance(row, SavedFile):
        return len(row.body)
    cells = row.values() if isinstance(row, dict) else []
    return sum(len(cell) for cell in cells if isinstance(cell, str))
