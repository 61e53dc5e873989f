"""Gives one stored row its id and its verdict."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from ..ending import Ending
from ..excerpts import printable
from ..guard import Guard
from ..providers.base import as_text, get
from ..providers.registry import provider_of
from ..result import Problem, ProblemKind, Result, Status
from .answers import AnswerJudge, BodyFormat
from .read.decoding import decode_json, decode_stored
from .read.fields import (
    MISSING,
    NULL_MARKERS,
    as_reason,
    describe_fields,
    lookup,
    usual_id,
    usual_keys,
    usual_reason,
    walk,
)
from .read.frames import plain_row
from .read.vendors import NoAnswerError, raise_if_failed, raise_logged_failure

# How the messages start that go with a report whose `text` is a whole row, not an answer.
_ABOUT_THE_ROW = ("The row", "The request failed", "This is", "Checking this row")
_DETAILS = re.compile(r"[:;] .*", re.DOTALL)
_INCOMPLETE = (ProblemKind.PROVIDER, ProblemKind.SYNTAX)


class JsonLine(str):
    """A row that a worker has yet to decode."""

    __slots__ = ()


class CsvRow(dict[str, str]):
    """A row whose cells are all text, so that `null` may be a missing value."""


class SavedFile(NamedTuple):
    """A file in a folder that holds one output."""

    name: str
    body: bytes


class Unreadable(NamedTuple):
    """A row that its file's reader could not take apart."""

    text: str
    reason: str


class Verdict(NamedTuple):
    """What came of one row."""

    id: Any
    result: Result[Any]
    record: Any  # the row as it came in
    report: dict[str, Any] | None = None  # the earlier report that the row was taken from
    no_answer: NoAnswerError | None = None  # why the guard could give no verdict

    @property
    def is_complete_row(self) -> bool:
        """False for a failed request or an unreadable line, which may lack any field."""
        return self.no_answer is None or self.no_answer.problem.kind not in _INCOMPLETE


class RowParser:
    """Turns any row into a verdict. It holds no state between rows, and can be pickled."""

    def __init__(
        self,
        guard: Guard[Any] | None,
        field: str | None,
        id_field: str | None,
        finish_reason_field: str | None,
    ) -> None:
        self.field = field
        self.id_field = id_field
        self.finish_reason_field = finish_reason_field
        guard = guard or Guard()
        self.quotes_model_text = guard._config.excerpts
        self._answers = AnswerJudge(guard)

    def __call__(self, row: Any) -> Verdict:
        record, field = row, self.field
        row_id = reason = report = None
        try:
            if isinstance(row, SavedFile):
                row_id, record = row.name, row.body.decode(errors="backslashreplace")
                if field is None:
                    return Verdict(row_id, self._answers.judge_file(row.body), record)
                row = JsonLine(row.body.decode("utf-8-sig", errors="surrogateescape"))
            record = _decode(row) if type(row) is JsonLine else _plain(row)
            if type(record) is dict and "format_version" in record and "errors" in record:
                report, row_id, reason = record, record.get("id"), record.get("finish_reason")
                row, field = _row_in_report(report, field)
                record = _decode(row) if type(row) is JsonLine else row
            found_id, found_reason = self._id_and_reason(record)
            row_id = row_id if found_id is None else found_id
            result = self._judge(record, field, found_reason or reason)
            return Verdict(row_id, result, record, report)
        except NoAnswerError as error:
            no_answer, result = error.with_traceback(None), _rejection(error.problem)
        except Exception as error:  # one row that trips the user's validator must not end the run
            message = f"Checking this row raised {type(error).__name__}: {printable(str(error))}"
            no_answer = NoAnswerError(ProblemKind.SCHEMA, message)
            result = replace(_rejection(no_answer.problem), exception=error)
        if not self.quotes_model_text:
            result = replace(result, errors=(_without_details(no_answer.problem),))
        if isinstance(record, Unreadable):
            record = record.text
        text = str(row) if type(row) is JsonLine else as_text(record)
        record = str(record) if type(record) is JsonLine else record
        return Verdict(row_id, replace(result, text=text), record, report, no_answer)

    def _id_and_reason(self, record: Any) -> tuple[Any, str | None]:
        if not isinstance(record, dict):
            return get(record, "custom_id", "key", "id") or get(
                get(record, "metadata"), "key"
            ), None
        keys = usual_keys(tuple(record))
        row_id = usual_id(record, keys) if self.id_field is None else lookup(record, self.id_field)
        if self.finish_reason_field is None:
            reason = usual_reason(record, keys) if keys.reasons or keys.metadata else None
        else:
            reason = as_reason(lookup(record, self.finish_reason_field))
        return None if row_id is MISSING else row_id, reason

    def _judge(self, record: Any, field: str | None, reason: str | None) -> Result[Any]:
        if isinstance(record, (str, bytes)):
            return self._answers.judge(record, reason)
        if field is None:
            return self._judge_whole_row(record, reason)
        held = record.get(field, MISSING) if isinstance(record, dict) else MISSING
        if held is MISSING:
            *outer, held = walk(record, field)
            if self.finish_reason_field is None:
                reason = _innermost_reason(outer[1:]) or reason
        if isinstance(held, str):
            if held in NULL_MARKERS or (held == "null" and type(record) is CsvRow):
                raise_logged_failure(record)
                message = f"The row has `{held}` in {field!r}, which stands for a missing value."
                raise NoAnswerError(ProblemKind.NO_JSON, message, may_pass=True)
            if held in ("", "{}"):
                raise_logged_failure(record)
        elif held is MISSING or held is None or held == {} or held == []:
            raise_logged_failure(record)
            if held is MISSING:
                message = f"The row has no field {field!r}; {describe_fields(record)}."
                raise NoAnswerError(ProblemKind.NO_JSON, message)
        else:
            raise_if_failed(record)  # the row may say more about a failure than this part of it
        return self._answers.judge("" if held is None else held, reason)

    def _judge_whole_row(self, record: Any, reason: str | None) -> Result[Any]:
        # A row cannot be an answer itself, so less evidence will do than for a field.
        if provider_of(record) is not None:
            return self._answers.judge_response(record, reason)
        if (result := self._answers.judge_wrapped(record, reason)) is not None:
            return result
        raise_logged_failure(record)
        message = f"The row's shape is unknown; {describe_fields(record)}."
        raise NoAnswerError(ProblemKind.NO_JSON, f"{message} Name the answer with --field.")


