"""Gives each output in a stored row its id, its verdict and its report."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..ending import Ending
from ..guard import Guard
from ..providers.base import get
from ..providers.endings import end_of
from ..result import ProblemKind, Result
from .answers import AnswerFinder, StoredAnswer
from .read.failures import (
    NoAnswerError,
    WrongFieldError,
    failed_request,
    raise_if_failed,
    raise_logged_failure,
)
from .read.fields import (
    MISSING,
    NULL_MARKERS,
    WHOLE_ROW,
    as_reasons,
    decode_if_text,
    decode_json,
    lookup,
    usual_id,
    usual_model,
    usual_reasons,
    walk,
)
from .read.inputs import SavedFile, SkippedFile
from .read.json_files import JsonLine
from .read.logs import LogFormat, log_format_of
from .read.messages import PROMPT_ROLES
from .read.tables import SheetRow, UnreadableRow, plain_row

# How the message starts when a row holds no answer. Release 0.2 put the whole row in `text` then.
_ABOUT_THE_ROW = ("The row", "The request failed", "This is", "Checking this row")
_REQUEST_KINDS_KEPT = 32  # a batch may mix a few schemas, and each is slow to prepare


class FieldNames(NamedTuple):
    """What the caller says about a row's fields."""

    answer: str | None = None
    id: str | None = None
    reason: str | None = None
    is_parsed: bool = False
    keep: Sequence[str] = ()
    group: str | None = None

    def beside_answer(self) -> list[str]:
        """The other fields that some row must have. We know a `model` and a `file` too."""
        copied = [name for name in (self.group, *self.keep) if name not in ("file", "model")]
        return [name for name in (self.id, self.reason, *copied) if name is not None]


# A row's file, the row, and the schema and tools of its request, as JSON of a guard's arguments.
InputRow = tuple[str | None, Any, str | None]


@dataclass(slots=True)
class OpenedRow:
    """A row with its outputs, or with the reason why it has none. A skipped row has neither."""

    number: int
    file: str | None
    record: Any  # the row as it came in
    judge: RowJudge  # the one that has the schema and tools of the row's request
    id: Any = None
    answers: Sequence[StoredAnswer] = ()
    reasons: Sequence[str] = ()  # the finish reasons that stand around the answers
    no_answer: NoAnswerError | None = None
    log: LogFormat | None = None
    earlier: dict[str, Any] | None = None  # our own report, if the row was taken from one

    def field(self, name: str) -> Any:
        """A field of the row, or else of the earlier report, or `MISSING`."""
        found = lookup(self.record, name)
        return lookup(self.earlier, name) if found is MISSING and self.earlier else found

    def verdicts(self) -> list[JudgedAnswer]:
        """A verdict for each output. A log's record of anything else gets none."""
        if self.no_answer is not None:
            result = self.no_answer.rejection(self.judge.guard)
            return [JudgedAnswer(self, self._report(result, None), result, self.no_answer)]
        if len(self.answers) == 1:
            return [self._verdict(0, self.earlier.get("sample") if self.earlier else None)]
        return [self._verdict(index, index) for index in range(len(self.answers))]

    def _verdict(self, index: int, sample: int | None) -> JudgedAnswer:
        answer, no_answer = self.answers[index], None
        reason = _reason_for(index, len(self.answers), self.reasons) if self.reasons else None
        try:
            result = answer.judged_by(self.judge.guard, reason)
        except Exception as error:  # as from the user's own validator
            no_answer = _as_no_answer(error)
            text = answer.source if isinstance(answer.source, str) else ""
            result = no_answer.rejection(self.judge.guard, text)
        return JudgedAnswer(self, self._report(result, sample), result, no_answer)

    def _report(self, result: Result[Any], sample: int | None) -> dict[str, Any]:
        report = {"row": self.number, "id": self.id, **result.to_dict()}
        if sample is not None:
            report["sample"] = sample
        if (log := self.log) is not None:  # it keeps the model and the usage beside the message
            model = lookup(self.record, log.model) if log.model else usual_model(self.record)
            if model and isinstance(model, str):
                report.setdefault("model", model)
            counts = [lookup(self.record, path) for path in log.tokens or ()]
            if counts and not sample and all(isinstance(count, int) for count in counts):
                report.setdefault("usage", {"input_tokens": counts[0], "output_tokens": counts[1]})
        return report


@dataclass(slots=True)
class JudgedAnswer:
    """What came of one output, or of a row that has none."""

    row: OpenedRow
    report: dict[str, Any]
    result: Result[Any] | None = None  # None if the row took the shortcut for valid rows
    no_answer: NoAnswerError | None = None

    def model(self) -> Any:
        """The model that the response names, or else the row."""
        return self.report.get("model") or usual_model(self.row.record)

    def field(self, name: str) -> Any:
        """A field of the row. Unless it has its own, `file` and `model` are those that we know."""
        if (found := self.row.field(name)) is not MISSING:
            return found
        return {"file": self.row.file, "model": self.model()}.get(name)


