"""Whatever is given as a schema or as a tool is read for what it is, or raises."""

import dataclasses
import functools
import json
from types import SimpleNamespace
from typing import Annotated, Any

import anthropic
import ollama
import openai
import pydantic
import pytest
from google.genai import types as gemini
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, Tool, tool
from openai.types.shared import ResponseFormatJSONSchema
from support.data import outside

import jsonguard

SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
OPENAPI = {"type": "OBJECT", "properties": {"a": {"type": "INTEGER"}}, "required": ["a"]}
NAMED = {"name": "f", "strict": True, "schema": SCHEMA}
FORMAT = {"type": "json_schema", "json_schema": NAMED}
FLAT_FORMAT = {"type": "json_schema", "schema": SCHEMA}
FUNCTION = {"name": "f", "description": "Do it.", "parameters": SCHEMA}
BEDROCK_FORMAT = {
    "type": "json_schema",
    "structure": {"jsonSchema": {"name": "f", "schema": json.dumps(SCHEMA)}},
}


class Model(pydantic.BaseModel):
    a: int


def f(a: int):
    """Do it."""


@dataclasses.dataclass
class Count:
    a: int


DEFINITIONS = [
    NAMED,
    FORMAT,
    FUNCTION,
    {**FUNCTION, "type": "object"},
    {"type": "function", **FUNCTION},
    {"type": "function", "function": FUNCTION},
    {"name": "f", "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}},
    {"name": "f", "inputSchema": SCHEMA, "outputSchema": {"type": "string"}},
    {"name": "f", "parameters": None, "parameters_json_schema": SCHEMA},
    {"name": "f", "parameters": OPENAPI},
    {"name": "f", "parameters": Model},
    {"name": "f", "parameters": {"name": "g", "schema": SCHEMA}},
    {"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}},
    {"functionDeclarations": [{"name": "f", "parameters": OPENAPI}]},
    {**SCHEMA, "title": "f"},
    openai.pydantic_function_tool(Model, name="f"),
    ResponseFormatJSONSchema(**FORMAT),
    anthropic.beta_tool(f),
    gemini.FunctionDeclaration(name="f", parameters=OPENAPI),
    gemini.Tool(function_declarations=[{"name": "f", "parameters_json_schema": SCHEMA}]),
    ollama.Tool(function=FUNCTION),
    tool(f),
    StructuredTool(name="f", description="Do it.", args_schema=SCHEMA, func=f),
    SimpleNamespace(name="f", params_json_schema=SCHEMA),
    SimpleNamespace(tool_def=SimpleNamespace(name="f", parameters_json_schema=SCHEMA)),
]
FORMATS = [
    FLAT_FORMAT,
    OPENAPI,
    BEDROCK_FORMAT,
    {"schema": SCHEMA},
    {"type": "json_object", "schema": SCHEMA},
    {"type": "json_object", "json_schema": SCHEMA},
    {"format": FLAT_FORMAT},
    {"textFormat": BEDROCK_FORMAT},
    {"model": "m", "messages": [], "response_format": FORMAT},
    {"model": "m", "response_format": Model},
    {"model": "m", "text": {"format": FLAT_FORMAT}},
    {"model": "m", "output_config": {"format": FLAT_FORMAT}},
    {"response_mime_type": "application/json", "response_schema": OPENAPI},
    gemini.Schema(**OPENAPI),
    gemini.GenerateContentConfig(response_schema=Model),
    gemini.GenerateContentConfig(response_json_schema=SCHEMA),
]


def called(arguments, tools, name="f"):
    use = {"type": "tool_use", "id": "1", "name": name, "input": arguments}
    response = {"type": "message", "content": [use], "stop_reason": "tool_use"}
    return jsonguard.parse(response, tools=tools).tool_calls[0].result


def faults(result):
    return [(error.kind, error.path) for error in result.errors]


@pytest.mark.parametrize("given", DEFINITIONS + FORMATS)
def test_a_wrapper_as_the_schema_checks_what_it_wraps(given):
    assert jsonguard.parse('{"a": 1}', given).status == "valid"
    assert faults(jsonguard.parse('{"a": "x"}', given)) == [("schema", ("a",))]


@pytest.mark.parametrize("given", DEFINITIONS)
def test_a_definition_checks_its_calls(given):
    for tools in ([given], {"f": given}):
        assert called({"a": 1}, tools).status == "valid"
        assert faults(called({"a": "x"}, tools)) == [("schema", ("a",))]


def test_json_mode_asks_for_an_object():
    assert jsonguard.parse("{}", {"type": "json_object"}).ok
    assert faults(jsonguard.parse("1", {"type": "json_object"})) == [("schema", ())]


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"name": "string", "age": "integer"}, "would accept anything"),
        (SCHEMA["properties"], "would accept anything"),
        ({"text": {"type": "string"}}, "would accept anything"),
        ({"schema": {"type": "string"}, "table": {"type": "string"}}, "would accept anything"),
        ({"Type": "object", "Properties": {}}, "would accept anything"),
        ({"type": "json_schema", "json_schema": {"name": "f"}}, "would accept anything"),
        ({"openapi": "3.1.0", "components": {}}, "would accept anything"),
        ({"type": "text"}, "not a valid JSON Schema"),
        ({"name": "f", "schema": "{oops"}, "not valid JSON"),
        ({**FUNCTION, "required": ["b"]}, "move them into it"),
    ],
)
def test_a_dict_that_is_no_schema_raises(given, reason):
    with pytest.raises(ValueError, match=reason):
        jsonguard.Guard(given)
    with pytest.raises(ValueError, match=f"in the tool 'f'.*{reason}"):
        jsonguard.Guard(tools=[{"name": "f", "parameters": given}])


