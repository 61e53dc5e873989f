"""Logs hold no model text, the model is told everything, and `on_result` sees each result."""

import asyncio
import contextlib
import json
import pickle
import traceback
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr
from pydantic_core import PydanticCustomError

import jsonguard
from jsonguard import testing


class Patient(BaseModel):
    model_config = ConfigDict(extra="forbid")
    ward: Literal["a", "b"]


class Login(BaseModel):
    password: SecretStr
    port: int


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


def unknown_code(code):
    raise ValueError(f"{code} must start with INV-")


def no_number(code):
    raise PydanticCustomError("int_type", "{code} is no number", {"code": code})


Code = Annotated[str, AfterValidator(unknown_code)]
Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
LOGIN = {"tools": [Login], "text_calls": True}


def calls(*made):
    return testing.response(calls=list(made))


REJECTIONS = [
    ("SECRET has no JSON", {}),
    ('No. It would be like {"a": "SECRET"} or so.', {}),
    ('{"SECRET": "SECRET', {"finish_reason": "length"}),
    ('{"SECRET": {"a": "x"SECRET', {}),
    ('{"SECRET": [?SECRET]}', {}),
    ('{"SECRET": 1, "SECRET": 2, ?}', {}),
    ('{"password": "SECRET", "port": "x"}', {"schema": Login}),
    ('{"ward": "SECRET", "SECRET": 1}', {"schema": Patient}),
    ('{"ward": "SECRET", "SECRET": 1}', {"schema": Patient.model_json_schema()}),
    ('{"SECRET": "SECRET"}', {"schema": dict[str, int]}),
    ('"SECRET"', {"schema": Annotated[str, AfterValidator(no_number)]}),
    ('{"SECRET": 1}', {"schema": dict[int, int]}),
    ('{"SECRET": 1}', {"schema": {"propertyNames": {"maxLength": 2}}}),
    ('["SECRET"]', {"schema": list[Code]}),
    ('["SECRET"]', {"schema": list[UUID]}),
    ('["SECRET"]', {"schema": list[datetime]}),
    ('["SECRET"]', {"schema": {"items": {"format": "date", "pattern": "^2"}}}),
    ('{"kind": "SECRET"}', {"schema": Pet}),
    ('["SECRET"] ["SECRET 2"]', {}),
    ("{'SECRET': ['SECRET']}", {"repair": "none"}),
    ('[[["SECRET"]]]', {"max_depth": 2}),
    ({"choices": [{"message": {"refusal": "SECRET"}, "finish_reason": "stop"}]}, {}),
    ({"error": {"message": "Failed on SECRET", "type": "server_error"}}, {}),
    (calls(("SECRET", "{}"), ("Patient", '{"SECRET": 1}')), {"tools": [Patient]}),
    (calls(("SECRET", '{"ward": "SECRET"}')), {"schema": Patient}),
    (calls(("SECRET", "{}"), ("SECRET", '{"SECRET": ')), {}),
    ('<tool_call>{"name": "SECRET", "arguments": {"SECRET": 1}}</tool_call>', LOGIN),
    ("<function=Login><parameter=SECRET>SECRET</parameter></function>", LOGIN),
]


def all_that_is_logged(result):
    with pytest.raises(jsonguard.GuardError) as caught:
        result.unwrap()
    errors = [*result.errors, *(one for call in result.tool_calls for one in call.result.errors)]
    exception = traceback.format_exception_only(caught.value)
    return f"{exception} {caught.value!r} {errors!r} {json.dumps(result.to_dict(text=False))}"


@pytest.mark.parametrize(("source", "options"), REJECTIONS)
def test_no_message_quotes_the_model_unless_asked_to(source, options):
    result = jsonguard.parse(source, **options)
    quoting = jsonguard.parse(source, excerpts=True, **options)
    assert "SECRET" not in all_that_is_logged(result)
    assert "SECRET" not in all_that_is_logged(pickle.loads(pickle.dumps(result)))
    assert "SECRET" in " ".join(error.message for error in quoting.errors)
    assert quoting.to_dict(text=False) == result.to_dict(text=False)
    assert [(e.kind, e.path) for e in result.errors] == [(e.kind, e.path) for e in quoting.errors]


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ('{"ward": "SECRET"}', Patient),
        ('{"SECRET": 1}', Patient),
        ('{"SECRET": "SECRET", "b": 1}', dict[str, int]),
        ('[{"ward": ["SECRET"]}, 1]', list[Patient]),
    ],
)
def test_nor_does_one_that_stops_a_stream(text, schema):
    result = jsonguard.stream(list(text), schema, fail_fast=True).result()
    assert "SECRET" not in all_that_is_logged(result)


def test_nor_does_a_warning_or_a_skipped_item():
    result = jsonguard.parse('{"SECRET": ["</invoke>",]}')
    answer = jsonguard.stream(['[{"ward": "a", "SECRET": 1}]'], list[Patient])
    assert list(answer.items(invalid="skip")) == []
    assert "SECRET" not in result.warnings[0].message + repr(answer.skipped)
    assert "SECRET" not in json.dumps(result.to_dict(text=False))