class RowJudge:
    """Opens any row for one guard. It can be shared by threads, and pickled."""

    def __init__(self, guard: Guard[Any] | None, fields: FieldNames) -> None:
        if not isinstance(guard, Guard | None):
            raise TypeError(f"expected a Guard, such as Guard(schema), not {type(guard).__name__}")
        self.guard = guard or Guard()
        self.fields = fields
        self.finder = AnswerFinder(self.guard, parsed=fields.is_parsed)
        self._for_request = lru_cache(_REQUEST_KINDS_KEPT)(self._with_arguments)
        self._bad_request: NoAnswerError | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RowJudge, (self.guard, self.fields)

    def open(self, input_row: InputRow, number: int = 0) -> OpenedRow:
        """Decode a row, and find its id and its outputs."""
        file, given, guard_arguments = input_row
        judge = self if guard_arguments is None else self._for_request(guard_arguments)
        row = OpenedRow(number, file, given, judge)
        try:
            judge._fill(row)
            row.no_answer = judge._bad_request if row.answers else None
        except Exception as error:  # one odd row must not end the run
            row.no_answer = _as_no_answer(error)
            if isinstance(row.record, UnreadableRow):
                row.record = row.record.text
        return row

    def add_named_fields(self, answers: Sequence[JudgedAnswer]) -> None:
        """Copy the fields to keep, and the one to group by, into the reports."""
        if self.fields.keep:
            for answer in answers:
                answer.report["kept"] = {name: answer.field(name) for name in self.fields.keep}
        if self.fields.group is not None:
            for answer in answers:
                answer.report["group"] = answer.field(self.fields.group)

    def id_of(self, record: Any) -> Any:
        """The id of a decoded row, or None."""
        if not isinstance(record, dict):
            return get(record, "custom_id", "key", "id") or get(get(record, "metadata"), "key")
        if self.fields.id is None:
            return usual_id(record)
        found = lookup(record, self.fields.id)
        return None if found is MISSING else found

    def _with_arguments(self, guard_arguments: str) -> RowJudge:
        try:
            guard = Guard(**{**self.guard._arguments[1], **json.loads(guard_arguments)})
        except (TypeError, ValueError) as error:
            message = "The row's request has a schema or tools that cannot be used"
            judge = RowJudge(self.guard, self.fields)
            judge._bad_request = NoAnswerError(ProblemKind.SCHEMA, message, str(error))
            return judge
        return RowJudge(guard, self.fields)

    def _fill(self, row: OpenedRow) -> None:
        """What is known stays in `row` if a later step raises."""
        given, field = row.record, self.fields.answer
        if isinstance(given, SkippedFile):
            return
        if isinstance(given, SavedFile):
            row.id, row.record = given
            if field is None:
                row.answers = self.finder.in_text(given.text)
                return
            given = JsonLine(given.text)
        row.record = record = decoded(given)
        if field not in (None, WHOLE_ROW) and isinstance(record, str):
            row.record = record = decode_if_text(record) or record  # it was stored as text
        if _is_report(record):
            row.earlier, row.id, row.record = record, record.get("id"), record.get("input", record)
            self._fill_from_report(row, record)
            return
        if (own_id := self.id_of(record)) is not None:
            row.id = own_id
        row.log = log_format_of(record)
        if row.log is None or row.log.is_generation(record):
            self._find(row, field)

    def _find(self, row: OpenedRow, field: str | None) -> None:
        """Find a row's outputs, and the finish reasons that stand around them."""
        record, log = row.record, row.log
        field = field or (log and log.answer)
        if field is None:
            try:
                row.answers, row.reasons = self.finder.in_row(record), self.reasons([record], log)
            except WrongFieldError:
                raise_logged_failure(record)
                raise
            return
        *outer, held = walk(record, field)
        if outer[1:] and any(get(message, "role") in PROMPT_ROLES for message in outer[1:]):
            raise WrongFieldError(f"The row has a prompt in {field!r}, not the model's reply")
        if _is_empty(held, record):
            held = _empty_answer(held, field, row)
        elif not isinstance(held, str):
            raise_if_failed(record)  # the row may say more about a failure than this part of it
        if isinstance(held, str) and type(record) is SheetRow:
            row.answers = self.finder.in_cell(held)
        elif log and log.name == "promptfoo" and field == log.answer and isinstance(held, dict):
            row.answers = self.finder.in_promptfoo_response(held)
        else:
            row.answers = self.finder.in_field(held)
        row.reasons = self.reasons(outer or [record], log)

    def reasons(self, records: list[Any], log: LogFormat | None) -> list[str]:
        """The finish reasons nearest to the answer, in a row and the records on the way to it."""
        if self.fields.reason is not None:
            return as_reasons(lookup(records[0], self.fields.reason))
        for record in reversed(records):
            if isinstance(record, dict) and (reasons := usual_reasons(record)):
                return reasons
        return as_reasons(lookup(records[0], log.reason)) if log and log.reason else []

    def _fill_from_report(self, row: OpenedRow, report: dict[str, Any]) -> None:
        """One of our own reports is judged by the row that it keeps, or else by its text."""
        field = self.fields.answer
        # The user may name the field as it was in the row, or as it now stands in the report.
        field = None if field in ("input", "text") else field and field.removeprefix("input.")
        has_text, sample = has_model_text(report), report.get("sample")
        if isinstance(row.record, str) and not has_text and report["errors"][0]["kind"] == "syntax":
            row.record = decoded(JsonLine(row.record))  # an unreadable line is still no answer
        row.log = log_format_of(row.record)
        if row.record is report and field is None:
            row.answers = [_answer_in_report(report)]
        else:
            try:
                self._find(row, field)
            except WrongFieldError:
                if field is not None or not has_text:
                    raise
                row.answers = [_answer_in_report(report)]
        if sample is not None:
            row.answers, row.reasons = row.answers[sample : sample + 1] or row.answers, ()
        row.reasons = row.reasons or as_reasons(report.get("finish_reason"))


