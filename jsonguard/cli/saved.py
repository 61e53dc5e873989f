"""Judges the one saved output that `repair` and `bench` are given."""

from typing import Any, Literal, TypeAlias

from ..batch.answers import AnswerFinder, StoredAnswer
from ..batch.read.failures import NoAnswerError, response_in_result
from ..batch.read.fields import decode_stored
from ..guard import Guard
from ..result import ProblemKind, Result

BodyFormat: TypeAlias = Literal["text", "response", "sse", "ndjson"]


def judge_saved(
    text: str, guard: Guard[Any], form: BodyFormat | None = None, reason: str | None = None
) -> Result[Any]:
    """The verdict on one saved text, response or stream. `form` says which, if it is known."""
    if form in ("sse", "ndjson"):
        if reason is not None:
            raise ValueError("a captured stream carries its own finish reason")
        return guard.stream([text.encode()], wire=form).result()
    try:
        if form == "text":
            return StoredAnswer(text).judged_by(guard, reason)
        if form == "response":
            response = decode_stored(text)
            if not isinstance(response, dict):
                raise ValueError("a response body must be one JSON object")
            return guard.parse(response_in_result(response) or response, finish_reason=reason)
        first, *others = AnswerFinder(guard, one_choice=True).in_text(text)
        if others:
            message = f"This holds {len(others) + 1:,} outputs. `jsonguard batch` judges each"
            raise NoAnswerError(ProblemKind.MULTIPLE_VALUES, message)
        return first.judged_by(guard, reason)
    except NoAnswerError as error:
        return error.rejection(guard)
