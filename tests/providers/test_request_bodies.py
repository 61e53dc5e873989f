"""One table says where each API's request holds its parts, for all who read or change one."""

import copy
import json

import pytest

import jsonguard
from jsonguard.providers.request_bodies import for_next_attempt, read_request

SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
OPENAPI = {"type": "OBJECT", "properties": {"a": {"type": "INTEGER"}}, "required": ["a"]}
AS_TEXT = {"jsonSchema": {"schema": '{"type": "object", "required": ["a"]}'}}
AS_JSON = {"responseMimeType": "application/json"}
FORMATS = {
    "chat": {
        "messages": [],
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}},
    },
    "llama.cpp": {"messages": [], "response_format": {"type": "json_object", "schema": SCHEMA}},
    "vllm": {"messages": [], "structured_outputs": {"json": SCHEMA}},
    "vllm as text": {"messages": [], "structured_outputs": {"json": json.dumps(SCHEMA)}},
    "older vllm": {"messages": [], "guided_json": SCHEMA},
    "older vllm as text": {"messages": [], "guided_json": json.dumps(SCHEMA, indent=1)},
    "responses": {"input": "hi", "text": {"format": {"type": "json_schema", "schema": SCHEMA}}},
    "anthropic": {
        "messages": [],
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    },
    "gemini": {"contents": [], "generationConfig": {**AS_JSON, "responseJsonSchema": SCHEMA}},
    "gemini openapi": {"contents": [], "generationConfig": {**AS_JSON, "responseSchema": OPENAPI}},
    "interactions": {
        "input": "hi",
        "response_format": [{"type": "image"}, {"type": "text", "schema": SCHEMA}],
    },
    "bedrock": {
        "messages": [],
        "outputConfig": {"textFormat": {"type": "json_schema", "structure": AS_TEXT}},
    },
    "ollama": {"prompt": "hi", "format": SCHEMA},
    "cohere": {"messages": [], "response_format": {"type": "json_object", "json_schema": SCHEMA}},
}
MORE = [{"role": "user", "content": "again"}]


@pytest.mark.parametrize("body", FORMATS.values(), ids=FORMATS)
def test_the_schema_of_a_request_judges_its_answer(body):
    guard = jsonguard.Guard(read_request(body).schema)
    assert guard.parse('{"a": 1}').ok
    assert not guard.parse("{}").ok


@pytest.mark.parametrize("body", FORMATS.values(), ids=FORMATS)
def test_a_request_for_the_rest_of_an_answer_has_no_format(body):
    before = copy.deepcopy(body)
    assert read_request(for_next_attempt(body, [], int)).asks_for_json
    assert not read_request(for_next_attempt(body, [], int, keep_format=False)).asks_for_json
    assert body == before


@pytest.mark.parametrize(
    ("body", "changed"),
    [
        ({"messages": [1], "max_tokens": 5}, {"messages": [1, *MORE], "max_tokens": 10}),
        ({"input": "again"}, {"input": MORE + MORE}),
        ({"conversation": "c", "max_output_tokens": 5}, {"input": MORE, "max_output_tokens": 10}),
        (
            {"contents": [], "generationConfig": {"maxOutputTokens": 5}},
            {"contents": MORE, "generationConfig": {"maxOutputTokens": 10}},
        ),
        ({"prompt": "p", "options": {"num_predict": 5}}, {"options": {"num_predict": 10}}),
        ({"prompt": "p", "options": {"num_predict": -1}}, {}),
    ],
)
def test_the_next_attempt_has_the_messages_and_the_budget(body, changed):
    assert for_next_attempt(body, MORE, lambda tokens: 2 * tokens) == body | changed


@pytest.mark.parametrize(
    ("settings", "is_required"),
    [
        ({}, False),
        ({"tool_choice": "auto"}, False),
        ({"tool_choice": {"type": "function", "function": {"name": "f"}}}, True),
        ({"tool_choice": {"type": "allowed_tools", "mode": "auto"}}, False),
        ({"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto"}}}, False),
        ({"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "required"}}}, True),
        ({"function_call": {"name": "f"}}, True),
        ({"toolConfig": {"functionCallingConfig": {"mode": "ANY"}}}, True),
        ({"toolConfig": {"functionCallingConfig": {"allowedFunctionNames": ["f"]}}}, False),
        ({"toolConfig": {"toolChoice": {"auto": {}}}}, False),
        ({"toolConfig": {"toolChoice": {"any": {}}}}, True),
    ],
)
def test_whether_a_call_is_required(settings, is_required):
    request = read_request({"messages": [], "tools": [{"name": "f"}], **settings})
    assert request.requires_call is is_required


def test_other_bodies_are_no_requests():
    assert read_request({"purpose": "batch"}) is None
    assert read_request([{"messages": []}]) is None
