"""Gives each output in a stored row its id and its verdict."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..ending import Ending
from ..guard import Guard
from ..providers.base import get
from ..providers.endings import end_of
from ..result import ProblemKind, Result
from .answers import AnswerFinder, StoredAnswer, rejection, saved_text
from .read.fields import (
    MISSING,
    NULL_MARKERS,
    as_reasons,
    decode_json,
    lookup,
    usual_id,
    usual_reasons,
    walk,
)
from .read.inputs import SavedFile, SkippedFile
from .read.json_files import JsonLine
from .read.logs import (
    LogFormat,
    NoAnswerError,
    WrongFieldError,
    failed_request,
    log_format_of,
    raise_if_failed,
    raise_logged_failure,
)
from .read.messages import PROMPT_ROLES
from .read.tables import SheetRow, UnreadableRow, plain_row

# How the message starts when a row holds no answer. Release 0.2 put the whole row in `text` then.
_ABOUT_THE_ROW = ("The row", "The request failed", "This is", "Checking this row")


class FieldNames(NamedTuple):
    """What the caller says about a row's fields."""

    answer: str | None = None
    id: str | None = None
    reason: str | None = None
    is_parsed: bool = False


class JudgedAnswer(NamedTuple):
    """What came of one output, or of a row that has none."""

    id: Any
    result: Result[Any]
    record: Any  # the row as it came in
    sample: int | None = None  # its place among several outputs of one row
    earlier: dict[str, Any] | None = None  # our own report, if the row was taken from one
    no_answer: NoAnswerError | None = None

    def field(self, name: str) -> Any:
        """A field of the row, or else of the earlier report, or `MISSING`."""
        found = lookup(self.record, name)
        return lookup(self.earlier, name) if found is MISSING and self.earlier else found


