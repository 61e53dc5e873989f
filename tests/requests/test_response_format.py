"""response_format, through each real SDK, and the manual's replacement for instructor."""

import json
import re

import pytest
from pydantic import BaseModel, Field
from support.apis import ANTHROPIC, BEDROCK, CHAT, GEMINI, MESSAGES, RESPONSES
from support.data import ROOT
from support.server import json_reply

import jsonguard
from jsonguard import testing
from jsonguard.providers.request_bodies import read_request


class Line(BaseModel):
    item: str
    count: int = Field(1, ge=1)


class Invoice(BaseModel):
    total: int
    lines: list[Line] = Field(default_factory=list)
    note: str | None = None


SENDERS = {
    "chat": (CHAT, lambda c, **k: c.chat.completions.create(model="m", messages=MESSAGES, **k)),
    "responses": (RESPONSES, lambda c, **k: c.responses.create(model="m", input="Hi", **k)),
    "anthropic": (
        ANTHROPIC,
        lambda c, **k: c.messages.create(model="m", max_tokens=9, messages=MESSAGES, **k),
    ),
    "gemini": (GEMINI, lambda c, **k: c.models.generate_content(model="m", contents="Hi", **k)),
    "bedrock": (BEDROCK, lambda c, **k: c.converse(modelId="m", messages=[], **k)),
}


@pytest.mark.parametrize("api", SENDERS)
def test_each_sdk_sends_the_schema(server, api):
    sdk, send = SENDERS[api]
    settings = jsonguard.response_format(Invoice, api=api)
    assert jsonguard.check_request(settings) == []
    server.play(json_reply(sdk.stored("{}", "STOP" if api == "gemini" else "stop")))
    send(sdk.client(server.url), **settings)
    sent = jsonguard.Guard(read_request(server.requests[-1]).schema)
    answer = {"total": 3, "lines": [{"item": "nut", "count": 1}], "note": None}
    assert Invoice(**sent.loads(json.dumps(answer))).total == 3
    assert not sent.parse(json.dumps(answer | {"total": "much"})).ok


def chat_format(schema):
    return jsonguard.response_format(schema, api="chat")["response_format"]["json_schema"]


def test_a_default_is_told_and_never_replaced_by_null():
    asked = chat_format(Line)
    assert (asked["name"], asked["strict"]) == ("Line", True)
    count = {"type": "integer", "minimum": 1, "description": "(default: 1)"}
    assert asked["schema"]["properties"]["count"] == count


@pytest.mark.parametrize(
    "schema", [dict[str, int], {"type": "object", "properties": {"age": {"type": "integer"}}}]
)
def test_strict_mode_is_off_where_it_would_change_the_meaning(schema):
    assert chat_format(schema)["strict"] is False


def test_an_api_with_only_strict_formats_says_what_it_cannot_take():
    with pytest.raises(ValueError, match="Its keys are open"):
        jsonguard.response_format(dict[str, int], api="anthropic")


@pytest.mark.parametrize(
    ("schema", "answer", "value"),
    [
        (list[Line], {"items": [{"item": "a", "count": 2}]}, [Line(item="a", count=2)]),
        (list[int], {"items": []}, []),
        (bool, {"value": False}, False),
        (Line | Invoice, {"value": {"item": "a", "count": 2}}, Line(item="a", count=2)),
    ],
)
def test_a_root_that_is_no_object_is_wrapped_and_unwrapped(schema, answer, value):
    asked = chat_format(schema)
    assert asked["strict"] is True
    assert jsonguard.parse(json.dumps(answer), asked["schema"], repair="none").ok
    assert jsonguard.loads(json.dumps(answer), schema) == value


def test_a_json_schema_is_left_as_it_was():
    schema = {"title": "A list", "type": "array"}
    assert chat_format(schema)["name"] == "A_list"
    assert schema == {"title": "A list", "type": "array"}


def test_the_manuals_replacement_for_instructor_sends_the_schema_and_retries(server):
    page = (ROOT / "docs/retries.md").read_text("utf-8")
    program = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    server.play(*(json_reply(testing.response(text)) for text in ('{"sum": []}', '{"total": 7}')))
    names = {"client": CHAT.client(server.url), "model": "m", "messages": MESSAGES}
    exec(program, names := names | {"jsonguard": jsonguard, "Invoice": Invoice})
    assert names["invoice"] == Invoice(total=7)
    first, second = server.requests
    assert first["response_format"]["json_schema"]["name"] == "Invoice"
    assert "total" in second["messages"][-1]["content"]


def test_references_follow_a_list_into_its_wrapper():
    pair = {"from": {"type": "string"}, "to": {"$ref": "#/items/properties/from"}}
    row = {"type": "object", "properties": pair, "required": ["from", "to"]}
    asked = chat_format({"type": "array", "items": row})
    assert asked["strict"] is True
    assert jsonguard.parse('{"items": [{"from": "a", "to": "b"}]}', asked["schema"]).ok
    assert not jsonguard.parse('{"items": [{"from": "a", "to": 1}]}', asked["schema"]).ok


def test_a_schema_may_be_in_any_form_that_a_guard_takes():
    usual = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    geminis = {"type": "OBJECT", "properties": {"a": {"type": "STRING"}}, "required": ["a"]}
    wrapped = {"type": "json_schema", "json_schema": {"name": "answer", "schema": usual}}
    assert chat_format(geminis) == chat_format(wrapped) == chat_format(usual)


def test_the_idioms_of_older_drafts_stay_strict():
    number = {"type": "number"}
    fields = {
        "at": {"type": "array", "items": [number, number]},
        "size": {"allOf": [{"$ref": "#/definitions/Size"}], "description": "In metres."},
    }
    schema = {"properties": fields, "required": ["at", "size"], "definitions": {"Size": number}}
    assert chat_format(schema)["schema"]["properties"] == {
        "at": {"type": "array", "items": number},
        "size": {"description": "In metres.", "anyOf": [{"$ref": "#/definitions/Size"}]},
    }
