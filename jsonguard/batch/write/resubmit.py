"""Writes the batch requests that are worth sending again, changed as a retry would change them."""

import pickle
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Any, NamedTuple

from ...config import Config
from ...excerpts import printable
from ...providers.request_bodies import for_next_attempt
from ...retry.policy import Attempt, Retries
from ..read.decoding import decode_stored
from ..rows import Verdict
from .outputs import json_line

_IDS_NAMED = 1000
_ODDITIES = {
    "missing": "results = 0",
    "repeated": "results > 1",
    "repeated_requests": "requests > 1",
    "unrequested": "requests = 0",
}
# Where each vendor keeps a request's id and its body: OpenAI, Anthropic, Gemini and Bedrock.
_ID_KEYS = ("custom_id", "key", "recordId")
_BODY_KEYS = ("body", "params", "request", "modelInput")


class Outcome(NamedTuple):
    """What one result means for its request."""

    id: str
    is_ok: bool
    attempt: bytes | None  # pickled; None if the request is not worth sending again


def outcome_of(verdict: Verdict) -> Outcome | None:
    """Ask the retry rules about one row. A row with no id cannot be matched to a request."""
    if verdict.id is None:
        return None
    retries = Retries[Any](Config(), attempts=2)
    if verdict.no_answer is None:
        retries.record(verdict.result)
    # With no answer to learn from, the request goes again as its first attempt, if at all.
    is_hopeless = verdict.no_answer is not None and not verdict.no_answer.may_pass
    attempt = None if is_hopeless else retries.attempt
    if attempt is None:
        return Outcome(_as_key(verdict.id), verdict.result.ok, None)
    attempt = replace(attempt, previous=None)
    return Outcome(_as_key(verdict.id), False, pickle.dumps(attempt))


class Ledger:
    """The outcome for each id. Results come in any order, so they are kept in a file."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a temporary file, gone once it is closed
        self._database.execute(
            "CREATE TABLE outcomes (id TEXT PRIMARY KEY, is_ok, attempt, results, requests)"
        )

    def close(self) -> None:
        """Remove the temporary file."""
        self._database.close()

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Take more outcomes. Of several for one id, one that is ok counts, or else the last."""
        self._database.executemany(
            "INSERT INTO outcomes VALUES (?, ?, ?, 1, 0) ON CONFLICT (id) DO UPDATE SET "
            "results = results + 1, is_ok = is_ok OR excluded.is_ok, attempt = excluded.attempt",
            outcomes,
        )

    def is_empty(self) -> bool:
        """Whether no outcome has been added."""
        return self._database.execute("SELECT 1 FROM outcomes").fetchone() is None

    def resubmit(
        self, requests: Iterable[tuple[str, Any]], output: IO[bytes], token_cap: int | None
    ) -> dict[str, Any]:
        """Write each request whose result is missing or worth another try, and count them."""
        written = not_worth_it = 0
        for number, (file, line) in enumerate(requests, 1):
            request = decode_stored(line) if isinstance(line, str) else None
            request_id, body = _parts_of(request, f"row {number:,} of {file}")
            is_ok, attempt, results, times = self._count_request(request_id)
            if is_ok or times > 1:
                continue
            if results and attempt is None:
                not_worth_it += 1
                continue
            if results:
                body.update(_amended(body, pickle.loads(attempt), token_cap))
            output.write(json_line(request))
            written += 1
        oddities = {name: self._ids_where(condition) for name, condition in _ODDITIES.items()}
        return {"written": written, "not_worth_it": not_worth_it, **oddities}

    def _count_request(self, request_id: str) -> Any:
        self._database.execute(
            "INSERT INTO outcomes VALUES (?, 0, NULL, 0, 1) "
            "ON CONFLICT (id) DO UPDATE SET requests = requests + 1",
            (request_id,),
        )
        query = "SELECT is_ok, attempt, results, requests FROM outcomes WHERE id = ?"
        return self._database.execute(query, (request_id,)).fetchone()

    def _ids_where(self, condition: str) -> dict[str, Any]:
        run, matching = self._database.execute, f"FROM outcomes WHERE {condition}"
        (count,) = run(f"SELECT count(*) {matching}").fetchone()
        first = run(f"SELECT id {matching} ORDER BY rowid LIMIT {_IDS_NAMED}")
        return {"count": count, "ids": [request_id for (request_id,) in first]}


def _as_key(request_id: Any) -> str:
    return str(request_id).encode(errors="backslashreplace").decode()


def _parts_of(request: Any, place: str) -> tuple[str, dict[str, Any]]:
    """A request's id and its body."""
    fields = request if isinstance(request, dict) else {}
    ids = [fields[key] for key in _ID_KEYS if fields.get(key) is not None]
    bodies = [fields[key] for key in _BODY_KEYS if isinstance(fields.get(key), dict)]
    if not ids or not bodies:
        raise ValueError(
            f"{printable(place)} is no batch request: it needs one of {', '.join(_ID_KEYS)}, "
            f"and one of {', '.join(_BODY_KEYS)}"
        )
    return _as_key(ids[0]), bodies[0]


def _amended(body: dict[str, Any], attempt: Attempt, token_cap: int | None) -> dict[str, Any]:
    """The body with the attempt's messages and token budget. The cap never lowers a limit."""
    return for_next_attempt(
        body, attempt.messages, lambda tokens: max(tokens, attempt.budget(tokens, token_cap))
    )
