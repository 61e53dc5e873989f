"""Matches results with their requests, and writes those that are worth sending again."""

import json
import pickle
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import IO, Any, NamedTuple

from ...excerpts import printable
from ...options.config import Config
from ...providers.base import get
from ...providers.request_bodies import for_next_attempt, read_request
from ...retry.policy import Attempt, Retries
from ..read.fields import decode_stored
from ..read.inputs import Inputs
from ..read.json_files import JsonLine
from ..rows import InputRow, JudgedAnswer, RowJudge
from .lines import json_line

_IDS_NAMED = 1000
_MISMATCHES = {
    "missing": "results = 0",
    "repeated": "results > 1",
    "repeated_requests": "requests > 1",
    "unrequested": "requests = 0",
}
# Where each vendor keeps a request's id and its body: OpenAI, Anthropic, Gemini and Bedrock.
_ID_KEYS = ("custom_id", "key", "recordId")
_BODY_KEYS = ("body", "params", "request", "modelInput")


class RowOutcome(NamedTuple):
    """What one result means for its request."""

    id: str | None
    is_ok: bool
    attempt: bytes | None  # pickled; None if the request is not worth sending again


def outcomes(answers: list[JudgedAnswer]) -> list[RowOutcome]:
    """The outcome of each row. One output that is ok is enough."""
    found = []
    for _, of_row in groupby(answers, lambda answer: answer.row.number):
        best = max(of_row, key=lambda answer: answer.report["ok"])
        key = None if best.report["id"] is None else _as_key(best.report["id"])
        found.append(RowOutcome(key, best.report["ok"], _next_attempt(best)))
    return found


def _next_attempt(answer: JudgedAnswer) -> bytes | None:
    retries = Retries[Any](Config(), attempts=2)
    if answer.no_answer is not None:
        # With no answer to learn from, the request goes again as its first attempt, if at all.
        return pickle.dumps(retries.attempt) if answer.no_answer.may_pass else None
    if answer.result is None:
        return None
    retries.record(answer.result)
    attempt = retries.attempt
    return None if attempt is None else pickle.dumps(replace(attempt, previous=None))


class SentRequests:
    """The request and the outcome for each id, in a file, since results come in any order."""

    def __init__(self, requests: Inputs) -> None:
        self._has_rows = False
        self._database = sqlite3.connect("")  # a temporary file, gone once it is closed
        self._database.execute(
            "CREATE TABLE outcomes (id TEXT PRIMARY KEY, request, requests DEFAULT 0, "
            "results DEFAULT 0, is_ok DEFAULT 0, attempt)"
        )
        for number, (file, line) in enumerate(requests, 1):
            request = decode_stored(line) if isinstance(line, str) else None
            if _id_of(request) is None or _body_of(request) is None:
                raise ValueError(
                    f"row {number:,} of {printable(file)} is no batch request: it needs one of "
                    f"{', '.join(_ID_KEYS)}, and one of {', '.join(_BODY_KEYS)}"
                )
            self._database.execute(
                "INSERT INTO outcomes (id, request, requests) VALUES (?, ?, 1) "
                "ON CONFLICT (id) DO UPDATE SET requests = requests + 1",
                (_as_key(_id_of(request)), json.dumps(request)),
            )
        requests.raise_if_unreadable()

    def close(self) -> None:
        """Remove the temporary file."""
        self._database.close()

    def attached_to(self, rows: Iterable[InputRow], judge: RowJudge) -> Iterator[InputRow]:
        """Each row with what its own request asked for, unless the guard has a schema or tools."""
        config = judge.guard._config
        if config.schema is not None or config.tools is not None:
            yield from rows
            return
        for file, row, _ in rows:
            row_id = judge.id_of(decode_stored(row) if type(row) is JsonLine else row)
            yield file, row, self._guard_arguments_for(row_id)

    def _guard_arguments_for(self, row_id: Any) -> str | None:
        query = "SELECT request FROM outcomes WHERE id = ? AND requests"
        found = self._database.execute(query, (_as_key(row_id),)).fetchone()
        asked = found and read_request(_body_of(json.loads(found[0])))
        if not asked or (asked.schema is None and not asked.tools):
            return None
        # Most requests ask for the same, and one string is sent to a worker only once.
        return sys.intern(json.dumps({"schema": asked.schema, "tools": asked.tools or None}))

    def add(self, outcomes: list[RowOutcome]) -> None:
        """Take more outcomes. Of several for one id, one that is ok counts, or else the last."""
        self._has_rows |= bool(outcomes)
        self._database.executemany(
            "INSERT INTO outcomes (id, is_ok, attempt, results) VALUES (?, ?, ?, 1) "
            "ON CONFLICT (id) DO UPDATE SET results = results + 1, "
            "is_ok = is_ok OR excluded.is_ok, attempt = excluded.attempt",
            (outcome for outcome in outcomes if outcome.id is not None),
        )

    def resubmit(self, output: IO[bytes], token_cap: int | None) -> dict[str, Any]:
        """Write each request whose result is missing or worth another try, and count them."""
        if self._has_rows and not self._ids_where("results > 0")["count"]:
            raise ValueError("no result has an id to match with its request; see --id-field")
        written = not_worth_it = 0
        query = "SELECT request, results, attempt FROM outcomes WHERE requests AND NOT is_ok"
        for line, results, attempt in self._database.execute(f"{query} ORDER BY rowid"):
            if results and attempt is None:
                not_worth_it += 1
                continue
            request = json.loads(line)
            if results:
                body = _body_of(request)
                body.update(_amended(body, pickle.loads(attempt), token_cap))
            output.write(json_line(request))
            written += 1
        mismatches = {name: self._ids_where(condition) for name, condition in _MISMATCHES.items()}
        return {"written": written, "not_worth_it": not_worth_it, **mismatches}

    def _ids_where(self, condition: str) -> dict[str, Any]:
        run, matching = self._database.execute, f"FROM outcomes WHERE {condition}"
        (count,) = run(f"SELECT count(*) {matching}").fetchone()
        first = run(f"SELECT id {matching} ORDER BY rowid LIMIT {_IDS_NAMED}")
        return {"count": count, "ids": [request_id for (request_id,) in first]}


def _as_key(request_id: Any) -> str:
    return str(request_id).encode(errors="backslashreplace").decode()


def _id_of(request: Any) -> Any:
    return get(request, *_ID_KEYS) if isinstance(request, dict) else None


def _body_of(request: Any) -> Any:
    return next((request[key] for key in _BODY_KEYS if isinstance(request.get(key), dict)), None)


def _amended(body: dict[str, Any], attempt: Attempt, token_cap: int | None) -> dict[str, Any]:
    """The body with the attempt's messages and token budget. The cap never lowers a limit."""
    return for_next_attempt(
        body, attempt.messages, lambda tokens: max(tokens, attempt.budget(tokens, token_cap))
    )