class RowJudge:
    """Judges any row with one guard. It can be shared by threads, and pickled."""

    def __init__(self, guard: Guard[Any] | None, fields: FieldNames) -> None:
        self.guard = guard or Guard()
        self.fields = fields
        self.finder = AnswerFinder(self.guard, parsed=fields.is_parsed)
        self._last_asked = "", self

    def __reduce__(self) -> tuple[Any, ...]:
        return RowJudge, (self.guard, self.fields)

    def __call__(self, row: Any) -> list[JudgedAnswer]:
        """A verdict for each output in the row. A log's record of anything else gets none."""
        if isinstance(row, SkippedFile):
            return []
        record, row_id, earlier = row, None, None
        try:
            if isinstance(row, SavedFile):
                row_id, record = row.name, row.body.decode(errors="backslashreplace")
                if self.fields.answer is None:
                    answers = self.finder.in_field(saved_text(row.body))
                    return self._judged(answers, (), row_id, record)
                row = JsonLine(row.body.decode("utf-8-sig", errors="surrogateescape"))
            record = decoded(row)
            if is_report(record):
                earlier, row_id = record, record.get("id")
                record = earlier.get("input", earlier)
                return self._judge_again(earlier, record)
            own_id, log = self.id_of(record), log_format_of(record)
            row_id = row_id if own_id is None else own_id
            if log is not None and not log.is_generation(record):
                return []
            return self._judged(*self._find(record, self.fields.answer, log), row_id, record)
        except Exception as error:  # one odd row must not end the run
            no_answer = _as_no_answer(error)
        if isinstance(record, (UnreadableRow, JsonLine)):
            record = record.text if isinstance(record, UnreadableRow) else str(record)
        result = rejection(no_answer, self.guard)
        return [JudgedAnswer(row_id, result, record, None, earlier, no_answer)]

    def id_of(self, record: Any) -> Any:
        """The id of a decoded row, or None."""
        if not isinstance(record, dict):
            return get(record, "custom_id", "key", "id") or get(get(record, "metadata"), "key")
        if self.fields.id is None:
            return usual_id(record)
        found = lookup(record, self.fields.id)
        return None if found is MISSING else found

    def with_guard_arguments(self, arguments: str) -> "RowJudge":
        """The judge of a row whose request had its own schema or tools, given as JSON."""
        last_arguments, judge = self._last_asked
        if arguments != last_arguments:
            guard = Guard(**{**self.guard._arguments[1], **json.loads(arguments)})
            judge = RowJudge(guard, self.fields)
            self._last_asked = arguments, judge
        return judge

    def _judged(
        self, answers: list[StoredAnswer], reasons: Sequence[str], row_id: Any, record: Any
    ) -> list[JudgedAnswer]:
        judged = []
        for number, answer in enumerate(answers):
            reason = _reason_for(number, len(answers), reasons) if reasons else None
            sample = number if len(answers) > 1 else None
            try:
                judged.append(
                    JudgedAnswer(row_id, answer.judged_by(self.guard, reason), record, sample)
                )
            except Exception as error:  # as from the user's own validator
                no_answer = _as_no_answer(error)
                text = answer.source if isinstance(answer.source, str) else ""
                result = rejection(no_answer, self.guard, text)
                judged.append(JudgedAnswer(row_id, result, record, sample, None, no_answer))
        return judged

    def _find(
        self, record: Any, field: str | None, log: LogFormat | None
    ) -> tuple[list[StoredAnswer], list[str]]:
        """A row's outputs, and the finish reasons that stand around them."""
        if isinstance(record, (str, bytes)):
            return self.finder.in_field(record), []
        field = field or (log and log.answer)
        if field is None:
            try:
                return self.finder.in_row(record), self.reasons([record], log)
            except WrongFieldError:
                raise_logged_failure(record)
                raise
        *outer, held = walk(record, field)
        if any(get(message, "role") in PROMPT_ROLES for message in outer[1:]):
            raise WrongFieldError(f"The row has a prompt in {field!r}, not the model's reply")
        if _is_empty(held, record):
            if log is not None and log.error and get(record, log.error):
                raise failed_request(get(record, log.error))
            raise_logged_failure(record)
            raise_logged_failure(held)
            held = _empty_answer(held, field)
        elif not isinstance(held, str):
            raise_if_failed(record)  # the row may say more about a failure than this part of it
        reasons = self.reasons(outer or [record], log)
        if isinstance(held, str):
            find = self.finder.in_cell if type(record) is SheetRow else self.finder.in_text
            return find(held), reasons
        if log and log.name == "promptfoo" and field == log.answer and isinstance(held, dict):
            return self.finder.in_promptfoo_response(held), reasons
        return self.finder.in_field(held), reasons

    def reasons(self, records: list[Any], log: LogFormat | None) -> list[str]:
        """The finish reasons nearest to the answer, in a row and the records on the way to it."""
        if self.fields.reason is not None:
            return as_reasons(lookup(records[0], self.fields.reason))
        for record in reversed(records):
            if isinstance(record, dict) and (reasons := usual_reasons(record)):
                return reasons
        return as_reasons(lookup(records[0], log.reason)) if log and log.reason else []

    def _judge_again(self, report: dict[str, Any], row: Any) -> list[JudgedAnswer]:
        """One of our own reports is judged by the row that it keeps, or else by its text."""
        field = self.fields.answer
        field = None if field in ("input", "text") else field and field.removeprefix("input.")
        has_text, sample = has_model_text(report), report.get("sample")
        if isinstance(row, str) and not has_text and report["errors"][0]["kind"] == "syntax":
            row = decoded(JsonLine(row))  # it could not be read then, and is no answer now
        if row is report and field is None:
            answers, reasons = [_answer_in_report(report)], list[str]()
        else:
            try:
                answers, reasons = self._find(row, field, log_format_of(row))
            except WrongFieldError:
                if field is not None or not has_text:
                    raise
                answers, reasons = [_answer_in_report(report)], []
        if sample is not None:
            answers, reasons = answers[sample : sample + 1] or answers, []
        reasons = reasons or as_reasons(report.get("finish_reason"))
        judged = self._judged(answers, reasons, report.get("id"), row)
        if sample is not None:
            judged = [each._replace(sample=sample) for each in judged]
        return [each._replace(earlier=report) for each in judged]


def is_report(record: Any) -> bool:
    """Whether this is one of our own reports."""
    return type(record) is dict and "format_version" in record and "errors" in record


def has_model_text(report: dict[str, Any]) -> bool:
    """False for the report of a row that held no answer."""
    return not any(str(get(e, "message")).startswith(_ABOUT_THE_ROW) for e in report["errors"])


def _answer_in_report(report: dict[str, Any]) -> StoredAnswer:
    if has_model_text(report):
        return StoredAnswer(report["text"] if "text" in report else json.dumps(report["value"]))
    if report["errors"][0]["kind"] == ProblemKind.PROVIDER:
        raise failed_request("")
    raise NoAnswerError(ProblemKind.NO_JSON, "The row's report holds no answer")


def decoded(row: Any) -> Any:
    """A row as plain data. Raises `NoAnswerError` if it cannot be read."""
    if isinstance(row, UnreadableRow):
        raise NoAnswerError(ProblemKind.SYNTAX, f"The row {row.reason}")
    if type(row) is not JsonLine:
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


def _empty_answer(held: Any, field: str) -> Any:
    """What to judge in an empty field, when the row does not say that its request failed."""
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