def judge_saved(
    body: bytes, guard: Guard[Any], form: BodyFormat | None = None, reason: str | None = None
) -> Result[Any]:
    """The verdict on one saved output. `form` says what it is, if that is known."""
    try:
        return AnswerJudge(guard).judge_file(body, form, reason)
    except NoAnswerError as error:
        problem = error.problem if guard._config.excerpts else _without_details(error.problem)
        return replace(_rejection(problem), text=body.decode(errors="backslashreplace"))


def _rejection(problem: Problem) -> Result[Any]:
    ending = Ending.PROVIDER_ERROR if problem.kind is ProblemKind.PROVIDER else Ending.UNKNOWN
    return Result(Status.REJECTED, ending=ending, errors=(problem,))


def _without_details(problem: Problem) -> Problem:
    """Our messages about a row quote it, or an exception, only after a colon or a semicolon."""
    return replace(problem, message=_DETAILS.sub(".", problem.message))


def _decode(line: str) -> Any:
    try:
        return decode_json(line)
    except UnicodeEncodeError:
        reason = "is not UTF-8; name the file's encoding with --encoding"
    except RecursionError:
        reason = "nests too deeply"
    except ValueError as error:
        reason = f"is not valid JSON: {error}"
    raise NoAnswerError(ProblemKind.SYNTAX, f"The row {reason}.")


def _plain(row: Any) -> Any:
    if isinstance(row, Unreadable):
        raise NoAnswerError(ProblemKind.SYNTAX, row.reason)
    return row if type(row) is CsvRow else plain_row(row)


def _row_in_report(report: dict[str, Any], field: str | None) -> tuple[Any, str | None]:
    """One of our own reports is judged again by the row that it keeps, and the field in that."""
    is_about_row = any(
        str(get(error, "message")).startswith(_ABOUT_THE_ROW) for error in report["errors"]
    )
    if field == "text" and is_about_row:
        return JsonLine(report["text"]), None
    if "input" not in report or (field in report and field != "input"):
        return report, field
    row = report["input"]
    if isinstance(row, str) and is_about_row and decode_stored(row) is None:
        row = JsonLine(row)  # it could not be read the first time, and is no answer now
    return row, None if field in (None, "input") else str(field).removeprefix("input.")


def _innermost_reason(values: list[Any]) -> str | None:
    """A path into a response passes the finish reason on its way to the text."""
    records = (value for value in reversed(values) if isinstance(value, dict))
    return next(filter(None, (usual_reason(r, usual_keys(tuple(r))) for r in records)), None)
