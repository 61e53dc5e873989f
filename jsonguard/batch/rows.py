"""Finds the answer in one stored row, and gives its verdict."""

import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..display import printable
from ..ending import Ending
from ..guard import Guard
from ..providers.base import as_text, get, provider_error
from ..providers.registry import provider_of
from ..result import Problem, ProblemKind, Result, Status
from .bodies import is_response, parse_body

_MISSING: Any = object()


class JsonLine(NamedTuple):
    """A row that a worker has yet to decode."""

    text: str


class SavedFile(NamedTuple):
    name: str
    body: bytes


class Unreadable(NamedTuple):
    text: str
    reason: str


class Verdict(NamedTuple):
    id: Any
    result: Result[Any]
    record: Any  # the row as it came in


class _UnusableRowError(Exception):
    def __init__(self, kind: ProblemKind, message: str) -> None:
        self.problem = Problem(kind, message)


@dataclass(frozen=True)
class RowParser:
    guard: Guard[Any]
    field: str | None = None
    id_field: str | None = None
    finish_reason_field: str | None = None

    def __call__(self, row: Any) -> Verdict:
        record, row_id = row, None
        try:
            if isinstance(row, SavedFile):
                row_id, record = row.name, row.body.decode(errors="backslashreplace")
                if self.field is None:
                    return Verdict(row_id, parse_body(row.body, self.guard), record)
                row = JsonLine(row.body.decode("utf-8-sig", errors="surrogateescape"))
            if isinstance(row, (JsonLine, Unreadable)):
                record = row.text
                record = _decode(row)
            found_id = self._id(record)
            row_id = row_id if found_id is None else found_id
            return Verdict(row_id, self._parse(record), record)
        except _UnusableRowError as error:
            result = _rejection(error.problem)
        except Exception as error:  # one row that trips the user's validator must not end the run
            message = f"Checking this row raised {type(error).__name__}: {printable(str(error))}"
            result = replace(_rejection(Problem(ProblemKind.SCHEMA, message)), exception=error)
        text = row.text if isinstance(row, JsonLine) else as_text(record)
        return Verdict(row_id, replace(result, text=text), record)

    def _id(self, record: Any) -> Any:
        if self.id_field is None:
            return get(record, "custom_id", "key", "id")
        found = _lookup(record, self.id_field)
        return None if found is _MISSING else found

    def _parse(self, record: Any) -> Result[Any]:
        reason = _lookup(record, self.finish_reason_field or "finish_reason")
        finish_reason = reason if isinstance(reason, str) else None
        if self.field is None or isinstance(record, (str, bytes)):
            return self.guard.parse(_answer_in(record), finish_reason=finish_reason)
        answer = _lookup(record, self.field)
        if answer is _MISSING:
            message = f"The row has no field {self.field!r}; {_fields_of(record)}."
            raise _UnusableRowError(ProblemKind.NO_JSON, message)
        if not is_response(answer):
            answer = "" if answer is None else as_text(answer)
        return self.guard.parse(answer, finish_reason=finish_reason)


def _decode(row: JsonLine | Unreadable) -> Any:
    if isinstance(row, Unreadable):
        raise _UnusableRowError(ProblemKind.SYNTAX, row.reason)
    try:
        row.text.encode()
        return json.loads(row.text)
    except UnicodeEncodeError:
        reason = "is not UTF-8"
    except RecursionError:
        reason = "nests too deeply"
    except ValueError as error:
        reason = f"is not valid JSON: {error}"
    raise _UnusableRowError(ProblemKind.SYNTAX, f"The row {reason}.")


def _answer_in(record: Any) -> Any:
    """The text or response in a bare string, a stored response or a provider's batch result."""
    if isinstance(record, (str, bytes)) or provider_of(record) is not None:
        return record
    response, outcome = get(record, "response"), get(record, "result")
    status_code = get(response, "status_code")
    if status_code is not None and status_code != 200:
        raise _failed_request(
            f"HTTP {status_code}: {provider_error(get(response, 'body')).message}"
        )
    for answer in (get(response, "body"), response, get(outcome, "message")):
        if answer is not None and provider_of(answer) is not None:
            return answer
    if get(outcome, "type") in ("errored", "canceled", "expired"):
        error = get(outcome, "error")
        raise _failed_request(provider_error(error).message if error else get(outcome, "type"))
    is_batch_result = get(record, "custom_id", "key", "request") is not None
    if is_batch_result and (error := get(record, "error") or get(record, "status")):
        raise _failed_request(provider_error(error).message)
    message = f"The row's shape is unknown; {_fields_of(record)}. Name the answer with --field."
    raise _UnusableRowError(ProblemKind.NO_JSON, message)


def _failed_request(reason: str) -> _UnusableRowError:
    return _UnusableRowError(ProblemKind.PROVIDER, f"The request failed: {printable(reason, 400)}")


def _rejection(problem: Problem) -> Result[Any]:
    ending = Ending.PROVIDER_ERROR if problem.kind is ProblemKind.PROVIDER else Ending.UNKNOWN
    return Result(Status.REJECTED, ending=ending, errors=(problem,))


def _lookup(record: Any, field: str) -> Any:
    """A key of the record, or else a dotted path into it."""
    if isinstance(record, dict) and field in record:
        return record[field]
    for step in field.split("."):
        if isinstance(record, list) and step.isdecimal() and int(step) < len(record):
            record = record[int(step)]
        elif isinstance(record, dict) and step in record:
            record = record[step]
        else:
            return _MISSING
    return record


def _fields_of(record: Any) -> str:
    if isinstance(record, dict):
        return f"its fields are {printable(', '.join(map(str, record))) or 'none'}"
    return f"it is a {type(record).__name__}, not an object or a string"