def _is_report(record: Any) -> bool:
    """Whether this is one of our own reports."""
    return type(record) is dict and "format_version" in record and "errors" in record


def has_model_text(report: dict[str, Any]) -> bool:
    """False for the report of a row that held no answer."""
    return not any(str(get(e, "message")).startswith(_ABOUT_THE_ROW) for e in report["errors"])


def _answer_in_report(report: dict[str, Any]) -> StoredAnswer:
    if report.get("tool_calls"):  # its text is only the prose around them
        message = "The row's report has tool calls, which can be judged only in their response"
        raise NoAnswerError(ProblemKind.NO_JSON, message)
    # `to_dict(text=False)` gives a report with neither a text nor a value.
    if has_model_text(report) and ("text" in report or report["value"] is not None):
        text = report["text"] if "text" in report else json.dumps(report["value"])
        # No finish reason tells of a lost connection or a runaway, but their names count as one.
        is_told = end_of(report["finish_reason"]).ending == report["ending"]
        return StoredAnswer(text, None if is_told else report["ending"])
    if report["ending"] == Ending.PROVIDER_ERROR:
        raise failed_request("")
    raise NoAnswerError(ProblemKind.NO_JSON, "The row's report holds no answer")


def decoded(row: Any) -> Any:
    """A row as plain data. Raises `NoAnswerError` if it cannot be read."""
    if type(row) is not JsonLine:
        if isinstance(row, UnreadableRow):
            raise NoAnswerError(ProblemKind.SYNTAX, f"The row {row.reason}")
        return row if type(row) is SheetRow else plain_row(row)
    try:
        return decode_json(row)
    except UnicodeEncodeError:
        reason = "is not UTF-8; name the file's encoding with --encoding"
    except RecursionError:
        reason = "nests too deeply"
    except ValueError as error:
        reason = f"is not valid JSON ({error})"
    raise NoAnswerError(ProblemKind.SYNTAX, f"The row {reason}")


def _is_empty(held: Any, record: Any) -> bool:
    if isinstance(held, str):
        is_null = held in NULL_MARKERS or (held == "null" and type(record) is SheetRow)
        return is_null or held in ("", "{}")
    is_empty_response = isinstance(held, dict) and held.get("choices") == [] and "model" in held
    return held is MISSING or held is None or held in ({}, []) or is_empty_response


def _empty_answer(held: Any, field: str, row: OpenedRow) -> Any:
    """What to judge in an empty field. Raises if the row says why it has no answer."""
    if row.log is not None and row.log.error and (error := get(row.record, row.log.error)):
        raise failed_request(error)
    raise_logged_failure(row.record)
    raise_logged_failure(held)
    if held is MISSING:
        raise WrongFieldError(f"The row has no field {field!r}")
    if held in ("{}", {}, []):
        return held  # the model may have meant it
    if isinstance(held, str) and held:
        message = f"The row has `{held}` in {field!r}, which stands for a missing value"
        raise NoAnswerError(ProblemKind.NO_JSON, message, may_pass=True)
    return ""


def _reason_for(number: int, count: int, reasons: Sequence[str]) -> str:
    """Reasons that do not pair off with the samples could be any one's, so the worst counts."""
    if len(reasons) == count:
        return reasons[number]
    return min(reasons, key=lambda reason: end_of(reason).ending is Ending.STOP)


def _as_no_answer(error: Exception) -> NoAnswerError:
    if isinstance(error, NoAnswerError):
        return error.with_traceback(None)
    message = f"Checking this row raised {type(error).__name__}"
    no_answer = NoAnswerError(ProblemKind.SCHEMA, message, str(error))
    no_answer.__cause__ = error
    return no_answer
