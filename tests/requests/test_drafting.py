"""Tool definitions that a model writes from a description."""

import json

import pytest

import jsonguard
from jsonguard import testing

PARAMETERS = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "description": "Where."},
        "days": {"type": ["integer", "null"], "minimum": 1},
        "hours": {
            "type": "array",
            "items": {"type": "object", "properties": {"at": {"type": "string"}}},
        },
    },
    "required": ["city"],
}
DRAFT = {"name": "forecast", "description": "Tell the weather.", "parameters": PARAMETERS}


def model(*drafts, api="chat"):
    def call(messages):
        call.requests.append(messages)
        return testing.response(json.dumps(drafts[len(call.requests) - 1]), api=api)

    call.requests = []
    return call


def with_property(schema):
    return {**DRAFT, "parameters": {"type": "object", "properties": {"city": schema}}}


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini", "bedrock"])
def test_a_draft_becomes_a_definition_that_checks_calls(api):
    call = model({**DRAFT, "name": "the forecast"}, DRAFT, api=api)
    tool = jsonguard.draft_tool("def forecast(city, days=3): ...", call, api=api)
    request = {"toolConfig": {"tools": [tool]}} if api == "bedrock" else {"tools": [tool]}
    assert jsonguard.check_request(request) == []
    assert ('"strict": true' in json.dumps(tool)) == (api != "gemini")
    roles = [message["role"] for message in call.requests[1]]
    assert roles == ["user", "model" if api == "gemini" else "assistant", "user"]
    assert "def forecast(city" in json.dumps(call.requests[0])
    for city, fits in (("Oslo", True), ([], False)):
        arguments = json.dumps({"city": city, "days": None, "hours": []})
        reply = testing.response(calls=[("forecast", arguments)])
        assert jsonguard.parse(reply, tools=[tool]).ok == fits


@pytest.mark.parametrize(
    ("draft", "told"),
    [
        ({"name": "forecast", "description": "Tell."}, "parameters"),
        ({**DRAFT, "parameters": {"type": "string"}}, "must be a JSON Schema"),
        ({**DRAFT, "parameters": {**PARAMETERS, "required": ["town"]}}, "town"),
        (with_property({"description": "Anything."}), "give it a type"),
        (with_property({"type": "object"}), "keys are open"),
        (with_property({"type": "array"}), "give it a type"),
        (with_property({"type": "text"}), "text"),
        (with_property({"$ref": "#/$defs/City"}), "City"),
        (with_property({"type": "string", "enum": 3}), "enum"),
    ],
)
def test_a_bad_draft_is_sent_back_with_its_problem(draft, told):
    call = model(draft, DRAFT)
    assert jsonguard.draft_tool("The weather.", call, api="responses")["name"] == "forecast"
    assert told in call.requests[1][-1]["content"]


@pytest.mark.parametrize(
    "draft",
    [
        {"type": "function", "function": DRAFT},
        {"name": "forecast", "description": "Tell.", "input_schema": PARAMETERS},
        {**DRAFT, "parameters": {"type": "object"}},
    ],
)
def test_other_usual_forms_need_no_second_attempt(draft):
    assert jsonguard.draft_tool("The weather.", model(draft), api="responses")["strict"]


def test_it_raises_when_the_attempts_run_out():
    with pytest.raises(jsonguard.SchemaError) as caught:
        jsonguard.draft_tool("The weather.", model({}, {}), api="chat", attempts=2)
    assert len(caught.value.result.attempts) == 1


@pytest.mark.parametrize(
    ("description", "api", "error"),
    [(" ", "chat", ValueError), (print, "chat", TypeError), ("The weather.", "openai", ValueError)],
)
def test_a_callers_mistake_costs_no_request(description, api, error):
    with pytest.raises(error, match=r"description|api"):
        jsonguard.draft_tool(description, model(), api=api)