def test_a_providers_error_keeps_its_cause():
    (error, *_) = jsonguard.parse({"error": {"message": "Rate limit hit at SECRET"}}).errors
    assert error.message == "The provider reported: Rate limit"
    assert error.excerpt == "Rate limit hit at SECRET"


def test_a_message_still_says_what_and_where():
    (error,) = jsonguard.parse('{\n"ward": "x"}', Patient).errors
    assert error.message == (
        "The schema fails at ward: Input should be 'a' or 'b' (line 2, column 9)."
    )
    assert error.excerpt == '{\n"ward": "x"}'


def test_the_model_is_told_everything():
    told = []

    def call(attempt):
        told.extend(message["content"] for message in attempt.messages)
        return '["X-17"]'

    jsonguard.Guard(list[Code]).retry(call, attempts=2)
    assert "X-17 must start with INV-" in told[-1]
    result = jsonguard.parse(calls(("fetch_all", "{}")), tools=[Patient])
    assert "no tool called `fetch_all`" in json.dumps(result.replies([]))


def test_a_report_without_text_keeps_what_metrics_need():
    source = calls(("Patient", "{ward: 'a'}"))
    source |= {"model": "m-1", "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    report = jsonguard.parse(source, tools=[Patient]).to_dict(text=False)
    assert (report["status"], report["value"], report["model"]) == ("repaired", None, "m-1")
    assert report["usage"] == {"input_tokens": 7, "output_tokens": 3}
    assert [one["path"] for one in report["repairs"]][-1] == [0, "ward"]
    assert report["tool_calls"][0]["name"] == "Patient"
    assert not {"text", "data"} & report.keys()


def test_a_result_is_true_only_if_it_is_ok():
    assert jsonguard.parse("null")
    assert jsonguard.parse("[0,]")
    assert not jsonguard.parse("[1, 2, 3", partial="values")
    assert not jsonguard.parse("no")


def test_total_usage_counts_every_attempt():
    def call(attempt):
        usage = {"prompt_tokens": 10 * attempt.number, "completion_tokens": 2}
        text = "[1]" if attempt.number == 3 else "no"
        return "no" if attempt.number == 2 else {**testing.response(text), "usage": usage}

    result = jsonguard.Guard().retry(call)
    assert (result.usage, result.total_usage) == (jsonguard.Usage(30, 2), jsonguard.Usage(40, 4))
    assert jsonguard.parse("[1]").total_usage is None


def _pushed(guard, text):
    parser = guard.parser()
    parser.feed(text)
    parser.close()
    parser.close()


def _streamed(guard, text):
    answer = guard.stream(list(text))
    answer.result()
    answer.result()


async def _chunks(text):
    yield text


def _after_a_bad_attempt(text):
    return lambda attempt: "no" if attempt.number == 1 else text


WAYS_IN = {
    "loads": lambda guard, text: guard.loads(text),
    "parse": lambda guard, text: guard.parse(text),
    "response": lambda guard, text: guard.loads(testing.response(text)),
    "call": lambda guard, text: guard.parse(calls(("f", text))),
    "parser": _pushed,
    "stream": _streamed,
    "items": lambda guard, text: list(guard.stream(list(text)).items("a")),
    "astream": lambda guard, text: asyncio.run(guard.astream(_chunks(text)).result()),
    "retry": lambda guard, text: guard.retry(_after_a_bad_attempt(text), attempts=2),
    "stream_retry": lambda guard, text: list(
        guard.stream_retry(_after_a_bad_attempt(text), attempts=2).partials()
    ),
    "retry of a result": lambda guard, text: guard.retry(
        lambda attempt: jsonguard.parse(_after_a_bad_attempt(text)(attempt)), attempts=2
    ),
}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize(
    ("text", "status"), [('{"a": [1]}', "valid"), ("{a: [1]}", "repaired"), ("{?", "rejected")]
)
@pytest.mark.parametrize("schema", [None, dict[str, list[int]]])
def test_on_result_is_called_once_with_the_final_result(way, text, status, schema):
    seen = []
    with contextlib.suppress(jsonguard.GuardError):
        WAYS_IN[way](jsonguard.Guard(schema, on_result=seen.append), text)
    assert [result.status for result in seen] == [status]
    assert len(seen[0].attempts) == ("retry" in way)


@pytest.mark.parametrize("excerpts", [False, True])
def test_a_traceback_shows_the_providers_exception_only_if_asked_to(excerpts):
    openai = pytest.importorskip("openai")
    request = pytest.importorskip("httpx").Request("POST", "http://localhost")
    failure = openai.APIError("The model wrote SECRET", request, body=None)

    def failing():
        yield '{"a": '
        raise failure

    with pytest.raises(jsonguard.TruncatedError) as caught:
        jsonguard.stream(failing(), excerpts=excerpts).result().unwrap()
    assert ("SECRET" in "".join(traceback.format_exception(caught.value))) is excerpts
    assert caught.value.result.exception is failure
