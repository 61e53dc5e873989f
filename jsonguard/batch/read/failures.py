"""Why a row holds no answer, and how batch services and logs say that a request failed."""

from typing import Any

from ...ending import Ending
from ...excerpts import printable
from ...guard import Guard
from ...providers.base import get, provider_error, text_at
from ...providers.registry import provider_of
from ...result import Problem, ProblemKind, Result, Status
from .fields import NULL_MARKERS

# A batch result has at least one of these keys, with or without its outer layer.
RESULT_KEYS = frozenset(
    ["custom_id", "key", "recordId", "request", "modelOutput", "status_code", "metadata", "type"]
)

_ANTHROPIC_FAILURES = ("errored", "canceled", "expired")
# The 4xx statuses that say "not now". The others say that the request itself is wrong.
_PASSING_STATUSES = (408, 409, 429)
# A wrong request as Anthropic names it, as Google names it, and as gRPC numbers it.
_WRONG_REQUEST = (
    *"invalid_request_error authentication_error billing_error permission_error".split(),
    *"not_found_error request_too_large".split(),
    *"INVALID_ARGUMENT NOT_FOUND PERMISSION_DENIED FAILED_PRECONDITION UNAUTHENTICATED".split(),
    *(3, 5, 7, 9, 16),
)
_LOGGED_FAILURES = ("failure", "failed", "error", "errored")
_LOGGED_ERRORS = ("error", "error_str", "error_message", "exception")


class NoAnswerError(Exception):
    """A row holds no answer to judge.

    `detail` may quote the row, so it is shown only with excerpts. `may_pass` says whether sending
    the request again could help.
    """

    def __init__(
        self, kind: ProblemKind, message: str, detail: str = "", *, may_pass: bool = False
    ) -> None:
        self.kind = kind
        self.message = message
        self.detail = detail
        self.may_pass = may_pass

    def rejection(self, guard: Guard[Any], text: str = "") -> Result[Any]:
        """The verdict on the row. `text` is only ever the model's."""
        ending = Ending.PROVIDER_ERROR if self.kind is ProblemKind.PROVIDER else Ending.UNKNOWN
        problem = Problem(
            self.kind,
            self._describe(guard._config.excerpts),
            excerpt=printable(self.detail, 400) or None,
            with_excerpts=self._describe(True),
            without_excerpts=self._describe(False),
        )
        result: Result[Any] = Result(
            Status.REJECTED, ending=ending, errors=(problem,), text=text, exception=self.__cause__
        )
        guard._config.notify(result)
        return result

    def _describe(self, excerpts: bool) -> str:
        if excerpts and self.detail:
            return f"{self.message}: {printable(self.detail, 400)}"
        return f"{self.message}."


class WrongFieldError(NoAnswerError):
    """The row may well hold an answer, but not where we were told to look."""

    def __init__(self, message: str) -> None:
        super().__init__(ProblemKind.NO_JSON, message)


def failed_request(error: Any, status: Any = None) -> NoAnswerError:
    """The failure that a vendor's error object, or a plain message, stands for."""
    error = get(error, "error") or error
    if isinstance(error, str) and error.startswith("Traceback"):
        error = error.rstrip().rpartition("\n")[2]  # the lines above quote the user's program
    reason = text_at(error, "errorMessage") or provider_error(error).message
    codes = [status, *(get(error, key) for key in ("errorCode", "code", "status", "type"))]
    is_wrong = any(
        code in _WRONG_REQUEST or (code in range(400, 500) and code not in _PASSING_STATUSES)
        for code in codes
    )
    message = "The request failed" + (f" with HTTP {status}" if str(status).isdecimal() else "")
    return NoAnswerError(ProblemKind.PROVIDER, message, reason, may_pass=not is_wrong)


def response_in_result(record: Any) -> Any:
    """The response in a batch result, or None if this is none. Raises if its request failed.

    It also takes the `response` of OpenAI's result and the `result` of Anthropic's on their own.
    """
    raise_if_failed(record)
    reply = _reply_in(record)
    inner = (get(reply, "body", "message"), get(record, "response"))
    responses = (each for each in inner if each is not None and provider_of(each))
    return next(responses, get(record, "modelOutput"))


def raise_if_failed(record: Any) -> None:
    """Raise if this is a batch result whose request failed."""
    reply, error = _reply_in(record), get(record, "error")
    is_result = get(record, "custom_id", "recordId", "modelInput") is not None
    # OpenAI, and the servers that imitate it.
    status = get(reply, "status_code", "statusCode")
    is_http = is_result or reply is not record or get(reply, "body", "request_id") is not None
    if is_http and status not in (None, 200, "200"):
        raise failed_request(get(reply, "body") or error, status)
    # Anthropic.
    is_bare = not isinstance(reply, dict) or reply.keys() <= {"type", "error", "message"}
    if is_bare and (is_result or reply is record) and get(reply, "type") in _ANTHROPIC_FAILURES:
        raise failed_request(get(reply, "error") or get(reply, "type"))
    if get(record, "response", "result", "modelOutput"):
        return
    # Vertex repeats the request, and has its error in `status`.
    is_vertex = get(record, "response", "processed_time", "key") is not None
    if is_vertex and isinstance(get(record, "request"), dict) and get(record, "error", "status"):
        raise failed_request(error or get(record, "status"))
    # Bedrock and Gemini, and OpenAI for a request that never ran.
    is_gemini = get(record, "key", "metadata") is not None and get(error, "message") is not None
    if error and (is_result or is_gemini):
        raise failed_request(error)


def raise_logged_failure(record: Any) -> None:
    """Raise if a record that has no answer says why: a batch result's error, or a log's."""
    raise_if_failed(record)
    error = next(filter(None, (get(record, key) for key in _LOGGED_ERRORS)), None)
    if isinstance(error, (str, dict)) and error not in tuple(NULL_MARKERS):
        raise failed_request(error)
    if text_at(record, "status").lower() in _LOGGED_FAILURES:
        raise failed_request(text_at(record, "status"))


def _reply_in(record: Any) -> Any:
    return get(record, "response", "result") or record