@pytest.mark.parametrize(
    "given", [Model(a=1), Count(1), functools.partial(f), f, pydantic.TypeAdapter(int), "{}", []]
)
def test_an_object_that_is_no_schema_raises(given):
    with pytest.raises(TypeError, match="a schema is a JSON Schema dict or a type"):
        jsonguard.Guard(given)


@pytest.mark.parametrize(
    ("given", "error", "reason"),
    [
        ({"name": "f", "params": SCHEMA}, ValueError, "'params' is not a key that is read"),
        ({"name": "f", "parameter_definitions": {"a": {}}}, ValueError, "would go unchecked"),
        (SCHEMA, ValueError, "has no name"),
        ({"functoin": FUNCTION}, ValueError, "has no name"),
        (Model(a=1), TypeError, "not Model"),
        (BaseTool, TypeError, "pass an instance"),
    ],
)
def test_a_tool_that_cannot_be_read_raises(given, error, reason):
    with pytest.raises(error, match=reason):
        jsonguard.Guard(tools=[given])


@pytest.mark.parametrize(
    "given",
    [
        True,
        Any,
        {},
        {"title": "Anything", "description": "at all", "x-owner": "us"},
        {"$defs": {"unused": SCHEMA}},
        {"$schema": "https://json-schema.org/draft/2020-12/schema", "owner": "us"},
        {"name": "n", "type": "object", "version": 2},
        {"name": "n", "properties": {"a": {}, "schema": {"type": "object"}}, "schema": SCHEMA},
        {"type": "object", "parameters": SCHEMA},
    ],
)
def test_a_real_schema_is_left_as_it_is(given):
    assert jsonguard.parse('{"a": "x"}', given).status == "valid"


def test_no_schema_of_the_official_suite_is_taken_for_a_wrapper():
    from jsonguard.schema.prepare import unwrapped

    files = outside("JSON-Schema-Test-Suite").glob("draft*/*.json")
    schemas = [group["schema"] for file in files for group in json.loads(file.read_bytes())]
    assert len(schemas) > 500
    assert all(unwrapped(schema) is schema for schema in schemas if isinstance(schema, dict))


def test_built_in_tools_are_passed_over():
    built_ins = [{name: {}} for name in gemini.Tool.model_fields if name != "function_declarations"]
    built_ins += [
        gemini.Tool(google_search=gemini.GoogleSearch()),
        {"cachePoint": {"type": "default"}},
        {"systemTool": {"name": "nova_grounding"}},
        {"type": "web_search"},
        {"type": "web_search_20250305", "name": "web_search", "allowed_domains": ["a.example"]},
    ]
    assert faults(called({}, [*built_ins, FUNCTION])) == [("schema", ("a",))]


def test_the_functions_of_a_namespace_are_tools():
    tools = [{"type": "namespace", "name": "crm", "tools": [{"type": "function", **FUNCTION}]}]
    assert faults(called({}, tools)) == [("schema", ("a",))]
    assert faults(called({}, tools, "crm")) == [("unknown_tool", ())]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "ARRAY", "items": {"type": "INTEGER"}, "max_items": 1}, [1], [1, 2]),
        ({"type": "STRING", "maxLength": "1"}, "a", "ab"),
        ({"any_of": [{"type": "STRING"}, {"type": "INTEGER"}]}, 1, [1, 2]),
        ({"any_of": [{"type": "STRING"}], "nullable": True}, None, [1, 2]),
        ({"type": "string", "enum": ["x"], "nullable": True}, None, "y"),
        ({"type": "INTEGER", "format": "enum", "enum": ["101"]}, 101, 102),
        ({"ref": "#/defs/max_items"}, {"min_length": 1}, {"min_length": "x"}),
    ],
)
def test_geminis_dialect(schema, good, bad):
    inner = {"type": "OBJECT", "properties": {"min_length": {"type": "INTEGER"}}}
    parameters = {"type": "object", "properties": {"a": schema}, "defs": {"max_items": inner}}
    declared = {"function_declarations": [{"name": "f", "parameters": parameters}]}
    for given in (declared, gemini.Tool(**declared)):
        assert called({"a": good}, [given]).status == "valid"
        assert called({"a": bad}, [given]).errors[0].kind == "schema"


def test_a_langchain_tool_can_be_run_with_the_value():
    @tool
    def refund(amount: int, user: Annotated[str, InjectedToolArg], note: str = "none"):
        """Pay back."""
        return amount, user, note

    value = called({"amount": 5}, [refund], "refund").value
    assert refund.invoke({**value, "user": "ann"}) == (5, "ann", "none")
    assert "user" not in (called({"amount": 5, "user": "bob"}, [refund], "refund").value or {})


def test_a_langchain_tool_of_one_string():
    shout = Tool(name="f", func=str.upper, description="Shout.")
    assert shout.invoke(called({"__arg1": "a"}, [shout]).value) == "A"
    assert faults(called({}, [shout])) == [("schema", ("__arg1",))]
