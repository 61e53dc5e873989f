"""Raw bodies: the rules of server-sent events, and what servers send in place of a stream."""

import json

import pytest

import jsonguard
from jsonguard.batch import parse_rows

OVERLOADED = {"error": {"code": 503, "message": "overloaded", "status": "UNAVAILABLE"}}
ERRORS = [
    OVERLOADED,
    [OVERLOADED],
    {"type": "error", "error": {"type": "overloaded_error", "message": "overloaded"}},
    {"object": "error", "message": "overloaded", "code": "1"},
    {"message": "overloaded"},
    {"detail": [{"loc": ["body"], "msg": "overloaded"}]},
    {"success": False, "errors": [{"code": 1, "message": "overloaded"}]},
    {"error": "502", "status": 502, "details": {"error": {"message": "overloaded"}}},
]


def event(text, reason=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": reason}
    return json.dumps({"choices": [choice]}, ensure_ascii=False)


def read(body, wire="sse"):
    """The result, which must be the same whole and a byte at a time."""
    data = body.encode()
    whole = jsonguard.stream([data], wire=wire).result()
    assert jsonguard.stream((bytes([byte]) for byte in data), wire=wire).result() == whole
    return whole


@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
def test_the_rules_of_server_sent_events(line_end):
    first, last = event('["x\u2028\x85'), event('y"]', "stop")
    body = (
        f"\ufeff: hello\n\nid: 1\nretry: 5\nnovel: field\ndata:{first}\n\ndata\n\n"
        f"event: ping\ndata: ping\n\ndata: {last[:1]}\n: aside\ndata: {last[1:]}\n\n"
        "data: [DONE]\n\n"
    )
    result = read(body.replace("\n", line_end))
    assert (result.value, result.ending) == (["x\u2028\x85y"], "stop")


@pytest.mark.parametrize("error", ERRORS, ids=str)
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wire", ["sse", "ndjson"])
def test_an_error_body_before_or_inside_the_stream(error, indent, wire):
    start = f"data: {event('[1, ')}\n\n" if wire == "sse" else f"{event('[1, ')}\n"
    for before in ("", start):
        result = read(before + json.dumps(error, indent=indent), wire)
        assert result.ending == "provider_error"
        assert result.errors[0].message == "The provider reported: overloaded"


@pytest.mark.parametrize("error", [error for error in ERRORS if isinstance(error, dict)], ids=str)
def test_a_stored_error_body(error):
    result = jsonguard.Guard().retry(lambda attempt: error, attempts=1)
    assert result.ending == "provider_error"
    assert result.errors[0].message == "The provider reported: overloaded"


def test_an_error_in_a_field_of_its_own():
    result = read(f"data: {event('[1, ')}\n\nerror: {json.dumps(OVERLOADED)}\n\n")
    assert result.errors[0].message == "The provider reported: overloaded"


@pytest.mark.parametrize(
    ("body", "wire", "shown"),
    [
        ('data: {"token": "[1]"}\n\n', "sse", "token"),
        ('{"token": "[1]"}\n', "ndjson", "token"),
        ("<html>\n502 Bad Gateway\n</html>\n", "sse", "502 Bad Gateway"),
        ("Bad Gateway", "ndjson", "Bad Gateway"),
    ],
)
def test_an_unknown_shape_is_named(body, wire, shown):
    result = read(body, wire)
    (error,) = result.errors
    assert (result.ending, error.kind) == ("provider_error", "provider")
    assert error.message.startswith("The stream cannot be read: its shape is unknown")
    assert shown in error.excerpt


@pytest.mark.parametrize("body", ["", ": hello\n\n", "da", 'data: {"choi'])
def test_a_body_that_ends_before_its_first_event_was_dropped(body):
    assert read(body).ending == "disconnected"


def test_a_stored_response_in_place_of_the_stream():
    body = {"choices": [{"message": {"content": "[1]"}, "finish_reason": "stop"}]}
    assert read(json.dumps(body, indent=1)).unwrap() == [1]


@pytest.mark.parametrize(
    "row",
    [
        {"message": "hello"},
        {"id": 1, "error": "typo", "text": "teh"},
        {"type": "message", "text": "hello"},
        {"status": "completed", "id": 1, "steps": [{"type": "mix"}]},
        {"results": [{"outputText": "x"}], "outputs": [{"text": "x"}]},
    ],
    ids=str,
)
def test_an_ordinary_answer_in_a_row_is_no_response(row):
    (report,) = parse_rows([{"answer": row}], field="answer", parsed=True)
    assert (report["status"], report["value"]) == ("valid", row)


@pytest.mark.parametrize(
    ("exception", "cause"),
    [
        (KeyError("mine"), "The source raised KeyError"),
        (TimeoutError(), "The read timed out (TimeoutError)"),
        (ConnectionResetError(), "The connection dropped (ConnectionResetError)"),
    ],
)
def test_an_exception_from_the_source_is_named(exception, cause):
    def source():
        yield '{"a": '
        raise exception

    result = jsonguard.stream(source()).result()
    assert (result.ending, result.exception) == ("disconnected", exception)
    assert result.errors[0].message.startswith(cause)
