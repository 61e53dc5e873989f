"""check_request and tool_definition."""

import datetime
import enum
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field
from support.apis import CHAT

import jsonguard

CHAT_JSON = {"response_format": {"type": "json_object"}}
RESPONSES_JSON = {"text": {"format": {"type": "json_object"}}}


def said(content):
    return [{"role": "user", "content": content}]


def strict_object(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def problems_in(schema, **request):
    tool = {"type": "function", "name": "f", "strict": True, "parameters": schema}
    return [(p.kind, p.path[3:]) for p in jsonguard.check_request({"tools": [tool], **request})]


@pytest.mark.parametrize(
    ("arguments", "is_fine"),
    [
        ({**CHAT_JSON, "messages": said("Give jSoN")}, True),
        ({**CHAT_JSON, "messages": said([{"type": "text", "text": "JSON"}])}, True),
        (
            {
                **CHAT_JSON,
                "messages": said([{"type": "image_url", "image_url": {"url": "a.json"}}]),
            },
            False,
        ),
        ({**RESPONSES_JSON, "input": "as json"}, True),
        ({**RESPONSES_JSON, "input": said([{"type": "input_text", "text": "JSON"}])}, True),
        ({**RESPONSES_JSON, "input": "Hi", "instructions": "Reply in JSON"}, False),
        ({"messages": said("Hi")}, True),
    ],
)
def test_json_mode_needs_the_word(arguments, is_fine):
    assert [p.kind for p in jsonguard.check_request(arguments)] == (
        [] if is_fine else ["json_not_mentioned"]
    )


def test_each_place_that_holds_a_strict_schema():
    bad = {"strict": True, "schema": {"type": "array"}, "parameters": {"type": "array"}}
    request = {
        "response_format": {"type": "json_schema", "json_schema": bad},
        "text": {"format": bad},
        "tools": [{"function": bad}, bad, {**bad, "strict": False}],
    }
    assert [problem.path for problem in jsonguard.check_request(request)] == [
        ("response_format", "json_schema", "schema"),
        ("text", "format", "schema"),
        ("tools", 0, "function", "parameters"),
        ("tools", 1, "parameters"),
    ]


def nested(depth):
    return (
        strict_object(a={"type": "array", "items": nested(depth - 1)})
        if depth
        else {"type": "string"}
    )


@pytest.mark.parametrize(
    ("schema", "problems"),
    [
        ({"anyOf": [strict_object()]}, [("root_not_object", ())]),
        ({**strict_object(a={}), "required": []}, [("not_required", ("properties", "a"))]),
        (
            strict_object(a={"type": ["object", "null"]}),
            [("additional_properties", ("properties", "a"))],
        ),
        (
            {**strict_object(), "$defs": {"d": {"not": {}}}},
            [("unsupported_keyword", ("$defs", "d", "not"))],
        ),
        (
            strict_object(a={"format": "uri"}),
            [("unsupported_format", ("properties", "a", "format"))],
        ),
        (strict_object(allOf={"oneOf": [], "minLength": 1, "pattern": "a"}, me={"$ref": "#"}), []),
        (nested(10), []),
        (nested(11), [("limit", ())]),
        (strict_object(**{f"p{n}": {} for n in range(5000)}), []),
        (strict_object(**{f"p{n}": {} for n in range(5001)}), [("limit", ())]),
        (strict_object(a={"enum": list(range(1001))}), [("limit", ())]),
        (strict_object(a={"const": "x" * 120_000}), [("limit", ())]),
        (strict_object(a={"enum": [f"{n:61}" for n in range(250)]}), []),
        (
            strict_object(a={"enum": [f"{n:61}" for n in range(251)]}),
            [("limit", ("properties", "a", "enum"))],
        ),
    ],
)
def test_the_strict_subset(schema, problems):
    assert problems_in(schema) == problems


def test_fine_tuned_models_lose_constraints():
    assert problems_in(strict_object(a={"pattern": "a"}), model="ft:gpt:acme") == [
        ("unsupported_keyword", ("properties", "a", "pattern"))
    ]


class Unit(enum.Enum):
    METRIC = "metric"


class Place(BaseModel):
    """A place on a map."""

    kind: Literal["place"] = "place"
    zoom: int = 3
    inside: "Place | None" = Field(None, description="What contains it")


class Route(BaseModel):
    kind: Literal["route"]
    ends: tuple[float, float]


@dataclass
class Stay:
    where: Annotated[Place | Route, Field(discriminator="kind")]
    day: datetime.date
    photo: Path
    tags: set[str]


def forecast(place: Place, days: int = 3, schema: str | None = "short", unit: Unit = Unit.METRIC):
    """Tell the weather.

    Args:
        place: Where.
        days: How far ahead.
    """


def ping():
    pass


@pytest.mark.parametrize("tool", [forecast, ping, Place, Stay])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_definitions_pass_the_check(tool, api):
    definition = jsonguard.tool_definition(tool, api=api)
    assert definition.get("function", definition)["strict"] is True
    assert jsonguard.check_request({"tools": [definition]}) == []
    jsonguard.Guard(tools=[json.loads(json.dumps(definition))])


def test_a_definition_from_a_signature_and_docstring():
    definition = jsonguard.tool_definition(forecast, api="anthropic")
    assert (definition["name"], definition["description"]) == ("forecast", "Tell the weather.")
    properties = definition["input_schema"]["properties"]
    assert list(properties) == ["place", "days", "schema", "unit"]
    assert properties["days"] == {
        "description": "How far ahead.",
        "anyOf": [{"type": "integer"}, {"type": "null"}],
    }


def open_keys(counts: dict[str, int]): ...
def untyped(anything): ...
def loose(items: list[Any]): ...
def mixed(pair: tuple[int, str]): ...
def keywords(**more: int): ...


@pytest.mark.parametrize("tool", [open_keys, untyped, loose, mixed, keywords, list[int]])
def test_what_strict_mode_cannot_express(tool):
    with pytest.raises(ValueError, match="strict mode cannot express"):
        jsonguard.tool_definition(tool, api="chat")


def called(arguments):
    response = CHAT.stored(None, "tool_calls", [("forecast", json.dumps(arguments))])
    return jsonguard.parse(response, tools=[forecast]).tool_calls[0].result


def test_null_means_the_default_unless_none_is_allowed():
    result = called(
        {"place": {"kind": None, "zoom": None}, "days": None, "schema": None, "unit": None}
    )
    assert result.status == "valid"
    assert result.value == {"place": Place(), "days": 3, "schema": None, "unit": Unit.METRIC}


def test_the_function_validates_its_call():
    assert called({"place": None}).errors[0].path == ("place",)
    assert called({"place": {}, "hours": 1}).errors[0].path == ("hours",)
